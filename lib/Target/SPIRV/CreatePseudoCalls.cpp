//===- CreatePseudoCalls.cpp - Instructions that bypass the back end ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end gives atomics and barriers OpenCL's scopes and semantics. They
// become calls of declared functions, with the operands of the SPIR-V
// instruction, and PostProcess.cpp turns each OpFunctionCall into that
// instruction:
//
//   %old = atomicrmw add ptr addrspace(11) %p, i32 1 acq_rel
//     becomes
//   %old = call i32 @gpusafe.spirv.OpAtomicIAdd.i32.11(%p, Device, 0x948, 1)

#include "SPIRVPasses.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVEnums.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numPseudoCalls, "spirv", "Number of pseudo calls created");
using mlir::spirv::MemorySemantics;
using mlir::spirv::Scope;

static StringRef getAtomicOpcodeName(AtomicRMWInst::BinOp operation) {
  switch (operation) {
  case AtomicRMWInst::Xchg:
    return "OpAtomicExchange";
  case AtomicRMWInst::Add:
    return "OpAtomicIAdd";
  case AtomicRMWInst::Sub:
    return "OpAtomicISub";
  case AtomicRMWInst::And:
    return "OpAtomicAnd";
  case AtomicRMWInst::Or:
    return "OpAtomicOr";
  case AtomicRMWInst::Xor:
    return "OpAtomicXor";
  case AtomicRMWInst::Max:
    return "OpAtomicSMax";
  case AtomicRMWInst::Min:
    return "OpAtomicSMin";
  case AtomicRMWInst::UMax:
    return "OpAtomicUMax";
  case AtomicRMWInst::UMin:
    return "OpAtomicUMin";
  default:
    llvm_unreachable("ExpandAtomicsPass expands the other operations");
  }
}

namespace {
class PseudoCallBuilder {
public:
  explicit PseudoCallBuilder(Instruction &instruction)
      : instruction(instruction), builder(&instruction) {}

  /// Returns the replacement of the instruction, or null if it needs none.
  Value *createReplacement() {
    if (auto *fence = dyn_cast<FenceInst>(&instruction))
      return createFence(fence->getOrdering());
    if (instruction.isAtomic())
      return createAtomic();
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    switch (call ? call->getIntrinsicID() : Intrinsic::not_intrinsic) {
    // WORKAROUND(spirv-memory-semantics, llvm/llvm-project#223023): Barriers,
    // fences and atomics get scopes and semantics that Vulkan forbids.
    case Intrinsic::spv_group_memory_barrier_with_group_sync:
      return createCall("OpControlBarrier", builder.getVoidTy(),
                        {getConstant(Scope::Workgroup),
                         getConstant(Scope::Workgroup),
                         getConstant(MemorySemantics::AcquireRelease |
                                     MemorySemantics::WorkgroupMemory)});
    // WORKAROUND(spirv-nonuniform-join, unreported): The back end decorates all
    // that depends on a marker, aborts if that reaches a join, and hangs if it
    // reaches a loop.
    case Intrinsic::spv_resource_nonuniformindex:
      return createCall("OpCopyObject", call->getType(),
                        call->getArgOperand(0));
    default:
      return nullptr;
    }
  }

private:
  template <typename Enumerant>
  Value *getConstant(Enumerant enumerant) {
    return builder.getInt32(to_underlying(enumerant));
  }

  /// The back end takes the type of a pointer parameter from `byref`, so each
  /// value type and address space has a function of its own.
  Value *createCall(StringRef opcodeName, Type *resultType,
                    ArrayRef<Value *> operands) {
    LLVMContext &context = instruction.getContext();
    std::string name = (pseudoCallPrefix + opcodeName + ".").str();
    AttributeList attributes;
    if (Type *first = operands.front()->getType(); first->isPointerTy()) {
      Type *pointee = instruction.getAccessType();
      name += getTypeName(pointee) + "." +
              std::to_string(first->getPointerAddressSpace());
      attributes = attributes.addParamAttribute(
          context, 0, Attribute::getWithByRefType(context, pointee));
    }
    auto *type = FunctionType::get(
        resultType, map_to_vector(operands, std::mem_fn(&Value::getType)),
        false);
    return builder.CreateCall(
        instruction.getModule()->getOrInsertFunction(name, type, attributes),
        operands);
  }

  /// Returns the narrowest scope of this stage that includes the instruction's.
  Value *getScope() {
    StringRef name = instruction.getContext()
                         .getSyncScopeName(*getAtomicSyncScopeID(&instruction))
                         .value_or("");
    name.consume_back("-one-as");
    bool isWithinWorkgroup = is_contained(
        {"singlethread", "subgroup", "wavefront", "workgroup", "block"}, name);
    bool hasWorkgroups =
        all_of(*instruction.getModule(), [](Function &function) {
          return !isEntryPoint(function) ||
                 function.getFnAttribute("hlsl.shader").getValueAsString() ==
                     "compute";
        });
    return getConstant(isWithinWorkgroup && hasWorkgroups ? Scope::Workgroup
                                                          : Scope::Device);
  }

  /// An ordering in LLVM applies to all of memory.
  Value *getSemantics(bool acquires, bool releases) {
    using enum MemorySemantics;
    if (!acquires && !releases)
      return getConstant(None);
    MemorySemantics order = !releases  ? Acquire
                            : acquires ? AcquireRelease
                                       : Release;
    return getConstant(order | UniformMemory | WorkgroupMemory | ImageMemory);
  }

  Value *getSemantics(AtomicOrdering ordering) {
    return getSemantics(isAcquireOrStronger(ordering),
                        isReleaseOrStronger(ordering));
  }

  Value *createFence(AtomicOrdering ordering) {
    return createCall("OpMemoryBarrier", builder.getVoidTy(),
                      {getScope(), getSemantics(ordering)});
  }

  Value *createAtomic() {
    auto *load = dyn_cast<LoadInst>(&instruction);
    auto *store = dyn_cast<StoreInst>(&instruction);
    auto *update = dyn_cast<AtomicRMWInst>(&instruction);
    auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
    AtomicOrdering ordering = load     ? load->getOrdering()
                              : store  ? store->getOrdering()
                              : update ? update->getOrdering()
                                       : exchange->getMergedOrdering();
    // Vulkan has no sequential consistency. A leading fence gives it on devices
    // whose fences order a store before a later load.
    if (ordering == AtomicOrdering::SequentiallyConsistent)
      createFence(ordering);
    Value *scope = getScope();
    Value *semantics = getSemantics(!store && isAcquireOrStronger(ordering),
                                    !load && isReleaseOrStronger(ordering));
    Type *type = instruction.getAccessType();
    if (load)
      return createCall("OpAtomicLoad", type,
                        {load->getPointerOperand(), scope, semantics});
    if (store)
      return createCall("OpAtomicStore", builder.getVoidTy(),
                        {store->getPointerOperand(), scope, semantics,
                         store->getValueOperand()});
    if (update)
      return createCall(getAtomicOpcodeName(update->getOperation()), type,
                        {update->getPointerOperand(), scope, semantics,
                         update->getValOperand()});
    Value *failureSemantics =
        getSemantics(isAcquireOrStronger(exchange->getFailureOrdering()),
                     /*releases=*/false);
    Value *found = createCall("OpAtomicCompareExchange", type,
                              {exchange->getPointerOperand(), scope, semantics,
                               failureSemantics, exchange->getNewValOperand(),
                               exchange->getCompareOperand()});
    Value *succeeded =
        builder.CreateICmpEQ(found, exchange->getCompareOperand());
    Value *pair = builder.CreateInsertValue(
        PoisonValue::get(exchange->getType()), found, 0);
    return builder.CreateInsertValue(pair, succeeded, 1);
  }

  Instruction &instruction;
  IRBuilder<> builder;
};
} // namespace

void CreatePseudoCallsPass::rewrite(Function &function) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    if (Value *replacement =
            PseudoCallBuilder(instruction).createReplacement()) {
      ++numPseudoCalls;
      GPUSAFE_DEBUG("spirv") << "created a pseudo call for" << instruction;
      mlir::gpusafe::replaceAndErase(instruction, replacement);
    }
  }
}
