"""Tabulates the executed instructions, global sectors and atomics of ours beside stock's."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench import markdown
from bench.targets import GFX942, SM_90, Target
from bench.tools import BenchError
from bench.whole_kernels import catalog, summary
from bench.whole_kernels.instances import instantiate
from bench.whole_kernels.launch import Launch
from bench.whole_kernels.profiles import Profile, Profiler
from bench.whole_kernels.shapes import SIZE_LABELS, Scale


@dataclass(frozen=True)
class Options:
    kernel_pattern: re.Pattern[str] = re.compile("")
    size_labels: Sequence[str] = SIZE_LABELS
    targets: Sequence[Target] = (SM_90, GFX942)
    # Whether the code of `gpusafe compile` without --manifest is measured too.
    includes_no_manifest: bool = True
    job_count: int = os.cpu_count() or 1


@dataclass(frozen=True)
class Measurement:
    launch: Launch
    target: Target
    stock: Profile
    ours: Profile
    no_manifest: Profile | None

    @property
    def ratio(self) -> float:
        return self.stock.instructions / self.ours.instructions

    @property
    def no_manifest_ratio(self) -> float | None:
        profile = self.no_manifest
        return self.stock.instructions / profile.instructions if profile else None

    def has_more_traffic(self, profile: Profile | None) -> bool:
        """Whether `profile` has more global sectors or more atomics than stock's."""
        return profile is not None and (
            profile.global_sectors > self.stock.global_sectors
            or profile.atomics > self.stock.atomics
        )


@dataclass(frozen=True)
class Results:
    measurements: list[Measurement]
    # One message for each launch that could not be compiled, or whose values differ.
    errors: list[str]


def _measure_kernel(kernel: catalog.Kernel, options: Options, directory: Path) -> Results:
    results = Results([], [])
    for label in options.size_labels:
        instance = instantiate(kernel, Scale.INTERPRETER, label)
        profiler = Profiler(instance, directory / f"{kernel.name}.{label}")
        for target in options.targets:
            try:
                stock = profiler.profile_stock(target)
                ours = profiler.profile_with_variants(target)
                no_manifest = None
                if options.includes_no_manifest:
                    no_manifest = profiler.profile_without_manifest(target)
            except BenchError as error:
                results.errors.append(f"{kernel.name}, {label}, {target.cpu}: {error}")
                continue
            measurement = Measurement(instance.launch, target, stock, ours, no_manifest)
            results.measurements.append(measurement)
    return results


def measure_kernels(options: Options, directory: Path) -> Results:
    kernels = catalog.select_kernels(options.kernel_pattern)
    if not kernels:
        raise BenchError(f"no kernel's name matches '{options.kernel_pattern.pattern}'")
    with ThreadPoolExecutor(options.job_count) as pool:
        parts = list(pool.map(lambda kernel: _measure_kernel(kernel, options, directory), kernels))
    return Results(
        [measurement for part in parts for measurement in part.measurements],
        [error for part in parts for error in part.errors],
    )


def _format_launch_row(measurement: Measurement) -> list[str]:
    def format_counter(name: str) -> str:
        profiles = (measurement.stock, measurement.ours, measurement.no_manifest)
        values = [getattr(profile, name) for profile in profiles if profile]
        if not any(values):
            return ""
        return f"{values[0]:,} → {values[1]:,}" + "".join(f" ({v:,})" for v in values[2:])

    no_manifest_ratio = measurement.no_manifest_ratio
    has_more_traffic = any(
        map(measurement.has_more_traffic, (measurement.ours, measurement.no_manifest))
    )
    return [
        f"`{measurement.launch.kernel}`",
        measurement.launch.size_label,
        measurement.target.cpu,
        format_counter("instructions"),
        f"{measurement.ratio:.2f}" + (f" ({no_manifest_ratio:.2f})" if no_manifest_ratio else ""),
        format_counter("global_sectors") + " †" * has_more_traffic,
        format_counter("atomics"),
    ]


def format_launches(measurements: Sequence[Measurement]) -> str:
    header = ["Kernel", "Size", "Target", "Instructions", "Ratio", "Global sectors", "Atomics"]
    return markdown.format_table(header, [_format_launch_row(m) for m in measurements])


def _format_means(measurements: Sequence[Measurement], targets: Sequence[Target]) -> Iterator[str]:
    for target in targets:
        selected = [m for m in measurements if m.target == target]
        yield summary.format_mean([m.ratio for m in selected])
        yield summary.format_mean([m.no_manifest_ratio for m in selected if m.no_manifest_ratio])


def _format_ratio_table(
    title: str, rows: dict[str, list[Measurement]], targets: Sequence[Target]
) -> str:
    header = [f"{target.cpu}{suffix}" for target in targets for suffix in ("", ", no manifest")]
    cells = [[name, *_format_means(row, targets)] for name, row in rows.items() if row]
    return markdown.format_table([title, *header], cells)


def format_kernels(measurements: Sequence[Measurement], targets: Sequence[Target]) -> str:
    """Returns a row for each kernel, with the geometric mean of the ratios over its sizes."""
    rows: dict[str, list[Measurement]] = {}
    for measurement in measurements:
        launch = measurement.launch
        title = f"`{launch.kernel}`" + (f" ({launch.route})" if launch.route else "")
        rows.setdefault(title, []).append(measurement)
    return _format_ratio_table("Kernel", rows, targets)


def format_summary(measurements: Sequence[Measurement], targets: Sequence[Target]) -> str:
    rows = {
        name: [m for m in measurements if is_member(m.launch)]
        for name, is_member in summary.SUBSETS.items()
    }
    return _format_ratio_table("Launches", rows, targets)


def format_worst_cases(measurements: Sequence[Measurement], targets: Sequence[Target]) -> str:
    rows = []
    for target in targets:
        selected = [m for m in measurements if m.target == target]
        builds = {
            target.cpu: [(m, m.ours) for m in selected],
            f"{target.cpu}, no manifest": [(m, m.no_manifest) for m in selected if m.no_manifest],
        }
        for name, pairs in builds.items():
            ratios = [m.stock.instructions / profile.instructions for m, profile in pairs]
            regression_count = sum(m.has_more_traffic(profile) for m, profile in pairs)
            if pairs:
                minimum = summary.format_minimum(ratios)
                rows.append([name, str(len(pairs)), minimum, str(regression_count)])
    header = ["Build", "Launches", "Least ratio", "With more sectors or atomics than stock"]
    return markdown.format_table(header, rows)


def format_report(measurements: Sequence[Measurement], targets: Sequence[Target]) -> str:
    legend = (
        "Executed counts in the interpreter, not times. `a → b (c)` is stock, ours, and ours with\n"
        "no manifest. † marks more global sectors or atomics than stock's."
    )
    return "\n\n".join(
        [
            legend,
            format_launches(measurements),
            format_kernels(measurements, targets),
            format_summary(measurements, targets),
            format_worst_cases(measurements, targets),
        ]
    )


def compare_with_stock() -> str:
    options = Options()
    with tempfile.TemporaryDirectory() as directory:
        results = measure_kernels(options, Path(directory))
    if results.errors:
        raise BenchError("\n".join(results.errors))
    return format_report(results.measurements, options.targets)
