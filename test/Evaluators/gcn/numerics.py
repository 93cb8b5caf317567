"""Arithmetic on NumPy arrays. Bits are uint64, signed values int64 and floats float64."""

import math
from fractions import Fraction
from functools import cache

import numpy as np

FLOAT_TYPES = {16: np.float16, 32: np.float32, 64: np.float64}
UNSIGNED_TYPES = {16: np.uint16, 32: np.uint32, 64: np.uint64}


def get_mask(width):
    return np.uint64((1 << width) - 1)


def to_signed(bits, width):
    return (bits << np.uint64(64 - width)).astype(np.int64) >> (64 - width)


def decode(bits, kind, width):
    """Returns the value of the low `width` bits. `kind` is f, i, or else unsigned."""
    if kind == "f":
        return bits.astype(UNSIGNED_TYPES[width]).view(FLOAT_TYPES[width]).astype(np.float64)
    return to_signed(bits, width) if kind == "i" else bits & get_mask(width)


def encode(value, kind, width):
    """Returns the bits of `value`, which is rounded or truncated to `width` bits."""
    value = np.asarray(value)
    if kind == "f":
        return value.astype(FLOAT_TYPES[width]).view(UNSIGNED_TYPES[width]).astype(np.uint64)
    return value.astype(np.uint64) & get_mask(width)


def round_float(value, width):
    return value.astype(FLOAT_TYPES[width]).astype(np.float64)


def flush_denormal(value):
    """Rounds `value` to f32, and replaces a denormal by a zero of its sign."""
    value = round_float(value, 32)
    return np.where(np.abs(value) < 2.0**-126, np.copysign(0.0, value), value)


def compute_narrow_fma(a, b, c):
    """Returns a * b + c rounded to odd, for operands of at most 32 bits."""
    product = a * b
    total = product + c
    addend_part = total - product
    error = (product - (total - addend_part)) + (c - addend_part)
    needs_step = np.isfinite(total) & (error != 0) & (total.view(np.uint64) & np.uint64(1) == 0)
    return np.where(needs_step, np.nextafter(total, np.copysign(np.inf, error)), total)


def compute_scalar_fma(a, b, c):
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def compute_fma(a, b, c, width):
    if width < 64:
        return compute_narrow_fma(a, b, c)
    return np.frompyfunc(compute_scalar_fma, 3, 1)(a, b, c).astype(np.float64)


def compute_minimum(a, b):
    """IEEE 754 minimum: it propagates NaN, and orders -0.0 before +0.0."""
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def compute_maximum(a, b):
    return -compute_minimum(-a, -b)


def compute_minimum_number(a, b):
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, compute_minimum(a, b)))


def compute_maximum_number(a, b):
    return -compute_minimum_number(-a, -b)


@cache
def compute_two_over_pi(bit_count):
    """Returns the first `bit_count` bits of the fraction of 2/pi, by Machin's formula."""
    scale = 1 << (bit_count + 64)

    def compute_arccotangent(x):
        return sum((-1) ** k * (scale // x ** (2 * k + 1) // (2 * k + 1)) for k in range(bit_count))

    pi = 16 * compute_arccotangent(5) - 4 * compute_arccotangent(239)
    return (scale << (bit_count + 1)) // pi


def get_two_over_pi_segment(values, segment_indices):
    """Returns the 53 bits of 2/pi that reduce each of `values`, as v_trig_preop_f64 does."""
    bit_count = 1200

    def get_segment(exponent, segment_index):
        end = 53 * (segment_index + 1) + max(exponent - 1077, 0)
        bits = (compute_two_over_pi(bit_count) << end >> bit_count) % (1 << 53)
        return math.ldexp(bits, 128 * (exponent >= 1968) - end)

    exponents = encode(values, "f", 64) >> np.uint64(52) & get_mask(11)
    return np.frompyfunc(get_segment, 2, 1)(exponents, segment_indices).astype(np.float64)


def count_ones(bits):
    bytes_ = np.ascontiguousarray(bits, np.uint64)[..., None].view(np.uint8)
    return np.unpackbits(bytes_, axis=-1).sum(axis=-1, dtype=np.uint64)


def get_bit_length(bits):
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits | bits >> np.uint64(shift)
    return count_ones(bits)


def count_trailing_zeros(bits, width):
    return count_ones(~bits & (bits - np.uint64(1)) & get_mask(width))


def reverse_bits(bits, width):
    return sum(
        (bits >> np.uint64(i) & np.uint64(1)) << np.uint64(width - 1 - i) for i in range(width)
    )
