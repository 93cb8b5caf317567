llvm.func @constant_factor(%a: f32) -> f32 {
  %k = llvm.mlir.constant(-2.0 : f32) : f32
  %0 = llvm.call_intrinsic "llvm.amdgcn.fmul.legacy"(%a, %k) : (f32, f32) -> f32
  llvm.return %0 : f32
}

llvm.func @negated(%a: f32, %b: f32) -> f32 {
  %0 = llvm.call_intrinsic "llvm.amdgcn.fmul.legacy"(%a, %b) : (f32, f32) -> f32
  %1 = llvm.fneg %0 : f32
  llvm.return %1 : f32
}
