"""How many real kernels the checker flags. Only reading a finding tells whether it is true."""

from collections import Counter

from bench import checking, markdown
from bench.checking import RULES, Json, Options


def _format_row(title: str, rule_counts: Counter[str | None]) -> list[str]:
    total = rule_counts.total()
    cells = (f"{rule_counts[rule]} ({rule_counts[rule] / max(total, 1):.1%})" for rule in RULES)
    return [title, str(total), *cells]


def _format_location(location: Json | None) -> str:
    return f"{location['file']}:{location['line']}" if location else ""


def measure_precision(options: Options) -> str:
    rows, listed = [], []
    overall: Counter[str | None] = Counter()
    groups = checking.find_input_groups(options, (".ll", ".bc", ".mlir"))
    for group, files in groups.items():
        rule_counts: Counter[str | None] = Counter()
        for path in files:
            report = checking.check_file(path)
            rule_counts.update(
                report.get_worst_rule(name) for name, count in report.kernels.items() if count
            )
            listed += [
                f"- `{group}/{path.name}`, {finding['rule']} in {len(finding['kernels'])}: "
                f"{_format_location(finding['location'])} under "
                f"{_format_location(finding['branch'])}"
                for finding in report.findings
            ]
        rows.append(_format_row(group, rule_counts))
        overall += rule_counts
    if len(rows) > 1:
        rows.append(_format_row("**All**", overall))
    header = ["Input", "Kernels with collectives", "Error", "`early-exit`", "`unproven`"]
    parts = [markdown.format_table(header, rows), "A kernel counts once, under its worst finding."]
    if options.lists_findings and listed:
        parts += ["Each finding, with its number of kernels:", "\n".join(listed)]
    return "\n\n".join([*parts, *checking.describe_failures(groups)])
