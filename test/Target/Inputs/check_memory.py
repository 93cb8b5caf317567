"""Compiles LLVM IR, runs its functions, and checks the memory that they leave.

    check_memory.py --output-directory DIRECTORY FILE... --run TARGET:LEVEL...
                    [--stock opt|llc] [--assertions FILE]

Each function takes one pointer. An assertion names the function, and gives the first elements of
the buffer before and after the call, as Python lists of u8, u16, u32 or u64:

    ; MEMORY: add_first_two u32 [1, 2] -> u32 [3, 2]

The rest of the buffer starts as zero. Code for x86-64 runs natively, PTX with `gpusafe run`, and
GCN in its evaluator. All files are compiled as one module.

With `--stock`, the code comes from `llc`, or from `opt` and then `llc`, and the script succeeds
only if each of the runs violates an assertion.
"""

import argparse
import ctypes
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.ptx_runner import Call, KernelReport, Module, Pointer

BUFFER_SIZE = 4096
BUFFER_ALIGNMENT = 256
ASSERTION_PATTERN = re.compile(r"; MEMORY: (\w+) u(\d+) (.*) -> u(\d+) (.*)")
TRIPLES = {"sm_": "nvptx64-nvidia-cuda", "gfx": "amdgcn-amd-amdhsa"}


@dataclass(frozen=True)
class Assertion:
    line: str
    function: str
    initial: bytes
    expected: bytes


def encode_elements(width, expression):
    values = eval(expression, {})
    return b"".join((value % 2**width).to_bytes(width // 8, "little") for value in values)


def parse_assertions(text):
    return [
        Assertion(
            match[0],
            match[1],
            encode_elements(int(match[2]), match[3]),
            encode_elements(int(match[4]), match[5]),
        )
        for match in ASSERTION_PATTERN.finditer(text)
    ]


def compile_source(source, target, level, stock_tool):
    """Returns the path of the assembly for a GPU, or of the object file for a CPU."""
    output = source.with_name(f"{target}-O{level}.out")
    is_gpu = target[:3] in TRIPLES
    if not stock_tool:
        options = ["--target", target, f"-O{level}", "--emit", "asm" if is_gpu else "bin"]
        subprocess.run(["gpusafe", "compile", source, *options, "-o", output], check=True)
        return output
    triple = TRIPLES.get(target[:3], "x86_64-unknown-linux-gnu")
    options = [f"-mtriple={triple}", f"-mcpu={target}", f"-O{level}"]
    if stock_tool == "opt":
        optimized = output.with_suffix(".bc")
        subprocess.run(["opt", source, *options, "-o", optimized], check=True)
        source = optimized
    if not is_gpu:
        options += ["-filetype=obj", "-relocation-model=pic"]
    subprocess.run(["llc", source, *options, "-o", output], check=True)
    return output


def load_ptx(path):
    module = Module(path.read_text())

    def call_function(name, memory):
        try:
            (result,) = module.run_calls([Call(name, (Pointer(0),), (bytes(memory),))])
        except KernelReport as report:
            return str(report)
        memory[:] = result.buffers[0]
        return None

    return call_function


def load_gcn(path):
    import numpy as np
    from Evaluators.gcn import Program

    program = Program(path.read_text())

    def call_function(name, memory):
        try:
            program.call_function(name, [0, 0], global_memory=np.frombuffer(memory, np.uint8))
        except IndexError as error:
            return f"access out of bounds: {error}"
        return None

    return call_function


def load_native(path):
    library_path = path.with_suffix(".so")
    subprocess.run(["cc", "-shared", "-static-libgcc", path, "-o", library_path, "-lm"], check=True)
    library = ctypes.CDLL(library_path)

    def call_function(name, memory):
        storage = ctypes.create_string_buffer(len(memory) + BUFFER_ALIGNMENT)
        address = -(-ctypes.addressof(storage) // BUFFER_ALIGNMENT) * BUFFER_ALIGNMENT
        ctypes.memmove(address, bytes(memory), len(memory))
        library[name](ctypes.c_void_p(address))
        memory[:] = ctypes.string_at(address, len(memory))

    return call_function


def find_violations(call_function, assertions):
    for assertion in assertions:
        memory = bytearray(assertion.initial.ljust(BUFFER_SIZE, b"\0"))
        error = call_function(assertion.function, memory)
        actual = memory[: len(assertion.expected)]
        if error:
            yield f"{assertion.line}\n  {error}"
        elif actual != assertion.expected:
            yield f"{assertion.line}\n  got bytes {actual.hex(' ', -4)}"


def main():
    parser = argparse.ArgumentParser(description="Checks the memory that LLVM IR leaves.")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--output-directory", type=Path, required=True)
    parser.add_argument("--run", nargs="+", required=True, metavar="TARGET:LEVEL")
    parser.add_argument("--stock", choices=["opt", "llc"], help="the first stock tool to run")
    parser.add_argument("--assertions", type=Path, help="a file to read the assertions from")
    options = parser.parse_args()
    text = "\n".join(path.read_text() for path in options.files)
    assertions = parse_assertions(options.assertions.read_text() if options.assertions else text)
    if not assertions:
        sys.exit("the input has no line with '; MEMORY:'")

    has_failed = False
    options.output_directory.mkdir(parents=True, exist_ok=True)
    source = options.output_directory / "input.ll"
    source.write_text(text)
    for run in options.run:
        target, level = run.split(":")
        load = {"sm_": load_ptx, "gfx": load_gcn}.get(target[:3], load_native)
        call_function = load(compile_source(source, target, level, options.stock))
        violations = list(find_violations(call_function, assertions))
        for violation in violations:
            print(f"{run}: {violation}")
        if options.stock and not violations:
            print(f"{run}: stock LLVM gives every expected value")
        has_failed |= bool(violations) != bool(options.stock)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
