"""One column of NumPy, pandas or plain Python, in a form that the library reads in place."""

import datetime
import decimal
import uuid
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _core

Array = NDArray[Any]


@dataclass
class Column:
    """As FrameColumn in the library. _ids.py knows the names of types."""

    values: Array | _core.Texts | _core.ArrowColumn
    type: str
    codes: Array | None = None
    missing: Array | None = None
    are_dates: bool = False
    width: int = 1
    zone: str = ""

    def taken(self, codes: Array) -> "Column":
        """With this column as the dictionary. A negative code is a missing cell."""
        if self.codes is not None:
            codes = np.append(self.codes, -1)[codes]
        return replace(self, codes=np.ascontiguousarray(codes, np.int32))


def objects_of(cells: Any) -> Array:
    return np.fromiter(cells, object, len(cells))


def of_array(cells: Array) -> Column:
    kind, size = cells.dtype.kind, cells.dtype.itemsize
    if cells.ndim == 2 and kind in "biuf":
        return replace(of_array(cells.ravel()), width=cells.shape[1])
    if cells.ndim != 1:
        raise TypeError(f"a column cannot have the shape {cells.shape}")
    if kind in "OUST":
        return of_objects(np.ascontiguousarray(cells, object))
    if kind in "Mm":
        since = cells - np.datetime64(0, "s") if kind == "M" else cells
        return Column(since / np.timedelta64(1, "s"), "float64", are_dates=kind == "M")
    if kind not in "biuf":
        raise TypeError(f"a column cannot be of type {cells.dtype}")
    if kind == "f":
        wide = "float32" if size <= 4 else "float64"
    elif kind == "u" and size == 8:
        wide = "uint64"
    else:
        wide = "int32" if size < 4 or (kind, size) == ("i", 4) else "int64"
    return Column(np.require(cells, wide, ["C", "A"]), "int" if kind == "b" else cells.dtype.name)


def of_objects(cells: Array) -> Column:
    codes = np.empty(len(cells), np.int32)
    if (texts := _core.code_texts(cells, codes)) is not None:
        return Column(texts, "str", codes)
    kind = pd.api.types.infer_dtype(cells, skipna=False)
    if kind == "integer" and min(cells) >= -(2**63) and max(cells) < 2**63:
        return Column(cells.astype(np.int64), "int")
    if kind == "floating":
        return Column(cells.astype(np.float64), "float64")
    if any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in cells):
        return of_lists(cells)
    codes, distinct = pd.factorize(cells)
    spelled = [spell(cell) for cell in distinct]
    types = {name for _, name in spelled}
    if types == {"int", "float64"}:
        types = {"int"}
    column = of_objects(objects_of([text for text, _ in spelled])).taken(codes)
    return replace(column, type=types.pop() if len(types) == 1 else "mixed")


def spell(cell: object) -> tuple[str, str]:
    """A cell as a file would have it, and the name of its type."""
    if isinstance(cell, str):
        return cell, "str"
    if isinstance(cell, bytes):
        return cell.decode(errors="surrogateescape"), "bytes"
    if isinstance(cell, int | np.integer | np.bool_):
        return str(int(cell)), "int"
    if isinstance(cell, float | np.floating):
        is_whole = float(cell).is_integer() and abs(float(cell)) < 2**53
        return str(int(cell) if is_whole else cell), "float64"
    if isinstance(cell, decimal.Decimal):
        text = format(cell + 0 if cell == 0 else cell, "f")
        return text.rstrip("0").rstrip(".") if "." in text else text, "decimal"
    if isinstance(cell, uuid.UUID):
        return str(cell), "uuid"
    if isinstance(cell, datetime.date | np.datetime64):
        return pd.Timestamp(cell).isoformat(), "str"
    raise TypeError(f"a cell cannot be of type {type(cell).__name__}; make it text or a number")


def of_lists(cells: Array) -> Column:
    """Lists of real numbers are an embedding, and any others are tags."""
    rows = [
        cell if pd.api.types.is_list_like(cell) else [] if pd.isna(cell) else [cell]
        for cell in cells
    ]
    first = next((row for row in rows if len(row)), [""])
    if not any(isinstance(element, float | np.floating) for element in first):
        tags = ["|".join(spell(tag)[0] for tag in row if not pd.isna(tag)) for row in rows]
        return replace(of_objects(objects_of(tags)), type="list")
    if {len(row) for row in rows} - {0, len(first)}:
        raise ValueError("the lists of numbers in a column differ in length")
    absent = np.full(len(first), np.nan)
    numbers = np.array([row if len(row) else absent for row in rows], np.float64)
    return replace(of_array(numbers), type="list")
