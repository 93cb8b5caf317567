//===- AtomicAnalysis.cpp - When an atomic may be delayed -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "AtomicAnalysis.h"
#include "../Utils/ElementAccess.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

bool atomics::hasAtomicReduction(Operation *kernel) {
  return kernel
      ->walk([](Operation *op) {
        return AtomicReduction::match(op) ? WalkResult::interrupt()
                                          : WalkResult::advance();
      })
      .wasInterrupted();
}

bool atomics::readsMemory(Operation *op) {
  // AMD's launch sizes are in constant memory.
  return hasEffect<MemoryEffects::Read>(op) &&
         llvm::any_of(op->getOperandTypes(), [](Type type) {
           return isAddressType(type) &&
                  MemoryLocation::getSpace(type) != MemoryLocation::Constant;
         });
}

SmallVector<Value> atomics::getAddressOperands(const AtomicReduction &atomic) {
  SmallVector<Value> operands = {atomic.getBase()};
  llvm::append_range(operands, atomic.getIndices());
  return operands;
}

bool atomics::areEquivalentValues(Value lhs, Value rhs, unsigned depth) {
  if (lhs == rhs)
    return true;
  Operation *lhsOp = lhs.getDefiningOp(), *rhsOp = rhs.getDefiningOp();
  Opcode opcode = ScalarOp::match(lhs).opcode;
  if (!lhsOp || !rhsOp || depth == 0 || opcode == Opcode::Freeze ||
      (opcode == Opcode::Unknown &&
       !isa<LLVM::GEPOp, LLVM::AddrSpaceCastOp, LLVM::AddressOfOp,
            memref::GetGlobalOp>(lhsOp)))
    return false;
  return OperationEquivalence::isEquivalentTo(
      lhsOp, rhsOp,
      [&](Value lhsOperand, Value rhsOperand) {
        return success(areEquivalentValues(lhsOperand, rhsOperand, depth - 1));
      },
      nullptr,
      OperationEquivalence::IgnoreLocations |
          OperationEquivalence::IgnoreDiscardableAttrs);
}

void atomics::addToAddressGroup(SmallVectorImpl<AtomicGroup> &groups,
                                const AtomicReduction &atomic) {
  for (AtomicGroup &group : groups)
    if (atomic.hasSameOperation(group.front()) &&
        llvm::equal(
            getAddressOperands(atomic), getAddressOperands(group.front()),
            [](Value lhs, Value rhs) { return areEquivalentValues(lhs, rhs); }))
      return group.push_back(atomic);
  groups.push_back({atomic});
}

//===----------------------------------------------------------------------===//
// The scan of the kernel
//===----------------------------------------------------------------------===//

AtomicAnalysis::AtomicAnalysis(KernelContext &context)
    : context(context), kernel(context.getKernel()),
      uniformity(context.getKernel(), context.getSubgroupSize()),
      aliases(uniformity.getCallGraph()) {
  Region &body = kernel->getRegion(0);
  for (Value argument : body.getArguments())
    if (isInWorkgroupMemory(argument.getType()))
      workgroupBuffers.push_back(argument);
  body.walk<WalkOrder::PreOrder>([&](Operation *op) { recordOp(op); });
}

/// Returns whether `op` is in a loop whose trip count is not known at its
/// start.
static bool isInUncountedLoop(Operation *op, KernelUniformity &uniformity) {
  for (; op->getParentOp() != uniformity.getKernel(); op = op->getParentOp())
    if (isa<scf::WhileOp>(op->getParentOp()) ||
        !op->getParentRegion()->hasOneBlock())
      return true;
  unsigned node = uniformity.getCfg().getNode(op->getBlock());
  return node != noNode && uniformity.getCfg().getCycle(node);
}

void AtomicAnalysis::recordOp(Operation *op) {
  using enum LaneOpKind;
  if (op->getNumResults() == 1 &&
      isInWorkgroupMemory(op->getResult(0).getType()) &&
      !isa<ViewLikeOpInterface, LLVM::GEPOp, LLVM::AddrSpaceCastOp>(op))
    workgroupBuffers.push_back(op->getResult(0));
  if (std::optional<AtomicReduction> atomic = AtomicReduction::match(op))
    atomics.push_back(*atomic);
  if (isa<ReconvergeOp, ConvergentOp, gpu::PrintfOp>(op))
    return;

  std::optional<LaneOpSummary> known =
      uniformity.getCallGraph().getLaneOpSummary(op);
  LaneOpSummary summary = known.value_or(LaneOpSummary());
  bool isExchange = (summary.kind >= Shuffle && summary.kind <= Vote) ||
                    isa<gpu::AllReduceOp, gpu::SubgroupReduceOp>(op);
  if (summary.isCollective)
    collectives.emplace_back(op, summary);
  if (summary.isCollective && !isExchange)
    barriers.push_back(op);
  if (isExchange || summary.kind == Barrier || summary.kind == Trap ||
      op->getName().getStringRef() == "cf.assert")
    return;

  // A loop that reads an atomic's result may wait for a delayed update.
  bool isRelaxed = isRelaxedAtomic(op) &&
                   (op->use_empty() || !isInUncountedLoop(op, uniformity));
  bool mayOrder =
      llvm::is_contained(
          {Unknown, GridArrival, VolatileOrAtomicLoad, Atomic, Fence, Exit},
          summary.kind) &&
      !isRelaxed;
  if (auto store = dyn_cast<LLVM::StoreOp>(op))
    mayOrder = store.getVolatile_() ||
               store.getOrdering() != LLVM::AtomicOrdering::not_atomic;
  // The operands of assembly do not show what it accesses.
  if (mayOrder || isa<LLVM::InlineAsmOp>(op))
    return accesses.push_back({op, nullptr});
  if (isa<RegionBranchOpInterface, BranchOpInterface>(op) ||
      op->hasTrait<OpTrait::IsTerminator>() || isMemoryEffectFree(op))
    return;
  if (!known && !isa<MemoryEffectOpInterface>(op) &&
      !op->getName().getStringRef().starts_with("llvm.intr."))
    return accesses.push_back({op, nullptr});
  for (Value operand : op->getOperands())
    if (isAddressType(getElementTypeOrSelf(operand)) ||
        isAddressType(operand.getType()))
      accesses.push_back({op, operand});
}

MemoryLocation::Space AtomicAnalysis::getSpace(const AtomicReduction &atomic) {
  return aliases.getLocation(atomic.getBase()).space;
}

bool AtomicAnalysis::isAddressUniform(const AtomicReduction &atomic,
                                      Uniformity level) {
  // Equal private addresses of two threads name different memory.
  MemoryLocation::Space space = getSpace(atomic);
  return (space == MemoryLocation::Global ||
          space == MemoryLocation::Workgroup) &&
         llvm::all_of(getAddressOperands(atomic), [&](Value operand) {
           return uniformity.isUniform(operand, atomic.op, level);
         });
}

LaneOpKind AtomicAnalysis::getLaneOpKind(Operation *op) {
  return uniformity.getCallGraph()
      .getLaneOpSummary(op)
      .value_or(LaneOpSummary())
      .kind;
}

//===----------------------------------------------------------------------===//
// Program order
//===----------------------------------------------------------------------===//

const BitVector &AtomicAnalysis::getReachableNodes(unsigned node) {
  auto [entry, isNew] = reachableNodes.try_emplace(node);
  if (!isNew)
    return entry->second;
  Cfg &cfg = uniformity.getCfg();
  BitVector &reachable = entry->second;
  reachable.resize(cfg.getNumNodes());
  SmallVector<unsigned> worklist = {node};
  while (!worklist.empty()) {
    for (unsigned successor : cfg.getSuccessors(worklist.pop_back_val())) {
      if (!reachable.test(successor))
        worklist.push_back(successor);
      reachable.set(successor);
    }
  }
  return reachable;
}

bool AtomicAnalysis::isInLoop(Operation *op) { return mayFollow(op, op); }

bool AtomicAnalysis::mayFollow(Operation *earlier, Operation *later) {
  for (;; earlier = earlier->getParentOp()) {
    Operation *parent = earlier->getParentOp();
    Operation *sibling = earlier->getBlock()->findAncestorOpInBlock(*later);
    if (sibling && earlier->isBeforeInBlock(sibling))
      return true;
    if (parent == kernel)
      break;
    // The parent may execute its regions again, unless it selects one.
    if (!isa<scf::IfOp, scf::IndexSwitchOp>(parent) &&
        parent->getName().getStringRef() != "affine.if" &&
        parent->isProperAncestor(later))
      return true;
  }
  Cfg &cfg = uniformity.getCfg();
  unsigned from = cfg.getNode(earlier->getBlock());
  unsigned to = cfg.getNode(
      kernel->getRegion(0).findAncestorBlockInRegion(*later->getBlock()));
  return from != noNode && to != noNode && getReachableNodes(from).test(to);
}

//===----------------------------------------------------------------------===//
// Delaying
//===----------------------------------------------------------------------===//

/// Returns whether `atomic` and `op`, which accesses `address`, use different
/// constant indices into one memref.
static bool haveDifferentConstantIndices(const AtomicReduction &atomic,
                                         Operation *op, Value address) {
  auto type = dyn_cast<MemRefType>(address.getType());
  std::optional<ElementAccess> access = ElementAccess::match(op);
  if (!type || !type.getLayout().isIdentity() || !access ||
      address != atomic.getBase())
    return false;
  return llvm::any_of(
      llvm::zip(access->indices, atomic.getIndices()), [](auto pair) {
        std::optional<APInt> lhs = getIntConstant(std::get<0>(pair));
        std::optional<APInt> rhs = getIntConstant(std::get<1>(pair));
        return lhs && rhs && lhs->getSExtValue() != rhs->getSExtValue();
      });
}

/// Returns a condition under which `atomic` and `access` may be reordered.
std::optional<LaunchExpr>
AtomicAnalysis::getIndependenceCondition(const AtomicReduction &atomic,
                                         const Access &access) {
  std::optional<AtomicReduction> other = AtomicReduction::match(access.op);
  bool commutes = other && other->isCombinable() &&
                  other->combiner.kind == atomic.combiner.kind &&
                  other->getType() == atomic.getType();
  if (commutes ||
      haveDifferentConstantIndices(atomic, access.op, access.address) ||
      !aliases.mayAlias(aliases.getLocation(atomic.getBase()),
                        aliases.getLocation(access.address)))
    return 1;
  if (!isa<MemRefType>(atomic.getBase().getType()) ||
      !isa<MemRefType>(access.address.getType()))
    return std::nullopt;
  return context.getDisjointCondition(atomic.getBase(), access.address);
}

DelayLegality
AtomicAnalysis::checkDelay(const AtomicGroup &group, Operation *scope,
                           function_ref<bool(Operation *)> staysOrdered) {
  auto isCrossed = [&](Operation *op) {
    return scope->isProperAncestor(op) &&
           llvm::any_of(group, [&](const AtomicReduction &atomic) {
             return mayFollow(atomic.op, op);
           });
  };
  // After a barrier, another thread may execute any op of the kernel.
  if (llvm::any_of(barriers, isCrossed))
    return checkDelayPastAllOps(group);
  return checkDelayPast(group, [&](Operation *op) {
    return isCrossed(op) && !(staysOrdered && staysOrdered(op));
  });
}

DelayLegality AtomicAnalysis::checkDelayPastAllOps(const AtomicGroup &group) {
  return checkDelayPast(group, [](Operation *) { return true; });
}

DelayLegality
AtomicAnalysis::checkDelayPast(const AtomicGroup &group,
                               function_ref<bool(Operation *)> isCrossed) {
  DelayLegality legality;
  SmallVector<LaunchExpr> conditions;
  for (const Access &access : accesses) {
    if (!isCrossed(access.op))
      continue;
    if (!access.address)
      return {"a later op may order memory, wait for another thread or access "
              "any address"};
    std::optional<LaunchExpr> condition =
        getIndependenceCondition(group.front(), access);
    if (!condition || condition->getConstant() == 0)
      return {"a later op may access the same address"};
    if (condition->getConstant() || llvm::is_contained(conditions, *condition))
      continue;
    legality.condition =
        conditions.empty() ? *condition : legality.condition & *condition;
    conditions.push_back(*condition);
  }
  return legality;
}

StringRef AtomicAnalysis::getEpilogueFailure() {
  if (uniformity.mayEndThread())
    return "a thread may end, or call a function that is not inlined";
  // In a CFG, code after the returns also moves the points of reconvergence.
  bool isStructured = kernel->getRegion(0).hasOneBlock();
  SmallVector<Operation *> subgroupOps, workgroupOps;
  for (auto [op, summary] : collectives) {
    bool isDeclaredUniform = isa<gpu::AllReduceOp, gpu::SubgroupReduceOp>(op) &&
                             summary.participation == Participation::All;
    if (isDeclaredUniform ||
        (isStructured && summary.scope == Scope::Subgroup &&
         summary.participation == Participation::Active))
      continue;
    (summary.scope == Scope::Subgroup ? subgroupOps : workgroupOps)
        .push_back(op);
  }
  if (!uniformity.isReachedByAll(subgroupOps, Uniformity::Subgroup) ||
      !uniformity.isReachedByAll(workgroupOps, Uniformity::Workgroup))
    return "some threads may skip a barrier or another collective";
  return "";
}

/// Returns the size of `buffer`, unless the launch determines it.
static std::optional<uint64_t>
getWorkgroupBufferSize(Value buffer, DeviceCallGraph &callGraph,
                       const DataLayout &layout) {
  if (auto type = dyn_cast<MemRefType>(buffer.getType())) {
    if (!type.hasStaticShape() || type.getNumElements() == 0 ||
        isKernelArgument(buffer) || !isSized(type.getElementType()))
      return std::nullopt;
    return type.getNumElements() * layout.getTypeSize(type.getElementType());
  }
  auto addressOf = buffer.getDefiningOp<LLVM::AddressOfOp>();
  auto global = dyn_cast_if_present<LLVM::GlobalOp>(
      addressOf
          ? callGraph.lookupSymbol(addressOf, addressOf.getGlobalNameAttr())
          : nullptr);
  if (!global || !isSized(global.getType()) ||
      layout.getTypeSize(global.getType()) == 0)
    return std::nullopt;
  return layout.getTypeSize(global.getType());
}

StringRef AtomicAnalysis::getWorkgroupMemoryFailure(uint64_t byteCount) {
  // NVIDIA allows 48 KiB. The rest is left for padding and for reductions.
  constexpr uint64_t maxStaticBytes = 44 << 10;
  DataLayout layout = DataLayout::closest(kernel);
  SmallVector<Value> counted;
  for (Value buffer : workgroupBuffers) {
    if (llvm::any_of(counted, [&](Value other) {
          return areEquivalentValues(buffer, other);
        }))
      continue;
    counted.push_back(buffer);
    std::optional<uint64_t> size =
        getWorkgroupBufferSize(buffer, uniformity.getCallGraph(), layout);
    if (!size)
      return "the launch may use all the workgroup memory";
    byteCount += *size;
  }
  return byteCount > maxStaticBytes ? "too little workgroup memory is free"
                                    : "";
}

bool AtomicAnalysis::hasIndependentSubgroups() {
  return workgroupBuffers.empty() && barriers.empty() &&
         !uniformity.mayEndThread() &&
         llvm::all_of(accesses, [](const Access &access) {
           return bool(access.address);
         });
}

//===----------------------------------------------------------------------===//
// Backward slices
//===----------------------------------------------------------------------===//

bool atomics::isAvailableAfter(Value value, Operation *scope) {
  Block *block = value.getParentBlock();
  return isa<FunctionOpInterface>(scope)
             ? block == &scope->getRegion(0).front()
             : !scope->isAncestor(block->getParentOp());
}

bool AtomicAnalysis::canRecomputeAfter(Value value, Operation *scope) {
  constexpr unsigned maxValueCount = 64;
  llvm::SmallSetVector<Value, 16> slice;
  slice.insert(value);
  for (size_t i = 0; i < slice.size(); ++i) {
    if (isAvailableAfter(slice[i], scope))
      continue;
    Operation *op = slice[i].getDefiningOp();
    if (!op || op->getNumRegions() || i >= maxValueCount ||
        isa<LLVM::FreezeOp, LLVM::InlineAsmOp>(op))
      return false;
    LaneOpSummary summary =
        uniformity.getCallGraph().getLaneOpSummary(op).value_or(
            LaneOpSummary());
    bool isIdOrSize = summary.kind >= LaneOpKind::ThreadId &&
                      summary.kind <= LaneOpKind::SubgroupCount;
    if (summary.isCollective ||
        (!isIdOrSize &&
         (summary.kind != LaneOpKind::None || !isMemoryEffectFree(op))))
      return false;
    slice.insert_range(op->getOperands());
  }
  return true;
}

bool AtomicAnalysis::dependsOn(Value value,
                               function_ref<bool(Operation *)> predicate) {
  llvm::SmallSetVector<Operation *, 16> slice;
  auto addDefinition = [&](Value operand) {
    if (Operation *op = operand.getDefiningOp())
      slice.insert(op);
  };
  addDefinition(value);
  for (size_t i = 0; i < slice.size(); ++i) {
    if (predicate(slice[i]))
      return true;
    llvm::for_each(slice[i]->getOperands(), addDefinition);
    for (Region &region : slice[i]->getRegions())
      slice.insert_range(llvm::make_pointer_range(region.getOps()));
  }
  return false;
}
