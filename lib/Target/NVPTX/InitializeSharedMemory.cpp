//===- InitializeSharedMemory.cpp - Initializers in shared memory ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// PTX has no initializers for shared memory, and the back end drops those of
// aggregates and those that are zero. So each kernel that can reach such a
// variable starts with
//
//   for (i = linear thread index; i < word count; i += block size)
//     variable[i] = initializer[i];
//   barrier

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

namespace {
struct SharedInitializer {
  GlobalVariable *variable;
  /// A constant in global memory with the initial bytes, or null for zeros.
  GlobalVariable *source;
};
} // namespace

static SmallVector<Function *> findKernelsThatReach(GlobalVariable &variable) {
  SmallVector<Function *> kernels;
  SmallSetVector<Value *, 8> worklist;
  worklist.insert(&variable);
  for (size_t i = 0; i < worklist.size(); ++i) {
    auto *function = dyn_cast<Function>(worklist[i]);
    if (function && function->hasKernelCallingConv())
      kernels.push_back(function);
    for (User *user : worklist[i]->users()) {
      auto *instruction = dyn_cast<Instruction>(user);
      worklist.insert(instruction ? instruction->getFunction() : user);
    }
  }
  return kernels;
}

/// Creates the loop for one variable, and leaves `builder` after it.
static void createInitializationLoop(IRBuilder<> &builder,
                                     SharedInitializer initializer,
                                     Value *threadIndex, Value *threadCount) {
  auto [variable, source] = initializer;
  const DataLayout &layout = variable->getDataLayout();
  uint64_t size = layout.getTypeAllocSize(variable->getValueType());
  Align alignment = commonAlignment(
      std::min(variable->getPointerAlignment(layout), Align(8)), size);
  Type *wordType = builder.getIntNTy(8 * alignment.value());

  BasicBlock *entry = builder.GetInsertBlock();
  BasicBlock *header = entry->splitBasicBlock(builder.GetInsertPoint());
  BasicBlock *body = header->splitBasicBlock(header->begin());
  BasicBlock *exit = body->splitBasicBlock(body->begin());
  header->getTerminator()->eraseFromParent();
  body->getTerminator()->setSuccessor(0, header);

  builder.SetInsertPoint(header);
  PHINode *index = builder.CreatePHI(builder.getInt32Ty(), 2);
  builder.CreateCondBr(
      builder.CreateICmpULT(index, builder.getInt32(size / alignment.value())),
      body, exit);
  builder.SetInsertPoint(body->getTerminator());
  Value *word = Constant::getNullValue(wordType);
  if (source)
    word = builder.CreateAlignedLoad(
        wordType, builder.CreateGEP(wordType, source, index), alignment);
  builder.CreateAlignedStore(word, builder.CreateGEP(wordType, variable, index),
                             alignment);
  index->addIncoming(threadIndex, entry);
  index->addIncoming(builder.CreateAdd(index, threadCount), body);
  builder.SetInsertPoint(exit->begin());
}

static void initializeAtEntry(Function &kernel,
                              ArrayRef<SharedInitializer> initializers) {
  IRBuilder<> builder(kernel.getContext());
  builder.SetInsertPointPastAllocas(&kernel);
  Value *threadIndex = builder.getInt32(0), *threadCount = builder.getInt32(1);
  for (auto [position, extent] :
       {std::pair(Intrinsic::nvvm_read_ptx_sreg_tid_x,
                  Intrinsic::nvvm_read_ptx_sreg_ntid_x),
        std::pair(Intrinsic::nvvm_read_ptx_sreg_tid_y,
                  Intrinsic::nvvm_read_ptx_sreg_ntid_y),
        std::pair(Intrinsic::nvvm_read_ptx_sreg_tid_z,
                  Intrinsic::nvvm_read_ptx_sreg_ntid_z)}) {
    Value *offset =
        builder.CreateMul(builder.CreateIntrinsic(position, {}), threadCount);
    threadIndex = builder.CreateAdd(offset, threadIndex);
    threadCount =
        builder.CreateMul(builder.CreateIntrinsic(extent, {}), threadCount);
  }
  for (SharedInitializer initializer : initializers)
    createInitializationLoop(builder, initializer, threadIndex, threadCount);
  builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                          builder.getInt32(0));
  // The optimiser inferred these without the new code.
  kernel.setConvergent();
  kernel.removeFnAttr(Attribute::NoSync);
  kernel.removeFnAttr(Attribute::Memory);
}

// WORKAROUND(nvptx-shared-initializer, llvm/llvm-project#222240): the
// initializer of a variable in shared or local memory is dropped.
bool nvptx::InitializeSharedMemoryPass::rewrite(Module &module) {
  MapVector<Function *, SmallVector<SharedInitializer>> initializers;
  for (GlobalVariable &variable : module.globals()) {
    bool isShared = variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
    bool isLocal = variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_LOCAL;
    if ((!isShared && !isLocal) || !variable.hasInitializer() ||
        isa<UndefValue>(variable.getInitializer()) || variable.use_empty() ||
        module.getDataLayout().getTypeAllocSize(variable.getValueType()) == 0)
      continue;
    Constant *value = variable.getInitializer();
    SmallVector<Function *> kernels = findKernelsThatReach(variable);
    if (isLocal || kernels.empty()) {
      // Front ends also write zeros where they mean no initializer.
      diagnoseVariable(variable,
                       "the initializer of '" + variable.getName() +
                           "' in address space " +
                           Twine(variable.getAddressSpace()) +
                           " cannot be applied: only a kernel of this module "
                           "can initialize a variable, in shared memory",
                       value->isNullValue() ? DS_Warning : DS_Error);
      continue;
    }
    GlobalVariable *source = nullptr;
    if (!value->isNullValue()) {
      source = new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                  GlobalValue::PrivateLinkage, value,
                                  variable.getName() + "_initializer",
                                  /*InsertBefore=*/nullptr,
                                  GlobalValue::NotThreadLocal,
                                  NVPTXAS::ADDRESS_SPACE_GLOBAL);
      source->setAlignment(
          variable.getPointerAlignment(module.getDataLayout()));
    }
    variable.setInitializer(UndefValue::get(value->getType()));
    variable.setConstant(false);
    for (Function *kernel : kernels)
      initializers[kernel].push_back({&variable, source});
  }
  for (auto &[kernel, variables] : initializers)
    initializeAtEntry(*kernel, variables);
  return !initializers.empty();
}
