"""Prints stock's instruction count beside ours, for each function of a file."""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean

from bench import markdown, measure, paths
from bench.instructions import Isa, Kind
from bench.listing import Listing
from bench.targets import Family, Target
from bench.tools import BenchError

_MARKS = {Kind.WORK: "*", Kind.COPY: "c", Kind.OVERHEAD: " "}


def _print_listing(title: str, listing: Listing) -> None:
    print(f"{title}: {listing.count} instructions (*), {listing.count_with_copies} with copies (c)")
    for line, kind in zip(listing.lines, listing.classify_lines(), strict=True):
        if line != "NOP":
            print(f"  {_MARKS[kind]} {line}")
    print()


def _print_listings(pairs: dict[str, measure.Pair], names: list[str]) -> None:
    for name in names:
        if name not in pairs:
            raise BenchError(f"no function '{name}'; there are {', '.join(pairs)}")
        _print_listing(f"{name}, stock", pairs[name].stock)
        _print_listing(f"{name}, ours", pairs[name].ours)


def _print_report(
    source: Path, target: Target, pairs: dict[str, measure.Pair], only_failures: bool
) -> bool:
    """Prints the table. Returns whether ours is correct and no longer than correct stock code."""
    assemblies = measure.compile_assemblies(source, target)
    stock_wrong = measure.find_wrong_functions(source, target, assemblies.stock)
    ours_wrong = measure.find_wrong_functions(source, target, assemblies.ours)
    longer = {name for name, pair in pairs.items() if pair.ours.count > pair.stock.count}
    failures = ours_wrong | (longer - stock_wrong)
    notes = {"OURS IS WRONG": ours_wrong, "stock is wrong": stock_wrong}
    notes["LONGER"] = longer - stock_wrong
    rows = [
        [
            name,
            str(pair.stock.count),
            str(pair.ours.count),
            f"{pair.ratio:.2f}",
            f"{pair.stock.count_with_copies} → {pair.ours.count_with_copies}",
            ", ".join(note for note, names in notes.items() if name in names),
        ]
        for name, pair in pairs.items()
        if name in failures or not only_failures
    ]
    mean = geometric_mean(pair.ratio for pair in pairs.values())
    print(f"{source.name} on {target.cpu}: {len(pairs)} functions, stock / ours {mean:.2f}")
    if rows:
        print(
            markdown.format_table(
                ["Function", "Stock", "Ours", "Ratio", "With copies", "Note"], rows
            )
        )
    return not failures


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.compare", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="an .mlir or .ll file")
    parser.add_argument("--target", required=True, help="one target, or several with commas")
    parser.add_argument("--ptx", action="store_true", help="count PTX, not SASS, on NVIDIA")
    parser.add_argument(
        "--show", action="append", metavar="FUNC", help="print both listings of a function"
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="list only functions that are wrong, or longer than a right stock; exit with 1 if any",
    )
    return parser.parse_args()


def _compare_file(source: Path, cpu: str, arguments: argparse.Namespace) -> int:
    try:
        target = Target.from_name(cpu)
        if target.family is not Family.AMD and paths.is_amd_only(source):
            print(f"{source.name} on {target.cpu}: skipped, since it is for AMD alone")
            return 0
        isa = Isa.PTX if arguments.ptx and target.family is Family.NVIDIA else None
        pairs = measure.compare(source, target, isa)
        if arguments.show:
            _print_listings(pairs, arguments.show)
            return 0
        passed = _print_report(source, target, pairs, only_failures=arguments.check)
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 1 if arguments.check and not passed else 0


def main() -> int:
    arguments = _parse_arguments()
    cpus = arguments.target.split(",")
    return max(_compare_file(source, cpu, arguments) for cpu in cpus for source in arguments.files)


if __name__ == "__main__":
    sys.exit(main())
