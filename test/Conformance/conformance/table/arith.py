"""The arith dialect."""

import math
import operator
from fractions import Fraction
from functools import partial

from ..elementwise import (
    FLOAT_TYPES,
    compute_exactly,
    get_element,
    make_row,
    make_uniform_row,
    replace_element,
)
from ..floats import FORMATS, FloatFormat
from ..integers import BINARY_OPS, PREDICATES
from ..rows import ANY, CPUS, GPUS, UNDEFINED, OneOf, Row, refuse
from ..types import get_boundary_values, to_signed

ROUNDING_MODES = ("to_nearest_even", "to_nearest_away", "toward_zero", "upward", "downward")
ROWS = []


def add_cast(op, source, result, oracle, attributes="", **options):
    result = replace_element(source, result)
    body = f"%r = {op} %a {attributes} : {source} to {result}"
    ROWS.append(make_row(op, [source], [result], body, oracle, variant=attributes, **options))


def add_comparisons(op, type_name, predicates):
    body = "\n".join(
        f"%r{i} = {op} {name}, %a, %b : {type_name}" for i, name in enumerate(predicates)
    )
    results = [replace_element(type_name, "i1")] * len(predicates)

    def oracle(a, b):
        return [compare(a, b) for compare in predicates.values()]

    ROWS.append(make_row(op, [type_name] * 2, results, body, oracle, variant="each predicate"))


# Integers.

for name, _, oracle in BINARY_OPS:
    types = ["i1", "i32", "i64", "i128", "vector<4xi8>"]
    if "div" in name or "rem" in name or "sh" in name:
        types += ["i24", "vector<2xi16>"]
    if name in ("ceildivsi", "floordivsi", "remsi", "muli"):
        types.append("vector<2x2xindex>")
    for type_name in types:
        bound_oracle = partial(oracle, get_element(type_name).bits)
        ROWS.append(make_uniform_row(f"arith.{name}", type_name, 2, bound_oracle))


def _compute_without_wrap(function, is_signed, a, b):
    if function is operator.lshift and b >= 32:
        return UNDEFINED
    result = function(to_signed(a, 32), to_signed(b, 32)) if is_signed else function(a, b)
    return (
        result if result == (to_signed(result, 32) if is_signed else result % 2**32) else UNDEFINED
    )


for name, function in dict(
    addi=operator.add, subi=operator.sub, muli=operator.mul, shli=operator.lshift
).items():
    for flag in ("nsw", "nuw"):
        oracle = partial(_compute_without_wrap, function, flag == "nsw")
        ROWS.append(make_uniform_row(f"arith.{name}", "i32", 2, oracle, f"overflow<{flag}>"))

for name, _, oracle in BINARY_OPS:
    if name in ("divui", "divsi", "shrui", "shrsi"):
        cases = [(0, 1), (48, 4), (-48, 4), (2**31, 2), (2**31, 16)]
        oracle = partial(oracle, 32)
        ROWS.append(make_uniform_row(f"arith.{name}", "i32", 2, oracle, "exact", cases=cases))


def _add_extended(bits, a, b):
    return a + b, (a + b) >> bits


def _multiply_extended(is_signed, bits, a, b):
    product = to_signed(a, bits) * to_signed(b, bits) if is_signed else a * b
    return product, product >> bits


for type_name in ("i1", "i32", "i64", "i128", "index", "vector<2x2xi16>"):
    bits, carry = get_element(type_name).bits, replace_element(type_name, "i1")
    for name, second, oracle in (
        ("addui", carry, _add_extended),
        ("mului", type_name, partial(_multiply_extended, False)),
        ("mulsi", type_name, partial(_multiply_extended, True)),
    ):
        op = f"arith.{name}_extended"
        body = f"%r0, %r1 = {op} %a, %b : {type_name}" + (f", {carry}" if name == "addui" else "")
        ROWS.append(make_row(op, [type_name] * 2, [type_name, second], body, partial(oracle, bits)))

for type_name in ("i1", "i32", "i64", "i128", "vector<2x2xi8>"):
    bits = get_element(type_name).bits
    predicates = {name: partial(compare, bits) for name, compare in PREDICATES.items()}
    add_comparisons("arith.cmpi", type_name, predicates)

for narrow, wide in (("i1", "i32"), ("i24", "i64"), ("i64", "i128"), ("vector<2x2xi8>", "i16")):
    element = get_element(narrow)
    add_cast("arith.extui", narrow, wide, int)
    add_cast("arith.extsi", narrow, wide, partial(to_signed, bits=element.bits))
    add_cast("arith.trunci", replace_element(narrow, wide), element.name, int)
add_cast("arith.trunci", "i32", "i8", int, "overflow<nuw>", domains=[[0, 127, 128, 255]])
add_cast("arith.trunci", "i32", "i8", int, "overflow<nsw>", domains=[[0, 127, -128, -1]])

for type_name in ("i1", "i32", "i128", "vector<2x2xi16>"):
    element = get_element(type_name)
    indices = replace_element(type_name, "index")
    add_cast("arith.index_cast", type_name, "index", partial(to_signed, bits=element.bits))
    add_cast("arith.index_cast", indices, element.name, partial(to_signed, bits=64))
    add_cast("arith.index_castui", type_name, "index", int)
    add_cast("arith.index_castui", indices, element.name, int)

# Floats.


def _get_float_remainder(a, b):
    return math.fmod(a, b) if b != 0 and math.isfinite(a) else math.nan


def _get_extremum(choose, ignores_nan, a, b):
    if math.isnan(a) or math.isnan(b):
        return (b if math.isnan(a) else a) if ignores_nan else math.nan
    if ignores_nan and a == b:
        return OneOf(a, b)
    return choose(a, b, key=lambda value: (value, math.copysign(1, value)))


_FLOAT_OPS = {
    "addf": partial(compute_exactly, operator.add),
    "subf": partial(compute_exactly, operator.sub),
    "mulf": partial(compute_exactly, operator.mul),
    "divf": partial(compute_exactly, operator.truediv),
    "remf": _get_float_remainder,
    "maximumf": partial(_get_extremum, max, False),
    "minimumf": partial(_get_extremum, min, False),
    "maxnumf": partial(_get_extremum, max, True),
    "minnumf": partial(_get_extremum, min, True),
}
for type_name in (*FLOAT_TYPES, "f8E5M2", "vector<2xf16>", "vector<2x2xbf16>"):
    ROWS.append(make_uniform_row("arith.negf", type_name, 1, operator.neg))
    ROWS += [
        make_uniform_row(f"arith.{name}", type_name, 2, oracle)
        for name, oracle in _FLOAT_OPS.items()
    ]

_ORDINARY_FLOATS = [0.1, -0.75, 3.0, 1000.5]
ROWS += [
    make_uniform_row(
        f"arith.{name}", "f32", 2, oracle, "fastmath<fast>", domains=[_ORDINARY_FLOATS] * 2, ulps=3
    )
    for name, oracle in _FLOAT_OPS.items()
    if name not in ("remf", "subf")
]


def _compare_floats(compare, if_unordered, a, b):
    return if_unordered if math.isnan(a) or math.isnan(b) else compare(a, b)


_FLOAT_PREDICATES = {
    "false": lambda a, b: False,
    "true": lambda a, b: True,
    "ord": partial(_compare_floats, lambda a, b: True, False),
    "uno": partial(_compare_floats, lambda a, b: False, True),
}
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _FLOAT_PREDICATES[f"o{name}"] = partial(_compare_floats, getattr(operator, name), False)
    _FLOAT_PREDICATES[f"u{name}"] = partial(_compare_floats, getattr(operator, name), True)
for type_name in (*FLOAT_TYPES, "f8E4M3", "vector<2xf16>"):
    add_comparisons("arith.cmpf", type_name, _FLOAT_PREDICATES)

# Conversions between floats.


def _get_rounding_inputs(source, result):
    """Returns values of the format `source` on and next to the ties of the format `result`."""
    one = result.encode(1)
    lower_bits = [0, 1, 2, 2**result.fraction_bits - 1, one - 1, one, one + 1]
    ties = [
        (Fraction(result.decode(each)) + Fraction(result.decode(each + 1))) / 2
        for each in lower_bits
    ]
    ties.append(Fraction(result.largest) + result.get_ulp(result.largest) / 2)
    exact = [*ties, result.decode(1), 1, result.largest, 0, math.inf]
    magnitudes = {max(source.encode(value) + step, 0) for value in exact for step in (-1, 0, 1)}
    return [sign + bits for bits in sorted(magnitudes) for sign in (0, 2 ** (source.bits - 1))]


for source, result in (
    *((source, result) for source in ("f32", "f64") for result in ("f16", "bf16")),
    ("f64", "f32"),
    ("vector<2x2xf32>", "f16"),
    ("f32", "f8E5M2"),
    ("f16", "f8E4M3"),
):
    wide, narrow = get_element(source), FORMATS[result]
    inputs = list(map(wide.decode, _get_rounding_inputs(wide.format, narrow)))
    for mode in ("", *ROUNDING_MODES):
        oracle = partial(narrow.round, mode=mode or "to_nearest_even")
        add_cast("arith.truncf", source, result, oracle, mode, domains=[inputs])
    add_cast("arith.extf", replace_element(source, result), wide.name, float)

for source, result in (("f64", "f8E3M4"), ("bf16", "f8E5M2")):
    inputs = list(
        map(FORMATS[source].decode, _get_rounding_inputs(FORMATS[source], FORMATS[result]))
    )
    add_cast("arith.truncf", source, result, float, domains=[inputs])
    add_cast(
        "arith.extf", result, source, float, domains=[list(map(FORMATS[result].decode, range(256)))]
    )


class FiniteFormat:
    """A small format with no infinity. Its rows pass bit patterns."""

    def __init__(self, name, bias, nan_bits):
        self.name, self.nan_bits = name, nan_bits
        self.bits, fraction_bits = get_element(name).bits, int(name.partition("M")[2][0])
        self.sign_bit = 2 ** (self.bits - 1)
        # It has one more value than the format, which stands for overflow.
        self.magnitudes = []
        for bits in range(self.sign_bit + (nan_bits != 0x7F)):
            exponent, fraction = divmod(bits, 2**fraction_bits)
            significand = fraction + (2**fraction_bits if exponent else 0)
            self.magnitudes.append(math.ldexp(significand, max(exponent, 1) - bias - fraction_bits))

    def decode(self, bits):
        is_negative, magnitude = divmod(bits, self.sign_bit)
        if self.nan_bits in (bits, magnitude):
            return math.nan
        return -self.magnitudes[magnitude] if is_negative else self.magnitudes[magnitude]

    def encode(self, value):
        """Rounds to nearest even. Overflow gives a NaN, or saturates if the format has none."""
        overflow = len(self.magnitudes) - 1
        if math.isnan(value) and self.nan_bits is None:
            return ANY
        bits = overflow
        if abs(value) < self.magnitudes[overflow]:
            bits = min(
                range(overflow + 1), key=lambda i: (abs(self.magnitudes[i] - abs(value)), i % 2)
            )
        if bits == overflow and self.nan_bits is not None:
            return OneOf(self.nan_bits, self.nan_bits | self.sign_bit)
        bits = min(bits, overflow - 1)
        has_sign = math.copysign(1, value) < 0 and (bits != 0 or self.nan_bits != self.sign_bit)
        return bits + self.sign_bit * has_sign

    def get_rounding_inputs(self):
        pairs = list(zip(self.magnitudes, self.magnitudes[1:], strict=False))
        ties = [(lower + upper) / 2 for lower, upper in pairs[:10] + pairs[-3:]]
        values = [tie * factor for tie in ties for factor in (1 - 2**-22, 1, 1 + 2**-22)]
        return [*values, *map(operator.neg, values), *get_boundary_values("f32")]


_F4E2M1FN = FiniteFormat("f4E2M1FN", 1, None)
for small in (
    FiniteFormat("f8E4M3FN", 7, 0x7F),
    FiniteFormat("f8E4M3FNUZ", 8, 0x80),
    FiniteFormat("f8E5M2FNUZ", 16, 0x80),
    FiniteFormat("f8E4M3B11FNUZ", 11, 0x80),
    FiniteFormat("f6E2M3FN", 1, None),
    FiniteFormat("f6E3M2FN", 3, None),
    _F4E2M1FN,
):
    note = "Overflow saturates." if small.nan_bits is None else "Overflow gives NaN."
    inputs = small.get_rounding_inputs()
    add_cast("arith.extf", small.name, "f32", small.decode, domains=[range(2**small.bits)])
    add_cast("arith.truncf", "f32", small.name, small.encode, domains=[inputs], note=note)


def _decode_scale(bits):
    return math.nan if bits == 255 else 2.0 ** (bits - 127)


add_cast("arith.extf", "f8E8M0FNU", "f32", _decode_scale, domains=[range(256)])
add_cast("arith.truncf", "f32", "f8E8M0FNU", None, refusals=refuse("no one rounding"))
add_cast("arith.truncf", "f32", "tf32", None, refusals=refuse("cannot be lowered"))

_SCALES = [0, 1, 120, 127, 130, 254, 255]
ROWS += [
    Row(
        "arith.scaling_extf",
        ["f4E2M1FN", "f8E8M0FNU"],
        ["f32"],
        "%r = arith.scaling_extf %a, %b : f4E2M1FN, f8E8M0FNU to f32",
        lambda a, b: _F4E2M1FN.decode(a) * _decode_scale(b),
        domains=[range(16), _SCALES],
    ),
    Row(
        "arith.scaling_extf",
        ["f4E2M1FN", "f32"],
        ["f32"],
        "%r = arith.scaling_extf %a, %b : f4E2M1FN, f32 to f32",
        refusals=refuse("expected at least 16 bits, and 'f8E8M0FNU'"),
    ),
    Row(
        "arith.scaling_truncf",
        ["f32", "f8E8M0FNU"],
        ["f8E5M2"],
        "%r = arith.scaling_truncf %a, %b toward_zero : f32, f8E8M0FNU to f8E5M2",
        lambda a, b: FORMATS["f8E5M2"].round(
            FORMATS["f32"].round(a / _decode_scale(b)), "toward_zero"
        ),
        variant="toward_zero",
        domains=[None, _SCALES],
    ),
]

# The floats of over 64 bits, whose rows pass bit patterns.

_F128, _F80_FRACTION = FloatFormat(15, 112), FloatFormat(15, 63)


def _decode_f128(bits):
    is_negative, magnitude = divmod(bits, 2**127)
    exponent, fraction = divmod(magnitude, 2**112)
    if magnitude == 0 or exponent == 0x7FFF:
        return _F128.decode(bits)
    value = (fraction + (2**112 if exponent else 0)) * Fraction(2) ** (max(exponent, 1) - 16495)
    return -value if is_negative else value


def _encode_f80(value, mode="to_nearest_even"):
    """The encoding has an explicit integer bit."""
    sign_and_exponent, fraction = divmod(_F80_FRACTION.encode(value, mode), 2**63)
    return sign_and_exponent << 64 | bool(sign_and_exponent & 0x7FFF) << 63 | fraction


def _truncate_f128(encode, mode, bits):
    return encode(_decode_f128(bits), mode)


def _extend_to_bits(encode, value):
    return UNDEFINED if math.isnan(value) else encode(value)


_F128_INPUTS = [0, 1, 2**112 - 1, 0x3FFF << 112 | 2**48, 0x3FFF << 112 | 2**59, 0x7FFF << 112]
_F128_INPUTS += [(0x7FFF << 112) - 1, 2**127 | 0x3FFF << 112 | 1, 2**127 | 1]
_NO_RUNTIME_LIBRARY = refuse("needs a runtime library", GPUS)
for result, encode in (("f64", FORMATS["f64"].round), ("f80", _encode_f80)):
    for mode in ("to_nearest_away", "toward_zero", "upward"):
        oracle = partial(_truncate_f128, encode, mode)
        add_cast("arith.truncf", "f128", result, oracle, mode, domains=[_F128_INPUTS], targets=CPUS)
for result, encode in (("f80", _encode_f80), ("f128", _F128.encode)):
    add_cast(
        "arith.extf", "f64", result, partial(_extend_to_bits, encode), refusals=_NO_RUNTIME_LIBRARY
    )
ROWS.append(
    make_uniform_row(
        "arith.mulf",
        "f128",
        2,
        lambda a, b: _F128.encode(_decode_f128(a) * _decode_f128(b)),
        domains=[[_F128.encode(Fraction(value, 3)) for value in (1, -7, 10**40)]] * 2,
        refusals=_NO_RUNTIME_LIBRARY,
    )
)

# Conversions between integers and floats.


def _truncate_to_integer(bits, is_signed, value):
    lowest = -(2 ** (bits - 1)) if is_signed else 0
    if not math.isfinite(value) or not lowest <= math.trunc(value) < lowest + 2**bits:
        return UNDEFINED
    return math.trunc(value)


for integer, result in (
    *((integer, result) for integer in ("i32", "i64", "i128") for result in FLOAT_TYPES),
    ("i1", "f32"),
    ("i8", "f8E5M2"),
    ("vector<2x2xi16>", "bf16"),
):
    element, precision = get_element(integer), FORMATS[result].fraction_bits + 1
    # Each is on or next to a tie, which a conversion through a wider float would miss.
    ties = [
        2**exponent + 2 ** (exponent - precision) + step
        for exponent in (element.bits - 2, element.bits - 1)
        for step in (-1, 0, 1)
        if exponent > precision
    ]
    integers = [*get_boundary_values(element.name), *ties, *map(operator.neg, ties)]
    add_cast("arith.uitofp", integer, result, int, domains=[integers])
    add_cast(
        "arith.sitofp", integer, result, partial(to_signed, bits=element.bits), domains=[integers]
    )
    floats = [*get_boundary_values(result), *(to_signed(each, element.bits) for each in integers)]
    floats += [each % 2**element.bits for each in integers]
    for op, is_signed in (("arith.fptosi", True), ("arith.fptoui", False)):
        oracle = partial(_truncate_to_integer, element.bits, is_signed)
        add_cast(op, replace_element(integer, result), element.name, oracle, domains=[floats])

# Values of any type.

for source, result in (("i32", "f32"), ("i64", "f64"), ("vector<2x2xi16>", "bf16")):
    add_cast("arith.bitcast", source, result, FORMATS[result].decode)
add_cast("arith.bitcast", "f16", "i16", partial(_extend_to_bits, FORMATS["f16"].encode))

for condition, type_name in (
    ("i1", "i1"),
    ("i1", "f16"),
    ("i1", "i128"),
    ("i1", "complex<f32>"),
    ("i1", "vector<2x2xi32>"),
    ("vector<2x2xi1>", "vector<2x2xf32>"),
):
    types = type_name if condition == "i1" else f"{condition}, {type_name}"
    ROWS.append(
        make_row(
            "arith.select",
            [condition, type_name, type_name],
            [type_name],
            f"%r = arith.select %a, %b, %c : {types}",
            lambda a, b, c: b if a else c,
        )
    )

for type_name, literal, value in (
    ("i128", -(2**100), -(2**100)),
    ("index", -5, -5),
    ("bf16", "-0.0", -0.0),
    ("f8E5M2", "1.5", 1.5),
    ("f64", "0x0000000000000001", 5e-324),
    ("vector<2x2xi1>", "dense<[[1, 0], [0, 1]]>", [1, 0, 0, 1]),
    ("vector<2xindex>", "dense<[-1, 4294967296]>", [-1, 2**32]),
    ("vector<2xf8E5M2>", "dense<[0.5, -3.0]>", [0.5, -3.0]),
    ("vector<f16>", "dense<2.5>", [2.5]),
):
    body = f"%r = arith.constant {literal} : {type_name}"
    ROWS.append(Row("arith.constant", [], [type_name], body, lambda value=value: value))
