"""Determines from the ops of a function whether the fold changed it."""

from prover.ir import Op

_GUARDS = {"arith.select", "llvm.select", "scf.if", "cf.cond_br", "llvm.cond_br"}


def count_gpusafe_ops(function: Op) -> int:
    return sum(op.name.startswith("gpusafe.") for op in function.walk())


def count_guards(function: Op) -> int:
    return sum(op.name in _GUARDS for op in function.walk())


def was_raised(before: Op, after: Op) -> bool:
    return count_gpusafe_ops(after) > count_gpusafe_ops(before)


def was_folded(before: Op, after: Op) -> bool:
    """A guarded square needs no GpuSafe op, so losing every guard counts too."""
    return was_raised(before, after) or count_guards(after) == 0 < count_guards(before)
