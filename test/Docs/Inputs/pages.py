"""Reads the pages of the manual."""

import re
from dataclasses import dataclass
from pathlib import Path

_FENCE = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)


@dataclass
class Block:
    line: int
    kind: str
    text: str


def list_pages(root: Path) -> list[Path]:
    return [
        root / "README.md",
        *sorted(root.glob("docs/*.md")),
        *sorted(root.glob("docs/workarounds/*.md")),
    ]


def parse_blocks(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(text.count("\n", 0, match.start()) + 1, match[1], match[2])
        for match in _FENCE.finditer(text)
    ]


def strip_code_blocks(page: Path) -> str:
    """The page with its code blocks blanked, so that lines keep their numbers."""
    return _FENCE.sub(lambda match: "\n" * match[0].count("\n"), page.read_text(encoding="utf-8"))
