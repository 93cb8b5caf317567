"""Kernels whose results show which threads executed a collective together."""

import math
import re

import numpy as np

from bench import paths
from bench.hardware.suite import (
    Argument,
    Array,
    Kernel,
    Module,
    Options,
    Run,
    create_output,
    format_gpu_module,
)
from bench.tools import run_command

# As in test/Judge/Generator/KernelGenerator.h. Multiples of _TARGETS are seeds for sm_90.
_WORDS_PER_THREAD, _TARGETS = 16, 4
_BATCH = 8
_CASES = paths.ROOT / "test" / "Inputs" / "convergence"
_ROW, _POINTER = create_output(32, np.int32, rank=1), create_output(32, np.int32)
_LOG = Array(np.ones(1, np.int32), racy=True)
# The cases for NVIDIA that are whole kernels and whose results are defined: the size of the block,
# the arguments, and the stock passes that miscompile it if the GPU conversion and LLVM do not.
_REGRESSIONS: dict[str, tuple[int, list[Argument], list[str]]] = {
    "cse_first_active_lane": (32, [_ROW, _ROW], ["--cse"]),
    "inline_ptx_duplicated_barrier": (
        64,
        [create_output(1, np.int32), np.int32(1), np.int32(2)],
        ["--convert-nvvm-to-llvm"],
    ),
    "merge_activemask_nvvm": (32, [_POINTER], []),
    "merge_blocks_reduce": (32, [_ROW], ["--canonicalize=region-simplify=aggressive"]),
    "partial_subgroup_reduce": (20, [create_output(20, np.int32, rank=1)], []),
    "simplifycfg_bypasses_join": (32, [_POINTER, _LOG, np.int8(1)], []),
    "sink_first_active_lane": (32, [_ROW], ["--control-flow-sink"]),
    "sink_inline_asm_shuffle": (32, [_POINTER], ["--control-flow-sink"]),
    "sink_shuffle": (32, [_ROW], ["--control-flow-sink"]),
}


def _select_baselines(mlir: str) -> tuple[str, ...]:
    # Stock has no lowering of this op for NVIDIA.
    return ("unprotected",) if "gpu.subgroup_broadcast" in mlir else ("stock", "unprotected")


def create_regression_modules(options: Options) -> list[Module]:
    modules = []
    for name, (threads, arguments, passes) in _REGRESSIONS.items():
        text = (_CASES / f"{name}.mlir").read_text()
        kernel = Kernel(
            re.findall(r"gpu\.func @(\w+)", text)[0], [Run(1, threads, arguments)], name
        )
        modules.append(
            Module(name, text, [kernel], baselines=_select_baselines(text), passes=passes)
        )
    return modules + _create_ptxas_modules()


def _create_ptxas_modules() -> list[Module]:
    """Returns the kernels in which ptxas omits a reconvergence unless `gpusafe compile` helps."""
    counts = Array(np.resize(np.array([3, 1, 0, 2, -1, 1, 0], np.int32), 40))
    arguments: dict[str, list[Argument]] = {
        "competing_loop_exits": [_POINTER, counts],
        "join_before_loop": [_POINTER, np.int32(3)],
    }
    directory = paths.ROOT / "test" / "Transforms" / "Convergence"
    return [
        Module(
            name,
            (directory / f"{name.replace('_', '-')}.mlir").read_text(),
            [Kernel(name, [Run(1, 32, kernel_arguments)])],
            ours=("ours", "ours -O0"),
        )
        for name, kernel_arguments in arguments.items()
    ]


def _generate_random_kernel(seed: int, rng: np.random.Generator) -> tuple[str, Kernel]:
    """The functions of one of the judge's kernels, and the launches in its comments."""
    text = run_command("gpusafe-judge", "--print", "--no-data", f"--seed={seed}")
    runs = []
    for grid, block, numbers in re.findall(r"--grid (\d+) --block (\S+) .* out in (.*)", text):
        shape = tuple(map(int, block.split(",")))
        threads = int(grid) * math.prod(shape)
        out = np.ones(threads * _WORDS_PER_THREAD, np.int32)
        arguments: list[Argument] = [
            Array(out),
            Array(rng.integers(8, size=threads, dtype="i4")),
        ]
        runs.append(Run(int(grid), shape, arguments + [np.int32(n) for n in numbers.split()]))
    return text[text.index("{") + 1 : text.rindex("}")], Kernel(f"kernel{seed}", runs)


def create_random_modules(options: Options) -> list[Module]:
    rng, first = options.create_rng(), options.seed * options.random_kernels
    by_baselines: dict[tuple[str, ...], list[tuple[str, Kernel]]] = {}
    for number in range(first, first + options.random_kernels):
        text, kernel = _generate_random_kernel(_TARGETS * number, rng)
        by_baselines.setdefault(_select_baselines(text), []).append((text, kernel))
    modules = []
    for baselines, generated in by_baselines.items():
        for start in range(0, len(generated), _BATCH):
            texts, kernels = zip(*generated[start : start + _BATCH], strict=True)
            text = format_gpu_module(*texts)
            modules.append(
                Module(kernels[0].name, text, kernels, baselines=baselines, is_random=True)
            )
    return modules
