//===- PartitionSymbols.cpp - Makes partitions' symbols disjoint ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "PartitionSymbols.h"
#include "GpuSafe/Models/Target.h"

using namespace llvm;

bool mlir::gpusafe::RecordHostVisibleNamesPass::rewrite(Module &module) const {
  SmallVector<GlobalValue *> usedGlobals;
  for (bool isCompilerUsed : {false, true})
    collectUsedGlobalVariables(module, usedGlobals, isCompilerUsed);
  for (const GlobalValue *global : usedGlobals)
    names.insert(global->getName());
  for (const Function &function : module)
    if (function.hasKernelCallingConv())
      names.insert(function.getName());
  for (const GlobalVariable &variable : module.globals())
    if (variable.isExternallyInitialized() ||
        (!variable.isConstant() &&
         variable.getAddressSpace() != workgroupAddressSpace))
      names.insert(variable.getName());
  return false;
}

bool mlir::gpusafe::InternalizeCopiesPass::rewrite(Module &module) {
  bool changed = false;
  for (Function &function : module) {
    bool isInlineFunction = function.hasLinkOnceODRLinkage() &&
                            !function.hasKernelCallingConv() &&
                            !function.hasAddressTaken();
    if (!isInlineFunction && !function.hasFnAttribute(partitionCopyAttrName))
      continue;
    function.setLinkage(GlobalValue::InternalLinkage);
    function.setComdat(nullptr);
    changed = true;
  }
  return changed;
}

bool mlir::gpusafe::RenameLocalSymbolsPass::rewrite(Module &module) const {
  assert(partitionId > 0 && "the module is not a partition");
  bool changed = false;
  for (GlobalValue &global : module.global_values()) {
    if (!global.hasLocalLinkage() ||
        hostVisibleNames.contains(global.getName()))
      continue;
    global.setName((global.hasName() ? global.getName() : "unnamed") + ".part" +
                   Twine(partitionId));
    changed = true;
  }
  return changed;
}
