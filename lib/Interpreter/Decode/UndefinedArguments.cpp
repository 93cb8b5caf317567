//===- UndefinedArguments.cpp - Uninitialized `noundef` arguments ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Passing an uninitialized value to a `noundef` parameter is undefined
// behaviour, even if the callee ignores it. LLVM uses that to delete the
// condition in
//
//   int value;
//   if (lane == 0) value = atomicAdd(counter, 1);
//   __shfl_sync(mask, value, 0);
//
// A variable that is only loaded and stored, and that may reach such a
// parameter, gets a register that tells whether it has been stored.

#include "MemoryAccesses.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
struct InitializationFlags {
  /// The i1 of each tracked variable, and of each value loaded from one.
  DenseMap<Value, Reg> flags;
};
} // namespace

static bool isNoUndefArgument(OpOperand &use) {
  auto call = dyn_cast<LLVM::CallOp>(use.getOwner());
  if (!call || !call.getCallee() || !call.getArgAttrs())
    return false;
  ArrayAttr attributes = *call.getArgAttrs();
  return use.getOperandNumber() < attributes.size() &&
         cast<DictionaryAttr>(attributes[use.getOperandNumber()])
             .contains(LLVM::LLVMDialect::getNoUndefAttrName());
}

static bool mustTrackInitialization(LLVM::AllocaOp variable) {
  Operation *firstAccess = nullptr;
  bool reachesCall = false;
  for (OpOperand &use : variable->getUses()) {
    Operation *user = use.getOwner();
    bool isLoad = isa<LLVM::LoadOp>(user);
    if (!isLoad && !(isa<LLVM::StoreOp>(user) && use.getOperandNumber() == 1)) {
      if (isa<LLVM::LifetimeStartOp, LLVM::LifetimeEndOp, LLVM::DbgDeclareOp>(
              user))
        continue;
      return false;
    }
    reachesCall |= isLoad && llvm::any_of(user->getUses(), isNoUndefArgument);
    if (user->getBlock() == variable->getBlock() &&
        (!firstAccess || user->isBeforeInBlock(firstAccess)))
      firstAccess = user;
  }
  return reachesCall && !isa_and_present<LLVM::StoreOp>(firstAccess);
}

static void emitArgumentCheck(Decoder &decoder, Reg isInitialized,
                              unsigned argumentIndex) {
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    for (ThreadIndex thread : threads)
      if (!machine[isInitialized][thread].bits)
        machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
          return "argument " + std::to_string(argumentIndex) + " of '" +
                 machine.getCurrentOpName() +
                 "' is uninitialized, but its parameter is 'noundef'";
        });
  });
}

void interpreter::emitUndefinedArgumentChecks(Decoder &decoder) {
  Operation *op = decoder.op;
  DenseMap<Value, Reg> &flags = decoder.getState<InitializationFlags>().flags;
  auto defineFlag = [&](Reg value) {
    Reg flag = decoder.createRegister(i1);
    decoder.emitCopy(flag, value);
    flags[op->getResult(0)] = flag;
  };
  if (auto variable = dyn_cast<LLVM::AllocaOp>(op)) {
    if (mustTrackInitialization(variable))
      defineFlag(decoder.getConstant(i1, 0));
  } else if (auto store = dyn_cast<LLVM::StoreOp>(op)) {
    if (flags.contains(store.getAddr()))
      decoder.emitCopy(flags.at(store.getAddr()), decoder.getConstant(i1, 1));
  } else if (auto load = dyn_cast<LLVM::LoadOp>(op)) {
    if (flags.contains(load.getAddr()))
      defineFlag(flags.at(load.getAddr()));
  } else if (isa<LLVM::CallOp>(op)) {
    for (OpOperand &use :
         llvm::make_filter_range(op->getOpOperands(), isNoUndefArgument)) {
      if (flags.contains(use.get()))
        emitArgumentCheck(decoder, flags.at(use.get()), use.getOperandNumber());
      else if (isa_and_present<LLVM::UndefOp, LLVM::PoisonOp>(
                   use.get().getDefiningOp()))
        emitArgumentCheck(decoder, decoder.getConstant(i1, 0),
                          use.getOperandNumber());
    }
  }
}
