"""Checks every integer instruction and intrinsic on boundary values and random ones.

usage: check_integer_operations.py [LENGTHx]TYPE:LEVEL...
"""

import itertools
import operator
import random
import sys

from operation_table import Operation, check_operations, get_width, parse_configuration


def create_operations(width):
    own_type, size = f"i{width}", 2**width
    minimum, maximum = -size // 2, size // 2 - 1
    operations = []

    def to_signed(value):
        return value - size if value > maximum else value

    def add(code, oracle, result_type=own_type, is_signed=False):
        convert = to_signed if is_signed else int
        count = sum(f"%{name}" in code for name in "abc")
        operations.append(
            Operation(code, result_type, lambda *triple: oracle(*map(convert, triple[:count])))
        )

    def add_call(name, oracle, operands="$T %a, $T %b", **options):
        add(f"call $R @llvm.{name}({operands})", oracle, **options)

    arithmetic = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
    bitwise = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
    for name, oracle in (arithmetic | bitwise).items():
        add(f"{name} $T %a, %b", oracle)
    add("shl $T %a, %b", lambda a, b: a << b if b < width else None)
    add("lshr $T %a, %b", lambda a, b: a >> b if b < width else None)
    add("ashr $T %a, %b", lambda a, b: to_signed(a) >> b if b < width else None)
    add(f"ashr $T %a, #{width * 3 // 4}", lambda a: a >> width * 3 // 4, is_signed=True)

    def divide(a, b):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    # A division by 0, or by -1 if it is signed, could be undefined behaviour.
    unsigned = "%z = icmp eq $T %b, #0; %d = select $i1 %z, $T #1, $T %b;"
    signed = "%n = add $T %b, #1; %z = icmp ule $T %n, #1; %d = select $i1 %z, $T #1, $T %b;"
    add(f"{unsigned} udiv $T %a, %d", lambda a, b: a // (b or 1))
    add(f"{unsigned} urem $T %a, %d", lambda a, b: a % (b or 1))
    if width > 2:
        add(
            f"{signed} sdiv $T %a, %d",
            lambda a, b: a if b in (0, -1) else divide(a, b),
            is_signed=True,
        )
        add(
            f"{signed} srem $T %a, %d",
            lambda a, b: 0 if b in (0, -1) else a - divide(a, b) * b,
            is_signed=True,
        )

    add("icmp eq $T %a, %b", operator.eq, "i1")
    add("icmp ne $T %a, %b", operator.ne, "i1")
    for prefix, is_signed, low, high in [("s", True, minimum, maximum), ("u", False, 0, size - 1)]:
        options = {"is_signed": is_signed}

        def saturate(compute, low=low, high=high):
            return lambda a, b: min(max(compute(a, b), low), high)

        def detect_overflow(compute, low=low, high=high):
            return lambda a, b: not low <= compute(a, b) <= high

        for name in ("lt", "le", "gt", "ge"):
            add(f"icmp {prefix}{name} $T %a, %b", getattr(operator, name), "i1", **options)
        add_call(f"{prefix}min", min, **options)
        add_call(f"{prefix}max", max, **options)
        add_call(f"{prefix}cmp", lambda a, b: (a > b) - (a < b), result_type="i32", **options)
        add_call(f"{prefix}add.sat", saturate(operator.add), **options)
        add_call(f"{prefix}sub.sat", saturate(operator.sub), **options)
        shift = saturate(operator.lshift)
        add_call(
            f"{prefix}shl.sat",
            lambda a, b, shift=shift: shift(a, b) if 0 <= b < width else None,
            **options,
        )
        for name, compute in arithmetic.items():
            call = f"%p = call {{$T, $i1}} @llvm.{prefix}{name}.with.overflow($T %a, $T %b);"
            add(f"{call} extractvalue {{$T, $i1}} %p, 1", detect_overflow(compute), "i1", **options)
        for other in (1, 8, 32, 50, 64, 128):
            opcode = "trunc" if other < width else "sext" if is_signed else "zext"
            if other != width and (other > width or is_signed):
                add(f"{opcode} $T %a to $R", lambda a: a, f"i{other}", **options)

    add_call("abs", lambda a: abs(a), "$T %a, i1 false", is_signed=True)
    add_call("ctpop", lambda a: a.bit_count(), "$T %a")
    add_call("ctlz", lambda a: width - a.bit_length(), "$T %a, i1 false")
    add_call("cttz", lambda a: (a & -a or size).bit_length() - 1, "$T %a, i1 false")
    add_call("bitreverse", lambda a: int(f"{a:0{width}b}"[::-1], 2), "$T %a")
    if width % 16 == 0:
        add_call("bswap", lambda a: int.from_bytes(a.to_bytes(width // 8), "little"), "$T %a")
    three = "$T %a, $T %c, $T %b"
    add_call("fshl", lambda a, b, c: (a << width | c) << b % width >> width, three)
    add_call("fshr", lambda a, b, c: (a << width | c) >> b % width, three)
    add("%p = icmp ult $T %a, %b; select $i1 %p, $T %c, $T %a", lambda a, b, c: c if a < b else a)
    add("freeze $T %a", lambda a: a)
    if width in (16, 32, 64):
        options = {"operands": "$T %a", "result_type": "i32"}
        add_call("spv.firstbitlow", lambda a: (a & -a).bit_length() - 1, **options)
        add_call("spv.firstbituhigh", lambda a: a.bit_length() - 1, **options)
        options["is_signed"] = True
        add_call("spv.firstbitshigh", lambda a: max(a, ~a).bit_length() - 1, **options)
        add_call("spv.sign", lambda a: (a > 0) - (a < 0), **options)
    return operations


def create_triples(width):
    generator, size = random.Random(width), 2**width
    small = [0, 1, 2, 3, 7, width - 1, width // 2, 32, -1, -2, -7]
    large = [size // 2 - 1, size // 2, size // 2 + 1, 2**32 - 1, 2**32, 2 ** (width // 2)]
    values = small + large + [generator.getrandbits(width) for _ in range(4)]
    values = sorted({value % size for value in values})
    return [(a, b, generator.getrandbits(width)) for a, b in itertools.product(values, values)]


def main():
    failure_count = 0
    for type_name, length, level in map(parse_configuration, sys.argv[1:]):
        width = get_width(type_name)
        operations, triples = create_operations(width), create_triples(width)
        failure_count += check_operations(operations, type_name, length, triples, level)
    sys.exit(failure_count != 0)


main()
