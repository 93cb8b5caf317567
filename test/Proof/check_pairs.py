"""Prints the prover's result for each rewrite `@name.suffix` of a function `@name` in a file."""

import argparse
from pathlib import Path

from harness import tools
from prover.errors import UndecidedError, UnsupportedError
from prover.ir import Op
from prover.refine import TIMEOUT_SECONDS, Prover


def describe_result(prover: Prover, before: Op, after: Op) -> str:
    try:
        counterexample = prover.refute(before, after)
    except (UndecidedError, UnsupportedError) as error:
        return f"undecided: {error}"
    return f"wrong: {counterexample}" if counterexample else "proven"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--timeout", type=float, default=TIMEOUT_SECONDS, metavar="SECONDS")
    options = parser.parse_args()
    functions = tools.run_passes("gpusafe-opt", options.file.read_text())
    prover = Prover(options.timeout)
    for name, after in functions.items():
        original, dot, _ = name.partition(".")
        if dot:
            print(f"@{name}: {describe_result(prover, functions[original], after)}", flush=True)


if __name__ == "__main__":
    main()
