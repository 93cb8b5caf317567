//===- LegalizeUpstream.cpp - Ops that upstream lowers incorrectly --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Rewrites each op that upstream's patterns would miscompile or crash on,
// before any of those patterns runs. An op for which there is no correct
// lowering is an error. For example, on a GPU,
//
//   %tile = memref.alloc() : memref<64xf32, 3>
//
// becomes a `memref.get_global` of a variable in workgroup memory, where
// upstream would call `malloc`. The subdirectories Structured, Vector and
// Arithmetic have the rewrites, and docs/workarounds/ lists them.

#include "../Common/LoweringUnits.h"
#include "../GPUCollectives/GPUCollectives.h"
#include "Arithmetic/ArithmeticLowering.h"
#include "LowerControlFlow.h"
#include "Structured/StructuredLowering.h"
#include "Vector/VectorLowering.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_LEGALIZEUPSTREAM
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct LegalizeUpstreamPass
    : LoweringUnitPass<
          gpusafe::impl::LegalizeUpstreamBase<LegalizeUpstreamPass>> {
  using LoweringUnitPass::LoweringUnitPass;
  LogicalResult runOnUnit(LoweringUnit &unit) override {
    // The analysis is more precise before the rewrites add branches.
    if (unit.isDevice())
      markUniformCollectives(unit.module);
    if (failed(prepareStructuredOps(unit.module, unit.target)))
      return failure();
    if (failed(prepareVectorOps(unit.module, unit.target)))
      return failure();
    // This follows the other rewrites, because they create arithmetic.
    if (failed(prepareArithmeticOps(unit.module, unit.target)))
      return failure();
    // An affine op is invalid once its operands have been rewritten.
    return lowerToSequentialOps(unit);
  }
};
} // namespace
