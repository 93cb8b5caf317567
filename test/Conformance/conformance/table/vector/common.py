"""Spellings of types, and the combining kinds, for the rows of the vector dialect."""

import math
import operator
from fractions import Fraction

import numpy as np

from ...types import parse_type, to_signed

INTEGER_KINDS = ("add", "mul", "minsi", "minui", "maxsi", "maxui", "and", "or", "xor")
FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")


def spell_vector(shape, element):
    return f"vector<{''.join(f'{size}x' for size in shape)}{element}>"


def spell_memref(shape, element):
    return spell_vector(shape, element).replace("vector", "memref", 1)


def spell_mask(shape):
    return spell_vector(shape, "i1")


def get_shape(type_name):
    return parse_type(type_name).shape


def define_indices(values):
    """Returns ops that define `values` as constants, and the list of their names."""
    names = [f"%index{position}" for position in range(len(values))]
    ops = "".join(
        f"{name} = arith.constant {value} : index\n"
        for name, value in zip(names, values, strict=True)
    )
    return ops, ", ".join(names)


def tabulate(shape, get_element):
    result = np.empty(shape, object)
    for position in np.ndindex(*shape):
        result[position] = get_element(position)
    return result


def draw_vectors(shape, values, count=12):
    """Returns a seeded domain of vectors whose elements come from `values`."""
    generator = np.random.default_rng(len(values))
    choices = np.array(values, object)
    return [choices[generator.integers(len(values), size=shape)] for _ in range(count)]


def _order_zeros(value):
    return value, math.copysign(1, value)


def _round_exactly(float_format, function, *operands):
    """Rounds `function(*operands)` once. Doubles give its zeros, infinities and NaNs."""
    if not all(map(math.isfinite, operands)):
        return function(*operands)
    exact = function(*map(Fraction, operands))
    return float_format.round(exact if exact else function(*operands))


def fuse_multiply_add(element, left, right, addend):
    if math.isfinite(left) and math.isfinite(right) and math.isinf(addend):
        return addend
    float_format = parse_type(element).element.format
    return _round_exactly(float_format, lambda x, y, z: x * y + z, left, right, addend)


def get_combiner(kind, element):
    """Returns the binary function of the combining kind `kind` on the scalar type `element`."""
    scalar = parse_type(element).element
    arithmetic = {"add": operator.add, "mul": operator.mul}.get(kind)
    if scalar.is_float and arithmetic:
        return lambda left, right: _round_exactly(scalar.format, arithmetic, left, right)
    choose = min if kind.startswith("min") else max
    if scalar.is_float:

        def choose_float(left, right):
            numbers = [each for each in (left, right) if not math.isnan(each)]
            if len(numbers) < (1 if "numf" in kind else 2):
                return math.nan
            return choose(numbers, key=_order_zeros)

        return choose_float
    if kind.endswith("si"):
        return lambda *operands: choose(operands, key=lambda each: to_signed(each, scalar.bits))
    bitwise = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
    function = arithmetic or bitwise.get(kind, choose)
    return lambda left, right: function(left, right) % 2**scalar.bits
