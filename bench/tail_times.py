"""Times of loops on this CPU, with their tails folded and as stock LLVM leaves them."""

import tempfile
from pathlib import Path
from statistics import geometric_mean

from bench import markdown, paths, stock
from bench.tail_loops import LOOPS
from bench.targets import Family, Target
from bench.tools import Unavailable, run_command

_RANGES = [(1, 64), (1, 256), (4097, 8192)]
_CPUS = {"native": "native", "AVX2": "x86-64-v3"}


def time_loops(
    cpu: str, directory: Path, options: str = ""
) -> list[dict[str, tuple[float, float]]]:
    """For each range of lengths, stock's nanoseconds a call and ours. `options` are the pass's."""
    source = directory / "stock.mlir"
    source.write_text("".join(loop.generate_function("stock_") for loop in LOOPS))
    (directory / "stock.s").write_text(stock.compile_file(source, Target(cpu, Family.X86)))
    text = "".join(loop.generate_function("ours_") for loop in LOOPS)
    if options:
        text = run_command(
            "gpusafe-opt", f"--gpusafe-fold-tails=target={cpu} {options}", stdin=text
        )
    (directory / "ours.s").write_text(
        run_command("gpusafe", "compile", "-", "--target", cpu, stdin=text)
    )
    rows = (f"LOOP({loop.name}, {loop.bytes}, {int(loop.is_float)})\n" for loop in LOOPS)
    (directory / "loops.inc").write_text("".join(rows))
    inputs = [paths.SOURCES / "time_loops.c", directory / "stock.s", directory / "ours.s"]
    run_command("clang", "-O2", "-I", directory, *inputs, "-lm", "-o", directory / "time_loops")
    outputs = (run_command(directory / "time_loops", str(low), str(high)) for low, high in _RANGES)
    return [
        {
            name: (float(stock_time), float(ours))
            for name, stock_time, ours in map(str.split, text.splitlines())
        }
        for text in outputs
    ]


def _require_avx2() -> None:
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        raise Unavailable("this CPU has no AVX2")


def measure_speedups() -> str:
    _require_avx2()
    with tempfile.TemporaryDirectory() as directory:
        columns = [column for cpu in _CPUS.values() for column in time_loops(cpu, Path(directory))]
    ratios = [{name: stock_time / ours for name, (stock_time, ours) in c.items()} for c in columns]
    rows = [
        [
            f"`{name}`",
            f"{stock_time:.1f} → {ours:.1f}",
            *(f"{column[name]:.2f}" for column in ratios),
        ]
        for name, (stock_time, ours) in columns[0].items()
    ]
    for label, summary in (("Geometric mean", geometric_mean), ("Least", min)):
        rows.append([f"**{label}**", "", *(f"**{summary(c.values()):.2f}**" for c in ratios)])
    header = [f"{label}, {low}..{high}" for label in _CPUS for low, high in _RANGES]
    return markdown.format_table(["Loop", "ns a call, native, 1..64", *header], rows)


def measure_shapes() -> str:
    """Times each shape that the cost model can choose."""
    _require_avx2()
    forced = {
        "`masked`, select kept": "shape=masked latch-select=keep",
        "`masked`, select dropped": "shape=masked latch-select=drop",
        "`loop`": "shape=loop",
        "`steps`, one": "shape=steps unroll=1",
        "`steps`": "shape=steps",
        "`overlap`": "shape=overlap",
        "The cost model": "",
    }
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for label, options in forced.items():
            columns = [
                c for cpu in _CPUS.values() for c in time_loops(cpu, Path(directory), options)
            ]
            means = (
                geometric_mean(stock_time / ours for stock_time, ours in c.values())
                for c in columns
            )
            rows.append([label, *(f"{mean:.2f}" for mean in means)])
    header = [f"{label}, {low}..{high}" for label in _CPUS for low, high in _RANGES]
    return markdown.format_table(["Shape", *header], rows)
