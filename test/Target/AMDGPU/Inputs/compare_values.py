"""Compiles a module for each chip and level, and compares the values of its GCN with the oracle's.

Each function has scalar parameters and a scalar result of at most 64 bits.
"""

import argparse
import contextlib
import math
import random
import subprocess
import sys
from pathlib import Path

import ir_oracle
from Evaluators.gcn import Program

# Without --chips, -O0 is tested on one chip of each register model only.
CHIPS_AT_O0 = ["gfx950", "gfx1100"]
CHIPS = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
BOUNDARY_FLOATS = [
    0.0,
    0.0,
    0.5,
    1.0,
    1.0,
    2.0,
    3.5,
    255.0,
    1e-7,
    1e-40,
    65504.0,
    math.inf,
    math.nan,
]
PIPELINES = {
    "gpusafe": "gpusafe compile {file} --target {chip} -O{level}",
    "emit-llvm": "gpusafe compile {file} --target {chip} -O{level} --emit llvm | llc -mcpu={chip}",
    "stock": "llc -mtriple=amdgcn-amd-amdhsa -mcpu={chip} -O{level} {file} -o -",
}


def generate_bits(generator, type_):
    """Returns random bits, most of which are near a boundary of some integer or float type."""
    choice = generator.randrange(8)
    if choice < 2:
        return generator.getrandbits(type_.width)
    if type_.is_float:
        magnitude = generator.choice(BOUNDARY_FLOATS) if choice < 6 else generator.uniform(0, 9)
        return type_.encode(generator.choice([1, -1]) * magnitude)
    if choice < 4:
        bytes_ = generator.choices([0, 0, 1, 0x3C, 0x7F, 0x80, 0xFF, 0xFF], k=8)
        return type_.encode(int.from_bytes(bytes(bytes_), "little"))
    power = 1 << generator.choice([0, 0, 1, 7, 8, 15, 16, 23, 24, 31, 32, 63])
    return type_.encode(generator.choice([1, -1]) * power + generator.choice([-1, 0, 0, 1]))


def compute_expected(function, input_count):
    """Returns pairs of arguments and the lanes of their result, for inputs that have one result."""
    generator, pairs = random.Random(function.name), []
    types = [type_ for type_, _ in function.parameters]
    inputs = [[generate_bits(generator, type_) for type_ in types] for _ in range(input_count)]
    for arguments in function.inputs + inputs:
        with contextlib.suppress(ir_oracle.UnspecifiedError):
            pairs.append((arguments, function.evaluate(arguments)))
    return pairs


def find_mismatch(program, function, pairs):
    """Returns a description of the first input of `pairs` whose result is wrong, or None."""
    registers = [
        [arguments[index] >> shift & 0xFFFFFFFF for arguments, _ in pairs]
        for index, (type_, _) in enumerate(function.parameters)
        for shift in range(0, type_.width, 32)
    ]
    result_type = function.result_type
    low, high = program.call_function(function.name, registers, 2, inreg=function.inreg)
    for (arguments, (expected,)), *words in zip(pairs, low.tolist(), high.tolist(), strict=True):
        (actual,) = result_type.split_lanes(words[0] | words[1] << 32)
        if actual != expected and not all(
            math.isnan(result_type.decode(x)) for x in (actual, expected)
        ):
            call = f"{function.name}({', '.join(map(hex, arguments))})"
            return f"{call} = {actual:#x}, expected {expected:#x}"
    return None


def compile_module(pipeline, file, chip, level):
    command = PIPELINES[pipeline].format(file='"$0"', chip=chip, level=level)
    command = ["bash", "-o", "pipefail", "-c", command, file]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--chips", nargs="+")
    parser.add_argument("--levels", nargs="+", default=["0", "3"])
    parser.add_argument("--pipeline", choices=PIPELINES, default="gpusafe")
    parser.add_argument("--input-count", type=int, default=60)
    options = parser.parse_args()
    functions = ir_oracle.parse_module(Path(options.file).read_text())
    cases = [(function, compute_expected(function, options.input_count)) for function in functions]
    cases = [(function, pairs) for function, pairs in cases if pairs]
    if len(cases) <= len(functions) * 0.8:
        sys.exit(f"only {len(cases)} of {len(functions)} functions have an input with a result")
    failure_count = 0
    for level in options.levels:
        for chip in options.chips or (CHIPS_AT_O0 if level == "0" else CHIPS):
            program = Program(compile_module(options.pipeline, options.file, chip, level))
            for function, pairs in cases:
                if mismatch := find_mismatch(program, function, pairs):
                    print(f"{chip} -O{level}: {mismatch}")
                    failure_count += 1
    sys.exit(failure_count > 0)


if __name__ == "__main__":
    main()
