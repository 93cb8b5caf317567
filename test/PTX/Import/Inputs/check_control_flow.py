"""Runs random control-flow graphs as PTX, and compares the registers with a direct evaluation.

The registers address a table in shared memory at the end, so that they also pass through the
recovery of pointers. Each block uses up fuel, which makes every cycle terminate.

Usage: check_control_flow.py DIRECTORY [SEED]
"""

import random
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

FUNCTION_COUNT, THREAD_COUNT, REGISTER_COUNT, FUEL = 120, 32, 5, 12
TABLES = ("first_table", "second_table")


def draw_statement(rng):
    """Returns a guard, which tests a bit of a register, an operation and three registers."""
    guard = rng.choice([None, (rng.randrange(REGISTER_COUNT), rng.randrange(3), rng.randrange(2))])
    operation = rng.choice(["mov", "add", "mad", "swap", "load", "advance", "point", "copy"])
    return guard, operation, *(rng.randrange(REGISTER_COUNT) for _ in range(3))


def draw_blocks(rng):
    """Each block has statements, the register that selects its successor, and the successors."""
    count = rng.randint(1, 8)
    return [
        (
            [draw_statement(rng) for _ in range(rng.randrange(5))],
            rng.randrange(REGISTER_COUNT),
            [rng.randrange(count + 1) for _ in range(rng.choice([1, 2, 2, 4]))],
        )
        for _ in range(count)
    ]


def format_statement(guard, operation, d, a, b):
    prefix, lines = "", []
    if guard:
        lines = [f"and.b32 t, %r{guard[0]}, {1 << guard[1]}; setp.ne.u32 p, t, 0;"]
        prefix = "@p " if guard[2] else "@!p "
    instructions = {
        "mov": [f"mov.u32 %r{d}, %r{a}"],
        "add": [f"add.u32 %r{d}, %r{a}, {b + 1}"],
        "mad": [f"mad.lo.u32 %r{d}, %r{a}, 3, %r{b}"],
        "swap": [f"mov.u32 t, %r{d}", f"mov.u32 %r{d}, %r{a}", f"mov.u32 %r{a}, t"],
        "load": [f"ld.shared.u32 %r{d}, [%a{a % 2}+{4 * b}]"],
        "advance": [f"add.u32 %a{d % 2}, %a{d % 2}, 4"],
        "point": [f"mov.u32 %a{d % 2}, {TABLES[a // 4]}"],
        "copy": [f"mov.u32 %a{d % 2}, %a{a % 2}"],
    }[operation]
    return ["{ .reg .b32 t;", *lines, *(f"{prefix}{text};" for text in instructions), "}"]


def format_function(name, blocks):
    lines = [f".func (.reg .b32 hash) {name}(.reg .b32 seed) {{"]
    lines += [f".reg .b32 %r<{REGISTER_COUNT}>, %a<2>, t, fuel; .reg .pred p;"]
    lines += [f"mad.lo.u32 %r{i}, seed, {i + 1}, {i};" for i in range(REGISTER_COUNT)]
    lines += [f"mov.u32 fuel, {FUEL}; mov.u32 %a0, {TABLES[0]}; mov.u32 %a1, {TABLES[0]};"]
    for index, (statements, selector, targets) in enumerate(blocks):
        lines += [f"block{index}:", "sub.u32 fuel, fuel, 1; setp.eq.u32 p, fuel, 0;"]
        lines += [f"@p bra block{len(blocks)};"]
        for statement in statements:
            lines += format_statement(*statement)
        labels = [f"block{target}" for target in targets]
        lines += [f"and.b32 t, %r{selector}, {len(targets) - 1};"]
        if len(targets) > 2:
            lines += [f"list{index}: .branchtargets {', '.join(labels)}; brx.idx t, list{index};"]
        else:
            lines += [f"setp.eq.u32 p, t, 0; @p bra {labels[0]}; bra {labels[-1]};"]
    lines += [f"block{len(blocks)}:", "ld.shared.u32 hash, [%a0];"]
    lines += [f"mad.lo.u32 hash, hash, 31, %r{i};" for i in range(REGISTER_COUNT)]
    return "\n".join([*lines, "ret;", "}"])


def evaluate(blocks, seed):
    """An address is the value that the table holds there."""
    registers = [seed * (i + 1) + i for i in range(REGISTER_COUNT)]
    addresses, index = [0, 0], 0
    for _ in range(FUEL - 1):
        if index == len(blocks):
            break
        statements, selector, targets = blocks[index]
        for guard, operation, d, a, b in statements:
            if guard and registers[guard[0]] >> guard[1] & 1 != guard[2]:
                continue
            if operation == "swap":
                registers[d], registers[a] = registers[a], registers[d]
            elif operation in ("advance", "point", "copy"):
                sources = {"advance": addresses[d % 2] + 1, "point": 1000 * (a // 4)}
                addresses[d % 2] = sources.get(operation, addresses[a % 2])
            else:
                registers[d] = {
                    "mov": registers[a],
                    "add": registers[a] + b + 1,
                    "mad": registers[a] * 3 + registers[b],
                    "load": addresses[a % 2] + b,
                }[operation] % 2**32
        index = targets[registers[selector] % len(targets)]
    result = addresses[0]
    for value in registers:
        result = (result * 31 + value) % 2**32
    return result


def format_module(functions):
    lines = [".version 8.0", ".target sm_80", ".address_size 64"]
    lines += [f".shared .u32 {table}[64];" for table in TABLES]
    lines += [format_function(f"graph{i}", blocks) for i, blocks in enumerate(functions)]
    lines += [".entry graphs(.param .u64 results) {", ".reg .b32 x, t, address; .reg .b64 row;"]
    lines += ["mov.u32 x, %tid.x; ld.param.u64 row, [results]; mad.wide.u32 row, x, 4, row;"]
    for index, table in enumerate(TABLES):
        lines += [f"mov.u32 address, {table}; mad.lo.u32 address, x, 4, address;"]
        for start in (0, 32):
            lines += [
                f"add.u32 t, x, {1000 * index + start}; st.shared.u32 [address+{4 * start}], t;"
            ]
    lines += ["bar.sync 0;"]
    for i in range(len(functions)):
        lines += [f"call (t), graph{i}, (x); st.global.u32 [row+{4 * THREAD_COUNT * i}], t;"]
    return "\n".join([*lines, "}", ""])


def main():
    path = Path(sys.argv[1]) / "graphs.ptx"
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = random.Random(int(sys.argv[2]) if sys.argv[2:] else 0)
    functions = [draw_blocks(rng) for _ in range(FUNCTION_COUNT)]
    path.write_text(format_module(functions))
    results = np.zeros((FUNCTION_COUNT, THREAD_COUNT), np.uint32)
    [results] = run_kernel(path, "--grid=1", f"--block={THREAD_COUNT}", results)
    for index, (blocks, actual) in enumerate(zip(functions, results.tolist(), strict=True)):
        expected = [evaluate(blocks, seed) for seed in range(THREAD_COUNT)]
        assert actual == expected, f"graph{index} of {path}: expected {expected}, got {actual}"


if __name__ == "__main__":
    main()
