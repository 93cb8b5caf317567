"""Builds the rows of elementwise ops from an oracle on scalars."""

import math
import random
from fractions import Fraction

import numpy as np

from .cases import to_array
from .rows import UNDEFINED, Row
from .types import get_boundary_values, parse_type

FLOAT_TYPES = ("f16", "bf16", "f32", "f64")
_VECTOR_CASE_COUNT = 32


def get_element(type_name):
    return parse_type(type_name).element


def replace_element(type_name, element_name):
    """Returns the scalar or vector type `type_name` with another element type."""
    if not type_name.startswith("vector<"):
        return element_name
    return type_name.removesuffix(f"{get_element(type_name).name}>") + f"{element_name}>"


def to_exact(value):
    """Returns a NumPy float of any precision as a Fraction, or as a float if it has none."""
    if value == 0 or not np.isfinite(value):
        return float(value)
    return Fraction(*value.as_integer_ratio())


def compute_exactly(function, *operands):
    """Applies `function` to Fractions. Floats decide a result that is zero or not finite."""
    with np.errstate(all="ignore"):
        approximation = function(*map(np.longdouble, operands))
    if not all(map(math.isfinite, operands)) or not np.isfinite(approximation):
        return to_exact(approximation)
    return function(*map(Fraction, operands)) or float(approximation)


def _draw_vector_cases(name, operands, oracle, domains, cases):
    """Returns vector operands whose elements are seeded draws of the defined scalar cases."""
    generator = random.Random(name)
    elements = [get_element(each) for each in operands]
    domains = [
        domain or get_boundary_values(element.name)
        for domain, element in zip(domains or [None] * len(operands), elements, strict=True)
    ]

    def draw_scalars():
        while True:
            values = generator.choice(cases) if cases else map(generator.choice, domains)
            scalars = [
                element.decode(element.encode(value))
                for element, value in zip(elements, values, strict=True)
            ]
            if oracle(*scalars) is not UNDEFINED:
                return scalars

    count = parse_type(operands[0]).element_count
    return [
        list(zip(*(draw_scalars() for _ in range(count)), strict=True))
        for _ in range(_VECTOR_CASE_COUNT)
    ]


def make_row(op, operands, results, body, oracle, *, domains=(), cases=None, **options):
    """Returns a `Row`. `oracle`, `domains` and `cases` are about scalars, also for vectors."""
    if not operands or parse_type(operands[0]).kind != "vector":
        return Row(op, operands, results, body, oracle, domains=domains, cases=cases, **options)

    def apply_to_elements(*vectors):
        values = list(map(oracle, *(to_array(each, -1) for each in vectors)))
        return values if len(results) == 1 else tuple(zip(*values, strict=True))

    cases = _draw_vector_cases(body, operands, oracle, domains, cases)
    return Row(op, operands, results, body, apply_to_elements, cases=cases, **options)


def make_uniform_row(op, type_name, arity, oracle, attributes="", result=None, **options):
    """Returns the row of an op whose operands have one type, which is all that its syntax names."""
    names = ", ".join(("%a", "%b", "%c")[:arity])
    body = f"%r = {op} {names} {attributes} : {type_name}"
    operands, results = [type_name] * arity, [result or type_name]
    return make_row(op, operands, results, body, oracle, variant=attributes, **options)
