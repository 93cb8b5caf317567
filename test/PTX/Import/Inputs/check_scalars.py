"""Compares scalar instructions with the PTX ISA's definitions, in exact arithmetic.

The instructions and their operands are those that bench/hardware runs on a GPU.

Usage: check_scalars.py DIRECTORY
"""

import math
import operator
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench.hardware.cases import scalars
from bench.hardware.cases.scalars import Form

THREAD_COUNT = 48
FORMATS = scalars.FLOAT_FORMATS | {"tf32": (8, 10), "e4m3": (4, 3), "e5m2": (5, 2)}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def get_value(bits, type_name):
    """Returns the integer that the low bits of `bits` represent."""
    width = int(type_name[1:])
    bits %= 2**width
    return bits - 2**width if type_name[0] == "s" and bits >> width - 1 else bits


def saturate(value, type_name):
    width, is_signed = int(type_name[1:]), type_name[0] == "s"
    return max(-(2 ** (width - 1)) * is_signed, min(value, 2 ** (width - is_signed) - 1))


def extract_bit_field(value, start, length, width, is_signed):
    bits = [value >> start + i & 1 for i in range(length) if start + i < width]
    sign = is_signed and length and value >> min(start + length, width) - 1 & 1
    return sum(bit << i for i, bit in enumerate(bits)) - (sign << len(bits))


def compute_integer(parts, sources):
    """Returns the result of the instruction whose name has `parts`, or None if it is unknown."""
    opcode, type_name = parts[0], parts[-1]
    if "x" in type_name:
        element = type_name[:3]
        halves = [
            compute_integer([*parts[:-1], element], [bits >> shift for bits in sources]) % 2**16
            for shift in (0, 16)
        ]
        return halves[0] | halves[1] << 16
    width, is_signed = int(type_name[1:]), type_name[0] == "s"
    a, b, c, _ = (get_value(bits, type_name) for bits in sources)
    amount = sources[1]
    limit = (lambda n: n % 32) if "wrap" in parts else (lambda n: min(n, 32))
    if opcode in ("mul24", "mad24"):
        a, b = (get_value(bits, type_name[0] + "24") for bits in sources[:2])
    product = a * b >> (16 if "24" in opcode else width) * ("hi" in parts)
    quotient = int(Fraction(a, b)) if b else -1
    top_bit = (~a if a < 0 else a).bit_length() - 1
    field = (2 ** (sources[3] % 256) - 1) << sources[2] % 256
    results = {
        "add": lambda: a + b,
        "sub": lambda: a - b,
        "mul": lambda: product,
        "mul24": lambda: product,
        "mad": lambda: product + (sources[2] if "wide" in parts else c),
        "mad24": lambda: product + c,
        "div": lambda: quotient,
        "rem": lambda: a - quotient * b if b else -1,
        "min": lambda: min(a, b),
        "max": lambda: max(a, b),
        "sad": lambda: c + abs(a - b),
        "neg": lambda: -a,
        "abs": lambda: abs(a),
        "not": lambda: ~a,
        "cnot": lambda: int(not a),
        "shl": lambda: a << min(amount, 64),
        "shr": lambda: a >> amount,
        "shf": lambda: (b << 32 | a) >> (32 - limit(c) if "l" in parts else limit(c)),
        "bfe": lambda: extract_bit_field(a, amount % 256, sources[2] % 256, width, is_signed),
        "bfi": lambda: b & ~field | a << sources[2] % 256 & field,
        "popc": lambda: a.bit_count(),
        "clz": lambda: width - a.bit_length(),
        "brev": lambda: int(f"{a:0{width}b}"[::-1], 2),
        "bfind": lambda: width - 1 - top_bit if "shiftamt" in parts and top_bit >= 0 else top_bit,
        "bmsk": lambda: (2 ** limit(b) - 1) << limit(a),
        "szext": lambda: extract_bit_field(a, 0, limit(amount), 32, is_signed),
        "setp": lambda: int(COMPARISONS[parts[1]](a, b)),
        "slct": lambda: a if c >= 0 else b,
        "cvt": lambda: saturate(a, parts[-2]) if "sat" in parts else get_value(a, parts[-2]),
    }
    if opcode not in results or "pack" in parts:
        return None
    result = results[opcode]()
    if "relu" in parts:
        return max(result, 0)
    return saturate(result, type_name) if "sat" in parts and opcode != "cvt" else result


def decode_float(bits, name, flushes=False):
    exponent_bits, fraction_bits = FORMATS[name]
    top, fraction = 2**exponent_bits - 1, bits % 2**fraction_bits
    exponent = bits >> fraction_bits & top
    sign = -1 if bits >> exponent_bits + fraction_bits & 1 else 1
    if exponent == top and (name != "e4m3" or fraction == 7):
        return math.copysign(math.nan if fraction else math.inf, sign)
    significand = fraction + 2**fraction_bits if exponent else fraction * (not flushes)
    return sign * math.ldexp(significand, max(exponent, 1) - top // 2 - fraction_bits)


def round_to_integer(value, mode):
    if mode == "rna":
        return int(value + Fraction(1 if value > 0 else -1, 2))
    return {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}[mode](value)


def round_float(value, name, mode, is_finite=False):
    """Rounds `value`, a float or a `Fraction`, to the format `name`."""
    exponent_bits, fraction_bits = FORMATS[name]
    bias = 2 ** (exponent_bits - 1) - 1
    largest = 448.0 if name == "e4m3" else math.ldexp(2 - 2.0**-fraction_bits, bias)
    sign = -1.0 if value < 0 else 1.0
    if isinstance(value, float) and (value == 0 or not math.isfinite(value)):
        return sign * largest if is_finite and math.isinf(value) else value
    value = Fraction(value)
    exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    ulp = Fraction(2) ** (max(exponent, 1 - bias) - fraction_bits)
    magnitude = abs(round_to_integer(value / ulp, mode)) * ulp
    if magnitude <= largest:
        return sign * float(magnitude)
    truncates = mode in ("rz", "rm" if sign > 0 else "rp")
    return sign * (largest if truncates or is_finite else math.inf)


def compute_exactly(opcode, values, mode):
    """Returns a `Fraction`, or a float for a zero, an infinity or a NaN."""
    if opcode == "rcp":
        opcode, values = "div", [1.0, *values]
    if opcode == "sub":
        opcode, values = "add", [values[0], -values[1]]
    function = {
        "add": operator.add,
        "mul": operator.mul,
        "div": operator.truediv,
        "fma": lambda a, b, c: a * b + c,
    }[opcode]
    if all(map(math.isfinite, values)) and (opcode != "div" or values[1]):
        if result := function(*map(Fraction, values)):
            return result
        if opcode in ("add", "fma"):
            first = math.prod(math.copysign(1, value) for value in values[:-1])
            if first != math.copysign(1, values[-1]):
                return -0.0 if mode == "rm" else 0.0
    # Only the sign of a finite operand matters here, and its magnitude could overflow.
    units = [math.copysign(1, x) if x and math.isfinite(x) else x for x in values]
    with np.errstate(all="ignore"):
        return float(function(*map(np.float64, units)))


def compute_square_root(value):
    """Returns a value that rounds as the exact root does."""
    if not 0 < value < math.inf:
        return math.nan if value < 0 else value
    scaled = int(Fraction(value) * 4**700)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2**701)


def compute_extremum(parts, a, b):
    sign = math.copysign(1, a) * math.copysign(1, b)
    if "abs" in parts:
        a, b = abs(a), abs(b)
    numbers = [x for x in (a, b) if not math.isnan(x)]
    if len(numbers) < 1 + ("NaN" in parts):
        return math.nan
    result = {"min": min, "max": max}[parts[0]](numbers, key=lambda x: (x, math.copysign(1, x)))
    return math.copysign(result, sign) if "xorsign" in parts else result


def compute_float(parts, values, result_type):
    """Returns one element of the result, or None if the instruction is unknown."""
    opcode = parts[0]
    mode = next(
        (part for part in parts if part.rstrip("i") in ("rn", "rz", "rm", "rp", "rna")), "rn"
    )
    if opcode == "setp":
        is_unordered = any(map(math.isnan, values))
        if is_unordered or parts[1] in ("num", "nan"):
            return int(is_unordered == (parts[1] == "nan" or parts[1].endswith("u")))
        return int(COMPARISONS[parts[1][:2]](*values))
    if opcode == "cvt":
        exact = values[0]
        if mode.endswith("i") and math.isfinite(exact):
            exact = math.copysign(round_to_integer(exact, mode[:2]), exact)
        if result_type not in FORMATS:
            if math.isnan(exact):
                is_wide = "64" in result_type + parts[-1]
                return get_value(is_wide << int(result_type[1:]) - 1, result_type)
            return int(saturate(exact, result_type))
    elif opcode in ("min", "max"):
        exact = compute_extremum(parts, *values)
    elif opcode in ("neg", "abs", "copysign"):
        exact = math.copysign(values[-1], {"neg": -values[0], "abs": 1}.get(opcode, values[0]))
    elif opcode == "sqrt":
        exact = compute_square_root(values[0])
    elif opcode in ("add", "sub", "mul", "div", "fma", "rcp"):
        exact = compute_exactly(opcode, values, mode)
    else:
        return None
    result = round_float(exact, result_type, mode.rstrip("i"), "satfinite" in parts)
    if "ftz" in parts and abs(result) < 2.0 ** (2 - 2 ** (FORMATS[result_type][0] - 1)):
        result = math.copysign(0, result)
    if "sat" in parts:
        return min(result, 1.0) if result > 0 else 0.0
    return 0.0 if "relu" in parts and result <= 0 else result


def compare_float_form(form, sources, output):
    """Returns the expected and the actual elements, or None if `form` is unknown."""
    parts = form.text.split(".")
    source_type = parts[-1].removesuffix("x2")
    destination = parts[-2] if parts[0] == "cvt" else "u32" if parts[0] == "setp" else parts[-1]
    result_type = destination.removesuffix("x2")
    expected, actual = [], []
    for lane in range(1 + destination.endswith("x2")):
        operands = sources[: len(form.source_types)]
        if parts[-1].endswith("x2"):
            operands = [bits >> lane * (sum(FORMATS[source_type]) + 1) for bits in operands]
        elif destination.endswith("x2"):
            operands = [operands[1 - lane]]
        if source_type in FORMATS:
            values = [decode_float(bits, source_type, "ftz" in parts) for bits in operands]
        else:
            values = [get_value(operands[0], source_type) or 0.0]
        expected.append(compute_float(parts, values, result_type))
        if result_type not in FORMATS:
            actual.append(
                get_value(output, result_type[0] + form.result_type.replace("pred", "b1")[1:])
            )
            continue
        is_f32 = result_type == "tf32" or form.result_type.startswith("bf16")
        stored_type = "f32" if is_f32 else result_type
        actual.append(decode_float(output >> lane * (sum(FORMATS[stored_type]) + 1), stored_type))
    return None if None in expected else (expected, actual)


def compare_form(form, sources, output):
    """Returns the expected and the actual result, or None if there is no model of `form`."""
    parts = form.text.split(".")
    if " " in form.text or form.error or parts[0] in ("prmt", "set", "testp") or parts[0][0] == "v":
        return None
    if any(part.removesuffix("x2") in FORMATS for part in parts):
        return None if parts[0] == "slct" else compare_float_form(form, sources, output)
    expected = compute_integer(parts, sources)
    if expected is None:
        return None
    return expected % 2 ** scalars.get_bit_width(form.result_type), output


WORDS = "b32 b32 b32 b32"
# The other instructions, with their operands and their result.
LITERAL_CASES = [
    (Form("prmt.b32", WORDS), (0x83020100, 0x07060504, 0xB417), 0xFF040107),
    (Form("prmt.b32.b4e", WORDS), (0x03020100, 0x07060504, 5), 0x06070001),
    (Form("prmt.b32.ecr", WORDS), (0x03020100, 0, 2), 0x02020100),
    (Form("lop3.b32 d, a, b, c, 0x1A", WORDS), (0xF0F0, 0xCCCC, 0xAAAA), 0x1A1A),
    (Form("lop3.or.b32 _|d, a, a, a, 0x80, c", "pred b32 b32 pred"), (0, 0, 0), 0),
    (Form("dp4a.s32.u32", WORDS), (0x02FF, 0x03FE, 1000), 1000 - 254 + 6),
    (Form("dp2a.hi.u32.s32", WORDS), (0xFFFF0002, 0x01FF0000, 0), 65535 - 2),
    (Form("fns.b32", WORDS), (0xAAAAAAAA, 3, 2), 5),
    (Form("fns.b32", WORDS), (0xAAAAAAAA, 2, 2**32 - 2), 2**32 - 1),
    (Form("cvt.pack.sat.s8.s32.b32", WORDS), (300, 2**32 - 200, 0x1234), 0x12347F80),
    (Form("sub.cc.u32 t, a, b; subc.cc.u32 t, c, c; subc.u32 d, 9, 0", WORDS), (1, 2, 5), 8),
    (Form("mad.lo.cc.u32 t, a, b, c; madc.hi.u32 d, a, b, 0", WORDS), (2**32 - 1, 3, 3), 3),
    (Form("set.gt.f16x2.f16x2", "b32 b32 b32"), (0x40000001, 0x3C007E00), 0x3C000000),
    (Form("set.ltu.and.s32.f32", "b32 f32 f32 pred"), (0x7FC00000, 0, 1), 2**32 - 1),
    (Form("setp.lo.xor.u32 p|d, a, b, !c", "pred b32 b32 pred"), (1, 2, 0), 1),
    (Form("slct.ftz.b32.f32", WORDS), (1, 2, 0x80000001), 1),
    (Form("testp.normal.f32", "pred f32"), (0,), 1),
    (Form("testp.subnormal.f64", "pred f64"), (1,), 1),
    (Form("neg.f32", "b32 f32"), (0x7FC00001,), 0x7FFFFFFF),
    (Form("cvt.rn.f16.f32", "b16 f32"), (0xFFC00000,), 0x7FFF),
    (Form("rcp.approx.ftz.f64", "f64 f64"), (0x40080000_12345678,), 0x3FD55555_00000000),
    (Form("ex2.approx.f16x2", "b32 b32"), (0x4200BC00,), 0x48003800),
    (Form("tanh.approx.bf16", "b16 b16"), (0xFF80,), 0xBF80),
    (Form("max.abs.f32", "f32 f32 f32 f32"), (0x3F800000, 0xC0400000, 0x40000000), 0x40400000),
    (
        Form("add.rz.f32x2", "b64 b64 b64"),
        (0x3F800000_3F800000, 0x3F800000_33FFFFFF),
        0x40000000_3F800000,
    ),
    (Form("fma.rn.f32.bf16", "f32 b16 b16 f32"), (0x4000, 0x4040, 0x3F800000), 0x40E00000),
    (Form("cvt.rn.satfinite.e2m3x2.f32", "b16 f32 f32"), (0x7FC00000, 0xBF800000), 0x1F28),
    (Form("cvt.rp.satfinite.ue8m0x2.f32", "b16 f32 f32"), (0x7F800000, 0x40400000), 0xFE81),
    (Form("cvt.rs.bf16x2.f32", WORDS), (0x3F804000, 0x3F804000, 0xC000BFFF), 0x3F813F80),
    (
        Form("vabsdiff4.u32.u32.u32.add", WORDS),
        (0x01FF0305, 0x03000102, 100),
        100 + 2 + 255 + 2 + 3,
    ),
    (Form("vadd2.s32.s32.s32.sat", WORDS), (0x7FFF8000, 0x0001FFFF, 0), 0x7FFF8000),
    (Form("vset4.s32.s32.lt d.b20, a, b, c", WORDS), (0xFFFFFFFF, 0, 0x44444444), 0x44014401),
    (
        Form("vsub.u32.u32.u32.sat d.b2, a.h1, b.b0, c", WORDS),
        (0x3000000, 1, 0x11223344),
        0x11FF3344,
    ),
    (Form("vshr.s32.s32.u32.clamp.add", WORDS), (2**31, 40, 10), 9),
    (Form("vmad.s32.s32.u32 d, -a.b0, b.h1, c", WORDS), (0xFE, 0x30000, 1), 7),
]


def run_forms(path, forms, inputs):
    path.write_text(scalars.format_module(forms, inputs.shape[1], "sm_100a"))
    outputs = np.zeros(inputs.shape[:2], np.uint64)
    return run_kernel(path, "--grid=1", f"--block={inputs.shape[1]}", inputs, outputs)[1].tolist()


def check_literal_cases(directory):
    rows = [[[*sources, 0, 0, 0][:4]] for _, sources, _ in LITERAL_CASES]
    forms = [form for form, _, _ in LITERAL_CASES]
    outputs = run_forms(directory / "literal.ptx", forms, np.array(rows, np.uint64))
    for (form, _, expected), [actual] in zip(LITERAL_CASES, outputs, strict=True):
        if actual != expected:
            yield f"{form.text}: expected {expected:#x}, got {actual:#x}"


def check_random_operands(directory):
    forms = [form for form in scalars.list_forms() if compare_form(form, [1] * 4, 0)]
    assert len(forms) > 500, len(forms)
    inputs = scalars.draw_inputs(np.random.default_rng(0), forms, THREAD_COUNT)
    outputs = run_forms(directory / "random.ptx", forms, inputs)
    for form, rows, words in zip(forms, inputs.tolist(), outputs, strict=True):
        for sources, output in zip(rows, words, strict=True):
            expected, actual = compare_form(form, sources, output)
            # The text distinguishes the signs of zero, and makes NaNs equal.
            if repr(expected) != repr(actual):
                yield f"{form.text} of {list(map(hex, sources))}: expected {expected}, got {actual}"
                break


def main():
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    return "\n".join([*check_literal_cases(directory), *check_random_operands(directory)]) or None


if __name__ == "__main__":
    sys.exit(main())
