"""Binary floating-point formats, with exact rounding."""

import math
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class FloatFormat:
    """A format with IEEE 754's encoding of infinities, NaNs and subnormals."""

    exponent_bits: int
    fraction_bits: int

    @property
    def bits(self):
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def max_exponent(self):
        return 2 ** (self.exponent_bits - 1) - 1

    @property
    def min_exponent(self):
        return 1 - self.max_exponent

    @property
    def infinity_bits(self):
        return (2**self.exponent_bits - 1) << self.fraction_bits

    @property
    def largest(self):
        return self.decode(self.infinity_bits - 1)

    def decode(self, bits):
        """Returns the Python float that the bit pattern `bits` stands for."""
        is_negative, magnitude = divmod(bits, 2 ** (self.bits - 1))
        if magnitude > self.infinity_bits:
            return math.nan
        exponent, fraction = divmod(magnitude, 2**self.fraction_bits)
        if magnitude == self.infinity_bits:
            value = math.inf
        else:
            significand = fraction + (2**self.fraction_bits if exponent else 0)
            scale = max(exponent, 1) - self.max_exponent - self.fraction_bits
            value = math.ldexp(significand, scale)
        return -value if is_negative else value

    def encode(self, value, mode="to_nearest_even"):
        """Returns the bits of a float, int or Fraction, rounded once by a mode of `arith`."""
        is_float = isinstance(value, float)
        if is_float and math.isnan(value):
            return self.infinity_bits | 2 ** (self.fraction_bits - 1)
        is_negative = math.copysign(1, value) < 0 if is_float else value < 0
        sign = is_negative << (self.bits - 1)
        if is_float and math.isinf(value):
            return sign | self.infinity_bits
        numerator, denominator = abs(value).as_integer_ratio()
        if numerator == 0:
            return sign
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, self.min_exponent)
        shift = self.fraction_bits - exponent
        denominator <<= max(-shift, 0)
        units, remainder = divmod(numerator << max(shift, 0), denominator)
        rounds_outward = mode == ("downward" if is_negative else "upward")
        if mode == "to_nearest_even":
            units += 2 * remainder + units % 2 > denominator
        elif mode == "to_nearest_away":
            units += 2 * remainder >= denominator
        elif rounds_outward:
            units += remainder != 0
        magnitude = ((exponent - self.min_exponent) << self.fraction_bits) + units
        may_overflow = rounds_outward or mode.startswith("to_nearest")
        return sign | min(magnitude, self.infinity_bits - (not may_overflow))

    def round(self, value, mode="to_nearest_even"):
        return self.decode(self.encode(value, mode))

    def get_ulp(self, value):
        """Returns the spacing of the format at the finite float `value`."""
        exponent = math.frexp(value)[1] - 1 if value else self.min_exponent
        return Fraction(2) ** (max(exponent, self.min_exponent) - self.fraction_bits)


FORMATS = {
    "f8E5M2": FloatFormat(5, 2),
    "f8E4M3": FloatFormat(4, 3),
    "f8E3M4": FloatFormat(3, 4),
    "f16": FloatFormat(5, 10),
    "bf16": FloatFormat(8, 7),
    "f32": FloatFormat(8, 23),
    "f64": FloatFormat(11, 52),
}
