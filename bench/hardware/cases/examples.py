"""The kernels of examples/, timed on data that is several times the size of a GPU's cache."""

from pathlib import Path

import numpy as np

from bench import cuda, paths
from bench.hardware.suite import Argument, Array, Count, Kernel, Module, Options, Run, create_output
from bench.tools import BenchError


def _create_decoder_runs(rng: np.random.Generator) -> list[Run]:
    rows = 4096

    def create_run(width: int, base: int, first: int, copies: int = 0) -> Run:
        words = rng.integers(2**32, size=max(rows * width // 32, 1), dtype=np.uint32)
        scalars: list[Argument] = [
            np.int32(width),
            np.int64(base),
            np.int64(first),
            np.int64(0x1234_5678_9ABC_DEF9),
        ]
        results = [create_output(rows, np.int64, rank=1), create_output(rows, np.int8, rank=1)]
        return Run(
            rows // 256, 256, [Array(words, rank=1, extra_rows=1), *scalars, *results], copies
        )

    # In the last, each value is 2^32 past the list, which stock's code treats as a small distance.
    every_width = [create_run(width, -5, 3) for width in range(33)]
    return [create_run(11, 1000, 1500, copies=16384), *every_width, create_run(6, 2**32, 0)]


def _create_lighting_runs(rng: np.random.Generator) -> list[Run]:
    vertices, non_finite_bone = 2048, 40
    constants = rng.uniform(-1, 1, (256, 4)).astype(np.float32)
    constants[6:10] = np.abs(constants[6:10])
    constants[16 + 3 * non_finite_bone :][:3] = [[np.inf], [np.nan], [-np.inf]]
    positions, normals = rng.uniform(-1, 1, (2, vertices, 4)).astype(np.float32)
    positions[:, 3], normals[::10] = 1, 0
    bones = rng.integers(non_finite_bone, size=(vertices, 4), dtype=np.int8)
    weights = rng.uniform(0, 0.5, (vertices, 4)).astype(np.float32)
    bones[::2, 3], weights[::2, 3] = non_finite_bone, 0
    inputs = [Array(data, rank=1) for data in (positions, normals, bones, weights)]
    # The products may fuse with their sums, and exp and log are not rounded exactly.
    result = create_output((vertices, 4), np.float32, rank=1).with_tolerance(1e-4, 1e-5)

    def create_run(power: float, copies: int = 0) -> Run:
        constants[9, 3] = power
        table = Array(constants.copy(), rank=1, is_repeated=False)
        return Run(vertices // 64, 64, [table, *inputs, result, result], copies)

    return [create_run(8, copies=4096), create_run(0)]


def _create_softmax_runs(rng: np.random.Generator) -> list[Run]:
    def create_run(columns: int, copies: int = 0) -> Run:
        logits = rng.normal(0, 4, (32, columns)).astype(np.float32)
        logits[::4, 1::3] = -np.inf
        result = create_output(logits.shape, np.float32, rank=2).with_tolerance(1e-5)
        return Run(len(logits), 32, [Array(logits, rank=2), result], copies)

    return [create_run(1000, copies=2048), *map(create_run, (1, 31, 32, 33))]


def _create_ragged_row_runs(rng: np.random.Generator) -> list[Run]:
    """Offsets cannot repeat, so the `tails` group has the launches that are timed."""
    offsets = np.cumsum([0, 0, 1, *rng.integers(500, 5000, 40)])
    values = rng.integers(-99, 99, offsets[-1]).astype(np.float32)
    sums = create_output(len(offsets) - 1, np.float32, rank=1)
    return [Run(len(offsets) - 1, 128, [Array(values, rank=1), Array(offsets, rank=1), sums])]


def _create_block_reduce_runs(rng: np.random.Generator) -> list[Run]:
    tiles = 16
    arrays = [
        Array(rng.normal(size=1024 * tiles).astype(np.float32)),
        create_output(tiles, np.float32),
    ]
    return [
        Run(tiles, 256, [*arrays, Count(1024 * tiles)], copies=16384),
        Run(tiles, 256, [*arrays, Count(1024 * tiles - 777)]),
    ]


_RUNS = {
    "bitpacked_decode": _create_decoder_runs,
    "d3d9_lighting": _create_lighting_runs,
    "ragged_row_sum": _create_ragged_row_runs,
    "warp_softmax": _create_softmax_runs,
    "cub_block_reduce": _create_block_reduce_runs,
}


def _create_module(path: Path, options: Options) -> Module:
    if path.stem not in _RUNS:
        raise BenchError(f"{path} has no inputs in {__file__}")
    kernels = [Kernel(path.stem, _RUNS[path.stem](options.create_rng()))]
    if path.suffix == ".cu":
        return Module(
            path.stem,
            cuda.emit_device_ir(path, options.target),
            kernels,
            ".ll",
            is_third_party=True,
        )
    return Module(path.stem, path.read_text(), kernels)


def create_modules(options: Options) -> list[Module]:
    sources = sorted([*paths.EXAMPLES.glob("*.mlir"), *paths.EXAMPLES.glob("*.cu")])
    return [_create_module(path, options) for path in sources if not paths.is_amd_only(path)]
