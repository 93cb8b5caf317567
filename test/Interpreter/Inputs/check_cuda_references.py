"""Runs each MLIR example and its CUDA reference implementation on the same arguments.

Usage: check_cuda_references.py DIRECTORY
"""

import sys
from pathlib import Path

from check_examples import check_all
from Interpreter.Inputs.launcher import run_kernel

from bench import cuda, paths


def main(directory):
    directory.mkdir(parents=True, exist_ok=True)
    unchecked = {path.stem for path in paths.CUDA_REFERENCES.glob("*.cu")}

    def run_against_reference(name, *arguments):
        unchecked.remove(name)
        reference = directory / f"{name}.ll"
        reference.write_text(cuda.emit_device_ir(paths.CUDA_REFERENCES / f"{name}.cu", "sm_90"))
        return run_kernel(paths.EXAMPLES / f"{name}.mlir", *arguments, "--against", reference)

    check_all(run_against_reference)
    assert not unchecked, f"no test case for the CUDA references {unchecked}"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
