"""Evaluates LLVM IR functions that access no memory, as the language reference defines them.

A value is a tuple with the bits of each lane, so a scalar has one element.
"""

import math
import operator
import re
import struct
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, partial

FLOAT_WIDTHS = {"bfloat": 16, "half": 16, "float": 32, "double": 64}
FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
TYPE_PATTERN = r"<\d+ x \w+>|i\d+|half|bfloat|float|double"


class UnspecifiedError(Exception):
    """The input leads to poison, undefined behaviour, or more than one allowed result."""


@dataclass(frozen=True)
class Type:
    lane_count: int
    width: int
    is_float: bool

    def decode(self, bits):
        if not self.is_float:
            return bits
        return struct.unpack(FLOAT_FORMATS[self.width], bits.to_bytes(self.width // 8, "little"))[0]

    def encode(self, value):
        if not self.is_float:
            return value % (1 << self.width)
        try:
            return int.from_bytes(struct.pack(FLOAT_FORMATS[self.width], value), "little")
        except OverflowError:
            return self.encode(math.copysign(math.inf, value))

    def join_lanes(self, lanes):
        return sum(bits << self.width * index for index, bits in enumerate(lanes))

    def split_lanes(self, bits):
        return tuple((bits >> self.width * i) % (1 << self.width) for i in range(self.lane_count))


class BrainFloatType(Type):
    def decode(self, bits):
        return parse_type("float").decode(bits << 16)

    def encode(self, value):
        if value and math.isfinite(value):
            unit_exponent = max(math.frexp(value)[1], -125) - 8
            rounded = round(math.ldexp(value, -unit_exponent)) * 2.0**unit_exponent
            value = math.copysign(rounded, value)
        return parse_type("float").encode(value) >> 16


@cache
def parse_type(text):
    match = re.fullmatch(r"<(\d+) x (\w+)>", text)
    lane_count, element = (int(match[1]), match[2]) if match else (1, text)
    create = BrainFloatType if element == "bfloat" else Type
    return create(
        lane_count, FLOAT_WIDTHS.get(element) or int(element[1:]), element in FLOAT_WIDTHS
    )


def require(condition):
    if not condition:
        raise UnspecifiedError
    return True


def to_signed(bits, width):
    return bits - (bits >> (width - 1) << width)


def round_exact(exact, width):
    """Returns a double that rounds to `width` bits as the rational `exact` does."""
    try:
        value = float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
    if width < 64 and value != exact and parse_type("double").encode(value) % 2 == 0:
        return math.nextafter(value, math.inf if exact > value else -math.inf)
    return value


def compute_fma(width, a, b, c):
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    return round_exact(Fraction(a) * Fraction(b) + Fraction(c), width) if math.isfinite(c) else c


def divide_signed(width, a, b):
    a, b = to_signed(a, width), to_signed(b, width)
    require(b != 0 and (a, b) != (-(1 << (width - 1)), -1))
    return int(Fraction(a, b))


def divide_floats(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def select_number(choose, a, b):
    require(a or b or math.copysign(1, a) == math.copysign(1, b))
    return b if math.isnan(a) else a if math.isnan(b) else choose(a, b)


def select_extremum(choose, a, b):
    if math.isnan(a) or math.isnan(b):
        return math.nan
    return choose(a, b, key=lambda x: (x, math.copysign(1, x)))


def compute_median(*operands):
    """With a NaN operand, v_med3 gives the minimum of the others."""
    numbers = sorted(
        (x for x in operands if not math.isnan(x)), key=lambda x: (x, math.copysign(1, x))
    )
    return numbers[len(numbers) == 3] if numbers else math.nan


def round_to_integer(rounding, a):
    return math.copysign(rounding(a), a) if math.isfinite(a) else a


def saturate_signed(width, value):
    return max(-(1 << (width - 1)), min(value, (1 << (width - 1)) - 1))


def extract_bit_field(value, offset, width):
    return (value >> offset % 32) % (1 << width % 32)


def apply_signed(compute):
    return lambda width, *operands: compute(width, *(to_signed(x, width) for x in operands))


def ignore_width(compute):
    return lambda _, *operands: compute(*operands)


# Each function takes the width of its first operand, then one lane of each operand.
LANE_OPERATIONS = {
    "udiv": lambda _, a, b: require(b) and a // b,
    "urem": lambda _, a, b: require(b) and a % b,
    "sdiv": divide_signed,
    "srem": lambda w, a, b: a - divide_signed(w, a, b) * b,
    "shl": lambda w, a, n: require(n < w) and a << n,
    "lshr": lambda w, a, n: require(n < w) and a >> n,
    "ashr": lambda w, a, n: require(n < w) and to_signed(a, w) >> n,
    "sext": lambda w, a: to_signed(a, w),
    "smin": apply_signed(ignore_width(min)),
    "smax": apply_signed(ignore_width(max)),
    "abs": lambda w, a, _: abs(to_signed(a, w)),
    "ctlz": lambda w, a, _: w - a.bit_length(),
    "cttz": lambda w, a, _: (a & -a).bit_length() - 1 if a else w,
    "bswap": lambda w, a: int.from_bytes(a.to_bytes(w // 8, "little"), "big"),
    "bitreverse": lambda w, a: int(f"{a:0{w}b}"[::-1], 2),
    "fshl": lambda w, a, b, n: (a << w | b) << n % w >> w,
    "fshr": lambda w, a, b, n: (a << w | b) >> n % w,
    "uadd.sat": lambda w, a, b: min(a + b, (1 << w) - 1),
    "usub.sat": lambda _, a, b: max(a - b, 0),
    "sadd.sat": apply_signed(lambda w, a, b: saturate_signed(w, a + b)),
    "ssub.sat": apply_signed(lambda w, a, b: saturate_signed(w, a - b)),
    "amdgcn.sbfe": lambda _, a, at, n: to_signed(
        extract_bit_field(to_signed(a, 32), at, n), n % 32
    ),
    "fma": compute_fma,
} | {
    name: ignore_width(compute)
    for name, compute in {
        "add": operator.add,
        "sub": operator.sub,
        "mul": operator.mul,
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "umin": min,
        "umax": max,
        "ctpop": int.bit_count,
        "zext": operator.pos,
        "trunc": lambda a: round_to_integer(math.trunc, a) if isinstance(a, float) else a,
        "select": lambda condition, a, b: a if condition else b,
        "amdgcn.ubfe": extract_bit_field,
        "fadd": operator.add,
        "fsub": operator.sub,
        "fmul": operator.mul,
        "fdiv": divide_floats,
        "fneg": operator.neg,
        "fabs": abs,
        "fpext": operator.pos,
        "fptrunc": operator.pos,
        "copysign": lambda a, b: require(not math.isnan(b)) and math.copysign(a, b),
        "minnum": partial(select_number, min),
        "maxnum": partial(select_number, max),
        "minimum": partial(select_extremum, min),
        "maximum": partial(select_extremum, max),
        "floor": partial(round_to_integer, math.floor),
        "ceil": partial(round_to_integer, math.ceil),
        "round": partial(round_to_integer, lambda a: math.floor(abs(Fraction(a)) + Fraction(1, 2))),
        "sqrt": lambda a: math.nan if a < 0 else math.sqrt(a),
        "minimumnum": partial(select_number, min),
        "maximumnum": partial(select_number, max),
        "roundeven": partial(round_to_integer, round),
        "amdgcn.fmed3": compute_median,
        "amdgcn.fmul.legacy": lambda a, b: a * b if a and b else 0.0,
    }.items()
}
OVERFLOW_OPERATIONS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def compare_lanes(predicate, width, a, b):
    if isinstance(a, float):
        if math.isnan(a) or math.isnan(b):
            return predicate.startswith("u")
        if predicate in ("ord", "uno"):
            return predicate == "ord"
    elif predicate.startswith("s"):
        a, b = to_signed(a, width), to_signed(b, width)
    return getattr(operator, predicate[-2:])(a, b)


def convert_lane(opcode, result_width, width, a):
    if opcode.endswith("tofp"):
        return round_exact(to_signed(a, width) if opcode == "sitofp" else a, result_width)
    low = -(1 << (result_width - 1)) if opcode == "fptosi" else 0
    require(math.isfinite(a) and 0 <= int(a) - low < 1 << result_width)
    return int(a)


def compute_with_overflow(opcode, width, a, b):
    """Returns the two fields of the result as two lanes."""
    convert = partial(to_signed, width=width) if opcode.startswith("s") else int
    exact = OVERFLOW_OPERATIONS[opcode[1:4]](convert(a[0]), convert(b[0]))
    return exact % (1 << width), int(convert(exact % (1 << width)) != exact)


def reinterpret_bits(source, result, lanes):
    require(not any(source.is_float and math.isnan(source.decode(bits)) for bits in lanes))
    bits = result.split_lanes(source.join_lanes(lanes))
    # LLVM leaves open how minnum treats a signalling NaN.
    for lane in bits if result.is_float else ():
        require(
            not math.isnan(result.decode(lane))
            or lane & result.encode(math.nan) == result.encode(math.nan)
        )
    return bits


def parse_constant(type_, text):
    if text in ("poison", "zeroinitializer", "false", "true"):
        return (int(text == "true"),) * type_.lane_count
    if text.startswith(("<", "splat")):
        elements = re.findall(r"\w+ ([-+.\w]+)[,>)]", text)
        lanes = tuple(parse_constant(type_, element)[0] for element in elements)
        return lanes * (type_.lane_count // len(lanes))
    if text.startswith("0xH"):
        return (int(text[3:], 16),)
    if text.startswith("0x"):
        return (type_.encode(parse_type("double").decode(int(text, 16))),)
    return (type_.encode(float(text) if type_.is_float else int(text)),)


def parse_operands(text):
    """Returns the type and the name or constant of each operand. A type may be left out."""
    operands, type_ = [], None
    pattern = rf"(?:({TYPE_PATTERN}) )?(<[^>]*>|splat \([^)]*\)|[-+.%\w]+)"
    for type_text, value in re.findall(pattern, text):
        type_ = parse_type(type_text) if type_text else type_
        operands.append((type_, value if value.startswith("%") else parse_constant(type_, value)))
    return operands


def parse_instruction(text):
    """Returns a function from the values of the operands to the result, and the operands."""
    text = re.sub(r"\b(contract|arcp|afn) ", "", text)
    if match := re.fullmatch(r"extractvalue \{.*\} (%\w+), (\d)", text):
        return lambda fields: (fields[int(match[2])],), [match[1]]
    if match := re.fullmatch(r"call .* @llvm\.([a-z0-9.]+?)(?:\.(?:v\d+)?[if]\d+)?\((.*)\)", text):
        opcode, rest = match.groups()
    else:
        opcode, rest = text.split(" ", 1)
    predicate, rest = rest.split(" ", 1) if opcode in ("icmp", "fcmp") else (None, rest)
    rest, _, cast_type = rest.partition(" to ")
    types, operands = zip(*parse_operands(rest), strict=True)
    result = parse_type(cast_type) if cast_type else types[opcode == "select"]
    whole_value_operations = {
        "bitcast": partial(reinterpret_bits, types[0], result),
        "extractelement": lambda lanes, at: require(at[0] < len(lanes)) and (lanes[at[0]],),
        "insertelement": lambda lanes, lane, at: (
            require(at[0] < len(lanes)) and lanes[: at[0]] + lane + lanes[at[0] + 1 :]
        ),
        "shufflevector": lambda a, b, mask: tuple((a + b)[index] for index in mask),
    }
    if opcode in whole_value_operations:
        return whole_value_operations[opcode], operands
    if opcode.endswith(".with.overflow"):
        return partial(compute_with_overflow, opcode, result.width), operands
    if predicate:
        compute, result = partial(compare_lanes, predicate), Type(result.lane_count, 1, False)
    elif opcode in ("sitofp", "uitofp", "fptosi", "fptoui"):
        compute = partial(convert_lane, opcode, result.width)
    else:
        compute = LANE_OPERATIONS[opcode]

    def compute_lanes(*values):
        lanes = []
        for index in range(result.lane_count):
            arguments = [t.decode(v[index % len(v)]) for t, v in zip(types, values, strict=True)]
            lanes.append(result.encode(compute(types[0].width, *arguments)))
        return tuple(lanes)

    return compute_lanes, operands


@dataclass
class Block:
    phis: dict = field(default_factory=dict)
    instructions: list = field(default_factory=list)
    terminator: tuple = ()


class Function:
    """A comment `; INPUT: 1 0xff` in the body gives the bits of one list of arguments."""

    def __init__(self, text):
        header, *lines = text.splitlines()
        match = re.match(rf"define ({TYPE_PATTERN}) @(\w+)\((.*)\)", header)
        self.text, self.name, self.result_type = text, match[2], parse_type(match[1])
        self.inreg = "inreg" in header
        self.parameters = parse_operands(match[3].replace("inreg ", ""))
        self.inputs = [
            [int(x, 0) for x in line.split()] for line in re.findall("; INPUT: (.*)", text)
        ]
        self.blocks = {"%entry": (block := Block())}
        for line in (line.partition(";")[0].strip() for line in lines):
            if line.endswith(":"):
                block = self.blocks.setdefault(f"%{line[:-1]}", Block())
            elif line.startswith(("ret ", "br ")):
                block.terminator = line.split()[0], re.findall(r"%\w+", line)
            elif match := re.fullmatch(rf"(%\w+) = phi ({TYPE_PATTERN}) (.*)", line):
                block.phis[match[1]] = {
                    predecessor: parse_operands(f"{match[2]} {value}")[0][1]
                    for value, predecessor in re.findall(r"\[(.*?), (%\w+)\]", match[3])
                }
            elif " = " in line:
                name, instruction = line.split(" = ")
                block.instructions.append((name, *parse_instruction(instruction)))

    def evaluate(self, arguments):
        """Returns the lanes of the result, given the bits of each argument."""
        values = {
            name: reinterpret_bits(Type(1, 64, False), type_, (bits,))
            for (type_, name), bits in zip(self.parameters, arguments, strict=True)
        }

        def get_value(operand):
            return values[operand] if isinstance(operand, str) else operand

        previous, label = None, "%entry"
        while True:
            block = self.blocks[label]
            values |= {name: get_value(incoming[previous]) for name, incoming in block.phis.items()}
            for name, compute, operands in block.instructions:
                values[name] = compute(*map(get_value, operands))
            opcode, operands = block.terminator
            if opcode == "ret":
                return values[operands[0]]
            is_taken = len(operands) == 3 and values[operands[0]][0]
            previous, label = label, operands[1 if is_taken else -1]


def parse_module(text):
    return [Function(each) for each in re.findall(r"^define .*?^}", text, re.MULTILINE | re.DOTALL)]
