"""Runs and reports the hardware suite's group of whole kernels, on the GPU's host."""

import importlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import markdown
from bench.hardware.runner.manifest import Case
from bench.hardware.runner.report import Outcome
from bench.hardware.runner.worker import Worker
from bench.whole_kernels import summary
from bench.whole_kernels.launch import Launch
from bench.whole_kernels.timed_launch import (
    COPIES,
    GROUP,
    NO_MANIFEST,
    NVCC,
    OURS,
    PYTORCH,
    STOCK,
    TimedLaunch,
)

_TIMING_MODULE = "bench.whole_kernels.timing"
# Stock's atomics make these so slow that they would dominate a mean.
_ATOMIC_KERNELS = ("atomic_sum", "histogram")
_LEGEND = """A time is in µs, the median over replays of a CUDA graph. `a / b` is a's time over b's.
"Of a copy" is the time of a copy of the bytes that the kernel must move, over ours. † marks a build
whose results differ from stock's; it counts toward no ratio. The means leave out {} and {}."""


def run_case(gpu: Worker, directory: Path, case: Case) -> Outcome:
    outcome = Outcome(case)
    is_first_import = _TIMING_MODULE not in sys.modules
    try:
        timing = importlib.import_module(_TIMING_MODULE)
    except ImportError as error:
        outcome.skip_reason = f"this group needs PyTorch ({error})"
        return outcome
    if is_first_import:
        # The next worker inherits PyTorch, so its import does not count toward a timeout.
        gpu.close()
    excluded_builds: set[str] = set()
    while STOCK not in excluded_builds:
        try:
            result = gpu.call(
                timing.measure_launch, directory, case.name, case.builds, excluded_builds
            )
        except RuntimeError as error:
            gpu.close()
            outcome.wrong.setdefault(OURS, f"a build failed: {error}")
            return outcome
        outcome.wrong |= result.errors
        outcome.times = result.times
        if not result.fatal_build:
            return outcome
        gpu.close()
        excluded_builds.add(result.fatal_build)
    outcome.wrong.setdefault(OURS, "stock has no results to compare with")
    return outcome


@dataclass(frozen=True)
class _Row:
    launch: Launch
    outcome: Outcome

    def get_time(self, *builds: str) -> float | None:
        """Returns the least time among those of `builds` whose results are right."""
        times, wrong = self.outcome.times, self.outcome.wrong
        medians = [median(times[b]) for b in builds if b in times and b not in wrong]
        return min(medians, default=None)

    def get_ratio(self, baselines: Sequence[str], build: str) -> float | None:
        baseline_time, time = self.get_time(*baselines), self.get_time(build)
        return baseline_time / time if baseline_time and time else None

    def format_time(self, build: str) -> str:
        samples = self.outcome.times.get(build)
        return (f"{median(samples):.1f}" if samples else "") + " †" * (build in self.outcome.wrong)


_RATIOS = {
    "Stock / ours": ([STOCK], OURS),
    "Stock / no manifest": ([STOCK], NO_MANIFEST),
    "nvcc / ours": ([NVCC], OURS),
    "PyTorch / ours": ([PYTORCH], OURS),
    "Of a copy": (COPIES, OURS),
}


def _format_ratios(rows: Sequence[_Row], combine: Callable[[list[float]], str]) -> list[str]:
    return [
        combine([ratio for row in rows if (ratio := row.get_ratio(baselines, build))])
        for baselines, build in _RATIOS.values()
    ]


def _format_launches(rows: Sequence[_Row]) -> str:
    builds = (STOCK, OURS)
    cells = [
        [
            f"`{row.launch.kernel}`",
            row.launch.size_label,
            *map(row.format_time, builds),
            *_format_ratios([row], summary.format_mean),
        ]
        for row in rows
    ]
    return markdown.format_table(["Kernel", "Size", "Stock, µs", "Ours, µs", *_RATIOS], cells)


def _format_summary(rows: Sequence[_Row]) -> str:
    ordinary_rows = [row for row in rows if row.launch.kernel not in _ATOMIC_KERNELS]
    subsets = {
        name: [row for row in ordinary_rows if is_member(row.launch)]
        for name, is_member in summary.SUBSETS.items()
    }
    for kernel in _ATOMIC_KERNELS:
        subsets[f"`{kernel}`, large"] = [
            row for row in rows if row.launch.kernel == kernel and row.launch.size_label != "small"
        ]
    cells = [
        [name, *_format_ratios(subset, summary.format_mean)]
        for name, subset in subsets.items()
        if subset
    ]
    cells.append(["Least ratio of any launch", *_format_ratios(rows, summary.format_minimum)])
    return markdown.format_table(["Launches", *_RATIOS], cells)


def format_section(directory: Path, outcomes: Sequence[Outcome]) -> str:
    if skip_reason := outcomes[0].skip_reason:
        return f"### {GROUP}\n\nSkipped: {skip_reason}."
    rows = [_Row(TimedLaunch.load(directory, o.case.name).launch, o) for o in outcomes]
    failures = [
        f"- {'FAIL: ' * (build in outcome.case.ours)}`{outcome.case.name}`, {build}: {message}"
        for outcome in outcomes
        for build, message in outcome.wrong.items()
    ]
    legend = _LEGEND.format(*_ATOMIC_KERNELS)
    parts = [f"### {GROUP}", legend, _format_launches(rows), "\n".join(failures)]
    return "\n\n".join(filter(None, [*parts, _format_summary(rows)]))
