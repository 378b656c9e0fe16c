"""Keywords become the library's options. Their names and help come from the library."""

import datetime
import difflib
import inspect
import keyword
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._errors import UnknownOption

Texts = dict[str, bytes]
Function = TypeVar("Function", bound=Callable[..., Any])


def keyword_of(name: str) -> str:
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


NAMES = {
    call: {spelling: name for name, _, _ in options for spelling in (name, keyword_of(name))}
    for call, options in _core.options.items()
}


def text_of(value: object) -> str:
    """A value as the command takes it."""
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return ",".join(f"{name}={text_of(number)}" for name, number in value.items())
    if isinstance(value, Iterable):
        return ",".join("" if element is None else text_of(element) for element in value)
    return str(value)


def sort_options(given: Mapping[str, object], *calls: str) -> list[Texts]:
    """The options of each call. None stands for the default."""
    taken: list[Texts] = [{} for _ in calls]
    for word, value in given.items():
        place = next((i for i, call in enumerate(calls) if word in NAMES[call]), None)
        if place is None:
            raise UnknownOption(f"`{word}` is not an option of this call{hint(word, calls)}")
        if value is not None:
            taken[place][NAMES[calls[place]][word]] = os.fsencode(text_of(value))
    return taken


def hint(word: str, calls: Iterable[str]) -> str:
    if word in NAMES["context"]:
        return "; give it to train() or load()"
    known = {keyword_of(name) for call in calls for name in NAMES[call].values()}
    return "".join(f"; did you mean `{x}`?" for x in difflib.get_close_matches(word, known, 1))


def takes_options(*calls: str) -> Callable[[Function], Function]:
    """Shows the options of these calls in a function's signature and help."""

    def describe(function: Function) -> Function:
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        lines = [inspect.getdoc(function) or "", "", "Options", "-------"]
        for name, value, text in (option for call in calls for option in _core.options[call]):
            word = keyword_of(name)
            if all(parameter.name != word for parameter in parameters):
                only = inspect.Parameter.KEYWORD_ONLY
                parameters.append(inspect.Parameter(word, only, default=None))
                lines += [f"{word} : {value or 'bool'}", textwrap.indent(text, "    ")]
        function.__doc__ = "\n".join(lines)
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        return function

    return describe
