"""Modules of jaxlib, which has a newer MLIR of its own."""

import numpy as np
import pytest
from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import arith, func, stablehlo
from kernels import DIVERGENT, SHIFT

import gpusafe


@pytest.fixture(autouse=True)
def context():
    registry = ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(registry)
    with ir.Context() as context, ir.Location.file("model.py", 12, 4):
        context.append_dialect_registry(registry)
        context.load_all_available_dialects()
        stablehlo.register_dialect(context)
        yield


def build_guarded_shift():
    module, i32 = ir.Module.create(), ir.IntegerType.get_signless(32)
    with ir.InsertionPoint(module.body):

        @func.func(i32, i32)
        def shift(x, n):
            fits = arith.cmpi(arith.CmpIPredicate.slt, n, arith.constant(i32, 32))
            return arith.select(fits, arith.shli(x, n), arith.constant(i32, 0))

    return module


@pytest.mark.parametrize("target", ["sm_90", "gfx942", "host"])
def test_optimize_round_trip(target):
    module = build_guarded_shift()
    before = str(module)
    optimized = ir.Module.parse(gpusafe.optimize(module, target=target))
    assert (
        optimized.operation.verify()
        and optimized.context is module.context
        and str(module) == before
    )
    assert "llvm." in str(optimized) and "gpusafe." not in str(optimized)
    assert '"model.py":12:4' in str(optimized.body.operations[0].location)
    assert ("fshl.clamp" in str(optimized)) == (target == "sm_90")


def test_unregistered_dialect_is_preserved():
    module = build_guarded_shift()
    with ir.InsertionPoint(module.body):

        @func.func(ir.RankedTensorType.get([4], ir.F32Type.get()))
        def compare(x):
            return stablehlo.compare(x, x, stablehlo.ComparisonDirectionAttr.get("LT"))

    optimized = ir.Module.parse(gpusafe.optimize(module, "sm_90"))
    assert "fshl.clamp" in str(optimized) and "stablehlo.compare" in str(optimized)
    assert gpusafe.check(module) == []
    with pytest.raises(gpusafe.InputError, match="stablehlo"):
        gpusafe.compile(module, "sm_90")


def test_a_kernel_with_a_barrier():
    """jaxlib's gpu.barrier has an attribute that MLIR 22 lacks."""
    module = ir.Module.parse(SHIFT)
    optimized = ir.Module.parse(gpusafe.optimize(module, "sm_90"))
    assert gpusafe.run(optimized, np.array([1, 2]), 4, grid=1, block=2)[0].tolist() == [16, 32]
    assert gpusafe.compile(module, "gfx942") == gpusafe.compile(SHIFT, "gfx942")
    assert [finding.location.line for finding in gpusafe.check(ir.Module.parse(DIVERGENT))] == [6]
