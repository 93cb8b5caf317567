//===- PromoteHandles.cpp - Promotes handles to SSA values ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Unoptimised output of clang keeps each handle in a variable, which it
// accesses through calls. No shader target allows that, and MLIR cannot
// represent it for DirectX. So inlining, GlobalOpt and SROA run before the
// import:
//
//   %handle = call %Buffer @llvm.spv.resource.handlefrombinding(...)
//   store %Buffer %handle, ptr @buffer    ; removed
//   %copy = load %Buffer, ptr @buffer     ; now %handle

#include "GpuSafe/Target/SPIRV/PromoteHandles.h"
#include "../CodeGen/LLVMPassRunner.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "SPIRVPasses.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

static bool storesHandle(Function &function) {
  return any_of(instructions(function), [](Instruction &instruction) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    return store && store->getValueOperand()->getType()->isTargetExtTy();
  });
}

static void forceInliningIntoEntryPoints(Module &module) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr(Attribute::OptimizeNone);
    if (gpusafe_spirv::isEntryPoint(function))
      continue;
    function.removeFnAttr(Attribute::NoInline);
    function.addFnAttr(Attribute::AlwaysInline);
  }
}

bool mlir::gpusafe::promoteHandles(Module &module,
                                   const AsmParserContext &oldPositions,
                                   AsmParserContext &newPositions) {
  if (!TargetInfo::get(module.getTargetTriple()).isShader() ||
      none_of(module, storesHandle))
    return false;
  GPUSAFE_DEBUG("codegen") << "promoting the handles of " << module.getName();
  // The clones of an instruction inherit this metadata, and so its position.
  LLVMContext &context = module.getContext();
  unsigned positionKind = context.getMDKindID("gpusafe.position");
  DenseMap<MDNode *, FileLocRange> positions;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (auto position = oldPositions.getInstructionLocation(&instruction)) {
        MDNode *node = MDNode::getDistinct(context, {});
        instruction.setMetadata(positionKind, node);
        positions[node] = *position;
      }
    }
  }

  forceInliningIntoEntryPoints(module);
  LLVMPassRunner(/*machine=*/nullptr).run(module, [](PassList &passes) {
    passes.addModulePass(gpusafe_spirv::InternalizeHelpersPass());
    passes.addLLVMPasses("always-inline,globaldce,function(sroa<preserve-cfg>),"
                         "globalopt,function(sroa<preserve-cfg>)");
  });

  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (MDNode *node = instruction.getMetadata(positionKind))
        newPositions.addInstructionLocation(&instruction, positions[node]);
      instruction.setMetadata(positionKind, nullptr);
    }
  }
  return true;
}
