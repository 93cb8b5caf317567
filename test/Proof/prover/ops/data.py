"""Semantics of the ops that create, select and rearrange values without arithmetic."""

import math
from dataclasses import replace

import z3

from ..attributes import get_constant_bits, get_fast_math_flags, get_integers
from ..errors import UnsupportedError
from ..ir import Op
from ..state import State
from ..terms import TRUE, Term, any_of, constant, is_at_least, is_set, ite, to_bit
from ..types import I1, Scalar, get_member_types, get_shape
from ..values import Lane, Value, any_poison, merge
from .floats import apply_flags
from .registry import register_lane_rule, register_value_rule


def _create_poison(type: Scalar) -> Lane:
    return Lane(type, constant(0, type.width), TRUE)


def _poison_if(condition: Term, x: Lane) -> Lane:
    return replace(x, poison=any_of(x.poison, condition))


@register_value_rule("arith.constant", "llvm.mlir.constant")
def _constant(state: State, op: Op) -> Value:
    types = state.get_lane_types(op.result_types[0])
    patterns = zip(types, get_constant_bits(op, types), strict=True)
    return [Lane(type, constant(bits, type.width)) for type, bits in patterns]


@register_value_rule("llvm.mlir.zero")
def _zero(state: State, op: Op) -> Value:
    return [
        Lane(type, constant(0, type.width)) for type in state.get_lane_types(op.result_types[0])
    ]


@register_value_rule("ub.poison", "llvm.mlir.poison")
def _poison_value(state: State, op: Op) -> Value:
    return [_create_poison(type) for type in state.get_lane_types(op.result_types[0])]


@register_lane_rule("llvm.freeze")
def _freeze(state: State, op: Op, x: Lane) -> Lane:
    return Lane(x.type, ite(x.poison, state.choose("freeze", x.type.width), x.bits))


@register_value_rule("llvm.intr.is.constant")
def _is_constant(state: State, op: Op, x: Value) -> Value:
    return [Lane(I1, to_bit(state.choose("constant")))]


@register_value_rule("arith.select", "llvm.select")
def _select(state: State, op: Op, condition: Value, then: Value, otherwise: Value) -> Value:
    def select_lane(test: Lane, a: Lane, b: Lane) -> Lane:
        chosen = _poison_if(test.poison, merge(is_set(test.bits), a, b))
        if not (chosen.type.is_float and get_fast_math_flags(op)):
            return chosen
        return replace(apply_flags(state, op, chosen.bits, chosen), product=chosen.product)

    tests = condition * (len(then) // len(condition))
    return [select_lane(*lanes) for lanes in zip(tests, then, otherwise, strict=True)]


@register_value_rule("arith.bitcast", "llvm.bitcast", "vector.bitcast")
def _bitcast(state: State, op: Op, x: Value) -> Value:
    """The layout is little-endian. A lane is poison if any of its bits came from a poison lane."""
    old = x[0].type.width
    result = []
    for position, type in enumerate(state.get_lane_types(op.result_types[0])):
        low, high = position * type.width, (position + 1) * type.width - 1
        parts = x[low // old : high // old + 1]
        bits = z3.Concat(*(part.bits for part in parts[::-1])) if parts[1:] else parts[0].bits
        if bits.size() != type.width:
            bits = z3.Extract(low % old + type.width - 1, low % old, bits)
        result.append(Lane(type, bits, any_poison(*parts)))
    return result


@register_value_rule("vector.shape_cast", "builtin.unrealized_conversion_cast")
def _reshape(state: State, op: Op, x: Value) -> Value:
    types = state.get_lane_types(op.result_types[0])
    return [replace(lane, type=type) for lane, type in zip(x, types, strict=True)]


@register_value_rule("vector.broadcast")
def _broadcast(state: State, op: Op, x: Value) -> Value:
    source, target = get_shape(op.operand_types[0]), get_shape(op.result_types[0])
    if len(x) > 1 and target[-len(source) :] != source:
        raise UnsupportedError("a broadcast that stretches a dimension")
    return x * (math.prod(target) // len(x))


@register_value_rule("vector.from_elements")
def _from_elements(state: State, op: Op, *elements: Value) -> Value:
    return [lane for element in elements for lane in element]


@register_value_rule("vector.shuffle", "llvm.shufflevector")
def _shuffle(state: State, op: Op, a: Value, b: Value) -> Value:
    return [(a + b)[i] if i >= 0 else _create_poison(a[0].type) for i in get_integers(op, "mask")]


@register_value_rule("llvm.extractelement")
def _extract_element(state: State, op: Op, vector: Value, position: Value) -> Value:
    (index,) = position
    if z3.is_bv_value(index.bits) and index.bits.as_long() < len(vector):
        return [_poison_if(index.poison, vector[index.bits.as_long()])]
    result = _create_poison(vector[0].type)
    for i, lane in enumerate(vector):
        result = merge(index.bits == i, lane, result)
    return [_poison_if(index.poison, result)]


@register_value_rule("llvm.insertelement")
def _insert_element(state: State, op: Op, vector: Value, element: Value, position: Value) -> Value:
    (index,) = position
    if z3.is_bv_value(index.bits) and (i := index.bits.as_long()) < len(vector):
        return [_poison_if(index.poison, x) for x in vector[:i] + element + vector[i + 1 :]]
    invalid = any_of(index.poison, is_at_least(index.bits, len(vector)))
    return [
        _poison_if(invalid, merge(index.bits == i, element[0], x)) for i, x in enumerate(vector)
    ]


def _get_lane_offset(state: State, op: Op, type: str) -> int:
    """The first lane of the part of `type` at the op's static position."""
    offset = 0
    if "position" in op.attributes:
        for index in get_integers(op, "position"):
            offset += sum(
                len(state.get_lane_types(member)) for member in get_member_types(type)[:index]
            )
            type = get_member_types(type)[index]
        return offset
    for axis, index in enumerate(get_integers(op, "static_position")):
        if index < 0:
            raise UnsupportedError(f"{op.name} at a dynamic position")
        offset += index * math.prod(get_shape(type)[axis + 1 :])
    return offset


@register_value_rule("llvm.extractvalue", "vector.extract")
def _extract(state: State, op: Op, container: Value, *dynamic: Value) -> Value:
    start = _get_lane_offset(state, op, op.operand_types[0])
    return container[start : start + len(state.get_lane_types(op.result_types[0]))]


@register_value_rule("llvm.insertvalue", "vector.insert")
def _insert(state: State, op: Op, a: Value, b: Value, *dynamic: Value) -> Value:
    container, part = (a, b) if op.name == "llvm.insertvalue" else (b, a)
    start = _get_lane_offset(state, op, op.result_types[0])
    return container[:start] + part + container[start + len(part) :]
