//===- GroupLegality.cpp - Legality of vectorization across threads -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An iteration computes the same values in any thread of a group if the lower
// bound is `thread index + base`, and if the base, the other bounds and every
// value that the body uses are uniform in the group.
//
// This proof goes beyond UniformityAnalysis, because run-time checks guarantee
// the block's shape and that buffers are disjoint. For example, `tid.x / 32`
// and `tid.y` are uniform in a subgroup if the block's x size is a multiple
// of 32.

#include "GroupLegality.h"
#include "../Utils/Describe.h"
#include "../Utils/InductionVariable.h"
#include "../Utils/PureOps.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"
#include "LoopLegality.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

/// These limits bound the work for one loop, which keeps the time linear.
static constexpr unsigned maxIndexSearchDepth = 8, maxUniformValues = 256;

void ThreadGroup::print(llvm::raw_ostream &os) const {
  os << getScopeName() << " of ";
  if (size)
    os << size << " threads";
  else
    os << "unknown size";
  if (needsBlockSizeCheck)
    os << ", block size check";
  if (assumedSubgroupSize)
    os << ", check for subgroup size " << *assumedSubgroupSize;
  os << ", alias checks: " << runtimeAliasChecks.size();
}

namespace {
class GroupLegalityChecker {
public:
  GroupLegalityChecker(Operation *loop, UniformityAnalysis &analysis,
                       FunctionInfo &kernel, ThreadGroup &group)
      : loop(loop), analysis(analysis), kernel(kernel), group(group) {}
  ~GroupLegalityChecker() { expansions.dropAllReferences(); }
  LogicalResult run();

private:
  Value expandAffineMap(AffineMap map, ValueRange operands);
  Value expandAffineApply(Value value);
  /// Returns which ID or size `value` is, and its dimension.
  std::pair<LaneOpKind, unsigned> classifyId(Value value);
  bool isCastThreadId(Value value) {
    return classifyId(stripCasts(value)).first == LaneOpKind::ThreadId;
  }

  bool isMultipleOfGroupSize(Value value, unsigned depth);
  bool matchThreadIndexPlusBase(Value value, bool isAligned, unsigned depth);
  bool matchThreadIndexModulo(Operation *op, unsigned depth);
  bool matchThreadIndexQuotient(Operation *op);

  Value getLowerBoundAndRequireOthers();
  LogicalResult requireUniformControl();
  void requireUniformLiveIns();
  LogicalResult proveUniform(Value value);
  Uniformity getGroupUniformity() const {
    return group.isWorkgroup ? Uniformity::Workgroup : Uniformity::Subgroup;
  }

  Operation *loop;
  UniformityAnalysis &analysis;
  FunctionInfo &kernel;
  ThreadGroup &group;
  /// A detached block with the arith form of affine expressions.
  Block expansions;
  /// The proof obligations: values that must be uniform in the group.
  SetVector<Value> requiredUniformValues;
  /// The buffers from which such values are loaded.
  SetVector<Value> uniformBuffers;
};
} // namespace

//===----------------------------------------------------------------------===//
// Index expressions
//===----------------------------------------------------------------------===//

static Value createAffineBinaryOp(ImplicitLocOpBuilder &builder,
                                  AffineExprKind kind, Value lhs, Value rhs) {
  switch (kind) {
  case AffineExprKind::Add:
    return arith::AddIOp::create(builder, lhs, rhs);
  case AffineExprKind::Mul:
    return arith::MulIOp::create(builder, lhs, rhs);
  case AffineExprKind::Mod:
    return arith::RemUIOp::create(builder, lhs, rhs);
  case AffineExprKind::FloorDiv:
    return arith::FloorDivSIOp::create(builder, lhs, rhs);
  case AffineExprKind::CeilDiv:
    return arith::CeilDivSIOp::create(builder, lhs, rhs);
  default:
    llvm_unreachable("expected a binary affine expression");
  }
}

/// Expands the result of `map` to one op for each node. Upstream's expansion
/// hides a quotient among selects. This one is only matched, never executed:
/// its remainder is exact only for a power of two.
Value GroupLegalityChecker::expandAffineMap(AffineMap map,
                                            ValueRange operands) {
  assert(map.getNumResults() == 1 && "expected one expression");
  auto builder = ImplicitLocOpBuilder(loop->getLoc(), loop->getContext());
  builder.setInsertionPointToEnd(&expansions);
  DenseMap<AffineExpr, Value> values;
  map.getResult(0).walk([&](AffineExpr expr) {
    Value value;
    if (auto dim = dyn_cast<AffineDimExpr>(expr))
      value = operands[dim.getPosition()];
    else if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
      value = operands[map.getNumDims() + symbol.getPosition()];
    else if (auto constant = dyn_cast<AffineConstantExpr>(expr))
      value = arith::ConstantIndexOp::create(builder, constant.getValue());
    else if (auto binary = dyn_cast<AffineBinaryOpExpr>(expr))
      value = createAffineBinaryOp(builder, expr.getKind(),
                                   values.at(binary.getLHS()),
                                   values.at(binary.getRHS()));
    values[expr] = value;
  });
  return values.at(map.getResult(0));
}

Value GroupLegalityChecker::expandAffineApply(Value value) {
  auto apply = value.getDefiningOp<affine::AffineApplyOp>();
  return apply ? expandAffineMap(apply.getMap(), apply.getOperands()) : value;
}

std::pair<LaneOpKind, unsigned> GroupLegalityChecker::classifyId(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (isa<gpu::LaunchOp>(kernel.op) &&
        argument.getOwner() == &kernel.getRegion().front())
      return classifyLaunchArgument(argument);
  } else if (value.getParentBlock() != &expansions) {
    if (std::optional<LaneOpSummary> summary =
            analysis.getCallGraph().getLaneOpSummary(value.getDefiningOp()))
      return {summary->kind, summary->variant};
  }
  return {LaneOpKind::None, 0};
}

/// Returns whether the group's size is a power of two that divides `value`.
bool GroupLegalityChecker::isMultipleOfGroupSize(Value value, unsigned depth) {
  if (!llvm::isPowerOf2_32(group.size) || depth > maxIndexSearchDepth)
    return false;
  value = expandAffineApply(value);
  if (std::optional<APInt> constant = getIntConstant(value))
    return constant->urem(group.size) == 0;
  auto [kind, dimension] = classifyId(value);
  if ((kind == LaneOpKind::BlockSize && dimension == 0) ||
      (kind == LaneOpKind::SubgroupSize && !group.isWorkgroup))
    return true;
  ScalarOp scalarOp = ScalarOp::match(value);
  auto isMultiple = [&](Value operand) {
    return isMultipleOfGroupSize(operand, depth + 1);
  };
  if (scalarOp.opcode == Opcode::Add)
    return llvm::all_of(scalarOp.operands, isMultiple);
  return llvm::is_contained(
             {Opcode::Mul, Opcode::CastSigned, Opcode::CastUnsigned},
             scalarOp.opcode) &&
         llvm::any_of(scalarOp.operands, isMultiple);
}

/// Matches `value` as the thread's index in the group plus a base, and requires
/// the terms of that base to be uniform. With `isAligned`, the base must be a
/// multiple of the group's size.
bool GroupLegalityChecker::matchThreadIndexPlusBase(Value value, bool isAligned,
                                                    unsigned depth) {
  value = expandAffineApply(value);
  if (depth > maxIndexSearchDepth || !value.getType().isIntOrIndex() ||
      getIntWidth(value.getType(), 64) < 16)
    return false;
  auto [kind, dimension] = classifyId(value);
  if (kind == LaneOpKind::ThreadId)
    return dimension == 0;
  if (kind == LaneOpKind::GlobalId)
    return dimension == 0 && (!isAligned || llvm::isPowerOf2_32(group.size));
  if (kind == LaneOpKind::LaneId)
    return !group.isWorkgroup;

  ScalarOp scalarOp = ScalarOp::match(value);
  if (scalarOp.opcode == Opcode::Add || scalarOp.opcode == Opcode::Sub) {
    // The thread index cannot be a subtrahend.
    for (unsigned i : llvm::seq(scalarOp.opcode == Opcode::Add ? 2u : 1u)) {
      Value base = scalarOp.operands[1 - i];
      if (isAligned && !isMultipleOfGroupSize(base, depth + 1))
        continue;
      if (matchThreadIndexPlusBase(scalarOp.operands[i], isAligned,
                                   depth + 1)) {
        requiredUniformValues.insert(base);
        return true;
      }
    }
    return false;
  }
  if (scalarOp.opcode == Opcode::CastSigned ||
      scalarOp.opcode == Opcode::CastUnsigned) {
    // An extended sum must not wrap within the group, which alignment ensures.
    // `index` may have 32 or 64 bits.
    bool mayExtend = getIntWidth(scalarOp.operands[0].getType(), 32) <
                     getIntWidth(value.getType(), 64);
    return matchThreadIndexPlusBase(scalarOp.operands[0],
                                    isAligned || mayExtend, depth + 1);
  }
  Operation *op = value.getDefiningOp();
  return op && matchThreadIndexModulo(op, depth);
}

/// Matches a remainder that preserves the index in the group, as `tid % 32` and
/// `tid & 31` do for a subgroup.
bool GroupLegalityChecker::matchThreadIndexModulo(Operation *op,
                                                  unsigned depth) {
  if (op->getNumOperands() != 2)
    return false;
  Value dividend = op->getOperand(0), modulus = op->getOperand(1);
  bool preservesIndex = false;
  if (ScalarOp::match(op->getResult(0)).opcode == Opcode::And) {
    std::optional<APInt> mask = getIntConstant(modulus);
    preservesIndex = mask && llvm::isPowerOf2_32(group.size) &&
                     mask->countr_one() >= llvm::Log2_32(group.size);
  } else if (isa<arith::RemUIOp, index::RemUOp>(op) ||
             // A signed remainder requires a non-negative dividend.
             (isa<arith::RemSIOp, index::RemSOp>(op) &&
              isCastThreadId(dividend))) {
    preservesIndex = isMultipleOfGroupSize(modulus, depth + 1);
  }
  if (!preservesIndex ||
      !matchThreadIndexPlusBase(dividend, /*isAligned=*/true, depth + 1))
    return false;
  requiredUniformValues.insert(modulus);
  return true;
}

/// Matches a quotient that discards the index in the group, as `tid / 32` and
/// `tid >> 5` do for a subgroup.
bool GroupLegalityChecker::matchThreadIndexQuotient(Operation *op) {
  if (op->getNumOperands() != 2 || !llvm::isPowerOf2_32(group.size))
    return false;
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  ScalarOp scalarOp = ScalarOp::match(op->getResult(0));
  std::optional<APInt> constant = getIntConstant(divisor);
  bool discardsIndex = false;
  if (scalarOp.opcode == Opcode::Shift && scalarOp.shiftKind != ShiftKind::Left)
    discardsIndex = constant && constant->uge(llvm::Log2_32(group.size));
  else if (isa<arith::DivUIOp, index::DivUOp>(op) ||
           (isa<arith::FloorDivSIOp>(op) && constant &&
            constant->isStrictlyPositive()) ||
           (isa<arith::DivSIOp, index::DivSOp>(op) && isCastThreadId(dividend)))
    discardsIndex = isMultipleOfGroupSize(divisor, 0);
  if (!discardsIndex ||
      !matchThreadIndexPlusBase(dividend, /*isAligned=*/true, 0))
    return false;
  requiredUniformValues.insert(divisor);
  return true;
}

//===----------------------------------------------------------------------===//
// Uniformity
//===----------------------------------------------------------------------===//

/// Returns the underlying object that `op` reads if it is a memref.load or an
/// affine.load, and otherwise null.
static Value getLoadedBuffer(Operation *op) {
  return isa_and_present<memref::LoadOp, affine::AffineLoadOp>(op)
             ? getUnderlyingMemRef(op->getOperand(0))
             : Value();
}

/// Requires the upper bound and the step to be uniform. Returns the lower
/// bound, or null if it is a maximum of several expressions.
Value GroupLegalityChecker::getLowerBoundAndRequireOthers() {
  if (auto forOp = dyn_cast<scf::ForOp>(loop)) {
    requiredUniformValues.insert(forOp.getUpperBound());
    requiredUniformValues.insert(forOp.getStep());
    return forOp.getLowerBound();
  }
  auto affineFor = cast<affine::AffineForOp>(loop);
  if (affineFor.getLowerBoundMap().getNumResults() != 1)
    return nullptr;
  requiredUniformValues.insert_range(affineFor.getUpperBoundOperands());
  return expandAffineMap(affineFor.getLowerBoundMap(),
                         affineFor.getLowerBoundOperands());
}

/// Requires the conditions under which a thread reaches the loop to be uniform.
/// Fails if the kernel has control flow that they do not describe.
LogicalResult GroupLegalityChecker::requireUniformControl() {
  analysis.getCallGraph().scan(kernel);
  if (kernel.hasExit || kernel.returnsFromRegion || !kernel.calls.empty())
    return failure();
  for (Operation *op = loop; op != kernel.op; op = op->getParentOp()) {
    if (!op->getBlock()->isEntryBlock())
      return failure();
    Operation *parent = op->getParentOp();
    if (auto forOp = dyn_cast<scf::ForOp>(parent))
      requiredUniformValues.insert_range(
          forOp->getOperands().take_front(forOp.getNumControlOperands()));
    else if (auto ifOp = dyn_cast<scf::IfOp>(parent))
      requiredUniformValues.insert(ifOp.getCondition());
    else if (parent != kernel.op &&
             analysis.getControl(parent).level < getGroupUniformity())
      return failure();
  }
  return success();
}

void GroupLegalityChecker::requireUniformLiveIns() {
  getUsedValuesDefinedAbove(loop->getRegions(), requiredUniformValues);
  // An iter_arg that never changes is a live-in too.
  auto loopLike = cast<LoopLikeOpInterface>(loop);
  for (auto [phi, start, backedgeValue] :
       llvm::zip_equal(loopLike.getRegionIterArgs(), loopLike.getInits(),
                       loopLike.getYieldedValues()))
    if (backedgeValue == phi)
      requiredUniformValues.insert(start);
}

/// Proves that `value` is uniform in the group, provided that the values that
/// this adds to `requiredUniformValues` are.
LogicalResult GroupLegalityChecker::proveUniform(Value value) {
  if (value.getParentBlock() != &expansions) {
    if (!kernel.getRegion().isAncestor(value.getParentRegion()))
      return success();
    if (includesMask(
            analysis.getState(value, loop->getBlock()).getInvariantMask(),
            getInvariantMask(getGroupUniformity(), group.size)))
      return success();
  }
  auto [kind, dimension] = classifyId(value);
  if ((kind == LaneOpKind::ThreadId || kind == LaneOpKind::GlobalId) &&
      (dimension == 1 || dimension == 2))
    return success();

  if (scf::ForOp outerLoop = getLoopOfInductionVar(value)) {
    requiredUniformValues.insert(outerLoop.getLowerBound());
    requiredUniformValues.insert(outerLoop.getStep());
    return success();
  }
  Operation *op = value.getDefiningOp();
  if (!op)
    return failure();
  if (isa<affine::AffineApplyOp>(op)) {
    requiredUniformValues.insert(expandAffineApply(value));
    return success();
  }
  if (Value buffer = getLoadedBuffer(op)) {
    if (!isGlobalBuffer(buffer, kernel))
      return failure();
    uniformBuffers.insert(buffer);
    requiredUniformValues.insert_range(op->getOperands());
    return success();
  }
  if (!isPureComputation(op))
    return failure();
  if (!matchThreadIndexQuotient(op))
    requiredUniformValues.insert_range(op->getOperands());
  return success();
}

LogicalResult GroupLegalityChecker::run() {
  Value lowerBound = getLowerBoundAndRequireOthers();
  if (!lowerBound ||
      !matchThreadIndexPlusBase(lowerBound, /*isAligned=*/false, 0))
    return group.reject("its lower bound is not the thread's index in "
                        "the " +
                        group.getScopeName() + " plus a uniform base");
  if (group.allowsWrites && failed(requireUniformControl()))
    return group.reject("some threads may not reach it");
  if (group.nonUniformReduction && failed(requireUniformControl()))
    return group.reject("some threads may not reach " +
                        describeOp(group.nonUniformReduction) +
                        ", which is not marked 'uniform'");
  requireUniformLiveIns();
  requiredUniformValues.insert_range(group.atomicAddressOperands);
  for (size_t i = 0; i < requiredUniformValues.size(); ++i) {
    if (i > maxUniformValues)
      return group.reject(
          llvm::formatv("it depends on more than {0} values that must be "
                        "proved uniform",
                        maxUniformValues));
    Value value = requiredUniformValues[i];
    if (failed(proveUniform(value)))
      return group.reject(
          llvm::formatv("a bound, a condition or an operand depends on "
                        "{0}, which may not be uniform in the {1}",
                        describeValue(value), group.getScopeName()));
  }

  SetVector<Value> loadedBuffers;
  loop->walk([&](Operation *op) {
    if (Value buffer = getLoadedBuffer(op))
      loadedBuffers.insert(buffer);
  });
  if (!group.allowsWrites &&
      failed(
          checkWriteHazards(loop, kernel, loadedBuffers.getArrayRef(), group)))
    return failure();
  return checkUniformBuffers(kernel, uniformBuffers.getArrayRef(), group);
}

/// Checks the `group` whose scope and size are selected.
static LogicalResult checkSelectedGroup(Operation *loop,
                                        UniformityAnalysis &analysis,
                                        FunctionInfo &kernel,
                                        const LaunchConfig &launch,
                                        ThreadGroup &group) {
  group.needsBlockSizeCheck = !launch.block;
  if (launch.block && group.isWorkgroup)
    group.size = launch.getThreadCount();
  if (launch.block && (*launch.block)[0] % group.size != 0)
    return group.reject(
        llvm::formatv("the block's x size, {0}, is not a multiple of the "
                      "{1} threads of its {2}",
                      (*launch.block)[0], group.size,
                      group.lastReduction ? "reduction" : "group"));
  if (failed(GroupLegalityChecker(loop, analysis, kernel, group).run()))
    return failure();
  GPUSAFE_DEBUG("vectorize")
      << "reduction group of " << describeOp(loop) << ": " << group;
  return success();
}

/// Selects the group of a loop that feeds no reduction: the workgroup if the
/// step spans several subgroups, and otherwise lanes of one subgroup.
static LogicalResult selectGroupByStep(Operation *loop,
                                       UniformityAnalysis &analysis,
                                       FunctionInfo &kernel,
                                       const LaunchConfig &launch,
                                       unsigned laneCount, ThreadGroup &group) {
  std::optional<int64_t> step = getConstantIntValue(
      cast<LoopLikeOpInterface>(loop).getLoopSteps()->front());
  bool isSmallStep = step && llvm::isPowerOf2_64(*step) && *step <= laneCount;
  group.combiners.resize(loop->getNumResults());
  if (!isSmallStep) {
    ThreadGroup workgroup = group;
    workgroup.isWorkgroup = true;
    if (succeeded(
            checkSelectedGroup(loop, analysis, kernel, launch, workgroup))) {
      group = std::move(workgroup);
      return success();
    }
  }
  // Such lanes execute no collective, so they may be half of a wave of 64.
  group.size = isSmallStep ? *step : std::min(laneCount, 32U);
  return checkSelectedGroup(loop, analysis, kernel, launch, group);
}

LogicalResult vectorization::checkGroupLegality(Operation *loop,
                                                UniformityAnalysis &analysis,
                                                unsigned subgroupSize,
                                                ThreadGroup &group) {
  FunctionInfo *kernel = analysis.getCallGraph().getFunctionInfo(loop);
  if (!kernel || !isKernel(kernel->op))
    return group.reject("it is in a device function, not in a kernel, so its "
                        "threads are unknown");
  LaunchConfig launch =
      getDeclaredLaunchConfig(kernel->op, /*exactSizesOnly=*/true);
  if (!subgroupSize)
    subgroupSize = launch.subgroupSize;
  bool isSubgroupSizeAssumed = !subgroupSize;
  if (isSubgroupSizeAssumed) {
    auto steps = cast<LoopLikeOpInterface>(loop).getLoopSteps();
    subgroupSize = isConstantIntValue(steps->front(), 64) ? 64 : 32;
  }
  unsigned threadCount = launch.getThreadCount();
  // A small block does not fill its subgroup.
  unsigned laneCount = launch.block && llvm::isPowerOf2_32(threadCount)
                           ? std::min(threadCount, subgroupSize)
                           : subgroupSize;
  if (group.allowsWrites && loop->use_empty()) {
    assert(!isSubgroupSizeAssumed && "a kernel pass knows its target");
    return selectGroupByStep(loop, analysis, *kernel, launch, laneCount, group);
  }
  if (failed(matchReductionUsers(loop, laneCount, group)))
    return failure();
  if (isSubgroupSizeAssumed && !group.isWorkgroup)
    group.assumedSubgroupSize = subgroupSize;
  return checkSelectedGroup(loop, analysis, *kernel, launch, group);
}
