"""Bracket-aware splitting of MLIR text."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|->|[][(){}<>,]')


def _tokenize(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each bracket, comma and string, with the nesting depth after it."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        yield token, depth


def split_list(text: str) -> list[str]:
    """Splits at the commas that are outside all brackets."""
    comma_offsets = [
        token.start() for token, depth in _tokenize(text) if token[0] == "," and depth == 0
    ]
    parts = [
        text[a + 1 : b].strip()
        for a, b in zip([-1, *comma_offsets], [*comma_offsets, len(text)], strict=True)
    ]
    return [part for part in parts if part]


def take_group(text: str) -> tuple[str, str]:
    """Given text that starts with a bracket, returns what it encloses and what follows."""
    end = next(token.end() for token, depth in _tokenize(text) if depth == 0)
    return text[1 : end - 1], text[end:].lstrip()
