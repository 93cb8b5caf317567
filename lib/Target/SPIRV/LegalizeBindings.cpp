//===- LegalizeBindings.cpp - Names and sizes of descriptor bindings ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Gives each binding a name of its own, and each unbounded array the size 0,
// for which the back end writes a runtime array:
//
//   call @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 -1, %i, ptr @a)
//     becomes
//   call @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 0, %i, ptr @a)

#include "Pointers.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace gpusafe_spirv;

namespace {
/// Chooses the name of each binding's variable.
// WORKAROUND(spirv-binding-names, unreported): Bindings that have the same name
// share one variable.
class BindingNamer {
public:
  void assignName(CallInst &binding) {
    Module &module = *binding.getModule();
    Value *&nameString =
        nameStrings[{getBindingKey(binding), binding.getType()}];
    if (!nameString) {
      StringRef original;
      getConstantStringInfo(binding.getArgOperand(bindingNameIndex), original);
      std::string name = original.empty() ? "resource" : original.str();
      while (module.getNamedValue(name) || !usedNames.insert(name).second)
        name += '_';
      nameString = name == original ? binding.getArgOperand(bindingNameIndex)
                                    : IRBuilder<>(&binding).CreateGlobalString(
                                          name, name + ".str", FunctionSpace);
    }
    binding.setArgOperand(bindingNameIndex, nameString);
  }

private:
  DenseMap<std::pair<BindingKey, Type *>, Value *> nameStrings;
  StringSet<> usedNames;
};
} // namespace

void LegalizeBindingsPass::rewrite(Module &module) {
  BindingNamer namer;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (!isBinding(&instruction))
        continue;
      auto &binding = cast<CallInst>(instruction);
      if (!all_of(make_range(binding.arg_begin(),
                             binding.arg_begin() + bindingElementIndex),
                  IsaPred<ConstantInt>)) {
        reportUnsupported(binding, "the descriptor set, the binding and the "
                                   "array size must be constants");
        continue;
      }
      namer.assignName(binding);
      // WORKAROUND(spirv-unbounded-array, unreported): The size -1 gives an
      // array of 4294967295 descriptors.
      auto *size = cast<ConstantInt>(binding.getArgOperand(bindingSizeIndex));
      if (size->isMinusOne())
        binding.setArgOperand(bindingSizeIndex,
                              ConstantInt::get(size->getType(), 0));
    }
  }
}
