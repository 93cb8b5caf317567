"""Compares GpuSafe with stock on every kernel in a directory of LLVM IR files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from bench import checking, corpus, markdown, measure, stock
from bench.corpus import Size
from bench.targets import GFX942, SM_90, Family, Target
from bench.tools import BenchError, Unavailable, run_command

_TIMEOUT = 600
# The PTX version for stock, if GpuSafe emitted no PTX from which to read it.
_NEWEST_PTX = "+ptx90"


@dataclass(frozen=True)
class _Kernel:
    name: str
    family: Family
    stock: Size
    ours: Size

    @property
    def extra_instructions(self) -> int:
        return self.ours.instructions - self.stock.instructions

    @property
    def extra_registers(self) -> int:
        if self.ours.registers is None or self.stock.registers is None:
            return 0
        return self.ours.registers - self.stock.registers

    @property
    def ratio(self) -> float:
        return max(self.stock.instructions, 1) / max(self.ours.instructions, 1)


def _detect_target(llvm_ir: str) -> Target | None:
    """None if the IR is for neither GPU. Triton leaves out NVIDIA's triple."""
    if re.search(r'^target triple = "amdgcn', llvm_ir, re.MULTILINE):
        cpus = set(re.findall(r'"target-cpu"="(\w+)"', llvm_ir))
        return GFX942 if cpus <= {GFX942.cpu} else None
    if re.search(r'^target triple = "nvptx64|\bptx_kernel\b', llvm_ir, re.MULTILINE):
        return Target.from_name("sm_90a") if re.search(r"wgmma\.|setmaxnreg\.", llvm_ir) else SM_90
    return None


def _get_failure_reason(error: BenchError) -> str:
    if isinstance(error, Unavailable):
        raise error
    lines = str(error).splitlines()
    return next((line for line in lines[1:] if re.search("error|fatal", line, re.I)), lines[0])


def _compile_ours(path: Path, target: Target, notes: list[str]) -> str:
    command = ("gpusafe", "compile", str(path), "--target", target.cpu, "--no-optimize-kernels")
    # Status 1 is a finding, and leaves no output.
    assembly = run_command(*command, timeout=_TIMEOUT, statuses=(0, 1))
    if not assembly:
        assembly = run_command(*command, "--no-check", timeout=_TIMEOUT)
        notes.append(f"`{path.name}` has a finding, and was counted with `--no-check`.")
    return assembly


def _compare(path: Path, notes: list[str]) -> list[_Kernel]:
    """A file that does not compile adds to `notes`, and the other files are still measured."""
    llvm_ir = path.read_text(errors="replace")
    target = _detect_target(llvm_ir)
    if not target:
        notes.append(f"`{path.name}` is for another target.")
        return []
    features, failure = _NEWEST_PTX if target.family is Family.NVIDIA else "", ""
    try:
        assembly = _compile_ours(path, target, notes)
        features = measure.get_ptx_feature(assembly)
        ours = corpus.measure_kernel_sizes(assembly, target)
    except BenchError as error:
        ours, failure = {}, _get_failure_reason(error)
    try:
        stock_sizes = corpus.measure_kernel_sizes(
            stock.compile_ir(llvm_ir, target, features), target
        )
    except BenchError as error:
        compiler = "either side" if failure else "stock"
        notes.append(
            f"`{path.name}` does not compile with {compiler}: {_get_failure_reason(error)}"
        )
        return []
    if failure or ours.keys() != stock_sizes.keys():
        notes.append(f"ONLY STOCK COMPILES `{path.name}`: {failure or 'the kernels differ'}")
        return []
    return [
        _Kernel(f"{path.stem}: {name}", target.family, stock_sizes[name], ours[name])
        for name in stock_sizes
    ]


def _format_summary(kernels: Sequence[_Kernel]) -> list[str]:
    counts = (
        len(kernels),
        sum(kernel.extra_instructions < 0 for kernel in kernels),
        sum(kernel.extra_instructions > 0 for kernel in kernels),
        sum(kernel.extra_registers < 0 for kernel in kernels),
        sum(kernel.extra_registers > 0 for kernel in kernels),
    )
    return [*map(str, counts), f"{geometric_mean(kernel.ratio for kernel in kernels):.3f}"]


def compare_with_stock(options: checking.Options) -> str:
    summary, worse_rows = [], []
    notes: list[str] = []
    for directory, files in checking.find_input_groups(options, (".ll",)).items():
        compared = [kernel for path in files for kernel in _compare(path, notes)]
        for target in (SM_90, GFX942):
            kernels = [kernel for kernel in compared if kernel.family is target.family]
            if kernels:
                summary.append([directory, target.cpu, *_format_summary(kernels)])
            worse_rows += [
                [
                    f"`{kernel.name}`",
                    target.cpu,
                    f"{kernel.stock.instructions} → {kernel.ours.instructions}",
                    f"{kernel.stock.registers} → {kernel.ours.registers}",
                ]
                for kernel in kernels
                if kernel.extra_instructions > 0 or kernel.extra_registers > 0
            ]
    header = ["Input", "Target", "Kernels", "Shorter", "Longer"]
    parts = [
        markdown.format_table([*header, "Fewer registers", "More registers", "Ratio"], summary)
    ]
    if worse_rows:
        parts.append("The kernels that are longer or use more registers:")
        parts.append(
            markdown.format_table(["Kernel", "Target", "Instructions", "Registers"], worse_rows)
        )
    return "\n\n".join([*parts, *notes])
