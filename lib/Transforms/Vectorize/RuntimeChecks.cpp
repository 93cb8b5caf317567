//===- RuntimeChecks.cpp - Run-time checks and loop versioning ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Loop versioning: emits the run-time checks for the assumptions that legality
// could not prove, and keeps the scalar loop for when one fails. The checks
// cover unit strides, induction wrap, aliasing and the range of the trip count.
// For a loop that loads `%a[%i]` and then stores `%b[%i]`, with 8 lanes of f32:
//
//   %distance = arith.subi %addressOfB, %addressOfA
//   %biased = arith.addi %distance, %c-1
//   %noConflict = arith.cmpi uge, %biased, %c31
//   scf.if %noConflict { vector loop } else { scalar loop }

#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"
#include "LoopLegality.h"
#include "LoopWidener.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

bool vectorization::hasDynamicStride(const MemoryAccess &access) {
  return !access.hasInvariantAddress && !access.getType().isLastDimUnitStride();
}

/// Returns whether the trip count may exceed the elements of an iteration
/// vector. It cannot if the induction variable is at most as wide.
static bool mayOverflowIterationVector(const VectorizationPlan &plan) {
  return plan.needsIterationVectors() &&
         plan.widestStoredBits <
             plan.getBitWidth(plan.getLoop().getInductionVar().getType());
}

bool LoopWidener::needsRuntimeChecks(const VectorizationPlan &plan) {
  return !plan.runtimeAliasChecks.empty() ||
         !plan.wrapCheckedExtensions.empty() ||
         mayOverflowIterationVector(plan) ||
         llvm::any_of(plan.accesses, hasDynamicStride);
}

/// The operand of `extension` does not wrap if its exact value in the last
/// iteration fits its type.
Value LoopWidener::emitWrapCheck(Operation *extension, Value tripCount) {
  Value source = extension->getOperand(0), result = extension->getResult(0);
  bool isSigned = ScalarOp::match(result).opcode == Opcode::CastSigned;
  unsigned bitWidth = plan.getBitWidth(source.getType());
  assert(bitWidth <= 32 && "the last value may overflow 64 bits");
  Value first = builder.createIntCast(getFirstIterationValue(source),
                                      tripCount.getType(), isSigned);
  Value last = builder.createAdd(
      first, builder.createMul(builder.createAdd(tripCount, -1),
                               plan.addRecurrences.at(result).constantStep));
  uint64_t bias = isSigned ? 1ULL << (bitWidth - 1) : 0;
  Value lastFits = builder.createCmp(
      CmpIPredicate::ult, builder.createAdd(last, bias), 1ULL << bitWidth);
  Value lastIsExact =
      builder.createCmp(CmpIPredicate::ule, tripCount, 1ULL << 31);
  return builder.createLogicalAnd(lastIsExact, lastFits);
}

Value LoopWidener::emitAliasCheck(const MemoryAccess &earlier,
                                  const MemoryAccess &later, Value tripCount) {
  Value earlierStart = emitStartAddress(earlier);
  Value laterStart = emitStartAddress(later);
  // Accesses that advance together conflict only if `later` is ahead by less
  // than one vector.
  if (!earlier.hasInvariantAddress && !later.hasInvariantAddress &&
      getElementBytes(earlier) == getElementBytes(later)) {
    Value distance = builder.createSub(laterStart, earlierStart);
    return builder.createCmp(
        CmpIPredicate::uge, builder.createAdd(distance, -1),
        vectorizationFactor * getElementBytes(earlier) - 1);
  }
  auto emitByteSize = [&](const MemoryAccess &access) {
    Value elementCount =
        access.hasInvariantAddress
            ? builder.createIndex(1)
            : builder.createIntCast(tripCount, builder.getIndexType());
    return builder.createMul(elementCount, getElementBytes(access));
  };
  Value earlierSize = emitByteSize(earlier);
  Value laterSize = emitByteSize(later);
  return builder.createAreDisjoint(earlierStart, earlierSize, laterStart,
                                   laterSize);
}

Value LoopWidener::emitRuntimeChecks(Value tripCount) {
  assert(tripCount.getType().isInteger(64) && "expected an i64 trip count");
  Value allPass;
  auto addCheck = [&](Value check) {
    // The address of a predicated access that never executes may be poison.
    if (!plan.predicates.empty())
      check = builder.createFreeze(check);
    allPass = builder.createLogicalAnd(allPass, check);
  };
  for (const MemoryAccess &access : plan.accesses) {
    if (!hasDynamicStride(access))
      continue;
    auto metadata = memref::ExtractStridedMetadataOp::create(
        builder, getFirstIterationValue(access.memref));
    addCheck(
        builder.createCmp(CmpIPredicate::eq, metadata.getStrides().back(), 1));
  }
  for (Operation *extension : plan.wrapCheckedExtensions)
    addCheck(emitWrapCheck(extension, tripCount));
  for (auto [earlier, later] : plan.runtimeAliasChecks)
    addCheck(emitAliasCheck(plan.accesses[earlier], plan.accesses[later],
                            tripCount));
  if (mayOverflowIterationVector(plan))
    addCheck(builder.createCmp(CmpIPredicate::ult, tripCount,
                               1ULL << plan.widestStoredBits));
  return allPass;
}

Value LoopWidener::emitPeelCount(unsigned elementAlignment) {
  const MemoryAccess &access = *plan.getNarrowestAccess();
  unsigned elementBytes = getElementBytes(access);
  Value address = emitStartAddress(access);
  Value negated = builder.createSub(builder.createIndex(0), address);
  Value paddingBytes = builder.createURem(
      negated, builder.createIndex(uint64_t(elementAlignment) * elementBytes));
  return builder.createUDiv(paddingBytes, builder.createIndex(elementBytes));
}

Value LoopWidener::emitAlignmentChecks(Value iterationIndex) {
  Value allPass;
  for (const MemoryAccess &access : plan.accesses) {
    if (access.hasInvariantAddress)
      continue;
    uint64_t elementBytes = getElementBytes(access);
    Value offset = builder.createMul(iterationIndex, elementBytes);
    Value address = builder.createAdd(emitStartAddress(access), offset);
    allPass = builder.createLogicalAnd(
        allPass, builder.createIsMultipleOf(address, vectorizationFactor *
                                                         elementBytes));
  }
  return allPass;
}

void vectorization::versionLoop(const VectorizationPlan &plan,
                                VectorBuilder &builder, Value precondition,
                                bool isEmptyOtherwise,
                                function_ref<Value()> emitChecks,
                                VectorBuilder::RegionBuilderFn emitVectorLoop) {
  Value useVectorLoop = precondition;
  if (emitChecks) {
    auto emitThen = [&]() -> SmallVector<Value> { return {emitChecks()}; };
    auto emitElse = [&]() -> SmallVector<Value> {
      return {builder.createConstantLike(precondition, 0)};
    };
    useVectorLoop = builder.createIf(precondition, builder.getI1Type(),
                                     emitThen, emitElse)[0];
  }

  auto emitVectorVersion = [&] {
    SmallVector<Value> results = emitVectorLoop();
    // The new loops count iterations, far below the maximum of their type.
    builder.getInsertionBlock()->walk([&](scf::ForOp loop) {
      loop->setDiscardableAttr(noWrapAttrName, builder.getUnitAttr());
    });
    return results;
  };
  auto emitScalarVersion = [&]() -> SmallVector<Value> {
    if (isEmptyOtherwise && !emitChecks)
      return cast<LoopLikeOpInterface>(plan.originalLoop).getInits();
    Operation *scalarLoop = builder.clone(*plan.scalarLoop.get());
    if (!hasLoopAnnotation(scalarLoop))
      builder.disableLoopTransform(scalarLoop, LoopTransform::Vectorize);
    return scalarLoop->getResults();
  };
  plan.originalLoop->replaceAllUsesWith(
      builder.createIf(useVectorLoop, plan.originalLoop->getResultTypes(),
                       emitVectorVersion, emitScalarVersion));
}
