//===- Globals.cpp - Globals and dynamic workgroup memory -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Both back ends take an external variable of size 0 in workgroup memory for
// the memory that the launch provides:
//
//   memref.global @__dynamic_shmem__0 : memref<0xi8, 3> {alignment = 16}
//
// Neither can initialize workgroup memory, so each kernel that uses a variable
// with an initial value copies that value first.

#include "../../Common/TargetLoweringInfo.h"
#include "../../GPUCollectives/SubgroupUtils.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Lanes.h"
#include "StructuredOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

/// Adds a private memref.global to the module of `user`, with a unique name
/// that starts with `name`.
static memref::GlobalOp insertGlobal(Operation *user, const Twine &name,
                                     MemRefType type, Attribute initialValue,
                                     uint64_t alignment,
                                     SymbolTableCollection &symbols) {
  Operation *module = SymbolTable::getNearestSymbolTable(user);
  OpBuilder builder(user->getContext());
  auto global = memref::GlobalOp::create(builder, user->getLoc(), name.str(),
                                         builder.getStringAttr("private"), type,
                                         initialValue, /*constant=*/false,
                                         builder.getI64IntegerAttr(alignment));
  symbols.getSymbolTable(module).insert(global,
                                        module->getRegion(0).front().begin());
  return global;
}

Value structured::createGlobalBuffer(OpBuilder &builder, Operation *user,
                                     StringRef suffix, MemRefType type,
                                     uint64_t alignment,
                                     SymbolTableCollection &symbols) {
  auto function = user->getParentOfType<FunctionOpInterface>();
  memref::GlobalOp global = insertGlobal(
      user, "__wg_" + (function ? function.getName() : "") + "_" + suffix, type,
      builder.getUnitAttr(), alignment, symbols);
  return memref::GetGlobalOp::create(builder, user->getLoc(), type,
                                     global.getSymName());
}

/// Returns the kernels that use `symbol`, directly or through other functions.
static SmallVector<FunctionOpInterface> findKernelsThatUse(Operation *symbol) {
  Operation *module = symbol->getParentOp();
  SetVector<Operation *> users;
  users.insert(symbol);
  SmallVector<FunctionOpInterface> kernels;
  for (size_t index = 0; index < users.size(); ++index) {
    std::optional<SymbolTable::UseRange> uses =
        SymbolTable::getSymbolUses(users[index], module);
    if (!uses)
      continue;
    for (const SymbolTable::SymbolUse &use : *uses) {
      auto function = use.getUser()->getParentOfType<FunctionOpInterface>();
      if (function && users.insert(function) && isKernel(function))
        kernels.push_back(function);
    }
  }
  return kernels;
}

/// Makes the threads of a block copy `source` to `target` at the start of
/// `kernel`, and wait for each other.
static void copyAtKernelEntry(FunctionOpInterface kernel,
                              memref::GlobalOp source,
                              memref::GlobalOp target) {
  LLVMEmitter emitter(&kernel.front().front(), /*indexWidth=*/0);
  OpBuilder &builder = emitter.builder;
  emitter.loc = target.getLoc();
  int64_t elementCount = target.getType().getNumElements();
  auto createFlatView = [&](memref::GlobalOp global) {
    Value contents = emitter.create<memref::GetGlobalOp>(global.getType(),
                                                         global.getSymName());
    return createRowMajorView(
        builder, emitter.loc,
        MemRefType::Builder(global.getType()).setShape({elementCount}),
        contents, {builder.getIndexAttr(elementCount)});
  };
  Value from = createFlatView(source);
  Value to = createFlatView(target);
  auto [thread, threadCount] = emitLinearThreadIdAndCount(emitter);
  Type indexType = builder.getIndexType();
  Value first = emitter.create<arith::IndexCastUIOp>(indexType, thread);
  Value end = emitter.create<arith::ConstantIndexOp>(elementCount);
  Value step = emitter.create<arith::IndexCastUIOp>(indexType, threadCount);
  auto loop = scf::ForOp::create(builder, emitter.loc, first, end, step);
  gpu::BarrierOp::create(builder, emitter.loc);
  builder.setInsertionPointToStart(loop.getBody());
  Value element = emitter.create<memref::LoadOp>(from, loop.getInductionVar());
  memref::StoreOp::create(builder, emitter.loc, element, to,
                          loop.getInductionVar());
}

// WORKAROUND(memref-global-workgroup-initializer, unreported): NVPTX drops an
// initial value of zero in workgroup memory, and no back end takes another.
static LogicalResult initializeInKernels(memref::GlobalOp op,
                                         SymbolTableCollection &symbols) {
  SmallVector<FunctionOpInterface> kernels = findKernelsThatUse(op);
  if (kernels.empty() && !op.symbolKnownUseEmpty(op->getParentOp()))
    return op.emitOpError("has an initial value in workgroup memory, but no "
                          "kernel of this module uses it and can store that "
                          "value");
  Builder builder(op);
  MemRefType sourceType =
      MemRefType::Builder(op.getType())
          .setMemorySpace(builder.getAttr<gpu::AddressSpaceAttr>(
              gpu::AddressSpace::Global));
  memref::GlobalOp source = insertGlobal(
      op, op.getSymName() + "_initial_value", sourceType,
      op.getInitialValueAttr(), getElementAlignment(sourceType), symbols);
  source.setConstant(true);
  op.setConstant(false);
  op.setInitialValueAttr(builder.getUnitAttr());
  for (FunctionOpInterface kernel : kernels)
    copyAtKernelEntry(kernel, source, op);
  return success();
}

LogicalResult structured::prepareGlobal(RewriterBase &rewriter,
                                        memref::GlobalOp op,
                                        const Target &target,
                                        SymbolTableCollection &symbols) {
  if (!target.isGPU() || !isInWorkgroupMemory(op.getType())) {
    // WORKAROUND(memref-global-private-declaration, unreported): upstream
    // defines a private declaration, with an undefined value.
    if (op.isExternal() && !target.isShader())
      op.setPublic();
    return success();
  }
  // WORKAROUND(gpu-dynamic-shared-memory-linkage, unreported): upstream gives
  // dynamic workgroup memory internal linkage, for which NVPTX declares a
  // static variable of one element.
  if (op.getType().getNumElements() == 0) {
    op.removeInitialValueAttr();
    op.setPublic();
    return success();
  }
  if (op.isExternal() || op.isUninitialized())
    return success();
  return initializeInKernels(op, symbols);
}

LogicalResult structured::lowerDynamicSharedMemory(
    RewriterBase &rewriter, gpu::DynamicSharedMemoryOp op, const Target &target,
    SymbolTableCollection &symbols) {
  Location loc = op.getLoc();
  Operation *module = SymbolTable::getNearestSymbolTable(op);
  MemRefType globalType = MemRefType::Builder(op.getType()).setShape({0});
  constexpr StringLiteral name = "__dynamic_shmem__0";
  auto global = symbols.getSymbolTable(module).lookup<memref::GlobalOp>(name);
  if (!global || global.getType() != globalType) {
    global = insertGlobal(op, name, globalType, /*initialValue=*/{},
                          heapAlignment, symbols);
    global.setPublic();
  }

  // WORKAROUND(gpu-dynamic-shared-memory-size, unreported): upstream gives the
  // result the size 0.
  OpFoldResult size = rewriter.getIndexAttr(0);
  if (!llvm::all_of(op->getUsers(), llvm::IsaPred<memref::ViewOp>)) {
    unsigned version =
        getDeclaredCodeObjectVersion(module).value_or(defaultCodeObjectVersion);
    if (target.getInfo().hasCodeObjectVersion() && version < 500)
      return op.emitOpError("has no size in code object version ")
             << version << "; use it only through memref.view";
    LLVMEmitter emitter(op, /*indexWidth=*/0);
    Value byteCount =
        GPULoweringInfo::get(target).emitDynamicSharedMemorySize(emitter);
    size = emitter.create<arith::IndexCastUIOp>(rewriter.getIndexType(),
                                                byteCount);
  }
  Value storage =
      memref::GetGlobalOp::create(rewriter, loc, globalType, global.getName());
  rewriter.replaceOp(
      op, createRowMajorView(rewriter, loc, op.getType(), storage, size));
  return success();
}
