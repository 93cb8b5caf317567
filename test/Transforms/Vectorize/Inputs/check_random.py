"""Compares random loops with their scalar form at every trip count, between guard pages.

usage: check_random.py FIRST_SEED LOOP_COUNT OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

from loop_generator import RandomLoop
from native_runner import check_loops

first_seed, loop_count = map(int, sys.argv[1:3])
loops = [RandomLoop(seed) for seed in range(first_seed, first_seed + loop_count)]
vectorized_count = check_loops(loops, Path(sys.argv[3]))
assert vectorized_count > loop_count / 2, f"only {vectorized_count} of {loop_count} are vectorized"
