"""Fetches from a texture that each thread or subgroup chooses."""

import itertools

import numpy as np

from bench import handles
from bench.hardware.suite import Array, Kernel, Module, Options, Run
from bench.targets import Family

_THREADS, _TEXTURES = 256, 8
# Every block does the same work, and stores the same sums.
_COPIES = 65536


def _create_run(texture_count: int, index: str, loads: int, rng: np.random.Generator) -> Run:
    texels = rng.integers(1, 1000, (_TEXTURES, max(handles.LOADS), _THREADS)).astype(np.float32)
    ids = rng.integers(texture_count, size=_THREADS, dtype=np.int32)
    threads = np.arange(_THREADS)
    texture_indices = ids if index == "thread" else threads // 64
    arguments = [
        Array(texels, rank=1, is_repeated=False, textures=True),
        Array(ids, rank=1, is_repeated=False),
        Array(np.zeros(_THREADS, np.float32), rank=1, is_repeated=False),
    ]
    return Run(
        1, _THREADS, arguments, _COPIES, {2: texels[texture_indices, :loads, threads].sum(axis=1)}
    )


def create_modules(options: Options) -> list[Module]:
    rng, result_modules = options.create_rng(), []
    for index, loads in itertools.product(handles.INDICES, handles.LOADS):
        name = f"{index}_{loads}"
        kernels = [
            Kernel(
                "gather",
                [_create_run(texture_count, index, loads, rng)],
                f"{name}, of {texture_count}",
            )
            for texture_count in ((1, _TEXTURES) if index == "thread" else (_THREADS // 64,))
        ]
        result_modules.append(
            Module(name, handles.generate_kernel(Family.NVIDIA, index, loads), kernels)
        )
    return result_modules
