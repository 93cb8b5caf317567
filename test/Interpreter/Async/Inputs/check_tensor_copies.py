"""Compares tensor copies with a NumPy model that gathers and scatters single elements."""

import itertools
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench.hardware.cases.tensor_copies import THREADS, list_copies


def list_positions(copy):
    """Returns the tensor coordinates of each element of the tile, in row-major order."""
    tensor_map, (*start, first) = copy.tensor_map, copy.coordinates
    *sizes, width = tensor_map.box
    steps = tensor_map.element_strides
    if tensor_map.lower:
        # The pixels of the bounding box follow each other, and continue in the next image.
        limits = zip(
            tensor_map.shape[1:], tensor_map.lower, tensor_map.upper, steps[1:], strict=False
        )
        axes = [range(lower, size + upper, step) for size, lower, upper, step in limits]
        pixels = list(itertools.product(range(sizes[0]), *axes))
        rows = np.array(pixels[pixels.index(tuple(start)) :][: sizes[0]])
        rows += [0, *copy.im2col_offsets]
    else:
        limits = zip(start, sizes, steps, strict=False)
        rows = itertools.product(*(range(low, low + size, step) for low, size, step in limits))
    return np.array([(*row, first + column) for row in rows for column in range(width)])


def get_tile_indices(copy, count):
    """Returns the index in workgroup memory of each of the tile's `count` elements."""
    span, width = copy.tensor_map.swizzle, copy.tensor_map.box[-1]
    rows, columns = np.divmod(np.arange(count), width)
    pitch = span or width * copy.element_bytes
    lines, offsets = np.divmod(copy.tile_offset + rows * pitch + columns * copy.element_bytes, 128)
    chunks, remainders = np.divmod(offsets, 16)
    chunks ^= lines % (span // 16 or 1)
    return (128 * lines + 16 * chunks + remainders) // copy.element_bytes


def round_to_high_bits(words, low_bits):
    """Rounds f32 bit patterns to nearest even, so that their `low_bits` are zero."""
    rounded = (np.rint(words / 2**low_bits) * 2**low_bits).astype(np.uint64).astype(np.uint32)
    return np.where(np.isnan(words.view(np.float32)), words, rounded)


def reduce_elements(operation, element, old, new):
    if operation == "inc":
        return np.where(old >= new, 0, old + 1)
    if operation == "dec":
        return np.where((old == 0) | (old > new), new, old - 1)
    if element == "bf16":
        words = reduce_elements(operation, "f32", old.astype("u4") << 16, new.astype("u4") << 16)
        return round_to_high_bits(words, 16) >> 16
    functions = {"add": np.add, "min": np.minimum, "max": np.maximum}
    function = functions.get(operation) or getattr(np, f"bitwise_{operation}")
    dtype = element[0].replace("s", "i") + str(old.itemsize)
    return function(old.view(dtype), new.view(dtype)).view(old.dtype)


def compute_expected(copy, tensor, memory):
    tensor, memory, tensor_map = tensor.copy(), memory.copy(), copy.tensor_map
    positions = list_positions(copy)
    is_inside = ((positions >= 0) & (positions < tensor_map.shape)).all(axis=1)
    tile = get_tile_indices(copy, len(positions))
    inside, indices = tile[is_inside], positions[is_inside] @ tensor_map.strides
    if copy.operation == "load":
        memory[tile] = int("7ff7" * (memory.itemsize // 2), 16) if tensor_map.fill == "nan" else 0
        values = tensor[indices]
        memory[inside] = round_to_high_bits(values, 13) if "tf32" in tensor_map.type else values
    elif copy.operation == "store":
        tensor[indices] = memory[inside]
    else:
        operands = tensor[indices], memory[inside]
        tensor[indices] = reduce_elements(copy.operation, tensor_map.type, *operands)
    return tensor, memory


def main():
    directory, rng = Path(sys.argv[1]), np.random.default_rng(0)
    directory.mkdir()
    for index, copy in enumerate(list_copies()):
        tensor, memory = copy.draw_arrays(rng)
        source, tensor_path = directory / f"{index}.ptx", directory / f"{index}.npy"
        source.write_text(copy.format_kernel())
        np.save(tensor_path, tensor)
        argument = f"tensormap:{copy.tensor_map.format_parameters()}:{tensor_path}"
        actual = run_kernel(source, "--grid=1", f"--block={THREADS}", argument, memory)
        for result, expected in zip(actual, compute_expected(copy, tensor, memory), strict=True):
            np.testing.assert_array_equal(result, expected, copy.format_title())


if __name__ == "__main__":
    main()
