"""Counts what the benchmark's kernels execute, as stock and as GpuSafe compile them."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from bench.targets import Family, Target
from bench.tools import BenchError
from bench.whole_kernels import counts
from bench.whole_kernels.shapes import SIZE_LABELS


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.whole_kernels", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", metavar="REGEX", help="selects kernels")
    parser.add_argument("--size", action="append", choices=SIZE_LABELS, help="default: each")
    parser.add_argument("--target", default="sm_90,gfx942", help="default: %(default)s")
    parser.add_argument(
        "--variants-only", action="store_true", help="do not measure the code with no manifest"
    )
    parser.add_argument(
        "--directory",
        type=Path,
        metavar="DIR",
        help="keep the kernels, inputs and profiles here, and reuse stock's profiles",
    )
    parser.add_argument("--jobs", type=int, default=counts.Options.job_count, metavar="N")
    return parser


def main() -> int:
    parser = _create_parser()
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error(f"--jobs must be at least 1, not {arguments.jobs}")
    try:
        targets = [Target.from_name(name) for name in arguments.target.split(",")]
        if any(target.family not in (Family.NVIDIA, Family.AMD) for target in targets):
            parser.error(f"--target must name GPUs, not '{arguments.target}'")
        options = counts.Options(
            re.compile(arguments.pattern),
            arguments.size or SIZE_LABELS,
            targets,
            not arguments.variants_only,
            arguments.jobs,
        )
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory = arguments.directory or Path(temporary_directory)
            results = counts.measure_kernels(options, directory)
    except (BenchError, OSError, re.error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(counts.format_report(results.measurements, targets))
    for message in results.errors:
        print(f"error: {message}", file=sys.stderr)
    return 1 if results.errors else 0


if __name__ == "__main__":
    sys.exit(main())
