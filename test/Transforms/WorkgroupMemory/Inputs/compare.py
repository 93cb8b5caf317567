"""Compiles a file of kernels once, and compares each kernel with its source."""

import json
import subprocess

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

ELEMENT_COUNT = 2048


def generate_input(dtype):
    numbers = np.random.default_rng(0).standard_normal(ELEMENT_COUNT)
    return (numbers if "float" in dtype else np.int64(numbers * 1000)).astype(dtype)


class CompiledFile:
    """The code of `source` for `target`, in a form that the interpreter reads."""

    def __init__(self, source, target):
        self.source, self.target = source, target
        is_nvidia = target.startswith("sm_")
        self.compiled = source.with_suffix(f".{target}.{'ptx' if is_nvidia else 'll'}")
        command = ["gpusafe", "compile", source, "--target", target, "--remarks", "--no-check"]
        command += ["--emit=asm" if is_nvidia else "--emit=llvm", "-o", self.compiled]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stderr
        self.remarks = process.stderr

    def run(self, path, kernel, block_size, dtype):
        """Returns the array `out`, and the number of barriers that were executed."""
        x = generate_input(dtype)
        profile = path.with_suffix(".json")
        options = ["--kernel", kernel, "--grid=2", f"--block={block_size}", "--target", self.target]
        options += ["--shared-bytes=4096", "--profile", profile]
        _, out = run_kernel(path, *options, x, np.zeros_like(x))
        return out, json.loads(profile.read_text())["barriers"]

    def check_kernel(self, kernel, block_size, *, saves_barriers, dtype="float32"):
        """Returns `out`, which must have the bits that the source gives."""
        case = f"{kernel} with {block_size} threads on {self.target}"
        expected, source_barriers = self.run(self.source, kernel, block_size, dtype)
        actual, barriers = self.run(self.compiled, kernel, block_size, dtype)
        assert expected.any(), f"{case} writes nothing"
        assert actual.tobytes() == expected.tobytes(), f"{case} has a wrong result"
        assert (barriers < source_barriers) == saves_barriers, (
            f"{case} executes {barriers} of {source_barriers} barriers\n{self.remarks}"
        )
        return actual
