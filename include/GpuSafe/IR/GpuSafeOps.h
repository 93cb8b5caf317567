//===- GpuSafeOps.h - The dialect and its ops -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_GPUSAFEOPS_H
#define GPUSAFE_IR_GPUSAFEOPS_H

#include "GpuSafe/IR/LaneBehavior.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/VectorInterfaces.h"

namespace mlir::gpusafe {

/// The set of converged threads, as a resource for memory effects.
struct ThreadSetResource : SideEffects::Resource::Base<ThreadSetResource> {
  StringRef getName() final { return "<ThreadSet>"; }
};

/// A property that makes an op equivalent only to itself. Block merging
/// combines equivalent ops from different arms regardless of their effects, and
/// a distinct attribute would be shared by the clones that inlining makes.
struct Identity {
  bool operator==(const Identity &other) const { return this == &other; }
};

} // namespace mlir::gpusafe

#define GET_ATTRDEF_CLASSES
#include "GpuSafe/IR/GpuSafeAttrs.h.inc"

#include "GpuSafe/IR/GpuSafeDialect.h.inc"

#define GET_OP_CLASSES
#include "GpuSafe/IR/GpuSafeOps.h.inc"

#endif // GPUSAFE_IR_GPUSAFEOPS_H
