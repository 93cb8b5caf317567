"""Repairs the kernels of a file, and checks each against its directive (see barriers.c).

Usage: check_kernels.py OUTPUT_DIRECTORY FILE LANGUAGE [LEVEL...]
LANGUAGE is `mlir` or a key of CLANG_FLAGS, and LEVEL is an optimisation level of clang.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

DEVICE_FLAGS = "--cuda-device-only -nogpuinc -nogpulib"
PTX_FLAGS = "--cuda-feature=+ptx80 -Wno-unknown-cuda-version"
CLANG_FLAGS = {
    "cuda": f"-xcuda {DEVICE_FLAGS} --cuda-gpu-arch=sm_90 {PTX_FLAGS}",
    "hip": f"-xhip {DEVICE_FLAGS} --offload-arch=gfx942",
    "opencl": "-xcl --target=spir64 -cl-std=CL2.0",
}
TARGETS = {"cuda": ["sm_90"], "hip": ["gfx942"], "opencl": [], "mlir": ["sm_90", "gfx1100"]}
# The reference semantics of an unrepaired kernel: a thread that skips a collective counts as
# arrived. The interpreter also reports a race between that thread and those at the barrier.
IGNORE_DIVERGENCE = "--ignore=partial-collective,race"
BLOCK_SIZE = 64
GRID_SIZE = 3
# With 97 elements, one block is full, one is partial and one has no active thread.
ELEMENT_COUNTS = [1, 97]


def run_command(*arguments):
    arguments = list(map(str, arguments))
    process = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert process.returncode == 0, f"{' '.join(arguments)}\n{process.stderr}"
    return process


def parse_directives(source):
    """Returns (directive, argument, kernel name) for each kernel of `source`."""
    pattern = r"// (PRESERVES|COMPUTES|REJECTS) ?(.*)\n *(?:KERNEL\(|gpu.func @)(\w+)"
    return re.findall(pattern, source.read_text())


def get_launch_arguments(kernel_name, x, element_count):
    """Returns the arguments of `gpusafe run` for a kernel with the parameters (y, x, n)."""
    y = np.zeros(GRID_SIZE * BLOCK_SIZE, np.int32)
    options = ["--kernel", kernel_name, "--grid", GRID_SIZE, "--block", BLOCK_SIZE]
    return [*options, "--shared-bytes", 4 * BLOCK_SIZE, y, x, element_count]


def evaluate_expression(expression, x):
    """Evaluates the argument of a COMPUTES directive for the input array `x`."""
    blocks, warps = (np.split(x, range(size, len(x), size)) for size in (BLOCK_SIZE, 32))
    padded = np.pad(x, (0, -len(x) % BLOCK_SIZE))
    return eval(expression, {"np": np, "x": x, "blocks": blocks, "warps": warps, "padded": padded})


def check_output(kernel_name, directive, expression, original, repaired_files):
    for element_count in ELEMENT_COUNTS:
        x = np.random.default_rng(element_count).integers(0, 1000, element_count, dtype=np.int32)
        arguments = get_launch_arguments(kernel_name, x, element_count)
        if directive == "PRESERVES":
            expected = run_kernel(original, IGNORE_DIVERGENCE, *arguments)[0]
        else:
            expected = evaluate_expression(expression, x)
        for repaired in repaired_files:
            actual = run_kernel(repaired, *arguments)[0][: len(expected)]
            assert np.array_equal(actual, expected), (
                f"{kernel_name} in {repaired}, n = {element_count}:\n"
                f"actual {actual}\nexpected {expected}"
            )


def repair_source(source, language, level, output_directory):
    """Repairs `source` with gpusafe-opt, and with `gpusafe compile` for each target.

    Returns the unrepaired IR file, the repaired files (that of gpusafe-opt first), and the
    diagnostics of gpusafe-opt.
    """
    original = module = source
    if language != "mlir":
        original, module = output_directory / f"{level}.ll", output_directory / f"{level}.mlir"
        flags = [*CLANG_FLAGS[language].split(), f"-{level}", "-g", "-S", "-emit-llvm"]
        run_command("clang", *flags, source, "-o", original)
        flags = ["--import-llvm", "--mlir-print-debuginfo"]
        run_command("mlir-translate", *flags, original, "-o", module)
    repaired_files = [output_directory / f"repaired-{level}.mlir"]
    options = ["--gpusafe-repair", "--mlir-print-debuginfo", "--mlir-print-op-on-diagnostic=0"]
    diagnostics = run_command("gpusafe-opt", *options, module, "-o", repaired_files[0]).stderr
    for target in TARGETS[language]:
        repaired_files.append(output_directory / f"{target}-{level}.ll")
        options = ["--repair", "--no-check", "--target", target, "--emit", "llvm"]
        run_command("gpusafe", "compile", *options, original, "-o", repaired_files[-1])
    return original, repaired_files, diagnostics


def get_kernels_with_findings(file):
    command = ["gpusafe", "check", "--format", "json", file]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return {name for finding in report["findings"] for name in finding["kernels"]}


def check_source(source, language, level, output_directory):
    original, repaired_files, diagnostics = repair_source(source, language, level, output_directory)
    remarks = re.findall(r":\d+:\d+: remark: not repaired: (.*)", diagnostics)
    directives = parse_directives(source)
    kernel_names = {name for *_, name in directives}
    rejected = {name for directive, _, name in directives if directive == "REJECTS"}
    assert len(remarks) == len(rejected), f"{original}: expected {rejected}:\n{diagnostics}"
    for file, expected in [(original, kernel_names), (repaired_files[0], rejected)]:
        actual = get_kernels_with_findings(file)
        assert actual == expected, f"{file}: findings are missing or extra in {actual ^ expected}"
    for directive, argument, name in directives:
        if directive == "REJECTS":
            assert any(argument in remark for remark in remarks), (
                f"{name} in {original}: no remark contains '{argument}':\n{diagnostics}"
            )
        else:
            check_output(name, directive, argument, original, repaired_files)
    print(f"{level}: {len(kernel_names - rejected)} repaired, {len(rejected)} rejected")


def main(output_directory, source, language, *levels):
    output_directory = Path(output_directory)
    output_directory.mkdir(parents=True, exist_ok=True)
    for level in levels or ["source"]:
        check_source(Path(source), language, level, output_directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
