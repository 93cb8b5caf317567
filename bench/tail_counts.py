"""Instructions in a reduction on a GPU: for an element of its loop, and across threads."""

import re
import tempfile
from pathlib import Path

from bench import markdown, measure, stock
from bench.hardware.suite import format_gpu_module
from bench.instructions import Isa
from bench.listing import Listing
from bench.tail_kernels import DISTRIBUTIONS, Kernel
from bench.targets import GFX942, SM_90, Family, Target
from bench.tools import BenchError, run_command

KERNELS = [Kernel.from_names("sum_f32", walk) for walk in DISTRIBUTIONS] + [
    Kernel.from_names(loop, "block")
    for loop in ("sum_i32", "sum_f64", "max_i32", "sum_if", "dot_f32", "dot_i16", "dot_i8")
]
TARGETS = [SM_90, GFX942]
_GCN_BYTES = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}


def _count_loaded_bytes(line: str, isa: Isa) -> int:
    if isa is Isa.SASS:
        load = re.match(r"LDG\.E(?:\.[US]?(\d+))?", line)
        return int(load[1] or 32) // 8 if load else 0
    load = re.match(r"global_load_[us]?([a-z]+\d?)", line)
    return _GCN_BYTES[load[1]] if load else 0


def _count_per_element(listing: Listing, element_bytes: int) -> float:
    """Instructions for each element in the cheapest loop, where long inputs spend their time."""
    labels, count_loop_instructions = {}, []
    for line_index, line in enumerate(listing.lines):
        if line.endswith(":"):
            labels[line[:-1]] = line_index
        elif (jump := re.search(r"\.L\w+", line)) and jump[0] in labels:
            body = listing.lines[labels[jump[0]] + 1 : line_index + 1]
            loaded = sum(_count_loaded_bytes(inner, listing.isa) for inner in body)
            if loaded and not any(inner.endswith(":") for inner in body):
                count_loop_instructions.append(
                    Listing(listing.isa, body).count * element_bytes / loaded
                )
    if not count_loop_instructions:
        raise BenchError("a kernel has no loop that loads")
    return min(count_loop_instructions)


def _compile_listings(text: str, target: Target) -> tuple[dict[str, Listing], dict[str, Listing]]:
    """Returns the results for stock and for GpuSafe."""
    ours = run_command(
        "gpusafe", "compile", "-", "--target", target.cpu, "--no-optimize-kernels", stdin=text
    )
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "kernels.mlir")
        source.write_text(stock.expand_reductions(text))
        stock_code = stock.compile_file(source, target, measure.get_ptx_feature(ours))
    return measure.parse_listings(stock_code, target), measure.parse_listings(ours, target)


def count_loop_instructions(target: Target) -> dict[str, tuple[float, float]]:
    """Returns the results for stock and for GpuSafe."""
    subgroup = 64 if target.family is Family.AMD else 32
    text = format_gpu_module(*(kernel.generate_row_kernel(256, subgroup) for kernel in KERNELS))
    stock_listings, our_listings = _compile_listings(text, target)
    result = {}
    for kernel in KERNELS:
        name, size = kernel.name, kernel.loop.bytes * len(kernel.loop.format_loads())
        result[name] = (
            _count_per_element(stock_listings[name], size),
            _count_per_element(our_listings[name], size),
        )
    return result


def measure_loops() -> str:
    columns = [count_loop_instructions(target) for target in TARGETS]
    rows = []
    for kernel in KERNELS:
        pairs = [column[kernel.name] for column in columns]
        cells = [cell for a, b in pairs for cell in (f"{a:.2f} → {b:.2f}", f"{a / b:.2f}")]
        rows.append([f"`{kernel.loop.name}`", kernel.distribution, *cells])
    header = [cell for target in TARGETS for cell in (target.cpu, "Ratio")]
    return markdown.format_table(["Loop", "Distributed over", *header], rows)


def _generate_reduction(name: str, reduce: str, element_type: str) -> str:
    known = "attributes {known_block_size = array<i32: 256, 1, 1>}"
    return f"""gpu.func @{name}(%cells: memref<256x{element_type}>) kernel {known} {{
      %thread = gpu.thread_id x
      %x = memref.load %cells[%thread] : memref<256x{element_type}>
      %total = {reduce} : ({element_type}) -> {element_type}
      memref.store %total, %cells[%thread] : memref<256x{element_type}>
      gpu.return
    }}\n"""


def measure_reductions() -> str:
    """Whole kernels of 256 threads, all of which reach one reduction."""
    forms = {
        "subgroup_reduce": "gpu.subgroup_reduce add %x",
        "all_reduce": "gpu.all_reduce add %x uniform {}",
    }
    cases = [(op, element_type) for op in forms for element_type in ("i32", "f32")]
    text = format_gpu_module(
        *(
            _generate_reduction(f"{op}_{element_type}", forms[op], element_type)
            for op, element_type in cases
        )
    )
    columns = [_compile_listings(text, target) for target in TARGETS]
    rows = []
    for op, element_type in cases:
        name = f"{op}_{element_type}"
        cells = [f"{stock_code[name].count} → {ours[name].count}" for stock_code, ours in columns]
        rows.append([f"`gpu.{op}`", element_type, *cells])
    return markdown.format_table(["Sum", "Type", *(target.cpu for target in TARGETS)], rows)
