"""Checks every float instruction and intrinsic against exact rational arithmetic.

usage: check_float_operations.py [LENGTHx]TYPE:LEVEL...
"""

import itertools
import math
import operator
import random
import sys
from fractions import Fraction

import numpy
from operation_table import FLOAT_WIDTHS, Operation, check_operations, parse_configuration


class Format:
    """Converts between encodings and numbers. A number is a float, or else a Fraction."""

    def __init__(self, name):
        self.name, self.width = name, FLOAT_WIDTHS[name]
        self.dtype = numpy.dtype(f"float{self.width}")
        self.info = numpy.finfo(self.dtype)
        self.sign = 2 ** (self.width - 1)
        self.smallest_normal = 2**self.info.nmant
        self.infinity = self.sign - self.smallest_normal

    def decode(self, bits):
        return float(numpy.frombuffer(bits.to_bytes(self.width // 8, "little"), self.dtype)[0])

    def encode(self, number):
        """Rounds to nearest, and to even in a tie."""
        if number != number:
            return self.infinity + self.smallest_normal // 2
        is_negative = number < 0 or (number == 0 and math.copysign(1, number) < 0)
        if abs(number) in (0, math.inf):
            return is_negative * self.sign + (self.infinity if number else 0)
        magnitude = abs(Fraction(number))
        exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
        exponent = max(exponent - (magnitude < Fraction(2) ** exponent), self.info.minexp)
        significand = round(magnitude / Fraction(2) ** (exponent - self.info.nmant))
        bits = (exponent - self.info.minexp) * self.smallest_normal + significand
        return is_negative * self.sign + min(bits, self.infinity)

    def is_nan(self, bits):
        return bits % self.sign > self.infinity

    def is_denormal(self, bits):
        return 0 < bits % self.sign < self.smallest_normal

    def compare(self, actual, expected, tolerance):
        if self.is_nan(actual) or self.is_nan(expected):
            return self.is_nan(actual) and self.is_nan(expected)
        actual, expected = self.decode(actual), self.decode(expected)
        return tolerance and math.isclose(actual, expected, rel_tol=tolerance, abs_tol=tolerance)


def compute_exactly(function):
    """Returns `function` on Fractions, or on floats where signed zeros or special values matter."""

    def compute(*operands):
        is_rational = all(map(math.isfinite, operands)) and operands[1]
        if is_rational and (result := function(*map(Fraction, operands))):
            return result
        with numpy.errstate(all="ignore"):
            return float(function(*map(numpy.float64, operands)))

    return compute


def compute_fma(a, b, c):
    if math.isfinite(a) and math.isfinite(b) and a and b:
        return Fraction(a) * Fraction(b) + Fraction(c) if math.isfinite(c) else c
    return a * b + c


def compute_root(a):
    if not 0 < a < math.inf:
        return math.nan if a < 0 else a
    # An odd low bit stands for the discarded digits.
    scaled = int(Fraction(a) * 4**700)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2**701)


def call_numpy(function):
    def compute(*operands):
        with numpy.errstate(all="ignore"):
            return float(function(*operands))

    return compute


def round_away(a):
    return math.copysign(int(abs(Fraction(a)) + Fraction(1, 2)), a) if math.isfinite(a) else a


def select_extremum(choose, propagates_nan):
    def compute(a, b):
        if a != a or b != b:
            return math.nan if propagates_nan else b if a != a else a
        return choose(a, b, key=lambda value: (value, math.copysign(1, value)))

    return compute


class Table:
    def __init__(self, own):
        self.own, self.operations = own, []

    def add(self, code, oracle, result_type=None, keeps_denormals=False, tolerance=0):
        """`oracle` takes as many of the operands as `code` uses."""
        own, result_type = self.own, result_type or self.own.name
        result = Format(result_type) if result_type in FLOAT_WIDTHS else None
        count = sum(f"%{name}" in code for name in "abc")

        def compute(*triple):
            # Without the mode DenormPreserve, a device may flush denormals.
            if not keeps_denormals and any(map(own.is_denormal, triple[:count])):
                return None
            value = oracle(*map(own.decode, triple[:count]))
            if value is None or not result:
                return value
            bits = result.encode(value)
            may_flush = value and abs(value) < result.decode(result.smallest_normal)
            return None if may_flush and not keeps_denormals else bits

        def is_close(actual, expected):
            return result and result.compare(actual, expected, tolerance)

        self.operations.append(Operation(code, result_type, compute, is_close))

    def add_call(self, name, oracle, count=1, **options):
        operands = ", ".join(f"$T %{operand}" for operand in "abc"[:count])
        self.add(f"call $R @llvm.{name}({operands})", oracle, **options)

    def add_arithmetic(self):
        add, add_call = self.add, self.add_call
        for name in ("add", "sub", "mul"):
            add(f"f{name} $T %a, %b", compute_exactly(getattr(operator, name)))
        add("fneg $T %a", operator.neg)
        add("fadd $T %a, #0.0", lambda a: a + 0.0)
        add("fmul $T %a, #0.0", lambda a: a * 0.0)
        add("fdiv $T %a, %b", compute_exactly(operator.truediv), keeps_denormals=True)
        add("frem $T %a, %b", call_numpy(numpy.fmod), keeps_denormals=True)
        add_call("sqrt", compute_root, keeps_denormals=True)
        add_call("fma", compute_fma, 3, keeps_denormals=True)

        def chain(first, second):
            def compute(a, b, c):
                bits = self.own.encode(compute_exactly(first)(a, b))
                if self.own.is_denormal(bits):
                    return None
                return compute_exactly(second)(self.own.decode(bits), c)

            return compute

        add("%p = fmul $T %a, %b; fadd $T %p, %c", chain(operator.mul, operator.add))
        cancel = chain(operator.add, operator.sub)
        add("%s = fadd $T %a, %b; fsub $T %s, %b", lambda a, b: cancel(a, b, b))

    def add_rounding(self):
        add, add_call = self.add, self.add_call
        rounding = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "roundeven": "rint"}
        for name, function in (rounding | {"rint": "rint", "nearbyint": "rint"}).items():
            add_call(name, call_numpy(getattr(numpy, function)))
        add_call("round", round_away)
        add_call("lrint", lambda a: round(a) if abs(a) < 2**30 else None, result_type="i32")
        add_call("lround", lambda a: round_away(a) if abs(a) < 2**30 else None, result_type="i32")
        for index in (0, 1):
            call = f"%p = call {{$T, $T}} @llvm.modf($T %a); extractvalue {{$T, $T}} %p, {index}"
            add(call, lambda a, index=index: math.modf(a)[index], keeps_denormals=True)
        frexp = "%p = call {$T, $i32} @llvm.frexp($T %a); extractvalue {$T, $i32} %p,"
        add(f"{frexp} 0", lambda a: math.frexp(a)[0], keeps_denormals=True)
        add(f"{frexp} 1", lambda a: math.frexp(a)[1] if math.isfinite(a) else None, "i32", True)

        def scale(a, b):
            if not abs(b) < 5000:
                return None
            return Fraction(a) * Fraction(2) ** int(b) if math.isfinite(a) and a else a

        ldexp = "%e = fptosi $T %b to $i32; call $T @llvm.ldexp($T %a, $i32 %e)"
        add(ldexp, scale, keeps_denormals=True)

    def add_comparisons(self):
        add, add_call = self.add, self.add_call
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):
            test = getattr(operator, name)
            add(f"fcmp o{name} $T %a, %b", lambda a, b, f=test: a == a and b == b and f(a, b), "i1")
            add(f"fcmp u{name} $T %a, %b", lambda a, b, f=test: a != a or b != b or f(a, b), "i1")
        add("fcmp ord $T %a, %b", lambda a, b: a == a and b == b, "i1")
        add("fcmp uno $T %a, %b", lambda a, b: a != a or b != b, "i1")
        for prefix, choose in [("min", min), ("max", max)]:
            add_call(f"{prefix}num", select_extremum(choose, False), 2)
            add_call(f"{prefix}imumnum", select_extremum(choose, False), 2)
            add_call(f"{prefix}imum", select_extremum(choose, True), 2)
        add_call("fabs", abs)
        add_call("canonicalize", float)
        add_call("copysign", math.copysign, 2, keeps_denormals=True)

        def get_class(a):
            if a != a:
                return 1
            smallest = self.own.decode(self.own.smallest_normal)
            rank = (a != 0) + (abs(a) >= smallest) + math.isinf(a)
            return 5 - rank if math.copysign(1, a) < 0 else 6 + rank

        for mask in (0x90, 0x10B, 0x0A4):
            code = f"call $i1 @llvm.is.fpclass($T %a, i32 {mask})"
            add(code, lambda a, mask=mask: mask >> get_class(a) & 1, "i1", True)
        # The back end takes this for FaceForward.
        add(
            "%p = fmul $T %a, %b; %t = fcmp olt $T %p, #0.0; %n = fneg $T %c;"
            "select $i1 %t, $T %n, $T %c",
            lambda a, b, c: (
                None
                if 0 < abs(a) < 0.1
                else -c
                if a * b < -1e-3
                else c
                if not a * b < 0 and (b == 0 or not abs(b) < 0.1)
                else None
            ),
        )

    def add_conversions(self):
        add, own = self.add, self.own
        for name, width in FLOAT_WIDTHS.items():
            if width != own.width:
                add(f"{'fpext' if width > own.width else 'fptrunc'} $T %a to $R", float, name)
        for width, prefix in itertools.product((1, 8, 24, 32, 64), "su"):
            low = -(2 ** (width - 1)) if prefix == "s" else 0
            high = low + 2**width - 1

            def convert(a, low=low, high=high):
                return int(a) if low - 1 < a < high + 1 else None

            def saturate(a, low=low, high=high):
                return int(min(max(a, low), high)) if a == a else 0

            def reinterpret(a, b, c, low=low, width=width):
                return own.encode((a % 2**width - low) % 2**width + low)

            add(f"fpto{prefix}i $T %a to $R", convert, f"i{width}")
            self.add_call(f"fpto{prefix}i.sat", saturate, result_type=f"i{width}")
            bits = f"%x = bitcast $T %a to $i{own.width}; %w = zext $i{own.width} %x to $i65;"
            code = f"{bits} %n = trunc $i65 %w to $i{width}; {prefix}itofp $i{width} %n to $T"
            self.operations.append(Operation(code, own.name, reinterpret))

    def add_transcendentals(self):
        """Checks only that each is the right function: their accuracy is the device's."""
        options = {"tolerance": 0.02 if self.own.width == 16 else 1e-3}
        trigonometric = ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]
        for name in [*trigonometric, "exp", "exp2", "exp10", "log", "log2", "log10"]:
            function = getattr(math, name, lambda a: 10**a)
            self.add_call(name, lambda a, f=function: f(a) if 0.1 < a < 1 else None, **options)

        def compute_power(a, b):
            is_ordinary = all(value == 0 or 0.1 < abs(value) < 4 for value in (a, b))
            is_special = not math.isfinite(a) or not math.isfinite(b) or abs(a) in (0, 1)
            # For the exponent 0.5, NumPy takes a square root, whose special cases differ.
            if b == 0.5 and a in (0, -math.inf):
                return abs(a)
            return call_numpy(numpy.power)(a, b) if is_ordinary or is_special else None

        self.add_call("pow", compute_power, 2, **options)
        self.add("call $T @llvm.powi($T %a, i32 -3)", lambda a: compute_power(a, -3.0), **options)


def create_triples(own):
    generator = random.Random(own.width)
    numbers = [0, 0.5, 1, 1.5, 2.5, 3, 0.3, 127.5, 255, 2048, 2**31, 2**64, math.inf]
    # The last two round differently if they are first rounded to float.
    numbers += [1 + 2**-11 + 2**-30, 1 + 2**-24]
    boundaries = [1, own.smallest_normal - 1, own.smallest_normal, own.infinity - 1]
    values = [*map(own.encode, numbers), *boundaries, own.encode(0.5) - 1]
    values = sorted({value + sign for value in values for sign in (0, own.sign)})
    values.append(own.encode(math.nan))
    triples = [(a, b, generator.choice(values)) for a, b in itertools.product(values, values)]
    triples = [
        triple for triple in triples if generator.random() < 0.3 or triple[0] % own.sign == 0
    ]
    while len(triples) < 900:
        a, b, c = (generator.getrandbits(own.width) for _ in range(3))
        # An addend near the negated product makes an fma cancel.
        if not any(map(own.is_nan, (a, b, c))):
            triples += [(a, b, c), (a, b, own.encode(-own.decode(a) * own.decode(b)))]
    return triples


def main():
    failure_count = 0
    for type_name, length, level in map(parse_configuration, sys.argv[1:]):
        table = Table(Format(type_name))
        table.add_arithmetic()
        table.add_rounding()
        table.add_comparisons()
        table.add_conversions()
        if type_name != "double":
            table.add_transcendentals()
        # MLIR cannot represent an ldexp with a vector of exponents.
        operations = [row for row in table.operations if not (length and "ldexp" in row.code)]
        triples = create_triples(table.own)
        failure_count += check_operations(operations, type_name, length, triples, level)
    sys.exit(failure_count != 0)


main()
