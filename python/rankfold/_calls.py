"""What all calls share: keywords and inputs go in, and tables come out."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from . import _core
from ._frames import Reader, by_position, source_of
from ._ids import RawTable
from ._options import Texts, sort_options
from ._progress import Listener, OnProgress

Result = TypeVar("Result")

ANY_INPUTS = ("separator", "time-format")


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class Communicator(Protocol):
    """One of mpi4py's."""

    def py2f(self) -> int: ...


FileName: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = FileName | ArrowStream | Iterable[Any]
"""Paths, a frame, arrays, lines or a sparse matrix."""


class Call:
    """`takers` are the library's names for what takes the keywords, the call itself first."""

    def __init__(
        self,
        keywords: Mapping[str, object],
        *takers: str,
        quiet: bool = True,
        progress: OnProgress | None = None,
    ) -> None:
        taken = sort_options(keywords, *takers)
        self.options = taken[0] if taken else {}
        self.options_of = dict(zip(takers, taken, strict=True))
        self._columns = keywords.get("columns")
        self._listener = Listener(quiet, progress)
        self._inputs: dict[str, tuple[Reader | list[bytes], Texts]] = {}
        self.tables: Mapping[str, RawTable] = {}

    def add(self, name: str, data: object, kind: str = "lines", *, is_main: bool = False) -> None:
        """As for the command, little of the format applies to other inputs than the main one."""
        if data is None and name != "main":
            return
        form = self.options_of.get("files", {})
        if not is_main and name != "main":
            form = {key: text for key, text in form.items() if key in ANY_INPUTS}
        elif self._columns is not None:
            form = form | sort_options({"columns": by_position(self._columns, data)}, "files")[0]
        if name == "main":
            form = form | self.options_of.get("selection", {})
        self._inputs[name] = source_of(data, kind), form

    def add_features(self, of_users: object, of_items: object = None) -> None:
        self.add("user_features", of_users, "features")
        self.add("item_features", of_items, "features")

    def reader(self, name: str) -> Reader | None:
        source, _ = self._inputs.get(name, (None, None))
        return source if isinstance(source, Reader) else None

    def context(self, comm: Communicator | None) -> _core.Context:
        if comm is not None and not hasattr(comm, "py2f"):
            raise TypeError("`comm` must be a communicator of mpi4py, such as MPI.COMM_WORLD")
        request = _core.Request(self.options_of["context"], {}, self._listener, ())
        return _core.Context(request, None if comm is None else comm.py2f())

    def run(self, work: Callable[[_core.Request], Result], unwanted: Sequence[str] = ()) -> Result:
        request = _core.Request(self.options, self._inputs, self._listener, tuple(unwanted))
        try:
            result = work(request)
        finally:
            self._listener.clear()
        self.tables = request.tables()
        return result

    @property
    def table(self) -> RawTable:
        [table] = self.tables.values()
        return table

    def id_types(self) -> dict[str, str]:
        """Those of the first inputs that had users and items. What is left out does not count."""
        types: dict[str, str] = {}
        for name, (source, _) in self._inputs.items():
            if isinstance(source, Reader) and name != "exclude":
                for side in ("users", "items"):
                    types[side] = types.get(side) or source.type_of(side)
        return types
