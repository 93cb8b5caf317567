"""Compares the buffers after a run with what the oracles expect."""

import math
from fractions import Fraction

import numpy as np

from .cases import get_cases
from .layout import FILL_BYTE, RowLayout, flatten, get_element_bytes
from .rows import ANY, OneOf


def _is_match(bits, expected, element, ulps, magnitude):
    if expected is ANY:
        return True
    if isinstance(expected, OneOf):
        return any(_is_match(bits, each, element, ulps, magnitude) for each in expected.values)
    expected_bits = element.encode(expected)
    if bits % 2**element.bits == expected_bits:
        return True
    if not element.format:
        return False
    actual, rounded = element.decode(bits), element.decode(expected_bits)
    if math.isnan(actual) or math.isnan(rounded):
        return math.isnan(actual) and math.isnan(rounded)
    if not ulps or math.isinf(actual) or math.isinf(rounded) or actual == rounded == 0:
        return False
    ulp = element.format.get_ulp(max(abs(rounded), magnitude))
    return abs(Fraction(actual) - Fraction(rounded)) <= ulps * ulp


def _find_difference(data, offset, expected, value_type, ulps):
    """Returns a description of the first element at `offset` in `data` that is not `expected`."""
    element, size = value_type.element, get_element_bytes(value_type)
    elements = flatten(expected, value_type)
    magnitude = 0
    if value_type.kind == "complex" and ulps:
        parts = [element.format.round(each) for each in elements if isinstance(each, float)]
        magnitude = max((abs(each) for each in parts if math.isfinite(each)), default=0)
    for index, each in enumerate(elements):
        bits = int.from_bytes(data[offset + index * size : offset + (index + 1) * size], "little")
        if not _is_match(bits, each, element, ulps, magnitude):
            shown = each if isinstance(each, OneOf) else element.decode(element.encode(each))
            position = "" if value_type.kind == "scalar" else f" at element {index}"
            return f"is {element.decode(bits)!r}{position}, expected {shown!r}"
    return None


def _find_case_difference(case, layout, words, memory, ulps):
    for thread, results in enumerate(case.results):
        for index, value_type in enumerate(layout.result_types):
            offset = 8 * (thread * layout.word_stride + layout.result_offsets[index])
            if text := _find_difference(words, offset, results[index], value_type, ulps):
                return thread, f"result {index} {text}"
    padding = bytearray(memory)
    for index, expected in case.memrefs.items():
        offset, value_type = layout.operand_offsets[index], layout.operand_types[index]
        if text := _find_difference(memory, offset, expected, value_type, ulps):
            return 0, f"operand {index} {text}"
        size = value_type.element_count * get_element_bytes(value_type)
        padding[offset : offset + size] = bytes([FILL_BYTE]) * size
    if padding.count(FILL_BYTE) != len(padding):
        return 0, "a byte outside the memrefs was written"
    return None


def _format_operands(operands):
    values = [each.tolist() if isinstance(each, np.ndarray) else each for each in operands]
    return str(values)[:400]


def find_row_difference(placement, subgroup_size, words, memory):
    """Returns a description of the wrong cases of a row, or None. The buffers are `bytes`."""
    row = placement.row
    layout, cases = RowLayout(row), get_cases(row, subgroup_size)
    case_bytes = 8 * layout.word_stride * layout.thread_count
    differences = []
    for index, case in enumerate(cases):
        word_start = 8 * placement.word_offset + index * case_bytes
        byte_start = placement.byte_offset + index * layout.byte_stride
        case_words = words[word_start : word_start + case_bytes]
        case_memory = memory[byte_start : byte_start + layout.byte_stride]
        if difference := _find_case_difference(case, layout, case_words, case_memory, row.ulps):
            thread, text = difference
            prefix = f"block {index}, thread {thread}: " if row.block else ""
            differences.append(f"{prefix}for {_format_operands(case.operands[thread])}, {text}")
    if not differences:
        return None
    return "\n".join([f"{len(differences)} of {len(cases)} cases differ", *differences[:3]])
