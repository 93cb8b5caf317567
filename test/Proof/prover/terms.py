"""Helpers for building z3 terms."""

from functools import lru_cache
from typing import Any, TypeAlias

import z3

# z3 ships no type information.
Term: TypeAlias = Any

TRUE: Term = z3.BoolVal(True)
FALSE: Term = z3.BoolVal(False)


# The cache is bounded, because z3 slows down as more terms are kept alive.
@lru_cache(maxsize=4096)
def constant(value: int, width: int) -> Term:
    return z3.BitVecVal(value, width)


def _connect(make: Any, neutral: Term, terms: tuple[Term, ...]) -> Term:
    # z3.Or and z3.And spend far longer checking their arguments than a typical proof takes.
    kept = [term for term in terms if term is not neutral]
    if len(kept) < 2:
        return kept[0] if kept else neutral
    array = (z3.Ast * len(kept))(*(term.as_ast() for term in kept))
    return z3.BoolRef(make(neutral.ctx_ref(), len(kept), array), neutral.ctx)


def any_of(*terms: Term) -> Term:
    return _connect(z3.Z3_mk_or, FALSE, terms)


def all_of(*terms: Term) -> Term:
    return _connect(z3.Z3_mk_and, TRUE, terms)


def negation(term: Term) -> Term:
    if term is TRUE or term is FALSE:
        return FALSE if term is TRUE else TRUE
    return z3.BoolRef(z3.Z3_mk_not(term.ctx_ref(), term.as_ast()), term.ctx)


def ite(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition is TRUE or then is otherwise:
        return then
    if condition is FALSE:
        return otherwise
    ast = z3.Z3_mk_ite(then.ctx_ref(), condition.as_ast(), then.as_ast(), otherwise.as_ast())
    return (z3.BoolRef if isinstance(then, z3.BoolRef) else z3.BitVecRef)(ast, then.ctx)


def select_first(*cases: tuple[Term, Term], otherwise: Term) -> Term:
    """The value of the first (condition, value) case that holds."""
    for condition, value in reversed(cases):
        otherwise = ite(condition, value, otherwise)
    return otherwise


def to_bit(condition: Term) -> Term:
    return ite(condition, constant(1, 1), constant(0, 1))


def is_set(bit: Term) -> Term:
    return bit == constant(1, 1)


def resize(x: Term, width: int, signed: bool = False) -> Term:
    extra = width - x.size()
    if extra <= 0:
        return z3.Extract(width - 1, 0, x) if extra else x
    return z3.SignExt(extra, x) if signed else z3.ZeroExt(extra, x)


def is_at_least(x: Term, bound: int) -> Term:
    """Whether the unsigned `x` is at least `bound`, which need not fit in its width."""
    return FALSE if bound >> x.size() else z3.UGE(x, constant(bound, x.size()))


def umin(a: Term, b: Term) -> Term:
    return ite(z3.ULT(a, b), a, b)


def umax(a: Term, b: Term) -> Term:
    return ite(z3.ULT(a, b), b, a)
