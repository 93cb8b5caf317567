"""Compiles the whole-kernel benchmark at the GPU's sizes, for bench.whole_kernels.gpu_group.

The inputs are generated on the GPU, and stock's results are the expected ones.
"""

import hashlib
import math
import re
from pathlib import Path

from bench import cuda, measure, paths, stock
from bench.hardware.runner.manifest import Case
from bench.hardware.suite import Options
from bench.targets import Target
from bench.tools import run_command
from bench.whole_kernels import catalog
from bench.whole_kernels.instances import Instance, instantiate
from bench.whole_kernels.launch import Launch
from bench.whole_kernels.shapes import SIZE_LABELS, Scale
from bench.whole_kernels.timed_launch import GROUP, NO_MANIFEST, NVCC, OURS, STOCK, TimedLaunch

_UNSPECIFIED_ROUNDING = re.compile(r"fastmath<|gpu\.all_reduce|math\.(erf|exp|rsqrt)\b")
_NOT_MEMORY_BOUND = re.compile("matmul|conv_nhwc|total_i32")
# The number of times that a kernel moves each element of a large parameter, where that is not 1.
_PASS_COUNTS = {
    ("conv_2d_f32", "out"): 2,
    ("gather_rows_f32", "table"): 0.5,
    ("max_pool_f32", "out"): 2,
    ("saxpy_f32", "y"): 2,
}


def _count_traffic_bytes(launch: Launch) -> int:
    if launch.size_label == "small" or _NOT_MEMORY_BOUND.search(launch.kernel):
        return 0
    bit_count = sum(
        math.prod(argument.shape)
        * int(argument.type.lstrip("bfi"))
        * _PASS_COUNTS.get((launch.kernel, argument.name), 1)
        for argument in launch.arguments
        if argument.shape is not None
    )
    return int(bit_count / 8)


def compile_cuda_equivalents(name: str, target: Target) -> str:
    """Returns nvcc's PTX for `name`.cu of bench/sources/whole_kernels."""
    return cuda.emit_nvcc_ptx(paths.SOURCES / "whole_kernels" / f"{name}.cu", target.cpu)


def _compile_builds(directory: Path, instance: Instance, target: Target) -> str:
    """Returns the subdirectory that holds the builds. Launches of the same code share one."""
    launch = instance.launch
    digest = hashlib.sha256(f"{instance.source}{launch.block}".encode()).hexdigest()[:8]
    relative_path = f"{GROUP}/{launch.kernel}.{digest}"
    output_directory = directory / relative_path
    if output_directory.exists():
        return relative_path
    output_directory.mkdir(parents=True)
    source = output_directory / "kernel.mlir"
    source.write_text(instance.source)
    command: list[str | Path] = ["gpusafe", "compile", source, "--target", target.cpu]
    run_command(*command, "-o", output_directory / "no-manifest.ptx")
    # gpusafe.load likewise compiles for the block size of the first launch.
    command += ["--variant-block-size={},{},{}".format(*launch.block)]
    ours = run_command(*command, "--manifest", output_directory / "manifest.json")
    (output_directory / "ours.ptx").write_text(ours)
    stock_ptx = stock.compile_ir(
        stock.translate(instance.device_source, target), target, measure.get_ptx_feature(ours)
    )
    (output_directory / "stock.ptx").write_text(stock_ptx)
    return relative_path


def _write_nvcc_build(directory: Path, launch: Launch, builds: str, target: Target) -> str:
    name = "linalg" if launch.route else "written"
    relative_path = f"{GROUP}/nvcc-{name}.ptx"
    if not (directory / relative_path).exists():
        # A driver rejects a PTX version that is newer than itself, and these kernels need none.
        version = re.compile(r"^\.version .*", re.MULTILINE)
        our_version = version.findall((directory / builds / "ours.ptx").read_text())[0]
        ptx = version.sub(our_version, compile_cuda_equivalents(name, target))
        (directory / relative_path).write_text(ptx)
    return relative_path


def _create_case(directory: Path, instance: Instance, target: Target) -> Case:
    launch, builds = instance.launch, _compile_builds(directory, instance, target)
    has_float_atomics = "gpusafe.reassociate" in instance.source
    timed = TimedLaunch(
        launch,
        f"{builds}/manifest.json",
        has_float_atomics or not _UNSPECIFIED_ROUNDING.search(instance.source),
        has_float_atomics,
        _count_traffic_bytes(launch),
    )
    timed.save(directory)
    ours = {OURS: f"{builds}/ours.ptx", NO_MANIFEST: f"{builds}/no-manifest.ptx"}
    baselines = {
        STOCK: f"{builds}/stock.ptx",
        NVCC: _write_nvcc_build(directory, launch, builds, target),
    }
    return Case(GROUP, timed.name, launch.entry, ours, baselines, [])


def create_cases(directory: Path, options: Options) -> list[Case]:
    target = Target.from_name(options.target)
    scale = Scale.GPU if options.shrink == 1 else Scale.INTERPRETER
    return [
        _create_case(directory, instantiate(kernel, scale, label), target)
        for kernel in catalog.select_kernels(options.pattern)
        for label in SIZE_LABELS
    ]
