"""Runs a function of an assembly file, with LLVM's calling convention for device functions."""

import re
from functools import cache

import numpy as np

from . import indexing, memory, salu, valu
from .assembly import UnsupportedError, parse_function, parse_operand, split_functions
from .state import State

HANDLERS = indexing.HANDLERS | valu.HANDLERS | salu.HANDLERS | memory.HANDLERS
MAX_STEP_COUNT = 50_000


@cache
def find_handler(opcode):
    for pattern, handler in HANDLERS.items():
        if match := re.fullmatch(pattern, opcode):
            return handler, match.groups()
    raise UnsupportedError("unknown opcode")


def execute_instruction(state, instruction):
    if "dpp" in instruction.opcode:
        raise UnsupportedError("DPP")
    if state.index_mode and instruction.opcode.startswith("v_"):
        indexing.execute_in_index_mode(state, instruction)
        return
    handler, groups = find_handler(instruction.opcode)
    if not instruction.second:
        handler(state, instruction, *groups)
        return
    # Both halves of a VOPD pair read their sources before either writes.
    destination = instruction.operands[0].registers[0]
    previous = state.read_register(destination)
    handler(state, instruction, *groups)
    result, state.registers[destination] = state.registers[destination], previous
    execute_instruction(state, instruction.second)
    state.registers[destination] = result


def evaluate_branch(state, opcode):
    """Returns whether each wave takes the branch."""
    if opcode == "s_branch":
        return np.ones(len(state.wave_indices), bool)
    match = re.fullmatch(r"s_cbranch_(scc|vcc|exec)(0|z|1|nz)", opcode)
    if not match:
        raise UnsupportedError("unknown branch")
    width = 32 if match[1] == "scc" else state.wave_size
    is_zero = state.read_bits(parse_operand(match[1]), width=width)[:, 0] == 0
    return is_zero if match[2] in ("0", "z") else ~is_zero


def run_waves(initial, instructions, labels):
    """Yields states at the function's return. Waves that branch differently continue apart."""
    pending = [initial]
    while pending:
        state = pending.pop()
        for _ in range(MAX_STEP_COUNT):
            if state.program_counter == len(instructions):
                raise RuntimeError("execution passed the function's last instruction")
            instruction = instructions[state.program_counter]
            state.program_counter += 1
            if instruction.opcode == "s_setpc_b64":
                break
            try:
                if "branch" not in instruction.opcode:
                    execute_instruction(state, instruction)
                    continue
                is_taken = evaluate_branch(state, instruction.opcode)
            except UnsupportedError as error:
                raise UnsupportedError(f"{instruction.text}: {error}") from None
            if is_taken.any():
                if not is_taken.all():
                    pending.append(state.select_waves(~is_taken))
                    state = state.select_waves(is_taken)
                state.program_counter = labels[instruction.operands[0].text]
        else:
            raise RuntimeError(f"the function did not return within {MAX_STEP_COUNT} steps")
        yield state


class Program:
    """An assembly file. Its chip comes from the .amdgcn_target directive."""

    def __init__(self, text, wave_size=None):
        target = re.search(r'\.amdgcn_target ".*--gfx(\d+)(\w\w)\b', text)
        if not target:
            raise UnsupportedError("the assembly has no .amdgcn_target directive")
        self.generation = int(target[1])
        self.wave_size = wave_size or (64 if self.generation <= 9 else 32)
        self.has_flat_scratch = self.generation >= 11 or target[1] + target[2] in ("942", "950")
        self.functions = split_functions(text)

    def call_function(self, name, arguments, result_count=1, *, inreg=False, global_memory=None):
        """Returns v0, v1, ... as uint32 arrays, with one element for each input.

        Each of `arguments` is an integer or an array with the 32 bits of one register. Each input
        runs in a lane of its own or, if the parameters are `inreg`, in a wave of its own.
        `global_memory` is a uint8 array that pointers index, and that stores modify.
        """
        columns = [np.atleast_1d(argument).astype(np.uint64) for argument in arguments]
        input_count = max(map(len, columns), default=1)
        inputs_per_wave = 1 if inreg else self.wave_size
        wave_count = -(-input_count // inputs_per_wave)
        state = State(self.generation, self.wave_size, wave_count, global_memory)
        for index, column in enumerate(columns):
            bits = np.resize(column, (wave_count, inputs_per_wave))
            for register in self.get_argument_registers(index, inreg):
                state.write_register(register, bits, ignore_exec=True)
        all_lanes = np.uint64((1 << self.wave_size) - 1)
        state.write_bits(parse_operand("exec"), all_lanes, 64)
        state.write_register("s32", np.uint64(0))  # the stack pointer

        results = np.zeros((result_count, wave_count, inputs_per_wave), np.uint32)
        with np.errstate(all="ignore"):
            for final in run_waves(state, *parse_function(self.functions[name])):
                for index, result in enumerate(results):
                    bits = final.read_register(f"v{index}")
                    result[final.wave_indices] = bits[:, :inputs_per_wave]
        return list(results.reshape(result_count, -1)[:, :input_count])

    def get_argument_registers(self, index, inreg):
        """Scalar arguments follow the scratch descriptor, and skip s4 to s15 in a function that has
        all implicit inputs. A function with only some of those is not supported."""
        if not inreg:
            return [f"v{index}"]
        number = index + (0 if self.has_flat_scratch else 4)
        if number > 15:
            raise UnsupportedError(f"scalar argument {index} has no fixed register")
        return [f"s{number}"] + ([f"s{number + 12}"] if number >= 4 else [])
