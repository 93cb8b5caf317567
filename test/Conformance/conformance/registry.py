"""Finds the rows of the table."""

import importlib
import pkgutil

from . import table
from .rows import GPUS, HostRow

DIALECTS = ("affine", "arith", "complex", "gpu", "index", "math", "memref", "scf", "vector")


def load_rows(dialects=()):
    """Returns the rows of the ops of `dialects`, or all rows."""
    rows = []
    for module in pkgutil.walk_packages(table.__path__, f"{table.__name__}."):
        rows += getattr(importlib.import_module(module.name), "ROWS", ())
    return [row for row in rows if not dialects or row.op.split(".")[0] in dialects]


def get_targets(row):
    """Returns the targets on which `row` is checked. Only a GPU has blocks of threads."""
    has_block = getattr(row, "block", None)
    return [target for target in row.targets if target in GPUS or not has_block]


def is_run(row, target):
    """Returns whether the suite checks the values of `row` on `target`."""
    is_compiled = target in get_targets(row) and target not in row.refusals
    return is_compiled and not isinstance(row, HostRow)
