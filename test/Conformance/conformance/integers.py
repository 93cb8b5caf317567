"""Oracles of the integer ops that the arith and index dialects share.

Each takes the bit width, and then its operands as unsigned numbers.
"""

import math
import operator
from fractions import Fraction

from .rows import UNDEFINED
from .types import to_signed


def on_unsigned(function):
    return lambda bits, *operands: function(*operands)


def on_signed(function):
    return lambda bits, *operands: function(*(to_signed(each, bits) for each in operands))


def _divide_unsigned(round_quotient):
    return lambda bits, a, b: round_quotient(Fraction(a, b)) if b else UNDEFINED


def _divide_signed(round_quotient):
    def divide(bits, a, b):
        if b == 0:
            return UNDEFINED
        quotient = round_quotient(Fraction(to_signed(a, bits), to_signed(b, bits)))
        return quotient if quotient < 2 ** (bits - 1) else UNDEFINED

    return divide


def _get_signed_remainder(a, b):
    return a - b * math.trunc(Fraction(a, b)) if b else UNDEFINED


def _shift(function):
    return lambda bits, a, b: function(bits, a, b) if b < bits else UNDEFINED


# The name in arith, the name in index, and the oracle.
BINARY_OPS = [
    ("addi", "add", on_unsigned(operator.add)),
    ("subi", "sub", on_unsigned(operator.sub)),
    ("muli", "mul", on_unsigned(operator.mul)),
    ("andi", "and", on_unsigned(operator.and_)),
    ("ori", "or", on_unsigned(operator.or_)),
    ("xori", "xor", on_unsigned(operator.xor)),
    ("maxui", "maxu", on_unsigned(max)),
    ("minui", "minu", on_unsigned(min)),
    ("maxsi", "maxs", on_signed(max)),
    ("minsi", "mins", on_signed(min)),
    ("divui", "divu", _divide_unsigned(math.floor)),
    ("ceildivui", "ceildivu", _divide_unsigned(math.ceil)),
    ("divsi", "divs", _divide_signed(math.trunc)),
    ("ceildivsi", "ceildivs", _divide_signed(math.ceil)),
    ("floordivsi", "floordivs", _divide_signed(math.floor)),
    ("remui", "remu", lambda bits, a, b: a % b if b else UNDEFINED),
    ("remsi", "rems", on_signed(_get_signed_remainder)),
    ("shli", "shl", _shift(lambda bits, a, b: a << b)),
    ("shrui", "shru", _shift(lambda bits, a, b: a >> b)),
    ("shrsi", "shrs", _shift(lambda bits, a, b: to_signed(a, bits) >> b)),
]

PREDICATES = {"eq": on_unsigned(operator.eq), "ne": on_unsigned(operator.ne)}
for _name in ("lt", "le", "gt", "ge"):
    PREDICATES[f"s{_name}"] = on_signed(getattr(operator, _name))
    PREDICATES[f"u{_name}"] = on_unsigned(getattr(operator, _name))
