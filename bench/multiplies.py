"""Instruction counts of zero-guarded f32 products."""

import re
from pathlib import Path

from bench import measure, paths
from bench.measure import Pair
from bench.ratio_table import format_goal, format_ratio_table
from bench.targets import GFX942, GFX1100, SM_90
from bench.tools import BenchError, run_command

_GOAL = 3.0


def _find_folded_functions(source: Path) -> dict[str, bool]:
    """Whether --gpusafe-fold folds each function that returns f32, as a scalar or a vector."""
    output = run_command("gpusafe-opt", "--gpusafe-fold", source)
    functions = re.findall(r"func\.func @(\w+)\([^\n]*-> ([^\n]*)\n(.*?)\n  }\n", output, re.DOTALL)
    # A guard that turns out to be redundant leaves a plain product, and no compare.
    return {
        name: bool(re.search(r"gpusafe\.(mul|fma)_legacy", body)) or "arith.cmpf" not in body
        for name, results, body in functions
        if "f32" in results
    }


def measure_products() -> str:
    targets = (GFX942, GFX1100, SM_90)
    columns: dict[str, dict[str, Pair]] = {target.cpu: {} for target in targets}
    unfolded_count = 0
    for source in sorted(paths.CASES.glob("mul_*.mlir")):
        folds = _find_folded_functions(source)
        unfolded_count += sum(not folded for folded in folds.values())
        for target in targets:
            pairs = measure.compare(source, target)
            columns[target.cpu] |= {name: pairs[name] for name in folds if folds[name]}
    if not columns[GFX942.cpu]:
        raise BenchError(f"--gpusafe-fold folded no product in {paths.CASES}")
    goals = "\n".join(
        format_goal(target.cpu, columns[target.cpu], _GOAL) for target in (GFX942, GFX1100)
    )
    table = format_ratio_table(columns)
    return f"{table}\n\n{goals}\nThe other {unfolded_count} f32 functions do not fold."
