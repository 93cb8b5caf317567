//===- CheckLegality.cpp - Reports what Vulkan cannot compile -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Runs after legalization. For what it reports, the back end would abort or
// write an invalid module:
//
//   %y = call double @llvm.sin.f64(double %x)    ; GLSL has no 64-bit sine

#include "SPIRVPasses.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace gpusafe_spirv;

bool gpusafe_spirv::isNativeType(Type *type) {
  if (auto *vector = dyn_cast<FixedVectorType>(type))
    return vector->getNumElements() >= 2 && vector->getNumElements() <= 4 &&
           isNativeType(vector->getElementType());
  if (type->isIntegerTy())
    return is_contained({1u, 8u, 16u, 32u, 64u}, type->getIntegerBitWidth());
  return type->isHalfTy() || type->isFloatTy() || type->isDoubleTy();
}

bool gpusafe_spirv::isLegalType(Type *type, const DataLayout &layout) {
  return isNativeType(type) &&
         (type->isFPOrFPVectorTy() || type->isIntOrIntVectorTy(1) ||
          layout.isLegalInteger(type->getScalarSizeInBits()));
}

std::string gpusafe_spirv::getTypeName(Type *type) {
  std::string name;
  raw_string_ostream stream(name);
  type->print(stream, /*IsForDebug=*/false, /*NoDetails=*/true);
  return name;
}

void gpusafe_spirv::reportUnsupported(const Instruction &instruction,
                                      const Twine &reason) {
  auto *call = dyn_cast<CallBase>(&instruction);
  StringRef name = call && call->getCalledFunction()
                       ? call->getCalledFunction()->getName()
                       : instruction.getOpcodeName();
  instruction.getContext().emitError(
      &instruction, "cannot compile '" + name + "' for Vulkan: " + reason);
}

/// Returns whether GLSL.std.450 defines `id` only for 16 and 32 bits.
static bool lacksDoubleVariant(Intrinsic::ID id) {
  return is_contained({Intrinsic::sin, Intrinsic::cos, Intrinsic::tan,
                       Intrinsic::asin, Intrinsic::acos, Intrinsic::atan,
                       Intrinsic::atan2, Intrinsic::sinh, Intrinsic::cosh,
                       Intrinsic::tanh, Intrinsic::exp, Intrinsic::exp2,
                       Intrinsic::log, Intrinsic::log2, Intrinsic::pow},
                      id);
}

static bool hasInstruction(Intrinsic::ID id) {
  return lacksDoubleVariant(id) ||
         is_contained({Intrinsic::abs,        Intrinsic::smin,
                       Intrinsic::smax,       Intrinsic::umin,
                       Intrinsic::umax,       Intrinsic::ctpop,
                       Intrinsic::bitreverse, Intrinsic::fabs,
                       Intrinsic::ceil,       Intrinsic::floor,
                       Intrinsic::trunc,      Intrinsic::rint,
                       Intrinsic::nearbyint,  Intrinsic::roundeven,
                       Intrinsic::sqrt,       Intrinsic::fma,
                       Intrinsic::fmuladd,    Intrinsic::minnum,
                       Intrinsic::maxnum,     Intrinsic::arithmetic_fence,
                       Intrinsic::annotation, Intrinsic::ptr_annotation,
                       Intrinsic::expect},
                      id);
}

/// Returns why `call` cannot be compiled, or an empty string.
static std::string checkCall(const CallBase &call) {
  if (call.isInlineAsm())
    return "SPIR-V has no inline assembly";
  if (!call.getCalledFunction())
    return "SPIR-V has no indirect calls";
  Intrinsic::ID id = call.getIntrinsicID();
  if (lacksDoubleVariant(id) && call.getType()->getScalarType()->isDoubleTy())
    return "the GLSL instruction takes half or float operands, not double";
  if (id == Intrinsic::spv_group_memory_barrier_with_group_sync &&
      isEntryPoint(*call.getFunction()) &&
      is_contained(
          {"pixel", "vertex"},
          call.getFunction()->getFnAttribute("hlsl.shader").getValueAsString()))
    return "this shader stage has no workgroup";
  if (isa<ConstrainedFPIntrinsic>(call))
    return "the only rounding mode is round.tonearest";
  bool isMissing = call.getCalledFunction()->isTargetIntrinsic()
                       ? is_contained({Intrinsic::spv_resource_getdimensions_x,
                                       Intrinsic::spv_global_size,
                                       Intrinsic::spv_global_offset,
                                       Intrinsic::spv_workgroup_size},
                                      id)
                       : id && !call.getType()->isVoidTy() &&
                             !call.getType()->isTokenTy() &&
                             !hasInstruction(id);
  return isMissing ? "LLVM's SPIR-V back end has no instruction for it" : "";
}

/// Returns why `instruction` cannot be compiled, or an empty string.
static std::string checkInstruction(const Instruction &instruction) {
  SmallVector<Type *> types = {instruction.getType()};
  for (const Value *operand : instruction.operand_values())
    types.push_back(operand->getType());
  for (Type *type : types)
    if ((type->isIntegerTy() || type->isFloatingPointTy() ||
         type->isVectorTy()) &&
        !isNativeType(type))
      return "SPIR-V has no type " + getTypeName(type);
  if (auto *call = dyn_cast<CallBase>(&instruction))
    return checkCall(*call);
  if (isa<PtrToIntInst, PtrToAddrInst, IntToPtrInst>(instruction))
    return "a logical pointer has no address";
  if (isa<PHINode, SelectInst>(instruction) &&
      instruction.getType()->isTargetExtTy() &&
      instruction.getType()->getTargetExtName() != "spirv.Type")
    return "the binding of the resource is not known at compile time";
  if (isa<IndirectBrInst, VAArgInst>(instruction))
    return "SPIR-V has no such instruction";
  return "";
}

static void checkRecursion(Module &module) {
  CallGraph graph(module);
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
    if (!component.hasCycle())
      continue;
    for (auto &[call, callee] : *component->front())
      if (call && is_contained(*component, callee))
        reportUnsupported(*cast<Instruction>(*call), "the call is recursive");
  }
}

void CheckLegalityPass::rewrite(Module &module) {
  // An instruction that an earlier pass has reported is still illegal.
  if (module.getContext().getDiagHandlerPtr()->HasErrors)
    return;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      std::string reason = checkInstruction(instruction);
      if (!reason.empty())
        return reportUnsupported(instruction, reason);
    }
  }
  checkRecursion(module);
}
