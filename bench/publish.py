"""Copies the tables of a benchmark's output into the page of measurements, and redraws its charts.

A table replaces the page's table with the same header, if the page has exactly one.
"""

import argparse
import sys
from pathlib import Path

from bench import chart, markdown, paths


def replace_tables(page: str, report: str) -> tuple[str, int]:
    """Returns the new page, and the number of tables that were replaced."""
    replaced_count = 0
    for header, *rows in markdown.parse_tables(report):
        matches = [
            match
            for match in markdown.TABLE.finditer(page)
            if markdown.parse_tables(match[0])[0][0] == header
        ]
        if len(matches) != 1:
            continue
        lines = [f"| {' | '.join(cells)} |".replace("|  ", "| ") for cells in (header, *rows)]
        lines.insert(1, "|---" * len(header) + "|")
        page = page[: matches[0].start()] + "\n".join(lines) + page[matches[0].end() :]
        replaced_count += 1
    return page, replaced_count


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.publish", description=__doc__)
    parser.add_argument("report", type=Path, help="the saved output of a benchmark")
    parser.add_argument(
        "--page", type=Path, default=paths.MEASUREMENTS, help="default: %(default)s"
    )
    arguments = parser.parse_args()
    try:
        page, replaced_count = replace_tables(
            arguments.page.read_text(encoding="utf-8"), arguments.report.read_text(encoding="utf-8")
        )
        arguments.page.write_text(page, encoding="utf-8")
        for name, draw in chart.CHARTS.items():
            arguments.page.with_name(f"{name}.svg").write_text(draw(page), encoding="utf-8")
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"Replaced {replaced_count} tables.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
