//===- UnmergeHandles.cpp - Rematerialises shader handles -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decomposes each select or phi of handles into a *tag*, which is the ID of its
// handle chain, and the indices of each chain that it may have. Each access
// then rebuilds its handle from those.
//
//   %a = handlefrombinding(%i)
//   %b = handlefrombinding(%j)           %k = llvm.select %c, %i, %j
//   %h = llvm.select %c, %a, %b   ==>    %h = handlefrombinding(%k)
//   access %h                            access %h
//
// With several chains, a branch on the tag selects a copy of the access.

#include "GpuSafe/Transforms/Resources/UnmergeHandles.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "HandleChainAnalysis.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::handles;

GPUSAFE_STATISTIC(numRematerializedHandles, "resources",
                  "Number of handles rematerialized at an access");

namespace {
/// The values that replace a merged handle.
struct DecomposedHandle {
  /// The ID of the handle's chain, or null if it has only one.
  Value tag = nullptr;
  /// The indices of each chain, from the binding to the last view.
  SmallVector<SmallVector<Value, 2>, 0> indices;
};

class HandleUnmerger {
public:
  HandleUnmerger(Operation *root, HandleChainAnalysis &analysis)
      : root(root), builder(root->getContext()), values(analysis.values) {}
  void run();

private:
  Value createConstant(Type type, int64_t number, Location loc);
  Value getTag(Value value);
  SmallVector<Value, 2> getIndices(Value value, const HandleChain *chain);
  SmallVector<Value> getIncomingComponents(Value incoming, Value merge);
  void declareMerge(Value value, const HandleChainSet &chainSet);
  void defineMerge(Value value);
  Value materializeChain(const HandleChain *chain, ArrayRef<Value> indices,
                         Location loc);
  void rematerializeAtUse(OpOperand &use);
  void eraseUnused(llvm::SetVector<Value> live);

  Operation *root;
  OpBuilder builder;
  llvm::MapVector<Value, HandleChainSet> &values;
  DenseMap<Value, DecomposedHandle> merges;
  SmallVector<Operation *> worklist;
};
} // namespace

static bool isResourceAccess(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<LLVM::LoadOp, LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp,
          LLVM::CallIntrinsicOp, LLVM::MemcpyOp, LLVM::MemsetOp>(op))
    return !isShaderView(op);
  return isa<LLVM::StoreOp>(op)
             ? use.getOperandNumber() == 1
             : getInstructionName(op).contains(".resource.") &&
                   !isShaderView(op);
}

Value HandleUnmerger::createConstant(Type type, int64_t number, Location loc) {
  return LLVM::ConstantOp::create(builder, loc, type, number);
}

/// Returns an i32 that holds the ID of the chain of `value` at run time.
Value HandleUnmerger::getTag(Value value) {
  const HandleChainSet &chainSet = values[value];
  if (chainSet.chains.size() == 1)
    return createConstant(builder.getI32Type(), chainSet.chains[0]->id,
                          value.getLoc());
  if (isHandleMerge(value))
    return merges[value].tag;
  Value baseTag = getTag(value.getDefiningOp()->getOperand(0));
  Value tag;
  for (const HandleChain *chain : chainSet.chains) {
    Location loc = value.getLoc();
    Value chainTag = createConstant(baseTag.getType(), chain->id, loc);
    tag = !tag ? chainTag
               : LLVM::SelectOp::create(
                     builder, loc,
                     LLVM::ICmpOp::create(
                         builder, loc, LLVM::ICmpPredicate::eq, baseTag,
                         createConstant(baseTag.getType(), chain->parent->id,
                                        loc)),
                     chainTag, tag);
  }
  return tag;
}

/// Returns the indices that `value` has if `chain` defines it.
SmallVector<Value, 2> HandleUnmerger::getIndices(Value value,
                                                 const HandleChain *chain) {
  const HandleChainSet &chainSet = values[value];
  assert(llvm::is_contained(chainSet.chains, chain) &&
         "expected a chain of the value");
  if (isHandleMerge(value))
    return merges[value]
        .indices[llvm::find(chainSet.chains, chain) - chainSet.chains.begin()];
  Operation *op = value.getDefiningOp();
  SmallVector<Value, 2> indices;
  if (chain->parent)
    indices = getIndices(op->getOperand(0), chain->parent);
  for (OpOperand &use : getIndexOperands(op))
    indices.push_back(use.get());
  return indices;
}

/// Returns the values that the input `incoming` contributes to the tag and
/// indices of `merge`. The indices of a chain that `incoming` lacks are never
/// read, and are zero.
SmallVector<Value> HandleUnmerger::getIncomingComponents(Value incoming,
                                                         Value merge) {
  const DecomposedHandle &merged = merges[merge];
  const auto *found = values.find(incoming);
  ArrayRef<const HandleChain *> incomingChains =
      found == values.end() ? ArrayRef<const HandleChain *>()
                            : found->second.chains;
  SmallVector<Value> components;
  if (merged.tag)
    components.push_back(
        incomingChains.empty()
            ? createConstant(merged.tag.getType(), 0, incoming.getLoc())
            : getTag(incoming));
  for (auto [chain, indices] :
       llvm::zip(values[merge].chains, merged.indices)) {
    if (llvm::is_contained(incomingChains, chain))
      components.append(getIndices(incoming, chain));
    else
      for (Value index : indices)
        components.push_back(
            createConstant(index.getType(), 0, incoming.getLoc()));
  }
  return components;
}

/// Creates the block arguments or selects for the components of the merge
/// `value`. Merges may form cycles, so `defineMerge` sets their inputs later.
void HandleUnmerger::declareMerge(Value value, const HandleChainSet &chainSet) {
  auto createComponent = [&](Type type) -> Value {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return argument.getOwner()->addArgument(type, value.getLoc());
    builder.setInsertionPoint(value.getDefiningOp());
    return LLVM::SelectOp::create(builder, value.getLoc(), type,
                                  value.getDefiningOp()->getOperand(0), value,
                                  value);
  };
  DecomposedHandle &components = merges[value];
  if (chainSet.chains.size() > 1)
    components.tag = createComponent(builder.getI32Type());
  for (const HandleChain *chain : chainSet.chains) {
    SmallVector<Type> types;
    for (; chain; chain = chain->parent)
      for (OpOperand &use :
           llvm::reverse(getIndexOperands(chain->representative)))
        types.push_back(use.get().getType());
    components.indices.push_back(
        llvm::map_to_vector<2>(llvm::reverse(types), createComponent));
  }
}

void HandleUnmerger::defineMerge(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    for (BlockOperand &edge : argument.getOwner()->getUses()) {
      builder.setInsertionPoint(edge.getOwner());
      SmallVector<Value> components =
          getIncomingComponents(getIncomingValue(argument, edge), value);
      cast<BranchOpInterface>(edge.getOwner())
          .getSuccessorOperands(edge.getOperandNumber())
          .append(components);
    }
    return;
  }
  SmallVector<Value> selects;
  const DecomposedHandle &components = merges[value];
  if (components.tag)
    selects.push_back(components.tag);
  for (ArrayRef<Value> indices : components.indices)
    llvm::append_range(selects, indices);
  if (selects.empty())
    return;
  builder.setInsertionPoint(selects.front().getDefiningOp());
  for (unsigned side : {1, 2})
    for (auto [select, component] : llvm::zip_equal(
             selects, getIncomingComponents(
                          value.getDefiningOp()->getOperand(side), value)))
      select.getDefiningOp()->setOperand(side, component);
}

Value HandleUnmerger::materializeChain(const HandleChain *chain,
                                       ArrayRef<Value> indices, Location loc) {
  if (isa<LLVM::AllocaOp>(chain->representative))
    return chain->representative->getResult(0);
  size_t count = getIndexOperands(chain->representative).size();
  Value base = chain->parent ? materializeChain(chain->parent,
                                                indices.drop_back(count), loc)
                             : nullptr;
  Operation *op = chain->representative->clone();
  op->setLoc(loc);
  if (base)
    op->setOperand(0, base);
  for (auto [use, index] :
       llvm::zip_equal(getIndexOperands(op), indices.take_back(count)))
    use.set(index);
  for (OpOperand &use : op->getOpOperands())
    if (isChainConstant(use))
      use.set(builder.clone(*use.get().getDefiningOp())->getResult(0));
  return builder.insert(op)->getResult(0);
}

void HandleUnmerger::rematerializeAtUse(OpOperand &use) {
  Value value = use.get();
  Operation *access = use.getOwner();
  Location loc = access->getLoc();
  ArrayRef<const HandleChain *> chains = values[value].chains;
  GPUSAFE_DEBUG("resources") << "rematerializing " << values[value] << " for '"
                             << access->getName() << "' at " << loc;
  ++numRematerializedHandles;
  builder.setInsertionPoint(access);
  if (chains.size() == 1)
    return use.set(
        materializeChain(chains[0], getIndices(value, chains[0]), loc));

  Value tag = getTag(value);
  Block *head = access->getBlock();
  Block *continuation = splitBlockBefore(access);
  for (OpResult result : access->getResults())
    result.replaceAllUsesWith(continuation->addArgument(result.getType(), loc));
  for (const HandleChain *chain : chains) {
    if (chain != chains.back()) {
      Block *arm = builder.createBlock(continuation);
      Block *next = builder.createBlock(continuation);
      builder.setInsertionPointToEnd(head);
      LLVM::CondBrOp::create(
          builder, loc,
          LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::eq, tag,
                               createConstant(tag.getType(), chain->id, loc)),
          arm, next);
      head = next;
      builder.setInsertionPointToEnd(arm);
    } else {
      builder.setInsertionPointToEnd(head);
    }
    Value handle = materializeChain(chain, getIndices(value, chain), loc);
    Operation *copy = builder.clone(*access);
    copy->setOperand(use.getOperandNumber(), handle);
    worklist.push_back(copy);
    LLVM::BrOp::create(builder, loc, copy->getResults(), continuation);
  }
  access->erase();
}

/// Erases the handles that only other dead handles use. Those in `live` are
/// kept.
void HandleUnmerger::eraseUnused(llvm::SetVector<Value> live) {
  for (Value value : llvm::make_first_range(values))
    if (llvm::any_of(value.getUses(), [&](OpOperand &use) {
          return !values.contains(getForwardedValue(use));
        }))
      live.insert(value);
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds values.
  for (size_t i = 0; i < live.size(); ++i) {
    if (Value value = live[i]; values.contains(value) && isHandleMerge(value))
      live.insert_range(getMergeInputs(value));
    else if (values.contains(value) && isHandleView(value.getDefiningOp()))
      live.insert(value.getDefiningOp()->getOperand(0));
  }
  auto dead =
      llvm::filter_to_vector(llvm::make_first_range(values), [&](Value value) {
        return !live.contains(value);
      });
  for (Value value : dead)
    value.dropAllUses();
  for (Value value : dead) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument) {
      value.getDefiningOp()->erase();
      continue;
    }
    for (BlockOperand &edge : argument.getOwner()->getUses())
      cast<BranchOpInterface>(edge.getOwner())
          .getSuccessorOperands(edge.getOperandNumber())
          .erase(argument.getArgNumber());
    argument.getOwner()->eraseArgument(argument.getArgNumber());
  }
}

/// Returns whether the whole chain of `value` is in `block`, apart from a
/// variable at its root.
static bool isMaterializedIn(Value value, Block *block) {
  while (isHandleView(value.getDefiningOp()) && value.getParentBlock() == block)
    value = value.getDefiningOp()->getOperand(0);
  return isa_and_present<LLVM::AddressOfOp, LLVM::AllocaOp>(
             value.getDefiningOp()) ||
         (isShaderBinding(value.getDefiningOp()) &&
          value.getParentBlock() == block);
}

void HandleUnmerger::run() {
  llvm::SetVector<Value> unused;
  for (auto &[value, chainSet] : values) {
    if (value.use_empty() && !isHandleMerge(value))
      unused.insert(value);
    if (isHandleMerge(value))
      declareMerge(value, chainSet);
  }
  for (auto &[value, chainSet] : values)
    if (isHandleMerge(value) && !chainSet.chains.empty())
      defineMerge(value);

  // Ops are visited last to first, so that splitting a block moves few ops.
  root->walk([&](Operation *op) { worklist.push_back(op); });
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val();
    for (OpOperand &use : op->getOpOperands()) {
      const auto *found = values.find(use.get());
      size_t count = found == values.end() ? 0 : found->second.chains.size();
      if (!count || !isResourceAccess(use) ||
          isMaterializedIn(use.get(), op->getBlock()) ||
          (count > 1 && op->getParentOp()->hasTrait<OpTrait::SingleBlock>()))
        continue;
      rematerializeAtUse(use);
      if (count > 1)
        break;
    }
  }
  eraseUnused(std::move(unused));
}

void gpusafe::unmergeHandles(Operation *root, bool allowBranches) {
  HandleChainAnalysis analysis(root, allowBranches);
  if (!analysis.values.empty())
    HandleUnmerger(root, analysis).run();
}
