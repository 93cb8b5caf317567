//===- IterationSpace.cpp - A grid as a parallel loop nest ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// If a kernel uses a block ID and a thread ID only as `block * size + thread`,
// they form one axis. Otherwise each is an axis of its own.

#include "IterationSpace.h"
#include "../Utils/Conditions.h"
#include "../Utils/ElementAccess.h"
#include "../Utils/SimplifyKernel.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LinearIndex.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::reblocking;

//===----------------------------------------------------------------------===//
// The axes of the launch
//===----------------------------------------------------------------------===//

Value IterationSpace::createPlaceholder() {
  auto builder = OpBuilder::atBlockBegin(&kernel.front());
  return UnrealizedConversionCastOp::create(
             builder, kernel.getLoc(), builder.getIndexType(), ValueRange())
      .getResult(0);
}

void IterationSpace::addAxis(const Axis &axis) {
  Value index = axis.index;
  const LaunchExpr &extent = axis.extent;
  // A launch rarely repeats the same work along an axis that the kernel
  // ignores.
  if (extent == 1 || (index.use_empty() && !extent.getConstant())) {
    context.requireCondition(extent.isEqual(1));
    IntegerBuilder builder(index.getDefiningOp());
    index.replaceAllUsesWith(builder.createConstantLike(index, 0));
    index.getDefiningOp()->erase();
    return;
  }
  // An index then has the same value in every integer type of 32 bits or more.
  context.requireCondition(extent.isAtMost(INT32_MAX));
  axes.push_back(axis);
}

/// Replaces each op of type `OpTy` for `axis` with the result of `getValue`.
template <typename OpTy>
static void replaceLaunchOps(Operation *kernel, unsigned axis,
                             function_ref<Value(Operation *)> getValue) {
  kernel->walk([&](OpTy op) {
    if (unsigned(op.getDimension()) != axis)
      return;
    op.replaceAllUsesWith(getValue(op));
    op.erase();
  });
}

/// Returns the `index` that `value` is, or truncates to i32.
static Value stripIndexTruncation(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
                 isLinearOp(op)
             ? op->getOperand(0)
             : value;
}

/// Replaces each `block * scale + thread` with `globalId`, if the two have no
/// other use. Otherwise it changes nothing.
static bool mergeIds(Value block, uint64_t scale, Value thread,
                     Value globalId) {
  llvm::SetVector<Value> linearValues;
  linearValues.insert(block);
  linearValues.insert(thread);
  SmallVector<std::pair<OpOperand *, LinearIndex>> rewrites;
  for (size_t position = 0; position < linearValues.size(); ++position)
    for (OpOperand &use : linearValues[position].getUses())
      if (isLinearOp(use.getOwner()))
        linearValues.insert(use.getOwner()->getResult(0));
      else
        rewrites.emplace_back(&use, expandLinearIndex(use.get()));
  for (auto &[use, index] : rewrites) {
    uint64_t coefficient = getCoefficient(index, thread);
    if (getCoefficient(index, block) != coefficient * scale)
      return false;
    llvm::erase_if(index.terms, [&](const auto &term) {
      return term.variable == block || term.variable == thread;
    });
    if (llvm::any_of(index.getVariables(), [&](Value variable) {
          return linearValues.contains(variable);
        }))
      return false;
    if (coefficient)
      index.addTerm(globalId, coefficient);
  }
  for (auto &[use, index] : rewrites) {
    IntegerBuilder builder(use->getOwner());
    use->set(emitLinearIndex(builder, index, use->get().getType()));
  }
  return true;
}

/// Replaces each product of `block` and a gpu.block_dim for `axis` with
/// `start`.
static void replaceBlockStarts(Operation *kernel, unsigned axis, Value block,
                               Value start) {
  kernel->walk([&](arith::MulIOp product) {
    Value lhs = stripIndexTruncation(product.getLhs());
    Value rhs = stripIndexTruncation(product.getRhs());
    auto size = (lhs == block ? rhs : lhs).getDefiningOp<gpu::BlockDimOp>();
    if ((lhs != block && rhs != block) || !size ||
        unsigned(size.getDimension()) != axis)
      return;
    IntegerBuilder builder(product);
    product.replaceAllUsesWith(builder.createIntCast(start, product.getType()));
  });
  simplifyKernel(kernel);
}

void IterationSpace::addLaunchAxes(unsigned launchAxis) {
  LaunchExpr blockCount = context.getLaunchGrid()[launchAxis];
  LaunchExpr blockSize = context.getLaunchBlock()[launchAxis];
  Value block = createPlaceholder(), thread = createPlaceholder();
  replaceLaunchOps<gpu::BlockIdOp>(kernel, launchAxis,
                                   [&](Operation *) { return block; });
  replaceLaunchOps<gpu::ThreadIdOp>(kernel, launchAxis,
                                    [&](Operation *) { return thread; });
  Value globalId = createPlaceholder();
  bool isMerged = false;
  if (blockSize == 1 || blockCount == 1) {
    (blockSize == 1 ? block : thread).replaceAllUsesWith(globalId);
    isMerged = (blockSize == 1 ? thread : block).use_empty();
    if (!isMerged)
      globalId.replaceAllUsesWith(blockSize == 1 ? block : thread);
  } else if (std::optional<uint64_t> scale = blockSize.getConstant()) {
    isMerged = mergeIds(block, *scale, thread, globalId);
  } else {
    Value start = createPlaceholder();
    replaceBlockStarts(kernel, launchAxis, block, start);
    isMerged = block.use_empty() && mergeIds(start, 1, thread, globalId);
    IntegerBuilder builder(kernel.getLoc(), OpBuilder(kernel.getContext()));
    builder.setInsertionPointAfterValue(block);
    if (!isMerged && !start.use_empty())
      start.replaceAllUsesWith(builder.createMul(
          block, context.materializeExpr(builder, blockSize, block.getType())));
  }
  simplifyKernel(kernel);
  bool spansLanes = launchAxis == 0 && blockSize != 1;
  if (isMerged)
    return addAxis({globalId, blockCount * blockSize, launchAxis, spansLanes});
  addAxis({thread, blockSize, std::nullopt, spansLanes});
  addAxis({block, blockCount});
}

IterationSpace::IterationSpace(KernelContext &context)
    : context(context), kernel(context.getKernel()) {
  for (unsigned axis : llvm::seq(3U)) {
    addLaunchAxes(axis);
    auto materialize = [&](Operation *op) {
      ImplicitLocOpBuilder builder(op->getLoc(), op);
      return context.materializeExpr(builder,
                                     *context.matchLaunchExpr(op->getResult(0)),
                                     builder.getIndexType());
    };
    replaceLaunchOps<gpu::GridDimOp>(kernel, axis, materialize);
    replaceLaunchOps<gpu::BlockDimOp>(kernel, axis, materialize);
  }
  simplifyKernel(kernel);
}

Axis *IterationSpace::findAxis(Value index) {
  Axis *axis = llvm::find_if(
      axes, [&](const Axis &candidate) { return candidate.index == index; });
  return axis == axes.end() ? nullptr : axis;
}

//===----------------------------------------------------------------------===//
// Guards and loops
//===----------------------------------------------------------------------===//

/// Returns `value` if it is not negative as a signed integer, and otherwise 0.
static LaunchExpr clampToNonNegative(const LaunchExpr &value) {
  if (value.getKind() == LaunchExpr::Kind::Size)
    return value;
  return value & ((value >> 63) - 1);
}

/// Absorbs `condition`, a conjunct of a guard, if it is `index < bound`.
bool IterationSpace::absorbConjunct(Value condition) {
  ScalarOp op = ScalarOp::match(condition);
  if (op.opcode != Opcode::ICmp)
    return false;
  if (llvm::ICmpInst::isGT(op.predicate))
    std::swap(op.operands[0], op.operands[1]);
  else if (!llvm::ICmpInst::isLT(op.predicate))
    return false;
  Axis *axis = findAxis(stripIndexTruncation(op.operands[0]));
  std::optional<LaunchExpr> bound = context.matchLaunchExpr(op.operands[1]);
  if (!axis || !bound)
    return false;
  axis->extent =
      LaunchExpr::get(LaunchExpr::Kind::Min,
                      {axis->extent, llvm::ICmpInst::isSigned(op.predicate)
                                         ? clampToNonNegative(*bound)
                                         : *bound});
  IntegerBuilder builder(condition.getDefiningOp());
  condition.replaceAllUsesWith(builder.createConstantLike(condition, 1));
  return true;
}

/// Returns the condition under which no two iterations of `loop` access one
/// element unless both read it, or nothing if that is not known.
static std::optional<LaunchExpr>
getIndependenceCondition(scf::ForOp loop, const KernelContext &context) {
  llvm::SetVector<Value> accessed;
  /// The dimensions that every access indexes with the induction variable.
  DenseMap<Value, uint64_t> separatingDimensions;
  llvm::SetVector<Value> written;
  auto addAccess = [&](Value memref, ValueRange indices) {
    uint64_t dimensions = 0;
    for (auto [dimension, index] : llvm::enumerate(indices.take_front(64)))
      dimensions |= uint64_t(index == loop.getInductionVar()) << dimension;
    accessed.insert(memref);
    separatingDimensions.try_emplace(memref, dimensions).first->second &=
        dimensions;
  };
  WalkResult walk = loop.getBody()->walk([&](Operation *op) {
    if (std::optional<ElementAccess> access = ElementAccess::match(op);
        access && !access->isAtomic()) {
      addAccess(access->memref, access->indices);
      if (!access->isLoad())
        written.insert(access->memref);
    } else if (!op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
               !isMemoryEffectFree(op)) {
      return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return std::nullopt;
  LaunchExpr condition = 1;
  for (Value memref : written) {
    if (!separatingDimensions[memref] || !context.getAddress(memref) ||
        !cast<MemRefType>(memref.getType()).getLayout().isIdentity())
      return std::nullopt;
    for (Value other : accessed) {
      std::optional<LaunchExpr> isDisjoint =
          other == memref ? 1 : context.getDisjointCondition(memref, other);
      if (!isDisjoint)
        return std::nullopt;
      condition = condition & *isDisjoint;
    }
  }
  return condition;
}

bool IterationSpace::absorbLoop(scf::ForOp loop) {
  std::optional<LaunchExpr> bound =
      context.matchLaunchExpr(loop.getUpperBound());
  if (loop.getNumResults() || !bound || loop.getUnsignedCmp() ||
      !loop.getInductionVar().getType().isIndex() ||
      !isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      llvm::any_of(axes, [&](const Axis &axis) {
        return !getAccessPattern(kernel, axis).hasStridedAccess;
      }))
    return false;
  std::optional<LaunchExpr> isIndependent =
      getIndependenceCondition(loop, context);
  if (!isIndependent)
    return false;
  context.requireCondition(*isIndependent);
  Value index = createPlaceholder();
  IRRewriter rewriter(loop);
  rewriter.eraseOp(loop.getBody()->getTerminator());
  rewriter.inlineBlockBefore(loop.getBody(), loop, index);
  rewriter.eraseOp(loop);
  LaunchExpr extent = clampToNonNegative(*bound);
  context.requireCondition(extent.isAtMost(INT32_MAX));
  axes.push_back({index, extent});
  return true;
}

Operation *reblocking::findOnlyOpWithEffect(FunctionOpInterface kernel) {
  auto effects = llvm::make_filter_range(
      kernel.front().without_terminator(),
      [](Operation &op) { return !isMemoryEffectFree(&op); });
  return llvm::hasSingleElement(effects) ? &*effects.begin() : nullptr;
}

void IterationSpace::absorbGuardsAndLoops() {
  auto absorbOnlyEffect = [&] {
    Operation *op = findOnlyOpWithEffect(kernel);
    if (auto loop = dyn_cast_if_present<scf::ForOp>(op))
      return absorbLoop(loop);
    auto guard = dyn_cast_if_present<scf::IfOp>(op);
    if (!guard || guard.getNumResults() != 0 ||
        (guard.elseBlock() && !llvm::hasSingleElement(*guard.elseBlock())))
      return false;
    bool isAbsorbed = false;
    for (Value conjunct : collectConjuncts(guard.getCondition()))
      isAbsorbed |= absorbConjunct(conjunct);
    return isAbsorbed;
  };
  while (absorbOnlyEffect())
    simplifyKernel(kernel);
}

//===----------------------------------------------------------------------===//
// Merging axes
//===----------------------------------------------------------------------===//

Value IterationSpace::flattenAxes(Axis outer, Axis inner) {
  Value index = createPlaceholder();
  IntegerBuilder builder(index.getDefiningOp());
  builder.setInsertionPointAfterValue(index);
  if (!outer.index.use_empty() || !inner.index.use_empty()) {
    // With an extent of 0, no thread passes the guard around these divisions.
    Value divisor =
        context.materializeExpr(builder, inner.extent, index.getType());
    outer.index.replaceAllUsesWith(builder.createUDiv(index, divisor));
    inner.index.replaceAllUsesWith(builder.createURem(index, divisor));
  }
  LaunchExpr extent = outer.extent * inner.extent;
  context.requireCondition(extent.isAtMost(INT32_MAX));
  *findAxis(inner.index) = {index, extent};
  axes.erase(findAxis(outer.index));
  return index;
}

/// Returns a view of the parameter under `memref`, in which the last two
/// dimensions of `memref` are one.
static Value createCollapsedView(FunctionOpInterface kernel, Value memref) {
  int64_t rank = cast<MemRefType>(memref.getType()).getRank() - 1;
  if (auto view = memref.getDefiningOp<memref::CollapseShapeOp>())
    memref = view.getSrc();
  SmallVector<ReassociationIndices> groups(rank);
  for (int64_t dimension :
       llvm::seq(cast<MemRefType>(memref.getType()).getRank()))
    groups[std::min(dimension, rank - 1)].push_back(dimension);
  auto builder = OpBuilder::atBlockBegin(&kernel.front());
  return memref::CollapseShapeOp::create(builder, memref.getLoc(), memref,
                                         groups);
}

/// Returns whether `memref` is a contiguous parameter, or a result of
/// `createCollapsedView`.
static bool isCollapsible(Value memref, const KernelContext &context) {
  auto view = memref.getDefiningOp<memref::CollapseShapeOp>();
  return context.getAddress(memref) &&
         cast<MemRefType>(memref.getType()).getLayout().isIdentity() &&
         (!view || llvm::all_of(llvm::drop_end(view.getReassociationIndices()),
                                [](auto &group) { return group.size() == 1; }));
}

bool IterationSpace::collapseInto(const Axis &outer, const Axis &inner) {
  llvm::MapVector<Operation *, LaunchExpr> accesses;
  for (Operation *user : inner.index.getUsers()) {
    std::optional<ElementAccess> access = ElementAccess::match(user);
    if (!access || access->isAtomic() ||
        !isCollapsible(access->memref, context))
      continue;
    ValueRange indices = access->indices;
    size_t rank = indices.size();
    if (rank < 2 || indices[rank - 1] != inner.index ||
        indices[rank - 2] != outer.index)
      continue;
    LaunchExpr spansRow =
        context.getSize(access->memref, rank - 1)->isEqual(inner.extent);
    if (spansRow != 0)
      accesses.try_emplace(user, spansRow);
  }
  // Other uses cost a division, which is profitable only to fill a subgroup.
  bool hasOtherUses = outer.index.getNumUses() != accesses.size() ||
                      inner.index.getNumUses() != accesses.size();
  bool isShort = inner.extent.getConstant().value_or(UINT64_MAX) <
                     context.getSubgroupSize() &&
                 kernel.front().getOps<scf::ForOp>().empty();
  if (accesses.empty() || (hasOtherUses && !isShort))
    return false;

  Value flatIndex = createPlaceholder();
  for (auto &[op, spansRow] : accesses) {
    context.requireCondition(spansRow);
    ElementAccess access = *ElementAccess::match(op);
    SmallVector<Value> indices = access.indices.drop_back(2);
    indices.push_back(flatIndex);
    access.setAddress(createCollapsedView(kernel, access.memref), indices);
  }
  flatIndex.replaceAllUsesWith(flattenAxes(outer, inner));
  simplifyKernel(kernel);
  return true;
}

void IterationSpace::collapseAxes() {
  auto collapseOnePair = [&] {
    for (const Axis &outer : axes)
      for (const Axis &inner : axes)
        if (&outer != &inner && collapseInto(outer, inner))
          return true;
    return false;
  };
  while (collapseOnePair()) {
  }
}
