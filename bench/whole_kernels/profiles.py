"""Counts what one launch executes in the interpreter, as stock and as GpuSafe compile it."""

import functools
import hashlib
import json
import re
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from bench import stock
from bench.targets import Family, Target
from bench.tools import BenchError, run_command
from bench.whole_kernels.instances import Instance
from bench.whole_kernels.launch import Argument

_DTYPES = {"f16": "f2", "f32": "f4", "f64": "f8", "i8": "i1", "i32": "i4"}
_PARTICIPANTS_DIFFER = "the participants of a collective differ"


@dataclass(frozen=True)
class Profile:
    instructions: int
    global_sectors: int
    atomics: int

    @classmethod
    def read(cls, path: Path) -> "Profile":
        counters = json.loads(path.read_text())
        return cls(*(counters[field.name] for field in fields(cls)))


def _save_array(argument: Argument, path: Path, generator: np.random.Generator) -> None:
    values = generator.uniform(argument.low, argument.high, argument.shape or ())
    if argument.type == "bf16":
        np.save(path, (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16))
        return
    is_integer = argument.type.startswith("i")
    np.save(path, (np.floor(values) if is_integer else values).astype(_DTYPES[argument.type]))


@functools.cache
def compile_with_stock(source: str, target: Target) -> str:
    """Returns the code that --against-compiled would run: PTX, or optimised LLVM IR for AMD."""
    llvm_ir = stock.translate(source, target)
    if target.family is Family.NVIDIA:
        return stock.compile_ir(llvm_ir, target)
    return stock.optimize_ir(llvm_ir, target)


@functools.cache
def _compile_without_manifest(source: str, target: Target) -> str:
    options = [] if target.family is Family.NVIDIA else ["--emit=llvm"]
    return run_command("gpusafe", "compile", "-", "--target", target.cpu, *options, stdin=source)


class Profiler:
    """Runs the builds of `instance`, and compares each one's values with the source's.

    The source, the inputs, the compiled code and the profiles stay in `directory`. Stock's profile
    is reused from there.
    """

    def __init__(self, instance: Instance, directory: Path) -> None:
        self._instance, self._directory = instance, directory
        directory.mkdir(parents=True, exist_ok=True)
        source_path = directory / "kernel.mlir"
        source_path.write_text(instance.source)
        launch = instance.launch
        self.command = ["gpusafe", "run", str(source_path), f"--kernel={launch.entry}"]
        self.command += ["--grid={},{},{}".format(*launch.grid)]
        self.command += ["--block={},{},{}".format(*launch.block)]
        generator = np.random.default_rng(0)
        for index, argument in enumerate(launch.arguments):
            if argument.shape is None:
                self.command.append(str(argument.value))
                continue
            _save_array(argument, directory / f"arg{index}.npy", generator)
            self.command.append(str(directory / f"arg{index}.npy"))

    def _run(self, target: Target, comparison: str, profile_path: Path) -> Profile:
        # A failed comparison also writes a profile, which must not be reused.
        unchecked_path = profile_path.with_suffix(".tmp")
        options = [f"--target={target.cpu}", comparison, f"--profile={unchecked_path}"]
        try:
            run_command(*self.command, *options)
        except BenchError as error:
            # The kernel passes replace barriers with shuffles, so only the values must agree.
            messages = re.findall(r"error: (.*)", str(error))
            if not messages or not all(m.startswith(_PARTICIPANTS_DIFFER) for m in messages):
                raise
        return Profile.read(unchecked_path.replace(profile_path))

    def _run_code(self, target: Target, build: str, code: str, profile_path: Path) -> Profile:
        suffix = "ptx" if target.family is Family.NVIDIA else "ll"
        code_path = self._directory / f"{build}.{target.cpu}.{suffix}"
        code_path.write_text(code)
        return self._run(target, f"--against={code_path}", profile_path)

    def profile_stock(self, target: Target) -> Profile:
        instance = replace(self._instance, source=self._instance.device_source)
        digest = hashlib.sha256(repr(instance).encode()).hexdigest()[:12]
        profile_path = self._directory / f"stock.{target.cpu}.{digest}.json"
        if profile_path.exists():
            return Profile.read(profile_path)
        code = compile_with_stock(instance.source, target)
        return self._run_code(target, "stock", code, profile_path)

    def profile_with_variants(self, target: Target) -> Profile:
        return self._run(target, "--against-compiled", self._directory / f"ours.{target.cpu}.json")

    def profile_without_manifest(self, target: Target) -> Profile:
        code = _compile_without_manifest(self._instance.source, target)
        profile_path = self._directory / f"no-manifest.{target.cpu}.json"
        return self._run_code(target, "no-manifest", code, profile_path)
