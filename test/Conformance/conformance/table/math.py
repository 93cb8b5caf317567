"""The math dialect. The oracle of a transcendental function is the host's, in `long double`."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from ..elementwise import (
    FLOAT_TYPES,
    compute_exactly,
    get_element,
    make_row,
    make_uniform_row,
    replace_element,
    to_exact,
)
from ..rows import UNDEFINED, OneOf, Row
from ..types import get_boundary_values, to_signed

ROWS = []


def evaluate_precisely(function, *operands):
    with np.errstate(all="ignore"):
        return to_exact(function(*map(np.longdouble, operands)))


def get_inputs(type_name):
    """Returns the boundary values, and those at which a shortcut cancels or reduces badly."""
    others = [1e-10, -1e-5, 0.3, -0.7, 1.5, math.pi, 10.0, -20.0, 88.0, -100.0, 1e4, 1e22]
    return [*get_boundary_values(get_element(type_name).name), *others]


def get_ulps(type_name, ulps):
    """ocml has functions of its own for f16. Otherwise 16 bits are computed in f32."""
    return {"f16": 2, "bf16": 1}.get(get_element(type_name).name, ulps)


# The oracle, and the error in ulp that is allowed in f32 and f64.
_UNARY_FUNCTIONS = {
    "acos": (np.arccos, 2),
    "acosh": (np.arccosh, 4),
    "asin": (np.arcsin, 2),
    "asinh": (np.arcsinh, 3),
    "atan": (np.arctan, 2),
    "atanh": (np.arctanh, 3),
    "cbrt": (np.cbrt, 4),
    "cos": (np.cos, 2),
    "cosh": (np.cosh, 2),
    "erf": (lambda x: np.longdouble(math.erf(x)), 2),
    "erfc": (lambda x: np.longdouble(math.erfc(x)), 5),
    "exp": (np.exp, 2),
    "exp2": (np.exp2, 2),
    "expm1": (np.expm1, 2),
    "log": (np.log, 2),
    "log10": (np.log10, 2),
    "log1p": (np.log1p, 2),
    "log2": (np.log2, 2),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "sin": (np.sin, 2),
    "sinh": (np.sinh, 3),
    "tan": (np.tan, 4),
    "tanh": (np.tanh, 2),
}
for name, (function, ulps) in _UNARY_FUNCTIONS.items():
    types = ["f16", "f32", "f64"]
    if name in ("exp", "expm1", "log", "rsqrt", "sin", "erf"):
        types += ["bf16", "vector<2x1xf32>"]
    for type_name in types:
        oracle, domains = partial(evaluate_precisely, function), [get_inputs(type_name)]
        options = {"domains": domains, "ulps": get_ulps(type_name, ulps)}
        ROWS.append(make_uniform_row(f"math.{name}", type_name, 1, oracle, **options))

for name, function, ulps in (("atan2", np.arctan2, 3), ("powf", np.power, 4)):
    for type_name in (*FLOAT_TYPES, "vector<2xf32>"):
        oracle = partial(evaluate_precisely, function)
        ROWS.append(
            make_uniform_row(f"math.{name}", type_name, 2, oracle, ulps=get_ulps(type_name, ulps))
        )

ROWS += [
    make_uniform_row(
        f"math.{name}",
        "f32",
        1,
        partial(evaluate_precisely, function),
        "fastmath<afn>",
        domains=[[0.3, 0.75, 2.5]],
        ulps=64,
    )
    for name, function in dict(exp=np.exp, log=np.log, sin=np.sin, sqrt=np.sqrt).items()
]

for type_name in ("f16", "f32", "f64", "vector<2x1xf32>"):
    ROWS.append(
        make_row(
            "math.sincos",
            [type_name],
            [type_name] * 2,
            f"%r0, %r1 = math.sincos %a : {type_name}",
            lambda a: (evaluate_precisely(np.sin, a), evaluate_precisely(np.cos, a)),
            domains=[get_inputs(type_name)],
            ulps=get_ulps(type_name, 2),
        )
    )


def _round_to_integer(function, value):
    return math.copysign(function(Fraction(value)), value) if math.isfinite(value) else value


def _get_square_root(value):
    if not 0 < value < math.inf:
        return math.nan if value < 0 else value
    # The error is far below the distance of an inexact root from any tie.
    return Fraction(math.isqrt(int(Fraction(value) * 4**1200)), 2**1200)


_EXACT_FUNCTIONS = {
    "absf": abs,
    "ceil": partial(_round_to_integer, math.ceil),
    "floor": partial(_round_to_integer, math.floor),
    "trunc": partial(_round_to_integer, math.trunc),
    "roundeven": partial(_round_to_integer, round),
    "round": partial(_round_to_integer, lambda value: math.floor(abs(value) + Fraction(1, 2))),
    "sqrt": _get_square_root,
}


def _copy_sign(a, b):
    return OneOf(a, -a) if math.isnan(b) else math.copysign(a, b)


def _clamp(value, lower, upper):
    def get_order(value):
        return value, math.copysign(1, value)

    if not get_order(lower) <= get_order(upper) or math.isnan(lower) or math.isnan(upper):
        return UNDEFINED
    return value if math.isnan(value) else sorted((value, lower, upper), key=get_order)[1]


for type_name in (*FLOAT_TYPES, "vector<2x2xf16>"):
    format = get_element(type_name).format
    below_half = format.decode(format.encode(0.5) - 1)
    inputs = [*get_inputs(type_name), below_half, -below_half, 2**format.fraction_bits - 0.5]
    ROWS += [
        make_uniform_row(f"math.{name}", type_name, 1, oracle, domains=[inputs])
        for name, oracle in _EXACT_FUNCTIONS.items()
    ]
    ROWS.append(make_uniform_row("math.copysign", type_name, 2, _copy_sign))
    body = f"%r = math.clampf %a to [%b, %c] : {type_name}"
    ROWS.append(make_row("math.clampf", [type_name] * 3, [type_name], body, _clamp))

for type_name in (*FLOAT_TYPES, "f8E5M2", "vector<2xbf16>"):
    format = get_element(type_name).format
    # The product of the first two is a tie, which the smallest addend breaks.
    above_one, smallest = format.decode(format.encode(1) + 1), format.decode(1)
    factors = [above_one * 128, 0.0, -1.0, format.largest, smallest, math.inf]
    addends = [smallest, -smallest, -0.0, -format.largest, 1.0, math.nan]
    oracle = partial(compute_exactly, lambda a, b, c: a * b + c)
    domains = [factors, [1.5, above_one, -0.0, 2.0], addends]
    ROWS.append(make_uniform_row("math.fma", type_name, 3, oracle, domains=domains))


def _is_normal(format, value):
    return math.isfinite(value) and abs(value) >= 2.0**format.min_exponent


for type_name in ("bf16", "f32", "f64", "f8E4M3", "vector<2x2xf16>"):
    ROWS += [
        make_uniform_row(
            f"math.{name}", type_name, 1, oracle, result=replace_element(type_name, "i1")
        )
        for name, oracle in dict(
            isnan=math.isnan,
            isinf=math.isinf,
            isfinite=math.isfinite,
            isnormal=partial(_is_normal, get_element(type_name).format),
        ).items()
    ]


def _raise_float(bits, base, exponent):
    return evaluate_precisely(np.power, base, to_signed(exponent, bits))


_EXPONENTS = [0, 1, 2, 3, -1, -2, 7, 100, -140, -1070, 2**23 + 1, -(2**31), 2**32 + 1, 2**63 - 1]
for type_name, exponent_type in (
    ("f16", "i8"),
    ("f32", "i1"),
    ("f32", "i32"),
    ("f32", "i64"),
    ("f64", "i16"),
    ("f64", "i32"),
    ("f64", "index"),
    ("vector<2x1xf32>", "vector<2x1xi32>"),
):
    ROWS.append(
        make_row(
            "math.fpowi",
            [type_name, exponent_type],
            [type_name],
            f"%r = math.fpowi %a, %b : {type_name}, {exponent_type}",
            partial(_raise_float, get_element(exponent_type).bits),
            domains=[[*get_boundary_values(get_element(type_name).name), 2.0], _EXPONENTS],
            ulps=get_ulps(type_name, 4),
        )
    )
_CONSTANT_EXPONENTS = (-2, -1, 0, 2, 5)
ROWS.append(
    Row(
        "math.fpowi",
        ["f32"],
        ["f32"] * len(_CONSTANT_EXPONENTS),
        "\n".join(
            f"%n{i} = arith.constant {exponent} : i32\n%r{i} = math.fpowi %a, %n{i} : f32, i32"
            for i, exponent in enumerate(_CONSTANT_EXPONENTS)
        ),
        lambda a: [_raise_float(32, a, exponent) for exponent in _CONSTANT_EXPONENTS],
        variant="constant exponents",
        domains=[[*get_inputs("f32"), 2.0**70]],
        ulps=4,
    )
)


def _raise_integer(bits, base, exponent):
    base, exponent = to_signed(base, bits), to_signed(exponent, bits)
    if exponent >= 0:
        return pow(base, exponent, 2**bits)
    if base == 0:
        return UNDEFINED
    return base ** (exponent % 2) if abs(base) == 1 else 0


for type_name in ("i1", "i8", "i32", "index", "i128", "vector<2x2xi16>"):
    bits = get_element(type_name).bits
    ROWS.append(
        make_uniform_row("math.ipowi", type_name, 2, partial(_raise_integer, bits), max_cases=200)
    )
    ROWS += [
        make_uniform_row(f"math.{name}", type_name, 1, partial(oracle, bits))
        for name, oracle in dict(
            absi=lambda bits, a: abs(to_signed(a, bits)),
            ctlz=lambda bits, a: bits - a.bit_length(),
            cttz=lambda bits, a: (a & -a).bit_length() - 1 if a else bits,
            ctpop=lambda bits, a: a.bit_count(),
        ).items()
    ]
