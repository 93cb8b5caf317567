"""Proves `--gpusafe-fold` on case files, and checks the outcomes and values that they state."""

import argparse
import re
from pathlib import Path

from harness import expected_values, tools
from harness.cases import Case, FoldExpectation, read_cases
from harness.folds import count_guards, was_folded, was_raised
from harness.reporter import Reporter
from prover.ir import Op, parse_functions


def lower_to_each_form(source: str) -> list[tuple[str, str, int | None]]:
    """The source as written and as stock MLIR lowers it, each with the width of its `index`."""
    lowerings = [
        ("arith", (), None),
        ("cf", tools.STOCK_TO_CFG, None),
        ("llvm", tools.get_stock_lowering_passes(64), 64),
    ]
    return [
        (name, tools.print_generic("mlir-opt", source, *ps), width) for name, ps, width in lowerings
    ]


def check_fold_expectation(
    reporter: Reporter, case_name: str, case: Case, before: Op, after: Op
) -> None:
    reporter.counts["folded"] += was_folded(before, after)
    if case.expectation is FoldExpectation.FOLDS and not was_folded(before, after):
        reporter.fail(case_name, "must fold, but did not")
    elif case.expectation is FoldExpectation.FOLDS and count_guards(after):
        reporter.fail(case_name, "folded, but a select or a branch is left")
    if case.expectation is FoldExpectation.STAYS and was_raised(before, after):
        reporter.fail(case_name, "must not fold, but did")


def check_values(reporter: Reporter, case_name: str, case: Case, before: Op, after: Op) -> None:
    for expected_value in case.expected_values:
        reporter.counts["values checked"] += 1
        if not expected_values.has_expected_value(expected_value, before):
            reporter.fail(case_name, f"before the fold, expected: {expected_value.text}")
        # A value for another denormal mode does not constrain a fold for this mode.
        if not expected_value.denormal_mode and not expected_values.has_expected_value(
            expected_value, after
        ):
            reporter.fail(case_name, f"after the fold, expected: {expected_value.text}")


def check_file(reporter: Reporter, path: Path) -> None:
    source = path.read_text()
    cases = read_cases(source)
    for form, text, index_width in lower_to_each_form(source):
        folded = tools.run_passes("gpusafe-opt", text, "--gpusafe-fold")
        for name, before in parse_functions(text).items():
            case_name = f"{path.name} @{name} ({form})"
            reporter.prove(case_name, before, folded[name], index_width)
            check_fold_expectation(reporter, case_name, cases[name], before, folded[name])
            if form == "arith":
                check_values(reporter, case_name, cases[name], before, folded[name])


def check_file_in_mode(reporter: Reporter, path: Path, attribute: str) -> None:
    """The comments describe the default denormal mode, so only refinement is checked."""
    header = re.compile(r"^(func\.func .*) \{$", re.MULTILINE)
    source = header.sub(rf"\1 attributes {{{attribute}}} {{", path.read_text())
    folded = tools.run_passes("gpusafe-opt", source, "--gpusafe-fold")
    for name, before in tools.run_passes("mlir-opt", source).items():
        if was_folded(before, folded[name]):
            reporter.counts["folded"] += 1
        if before != folded[name]:
            reporter.prove(f"{path.name} @{name} ({attribute})", before, folded[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--denormals", metavar="OUTPUT,INPUT", help="give each function this mode")
    options = parser.parse_args()
    reporter = Reporter()
    for path in options.files:
        if options.denormals:
            check_file_in_mode(reporter, path, f'denormal_fp_math = "{options.denormals}"')
        else:
            check_file(reporter, path)
    if options.denormals and not reporter.counts["folded"]:
        reporter.fail(options.denormals, "nothing folds in this mode")
    reporter.finish()


if __name__ == "__main__":
    main()
