"""Executes loads and stores of scratch memory, and of global memory through any pointer."""

import numpy as np

from .assembly import UnsupportedError
from .numerics import decode, encode
from .valu import write_field

U64 = np.uint64

BYTE_COUNTS = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}


def get_address(state, instruction, segment, operands):
    address = np.full(state.get_shape("v"), int(instruction.modifiers.get("offset", "0"), 0))
    if segment == "buffer":
        # The descriptor is that of scratch, whose scalar offset counts the bytes of all lanes.
        vector_offset, _, scalar_offset = operands
        address += state.read_bits(scalar_offset).astype(np.int64) // state.wave_size
        operands = [vector_offset]
    for operand in operands:
        if operand.text != "off":
            address += state.read_bits(operand, width=32 * len(operand.registers)).astype(np.int64)
    return address


def load_byte(state, segment, address):
    active, result = state.get_active_lanes(), np.zeros(address.shape, U64)
    if segment in ("global", "flat"):
        result[active] = state.memory[address[active]]
        return result
    for each in np.unique(address[active]):
        result = np.where(address == each, state.scratch.get(each, U64(0xA5)), result)
    return result


def store_byte(state, segment, address, byte):
    active = state.get_active_lanes()
    if segment in ("global", "flat"):
        state.memory[address[active]] = np.broadcast_to(byte, address.shape)[active]
        return
    for each in np.unique(address[active]):
        previous = state.scratch.get(each, U64(0xA5))
        state.scratch[each] = np.where(active & (address == each), byte, previous)


def execute_access(state, instruction, segment, direction, suffix):
    parts = suffix.split("_")
    is_half, is_high = "d16" in parts, "hi" in parts
    (size,) = (part for part in parts if part not in ("d16", "hi"))
    if size[1:].isdigit():
        byte_count = int(size[1:]) // 8
    elif (byte_count := BYTE_COUNTS.get(size) or BYTE_COUNTS.get(size[1:])) is None:
        raise UnsupportedError(f"access size {size}")
    operands = list(instruction.operands)
    data = operands.pop(1 if direction == "store" and segment != "buffer" else 0)
    address = get_address(state, instruction, segment, operands)
    offset, word_size = 16 * (is_high or data.half == 1), min(byte_count, 4)
    for index, register in enumerate(data.registers):
        addresses = [address + 4 * index + byte for byte in range(word_size)]
        if direction == "store":
            for byte, each in enumerate(addresses):
                bits = state.read_register(register) >> U64(offset + 8 * byte) & U64(0xFF)
                store_byte(state, segment, each, bits)
            continue
        bits = sum(
            load_byte(state, segment, each) << U64(8 * i) for i, each in enumerate(addresses)
        )
        if size in ("sbyte", "sshort", "i8", "i16"):
            bits = encode(decode(bits, "i", 8 * word_size), "u", 32)
        if is_half:
            write_field(state, data, bits, offset, 16, preserve=True)
        else:
            state.write_register(register, bits)


HANDLERS = {r"(scratch|buffer|global|flat)_(load|store)_(\w+)": execute_access}
