//===- CPUCostModel.cpp - Cost model for CPUs -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A short loop spends its time on mispredicted branches, so its tail should
// have none. A long loop needs several vector iterations in flight. The figures
// behind these choices are in docs/measurements.md.

#include "../Utils/Describe.h"
#include "../Utils/IntegerDivision.h"
#include "CPUVectorizer.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LoopLegality.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

/// Returns the state of each feature of the x86 CPU `target`.
static llvm::StringMap<bool> getX86Features(const Target &target) {
  SmallVector<StringRef> cpuFeatures;
  llvm::X86::getFeaturesForCPU(target.chip, cpuFeatures);
  llvm::StringMap<bool> features;
  for (StringRef feature : cpuFeatures)
    features[feature] = true;
  for (StringRef feature : llvm::split(target.features, ',')) {
    if (feature.size() < 2)
      continue;
    bool isEnabled = feature.front() == '+';
    features[feature.drop_front()] = isEnabled;
    llvm::X86::updateImpliedFeatures(feature.drop_front(), isEnabled, features);
  }
  return features;
}

CPUVectorInfo CPUVectorInfo::get(const Target &target) {
  // With SVE, LLVM has scalable vectors. NEON has not been measured.
  if (!target.triple.isX86())
    return {.registerBits = 0, .minMaskedElementBits = 0};
  llvm::StringMap<bool> features = getX86Features(target);
  if (features.lookup("avx512bw") && features.lookup("avx512vl"))
    return {
        .registerBits = 512, .minMaskedElementBits = 8, .hasPredicates = true};
  // On AMD's CPUs, which alone have SSE4a, AVX2's masked store is microcoded:
  // 42 operations in LLVM's model of Zen 3. Generic code may run on one too.
  bool mayBeAMD =
      features.lookup("sse4a") || StringRef(target.chip).starts_with("x86-64");
  if (features.lookup("avx2"))
    return {.registerBits = 256,
            .minMaskedElementBits = 32,
            .hasSlowMaskedStores = mayBeAMD};
  return {.registerBits = 128, .minMaskedElementBits = 0};
}

/// Returns whether the back end would scalarize `access` if it had a mask.
static bool lacksMaskedAccess(const VectorizationPlan &plan,
                              const MemoryAccess &access,
                              const CPUVectorInfo &cpu) {
  return !access.hasInvariantAddress &&
         (cpu.minMaskedElementBits == 0 ||
          plan.getElementBitWidth(access) < cpu.minMaskedElementBits);
}

static unsigned selectInterleaveCount(const VectorizationPlan &plan,
                                      const CPUVectorInfo &cpu) {
  constexpr unsigned maxInterleaveCount = 4, maxBodyInstructions = 64;
  unsigned stateVectorCount = 0;
  for (const RecurrenceDescriptor &recurrence : plan.recurrences)
    stateVectorCount += plan.needsValueVector(recurrence) +
                        plan.needsIterationVector(recurrence);
  // The states may take three quarters of the registers.
  unsigned availableRegisters = cpu.hasPredicates ? 24 : 12;
  size_t instructionCount =
      plan.widenedOps.size() * plan.widestBits / plan.widestStoredBits;
  unsigned count = maxInterleaveCount;
  while (count > 1 && (count * stateVectorCount > availableRegisters ||
                       count * instructionCount > maxBodyInstructions))
    count /= 2;
  return count;
}

VectorizationConfig
vectorization::selectVectorizationConfig(const VectorizationPlan &plan,
                                         const CPUVectorInfo &cpu) {
  bool hasUnmaskableAccess =
      llvm::any_of(plan.accesses, [&](const MemoryAccess &access) {
        return lacksMaskedAccess(plan, access, cpu);
      });
  return {.style = hasUnmaskableAccess ? TailFoldingStyle::Overlap
                                       : TailFoldingStyle::Steps,
          .vectorizationFactor =
              std::max(cpu.registerBits, 128u) / plan.widestStoredBits,
          .interleaveCount = selectInterleaveCount(plan, cpu),
          .keepsLatchSelect = cpu.hasPredicates};
}

/// Returns whether the back end scalarizes the vector form of `op`.
static bool isScalarizedByBackEnd(Operation *op) {
  if (isIntegerDivision(op)) {
    // A constant divisor needs a high multiply, which 64-bit lanes lack.
    std::optional<APInt> divisor = getIntConstant(op->getOperand(1));
    return !divisor || (divisor->getBitWidth() > 32 && !divisor->isPowerOf2());
  }
  if (isa<math::MathDialect>(op->getDialect()))
    return !isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
                math::CtPopOp, math::FloorOp, math::FmaOp, math::IsFiniteOp,
                math::IsInfOp, math::IsNaNOp, math::RoundEvenOp, math::RsqrtOp,
                math::SqrtOp, math::TruncOp>(op);
  return isa<arith::RemFOp, arith::MulSIExtendedOp, arith::MulUIExtendedOp>(op);
}

/// Returns whether the last iteration alone determines `recurrence`.
static bool isLastValue(const RecurrenceDescriptor &recurrence) {
  return recurrence.kind != RecurrenceDescriptor::Reduction &&
         !recurrence.updateCondition;
}

LogicalResult vectorization::checkProfitability(const VectorizationPlan &plan,
                                                const CPUVectorInfo &cpu) {
  auto reject = [&](const Twine &reason) { return plan.reject(reason); };
  if (cpu.registerBits == 0)
    return reject("the cost model covers only x86 CPUs");
  if (getIntConstant(plan.getLoop().getLowerBound()) &&
      getIntConstant(plan.getLoop().getUpperBound()))
    return reject("its bounds are constant, so LLVM knows the trip count");
  if (llvm::all_of(plan.accesses, [&](const MemoryAccess &access) {
        return access.hasInvariantAddress ||
               (access.isStore() && plan.isInvariant(access.storedValue));
      }))
    return reject("it has no unit-stride load, so LLVM may find a closed form "
                  "or a memset");
  const MemoryAccess *vectorStore =
      llvm::find_if(plan.accesses, [](const MemoryAccess &access) {
        return access.isStore() && !access.hasInvariantAddress;
      });
  bool hasVectorStore = vectorStore != plan.accesses.end();
  if (!hasVectorStore && llvm::all_of(plan.recurrences, isLastValue))
    return reject("its results depend only on the last iteration");

  for (Operation *op : plan.widenedOps) {
    if (isScalarizedByBackEnd(op))
      return reject("the back end would scalarize " + describeOp(op));
    if (isa<arith::TruncIOp>(op) &&
        plan.getBitWidth(op->getOperand(0).getType()) > plan.widestStoredBits)
      return reject(llvm::formatv("{0} truncates {1}, so LLVM may find "
                                  "narrower vector elements",
                                  describeOp(op), op->getOperand(0).getType()));
  }
  for (const MemoryAccess &access : plan.accesses)
    if (lacksMaskedAccess(plan, access, cpu) &&
        (access.isStore() || plan.isPredicated(access.op)))
      return reject(llvm::formatv(
          "{0} needs a mask, but this CPU cannot mask {1}-bit elements",
          describeOp(access.op), plan.getElementBitWidth(access)));
  // A search for an index gains so much over LLVM's loop that slow stores do
  // not matter.
  bool hasIndexSearch = llvm::any_of(
      plan.recurrences, [&](const RecurrenceDescriptor &recurrence) {
        return plan.needsIterationVector(recurrence) &&
               !isLastValue(recurrence);
      });
  if (hasVectorStore && cpu.hasSlowMaskedStores && !hasIndexSearch)
    return reject(describeOp(vectorStore->op) +
                  " needs a masked store, which may be slow on this CPU");
  return success();
}
