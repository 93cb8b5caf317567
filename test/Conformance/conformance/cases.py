"""The operands on which a row runs, and the results that its oracle expects."""

import functools
import itertools
import math
import random
from dataclasses import dataclass

import numpy as np

from .rows import UNDEFINED, Launch
from .types import get_boundary_values, parse_type


@dataclass
class Case:
    # For each thread, its operands and results. The threads of a block share their memrefs.
    operands: list[tuple]
    results: list[tuple]
    # From the index of a memref operand to its final contents.
    memrefs: dict[int, np.ndarray]


def to_array(values, shape):
    return np.array(values, dtype=object).reshape(shape)


def _normalize_scalar(value, element):
    return element.decode(element.encode(value))


def _normalize(value, value_type):
    """Returns `value` as the compiled code reads it, with a new array for an aggregate."""
    element = value_type.element
    if value_type.kind == "scalar":
        return _normalize_scalar(value, element)
    if value_type.kind == "complex":
        return complex(*(_normalize_scalar(part, element) for part in (value.real, value.imag)))
    elements = to_array(value, -1)
    return to_array([_normalize_scalar(each, element) for each in elements], value_type.shape)


def _draw_value(value_type, domain, generator):
    if domain is not None:
        return generator.choice(domain)
    count = value_type.element_count
    if value_type.kind == "memref":
        return generator.sample(range(1, 2 * count + 1), count)
    elements = generator.choices(get_boundary_values(value_type.element.name), k=count)
    if value_type.kind == "complex":
        return complex(*elements)
    return elements if value_type.kind == "vector" else elements[0]


def _generate_operands(row, types):
    """Returns the operands of each case of a row that has no block."""
    generator = random.Random(row.name)
    has_aggregate = any(each.kind in ("vector", "memref") for each in types)
    max_cases = row.max_cases or (24 if has_aggregate else 500)
    domains = list(row.domains) or [None] * len(types)
    for index, value_type in enumerate(types):
        if domains[index] is None and value_type.kind == "scalar":
            domains[index] = get_boundary_values(value_type.name)
    # An aggregate with no domain is drawn anew for each case.
    finite_domains = [[None] if domain is None else domain for domain in domains]
    size = math.prod(map(len, finite_domains))
    if size > max_cases:
        cases = [[generator.choice(each) for each in finite_domains] for _ in range(max_cases)]
    else:
        cases = list(itertools.product(*finite_domains))
        if any(domain is None for domain in domains):
            cases *= max_cases // size
    return [
        [
            _draw_value(value_type, None, generator) if value is None else value
            for value, value_type in zip(case, types, strict=True)
        ]
        for case in cases
    ]


def _generate_block_operands(row, types):
    generator = random.Random(row.name)
    threads = range(math.prod(row.block))

    def draw_column(value_type, domain):
        if value_type.kind == "memref":
            return _draw_value(value_type, domain, generator)
        return [_draw_value(value_type, domain, generator) for _ in threads]

    domains = row.domains or [None] * len(types)
    return [list(map(draw_column, types, domains)) for _ in range(row.max_cases or 3)]


def _evaluate(row, types, operands, launch):
    """Calls the oracle. Returns None if it calls the case undefined."""

    def normalize_column(value, value_type):
        if launch and value_type.kind != "memref":
            return [_normalize(each, value_type) for each in value]
        return _normalize(value, value_type)

    initial = list(map(normalize_column, operands, types))
    arguments = [each.copy() if hasattr(each, "copy") else each for each in initial]
    results = row.oracle(launch, *arguments) if launch else row.oracle(*arguments)
    if results is UNDEFINED:
        return None
    results = (results,) if len(row.results) == 1 else tuple(results or ())
    memrefs = {index: arguments[index] for index, each in enumerate(types) if each.kind == "memref"}
    if not launch:
        return Case([tuple(initial)], [results], memrefs)
    threads = range(math.prod(launch.block))
    return Case(
        [
            tuple(each if index in memrefs else each[thread] for index, each in enumerate(initial))
            for thread in threads
        ],
        [tuple(column[thread] for column in results) for thread in threads],
        memrefs,
    )


@functools.cache
def _get_cases(row, subgroup_size):
    types = list(map(parse_type, row.operands))
    generate = _generate_block_operands if row.block else _generate_operands
    cases = []
    for operands in generate(row, types) if row.cases is None else row.cases:
        launch = row.block and Launch(row.block, len(cases), subgroup_size)
        if case := _evaluate(row, types, operands, launch):
            cases.append(case)
    if not cases:
        raise ValueError(f"the row '{row.name}' has no defined case")
    return cases


def get_cases(row, subgroup_size):
    return _get_cases(row, subgroup_size if row.block else None)
