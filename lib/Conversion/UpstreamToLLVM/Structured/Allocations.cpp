//===- Allocations.cpp - Allocations in each memory space -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream allocates every memref.alloc with `malloc`, and every memref.alloca
// on the stack, and casts the pointer to the memory space. On a GPU, an
// allocation in workgroup memory is instead one variable for the whole block:
//
//   %tile = memref.alloc() : memref<64xf32, 3>
//
// becomes
//
//   memref.global "private" @__wg_kernel_alloc : memref<64xf32, 3>
//   %tile = memref.get_global @__wg_kernel_alloc
//
// An allocation in private memory is on the stack, and the heap on AMD is
// ROCm's.

#include "../../Common/TargetLoweringInfo.h"
#include "StructuredOps.h"

#include "mlir/Dialect/Affine/IR/AffineMemoryOpInterfaces.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

/// Returns LLVM's address space for `type` on a GPU, if its memory space is a
/// number or a #gpu.address_space. Private memory is in `stackAddressSpace`.
static std::optional<unsigned> getGpuAddressSpace(BaseMemRefType type,
                                                  unsigned stackAddressSpace) {
  Attribute space = type.getMemorySpace();
  if (!space)
    return llvm::AMDGPUAS::FLAT_ADDRESS;
  if (auto number = dyn_cast<IntegerAttr>(space))
    return number.getValue().getLimitedValue(UINT_MAX);
  auto named = dyn_cast<gpu::AddressSpaceAttr>(space);
  if (!named)
    return std::nullopt;
  if (named.getValue() == gpu::AddressSpace::Private)
    return stackAddressSpace;
  return named.getValue() == gpu::AddressSpace::Workgroup
             ? workgroupAddressSpace
             : llvm::AMDGPUAS::GLOBAL_ADDRESS;
}

static_assert(unsigned(llvm::AMDGPUAS::PRIVATE_ADDRESS) ==
                      llvm::NVPTXAS::ADDRESS_SPACE_LOCAL &&
                  unsigned(llvm::AMDGPUAS::GLOBAL_ADDRESS) ==
                      llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL,
              "AMD's names stand for both vendors' address spaces");

namespace {
/// What happens to the buffer of one allocation.
struct BufferUses {
  SmallVector<memref::DeallocOp> deallocations;
  /// It may still be in use when the allocation is executed again.
  bool escapes = false;
  /// It reaches a call, or a value that may be another buffer.
  bool hasUntrackedUses = false;
};
} // namespace

static BufferUses findBufferUses(Operation *allocation) {
  BufferUses uses;
  SetVector<Value> aliases;
  auto addAliases = [&](ValueRange values) {
    for (Value value : values)
      if (isa<BaseMemRefType>(value.getType()))
        aliases.insert(value);
  };
  auto addRegionAliases = [&](Operation *op) {
    addAliases(op->getResults());
    for (Region &region : op->getRegions())
      if (!region.empty())
        addAliases(region.getArguments());
  };
  addAliases(allocation->getResults());
  for (size_t index = 0; index < aliases.size(); ++index) {
    for (OpOperand &use : aliases[index].getUses()) {
      Operation *user = use.getOwner();
      Operation *parent = user->getParentOp();
      if (auto dealloc = dyn_cast<memref::DeallocOp>(user)) {
        uses.deallocations.push_back(dealloc);
      } else if (isa<memref::StoreOp, affine::AffineWriteOpInterface>(user)) {
        uses.escapes |= use.getOperandNumber() == 0;
      } else if (isa<ViewLikeOpInterface, memref::TransposeOp>(user)) {
        addAliases(user->getResults());
      } else if (user->getNumSuccessors()) {
        uses.hasUntrackedUses = true;
        uses.escapes |= isInBlockCycle(user);
        for (Block *successor : user->getSuccessors())
          addAliases(successor->getArguments());
      } else if (user->hasTrait<OpTrait::IsTerminator>()) {
        uses.hasUntrackedUses = true;
        if (isa<FunctionOpInterface, LoopLikeOpInterface>(parent) &&
            parent->isAncestor(allocation))
          uses.escapes = true;
        else
          addRegionAliases(parent);
      } else if (!isa<memref::LoadOp, affine::AffineReadOpInterface>(user)) {
        size_t aliasCount = aliases.size();
        addRegionAliases(user);
        uses.hasUntrackedUses |=
            aliases.size() != aliasCount ||
            isa<CallOpInterface, UnrealizedConversionCastOp,
                memref::ExtractAlignedPointerAsIndexOp>(user);
      }
    }
  }
  return uses;
}

bool structured::mayBufferEscape(Operation *allocation) {
  return findBufferUses(allocation).escapes;
}

/// Returns whether one thread may execute `op` more than once.
static bool mayExecuteRepeatedly(Operation *op) {
  llvm::SmallPtrSet<Operation *, 4> visitedFunctions;
  while (op) {
    if (!isa<FunctionOpInterface>(op)) {
      if (isa<LoopLikeOpInterface>(op) || isInBlockCycle(op))
        return true;
      op = op->getParentOp();
      continue;
    }
    std::optional<SymbolTable::UseRange> calls =
        SymbolTable::getSymbolUses(op, op->getParentOp());
    if (calls && calls->empty())
      return false;
    if (!calls || !llvm::hasSingleElement(*calls) ||
        !visitedFunctions.insert(op).second)
      return true;
    op = calls->begin()->getUser();
  }
  return false;
}

/// Returns a row-major type for storage that covers a memref of `type` with
/// `sizes`, or null if that storage has no static size.
static MemRefType getCoveringType(MemRefType type,
                                  ArrayRef<OpFoldResult> sizes) {
  std::optional<SmallVector<int64_t>> shape = getConstantIntValues(sizes);
  if (!shape || llvm::any_of(*shape, [](int64_t size) { return size < 0; }))
    return {};
  if (type.getLayout().isIdentity())
    return MemRefType::Builder(type).setShape(*shape);
  auto [strides, offset] = type.getStridesAndOffset();
  // A dynamic offset or stride is negative too.
  if (offset < 0 ||
      llvm::any_of(strides, [](int64_t stride) { return stride < 0; }))
    return {};
  int64_t elementCount = offset + 1;
  for (auto [size, stride] : llvm::zip_equal(*shape, strides))
    elementCount += std::max<int64_t>(size - 1, 0) * stride;
  return MemRefType::get({elementCount}, type.getElementType(), AffineMap(),
                         type.getMemorySpace());
}

/// Returns `storage` as a memref of `type` with `sizes`.
static Value createStorageView(OpBuilder &builder, Location loc, Value storage,
                               MemRefType type, ArrayRef<OpFoldResult> sizes) {
  auto storageType = cast<MemRefType>(storage.getType());
  if (storageType.getMemorySpace() != type.getMemorySpace()) {
    storageType =
        MemRefType::Builder(storageType).setMemorySpace(type.getMemorySpace());
    storage =
        memref::MemorySpaceCastOp::create(builder, loc, storageType, storage);
  }
  if (storageType == type)
    return storage;
  return createRowMajorView(builder, loc, type, storage, sizes);
}

namespace {
/// A memref.alloc or a memref.alloca, with static sizes where its operands are
/// constants.
struct AllocationRequest {
  template <typename OpT>
  explicit AllocationRequest(OpT op)
      : op(op), type(op.getType()), sizes(op.getMixedSizes()),
        alignment(op.getAlignment().value_or(0)) {}

  MemRefType getStaticStorageType() const {
    return getCoveringType(type, sizes);
  }
  /// Replaces the op with a view of `storage`.
  void replaceWithStorage(RewriterBase &rewriter, Value storage) const;

  Operation *op;
  MemRefType type;
  SmallVector<OpFoldResult> sizes;
  uint64_t alignment;
};
} // namespace

void AllocationRequest::replaceWithStorage(RewriterBase &rewriter,
                                           Value storage) const {
  rewriter.setInsertionPoint(op);
  rewriter.replaceOp(
      op, createStorageView(rewriter, op->getLoc(), storage, type, sizes));
}

/// Erases the deallocations that are known to free the buffer with `uses`.
static void eraseDeallocations(RewriterBase &rewriter, const BufferUses &uses,
                               Operation *allocation) {
  for (memref::DeallocOp dealloc : uses.deallocations)
    if (getViewRoot(dealloc.getMemref()).getDefiningOp() == allocation)
      rewriter.eraseOp(dealloc);
}

// WORKAROUND(memref-alloc-memory-space, unreported): upstream casts a pointer
// to the heap or the stack to workgroup or private memory.
static LogicalResult allocateWorkgroupBuffer(RewriterBase &rewriter,
                                             const AllocationRequest &request,
                                             SymbolTableCollection &symbols) {
  Operation *op = request.op;
  MemRefType storageType = request.getStaticStorageType();
  if (!storageType)
    return op->emitOpError("needs a static size in workgroup memory, but has "
                           "the type ")
           << request.type << "; use gpu.dynamic_shared_memory";
  BufferUses uses = findBufferUses(op);
  if (uses.escapes && mayExecuteRepeatedly(op))
    return op->emitOpError("has one buffer in workgroup memory, which may "
                           "still be in use when the op is executed again; "
                           "allocate it outside the loop or the callee");
  eraseDeallocations(rewriter, uses, op);
  request.replaceWithStorage(
      rewriter,
      createGlobalBuffer(rewriter, op, "alloc", storageType,
                         std::max(request.alignment, heapAlignment), symbols));
  return success();
}

/// Replaces a memref.alloc whose buffer does not escape with a memref.alloca in
/// the entry block of its function. Returns false if it is in no function, or
/// if its size is dynamic.
static bool moveToStack(RewriterBase &rewriter,
                        const AllocationRequest &request,
                        const BufferUses &uses) {
  MemRefType storageType = request.getStaticStorageType();
  auto function = request.op->getParentOfType<FunctionOpInterface>();
  if (!storageType || !function)
    return false;
  eraseDeallocations(rewriter, uses, request.op);
  rewriter.setInsertionPointToStart(&function.front());
  Value storage = memref::AllocaOp::create(
      rewriter, request.op->getLoc(),
      MemRefType::Builder(storageType).setMemorySpace({}),
      rewriter.getI64IntegerAttr(std::max(request.alignment, heapAlignment)));
  request.replaceWithStorage(rewriter, storage);
  return true;
}

/// Upstream allocates only memrefs with the identity layout.
static LogicalResult normalizeAllocation(RewriterBase &rewriter,
                                         const AllocationRequest &request) {
  if (request.type.getLayout().isIdentity())
    return success();
  MemRefType storageType = request.getStaticStorageType();
  if (!storageType)
    return request.op->emitOpError("needs the identity layout, or static sizes "
                                   "and non-negative static strides, but has "
                                   "the type ")
           << request.type;
  Location loc = request.op->getLoc();
  IntegerAttr alignment = request.alignment
                              ? rewriter.getI64IntegerAttr(request.alignment)
                              : IntegerAttr();
  Operation *storage =
      isa<memref::AllocOp>(request.op)
          ? memref::AllocOp::create(rewriter, loc, storageType, alignment)
                .getOperation()
          : memref::AllocaOp::create(rewriter, loc, storageType, alignment);
  request.replaceWithStorage(rewriter, storage->getResult(0));
  return success();
}

LogicalResult structured::lowerAllocation(RewriterBase &rewriter, Operation *op,
                                          const Target &target,
                                          SymbolTableCollection &symbols) {
  if (op->use_empty()) {
    rewriter.eraseOp(op);
    return success();
  }
  bool isOnHeap = isa<memref::AllocOp>(op);
  AllocationRequest request =
      isOnHeap ? AllocationRequest(cast<memref::AllocOp>(op))
               : AllocationRequest(cast<memref::AllocaOp>(op));
  if (!target.isGPU())
    return normalizeAllocation(rewriter, request);

  std::optional<unsigned> space =
      getGpuAddressSpace(request.type, target.getInfo().getStackAddressSpace());
  if (space == workgroupAddressSpace)
    return allocateWorkgroupBuffer(rewriter, request, symbols);
  bool isGeneric = space == llvm::AMDGPUAS::FLAT_ADDRESS;
  bool isPrivate = space == llvm::AMDGPUAS::PRIVATE_ADDRESS;
  if (!isGeneric && !isPrivate &&
      !(isOnHeap && space == llvm::AMDGPUAS::GLOBAL_ADDRESS))
    return op->emitOpError("cannot allocate in the memory space ")
           << request.type.getMemorySpace() << " on " << target.chip;
  if (isOnHeap && isPrivate) {
    BufferUses uses = findBufferUses(op);
    if (!uses.escapes && moveToStack(rewriter, request, uses))
      return success();
    return op->emitOpError("needs a static size in private memory, and must "
                           "not outlive its function or its loop iteration; "
                           "use the default memory space");
  }
  // LLVM removes such calls of `malloc` by itself, but not those of ROCm.
  if (isOnHeap && isGeneric &&
      !GPULoweringInfo::get(target).hasRemovableHeapAllocations() &&
      isSmallBuffer(request.type)) {
    BufferUses uses = findBufferUses(op);
    if (!uses.escapes && !uses.hasUntrackedUses &&
        moveToStack(rewriter, request, uses))
      return success();
  }
  return normalizeAllocation(rewriter, request);
}

// WORKAROUND(gpu-attribution-layout, unreported): upstream allocates one
// element for each index of an attribution, although its strides may reach
// further.
static LogicalResult normalizeAttribution(gpu::GPUFuncOp function,
                                          BlockArgument attribution,
                                          gpu::AddressSpace space,
                                          const Target &target) {
  auto type = cast<MemRefType>(attribution.getType());
  auto builder = OpBuilder::atBlockBegin(&function.front());
  SmallVector<OpFoldResult> sizes =
      getAsIndexOpFoldResult(function.getContext(), type.getShape());
  MemRefType storageType =
      type.isStrided() ? getCoveringType(type, sizes) : MemRefType();
  if (!storageType)
    return function.emitOpError("has an attribution of type ")
           << type << "; expected static sizes and non-negative static strides";
  unsigned stackAddressSpace = target.getInfo().getStackAddressSpace();
  MemRefType typeInSpace =
      MemRefType::Builder(storageType)
          .setMemorySpace(builder.getAttr<gpu::AddressSpaceAttr>(space));
  if (getGpuAddressSpace(typeInSpace, stackAddressSpace) !=
      getGpuAddressSpace(type, stackAddressSpace))
    storageType = typeInSpace;
  if (storageType == type)
    return success();
  SmallVector<OpOperand *> uses(
      llvm::make_pointer_range(attribution.getUses()));
  attribution.setType(storageType);
  Value view =
      createStorageView(builder, function.getLoc(), attribution, type, sizes);
  for (OpOperand *use : uses)
    use->set(view);
  return success();
}

LogicalResult structured::normalizeAttributions(gpu::GPUFuncOp function,
                                                const Target &target) {
  for (BlockArgument attribution : function.getWorkgroupAttributions())
    if (failed(normalizeAttribution(function, attribution,
                                    gpu::AddressSpace::Workgroup, target)))
      return failure();
  for (BlockArgument attribution : function.getPrivateAttributions())
    if (failed(normalizeAttribution(function, attribution,
                                    gpu::AddressSpace::Private, target)))
      return failure();
  return success();
}

void structured::lowerDeallocation(RewriterBase &rewriter, memref::DeallocOp op,
                                   const Target &target) {
  auto type = cast<BaseMemRefType>(op.getMemref().getType());
  std::optional<unsigned> space =
      getGpuAddressSpace(type, target.getInfo().getStackAddressSpace());
  if (target.isGPU() && (space == workgroupAddressSpace ||
                         space == llvm::AMDGPUAS::PRIVATE_ADDRESS)) {
    rewriter.eraseOp(op);
    return;
  }
  if (!type.getMemorySpace())
    return;
  // `free` takes a generic pointer, and upstream does not cast to one.
  Location loc = op.getLoc();
  Value base =
      createRowMajorView(rewriter, loc,
                         MemRefType::get({}, type.getElementType(), AffineMap(),
                                         type.getMemorySpace()),
                         op.getMemref(), {});
  op.getMemrefMutable().assign(memref::MemorySpaceCastOp::create(
      rewriter, loc, MemRefType::get({}, type.getElementType()), base));
}

void structured::lowerRealloc(RewriterBase &rewriter, memref::ReallocOp op) {
  Location loc = op.getLoc();
  Value source = op.getSource();
  SmallVector<Value> dynamicSizes;
  if (op.getDynamicResultSize())
    dynamicSizes.push_back(op.getDynamicResultSize());
  Value result = memref::AllocOp::create(rewriter, loc, op.getType(),
                                         dynamicSizes, op.getAlignmentAttr());
  Value oldSize = memref::DimOp::create(rewriter, loc, source, 0);
  Value newSize = memref::DimOp::create(rewriter, loc, result, 0);
  OpFoldResult keptSize =
      arith::MinUIOp::create(rewriter, loc, oldSize, newSize).getResult();
  MemRefType keptType =
      MemRefType::Builder(op.getType()).setShape({ShapedType::kDynamic});
  Value from = createRowMajorView(rewriter, loc, keptType, source, keptSize);
  Value to = createRowMajorView(rewriter, loc, keptType, result, keptSize);
  memref::CopyOp::create(rewriter, loc, from, to);
  memref::DeallocOp::create(rewriter, loc, source);
  rewriter.replaceOp(op, result);
}
