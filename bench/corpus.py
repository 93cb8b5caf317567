"""The kernels on which protection and jump threading are measured, and their counts."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import cuda, measure, paths, rocm
from bench.listing import Listing
from bench.targets import GFX942, GFX1100, SM_90, Family, Target
from bench.tools import Unavailable, run_command

TARGETS = (SM_90, GFX942, GFX1100)
_VENDOR = {".cu": Family.NVIDIA, ".hip": Family.AMD, ".cl": Family.AMD}


@dataclass(frozen=True)
class Group:
    title: str
    sources: tuple[Path, ...]
    clang_flags: tuple[str, ...] = ()


def _list_sources(directory: Path, *suffixes: str) -> tuple[Path, ...]:
    return tuple(sorted(path for path in directory.iterdir() if path.suffix in suffixes))


_LIBRARIES = _list_sources(paths.SOURCES, *_VENDOR)
GROUPS = (
    Group("Examples", _list_sources(paths.EXAMPLES, ".mlir", ".cu")),
    Group("Libraries, optimised", _LIBRARIES),
    Group("Libraries, unoptimised", _LIBRARIES, ("-Xclang", "-disable-llvm-passes")),
    Group("Flag kernels", _list_sources(paths.SOURCES, ".mlir")),
)


@functools.cache
def _get_device_code(source: Path, target: Target, clang_flags: tuple[str, ...]) -> str:
    if source.suffix == ".mlir":
        return source.read_text()
    front_end = cuda if target.family is Family.NVIDIA else rocm
    return str(front_end.emit_device_ir(source, target.cpu, *clang_flags))


def _get_unqualified_name(symbol: str) -> str:
    """The unqualified name of a C++ function."""
    if not symbol.startswith("_Z"):
        return symbol
    return (
        run_command("llvm-cxxfilt", "--no-params", symbol)
        .partition("<")[0]
        .split("::")[-1]
        .split()[-1]
    )


def _count_with_callees(kernel: str, listings: dict[str, Listing]) -> int:
    """SASS holds a kernel's callees in its own listing. GCN does not, so this adds each once."""
    reachable = [kernel]
    for function in reachable:
        callees = re.findall(r"([\w.$]+)@(?:gotpc)?rel32@lo", "\n".join(listings[function].lines))
        reachable += (listings.keys() & callees) - set(reachable)
    return sum(listings[function].count for function in reachable)


@dataclass(frozen=True)
class Size:
    instructions: int
    # Unknown for an AMD kernel whose register count depends on its callees.
    registers: int | None


@functools.cache
def measure_kernel_sizes(assembly: str, target: Target) -> dict[str, Size]:
    """The result is cached, since most options change nothing in most files, and ptxas is slow."""
    listings = measure.parse_listings(assembly, target)
    sizes: dict[str, Size] = {}
    for symbol in sorted(re.findall(r"\.(?:entry|amdhsa_kernel) ([\w$]+)", assembly)):
        name = _get_unqualified_name(symbol)
        while name in sizes:
            name += "'"
        # CUB has an empty kernel, through which it asks for the PTX version.
        if name != "EmptyKernel":
            sizes[name] = Size(_count_with_callees(symbol, listings), listings[symbol].registers)
    return sizes


@dataclass(frozen=True)
class Counts:
    # From `file: kernel` to its instructions under each option.
    kernels: dict[str, tuple[int, ...]]
    # Why each missing file was left out.
    notes: list[str]


def count_group(group: Group, target: Target, *options: str) -> Counts:
    """Compiles the group once for each option of `gpusafe compile`; "" is the default."""
    counts = Counts({}, [])
    for source in group.sources:
        if _VENDOR.get(source.suffix, target.family) is not target.family:
            continue
        if target.family is not Family.AMD and paths.is_amd_only(source):
            continue
        try:
            text = _get_device_code(source, target, group.clang_flags)
            # The checker rejects CUB's radix sort unless it has been optimised.
            command = [
                "gpusafe",
                "compile",
                "-",
                "--target",
                target.cpu,
                "--no-check",
                "--no-optimize-kernels",
            ]
            builds = [
                measure_kernel_sizes(run_command(*command, *option.split(), stdin=text), target)
                for option in options
            ]
        except Unavailable as error:
            counts.notes.append(f"`{source.name}` was not measured: {error}.")
            continue
        for name in builds[0]:
            counts.kernels[f"{source.stem}: {name}"] = tuple(
                build[name].instructions for build in builds
            )
    return counts


def count_all_groups(*options: str) -> Iterator[tuple[Group, Target, Counts]]:
    for group in GROUPS:
        for target in TARGETS:
            yield group, target, count_group(group, target, *options)
