//===- Resources.cpp - Handles of buffers, textures and images ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/PTX/Syntax.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::isPointerTo(Value value, unsigned addressSpace) {
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(value.getType());
  return pointer && pointer.getAddressSpace() == addressSpace;
}

static bool isV4I32(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector && vector.getNumElements() == 4 &&
         vector.getElementType().isInteger(32);
}

static std::optional<HandleAccess> getBufferAccess(Operation *op,
                                                   StringRef name) {
  if ((!name.starts_with("raw.") && !name.starts_with("struct.")) ||
      !name.contains("buffer."))
    return std::nullopt;
  // The stored value precedes the descriptor, and may have the same type.
  auto operands = llvm::reverse(op->getOpOperands());
  auto handle = llvm::find_if(operands, [](OpOperand &use) {
    return isPointerTo(use.get(), descriptorSpace) || isV4I32(use.get());
  });
  if (handle == operands.end())
    return std::nullopt;
  // The last operand is the cache policy, whose top bit means volatile.
  std::optional<APInt> policy = getIntConstant(op->getOperands().back());
  bool isPlain = policy && !policy->isNegative() && !name.contains("atomic") &&
                 !name.contains(".lds");
  return HandleAccess{&*handle, !isPlain                 ? HandleAccess::Other
                                : name.contains(".load") ? HandleAccess::Load
                                                         : HandleAccess::Store};
}

/// Matches a texture or surface access. `name` is that of an NVVM intrinsic or
/// of a PTX instruction.
static std::optional<HandleAccess> getTextureAccess(Operation *op,
                                                    StringRef name) {
  StringRef family = name.split('.').first;
  if (!llvm::is_contained({"suld", "sust", "tex", "tld4"}, family) ||
      !op->getNumOperands() || !op->getOperand(0).getType().isInteger(64))
    return std::nullopt;
  return HandleAccess{&op->getOpOperand(0),
                      family == "sust" ? HandleAccess::Store
                                       : HandleAccess::Load,
                      /*isTexture=*/true};
}

/// Matches a texture fetch as CUDA's headers write it: one instruction, whose
/// first input is the handle.
static std::optional<HandleAccess> getAssemblyAccess(LLVM::InlineAsmOp op) {
  llvm::BumpPtrAllocator allocator;
  const ptx::Instruction *instruction =
      ptx::parseSingleInstruction(op.getAsmString(), allocator);
  size_t addressIndex = instruction && instruction->hasDestination();
  if (!instruction || addressIndex >= instruction->operands.size() ||
      instruction->operands[addressIndex].kind != ptx::Operand::Address)
    return std::nullopt;
  const ptx::Operand &handle = instruction->operands[addressIndex].elements[0];
  if (handle.kind != ptx::Operand::AssemblyOperand ||
      size_t(handle.value) != op.getConstraints().count('='))
    return std::nullopt;
  std::optional<HandleAccess> access =
      getTextureAccess(op, instruction->mnemonic);
  if (access && op.getHasSideEffects() && access->effect == HandleAccess::Load)
    access->effect = HandleAccess::Other;
  return access;
}

template <typename Op>
static std::optional<HandleAccess>
getFatPointerAccess(Op op, HandleAccess::Effect effect) {
  if (!isPointerTo(op.getAddr(), fatPointerSpace))
    return std::nullopt;
  bool isPlain = !op.getVolatile_() &&
                 op.getOrdering() == LLVM::AtomicOrdering::not_atomic;
  return HandleAccess{&op.getAddrMutable(),
                      isPlain ? effect : HandleAccess::Other};
}

std::optional<HandleAccess> gpusafe::getHandleAccess(Operation *op) {
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return getFatPointerAccess(load, HandleAccess::Load);
  if (auto store = dyn_cast<LLVM::StoreOp>(op))
    return getFatPointerAccess(store, HandleAccess::Store);
  if (isa<LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>(op) &&
      isPointerTo(op->getOperand(0), fatPointerSpace))
    return HandleAccess{&op->getOpOperand(0), HandleAccess::Other};
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return getAssemblyAccess(assembly);
  if (!op->getNumOperands())
    return std::nullopt;
  StringRef name = getInstructionName(op);
  if (name.consume_front("rocdl.") || name.consume_front("llvm.amdgcn."))
    return getBufferAccess(op, name);
  if (name.consume_front("llvm.nvvm."))
    return getTextureAccess(op, name);
  if (name.starts_with("amdgpu.raw_buffer_") ||
      isa<amdgpu::FatRawBufferCastOp>(op))
    for (OpOperand &use : op->getOpOperands())
      if (isa<BaseMemRefType>(use.get().getType()))
        return HandleAccess{&use, HandleAccess::Other};
  return std::nullopt;
}

bool gpusafe::hasHandleAccess(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return getHandleAccess(op) ? WalkResult::interrupt()
                                   : WalkResult::advance();
      })
      .wasInterrupted();
}

MutableArrayRef<OpOperand> gpusafe::getHandleComponents(Operation *op) {
  if (!op || op->getNumResults() != 1)
    return {};
  Value result = op->getResult(0);
  if (isa<LLVM::GEPOp, LLVM::AddrSpaceCastOp>(op))
    return op->getOpOperands().take_front(isPointerTo(result, fatPointerSpace));
  if ((isa<LLVM::InsertElementOp, LLVM::BitcastOp, LLVM::ShuffleVectorOp>(op) &&
       isV4I32(result)) ||
      getInstructionName(op).contains(".make.buffer.rsrc"))
    return op->getOpOperands();
  return {};
}

SmallVector<OpOperand *, 2>
gpusafe::getResourceIndexOperands(OpOperand &handle) {
  constexpr unsigned maxSteps = 64;
  SmallVector<OpOperand *, 2> indexOperands;
  // Each entry is a use, and whether it contributes to the address of a table.
  SmallVector<std::pair<OpOperand *, bool>> worklist = {{&handle, false}};
  for (unsigned step = 0; !worklist.empty(); ++step) {
    auto [use, isTable] = worklist.pop_back_val();
    Operation *op = step < maxSteps ? use->get().getDefiningOp() : nullptr;
    if (MutableArrayRef<OpOperand> components = getHandleComponents(op);
        !components.empty()) {
      for (OpOperand &component : components)
        worklist.emplace_back(&component, isTable);
    } else if (MutableArrayRef<OpOperand> indices = getLookupIndices(op);
               !indices.empty()) {
      llvm::append_range(indexOperands, llvm::make_pointer_range(indices));
    } else if (isa_and_present<LLVM::GEPOp>(op)) {
      llvm::append_range(indexOperands, llvm::make_pointer_range(
                                            op->getOpOperands().drop_front()));
      worklist.emplace_back(&op->getOpOperand(0), isTable);
    } else if (isa_and_present<LLVM::ExtractValueOp, LLVM::IntToPtrOp,
                               LLVM::PtrToIntOp, LLVM::BitcastOp,
                               ViewLikeOpInterface>(op)) {
      worklist.emplace_back(&op->getOpOperand(0), isTable);
    } else if (auto load = dyn_cast_if_present<LLVM::LoadOp>(op);
               load && !isTable &&
               !load.getAddr().getDefiningOp<LLVM::AllocaOp>()) {
      worklist.emplace_back(&load.getAddrMutable(), true);
    } else if (!isa_and_present<memref::LoadOp>(op) ||
               !isa<BaseMemRefType>(use->get().getType())) {
      indexOperands.push_back(use);
    }
  }
  return indexOperands;
}

/// Returns what follows "resource." in the name of an `llvm.spv` or `llvm.dx`
/// intrinsic, or an empty string.
static StringRef getResourceIntrinsicSuffix(Operation *op) {
  if (!isa_and_present<LLVM::CallIntrinsicOp, LLVM::CallOp>(op))
    return {};
  StringRef name = getInstructionName(op);
  return name.consume_front("llvm.spv.resource.") ||
                 name.consume_front("llvm.dx.resource.")
             ? name
             : StringRef();
}

bool gpusafe::isShaderBinding(Operation *op) {
  return getResourceIntrinsicSuffix(op).starts_with("handlefrom") &&
         op->getNumOperands() == 5 && op->getNumResults() == 1;
}

bool gpusafe::isShaderView(Operation *op) {
  StringRef suffix = getResourceIntrinsicSuffix(op);
  return (suffix.starts_with("getpointer") ||
          suffix.starts_with("counterhandle")) &&
         op->getNumOperands() && op->getNumResults() == 1;
}

StringRef gpusafe::getNonUniformIntrinsicName(Operation *binding) {
  return getInstructionName(binding).starts_with("llvm.dx.")
             ? "llvm.dx.resource.nonuniformindex"
             : "llvm.spv.resource.nonuniformindex";
}

bool gpusafe::isNonUniformAnnotation(Operation *op) {
  return isa_and_present<NonUniformOp>(op) ||
         (getResourceIntrinsicSuffix(op) == "nonuniformindex" &&
          op->getNumOperands() == 1 && op->getNumResults() == 1);
}

DescriptorArray DescriptorArray::get(spirv::PointerType pointer) {
  unsigned rank = 0;
  Type type = pointer.getPointeeType();
  for (; isa<spirv::ArrayType, spirv::RuntimeArrayType>(type); ++rank)
    type = cast<spirv::CompositeType>(type).getElementType(0);
  return {type, rank};
}

bool DescriptorArray::isBufferBlock() const {
  auto block = dyn_cast<spirv::StructType>(type);
  return block && block.hasDecoration(spirv::Decoration::BufferBlock);
}

/// Returns the number of array levels around the buffers or images of the
/// descriptor binding that `chain` indexes, or 0.
static unsigned getDescriptorArrayRank(spirv::AccessChainOp chain) {
  using enum spirv::StorageClass;
  auto pointer = cast<spirv::PointerType>(chain.getBasePtr().getType());
  if (!llvm::is_contained({StorageBuffer, Uniform, UniformConstant},
                          pointer.getStorageClass()))
    return 0;
  DescriptorArray descriptors = DescriptorArray::get(pointer);
  // An array within a buffer may hold structs too.
  auto block = dyn_cast<spirv::StructType>(descriptors.type);
  bool isBuffer =
      block && (block.hasDecoration(spirv::Decoration::Block) ||
                descriptors.isBufferBlock() ||
                chain.getBasePtr().getDefiningOp<spirv::AddressOfOp>());
  return isBuffer || isa<spirv::ImageType, spirv::SampledImageType>(
                         descriptors.type)
             ? descriptors.rank
             : 0;
}

MutableArrayRef<OpOperand> gpusafe::getLookupIndices(Operation *op) {
  if (isa_and_present<memref::LoadOp, affine::AffineLoadOp>(op))
    return isa<BaseMemRefType>(op->getResult(0).getType())
               ? op->getOpOperands().drop_front()
               : MutableArrayRef<OpOperand>();
  if (auto chain = dyn_cast_if_present<spirv::AccessChainOp>(op))
    return op->getOpOperands().drop_front().take_front(
        getDescriptorArrayRank(chain));
  // The operands are the set, the binding, the array's size, the index and a
  // name.
  if (isShaderBinding(op) && getIntConstant(op->getOperand(2)) != 1)
    return op->getOpOperands().slice(3, 1);
  return {};
}

spirv::Capability gpusafe::getIndexingCapability(spirv::StorageClass storage) {
  using enum spirv::Capability;
  return storage == spirv::StorageClass::UniformConstant
             ? SampledImageArrayNonUniformIndexing
         : storage == spirv::StorageClass::Uniform
             ? UniformBufferArrayNonUniformIndexing
             : StorageBufferArrayNonUniformIndexing;
}

spirv::Capability
gpusafe::getIndexingCapability(spirv::Dim dim, spirv::ImageSamplerUseInfo use) {
  using enum spirv::Capability;
  if (dim == spirv::Dim::SubpassData)
    return InputAttachmentArrayNonUniformIndexing;
  bool isStorage = use == spirv::ImageSamplerUseInfo::NoSampler;
  if (dim == spirv::Dim::Buffer)
    return isStorage ? StorageTexelBufferArrayNonUniformIndexing
                     : UniformTexelBufferArrayNonUniformIndexing;
  return isStorage ? StorageImageArrayNonUniformIndexing
                   : SampledImageArrayNonUniformIndexing;
}
