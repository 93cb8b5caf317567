"""Formats the outcomes of a run as Markdown."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean, median, quantiles

from bench import markdown
from bench.hardware.runner.manifest import Case

# A baseline is wrong on many random kernels.
_MAX_LISTED = 20


@dataclass
class Outcome:
    case: Case
    # From each build that is wrong to its first mismatch.
    wrong: dict[str, str] = field(default_factory=dict)
    # From each timed build to its microseconds in each round.
    times: dict[str, list[float]] = field(default_factory=dict)
    # If not empty, the case did not run.
    skip_reason: str = ""

    @property
    def failed(self) -> bool:
        return not self.wrong.keys().isdisjoint(self.case.ours)


def _deduplicate(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _format_counts(outcomes: list[Outcome]) -> str:
    rows = []
    for build in _deduplicate(build for outcome in outcomes for build in outcome.case.builds):
        ran = [outcome for outcome in outcomes if build in outcome.case.builds]
        rows.append([build, str(len(ran)), str(sum(build in outcome.wrong for outcome in ran))])
    return markdown.format_table(["Build", "Kernels", "Wrong"], rows)


def _format_mismatches(outcomes: list[Outcome]) -> Iterator[str]:
    baseline_lines = []
    for outcome in outcomes:
        for build, mismatch in outcome.wrong.items():
            line = f"`{outcome.case.name}`, {build}: {mismatch}"
            if build in outcome.case.ours:
                yield f"- FAIL: {line}"
            else:
                baseline_lines.append(f"- {line}")
    yield from baseline_lines[:_MAX_LISTED]
    if len(baseline_lines) > _MAX_LISTED:
        yield f"- and {len(baseline_lines) - _MAX_LISTED} more of the baselines"


def _format_time(samples: list[float]) -> str:
    low, middle, high = quantiles(samples, n=4)
    return f"{middle:.1f} ± {(high - low) / 2:.1f}"


def _format_times(outcomes: list[Outcome]) -> str:
    ours, *baselines = _deduplicate(build for outcome in outcomes for build in outcome.times)
    ratios: dict[str, list[float]] = {build: [] for build in baselines}
    rows = []
    for outcome in outcomes:
        row = [f"`{outcome.case.name}`", _format_time(outcome.times[ours])]
        for build in baselines:
            if build not in outcome.times:
                row += ["", ""]
                continue
            ratio = median(outcome.times[build]) / median(outcome.times[ours])
            mark = " †" if build in outcome.wrong else ""
            row += [_format_time(outcome.times[build]), f"{ratio:.2f}{mark}"]
            if not mark:
                ratios[build].append(ratio)
        rows.append(row)
    header, means = ["Kernel", f"{ours}, µs"], ["**Geometric mean**, without †", ""]
    for build, values in ratios.items():
        header += [f"{build}, µs", "Ratio"]
        means += ["", f"**{geometric_mean(values):.2f}**" if values else ""]
    return markdown.format_table(header, [*rows, means])


def format_section(group: str, outcomes: list[Outcome]) -> str:
    skipped = [f"- Skipped `{o.case.name}`: {o.skip_reason}" for o in outcomes if o.skip_reason]
    outcomes = [outcome for outcome in outcomes if not outcome.skip_reason]
    lines = [*_format_mismatches(outcomes), *skipped]
    parts = [f"### {group}", _format_counts(outcomes), "\n".join(lines)]
    if uninterpreted := [f"`{o.case.name}`" for o in outcomes if not o.case.is_interpreted]:
        parts.append(
            f"Compared with a baseline, not with the interpreter: {', '.join(uninterpreted)}."
        )
    if timed := [outcome for outcome in outcomes if outcome.times]:
        parts.append(_format_times(timed))
    return "\n\n".join(filter(None, parts))
