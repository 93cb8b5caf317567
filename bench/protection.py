"""The cost of protection: instructions by default, over instructions with --no-protect."""

from statistics import geometric_mean

from bench import corpus, markdown

_GOAL = 1.01
_LISTED_RATIO = 1.03


def measure_cost() -> str:
    summary, costly_rows, notes = [], [], set()
    for group, target, counts in corpus.count_all_groups("--no-protect", ""):
        notes.update(counts.notes)
        ratios = {name: ours / unprotected for name, (unprotected, ours) in counts.kernels.items()}
        if not ratios:
            continue
        label, mean = [group.title, target.cpu], geometric_mean(ratios.values())
        longer, shorter = sum(r > 1 for r in ratios.values()), sum(r < 1 for r in ratios.values())
        status = "met" if mean < _GOAL else "MISSED"
        summary.append(
            [
                *label,
                *map(str, (len(ratios), longer, shorter)),
                markdown.format_change(mean),
                status,
            ]
        )
        costly_rows += [
            [
                *label,
                f"`{name}`",
                "{} → {}".format(*counts.kernels[name]),
                markdown.format_change(ratio),
            ]
            for name, ratio in ratios.items()
            if ratio > _LISTED_RATIO
        ]
    header = ["Input", "Target", "Kernels", "Longer", "Shorter", "Cost", "Under 1%"]
    parts = [markdown.format_table(header, summary)]
    if costly_rows:
        parts.append("The kernels that cost over 3%, without protection and with it:")
        parts.append(
            markdown.format_table(
                ["Input", "Target", "Kernel", "Instructions", "Cost"], costly_rows
            )
        )
    else:
        parts.append("No kernel costs over 3%.")
    return "\n\n".join([*parts, *sorted(notes)])
