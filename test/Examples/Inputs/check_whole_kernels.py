"""Checks the executed counts of some of the benchmark's kernels against stock's.

Usage: check_whole_kernels.py DIRECTORY
"""

import re
import sys
from pathlib import Path
from statistics import geometric_mean

from bench.whole_kernels import counts

KERNELS = "add_f32|all_reduce_sum|block_scan|softmax_rows|cast_f32_f16|fill_f32"
MIN_MEAN_RATIO = 2.5

options = counts.Options(re.compile(f"^({KERNELS})$"), ["even"], includes_no_manifest=False)
results = counts.measure_kernels(options, Path(sys.argv[1]))
print(counts.format_launches(results.measurements))
assert not results.errors, results.errors
assert len(results.measurements) == len(KERNELS.split("|")) * len(options.targets)
for measurement in results.measurements:
    assert measurement.ratio > 1, measurement
    assert not measurement.has_more_traffic(measurement.ours), measurement
for target in options.targets:
    mean = geometric_mean(m.ratio for m in results.measurements if m.target == target)
    assert mean >= MIN_MEAN_RATIO, f"{target.cpu}: the mean ratio is {mean:.2f}"
