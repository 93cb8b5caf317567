"""The positions of a row's cases in the two buffers that its code takes.

Scalars, vectors and complex numbers are in a buffer of 64-bit words, with whole words for each
element, so that passing them does not depend on a lowering under test. Memrefs are views of a
buffer of bytes.
"""

import functools
import math

import numpy as np

from .cases import get_cases, to_array
from .rows import ANY, OneOf
from .types import parse_type

_MEMREF_ALIGNMENT = 64
# Unwritten results and padding hold this.
FILL_BYTE = 0xA5


def flatten(value, value_type):
    """Returns the scalar elements of an operand or of an expected result."""
    if value is ANY:
        return [ANY] * value_type.element_count
    if value_type.kind == "scalar":
        return [value]
    if value_type.kind == "complex":
        return list(value) if isinstance(value, tuple) else [value.real, value.imag]
    if isinstance(value, OneOf):
        raise TypeError("OneOf stands for one element, and not for a whole aggregate")
    return list(to_array(value, value_type.element_count))


class RowLayout:
    """Offsets relative to a case's first word and first byte."""

    def __init__(self, row):
        self.operand_types = list(map(parse_type, row.operands))
        self.result_types = list(map(parse_type, row.results))
        self.thread_count = math.prod(row.block or ())
        # The words of one thread, and the bytes of one case.
        self.word_stride = self.byte_stride = 0
        self.operand_offsets = list(map(self._allocate, self.operand_types))
        self.result_offsets = list(map(self._allocate, self.result_types))

    def _allocate(self, value_type):
        if value_type.kind == "memref":
            offset = self.byte_stride
            size = value_type.element_count * value_type.element.memref_bytes
            # At least one byte of padding follows, in which a stray store shows.
            self.byte_stride += (size // _MEMREF_ALIGNMENT + 1) * _MEMREF_ALIGNMENT
            return offset
        offset = self.word_stride
        self.word_stride += value_type.element_count * value_type.element.word_count
        return offset


def get_element_bytes(value_type):
    element = value_type.element
    return element.memref_bytes if value_type.kind == "memref" else 8 * element.word_count


def _write_value(destination, offset, value, value_type):
    size = get_element_bytes(value_type)
    encode = value_type.element.encode
    data = b"".join(encode(each).to_bytes(size, "little") for each in flatten(value, value_type))
    destination[offset : offset + len(data)] = np.frombuffer(data, np.uint8)


@functools.cache
def encode_operands(row, subgroup_size):
    """Returns the row's parts of the two buffers, as arrays of bytes with a row for each case."""
    layout, cases = RowLayout(row), get_cases(row, subgroup_size)
    words = np.full((len(cases), layout.thread_count, 8 * layout.word_stride), FILL_BYTE, np.uint8)
    memory = np.full((len(cases), layout.byte_stride), FILL_BYTE, np.uint8)
    for case_index, case in enumerate(cases):
        for thread, operands in enumerate(case.operands):
            for value, value_type, offset in zip(
                operands, layout.operand_types, layout.operand_offsets, strict=True
            ):
                if value_type.kind != "memref":
                    _write_value(words[case_index, thread], 8 * offset, value, value_type)
                elif thread == 0:
                    _write_value(memory[case_index], offset, value, value_type)
    return words, memory
