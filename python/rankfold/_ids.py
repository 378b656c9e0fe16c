"""The library's ids are text. Results get back the types that the caller gave.

A type's name is that of a NumPy or pandas dtype, or else one of those below for Python's objects.
The library adds "digits" and "" for ids from files.
"""

import contextlib
import decimal
import functools
import re
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from . import _core
from ._columns import Array, objects_of

RawTable = Mapping[str, tuple[str | _core.Texts, bytearray]]
IdTypes = Mapping[str, str]

SIDES = {"user": "users", "item": "items", "neighbour": "items", "because": "items"}
INTEGER = re.compile(r"0|-?[1-9][0-9]*")


def integer_of(text: str) -> int | str:
    return int(text) if INTEGER.fullmatch(text) else text


def real_of(text: str) -> float | str:
    number = float(text)
    return number if text in (repr(number), f"{number:.0f}") else text


PARSERS: dict[str, Callable[[str], object]] = {
    "int": integer_of,
    "mixed": integer_of,
    "float": real_of,
    "bytes": lambda text: text.encode(errors="surrogateescape"),
    "decimal": decimal.Decimal,
    "uuid": uuid.UUID,
}


@functools.cache
def family_of(name: str) -> str:
    for family, pattern in ("int", "u?int"), ("float", "float|double"), ("bytes", ".*binary"):
        if re.match(pattern, name, re.IGNORECASE):
            return family
    return name if name in PARSERS else "str"


@functools.cache
def dtypes_of(name: str) -> tuple[Any, Any]:
    """NumPy's type for numbers, and pandas' own if there is one."""
    plain = re.match(r"u?int(8|16|32|64)|float(16|32|64)", name, re.IGNORECASE)
    own = None
    if name not in ("str", "digits", "", *PARSERS) and not (
        plain and plain[0] == name.lower() == name
    ):
        with contextlib.suppress(TypeError, ImportError):
            own = pd.api.types.pandas_dtype(name)
    return np.dtype(plain[0].lower()) if plain else None, own


def choose_types(trained: IdTypes, asked: IdTypes) -> dict[str, str]:
    """A call's own ids decide, and else those of training. Ids from files are text, unless all are
    integers and the call has integers for the other side."""
    types = {}
    for side, own in trained.items():
        given = asked.get(side, "")
        if not given or (given in ("int", "str") and given == family_of(own)):
            given = own
        has_integers = any(family_of(name) == "int" for name in asked.values())
        types[side] = "int" if given == "digits" and has_integers else given
    return types


def parsed(text: str, family: str) -> object:
    """An id that does not suit the type, as after folding in others, stays text."""
    try:
        return PARSERS[family](text)
    except (ValueError, ArithmeticError):
        return text


def distinct_ids(texts: _core.Texts, name: str) -> Array:
    family, (dtype, _) = family_of(name), dtypes_of(name)
    if family == "str":
        return objects_of(texts.strings())
    if family == "int" and (integers := texts.integers()) is not None:
        ids = np.frombuffer(integers, np.int64)
    else:
        ids = objects_of([parsed(text, family) for text in texts.strings()])
        if family not in ("int", "float") or any(isinstance(x, str) for x in ids):
            return ids
        if family == "float":
            return ids.astype(dtype or np.float64)
    if dtype is None or dtype == ids.dtype:
        return ids
    limits = np.iinfo(dtype)
    fits = len(ids) == 0 or (limits.min <= int(ids.min()) and int(ids.max()) <= limits.max)
    return ids.astype(dtype) if fits else ids


def id_array(column: tuple[Any, bytearray], name: str) -> Array:
    return distinct_ids(column[0], name).take(np.frombuffer(column[1], np.int32))


def id_column(column: tuple[Any, bytearray], name: str, may_lack: bool) -> Any:
    ids, codes = distinct_ids(column[0], name), np.frombuffer(column[1], np.int32)
    _, own = dtypes_of(name)
    if own is not None and (ids.dtype != object or family_of(name) in ("str", "bytes")):
        with contextlib.suppress(TypeError, ValueError):
            return pd.array(ids, own).take(codes, allow_fill=may_lack)
    if not may_lack:
        return ids.take(codes)
    if ids.dtype.kind in "iu":
        return pd.array(ids).take(codes, allow_fill=True)
    return np.append(ids, np.full(1, None if ids.dtype == object else np.nan, ids.dtype))[codes]


def frame_of(
    table: RawTable, types: IdTypes, first: Mapping[str, Any] = {}, index: Any = None
) -> pd.DataFrame:
    """`types` has those of "users" and "items", and perhaps that of a column "id"."""
    columns = dict(first)
    for name, column in table.items():
        if isinstance(column[0], str):
            columns[name] = np.frombuffer(column[1], column[0])
        else:
            stem = name.rstrip("0123456789")
            may_lack = stem in ("because", "timestamp")
            columns[name] = id_column(column, types.get(SIDES.get(stem, name), "str"), may_lack)
    try:
        return pd.DataFrame(columns, index, copy=False)
    except UnicodeEncodeError:  # pandas' own strings take only UTF-8.
        kept = {name: pd.Series(x, index, x.dtype) for name, x in columns.items()}
        return pd.DataFrame(kept)
