"""The Python package of the build under test."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from support import MPIEXEC, PROGRAM, SANITIZED

if SANITIZED:
    pytest.skip("the interpreter has no sanitizer", allow_module_level=True)

PACKAGES = str(PROGRAM.parent / "python")
sys.path.insert(0, PACKAGES)

import rankfold  # noqa: E402

__all__ = ["python", "python_command", "rankfold", "read", "same"]


def read(path):
    return pd.read_csv(path, sep="\t", float_precision="round_trip")


def same(ours, theirs):
    """Whether a frame has the values of another, or of a table, to the last bit."""
    theirs = theirs.reset_index(drop=True) if isinstance(theirs, pd.DataFrame) else read(theirs)
    narrowed = theirs.astype({name: "float32" for name in ours if ours[name].dtype == "float32"})
    pd.testing.assert_frame_equal(
        ours.reset_index(drop=True), narrowed, check_exact=True, check_dtype=False
    )


def python_command(script, *arguments, ranks=1):
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    start = f"import sys; sys.path.insert(0, {PACKAGES!r})\n"
    return [*launcher, sys.executable, "-B", "-c", start + script, *map(str, arguments)]


def python(script, *arguments, ranks=1):
    result = subprocess.run(
        python_command(script, *arguments, ranks=ranks),
        capture_output=True,
        text=True,
        timeout=240,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    assert result.returncode == 0, result.stderr
    return result
