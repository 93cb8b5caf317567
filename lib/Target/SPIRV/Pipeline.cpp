//===- Pipeline.cpp - The order of the passes for SPIR-V ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Also holds the steps that only configure or clean up after other passes.

#include "SPIRVPasses.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/DCE.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Scalar/LowerMatrixIntrinsics.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"
#include "llvm/Transforms/Scalar/Scalarizer.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerSwitch.h"

#include <set>

using namespace llvm;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numForcedInlinings, "spirv",
                  "Number of functions that must be inlined");

void InternalizeHelpersPass::rewrite(llvm::Module &llvmModule) {
  bool hasEntryPoint = any_of(llvmModule, isEntryPoint);
  for (Function &function : llvmModule)
    if (!function.isDeclaration() && !isEntryPoint(function) &&
        (function.hasHiddenVisibility() ||
         (hasEntryPoint && llvmModule.getTargetTriple().isSPIRV())))
      function.setLinkage(GlobalValue::InternalLinkage);
}

/// Returns whether the integer types of `instruction` make the shader depend on
/// their capability. Those of an index or a length do not.
static bool needsItsIntegerTypes(const Instruction &instruction) {
  if (isa<ZExtInst, SExtInst, TruncInst, GetElementPtrInst, AllocaInst,
          ExtractElementInst, InsertElementInst, MemIntrinsic>(instruction))
    return false;
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return !call ||
         (!call->isAssumeLikeIntrinsic() &&
          call->getIntrinsicID() != Intrinsic::spv_resource_updatecounter);
}

/// Returns `constant` with zeros for its undefined members.
static Constant *defineMembers(Constant *constant) {
  if (!isa<ConstantAggregate>(constant))
    return constant;
  SmallVector<Constant *> members;
  for (Value *member : constant->operand_values())
    members.push_back(isa<UndefValue>(member)
                          ? Constant::getNullValue(member->getType())
                          : defineMembers(cast<Constant>(member)));
  if (auto *structure = dyn_cast<StructType>(constant->getType()))
    return ConstantStruct::get(structure, members);
  if (auto *array = dyn_cast<ArrayType>(constant->getType()))
    return ConstantArray::get(array, members);
  return ConstantVector::get(members);
}

namespace {
// WORKAROUND(spirv-undefined-member, unreported): An undefined member of a
// constant becomes an OpSpecConstantOp that only OpenCL has.
struct DefineConstantMembersPass
    : RewritePass<Module, "gpusafe-spirv-define-constant-members"> {
  static void rewrite(Module &module) {
    for (GlobalVariable &global : module.globals())
      if (global.hasInitializer())
        global.setInitializer(defineMembers(global.getInitializer()));
    for (Function &function : module)
      for (Instruction &instruction : instructions(function))
        for (Use &operand : instruction.operands())
          if (auto *constant = dyn_cast<ConstantAggregate>(operand))
            operand.set(defineMembers(constant));
  }
};

/// Makes 32 bits the width of an index, and the source's integer widths the
/// only native ones.
// WORKAROUND(spirv-unneeded-capabilities, unreported): Names, indices and
// narrowed values make the module require Int8, Int16 or Int64.
struct RestrictDataLayoutPass
    : RewritePass<Module, "gpusafe-spirv-restrict-data-layout"> {
  static void rewrite(Module &module) {
    std::set<unsigned> widths = {32};
    auto addWidth = [&](const Value *value) {
      Type *type = value->getType()->getScalarType();
      if (type->isIntegerTy() && isNativeType(type) && !type->isIntegerTy(1))
        widths.insert(type->getIntegerBitWidth());
    };
    for (Function &function : module) {
      for (Instruction &instruction : instructions(function)) {
        if (!needsItsIntegerTypes(instruction))
          continue;
        addWidth(&instruction);
        for_each(instruction.operand_values(), addWidth);
      }
    }
    auto names =
        map_range(widths, [](unsigned width) { return std::to_string(width); });
    module.setDataLayout(module.getTargetTriple().computeDataLayout() +
                         "-p:64:64:64:32-n" + join(names, ":"));
  }
};

struct RestoreDataLayoutPass
    : RewritePass<Module, "gpusafe-spirv-restore-data-layout"> {
  static void rewrite(Module &module) {
    module.setDataLayout(module.getTargetTriple().computeDataLayout());
  }
};

/// Has the optimiser inline each function whose signature has a pointer, a
/// handle or an illegal type. A constant buffer's handle is local to a
/// function, so a module with one has all its functions inlined.
struct ForceInliningPass : RewritePass<Module, "gpusafe-spirv-force-inlining"> {
  static void rewrite(Module &module) {
    auto isPassable = [&](Type *type) {
      return type->isVoidTy() || isLegalType(type, module.getDataLayout());
    };
    for (Function &function : module) {
      if (function.isDeclaration() || isEntryPoint(function) ||
          (all_of(function.getFunctionType()->subtypes(), isPassable) &&
           !module.getNamedMetadata("hlsl.cbs")))
        continue;
      ++numForcedInlinings;
      GPUSAFE_DEBUG("spirv")
          << "forcing the inlining of " << function.getName();
      function.removeFnAttr(Attribute::OptimizeNone);
      function.removeFnAttr(Attribute::NoInline);
      function.addFnAttr(Attribute::AlwaysInline);
      for (User *user : function.users())
        if (auto *call = dyn_cast<CallBase>(user))
          call->removeFnAttr(Attribute::NoInline);
    }
  }
};

/// Erases hints that would keep pointers and illegal values alive.
struct EraseHintsPass : RewritePass<Function, "gpusafe-spirv-erase-hints"> {
  static void rewrite(Function &function) {
    removeUnreachableBlocks(function);
    for (Instruction &instruction :
         make_early_inc_range(instructions(function))) {
      auto *call = dyn_cast<IntrinsicInst>(&instruction);
      if (!call ||
          !is_contained({Intrinsic::assume, Intrinsic::lifetime_start,
                         Intrinsic::lifetime_end, Intrinsic::prefetch,
                         Intrinsic::invariant_start, Intrinsic::invariant_end,
                         Intrinsic::fake_use, Intrinsic::debugtrap},
                        call->getIntrinsicID()))
        continue;
      if (!call->use_empty())
        call->replaceAllUsesWith(PoisonValue::get(call->getType()));
      call->eraseFromParent();
    }
  }
};

/// Scalarizes the functions that have a vector of an illegal type.
struct ScalarizeIllegalVectorsPass
    : mlir::gpusafe::NamedPass<"gpusafe-spirv-scalarize-illegal-vectors"> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    auto isIllegalVector = [&](const Value *value) {
      return value->getType()->isVectorTy() &&
             !isLegalType(value->getType(), function.getDataLayout());
    };
    auto hasIllegalVector = [&](const Instruction &instruction) {
      return isIllegalVector(&instruction) ||
             any_of(instruction.operand_values(), isIllegalVector);
    };
    if (none_of(instructions(function), hasIllegalVector))
      return PreservedAnalyses::all();
    return ScalarizerPass().run(function, analyses);
  }
};

/// Simplifies what the expansions leave. InstSimplifyPass would also fold the
/// access chains to byte offsets.
struct SimplifyValuesPass
    : RewritePass<Function, "gpusafe-spirv-simplify-values"> {
  static void rewrite(Function &function) {
    SimplifyQuery query(function.getDataLayout());
    for (Instruction &instruction : instructions(function)) {
      // In SPIR-V an overflow with these flags is undefined behaviour.
      if (isa<OverflowingBinaryOperator>(instruction))
        instruction.dropPoisonGeneratingFlags();
    }
    for (Instruction &instruction : instructions(function))
      if (!instruction.use_empty() && !instruction.getType()->isPointerTy())
        if (Value *simplified = simplifyInstruction(&instruction, query))
          instruction.replaceAllUsesWith(simplified);
  }
};
} // namespace

void gpusafe_spirv::addPreparationPasses(PassList &passes) {
  passes.addModulePass(RestrictDataLayoutPass());
  passes.addModulePass(ForceInliningPass());
  passes.addFunctionPasses(KeepExtendedLoopsPass());
}

void gpusafe_spirv::addLegalizationPasses(PassList &passes) {
  passes.addLLVMPasses("spirv-cbuffer-access");
  passes.addFunctionPasses(EraseHintsPass(), InferAddressSpacesPass(),
                           LowerMatrixIntrinsicsPass(/*Minimal=*/true),
                           ScalarizeMaskedMemIntrinPass(), ExpandAtomicsPass(),
                           ExpandMemoryIntrinsicsPass(),
                           LegalizeTexelAccessesPass());
  passes.addModulePass(LegalizeMemoryPass());
  passes.addModulePass(ExpandOperationsPass());
  passes.addFunctionPasses(SplitAggregatesPass(), ADCEPass(),
                           ScalarizeIllegalVectorsPass(), LowerSwitchPass(),
                           LegalizeIntegersPass(), SimplifyValuesPass(),
                           ADCEPass(), PreventCombinesPass());
  passes.addModulePass(GlobalDCEPass());
  passes.addModulePass(LegalizeBindingsPass());
  passes.addModulePass(DefineConstantMembersPass());
  passes.addModulePass(RestoreDataLayoutPass());
  passes.addModulePass(CheckLegalityPass());
}

void gpusafe_spirv::addEmissionPasses(PassList &passes) {
  passes.addFunctionPasses(CreatePseudoCallsPass(), SplitAggregatesPass(),
                           DCEPass());
  addStructurizationPasses(passes);
  passes.addFunctionPasses(ForbidContractionPass());
}
