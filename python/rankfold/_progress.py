"""What a call says while it runs."""

import inspect
import os
import shutil
import sys
import warnings
from collections.abc import Callable

from ._errors import RankfoldWarning

OnProgress = Callable[[float, str], object]


def can_overwrite() -> bool:
    """Whether standard error is a terminal or a notebook's cell."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


class Listener:
    """Writes to sys.stderr. Under MPI, only rank 0 hears anything."""

    def __init__(self, quiet: bool, on_progress: OnProgress | None = None) -> None:
        self.is_quiet = bool(quiet) or sys.stderr is None
        self._on_progress = on_progress
        self._bar_width = 0

    def note(self, heading: str, text: str) -> None:
        self.clear()
        print(f"{heading:<11} {text}" if heading else text, file=sys.stderr, flush=True)

    def warning(self, text: str) -> None:
        self.clear()
        level, frame = 1, inspect.currentframe()
        while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
            level, frame = level + 1, frame.f_back
        warnings.warn(text, RankfoldWarning, stacklevel=level)

    def progress(self, fraction: float, text: str) -> None:
        if self._on_progress is not None:
            self._on_progress(fraction, text)
        elif self.is_quiet:
            return
        elif can_overwrite():
            self._show_bar(fraction, text)
        else:
            self.note("", text)

    def reading(self, fraction: float, text: str) -> None:
        if can_overwrite():
            self._show_bar(fraction, text)

    def _show_bar(self, fraction: float, text: str) -> None:
        bar = f"[{'#' * int(10 * min(fraction, 1)):<10}] {text}"
        bar = bar[: shutil.get_terminal_size((120, 24)).columns - 1].ljust(self._bar_width)
        self._bar_width = len(bar)
        print(f"\r{bar}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._bar_width:
            print(f"\r{' ' * self._bar_width}\r", end="", file=sys.stderr, flush=True)
            self._bar_width = 0
