//===- LoopLegality.cpp - Builds the plan of a loop -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decides whether consecutive iterations of a loop can run as the lanes of a
// vector. The body is if-converted first:
//
//   %r = scf.if %c { yield (load %a[%i]) } else { yield %zero }
// becomes
//   %x = load %a[%i]                  // predicate %c
//   %r = arith.select %c, %x, %zero
//
// Each op must then be loop-invariant, an add recurrence, a unit-stride or
// invariant access, or an elementwise op with a vector form.

#include "LoopLegality.h"
#include "../Utils/Describe.h"
#include "../Utils/IntegerDivision.h"
#include "../Utils/PureOps.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/LowerAffineOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

//===----------------------------------------------------------------------===//
// Supported types and ops
//===----------------------------------------------------------------------===//

bool vectorization::isMachineInteger(Type type) {
  return type.isIndex() ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() > 0 &&
          type.getIntOrFloatBitWidth() <= 64);
}

static bool isVectorElementType(Type type) {
  return isMachineInteger(type) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

bool vectorization::hasLoopAnnotation(Operation *loop) {
  return loop->hasAttr("loop_annotation") ||
         loop->hasAttr("llvm.loop_annotation");
}

SmallVector<Operation *> vectorization::collectInnermostLoops(Operation *root) {
  SmallVector<Operation *> loops;
  DenseSet<Operation *> loopAncestors;
  // The walk is in post-order, so it visits inner loops first.
  root->walk([&](LoopLikeOpInterface loop) {
    if (isa<scf::ForOp, affine::AffineForOp>(loop) && loop != root &&
        !loopAncestors.contains(loop))
      loops.push_back(loop);
    for (Operation *op = loop->getParentOp(); op; op = op->getParentOp())
      if (!loopAncestors.insert(op).second)
        break;
  });
  return loops;
}

static bool hasVectorForm(Operation *op) {
  // The powers take no vector of exponents, and ipowi may divide. The AMDGPU
  // back end cannot select a vector clamp, nor NVPTX a vector sincos.
  if (isa<math::ClampFOp, math::IPowIOp, math::FPowIOp, math::SincosOp>(op))
    return false;
  // Masked lanes divide by 1, which is -1 in an i1 and so may overflow.
  if (isTrappingDivision(op) && op->getResult(0).getType().isInteger(1))
    return false;
  return isa<arith::ArithDialect, math::MathDialect, GpuSafeDialect>(
             op->getDialect()) &&
         op->hasTrait<OpTrait::Vectorizable>();
}

//===----------------------------------------------------------------------===//
// If-conversion
//===----------------------------------------------------------------------===//

/// Moves the ops of both arms of `ifOp` before it, records their predicates,
/// and replaces `ifOp` with selects. Returns the first op that it inserts.
static Operation *ifConvert(VectorizationPlan &plan, scf::IfOp ifOp) {
  ImplicitLocOpBuilder builder(ifOp.getLoc(), ifOp);
  Value outerPredicate = plan.predicates.lookup(ifOp);
  Value condition = ifOp.getCondition();
  Value trueValue = arith::ConstantIntOp::create(builder, 1, 1);
  Value falseValue = arith::ConstantIntOp::create(builder, 0, 1);
  SmallVector<Value> yieldedValues[2];
  for (auto [armIndex, arm] : llvm::enumerate(ifOp->getRegions())) {
    if (arm.empty())
      continue;
    Value predicate = condition;
    if (armIndex == 1)
      predicate = arith::XOrIOp::create(builder, condition, trueValue);
    // `condition` may be poison where `outerPredicate` is false.
    if (outerPredicate)
      predicate = arith::SelectOp::create(builder, outerPredicate, predicate,
                                          falseValue);
    yieldedValues[armIndex] = arm.front().getTerminator()->getOperands();
    for (Operation &op :
         llvm::make_early_inc_range(arm.front().without_terminator())) {
      op.moveBefore(ifOp);
      plan.predicates[&op] = predicate;
    }
  }
  for (auto [result, thenValue, elseValue] :
       llvm::zip_equal(ifOp.getResults(), yieldedValues[0], yieldedValues[1]))
    result.replaceAllUsesWith(
        arith::SelectOp::create(builder, condition, thenValue, elseValue));
  plan.predicates.erase(ifOp);
  ifOp.erase();
  return trueValue.getDefiningOp();
}

static void ifConvertBody(VectorizationPlan &plan) {
  // The scan resumes at the moved ops, which may include a nested scf.if.
  for (Operation *op = &plan.loop.getBody()->front(); op;
       op = op->getNextNode())
    if (auto ifOp = dyn_cast<scf::IfOp>(op))
      op = ifConvert(plan, ifOp);
}

//===----------------------------------------------------------------------===//
// Classification
//===----------------------------------------------------------------------===//

/// Returns whether consecutive iterations access consecutive elements. A
/// dynamic innermost stride is checked at run time.
static bool isUnitStride(const VectorizationPlan &plan,
                         const MemoryAccess &access, int64_t innermostStride) {
  return llvm::all_of(llvm::drop_end(access.indices),
                      [&](Value index) { return plan.isInvariant(index); }) &&
         plan.addRecurrences.lookup(access.indices.back()).constantStep == 1 &&
         (innermostStride == 1 || ShapedType::isDynamic(innermostStride));
}

static LogicalResult addAccess(VectorizationPlan &plan, MemoryAccess access) {
  auto reject = [&](const Twine &problem) {
    return plan.reject(describeOp(access.op) + " " + problem);
  };
  // A vector packs other elements differently from a memref.
  Type elementType = access.getType().getElementType();
  unsigned bitWidth =
      isVectorElementType(elementType) ? plan.getBitWidth(elementType) : 0;
  if (bitWidth < 8 || !llvm::isPowerOf2_32(bitWidth))
    return reject(llvm::formatv("has element type {0}; expected i8, i16, i32, "
                                "i64, index, f16, bf16, f32 or f64",
                                elementType));
  auto alignment = access.op->getAttrOfType<IntegerAttr>("alignment");
  if (alignment && alignment.getInt() < bitWidth / 8)
    return reject(llvm::formatv("has alignment {0}, less than its element "
                                "size of {1} bytes",
                                alignment.getInt(), bitWidth / 8));

  access.hasInvariantAddress = llvm::all_of(
      access.indices, [&](Value index) { return plan.isInvariant(index); });
  if (access.hasInvariantAddress && plan.isPredicated(access.op))
    return reject("is conditional and has a loop-invariant address");
  if (!plan.isInvariant(access.memref))
    return reject("accesses a memref that is not loop-invariant");
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (failed(access.getType().getStridesAndOffset(strides, offset)))
    return reject(llvm::formatv("accesses {0}, whose layout is not strided",
                                access.getType()));
  if (!access.hasInvariantAddress &&
      !isUnitStride(plan, access, strides.back()))
    return reject("is not a unit-stride access");

  plan.accessIndices[access.op] = plan.accesses.size();
  plan.accesses.push_back(std::move(access));
  return success();
}

static std::optional<MemoryAccess> matchAccess(Operation *op) {
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return MemoryAccess{load, load.getMemref(), load.getIndices(), nullptr};
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return MemoryAccess{store, store.getMemref(), store.getIndices(),
                        store.getValue()};
  return std::nullopt;
}

/// Returns whether `op` is loop-invariant and can execute before the loop.
static bool isHoistable(const VectorizationPlan &plan, Operation *op,
                        bool loopHasStores) {
  if (!(isa<memref::LoadOp>(op) || isPureComputation(op)) ||
      !llvm::all_of(op->getOperands(),
                    [&](Value operand) { return plan.isInvariant(operand); }))
    return false;
  if (isa<memref::LoadOp>(op))
    return !loopHasStores && !plan.isPredicated(op);
  return !plan.isPredicated(op) || !isUnsafeToSpeculate(op);
}

/// Finds the invariants, the add recurrences and the accesses of the body.
static LogicalResult classifyBodyOps(VectorizationPlan &plan) {
  Block *body = plan.loop.getBody();
  bool replicates = plan.strategy == LaneStrategy::Replicate;
  bool loopHasStores = replicates || !body->getOps<memref::StoreOp>().empty();
  for (Operation &op : body->without_terminator()) {
    std::optional<MemoryAccess> access = matchAccess(&op);
    if (!access && !replicates && !isPureComputation(&op))
      return plan.reject(describeOp(&op) + " has no vector form");
    if (isHoistable(plan, &op, loopHasStores)) {
      plan.hoistedOps.push_back(&op);
      continue;
    }
    plan.varyingValues.insert_range(op.getResults());
    if (access) {
      if (failed(addAccess(plan, std::move(*access))) && !replicates)
        return failure();
      continue;
    }
    if (!isPureComputation(&op))
      continue;
    if (std::optional<AddRecurrence> addRecurrence =
            deriveAddRecurrence(plan, op.getResult(0))) {
      plan.addRecurrences[op.getResult(0)] = *addRecurrence;
      plan.hoistedOps.push_back(&op);
    }
  }
  return success();
}

/// Fills in `plan.widenedOps` with the unit-stride stores, and with the ops on
/// which those and the recurrences depend. Adds each value that needs a vector
/// to `vectorValues`.
static LogicalResult collectWidenedOps(VectorizationPlan &plan,
                                       SetVector<Value> &vectorValues) {
  for (const RecurrenceDescriptor &recurrence : plan.recurrences) {
    if (plan.needsValueVector(recurrence))
      vectorValues.insert(recurrence.backedgeValue);
    if (recurrence.updateCondition)
      vectorValues.insert(recurrence.updateCondition);
  }
  auto needsVectorOp = [&](Value value) {
    return vectorValues.contains(value) && !plan.isClosedForm(value);
  };
  for (Operation &op :
       llvm::reverse(plan.loop.getBody()->without_terminator())) {
    const MemoryAccess *access = plan.getAccess(&op);
    bool isWidened = access && access->isStore()
                         ? !access->hasInvariantAddress
                         : llvm::any_of(op.getResults(), needsVectorOp);
    if (!isWidened)
      continue;
    if (!access && !hasVectorForm(&op))
      return plan.reject(describeOp(&op) + " has no vector form");
    Value predicate = plan.predicates.lookup(&op);
    if (predicate && (access || isTrappingDivision(&op)))
      vectorValues.insert(predicate);
    if (!access)
      vectorValues.insert_range(op.getOperands());
    else if (access->isStore())
      vectorValues.insert(access->storedValue);
    vectorValues.insert_range(op.getResults());
    plan.widenedOps.push_back(&op);
  }
  std::reverse(plan.widenedOps.begin(), plan.widenedOps.end());
  return success();
}

/// Sets `plan.widestStoredBits` and `plan.widestBits`.
static LogicalResult computeElementWidths(VectorizationPlan &plan,
                                          ArrayRef<Value> vectorValues) {
  for (Value value : vectorValues) {
    if (!isVectorElementType(value.getType()))
      return plan.reject(
          llvm::formatv("{0} has type {1}, which is not a supported vector "
                        "element type",
                        describeValue(value), value.getType()));
    plan.widestBits =
        std::max(plan.widestBits, plan.getBitWidth(value.getType()));
  }
  auto addStoredWidth = [&](unsigned bitWidth) {
    plan.widestStoredBits =
        std::max<unsigned>(plan.widestStoredBits, llvm::PowerOf2Ceil(bitWidth));
  };
  for (const MemoryAccess &access : plan.accesses)
    if (!access.hasInvariantAddress)
      addStoredWidth(plan.getElementBitWidth(access));
  for (const RecurrenceDescriptor &recurrence : plan.recurrences) {
    if (plan.needsValueVector(recurrence))
      addStoredWidth(plan.getBitWidth(recurrence.backedgeValue.getType()));
    if (plan.needsIterationVector(recurrence))
      addStoredWidth(32);
  }
  plan.widestBits = std::max(plan.widestBits, plan.widestStoredBits);
  return success();
}

LogicalResult VectorizationPlan::build(bool acrossThreads,
                                       LaneStrategy laneStrategy) {
  assert(!loop && "the plan has already been built");
  strategy = laneStrategy;
  if (succeeded(lowerAffineOps(scratchOp)))
    loop = dyn_cast<scf::ForOp>(scratchOp.getRegion().front().back());
  if (!loop)
    return reject("its affine ops cannot be lowered to an scf.for");
  Type inductionType = loop.getInductionVar().getType();
  if (!isMachineInteger(inductionType))
    return reject(llvm::formatv("the induction variable has type {0}; "
                                "expected index or 1 to 64 bits",
                                inductionType));
  scalarLoop = loop.clone();
  // A vector iteration has no branch, and the marker after the loop makes the
  // threads reconverge.
  bool replicates = strategy == LaneStrategy::Replicate;
  if (acrossThreads || replicates)
    loop.walk([](ReconvergeOp marker) { marker.erase(); });
  if (!replicates)
    ifConvertBody(*this);
  collectInductions(*this, acrossThreads);
  if (failed(classifyBodyOps(*this)))
    return failure();

  if (replicates) {
    filterAccesses(
        [](const MemoryAccess &access) { return !access.hasInvariantAddress; });
  } else {
    SetVector<Value> vectorValues;
    if (failed(matchRecurrences(*this)) ||
        (!acrossThreads && failed(checkMemoryDependences(*this))) ||
        failed(collectWidenedOps(*this, vectorValues)) ||
        failed(computeElementWidths(*this, vectorValues.getArrayRef())))
      return failure();
    collectWrapCheckedExtensions(*this);
  }
  GPUSAFE_DEBUG("vectorize") << *this;
  return success();
}
