"""Rows that are compiled as one module and share their buffers."""

import functools
from dataclasses import dataclass

import numpy as np

from .cases import get_cases
from .generate import BLOCK_SIZE, write_module
from .layout import FILL_BYTE, RowLayout, encode_operands, flatten
from .rows import ANY, GPUS, Row


@dataclass
class Placement:
    """A row's symbol, and the start of its cases in each buffer."""

    row: Row
    symbol: str
    case_count: int = 1
    word_offset: int = 0
    byte_offset: int = 0
    may_be_poison: bool = False


@dataclass
class KernelLaunch:
    kernel: str
    grid_size: int
    block: tuple[int, int, int]
    shared_bytes: int = 0


def get_subgroup_size(target):
    return 64 if target.startswith("gfx9") else 32


@functools.cache
def _may_be_poison(row, subgroup_size):
    types = RowLayout(row).result_types
    return any(
        element is ANY
        for case in get_cases(row, subgroup_size)
        for results in case.results
        for value, value_type in zip(results, types, strict=True)
        for element in flatten(value, value_type)
    )


def write_refused_module(row, target):
    return write_module([Placement(row, "row_0")], target in GPUS)


class Batch:
    def __init__(self, rows, target):
        self.target = target
        self.subgroup_size = get_subgroup_size(target)
        self.placements = []
        # Neither buffer may be empty.
        word_parts, byte_parts = ([np.full(size, FILL_BYTE, np.uint8)] for size in (8, 64))
        for index, row in enumerate(rows):
            words, memory = encode_operands(row, self.subgroup_size)
            placement = Placement(row, f"row_{index}", len(words))
            placement.word_offset = sum(map(len, word_parts)) // 8
            placement.byte_offset = sum(map(len, byte_parts))
            placement.may_be_poison = _may_be_poison(row, self.subgroup_size)
            self.placements.append(placement)
            word_parts.append(words.ravel())
            byte_parts.append(memory.ravel())
        self.words = np.concatenate(word_parts).view(np.int64)
        self.memory = np.concatenate(byte_parts).view(np.int8)
        self.source = write_module(self.placements, target in GPUS)

    def get_launches(self):
        launches = [
            KernelLaunch(each.symbol, each.case_count, each.row.block, each.row.shared_bytes)
            for each in self.placements
            if each.row.block
        ]
        case_counts = [each.case_count for each in self.placements if not each.row.block]
        if case_counts:
            grid_size = -(-max(case_counts) // BLOCK_SIZE)
            launches.append(KernelLaunch("run_rows", grid_size, (BLOCK_SIZE, 1, 1)))
        return launches
