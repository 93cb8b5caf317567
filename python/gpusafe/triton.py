"""Checks each Triton kernel as it compiles, and tells Triton's optimiser that it is for a GPU."""

import re
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from . import __version__
from ._diagnostics import Error, InputError, KernelError, KernelWarning
from ._jobs import check

__all__ = ["disable", "enable"]

# The first release with the hook, and the last one whose LLVM IR is always LLVM 22's.
_MIN_VERSION, _MAX_VERSION = (3, 6), (3, 7)

_Stage = Callable[[Any, dict[str, Any]], str]


class _LoweringState(threading.local):
    """The state of the stage that runs LLVM's optimiser on this thread."""

    needs_target = False
    # The target that Triton passed to `attach_datalayout`, as arguments of `optimize_module`.
    target: dict[str, str] = {}


_lowering = _LoweringState()


def _get_triton_version() -> tuple[int, ...]:
    import triton

    return tuple(map(int, re.findall(r"\d+", triton.__version__)[:2]))


def _make_paths_absolute(llvm_ir: str) -> str:
    """Joins the directory and the name of each DIFile, since a finding has only the name."""
    file = r'DIFile\(filename: "([^"/][^"]*)", directory: "([^"]+)"'
    return re.sub(file, r'DIFile(filename: "\2/\1", directory: ""', llvm_ir)


def _describe_check_failure(error: Error) -> str:
    import triton

    reason = error.diagnostics[0].message if error.diagnostics else str(error)
    if _get_triton_version() <= _MAX_VERSION or not isinstance(error, InputError):
        return f"GpuSafe did not check this kernel: {reason}"
    return (
        f"GpuSafe did not check this kernel: Triton {triton.__version__} writes the IR of a newer "
        f"LLVM than 22, which GpuSafe cannot read ({reason}). Use Triton "
        f"{_MAX_VERSION[0]}.{_MAX_VERSION[1]} to check it."
    )


@dataclass
class _Hook:
    """Triton's `add_stages_inspection_hook`, and the attributes that `enable` has patched."""

    previous: Callable[..., Any] | None
    raise_errors: bool
    give_target: bool
    is_enabled: bool = True
    patches: list[tuple[Any, str, Any]] = field(default_factory=list)

    @property
    def cache_key(self) -> str:
        return (
            f"gpusafe-{__version__}-{self.raise_errors}-{self.give_target}"
            if self.is_enabled
            else ""
        )

    def __call__(self, *arguments: Any, **keywords: Any) -> tuple[str, str]:
        # From 3.7, a call with no arguments asks for a cache key and its hash.
        if not arguments and not keywords:
            key, digest = self.previous() if self.previous else ("", "")
            return key + self.cache_key, f"{digest}{self.cache_key}"
        if self.previous:
            self.previous(*arguments, **keywords)
        backend, stages = arguments[:2]
        if self.is_enabled and "llir" in stages and backend.target.backend in ("cuda", "hip"):
            stages["llir"] = self.wrap_stage(stages["llir"], backend.target)
        return "", ""

    def wrap_stage(self, lower: _Stage, target: Any) -> _Stage:
        def stage(module: Any, metadata: dict[str, Any]) -> str:
            if self.give_target and target.backend == "cuda":
                _set_triple(module)
                _lowering.needs_target = True
            try:
                llvm_ir = lower(module, metadata)
            finally:
                _lowering.needs_target, _lowering.target = False, {}
            self.report_findings(llvm_ir, target, metadata)
            return llvm_ir

        return stage

    def report_findings(self, llvm_ir: str, target: Any, metadata: dict[str, Any]) -> None:
        # The checker takes only the subgroup size from a chip, and Triton may know newer ones.
        chip = {32: "gfx1100", 64: "gfx942"}[target.warp_size] if target.backend == "hip" else None
        threads = metadata["num_warps"] * target.warp_size
        try:
            findings = check(_make_paths_absolute(llvm_ir), chip or "sm_90", block_size=threads)
        except Error as error:
            warnings.warn(_describe_check_failure(error), KernelWarning, stacklevel=1)
            return
        if self.raise_errors and any(finding.severity == "error" for finding in findings):
            raise KernelError("\n".join(map(str, findings)), findings)
        for finding in findings:
            location = finding.location
            text = str(finding).removeprefix(f"{location}: ")
            warnings.warn_explicit(text, KernelWarning, location.file, location.line)

    def patch_attribute(self, owner: Any, name: str, value: Any) -> None:
        self.patches.append((owner, name, getattr(owner, name)))
        setattr(owner, name, value)


def _set_triple(module: Any) -> None:
    from triton._C.libtriton import ir

    triple = ir.builder(module.context).get_string_attr("nvptx64-nvidia-cuda")
    module.set_attr("llvm.target_triple", triple)


def _wrap_attach_datalayout(attach: Callable[..., None]) -> Callable[..., None]:
    def attach_datalayout(module: Any, triple: str, chip: str, features: str, *rest: Any) -> None:
        if _lowering.needs_target:
            _lowering.target = {"arch": chip, "features": features}
        attach(module, triple, chip, features, *rest)

    return attach_datalayout


def _wrap_optimize_module(optimize: Callable[..., None]) -> Callable[..., None]:
    """Adds the chip. Without one, LLVM has no target, and threads jumps past joins."""

    def optimize_module(module: Any, level: Any, *arguments: Any, **keywords: Any) -> None:
        if not arguments and not keywords.get("arch"):
            keywords |= _lowering.target
        optimize(module, level, *arguments, **keywords)

    return optimize_module


_hook: _Hook | None = None


def enable(*, raise_errors: bool = True, give_target: bool = True) -> None:
    """Checks every kernel that Triton compiles from now on, for NVIDIA or AMD.

    A finding is a KernelWarning at its line of Python. An error raises KernelError instead,
    unless `raise_errors` is false. With `give_target`, Triton's -O3 for NVIDIA gets the triple
    and the chip, as that for AMD already does.
    """
    global _hook
    import triton
    from triton._C.libtriton import llvm

    if _get_triton_version() < _MIN_VERSION:
        raise InputError(
            f"Triton {triton.__version__} has no hook for GpuSafe; it needs 3.6 or later"
        )
    disable()
    knobs = triton.knobs.runtime
    _hook = hook = _Hook(knobs.add_stages_inspection_hook, raise_errors, give_target)
    knobs.add_stages_inspection_hook = hook
    if give_target:
        hook.patch_attribute(
            llvm, "attach_datalayout", _wrap_attach_datalayout(llvm.attach_datalayout)
        )
        hook.patch_attribute(llvm, "optimize_module", _wrap_optimize_module(llvm.optimize_module))
    if _get_triton_version() == _MIN_VERSION:
        # It does not ask the hook for a key, so it would reuse kernels that were never checked.
        compiler = triton.compiler.compiler
        get_cache_key = compiler.get_cache_key
        hook.patch_attribute(
            compiler, "get_cache_key", lambda *a, **k: get_cache_key(*a, **k) + hook.cache_key
        )


def disable() -> None:
    """Undoes `enable`."""
    global _hook
    if _hook is None:
        return
    import triton

    # A later hook may still call this one.
    _hook.is_enabled = False
    if triton.knobs.runtime.add_stages_inspection_hook is _hook:
        triton.knobs.runtime.add_stages_inspection_hook = _hook.previous
    for owner, name, value in _hook.patches:
        setattr(owner, name, value)
    _hook = None
