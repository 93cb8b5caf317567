"""Decides `for all inputs, there are choices of the source such that the goal holds`."""

import re
from collections.abc import Sequence

import z3

from .errors import UndecidedError
from .terms import FALSE, Term, constant, negation

_MAX_ROUNDS = 100
_VARIABLE = re.compile(r"\b(arg|before|after)!(\w+)!\w+")

# Going straight to SAT is several times quicker here than z3's default, which reasons lazily as
# soon as it sees a float or an uninterpreted function.
_TACTIC = z3.Then(
    "simplify", "fpa2bv", "propagate-values", "ackermannize_bv", "simplify", "bit-blast", "sat"
)


def find_model(formulas: Sequence[Term], seconds: float) -> Term | None:
    solver = _TACTIC.solver()
    solver.set(timeout=max(1, round(seconds * 1000)))
    solver.add(*formulas)
    result = solver.check()
    if result == z3.unknown:
        raise UndecidedError(f"z3 gave up: {solver.reason_unknown()}")
    return solver.model() if result == z3.sat else None


def list_variables(text: str) -> list[str]:
    """The arguments and choices that a printed term mentions, in order."""
    return list(dict.fromkeys(match[0] for match in _VARIABLE.finditer(text)))


def canonicalize(text: str) -> str:
    """A printed term with its variables renumbered, so that isomorphic lanes compare equal."""
    numbers = {name: i for i, name in enumerate(list_variables(text))}
    return _VARIABLE.sub(lambda match: f"{match[1]}!{match[2]}!{numbers[match[0]]}", text)


def _get_choice_kind(choice: Term) -> str:
    return str(choice.decl().name().split("!")[1])


def _guess_source_choices(source: list[Term], target: list[Term]) -> list[Term]:
    """A first guess at the source's choices: the target's choices of the same kind, in order."""
    unused = list(target)
    candidate = []
    for choice in source:
        match = next(
            (
                i
                for i, other in enumerate(unused)
                if _get_choice_kind(other) == _get_choice_kind(choice)
            ),
            None,
        )
        if match is not None:
            candidate.append(unused.pop(match))
        else:
            candidate.append(FALSE if z3.is_bool(choice) else constant(0, choice.size()))
    return candidate


def find_violation(
    goal: Term, source: list[Term], target: list[Term], seconds: float
) -> Term | None:
    """Returns a model in which no value of the `source` choices satisfies the goal, or None.

    This is counterexample-guided synthesis: each round finds inputs that refute every candidate so
    far, then a candidate that satisfies the goal for those inputs.
    """
    if not source:
        return find_model([negation(goal)], seconds)
    candidates = [_guess_source_choices(source, target)]
    refutations: list[Term] = []
    for _ in range(_MAX_ROUNDS):
        refutations.append(negation(z3.substitute(goal, *zip(source, candidates[-1], strict=True))))
        model = find_model(refutations, seconds)
        if model is None:
            return None
        result = find_model([model.eval(goal)], seconds)
        if result is None:
            return model
        candidates.append([result.eval(choice, model_completion=True) for choice in source])
    raise UndecidedError(f"no result after {_MAX_ROUNDS} guesses at the source's choices")
