//===- VolatileAccesses.cpp - Classifies volatile accesses ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// VolatileAccesses.h describes the purpose of the classification.

#include "VolatileAccesses.h"
#include "GpuSafe/PTX/Import.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// What may take part in polling in a PTX kernel.
struct PollingInfo {
  void analyze(Operation *kernel);

  bool isAnalyzed = false;
  /// The backward slice of the conditions, and of the values that escape.
  DenseSet<Value> controlValues;
  /// Whether the kernel has a read that may poll a flag, or a call.
  bool hasPollingRead = false;
};
} // namespace

static bool hasCacheGlobalModifier(Operation *op) {
  auto mnemonic = op->getAttrOfType<StringAttr>(ptx::mnemonicAttrName);
  return mnemonic && mnemonic.getValue().contains(".cg");
}

/// Returns the operands of `op` that may decide what a thread does next.
static ValueRange getControlOperands(Operation *op) {
  if (isa<LLVM::CondBrOp, LLVM::SwitchOp>(op))
    return op->getOperands().take_front();
  // A flag may be broadcast through workgroup memory, or spilled.
  if (auto store = dyn_cast<LLVM::StoreOp>(op)) {
    bool isGlobal = store.getAddr().getType().getAddressSpace() ==
                    llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL;
    return op->getOperands().take_front(isGlobal ? 0 : 1);
  }
  // A look-back scan loads two candidates, and selects the one that is ready.
  if (isa<LLVM::SelectOp, LLVM::CallOp, LLVM::AtomicCmpXchgOp>(op))
    return op->getOperands();
  return {};
}

void PollingInfo::analyze(Operation *kernel) {
  isAnalyzed = true;
  SmallVector<Value> worklist;
  kernel->walk([&](Operation *op) {
    llvm::append_range(worklist, getControlOperands(op));
  });
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    if (!value || !controlValues.insert(value).second)
      continue;
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument) {
      llvm::append_range(worklist, value.getDefiningOp()->getOperands());
      continue;
    }
    for (BlockOperand &edge : argument.getOwner()->getUses())
      if (auto branch = dyn_cast<BranchOpInterface>(edge.getOwner()))
        worklist.push_back(branch.getSuccessorOperands(
            edge.getOperandNumber())[argument.getArgNumber()]);
  }
  kernel->walk([&](Operation *op) {
    hasPollingRead |=
        isa<LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp, LLVM::CallOp>(op);
    auto load = dyn_cast<LLVM::LoadOp>(op);
    if (!load)
      return;
    hasPollingRead |=
        hasCacheGlobalModifier(op)
            ? controlValues.contains(load)
            : load.getVolatile_() ||
                  load.getOrdering() != LLVM::AtomicOrdering::not_atomic;
  });
}

bool interpreter::isCacheGlobalDataAccess(Decoder &decoder) {
  // The uses of a value are unknown in inline assembly and in a callee.
  Operation *kernel = decoder.program.kernel;
  if (!hasCacheGlobalModifier(decoder.op) || !decoder.program.isPTX() ||
      !kernel->isAncestor(decoder.op))
    return false;
  PollingInfo &info = decoder.getState<PollingInfo>();
  if (!info.isAnalyzed)
    info.analyze(kernel);
  if (auto load = dyn_cast<LLVM::LoadOp>(decoder.op))
    return !info.controlValues.contains(load);
  return !info.hasPollingRead;
}

/// Returns whether at most `depth` levels of identical ops compute `a` and `b`
/// from the same values. Each PTX access computes its own address.
static bool isSameAddress(Value a, Value b, unsigned depth = 4) {
  if (a == b)
    return true;
  Operation *left = a.getDefiningOp(), *right = b.getDefiningOp();
  if (!depth || !left || !right || left->getName() != right->getName() ||
      !isa<LLVM::GEPOp, LLVM::IntToPtrOp, LLVM::PtrToIntOp,
           LLVM::AddrSpaceCastOp, LLVM::AddressOfOp, LLVM::ConstantOp,
           LLVM::AddOp, LLVM::SExtOp, LLVM::ZExtOp, LLVM::TruncOp>(left) ||
      left->getPropertiesAsAttribute() != right->getPropertiesAsAttribute())
    return false;
  return llvm::equal(
      left->getOperands(), right->getOperands(),
      [&](Value x, Value y) { return isSameAddress(x, y, depth - 1); });
}

/// Returns the volatile load that defines `value` through bitcasts, or null.
static LLVM::LoadOp getVolatileLoad(Value value) {
  while (auto bitcast = value.getDefiningOp<LLVM::BitcastOp>())
    value = bitcast.getArg();
  auto load = value.getDefiningOp<LLVM::LoadOp>();
  return load && load.getVolatile_() ? load : nullptr;
}

/// Returns whether `predicate` holds for a user of `value` or of its bitcasts.
static bool hasUserThroughBitcasts(Value value,
                                   function_ref<bool(Operation *)> predicate) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return isa<LLVM::BitcastOp>(user)
               ? hasUserThroughBitcasts(user->getResult(0), predicate)
               : predicate(user);
  });
}

/// Returns whether `op` is a volatile store to the address of `load`.
static bool isVolatileWriteBack(Operation *op, LLVM::LoadOp load) {
  auto store = dyn_cast<LLVM::StoreOp>(op);
  return store && store.getVolatile_() &&
         isSameAddress(store.getAddr(), load.getAddr());
}

bool interpreter::isVolatileAccumulation(LLVM::LoadOp load) {
  auto isWriteBack = [&](Operation *op) {
    return op->getBlock() == load->getBlock() && isVolatileWriteBack(op, load);
  };
  return hasUserThroughBitcasts(load, [&](Operation *user) {
    return isa<LLVM::AddOp, LLVM::SubOp, LLVM::FAddOp, LLVM::FSubOp,
               LLVM::FMAOp, LLVM::FMulAddOp>(user) &&
           hasUserThroughBitcasts(user->getResult(0), isWriteBack);
  });
}

bool interpreter::isVolatileMinMax(LLVM::ICmpOp comparison) {
  LLVM::LoadOp left = getVolatileLoad(comparison.getLhs());
  LLVM::LoadOp right = getVolatileLoad(comparison.getRhs());
  if (!left || !right ||
      llvm::is_contained({LLVM::ICmpPredicate::eq, LLVM::ICmpPredicate::ne},
                         comparison.getPredicate()))
    return false;
  auto isCopy = [](Operation &op, LLVM::LoadOp from, LLVM::LoadOp to) {
    if (!isVolatileWriteBack(&op, to))
      return false;
    Value stored = cast<LLVM::StoreOp>(op).getValue();
    auto isSource = [&](Value value) {
      LLVM::LoadOp source = getVolatileLoad(value);
      return source && isSameAddress(source.getAddr(), from.getAddr());
    };
    if (auto select = stored.getDefiningOp<LLVM::SelectOp>())
      return llvm::any_of(select->getOperands(), isSource);
    return isSource(stored);
  };
  SmallVector<Block *, 3> blocks(comparison->getBlock()->getSuccessors());
  blocks.push_back(comparison->getBlock());
  return llvm::any_of(blocks, [&](Block *block) {
    return llvm::any_of(*block, [&](Operation &op) {
      return isCopy(op, left, right) || isCopy(op, right, left);
    });
  });
}
