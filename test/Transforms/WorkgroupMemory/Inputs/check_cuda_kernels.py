"""Checks the trees and scans of kernels.cu, as clang compiles them to LLVM IR.

usage: check_cuda_kernels.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

from compare import CompiledFile

from bench.tools import run_command

CLANG_OPTIONS = {
    "sm_90": ["-xcuda", "--cuda-gpu-arch=sm_90", "-Wno-unknown-cuda-version"],
    "gfx942": ["-xhip", "--offload-arch=gfx942"],
}
# A kernel, the block sizes for which it needs fewer barriers, and some for which it does not.
CASES = [
    ("interleaved", [512], [96]),
    ("compacted", [128], []),
    ("sum_in_register", [64, 256], [16]),
    ("argmax", [256], []),
    ("argmax_by_copy", [256], []),
    ("guarded_tail", [256], [200]),
    ("scan_in_register", [256], [100]),
    ("double_buffer", [128], []),
    ("blelloch", [128], []),
    ("columns", ["16,16"], []),
    ("repeated", [256], []),
    ("divergent_loop", [128], [50]),
    ("volatile_tree", [], [256]),
    ("early_exit", [], [256]),
    ("private_weights", [], [256]),
]

output_directory = Path(sys.argv[1])
output_directory.mkdir(parents=True)
for target, options in CLANG_OPTIONS.items():
    source = output_directory / f"kernels-{target}.ll"
    options += ["-nogpuinc", "-nogpulib", "--cuda-device-only", "-O2", "-ffp-contract=off"]
    options += ["-gline-tables-only", "-S", "-emit-llvm", "-o", source]
    run_command("clang", *options, Path(__file__).with_name("kernels.cu"))
    compiled = CompiledFile(source, target)
    for kernel, promoted_sizes, other_sizes in CASES:
        for block_size in promoted_sizes + other_sizes:
            compiled.check_kernel(kernel, block_size, saves_barriers=block_size in promoted_sizes)
