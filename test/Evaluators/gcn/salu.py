"""Executes scalar ALU instructions, with their effect on SCC and EXEC."""

import re

import numpy as np

from .assembly import UnsupportedError, parse_operand
from .numerics import decode, encode, get_mask, to_signed
from .operations import OPERATIONS, compare_values, extract_bit_field

U64 = np.uint64

# These set SCC if their result is not zero.
TESTS_RESULT = re.compile(r"(n?and|n?or|xn?or|andn2|orn2|not|lshl|lshr|ashr|bcnt[01]|abs|absdiff)_")


def set_condition(state, condition):
    state.write_register("scc", condition.astype(U64))


def read_value(state, operand, kind, width):
    return decode(state.read_bits(operand, kind, width), kind, width)


def execute_sum(state, instruction, name, takes_carry, kind):
    destination, *operands = instruction.operands
    a, b = (read_value(state, operand, kind, 32) for operand in operands)
    if takes_carry:
        b = b + state.read_register("scc")
    value = a + b if name == "add" else a - b
    state.write_bits(destination, encode(value, kind, 32))
    set_condition(state, value != decode(value.astype(U64), kind, 32))


def execute_shifted_sum(state, instruction, amount):
    destination, a, b = instruction.operands
    value = (state.read_bits(a) << U64(amount)) + state.read_bits(b)
    state.write_bits(destination, value)
    set_condition(state, value > get_mask(32))


def execute_with_immediate(state, instruction, name):
    destination, immediate = instruction.operands
    a, b = read_value(state, destination, "i", 32), read_value(state, immediate, "i", 16)
    value = a + b if name == "add" else a * b
    state.write_bits(destination, encode(value, "i", 32))
    if name == "add":
        set_condition(state, value != to_signed(value.astype(U64), 32))


def execute_comparison(state, instruction, has_immediate, predicate, kind, width):
    a = read_value(state, instruction.operands[0], kind, int(width))
    b = read_value(state, instruction.operands[1], kind, 16 if has_immediate else int(width))
    set_condition(state, compare_values(predicate, kind, a, b))


def execute_bit_test(state, instruction, expected, width):
    value, index = instruction.operands
    bits = state.read_bits(value, width=int(width)) >> state.read_bits(index) % U64(width)
    set_condition(state, bits & U64(1) == int(expected))


def execute_bit_set(state, instruction, bit, width):
    destination, index = instruction.operands
    bits = state.read_bits(destination, width=int(width))
    mask = U64(1) << state.read_bits(index) % U64(width)
    state.write_bits(destination, bits | mask if bit == "1" else bits & ~mask, int(width))


def execute_select(state, instruction, width):
    destination, *operands = instruction.operands
    if_true, if_false = (state.read_bits(operand, width=int(width)) for operand in operands)
    state.write_bits(
        destination, np.where(state.read_register("scc"), if_true, if_false), int(width)
    )


def execute_bit_field(state, instruction, kind, width):
    destination, source, descriptor = instruction.operands
    field = state.read_bits(descriptor)
    value = read_value(state, source, kind, int(width))
    value = extract_bit_field(value, field % U64(width), field >> U64(16) & U64(0x7F))
    state.write_bits(destination, encode(value, kind, int(width)), int(width))
    set_condition(state, value != 0)


def execute_save_exec(state, instruction, name, width):
    destination, source = instruction.operands
    exec_operand, width = parse_operand("exec"), int(width)
    saved = state.read_bits(exec_operand, width=width)
    bits = OPERATIONS[f"{name}_b{width}"].compute(state.read_bits(source, width=width), saved)
    state.write_bits(destination, saved, width)
    state.write_bits(exec_operand, bits, width)
    set_condition(state, bits & get_mask(width) != 0)


def execute_generic(state, instruction, name):
    if name not in OPERATIONS:
        raise UnsupportedError("unknown opcode")
    operation, (destination, *operands) = OPERATIONS[name], instruction.operands
    if name.startswith("fmac"):
        operands.append(destination)
    sources = [
        read_value(state, operand, *type_)
        for operand, type_ in zip(operands, operation.source_types, strict=True)
    ]
    bits = encode(operation.compute(*sources), *operation.result_type)
    state.write_bits(destination, bits, operation.result_type[1])
    if TESTS_RESULT.match(name):
        set_condition(state, bits != 0)
    elif re.fullmatch(r"(min|max)_[iu]32", name):
        set_condition(state, compare_values("lt" if "min" in name else "ge", "i", *sources))


# Each handler also takes the groups of its pattern.
HANDLERS = {
    r"s_(add|sub)(?:_co)?(c|b|_ci)?_([iu])32": execute_sum,
    r"s_lshl(\d)_add_u32": execute_shifted_sum,
    r"s_(add|mul)k(?:_co)?_i32": execute_with_immediate,
    r"s_cmp(k?)_([a-z]+)_([fiu])(\d+)": execute_comparison,
    r"s_bitcmp([01])_b(\d+)": execute_bit_test,
    r"s_bitset([01])_b(\d+)": execute_bit_set,
    r"s_cselect_b(\d+)": execute_select,
    r"s_bfe_([iu])(\d+)": execute_bit_field,
    r"s_(\w+)_saveexec_b(\d+)": execute_save_exec,
    r"s_(\w+)": execute_generic,
}
