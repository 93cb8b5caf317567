// The lowering crashes on a reduction that has no identity.

// RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash mlir-opt %s --lower-affine

func.func @assign(%value: i32) -> i32 {
  %result = affine.parallel (%i) = (0) to (1) reduce ("assign") -> i32 {
    affine.yield %value : i32
  }
  return %result : i32
}
