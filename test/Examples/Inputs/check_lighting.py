"""Checks the vertex shader against NumPy, on inputs that need 0 * anything = 0."""

import numpy as np
from cpu_kernel import CpuKernel, pack_memref
from numpy.typing import NDArray

from bench.paths import EXAMPLES

Floats = NDArray[np.float64]

VERTICES = 100
NON_FINITE_BONE = 7


def multiply_legacy(a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(multiply_legacy(a, b).sum(axis=-1, keepdims=True))


def normalize(a: Floats) -> Floats:
    return multiply_legacy(a, 1 / np.sqrt(dot(a, a)))


def shade(c: Floats, position: Floats, normal: Floats) -> Floats:
    to_light = c[4, :3] - position
    n, light = normalize(normal), normalize(to_light)
    halfway = normalize(light + normalize(c[5, :3] - position))
    shine = np.maximum(dot(n, halfway), 0) ** c[9, 3]
    highlight = np.where(dot(n, light) > 0, shine, 0)
    distance = np.sqrt(dot(to_light, to_light))
    falloff = dot(c[6, :3], distance ** np.arange(3))
    lit = multiply_legacy(c[8, :3], np.maximum(dot(n, light), 0)) + multiply_legacy(
        c[9, :3], highlight
    )
    rgb = c[7, :3] + multiply_legacy(lit, 1 / falloff)
    return np.column_stack([rgb, np.full(VERTICES, c[8, 3])])


np.seterr(all="ignore")
random = np.random.default_rng(1)
constants = random.uniform(-1, 1, (256, 4)).astype(np.float32)
constants[6:10] = np.abs(constants[6:10])
constants[16 + 3 * NON_FINITE_BONE :][:3] = [[np.inf], [np.nan], [-np.inf]]
positions, normals = random.uniform(-1, 1, (2, VERTICES, 4)).astype(np.float32)
positions[:, 3] = 1
normals[::10] = 0
bones = random.integers(0, NON_FINITE_BONE, (VERTICES, 4), np.uint8)
weights = random.uniform(0, 0.5, (VERTICES, 4)).astype(np.float32)
bones[::2, 3], weights[::2, 3] = NON_FINITE_BONE, 0

kernel = CpuKernel(EXAMPLES / "d3d9_lighting.mlir")
for power in (8, 0):
    constants[9, 3] = power
    clip, colors = np.zeros((2, VERTICES, 4), np.float32)
    buffers = (constants, positions, normals, bones, weights, clip, colors)
    kernel.launch(2, [word for buffer in buffers for word in pack_memref(buffer)])

    c = constants.astype(np.float64)
    p, n, w = (array.astype(np.float64) for array in (positions, normals, weights))
    matrices = multiply_legacy(c[16:].reshape(-1, 3, 4)[bones], w[:, :, None, None]).sum(axis=1)
    world_position = dot(matrices, p[:, None])[..., 0]
    world_normal = dot(matrices[..., :3], n[:, None, :3])[..., 0]
    expected_clip = np.column_stack([world_position, np.ones(VERTICES)]) @ c[:4].T
    expected_colors = shade(c, world_position, world_normal)
    np.testing.assert_allclose(clip, expected_clip, rtol=1e-4, atol=1e-5, equal_nan=False)
    np.testing.assert_allclose(colors, expected_colors, rtol=1e-4, atol=1e-5, equal_nan=False)
