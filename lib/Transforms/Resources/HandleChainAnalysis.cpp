//===- HandleChainAnalysis.cpp - Definition chains of handles -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "HandleChainAnalysis.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::handles;

/// A pointer that a loop advances would have unboundedly many chains.
constexpr unsigned maxHandleChains = 16, maxHandleChainDepth = 8;

void HandleChainSet::print(raw_ostream &os) const {
  if (isUnknown) {
    os << "unknown";
    return;
  }
  os << "chains {";
  llvm::interleaveComma(chains, os,
                        [&](const HandleChain *chain) { os << chain->id; });
  os << '}';
}

bool handles::isHandleView(Operation *op) {
  return isa_and_present<LLVM::GEPOp>(op) || isShaderView(op);
}

static bool isSelectOp(Operation *op) {
  return ScalarOp::match(op->getResult(0)).opcode == Opcode::Select;
}

MutableArrayRef<OpOperand> handles::getIndexOperands(Operation *op) {
  if (!isHandleView(op))
    return getLookupIndices(op);
  return op->getOpOperands().drop_front().take_front(
      isa<LLVM::GEPOp>(op) ||
              isa<LLVM::LLVMPointerType>(op->getResult(0).getType())
          ? SIZE_MAX
          : 0);
}

bool handles::isChainConstant(OpOperand &use) {
  Operation *op = use.getOwner();
  return (use.getOperandNumber() || isShaderBinding(op)) &&
         !llvm::is_contained(llvm::make_pointer_range(getIndexOperands(op)),
                             &use);
}

SmallVector<Value, 2> handles::getMergeInputs(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return SmallVector<Value, 2>(
        value.getDefiningOp()->getOperands().drop_front());
  SmallVector<Value, 2> inputs;
  for (BlockOperand &edge : argument.getOwner()->getUses())
    inputs.push_back(getIncomingValue(argument, edge));
  return inputs;
}

bool handles::isHandleMerge(Value value) {
  return isa<BlockArgument>(value) || isSelectOp(value.getDefiningOp());
}

Value handles::getForwardedValue(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto branch = dyn_cast<BranchOpInterface>(op))
    return branch.getSuccessorBlockArgument(use.getOperandNumber())
        .value_or(nullptr);
  bool forwards =
      op->getNumResults() == 1 &&
      (isHandleView(op) ? use.getOperandNumber() == 0 : isSelectOp(op));
  return forwards ? op->getResult(0) : nullptr;
}

/// Returns the chain that extends `parent` by `op`, or null if it is too deep
/// or an operand that identifies it is not a constant.
const HandleChain *
HandleChainAnalysis::getOrCreateChain(Operation *op,
                                      const HandleChain *parent) {
  Builder builder(op);
  SmallVector<Attribute> key = {
      isa<LLVM::GEPOp, LLVM::AddressOfOp>(op)
          ? op->getPropertiesAsAttribute()
          : builder.getStringAttr(getInstructionName(op)),
      TypeAttr::get(builder.getFunctionType(op->getOperandTypes(),
                                            op->getResultTypes()))};
  if (isa<LLVM::AllocaOp>(op))
    key.push_back(builder.getIndexAttr(chains.size()));
  for (OpOperand &use :
       llvm::make_filter_range(op->getOpOperands(), isChainConstant)) {
    while (isNonUniformAnnotation(use.get().getDefiningOp()))
      use.set(use.get().getDefiningOp()->getOperand(0));
    Attribute constant;
    if (!matchPattern(use.get(), m_Constant(&constant)))
      return nullptr;
    key.push_back(constant);
  }
  unsigned depth = parent ? parent->depth + 1 : 0;
  if (depth > maxHandleChainDepth)
    return nullptr;
  const HandleChain *&chain =
      uniquedChains[{parent, builder.getArrayAttr(key)}];
  if (!chain)
    chain = &chains.emplace_back(
        HandleChain{op, parent, depth, unsigned(chains.size())});
  return chain;
}

void HandleChainAnalysis::collectHandles(Operation *root) {
  // Logical SPIR-V forbids selects and phis of pointers into variables too.
  bool hasLogicalPointers = getDeclaredTriple(root).isSPIRVLogical();
  root->walk([&](Operation *op) {
    bool isVariable =
        isa<LLVM::AddressOfOp>(op) ||
        (isa<LLVM::AllocaOp>(op) && op->getBlock()->isEntryBlock());
    if (!isShaderBinding(op) && !(hasLogicalPointers && isVariable))
      return;
    HandleChainSet &chainSet = values[op->getResult(0)];
    if (const HandleChain *chain = getOrCreateChain(op, nullptr))
      chainSet.chains = {chain};
    chainSet.isUnknown = chainSet.chains.empty();
  });
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds values.
  for (size_t i = 0; i < values.size(); ++i)
    for (OpOperand &use : Value((values.begin() + i)->first).getUses())
      if (Value forwarded = getForwardedValue(use))
        values.try_emplace(forwarded);
}

void HandleChainAnalysis::propagateChains(bool allowBranches) {
  auto isKnown = [&](Value input) {
    return input && (values.contains(input) ||
                     isa_and_present<LLVM::PoisonOp, LLVM::UndefOp>(
                         input.getDefiningOp()));
  };
  SmallVector<Value> worklist;
  for (auto &[value, chainSet] : values) {
    chainSet.isUnknown |=
        isHandleMerge(value) && !llvm::all_of(getMergeInputs(value), isKnown);
    worklist.push_back(value);
  }
  // A set grows at most once for each chain, so the iteration terminates.
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    const HandleChainSet from = values[value];
    for (OpOperand &use : value.getUses()) {
      Value forwarded = getForwardedValue(use);
      HandleChainSet *to = forwarded ? &values[forwarded] : nullptr;
      if (!to || to->isUnknown)
        continue;
      size_t oldSize = to->chains.size();
      for (const HandleChain *chain : from.chains) {
        chain = isHandleMerge(forwarded)
                    ? chain
                    : getOrCreateChain(use.getOwner(), chain);
        if (!llvm::is_contained(to->chains, chain))
          to->chains.push_back(chain);
      }
      to->isUnknown =
          from.isUnknown ||
          to->chains.size() > (allowBranches ? maxHandleChains : 1) ||
          llvm::is_contained(to->chains, nullptr);
      if (to->isUnknown)
        to->chains.clear();
      if (to->isUnknown || to->chains.size() != oldSize)
        worklist.push_back(forwarded);
    }
  }
}

HandleChainAnalysis::HandleChainAnalysis(Operation *root, bool allowBranches) {
  collectHandles(root);
  propagateChains(allowBranches);
  for (const auto &[value, chainSet] : values)
    if (isHandleMerge(value))
      GPUSAFE_DEBUG("resources")
          << "merged handle at " << value.getLoc() << ": " << chainSet;
}
