"""IEEE 754 binary formats, as bit patterns."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import z3

from .terms import Term, constant, ite


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int

    @cached_property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @cached_property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @cached_property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @cached_property
    def smallest_normal(self) -> int:
        return 1 << self.fraction_bits

    @cached_property
    def one(self) -> int:
        return self.bias << self.fraction_bits

    @cached_property
    def infinity(self) -> int:
        return self.sign_bit - self.smallest_normal

    @cached_property
    def quiet_nan(self) -> int:
        return self.infinity | self.smallest_normal >> 1

    def encode(self, literal: str) -> int:
        """Rounds a decimal literal, `inf` or `NaN` to nearest even."""
        if literal.startswith("-"):
            return self.sign_bit | self.encode(literal[1:])
        if literal in ("inf", "NaN"):
            return self.infinity if literal == "inf" else self.quiet_nan
        value = Fraction(literal)
        exponent = 1 - self.bias
        if value:
            above = value.numerator.bit_length() - value.denominator.bit_length()
            exponent = max(exponent, above - (value < Fraction(2) ** above))
        significand = round(value / Fraction(2) ** (exponent - self.fraction_bits))
        return min(self.infinity, ((exponent + self.bias - 1) << self.fraction_bits) + significand)

    def bits(self, pattern: int) -> Term:
        return constant(pattern, self.width)

    def sign(self, x: Term) -> Term:
        return x & self.bits(self.sign_bit)

    def magnitude(self, x: Term) -> Term:
        return x & self.bits(self.sign_bit - 1)

    def negate(self, x: Term) -> Term:
        return x ^ self.bits(self.sign_bit)

    def is_zero(self, x: Term) -> Term:
        return self.magnitude(x) == self.bits(0)

    def is_below_normal(self, x: Term) -> Term:
        return z3.ULT(self.magnitude(x), self.bits(self.smallest_normal))

    def is_infinite(self, x: Term) -> Term:
        return self.magnitude(x) == self.bits(self.infinity)

    def is_nan(self, x: Term) -> Term:
        return z3.UGT(self.magnitude(x), self.bits(self.infinity))

    def is_quiet_nan(self, x: Term) -> Term:
        return z3.UGE(self.magnitude(x), self.bits(self.quiet_nan))

    def rank(self, x: Term) -> Term:
        """An unsigned key that orders the numbers, with -0.0 just below +0.0."""
        return ite(self.sign(x) == self.bits(0), self.negate(x), ~x)

    def any_nan(self) -> Term:
        """The NaN that arithmetic gives: unknown, but the same before and after."""
        return z3.BitVec(f"nan.{self.exponent_bits}.{self.width}", self.width) | self.bits(
            self.quiet_nan
        )


FORMATS = {"f16": Format(5, 10), "bf16": Format(8, 7), "f32": Format(8, 23), "f64": Format(11, 52)}
