"""Prints docs/reference/conformance.md, the page of what is supported and what is refused."""

import collections
import re

from .registry import DIALECTS, get_targets, is_run, load_rows
from .rows import AMD, CPUS, GPUS, NVIDIA, TARGETS
from .types import parse_type

_INTRODUCTION = """\
<!-- Generated from the table in test/Conformance. Do not edit. -->

# Supported and refused ops

Each op of these dialects has rows in [the conformance suite](../conformance.md).

- **Types** are those of the operands and results, or of their elements, in the rows that run.
  Other types of the same kind are supported too, unless they are under **Refused**.
- **Error** is the largest that a row permits, in units in the last place. Without one, the
  result is exact or correctly rounded.
- **Refused** forms end with a located error and status 2.
"""
_TARGET_GROUPS = {TARGETS: "", GPUS: "GPUs", NVIDIA: "NVIDIA", AMD: "AMD", CPUS: "CPUs"}


def _describe_targets(targets):
    ordered = tuple(target for target in TARGETS if target in targets)
    return _TARGET_GROUPS.get(ordered, ", ".join(ordered))


def _is_run(row):
    return any(is_run(row, target) for target in TARGETS)


def _describe_types(rows):
    elements = {parse_type(name).element for row in rows for name in (*row.operands, *row.results)}
    ordered = sorted(elements, key=lambda each: (each.is_float, each.bits, each.name))
    return " ".join(each.name for each in ordered)


def _describe_refusal(row, rows):
    """Describes what `row` refuses. `rows` are all the rows of its op."""
    is_op_refused = all(
        target in other.refusals
        for other in rows
        for target in get_targets(other)
        if target in row.refusals
    )
    form = "" if is_op_refused else row.name.removeprefix(row.op).replace("() -> ()", "").strip()
    targets = _describe_targets(row.refusals)
    if not form:
        return f"On {targets}" if targets else "Always"
    return f"`{form}`" + (f" on {targets}" if targets else "")


def _describe_op(op, rows):
    own_rows = [row for row in rows if row.op == op]
    run_rows = list(filter(_is_run, own_rows))
    notes = [row.note for row in own_rows if row.note]
    if not own_rows:
        notes.append(f"With `{rows[0].op}`.")
    elif not run_rows and any(set(get_targets(row)) - set(row.refusals) for row in own_rows):
        notes.append("Compiled, and not run, by the suite.")
    refusals = [_describe_refusal(row, own_rows) for row in own_rows if row.refusals]
    cells = [
        f"`{op}`",
        _describe_types(run_rows),
        f"{max((row.ulps for row in run_rows), default=0) or ''}",
        "; ".join(dict.fromkeys(refusals)),
        " ".join(dict.fromkeys(notes)),
    ]
    return "| " + " | ".join(re.sub(r"\|", r"\\|", cell) for cell in cells) + " |"


def write_page(rows):
    rows_by_op = collections.defaultdict(list)
    for row in rows:
        for op in (row.op, *row.covers):
            rows_by_op[op].append(row)
    lines = [_INTRODUCTION.rstrip()]
    for dialect in DIALECTS:
        lines += ["", f"## {dialect}", "", "| Op | Types | Error | Refused | Notes |"]
        lines.append("|---|---|---|---|---|")
        ops = sorted(op for op in rows_by_op if op.startswith(f"{dialect}."))
        lines += [_describe_op(op, rows_by_op[op]) for op in ops]
    return "\n".join(lines)


if __name__ == "__main__":
    print(write_page(load_rows()))
