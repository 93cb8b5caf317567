"""Repairs random kernels, and compares each with its original in the interpreter.

Usage: check_random.py OUTPUT_DIRECTORY LANGUAGE LEVEL FIRST_SEED COUNT
LANGUAGE and LEVEL are as for check_kernels.py. The kernel with seed N is named `kernelN`.
"""

import random
import sys
from pathlib import Path

import numpy as np
from check_kernels import (
    IGNORE_DIVERGENCE,
    get_kernels_with_findings,
    get_launch_arguments,
    repair_source,
)
from Interpreter.Inputs.launcher import run_kernel
from random_kernel import KernelGenerator, format_c_kernel, format_mlir_kernel

COLLECTIVES = {
    "mlir": [
        "gpu.barrier",
        "gpu.all_reduce add {} uniform {{}} : (i32) -> i32",
        "gpu.all_reduce minsi {} uniform {{}} : (i32) -> i32",
        "gpu.subgroup_reduce and {} uniform : (i32) -> i32",
        "gpu.subgroup_reduce maxsi {} uniform : (i32) -> i32",
        "gpu.subgroup_reduce add {} : (i32) -> i32",
    ],
    "cuda": [
        "SYNC()",
        "{} += __nvvm_bar0_popc({} & 2)",
        "{} ^= __nvvm_vote_ballot_sync(-1, {} & 1)",
        "{} += __nvvm_redux_sync_umin({}, -1)",
    ],
    "hip": ["SYNC()"],
    "opencl": ["SYNC()", "{} += work_group_reduce_max({})"],
}


def write_kernels(language, kernel_names, output_directory):
    is_mlir = language == "mlir"
    format_kernel = format_mlir_kernel if is_mlir else format_c_kernel
    text = ""
    for name in kernel_names:
        generator = KernelGenerator(random.Random(name), COLLECTIVES[language], not is_mlir)
        text += format_kernel(name, generator.generate_kernel())
    source = output_directory / ("random.mlir" if is_mlir else "random.c")
    header = Path(__file__).with_name("portable.h").resolve()
    source.write_text(f"gpu.module @m {{\n{text}}}" if is_mlir else f'#include "{header}"\n{text}')
    return source


def check_output(kernel_name, original, repaired_files):
    """Checks that each repaired kernel computes one of the two results of the original.

    The execution model lets threads reconverge before the post-dominator of their branch, so the
    original may have a second result with `--meet-early`.
    """
    x = np.random.default_rng(0).integers(0, 1000, 256, dtype=np.int32)
    element_count = random.Random(kernel_name).choice([37, 101])
    arguments = get_launch_arguments(kernel_name, x, element_count)
    expected = run_kernel(original, IGNORE_DIVERGENCE, *arguments)[0]
    for repaired in repaired_files:
        actual = run_kernel(repaired, *arguments)[0]
        if np.array_equal(actual, expected):
            continue
        expected_early = run_kernel(original, IGNORE_DIVERGENCE, "--meet-early", *arguments)[0]
        assert np.array_equal(actual, expected_early), (
            f"{kernel_name} in {repaired}, n = {element_count}:\nactual {actual}\n"
            f"expected {expected}\nor, with --meet-early, {expected_early}"
        )


def main(output_directory, language, level, first_seed, count):
    output_directory = Path(output_directory)
    output_directory.mkdir(parents=True, exist_ok=True)
    kernel_names = [f"kernel{int(first_seed) + index}" for index in range(int(count))]
    source = write_kernels(language, kernel_names, output_directory)
    original, repaired_files, diagnostics = repair_source(source, language, level, output_directory)
    rejected = get_kernels_with_findings(repaired_files[0])
    assert len(rejected) <= diagnostics.count("remark: not repaired"), (
        f"{repaired_files[0]}: one of {rejected} has a finding and no remark:\n{diagnostics}"
    )
    repaired_names = sorted(get_kernels_with_findings(original) - rejected)
    for name in repaired_names:
        check_output(name, original, repaired_files)
    summary = f"{len(repaired_names)} of {count} kernels repaired, {len(rejected)} rejected"
    assert len(repaired_names) > len(kernel_names) / 3, f"{source}: only {summary}"
    print(summary)


if __name__ == "__main__":
    main(*sys.argv[1:])
