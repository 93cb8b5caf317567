"""Checks that accumulators of LLVM IR stay in registers only where no other access overlaps them.

usage: check_llvm_accumulators.py OUTPUT_DIRECTORY
"""

import json
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

# One thread sums `count` elements, `stride` apart, into pool[target] and pool[other].
KERNEL_TEMPLATE = """target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %pool, i32 %start, i32 %stride, i32 %count, i32 %target, i32 %other) {
entry:
  %first = getelementptr inbounds i32, ptr %pool, i32 %target
  %second = getelementptr inbounds i32, ptr %pool, i32 %other
  %runs = icmp sgt i32 %count, 0
  br i1 %runs, label %loop, label %exit
loop:
  %k = phi i32 [0, %entry], [%next, %loop]
  %offset = mul nsw i32 %k, %stride
  %index = add nsw i32 %offset, %start
  %address = getelementptr inbounds i32, ptr %pool, i32 %index
  %x = load i32, ptr %address
  %old = load i32, ptr %first
  %new = add i32 %old, %x
  store QUALIFIER i32 %new, ptr %first
  %old_bits = load i32, ptr %second
  %new_bits = xor i32 %old_bits, %x
  store i32 %new_bits, ptr %second
  EXTRA
  %next = add nsw i32 %k, 1
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
"""
output_directory = Path(sys.argv[1])
output_directory.mkdir(parents=True)
pool = np.random.default_rng(0).integers(1, 1000, 100).astype(np.int32)


def count_requests(*arguments, qualifier="", extra=""):
    """Compares a launch with the source's, and returns the requests of the compiled code."""
    source, profile = output_directory / "kernel.ll", output_directory / "profile.json"
    source.write_text(KERNEL_TEMPLATE.replace("QUALIFIER", qualifier).replace("EXTRA", extra))
    options = ["--grid=1", "--block=1", "--target=sm_90", "--against-compiled"]
    run_kernel(source, *options, "--profile", profile, pool, *arguments)
    return json.loads(profile.read_text())["global_requests"]


# 20 loads of the addends, and a load and a store of each accumulator.
assert count_requests(10, 2, 20, 9, 49) == 24
assert count_requests(48, -2, 20, 9, 49) == 24
assert count_requests(10, 2, 0, 1000, 1000) == 0
for overlapping_arguments in [(10, 2, 20, 48, 0), (48, -2, 20, 0, 10), (10, 2, 20, 0, 0)]:
    assert count_requests(*overlapping_arguments) >= 60, overlapping_arguments
assert count_requests(10, 2, 20, 9, 49, qualifier="volatile") >= 60
assert count_requests(10, 2, 20, 9, 49, extra="fence seq_cst") >= 60
