"""A trained model."""

import copy
import os
import tempfile
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _core
from ._calls import Call, Communicator, Data, FileName
from ._columns import Array
from ._display import Evaluation, html_of, model_tables
from ._errors import BadInput
from ._frames import history_of, labels_of, usable_ids
from ._ids import choose_types, frame_of, id_array
from ._options import takes_options

Floats = NDArray[np.float32]


class Model:
    """What train(), tune(), load() and fold_in() give. Nothing changes it.

    In one process, any number of threads may use it at once. Under MPI every rank makes the same
    calls, passes its share of any input in memory, and gets its share of the result.
    """

    def __init__(self, core: _core.Model, context: _core.Context) -> None:
        self._core, self._context = core, context
        self._info, self._id_types = Call({}).run(core.describe)
        self._sides: dict[str, tuple[Array, Floats, Floats]] = {}
        self.trials: pd.DataFrame | None = None
        """From tune(), the settings that it tried, with their validation errors."""

    def __repr__(self) -> str:
        info = self._info
        return f"<rankfold.Model {info['model']}: {info['users']:,} users, {info['items']:,} items>"

    def _repr_html_(self) -> str:
        return html_of(model_tables(self._info))

    def info(self) -> dict[str, Any]:
        """Its ratings' summary, its options, and how training went."""
        return copy.deepcopy(self._info)

    @takes_options("predict", "files")
    def predict(self, pairs: Data | None, *, quiet: bool = True, **options: Any) -> pd.DataFrame:
        """Columns user, item, prediction, any of the model's own, and unknown, for each pair.

        The result for a pandas frame has its index, unless that holds the ids.
        """
        call = Call(options, "predict", "files", quiet=quiet)
        call.add("main", pairs)
        reader = call.reader("main")
        if not isinstance(pairs, pd.DataFrame) or reader is None or options.get("skip_bad_lines"):
            call.run(self._core.predict)
            return self._frame(call)
        call.run(self._core.predict, unwanted=("user", "item"))
        own = {side[:-1]: reader.table.cells(place) for side, place in reader.places.items()}
        ids = {name: own[name].array.copy() for name in ("user", "item") if name in own}
        is_indexed_by_ids = any(isinstance(own[name], pd.Index) for name in ids)
        index = None if is_indexed_by_ids else pairs.index
        return frame_of(call.table, {}, ids or {"user": [], "item": []}, index)

    @takes_options("recommend", "files")
    def recommend(
        self,
        users: Data | Hashable | None = None,
        *,
        history: Data | None = None,
        user_features: Data | None = None,
        candidates: Data | None = None,
        items: Data | None = None,
        exclude: Data | None = None,
        groups: Data | None = None,
        quiet: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """Columns user, item, score, position and source, and a rating model's prediction.

        users: one id or several; by default those of `candidates`, else of `history`, else all.
        history: ratings, whose users are fitted for this call alone. A sparse matrix has a row for
            each of `users`. A list of items is one user's cart or session, the latest last.
        user_features: those of users whom the model does not know.
        candidates: pairs; each user's own items are ranked.
        items: list only among these.
        exclude: items, or pairs, to leave out.
        groups: each item's group, for `max_per_group`: a table of two columns, a Series or a dict.
        """
        call = Call(options, "recommend", "files", quiet=quiet)
        users = list(users) if isinstance(users, Iterator) else users
        if history is not None and isinstance(users, str) and not users:
            users = None
        call.add("users", users, "ids", is_main=history is None and candidates is None)
        call.add("candidates", candidates, is_main=history is None)
        # A cart has no ratings, so a model of ratings takes its items as average ones.
        rating = None if self._info["model"] == "implicit" else self._info["mean"]
        call.add("history", history_of(history, users, rating), is_main=True)
        call.add_features(user_features)
        call.add("items", items, "list")
        call.add("exclude", usable_ids(exclude), "list")
        call.add("groups", labels_of(groups, "item", "group"), "features")
        call.run(self._core.recommend)
        return self._frame(call)

    @takes_options("similar", "files")
    def similar(
        self,
        items: Data | Hashable | None = None,
        *,
        users: Data | Hashable | None = None,
        among: Data | None = None,
        exclude: Data | None = None,
        quiet: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """Columns item, neighbour, score and position, by cosine, for these items or for all.

        users: in place of items, list the users who are most like these.
        among, exclude: the ids that alone may be neighbours, and those that may not.
        """
        call = Call(options, "similar", "files", quiet=quiet)
        call.add("items", items, "ids", is_main=True)
        call.add("users", users, "ids", is_main=True)
        call.add("among", among, "list")
        call.add("exclude", usable_ids(exclude), "list")
        call.run(self._core.similar)
        types = choose_types(self._id_types, call.id_types())
        return frame_of(call.table, types if users is None else types | {"items": types["users"]})

    @takes_options("audience", "files")
    def audience(
        self,
        items: Data | Hashable | None = None,
        *,
        among: Data | None = None,
        exclude: Data | None = None,
        quiet: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """Columns item, user, score and position: the users for whom each item scores highest.

        among, exclude: the users who alone may be listed, and those who may not.
        """
        call = Call(options, "audience", "files", quiet=quiet)
        call.add("items", items, "ids", is_main=True)
        call.add("among", among, "list")
        call.add("exclude", usable_ids(exclude), "list")
        call.run(self._core.audience)
        return self._frame(call)

    @takes_options("evaluate", "files", "selection")
    def evaluate(
        self,
        test: Data | None,
        *,
        candidates: Data | None = None,
        history: Data | None = None,
        by: Data | None = None,
        per_user: bool = False,
        quiet: bool = True,
        **options: Any,
    ) -> Evaluation:
        """The errors of predictions and, with `top`, the quality of lists.

        candidates: pairs; each user's list is drawn from that user's own items.
        history: ratings, whose users are fitted as by recommend(). Only lists are measured then.
        by: each user's segment, as a table of two columns, a Series or a dict. By default, users
            are grouped by their numbers of ratings.
        per_user: adds a frame of each user's measures, as "per_user".
        """
        if not isinstance(per_user, bool):
            raise TypeError('`per_user` is True or False; the result then has the frame "per_user"')
        call = Call(options, "evaluate", "files", "selection", quiet=quiet)
        call.add("main", test)
        call.add("candidates", candidates)
        call.add("history", history)
        call.add("by", labels_of(by, "user", "segment"), "features")
        measures = call.run(lambda request: self._core.evaluate(request, self._context, per_user))
        return Evaluation(measures | {"per_user": self._frame(call)} if per_user else measures)

    @takes_options("files", "selection")
    def check(self, ratings: Data | None, *, quiet: bool = True, **options: Any) -> dict[str, Any]:
        """Compares new ratings with the model's own.

        "figures" has each one's new and usual value, and "departures" names those that are grossly
        unlike. If it names any, do not add the ratings unseen.
        """
        call = Call(options, "files", "selection", quiet=quiet)
        call.add("main", ratings)
        return call.run(lambda request: self._core.check(request, self._context))

    @takes_options("fold_in", "files")
    def fold_in(
        self,
        ratings: Data | None = None,
        *,
        user_features: Data | None = None,
        item_features: Data | None = None,
        quiet: bool = True,
        **options: Any,
    ) -> "Model":
        """A new model that has these users, items and ratings too, without training again."""
        call = Call(options, "fold_in", "files", quiet=quiet)
        # None is an empty share if another rank has ratings.
        if self._context.any(ratings is not None):
            call.add("main", ratings)
        call.add_features(user_features, item_features)
        core = call.run(lambda request: self._core.fold_in(request, self._context))
        return Model(core, self._context)

    @takes_options("save")
    def save(self, path: FileName, **options: Any) -> None:
        """Writes the file that the command would."""
        Call(options, "save").run(lambda request: self._core.save(request, os.fsencode(path)))

    @takes_options("factors")
    def factors(self, **options: Any) -> dict[str, pd.DataFrame]:
        """The tables of `rankfold export` by name, such as "users" and "items"."""
        call = Call(options, "factors")
        call.run(self._core.factors)
        types = self._id_types
        return {
            name: frame_of(table, {**types, "id": types["users" if "users" in name else "items"]})
            for name, table in call.tables.items()
        }

    @property
    def user_ids(self) -> Array:
        """In the order of the rows of user_factors and user_biases."""
        return self._side("users")[0]

    @property
    def user_factors(self) -> Floats:
        """A row for each user. The layers of hmf lie side by side, and bayes gives its mean."""
        return self._side("users")[1]

    @property
    def user_biases(self) -> Floats:
        """Zero where the model has none. hmf has a column for each layer."""
        return self._side("users")[2]

    @property
    def item_ids(self) -> Array:
        """In the order of the rows of item_factors and item_biases."""
        return self._side("items")[0]

    @property
    def item_factors(self) -> Floats:
        """As user_factors."""
        return self._side("items")[1]

    @property
    def item_biases(self) -> Floats:
        """As user_biases."""
        return self._side("items")[2]

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes], dict[str, Any]]:
        if self._context.ranks() > 1:
            raise BadInput("a model on several ranks cannot be pickled; save it and load it")
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "model.h5"))
            return from_bytes, (path.read_bytes(),), {"trials": self.trials}

    def _frame(self, call: Call) -> pd.DataFrame:
        return frame_of(call.table, choose_types(self._id_types, call.id_types()))

    def _side(self, side: str) -> tuple[Array, Floats, Floats]:
        if side not in self._sides:
            call = Call({}, "factors")
            other = "items" if side == "users" else "users"
            call.run(self._core.factors, unwanted=[other, "lists", "links"])
            tables = list(call.tables.values())
            ids = id_array(tables[0]["id"], self._id_types[side])
            numbers = [
                {
                    name: np.frombuffer(cells, np.float32)
                    for name, (_, cells) in table.items()
                    if name != "id"
                }
                for table in tables
            ]
            factors = [
                cells
                for table in numbers
                for name, cells in table.items()
                if name[0] == "f" and name[1:].isdigit()
            ]
            biases = [table.get("bias", np.zeros(len(ids), np.float32)) for table in numbers]
            arrays = (
                ids,
                np.array(factors, np.float32).reshape(len(factors), len(ids)).T.copy(),
                biases[0] if len(biases) == 1 else np.column_stack(biases),
            )
            for array in arrays:
                array.flags.writeable = False
            self._sides[side] = arrays
        return self._sides[side]


@takes_options("context")
def load(path: FileName, *, comm: Communicator | None = None, **options: Any) -> Model:
    """Opens a model file. Each call then reads and verifies only the parts that it needs."""
    call = Call(options, "context")
    context = call.context(comm)
    core = call.run(lambda request: _core.Model.open(request, context, os.fsencode(path)))
    return Model(core, context)


def from_bytes(contents: bytes) -> Model:
    """The file stays open when its name has gone."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.h5")).write_bytes(contents)
        return load(path)
