//===- HostOps.cpp - Decodes allocations, copies and tokens in host code --===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Host memory and device memory are both global objects, which the host and
// every kernel may access. An asynchronous op executes at once, in program
// order, so a token carries no information:
//
//   %m, %t1 = gpu.alloc async [%t0] () : memref<8xf32>   // a new object, and 0
//   gpu.wait [%t1]                                       // nothing

#include "../Decode/MemoryAccesses.h"
#include "../Decode/Unsupported.h"
#include "Host.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns a name such as "the 'gpu.alloc' on line 12" for the object that `op`
/// allocates.
static std::string getAllocationName(Operation *op) {
  std::string name = "the '" + getDisplayName(op) + "'";
  if (auto location = op->getLoc()->findInstanceOf<FileLineColLoc>())
    return name + " on line " + std::to_string(location.getLine());
  return name + " in host code";
}

Reg interpreter::emitHostAllocation(Decoder &decoder, Reg size,
                                    bool isOnStack) {
  ++decoder.numEffects;
  return decoder.emitPerThread(pointer, [size, isOnStack,
                                         name = getAllocationName(decoder.op)](
                                            Machine &machine,
                                            ThreadIndex thread) {
    const TaggedValue &bytes = machine[size][thread];
    if (!machine.checkUse(thread, bytes, "an allocation"))
      return TaggedValue{0, 0, invalidProvenance};
    if (bytes.bits > maxGlobalBytes) {
      machine.trap(thread, llvm::formatv("'{0}' allocates {1} bytes; the size "
                                         "must be from 0 to {2}",
                                         machine.getCurrentOpName(),
                                         int64_t(bytes.bits), maxGlobalBytes));
      return TaggedValue();
    }
    if (!isOnStack)
      return machine.memory.allocate(name, MemorySpace::Global, bytes.bits);
    // Each call of the function reuses the object, as it would its frame.
    TaggedValue &address =
        machine.host->stackObjects[{machine.pc, machine.getCallDepth()}];
    if (!address.provenance ||
        machine.memory.getObject(address.provenance).size != bytes.bits)
      address = machine.memory.allocate(name, MemorySpace::Global, bytes.bits);
    return address;
  });
}

void interpreter::emitHostDeallocation(Decoder &decoder, Reg address) {
  ++decoder.numEffects;
  decoder.emit([address](Machine &machine, ThreadRange) {
    machine.memory.deallocate(hostThread, machine[address][hostThread]);
  });
}

bool interpreter::bindResultsAndToken(Decoder &decoder, Regs regs) {
  regs.push_back(decoder.getIndexConstant(0));
  return decoder.bindResults(regs);
}

/// Emits the allocation of a memref of `type`, and returns its registers.
static Regs emitHostMemRef(Decoder &decoder, MemRefType type,
                           ArrayRef<Reg> dynamicSizes, bool isOnStack = false) {
  MemRefRegisters view(createMemRef(decoder, type, {}, dynamicSizes));
  // The object ends after the last element. The arithmetic saturates, so that a
  // negative or an overflowing size exceeds the limit.
  Reg bytes = decoder.emitPerThread(
      i64, [view, elementBytes = decoder.getLayout(type.getElementType()).size](
               Machine &machine, ThreadIndex thread) {
        uint64_t count = machine[view.offset][thread].bits + 1;
        Taint taint = 0;
        for (auto [sizeReg, stride] : llvm::zip(view.sizes, view.strides)) {
          const TaggedValue &size = machine[sizeReg][thread];
          taint = std::max(taint, size.taint);
          if (int64_t(size.bits) <= 0)
            return TaggedValue{size.bits * elementBytes, taint};
          count = llvm::SaturatingMultiplyAdd(
              size.bits - 1, machine[stride][thread].bits, count);
        }
        return TaggedValue{llvm::SaturatingMultiply(count, elementBytes),
                           taint};
      });
  view.base = emitHostAllocation(decoder, bytes, isOnStack);
  return view.flatten();
}

static bool decodeHostRealloc(Decoder &decoder, memref::ReallocOp op) {
  MemRefOperand source(decoder, op.getSource());
  MemRefRegisters result(
      emitHostMemRef(decoder, op.getType(),
                     decoder.getRegisters(op->getOperands().drop_front())));
  Reg count =
      decoder.emitPrimitive("umin", {source.view.sizes[0], result.sizes[0]});
  decoder.emitMemmove(result.base, source.view.base,
                      decoder.emitPrimitive("mul", count, source.elementBytes));
  emitHostDeallocation(decoder, source.view.base);
  return decoder.bindResults(result.flatten());
}

static bool decodeHostClone(Decoder &decoder, bufferization::CloneOp op) {
  auto type = dyn_cast<MemRefType>(op.getType());
  if (!type || !isa<MemRefType>(op.getInput().getType()))
    return reportUnsupportedTypes(decoder, op.getInput().getType(),
                                  op.getType());
  MemRefOperand source(decoder, op.getInput());
  Regs dynamicSizes;
  for (auto [size, reg] : llvm::zip_equal(type.getShape(), source.view.sizes))
    if (ShapedType::isDynamic(size))
      dynamicSizes.push_back(reg);
  decoder.bindResults(emitHostMemRef(decoder, type, dynamicSizes));
  emitMemRefCopy(decoder, op.getInput(), op.getOutput());
  return true;
}

static bool decodeHostMemset(Decoder &decoder, gpu::MemsetOp op) {
  MemRefOperand target(decoder, op.getDst());
  Regs zeros(target.view.sizes.size(), decoder.getIndexConstant(0));
  Regs ones(zeros.size(), decoder.getIndexConstant(1));
  decoder.emitLoopNest(zeros, target.view.sizes, ones, {},
                       [&](ArrayRef<Reg> indices, ArrayRef<Reg>) {
                         decoder.emitStore(
                             emitElementAddress(decoder, op.getDst(), indices),
                             decoder.getRegisters(op.getValue()),
                             decoder.getLayout(op.getValue().getType()));
                         return Regs();
                       });
  return bindResultsAndToken(decoder);
}

static bool decodeAsyncExecute(Decoder &decoder, async::ExecuteOp op) {
  Regs results = {decoder.getIndexConstant(0)};
  results.append(decoder.decode(op.getBodyRegion(),
                                decoder.getRegisters(op.getBodyOperands())));
  return decoder.bindResults(results);
}

static bool decodeHostCall(Decoder &decoder, FlatSymbolRefAttr name,
                           ValueRange operands) {
  if (!name)
    return false;
  auto callee = decoder.symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      decoder.op, name);
  return callee && callee.isExternal() &&
         decodeRuntimeCall(decoder, name.getValue(), operands);
}

bool interpreter::decodeHostOp(Decoder &decoder) {
  if (!decoder.program.isHost)
    return false;
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case<memref::AllocOp, memref::AllocaOp, gpu::AllocOp>([&](auto op) {
        if (!op.getSymbolOperands().empty())
          return reportUnsupportedType(decoder, op.getType());
        return bindResultsAndToken(
            decoder, emitHostMemRef(decoder, op.getType(),
                                    decoder.getRegisters(op.getDynamicSizes()),
                                    isa<memref::AllocaOp>(*op)));
      })
      .Case([&](LLVM::AllocaOp op) {
        Reg count = decoder.getScalarRegister(op.getArraySize()).as(i64);
        Reg bytes = decoder.emitPrimitive(
            "mul", count, decoder.getLayout(op.getElemType()).size);
        return decoder.bindResults(
            emitHostAllocation(decoder, bytes, /*isOnStack=*/true));
      })
      .Case(
          [&](memref::ReallocOp op) { return decodeHostRealloc(decoder, op); })
      .Case([&](bufferization::CloneOp op) {
        return decodeHostClone(decoder, op);
      })
      .Case<memref::DeallocOp, gpu::DeallocOp>([&](auto op) {
        emitHostDeallocation(decoder,
                             MemRefOperand(decoder, op.getMemref()).view.base);
        return bindResultsAndToken(decoder);
      })
      .Case([&](gpu::MemcpyOp op) {
        emitMemRefCopy(decoder, op.getSrc(), op.getDst());
        return bindResultsAndToken(decoder);
      })
      .Case([&](gpu::MemsetOp op) { return decodeHostMemset(decoder, op); })
      .Case<gpu::WaitOp, gpu::HostRegisterOp, gpu::HostUnregisterOp,
            gpu::SetDefaultDeviceOp, async::AwaitAllOp>(
          [&](Operation *) { return bindResultsAndToken(decoder); })
      // A group is the address of the number of its members.
      .Case([&](async::CreateGroupOp) {
        return decoder.bindResults(emitHostAllocation(
            decoder, decoder.getIndexConstant(i64.getBytes())));
      })
      .Case([&](async::AddToGroupOp op) {
        return decoder.bindResults(decoder.emitAtomicRMW(
            decoder.getScalarRegister(op.getGroup()).as(pointer), "add",
            decoder.getIndexConstant(1)));
      })
      .Case(
          [&](async::ExecuteOp op) { return decodeAsyncExecute(decoder, op); })
      .Case([&](async::AwaitOp op) {
        return decoder.bindResults(decoder.getRegisters(op.getOperand()));
      })
      .Case<gpu::LaunchOp, gpu::LaunchFuncOp>(
          [&](Operation *) { return decodeKernelLaunch(decoder); })
      .Case([&](func::CallOp op) {
        return decodeHostCall(decoder, op.getCalleeAttr(), op.getOperands());
      })
      .Case([&](LLVM::CallOp op) {
        return decodeHostCall(decoder, op.getCalleeAttr(), op.getArgOperands());
      })
      .Default([&](Operation *) { return decodeSparseOp(decoder); });
}
