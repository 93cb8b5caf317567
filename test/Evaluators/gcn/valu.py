"""Executes vector ALU instructions: operand modifiers, SDWA, op_sel, carries and lane masks."""

import re

import numpy as np

from . import numerics
from .assembly import UnsupportedError, parse_operand
from .numerics import decode, encode, get_mask
from .operations import OPERATIONS, Operation, classify_float, compare_values

U64 = np.uint64

# The offset and the width of each SDWA selection.
SELECTIONS = {"DWORD": (0, 32), "WORD_0": (0, 16), "WORD_1": (16, 16)} | {
    f"BYTE_{index}": (8 * index, 8) for index in range(4)
}
# The destination of these is also their last source.
ACCUMULATING = re.compile(r"v_(pk_)?(fmac|mac|dot\dc|dot2acc)_")
# gfx9 clears the high half of a 16-bit result's register, except for these. gfx10 never does.
PRESERVING_ON_GFX9 = re.compile(r"v_((mad|fma|div_fixup|\w+3)_[a-z]16|(add|sub)_i16|ashr_pk)")


def apply_sign_modifiers(bits, width, absolute, negate):
    sign = U64(1 << (width - 1))
    if absolute:
        bits = bits & ~sign
    return bits ^ sign if negate else bits


def read_source_bits(state, instruction, operand, index, kind, width):
    """Returns source number `index`, after its selection and its modifiers."""
    bits = state.read_bits(operand, kind, width)
    if selection := instruction.modifiers.get(f"src{index}_sel"):
        offset, size = SELECTIONS[selection]
        field = decode(bits >> U64(offset), "i" if operand.sign_extend else "u", size)
        bits = encode(field, "u", 32)
    elif operand.half is not None:
        bits = bits >> U64(16 * operand.half) & get_mask(16)
    elif width == 16 and instruction.get_flags("op_sel")[index]:
        bits = bits >> U64(16)
    return apply_sign_modifiers(bits, width, operand.absolute, operand.negate)


def read_sources(state, instruction, operands, types):
    if len(operands) != len(types):
        raise UnsupportedError(f"{len(operands)} sources, expected {len(types)}")
    return [
        decode(read_source_bits(state, instruction, operand, index, *type_), *type_)
        for index, (operand, type_) in enumerate(zip(operands, types, strict=True))
    ]


def encode_result(instruction, value, kind, width):
    """Applies the output modifiers to `value`, and returns its bits."""
    modifiers = instruction.modifiers
    if kind == "f" and ("mul" in modifiers or "div" in modifiers):
        value = value * int(modifiers.get("mul", 1)) / int(modifiers.get("div", 1))
    if "clamp" in modifiers:
        if kind == "f":
            value = np.where(value > 0, np.minimum(value, 1.0), 0.0)
        else:
            low = -(1 << (width - 1)) if kind == "i" else 0
            value = np.clip(value.astype(np.int64), low, low + (1 << width) - 1)
    return encode(value, kind, width)


def write_field(state, operand, bits, offset, size, preserve):
    field = (bits & get_mask(size)) << U64(offset)
    if preserve:
        field = field | state.read_bits(operand) & ~(get_mask(size) << U64(offset))
    state.write_bits(operand, field)


def write_result(state, instruction, bits, width):
    destination, modifiers = instruction.operands[0], instruction.modifiers
    if "dst_sel" in modifiers:
        if modifiers["dst_unused"] == "UNUSED_SEXT":
            raise UnsupportedError("dst_unused:UNUSED_SEXT")
        preserve = modifiers["dst_unused"] == "UNUSED_PRESERVE"
        write_field(state, destination, bits, *SELECTIONS[modifiers["dst_sel"]], preserve)
    elif destination.half is not None:
        write_field(state, destination, bits, 16 * destination.half, 16, preserve=True)
    elif width == 16:
        half = instruction.get_flags("op_sel")[min(len(instruction.operands) - 1, 3)]
        preserve = state.generation > 9 or PRESERVING_ON_GFX9.match(instruction.opcode)
        write_field(state, destination, bits, 16 * half, 16, preserve)
    else:
        state.write_bits(destination, bits, width)


def get_source_operands(instruction):
    destination, *sources = instruction.operands
    if ACCUMULATING.match(instruction.opcode):
        return [*sources, destination]
    # The carry of a 64-bit multiply-add is not modelled, as LLVM does not use it.
    return sources[1:] if re.match(r"v_mad_(co_)?[iu]64", instruction.opcode) else sources


def execute_elementwise(state, instruction, operation):
    operands = get_source_operands(instruction)
    value = operation.compute(*read_sources(state, instruction, operands, operation.source_types))
    bits = encode_result(instruction, value, *operation.result_type)
    write_result(state, instruction, bits, operation.result_type[1])


def execute_packed(state, instruction, operation):
    kind, width = operation.result_type
    result = U64(0)
    for half, (selection, negation) in enumerate([("op_sel", "neg_lo"), ("op_sel_hi", "neg_hi")]):
        sources = []
        for index, operand in enumerate(get_source_operands(instruction)):
            source_kind = operation.source_types[index][0]
            bits = state.read_bits(operand, source_kind, 2 * width if operand.registers else width)
            bits = bits >> U64(width * instruction.get_flags(selection, default=half)[index])
            # An integer operation ignores the negation.
            negate = kind == "f" and instruction.get_flags(negation)[index]
            sources.append(
                decode(apply_sign_modifiers(bits, width, False, negate), source_kind, width)
            )
        bits = encode_result(instruction, operation.compute(*sources), kind, width)
        result = result | bits << U64(width * half)
    state.write_bits(instruction.operands[0], result, 2 * width)


def execute_packed_move(state, instruction):
    destination, *sources = instruction.operands
    low, high = (
        state.read_bits(source, width=64 if source.registers else 32) >> U64(32 * half)
        for source, half in zip(sources, instruction.get_flags("op_sel"), strict=False)
    )
    state.write_bits(destination, low & get_mask(32) | high << U64(32), 64)


def execute_mixed_fma(state, instruction, variant):
    destination, *operands = instruction.operands
    sources = []
    for index, operand in enumerate(operands):
        width = 16 if instruction.get_flags("op_sel_hi")[index] else 32
        sources.append(
            decode(read_source_bits(state, instruction, operand, index, "f", width), "f", width)
        )
    value = numerics.round_float(numerics.compute_fma(*sources, 32), 32)
    if not variant:
        state.write_bits(destination, encode_result(instruction, value, "f", 32))
        return
    bits = encode_result(instruction, value, "f", 16)
    write_field(state, destination, bits, 16 * (variant == "hi"), 16, preserve=True)


def execute_comparison(state, instruction, writes_exec, predicate, kind, width):
    operands, width = instruction.operands, int(width)
    if predicate == "class":
        bits = read_source_bits(state, instruction, operands[-2], 0, "f", width)
        classes = read_source_bits(state, instruction, operands[-1], 1, "u", 32)
        lanes = (classes >> classify_float(bits, width) & U64(1)).astype(bool)
    else:
        sources = read_sources(state, instruction, operands[-2:], [(kind, width)] * 2)
        lanes = compare_values(predicate, kind, *sources)
    if len(operands) == 3:
        state.write_lane_mask(operands[0], lanes)
    if writes_exec:
        state.write_lane_mask(parse_operand("exec"), lanes)


def execute_select(state, instruction, width):
    _, *operands = instruction.operands
    condition = operands[2] if len(operands) == 3 else parse_operand("vcc")
    if_false, if_true = read_sources(state, instruction, operands[:2], [("u", int(width))] * 2)
    result = np.where(state.read_lane_mask(condition), if_true, if_false)
    write_result(state, instruction, result, int(width))


def execute_carry(state, instruction, name, is_reversed):
    _, carry_out, *operands = instruction.operands
    a, b = read_sources(state, instruction, operands[:2], [("u", 32)] * 2)
    if is_reversed:
        a, b = b, a
    if len(operands) == 3:
        b = b + state.read_lane_mask(operands[2]).astype(U64)
    value = a + b if name == "add" else a - b
    write_result(state, instruction, encode_result(instruction, value, "u", 32), 32)
    state.write_lane_mask(carry_out, value > get_mask(32))


def execute_truth_table(state, instruction, width):
    def compute(a, b, c):
        table, result = int(instruction.modifiers.get("bitop3", "0"), 0), np.zeros_like(a)
        for row in range(8):
            if table >> row & 1:
                result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (
                    c if row & 1 else ~c
                )
        return result

    type_ = ("u", int(width))
    execute_elementwise(state, instruction, Operation(type_, [type_] * 3, compute))


def execute_mixed_sign_dot(state, instruction, count):
    """neg_lo says which of the two vectors is signed."""

    def compute(a, b, accumulator):
        width, is_signed = 32 // int(count), instruction.get_flags("neg_lo")
        for shift in map(U64, range(0, 32, width)):
            left = decode(a >> shift, "ui"[is_signed[0]], width).astype(np.int64)
            right = decode(b >> shift, "ui"[is_signed[1]], width).astype(np.int64)
            accumulator = accumulator + left * right
        return accumulator

    types = [("u", 32), ("u", 32), ("i", 32)]
    execute_elementwise(state, instruction, Operation(("i", 32), types, compute))


def execute_division_scale(state, instruction, width):
    destination, is_scaled, source, *_ = instruction.operands
    bits = read_source_bits(state, instruction, source, 0, "f", int(width))
    state.write_bits(destination, bits, int(width))
    state.write_lane_mask(is_scaled, False)


def execute_read_lane(state, instruction, reads_first):
    destination, source, *lane = instruction.operands
    if reads_first:
        index = state.get_active_lanes().argmax(axis=1)[:, None]
    else:
        index = (state.read_bits(lane[0]) % U64(state.wave_size)).astype(np.int64)
    bits = np.broadcast_to(state.read_bits(source), state.get_shape("v"))
    index = np.broadcast_to(index, state.get_shape("s"))
    state.write_bits(destination, np.take_along_axis(bits, index, axis=1))


def execute_write_lane(state, instruction):
    destination, source, lane = instruction.operands
    is_selected = state.lane_indices == state.read_bits(lane) % U64(state.wave_size)
    bits = np.where(is_selected, state.read_bits(source), state.read_bits(destination))
    state.write_register(destination.registers[0], bits, ignore_exec=True)


def execute_masked_count(state, instruction, half):
    destination, mask, addend = instruction.operands
    lower_lanes = ((U64(1) << state.lane_indices) - U64(1)) >> U64(32 * (half == "hi"))
    count = numerics.count_ones(state.read_bits(mask) & lower_lanes & get_mask(32))
    state.write_bits(destination, count + state.read_bits(addend))


def execute_swap(state, instruction, width):
    first, second = instruction.operands
    values = read_sources(state, instruction, [second, first], [("u", int(width))] * 2)
    for operand, bits in zip([first, second], values, strict=True):
        write_field(state, operand, bits, 16 * (operand.half or 0), int(width), preserve=True)


# Each handler also takes the groups of its pattern.
HANDLERS = {
    r"v_pk_mov_b32": execute_packed_move,
    r"v_fma_mix(lo|hi)?_f(?:16|32)": execute_mixed_fma,
    r"v_cmp(x?)_([a-z]+)_([fiu])(\d+)": execute_comparison,
    r"v_cndmask_b(\d+)": execute_select,
    r"v_(add|sub)[cb]?(rev)?_co(?:_ci)?_u32": execute_carry,
    r"v_bitop3_b(\d+)": execute_truth_table,
    r"v_dot(\d)_i32_iu\d": execute_mixed_sign_dot,
    r"v_div_scale_f(\d+)": execute_division_scale,
    r"v_read(first)?lane_b32": execute_read_lane,
    r"v_writelane_b32": execute_write_lane,
    r"v_mbcnt_(lo|hi)_u32_b32": execute_masked_count,
    r"v_swap_b(\d+)": execute_swap,
}


def execute_generic(state, instruction, is_packed, name):
    if name not in OPERATIONS:
        raise UnsupportedError("unknown opcode")
    (execute_packed if is_packed else execute_elementwise)(state, instruction, OPERATIONS[name])


HANDLERS[r"v_(pk_)?(\w+)"] = execute_generic
