"""Runs a prepared suite on the first NVIDIA GPU: checks each build, and times ours beside others.

The exit status is 0 if all of our results are right or there is no GPU, 1 if one is wrong, and 2
if the suite cannot run.
"""

import argparse
import json
import sys
from contextlib import closing
from pathlib import Path

from bench.hardware.runner import launching, manifest, report, worker
from bench.hardware.runner.manifest import Case
from bench.hardware.runner.report import Outcome
from bench.whole_kernels import gpu_group, timed_launch
from gpusafe.runtime import DriverError, NoDeviceError

_ROUNDS = 31
_LEGEND = """A time is the median of {rounds} rounds ± half the interquartile range. A ratio is the
baseline's time over ours, so more is better. † marks a baseline whose results are wrong."""


def _run_runtime_check(gpu: worker.Worker, directory: Path, case: Case) -> Outcome:
    outcome, module_directory = Outcome(case), (directory / case.ours["ours"]).parent
    try:
        failure, outcome.times = gpu.call(launching.run_check, module_directory, case.name)
    except launching.MissingLibraryError as error:
        failure, outcome.skip_reason = None, str(error)
    except DriverError as error:
        failure = str(error)
    if failure:
        outcome.wrong["ours"] = failure
    return outcome


def _run_case(gpu: worker.Worker, directory: Path, case: Case) -> Outcome:
    if case.group == launching.GROUP:
        return _run_runtime_check(gpu, directory, case)
    if case.group == timed_launch.GROUP:
        return gpu_group.run_case(gpu, directory, case)
    outcome, finished = Outcome(case), []
    for build in case.builds:
        try:
            if mismatch := gpu.call(worker.check_build, directory, case, build):
                outcome.wrong[build] = mismatch
            finished.append(build)
        except DriverError as error:
            outcome.wrong[build] = str(error)
    if any(launch.timed for launch in case.launches) and not outcome.failed:
        timed = [finished[0], *(build for build in finished if build in case.baselines)]
        outcome.times = gpu.call(worker.time_builds, directory, case, timed, _ROUNDS)
    return outcome


def _run_groups(
    gpu: worker.Worker, directory: Path, groups: dict[str, list[Case]], json_path: Path | None
) -> list[Outcome]:
    print(f"{gpu.call(worker.describe)}.\n\n{_LEGEND.format(rounds=_ROUNDS)}")
    all_outcomes: list[Outcome] = []
    for group, cases in groups.items():
        outcomes = []
        for case in cases:
            outcomes.append(_run_case(gpu, directory, case))
            # A run that is killed keeps the times that it has measured.
            if json_path and outcomes[-1].times:
                json_path.write_text(_format_json(all_outcomes + outcomes))
        if group == timed_launch.GROUP:
            section = gpu_group.format_section(directory, outcomes)
        else:
            section = report.format_section(group, outcomes)
        print(f"\n{section}", flush=True)
        all_outcomes += outcomes
    return all_outcomes


def _format_json(outcomes: list[Outcome]) -> str:
    return json.dumps(
        [
            {"group": o.case.group, "name": o.case.name, "wrong": o.wrong, "microseconds": o.times}
            for o in outcomes
            if not o.skip_reason
        ]
    )


def _parse_seconds(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise ValueError(text)
    return float(text)


def main(directory: Path) -> int:
    try:
        groups: dict[str, list[Case]] = {}
        for case in manifest.load(directory):
            groups.setdefault(case.group, []).append(case)
        parser = argparse.ArgumentParser(prog=f"python3 {directory}", description=__doc__)
        parser.add_argument("--only", action="append", choices=groups, help="run this group")
        parser.add_argument("--json", type=Path, metavar="FILE", help="save every sample and error")
        parser.add_argument(
            "--timeout",
            type=_parse_seconds,
            default=60,
            metavar="SECONDS",
            help="the time after which a build counts as hung; default: %(default)s",
        )
        options = parser.parse_args()
        with closing(worker.Worker(options.timeout)) as gpu:
            selected_groups = {group: groups[group] for group in options.only or groups}
            outcomes = _run_groups(gpu, directory, selected_groups, options.json)
        if options.json:
            options.json.write_text(_format_json(outcomes))
    except NoDeviceError as error:
        print(f"Skipped: {error}.")
        return 0
    except (OSError, ValueError, DriverError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    failed = sum(outcome.failed for outcome in outcomes)
    total = sum(not outcome.skip_reason for outcome in outcomes)
    print(f"\n{'FAIL' if failed else 'PASS'}: ours is wrong in {failed} of {total} kernels.")
    return 1 if failed else 0
