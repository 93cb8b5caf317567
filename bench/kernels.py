"""Instruction and register counts of the whole kernels in examples/."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from bench import cuda, markdown, measure, paths
from bench.instructions import Isa
from bench.measure import Pair
from bench.ratio_table import format_cell
from bench.targets import GFX942, GFX1100, SM_90, Target
from bench.tools import Unavailable

_OUTPUTS = {
    "sm_90 SASS": (SM_90, Isa.SASS),
    "sm_90 PTX": (SM_90, Isa.PTX),
    "gfx942": (GFX942, Isa.GCN),
    "gfx1100": (GFX1100, Isa.GCN),
}


def _measure(example: Path, target: Target, isa: Isa, directory: Path) -> Pair:
    source = example
    if example.suffix == ".cu":
        source = directory / f"{example.stem}.ll"
        if not source.exists():
            source.write_text(cuda.emit_device_ir(example, target.cpu))
    return measure.compare(source, target, isa)[example.stem]


def _measure_rows(directory: Path) -> Iterator[list[str]]:
    ratios: dict[str, list[float]] = {output: [] for output in _OUTPUTS}
    for example in [*sorted(paths.EXAMPLES.glob("*.mlir")), *paths.EXAMPLES.glob("*.cu")]:
        for output, (target, isa) in _OUTPUTS.items():
            if paths.is_amd_only(example) if target == SM_90 else example.suffix == ".cu":
                continue
            label = [f"`{example.name}`", output]
            try:
                pair = _measure(example, target, isa, directory)
            except Unavailable as error:
                yield [*label, f"not measured: {error}", "", ""]
                continue
            ratios[output].append(pair.ratio)
            registers = f"{pair.stock.registers} → {pair.ours.registers}"
            yield [
                *label,
                format_cell(pair),
                f"{pair.ratio:.2f}",
                registers if isa is not Isa.PTX else "",
            ]
    for output, values in ratios.items():
        if values:
            yield ["**Geometric mean**", output, "", f"**{geometric_mean(values):.2f}**", ""]


def measure_kernels() -> str:
    with tempfile.TemporaryDirectory() as directory:
        rows = list(_measure_rows(Path(directory)))
    return markdown.format_table(["Kernel", "Output", "Instructions", "Ratio", "Registers"], rows)
