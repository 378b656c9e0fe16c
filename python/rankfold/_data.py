"""Ratings to experiment with."""

from typing import Any

import pandas as pd

from . import _core
from ._calls import Call, Communicator, Data
from ._ids import frame_of
from ._options import takes_options


@takes_options("split", "files", "selection", "dataset", "context")
def split(
    ratings: Data | None, *, comm: Communicator | None = None, quiet: bool = True, **options: Any
) -> dict[str, pd.DataFrame]:
    """The tables of `rankfold split` by name, such as "train" and "test"."""
    call = Call(options, "split", "files", "selection", "dataset", "context", quiet=quiet)
    call.add("main", ratings)
    context = call.context(comm)
    call.run(lambda request: _core.split(request, context, call.options_of["dataset"]))
    return {name: frame_of(table, call.id_types()) for name, table in call.tables.items()}


@takes_options("generate", "context")
def generate(*, comm: Communicator | None = None, **options: Any) -> pd.DataFrame:
    """Made-up ratings from 1 to 5, for the numbers in `users`, `items` and `ratings`."""
    call = Call(options, "generate", "context")
    context = call.context(comm)
    call.run(lambda request: _core.generate(request, context))
    return frame_of(call.table, {"users": "int", "items": "int"})
