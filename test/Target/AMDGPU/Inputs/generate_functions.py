"""Prints a module of random integer and float expressions, for compare_values.py.

The constants and the operations favour what the AMDGPU back end combines: bytes and half words,
24-bit values, carries, clamps, negations, packed vectors and shared conditions.
"""

import argparse
import random

from ir_oracle import parse_type

INTEGERS = ["i8", "i16", "i16", "i32", "i32", "i32", "i32", "i64", "i64"]
INTEGER_VECTORS = ["<2 x i16>", "<4 x i8>", "<2 x i32>", "<4 x i16>", "<2 x i8>"]
FLOATS = ["half", "half", "float", "float", "float", "double", "bfloat"]
FLOAT_VECTORS = ["<2 x half>", "<2 x half>", "<2 x float>", "<4 x half>", "<2 x bfloat>"]
ALL_TYPES = sorted(set(INTEGERS + INTEGER_VECTORS + FLOATS + FLOAT_VECTORS))
INTEGER_CONSTANTS = [
    *[0, 1, -1, 3, 15, 127, -128, 255, 255, 255, 0xFF00, 0xFFF, 0x7FFF, 0x8000, 0xFFFF, 0xFFFF],
    *[0xFF0000, 0xFF00FF, 0xFFFFFF, 0xFF000000, 0xFFFF0000, 0x7FFFFFFF, 1 << 31, 0xFFFFFFFF],
    *[1 << 32, 1 << 63, -256],
]
FLOAT_CONSTANTS = ["0.0", "0.0", "-0.0", "1.0", "1.0", "-1.0", "2.0", "-2.0", "0.5", "3.5", "255.0"]
INTEGER_PREDICATES = ["eq", "eq", "ne", "ult", "ult", "ugt", "ule", "slt", "sgt", "sge"]
FLOAT_PREDICATES = ["oeq", "one", "olt", "ogt", "ole", "ord", "ueq", "une", "ult", "uge", "uno"]


def get_element_type(type_):
    return type_.strip("<>").split()[-1]


def replace_element_type(type_, element):
    lane_count = parse_type(type_).lane_count
    return f"<{lane_count} x {element}>" if lane_count > 1 else element


def get_size(type_):
    return parse_type(type_).lane_count * parse_type(type_).width


class FunctionBuilder:
    """Builds an expression from its root, and reuses earlier values to make it a graph."""

    def __init__(self, generator, parameter_types):
        self.generator = generator
        self.lines = ["entry:"]
        self.label = "%entry"
        self.biases = {}
        self.values = [(type_, f"%p{index}") for index, type_ in enumerate(parameter_types)]
        self.parameters = list(self.values)

    def get_bias(self, *key):
        """Each function favours a few kinds of operation, so that those often meet."""
        return self.biases.setdefault(key, self.generator.choice([0.02, 0.02, 0.3, 1, 2]))

    def emit(self, type_, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {text}")
        self.values.append((type_, name))
        return name

    def emit_cast(self, opcode, source_type, source, type_):
        return (
            source
            if source_type == type_
            else self.emit(type_, f"{opcode} {source_type} {source} to {type_}")
        )

    def emit_call(self, type_, name, *operands, suffix=""):
        arguments = ", ".join(f"{type_} {operand}" for operand in operands)
        return self.emit(type_, f"call {type_} @llvm.{name}({arguments}{suffix})")

    def emit_resize(self, source_type, source, type_):
        is_narrowing = parse_type(source_type).width > parse_type(type_).width
        if {get_element_type(source_type), get_element_type(type_)} == {"half", "bfloat"}:
            opcode = "bitcast"
        elif parse_type(type_).is_float:
            opcode = "fptrunc" if is_narrowing else "fpext"
        else:
            opcode = "trunc" if is_narrowing else self.generator.choice(["zext", "sext"])
        return self.emit_cast(opcode, source_type, source, type_)

    def create_constant(self, type_, choices=None):
        parsed = parse_type(type_)
        value = self.generator.choice(
            choices or (FLOAT_CONSTANTS if parsed.is_float else INTEGER_CONSTANTS)
        )
        text = value if parsed.is_float else parsed.encode(value)
        return f"splat ({get_element_type(type_)} {text})" if parsed.lane_count > 1 else text

    def create_leaf(self, type_):
        candidates = [name for each, name in self.values if each == type_]
        if candidates and self.generator.random() < 0.6:
            return self.generator.choice(candidates[-4:])
        if candidates := [name for each, name in self.parameters if each == type_]:
            return self.generator.choice(candidates)
        source_type, source = self.generator.choice([x for x in self.parameters if x[0][0] == "i"])
        integer_type = f"i{get_size(type_)}"
        return self.emit_cast(
            "bitcast", integer_type, self.emit_resize(source_type, source, integer_type), type_
        )

    def create_operand(self, type_, depth):
        return (
            self.create_constant(type_)
            if self.generator.random() < 0.3
            else self.create_value(type_, depth)
        )

    def create_condition(self, type_, depth):
        """Returns a comparison with as many lanes as `type_`."""
        result_type = replace_element_type(type_, "i1")
        earlier = [name for each, name in self.values if each == result_type]
        if earlier and self.generator.random() < 0.3:
            return self.generator.choice(earlier)
        compared = type_
        if self.generator.random() < 0.4:
            compared = replace_element_type(type_, self.generator.choice(INTEGERS + FLOATS))
        if parse_type(compared).is_float:
            opcode = f"fcmp {self.generator.choice(FLOAT_PREDICATES)}"
        else:
            opcode = f"icmp {self.generator.choice(INTEGER_PREDICATES)}"
        left, right = self.create_value(compared, depth), self.create_operand(compared, 0)
        return self.emit(replace_element_type(type_, "i1"), f"{opcode} {compared} {left}, {right}")

    def create_binary(self, type_, depth, opcodes):
        operands = [self.create_value(type_, depth), self.create_operand(type_, depth)]
        self.generator.shuffle(operands)
        opcode = self.generator.choice(opcodes)
        if opcode.startswith("@"):
            return self.emit_call(type_, opcode[1:], *operands)
        return self.emit(type_, f"{opcode} {type_} {operands[0]}, {operands[1]}")

    def create_shift(self, type_, depth):
        width = parse_type(type_).width
        amount = self.create_constant(
            type_, [1, 4, width - 1, *range(8, width, 8), width // 2, width - 8]
        )
        if self.generator.random() < 0.15:
            mask = self.create_constant(type_, [width - 1])
            amount = self.emit(type_, f"and {type_} {self.create_leaf(type_)}, {mask}")
        opcode = self.generator.choice(["shl", "lshr", "ashr"] * 3 + ["fshl", "fshr"])
        value = self.create_value(type_, depth)
        if opcode.startswith("f"):
            return self.emit_call(type_, opcode, value, self.create_value(type_, depth), amount)
        return self.emit(type_, f"{opcode} {type_} {value}, {amount}")

    def create_resize(self, type_, depth):
        elements = FLOATS if parse_type(type_).is_float else INTEGERS
        if not parse_type(type_).is_float and self.generator.random() < 0.2:
            elements = ["i24", "i48", "i128"]
        source_type = replace_element_type(type_, self.generator.choice(elements))
        return self.emit_resize(source_type, self.create_value(source_type, depth), type_)

    def create_select(self, type_, depth):
        condition = f"{replace_element_type(type_, 'i1')} {self.create_condition(type_, depth)}"
        arms = [f"{type_} {self.create_operand(type_, depth - 1)}" for _ in range(2)]
        return self.emit(type_, f"select {condition}, {arms[0]}, {arms[1]}")

    def create_bitcast(self, type_, depth):
        sources = [each for each in ALL_TYPES if get_size(each) == get_size(type_)]
        source_type = self.generator.choice(sources or [type_])
        return self.emit_cast("bitcast", source_type, self.create_value(source_type, depth), type_)

    def create_lane_index(self, lane_count):
        if self.generator.random() < 0.8:
            return self.generator.randrange(lane_count)
        return self.emit("i32", f"and i32 {self.create_leaf('i32')}, {lane_count - 1}")

    def create_overflow_test(self, type_, depth):
        if parse_type(type_).lane_count > 1:
            return self.create_leaf(type_)
        name = self.generator.choice(["uadd", "uadd", "usub", "sadd", "ssub", "umul", "smul"])
        pair_type = f"{{{type_}, i1}}"
        left, right = self.create_value(type_, depth), self.create_operand(type_, depth)
        call = f"call {pair_type} @llvm.{name}.with.overflow({type_} {left}, {type_} {right})"
        pair = self.emit(pair_type, call)
        self.emit(type_, f"extractvalue {pair_type} {pair}, 0")
        return self.emit_resize("i1", self.emit("i1", f"extractvalue {pair_type} {pair}, 1"), type_)

    def create_lane_move(self, type_, depth):
        lane_count, element = parse_type(type_).lane_count, get_element_type(type_)
        if lane_count == 1:
            count = self.generator.choice([2, 4] if get_size(type_) < 32 else [2])
            vector = f"<{count} x {type_}> {self.create_value(f'<{count} x {type_}>', depth)}"
            return self.emit(type_, f"extractelement {vector}, i32 {self.create_lane_index(count)}")
        vector = f"{type_} {self.create_operand(type_, depth)}"
        if self.generator.random() < 0.6:
            lane = f"{element} {self.create_value(element, depth)}"
            return self.emit(
                type_, f"insertelement {vector}, {lane}, i32 {self.create_lane_index(lane_count)}"
            )
        mask = ", ".join(
            f"i32 {self.generator.randrange(2 * lane_count)}" for _ in range(lane_count)
        )
        other = f"{type_} {self.create_value(type_, depth)}"
        return self.emit(type_, f"shufflevector {other}, {vector}, <{lane_count} x i32> <{mask}>")

    def create_conversion(self, type_, depth):
        is_float = parse_type(type_).is_float
        source_type = replace_element_type(
            type_, self.generator.choice(INTEGERS if is_float else FLOATS)
        )
        opcode = self.generator.choice(["sitofp", "uitofp"] if is_float else ["fptosi", "fptoui"])
        return self.emit_cast(opcode, source_type, self.create_value(source_type, depth), type_)

    def create_clamp(self, type_, depth):
        if parse_type(type_).is_float:
            names, bounds = ["maxnum", "minnum"], [("0.0", "1.0"), ("0.5", "2.0")]
        else:
            names, bounds = ["smax", "smin"], [(-128, 127), (0, 255), (1, 15)]
        value = self.create_value(type_, depth)
        for name, bound in zip(names, self.generator.choice(bounds), strict=True):
            value = self.emit_call(type_, name, value, self.create_constant(type_, [bound]))
        return value

    def create_unary(self, type_, depth, names):
        name, value = self.generator.choice(names), self.create_value(type_, depth)
        if name == "fneg":
            return self.emit(type_, f"fneg {type_} {value}")
        if name == "bswap" and parse_type(type_).width % 16:
            return value
        return self.emit_call(
            type_, name, value, suffix=", i1 false" if name in ("abs", "ctlz", "cttz") else ""
        )

    def create_extended_condition(self, type_, depth):
        return self.emit_resize(
            replace_element_type(type_, "i1"), self.create_condition(type_, depth), type_
        )

    def create_fma(self, type_, depth):
        factor = self.create_value(type_, depth)
        return self.emit_call(
            type_, "fma", factor, *(self.create_operand(type_, depth - 1) for _ in range(2))
        )

    def start_block(self, label):
        self.label = label
        self.lines.append(f"{label[1:]}:")

    def create_branch(self, type_, depth):
        condition = self.create_condition("i32", depth)
        default = self.create_value(type_, depth)
        predecessor, dominating_values = self.label, list(self.values)
        labels = [f"%then{len(self.lines)}", f"%join{len(self.lines)}"]
        first, second = self.generator.sample(labels, 2)
        self.lines.append(f"  br i1 {condition}, label {first}, label {second}")
        self.start_block(labels[0])
        value = self.create_value(type_, depth)
        # The call keeps the optimiser from removing the branch.
        self.lines += ["  call void @llvm.sideeffect()", f"  br label {labels[1]}"]
        incoming = f"[{default}, {predecessor}], [{value}, {self.label}]"
        self.start_block(labels[1])
        self.values = dominating_values
        return self.emit(type_, f"phi {type_} {incoming}")

    def create_loop(self, type_, depth):
        """The counter is uniform, but lanes may leave in different iterations."""
        initial = self.create_value(type_, depth - 1)
        limit = self.emit("i32", f"and i32 {self.create_leaf('i32')}, 3")
        predecessor, header = self.label, f"%loop{len(self.lines)}"
        self.lines.append(f"  br label {header}")
        self.start_block(header)
        phi_index = len(self.lines)
        counter = self.emit("i32", f"phi i32 [0, {predecessor}]")
        carried = self.emit(type_, f"phi {type_} [{initial}, {predecessor}]")
        opcode = "fadd" if parse_type(type_).is_float else self.generator.choice(["add", "xor"])
        value = self.emit(type_, f"{opcode} {type_} {carried}, {self.create_value(type_, depth)}")
        next_counter = self.emit("i32", f"add i32 {counter}, 1")
        condition = self.emit("i1", f"icmp ult i32 {counter}, {limit}")
        self.lines[phi_index] += f", [{next_counter}, {self.label}]"
        self.lines[phi_index + 1] += f", [{value}, {self.label}]"
        self.lines.append(f"  br i1 {condition}, label {header}, label {header}_exit")
        self.start_block(f"{header}_exit")
        return value

    def create_value(self, type_, depth):
        if depth <= 0 or self.generator.random() < 0.1:
            return self.create_leaf(type_)
        choices = [
            (2, self.create_select),
            (2, self.create_bitcast),
            (3, self.create_lane_move),
            (1, self.create_clamp),
            (1.5, self.create_branch),
            (0.5, self.create_loop),
        ]
        if parse_type(type_).is_float:
            choices += [
                (7, self.create_binary, ["fadd", "fsub", "fmul"]),
                (
                    2,
                    self.create_binary,
                    [
                        "@minnum",
                        "@maxnum",
                        "@minimum",
                        "@maximum",
                        "@minimumnum",
                        "@maximumnum",
                        "@copysign",
                        "fdiv",
                    ],
                ),
                (
                    5,
                    self.create_unary,
                    ["fneg"] * 5 + ["fabs", "fabs", "floor", "trunc", "roundeven", "round", "ceil"],
                ),
                (3, self.create_resize),
                (2, self.create_fma),
                (1, self.create_conversion),
            ]
        else:
            choices += [
                (10, self.create_binary, ["and", "and", "or", "or", "xor"]),
                (8, self.create_binary, ["add", "add", "sub", "mul", "mul"]),
                (
                    2,
                    self.create_binary,
                    [
                        "@umin",
                        "@umax",
                        "@smin",
                        "@smax",
                        "@uadd.sat",
                        "@usub.sat",
                        "@sadd.sat",
                        "@ssub.sat",
                    ],
                ),
                (0.7, self.create_binary, ["udiv", "urem", "sdiv", "srem"]),
                (1.5, self.create_unary, ["abs", "ctlz", "cttz", "ctpop", "bswap", "bitreverse"]),
                (8, self.create_shift),
                (8, self.create_resize),
                (1.5, self.create_extended_condition),
                (1.5, self.create_overflow_test),
                (0.3, self.create_conversion),
            ]
        weights = [each[0] * self.get_bias(each[1].__name__, str(each[2:])) for each in choices]
        ((_, create, *arguments),) = self.generator.choices(choices, weights)
        return create(type_, depth - 1, *arguments)


def generate_function(generator, name):
    is_float = generator.random() < 0.35
    parameter_types = ["i32", "i32", "i64", *(["float", "float", "half"] if is_float else ["i32"])]
    builder = FunctionBuilder(generator, parameter_types)
    type_ = generator.choice(
        FLOATS * 2 + FLOAT_VECTORS if is_float else INTEGERS * 2 + INTEGER_VECTORS
    )
    result_type = f"i{get_size(type_)}" if type_.startswith("<") else type_
    value = builder.create_value(type_, generator.choice([3, 4, 4, 5, 5]))
    result = builder.emit_cast("bitcast", type_, value, result_type)
    attribute = " inreg" if generator.random() < 0.2 else ""
    parameters = ", ".join(f"{each}{attribute} {name}" for each, name in builder.parameters)
    header = f"define {result_type} @{name}({parameters}) {{"
    return "\n".join([header, *builder.lines, f"  ret {result_type} {result}", "}\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("function_count", type=int)
    options = parser.parse_args()
    for index in range(options.function_count):
        name = f"random_{options.seed}_{index}"
        print(generate_function(random.Random(name), name))


if __name__ == "__main__":
    main()
