"""Runs the math dialect against NumPy, and against its lowerings to TARGET.

The lowered MLIR calls the vendor's library, and the LLVM IR contains that library's code.

Usage: check_math.py DIRECTORY TARGET
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

# No NaN or infinity: AMD's library converts them to integers, which is poison in LLVM.
X = np.array([0.3, 0.5, 0.99, -0.75, 2.5, -3.5, 40.0, 1e30, 0.0])
_SAME_NAME = "cbrt ceil cos cosh exp exp2 expm1 floor log log10 log1p log2 sin sqrt tan tanh trunc"
FUNCTIONS = {f"math.{name} %x": getattr(np, name) for name in _SAME_NAME.split()} | {
    "math.absf %x": np.abs,
    "math.acos %x": np.arccos,
    "math.asinh %x": np.arcsinh,
    "math.atan2 %x, %two": lambda x: np.arctan2(x, 2),
    "math.copysign %two, %x": lambda x: np.copysign(2, x),
    "math.powf %two, %x": np.exp2,
    "math.round %x": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "math.roundeven %x": np.rint,
    "math.rsqrt %x": lambda x: 1 / np.sqrt(x),
    "arith.remf %x, %two": lambda x: np.fmod(x, 2),
}


def generate_kernel(type):
    body = "".join(
        f"%r{i} = {op} : {type}\naffine.store %r{i}, %out[{i}, symbol(%t)] : memref<?x?x{type}>\n"
        for i, op in enumerate(FUNCTIONS)
    )
    return f"""gpu.module @m {{
      gpu.func @k(%in: memref<?x{type}>, %out: memref<?x?x{type}>) kernel {{
      %t = gpu.thread_id x
      %two = arith.constant 2.0 : {type}
      %x = memref.load %in[%t] : memref<?x{type}>
      {body} gpu.return
    }} }}"""


def main(directory, target):
    directory.mkdir(parents=True, exist_ok=True)
    np.seterr(all="ignore")
    for bits, tolerance in ((16, 2e-3), (32, 1e-6), (64, 1e-14)):
        x = np.minimum(X, 6e4 if bits == 16 else np.inf).astype(f"f{bits // 8}")
        expected = np.array([f(x.astype(float)) for f in FUNCTIONS.values()], x.dtype)
        source = directory / f"f{bits}.mlir"
        source.write_text(generate_kernel(f"f{bits}"))
        lowered = {"mlir": directory / f"f{bits}.lowered.mlir", "llvm": directory / f"f{bits}.ll"}
        for form, path in lowered.items():
            command = ["gpusafe", "compile", source, f"--target={target}", f"--emit={form}"]
            subprocess.run([*command, "-o", path], check=True)
        for path in (source, *lowered.values()):
            output = np.zeros_like(expected)
            _, actual = run_kernel(path, "--grid=1", f"--block={x.size}", x, output)
            for op, actual_row, expected_row in zip(FUNCTIONS, actual, expected, strict=True):
                message = f"{op} in {path}"
                np.testing.assert_allclose(actual_row, expected_row, tolerance, err_msg=message)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
