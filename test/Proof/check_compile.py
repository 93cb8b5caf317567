"""Proves that the LLVM IR from `gpusafe compile`, after LLVM's optimiser, refines the source."""

import argparse
from pathlib import Path

from harness import tools
from harness.reporter import Reporter

_TARGETS = ("sm_90", "gfx942", "gfx1100", "host")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--target", action="append", help=f"default: {', '.join(_TARGETS)}")
    options = parser.parse_args()
    reporter = Reporter()
    for path in options.files:
        originals = tools.run_passes("gpusafe-opt", path.read_text())
        for target in options.target or _TARGETS:
            code = tools.run_command(
                "gpusafe", "compile", str(path), "--target", target, "--emit", "llvm"
            )
            imported = tools.run_command("mlir-translate", "--import-llvm", source=code)
            compiled = tools.run_passes("mlir-opt", imported)
            for name, before in originals.items():
                # The device library's logarithm is an approximation, which has no model.
                if any(op.name == "math.log" for op in before.walk()):
                    reporter.counts["left out"] += 1
                    continue
                reporter.prove(f"{path.name} @{name} ({target})", before, compiled[name], 64)
    reporter.finish()


if __name__ == "__main__":
    main()
