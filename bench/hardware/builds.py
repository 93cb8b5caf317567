"""The pipelines that compile a module to PTX."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench import measure, stock
from bench.hardware.suite import Module
from bench.targets import Target
from bench.tools import run_command


@dataclass
class Builder:
    module: Module
    target: Target

    def _run_stock_passes(self, *command: str) -> str:
        passes, text = self.module.passes, self.module.text
        return run_command(*command, *passes, stdin=text) if passes else text

    def _compile(self, text: str, *options: str) -> str:
        command = ["gpusafe", "compile", "-", "--target", self.target.cpu, "--no-check"]
        return run_command(*command, *options, stdin=text)

    def _compile_with_stock(self, text: str, suffix: str) -> str:
        with tempfile.TemporaryDirectory() as directory:
            source = Path(directory, self.module.name + suffix)
            source.write_text(text)
            return stock.compile_file(
                source, self.target, measure.get_ptx_feature(self.default_ptx)
            )

    @cached_property
    def default_ptx(self) -> str:
        return self.ours()

    def ours(self, *options: str) -> str:
        return self._compile(self._run_stock_passes("gpusafe-opt", "--gpusafe-protect"), *options)

    def compile_ours_then_stock(self) -> str:
        llvm_ir = run_command("mlir-translate", "--mlir-to-llvmir", stdin=self.ours("--emit=mlir"))
        return self._compile_with_stock(llvm_ir, ".ll")

    def compile_unprotected(self) -> str:
        return self._compile(self._run_stock_passes("mlir-opt"), "--no-protect")

    def stock(self) -> str:
        text = stock.expand_reductions(self._run_stock_passes("mlir-opt"))
        return self._compile_with_stock(text, self.module.suffix)


BUILDS: dict[str, Callable[[Builder], str]] = {
    "ours": lambda builder: builder.default_ptx,
    "ours -O0": lambda builder: builder.ours("-O0"),
    "ours, then stock LLVM": Builder.compile_ours_then_stock,
    "unprotected": Builder.compile_unprotected,
    "stock": Builder.stock,
    "as written": lambda builder: builder.module.text,
}
