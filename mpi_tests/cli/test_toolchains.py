"""What one build writes, another opens.

RANKFOLD_OTHER names the program of another toolchain or architecture.
"""

import os
from contextlib import contextmanager

import pytest
import support
from support import bits, predictions, report, run, train

OTHER = os.environ.get("RANKFOLD_OTHER")
pytestmark = pytest.mark.skipif(OTHER is None, reason="RANKFOLD_OTHER is not set")


@pytest.fixture(params=["writes", "reads"])
def writer(request):
    """Commands run with one program inside `with writer():`, and with the other outside."""
    ours = support.PROGRAM
    writing, reading = (OTHER, ours) if request.param == "writes" else (ours, OTHER)

    @contextmanager
    def switched():
        support.PROGRAM = writing
        yield
        support.PROGRAM = reading

    yield switched
    support.PROGRAM = ours


@pytest.mark.parametrize("kind", ["als", "hmf", "mmmf", "implicit", "bayes"])
def test_models_and_checkpoints(data, writer, kind):
    options = f"--model {kind} --factors 5 --sweeps 6 --holdout 0.1"
    with writer():
        train(data.train, "whole.h5", options)
        train(data.train, "resumed.h5", options, "--stop-after 3", code=75)
        described = report("info", "whole.h5")
        expected = predictions("whole.h5", data.test)
    assert report("info", "whole.h5") == described
    # The same bits are promised for one build only.
    assert predictions("whole.h5", data.test) == pytest.approx(expected, abs=1e-5)
    assert "Resuming after" in run("train", data.train, "-o", "resumed.h5", options).stderr
    assert abs(predictions("resumed.h5", data.test) - expected).mean() < 0.01


def test_prepared_ratings(data, writer):
    with writer():
        run("prepare", data.train, "-o", "ratings.h5")
    from_text = train(data.train, "text.h5", "--sweeps 2")
    assert bits(train("ratings.h5", "prepared.h5", "--sweeps 2")) == bits(from_text)
