"""Queries the results that a function may return for concrete arguments."""

from collections.abc import Sequence

import z3

from .arithmetic import Exact
from .execute import create_symbolic_arguments, execute
from .ir import Op
from .refine import TIMEOUT_SECONDS
from .solve import find_model
from .terms import Term, all_of, any_of, constant, negation
from .values import same_bits


class ConcreteBehavior:
    """Arguments and results are bit patterns, one a lane. `index` has 64 bits."""

    def __init__(self, function: Op) -> None:
        arguments = create_symbolic_arguments(function, 64, may_be_poison=False)
        outcome = execute(function, arguments, "before", Exact(), 64)
        self.argument_types = [[lane.type for lane in value] for value in arguments]
        self.result_types = [lane.type for lane in outcome.lanes]
        results = [z3.BitVec(f"result{i}", type.width) for i, type in enumerate(self.result_types)]
        self._variables = [lane.bits for value in arguments for lane in value] + results
        matches = [
            (lane.poison, same_bits(lane.type, lane.bits, result))
            for lane, result in zip(outcome.lanes, results, strict=True)
        ]
        self._allowed = any_of(
            outcome.undefined, all_of(*(any_of(poison, same) for poison, same in matches))
        )
        self._exactly = all_of(
            negation(outcome.undefined),
            *(all_of(negation(poison), same) for poison, same in matches),
        )

    def _can_hold(self, formula: Term, patterns: Sequence[int]) -> bool:
        values = (
            (variable, constant(pattern, variable.size()))
            for variable, pattern in zip(self._variables, patterns, strict=True)
        )
        formula = z3.simplify(z3.substitute(formula, *values))
        if z3.is_true(formula) or z3.is_false(formula):
            return bool(z3.is_true(formula))
        return find_model([formula], TIMEOUT_SECONDS) is not None

    def allows(self, arguments: Sequence[int], results: Sequence[int]) -> bool:
        """Whether compiled code may give these results. Poison allows any."""
        return self._can_hold(self._allowed, [*arguments, *results])

    def may_return(self, arguments: Sequence[int], results: Sequence[int]) -> bool:
        """Whether some run gives these results, with no poison."""
        return self._can_hold(self._exactly, [*arguments, *results])

    def must_return(self, arguments: Sequence[int], *options: Sequence[int]) -> bool:
        """Whether every run gives one of these rows of results, with no poison."""
        results = self._variables[len(arguments) :]
        misses = (
            z3.substitute(
                negation(self._exactly),
                *((r, constant(bits, r.size())) for r, bits in zip(results, row, strict=True)),
            )
            for row in options
        )
        return not self._can_hold(all_of(*misses), [*arguments, *options[0]])
