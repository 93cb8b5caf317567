"""The fragment layouts of the PTX ISA, as rearrangements of NumPy arrays.

Each function returns an array with one row of elements for each thread.
"""

import numpy as np


def distribute_tiles(matrix, run_length):
    """The layout of A and C. That of B is the layout of its transpose."""
    tile_rows = min(len(matrix), 16) // 8
    # The axes are the warp, the tile's row, groupID, the tile's column, threadID_in_group and i.
    tiles = matrix.reshape(-1, tile_rows, 8, matrix.shape[1] // (4 * run_length), 4, run_length)
    return tiles.transpose(0, 2, 4, 3, 1, 5).reshape(32 * len(tiles), -1)


def distribute_quad_pairs(lines):
    """The layout of m8n8k4 in which a lane holds one of the 8 lines of one of four matrices."""
    return lines.reshape(4, 2, 4, -1).transpose(1, 0, 2, 3).reshape(32, -1)


def distribute_quad_pair_multiplicand(matrices, is_along_k):
    """`matrices` are four of 8 by K."""
    if not is_along_k:
        matrices = matrices.reshape(4, 2, 4, 4).transpose(0, 1, 3, 2)
    return distribute_quad_pairs(matrices)


def distribute_quad_pair_accumulator(matrices, element):
    if element == "f32":
        # Bit 1 of the row and bit 1 of the column are exchanged.
        matrices = matrices.reshape(4, 2, 2, 2, 2, 2, 2).swapaxes(2, 5)
    return distribute_quad_pairs(matrices)


def distribute_metadata(pairs, bits, selector):
    """`pairs` holds the 4 bits of each group of each row. Other lanes get invalid metadata."""
    rows = pairs.reshape(-1, 2, 8, pairs.shape[1])
    # A lane describes four groups of two rows, or eight groups of one.
    supplied = rows.reshape(len(rows), 2, 8, -1, 4 if bits >= 16 else 8).transpose(0, 2, 3, 1, 4)
    supplied = supplied.reshape(8 * len(rows), -1, 8)
    count = supplied.shape[1]
    quads = np.zeros((len(supplied), 4, 8), int)
    quads[:, selector * count : (selector + 1) * count] = supplied
    return quads.reshape(-1, 8)


def expand_sparse(stored, pairs, bits):
    """The dense matrix whose nonzero elements are `stored`."""
    row_count, group_count = pairs.shape
    indices = (pairs // 8)[..., None] if bits == 32 else np.stack([pairs % 4, pairs // 4], -1)
    units = stored.reshape(row_count, group_count, indices.shape[-1], -1)
    dense = np.zeros((row_count, group_count, 2 * units.shape[2], units.shape[3]), stored.dtype)
    np.put_along_axis(dense, indices[..., None], units, axis=2)
    return dense.reshape(row_count, -1)
