"""Training, searching and planning."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from . import _core
from ._calls import Call, Communicator, Data, FileName, Result
from ._model import Model
from ._options import takes_options
from ._progress import OnProgress


def run_training(
    work: Callable[[_core.Request, _core.Context, _core.Model | None], Result],
    name: str,
    options: dict[str, Any],
    *,
    ratings: Data | None,
    validation: Data | None = None,
    features: tuple[Data | None, Data | None],
    init: Model | FileName | None = None,
    comm: Communicator | None,
    quiet: bool,
    progress: OnProgress | None = None,
) -> tuple[Result, _core.Context]:
    if init is not None and not isinstance(init, Model):
        options["init"] = init
    call = Call(options, name, "files", "selection", "context", quiet=quiet, progress=progress)
    context = call.context(comm)
    if name != "dry_run" or context.any(ratings is not None):
        call.add("main", ratings)
    call.add("validation", validation, is_main=True)
    call.add_features(*features)
    start = init._core if isinstance(init, Model) else None
    return call.run(lambda request: work(request, context, start)), context


@takes_options("train", "files", "selection", "context")
def train(
    ratings: Data | None,
    *,
    validation: Data | None = None,
    user_features: Data | None = None,
    item_features: Data | None = None,
    init: Model | FileName | None = None,
    comm: Communicator | None = None,
    quiet: bool = False,
    progress: OnProgress | None = None,
    **options: Any,
) -> Model:
    """Trains a model, with the command's bits on any number of ranks and threads.

    ratings: a frame, arrays, a sparse matrix, an Arrow stream or paths. Under MPI it is this rank's
        share, which may be None, or else the same paths on all ranks.
    validation: ratings to measure the error on, and to stop by.
    user_features, item_features: a table with an id, and then numbers, categories or tags.
    init: an earlier model to start from.
    comm: a communicator of mpi4py; by default this process works alone, without MPI.
    progress: gets the fraction that is done and a line of text after each sweep, in place of a bar.

    With `output`, training writes checkpoints, and the same call resumes from them.
    """
    return Model(
        *run_training(
            _core.train,
            "train",
            options,
            ratings=ratings,
            validation=validation,
            features=(user_features, item_features),
            init=init,
            comm=comm,
            quiet=quiet,
            progress=progress,
        )
    )


@takes_options("tune", "files", "selection", "context")
def tune(
    ratings: Data | None,
    *,
    validation: Data | None = None,
    user_features: Data | None = None,
    item_features: Data | None = None,
    init: Model | FileName | None = None,
    comm: Communicator | None = None,
    quiet: bool = False,
    progress: OnProgress | None = None,
    **options: Any,
) -> Model:
    """Searches for the best settings, and trains them as train() does. The model has `trials`."""
    (core, trials), context = run_training(
        _core.tune,
        "tune",
        options,
        ratings=ratings,
        validation=validation,
        features=(user_features, item_features),
        init=init,
        comm=comm,
        quiet=quiet,
        progress=progress,
    )
    model = Model(core, context)
    model.trials = None if trials is None else pd.DataFrame(trials)
    return model


@takes_options("dry_run", "files", "selection", "context")
def dry_run(
    data: Data | None = None,
    *,
    validation: Data | None = None,
    user_features: Data | None = None,
    item_features: Data | None = None,
    init: Model | FileName | None = None,
    comm: Communicator | None = None,
    quiet: bool = True,
    **options: Any,
) -> dict[str, Any]:
    """The memory, disk and traffic of training on `data`, or on `users`, `items` and `ratings`."""
    return run_training(
        _core.dry_run,
        "dry_run",
        options,
        ratings=data,
        validation=validation,
        features=(user_features, item_features),
        init=init,
        comm=comm,
        quiet=quiet,
    )[0]


@takes_options("compare", "files", "selection", "context")
def compare(
    ratings: Data | None,
    *,
    user_features: Data | None = None,
    item_features: Data | None = None,
    comm: Communicator | None = None,
    quiet: bool = False,
    progress: OnProgress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Validates `models` as tune() does: a row for each, with each measure's mean and deviation."""
    report, _ = run_training(
        _core.compare,
        "compare",
        options,
        ratings=ratings,
        features=(user_features, item_features),
        comm=comm,
        quiet=quiet,
        progress=progress,
    )
    rows = {
        line.pop("model"): {
            name + suffix: values[key]
            for name, values in line.items()
            for key, suffix in (("mean", ""), ("sd", "_sd"))
        }
        for line in report["models"]
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
