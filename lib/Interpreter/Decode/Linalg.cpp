//===- Linalg.cpp - Decodes linalg ops on memrefs -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A structured op is a loop nest that each thread executes in full:
//
//   linalg.matvec ins(%a, %x) outs(%y)   ->   for i, j: y[i] += a[i, j] * x[j]

#include "MemoryAccesses.h"
#include "StructuredOps.h"
#include "Unsupported.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static void decodeLinalgIteration(Decoder &decoder, linalg::LinalgOp op,
                                  ArrayRef<Reg> indices) {
  auto emitAddress = [&](OpOperand &operand) {
    return emitElementAddress(
        decoder, operand.get(),
        emitAffineMap(decoder, op.getMatchingIndexingMap(&operand), indices));
  };
  for (auto [operand, argument] : llvm::zip(op.getOpOperandsMatchingBBargs(),
                                            op.getBlock()->getArguments())) {
    const TypeLayout &layout = decoder.getValueLayout(argument.getType());
    // A load whose value is unused could cause a false report.
    Regs regs = argument.use_empty()
                    ? decoder.getConstant(argument.getType(), {})
                : isa<MemRefType>(operand->get().getType())
                    ? decoder.emitLoad(emitAddress(*operand), layout)
                    : decoder.getRegisters(operand->get());
    decoder.bindValues(argument, regs);
  }
  op.getBlock()->walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::LinalgOp>() == op)
      decoder.bindValues(index.getResult(), indices[index.getDim()]);
  });
  decoder.decodeBody(*op.getBlock());
  if (decoder.hasFailed)
    return;
  for (auto [output, value] :
       llvm::zip(op.getDpsInitsMutable(), op.getBlock()->back().getOperands()))
    decoder.emitStore(emitAddress(output), decoder.getRegisters(value),
                      decoder.getLayout(value.getType()));
}

/// Decodes `op` as `exp(x - max(x)) / sum(exp(x - max(x)))` along its
/// dimension.
static bool decodeSoftmax(Decoder &decoder, linalg::SoftmaxOp op) {
  Type element = op.getInputOperandType().getElementType();
  if (!isa<FloatType>(element) ||
      element != op.getOutputOperandType().getElementType())
    return reportUnsupportedTypes(decoder, op.getInputOperandType(),
                                  op.getOutputOperandType());
  const TypeLayout &layout = decoder.getLayout(element);
  Reg zero = decoder.getIndexConstant(0), one = decoder.getIndexConstant(1);
  Regs bounds = MemRefRegisters(decoder.getRegisters(op.getInput())).sizes;
  Reg length = std::exchange(bounds[op.getDimension()], one);
  auto emitRow = [&](ArrayRef<Reg> start, ArrayRef<Reg>) {
    Regs indices(start);
    // Returns the last result of `step`, which receives the previous one and
    // each element of the row.
    auto emitPass = [&](double initial, function_ref<Reg(Reg, Reg)> step) {
      Regs carried =
          decoder.getConstant(element, FloatAttr::get(element, initial));
      return decoder.emitFor(
          zero, length, one, carried, [&](Reg index, ArrayRef<Reg> previous) {
            indices[op.getDimension()] = index;
            Reg address = emitElementAddress(decoder, op.getInput(), indices);
            return Regs{
                step(previous[0], decoder.emitLoad(address, layout)[0])};
          })[0];
    };
    Reg maximum = emitPass(-INFINITY, [&](Reg previous, Reg value) {
      return decoder.emitPrimitive("maximum", {previous, value});
    });
    auto emitPower = [&](Reg value) {
      return decoder.emitPrimitive(
          "exp", decoder.emitPrimitive("fsub", {value, maximum}));
    };
    Reg sum = emitPass(0, [&](Reg previous, Reg value) {
      return decoder.emitPrimitive("fadd", {previous, emitPower(value)});
    });
    emitPass(0, [&](Reg previous, Reg value) {
      Reg result = decoder.emitPrimitive("fdiv", {emitPower(value), sum});
      decoder.emitStore(emitElementAddress(decoder, op.getOutput(), indices),
                        result, layout);
      return previous;
    });
    return Regs();
  };
  decoder.emitLoopNest(Regs(bounds.size(), zero), bounds,
                       Regs(bounds.size(), one), {}, emitRow);
  return true;
}

bool interpreter::decodeLinalg(Decoder &decoder) {
  // The enclosing op has bound the result.
  if (isa<linalg::IndexOp>(decoder.op))
    return true;
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(decoder.op))
    return decodeSoftmax(decoder, softmax);
  auto op = dyn_cast<linalg::LinalgOp>(decoder.op);
  if (!op)
    return false;
  Regs sizes;
  for (OpOperand &operand : op->getOpOperands()) {
    Type type = operand.get().getType();
    if (isa<MemRefType>(type))
      sizes.append(MemRefRegisters(decoder.getRegisters(operand.get())).sizes);
    else if (isa<ShapedType>(type) || op.isDpsInit(&operand))
      return reportUnsupportedType(decoder, type);
  }
  Regs bounds = emitAffineMap(decoder, op.getShapesToLoopsMap(), sizes);
  Regs zeros(bounds.size(), decoder.getIndexConstant(0));
  Regs ones(bounds.size(), decoder.getIndexConstant(1));
  decoder.emitLoopNest(zeros, bounds, ones, {},
                       [&](ArrayRef<Reg> indices, ArrayRef<Reg>) {
                         decodeLinalgIteration(decoder, op, indices);
                         return Regs();
                       });
  return true;
}
