"""The types of a row's operands and results, and their boundary values."""

import functools
import math
import re
from dataclasses import dataclass

from .floats import FORMATS, FloatFormat


def to_signed(value, bits):
    """Returns the low `bits` bits of `value` as a two's complement number."""
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


@dataclass(frozen=True)
class ScalarType:
    name: str
    bits: int
    # None for an integer, and for a float that is passed as its bit pattern.
    format: FloatFormat | None

    @property
    def is_float(self):
        return not self.name.startswith("i")

    @property
    def word_count(self):
        return -(-self.bits // 64)

    @property
    def memref_bytes(self):
        return 2 ** (max(self.bits, 8) - 1).bit_length() // 8

    def encode(self, value):
        return self.format.encode(value) if self.format else int(value) % 2**self.bits

    def decode(self, bits):
        bits %= 2**self.bits
        return self.format.decode(bits) if self.format else bits


@dataclass(frozen=True)
class ValueType:
    name: str
    # One of scalar, complex, vector and memref.
    kind: str
    shape: tuple[int, ...]
    element: ScalarType

    @property
    def element_count(self):
        return math.prod(self.shape)


def _parse_scalar(name):
    bits = 64 if name == "index" else 19 if name == "tf32" else int(re.search(r"\d+", name)[0])
    return ScalarType(name, bits, FORMATS.get(name))


@functools.cache
def parse_type(name):
    match = re.fullmatch(r"(complex|vector|memref)<((?:\d+x)*)(\w+)>", name)
    if not match:
        return ValueType(name, "scalar", (), _parse_scalar(name))
    kind, sizes, element = match.groups()
    shape = (2,) if kind == "complex" else tuple(map(int, sizes.split("x")[:-1]))
    return ValueType(name, kind, shape, _parse_scalar(element))


def _get_float_boundaries(format):
    smallest, ulp = format.decode(1), 2.0**-format.fraction_bits
    smallest_normal = 2.0**format.min_exponent
    both_signs = [0.0, smallest, 0.5, 1.0, 2.5, format.largest, math.inf]
    others = [smallest_normal, smallest_normal - smallest, 1 + ulp, ulp / 2 - 1, 3.0, 1 / ulp + 1]
    values = [*both_signs, *(-value for value in both_signs), *others, 0.1, math.nan]
    return [format.round(value) for value in values]


@functools.cache
def get_boundary_values(name):
    """Returns the boundary values of the scalar type `name`. Integers are unsigned."""
    scalar = _parse_scalar(name)
    if scalar.format:
        return _get_float_boundaries(scalar.format)
    bits, sign_bit = scalar.bits, 2 ** (scalar.bits - 1)
    values = [0, 1, 2, 3, 7, -1, -2, -7, bits - 1, bits, sign_bit - 1, sign_bit, sign_bit + 1]
    values += [2**bits // 3, 12582914, 2**24 - 1]
    if bits > 32:
        values += [2**31, -(2**31), 2**32 - 1, 2**32 + 3]
    return list(dict.fromkeys(value % 2**bits for value in values))
