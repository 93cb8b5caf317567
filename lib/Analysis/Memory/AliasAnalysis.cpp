//===- AliasAnalysis.cpp - Underlying objects and aliasing ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Models/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

bool gpusafe::isAddressType(Type type) {
  return isa<BaseMemRefType, LLVM::LLVMPointerType>(type);
}

static bool isViewOfKind(Operation *op, ViewKind kind) {
  switch (kind) {
  case ViewKind::InBounds:
    return isa<memref::AssumeAlignmentOp, memref::CastOp,
               memref::CollapseShapeOp, memref::ExpandShapeOp,
               memref::SubViewOp, memref::TransposeOp, memref::ViewOp>(op) &&
           isa<MemRefType>(op->getOperand(0).getType());
  case ViewKind::PointerArithmetic:
    return isa<LLVM::GEPOp, LLVM::AddrSpaceCastOp>(op);
  case ViewKind::Any:
    return isa<ViewLikeOpInterface>(op);
  }
  llvm_unreachable("invalid view kind");
}

Value gpusafe::getViewSource(Value address, ViewKind kind) {
  Operation *op = address.getDefiningOp();
  if (!op || !isViewOfKind(op, kind))
    return nullptr;
  if (kind != ViewKind::Any)
    return op->getOperand(0);
  auto view = cast<ViewLikeOpInterface>(op);
  return view.getViewDest() == address ? view.getViewSource() : nullptr;
}

SmallVector<Value> gpusafe::getViewChain(Value address, ViewKind kind,
                                         unsigned maxSteps) {
  SmallVector<Value> chain;
  for (; address && chain.size() <= maxSteps;
       address = getViewSource(address, kind))
    chain.push_back(address);
  return chain;
}

Value gpusafe::getUnderlyingMemRef(Value memref) {
  while (Value source = getViewSource(memref, ViewKind::InBounds))
    memref = source;
  return memref;
}

bool gpusafe::allTransitiveUses(Value address, ViewKind kind,
                                function_ref<bool(OpOperand &)> predicate) {
  llvm::SmallSetVector<Value, 8> views;
  views.insert(address);
  for (size_t i = 0; i < views.size(); ++i) {
    for (OpOperand &use : views[i].getUses()) {
      if (isViewOfKind(use.getOwner(), kind))
        views.insert(use.getOwner()->getResult(0));
      else if (!predicate(use))
        return false;
    }
  }
  return true;
}

//===----------------------------------------------------------------------===//
// Objects
//===----------------------------------------------------------------------===//

/// Returns the op whose entry block has the argument `value`, or null.
static Operation *getEntryArgumentOwner(Value value) {
  auto argument = dyn_cast_if_present<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return nullptr;
  return argument.getOwner()->getParentOp();
}

/// Returns the function whose signature has the argument `value`, or null.
static FunctionOpInterface getFunctionOfArgument(Value value) {
  auto function =
      dyn_cast_if_present<FunctionOpInterface>(getEntryArgumentOwner(value));
  if (!function ||
      cast<BlockArgument>(value).getArgNumber() >= function.getNumArguments())
    return nullptr;
  return function;
}

/// Returns whether the address `value` is a workgroup or private attribution.
static bool isAttribution(Value value) {
  return isa_and_present<gpu::LaunchOp, FunctionOpInterface>(
             getEntryArgumentOwner(value)) &&
         !getFunctionOfArgument(value);
}

bool gpusafe::hasArgumentAttribute(Value value, StringRef name) {
  FunctionOpInterface function = getFunctionOfArgument(value);
  return function &&
         function.getArgAttr(cast<BlockArgument>(value).getArgNumber(), name);
}

bool gpusafe::isKernelArgument(Value value) {
  FunctionOpInterface function = getFunctionOfArgument(value);
  return function && isKernel(function);
}

/// Returns whether no global and no other argument can point into `object`.
/// LLVM calls this an identified function-local object.
static bool isIdentifiedFunctionLocal(Value object) {
  return isa_and_present<memref::AllocOp, memref::AllocaOp>(
             object.getDefiningOp()) ||
         isAttribution(object) || hasArgumentAttribute(object, "llvm.noalias");
}

bool gpusafe::areDistinctObjects(Value lhs, Value rhs) {
  if (lhs == rhs)
    return false;
  auto lhsGlobal = lhs.getDefiningOp<memref::GetGlobalOp>();
  auto rhsGlobal = rhs.getDefiningOp<memref::GetGlobalOp>();
  if (lhsGlobal && rhsGlobal)
    return lhsGlobal.getName() != rhsGlobal.getName();
  if (lhs.getDefiningOp<memref::DistinctObjectsOp>())
    return lhs.getDefiningOp() == rhs.getDefiningOp();
  if (isIdentifiedFunctionLocal(lhs))
    return isIdentifiedFunctionLocal(rhs) || rhsGlobal ||
           getFunctionOfArgument(rhs);
  return isIdentifiedFunctionLocal(rhs) &&
         (lhsGlobal || getFunctionOfArgument(lhs));
}

//===----------------------------------------------------------------------===//
// Offsets
//===----------------------------------------------------------------------===//

LinearExpr<Value, uint64_t> gpusafe::decomposeIndex(Value index) {
  // The limit keeps the time linear in a long chain of additions.
  constexpr unsigned maxSteps = 16;
  LinearExpr<Value, uint64_t> expr;
  for (unsigned step = 0; step < maxSteps; ++step) {
    if (std::optional<APInt> constant = getIntConstant(index)) {
      expr.constant += constant->getZExtValue();
      return expr;
    }
    ScalarOp scalarOp = ScalarOp::match(index);
    if (scalarOp.opcode != Opcode::Add && scalarOp.opcode != Opcode::Sub)
      break;
    bool isAddition = scalarOp.opcode == Opcode::Add;
    if (isAddition && getIntConstant(scalarOp.operands[0]))
      std::swap(scalarOp.operands[0], scalarOp.operands[1]);
    std::optional<APInt> constant = getIntConstant(scalarOp.operands[1]);
    if (!constant)
      break;
    expr.constant += (isAddition ? *constant : -*constant).getZExtValue();
    index = scalarOp.operands[0];
  }
  expr.addTerm(index, 1);
  return expr;
}

std::optional<LinearExpr<Value>>
gpusafe::getByteOffset(LLVM::GEPOp gep, const DataLayout &layout) {
  if (!isSized(gep.getElemType()))
    return std::nullopt;
  LinearExpr<Value> offset;
  // The first index steps over whole elements, as an index into an array does.
  Type type = LLVM::LLVMArrayType::get(gep.getElemType(), 1);
  for (auto index : gep.getIndices()) {
    auto dynamicIndex = dyn_cast<Value>(index);
    if (dynamicIndex && !dynamicIndex.getType().isInteger())
      return std::nullopt;
    auto [byteCount, memberType] = getMemberOffsetAndType(
        type, dynamicIndex ? 1 : cast<IntegerAttr>(index).getInt(), layout);
    if (dynamicIndex)
      offset.addTerm(dynamicIndex, byteCount);
    else
      offset.constant += byteCount;
    type = memberType;
  }
  return offset;
}

//===----------------------------------------------------------------------===//
// MemoryLocation
//===----------------------------------------------------------------------===//

MemoryLocation::Space MemoryLocation::getSpace(int64_t addressSpace) {
  // NVPTX and AMDGPU agree on the numbers 1, 3, 4 and 5.
  switch (addressSpace) {
  case 1:
  case 11: // A storage buffer of SPIR-V.
    return Global;
  case workgroupAddressSpace:
    return Workgroup;
  case 4:
  case 12: // A uniform of SPIR-V.
  case 13: // A push constant of SPIR-V.
    return Constant;
  case 5:
    return Private;
  default:
    return Unknown;
  }
}

MemoryLocation::Space MemoryLocation::getSpace(Type type) {
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
    return getSpace(pointer.getAddressSpace());
  auto memref = dyn_cast<BaseMemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : Attribute();
  if (auto integer = dyn_cast_if_present<IntegerAttr>(space))
    return getSpace(integer.getValue().getLimitedValue());
  auto gpuSpace = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
  if (!gpuSpace)
    return Unknown;
  if (gpuSpace.getValue() == gpu::AddressSpace::Global)
    return Global;
  return gpuSpace.getValue() == gpu::AddressSpace::Workgroup ? Workgroup
                                                             : Private;
}

void MemoryLocation::print(llvm::raw_ostream &os) const {
  static constexpr const char *names[] = {"unknown", "private", "workgroup",
                                          "global", "constant"};
  os << names[space] << " memory";
  if (base)
    os << " of " << base;
}

//===----------------------------------------------------------------------===//
// DeviceAliasAnalysis
//===----------------------------------------------------------------------===//

/// Returns the space that the type of `address` declares.
MemoryLocation::Space DeviceAliasAnalysis::getDeclaredSpace(Value address) {
  // Address space 4 is generic in SPIR and SPIR-V, and constant elsewhere.
  if (isPointerTo(address, 4)) {
    const FunctionInfo *function =
        callGraph.getFunctionInfo(&address.getParentBlock()->front());
    if (function && getDeclaredTriple(function->symbolTable).isSPIROrSPIRV())
      return MemoryLocation::Unknown;
  }
  return MemoryLocation::getSpace(address.getType());
}

static bool isInDXILConstantBuffer(LLVM::GlobalOp global) {
  constexpr unsigned cbufferAddressSpace = 2;
  return global.getAddrSpace() == cbufferAddressSpace &&
         getDeclaredTriple(global).isDXIL();
}

/// Refines the declared space of `location` from the definition of its base.
MemoryLocation::Space
DeviceAliasAnalysis::getSpaceOfObject(const MemoryLocation &location) {
  using enum MemoryLocation::Space;
  Value base = location.base;
  Operation *op = base.getDefiningOp();
  // Each thread has its own copy of a by-value argument. When clang optimises,
  // it marks one that is never written as `readonly`.
  if (hasArgumentAttribute(base, "llvm.byval")) {
    if (!hasArgumentAttribute(base, "llvm.readonly"))
      return Private;
    return isKernelArgument(base) ? Constant : Unknown;
  }
  // The threads of a block share a memref.alloca in workgroup memory.
  if (isa_and_present<LLVM::AllocaOp, memref::AllocaOp>(op))
    return isa<memref::AllocaOp>(op) && isInWorkgroupMemory(base.getType())
               ? Workgroup
               : Private;
  if (auto addressOf = dyn_cast_if_present<LLVM::AddressOfOp>(op)) {
    auto global = dyn_cast_if_present<LLVM::GlobalOp>(
        callGraph.lookupSymbol(op, addressOf.getGlobalNameAttr()));
    // The inputs of a shader are constant, but differ between threads.
    if (global && global.getThreadLocal_())
      return Private;
    if (global && (global.getConstant() || isInDXILConstantBuffer(global)))
      return Constant;
  } else if (auto getGlobal = dyn_cast_if_present<memref::GetGlobalOp>(op)) {
    auto global = dyn_cast_if_present<memref::GlobalOp>(
        callGraph.lookupSymbol(op, getGlobal.getNameAttr()));
    if (global && global.getConstant())
      return Constant;
  }
  if (location.space != Unknown)
    return location.space;
  if (isShaderView(op)) {
    auto handle =
        dyn_cast<LLVM::LLVMTargetExtType>(op->getOperand(0).getType());
    return handle && handle.getExtTypeName() == "dx.CBuffer" ? Constant
                                                             : Global;
  }
  return isKernelArgument(base) ? Global : Unknown;
}

MemoryLocation DeviceAliasAnalysis::getLocation(Value address) {
  constexpr unsigned maxSteps = 32;
  MemoryLocation location;
  bool isAssumedUniform = false;
  for (unsigned step = 0; step < maxSteps; ++step) {
    address = lookThroughAggregates(address);
    if (location.space == MemoryLocation::Unknown)
      location.space = getDeclaredSpace(address);
    if (auto assumption = address.getDefiningOp<AssumeUniformOp>()) {
      isAssumedUniform = true;
      address = assumption.getValue();
      continue;
    }
    Value source = getViewSource(address, ViewKind::Any);
    if (!source)
      break;
    address = source;
  }
  location.base = address;
  location.space = getSpaceOfObject(location);
  // A private address can be equal in all threads and yet name different
  // memory, so the assumption says nothing about the values that they load.
  if (location.space == MemoryLocation::Unknown && isAssumedUniform)
    location.space = MemoryLocation::Private;
  return location;
}

/// Returns the LLVM global whose address is `base`, or null. External globals
/// are excluded, since all external workgroup arrays alias dynamic memory.
Operation *DeviceAliasAnalysis::getNonExternalGlobal(Value base) {
  auto addressOf = base ? base.getDefiningOp<LLVM::AddressOfOp>() : nullptr;
  if (!addressOf)
    return nullptr;
  auto global = dyn_cast_if_present<LLVM::GlobalOp>(
      callGraph.lookupSymbol(addressOf, addressOf.getGlobalNameAttr()));
  if (!global || global.getLinkage() == LLVM::Linkage::External)
    return nullptr;
  return global;
}

bool DeviceAliasAnalysis::mayAlias(const MemoryLocation &lhs,
                                   const MemoryLocation &rhs) {
  if (lhs.space != MemoryLocation::Unknown &&
      rhs.space != MemoryLocation::Unknown && lhs.space != rhs.space)
    return false;
  Operation *lhsGlobal = getNonExternalGlobal(lhs.base);
  Operation *rhsGlobal = getNonExternalGlobal(rhs.base);
  if (lhsGlobal && rhsGlobal)
    return lhsGlobal == rhsGlobal;
  // `areDistinctObjects` describes one call. Only the call of a kernel covers
  // all threads, so only its arguments or its attributions are compared.
  Operation *lhsOwner = getEntryArgumentOwner(lhs.base);
  Operation *rhsOwner = getEntryArgumentOwner(rhs.base);
  if (!lhsOwner || !rhsOwner || !isKernel(lhsOwner) || !isKernel(rhsOwner) ||
      isAttribution(lhs.base) != isAttribution(rhs.base))
    return true;
  return !areDistinctObjects(lhs.base, rhs.base);
}

const void *DeviceAliasAnalysis::getAliasClass(const MemoryLocation &location) {
  if (getEntryArgumentOwner(location.base))
    return location.base.getAsOpaquePointer();
  return getNonExternalGlobal(location.base);
}
