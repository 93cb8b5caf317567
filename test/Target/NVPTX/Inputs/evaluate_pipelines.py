"""Checks the `EVAL:` lines of a test against the PTX of each pipeline.

    evaluate_pipelines.py TEST OUTPUT_PREFIX CHIP...

The pipelines are `gpusafe compile` at -O0 and -O3, and `--emit llvm` followed by stock llc. ptxas
must accept the PTX from -O3. The files stay at OUTPUT_PREFIX.CHIP.PIPELINE.ptx.
"""

import subprocess
import sys
from pathlib import Path

CHECK_PTX = Path(__file__).parents[2] / "Inputs/check_ptx.py"


def run_command(*arguments):
    if subprocess.run(arguments).returncode:
        sys.exit(f"failed: {' '.join(arguments)}")


def compile_pipelines(test, prefix, chip):
    """Returns the paths of the PTX files."""
    compile_command = ("gpusafe", "compile", test, "--target", chip)
    run_command(*compile_command, "-O0", "-o", f"{prefix}.O0.ptx")
    run_command(*compile_command, "-O3", "-o", f"{prefix}.O3.ptx")
    run_command(*compile_command, "--emit", "llvm", "-o", f"{prefix}.ll")
    run_command("llc", "-O3", f"-mcpu={chip}", f"{prefix}.ll", "-o", f"{prefix}.llc.ptx")
    run_command("ptxas", "-O0", "-c", f"-arch={chip}", f"{prefix}.O3.ptx", "-o", f"{prefix}.o")
    return [f"{prefix}.{pipeline}.ptx" for pipeline in ("O0", "O3", "llc")]


def main():
    test, prefix, *chips = sys.argv[1:]
    paths = [path for chip in chips for path in compile_pipelines(test, f"{prefix}.{chip}", chip)]
    run_command(sys.executable, str(CHECK_PTX), test, *paths)


if __name__ == "__main__":
    main()
