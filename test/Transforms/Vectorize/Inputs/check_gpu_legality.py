"""Checks the legality of vectorization across threads on variants of one kernel.

A variant is either vectorized and keeps all its results, or rejected with the expected remark.

usage: check_gpu_legality.py OUTPUT_DIRECTORY
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench.tools import run_command

# T stands for the element type, and `; ` for a line break.
KERNEL_TEMPLATE = """gpu.module @m {
gpu.func @k(%a: memref<?xT>, %b: memref<?xT>, %out: memref<?xT>, %n: index) kernel ATTRIBUTES {
  %c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index; %c64 = arith.constant 64 : index
  %t = gpu.thread_id x; %y = gpu.thread_id y; %width = gpu.block_dim x
  %row_start = arith.muli %y, %width : index; %id = arith.addi %row_start, %t : index
  %lane = arith.remui %t, %c32 : index; %warp = arith.divui %t, %c32 : index
  %init = memref.load %b[%id] : memref<?xT>
  PROLOGUE
  %r = scf.for BOUNDS iter_args(%sum = %init) -> T INDUCTION_TYPE {
    LOAD
    BODY
    scf.yield %next : T
  }
  REDUCTION
  memref.store %total, %out[%id] : memref<?xT>
  EPILOGUE
  gpu.return
}}"""
DEFAULT_FRAGMENTS = {
    "attributes": "",
    "prologue": "",
    "bounds": "%i = %t to %n step %width",
    "induction_type": "",
    "load": "%x = memref.load %a[%i] : memref<?xT>",
    "body": "%next = arith.addi %sum, %x : T",
    "reduction": "%total = gpu.all_reduce add %r uniform {} : (T) -> T",
    "epilogue": "",
}
LANE_BOUNDS = "%i = %lane to %n step %c32"
SUBGROUP_REDUCE = "%total = gpu.subgroup_reduce add %r uniform : (T) -> T"
STORE_TO_INPUT = "memref.store %init, %a[%t] : memref<?xT>"
output_directory = Path(sys.argv[1])
rng = np.random.default_rng(0)


def run_pass(name, element_type, fragments):
    """Returns the paths of the pass's input and output, and its remarks."""
    assert fragments.keys() <= DEFAULT_FRAGMENTS.keys(), f"{name}: unknown key in {fragments}"
    text = KERNEL_TEMPLATE
    for key, fragment in (DEFAULT_FRAGMENTS | fragments).items():
        text = text.replace(key.upper(), fragment)
    directory = output_directory / name
    directory.mkdir(parents=True)
    source, output = directory / "source.mlir", directory / "output.mlir"
    source.write_text(text.replace("T", element_type).replace("; ", "\n"))
    command = ["gpusafe-opt", source, "--gpusafe-fold-tails", "--remarks-filter=gpusafe-fold-tails"]
    process = subprocess.run([*command, "-o", output], capture_output=True, text=True)
    assert process.returncode == 0, f"{name}: {process.stderr}"
    return source, output, process.stderr


def check_rejected(name, reason_pattern, element_type="i32", **fragments):
    _, output, remarks = run_pass(name, element_type, fragments)
    assert re.search(reason_pattern, remarks), f"{name}: expected '{reason_pattern}' in:\n{remarks}"
    assert "vector<" not in output.read_text(), f"{name}: {output} has vectors"


def check_vectorized(
    name, element_type="i32", block_sizes=("64",), values=range(-30, 30), **fragments
):
    source, output, remarks = run_pass(name, element_type, fragments)
    assert "128-bit loads" in remarks, f"{name} is not vectorized:\n{remarks}"
    versions = [output]
    for target in ("sm_90", "gfx1100"):
        versions.append(source.with_name(f"{target}.ll"))
        run_command(
            "gpusafe", "compile", source, "--target", target, "--emit=llvm", "-o", versions[-1]
        )

    dtype = ("float" if element_type[0] == "f" else "int") + element_type[1:]
    for block_size in block_sizes:
        for length in (-5, 0, 70, 1027, 2050):
            a, b = rng.choice(values, (2, max(length, 0) + 200)).astype(dtype)
            arguments = ["--grid=1", f"--block={block_size}", a, b, np.ones(200, dtype), length]
            expected_arrays = run_kernel(source, *arguments)
            for version in versions:
                case = f"{version} with block size {block_size} and length {length}"
                actual_arrays = run_kernel(version, *arguments)
                for actual, expected in zip(actual_arrays, expected_arrays, strict=True):
                    np.testing.assert_array_equal(actual, expected, case)
                    assert (np.signbit(actual) == np.signbit(expected))[actual == 0].all(), case


def format_butterfly(*offsets):
    lines, value = ["%lanes = arith.constant 32 : i32"], "%r"
    for offset in offsets:
        lines += [
            f"%by{offset} = arith.constant {offset} : i32",
            f"%other{offset}, %valid{offset} = gpu.shuffle xor {value}, %by{offset}, %lanes : T",
            f"%sum{offset} = arith.addi {value}, %other{offset} : T",
        ]
        value = f"%sum{offset}"
    return "; ".join([*lines, f"%total = arith.bitcast {value} : T to T"])


def check_float_reduction(op, reduction_kind, element_type, values):
    check_vectorized(
        op,
        element_type,
        values=values,
        body=f"%next = arith.{op} %sum, %x fastmath<reassoc> : T",
        reduction=f"%total = gpu.all_reduce {reduction_kind} %r uniform {{}} : (T) -> T",
    )


# Some of these launches fail the run-time checks, and run the scalar loop.
check_vectorized("workgroup", block_sizes=("64", "16,4", "33"))
check_vectorized(
    "subgroup",
    block_sizes=("64", "32,2", "16,4", "48"),
    bounds=LANE_BOUNDS,
    reduction=SUBGROUP_REDUCE,
)
check_vectorized("step-repeats-elements", bounds="%i = %t to %n step %c32")
check_vectorized(
    "step-skips-elements", bounds="%i = %t to %n step %c64", block_sizes=("8", "6", "64")
)

check_float_reduction("addf", "add", "f32", [-0.0])
check_float_reduction("maximumf", "maximumf", "f16", [-0.0, 0.0, -np.inf])
check_float_reduction("minnumf", "minnumf", "f32", [np.nan] * 500 + [np.inf, 1])
check_float_reduction("subf", "add", "f64", [1] * 2000 + [np.inf, -np.inf])
check_vectorized("butterfly-32", bounds=LANE_BOUNDS, reduction=format_butterfly(16, 8, 4, 2, 1))
check_vectorized("butterfly-8", bounds=LANE_BOUNDS, reduction=format_butterfly(1, 2, 4))
check_vectorized(
    "cluster",
    bounds=LANE_BOUNDS,
    reduction="%total = gpu.subgroup_reduce add %r cluster(size = 8) : (T) -> T",
)
check_vectorized("inferred-uniform", reduction="%total = gpu.all_reduce add %r {} : (T) -> T")
check_vectorized(
    "bounds-per-subgroup",
    prologue="%first = arith.addi %warp, %lane : index; %end = arith.subi %n, %warp : index",
    bounds="%i = %first to %end step %c32",
    reduction=SUBGROUP_REDUCE,
)
check_vectorized(
    "different-alignments",
    body="%j = arith.addi %i, %c1 : index; %z = memref.load %b[%j] : memref<?xT>; "
    "%p = arith.muli %x, %z : T; %next = arith.addi %sum, %p : T",
)
check_vectorized(
    "i16-induction-near-maximum",
    attributes="attributes {known_block_size = array<i32: 64, 1, 1>}",
    prologue="%from = arith.constant 30592 : i16; %step = arith.constant 64 : i16; "
    "%t16 = arith.index_cast %t : index to i16; %n16 = arith.index_cast %n : index to i16; "
    "%first = arith.addi %from, %t16 : i16; %end = arith.addi %from, %n16 : i16",
    bounds="%i = %first to %end step %step",
    induction_type=": i16",
    load="%offset = arith.subi %i, %from : i16; %index = arith.index_cast %offset : i16 to index; "
    "%x = memref.load %a[%index] : memref<?xT>",
)
check_vectorized(
    "zero-divisor-in-masked-lanes",
    values=range(1, 9),
    body="%k = arith.constant 840 : T; %q = arith.divsi %k, %x : T; "
    "%next = arith.addi %sum, %q : T",
)
check_vectorized("store-before-barrier", prologue=STORE_TO_INPUT + "; gpu.barrier")
check_vectorized("store-after-reduction", epilogue=STORE_TO_INPUT)

WRITE_HAZARD = "may write memory that the loop reads"
OTHER_USE = "result #0 has a use other than one reduction"
NOT_CONSECUTIVE = "lower bound is not the thread's index in the workgroup"
NOT_UNIFORM = "which may not be uniform in the"
check_rejected("store-before-loop", WRITE_HAZARD, prologue=STORE_TO_INPUT)
check_rejected(
    "store-before-reduction",
    WRITE_HAZARD,
    reduction=f"{STORE_TO_INPUT}; {DEFAULT_FRAGMENTS['reduction']}",
)
check_rejected(
    "partial-result-stored", OTHER_USE, epilogue="memref.store %r, %b[%id] : memref<?xT>"
)
check_rejected(
    "incomplete-butterfly", OTHER_USE, bounds=LANE_BOUNDS, reduction=format_butterfly(16, 8)
)
check_rejected(
    "operator-mismatch",
    "reduced across threads with 'maxsi'",
    reduction="%total = gpu.all_reduce maxsi %r uniform {} : (T) -> T",
)
check_rejected("no-reassoc", "lacks 'reassoc'", "f32", body="%next = arith.addf %sum, %x : T")
check_rejected("lane-start-in-workgroup", NOT_CONSECUTIVE, bounds=LANE_BOUNDS)
check_rejected(
    "scaled-thread-index",
    NOT_CONSECUTIVE,
    prologue="%first = arith.muli %t, %c2 : index",
    bounds="%i = %first to %n step %width",
)
check_rejected(
    "divergent-upper-bound",
    NOT_UNIFORM,
    prologue="%end = arith.subi %n, %warp : index",
    bounds="%i = %t to %end step %width",
)
check_rejected(
    "divergent-operand",
    NOT_UNIFORM,
    body="%p = arith.muli %x, %init : T; %next = arith.addi %sum, %p : T",
)
check_rejected(
    "divergent-branch",
    NOT_UNIFORM,
    prologue="%is_low = arith.cmpi ult, %lane, %c2 : index; scf.if %is_low {",
    bounds=LANE_BOUNDS,
    reduction="%total = gpu.subgroup_reduce add %r : (T) -> T",
    epilogue="}",
)
check_rejected(
    "store-in-body",
    r"would move 'memref.store' at \S+ to another thread",
    body="memref.store %x, %out[%i] : memref<?xT>; %next = arith.addi %sum, %x : T",
)
check_rejected(
    "conditional-load",
    r"'memref.load' at \S+ is conditional",
    body="%p = arith.trunci %x : T to i1; %next = scf.if %p -> T {; "
    "%z = memref.load %b[%i] : memref<?xT>; %s = arith.addi %sum, %z : T; "
    "scf.yield %s : T } else { scf.yield %sum : T }",
)
check_rejected(
    "workgroup-memory",
    r"loads from the result of 'memref.memory_space_cast' at \S+, which may not be global",
    prologue="%shared = memref.memory_space_cast %a : memref<?xT> to memref<?xT, 3>",
    load="%x = memref.load %shared[%i] : memref<?xT, 3>",
)
check_rejected(
    "partial-subgroup-in-x",
    "the block's x size, 48, is not a multiple of the 32 threads",
    attributes="attributes {known_block_size = array<i32: 48, 1, 1>}",
    bounds=LANE_BOUNDS,
    reduction=SUBGROUP_REDUCE,
)
check_rejected(
    "written-upper-bound",
    "may write memory from which a value that must be uniform is loaded",
    prologue="%loaded = memref.load %out[%c0] : memref<?xT>; "
    "%end = arith.index_cast %loaded : T to index",
    bounds="%i = %t to %end step %width",
)
check_rejected(
    "clampf",
    r"'math.clampf' at \S+ has no vector form",
    "f32",
    body="%p = math.clampf %x to [%x, %x] : T; %next = arith.addf %sum, %p fastmath<reassoc> : T",
)
check_rejected(
    "collective-in-body",
    r"'gpu.subgroup_reduce' at \S+ has no vector form",
    body="%p = gpu.subgroup_reduce maxsi %x : (T) -> T; %next = arith.addi %sum, %p : T",
)
check_rejected(
    "thread-id-in-body",
    r"'gpu.thread_id' at \S+ has no vector form",
    body="%me = gpu.thread_id x; %p = arith.index_cast %me : index to T; "
    "%q = arith.muli %p, %x : T; %next = arith.addi %sum, %q : T",
)
