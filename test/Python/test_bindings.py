"""The upstream MLIR bindings, and the types that ship with the package."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
from kernels import DIVERGENT, SHIFT

import gpusafe
from gpusafe import ir
from gpusafe.dialects import arith, func
from gpusafe.dialects import gpusafe as safe
from gpusafe.passmanager import PassManager


def test_every_op_has_a_builder():
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.create()
        i32 = ir.IntegerType.get_signless(32)
        with ir.InsertionPoint(module.body):

            @func.func(i32, ir.F32Type.get())
            def f(n, x):
                n = safe.shrsi(safe.shrui(safe.shli(n, n), n), n)
                x = safe.fma_legacy(safe.mul_legacy(x, x, fastmath=arith.FastMathFlags.nsz), x, x)
                n = safe.assume_uniform(safe.Scope.Workgroup, safe.nonuniform(n))
                safe.reconverge()
                scope, participation = safe.Scope.Subgroup, safe.Participation.Mask
                region = safe.ConvergentOp([x.type], scope, participation, members=n)
                with ir.InsertionPoint(region.region.blocks.append()):
                    safe.yield_([x])
                return region.result

        assert module.operation.verify()
    text = str(module)
    classes = [c for c in vars(safe).values() if hasattr(c, "OPERATION_NAME")]
    assert len(classes) >= 10 and all(c.OPERATION_NAME in text for c in classes)
    assert "fastmath<nsz>" in text and "gpusafe.convergent subgroup mask(" in text
    assert isinstance(module.body.operations[0].entry_block.operations[7], safe.ReconvergeOp)
    assert ".func" in gpusafe.compile(module, "sm_90", check=False)


def test_all_passes_are_registered():
    with ir.Context():
        module = ir.Module.parse(SHIFT)
        PassManager.parse("builtin.module(gpusafe-fold,canonicalize)").run(module.operation)
        assert "gpusafe.shli" in str(module)
        pipeline = "builtin.module(gpusafe-lower-to-nvvm{chip=sm_90 format=isa})"
        PassManager.parse(pipeline).run(module.operation)
        assert "bar.sync" in str(module)
        with pytest.raises(ir.MLIRError, match="divergent-collective"):
            divergent = ir.Module.parse(DIVERGENT)
            PassManager.parse("builtin.module(gpusafe-check)").run(divergent.operation)


def test_all_dialects_can_be_imported_together():
    submodules = pkgutil.iter_modules(gpusafe.dialects.__path__)
    names = [module.name for module in submodules if not module.name.startswith("_")]
    assert {"amdgpu", "gpu", "llvm", "memref", "nvvm", "rocdl", "scf", "vector"} <= set(names)
    for name in names:
        importlib.import_module(f"gpusafe.dialects.{name}")


def test_submodules_are_imported_lazily():
    script = """
import sys, gpusafe
assert "gpusafe._mlir_libs" not in sys.modules and not hasattr(gpusafe, "other")
gpusafe.ir.Module, gpusafe.passmanager.PassManager, gpusafe.dialects.gpusafe.ShLIOp
gpusafe.triton.enable
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_type_stubs_are_installed():
    package = Path(gpusafe.__file__).parent
    assert (package / "py.typed").exists()
    assert "class Module:" in (package / "_mlir_libs/_mlir/ir.pyi").read_text()
    assert "class Job:" in (package / "_mlir_libs/_gpusafe.pyi").read_text()
