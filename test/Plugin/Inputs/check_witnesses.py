"""Runs the PTX on standard input for each wide-amount case in the comments of an MLIR file."""

import sys
from pathlib import Path

from bench.witness import find_violated_witnesses, parse_witnesses

cases = [case for case in parse_witnesses(Path(sys.argv[1]).read_text()) if case.has_wide_argument]
mismatches = [case.function for case in find_violated_witnesses(cases, sys.stdin.read())]
print(f"mismatches: {len(mismatches)} of {len(cases)}", *mismatches, sep="\n")
