//===- IndirectCalls.cpp - Decodes calls through pointers -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The address of a function is a constant that is in no memory object. An
// indirect call is a switch over the functions that have its type and whose
// address the module takes:
//
//   switch (pointer) { case &f: f(x); case &g: g(x); default: trap }

#include "Decoder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
struct FunctionAddresses : llvm::MapVector<Operation *, uint64_t> {};
} // namespace

/// Returns the address of each function whose address is taken in the symbol
/// table of the kernel.
static FunctionAddresses &getFunctionAddresses(Decoder &decoder) {
  // C++ uses the lowest bit of a pointer to a member function as a tag.
  constexpr uint64_t firstAddress = uint64_t(1) << 38, spacing = 16;
  auto &addresses = decoder.getState<FunctionAddresses>();
  if (!addresses.empty())
    return addresses;
  Operation *module =
      SymbolTable::getNearestSymbolTable(decoder.program.kernel);
  module->walk([&](LLVM::AddressOfOp op) {
    if (LLVM::LLVMFuncOp function = op.getFunction(decoder.symbols))
      addresses.insert({function, firstAddress + spacing * addresses.size()});
  });
  return addresses;
}

Reg interpreter::getFunctionAddress(Decoder &decoder, Operation *function) {
  uint64_t address = getFunctionAddresses(decoder).lookup(function);
  if (!address)
    decoder.reportUnsupported("the address of a symbol that is neither a "
                              "variable nor a function of the kernel's module");
  return decoder.getConstant(pointer, address);
}

bool interpreter::decodeIndirectCall(Decoder &decoder) {
  auto call = cast<LLVM::CallOp>(decoder.op);
  SmallVector<LLVM::LLVMFuncOp> callees;
  SmallVector<int64_t> addresses;
  for (auto [op, address] : getFunctionAddresses(decoder)) {
    auto function = cast<LLVM::LLVMFuncOp>(op);
    if (function.getFunctionType() != call.getCalleeFunctionType() ||
        function.isExternal())
      continue;
    callees.push_back(function);
    addresses.push_back(address);
  }
  auto decodeArm = [&](unsigned index) {
    if (!index) {
      decoder.emitAssert(decoder.getConstant(i1, 0),
                         "the target of the indirect call is not a function "
                         "with a body and the type of the call");
      return decoder.createRegisters(call.getResultTypes());
    }
    decodeCall(decoder, FlatSymbolRefAttr::get(callees[index - 1]),
               call.getArgOperands());
    return decoder.getRegisters(call.getResults());
  };
  return decoder.bindResults(
      decoder.emitSwitch(decoder.getScalarRegister(call.getOperand(0)),
                         addresses, call.getResultTypes(), decodeArm));
}
