"""Compiles one file with stock and with GpuSafe, and pairs the functions by name."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from bench import sass, stock
from bench.instructions import Isa
from bench.listing import Listing, parse
from bench.targets import Family, Target
from bench.tools import BenchError, run_command
from bench.witness import find_violated_witnesses, parse_witnesses

_MACHINE_CODE = {
    Family.NVIDIA: Isa.SASS,
    Family.AMD: Isa.GCN,
    Family.X86: Isa.X86,
    Family.AARCH64: Isa.AARCH64,
}


@dataclass(frozen=True)
class Pair:
    stock: Listing
    ours: Listing

    @property
    def ratio(self) -> float:
        """Returns stock's count divided by ours. An empty function counts as one instruction."""
        return max(self.stock.count, 1) / max(self.ours.count, 1)

    @property
    def ratio_with_copies(self) -> float:
        return max(self.stock.count_with_copies, 1) / max(self.ours.count_with_copies, 1)


@dataclass(frozen=True)
class Assemblies:
    stock: str
    ours: str


def get_ptx_feature(assembly: str) -> str:
    """The LLVM feature that selects the PTX version of `assembly`; empty if that is not PTX."""
    version = re.search(r"^\.version (\d+)\.(\d)", assembly, re.MULTILINE)
    return f"+ptx{version[1]}{version[2]}" if version else ""


@functools.cache
def compile_assemblies(source: Path, target: Target) -> Assemblies:
    # These passes make code that is longer and executes fewer instructions. tail_counts.py and
    # whole_kernels measure that.
    options = ["--no-fold-tails", "--no-optimize-kernels"]
    ours = run_command("gpusafe", "compile", source, "--target", target.cpu, *options)
    return Assemblies(stock.compile_file(source, target, get_ptx_feature(ours)), ours)


def parse_listings(assembly: str, target: Target, isa: Isa | None = None) -> dict[str, Listing]:
    """The functions of `assembly`, as machine code unless `isa` asks for PTX."""
    isa = isa or _MACHINE_CODE[target.family]
    return sass.assemble(assembly, target.cpu) if isa is Isa.SASS else parse(assembly, isa)


def compare(source: Path, target: Target, isa: Isa | None = None) -> dict[str, Pair]:
    """Every function that stock emits, in the order of the source."""
    assemblies = compile_assemblies(source, target)
    stock_listings, ours = (
        parse_listings(assemblies.stock, target, isa),
        parse_listings(assemblies.ours, target, isa),
    )
    # A helper that only one side inlines would make its callers look shorter on the other.
    if not stock_listings or stock_listings.keys() != ours.keys():
        unmatched = ", ".join(sorted(stock_listings.keys() ^ ours.keys())) or "there are none"
        raise BenchError(f"{source}: the functions for {target.cpu} do not pair up: {unmatched}")
    text = source.read_text()
    names = sorted(stock_listings, key=lambda name: text.find(f"@{name}("))
    return {name: Pair(stock_listings[name], ours[name]) for name in names}


def find_wrong_functions(source: Path, target: Target, assembly: str) -> set[str]:
    """The functions whose PTX gives the wrong value for the wide amount in their comment."""
    if target.family is not Family.NVIDIA:
        return set()
    witnesses = [case for case in parse_witnesses(source.read_text()) if case.has_wide_argument]
    return {witness.function for witness in find_violated_witnesses(witnesses, assembly)}
