//===- VoteBuilder.cpp - Votes on the trip count of a loop ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "VoteBuilder.h"
#include "GpuSafe/Models/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

CollectiveFamily repairing::getCollectiveFamily(FunctionContext &function,
                                                const PredicationPlan &plan) {
  auto hasCollectiveWithPrefix = [&](ArrayRef<StringRef> prefixes) {
    return llvm::any_of(plan.collectives, [&](Operation *op) {
      FunctionOpInterface callee = function.module.resolveCallee(op);
      StringRef name = callee ? callee.getName() : getInstructionName(op);
      if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
        name = assembly.getAsmString().ltrim();
      return llvm::any_of(
          prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
    });
  };
  if (hasCollectiveWithPrefix({"nvvm.", "llvm.nvvm.", "bar"}))
    return CollectiveFamily::NVVM;
  if (hasCollectiveWithPrefix(
          {"rocdl.", "llvm.amdgcn.", "__ockl_", "s_barrier"}))
    return CollectiveFamily::ROCDL;
  if (hasCollectiveWithPrefix({"_Z"}))
    return CollectiveFamily::OpenCL;
  return CollectiveFamily::GPUDialect;
}

VoteBuilder::VoteBuilder(FunctionContext &function, const PredicationPlan &plan)
    : function(function), family(getCollectiveFamily(function, plan)) {
  for (Operation *op : plan.collectives)
    if (auto call = dyn_cast<LLVM::CallOp>(op))
      callingConvention = call.getCConv();
}

void VoteBuilder::insertSymbol(Operation *symbol) {
  Operation *symbolTable = SymbolTable::getNearestSymbolTable(function.op);
  function.module.symbolTables.getSymbolTable(symbolTable)
      .insert(symbol, symbolTable->getRegion(0).front().begin());
}

/// Calls the OpenCL built-in `name`, and declares it if necessary. `resultType`
/// is null for a function that returns void.
Value VoteBuilder::createOpenCLCall(IntegerBuilder &builder, StringRef name,
                                    Value operand, Type resultType) {
  auto callee =
      function.module.symbolTables.lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
          function.op, builder.getStringAttr(name));
  if (!callee) {
    OpBuilder detachedBuilder(builder.getContext());
    auto type = LLVM::LLVMFunctionType::get(
        resultType ? resultType : builder.getType<LLVM::LLVMVoidType>(),
        operand.getType());
    callee = LLVM::LLVMFuncOp::create(detachedBuilder, builder.getUnknownLoc(),
                                      name, type, LLVM::Linkage::External,
                                      /*dsoLocal=*/false, callingConvention);
    callee.setConvergent(true);
    // A rollback keeps the declaration, since other functions may call it.
    insertSymbol(callee);
  }
  auto call = LLVM::CallOp::create(builder, callee, operand);
  call.setCConv(callee.getCConv());
  call.setConvergent(true);
  return call.getResult();
}

void VoteBuilder::createBarrier(IntegerBuilder &builder) {
  constexpr int64_t clkLocalMemFence = 1;
  if (family == CollectiveFamily::ROCDL) {
    ROCDL::BarrierOp::create(builder);
  } else if (family == CollectiveFamily::OpenCL) {
    Value flags =
        builder.createConstant(builder.getI32Type(), clkLocalMemFence);
    createOpenCLCall(builder, "_Z7barrierj", flags, /*resultType=*/nullptr);
  } else {
    gpu::BarrierOp::create(builder);
  }
}

/// Reduces `value` with an atomic maximum on a workgroup variable.
Value VoteBuilder::createMaxInWorkgroupMemory(IntegerBuilder &builder,
                                              Value value) {
  constexpr auto ordering = LLVM::AtomicOrdering::monotonic;
  // The AMDGPU back end replaces a use of workgroup memory with a trap, unless
  // a kernel of the same module calls the function.
  if (!isKernel(function.op) &&
      (family == CollectiveFamily::ROCDL ||
       function.module.restrictsWorkgroupMemoryToKernels))
    (void)function.reportFailure(
        function.op, "this " + getQuotedName(function.op) +
                         " needs workgroup memory to compute a common trip "
                         "count, and on AMD only a kernel can allocate that");
  Type type = value.getType();
  unsigned alignment = type.getIntOrFloatBitWidth() / 8;
  LLVM::GlobalOp &accumulator = accumulators[type];
  if (!accumulator) {
    OpBuilder detachedBuilder(builder.getContext());
    accumulator = LLVM::GlobalOp::create(
        detachedBuilder, builder.getUnknownLoc(), type, /*isConstant=*/false,
        LLVM::Linkage::Internal, "gpusafe_vote", Attribute(), alignment,
        workgroupAddressSpace);
    insertSymbol(accumulator);
    function.addedSymbols.push_back(accumulator);
  }
  Value address = LLVM::AddressOfOp::create(builder, accumulator);
  // On AMD, an atomic without a scope would synchronize the whole system.
  StringRef syncScope = family == CollectiveFamily::ROCDL ? "workgroup" : "";
  Value zero = builder.createConstant(type, 0);
  LLVM::StoreOp::create(builder, zero, address, alignment, /*isVolatile=*/false,
                        /*isNonTemporal=*/false, /*isInvariantGroup=*/false,
                        ordering, syncScope);
  createBarrier(builder);
  LLVM::AtomicRMWOp::create(builder, LLVM::AtomicBinOp::umax, address, value,
                            ordering, syncScope);
  createBarrier(builder);
  Value maximum = LLVM::LoadOp::create(builder, type, address, alignment);
  // The next vote must not reset the variable before all threads have read it.
  createBarrier(builder);
  return maximum;
}

Value VoteBuilder::createUnsignedMax(IntegerBuilder &builder, Scope scope,
                                     Value value) {
  auto kind = gpu::AllReduceOperation::MAXUI;
  if (scope == Scope::Subgroup)
    return gpu::SubgroupReduceOp::create(builder, value, kind,
                                         /*uniform=*/true);
  // Lowering gpu.all_reduce adds an attribution, which only these ops accept.
  if (!isKernel(function.op) ||
      !isa<gpu::GPUFuncOp, gpu::LaunchOp>(function.op))
    return createMaxInWorkgroupMemory(builder, value);
  return gpu::AllReduceOp::create(
      builder, value, builder.getAttr<gpu::AllReduceOperationAttr>(kind),
      /*uniform=*/true);
}

Value VoteBuilder::createAny(IntegerBuilder &builder, Scope scope, Value flag) {
  Type i32Type = builder.getI32Type();
  bool isSubgroup = scope == Scope::Subgroup;
  if (family == CollectiveFamily::NVVM) {
    StringRef name = isSubgroup ? "llvm.nvvm.vote.any.sync"
                                : "llvm.nvvm.barrier.cta.red.or.aligned.all";
    Value maskOrBarrierId =
        builder.createConstant(i32Type, isSubgroup ? -1 : 0);
    return LLVM::CallIntrinsicOp::create(builder, flag.getType(),
                                         builder.getStringAttr(name),
                                         ValueRange{maskOrBarrierId, flag})
        .getResult(0);
  }
  Value extendedFlag = builder.createIntCast(flag, i32Type);
  Value result = family == CollectiveFamily::OpenCL && isSubgroup
                     ? createOpenCLCall(builder, "_Z13sub_group_anyi",
                                        extendedFlag, i32Type)
                     : createUnsignedMax(builder, scope, extendedFlag);
  return builder.createCmp(arith::CmpIPredicate::ne, result, uint64_t(0));
}
