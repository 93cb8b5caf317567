"""Runs a loop-free function on symbolic arguments, along all of its paths at once."""

import graphlib
import re
from dataclasses import dataclass, replace

import z3

from . import ops
from .arithmetic import Arithmetic
from .attributes import get_integers, reject_unknown
from .denormals import Denormals
from .errors import UnsupportedError
from .ir import Block, Op, parse_dictionary
from .state import State
from .terms import FALSE, TRUE, Term, all_of, any_of, is_set, negation
from .text import split_list
from .types import get_lane_types
from .values import Lane, Value, any_poison, merge

# An edge into a block or out of a region: its path condition and its operands.
Edge = tuple[Term, list[Value]]


@dataclass(frozen=True)
class Outcome:
    lanes: Value
    undefined: Term
    choices: dict[str, Term]


def _join(edges: list[Edge]) -> list[Value]:
    values = edges[-1][1]
    for taken, others in edges[:-1]:
        values = [
            [merge(taken, a, b) for a, b in zip(other, value, strict=True)]
            for other, value in zip(others, values, strict=True)
        ]
    return values


def _sort_topologically(region: list[Block]) -> list[Block]:
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter({region[0].label: []})
    for block in region:
        for successor in block.ops[-1].successors:
            sorter.add(successor, block.label)
    blocks = {block.label: block for block in region}
    try:
        return [blocks[label] for label in sorter.static_order()]
    except graphlib.CycleError as error:
        raise UnsupportedError("a loop") from error


class _Executor:
    def __init__(self, state: State) -> None:
        self.state = state
        self.values: dict[str, Value] = {}

    def _split(self, condition: Value) -> tuple[Term, Term]:
        self.state.undefined_if(condition[0].poison)
        taken, reached = is_set(condition[0].bits), self.state.reached
        return all_of(reached, taken), all_of(reached, negation(taken))

    def _execute_op(self, op: Op) -> None:
        operands = [self.values[name] for name in op.operands]
        if op.name == "scf.if":
            arms = zip(op.regions, self._split(operands[0]), strict=True)
            results = _join(
                [(on, self.execute_region(arm, on, []) if arm else []) for arm, on in arms]
            )
        else:
            results = [ops.evaluate(self.state, op, operands)]
        self.values.update(zip(op.results, results, strict=True))

    def _execute_terminator(self, op: Op) -> list[tuple[str | None, Edge]]:
        """The edges that leave a block, each with its target, or None if it leaves the region."""
        reject_unknown(op)
        operands = [self.values[name] for name in op.operands]
        if op.name in ("func.return", "llvm.return", "scf.yield"):
            return [(None, (self.state.reached, operands))]
        if op.name in ("cf.br", "llvm.br"):
            return [(op.successors[0], (self.state.reached, operands))]
        if op.name in ("cf.cond_br", "llvm.cond_br"):
            taken, not_taken = self._split(operands[0])
            split_index = 1 + get_integers(op, "operandSegmentSizes")[1]
            return [
                (op.successors[0], (taken, operands[1:split_index])),
                (op.successors[1], (not_taken, operands[split_index:])),
            ]
        raise UnsupportedError(f"unknown op {op.name}")

    def execute_region(
        self, region: list[Block], reached: Term, arguments: list[Value]
    ) -> list[Value]:
        outside = self.state.reached
        edges: dict[str | None, list[Edge]] = {region[0].label: [(reached, arguments)]}
        for block in _sort_topologically(region):
            if block.label not in edges:
                continue
            self.state.reached = any_of(*(taken for taken, _ in edges[block.label]))
            self.values.update(zip(block.arguments, _join(edges[block.label]), strict=True))
            for op in block.ops[:-1]:
                self._execute_op(op)
            for target, edge in self._execute_terminator(block.ops[-1]):
                edges.setdefault(target, []).append(edge)
        self.state.reached = outside
        return _join(edges[None])


def _constrain(state: State, function: Op, attribute: str, values: list[Value]) -> list[Value]:
    """Applies the value attributes in the function's `arg_attrs` or `res_attrs`."""
    values = list(values)
    for i, text in enumerate(split_list(function.attributes.get(attribute, "[]")[1:-1])):
        value_attributes = parse_dictionary(text[1:-1])
        if unknown := value_attributes.keys() - {"llvm.range", "llvm.noundef", "llvm.returned"}:
            raise UnsupportedError(f"unknown attribute {min(unknown)}")
        if "llvm.range" in value_attributes:
            low, high = map(int, re.findall(r", (-?\d+)", value_attributes["llvm.range"]))
            values[i] = [
                replace(x, poison=any_of(x.poison, z3.UGE(x.bits - low, high - low)))
                for x in values[i]
            ]
        if "llvm.noundef" in value_attributes:
            state.undefined_if(any_poison(*values[i]))
    return values


def create_symbolic_arguments(
    function: Op, index_width: int, may_be_poison: bool = True
) -> list[Value]:
    return [
        [
            Lane(
                type,
                z3.BitVec(f"arg!bits{type.width}!{i}_{j}", type.width),
                z3.Bool(f"arg!poison!{i}_{j}") if may_be_poison else FALSE,
            )
            for j, type in enumerate(get_lane_types(argument, index_width))
        ]
        for i, argument in enumerate(function.regions[0][0].arguments.values())
    ]


def execute(
    function: Op, arguments: list[Value], side: str, arithmetic: Arithmetic, index_width: int
) -> Outcome:
    state = State(side, arithmetic, index_width, Denormals(function))
    arguments = _constrain(state, function, "arg_attrs", arguments)
    results = _Executor(state).execute_region(function.regions[0], TRUE, arguments)
    results = _constrain(state, function, "res_attrs", results)
    return Outcome([lane for value in results for lane in value], state.undefined, state.choices)
