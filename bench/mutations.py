"""Whether the checker reports a fault that is seeded in a real kernel. See native/Mutate.cpp."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench import checking, markdown
from bench.checking import RULES, Json, Options
from bench.tools import BenchError, run_command

_PER_KERNEL = 3
_OUTCOMES = (*RULES, "dead", "missed")
_ASPECTS = ("input", "collective", "shape", "origin")


def _is_dead(path: Path) -> bool:
    """Whether LLVM proves the injected fault unreachable, as in the unused arm of a helper."""
    text, match_count = re.subn(
        r"(?m)^mutation\.body:.*", r"\g<0>\ncall void @seeded()", path.read_text()
    )
    if match_count != 1:
        raise BenchError(f"{path} does not have one block named mutation.body")
    allowed = (f"--force-remove-attribute={name}" for name in ("optnone", "noinline"))
    passes = ("--passes=forceattrs,default<O3>", "--inline-threshold=100000")
    optimized = run_command("opt", "-S", *allowed, *passes, stdin=f"{text}declare void @seeded()\n")
    return "call void @seeded()" not in optimized


def _classify_mutant(mutant: Json) -> str:
    path = Path(mutant["path"])
    report = checking.check_file(path)
    findings = report.findings
    # A skipped collective has an undefined result, which may bring findings of its own.
    if "line" in mutant:
        findings = [f for f in findings if f["branch"]["line"] == mutant["line"]]
    if rule := checking.find_worst_rule(findings):
        return rule
    return "dead" if not report.failure and _is_dead(path) else "missed"


def _generate_mutants(path: Path, seed: int) -> Iterator[Json]:
    """The mutants of a file's clean kernels, each with its outcome."""
    original = checking.check_file(path)
    # This includes kernels in which the checker counts no collective, as it may miss one.
    clean = [name for name in original.kernels if not original.get_worst_rule(name)]
    if not clean:
        return
    with tempfile.TemporaryDirectory() as directory:
        options = [f"--seed={seed}", f"--per-kernel={_PER_KERNEL}", "-o", directory]
        for line in run_command("gpusafe-mutate", path, *clean, *options).splitlines():
            mutant = json.loads(line)
            yield {**mutant, "file": path.name, "outcome": _classify_mutant(mutant)}


def _format_row(title: str, mutants: list[Json]) -> list[str]:
    outcomes = Counter(mutant["outcome"] for mutant in mutants)
    return [title, str(len(mutants)), *(str(outcomes[outcome]) for outcome in _OUTCOMES)]


def _describe(mutant: Json) -> str:
    text = "- {outcome}: `{input}/{file}`, `{kernel}` ({collective}, {shape}, {origin})"
    return f"{text.format(**mutant)} {checking.check_file(Path(mutant['path'])).failure}".strip()


def measure_detection(options: Options) -> str:
    groups = checking.find_input_groups(options)
    mutants = [
        {**mutant, "input": group}
        for group, files in groups.items()
        for path in files
        for mutant in _generate_mutants(path, options.seed)
    ]
    rows = [
        _format_row(f"{aspect.capitalize()}: {value}", [m for m in mutants if m[aspect] == value])
        for aspect in _ASPECTS
        for value in sorted({mutant[aspect] for mutant in mutants})
    ]
    header = ["", "Mutants", "Error", "`early-exit`", "`unproven`", "In dead code", "Missed"]
    kernels = len({(mutant["input"], mutant["file"], mutant["kernel"]) for mutant in mutants})
    parts = [
        markdown.format_table(header, [*rows, _format_row("**All**", mutants)]),
        f"{_PER_KERNEL} mutants each of {kernels} clean kernels, with seed {options.seed}. A mutant"
        " counts as reported\nif a finding names the seeded branch. Collectives whose mask depends"
        " on data are not mutated.\n"
        "An unreported mutant is in dead code if `opt -O3` proves its collective unreachable.",
    ]
    shown = _OUTCOMES[1:] if options.lists_findings else ("missed",)
    if listed := [_describe(mutant) for mutant in mutants if mutant["outcome"] in shown]:
        parts.append("\n".join(listed))
    return "\n\n".join([*parts, *checking.describe_failures(groups)])
