//===- ControlFlow.cpp - Imports branches, exits and calls ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A scalar parameter or result is passed as an integer. An array is passed as a
// `byval` pointer, and is returned as a value. For example,
//
//   .param .b8 pair[8];  .param .b32 sum;
//   call (sum), add_pair, (pair);
//
// becomes
//
//   %pair = llvm.alloca !llvm.array<8 x i8>
//   %sum = llvm.call @add_pair(%pair) : (!llvm.ptr) -> i32

#include "Importer.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

/// Returns the block of the label `name`, or reports an error and returns null.
static Block *findLabel(BodyImporter &importer, StringRef name) {
  Binding *binding = importer.findBinding(name);
  if (binding && binding->kind == Binding::Label)
    return binding->block;
  importer.reportError("the label '" + name + "' is not defined");
  return nullptr;
}

bool ptx::importBranch(BodyImporter &importer) {
  bool isIndexed = importer.instruction->opcode == "brx";
  if (!importer.expectOperands(1 + isIndexed))
    return true;
  if (!isIndexed) {
    if (Block *target = findLabel(importer, importer.getOperand(0).name)) {
      importer.create<LLVM::BrOp>(target);
      importer.startBlock();
    }
    return true;
  }
  Binding *list =
      importer.findBinding(importer.getOperand(1), Binding::Targets);
  if (!list)
    return importer.reportError("expected the label of a '.branchtargets'");
  SmallVector<Block *> targets;
  for (StringRef name : list->targets->targets)
    targets.push_back(findLabel(importer, name));
  Value index = importer.read(0, wordType);
  if (importer.hasFailed)
    return true;
  // An index beyond the list is undefined behavior.
  Block *outOfRange = importer.createBlock();
  importer.create<LLVM::SwitchOp>(
      index, outOfRange, ValueRange(),
      llvm::to_vector(llvm::seq<int32_t>(targets.size())), targets,
      SmallVector<ValueRange>(targets.size()));
  importer.startBlock(outOfRange);
  importer.create<LLVM::UnreachableOp>();
  importer.startBlock();
  return true;
}

bool ptx::importExit(BodyImporter &importer) {
  if (!importer.expectOperands(0))
    return true;
  StringRef opcode = importer.instruction->opcode;
  bool isKernel = importer.function.getCConv() == LLVM::CConv::PTX_Kernel;
  if (opcode == "ret" && importer.assembly)
    return importer.reportError("inline assembly cannot return");
  if (opcode == "ret" || (opcode == "exit" && isKernel)) {
    importer.createReturn();
  } else {
    if (opcode == "trap")
      importer.create<LLVM::Trap>();
    else
      importer.createIntrinsic("exit", {});
    importer.create<LLVM::UnreachableOp>();
  }
  importer.startBlock();
  return true;
}

/// Returns the number of bytes of `type`, which is an integer or an array of
/// integers.
static uint64_t getParameterSize(Type type) {
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return array.getNumElements() * getParameterSize(array.getElementType());
  return type.getIntOrFloatBitWidth() / 8;
}

Value BodyImporter::readParameter(const Operand &operand, Type type) {
  Binding *memory = findBinding(operand, Binding::Memory);
  if (memory && memory->variable->space == StateSpace::Parameter) {
    if (isa<LLVM::LLVMPointerType>(type))
      return getPointer(*memory);
    if (getParameterSize(type) <= memory->variable->getSizeInBytes())
      return create<LLVM::LoadOp>(type, getPointer(*memory), /*alignment=*/1);
  } else if (type.isInteger()) {
    return read(operand, DataType::getBits(getWidth(type)));
  }
  reportError("'" + operand.name +
              "' does not match the type of its parameter");
  return getUndef(type);
}

void BodyImporter::writeParameter(const Operand &operand, Value value) {
  Binding *memory = findBinding(operand, Binding::Memory);
  if (memory &&
      getParameterSize(value.getType()) <= memory->variable->getSizeInBytes())
    create<LLVM::StoreOp>(value, getPointer(*memory), /*alignment=*/1);
  else if (!memory && value.getType().isInteger())
    write(operand, value);
  else if (operand.kind != Operand::Sink)
    reportError("'" + operand.name + "' does not match the type of its result");
}

/// Returns the type of the functions that an indirect call can reach, which
/// `description` names: a prototype, a list of targets or a table. Returns null
/// for any other name.
static LLVM::LLVMFunctionType
getIndirectCalleeType(BodyImporter &importer, const Operand &description) {
  Binding *binding = importer.findBinding(description.name);
  if (!binding)
    return {};
  if (binding->kind == Binding::Prototype)
    return importer.module->getFunctionType(binding->prototype->results,
                                            binding->prototype->parameters);
  StringRef firstTarget;
  if (binding->kind == Binding::Targets && !binding->targets->targets.empty())
    firstTarget = binding->targets->targets.front();
  if (binding->kind == Binding::Memory && binding->variable->initializer &&
      !binding->variable->initializer->elements.empty())
    firstTarget = binding->variable->initializer->elements.front().name;
  Binding *callee = importer.findBinding(firstTarget);
  if (!callee || callee->kind != Binding::Callee)
    return {};
  return cast<LLVM::LLVMFuncOp>(callee->symbol).getFunctionType();
}

bool ptx::importCall(BodyImporter &importer) {
  if (importer.assembly)
    return importer.reportError("a call is unsupported in inline assembly");
  if (!importer.expectOperands(1, 4))
    return true;
  ArrayRef<Operand> operands = importer.instruction->operands;
  auto consumeList = [&] {
    return !operands.empty() && operands.front().kind == Operand::List
               ? operands.consume_front().elements
               : ArrayRef<Operand>();
  };
  ArrayRef<Operand> results = consumeList();
  if (operands.empty())
    return importer.reportError("expected a callee");
  const Operand &target = operands.consume_front();
  ArrayRef<Operand> arguments = consumeList();

  Binding *callee = importer.findBinding(target, Binding::Callee);
  LLVM::LLVMFunctionType type;
  SmallVector<Value> values;
  if (callee) {
    if (callee->function->isKernel)
      return importer.reportError("the kernel '" + target.name +
                                  "' cannot be called");
    type = cast<LLVM::LLVMFuncOp>(callee->symbol).getFunctionType();
  } else {
    values.push_back(importer.create<LLVM::IntToPtrOp>(
        importer.getPointerType(), importer.readBits(target)));
    if (!operands.empty())
      type = getIndirectCalleeType(importer, operands.front());
    if (!type)
      return importer.reportError(
          "expected the prototype or the targets of the indirect call");
  }

  auto resultTypes = dyn_cast<LLVM::LLVMStructType>(type.getReturnType());
  size_t numResults = resultTypes
                          ? resultTypes.getBody().size()
                          : !isa<LLVM::LLVMVoidType>(type.getReturnType());
  if (arguments.size() != type.getNumParams() || results.size() != numResults)
    return importer.reportError(
        "'" + target.name + "' has " + Twine(type.getNumParams()) +
        " parameters and " + Twine(numResults) + " results, but the call has " +
        Twine(arguments.size()) + " and " + Twine(results.size()));
  for (auto [argument, parameterType] :
       llvm::zip_equal(arguments, type.getParams()))
    values.push_back(importer.readParameter(argument, parameterType));
  LLVM::CallOp call = callee
                          ? importer.create<LLVM::CallOp>(
                                cast<LLVM::LLVMFuncOp>(callee->symbol), values)
                          : importer.create<LLVM::CallOp>(type, values);
  call.setConvergent(true);
  for (auto [result, value] :
       llvm::zip_equal(results, importer.createExtractResults(call)))
    importer.writeParameter(result, value);
  return true;
}
