"""Looks up an op's semantics by its name."""

from collections.abc import Callable
from typing import TypeVar

from ..attributes import reject_unknown
from ..errors import UnsupportedError
from ..ir import Op
from ..state import State
from ..values import Lane, Value

_ValueRule = TypeVar("_ValueRule", bound=Callable[..., Value])
_LaneRule = TypeVar("_LaneRule", bound=Callable[..., Lane])

_RULES: dict[str, Callable[..., Value]] = {}


def register_value_rule(*names: str) -> Callable[[_ValueRule], _ValueRule]:
    """Registers `rule(state, op, *operand_values)`."""

    def register(rule: _ValueRule) -> _ValueRule:
        _RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def register_lane_rule(*names: str) -> Callable[[_LaneRule], _LaneRule]:
    """Registers `rule(state, op, *operand_lanes)`, to be applied to each lane."""

    def register(rule: _LaneRule) -> _LaneRule:
        @register_value_rule(*names)
        def apply_to_lanes(state: State, op: Op, *operands: Value) -> Value:
            return [rule(state, op, *lanes) for lanes in zip(*operands, strict=True)]

        return rule

    return register


def get_rule_name(op: Op) -> str:
    """The op's name or, for a call of an intrinsic, the intrinsic's without its type suffixes."""
    if op.name != "llvm.call_intrinsic":
        return op.name
    parts = op.get_string("intrin").split(".")
    while parts[-1].lstrip("v0123456789").rstrip("0123456789") in ("i", "f", "bf"):
        parts.pop()
    return ".".join(parts)


def evaluate(state: State, op: Op, operands: list[Value]) -> Value:
    name = get_rule_name(op)
    if name not in _RULES:
        raise UnsupportedError(f"unknown op {name}")
    reject_unknown(op)
    result = _RULES[name](state, op, *operands)
    if [lane.bits.size() for lane in result] != [
        type.width for type in state.get_lane_types(op.result_types[0])
    ]:
        raise UnsupportedError(f"{name} cannot give {op.result_types[0]}")
    return result
