"""Runs the tools on PATH."""

import subprocess
import sys

from prover.ir import Op, parse_functions

STOCK_TO_CFG = ("--convert-scf-to-cf",)


def get_stock_lowering_passes(index_width: int = 64) -> tuple[str, ...]:
    sized = ("arith", "cf", "func")
    return (
        *STOCK_TO_CFG,
        "--convert-vector-to-llvm",
        "--convert-math-to-llvm",
        "--convert-ub-to-llvm",
        *(f"--convert-{dialect}-to-llvm=index-bitwidth={index_width}" for dialect in sized),
        "--reconcile-unrealized-casts",
    )


def run_command(*command: str, source: str = "") -> str:
    process = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{process.stderr}")
    return process.stdout


def print_generic(tool: str, source: str, *passes: str) -> str:
    return run_command(
        tool, *passes, "--mlir-print-op-generic", "--mlir-print-local-scope", source=source
    )


def run_passes(tool: str, source: str, *passes: str) -> dict[str, Op]:
    return parse_functions(print_generic(tool, source, *passes))
