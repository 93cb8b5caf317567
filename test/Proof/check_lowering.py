"""Proves that each target's conversion refines the GpuSafe ops."""

import argparse

from harness import tools
from harness.folds import count_gpusafe_ops
from harness.reporter import Reporter
from harness.sequences import FAMILIES

CONVERSIONS = {
    "sm_75": "nvvm=chip=sm_75",
    "sm_90": "nvvm=chip=sm_90",
    "gfx90a": "rocdl=chip=gfx90a",
    "gfx942": "rocdl=chip=gfx942",
    "gfx1030": "rocdl=chip=gfx1030",
    "gfx1100": "rocdl=chip=gfx1100",
    "gfx1201": "rocdl=chip=gfx1201",
    "cpu": "llvm=",
    "x86-64-v3": "llvm=chip=x86-64-v3",
    "patterns": "",
}


def prove_conversion(reporter: Reporter, source: str, target: str, index_width: int) -> None:
    conversion = [f"--convert-gpusafe-to-{CONVERSIONS[target]} index-bitwidth={index_width}"]
    if target == "patterns":
        # The stock pass takes the width of an index from the data layout.
        layout = f"#dlti.dl_spec<index = {index_width}>"
        source = f"module attributes {{dlti.dl_spec = {layout}}} {{{source}}}"
        conversion = [
            "--convert-scf-to-cf",
            "--convert-to-llvm=dynamic",
            "--reconcile-unrealized-casts",
        ]
    lowered = tools.run_passes("gpusafe-opt", source, *conversion)
    for name, before in tools.run_passes("gpusafe-opt", source).items():
        case_name = f"@{name} ({target}, {index_width}-bit index)"
        if count_gpusafe_ops(lowered[name]):
            reporter.fail(case_name, "a GpuSafe op is left")
        reporter.prove(case_name, before, lowered[name], index_width)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+", choices=FAMILIES)
    parser.add_argument("--target", action="append", choices=CONVERSIONS, help="default: all")
    options = parser.parse_args()
    texts = [str(k) for family in options.families for k in FAMILIES[family]()]
    reporter = Reporter()
    for target in options.target or CONVERSIONS:
        prove_conversion(reporter, "".join(texts), target, 64)
        prove_conversion(reporter, "".join(text for text in texts if "index" in text), target, 32)
    reporter.finish()


if __name__ == "__main__":
    main()
