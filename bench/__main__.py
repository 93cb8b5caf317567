"""Measures GpuSafe beside stock LLVM, and prints the tables of docs/measurements.md."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import (
    check_speed,
    checking,
    compile_time,
    handles,
    interpreter,
    kernels,
    multiplies,
    mutations,
    nvcc,
    pass_scaling,
    paths,
    precision,
    protection,
    python_calls,
    scaling,
    shifts,
    tail_counts,
    tail_times,
    third_party,
    thread_jumps,
)
from bench.tools import BenchError, Unavailable
from bench.whole_kernels import counts, gpu_section

_Section = tuple[str, Callable[[], str]]

_COMPILING: dict[str, _Section] = {
    "whole-kernels": ("Whole kernels: executed instructions", counts.compare_with_stock),
    "shifts": ("Guarded shifts", shifts.measure_narrow_amounts),
    "wide": ("Guarded shifts by wide amounts", shifts.measure_wide_amounts),
    "multiplies": ("Zero-guarded f32 products", multiplies.measure_products),
    "handles": ("Loads through one handle", handles.measure_handle_loads),
    "kernels": ("The examples", kernels.measure_kernels),
    "nvcc": ("Beside nvcc", nvcc.compare_with_nvcc),
    "protection": ("The cost of protection", protection.measure_cost),
    "threading": ("Jump threading", thread_jumps.measure_threading),
    "tail-counts": ("Folded tails on GPUs", tail_counts.measure_loops),
    "reductions": ("Reductions that all threads reach", tail_counts.measure_reductions),
    "time": ("Compile time", compile_time.measure_wall_times),
    "pass-scaling": ("Each pass on ten times the ops", pass_scaling.measure_growth),
}
_CHECKING: dict[str, tuple[str, Callable[[checking.Options], str]]] = {
    "third-party": ("Third-party kernels beside stock", third_party.compare_with_stock),
    "precision": ("Findings in real kernels", precision.measure_precision),
    "mutations": ("Seeded faults", mutations.measure_detection),
    "check-speed": ("The checker's speed", check_speed.compare_with_llvm),
    "scaling": ("The checker on ten times the input", lambda _: scaling.measure_growth()),
}
_RUNNING: dict[str, _Section] = {
    "gpu": ("Whole kernels: times on this GPU", gpu_section.measure_times),
    "run": ("The interpreter", interpreter.compare_with_oclgrind),
    "tail-times": ("Folded tails on this CPU", tail_times.measure_speedups),
    "tail-shapes": ("The shapes of a folded loop", tail_times.measure_shapes),
    "python": ("Calls from Python", python_calls.measure_calls),
}


def _print_legend() -> None:
    try:
        paths.find_rocm_bitcode()
    except Unavailable as error:
        print(f"note: going on without the ROCm device library ({error})", file=sys.stderr)

    print("`a → b` is stock's instruction count, then ours; in brackets, the same with register")
    print("copies, where that differs. A ratio is stock over ours, so more is better. A percentage")
    print("compares two of our own builds, and less is better.")


def main() -> int:
    names = [*_COMPILING, *_CHECKING, *_RUNNING]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=names, help="print this section")
    parser.add_argument(
        "--kernels",
        type=Path,
        metavar="DIR",
        help="check and count the IR files under DIR; default: bench/sources/cub_*.cu",
    )
    parser.add_argument(
        "--list", action="store_true", help="list each finding, and each mutant that is no error"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the mutations; default: 0")
    arguments = parser.parse_args()
    if arguments.kernels and not arguments.kernels.is_dir():
        parser.error(f"{arguments.kernels} is not a directory")
    selected_names = arguments.only or names
    options = checking.Options(arguments.kernels, arguments.list, arguments.seed)
    sections = (
        _COMPILING
        | _RUNNING
        | {name: (title, partial(section, options)) for name, (title, section) in _CHECKING.items()}
    )

    if _COMPILING.keys() & selected_names:
        _print_legend()
    status = 0
    for title, section in (sections[name] for name in selected_names):
        print(f"\n### {title}\n", flush=True)
        try:
            print(section(), flush=True)
        except Unavailable as error:
            print(f"Not measured: {error}.")
        except BenchError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
