"""Checks the kernels of spellings.mlir against NumPy, at each stage of their lowering."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel, run_kernel
from Interpreter.Matrix.Inputs import fragments
from Interpreter.Matrix.Inputs.fragments import distribute_tiles

from bench.hardware.cases.matrices import draw_indices, pack_elements

rng = np.random.default_rng(0)
source, directory = map(Path, sys.argv[1:])


def draw(shape, dtype="f2"):
    return rng.integers(-3, 4, shape).astype(dtype)


def to_vectors(matrix, run_length):
    return distribute_tiles(matrix, run_length).reshape(32, -1, run_length)


def swizzle_rows(matrix):
    """Applies the 128-byte swizzle to rows of 64 halves."""
    row, chunk = np.indices((len(matrix), 8))
    return matrix.reshape(-1, 8, 8)[row, chunk ^ row % 8]


def list_launches():
    """Each kernel with its block size, its arguments, and the last array's expected value."""
    a, b, c = draw((32, 16)), draw((8, 16)), draw((32, 8))
    yield "wmma", 32, [a, b, c], a @ b.T + c
    a = draw((16, 16))
    yield "ldmatrix", 32, [a, draw((32, 2, 2), "f4")], to_vectors(a @ a[:, :8], 2)
    a = draw((8, 8))
    yield "stmatrix", 32, [a.ravel().view("i4")], a.T.ravel().view("i4")

    a, b, c = draw((16, 32), "i1"), draw((32, 8), "i1"), np.full((16, 8), 2**31 - 2, "i4")
    expected = to_vectors(np.minimum(a.astype(int) @ b + c, 2**31 - 1), 2)
    yield "integers", 32, [to_vectors(a, 4), to_vectors(b.T, 4), to_vectors(c, 2)], expected

    a, b, c, pairs = draw((16, 8)), draw((16, 8)), draw((16, 8)), draw_indices(rng, (16, 4), "f16")
    metadata = pack_elements(fragments.distribute_metadata(pairs, 16, 1), "u4").ravel()
    expected = to_vectors(2 * fragments.expand_sparse(a, pairs, 16) @ b + c, 2)
    yield "sparse", 32, [to_vectors(a, 2), to_vectors(b.T, 2), metadata, to_vectors(c, 2)], expected

    a, b = draw((128, 64)), draw((64, 128))
    tiles = [swizzle_rows(a).reshape(a.shape), swizzle_rows(np.vstack(np.hsplit(b, 2)))]
    yield "warpgroup", 128, [tiles[0], tiles[1].reshape(b.shape), draw((128, 128), "f4")], a @ b


def main():
    directory.mkdir()
    nvvm, llvm = directory / "nvvm.mlir", directory / "llvm.ll"
    passes = ["--convert-nvgpu-to-nvvm", "--lower-affine", "--convert-gpu-to-nvvm"]
    subprocess.run(["mlir-opt", source, *passes, "-o", nvvm], check=True)
    compile_options = ["--target=sm_90a", "--emit=llvm", "-o", llvm]
    subprocess.run(["gpusafe", "compile", source, *compile_options], check=True)
    for kernel, threads, arguments, expected in list_launches():
        options = ["--grid=1", f"--block={threads}", f"--kernel={kernel}", *arguments]
        for path in (source, nvvm, llvm):
            assert np.array_equal(run_kernel(path, *options)[-1], expected), (kernel, path)

    # Without its wait, the last launch stores an incomplete accumulator.
    unwaited = directory / "unwaited.mlir"
    unwaited.write_text(source.read_text().replace("nvvm.wgmma.wait.group.sync.aligned 0", ""))
    output = launch_kernel(unwaited, *options).output
    assert "'nvgpu.warpgroup.mma.store' uses the accumulator of an incomplete wgmma" in output, (
        output
    )


main()
