"""Checks that the number of merged clock nodes is linear in the length of a loop of copies.

usage: check_scaling.py PIPELINES.ll
"""

import os
import re
import subprocess
import sys
import tempfile

import numpy as np


def count_merged_nodes(module, array, kind, count):
    """Runs the kernel `repeat` with `kind` and `count`, and returns the statistic."""
    launch = ["--kernel", "repeat", "--grid", "1", "--block", "32"]
    process = subprocess.run(
        ["gpusafe", "run", module, *launch, array, array, str(kind), str(count)],
        env=os.environ | {"GPUSAFE_STATISTICS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    return int(re.search(r"(\d+) races - Number of clock nodes merged", process.stderr)[1])


def main():
    with tempfile.TemporaryDirectory() as directory:
        array = os.path.join(directory, "array.npy")
        np.save(array, np.arange(32, dtype="i4"))
        for kind in range(3):
            short, long = (count_merged_nodes(sys.argv[1], array, kind, n) for n in (50, 400))
            assert long < 9 * short, f"kind {kind}: {short} nodes in 50 steps, {long} in 400"


if __name__ == "__main__":
    main()
