"""Runs lowered reductions with a partial last subgroup and with inactive lanes.

usage: check_partial_subgroups.py OUTPUT_DIRECTORY
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench.hardware.suite import format_gpu_module
from bench.tools import run_command

# The element type, the oracle and the input values of each operator. A missing lane tends to
# contribute 0, which changes the result for these values.
OPERATORS = {
    "add": ("f32", np.add, [-0.0]),
    "maximumf": ("f32", np.maximum, [-np.inf] * 30 + [-3]),
    "minnumf": ("f32", np.fmin, [np.nan] * 30 + [3]),
    "minui": ("i32", np.minimum, range(1, 999)),
    "mul": ("i64", np.multiply, [1, 3, -5]),
    "and": ("i8", np.bitwise_and, [-1] * 30 + [0x7E, 0x3F]),
}
REDUCTIONS = {
    "divergent": "scf.if %is_active { %r = gpu.subgroup_reduce OP %x : (T) -> T STORE }",
    "subgroup": "%r = gpu.subgroup_reduce OP %x : (T) -> T STORE",
    "cluster": "%r = gpu.subgroup_reduce OP %x cluster(size = 4, stride = 2) : (T) -> T STORE",
    "workgroup": "%r = gpu.all_reduce OP %x {} : (T) -> T STORE",
}
# This body multiplies, but is not a single known operator, so it has no identity to pad with.
OPAQUE_PRODUCT = """%r = gpu.all_reduce %x { ^bb0(%a: T, %b: T):
  %one = arith.constant 1 : T
  %c = arith.xori %a, %one : T
  %d = arith.xori %c, %one : T
  %e = arith.muli %d, %b : T
  gpu.yield %e : T } : (T) -> T STORE"""
output_directory = Path(sys.argv[1])
output_directory.mkdir(exist_ok=True)
rng = np.random.default_rng(0)


def format_kernel(operator, reduction, body="", attributes=""):
    text = f"""gpu.func @{reduction}_{operator}(%values: memref<?xT>, %active: memref<?xi8>)
        kernel {attributes} {{
      %t = gpu.thread_id x
      %x = memref.load %values[%t] : memref<?xT>
      %flag = memref.load %active[%t] : memref<?xi8>
      %is_active = arith.trunci %flag : i8 to i1
      {body or REDUCTIONS[reduction]}
      gpu.return
    }}\n"""
    text = text.replace("STORE", "memref.store %r, %values[%t] : memref<?xT>")
    return text.replace("OP", operator).replace("T", OPERATORS[operator][0])


def compile_kernels(name, kernels, target):
    source = output_directory / f"{name}-{target}.mlir"
    source.write_text(format_gpu_module(*kernels))
    compiled = source.with_suffix(".ll")
    run_command("gpusafe", "compile", source, "--target", target, "--emit=llvm", "-o", compiled)
    return compiled


def check_reduction(compiled, operator, reduction, block_size, subgroup_size):
    element_type, oracle, choices = OPERATORS[operator]
    dtype = ("float" if "f" in element_type else "int") + element_type[1:]
    values = rng.choice(choices, block_size).astype(dtype)
    is_active = rng.random(block_size) < (0.6 if reduction == "divergent" else 2)
    groups = np.arange(block_size) // (block_size if reduction == "workgroup" else subgroup_size)
    if reduction == "cluster":
        groups = np.arange(block_size) & ~0b110
    expected = values.copy()
    for group in np.unique(groups[is_active]):
        members = is_active & (groups == group)
        expected[members] = oracle.accumulate(values[members], dtype=dtype)[-1]

    options = ["--kernel", f"{reduction}_{operator}", "--grid=1", f"--block={block_size}"]
    options.append(f"--subgroup-size={subgroup_size}")
    actual, _ = run_kernel(compiled, *options, values, is_active.astype(np.int8))
    case = f"{compiled} {' '.join(options)}"
    np.testing.assert_array_equal(actual, expected, case)
    assert (np.signbit(actual) == np.signbit(expected))[actual == 0].all(), case


def check_unknown_block_size(target, subgroup_size):
    cases = [(operator, reduction) for operator in OPERATORS for reduction in REDUCTIONS]
    compiled = compile_kernels("unknown-size", [format_kernel(*case) for case in cases], target)
    for case in cases:
        for block_size in (5, 2 * subgroup_size, 2 * subgroup_size + 7, 2 * subgroup_size + 19):
            check_reduction(compiled, *case, block_size, subgroup_size)


def check_known_block_size(target, subgroup_size, block_size):
    """The reduction across subgroups has only the steps that `block_size` needs."""
    attributes = f"attributes {{known_block_size = array<i32: {block_size}, 1, 1>}}"
    bodies = {"add": "", "minui": "", "mul": OPAQUE_PRODUCT}
    kernels = [format_kernel(name, "workgroup", body, attributes) for name, body in bodies.items()]
    compiled = compile_kernels(f"size-{block_size}", kernels, target)
    for operator in bodies:
        check_reduction(compiled, operator, "workgroup", block_size, subgroup_size)


def check_divergent_all_reduce_is_rejected():
    """A barrier cannot wait for part of a workgroup, so this is an error even with --no-check."""
    kernel = format_kernel("add", "divergent", f"scf.if %is_active {{ {REDUCTIONS['workgroup']} }}")
    command = ["gpusafe", "compile", "-", "--target=sm_90", "--no-check"]
    process = subprocess.run(
        command, input=format_gpu_module(kernel), capture_output=True, text=True
    )
    assert process.returncode != 0, "a divergent gpu.all_reduce was compiled"
    assert "every thread of the workgroup" in process.stderr, process.stderr


for chip, lane_count in {"sm_90": 32, "gfx942": 64}.items():
    check_unknown_block_size(chip, lane_count)
    for size in (7, lane_count + 1, 3 * lane_count, 4 * lane_count, 4 * lane_count + 9, 1024):
        check_known_block_size(chip, lane_count, size)
check_divergent_all_reduce_is_rejected()
