"""Compares the GCN of the judge's straight-line functions with the interpreter's run of the source.

Prints each function whose stores differ, and the number of functions that were compared.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from Evaluators.gcn import Program

GRID_SIZE, BLOCK_SIZE = 2, 64


def run_command(*arguments):
    arguments = list(map(str, arguments))
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def generate_source(directory, seed, function_count):
    """Returns the path of the source, its two buffers, and `results` after its run."""
    options = ("--seed", seed, "--straight-line", function_count, "--save", directory)
    run_command("gpusafe-judge", "--print", *options)
    source = directory / f"seed{seed}.mlir"
    paths = [directory / f"{name}0.npy" for name in ("out", "in", "operands", "results")]
    options = ("--grid", GRID_SIZE, "--block", BLOCK_SIZE, "--save", directory)
    run_command("gpusafe", "run", source, *options, *paths[:2], 0, 0, 0, *paths[2:])
    return source, *map(np.load, [*paths[2:], directory / "arg6.npy"])


def find_mismatches(program, names, operands, initial, expected):
    """Yields a description of each function of `names` that stores a wrong byte."""
    memory = np.concatenate([operands, initial])
    results = memory[len(operands) :]
    # Each pointer is two registers.
    arguments = [0, 0, len(operands), 0, np.arange(GRID_SIZE * BLOCK_SIZE)]
    for name in names:
        was_right = results == expected
        previous = results.copy()
        program.call_function(name, arguments, global_memory=memory)
        offsets = np.flatnonzero((results != expected) & (was_right | (results != previous)))
        if offsets.size:
            offset = offsets[0]
            yield f"{name}: byte {offset} is {results[offset]:#x}, expected {expected[offset]:#x}"
            results[offsets] = expected[offsets]
    if (offsets := np.flatnonzero(results != expected)).size:
        yield f"byte {offsets[0]} is unchanged, expected {expected[offsets[0]]:#x}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="receives the generated files")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--function-count", type=int, default=50)
    parser.add_argument("--chips", nargs="+", default=["gfx942", "gfx1100"])
    options = parser.parse_args()
    source, *buffers = generate_source(options.directory, options.seed, options.function_count)
    names = [f"function{options.seed}_{index}" for index in range(options.function_count)]
    mismatch_count = 0
    for chip in options.chips:
        assembly = source.with_suffix(f".{chip}.s")
        run_command("gpusafe", "compile", source, "--target", chip, "--no-check", "-o", assembly)
        for mismatch in find_mismatches(Program(assembly.read_text()), names, *buffers):
            print(f"{chip}: {mismatch}")
            mismatch_count += 1
    print(f"{len(names)} functions, {len(options.chips)} chips, {mismatch_count} mismatches")
    sys.exit(mismatch_count != 0)


if __name__ == "__main__":
    main()
