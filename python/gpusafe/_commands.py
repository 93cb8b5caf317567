"""The commands that pip installs. Each executes the native program of the same name."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _exec_program(name: str) -> NoReturn:
    # Python ignores these signals, and a program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "_mlir_libs" / name, [name, *sys.argv[1:]])


def gpusafe() -> NoReturn:
    _exec_program("gpusafe")


def gpusafe_opt() -> NoReturn:
    _exec_program("gpusafe-opt")
