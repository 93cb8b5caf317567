//===- CheckVariables.cpp - Variables that PTX cannot express -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Reports the global variables for which the back end would abort, or silently
// emit something else:
//
//   @counter = thread_local global i32 0   ; all threads would share it
//   @list = global ptr @list               ; PTX has no forward references

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

/// Returns whether the threads that share `variable` could observe the sharing.
static bool mayWriteOrCompare(Value &variable) {
  return any_of(nvptx::findDerivedUses(&variable), [](Use *use) {
    User *user = use->getUser();
    auto *call = dyn_cast<IntrinsicInst>(user);
    if (isa<ConstantExpr>(user) ||
        (call && call->getIntrinsicID() == Intrinsic::threadlocal_address))
      return mayWriteOrCompare(*user);
    return !isa<LoadInst, GetElementPtrInst, AddrSpaceCastInst>(user);
  });
}

namespace {
/// A depth-first search through the initializers that refer to each other.
class InitializerCycleFinder {
public:
  /// Returns a variable on a cycle that `constant` reaches, or null.
  GlobalVariable *findCycle(Constant *constant) {
    auto *variable = dyn_cast<GlobalVariable>(constant);
    if (!variable && !isa<ConstantAggregate, ConstantExpr>(constant))
      return nullptr;
    auto [entry, isNew] = isFinished.try_emplace(constant, false);
    // A cycle through an expression is found again at its variable.
    if (!isNew && (variable || entry->second))
      return entry->second ? nullptr : variable;
    for (Value *operand : constant->operands())
      if (GlobalVariable *found = findCycle(cast<Constant>(operand)))
        return found;
    isFinished[constant] = true;
    return nullptr;
  }

private:
  DenseMap<Constant *, bool> isFinished;
};
} // namespace

bool nvptx::CheckVariablesPass::rewrite(Module &module) {
  for (GlobalVariable &variable : module.globals())
    if (variable.isThreadLocal() && mayWriteOrCompare(variable))
      diagnoseVariable(variable, "'" + variable.getName() +
                                     "' is thread_local, which PTX cannot "
                                     "express; use an alloca in the kernel");
  InitializerCycleFinder finder;
  for (GlobalVariable &variable : module.globals()) {
    if (GlobalVariable *member = finder.findCycle(&variable)) {
      diagnoseVariable(*member, "the initializer of '" + member->getName() +
                                    "' depends on its own address, which PTX "
                                    "cannot express");
      break;
    }
  }
  return false;
}
