"""Shaders and tables of buffers."""

import numpy as np
import pytest

import gpusafe

SHADER = """\
!h = !llvm.target<HANDLE>
module attributes {llvm.target_triple = "TRIPLE"} {
  llvm.mlir.global private constant @name("bufs\\00")
  llvm.func @main()
      attributes {passthrough = [["hlsl.shader", "compute"], ["hlsl.numthreads", "8,1,1"]]} {
    %z = llvm.mlir.constant(0 : i32) : i32
    %n = llvm.mlir.constant(8 : i32) : i32
    %one = llvm.mlir.constant(1.0 : f32) : f32
    %s = llvm.mlir.addressof @name : !llvm.ptr
    %t = llvm.call_intrinsic "llvm.API.thread.id"(%z) : (i32) -> i32
    %h = llvm.call_intrinsic "llvm.API.resource.handlefrombinding"(%z, %z, %n, %t, %s)
        : (i32, i32, i32, i32, !llvm.ptr) -> !h
    %p = llvm.call_intrinsic "llvm.API.resource.getpointer"(%h, %z) : (!h, i32) -> POINTER
    llvm.store %one, %p : f32, POINTER
    llvm.return
  }
}
"""
SUBSTITUTIONS = {
    "vulkan": {
        "HANDLE": '"spirv.VulkanBuffer", !llvm.array<0 x f32>, 12, 1',
        "TRIPLE": "spirv1.6-unknown-vulkan1.3-compute",
        "API": "spv",
        "POINTER": "!llvm.ptr<11>",
    },
    "dxil": {
        "HANDLE": '"dx.RawBuffer", f32, 1, 0',
        "TRIPLE": "dxil-pc-shadermodel6.6-compute",
        "API": "dx",
        "POINTER": "!llvm.ptr",
    },
}
GATHER = """
gpu.module @kernels {
  gpu.func @gather(%table: memref<3xmemref<2xi32>>, %out: memref<3xi32>) kernel {
    %t = gpu.thread_id x
    %one = arith.constant 1 : index
    %row = memref.load %table[%t] : memref<3xmemref<2xi32>>
    %x = memref.load %row[%one] : memref<2xi32>
    memref.store %x, %out[%t] : memref<3xi32>
    gpu.return
  }
}
"""
LAUNCH = {"grid": 1, "block": 3}


def build_shader(target):
    text = SHADER
    for name, replacement in SUBSTITUTIONS[target].items():
        text = text.replace(name, replacement)
    return text


@pytest.mark.parametrize("target", SUBSTITUTIONS)
def test_missing_annotation_is_reported_and_inferred(target):
    (finding,) = gpusafe.check(build_shader(target), target)
    assert (finding.rule, finding.location.line) == ("nonuniform-index", 11)
    annotated = gpusafe.optimize(build_shader(target), target)
    assert annotated.count("resource.nonuniformindex") == 1 and "gpusafe." not in annotated
    assert gpusafe.check(annotated, target) == []
    assert "nonuniformindex" in gpusafe.compile(build_shader(target), target, "llvm")


def test_spirv():
    assert "OpCapability ShaderNonUniform" in gpusafe.compile(build_shader("vulkan"), "vulkan")
    assert gpusafe.compile(build_shader("vulkan"), "vulkan", "bin").startswith(b"\x03\x02\x23\x07")


def test_gpu_module_is_rejected_for_a_shader_target():
    with pytest.raises(gpusafe.InputError, match="only LLVM-level shaders"):
        gpusafe.optimize(GATHER, "vulkan")


@pytest.mark.parametrize("target", [None, "sm_90", "gfx942"])
def test_table_of_buffers(target):
    source = gpusafe.compile(GATHER, target, "llvm") if target else GATHER
    table, out = np.arange(6, dtype="i4").reshape(3, 2), np.zeros(3, "i4")
    gpusafe.run(source, table, out, **LAUNCH, tables=[0] if target else ())
    assert out.tolist() == [1, 3, 5]


@pytest.mark.parametrize(("index", "message"), [(1, "not a table"), (2, "not an array")])
def test_invalid_table_index(index, message):
    with pytest.raises(gpusafe.InputError, match=message):
        gpusafe.run(GATHER, np.zeros((3, 2), "i4"), np.zeros(3, "i4"), **LAUNCH, tables=[index])
