"""Runs conformance rows in the interpreter, without lowering them.

Usage: interpret_rows.py DIRECTORY REGEX, where REGEX selects rows by name.
"""

import re
import sys
from pathlib import Path

from conformance.execute import interpret
from conformance.registry import load_rows
from conformance.runner import Runner

TARGET = "sm_80"

directory = Path(sys.argv[1])
directory.mkdir(parents=True, exist_ok=True)
rows = [
    row
    for row in load_rows(("arith", "complex", "index", "math"))
    if re.search(sys.argv[2], row.name) and TARGET in row.targets and not row.refusals
]
assert rows, "no row matches"
runner = Runner(directory, TARGET, 0, lambda source, batch, level: interpret(source, batch))
runner.check_rows(rows)
for row, message in runner.failures:
    print(f"FAIL {row.name}\n{message}")
sys.exit(bool(runner.failures))
