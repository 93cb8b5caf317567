"""Draws the ratios in the tables of docs/measurements.md as an SVG chart."""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean

from bench import markdown, paths

_PANEL_WIDTH, _ROW_HEIGHT, _TOP_MARGIN = 160, 26, 46
_LONGEST_BAR = 115
# The chart has no background of its own, so these suit a white page and a black one.
_TEXT_COLOR, _COUNT_COLOR, _TIME_COLOR = "#777f89", "#3b82d9", "#d9772b"
_CAPTION = "Stock over ours. Past the dashed line, ours wins."


@dataclass(frozen=True)
class _Panel:
    title: str
    # What the ratios are ratios of.
    quantity: str
    # By the label of a row.
    ratios: dict[str, float]

    @property
    def color(self) -> str:
        return _TIME_COLOR if self.quantity == "time" else _COUNT_COLOR


def _format_text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(text)}</text>'


def _draw_panels(
    labels: list[str],
    panels: list[_Panel],
    label_width: int,
    scale: Callable[[float], float],
    caption: str,
) -> str:
    """Draws a bar for each ratio. `scale` maps a ratio to a multiple of the length for 1."""
    ratios = [panel.ratios.get(label) for panel in panels for label in labels]
    unit = _LONGEST_BAR / max(scale(ratio) for ratio in ratios if ratio)
    width = label_width + _PANEL_WIDTH * len(panels)
    tops = {label: _TOP_MARGIN + _ROW_HEIGHT * index for index, label in enumerate(labels)}
    bottom = _TOP_MARGIN + _ROW_HEIGHT * len(labels)
    parts = [
        _format_text(label_width - 10, top + 17, label.replace("`", ""), ' text-anchor="end"')
        for label, top in tops.items()
    ]
    for index, panel in enumerate(panels):
        left, fill = label_width + _PANEL_WIDTH * index, f' fill="{panel.color}"'
        parts.append(_format_text(left, 18, panel.title, ' font-weight="bold"'))
        parts.append(_format_text(left, 35, panel.quantity, fill))
        for label, top in tops.items():
            if not (ratio := panel.ratios.get(label)):
                continue
            length = unit * scale(ratio)
            parts.append(f'<rect x="{left}" y="{top + 5}" width="{length:.1f}" height="16"{fill}/>')
            parts.append(_format_text(left + max(length, unit) + 5, top + 17, f"{ratio:.2f}"))
        parts.append(
            f'<path d="M{left + unit:.1f} {_TOP_MARGIN}V{bottom}" '
            f'stroke="{_TEXT_COLOR}" stroke-dasharray="3"/>'
        )
    caption_lines = caption.splitlines()
    for index, line in enumerate(caption_lines):
        parts.append(_format_text(label_width, bottom + 22 + 18 * index, line))
    height = bottom + 14 + 18 * len(caption_lines)
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" '
        f'fill="{_TEXT_COLOR}">'
    )
    return "\n".join([start, *parts, "</svg>\n"])


def _collect_ratios(tables: list[markdown.Table], column_name: str) -> dict[str, float]:
    """Returns the geometric mean of the column `column_name` over the rows with each label."""
    cells: dict[str, list[float]] = {}
    for header, *rows in tables:
        if column_name not in header:
            continue
        for row in rows:
            if cell := row[header.index(column_name)]:
                cells.setdefault(row[0], []).append(float(cell))
    return {label: geometric_mean(ratios) for label, ratios in cells.items()}


def _parse_section_tables(page: str, heading: str) -> list[markdown.Table]:
    return markdown.parse_tables(page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0])


def draw_summary(page: str) -> str:
    table = _parse_section_tables(page, "Summary")[0]
    header, *rows = table
    panels = []
    for column_name in header[1:]:
        chip, kind = column_name.split()
        quantity = {"count": "instructions", "time": "time"}[kind]
        panels.append(_Panel(chip, quantity, _collect_ratios([table], column_name)))
    return _draw_panels([row[0] for row in rows], panels, 225, lambda ratio: ratio, _CAPTION)


def draw_whole_kernels(page: str) -> str:
    """Draws each written kernel and the means, with a panel of times if the page has any."""
    tables = _parse_section_tables(page, "Whole kernels")
    panels = [
        _Panel(chip, "executed instructions", _collect_ratios(tables, chip))
        for chip in ("sm_90", "gfx942")
    ]
    if times := _collect_ratios(tables, "Stock / ours"):
        panels.insert(0, _Panel("sm_90", "time", times))
    labels = [f"`{path.stem}`" for path in sorted(paths.KERNELS.glob("*.mlir"))]
    labels += ["Written as kernels", "From linalg", "From linalg, without blocks of one thread"]
    caption = "Stock over ours, on a logarithmic scale.\nPast the dashed line, ours wins."
    return _draw_panels(labels, panels, 275, lambda ratio: max(math.log2(2 * ratio), 0), caption)


# By the stem of the chart's file in docs/.
CHARTS = {"summary": draw_summary, "whole-kernels": draw_whole_kernels}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("output", type=Path, help="the manual shows docs/CHART.svg")
    parser.add_argument("--chart", choices=CHARTS, default="summary", help="default: %(default)s")
    arguments = parser.parse_args()
    page = paths.MEASUREMENTS.read_text(encoding="utf-8")
    arguments.output.write_text(CHARTS[arguments.chart](page), encoding="utf-8")


if __name__ == "__main__":
    main()
