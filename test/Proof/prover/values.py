"""Symbolic values: rows of lanes, each with its bits and a poison flag."""

from dataclasses import dataclass
from typing import TypeAlias

from .terms import FALSE, Term, all_of, any_of, ite, negation
from .types import Scalar


@dataclass(frozen=True)
class Product:
    """Where `holds`, the lane is `a * b` from a `contract` multiply, and an add may fuse it."""

    holds: Term
    a: Term
    b: Term


@dataclass(frozen=True)
class Lane:
    type: Scalar
    bits: Term
    poison: Term = FALSE
    product: Product | None = None


Value: TypeAlias = list[Lane]


def any_poison(*lanes: Lane) -> Term:
    return any_of(*(lane.poison for lane in lanes))


def _merge_products(condition: Term, p: Product | None, q: Product | None) -> Product | None:
    if p and q:
        return Product(
            ite(condition, p.holds, q.holds), ite(condition, p.a, q.a), ite(condition, p.b, q.b)
        )
    if p:
        return Product(all_of(condition, p.holds), p.a, p.b)
    return _merge_products(negation(condition), q, None) if q else None


def merge(condition: Term, then: Lane, otherwise: Lane) -> Lane:
    return Lane(
        then.type,
        ite(condition, then.bits, otherwise.bits),
        ite(condition, then.poison, otherwise.poison),
        _merge_products(condition, then.product, otherwise.product),
    )


def same_bits(type: Scalar, a: Term, b: Term) -> Term:
    """Equal bit for bit, except that all NaNs are equal."""
    if not type.is_float:
        return a == b
    return any_of(a == b, all_of(type.format.is_nan(a), type.format.is_nan(b)))
