"""Instruction counts of guarded shifts."""

from bench import measure, paths
from bench.ratio_table import format_goal, format_ratio_table
from bench.targets import GFX942, GFX1100, SM_90

_TARGETS = (SM_90, GFX942, GFX1100)
_GOAL = 2.0


def measure_narrow_amounts() -> str:
    source = paths.CASES / "shift_guards.mlir"
    columns = {target.cpu: measure.compare(source, target) for target in _TARGETS}
    return f"{format_ratio_table(columns)}\n\n{format_goal(SM_90.cpu, columns[SM_90.cpu], _GOAL)}"


def measure_wide_amounts() -> str:
    source = paths.CASES / "shift_wide_amounts.mlir"
    columns = {target.cpu: measure.compare(source, target) for target in _TARGETS}
    ptx = measure.compile_assemblies(source, SM_90)
    stock_wrong = measure.find_wrong_functions(source, SM_90, ptx.stock)
    ours_wrong = measure.find_wrong_functions(source, SM_90, ptx.ours)
    total = len(columns[SM_90.cpu])
    return (
        f"{format_ratio_table(columns, dict.fromkeys(stock_wrong, ' †'))}\n\n"
        f"† Stock's {SM_90.cpu} PTX gives the wrong value: {len(stock_wrong)} of {total} functions."
        f" Ours does in {len(ours_wrong)}."
    )
