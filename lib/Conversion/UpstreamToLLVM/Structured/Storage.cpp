//===- Storage.cpp - Alignment and lifetime of storage --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A memref.alloca is released at the end of the closest allocation scope, which
// may be one iteration of an scf.for. LLVM releases it when the function
// returns. So a small allocation moves to the entry block, and a scope with any
// other one restores the stack pointer:
//
//   scf.for ... {
//     %stack = llvm.intr.stacksave
//     %buffer = memref.alloca(%size) : memref<?xf32>
//     ...
//     llvm.intr.stackrestore %stack
//   }

#include "GpuSafe/Models/TargetInfo.h"
#include "StructuredOps.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

/// Returns an upper bound of the size in bytes of `type` in an array.
static uint64_t getPaddedByteSize(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return llvm::PowerOf2Ceil(vector.getNumElements() *
                              getPaddedByteSize(vector.getElementType()));
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getPaddedByteSize(complex.getElementType());
  if (auto memref = dyn_cast<MemRefType>(type))
    return 8 * (3 + 2 * memref.getRank());
  if (type.isIntOrFloat())
    return llvm::PowerOf2Ceil(
        llvm::divideCeil(type.getIntOrFloatBitWidth(), 8));
  return type.isIndex() ? 8 : 16;
}

uint64_t structured::getElementAlignment(MemRefType type) {
  Type element = type.getElementType();
  // LLVM aligns each row of a vector to its size.
  if (auto vector = dyn_cast<VectorType>(element); vector && vector.getRank())
    return getPaddedByteSize(
        VectorType::get(vector.getShape().back(), vector.getElementType()));
  return std::min(llvm::PowerOf2Ceil(getPaddedByteSize(element)),
                  heapAlignment);
}

bool structured::isSmallBuffer(MemRefType type) {
  constexpr uint64_t maxByteSize = 16 << 10;
  return type.hasStaticShape() &&
         llvm::SaturatingMultiply<uint64_t>(
             type.getNumElements(), getPaddedByteSize(type.getElementType())) <=
             maxByteSize;
}

bool structured::isInBlockCycle(Operation *op) {
  Block *block = op->getBlock();
  return block && !block->hasNoPredecessors() && block->isReachable(block);
}

/// Returns the alignment for storage of `type` if `declared`, which may be
/// null, is too small.
// WORKAROUND(memref-underaligned-storage, unreported): upstream aligns storage
// as declared, or a buffer of bytes to 1, but accesses it with the natural
// alignment of each element.
static IntegerAttr getRaisedAlignment(MemRefType type, IntegerAttr declared,
                                      bool hasByteViews) {
  bool mayBeViewed =
      hasByteViews && type.getRank() == 1 && type.getElementType().isInteger(8);
  uint64_t required = mayBeViewed ? heapAlignment : getElementAlignment(type);
  bool isSufficient =
      declared ? declared.getValue().uge(required) : !mayBeViewed;
  return isSufficient ? IntegerAttr()
                      : Builder(type.getContext()).getI64IntegerAttr(required);
}

static void alignAttributions(gpu::GPUFuncOp function, bool hasByteViews) {
  auto name = StringAttr::get(function.getContext(),
                              LLVM::LLVMDialect::getAlignAttrName());
  auto getAlignment = [&](Value attribution, Attribute declared) {
    return getRaisedAlignment(cast<MemRefType>(attribution.getType()),
                              dyn_cast_if_present<IntegerAttr>(declared),
                              hasByteViews);
  };
  for (auto [index, attribution] :
       llvm::enumerate(function.getWorkgroupAttributions()))
    if (IntegerAttr alignment = getAlignment(
            attribution, function.getWorkgroupAttributionAttr(index, name)))
      function.setWorkgroupAttributionAttr(index, name, alignment);
  for (auto [index, attribution] :
       llvm::enumerate(function.getPrivateAttributions()))
    if (IntegerAttr alignment = getAlignment(
            attribution, function.getPrivateAttributionAttr(index, name)))
      function.setPrivateAttributionAttr(index, name, alignment);
}

void structured::alignStorage(Operation *op, bool hasByteViews) {
  auto raiseAlignment = [](auto storage, bool mayBeViewed) {
    if (IntegerAttr alignment = getRaisedAlignment(
            storage.getType(), storage.getAlignmentAttr(), mayBeViewed))
      storage.setAlignmentAttr(alignment);
  };
  if (auto function = dyn_cast<gpu::GPUFuncOp>(op))
    alignAttributions(function, hasByteViews);
  else if (auto alloca = dyn_cast<memref::AllocaOp>(op))
    raiseAlignment(alloca, hasByteViews);
  else if (auto global = dyn_cast<memref::GlobalOp>(op))
    raiseAlignment(global, hasByteViews && !global.isExternal());
  else if (auto alloc = dyn_cast<memref::AllocOp>(op))
    raiseAlignment(alloc, /*mayBeViewed=*/false);
}

/// Returns the op at whose end the stack memory of `op` is released, or null.
/// Sets `isRepeated` if `op` may be executed more than once before that.
static Operation *findAllocationScope(Operation *op, bool &isRepeated) {
  while (Operation *parent = op->getParentOp()) {
    isRepeated |= isInBlockCycle(op);
    if (parent->hasTrait<OpTrait::AutomaticAllocationScope>() ||
        isa<FunctionOpInterface>(parent))
      return parent;
    isRepeated |= isa<LoopLikeOpInterface>(parent);
    op = parent;
  }
  return nullptr;
}

/// Moves `op` out of the scf ops and memref.alloca_scope ops around it, to the
/// entry block of the region that contains those.
static void hoistAllocation(memref::AllocaOp op) {
  Region *region = op->getParentRegion();
  while (
      isa_and_present<scf::SCFDialect>(region->getParentOp()->getDialect()) ||
      isa<memref::AllocaScopeOp>(region->getParentOp()))
    region = region->getParentRegion();
  if (op->getBlock() != &region->front())
    op->moveBefore(&region->front().front());
}

// WORKAROUND(memref-alloca-in-loop, unreported): upstream does not release a
// memref.alloca at the end of a loop iteration, so the stack overflows.
static void restoreStackAtEnd(Operation *scope, unsigned stackAddressSpace) {
  Block &body = scope->getRegion(0).front();
  auto builder = OpBuilder::atBlockBegin(&body);
  Value stack = LLVM::StackSaveOp::create(
      builder, scope->getLoc(),
      builder.getType<LLVM::LLVMPointerType>(stackAddressSpace));
  builder.setInsertionPoint(body.getTerminator());
  LLVM::StackRestoreOp::create(builder, scope->getLoc(), stack);
}

// WORKAROUND(memref-alloca-scope-conversion, unreported): upstream does not
// convert the types of the results, and saves the stack pointer in address
// space 0 on AMD.
static void replaceAllocaScope(memref::AllocaScopeOp op) {
  IRRewriter rewriter(op);
  auto region =
      scf::ExecuteRegionOp::create(rewriter, op.getLoc(), op.getResultTypes());
  region.getRegion().takeBody(op.getBodyRegion());
  Operation *terminator = region.getRegion().front().getTerminator();
  rewriter.setInsertionPoint(terminator);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(terminator,
                                            terminator->getOperands());
  rewriter.replaceOp(op, region);
}

void structured::lowerAllocationScopes(Operation *module,
                                       const Target &target) {
  SmallVector<Operation *> allocations;
  SmallVector<memref::AllocaScopeOp> explicitScopes;
  module->walk([&](Operation *op) {
    if (isa<memref::AllocaOp, LLVM::AllocaOp>(op))
      allocations.push_back(op);
    else if (auto scope = dyn_cast<memref::AllocaScopeOp>(op))
      explicitScopes.push_back(scope);
  });

  SetVector<Operation *> restoringScopes;
  DenseSet<Operation *> loopsWithEscapes;
  for (Operation *op : allocations) {
    auto alloca = dyn_cast<memref::AllocaOp>(op);
    if (!alloca) {
      // Only an explicit scope releases an llvm.alloca.
      if (auto scope = op->getParentOfType<memref::AllocaScopeOp>())
        restoringScopes.insert(scope);
      continue;
    }
    bool isRepeated = false;
    Operation *scope = findAllocationScope(op, isRepeated);
    // Such a buffer is dead by definition, but stays valid in stock's code.
    if (isa_and_present<scf::ForOp>(scope) && mayBufferEscape(op))
      loopsWithEscapes.insert(scope);
    else if (!isRepeated && !op->getNumOperands() &&
             isSmallBuffer(alloca.getType()))
      hoistAllocation(alloca);
    else if (isa_and_present<scf::ForOp, memref::AllocaScopeOp>(scope))
      restoringScopes.insert(scope);
  }
  unsigned stackAddressSpace = target.getInfo().getStackAddressSpace();
  for (Operation *scope : restoringScopes)
    if (!loopsWithEscapes.contains(scope))
      restoreStackAtEnd(scope, stackAddressSpace);
  for (memref::AllocaScopeOp scope : explicitScopes)
    replaceAllocaScope(scope);
}
