"""The command of a wheel without MPI. It runs in Python, so that it can use pyarrow."""

import importlib.util
import os
import signal
import sys


def main() -> int:
    # The package's __init__.py would import pandas, which takes longer than most commands do.
    package = importlib.util.find_spec("rankfold")
    assert package is not None
    sys.modules["rankfold"] = importlib.util.module_from_spec(package)
    core = importlib.import_module("rankfold._core")

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(core.run_program([os.fsencode(word) for word in sys.argv[1:]]))
