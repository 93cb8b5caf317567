// NVVM's scalar ops and intrinsics compute what their PTX instructions do.

// RUN: %launch %s --grid 1 --block 1 uint32[13] | FileCheck %s
// CHECK: array: 32312 3221241856 1065361408 4294967294 16843009 14400
// CHECK-SAME: {{^}} 1065353216 3212836864 1068827892 3 196611 12 25;
// CHECK-NEXT: exit 0

llvm.func @append(%results: !llvm.ptr, %value: i32) -> !llvm.ptr {
  llvm.store %value, %results : i32, !llvm.ptr
  %next = llvm.getelementptr %results[1] : (!llvm.ptr) -> !llvm.ptr, i32
  llvm.return %next : !llvm.ptr
}

llvm.func @scalars(%at0: !llvm.ptr) attributes {nvvm.kernel} {
  %one = llvm.mlir.constant(1.0 : f32) : f32
  %two = llvm.mlir.constant(2.0 : f32) : f32
  %negative = llvm.mlir.constant(-2.0 : f32) : f32
  %large = llvm.mlir.constant(1000.0 : f32) : f32
  %tie = llvm.mlir.constant(1.00048828125 : f32) : f32
  %c2 = llvm.mlir.constant(2 : i32) : i32
  %c5 = llvm.mlir.constant(5 : i32) : i32
  %bytes = llvm.mlir.constant(dense<[-1, 1, 1, 3]> : vector<4xi8>) : vector<4xi8>
  %factors = llvm.mlir.constant(dense<[5, 0, 1, 0]> : vector<4xi8>) : vector<4xi8>

  // 448 is 0x7e, and 1 is 0x38.
  %fp8 = nvvm.convert.f32x2.to.f8x2 %large, %one {rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>} : i16 (f8E4M3FN)
  %v0 = llvm.zext %fp8 : i16 to i32
  %at1 = llvm.call @append(%at0, %v0) : (!llvm.ptr, i32) -> !llvm.ptr
  %pair = nvvm.convert.f32x2.to.bf16x2 %negative, %two {rnd = #nvvm.fp_rnd_mode<rn>} : vector<2xbf16>
  %v1 = llvm.bitcast %pair : vector<2xbf16> to i32
  %at2 = llvm.call @append(%at1, %v1) : (!llvm.ptr, i32) -> !llvm.ptr
  %v2 = nvvm.convert.float.to.tf32 %tie {rnd = #nvvm.fp_rnd_mode<rna>}
  %at3 = llvm.call @append(%at2, %v2) : (!llvm.ptr, i32) -> !llvm.ptr
  %v3 = nvvm.dot.accumulate.4way %bytes <signed>, %factors <unsigned>, %c2 : vector<4xi8>, vector<4xi8>
  %at4 = llvm.call @append(%at3, %v3) : (!llvm.ptr, i32) -> !llvm.ptr
  %word = llvm.bitcast %bytes : vector<4xi8> to i32
  %v4 = nvvm.prmt #nvvm.permute_mode<rc8> %c2, %word : i32
  %at5 = llvm.call @append(%at4, %v4) : (!llvm.ptr, i32) -> !llvm.ptr

  %packed = llvm.call_intrinsic "llvm.nvvm.ff.to.e4m3x2.rn"(%one, %two) : (f32, f32) -> i16
  %v5 = llvm.zext %packed : i16 to i32
  %at6 = llvm.call @append(%at5, %v5) : (!llvm.ptr, i32) -> !llvm.ptr
  %saturated = llvm.call_intrinsic "llvm.nvvm.add.rn.sat.f"(%one, %two) : (f32, f32) -> f32
  %v6 = llvm.bitcast %saturated : f32 to i32
  %at7 = llvm.call @append(%at6, %v6) : (!llvm.ptr, i32) -> !llvm.ptr
  %minimum = llvm.call_intrinsic "llvm.nvvm.fmin.xorsign.abs.f"(%one, %negative) : (f32, f32) -> f32
  %v7 = llvm.bitcast %minimum : f32 to i32
  %at8 = llvm.call @append(%at7, %v7) : (!llvm.ptr, i32) -> !llvm.ptr
  %root = llvm.call_intrinsic "llvm.nvvm.sqrt.rp.f"(%two) : (f32) -> f32
  %v8 = llvm.bitcast %root : f32 to i32
  %at9 = llvm.call @append(%at8, %v8) : (!llvm.ptr, i32) -> !llvm.ptr
  %sum = llvm.fadd %tie, %one : f32
  %v9 = llvm.call_intrinsic "llvm.nvvm.f2ui.rp"(%sum) : (f32) -> i32
  %at10 = llvm.call @append(%at9, %v9) : (!llvm.ptr, i32) -> !llvm.ptr
  %v10 = llvm.call_intrinsic "llvm.nvvm.prmt.rc16"(%v9, %c2) : (i32, i32) -> i32
  %at11 = llvm.call @append(%at10, %v10) : (!llvm.ptr, i32) -> !llvm.ptr

  // An operand that is read and written has its new value after the op.
  %total = llvm.add %c5, %c5 : i32
  %v12 = nvvm.inline_ptx "add.u32 {$rw0}, {$rw0}, {$r0}; mul.lo.u32 {$w0}, {$r1}, {$r1};"
    ro (%c2, %c5 : i32, i32) rw (%total : i32) -> i32
  %at12 = llvm.call @append(%at11, %total) : (!llvm.ptr, i32) -> !llvm.ptr
  llvm.store %v12, %at12 : i32, !llvm.ptr
  llvm.return
}
