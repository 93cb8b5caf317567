"""Refinement: each behaviour of the function after a pass is one of the function before it."""

from dataclasses import dataclass, replace

import z3

from .arithmetic import Abstract, Arithmetic, Exact
from .attributes import get_fast_math_flags
from .errors import UnsupportedError
from .execute import Outcome, create_symbolic_arguments, execute
from .ir import Op
from .solve import canonicalize, find_violation, list_variables
from .terms import Term, all_of, any_of, negation
from .types import get_lane_types
from .values import Lane, Value, same_bits

TIMEOUT_SECONDS = 60.0

# These license rewrites that are not modelled, so a pass may keep them but never introduce them.
_REWRITE_FLAGS = frozenset({"reassoc", "arcp", "afn"})


@dataclass(frozen=True)
class Counterexample:
    arguments: list[str]
    before: str
    after: str

    def __str__(self) -> str:
        return f"({', '.join(self.arguments)}) gives {self.before} before and {self.after} after"


def _format_lanes(model: Term, lanes: Value) -> str:
    def format_lane(lane: Lane) -> str:
        if z3.is_true(model.eval(lane.poison, model_completion=True)):
            return "poison"
        bits = model.eval(lane.bits, model_completion=True).as_long()
        return f"0x{bits:0{(lane.type.width + 3) // 4}x}"

    return format_lane(lanes[0]) if len(lanes) == 1 else f"[{', '.join(map(format_lane, lanes))}]"


def _format_outcome(model: Term, outcome: Outcome) -> str:
    if z3.is_true(model.eval(outcome.undefined, model_completion=True)):
        return "undefined behaviour"
    return _format_lanes(model, outcome.lanes)


def _concretize(model: Term, lane: Lane) -> Lane:
    bits, poison = (model.eval(term, model_completion=True) for term in (lane.bits, lane.poison))
    return replace(lane, bits=bits, poison=poison)


def _create_goals(before: Outcome, after: Outcome) -> list[tuple[Term, str]]:
    """One goal a lane, with its text. Lanes that share a choice of the source share a goal."""
    if [x.type.width for x in before.lanes] != [x.type.width for x in after.lanes]:
        raise UnsupportedError("the results differ in type")
    conditions = [negation(after.undefined)] + [
        any_of(old.poison, all_of(negation(new.poison), same_bits(old.type, old.bits, new.bits)))
        for old, new in zip(before.lanes, after.lanes, strict=True)
    ]
    groups: list[tuple[Term, str]] = []
    for condition in conditions:
        goal = any_of(before.undefined, condition)
        text = goal.sexpr()
        choices = before.choices.keys() & list_variables(text)
        linked = [group for group in groups if choices.intersection(list_variables(group[1]))]
        if linked:
            groups = [group for group in groups if all(group is not other for other in linked)]
            goal = all_of(goal, *(other for other, _ in linked))
            text = goal.sexpr()
        groups.append((goal, text))
    return groups


def _collect_flags(function: Op) -> frozenset[str]:
    return frozenset().union(*(get_fast_math_flags(op) for op in function.walk()))


def _get_index_widths(*functions: Op) -> tuple[int, ...]:
    return (64, 32) if "index" in repr(functions) else (64,)


class Prover:
    """Caches proven goals, so that goals that differ only in variable names cost one proof."""

    def __init__(self, seconds: float = TIMEOUT_SECONDS) -> None:
        self._seconds = seconds
        self._proven: set[str] = set()

    def _search(
        self, pair: tuple[Op, Op], arguments: list[Value], arithmetic: Arithmetic, index_width: int
    ) -> tuple[Term, Outcome, Outcome] | None:
        before = execute(pair[0], arguments, "before", arithmetic, index_width)
        after = execute(pair[1], arguments, "after", arithmetic, index_width)
        for goal, text in _create_goals(before, after):
            if (key := canonicalize(text)) in self._proven:
                continue
            used = set(list_variables(text))
            source, target = (
                [choice for name, choice in side.choices.items() if name in used]
                for side in (before, after)
            )
            if (model := find_violation(goal, source, target, self._seconds)) is not None:
                return model, before, after
            self._proven.add(key)
        return None

    def _refute(self, pair: tuple[Op, Op], index_width: int) -> Counterexample | None:
        signatures = [
            [
                [lane.width for lane in get_lane_types(type, index_width)]
                for type in function.regions[0][0].arguments.values()
            ]
            for function in pair
        ]
        if signatures[0] != signatures[1]:
            raise UnsupportedError("the arguments differ in type")
        arguments = create_symbolic_arguments(pair[0], index_width)
        widens = any(op.name in ("arith.extf", "llvm.fpext") for op in pair[1].walk())
        found = self._search(pair, arguments, Abstract(widen_halves=widens), index_width)
        if not found:
            return None
        # The abstraction's counterexample may be spurious. Only exact arithmetic can reject.
        concrete_arguments = [
            [_concretize(found[0], lane) for lane in value] for value in arguments
        ]
        for inputs in (concrete_arguments, arguments):
            if found := self._search(pair, inputs, Exact(), index_width):
                model, before, after = found
                formatted = [_format_lanes(model, value) for value in inputs]
                return Counterexample(
                    formatted, _format_outcome(model, before), _format_outcome(model, after)
                )
        return None

    def refute(
        self, before: Op, after: Op, index_width: int | None = None
    ) -> Counterexample | None:
        """None means proven. Raises UnsupportedError or UndecidedError if there is no result."""
        if added := (_collect_flags(after) - _collect_flags(before)) & _REWRITE_FLAGS:
            raise UnsupportedError(f"the flag {min(added)} is in the result but not in the source")
        for width in (index_width,) if index_width else _get_index_widths(before, after):
            if counterexample := self._refute((before, after), width):
                return counterexample
        return None
