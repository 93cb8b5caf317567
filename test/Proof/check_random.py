"""Runs random guards on this CPU before and after GpuSafe, and proves the fold of a sample."""

import argparse
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import native, tools
from harness.builder import Function
from harness.folds import was_folded
from harness.inputs import generate_rows
from harness.random_guard import RandomGuard
from harness.random_products import RandomProduct
from harness.random_shifts import RandomShift
from harness.reporter import Reporter
from prover.concrete import ConcreteBehavior
from prover.ir import Op
from prover.types import Scalar

_BATCH = 200
_ROWS = 200
_MODEL_CHECKED_ROWS = 5
_MIN_FRACTION = 0.2
_KINDS: dict[str, Callable[[str, random.Random], RandomGuard]] = {
    "shift": RandomShift,
    "product": RandomProduct,
}


def generate_guard(seed: int, number: int) -> tuple[str, Function]:
    """Each guard has its own generator, so it does not depend on --count."""
    kind = list(_KINDS)[number % len(_KINDS)]
    return kind, _KINDS[kind](f"{kind}_{number}", random.Random(f"{seed} {number}")).generate()


def build_libraries(guards: list[Function], directory: Path) -> dict[str, native.Library]:
    source = "".join(f"{guard}{native.generate_entry_point(guard)}" for guard in guards)
    converted = tools.run_command(
        "gpusafe-opt", "--gpusafe-fold", "--convert-gpusafe-to-llvm", source=source
    )
    return {
        "stock": native.Library.from_stock_tools(source, directory / "stock"),
        "gpusafe-opt": native.Library.from_stock_tools(converted, directory / "converted"),
        "gpusafe compile": native.Library.from_gpusafe_compile(source, directory / "compiled"),
    }


def _canonicalize_nans(type: Scalar, lanes: list[int]) -> list[int]:
    """Makes all NaNs equal."""
    if not type.is_float:
        return lanes
    f = type.format
    return [f.quiet_nan if bits & ~f.sign_bit > f.infinity else bits for bits in lanes]


def compare_results(
    reporter: Reporter, guard: Function, source: Op, libraries: dict[str, native.Library]
) -> None:
    model = ConcreteBehavior(source)
    lanes = [lane for value in model.argument_types for lane in value]
    rows = generate_rows(random.Random(str(guard)), lanes, _ROWS)
    packed = [native.pack(row) for row in rows]
    outputs = {
        name: [
            _canonicalize_nans(model.result_types[0], lanes)
            for lanes in library.call(guard, packed)
        ]
        for name, library in libraries.items()
    }
    for i, row in enumerate(rows):
        for name, results in outputs.items():
            differs = results[i] != outputs["stock"][i]
            if name != "stock":
                reporter.counts["results left open" if differs else "results equal"] += 1
            # A difference is right only where the source is poison or has a choice. The model that
            # says so is itself compared with the stock result, on the first rows.
            is_model_checked = name == "stock" and i < _MODEL_CHECKED_ROWS
            if (differs or is_model_checked) and not model.allows(row, results[i]):
                formatted = [
                    [hex(bits) for bits in x] for x in (row, results[i], outputs["stock"][i])
                ]
                message = "{} gives {}, which the source forbids (stock gives {})".format(
                    *formatted
                )
                reporter.fail(f"@{guard.name} ({name})", f"{message}\n{guard}")
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200, help="guards to run")
    parser.add_argument("--prove", type=int, default=60, help="how many of them to prove as well")
    parser.add_argument("--show", type=int, metavar="NUMBER", help="print one guard and stop")
    options = parser.parse_args()
    if options.show is not None:
        print(generate_guard(options.seed, options.show)[1])
        return
    reporter = Reporter()
    for start in range(0, options.count, _BATCH):
        batch = [
            generate_guard(options.seed, i)
            for i in range(start, min(start + _BATCH, options.count))
        ]
        source = "".join(str(guard) for _, guard in batch)
        before = tools.run_passes("mlir-opt", source)
        after = tools.run_passes("gpusafe-opt", source, "--gpusafe-fold")
        with tempfile.TemporaryDirectory() as directory:
            libraries = build_libraries([guard for _, guard in batch], Path(directory))
        for number, (kind, guard) in enumerate(batch, start):
            pair = before[guard.name], after[guard.name]
            reporter.counts[f"{kind}s {'folded' if was_folded(*pair) else 'kept'}"] += 1
            compare_results(reporter, guard, pair[0], libraries)
            if number < options.prove and pair[0] != pair[1]:
                reporter.prove(f"@{guard.name}", *pair)
    for kind in _KINDS:
        folded, kept = reporter.counts[f"{kind}s folded"], reporter.counts[f"{kind}s kept"]
        if min(folded, kept) < _MIN_FRACTION * (folded + kept):
            reporter.fail(f"{kind}s", f"{folded} folded and {kept} did not, which tests too little")
    reporter.finish()


if __name__ == "__main__":
    main()
