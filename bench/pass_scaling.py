"""How each pass's time and memory grow when one kernel grows tenfold."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import markdown
from bench.tools import BenchError

_SIZE, _FACTOR, _MAX_RATIO, _RUNS = 1000, 10, 13, 7
_PASSES = (
    "gpusafe-fold",
    "gpusafe-expose-products",
    "gpusafe-fold-tails",
    "gpusafe-protect",
    "gpusafe-thread-jumps",
    "gpusafe-annotate-uniformity",
    "gpusafe-check",
    "gpusafe-repair",
    "gpusafe-mark-nonuniform",
    "convert-gpusafe-to-nvvm",
    "convert-gpusafe-to-rocdl",
    "gpusafe-lower-to-nvvm",
    "gpusafe-lower-to-rocdl",
)
# A child's peak starts at its parent's size, so the parent must be small.
_PEAK = """import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""
_DATA = "memref<?xi32>"


def _generate_branch(i: int) -> str:
    return f"""%c{i} = arith.cmpi ult, %v{i}, %x : i32
        %v{i + 1} = scf.if %c{i} -> i32 {{
          memref.store %v{i}, %data[%t] : {_DATA}
          scf.yield %x : i32
        }} else {{
          %w{i} = arith.addi %v{i}, %x : i32
          scf.yield %w{i} : i32
        }}
        gpu.barrier"""


def _generate_loop(i: int) -> str:
    return f"""%s{i} = scf.for %i = %t to %n step %threads iter_args(%sum = %v{i}) -> i32 {{
          %element = memref.load %data[%i] : {_DATA}
          %next = arith.addi %sum, %element : i32
          scf.yield %next : i32
        }}
        %v{i + 1} = gpu.subgroup_reduce add %s{i} uniform : (i32) -> i32"""


def _generate_guard(i: int) -> str:
    return f"""%c{i} = arith.cmpi ult, %v{i}, %width : i32
        %s{i} = arith.shli %x, %v{i} : i32
        %g{i} = arith.select %c{i}, %s{i}, %zero : i32
        %v{i + 1}, %valid{i} = gpu.shuffle xor %g{i}, %zero, %width : i32"""


_SHAPES: dict[str, Callable[[int], str]] = {
    "Branches": _generate_branch,
    "Loops": _generate_loop,
    "Guards": _generate_guard,
}


def generate_kernel(step: Callable[[int], str], size: int) -> str:
    steps = "\n".join(map(step, range(size)))
    return f"""gpu.module @m {{
      gpu.func @k(%data: {_DATA}, %n: index, %x: i32) kernel
          attributes {{known_block_size = array<i32: 256, 1, 1>}} {{
        %zero = arith.constant 0 : i32
        %width = arith.constant 32 : i32
        %t = gpu.thread_id x
        %threads = gpu.block_dim x
        %v0 = memref.load %data[%t] : {_DATA}
        {steps}
        memref.store %v{size}, %data[%t] : {_DATA}
        gpu.return
      }}
    }}"""


def _measure(name: str, source: Path) -> tuple[float, int]:
    """The seconds in the passes, and the process's peak memory."""
    timing = ["--mlir-timing", "--mlir-timing-display=list", "--mlir-output-format=json"]
    quiet = ["--verify-each=false", "--mlir-disable-threading", "--emit-bytecode", "-o", os.devnull]
    command = ["gpusafe-opt", str(source), f"--{name}", *timing, *quiet]
    process = subprocess.run(
        [sys.executable, "-S", "-c", _PEAK, *command], capture_output=True, text=True, check=False
    )
    text = process.stderr
    if process.returncode:
        raise BenchError(f"`{' '.join(command)}` failed:\n{text[:2000]}")
    times = {row["name"]: row["wall"]["duration"] for row in json.loads(text[text.rfind("[\n") :])}
    others = ("Parser", "Output", "Rest")
    return times["Total"] - sum(times[other] for other in others), int(process.stdout)


def _measure_pass_growth(name: str, sources: list[Path]) -> tuple[float, float]:
    runs = [[_measure(name, source) for source in sources] for _ in range(_RUNS)]
    _, small, large = (min(run[i][0] for run in runs) for i in range(3))
    base_memory, small_memory, large_memory = (min(run[i][1] for run in runs) for i in range(3))
    return large / max(small, 1e-4), (large_memory - base_memory) / max(
        small_memory - base_memory, 1
    )


def measure_growth() -> str:
    with tempfile.TemporaryDirectory() as directory:
        inputs = []
        for title, step in _SHAPES.items():
            sizes = (1, _SIZE, _SIZE * _FACTOR)
            inputs.append([Path(directory, f"{title}{size}.mlir") for size in sizes])
            for path, size in zip(inputs[-1], sizes, strict=True):
                path.write_text(generate_kernel(step, size))
        rows = []
        for name in _PASSES:
            ratios = [_measure_pass_growth(name, sources) for sources in inputs]
            cells = [f"{time:.1f}, {memory:.1f}" for time, memory in ratios]
            status = "met" if max(map(max, ratios)) <= _MAX_RATIO else "MISSED"
            rows.append([f"`{name}`", *cells, status])
    table = markdown.format_table(["Pass", *_SHAPES, f"At most {_MAX_RATIO}"], rows)
    return (
        f"{table}\n\nThe ratios of time, then of memory, from {_SIZE:,} steps in one kernel to"
        f" {_SIZE * _FACTOR:,}. Time is the least of\n{_RUNS} runs, without reading and writing."
        " Memory is the process's peak, less that for one step."
    )
