"""Compiles and runs rows of the conformance table, and prints those that fail."""

import argparse
import re
import sys
from pathlib import Path

from .cuda import execute_on_gpu
from .execute import execute, interpret_source
from .registry import get_targets, is_run, load_rows
from .rows import NVIDIA, TARGETS
from .runner import Runner

# The name for the interpreter's run of the MLIR itself.
SOURCE = "source"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    parser.add_argument("directory", type=Path, help="receives the generated files")
    parser.add_argument("dialects", nargs="*", help="default: all")
    parser.add_argument("--filter", default="", help="a regex that a row's name must hold")
    parser.add_argument(
        "--target", action="append", choices=(SOURCE, *TARGETS), help="default: all"
    )
    parser.add_argument("-O", action="append", type=int, dest="levels", help="default: 0 and 3")
    parser.add_argument(
        "--cuda", action="store_true", help="run the PTX in the directory on an NVIDIA GPU"
    )
    return parser.parse_args()


def list_configurations(arguments):
    """Yields a title, a target, an optimisation level and the function that runs a batch."""
    default_targets = NVIDIA if arguments.cuda else (SOURCE, *TARGETS)
    for target in arguments.target or default_targets:
        if target == SOURCE:
            # The rows that one GPU runs include every op.
            yield SOURCE, NVIDIA[0], 0, interpret_source
            continue
        for level in arguments.levels or (0, 3):
            yield (
                f"{target} -O{level}",
                target,
                level,
                execute_on_gpu if arguments.cuda else execute,
            )


def main():
    arguments = parse_arguments()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    rows = [row for row in load_rows(arguments.dialects) if re.search(arguments.filter, row.name)]
    if not rows:
        sys.exit("no row matches")
    check_count = failure_count = 0
    for title, target, level, executor in list_configurations(arguments):
        selected = [row for row in rows if target in get_targets(row)]
        if executor is not execute:
            selected = [row for row in selected if is_run(row, target)]
        runner = Runner(arguments.directory.resolve(), target, level, executor)
        runner.check_rows(selected)
        for row, message in runner.failures:
            details = message.rstrip().replace("\n", "\n    ")
            print(f"FAIL {title} {row.name}\n    {details}", flush=True)
        check_count += len(selected)
        failure_count += len(runner.failures)
    print(f"{len(rows)} rows, {check_count} checks, {failure_count} failures")
    sys.exit(failure_count != 0)


main()
