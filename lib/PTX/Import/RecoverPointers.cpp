//===- RecoverPointers.cpp - Turns address arithmetic into offsets --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// PTX computes addresses as integers, which hides their objects from the alias
// analysis and from the interpreter's bounds checks. A *root* is the address of
// a variable or a pointer argument. An integer that is one root plus an offset
// is changed to hold only the offset:
//
//   %base = ptrtoint @tile              %sum = add 0, %offset
//   %sum = add %base, %offset    --->   %p = getelementptr @tile[%sum]
//   %p = inttoptr %sum
//
// Any other use adds the root again. An integer that depends on a root in
// another way is *mixed*, and is left alone. So is its sum with a root, because
// `p + (q - p)` is a valid address in the object of `q`.

#include "Importer.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

namespace {
class PointerRecovery {
public:
  explicit PointerRecovery(OpEmitter &emitter) : emitter(emitter) {}
  void run(Region &body);

private:
  void findDependentValues();
  bool preservesRoot(OpOperand &use, Value root) const;
  void findRoots();
  void rewriteUse(OpOperand &use, Value root);

  OpEmitter &emitter;
  /// The `ptrtoint` of each root.
  SmallVector<Value> rootAddresses;
  /// The integers that depend on a root. The entry is that root, or null if the
  /// integer is mixed.
  llvm::MapVector<Value, Value> roots;
  SmallVector<std::pair<Operation *, Value>> replacements;
};
} // namespace

/// Returns the values that are computed directly from `use`.
static SmallVector<Value, 1> getDependentValues(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto branch = dyn_cast<BranchOpInterface>(user)) {
    if (auto argument =
            branch.getSuccessorBlockArgument(use.getOperandNumber()))
      return {*argument};
    return {};
  }
  // A loaded value and a predicate do not carry the bits of an address.
  if (isa<LLVM::LoadOp, LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp, LLVM::ICmpOp>(
          user))
    return {};
  return user->getResults();
}

static unsigned getPointerSpace(Value pointer) {
  return cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace();
}

/// Returns whether the address in `root` fits in 32 bits.
static bool isShortRoot(Value root) {
  return root.getDefiningOp<LLVM::AllocaOp>() ||
         getPointerSpace(root) == SharedSpace;
}

/// Returns whether the value that is computed from `use`, which is `root` plus
/// an offset, is also `root` plus an offset.
bool PointerRecovery::preservesRoot(OpOperand &use, Value root) const {
  Operation *user = use.getOwner();
  if (isa<BranchOpInterface, LLVM::SelectOp>(user))
    return true;
  if (isa<LLVM::TruncOp, LLVM::ZExtOp, LLVM::SExtOp>(user))
    return isShortRoot(root) &&
           llvm::is_contained(
               {32U, 64U}, OpEmitter::getWidth(user->getResult(0).getType()));
  if (!isa<LLVM::AddOp, LLVM::SubOp, LLVM::OrOp>(user))
    return false;
  Value other = user->getOperand(1 - use.getOperandNumber());
  // LLVM writes the addition of a small constant to an aligned address as `or`.
  if (isa<LLVM::OrOp>(user)) {
    auto alloca = root.getDefiningOp<LLVM::AllocaOp>();
    std::optional<uint64_t> bits = getConstantBits(other);
    return alloca && bits && *bits < alloca.getAlignment().value_or(1);
  }
  return !roots.contains(other) &&
         (isa<LLVM::AddOp>(user) || use.getOperandNumber() == 0);
}

void PointerRecovery::findDependentValues() {
  for (Value address : rootAddresses)
    roots.insert({address, {}});
  for (size_t i = 0; i < roots.size(); ++i) {
    Value value = (roots.begin() + i)->first;
    for (OpOperand &use : value.getUses())
      for (Value dependent : getDependentValues(use))
        roots.insert({dependent, {}});
  }
}

/// Returns the values from which `value`, a block argument or a select, takes
/// one. Returns none for another value.
static SmallVector<Value> getAlternatives(Value value) {
  if (auto select = value.getDefiningOp<LLVM::SelectOp>())
    return {select.getTrueValue(), select.getFalseValue()};
  SmallVector<Value> alternatives;
  if (auto argument = dyn_cast<BlockArgument>(value))
    for (BlockOperand &edge : argument.getOwner()->getUses())
      alternatives.push_back(
          cast<BranchOpInterface>(edge.getOwner())
              .getSuccessorOperands(
                  edge.getOperandNumber())[argument.getArgNumber()]);
  return alternatives;
}

void PointerRecovery::findRoots() {
  // Each value optimistically takes the first root that reaches it.
  SmallVector<Value> worklist = rootAddresses;
  for (Value address : rootAddresses)
    roots[address] = address.getDefiningOp()->getOperand(0);
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val(), root = roots.lookup(value);
    for (OpOperand &use : value.getUses()) {
      for (Value dependent : getDependentValues(use)) {
        if (roots.lookup(dependent) || !preservesRoot(use, root))
          continue;
        roots[dependent] = root;
        worklist.push_back(dependent);
      }
    }
  }

  // A choice between different roots is mixed, and so is all that follows it.
  for (auto [value, root] : roots)
    if (root && llvm::any_of(getAlternatives(value), [&](Value alternative) {
          return roots.lookup(alternative) != root &&
                 !alternative.getDefiningOp<LLVM::UndefOp>();
        }))
      worklist.push_back(value);
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    if (!std::exchange(roots[value], {}))
      continue;
    for (OpOperand &use : value.getUses())
      llvm::append_range(worklist, getDependentValues(use));
  }
}

/// Rewrites `use` of an integer that now lacks `root`.
void PointerRecovery::rewriteUse(OpOperand &use, Value root) {
  Operation *user = use.getOwner();
  Value offset = use.get();
  unsigned width = OpEmitter::getWidth(offset.getType());
  bool isZero = offset.getDefiningOp<LLVM::PtrToIntOp>() != nullptr;
  OpBuilder builder(user);
  Location loc = user->getLoc();
  SmallVector<Value, 1> dependents = getDependentValues(use);
  if (!dependents.empty() && roots.lookup(dependents.front())) {
    if (isZero)
      use.set(emitter.getConstant(width, 0));
  } else if (isa<LLVM::IntToPtrOp>(user) &&
             (width == 64 || isShortRoot(root))) {
    Value pointer = LLVM::GEPOp::create(
        builder, loc, root.getType(), builder.getI8Type(), root,
        isZero ? emitter.getConstant(width, 0) : offset);
    if (Type type = user->getResult(0).getType(); pointer.getType() != type)
      pointer = LLVM::AddrSpaceCastOp::create(builder, loc, type, pointer);
    replacements.emplace_back(user, pointer);
  } else if (!isZero) {
    use.set(LLVM::AddOp::create(
        builder, loc, emitter.getIntegerAddress(root, width), offset));
  }
}

void PointerRecovery::run(Region &body) {
  llvm::SetVector<Value> addresses;
  for (Operation &op : body.getOps())
    for (Value operand : op.getOperands())
      if (auto cast = operand.getDefiningOp<LLVM::PtrToIntOp>();
          cast && cast->getParentRegion() != &body)
        addresses.insert(operand);
  rootAddresses = addresses.takeVector();
  findDependentValues();
  findRoots();

  SmallVector<std::pair<OpOperand *, Value>> uses;
  for (auto [value, root] : roots)
    for (OpOperand &use : value.getUses())
      if (root && use.getOwner()->getParentRegion() == &body)
        uses.emplace_back(&use, root);
  for (auto [use, root] : uses)
    rewriteUse(*use, root);

  // An offset may be negative.
  for (auto [value, root] : roots) {
    auto extension = value.getDefiningOp<LLVM::ZExtOp>();
    if (!root || !extension)
      continue;
    OpBuilder builder(extension);
    replacements.emplace_back(
        extension, LLVM::SExtOp::create(builder, extension.getLoc(),
                                        value.getType(), extension.getArg()));
  }
  for (auto [op, replacement] : replacements) {
    replacement.getDefiningOp()->setDiscardableAttrs(
        op->getDiscardableAttrDictionary());
    op->getResult(0).replaceAllUsesWith(replacement);
    op->erase();
  }
}

void ptx::recoverPointers(Region &body, OpEmitter &emitter) {
  PointerRecovery(emitter).run(body);
}
