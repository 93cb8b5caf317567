"""Runs a prepared suite with fixed times in place of bench.whole_kernels.timing and PyTorch.

Usage: mock_timing.py SUITE_DIRECTORY [RUNNER_OPTION...]
"""

import sys
from pathlib import Path
from types import SimpleNamespace

TIMES = {"stock": 12, "ours": 3, "no manifest": 6, "nvcc": 9, "memcpy": 2.7, "copy kernel": 4}


def measure_launch(directory, name, ptx_files, excluded_builds):
    """The build with no manifest faults at the odd size, and nvcc's is wrong at the even one."""
    if name.endswith(".odd") and "no manifest" not in excluded_builds:
        return SimpleNamespace(errors={"no manifest": "fault"}, times={}, fatal_build="no manifest")
    errors = {"nvcc": "mismatch"} if name.endswith(".even") else {}
    times = {build: [time] for build, time in TIMES.items() if build not in excluded_builds}
    return SimpleNamespace(errors=errors, times=times, fatal_build="")


if __name__ == "__main__":
    suite_directory = sys.argv.pop(1)
    sys.path.insert(0, suite_directory)
    sys.modules["bench.whole_kernels.timing"] = sys.modules[__name__]
    from bench.hardware.runner.main import main

    sys.exit(main(Path(suite_directory)))
