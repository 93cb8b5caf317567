"""Compiles with stock MLIR and LLVM.

Stock gets every advantage that an expert would give it: the triple and data layout from the
start, internal linkage for private functions, and the device library inlined.
"""

import functools
import re
from pathlib import Path

from bench import paths
from bench.targets import Family, Target
from bench.tools import BenchError, run_command

# The first stage of gpu-lower-to-nvvm-pipeline, which suits every target.
_STRUCTURE = (
    "convert-vector-to-scf,convert-scf-to-cf,convert-func-to-llvm,expand-strided-metadata,"
    "lower-affine"
)
_ARITHMETIC = "convert-arith-to-llvm,convert-index-to-llvm"
_CLEAN_UP = "canonicalize,cse,reconcile-unrealized-casts"


def get_conversion_passes(target: Target) -> str:
    """The passes that take upstream dialects to the LLVM dialect."""
    if target.family is Family.NVIDIA:
        device = f"gpu.module(convert-gpu-to-nvvm,convert-math-to-llvm,{_CLEAN_UP})"
        return f"{_STRUCTURE},{_ARITHMETIC},canonicalize,cse,{device}"
    if target.family is Family.AMD:
        # With arith lowered ahead of it, memref.dim becomes an alloca in the wrong address space.
        device = f"gpu.module(convert-gpu-to-rocdl{{chipset={target.cpu}}},{_CLEAN_UP})"
        return f"{_STRUCTURE},canonicalize,cse,{device}"
    return f"{_STRUCTURE},canonicalize,cse,convert-vector-to-llvm,convert-to-llvm,{_CLEAN_UP}"


@functools.cache
def _get_data_layout(target: Target) -> str:
    empty_module = run_command("opt", "-S", f"-mtriple={target.triple}")
    return str(re.findall(r'target datalayout = "(.*)"', empty_module)[0])


def expand_reductions(mlir: str) -> str:
    """Upstream's pipelines leave gpu.subgroup_reduce alone. This runs its patterns for shuffles."""
    expand = "--test-gpu-subgroup-reduce-lowering=expand-to-shuffles"
    return run_command("mlir-opt", expand, stdin=mlir) if "gpu.subgroup_reduce" in mlir else mlir


def _wrap_in_device_module(mlir: str) -> str:
    if re.search(r"^\s*gpu\.module\b", mlir, re.MULTILINE):
        return mlir
    # Aliases are legal only at the top of a file.
    alias = re.compile(r"^[#!]\w+ = .*\n", re.MULTILINE)
    return f"{''.join(alias.findall(mlir))}gpu.module @functions {{\n{alias.sub('', mlir)}\n}}\n"


def convert_to_top_level_module(lowered: str, target: Target) -> str:
    """Rewraps the device code, because mlir-translate does not look inside a gpu.module."""
    device = re.findall(r"^  gpu\.module .*?\n(.*?)^  }", lowered, re.MULTILINE | re.DOTALL)
    bodies = device or re.findall(r"^module .*?\n(.*?)^}", lowered, re.MULTILINE | re.DOTALL)
    if len(bodies) != 1:
        raise BenchError(f"expected one module, found {len(bodies)}")
    aliases = "".join(re.findall(r"^[#!].*\n", lowered, re.MULTILINE))
    body = re.sub(
        r'llvm\.func (@.*sym_visibility = "private".*\{\n)', r"llvm.func internal \1", bodies[0]
    )
    layout = f'llvm.data_layout = "{_get_data_layout(target)}"'
    triple = f'llvm.target_triple = "{target.triple}"'
    return f"{aliases}module attributes {{{layout}, {triple}}} {{\n{body}}}\n"


def translate(mlir: str, target: Target) -> str:
    if target.family in (Family.NVIDIA, Family.AMD):
        mlir = _wrap_in_device_module(mlir)
    pipeline = f"--pass-pipeline=builtin.module({get_conversion_passes(target)})"
    lowered = run_command("mlir-opt", pipeline, stdin=mlir)
    return run_command(
        "mlir-translate", "--mlir-to-llvmir", stdin=convert_to_top_level_module(lowered, target)
    )


def _list_rocm_libraries(target: Target) -> list[Path]:
    """The libraries and control variables that `#rocdl.target` picks by default."""
    wave64 = "on" if target.cpu.startswith("gfx9") else "off"
    names = [
        "ocml",
        "ockl",
        "oclc_abi_version_600",
        "oclc_correctly_rounded_sqrt_on",
        "oclc_daz_opt_off",
        "oclc_finite_only_off",
        "oclc_unsafe_math_off",
        f"oclc_isa_version_{target.cpu.removeprefix('gfx')}",
        f"oclc_wavefrontsize64_{wave64}",
    ]
    return [paths.find_rocm_bitcode() / f"{name}.bc" for name in names]


def _link_device_library(llvm_ir: str, target: Target) -> str:
    if re.search(r"^declare .*@__nv_", llvm_ir, re.MULTILINE):
        libraries = [paths.find_libdevice()]
    elif re.search(r"^declare .*@__(ocml|ockl)_", llvm_ir, re.MULTILINE):
        libraries = _list_rocm_libraries(target)
    else:
        return llvm_ir
    return run_command(
        "llvm-link", "-S", "--only-needed", "--internalize", "-", *libraries, stdin=llvm_ir
    )


def compile_file(source: Path, target: Target, features: str = "") -> str:
    """Compiles an .mlir or .ll file."""
    text = source.read_text()
    llvm_ir = text if source.suffix == ".ll" else translate(text, target)
    return compile_ir(llvm_ir, target, features)


def _get_flags(llvm_ir: str, target: Target, features: str) -> list[str]:
    flags = ["-O3", f"-mtriple={target.triple}", f"-mcpu={target.cpu}", f"-mattr={features}"]
    # Triton writes this layout, and sets the option to match.
    if re.search(r'^target datalayout = "e-p3:32:32', llvm_ir, re.MULTILINE):
        flags.append("-nvptx-short-ptr")
    return flags


def optimize_ir(llvm_ir: str, target: Target, features: str = "") -> str:
    flags = _get_flags(llvm_ir, target, features)
    return run_command("opt", "-S", *flags, stdin=_link_device_library(llvm_ir, target))


def compile_ir(llvm_ir: str, target: Target, features: str = "") -> str:
    flags = _get_flags(llvm_ir, target, features)
    optimized = optimize_ir(llvm_ir, target, features)
    return run_command("llc", *flags, "--relocation-model=pic", stdin=optimized)
