"""Executes moves whose source or destination register is offset by a run-time index."""

import numpy as np

from .assembly import UnsupportedError


def offset_register(name, offset):
    return f"{name[0]}{int(name[1:]) + int(offset)}"


def move_indexed(state, instruction, index, indexes_source):
    destination, source = instruction.operands
    for offset in np.unique(index):
        register = destination.registers[0]
        if indexes_source:
            bits = state.read_register(offset_register(source.registers[0], offset))
        else:
            bits, register = state.read_bits(source), offset_register(register, offset)
        state.write_register(
            register, np.where(index == offset, bits, state.read_register(register))
        )


def execute_relative_move(state, instruction, side):
    move_indexed(state, instruction, state.read_register("m0"), indexes_source=side == "s")


def execute_index_mode(state, instruction, switch):
    """On gfx9 the index applies to every vector move until the mode is switched off."""
    state.index_mode = instruction.text.split()[-1] if switch == "on" else None
    if state.index_mode:
        state.write_register("m0", state.read_bits(instruction.operands[0]) & np.uint64(0xFF))


def execute_in_index_mode(state, instruction):
    if instruction.opcode != "v_mov_b32" or state.index_mode not in (
        "gpr_idx(SRC0)",
        "gpr_idx(DST)",
    ):
        raise UnsupportedError(f"index mode {state.index_mode}")
    move_indexed(state, instruction, state.read_register("m0"), "SRC0" in state.index_mode)


HANDLERS = {
    r"[sv]_movrel([sd])_b32": execute_relative_move,
    r"s_set_gpr_idx_(on|off)": execute_index_mode,
}
