"""Faults of the file system, brought about by mpi_tests/support/faults.cpp."""

import os
import tempfile
from pathlib import Path

from support import PROGRAM, run

HELPERS = PROGRAM.parent / "mpi_tests"


def fault(calls, action="", at=0, path=""):
    """The environment in which the `at`-th of `calls`, or else each, meets `action`.

    Only calls on files below the current folder count, whose path there starts with `path`.
    """
    return {
        "LD_PRELOAD": str(HELPERS / "libfaults.so"),
        "FAULT_CALLS": calls,
        "FAULT_PATH": f"{os.getcwd()}/{path}",
        "FAULT_AT": str(at),
        "FAULT_ACTION": str(action),
    }


def traced(calls, *words, path="", env=None, **how):
    """Runs a command, and returns the name of each of `calls` that it made."""
    with tempfile.NamedTemporaryFile("r") as trace:
        run(
            *words, env={**fault(calls, path=path), "FAULT_TRACE": trace.name, **(env or {})}, **how
        )
        return [line.split()[0] for line in trace]


def everything_in(folder):
    """The names of all that is below a folder, hidden or not."""
    return sorted(
        str(Path(parent, name).relative_to(folder))
        for parent, folders, files in os.walk(folder)
        for name in folders + files
    )
