//===- SliceRewriter.cpp - Applies the folds of a slice to LLVM IR --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SliceRewriter.h"

#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace mlir;
using namespace mlir::gpusafe;
using PositionMarkerOp = UnrealizedConversionCastOp;

static constexpr StringLiteral sinkName = "sink";

static LLVM::LLVMFunctionType getSinkType(MLIRContext *context) {
  return LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context), {},
                                     /*isVarArg=*/true);
}

SliceRewriter::SliceRewriter(const GuardSlice &slice,
                             LLVM::LLVMFuncOp sliceFunction)
    : sliceFunction(sliceFunction), arguments(slice.arguments) {
  OpBuilder builder(sliceFunction);
  originalAttrs = builder.getDictionaryAttr(
      builder.getNamedAttr("gpusafe.original", builder.getUnitAttr()));
  // The import creates one op for each instruction, after all constants.
  Operation *op = sliceFunction.front().getTerminator();
  for (auto [original, isUsed] : llvm::reverse(slice.originals)) {
    builder.setInsertionPoint(op);
    op = op->getPrevNode();
    assert(op && "the import has fewer ops than the slice has instructions");
    auto marker = PositionMarkerOp::create(builder, op->getLoc(), TypeRange(),
                                           op->getResults().take_front(isUsed));
    for (Operation *taggedOp : {op, marker.getOperation()}) {
      taggedOp->setDiscardableAttrs(originalAttrs);
      originals[taggedOp] = original;
    }
  }
}

llvm::Value *SliceRewriter::getOriginal(Value value) const {
  Operation *op = value.getDefiningOp();
  if (!op)
    return arguments[cast<BlockArgument>(value).getArgNumber()];
  return op->getRawDictionaryAttrs() == originalAttrs ? originals.lookup(op)
                                                      : nullptr;
}

/// An instruction has been replaced if a remaining user has another operand.
DenseMap<llvm::Instruction *, Value> SliceRewriter::findReplacements() const {
  DenseMap<llvm::Instruction *, Value> replacements;
  for (Operation &user : sliceFunction->getRegion(0).front()) {
    if (user.getRawDictionaryAttrs() != originalAttrs)
      continue;
    llvm::Instruction *original = originals.lookup(&user);
    for (auto [index, operand] : llvm::enumerate(user.getOperands()))
      if (auto *root = dyn_cast<llvm::Instruction>(
              isa<PositionMarkerOp>(user) ? original
                                          : original->getOperand(index));
          root && getOriginal(operand) != root)
        replacements[root] = operand;
  }
  return replacements;
}

void SliceRewriter::eraseUnchangedOps() {
  DenseMap<llvm::Instruction *, Value> replacements = findReplacements();
  Block &body = sliceFunction.front();
  OpBuilder builder(sliceFunction);
  SmallVector<Operation *> originalOps;
  bool hasNewOps = false;
  for (Operation &op : body) {
    if (op.getRawDictionaryAttrs() != originalAttrs) {
      hasNewOps = true;
      continue;
    }
    originalOps.push_back(&op);
    llvm::Instruction *insertionPoint = originals.lookup(&op);
    Value replacement = replacements.lookup(insertionPoint);
    // A fold inserts its ops at its root, which precedes that root's marker.
    if (!isa<PositionMarkerOp>(op) || (!hasNewOps && !replacement))
      continue;
    builder.setInsertionPoint(&op);
    LLVM::CallOp::create(builder, op.getLoc(), getSinkType(op.getContext()),
                         sinkName,
                         ValueRange(replacement).take_front(bool(replacement)));
    insertionPoints.push_back(insertionPoint);
    hasNewOps = false;
  }
  for (Operation *op : llvm::reverse(originalOps)) {
    if (!op->use_empty()) {
      Value result = op->getResult(0);
      arguments.push_back(originals.lookup(op));
      result.replaceAllUsesWith(
          body.addArgument(result.getType(), op->getLoc()));
    }
    op->erase();
  }
  sliceFunction.setFunctionType(LLVM::LLVMFunctionType::get(
      sliceFunction.getFunctionType().getReturnType(),
      llvm::to_vector(body.getArgumentTypes())));
}

void SliceRewriter::declareSink(ModuleOp module) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  LLVM::LLVMFuncOp::create(builder, module.getLoc(), sinkName,
                           getSinkType(module.getContext()));
}

static void moveIntoFunction(llvm::Instruction &instruction,
                             llvm::Instruction &insertionPoint) {
  instruction.moveBefore(insertionPoint.getIterator());
  instruction.setDebugLoc(insertionPoint.getDebugLoc());
  auto *call = dyn_cast<llvm::CallInst>(&instruction);
  if (!call)
    return;
  if (llvm::Function *callee = call->getCalledFunction()) {
    call->setCalledFunction(insertionPoint.getModule()->getOrInsertFunction(
        callee->getName(), callee->getFunctionType()));
    return;
  }
  // The assembly of a sequence is pure, which `llvm.inline_asm` cannot express.
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
}

void SliceRewriter::applyChanges(llvm::Module &foldedModule) {
  llvm::Function &function = *foldedModule.getFunction(sliceFunction.getName());
  llvm::Function *sink = foldedModule.getFunction(sinkName);
  for (auto [parameter, argument] : llvm::zip_equal(function.args(), arguments))
    parameter.replaceAllUsesWith(argument);
  assert(sink && "`declareSink` must be called before the export");
  SmallVector<llvm::WeakTrackingVH> maybeDead;
  llvm::BasicBlock &body = function.getEntryBlock();
  for (llvm::Instruction *insertionPoint : insertionPoints) {
    while (!llvm::is_contained(body.front().operand_values(), sink)) {
      maybeDead.emplace_back(&body.front());
      moveIntoFunction(body.front(), *insertionPoint);
    }
    auto &sinkCall = cast<llvm::CallInst>(body.front());
    if (!sinkCall.arg_empty()) {
      insertionPoint->replaceAllUsesWith(sinkCall.getArgOperand(0));
      maybeDead.emplace_back(insertionPoint);
    }
    sinkCall.eraseFromParent();
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(maybeDead);
}
