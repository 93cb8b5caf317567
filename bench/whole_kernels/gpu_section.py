"""Times the whole kernels on this machine's GPU, through the hardware suite."""

import importlib.util
import sys
import tempfile

from bench.tools import BenchError, Unavailable, run_command
from bench.whole_kernels.timed_launch import GROUP


def _find_gpu_target() -> str:
    try:
        from gpusafe import runtime
    except ImportError as error:
        raise Unavailable(f"the Python package is not built ({error})") from None
    try:
        return runtime.Context.get_current().get_target()
    except runtime.NoDeviceError as error:
        raise Unavailable(str(error)) from None


def measure_times() -> str:
    target = _find_gpu_target()
    if not importlib.util.find_spec("torch"):
        raise Unavailable("PyTorch is not installed; run `./dev python -m pip install torch`")
    with tempfile.TemporaryDirectory() as directory:
        prepare = ["-m", "bench.hardware.prepare", directory, "--only", GROUP, "--target", target]
        run_command(sys.executable, *prepare)
        report = run_command(sys.executable, directory, statuses=(0, 1))
    if "\nFAIL" in report:
        raise BenchError(report)
    return report.replace(f"### {GROUP}\n\n", "").rstrip()
