"""Writes a directory that `python3 DIR` runs on a machine with a CUDA driver, and no LLVM."""

import argparse
import hashlib
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench import paths
from bench.hardware import reference
from bench.hardware.builds import BUILDS, Builder
from bench.hardware.cases import (
    arithmetic,
    convergence,
    examples,
    libraries,
    matrices,
    reductions,
    scalars,
    tails,
    tensor_copies,
    textures,
    whole_kernels,
)
from bench.hardware.runner import launching, manifest
from bench.hardware.runner.manifest import Buffer, Case, Launch
from bench.hardware.suite import Array, Count, Group, Module, Options, Run
from bench.targets import Target
from bench.tools import BenchError, Unavailable, run_command
from bench.whole_kernels import timed_launch

_GROUPS: dict[str, Group] = {
    "examples": examples.create_modules,
    "shifts": arithmetic.create_shift_modules,
    "wide": arithmetic.create_wide_amount_modules,
    "widths": arithmetic.create_width_modules,
    "products": arithmetic.create_product_modules,
    "reductions": reductions.create_modules,
    "tails": tails.create_modules,
    "textures": textures.create_modules,
    "convergence": convergence.create_regression_modules,
    "random": convergence.create_random_modules,
    "libraries": libraries.create_modules,
    "matrices": matrices.create_modules,
    "scalars": scalars.create_modules,
    "tensors": tensor_copies.create_modules,
}
_GROUP_NAMES = (timed_launch.GROUP, *_GROUPS, launching.GROUP)
_RUNNER = (
    "__init__.py",
    "markdown.py",
    "hardware/__init__.py",
    "hardware/runner/*.py",
    "whole_kernels/*.py",
)
_ENTRY_POINT = """import sys
from pathlib import Path

from bench.hardware.runner.main import main

sys.exit(main(Path(__file__).parent))
"""


def _write_file(directory: Path, name: str, content: bytes) -> str:
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).write_bytes(content)
    return name


def copy_runtime(directory: Path) -> None:
    """Makes `import gpusafe.runtime` work for a script in `directory`."""
    package_root = paths.ROOT / "python"
    for pattern in ("gpusafe/*.py", "gpusafe/runtime/*.py"):
        for path in package_root.glob(pattern):
            _write_file(directory, str(path.relative_to(package_root)), path.read_bytes())


def _write_data(directory: Path, content: bytes) -> str:
    """Names the file by its content, since many launches share their inputs."""
    return _write_file(directory, f"data/{hashlib.sha256(content).hexdigest()[:20]}", content)


def _pack_descriptor(buffer: int, sizes: tuple[int, ...]) -> list[int | str]:
    """A memref in MLIR's calling convention: two addresses, the offset, sizes and strides."""
    strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    return [buffer, buffer, *(np.int64(word).tobytes().hex() for word in (0, *sizes, *strides))]


def _create_launch(
    directory: Path, run: Run, results: dict[int, bytes] | None, copies: int
) -> Launch:
    buffers: list[Buffer] = []
    parameters: list[int | str] = []
    for index, argument in enumerate(run.arguments):
        if not isinstance(argument, Array):
            number = np.int32(argument.value * copies) if isinstance(argument, Count) else argument
            parameters.append(number.tobytes().hex())
            continue
        shape, rank, content = argument.shape(copies), argument.rank, argument.data.tobytes()
        parameters += (
            [len(buffers)] if rank is None else _pack_descriptor(len(buffers), shape[:rank])
        )
        expected = _write_data(directory, results[index][: len(content)]) if results else None
        size = math.prod(shape) * argument.data.itemsize
        rule, textures = argument.get_tolerance(), shape[0] * argument.textures
        name = _write_data(directory, content)
        buffers.append(Buffer(size, name, expected, rule, textures, argument.tensor_map))
    return Launch(run.blocks * copies, run.block, buffers, parameters, timed=copies > 1)


def _create_cases(directory: Path, group: str, module: Module, options: Options) -> Iterator[Case]:
    kernels = [k for k in module.kernels if options.pattern.search(k.title or k.name)]
    if not kernels:
        return
    stem = f"{group}/{module.name}"
    source = directory / _write_file(directory, stem + module.suffix, module.text.encode())
    builder = Builder(module, Target.from_name(options.target))

    def write_build(name: str) -> str:
        label = re.sub(r"\W+", "-", name)
        return _write_file(directory, f"{stem}.{label}.ptx", BUILDS[name](builder).encode())

    ours = {name: write_build(name) for name in module.ours}
    baselines = {name: write_build(name) for name in module.baselines}
    has_cfg = module.suffix == ".ll" or bool(re.search(r"\bcf\.", module.text))
    for kernel in kernels:
        launches = []
        for run in kernel.runs:
            try:
                results = reference.interpret(source, kernel.name, run, has_cfg)
            except (reference.UnsupportedKernelError, reference.UndefinedResultError) as error:
                if module.is_random and isinstance(error, reference.UndefinedResultError):
                    continue
                if not module.is_third_party:
                    raise
                print("note:", *str(error).splitlines()[:2], file=sys.stderr)
                results = None
            launches.append(_create_launch(directory, run, results, copies=1))
            if run.copies:
                launches.append(
                    _create_launch(directory, run, results, max(run.copies // options.shrink, 2))
                )
        if launches:
            yield Case(group, kernel.title or kernel.name, kernel.name, ours, baselines, launches)


def _create_runtime_cases(directory: Path, options: Options) -> list[Case]:
    """Compiles the module that the checks of gpusafe.runtime launch. Each check is one case."""
    module_directory, ptx = directory / launching.GROUP, f"{launching.GROUP}/kernels.ptx"
    names = [name for name in launching.CHECKS if options.pattern.search(name)]
    if names:
        module_directory.mkdir(parents=True)
        source = Path(__file__).with_name("launching.mlir")
        outputs: list[str | Path] = [
            "--manifest",
            module_directory / "manifest.json",
            "-o",
            directory / ptx,
        ]
        run_command("gpusafe", "compile", source, "--target", options.target, *outputs)
    return [Case(launching.GROUP, name, "", {"ours": ptx}, {}, []) for name in names]


def _create_group_cases(directory: Path, group: str, options: Options) -> list[Case]:
    if group == launching.GROUP:
        return _create_runtime_cases(directory, options)
    if group == timed_launch.GROUP:
        return whole_kernels.create_cases(directory, options)
    modules = _GROUPS[group](options)
    return [case for module in modules for case in _create_cases(directory, group, module, options)]


def prepare_suite(directory: Path, groups: list[str], options: Options) -> None:
    if directory.exists() and any(directory.iterdir()):
        raise BenchError(f"{directory} is not empty")
    cases = []
    for group in groups:
        try:
            group_cases = _create_group_cases(directory, group, options)
        except Unavailable as error:
            print(f"{group}: left out: {error}")
            continue
        print(f"{group}: {len(group_cases)} kernels", flush=True)
        cases += group_cases
    if not cases:
        raise BenchError("there is no kernel to prepare")
    for pattern in _RUNNER:
        for path in (paths.ROOT / "bench").glob(pattern):
            _write_file(directory, str(path.relative_to(paths.ROOT)), path.read_bytes())
    copy_runtime(directory)
    _write_file(directory, "__main__.py", _ENTRY_POINT.encode())
    manifest.save(directory, cases)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.hardware.prepare", description=__doc__)
    parser.add_argument("directory", type=Path, metavar="DIR", help="a new or empty directory")
    parser.add_argument("--target", default="sm_90", help="default: %(default)s")
    parser.add_argument("--only", action="append", choices=_GROUP_NAMES, help="prepare this group")
    parser.add_argument("--kernel", default="", metavar="REGEX", help="prepare those that match")
    parser.add_argument(
        "--shrink", type=int, default=1, metavar="N", help="time launches that are N times smaller"
    )
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument(
        "--random", type=int, default=400, metavar="N", help="random kernels; default: %(default)s"
    )
    arguments = parser.parse_args()
    if not arguments.target.startswith("sm_"):
        parser.error(f"--target must be an NVIDIA chip, such as sm_90, not '{arguments.target}'")
    if min(arguments.seed, arguments.random, arguments.shrink - 1) < 0:
        parser.error("--seed and --random must be at least 0, and --shrink at least 1")
    try:
        pattern = re.compile(arguments.kernel)
    except re.error as error:
        parser.error(f"--kernel: {error}")
    try:
        options = Options(
            arguments.target, arguments.seed, arguments.random, pattern, arguments.shrink
        )
        prepare_suite(
            arguments.directory, list(dict.fromkeys(arguments.only or _GROUP_NAMES)), options
        )
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
