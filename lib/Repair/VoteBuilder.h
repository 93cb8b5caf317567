//===- VoteBuilder.h - Votes on the trip count of a loop ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A loop that contains a collective needs one trip count in all participants. A
// *vote* computes it: the maximum of the threads' trip counts, or whether any
// thread continues. At subgroup scope, the maximum is:
//
//   %common = gpu.subgroup_reduce maxui %tripCount uniform : (i32) -> i32
//
// At workgroup scope it is a gpu.all_reduce in a gpu.func kernel or gpu.launch,
// and elsewhere an atomic maximum on a workgroup variable between barriers.

#ifndef GPUSAFE_LIB_REPAIR_VOTEBUILDER_H
#define GPUSAFE_LIB_REPAIR_VOTEBUILDER_H

#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "PredicationPlan.h"

namespace mlir::gpusafe::repairing {

/// The family of ops, intrinsics or library calls that a function uses for its
/// collectives. Repair adds only collectives of that family, since the function
/// may be compiled by tools other than ours.
enum class CollectiveFamily { GPUDialect, NVVM, ROCDL, OpenCL };

/// Returns the family of the collectives in `plan`.
CollectiveFamily getCollectiveFamily(FunctionContext &function,
                                     const PredicationPlan &plan);

/// Builds votes. Every thread of their `scope`, which is a subgroup or a
/// workgroup, must execute them.
class VoteBuilder {
public:
  VoteBuilder(FunctionContext &function, const PredicationPlan &plan);

  /// Creates the disjunction of the i1 `flag` over the threads of `scope`.
  Value createAny(IntegerBuilder &builder, Scope scope, Value flag);
  /// Creates the unsigned maximum of `value` over the threads of `scope`.
  Value createUnsignedMax(IntegerBuilder &builder, Scope scope, Value value);

private:
  void insertSymbol(Operation *symbol);
  Value createOpenCLCall(IntegerBuilder &builder, StringRef name, Value operand,
                         Type resultType);
  void createBarrier(IntegerBuilder &builder);
  Value createMaxInWorkgroupMemory(IntegerBuilder &builder, Value value);

  FunctionContext &function;
  CollectiveFamily family;
  /// The calling convention of the existing calls to collectives.
  LLVM::CConv callingConvention = LLVM::CConv::C;
  /// The workgroup variable for the votes of each type.
  DenseMap<Type, LLVM::GlobalOp> accumulators;
};

} // namespace mlir::gpusafe::repairing

#endif // GPUSAFE_LIB_REPAIR_VOTEBUILDER_H
