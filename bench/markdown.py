"""Formats tables that read well in a terminal and paste into docs/measurements.md."""

import re
from collections.abc import Sequence

# The cells of each row, header first.
Table = list[list[str]]
TABLE = re.compile(r"^\|.*(?:\n\|.*)+", re.MULTILINE)


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(header, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        return f"| {' | '.join(padded)} |"

    rule = ["-" * width for width in widths]
    return "\n".join(line(cells) for cells in (header, rule, *rows))


def parse_tables(text: str) -> list[Table]:
    tables = []
    for match in TABLE.finditer(text):
        header, _rule, *rows = match[0].splitlines()
        tables.append(
            [[cell.strip() for cell in line.split("|")[1:-1]] for line in (header, *rows)]
        )
    return tables


def format_change(ratio: float) -> str:
    return f"{ratio - 1:+.2%}"
