"""The build enforces the direction between modules."""

import json
import shlex
import subprocess

import pytest
from support import PROGRAM


def preprocess(module, header):
    """Includes a header with the compiler's command for a module's own sources."""
    entry = next(
        entry
        for entry in json.loads((PROGRAM.parent / "compile_commands.json").read_text())
        if f"/rankfold_{module}.dir/" in entry["command"]
    )
    words = shlex.split(entry["command"])
    return subprocess.run(
        [*words[: words.index("-o")], "-E", "-x", "c++", "-"],
        input=f'#include "{header}"\n',
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("module", "allowed", "forbidden"),
    [
        ("core", "core/hash.hpp", "comm/communicator.hpp"),
        ("solvers", "data/factors.hpp", "exchange/engine.hpp"),
        ("models", "exchange/engine.hpp", "store/hdf5.hpp"),
        ("inference", "models/method.hpp", "training/loop/loop.hpp"),
        ("cli", "rankfold/model.hpp", "inference/trained_model.hpp"),
        ("cli", "platform/console.hpp", "models/registry.hpp"),
    ],
)
def test_an_include_against_the_direction_does_not_compile(module, allowed, forbidden):
    along = preprocess(module, allowed)
    assert along.returncode == 0, along.stderr
    against = preprocess(module, forbidden)
    assert against.returncode != 0 and forbidden in against.stderr
    assert preprocess("api", forbidden).returncode == 0
