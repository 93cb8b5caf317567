"""Fails if a registered op of the accepted dialects has no row, or a row does not use its op.

usage: gpusafe-list-ops | python -m conformance.coverage
"""

import re
import sys

from .registry import DIALECTS, get_targets, load_rows
from .rows import TARGETS, HostRow


def _get_source(row):
    if isinstance(row, HostRow):
        return row.source
    return f"{row.declarations}\n{'gpu.func' if row.block else ''}\n{row.body}"


def find_problems(registered_ops, rows):
    ops = {op for op in registered_ops if op.split(".")[0] in DIALECTS}
    for dialect in DIALECTS:
        if not any(op.startswith(f"{dialect}.") for op in ops):
            yield f"the list of ops has none of the dialect {dialect}"
    targets = {op: set() for op in ops}
    for row in rows:
        if not re.search(rf"\b{re.escape(row.op)}\b", _get_source(row)):
            yield f"the row '{row.name}' does not use {row.op}"
        for op in (row.op, *row.covers):
            if op in ops:
                targets[op].update(get_targets(row))
            elif op.split(".")[0] in DIALECTS:
                yield f"the row '{row.name}' names {op}, which is not registered"
    for op in sorted(ops):
        # The ops of the gpu dialect are refused for a CPU as a whole.
        required = {target for target in TARGETS if target != "x86-64" or op[:4] != "gpu."}
        if missing := sorted(required - targets[op]):
            yield f"{op} has no row for {', '.join(missing)}"


if __name__ == "__main__":
    sys.exit("\n".join(find_problems(sys.stdin.read().split(), load_rows())) or 0)
