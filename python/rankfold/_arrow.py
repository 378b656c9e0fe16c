"""Columns that come through Arrow's C stream interface, without pyarrow."""

import decimal
import itertools
import uuid
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._columns import Array, Column, objects_of, of_array, of_lists, of_objects

INTEGERS = {"c": "i1", "C": "u1", "s": "i2", "S": "u2", "i": "i4", "I": "u4", "l": "i8", "L": "u8"}
NUMBERS = INTEGERS | {"e": "f2", "f": "f4", "g": "f8"}
TEXTS = {"u": "str", "U": "str", "vu": "str", "z": "bytes", "Z": "bytes", "vz": "bytes"}
UNITS = {"D": "D", "s": "s", "m": "ms", "u": "us", "n": "ns"}


def values_of(piece: _core.ArrowPiece, dtype: str, extra: int = 0) -> Array:
    end = piece.offset + piece.length + extra
    memory = piece.memory(1, end * np.dtype(dtype).itemsize)
    if memory is None or piece.length == 0:
        return np.zeros(piece.length + extra, dtype)
    return np.frombuffer(memory, dtype)[piece.offset :]


def bits_of(piece: _core.ArrowPiece, buffer: int) -> Array:
    end = piece.offset + piece.length
    memory = piece.memory(buffer, (end + 7) // 8)
    if memory is None:
        return np.ones(piece.length, bool)
    bits = np.unpackbits(np.frombuffer(memory, np.uint8), bitorder="little")
    return bits[piece.offset : end].astype(bool)


def joined(arrays: list[Array]) -> Array:
    filled = [array for array in arrays if len(array)] or arrays[:1]
    return filled[0] if len(filled) == 1 else np.concatenate(filled)


class ArrowColumn:
    """Its pieces are an empty one and one for each batch. They hold the memory of what it gives."""

    def __init__(self, pieces: list[_core.ArrowPiece]) -> None:
        self.pieces = pieces
        self.format, self.name, self.child_count = pieces[0].describe()

    @staticmethod
    def read(source: Any) -> "ArrowColumn":
        return ArrowColumn(_core.read_stream(source.__arrow_c_stream__()))

    def __len__(self) -> int:
        return sum(piece.length for piece in self.pieces)

    def child(self, index: int) -> "ArrowColumn":
        return ArrowColumn([piece.child(index) for piece in self.pieces])

    def dictionary(self) -> "ArrowColumn | None":
        pieces = [found for piece in self.pieces if (found := piece.dictionary()) is not None]
        return ArrowColumn(pieces) if pieces else None

    def has_numbers(self) -> bool:
        return self.dictionary() is None and (self.format in NUMBERS or self.format[0] == "d")

    def column(self, may_be_skipped: bool = False) -> Column:
        form = self.format
        if form in TEXTS:
            return Column(_core.arrow_texts(self.pieces), TEXTS[form])
        if (dictionary := self.dictionary()) is not None:
            sizes = (piece.length for piece in dictionary.pieces)
            starts = itertools.accumulate(sizes, initial=0)
            codes = [
                values_of(piece, NUMBERS[form]).astype(np.int32) + start
                for piece, start in zip(self.pieces, starts, strict=False)
            ]
            return dictionary.column().taken(np.where(self.is_valid(), joined(codes), -1))
        if form in NUMBERS:
            return self.marked(of_array(self.values(NUMBERS[form])))
        if form == "b":
            return self.marked(of_array(joined([bits_of(piece, 1) for piece in self.pieces])))
        if form[:2] in ("ts", "td", "tD"):
            ticks = self.values("i4" if form == "tdD" else "i8")
            kind = "m" if form[1] == "D" else "M"
            return self.marked(of_array(ticks.astype(f"{kind}8[{UNITS[form[2]]}]")))
        if form[0] == "d":
            return self.decimals()
        if form.startswith("w:"):
            cells = self.values(f"V{form[2:]}").tolist()
            return of_objects(
                self.objects([uuid.UUID(bytes=x) if len(x) == 16 else x for x in cells])
            )
        if form[:2] in ("+l", "+L", "+w") and self.child(0).format[0] != "+":
            return of_lists(self.objects(self.lists()))
        if form == "n" or may_be_skipped:
            return Column(np.full(len(self), np.nan), "")
        raise TypeError(f'the column "{self.name}" has the Arrow type {form}, which cannot be read')

    def values(self, dtype: str) -> Array:
        return joined([values_of(piece, dtype) for piece in self.pieces])

    def is_valid(self) -> Array:
        return joined([bits_of(piece, 0) for piece in self.pieces])

    def marked(self, column: Column) -> Column:
        has_nulls = any(piece.memory(0, 0) is not None for piece in self.pieces)
        return replace(column, missing=~self.is_valid()) if has_nulls else column

    def objects(self, cells: list[Any]) -> Array:
        array = objects_of(cells)
        array[~self.is_valid()] = None
        return array

    def decimals(self) -> Column:
        _, scale, bits = (*map(int, self.format[2:].split(",")), 128)[:3]
        cells = self.values(f"V{bits // 8}")
        words = cells.view("i4" if bits == 32 else "i8").reshape(-1, max(bits // 64, 1))
        low = words[:, 0]
        if (words[:, 1:] == low[:, None] >> 63).all():
            return self.marked(of_array(low if scale == 0 else low / 10.0**scale))
        whole = (int.from_bytes(cell, "little", signed=True) for cell in cells.tolist())
        return of_objects(
            self.objects([decimal.Decimal(f"{x}e{-scale}") if scale else x for x in whole])
        )

    def lists(self) -> list[Array]:
        rows: list[Array] = []
        for piece in self.pieces[1:]:
            if self.format.startswith("+w"):
                ends = (piece.offset + np.arange(piece.length + 1)) * int(self.format[3:])
            else:
                ends = values_of(piece, "i4" if self.format == "+l" else "i8", extra=1)
            elements = cells_of(ArrowColumn([piece.child(0)]).column())
            rows += (elements[begin:end] for begin, end in itertools.pairwise(ends.tolist()))
        return rows


def cells_of(column: Column) -> Array:
    """With NaN for a missing cell."""
    values = column.values
    cells = objects_of(values.strings()) if isinstance(values, _core.Texts) else values
    if column.missing is not None:
        cells = np.where(
            column.missing, np.nan, cells if cells.dtype.kind == "f" else cells.astype(object)
        )
    return cells if column.codes is None else np.append(cells.astype(object), np.nan)[column.codes]
