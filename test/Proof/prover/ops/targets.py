"""NVPTX and AMDGPU intrinsics and inline assembly. All of them propagate poison."""

import operator
import re
from collections.abc import Callable
from dataclasses import replace

import z3

from ..errors import UnsupportedError
from ..ir import Op
from ..state import State
from ..terms import Term, constant, ite, resize, umin
from ..values import Lane, Value, any_poison
from .gpusafe import fused_multiply_add, multiply
from .integers import clamped_shift, funnel_left, funnel_right, register_total_op
from .registry import register_lane_rule, register_value_rule


def _clamp(amount: Term) -> Term:
    return umin(amount, constant(32, 32))


def _low_mask(count: Term) -> Term:
    return ~(constant(-1, 32) << count)


def _permute(low: Term, high: Term, selector: Term) -> Term:
    def select_byte(nibble: Term) -> Term:
        byte = resize(z3.LShR(z3.Concat(high, low), resize(nibble & 7, 64) * 8), 8)
        return ite(nibble & 8 == 0, byte, byte >> 7)

    return z3.Concat(*(select_byte(z3.Extract(4 * i + 3, 4 * i, selector)) for i in (3, 2, 1, 0)))


register_total_op(lambda a, b, n: funnel_left(a, b, _clamp(n)), "llvm.nvvm.fshl.clamp")
register_total_op(lambda a, b, n: funnel_right(a, b, _clamp(n)), "llvm.nvvm.fshr.clamp")
register_total_op(lambda start, count: _low_mask(count) << start, "llvm.nvvm.bmsk.clamp")
register_total_op(lambda x, count: x & _low_mask(count), "llvm.nvvm.zext.clamp")
register_total_op(_permute, "llvm.nvvm.prmt")
register_total_op(lambda x: x, "llvm.amdgcn.softwqm", "llvm.nvvm.move")


def _apply_legacy_rule(rule: Callable[..., Lane], state: State, op: Op, *operands: Lane) -> Lane:
    if any(operand.type.name != "f32" for operand in operands):
        raise UnsupportedError("AMDGPU's legacy products take f32 only")
    result = rule(state, op, *operands)
    return replace(result, poison=z3.Or(result.poison, any_poison(*operands)))


@register_lane_rule("llvm.amdgcn.fmul.legacy")
def _fmul_legacy(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    return _apply_legacy_rule(multiply, state, op, a, b)


@register_lane_rule("llvm.amdgcn.fma.legacy")
def _fma_legacy(state: State, op: Op, a: Lane, b: Lane, c: Lane) -> Lane:
    return _apply_legacy_rule(fused_multiply_add, state, op, a, b, c)


_PTX_REGISTERS = {16: "h", 32: "r", 64: "l"}
_PTX_SHIFTS = {
    "shl.b": operator.lshift,
    "shr.b": z3.LShR,
    "shr.u": z3.LShR,
    "shr.s": operator.rshift,
}


def _evaluate_ptx(op: Op, mnemonic: str, width: int, operands: list[Term]) -> Term:
    widths = [operand.size() for operand in operands]
    registers = ",".join(_PTX_REGISTERS.get(size, "?") for size in (width, *widths))
    if op.get_string("constraints") == f"={registers}":
        if mnemonic == "mov.b" and widths == [width]:
            return operands[0]
        if mnemonic in _PTX_SHIFTS and widths == [width, 32]:
            return clamped_shift(_PTX_SHIFTS[mnemonic], *operands)
    raise UnsupportedError(
        f"unknown PTX {op.get_string('asm_string')} with {op.get_string('constraints')}"
    )


@register_value_rule("llvm.inline_asm")
def _inline_assembly(state: State, op: Op, *values: Value) -> Value:
    text = op.get_string("asm_string")
    if any(len(value) != 1 for value in values):
        raise UnsupportedError(f"a vector operand in the assembly {text}")
    operands = [value[0] for value in values]
    in_order = ", ".join(f"${i}" for i in range(len(operands) + 1))
    if text == f"v_mul_legacy_f32 {in_order}" and len(operands) == 2:
        return [_fmul_legacy(state, op, *operands)]
    if ptx := re.fullmatch(rf"(\w+\.[bus])(\d+) {re.escape(in_order)};", text):
        bits = _evaluate_ptx(op, ptx[1], int(ptx[2]), [operand.bits for operand in operands])
        return [Lane(state.get_result_type(op), bits, any_poison(*operands))]
    raise UnsupportedError(f"unknown assembly {text}")
