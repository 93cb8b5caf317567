"""Parses the output of `--mlir-print-op-generic --mlir-print-local-scope`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .errors import UnsupportedError
from .text import split_list, take_group


@dataclass
class Block:
    label: str
    arguments: dict[str, str] = field(default_factory=dict)
    ops: list["Op"] = field(default_factory=list)


@dataclass
class Op:
    name: str
    results: list[str]
    operands: list[str]
    successors: list[str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    regions: list[list[Block]] = field(default_factory=list)
    operand_types: list[str] = field(default_factory=list)
    result_types: list[str] = field(default_factory=list)

    def walk(self) -> Iterator["Op"]:
        yield self
        for region in self.regions:
            for block in region:
                for op in block.ops:
                    yield from op.walk()

    def get_string(self, attribute: str) -> str:
        return self.attributes[attribute].strip('"')


def parse_dictionary(text: str) -> dict[str, str]:
    entries = (entry.partition(" = ") for entry in split_list(text))
    return {name: value for name, _, value in entries}


def _parse_result_names(text: str | None) -> list[str]:
    if not text:
        return []
    name, _, count = text.partition(":")
    return [f"{name}#{i}" for i in range(int(count))] if count else [name]


def _parse_op(line: str, lines: Iterator[str]) -> Op:
    head = re.match(r'(?:(%[\w:]+) = )?"([\w.]+)"\(([^)]*)\)(?:\[([^]]*)\])? ', line)
    if not head:
        raise UnsupportedError(f"not in generic form: {line}")
    op = Op(head[2], _parse_result_names(head[1]), split_list(head[3]), split_list(head[4] or ""))
    rest = line[head.end() :]
    if rest.startswith("<"):
        properties, rest = take_group(rest)
        op.attributes = parse_dictionary(properties[1:-1])
    while rest in ("({", "}, {"):
        region, rest = _parse_region(lines)
        op.regions.append(region)
    rest = rest.removeprefix("}) ")
    if rest.startswith("{"):
        discardable, rest = take_group(rest)
        op.attributes |= parse_dictionary(discardable)
    operand_types, rest = take_group(rest.removeprefix(": "))
    rest = rest.removeprefix("-> ")
    op.operand_types = split_list(operand_types)
    op.result_types = split_list(rest[1:-1]) if rest.startswith("(") else [rest]
    return op


def _parse_region(lines: Iterator[str]) -> tuple[list[Block], str]:
    """Returns the blocks, and the line that closes the region."""
    blocks: list[Block] = []
    for line in lines:
        if line.startswith("}"):
            return blocks, line
        if label := re.match(r"(\^\w+)(?:\((.*)\))?:", line):
            arguments = (argument.partition(": ") for argument in split_list(label[2] or ""))
            blocks.append(Block(label[1], {name: type for name, _, type in arguments}))
            continue
        if not blocks:
            blocks.append(Block("^entry"))
        blocks[-1].ops.append(_parse_op(line, lines))
    raise UnsupportedError("a region is not closed")


def parse_functions(text: str) -> dict[str, Op]:
    """The functions with a body, by name, at any depth of nested modules."""
    lines = (line.strip() for line in text.splitlines() if line.strip())
    module = _parse_op(next(lines), lines)
    return {
        op.get_string("sym_name"): op
        for op in module.walk()
        if op.name in ("func.func", "llvm.func") and op.regions[0]
    }
