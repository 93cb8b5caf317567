"""Splits assembly into functions and their instructions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bench.instructions import Isa, Kind, classify


@dataclass(frozen=True)
class Listing:
    """One function. `lines` holds its instructions, and its labels with their colon."""

    isa: Isa
    lines: tuple[str, ...]
    # Vector registers a thread, where the assembler reports them.
    registers: int | None = None

    def classify_lines(self) -> list[Kind]:
        return [
            Kind.OVERHEAD if line.endswith(":") else classify(line, self.isa) for line in self.lines
        ]

    @property
    def count(self) -> int:
        return self.classify_lines().count(Kind.WORK)

    @property
    def count_with_copies(self) -> int:
        return self.count + self.classify_lines().count(Kind.COPY)


def _normalize_whitespace(text: str) -> str:
    return " ".join(text.split())


def _parse_sass(text: str) -> Iterator[tuple[str, Listing]]:
    # A section also holds the subroutines that ptxas adds, such as the slow path of a division.
    _, *sections = re.split(r"^\.text\.(\S+):\n", text, flags=re.MULTILINE)
    for name, body in zip(sections[::2], sections[1::2], strict=True):
        # The padding of every function starts with a branch to itself.
        body = re.sub(r"^(\.L_x_\d+):\n.*\*/\s+BRA `\(\1\);\n", "", body, flags=re.MULTILINE)
        matches = re.findall(r"^\s+/\*[0-9a-f]+\*/(.*);|^(\.L_x_\d+:)", body, re.MULTILINE)
        yield (
            name,
            Listing(
                Isa.SASS, tuple(_normalize_whitespace(code or label) for code, label in matches)
            ),
        )


def _parse_ptx(text: str) -> Iterator[tuple[str, Listing]]:
    text = re.sub(r"//.*", "", text)
    function = r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)\s*\([^;{]*^\{\n(.*?)^\}"
    for name, body in re.findall(function, text, re.MULTILINE | re.DOTALL):
        body = re.sub(r"^\s*\.loc\b.*", "", body, flags=re.MULTILINE)
        body = re.sub(r"^\s*([\w$]+:)", r"\1;", body, flags=re.MULTILINE)
        # A brace at the start of a statement opens or closes a scope.
        statements = (
            _normalize_whitespace(statement).lstrip("{} ") for statement in body.split(";")
        )
        lines = tuple(line for line in statements if line and not line.startswith("."))
        yield name, Listing(Isa.PTX, lines)


def _parse_gnu(text: str, isa: Isa) -> Iterator[tuple[str, Listing]]:
    comment = {Isa.GCN: ";", Isa.X86: "#", Isa.AARCH64: "//"}[isa]
    for name in re.findall(r"^\s*\.type\s+([^,\s]+),[@%]function", text, re.MULTILINE):
        after_label = text.partition(f"\n{name}:")[2]
        # In a module that was compiled in parts, a label starts with its part's number.
        body, trailer = re.split(r"\n\.L(?:\d+_)?func_end|\Z", after_label, maxsplit=1)
        # An AMD kernel's descriptor stands between its code and its end label.
        body = body.partition("\t.amdhsa_kernel")[0]
        stripped = (_normalize_whitespace(line.partition(comment)[0]) for line in body.splitlines())
        lines = tuple(
            line
            for line in stripped
            if re.fullmatch(r"\.L(\d+_)?BB\w+:", line)
            or (line[:1].isalpha() and not line.endswith(":"))
        )
        vgprs = re.search(r"^; NumVgprs: (\d+)?", trailer, re.MULTILINE)
        yield name, Listing(isa, lines, int(vgprs[1]) if vgprs and vgprs[1] else None)


def parse(text: str, isa: Isa) -> dict[str, Listing]:
    """The functions in the output of llc or, for SASS, of nvdisasm."""
    if isa is Isa.SASS:
        return dict(_parse_sass(text))
    if isa is Isa.PTX:
        return dict(_parse_ptx(text))
    return dict(_parse_gnu(text, isa))
