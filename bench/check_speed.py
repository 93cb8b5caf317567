"""Compares the checker's time with that of LLVM's UniformityInfo, on large linked modules."""

import re
import tempfile
from pathlib import Path

from bench import checking, markdown
from bench.checking import Options
from bench.targets import Family
from bench.tools import run_command

_MAX_RATIO = 0.5


def _read_triple(path: Path) -> str:
    text = run_command("llvm-dis", path, "-o", "-") if path.suffix == ".bc" else path.read_text()
    match = re.search(r'^target triple = "(.+)"', text, re.MULTILINE)
    return match[1] if match else ""


def _measure_row(group: str, triple: str, files: list[Path]) -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        linked = Path(directory, "linked.bc")
        # Separate programs may define the same symbol. The last one is kept.
        run_command(
            "llvm-link", files[0], *(f"--override={path}" for path in files[1:]), "-o", linked
        )
        # Triton gives no triple for NVIDIA.
        result = checking.time_checker(linked, f"--peer={triple or Family.NVIDIA.value}")
    ours, llvm_seconds, llvm_seconds_with_trees = (
        result[f"{key}seconds"] for key in ("", "peer_", "peer_with_trees_")
    )
    return [
        group,
        triple or "none (NVIDIA)",
        f"{result['instructions']:,}",
        *map(checking.format_milliseconds, (ours, llvm_seconds, llvm_seconds_with_trees)),
        f"{ours / llvm_seconds:.2f}",
        f"{ours / llvm_seconds_with_trees:.2f}",
        "met"
        if ours / llvm_seconds <= _MAX_RATIO
        else "with trees"
        if ours / llvm_seconds_with_trees <= _MAX_RATIO
        else "MISSED",
    ]


def compare_with_llvm(options: Options) -> str:
    """Links each subdirectory separately, since two compilers' module flags may conflict."""
    modules: dict[tuple[str, str], list[Path]] = {}
    for group, files in checking.find_input_groups(options).items():
        for path in files:
            modules.setdefault((group, _read_triple(path)), []).append(path)
    times = ["Ours", "LLVM", "LLVM with trees", "Ours / LLVM", "Ours / with trees"]
    table = markdown.format_table(
        ["Input", "Triple", "Instructions", *times, f"At most {_MAX_RATIO}"],
        [_measure_row(*key, files) for key, files in modules.items()],
    )
    return (
        f"{table}\n\nThe least CPU time of several runs on one thread, without parsing. The trees"
        " are the\nDominatorTree and CycleInfo that LLVM's analysis needs; ours includes its own."
    )
