"""Checks the prover's float shortcuts against z3's own theory of IEEE 754."""

import itertools
import random
from collections.abc import Iterator

import numpy as np
import z3
from harness.inputs import get_boundary_floats
from harness.reporter import Reporter
from prover.arithmetic import Abstract, Exact, to_float
from prover.formats import FORMATS, Format
from prover.refine import TIMEOUT_SECONDS
from prover.solve import find_model
from prover.terms import Term
from prover.types import Scalar

_EXACT = Exact()
_ABSTRACT = Abstract(
    core=lambda name, f, *operands: getattr(_EXACT, name)(f, *operands), widen_halves=True
)
_ARITY = {"mul": 2, "add": 2, "div": 2, "fma": 3}

# Abstract is one piece of code for all formats. z3 cannot prove a wide multiplier commutative in
# useful time, so every input is covered in a small format, and boundary values in the real ones.
_SMALL = {"mul": Format(4, 3), "add": Format(4, 3), "div": Format(4, 3), "fma": Format(3, 2)}
_SAMPLES = 400


def create_equivalence(name: str, f: Format) -> tuple[Term, list[Term]]:
    operands = [z3.BitVec(f"x{i}", f.width) for i in range(_ARITY[name])]
    return getattr(_ABSTRACT, name)(f, *operands) == getattr(_EXACT, name)(f, *operands), operands


def create_bit_test_formulas(f: Format) -> Iterator[tuple[str, Term]]:
    a, b = z3.BitVecs("a b", f.width)
    x, y = to_float(f, a), to_float(f, b)
    yield "is_nan", f.is_nan(a) == z3.fpIsNaN(x)
    yield "is_infinite", f.is_infinite(a) == z3.fpIsInf(x)
    yield "is_zero", f.is_zero(a) == z3.fpIsZero(x)
    yield "is_below_normal", f.is_below_normal(a) == z3.Or(z3.fpIsZero(x), z3.fpIsSubnormal(x))
    unranked = z3.Or(f.is_nan(a), f.is_nan(b), f.is_zero(a | b))
    yield "rank", z3.Or(unranked, z3.ULT(f.rank(a), f.rank(b)) == z3.fpLT(x, y))


def check_formula(reporter: Reporter, case_name: str, formula: Term) -> None:
    reporter.counts["facts checked"] += 1
    formula = z3.simplify(formula)
    if z3.is_true(formula):
        return
    if (model := find_model([z3.Not(formula)], TIMEOUT_SECONDS)) is not None:
        reporter.fail(case_name, f"false for {model}")


def are_half_products_exact_in_f32() -> bool:
    """Tries every pair of finite magnitudes. If it is exact, only the narrowing rounds."""
    halves = np.arange(FORMATS["f16"].infinity, dtype=np.uint16).view(np.float16)
    singles, doubles = halves.astype(np.float32), halves.astype(np.float64)
    return all(
        np.array_equal(singles[i] * singles[i:], doubles[i] * doubles[i:])
        for i in range(len(halves))
    )


def main() -> None:
    reporter = Reporter()
    if not are_half_products_exact_in_f32():
        reporter.fail("mul in f16", "some product is not exact in f32")
    for name, f in _SMALL.items():
        check_formula(reporter, f"{name} in {f}", create_equivalence(name, f)[0])
    for type, f in FORMATS.items():
        for name, formula in create_bit_test_formulas(f):
            check_formula(reporter, f"{name} in {type}", formula)
        values = get_boundary_floats(Scalar(type, f.width))
        for name, arity in _ARITY.items():
            formula, operands = create_equivalence(name, f)
            rows = list(itertools.product(values, repeat=arity))
            for row in random.Random(0).sample(rows, _SAMPLES):
                bindings = zip(operands, map(f.bits, row), strict=True)
                check_formula(
                    reporter, f"{name} of {row} in {type}", z3.substitute(formula, *bindings)
                )
    reporter.finish()


if __name__ == "__main__":
    main()
