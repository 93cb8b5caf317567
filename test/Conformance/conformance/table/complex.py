"""The complex dialect.

The oracles of the functions are the host's, in `long double`. They follow Annex G of C, and their
range holds every square of an f64.
"""

import cmath
import itertools
import math
import operator
from functools import partial

import numpy as np

from ..elementwise import compute_exactly, get_element, make_uniform_row, to_exact
from ..floats import FORMATS
from ..rows import ANY, UNDEFINED, OneOf, Row
from ..types import to_signed

ROWS = []
_EITHER_ZERO = OneOf(0.0, -0.0)


def _get_parts(element_name):
    """Returns parts whose squares or exponentials leave the range, and the special values."""
    format = FORMATS[element_name]
    overflow_exponent = format.max_exponent + 1
    root = 1.25 * 2.0 ** (overflow_exponent // 2 + 1)
    near_exp_overflow = overflow_exponent * math.log(2) + 0.25
    finite = [0.0, -0.0, 1.0, -1.0, 0.3, -0.75, 2.5, -12.0, 1e-4, near_exp_overflow]
    finite += [root, -1 / root, format.largest, -format.decode(3)]
    return [*finite, math.inf, -math.inf, math.nan]


def _get_numbers(element_name):
    return list(itertools.starmap(complex, itertools.product(_get_parts(element_name), repeat=2)))


def _evaluate(function, *operands):
    with np.errstate(all="ignore"):
        return function(*map(np.clongdouble, operands))


def _join_parts(real, imaginary):
    return np.array([real, imaginary], np.longdouble).view(np.clongdouble)[0]


def _split_parts(z):
    return float(z.real), float(z.imag)


def _allow_either_sign(parts, magnitudes=(0, math.inf)):
    return tuple(OneOf(part, -part) if abs(part) in magnitudes else part for part in parts)


def _allow_underflow(element_name, exact_parts, parts):
    """A part that underflows may be a sum of terms that underflow, with either sign."""
    round_part = FORMATS[element_name].round
    return tuple(
        _EITHER_ZERO if exact != 0 and round_part(float(exact)) == 0 else part
        for exact, part in zip(exact_parts, parts, strict=True)
    )


def _apply_function(element_name, function, z):
    """Annex G leaves some signs open where a part of `z` is not finite."""
    result = _evaluate(function, z)
    parts = _split_parts(result)
    if not cmath.isfinite(z):
        return _allow_either_sign(parts)
    return _allow_underflow(element_name, (result.real, result.imag), parts)


def _get_expm1(z):
    power = np.exp(z)
    if not abs(z.real) < 1:
        return _join_parts(power.real - 1, power.imag)
    return _join_parts(np.expm1(z.real) * np.cos(z.imag) - 2 * np.sin(z.imag / 2) ** 2, power.imag)


def _get_log1p(z):
    logarithm = np.log(_join_parts(z.real + 1, z.imag))
    if not abs(z) < 0.5:
        return logarithm
    return _join_parts(np.log1p(z.real * (2 + z.real) + z.imag**2) / 2, logarithm.imag)


def _get_rsqrt(z):
    if z == 0:
        return _join_parts(math.inf, math.nan)
    if np.isinf(z):
        return _join_parts(0, 0)
    root = np.sqrt(z)
    return _join_parts(root.real / abs(z), -root.imag / abs(z))


def _get_sign(z):
    return z if z == 0 else _join_parts(z.real / abs(z), z.imag / abs(z))


def _get_tanh(z):
    """C23 keeps a real part of zero, where older libraries give a NaN."""
    result = np.tanh(z)
    return _join_parts(z.real, result.imag) if z.real == 0 else result


def _get_tan(z):
    rotated = _get_tanh(_join_parts(-z.imag, z.real))
    return _join_parts(rotated.imag, -rotated.real)


_FUNCTIONS = {
    "cos": np.cos,
    "exp": np.exp,
    "expm1": _get_expm1,
    "log": np.log,
    "log1p": _get_log1p,
    "rsqrt": _get_rsqrt,
    "sign": _get_sign,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": _get_tan,
    "tanh": _get_tanh,
}


def _multiply(element_name, a, b):
    """This is the textbook formula, with no recovery of an infinity from a NaN."""
    operands = (a.real, a.imag, b.real, b.imag)
    with np.errstate(all="ignore"):
        a, b, c, d = map(np.longdouble, operands)
        exact_parts = (a * c - b * d, a * d + b * c)
    parts = tuple(map(float, exact_parts))
    if not all(map(math.isfinite, operands)):
        # A finite product may overflow beside an infinite one.
        return tuple(part if math.isnan(part) else OneOf(part, math.nan) for part in parts)
    return _allow_underflow(element_name, exact_parts, parts)


def _divide(a, b):
    """Annex G defines an infinite quotient only as one with an infinite part."""
    if b == 0 or (cmath.isinf(a) and cmath.isfinite(b)):
        if a == 0 or not (cmath.isinf(a) or cmath.isfinite(a)):
            return UNDEFINED
        if b == 0:
            return tuple(part * math.copysign(math.inf, b.real) for part in (a.real, a.imag))
        return UNDEFINED if cmath.isnan(a) or not b.real or not b.imag else _divide_infinity(a, b)
    if cmath.isfinite(a) and cmath.isinf(b):
        return _EITHER_ZERO, _EITHER_ZERO
    if not (cmath.isfinite(a) and cmath.isfinite(b)):
        return math.nan, math.nan
    with np.errstate(over="ignore"):
        return _allow_either_sign(_split_parts(_evaluate(operator.truediv, a, b)), (0,))


def _divide_infinity(a, b):
    if math.isinf(a.real) and math.isinf(a.imag):
        return UNDEFINED
    direction = complex(*(math.copysign(math.isinf(part), part) for part in (a.real, a.imag)))
    signs = direction * b.conjugate()
    return tuple(
        OneOf(math.copysign(math.inf, part), math.nan) for part in (signs.real, signs.imag)
    )


def _apply_to_parts(function, a, b):
    return compute_exactly(function, a.real, b.real), compute_exactly(function, a.imag, b.imag)


def _get_atan2(y, x):
    return -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))


def _get_without_signs(function, *operands):
    return _allow_either_sign(_split_parts(_evaluate(function, *operands)), (0,))


def _raise_to_integer(z, exponent):
    return _get_without_signs(lambda z: z ** to_signed(exponent, 32), z)


def _get_real_function(function, z):
    return to_exact(_evaluate(function, z))


_MODERATE_NUMBERS = [1 + 2j, -0.75 + 0.3j, 2.5 - 1.25j, 0.125j + 1, -3 - 0.5j]
for name in ("f16", "f32", "f64"):
    type_name, numbers = f"complex<{name}>", _get_numbers(name)
    ulps = 1 if name == "f16" else 8
    unary = partial(make_uniform_row, type_name=type_name, arity=1, domains=[numbers])
    binary = partial(make_uniform_row, type_name=type_name, arity=2, domains=[numbers] * 2)
    ROWS += [
        unary(f"complex.{op}", oracle=partial(_apply_function, name, function), ulps=ulps)
        for op, function in _FUNCTIONS.items()
        if name != "f16" or op in ("exp", "sqrt")
    ]
    root = 2.0 ** (FORMATS[name].max_exponent // 2)
    scaled_pairs = [
        (a * scale, b * scale)
        for a, b in itertools.product(_MODERATE_NUMBERS, repeat=2)
        for scale in (1, root * 2, 1 / root / 8)
    ]
    ROWS += [
        unary("complex.abs", oracle=partial(_get_real_function, abs), result=name, ulps=2),
        unary("complex.angle", oracle=partial(_get_real_function, np.angle), result=name, ulps=3),
        binary("complex.mul", oracle=partial(_multiply, name), ulps=2, max_cases=800),
        binary("complex.div", oracle=_divide, ulps=4, max_cases=800),
        binary(
            "complex.atan2",
            oracle=partial(_get_without_signs, _get_atan2),
            cases=[(y, x) for y, x in scaled_pairs if x != y],
            ulps=ulps,
        ),
        binary(
            "complex.pow",
            oracle=partial(_get_without_signs, np.power),
            cases=[*itertools.product(_MODERATE_NUMBERS, repeat=2), (0j, 2 + 1j), (0j, 0j)],
            ulps=16 if name == "f64" else 1,
            note="In f64, the error grows with the logarithm of the result.",
        ),
        Row(
            "complex.powi",
            [type_name, "i32"],
            [type_name],
            f"%r = complex.powi %a, %b : {type_name}, i32",
            _raise_to_integer,
            domains=[[*_MODERATE_NUMBERS, 1j], [0, 1, 2, 7, -1, -2, -7]],
            ulps=16 if name == "f64" else 1,
            note="In f64, the error grows with the exponent.",
        ),
    ]

for name in ("bf16", "f32", "f8E5M2"):
    type_name = f"complex<{name}>"
    unary = partial(make_uniform_row, type_name=type_name, arity=1)
    binary = partial(make_uniform_row, type_name=type_name, arity=2)
    few_numbers = [[0j, complex(-0.0, 0), 1 + 2j, 1 + 3j, 2j, complex(math.nan, 2)]] * 2
    ROWS += [
        unary("complex.re", oracle=lambda z: z.real, result=name),
        unary("complex.im", oracle=lambda z: z.imag, result=name),
        unary("complex.neg", oracle=operator.neg),
        unary("complex.conj", oracle=complex.conjugate),
        binary("complex.add", oracle=partial(_apply_to_parts, operator.add)),
        binary("complex.sub", oracle=partial(_apply_to_parts, operator.sub)),
        binary("complex.eq", oracle=operator.eq, result="i1", domains=few_numbers),
        binary("complex.neq", oracle=operator.ne, result="i1", domains=few_numbers),
        Row(
            "complex.create",
            [name] * 2,
            [type_name],
            f"%r = complex.create %a, %b : {type_name}",
            complex,
        ),
        Row(
            "complex.constant",
            [],
            [type_name],
            f"%r = complex.constant [1.5 : {name}, -0.0 : {name}] : {type_name}",
            lambda: complex(1.5, -0.0),
        ),
    ]

ROWS += [
    make_uniform_row(
        f"complex.{op}",
        "complex<f32>",
        arity,
        oracle,
        "fastmath<fast>",
        result=result,
        domains=[_MODERATE_NUMBERS] * arity,
        ulps=4,
    )
    for op, arity, oracle, result in (
        ("abs", 1, abs, "f32"),
        ("mul", 2, partial(_multiply, "f32"), None),
        ("div", 2, _divide, None),
    )
]


def _get_bits(name, z):
    format = FORMATS[name]
    return ANY if cmath.isnan(z) else format.encode(z.real) | format.encode(z.imag) << format.bits


def _split_bits(name, bits):
    format = FORMATS[name]
    return format.decode(bits % 2**format.bits), format.decode(bits >> format.bits)


for name in ("f16", "f64"):
    pair, integer = f"complex<{name}>", f"i{2 * get_element(name).bits}"
    ROWS += [
        Row(
            "complex.bitcast",
            [source],
            [result],
            f"%r = complex.bitcast %a : {source} to {result}",
            oracle,
        )
        for source, result, oracle in (
            (pair, integer, partial(_get_bits, name)),
            (integer, pair, partial(_split_bits, name)),
        )
    ]


def _subtract_and_add(a, b):
    difference = complex(*map(FORMATS["f32"].round, _apply_to_parts(operator.sub, a, b)))
    return _apply_to_parts(operator.add, difference, b)


# Upstream's folders make each of these the first operand.
ROWS += [
    Row(
        "complex.add",
        ["complex<f32>"] * 2,
        ["complex<f32>"],
        "%d = complex.sub %a, %b : complex<f32>\n%r = complex.add %d, %b : complex<f32>",
        _subtract_and_add,
        variant="of a difference and its subtrahend",
    ),
    Row(
        "complex.add",
        ["complex<f32>"],
        ["complex<f32>"],
        "%zero = complex.constant [0.0 : f32, 0.0 : f32] : complex<f32>\n"
        "%r = complex.add %a, %zero : complex<f32>",
        lambda a: _apply_to_parts(operator.add, a, 0j),
        variant="of a constant zero",
        domains=[[complex(-0.0, 1), complex(1, -0.0)]],
    ),
    Row(
        "complex.log",
        ["complex<f32>"],
        ["complex<f32>"],
        "%e = complex.exp %a : complex<f32>\n%r = complex.log %e : complex<f32>",
        lambda a: cmath.log(cmath.exp(a)),
        variant="of an exponential",
        domains=[[1 + 5j, 2 - 10j]],
        ulps=8,
    ),
]
