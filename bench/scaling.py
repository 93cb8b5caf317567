"""How the checker's time and memory grow when a generated input grows tenfold."""

import tempfile
from pathlib import Path

from bench import checking, markdown
from bench.checking import RULES, Json
from bench.scaling_inputs import SHAPES, Shape
from bench.tools import BenchError

_FACTOR = 10
_MAX_RATIO = 13


def _measure(shape: Shape, size: int, is_faulty: bool) -> Json:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "generated.mlir")
        path.write_text(shape.generate_module(size, is_faulty))
        report = checking.check_file(path)
        if report.failure:
            raise BenchError(f"{shape.title}, size {size}: {report.failure}")
        rule = checking.find_worst_rule(report.findings)
        return {
            **checking.time_checker(path),
            "is_right": rule == (RULES[0] if is_faulty else None),
        }


def _measure_row(shape: Shape, is_faulty: bool) -> list[str]:
    small, large = (_measure(shape, shape.size * factor, is_faulty) for factor in (1, _FACTOR))
    time, memory = (large[key] / small[key] for key in ("seconds", "bytes"))
    status = "met" if max(time, memory) <= _MAX_RATIO else "MISSED"
    return [
        shape.title,
        "yes" if is_faulty else "no",
        f"{shape.size * _FACTOR:,}",
        checking.format_milliseconds(large["seconds"]),
        f"{large['bytes'] / 1e6:.2f} MB",
        f"{time:.1f}",
        f"{memory:.1f}",
        status if small["is_right"] and large["is_right"] else "WRONG FINDINGS",
    ]


def measure_growth() -> str:
    ratios = ["Time ratio", "Heap ratio", f"At most {_MAX_RATIO}"]
    table = markdown.format_table(
        ["Input", "Fault", "Size", "Time", "Peak heap", *ratios],
        [_measure_row(shape, is_faulty) for shape in SHAPES for is_faulty in (False, True)],
    )
    return (
        f"{table}\n\nSize counts links, levels or functions, and each ratio is to a tenth of it."
        " Time is the least\nCPU time of several runs. Neither includes the parser or the IR."
    )
