"""Proves that flushing subnormals cannot change an f32 sum whose addend is large enough.

`atom.add.f32` computes `flush(flush(old) + flush(addend))`. That is `old + addend` if
1. the addend is not subnormal,
2. the sum is the addend whenever `old` is subnormal or zero, so that flushing `old` does not
   matter, and
3. the sum is not subnormal.
"""

import re
import sys
from pathlib import Path

import z3


def find_violated_conditions(bound: float) -> list[int]:
    """Returns the conditions that some addend violates, although `|addend| < bound` is false."""
    old, addend = z3.FPs("old addend", z3.Float32())
    total = z3.fpAdd(z3.RNE(), old, addend)
    violations = {
        1: z3.fpIsSubnormal(addend),
        2: z3.And(z3.Or(z3.fpIsSubnormal(old), z3.fpIsZero(old)), z3.Not(total == addend)),
        3: z3.fpIsSubnormal(total),
    }
    violated = []
    for number, violation in violations.items():
        solver = z3.SolverFor("QF_FP")
        solver.add(z3.Not(z3.fpLT(z3.fpAbs(addend), z3.FPVal(bound, z3.Float32()))), violation)
        if solver.check() != z3.unsat:
            violated.append(number)
    return violated


def main() -> None:
    constant = re.search(r"minUnflushedAddend = (\S+);", Path(sys.argv[1]).read_text())
    assert constant, "the source does not define minUnflushedAddend"
    bound = float.fromhex(constant[1])
    assert find_violated_conditions(bound) == [], f"flushing changes a sum above {bound}"
    # The prover must reject bounds that are too low.
    assert find_violated_conditions(2.0**-102) == [2]
    assert find_violated_conditions(2.0**-127) == [1, 2, 3]


if __name__ == "__main__":
    main()
