"""What --thread-jumps=uniform and =all do to instruction counts, against =none."""

from statistics import geometric_mean

from bench import corpus, markdown

_MODES = ("uniform", "all")
_LISTED_CHANGE = 0.03


def _format_effect(ratios: list[float]) -> list[str]:
    shorter, longer = sum(ratio < 1 for ratio in ratios), sum(ratio > 1 for ratio in ratios)
    return [markdown.format_change(geometric_mean(ratios)), f"{shorter} / {longer}"]


def measure_threading() -> str:
    summary, changed_rows, notes = [], [], set()
    options = [f"--thread-jumps={mode}" for mode in ("none", *_MODES)]
    for group, target, counts in corpus.count_all_groups(*options):
        notes.update(counts.notes)
        if not counts.kernels:
            continue
        label = [group.title, target.cpu]
        ratios = [[count / none for count in others] for none, *others in counts.kernels.values()]
        effects = [
            cell for mode in zip(*ratios, strict=True) for cell in _format_effect(list(mode))
        ]
        summary.append([*label, str(len(ratios)), *effects])
        changed_rows += [
            [*label, f"`{name}`", *map(str, row)]
            for (name, row), changes in zip(counts.kernels.items(), ratios, strict=True)
            if any(abs(ratio - 1) > _LISTED_CHANGE for ratio in changes)
        ]
    columns = [title for mode in _MODES for title in (f"`{mode}`", "Shorter / longer")]
    parts = [markdown.format_table(["Input", "Target", "Kernels", *columns], summary)]
    if changed_rows:
        modes = [f"`{mode}`" for mode in ("none", *_MODES)]
        parts.append("The instructions of the kernels that move by over 3%:")
        parts.append(markdown.format_table(["Input", "Target", "Kernel", *modes], changed_rows))
    return "\n\n".join([*parts, *sorted(notes)])
