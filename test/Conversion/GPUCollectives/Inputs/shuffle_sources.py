"""Lowers `gpu.shuffle` for many widths and offsets, and checks the lane that each thread reads."""

import itertools
import operator
import subprocess
import sys
from pathlib import Path

import numpy as np

SOURCE_LANE_FUNCTIONS = {
    "xor": operator.xor,
    "up": operator.sub,
    "down": operator.add,
    "idx": lambda _, offset: offset,
}
OFFSETS = (0, 1, 5, 31, 32, 33, 64, 2**32 - 1)
WIDTHS = (1, 3, 8, 12, 24, 32, 40, 64)
TARGETS = (("sm_90", 32), ("gfx942", 64), ("gfx950", 64), ("gfx1100", 32), ("gfx1100", 64))


def generate_kernel(target, cases):
    """Each case stores the lane that it read, or -1. Adding `%zero` makes an operand dynamic."""
    memref = f"memref<{len(cases)}x64xi32>"
    body = []
    for n, (mode, offset, width, is_dynamic) in enumerate(cases):
        operands = (
            f"%dynamic_offset{n}, %dynamic_width{n}" if is_dynamic else f"%offset{n}, %width{n}"
        )
        body.append(f"""
          %offset{n} = arith.constant {offset} : i32
          %width{n} = arith.constant {width} : i32
          %dynamic_offset{n} = arith.addi %offset{n}, %zero : i32
          %dynamic_width{n} = arith.addi %width{n}, %zero : i32
          %v{n}, %valid{n} = gpu.shuffle {mode} %lane_id, {operands} : i32
          %r{n} = arith.select %valid{n}, %v{n}, %invalid : i32
          %n{n} = arith.constant {n} : index
          memref.store %r{n}, %out[%n{n}, %lane] : {memref}""")
    return f"""gpu.module @kernels {target} {{
        gpu.func @k(%out: {memref}, %zero: i32) kernel {{
          %invalid = arith.constant -1 : i32
          %lane = gpu.thread_id x
          %lane_id = arith.index_castui %lane : index to i32
          {"".join(body)}
          gpu.return
        }}
    }}"""


def check_target(directory, chip, subgroup_size):
    widths = [width for width in WIDTHS if width <= subgroup_size]
    cases = list(itertools.product(SOURCE_LANE_FUNCTIONS, OFFSETS, widths, (False, True)))
    target = f'[#rocdl.target<chip = "{chip}", features = "+wavefrontsize64">]' * (
        subgroup_size == 64
    )
    source, lowered, array = (directory / name for name in ("k.mlir", "k.ll", "in.npy"))
    source.write_text(generate_kernel(target, cases))
    np.save(array, np.zeros((len(cases), 64), np.int32))
    command = ["gpusafe", "compile", source, "--target", chip, "--emit", "llvm", "-o", lowered]
    subprocess.run(command, check=True)
    for version in (source, lowered):
        sizes = ["--grid=1", f"--block={subgroup_size}"]
        subprocess.run(
            ["gpusafe", "run", version, *sizes, "--save", directory, array, "0"], check=True
        )
        for case, row in zip(cases, np.load(directory / "arg0.npy"), strict=True):
            mode, offset, width, _ = case
            sources = [
                SOURCE_LANE_FUNCTIONS[mode](lane, offset) if lane < width else -1
                for lane in range(subgroup_size)
            ]
            expected = [lane if 0 <= lane < width else -1 for lane in sources]
            actual = row[:subgroup_size].tolist()
            assert actual == expected, f"{version} for {chip}, case {case}: {actual} != {expected}"


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for name, size in TARGETS:
        check_target(Path(sys.argv[1]), name, size)
