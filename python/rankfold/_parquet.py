"""Parquet through pyarrow, for binding/pyarrow.cpp in a build without Arrow."""

import io
import itertools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ._core import Texts

if int(pa.__version__.split(".")[0]) < 15:
    raise ImportError(f"this is {pa.__version__}")


def kind_of(type: Any) -> str:
    """Numbers, text, or something else."""
    if pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type):
        return "n"
    return "t" if str(type).startswith(("string", "large_string", "dictionary")) else " "


class Reader:
    def __init__(self, path: bytes) -> None:
        self._file = pq.ParquetFile(
            pa.OSFile(os.fsdecode(path)),
            buffer_size=1 << 16,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        )
        self.names: list[str] = self._file.schema_arrow.names
        self.kinds = "".join(map(kind_of, self._file.schema_arrow.types))

    def start(self, places: list[int], lines: int, begin: int, end: int, size: int) -> list[int]:
        """Takes the row groups whose middle lies in a range of the file's bytes, if rows lie
        evenly. Returns the number of their first row, and that of all rows."""
        about = self._file.metadata
        sizes = (about.row_group(i).num_rows for i in range(about.num_row_groups))
        starts = [0, *itertools.accumulate(sizes)]
        first, last = (
            sum((a + b) * size < 2 * byte * starts[-1] for a, b in itertools.pairwise(starts))
            for byte in (begin, end)
        )
        # Several columns may have one name.
        self._wanted = [(self.names[i], self.names[:i].count(self.names[i])) for i in places]
        names = list(dict(self._wanted))
        groups = range(first, last)
        self._batches = self._file.iter_batches(lines, groups, names, False) if groups else iter(())
        return [starts[first], starts[-1]]

    def next(self) -> Any:
        """The capsules of a batch, or none at the end."""
        if (batch := next(self._batches, None)) is None:
            return ()
        batch.validate()
        places = [batch.schema.get_all_field_indices(name)[i] for name, i in self._wanted]
        return batch.select(places).__arrow_c_array__()


def array_of(type: str | Texts, data: bytearray) -> Any:
    if isinstance(type, Texts):
        texts = pa.array([*type.strings(), ""], pa.string())
        return texts.take(np.frombuffer(data, np.int32) % len(texts))
    return pa.array(np.frombuffer(data, type))


class Writer:
    """Row groups have one size, however the lines came."""

    def __init__(self, path: bytes) -> None:
        self._bytes = io.BytesIO()
        self._file: Any = None

    def add(self, tables: Mapping[str, Mapping[str, Any]], is_last: bool) -> bytes:
        """Returns the next bytes of the file."""
        [columns] = tables.values()
        lines = pa.table({name: array_of(*column) for name, column in columns.items()})
        if self._file is None:
            self._file = pq.ParquetWriter(self._bytes, lines.schema, write_page_checksum=True)
        else:
            lines = pa.concat_tables([self._waiting, lines])
        group = max(1024, (1 << 21) // lines.num_columns)
        ready = len(lines) if is_last else len(lines) // group * group
        if ready:
            self._file.write_table(lines[:ready].combine_chunks(), group)
        self._waiting: Any = lines[ready:]
        if is_last:
            self._file.close()
        written = self._bytes.getvalue()
        self._bytes.seek(0)
        self._bytes.truncate()
        return written
