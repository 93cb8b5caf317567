"""Finds the inputs of the checker's benchmarks, and runs the checker on them."""

import functools
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import cuda, paths
from bench.targets import SM_90
from bench.tools import BenchError, Unavailable, run_command

# In order of decreasing severity.
RULES = ("divergent-collective", "early-exit", "unproven")
_TIMEOUT = 120

Json = dict[str, Any]
# From a subdirectory's name to its files.
Groups = dict[str, list[Path]]


@dataclass(frozen=True)
class Options:
    # A directory of IR files; by default the CUB sources are compiled.
    kernels: Path | None
    # Whether to print each finding.
    lists_findings: bool
    seed: int


@functools.cache
def _compile_cub() -> tempfile.TemporaryDirectory[str]:
    """The cache keeps the directory until the process ends."""
    directory = tempfile.TemporaryDirectory()
    for source in paths.SOURCES.glob("cub_*.cu"):
        text = cuda.emit_device_ir(source, SM_90.cpu, "-gline-tables-only")
        Path(directory.name, source.stem + ".ll").write_text(text)
    return directory


def find_input_groups(options: Options, suffixes: Sequence[str] = (".ll", ".bc")) -> Groups:
    root = options.kernels or Path(_compile_cub().name)
    root_name = root.resolve().name if options.kernels else "CUB"
    groups: Groups = {}
    for path in sorted(root.rglob("*")):
        if path.suffix in suffixes:
            name = root_name if path.parent == root else str(path.parent.relative_to(root))
            groups.setdefault(name, []).append(path)
    if not groups:
        raise BenchError(f"{root} holds no {' or '.join(suffixes)} file")
    return groups


@dataclass(frozen=True)
class Report:
    findings: list[Json]
    # From each kernel to the number of its collectives.
    kernels: dict[str, int]
    # The error, if the checker failed. The other files are still measured.
    failure: str = ""

    def get_worst_rule(self, kernel: str) -> str | None:
        return find_worst_rule(
            [finding for finding in self.findings if kernel in finding["kernels"]]
        )


def find_worst_rule(findings: Sequence[Json]) -> str | None:
    return min((finding["rule"] for finding in findings), key=RULES.index, default=None)


@functools.cache
def check_file(path: Path) -> Report:
    """Checks one file at a time, since kernels in different files may share a name."""
    command = ("gpusafe", "check", "--format", "json")
    try:
        report = json.loads(run_command(*command, path, timeout=_TIMEOUT, statuses=(0, 1)))
    except Unavailable:
        raise
    except BenchError as error:
        return Report([], {}, " ".join(str(error).splitlines()[:2]))
    kernels = {kernel["name"]: kernel["collectives"] for kernel in report["files"][0]["kernels"]}
    return Report(report["findings"], kernels)


def describe_failures(files: Groups) -> list[str]:
    reports = (check_file(path) for group in files.values() for path in group)
    return [f"NOT CHECKED: {report.failure}" for report in reports if report.failure]


def time_checker(path: Path, *options: str) -> Json:
    """See native/TimeCheck.cpp."""
    return dict(json.loads(run_command("gpusafe-time-check", path, *options, timeout=_TIMEOUT)))


def format_milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms"
