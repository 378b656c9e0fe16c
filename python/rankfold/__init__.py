"""Factorisation of rating matrices, in one process or under MPI.

    model = rankfold.train(frame, factors=32)
    model.recommend(["42"], top=10)

Keywords are the options of the command `rankfold`, with underscores, and files are its files.
"""

from . import _core
from ._data import generate, split
from ._display import Evaluation
from ._errors import BadInput, Error, Failure, RankfoldWarning, Stopped
from ._model import Model, load
from ._training import compare, dry_run, train, tune

__version__: str = _core.version

__all__ = [
    "BadInput",
    "Error",
    "Evaluation",
    "Failure",
    "Model",
    "RankfoldWarning",
    "Stopped",
    "compare",
    "dry_run",
    "generate",
    "load",
    "split",
    "train",
    "tune",
]
