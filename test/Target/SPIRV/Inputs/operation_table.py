"""Runs a table of LLVM operations in one shader, and compares the results with their oracles.

Each thread applies every operation to one triple of operands. A value is its encoding, as a
Python integer. An oracle returns None where the result is poison or undefined.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy
from vulkan_runner import PREAMBLE, Descriptor, compile_text, run_shader

FLOAT_WIDTHS = {"half": 16, "float": 32, "double": 64}
# Each operand and result occupies this many 32-bit words of its buffer.
SLOT_WORDS = 4
GROUP_SIZE = 32


@dataclass
class Operation:
    """`code` is instructions, separated by `;`, whose last gives the result.

    In it, `%a`, `%b` and `%c` are the operands, `$T` is their type, `$R` is the result type, and
    `$i32` or `$float` is that type with as many elements. `#5` is a constant of such a type.
    """

    code: str
    result_type: str
    oracle: Callable
    is_close: Callable = int.__eq__


def get_width(type_name):
    return FLOAT_WIDTHS.get(type_name) or int(type_name[1:])


def get_padded_type(type_name):
    return f"i{-(-get_width(type_name) // 32) * 32}"


class ShaderWriter:
    def __init__(self, operand_type, length):
        """`length` is the number of elements of each vector, or 0 for scalars."""
        self.operand_type, self.length = operand_type, length
        self.lines = []

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def get_type(self, scalar):
        return f"<{self.length} x {scalar}>" if self.length else scalar

    def emit_slot(self, handle, slot_count, element, slot):
        """Returns the pointer to one of the `slot_count` slots of `element` of this thread."""
        first = self.emit(f"mul i32 %thread, {max(self.length, 1) * slot_count * SLOT_WORDS}")
        index = self.emit(f"add i32 {first}, {(element * slot_count + slot) * SLOT_WORDS}")
        call = f"@llvm.spv.resource.getpointer(%words {handle}, i32 {index})"
        return "ptr addrspace(11) " + self.emit(f"call ptr addrspace(11) {call}")

    def load_operand(self, slot):
        scalar, vector = self.operand_type, "poison"
        for element in range(max(self.length, 1)):
            value = self.emit(f"load {scalar}, {self.emit_slot('%in', 3, element, slot)}")
            if not self.length:
                return value
            operands = f"{self.get_type(scalar)} {vector}, {scalar} {value}, i32 {element}"
            vector = self.emit(f"insertelement {operands}")
        return vector

    def store_result(self, result, scalar, slot_count, slot):
        bits_type, padded_type = f"i{get_width(scalar)}", get_padded_type(scalar)
        for element in range(max(self.length, 1)):
            value = result
            if self.length:
                value = self.emit(f"extractelement {self.get_type(scalar)} {value}, i32 {element}")
            value = self.emit(f"bitcast {scalar} {value} to {bits_type}")
            if padded_type != bits_type:
                value = self.emit(f"zext {bits_type} {value} to {padded_type}")
            pointer = self.emit_slot("%out", slot_count, element, slot)
            self.lines.append(f"store {padded_type} {value}, {pointer}, align 4")

    def emit_operation(self, operation, slot):
        # Separate loads keep the optimiser from relating one operation to another.
        operands = {name: self.load_operand(index) for index, name in enumerate("abc")}
        code = operation.code.replace("$T", f"${self.operand_type}")
        code = code.replace("$R", f"${operation.result_type}")
        code = re.sub(r"\$(\w+)", lambda match: self.get_type(match[1]), code)
        scalar = re.compile(r"(<\d+ x (\w+)>[^#<]*)#([-\w.]+)")
        while self.length and scalar.search(code):
            code = scalar.sub(r"\1splat (\2 \3)", code)
        code = code.replace("#", "")
        code = re.sub(r"%(\w+)", lambda match: operands.get(match[1], f"%{match[1]}.{slot}"), code)
        *steps, last = code.split(";")
        self.lines += steps
        return self.emit(last)

    def write(self, operations):
        for slot, operation in enumerate(operations):
            result = self.emit_operation(operation, slot)
            self.store_result(result, operation.result_type, len(operations), slot)
        binding = "call %words @llvm.spv.resource.handlefrombinding"
        return "\n".join(
            [
                PREAMBLE,
                'define void @main() "hlsl.shader"="compute"',
                f'"hlsl.numthreads"="{GROUP_SIZE},1,1" {{',
                "%thread = call i32 @llvm.spv.thread.id.i32(i32 0)",
                f"%in = {binding}(i32 0, i32 0, i32 1, i32 0, ptr @name)",
                f"%out = {binding}(i32 0, i32 1, i32 1, i32 0, ptr @name)",
                *self.lines,
                "ret void }",
            ]
        )


def check_operations(operations, operand_type, length, triples, level):
    """Prints the first wrong result of each operation, and returns how many have one."""
    text = ShaderWriter(operand_type, length).write(operations)
    module = compile_text(text, level)
    batch = GROUP_SIZE * max(length, 1)
    triples = triples + triples[:1] * (-len(triples) % batch)
    slot_size = 4 * SLOT_WORDS
    encoded = b"".join(value.to_bytes(slot_size, "little") for row in triples for value in row)
    inputs = numpy.frombuffer(bytearray(encoded), "uint8")
    outputs = numpy.zeros((len(triples), len(operations), slot_size), "uint8")
    run_shader(module, [Descriptor(0, inputs), Descriptor(1, outputs)], len(triples) // batch)

    failure_count = 0
    for slot, operation in enumerate(operations):
        checked_count = 0
        for triple, output in zip(triples, outputs[:, slot], strict=True):
            expected = operation.oracle(*triple)
            if expected is None:
                continue
            checked_count += 1
            expected = int(expected) % 2 ** get_width(operation.result_type)
            actual = int.from_bytes(output.tobytes(), "little")
            if actual != expected and not operation.is_close(actual, expected):
                operands = ", ".join(map(hex, triple))
                print(
                    f"{length} x {operand_type} {level}: {operation.code} ({operation.result_type})"
                )
                print(f"  of {operands} gives {actual:#x}, expected {expected:#x}")
                failure_count += 1
                break
        assert checked_count, f"no operands are valid for {operation.code}"
    return failure_count


def parse_configuration(argument):
    """Returns the type, the vector length and the level in an argument such as `4xi8:O3`."""
    length, type_name, level = re.fullmatch(r"(?:(\d+)x)?(\w+):(O\d)", argument).groups()
    return type_name, int(length or 0), f"-{level}"
