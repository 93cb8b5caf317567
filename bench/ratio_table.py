"""Formats one set of functions on several targets, with geometric means."""

from collections.abc import Mapping
from statistics import geometric_mean

from bench import markdown
from bench.measure import Pair

Column = Mapping[str, Pair]  # From function to its counts on one target.


def format_cell(pair: Pair) -> str:
    text = f"{pair.stock.count} → {pair.ours.count}"
    with_copies = f"{pair.stock.count_with_copies} → {pair.ours.count_with_copies}"
    return text if text == with_copies else f"{text} ({with_copies})"


def compute_mean_ratio(column: Column) -> float:
    return geometric_mean(pair.ratio for pair in column.values())


def format_ratio_table(
    columns: Mapping[str, Column], notes: Mapping[str, str] | None = None
) -> str:
    header = ["Function"]
    means = ["**Geometric mean**"]
    means_with_copies = ["With copies"]
    for title, column in columns.items():
        header += [title, "Ratio"]
        means += ["", f"**{compute_mean_ratio(column):.2f}**"]
        with_copies = geometric_mean(pair.ratio_with_copies for pair in column.values())
        means_with_copies += ["", f"{with_copies:.2f}"]

    rows = []
    for name in next(iter(columns.values())):
        row = [f"`{name}`{(notes or {}).get(name, '')}"]
        for column in columns.values():
            row += [format_cell(column[name]), f"{column[name].ratio:.2f}"]
        rows.append(row)
    return markdown.format_table(header, [*rows, means, means_with_copies])


def format_goal(title: str, column: Column, min_ratio: float) -> str:
    ratio = compute_mean_ratio(column)
    status = "met" if ratio >= min_ratio else "MISSED"
    return f"{title}: {ratio:.3f}x over {len(column)} functions (goal {min_ratio:g}x, {status})."
