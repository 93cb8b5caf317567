"""Checks division by a reciprocal: for all operands of 10 bits, and with z3 at the real widths."""

from collections.abc import Callable

import numpy as np
import z3
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def divide_shifted(dividends: Integers, divisor: int, width: int) -> Integers:
    shift = (divisor - 1).bit_length()
    multiplier = (2 ** (width + shift) // divisor + 1) % 2**width
    sums: Integers = ((dividends * multiplier >> width) + dividends) % 2**width
    return sums >> shift


def divide_corrected(dividends: Integers, divisor: int, width: int) -> Integers:
    estimates: Integers = dividends * ((2**width - 1) // divisor) >> width
    return estimates + (dividends - estimates * divisor >= divisor)


def is_exact(
    divide: Callable[[Integers, int, int], Integers],
    width: int,
    max_dividend: int,
    max_divisor: int,
) -> bool:
    dividends = np.arange(max_dividend + 1)
    return all(
        np.array_equal(divide(dividends, divisor, width), dividends // divisor)
        for divisor in range(1, max_divisor + 1)
    )


def is_provable(assumptions: list[z3.BoolRef], claim: z3.BoolRef) -> bool:
    solver = z3.SolverFor("QF_NRA")
    solver.add(*assumptions, z3.Not(claim))
    return bool(solver.check() == z3.unsat)


def prove_estimates(width: int) -> None:
    """The proofs are over the reals, so they hold for integers. Here `n = q * d + r`."""
    q, r, d, m, power = z3.Reals("q r d m power")
    n = q * d + r
    operands = [q >= 0, r >= 0, r <= d - 1, n < 2**width]
    # With `power` for 2^s, the shifted formula is `n * m >> (W + s)` with W + 1 bits in m.
    scale = 2**width * power
    shifted = [*operands, d <= power, m * d > scale, m * d <= scale + d]
    assert is_provable(shifted, z3.And(q * scale <= n * m, n * m < (q + 1) * scale))
    # The estimate of the corrected formula is q or q - 1.
    scale = 2**width
    corrected = [*operands, m * d <= scale - 1, m * d >= scale - d]
    assert is_provable(corrected, z3.And((q - 1) * scale <= n * m, n * m < (q + 1) * scale))
    assert not is_provable(corrected, q * scale <= n * m), "the correction is needed"


def main() -> None:
    assert is_exact(divide_shifted, 10, max_dividend=2**9, max_divisor=2**9)
    assert not is_exact(divide_shifted, 10, max_dividend=2**10 - 1, max_divisor=2**9)
    assert is_exact(divide_corrected, 10, max_dividend=2**10 - 1, max_divisor=2**10 - 1)
    for width in (32, 64):
        prove_estimates(width)


main()
