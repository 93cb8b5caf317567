"""Rounded float arithmetic on bit patterns: exact, and an abstraction that is quick to prove."""

from collections.abc import Callable
from typing import Protocol

import z3

from .formats import FORMATS, Format
from .terms import Term, all_of, any_of, ite, select_first, umax, umin


class Arithmetic(Protocol):
    def mul(self, f: Format, a: Term, b: Term) -> Term: ...
    def add(self, f: Format, a: Term, b: Term) -> Term: ...
    def div(self, f: Format, a: Term, b: Term) -> Term: ...
    def fma(self, f: Format, a: Term, b: Term, c: Term) -> Term: ...


def _get_sort(f: Format) -> Term:
    return z3.FPSort(f.exponent_bits, f.fraction_bits + 1)


def to_float(f: Format, bits: Term) -> Term:
    return z3.fpBVToFP(bits, _get_sort(f))


def _to_bits(f: Format, value: Term) -> Term:
    return ite(z3.fpIsNaN(value), f.any_nan(), z3.fpToIEEEBV(value))


def convert(source: Format, target: Format, bits: Term) -> Term:
    return _to_bits(target, z3.fpFPToFP(z3.RNE(), to_float(source, bits), _get_sort(target)))


def from_integer(f: Format, bits: Term, signed: bool) -> Term:
    to_fp = z3.fpSignedToFP if signed else z3.fpUnsignedToFP
    return _to_bits(f, to_fp(z3.RNE(), bits, _get_sort(f)))


class Exact:
    """z3's own IEEE 754 theory, rounding to nearest even."""

    def _apply(self, operation: Callable[..., Term], f: Format, *operands: Term) -> Term:
        return _to_bits(f, operation(z3.RNE(), *(to_float(f, x) for x in operands)))

    def mul(self, f: Format, a: Term, b: Term) -> Term:
        return self._apply(z3.fpMul, f, a, b)

    def add(self, f: Format, a: Term, b: Term) -> Term:
        return self._apply(z3.fpAdd, f, a, b)

    def div(self, f: Format, a: Term, b: Term) -> Term:
        return self._apply(z3.fpDiv, f, a, b)

    def fma(self, f: Format, a: Term, b: Term, c: Term) -> Term:
        return self._apply(z3.fpFMA, f, a, b, c)


def apply_uninterpreted(name: str, f: Format, *operands: Term) -> Term:
    sorts = [z3.BitVecSort(f.width)] * (len(operands) + 1)
    return z3.Function(f"{name}.{f.exponent_bits}.{f.width}", *sorts)(*operands)


class Abstract:
    """Spells out zeros, infinities, NaNs, signs and commutativity, and leaves the rest to `core`.

    A proof for an uninterpreted core holds for every core. check_arithmetic.py proves that the
    exact core makes this class equal to `Exact`, so such a proof holds for IEEE 754.
    """

    def __init__(
        self, core: Callable[..., Term] = apply_uninterpreted, widen_halves: bool = False
    ) -> None:
        self._core = core
        self._widen_halves = widen_halves

    def _apply_core(self, name: str, f: Format, *operands: Term) -> Term:
        result = self._core(name, f, *operands)
        return ite(f.is_nan(result), f.bits(0), result)

    def mul(self, f: Format, a: Term, b: Term) -> Term:
        if self._widen_halves and f == FORMATS["f16"]:
            # Targets multiply halves in f32. z3 times out on that, so it is checked exhaustively.
            wide = FORMATS["f32"]
            return convert(wide, f, self.mul(wide, convert(f, wide, a), convert(f, wide, b)))
        sign = f.sign(a ^ b)
        x, y = f.magnitude(a), f.magnitude(b)
        low, high = umin(x, y), umax(x, y)
        zero, infinite = low == f.bits(0), high == f.bits(f.infinity)
        return select_first(
            (any_of(f.is_nan(high), all_of(zero, infinite)), f.any_nan()),
            (any_of(zero, high == f.bits(f.one)), sign | low),
            (any_of(infinite, low == f.bits(f.one)), sign | high),
            otherwise=sign | f.magnitude(self._apply_core("mul", f, low, high)),
        )

    def add(self, f: Format, a: Term, b: Term) -> Term:
        zero_a, zero_b, infinite_a = f.is_zero(a), f.is_zero(b), f.is_infinite(a)
        return select_first(
            (any_of(f.is_nan(a), f.is_nan(b), all_of(infinite_a, a == f.negate(b))), f.any_nan()),
            (all_of(zero_a, zero_b), a & b),
            (any_of(infinite_a, zero_b), a),
            (any_of(f.is_infinite(b), zero_a), b),
            otherwise=self._apply_core("add", f, umin(a, b), umax(a, b)),
        )

    def div(self, f: Format, a: Term, b: Term) -> Term:
        sign, x, y = f.sign(a ^ b), f.magnitude(a), f.magnitude(b)
        huge = any_of(f.is_infinite(a), f.is_zero(b))
        tiny = any_of(f.is_zero(a), f.is_infinite(b))
        return select_first(
            (any_of(f.is_nan(a), f.is_nan(b), all_of(huge, tiny)), f.any_nan()),
            (huge, sign | f.bits(f.infinity)),
            (tiny, sign),
            otherwise=sign | f.magnitude(self._apply_core("div", f, x, y)),
        )

    def fma(self, f: Format, a: Term, b: Term, c: Term) -> Term:
        x, y = f.magnitude(a), f.magnitude(b)
        low, high = umin(x, y), umax(x, y)
        product = self.mul(f, a, b)
        product_is_exact = any_of(
            low == f.bits(0),
            z3.UGE(high, f.bits(f.infinity)),
            low == f.bits(f.one),
            high == f.bits(f.one),
        )
        return select_first(
            (product_is_exact, self.add(f, product, c)),
            (f.is_nan(c), f.any_nan()),
            (f.is_infinite(c), c),
            (f.is_zero(c), product),
            otherwise=self._apply_core("fma", f, f.sign(a ^ b) | low, high, c),
        )
