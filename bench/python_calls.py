"""Wall time of the Python package: its import, and each call beside a start of the command."""

import importlib
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial
from types import ModuleType

import numpy as np

from bench import markdown, paths
from bench.tools import Unavailable, run_command

_KERNEL = paths.EXAMPLES / "warp_softmax.mlir"
_FIRST_STEPS = {
    "`import gpusafe`": "import gpusafe",
    "That, and the first `check`": f"import gpusafe; gpusafe.check({_KERNEL.read_text()!r})",
    "`import gpusafe.ir`, with NumPy": "import gpusafe.ir",
}


def _format_median(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1000:.1f} ms"


def _time_in_new_process(statement: str) -> str:
    script = f"from time import perf_counter as t; start = t(); {statement}; print(t() - start)"
    return _format_median([float(run_command(sys.executable, "-c", script)) for _ in range(9)])


def _time_call(call: Callable[[], object]) -> str:
    return _format_median(timeit.repeat(call, number=1, repeat=21))


def import_package() -> ModuleType:
    try:
        return importlib.import_module("gpusafe")
    except ImportError:
        raise Unavailable("the Python package is not built") from None


def measure_calls() -> str:
    gpusafe = import_package()
    rows = [[name, _time_in_new_process(statement), ""] for name, statement in _FIRST_STEPS.items()]
    command = partial(run_command, "gpusafe", "check", _KERNEL)
    rows.append(["`check`", _time_call(partial(gpusafe.check, _KERNEL)), _time_call(command)])
    rows.append(["`optimize`", _time_call(partial(gpusafe.optimize, _KERNEL, "sm_90")), ""])
    for target in "sm_90", "gfx942":
        call = partial(gpusafe.compile, _KERNEL, target)
        command = partial(run_command, "gpusafe", "compile", _KERNEL, "--target", target)
        rows.append([f"`compile` for {target}", _time_call(call), _time_call(command)])
    data = np.ones((4, 256), np.float32)
    launch = partial(gpusafe.run, _KERNEL, data, data.copy(), grid=4)
    rows.append(["`run`, on 4 rows of 256", _time_call(launch), ""])
    return markdown.format_table(["Step", "In Python", "As a command"], rows)
