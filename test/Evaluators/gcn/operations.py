"""The value that each elementwise ALU operation computes, for the VALU and the SALU alike."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from . import numerics
from .numerics import (
    compute_fma,
    compute_maximum,
    compute_maximum_number,
    compute_minimum,
    compute_minimum_number,
    flush_denormal,
    get_mask,
    to_signed,
)

U64 = np.uint64


@dataclass(frozen=True)
class Operation:
    """A type is a pair of a kind (f, i or u) and a width."""

    result_type: tuple[str, int]
    source_types: list[tuple[str, int]]
    compute: Callable


# By opcode, without the prefix v_, v_pk_ or s_.
OPERATIONS = {}


def define(names, signature, compute):
    """`signature` lists the result's type, then the sources', as in "f32 f32 i32"."""
    types = [(name[0], int(name[1:])) for name in signature.split()]
    for name in names.split():
        OPERATIONS[name] = Operation(types[0], types[1:], compute)


def define_uniform(names, type_name, source_count, compute):
    """Defines an operation whose sources have the type of its result."""
    define(names, " ".join([type_name] * (source_count + 1)), compute)


def compose(first, second):
    return lambda a, b, c: second(first(a, b), c)


def compute_median(a, b, c):
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def compute_float_median(a, b, c):
    low, high = compute_minimum_number(a, b), compute_maximum_number(a, b)
    median = compute_maximum_number(low, compute_minimum_number(high, c))
    has_nan = np.isnan(a) | np.isnan(b) | np.isnan(c)
    return np.where(has_nan, compute_minimum_number(low, c), median)


def permute_bytes(high, low, selectors):
    source = high << U64(32) | low
    result = U64(0)
    for shift in map(U64, range(0, 32, 8)):
        selector = selectors >> shift & U64(0xFF)
        sign = source >> ((selector & U64(3)) * U64(16) + U64(15)) & U64(1)
        byte = np.select(
            [selector < 8, selector < 12, selector == 12],
            [source >> (selector & U64(7)) * U64(8) & U64(0xFF), sign * U64(0xFF), U64(0)],
            U64(0xFF),
        )
        result = result | byte << shift
    return result


def extract_bit_field(value, offset, width):
    """Extends the field as `value` is extended: by its sign if that is an int64."""
    field = (value >> offset.astype(value.dtype)).astype(U64)
    unused = U64(64) - np.clip(width, 1, 64).astype(U64)
    field = (field << unused).astype(value.dtype) >> unused.astype(value.dtype)
    return np.where(width == 0, 0, field).astype(value.dtype)


def compute_dot_product(kind, width, a, b, accumulator):
    for shift in map(U64, range(0, 32, width)):
        left, right = (numerics.decode(x >> shift, kind, width) for x in (a, b))
        accumulator = accumulator + left * right
    return accumulator


def find_first_high_bit(bits, width):
    return np.where(bits == 0, get_mask(32), U64(width) - numerics.get_bit_length(bits))


def find_first_low_bit(bits, width):
    return np.where(bits == 0, get_mask(32), numerics.count_trailing_zeros(bits, width))


def convert_to_integer(low, high, value):
    return np.clip(np.trunc(np.where(np.isnan(value), 0.0, value)), low, high).astype(np.int64)


def round_to_bfloat(value):
    bits = numerics.encode(value, "f", 32)
    rounded = (bits + U64(0x7FFF) + (bits >> U64(16) & U64(1))) >> U64(16)
    return np.where(np.isnan(value), U64(0x7FC0), rounded)


def pack_halves(low, high):
    return low.astype(U64) & U64(0xFFFF) | (high.astype(U64) & U64(0xFFFF)) << U64(16)


def multiply_legacy(a, b):
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def define_extrema(suffix, type_name, minimum, maximum, low="min", high="max"):
    define_uniform(f"{low}_{suffix}", type_name, 2, minimum)
    define_uniform(f"{high}_{suffix}", type_name, 2, maximum)
    define_uniform(f"{low}3_{suffix}", type_name, 3, compose(minimum, minimum))
    define_uniform(f"{high}3_{suffix}", type_name, 3, compose(maximum, maximum))
    define_uniform(f"{low}{high}_{suffix}", type_name, 3, compose(minimum, maximum))
    define_uniform(f"{high}{low}_{suffix}", type_name, 3, compose(maximum, minimum))


def define_integer_arithmetic(name):
    """Sums are exact in 64 bits, so that the clamp modifier can saturate them."""
    define_uniform(f"add_{name} add_nc_{name}", name, 2, operator.add)
    define_uniform(f"sub_{name} sub_nc_{name}", name, 2, operator.sub)
    define_uniform(f"subrev_{name} subrev_nc_{name}", name, 2, lambda a, b: b - a)
    define_uniform(f"mul_lo_{name} mul_{name}", name, 2, operator.mul)
    define_uniform(f"mad_{name} mad_legacy_{name}", name, 3, lambda a, b, c: a * b + c)
    define_uniform(f"med3_{name}", name, 3, compute_median)
    define_extrema(name, name, np.minimum, np.maximum)


def define_bit_operations(width):
    bits, name, amount_mask = f"b{width}", f"u{width}", U64(width - 1)
    for opcodes, compute in {
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "nand": lambda a, b: ~(a & b),
        "nor": lambda a, b: ~(a | b),
        "xnor": lambda a, b: ~(a ^ b),
        "andn2 and_not1": lambda a, b: a & ~b,
        "orn2 or_not1": lambda a, b: a | ~b,
    }.items():
        define_uniform(" ".join(f"{each}_{bits}" for each in opcodes.split()), name, 2, compute)
    define_uniform(f"mov_{bits}", name, 1, lambda a: a)
    define_uniform(f"not_{bits}", name, 1, operator.invert)
    define_uniform(f"bfrev_{bits} brev_{bits}", name, 1, lambda a: numerics.reverse_bits(a, width))
    amount = f"u{min(width, 32)}"
    for opcode, suffix, value, compute in [
        ("lshl", bits, name, lambda a, n: a << (n & amount_mask)),
        ("lshr", bits, name, lambda a, n: a >> (n & amount_mask)),
        ("ashr", f"i{width}", f"i{width}", lambda a, n: a >> (n & amount_mask).astype(np.int64)),
    ]:
        define(f"{opcode}_{suffix}", f"{value} {value} {amount}", compute)
        define(
            f"{opcode}rev_{suffix}", f"{value} {amount} {value}", lambda n, a, f=compute: f(a, n)
        )
    define(
        f"bfm_{bits}",
        f"{name} u32 u32",
        lambda n, at: ~(~U64(0) << (n & amount_mask)) << (at & amount_mask),
    )
    define(f"bcnt1_i32_{bits}", f"u32 {name}", numerics.count_ones)
    define(f"bcnt0_i32_{bits}", f"u32 {name}", lambda a: U64(width) - numerics.count_ones(a))
    define(
        f"ffbh_{name} flbit_i32_{bits} clz_i32_{name}",
        f"u32 {name}",
        lambda a: find_first_high_bit(a, width),
    )
    define(
        f"ffbl_{bits} ff1_i32_{bits} ctz_i32_{bits}",
        f"u32 {name}",
        lambda a: find_first_low_bit(a, width),
    )


def define_float_arithmetic(width):
    name, fma = f"f{width}", partial(compute_fma, width=width)
    define_uniform(f"add_{name}", name, 2, operator.add)
    define_uniform(f"sub_{name}", name, 2, operator.sub)
    define_uniform(f"subrev_{name}", name, 2, lambda a, b: b - a)
    define_uniform(f"mul_{name}", name, 2, operator.mul)
    for opcode in ["fma", "fmac", "fmaak", "fmamk", "div_fmas"]:
        define_uniform(f"{opcode}_{name}", name, 3, fma)
    define_uniform(f"div_fixup_{name}", name, 3, lambda _, divisor, dividend: dividend / divisor)
    define_uniform(f"med3_{name} med3_num_{name}", name, 3, compute_float_median)
    for suffix in [name, f"num_{name}"]:
        define_extrema(suffix, name, compute_minimum_number, compute_maximum_number)
    define_extrema(name, name, compute_minimum, compute_maximum, "minimum", "maximum")
    largest_fraction = 1 - float(np.finfo(numerics.FLOAT_TYPES[width]).epsneg)
    for opcode, compute in {
        "trunc": np.trunc,
        "floor": np.floor,
        "ceil": np.ceil,
        "rndne": np.rint,
        "sqrt": np.sqrt,
        "rcp": lambda a: 1 / a,
        "rcp_iflag": lambda a: 1 / a,
        "rsq": lambda a: 1 / np.sqrt(a),
        "exp": np.exp2,
        "log": np.log2,
        "fract": lambda a: np.minimum(a - np.floor(a), largest_fraction),
        "frexp_mant": lambda a: np.frexp(a)[0],
    }.items():
        define_uniform(f"{opcode}_{name} s_{opcode}_{name}", name, 1, compute)
    integer_width = min(width, 32)
    signed, unsigned, limit = f"i{integer_width}", f"u{integer_width}", 1 << (integer_width - 1)
    define(
        f"ldexp_{name}",
        f"{name} {name} {signed}",
        lambda a, n: np.ldexp(a, np.clip(n, -9999, 9999)),
    )
    define(f"frexp_exp_{signed}_{name}", f"{signed} {name}", lambda a: np.frexp(a)[1])
    define(
        f"cvt_{signed}_{name}", f"{signed} {name}", partial(convert_to_integer, -limit, limit - 1)
    )
    define(
        f"cvt_{unsigned}_{name}",
        f"{unsigned} {name}",
        partial(convert_to_integer, 0, 2 * limit - 1),
    )
    for source in {signed, unsigned, "f16", "f32", "f64"} - {name}:
        define(f"cvt_{name}_{source}", f"{name} {source}", lambda a: a.astype(np.float64))


def define_multiplications(kind):
    word, short, long = f"{kind}32", f"{kind}16", f"{kind}64"
    factor = f"{kind}24"
    define_uniform(f"mul_hi_{word}", word, 2, lambda a, b: a * b >> 32)
    define(f"mul_{word}_{factor}", f"{word} {factor} {factor}", operator.mul)
    define(f"mul_hi_{word}_{factor}", f"{word} {factor} {factor}", lambda a, b: a * b >> 32)
    for source, result in [(factor, word), (short, word), (word, long)]:
        opcodes = f"mad_{result}_{source} mad_co_{result}_{source}"
        define(opcodes, f"{result} {source} {source} {result}", lambda a, b, c: a * b + c)
    for count in (2, 4, 8):
        opcodes = f"dot{count}_{word}_{kind}{32 // count} dot{count}c_{word}_{kind}{32 // count}"
        define(opcodes, f"{word} u32 u32 {word}", partial(compute_dot_product, kind, 32 // count))
    define(f"bfe_{word}", f"{word} {word} u5 u5", extract_bit_field)


for type_name in ["u16", "i16", "u32", "i32", "u64"]:
    define_integer_arithmetic(type_name)
for bit_width in (16, 32, 64):
    define_bit_operations(bit_width)
    define_float_arithmetic(bit_width)
for integer_kind in "iu":
    define_multiplications(integer_kind)

for opcode_names, function in {
    "add3_u32": lambda a, b, c: a + b + c,
    "xad_u32": lambda a, b, c: (a ^ b) + c,
    "or3_b32": lambda a, b, c: a | b | c,
    "xor3_b32": lambda a, b, c: a ^ b ^ c,
    "and_or_b32": lambda a, b, c: a & b | c,
    "lshl_or_b32": lambda a, n, c: a << (n & U64(31)) | c,
    "lshl_add_u32": lambda a, n, c: (a << (n & U64(31))) + c,
    "add_lshl_u32": lambda a, b, n: (a + b) << (n & U64(31)),
    "bfi_b32": lambda mask, a, b: mask & a | ~mask & b,
    "alignbit_b32": lambda high, low, n: (high << U64(32) | low) >> (n & U64(31)),
    "alignbyte_b32": lambda high, low, n: (high << U64(32) | low) >> (n & U64(3)) * U64(8),
    "perm_b32": permute_bytes,
    "sad_u32": lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c,
}.items():
    define_uniform(opcode_names, "u32", 3, function)

define("lshl_add_u64", "u64 u64 u3 u64", lambda a, n, c: (a << n) + c)
define("bcnt_u32_b32", "u32 u32 u32", lambda a, b: numerics.count_ones(a) + b)
define(
    "ffbh_i32 flbit_i32 cls_i32",
    "u32 i32",
    lambda a: find_first_high_bit((a ^ a >> 63).astype(U64), 32),
)
define("accvgpr_read_b32 accvgpr_write_b32 accvgpr_mov_b32", "u32 u32", lambda a: a)
define("sext_i32_i8", "i32 i8", lambda a: a)
define("sext_i32_i16 cvt_i32_i16 movk_i32", "i32 i16", lambda a: a)
define("cvt_u32_u16", "u32 u16", lambda a: a)
define("abs_i32", "i32 i32", np.abs)
define("absdiff_i32", "i32 i32 i32", lambda a, b: np.abs(to_signed((a - b).astype(U64), 32)))
define("pack_ll_b32_b16", "u32 u32 u32", pack_halves)
define("pack_lh_b32_b16", "u32 u32 u32", lambda a, b: pack_halves(a, b >> U64(16)))
define("pack_hl_b32_b16", "u32 u32 u32", lambda a, b: pack_halves(a >> U64(16), b))
define("pack_hh_b32_b16", "u32 u32 u32", lambda a, b: pack_halves(a >> U64(16), b >> U64(16)))
define(
    "pack_b32_f16",
    "u32 f16 f16",
    lambda *pair: pack_halves(*(numerics.encode(x, "f", 16) for x in pair)),
)
define("cvt_pk_f16_f32", "u32 f32 f32", OPERATIONS["pack_b32_f16"].compute)
define("cvt_pk_bf16_f32", "u32 f32 f32", lambda *pair: pack_halves(*map(round_to_bfloat, pair)))
define(
    "cvt_pk_i16_i32",
    "u32 i32 i32",
    lambda *pair: pack_halves(*(np.clip(x, -32768, 32767) for x in pair)),
)
define(
    "cvt_pk_u16_u32",
    "u32 u32 u32",
    lambda *pair: pack_halves(*(np.minimum(x, U64(65535)) for x in pair)),
)
for half_type, bounds in {"i16": (-32768, 32767), "u16": (0, 65535)}.items():
    define(
        f"cvt_pk_{half_type}_f32",
        "u32 f32 f32",
        lambda *pair, bounds=bounds: pack_halves(*(convert_to_integer(*bounds, x) for x in pair)),
    )
define("exp_f32", "f32 f32", lambda a: flush_denormal(np.exp2(a)))
define("log_f32", "f32 f32", lambda a: np.log2(flush_denormal(a)))
define("trig_preop_f64", "f64 f64 u5", numerics.get_two_over_pi_segment)
define("cvt_f32_bf16", "u32 u16", lambda a: a << U64(16))
define("cvt_hi_f32_f16", "f32 u32", lambda a: numerics.decode(a >> U64(16), "f", 16))
define(
    "cvt_flr_i32_f32 cvt_floor_i32_f32",
    "i32 f32",
    lambda a: OPERATIONS["cvt_i32_f32"].compute(np.floor(a)),
)
define_uniform("mul_legacy_f32 mul_dx9_zero_f32", "f32", 2, multiply_legacy)
define_uniform(
    "fma_legacy_f32 fmac_legacy_f32 fma_dx9_zero_f32 fmac_dx9_zero_f32",
    "f32",
    3,
    lambda a, b, c: np.where((a == 0) | (b == 0), 0.0 + c, compute_fma(a, b, c, 32)),
)
define_uniform(
    "mad_f32 mac_f32 madak_f32 madmk_f32",
    "f32",
    3,
    lambda a, b, c: flush_denormal(
        flush_denormal(flush_denormal(a) * flush_denormal(b)) + flush_denormal(c)
    ),
)
define(
    "dot2_f32_f16 dot2c_f32_f16 dot2acc_f32_f16",
    "f32 u32 u32 f32",
    lambda a, b, c: flush_denormal(compute_dot_product("f", 16, a, b, flush_denormal(c))),
)
for byte_index in range(4):
    define(
        f"cvt_f32_ubyte{byte_index}", "f32 u32", lambda a, n=8 * byte_index: a >> U64(n) & U64(0xFF)
    )
for byte_type, bounds in {"i8": (-128, 127), "u8": (0, 255)}.items():
    define(
        f"ashr_pk_{byte_type}_i32",
        "u16 i32 i32 u5",
        lambda a, b, n, bounds=bounds: reduce(
            lambda low, high: low & 0xFF | high << 8,
            (np.clip(x >> n.astype(np.int64), *bounds) for x in (a, b)),
        ),
    )

INTEGER_PREDICATES = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lg": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
FLOAT_PREDICATES = INTEGER_PREDICATES | {
    "lg": lambda a, b: (a < b) | (a > b),
    "o": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "u": lambda a, b: np.isnan(a) | np.isnan(b),
}


def compare_values(predicate, kind, a, b):
    """A float predicate with the prefix n, such as nlt, is the inverse of the rest."""
    if kind != "f":
        return INTEGER_PREDICATES[predicate](a, b)
    if predicate.startswith("n"):
        return ~FLOAT_PREDICATES[predicate[1:]](a, b)
    return FLOAT_PREDICATES[predicate](a, b)


def classify_float(bits, width):
    """Returns the index of the value's class in the mask of v_cmp_class."""
    value, info = numerics.decode(bits, "f", width), np.finfo(numerics.FLOAT_TYPES[width])
    magnitude = np.abs(value)
    rank = np.select([magnitude == 0, magnitude < info.tiny, magnitude < np.inf], [0, 1, 2], 3)
    index = np.where(np.signbit(value), 5 - rank, 6 + rank).astype(U64)
    return np.where(np.isnan(value), bits >> U64(info.nmant - 1) & U64(1), index)
