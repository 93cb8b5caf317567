"""Prints LLVM IR with conversions and fused multiply-adds, and assertions for check_memory.py.

The expected values come from exact rational arithmetic. The inputs lie on and next to ties.
"""

import random
from fractions import Fraction

# The widths of the exponent and of the fraction.
FORMATS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52)}
generator = random.Random(14)


def get_width(type_name):
    return 1 + sum(FORMATS[type_name]) if type_name in FORMATS else int(type_name[1:])


def round_to_bits(value, type_name):
    """Returns the bits of the float nearest to `value`, with ties to even."""
    exponent_width, fraction_width = FORMATS[type_name]
    bias = 2 ** (exponent_width - 1) - 1
    magnitude = abs(Fraction(value))
    exponent = 1 - bias
    while magnitude >= Fraction(2) ** (exponent + 1):
        exponent += 1
    significand = round(magnitude / Fraction(2) ** (exponent - fraction_width))
    bits = ((exponent + bias - 1) << fraction_width) + significand
    infinity = (2**exponent_width - 1) << fraction_width
    return min(bits, infinity) | (value < 0) << (exponent_width + fraction_width)


def decode_finite(bits, type_name):
    exponent_width, fraction_width = FORMATS[type_name]
    exponent = (bits >> fraction_width) % 2**exponent_width
    significand = bits % 2**fraction_width + (exponent > 0) * 2**fraction_width
    scale = max(exponent, 1) - (2 ** (exponent_width - 1) - 1) - fraction_width
    return (-1) ** (bits >> (exponent_width + fraction_width)) * significand * Fraction(2) ** scale


def print_function(name, source, result, operation, rows):
    """Prints a function of one lane and one of two. Each row has the operands and the result."""
    for lane_count in (1, 2):
        input_type, output_type = (
            f"<2 x {each}>" if lane_count == 2 else each for each in (source, result)
        )
        for start in range(0, len(rows) - 1, lane_count):
            *operands, expected = zip(*rows[start : start + lane_count], strict=True)
            initial = [value for operand in operands for value in operand]
            print(
                f"; MEMORY: {name}_x{lane_count} u{get_width(source)} {initial}"
                f" -> u{get_width(result)} {list(expected)}"
            )
        print(f"define void @{name}_x{lane_count}(ptr %p) {{")
        for index, operand in enumerate("abc"[: len(rows[0]) - 1]):
            print(f"  %{operand}.address = getelementptr {input_type}, ptr %p, i64 {index}")
            print(f"  %{operand} = load {input_type}, ptr %{operand}.address")
        print("  %result =", operation.format(source=input_type, result=output_type))
        print(f"  store {output_type} %result, ptr %p\n  ret void\n}}")


def print_integer_to_float(width, type_name, is_signed):
    precision = FORMATS[type_name][1] + 1
    top = width - is_signed
    values = [0, 2**top - 1]
    for length in (25, top):
        if length > precision + 1:
            half_unit = 2 ** (length - precision - 1)
            values += [2 ** (length - 1) + half_unit + 1, 2 ** (length - 1) + 3 * half_unit - 1]
    if is_signed:
        values += [-(2**top), -values[-1]]
    opcode = "sitofp" if is_signed else "uitofp"
    rows = [(value, round_to_bits(value, type_name)) for value in values]
    operation = opcode + " {source} %a to {result}"
    print_function(f"{opcode}_i{width}_{type_name}", f"i{width}", type_name, operation, rows)


def print_float_to_integer(type_name, width):
    values = [Fraction(-3, 4), Fraction(-11, 2), 3 * 2**70, -(2**127), 3 * 2**126, 200]
    inputs = [round_to_bits(value, type_name) for value in values]
    values = [int(decode_finite(bits, type_name)) for bits in inputs]
    limit = 2 ** (width - 1)
    rows = [row for row in zip(inputs, values, strict=True) if -limit <= row[1] < limit]
    suffix = f"{type_name}_i{width}"
    print_function(
        f"fptosi_{suffix}", type_name, f"i{width}", "fptosi {source} %a to {result}", rows
    )
    nan = 2 ** (get_width(type_name) - 1) - 1
    for opcode, low, high in (("fptosi", -limit, limit - 1), ("fptoui", 0, 2 * limit - 1)):
        rows = [(nan, 0), (round_to_bits(2**2000, type_name), high)]
        rows += zip(inputs, (min(max(value, low), high) for value in values), strict=True)
        operation = f"call {{result}} @llvm.{opcode}.sat({{source}} %a)"
        print_function(f"{opcode}_sat_{suffix}", type_name, f"i{width}", operation, rows)


def print_fused_multiply_add(type_name):
    """Each product is a tie, or each addend is next to one."""
    fraction_width = FORMATS[type_name][1]
    unit = Fraction(1, 2**fraction_width)
    triples = []
    for _ in range(6):
        odd = 1 + unit * generator.randrange(1, 40, 2)
        signs = [generator.choice((-1, 1)) for _ in range(2)]
        tiny = Fraction(1, 2 ** (24 if type_name == "half" else 40))
        triples.append((signs[0] * 96, odd, signs[1] * tiny))
    triples += [(2**100, 2**100, 1), (2**127, 2, -(2**127))] if type_name == "bfloat" else []
    rows = []
    for triple in triples:
        inputs = [round_to_bits(value, type_name) for value in triple]
        a, b, c = (decode_finite(bits, type_name) for bits in inputs)
        rows.append((*inputs, round_to_bits(a * b + c, type_name)))
    operation = "call {result} @llvm.fma({source} %a, {source} %b, {source} %c)"
    print_function(f"fma_{type_name}", type_name, type_name, operation, rows)


def print_truncation(source, result):
    tie = 1 + Fraction(1, 2 ** (FORMATS[result][1] + 1))
    step = Fraction(1, 2 ** FORMATS[source][1])
    values = [tie, tie + step, -tie - step, tie - step, Fraction(3, 2**130), 2**127]
    inputs = [round_to_bits(value, source) for value in values]
    rows = [(bits, round_to_bits(decode_finite(bits, source), result)) for bits in inputs]
    operation = "fptrunc {source} %a to {result}"
    print_function(f"fptrunc_{source}_{result}", source, result, operation, rows)


for is_signed in (False, True):
    for width in (32, 64, 128):
        print_integer_to_float(width, "bfloat", is_signed)
    for width, type_name in ((32, "half"), (128, "double"), (256, "float")):
        print_integer_to_float(width, type_name, is_signed)
print_float_to_integer("bfloat", 128)
print_float_to_integer("double", 256)
for type_name in ("half", "bfloat"):
    print_fused_multiply_add(type_name)
    print_truncation("double", type_name)
print_truncation("float", "bfloat")
