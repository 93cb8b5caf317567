"""Instruction counts of loads through a buffer descriptor or a texture that an index chooses."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import markdown, measure
from bench.measure import Pair
from bench.ratio_table import format_cell
from bench.targets import GFX942, GFX1100, SM_90, Family, Target
from bench.tools import Unavailable

TARGETS = (GFX942, GFX1100, SM_90)
INDICES = {
    "thread": "%id = memref.load %ids[%thread] : memref<256xi32>",
    "subgroup": "%id = arith.divui %lane, %c64 : i32",
}
LOADS = (1, 2, 4, 8)
# The least ratio on AMD, by the index and the number of loads.
GOALS = {("thread", 1): 1, ("subgroup", 1): 1, ("thread", 8): 2, ("subgroup", 8): 3}

_TEXEL = "!llvm.struct<(f32, f32, f32, f32)>"
_ENTRIES = {Family.AMD: "memref<2048xf32>", Family.NVIDIA: "i64"}
_LOADS = {
    Family.AMD: "%v{i} = amdgpu.raw_buffer_load %handle[%at{i}] : memref<2048xf32>, i32 -> f32",
    Family.NVIDIA: (
        '%texel{i} = llvm.call_intrinsic "llvm.nvvm.tex.unified.1d.v4f32.s32"(%handle, %at{i})'
        f" : (i64, i32) -> {_TEXEL}\n%v{{i}} = llvm.extractvalue %texel{{i}}[0] : {_TEXEL}"
    ),
}


def generate_kernel(family: Family, index: str, loads: int) -> str:
    """Sums `loads` elements of the buffer or the texture that each thread or subgroup picks."""
    table = f"memref<8x{_ENTRIES[family]}>"
    lines = [
        "gpu.module @m {",
        f"gpu.func @gather(%table: {table}, %ids: memref<256xi32>, %out: memref<256xf32>) kernel",
        "attributes {known_block_size = array<i32: 256, 1, 1>} {",
        "%c64 = arith.constant 64 : i32",
        "%sum0 = arith.constant -0.0 : f32",
        "%thread = gpu.thread_id x",
        "%lane = arith.index_cast %thread : index to i32",
        INDICES[index],
        "%slot = arith.index_cast %id : i32 to index",
        f"%handle = memref.load %table[%slot] : {table}",
    ]
    for i in range(loads):
        lines += [
            f"%step{i} = arith.constant {256 * i} : i32",
            f"%at{i} = arith.addi %lane, %step{i} : i32",
            _LOADS[family].format(i=i),
            f"%sum{i + 1} = arith.addf %sum{i}, %v{i} : f32",
        ]
    lines += [f"memref.store %sum{loads}, %out[%thread] : memref<256xf32>", "gpu.return", "}", "}"]
    return "\n".join(lines) + "\n"


def count_instructions(target: Target, index: str, loads: int) -> Pair:
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "gather.mlir")
        source.write_text(generate_kernel(target.family, index, loads))
        return measure.compare(source, target)["gather"]


def _format_cells(index: str, loads: int) -> Iterator[str]:
    amd_ratios = []
    for target in TARGETS:
        try:
            pair = count_instructions(target, index, loads)
        except Unavailable:
            yield from ("not measured", "")
            continue
        yield from (format_cell(pair), f"{pair.ratio:.2f}")
        amd_ratios += [pair.ratio] * (target.family is Family.AMD)
    goal = GOALS.get((index, loads))
    yield f"{goal}, {'met' if min(amd_ratios) >= goal else 'MISSED'}" if goal else ""


def measure_handle_loads() -> str:
    header = [title for target in TARGETS for title in (target.cpu, "Ratio")]
    rows = [
        [index, str(loads), *_format_cells(index, loads)] for index in INDICES for loads in LOADS
    ]
    return markdown.format_table(["Index per", "Loads", *header, "Goal on AMD"], rows)
