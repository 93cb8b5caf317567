"""Checks the kernels of the hardware suite's matrix instructions against NumPy."""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel
from Interpreter.Matrix.Inputs import fragments

from bench.hardware.cases import matrices
from bench.hardware.cases.matrices import ELEMENT_BITS, draw_elements, pack_elements

rng = np.random.default_rng(0)
directory = Path(sys.argv[1])


def run_writer(writer):
    path = directory / "kernel.ptx"
    path.write_text(writer.format())
    return run_kernel(path, "--grid=1", f"--block={writer.threads}", *writer.arrays)


def compute_product(form, a, b, c):
    modifiers = form.prefix + form.suffix
    result = c + (a @ (1 - b) + (1 - a) @ b if "xor" in modifiers else a @ b)
    return np.clip(result, -(2**31), 2**31 - 1) if "satfinite" in modifiers else result


def draw_accumulator(shape, element):
    """An integer is near a limit, so that some sums overflow."""
    if element != "s32":
        return draw_elements(rng, shape, element)
    return rng.choice([-(2**31) + 9, 2**31 - 9, 5], shape)


def pack_multiplicand(matrix, element):
    run_length = max(1, 32 // ELEMENT_BITS[element])
    return pack_elements(fragments.distribute_tiles(matrix, run_length), element)


def pack_accumulator(matrix, element):
    return pack_elements(fragments.distribute_tiles(matrix, 2), element)


def draw_a(form):
    """Returns the stored A, the dense A and the registers of the metadata."""
    element = form.types[1]
    stored, bits = draw_elements(rng, (form.m, form.stored_k), element), ELEMENT_BITS[element]
    if form.selector is None:
        return stored, stored, None
    pairs = matrices.draw_indices(rng, (form.m, form.k // {32: 2, 4: 8}.get(bits, 4)), element)
    metadata = pack_elements(fragments.distribute_metadata(pairs, bits, form.selector), "u4")
    return stored, fragments.expand_sparse(stored, pairs, bits), metadata


def check_quad_pairs(form):
    d_type, _, _, c_type = form.types
    a, b, c = (draw_elements(rng, (4, 8, count), "f16") for count in (4, 4, 8))
    a_layout, b_layout = form.layouts.split(".")
    operands = [
        pack_elements(fragments.distribute_quad_pair_multiplicand(a, a_layout == "row"), "f16"),
        pack_elements(fragments.distribute_quad_pair_multiplicand(b, b_layout == "col"), "f16"),
        pack_elements(fragments.distribute_quad_pair_accumulator(c, c_type), c_type),
    ]
    expected = fragments.distribute_quad_pair_accumulator(a @ b.swapaxes(1, 2) + c, d_type)
    actual = run_writer(matrices.write_mma(form, *operands, None))[-1]
    assert np.array_equal(actual, pack_elements(expected, d_type)), form


def check_mma(form):
    d_type, a_type, b_type, c_type = form.types
    stored, a, metadata = draw_a(form)
    b = draw_elements(rng, (form.k, form.n), b_type)
    c = draw_accumulator((form.m, form.n), c_type)
    a_words = pack_multiplicand(stored, a_type)
    if a_type == "tf32":
        a_words |= 0x1FFF
    operands = [a_words, pack_multiplicand(b.T, b_type), pack_accumulator(c, c_type), metadata]
    actual = run_writer(matrices.write_mma(form, *operands))[-1]
    assert np.array_equal(actual, pack_accumulator(compute_product(form, a, b, c), d_type)), form


def check_wmma(form):
    a = draw_elements(rng, (form.m, form.k), form.types[1])
    b = draw_elements(rng, (form.k, form.n), form.types[2])
    c = draw_accumulator((form.m, form.n), form.types[3])
    inputs, lines = [], matrices.get_wmma_lines(form)
    for matrix, element, (_, _, is_column) in zip((a, b, c), form.types[1:], lines, strict=True):
        words = pack_elements(matrix.T if is_column else matrix, element)
        inputs.append(np.pad(words, ((0, 0), (0, 8))))
    arrays = run_writer(matrices.write_wmma(form, inputs))
    d = compute_product(form, a, b, c)
    assert np.array_equal(arrays[-1], pack_elements(d.T if lines[2][2] else d, form.types[0])), form
    # Programs rely on the layout of a square accumulator, although the ISA does not specify it.
    if form.m == form.n:
        assert np.array_equal(arrays[-2], pack_accumulator(d, form.types[0])), form


def write_tile(memory, tile, matrix, element):
    """Stores `matrix`, which is M or N by K, in the ISA's canonical layout for `tile`."""
    chunks = pack_elements(matrix.T if tile.is_transposed else matrix, element)
    chunks = chunks.reshape(len(chunks), -1, 4)
    line, chunk = np.indices(chunks.shape[:2])
    width = max(tile.swizzle // 16, 1)
    line_step, chunk_step = tile.stride, tile.leading
    if tile.is_transposed and not tile.swizzle:
        line_step, chunk_step = tile.leading, tile.stride
    offset = tile.start + line // 8 * line_step + chunk // width * chunk_step
    index = offset // 16 + line % 8 * width + chunk % width
    index ^= (index // 8 - tile.base_offset) % width
    assert np.unique(index).size == index.size, tile
    memory[index] = chunks


def check_wgmma(wgmma):
    form, (scale_d, scale_a, scale_b) = wgmma.form, wgmma.scales
    d_type, a_type, b_type, _ = form.types
    stored, a, metadata = draw_a(form)
    b = draw_elements(rng, (form.k, form.n), b_type)
    c = draw_accumulator((form.m, form.n), d_type)
    memory = np.zeros((matrices.TILE_BYTES // 16, 4), np.uint32)
    if wgmma.a:
        write_tile(memory, wgmma.a, stored, a_type)
    write_tile(memory, wgmma.b, b.T, b_type)
    operands = [memory, pack_multiplicand(stored, a_type), pack_accumulator(c, d_type), metadata]
    actual = run_writer(matrices.write_wgmma(wgmma, *operands))[-1]
    expected = compute_product(form, scale_a * a, scale_b * b, scale_d * c)
    assert np.array_equal(actual, pack_accumulator(expected, d_type)), wgmma


def check_tile_move(mnemonic, count):
    memory, rows = draw_elements(rng, (64, 8), "u8"), rng.permutation(64)[:32]
    tiles = memory[rows[: 8 * count]].reshape(count, 8, 8)
    held = tiles.swapaxes(1, 2) if ".trans" in mnemonic else tiles
    registers = pack_elements(np.hstack([tile.reshape(32, 2) for tile in held]), "f16")
    # The lanes that supply no row have an invalid address.
    offsets = np.where(np.arange(32) < 8 * count, 16 * rows, 1 << 20).astype(np.uint32)[:, None]
    words = pack_elements(memory, "f16")
    initial, values, expected = words.copy(), registers, registers
    if mnemonic.startswith("stmatrix"):
        initial[rows[: 8 * count]], expected = 0, words
    elif mnemonic.startswith("movmatrix"):
        values = pack_elements(tiles.reshape(32, 2), "f16")
    actual = run_writer(matrices.write_tile_move(mnemonic, initial, offsets, values))[-1]
    assert np.array_equal(actual, expected), mnemonic


def main():
    directory.mkdir()
    for form in matrices.list_mma_forms():
        (check_quad_pairs if (form.m, form.types[1]) == (8, "f16") else check_mma)(form)
    for form in matrices.list_wmma_forms():
        check_wmma(form)
    for wgmma in matrices.list_wgmma_forms():
        check_wgmma(wgmma)
    for mnemonic, count in matrices.list_tile_moves():
        check_tile_move(mnemonic, count)


main()
