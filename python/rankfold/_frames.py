"""Whatever a caller passes as a table, as the columns among which the library chooses."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ._columns import Column, objects_of, of_array, of_objects
from ._core import ArrowColumn, read_stream
from ._errors import BadInput


@dataclass
class Table:
    lines: int = 0
    width: int = 0
    cells: Callable[[int], Any] = [].__getitem__
    names: Sequence[object] = field(default_factory=list)


def cells_of_rows(rows: Any) -> Any:
    """In a sparse matrix of features, ones are tags and anything else is an embedding."""
    return np.split(rows.indices, rows.indptr[1:-1]) if (rows.data == 1).all() else rows.toarray()


def of_columns(columns: Sequence[Any], names: Iterable[object] = ()) -> Table:
    columns = [cells_of_rows(x.tocsr()) if hasattr(x, "tocsr") else x for x in columns]
    columns = [
        arrow_column(x) if hasattr(x, "__arrow_c_stream__") and not is_pandas(x) else x
        for x in columns
    ]
    return Table(len(columns[0]) if columns else 0, len(columns), columns.__getitem__, list(names))


def arrow_column(data: Any) -> Any:
    """A column of structs has no cells to read."""
    columns = read_stream(data.__arrow_c_stream__())
    return columns[0] if columns[0].name is None else np.full(len(columns[0]), np.nan)


def is_pandas(data: object) -> bool:
    return isinstance(data, pd.DataFrame | pd.Series | pd.Index)


def of_frame(frame: pd.DataFrame, is_features: bool) -> Table:
    """An index with a name counts as a column. Labels that are all integers are no header."""
    labels = frame.columns.tolist()
    index = frame.index
    levels = [i for i, name in enumerate(index.names) if name is not None and name not in labels]
    if is_features and index.names == [None] and index.dtype.kind == "O":
        levels = [0]
    if not levels and all(isinstance(label, int) for label in labels):
        names = []
    else:
        names = ["" if index.names[i] is None else index.names[i] for i in levels]
        names = names + labels if is_features else labels + names

    def cells(place: int) -> Any:
        place -= len(levels) if is_features else 0
        if not 0 <= place < len(labels):
            return index.get_level_values(levels[place if place < 0 else place - len(labels)])
        return frame[labels[place]] if frame.columns.is_unique else frame.iloc[:, place]

    return Table(len(index), len(labels) + len(levels), cells, names)


def of_sparse(matrix: Any, is_features: bool) -> Table:
    """Rows and columns are numbered from 0. Entries that share a place add up, as in SciPy."""
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if is_features:
        return of_columns([np.arange(rows.shape[0]), rows], ["id", "features"])
    users = np.repeat(np.arange(rows.shape[0], dtype=rows.indices.dtype), np.diff(rows.indptr))
    ids = [replace(of_array(numbers), type="int64") for numbers in (users, rows.indices)]
    return Table(rows.nnz, 3, [*ids, rows.data].__getitem__, ["user", "item", "value"])


@dataclass
class SparseHistory:
    """A matrix with a row for each of some users."""

    matrix: Any
    users: Any

    def table(self) -> Table:
        # Codes cannot point into an Arrow column.
        is_arrow = hasattr(self.users, "__arrow_c_stream__") and hasattr(self.users, "__array__")
        users = table_of(np.asarray(self.users) if is_arrow else self.users, "ids")
        rows = self.matrix.reshape(1, -1) if self.matrix.ndim == 1 else self.matrix
        if users.width > 1 or users.lines != rows.shape[0]:
            raise BadInput(
                "the rows of a sparse `history` belong to `users`; give one id for each of its "
                f"{rows.shape[0]} rows"
            )
        lines = of_sparse(rows, False)
        ids = column_of(users.cells(0)) if users.lines else None
        own = lines.cells(0)
        columns = [own if ids is None else ids.taken(own.values), lines.cells(1), lines.cells(2)]
        return replace(lines, cells=columns.__getitem__)


def is_id(value: object) -> bool:
    return not pd.api.types.is_list_like(value) and not isinstance(value, os.PathLike)


def can_be_known(value: Any) -> bool:
    """What a visitor sends may be no id at all, and is then as good as an unknown one."""
    if not isinstance(value, str):
        return not pd.isna(value)
    text = value.encode(errors="ignore")
    return bool(text.strip()) and len(text) <= 1024 and text.decode() == value


def usable_ids(data: Any) -> Any:
    is_plain = isinstance(data, list | tuple | Set) and all(map(is_id, data))
    return list(filter(can_be_known, data)) if is_plain else data


@dataclass
class Cart:
    """One user's items in order, perhaps each with a value."""

    items: Sequence[Any]
    values: Sequence[Any] | None
    user: Any

    def table(self) -> Table:
        is_named = not is_id(self.user) or can_be_known(self.user)
        users = table_of(self.user if is_named else "(anonymous)", "ids")
        kept = [i for i, item in enumerate(self.items) if can_be_known(item)]
        if not kept:
            return Table()
        if users.lines != 1:
            raise BadInput("a list of items is one user's `history`; for several, give pairs")
        columns: list[Any] = [column_of(users.cells(0)).taken(np.zeros(len(kept), np.int32))]
        columns += [[x[i] for i in kept] for x in (self.items, self.values) if x is not None]
        names = ["user", "item", "rating"][: len(columns)]
        return Table(len(kept), len(columns), columns.__getitem__, names)


def history_of(data: Any, users: Any, rating: float | None) -> Any:
    """Single ids are a cart, even strings: nothing that a visitor sends may become a path."""
    if hasattr(data, "tocsr"):
        return SparseHistory(data, users)
    if isinstance(data, pd.Series) and data.index.nlevels == 1 and data.index.dtype.kind != "i":
        data = data.to_dict()
    if isinstance(data, Mapping) and all(map(is_id, data.values())):
        return Cart(list(data), list(data.values()), users)
    data = list(data) if isinstance(data, Iterator) else data
    if isinstance(data, Sequence | Set):
        is_cart = not isinstance(data, str | bytes) and all(map(is_id, data))
    elif isinstance(data, pd.Series | pd.Index):
        is_cart = (data if isinstance(data, pd.Index) else data.index).nlevels == 1
    else:
        is_cart = isinstance(data, np.ndarray) and data.ndim == 1 and not data.dtype.names
    if not is_cart:
        return data
    return Cart(list(data), None if rating is None else [rating] * len(data), users)


def labels_of(data: Any, owner: str, label: str) -> Any:
    """A dict from ids to their labels as a table."""
    if isinstance(data, Mapping) and not any(map(pd.api.types.is_list_like, data.values())):
        return {owner: list(data), label: list(data.values())}
    return data


def of_iterable(data: Iterable[Any]) -> Table:
    """Single values, lines, or columns: arrays, or the lists in a tuple."""
    elements = list(data)
    if not elements:
        return Table()
    first = elements[0]
    if isinstance(first, Mapping):
        names = list(dict.fromkeys(name for line in elements for name in line))
        return of_columns([[line.get(name) for line in elements] for name in names], names)
    if isinstance(first, tuple) or (isinstance(first, list) and not isinstance(data, tuple)):
        if any(len(line) != len(first) for line in elements):
            raise ValueError("the lines differ in length")
        return of_columns(list(zip(*elements, strict=True)), getattr(first, "_fields", ()))
    is_column = hasattr(first, "__len__") and not isinstance(first, str | bytes)
    return of_columns(elements if is_column else [elements])


def table_of(data: Any, kind: str) -> Table:
    if data is None:
        return Table()
    if isinstance(data, pd.MultiIndex):
        data = data.to_frame(index=False)
    if isinstance(data, pd.Series) and kind == "features":
        data = data.to_frame("value" if data.name is None else data.name)
        data = data.rename_axis(data.index.name or "id")
    elif isinstance(data, pd.Series) and kind == "lines" and data.index.nlevels > 1:
        data = data.reset_index(name="value" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return of_frame(data, kind == "features")
    if is_pandas(data) or isinstance(data, pd.api.extensions.ExtensionArray):
        return of_columns([data])
    if hasattr(data, "tocsr"):
        return of_sparse(data, kind == "features")
    if hasattr(data, "__arrow_c_stream__"):
        columns = read_stream(data.__arrow_c_stream__())
        return of_columns(columns, (x.name for x in columns if x.name is not None))
    if isinstance(data, Mapping):
        return of_columns(list(data.values()), data)
    if hasattr(data, "__array__"):
        array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
        if array.dtype.names:
            return of_columns([array[name] for name in array.dtype.names], array.dtype.names)
        if array.ndim > 2:
            raise TypeError(f"an array of the shape {array.shape} is no table")
        return of_columns(list(array.T) if array.ndim == 2 else [array.reshape(-1)])
    if isinstance(data, Iterable) and not isinstance(data, str | bytes):
        return of_iterable(data)
    if kind == "ids":
        return of_columns([[data]])
    raise TypeError(
        f"expected a frame, arrays, a sparse matrix or a path, not {type(data).__name__}"
    )


def column_of(cells: Any) -> Column:
    if isinstance(cells, Column):
        return cells
    if isinstance(cells, ArrowColumn):
        return Column(cells, cells.type())
    if isinstance(cells, pd.Series | pd.Index):
        cells = cells.values if isinstance(cells.dtype, np.dtype) else cells.array
    if isinstance(cells, pd.api.extensions.ExtensionArray):
        return of_extension(cells)
    if isinstance(cells, np.ma.MaskedArray):
        return replace(
            of_array(cells.data), missing=np.broadcast_to(cells.mask, cells.shape).flatten()
        )
    return (
        of_array(np.asarray(cells))
        if hasattr(cells, "__array__")
        else of_objects(objects_of(cells))
    )


def zone_of(zone: Any) -> str:
    """Its offset if that is fixed, and otherwise its name."""
    if (offset := zone.utcoffset(None)) is not None:
        minutes = int(offset.total_seconds() // 60)
        return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return str(getattr(zone, "_filename", zone))


def of_extension(cells: Any) -> Column:
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        names = column_of(cells.categories)
        if isinstance(names.values, ArrowColumn):
            names = replace(of_array(np.asarray(cells.categories)), type=names.type)
        return names.taken(cells.codes)
    if isinstance(dtype, pd.PeriodDtype):
        return of_array(cells.to_timestamp().to_numpy())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return replace(of_array(cells.tz_convert(None).to_numpy()), zone=zone_of(dtype.tz))
    if getattr(dtype, "storage", None) == "pyarrow" and hasattr(
        chunks := cells.__arrow_array__(), "__arrow_c_stream__"
    ):
        column = column_of(arrow_column(chunks))
        is_plain = not str(dtype).startswith(("dictionary", "decimal")) and column.type != "list"
        return replace(column, type=str(dtype)) if is_plain else column
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        numbers = of_array(cells.to_numpy(dtype.numpy_dtype, na_value=0))
        return replace(numbers, missing=np.ascontiguousarray(cells.isna()), type=str(dtype))
    column = of_array(np.asarray(cells))
    return replace(column, type=str(dtype)) if isinstance(dtype, pd.StringDtype) else column


class Reader:
    """The library's FrameReader. It looks at the data only once the library asks, so that under MPI
    whatever is wrong with one rank's share ends the call on all."""

    def __init__(self, data: object, kind: str) -> None:
        self._data, self._kind = data, kind
        self._columns: dict[int, Column] = {}
        self.places: dict[str, int] = {}

    @cached_property
    def table(self) -> Table:
        if isinstance(self._data, SparseHistory | Cart):
            return self._data.table()
        return table_of(self._data, self._kind)

    def head(self) -> tuple[int, int, list[bytes]]:
        names = [str(name).encode(errors="replace") for name in self.table.names]
        return self.table.lines, self.table.width, names

    def has_numbers(self, place: int) -> bool:
        cells = self.table.cells(place)
        if isinstance(cells, ArrowColumn):
            return cells.has_numbers()
        kind = pd.api.types.infer_dtype(cells)
        return kind in ("integer", "floating", "mixed-integer-float", "decimal")

    def column(self, place: int, use: str) -> Column:
        if place not in self._columns:
            try:
                column = column_of(self.table.cells(place))
            except TypeError:
                # A column may have the name of a time by accident.
                if use != "times" and (use, self._kind) != ("sample", "lines"):
                    raise
                if use == "sample":
                    return Column(np.full(self.table.lines, np.nan), "")
                column = Column(np.full(self.table.lines, np.nan), "")
            if self.table.lines == 0 and column.codes is not None and len(column.codes) == 0:
                column = Column(np.empty(0), column.type)
            self._columns[place] = column
        if self._columns[place].type == "list" and use not in ("features", "sample", "times"):
            raise TypeError(f"a column of lists cannot be the {use}; give each pair a line")
        self.places[use] = place
        return self._columns[place]

    def type_of(self, side: str) -> str:
        """That of the ids that the library has taken for users or items, if there were any."""
        return self._columns[self.places[side]].type if side in self.places else ""


def source_of(data: Any, kind: str) -> Reader | list[bytes]:
    """`kind` is "lines", "features", "list", or "ids", where a string is an id and no path."""
    path_types = (os.PathLike,) if kind == "ids" else (str, os.PathLike)
    if isinstance(data, path_types):
        return [os.fsencode(data)]
    member_types = path_types if kind in ("lines", "features") else (os.PathLike,)
    if isinstance(data, list | tuple) and data and all(isinstance(x, member_types) for x in data):
        return [os.fsencode(path) for path in data]
    return Reader(data, "ids" if kind == "list" else kind)


def by_position(columns: object, data: object) -> object:
    """A list of a frame's own labels as positions, since labels may be numbers or have commas."""
    if not isinstance(data, pd.DataFrame) or not isinstance(columns, list | tuple | pd.Index):
        return columns
    labels = data.columns.tolist()
    if not all(label is None or labels.count(label) == 1 for label in columns):
        return columns
    return [None if label is None else labels.index(label) + 1 for label in columns]
