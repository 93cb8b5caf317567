//===- Affine.cpp - Decodes the affine dialect ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Elementwise.h"
#include "MemoryAccesses.h"
#include "Rounding.h"
#include "StructuredOps.h"
#include "Unsupported.h"
#include "VectorAccesses.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Emits `left mod right`, which is nonnegative for a positive `right`.
static Reg emitEuclideanRemainder(Decoder &decoder, Reg left, Reg right) {
  Reg quotient = decoder.emitPrimitive("floordivs", {left, right});
  return decoder.emitPrimitive(
      "sub", {left, decoder.emitPrimitive("mul", {quotient, right})});
}

static Reg emitAffine(Decoder &decoder, AffineExpr expr, ArrayRef<Reg> operands,
                      unsigned numDims) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return decoder.getIndexConstant(constant.getValue());
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return operands[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[numDims + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Reg left = emitAffine(decoder, binary.getLHS(), operands, numDims);
  Reg right = emitAffine(decoder, binary.getRHS(), operands, numDims);
  using enum AffineExprKind;
  AffineExprKind kind = expr.getKind();
  if (kind == Add || kind == Mul)
    return decoder.emitPrimitive(kind == Add ? "add" : "mul", {left, right});
  // The result is defined only for a positive divisor.
  Reg isPositive = decoder.emitPrimitive("sgt", right, 0);
  Reg divisor =
      decoder.emitSelect(isPositive, right, decoder.getIndexConstant(1));
  Reg result =
      kind == Mod
          ? emitEuclideanRemainder(decoder, left, divisor)
          : decoder.emitPrimitive(kind == FloorDiv ? "floordivs" : "ceildivs",
                                  {left, divisor});
  return decoder.emitSelect(isPositive, result, decoder.getPoison(i64));
}

Regs interpreter::emitAffineMap(Decoder &decoder, AffineMap map,
                                ArrayRef<Reg> operands) {
  Regs results;
  for (AffineExpr expr : map.getResults())
    results.push_back(emitAffine(decoder, expr, operands, map.getNumDims()));
  return results;
}

static Regs emitAffine(Decoder &decoder, AffineMap map, ValueRange operands) {
  return emitAffineMap(decoder, map, decoder.getRegisters(operands));
}

static bool decodeAffineIf(Decoder &decoder, affine::AffineIfOp op) {
  IntegerSet set = op.getIntegerSet();
  Regs operands = decoder.getRegisters(op.getOperands());
  Reg condition = decoder.getConstant(i1, 1);
  for (auto [i, expr] : llvm::enumerate(set.getConstraints())) {
    Reg value = emitAffine(decoder, expr, operands, set.getNumDims());
    condition = decoder.emitPrimitive(
        "and", {condition,
                decoder.emitPrimitive(set.isEq(i) ? "eq" : "sge", value, 0)});
  }
  return decoder.bindResults(
      decoder.emitSwitch(condition, 0, op.getResultTypes(), [&](unsigned i) {
        return decoder.decode(op->getRegion(i));
      }));
}

/// Returns the identity of the reduction `kind`: its result for no iterations.
static Reg getReductionIdentity(Decoder &decoder, arith::AtomicRMWKind kind,
                                Type type, ScalarType scalar) {
  using enum arith::AtomicRMWKind;
  auto getFloat = [&](double value) {
    return decoder.getConstant(type, FloatAttr::get(type, value)).front();
  };
  switch (kind) {
  case assign:
    return decoder.getPoison(scalar);
  case mulf:
    return getFloat(1);
  case maximumf:
    return getFloat(-INFINITY);
  case minimumf:
    return getFloat(INFINITY);
  case maxnumf:
  case minnumf:
    return getFloat(NAN);
  case muli:
    return decoder.getConstant(scalar, 1);
  case andi:
  case minu:
    return decoder.getConstant(scalar, scalar.getMask());
  case mins:
    return decoder.getConstant(scalar, scalar.getMask() >> 1);
  case maxs:
    return decoder.getConstant(scalar, (scalar.getMask() >> 1) + 1);
  default:
    return decoder.getConstant(scalar, 0);
  }
}

static bool decodeAffineParallel(Decoder &decoder, affine::AffineParallelOp op,
                                 ArrayRef<Reg> lowerBounds,
                                 ArrayRef<Reg> upperBounds,
                                 ArrayRef<Reg> steps) {
  // `initial` and `primitives` have one entry for each scalar of the results.
  Regs initial;
  SmallVector<StringRef> primitives;
  for (auto [attribute, type] :
       llvm::zip_equal(op.getReductions(), op.getResultTypes())) {
    auto kind = cast<arith::AtomicRMWKindAttr>(attribute).getValue();
    if (isWideInteger(type))
      return reportUnsupportedType(decoder, type);
    for (ScalarType scalar : decoder.getValueLayout(type).scalars) {
      initial.push_back(getReductionIdentity(decoder, kind, type, scalar));
      primitives.push_back(
          getPrimitiveName(stringifyEnum(kind), isa<FloatType>(type)));
    }
  }
  auto iterate = [&](ArrayRef<Reg> indices, ArrayRef<Reg> accumulators) {
    Regs results = decoder.decode(op.getRegion(), indices);
    for (auto [result, accumulator, primitive] :
         llvm::zip(results, accumulators, primitives))
      if (primitive != "xchg")
        result = decoder.emitPrimitive(primitive, {accumulator, result});
    return results;
  };
  Regs results =
      decoder.emitLoopNest(lowerBounds, upperBounds, steps, initial, iterate);
  // The order of the iterations is unspecified.
  for (auto [result, primitive] : llvm::zip(results, primitives))
    if (primitive == "fadd" || primitive == "fmul")
      result = emitUnspecifiedRounding(decoder, result);
  return decoder.bindResults(results);
}

bool interpreter::decodeAffine(Decoder &decoder) {
  using namespace affine;
  auto emitMinOrMax = [&](StringRef name, AffineMap map, ValueRange operands) {
    return emitHorizontalReduction(decoder, name,
                                   emitAffine(decoder, map, operands));
  };
  auto getAddress = [&](auto op) {
    Regs indices = emitAffine(decoder, op.getAffineMap(), op.getMapOperands());
    return emitElementAddress(decoder, op.getMemRef(), indices);
  };
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case<AffineApplyOp, AffineMinOp, AffineMaxOp>([&](auto op) {
        return decoder.bindResults(
            emitMinOrMax(isa<AffineMinOp>(*op) ? "smin" : "smax", op.getMap(),
                         op->getOperands()));
      })
      .Case([&](AffineVectorLoadOp op) {
        return decodeUnmaskedVectorAccess(
            decoder, op.getMemRef(),
            emitAffine(decoder, op.getAffineMap(), op.getMapOperands()));
      })
      .Case([&](AffineVectorStoreOp op) {
        return decodeUnmaskedVectorAccess(
            decoder, op.getMemRef(),
            emitAffine(decoder, op.getAffineMap(), op.getMapOperands()),
            op.getValue());
      })
      .Case([&](AffineLoadOp op) {
        return decoder.bindResults(
            decoder.emitLoad(getAddress(op), decoder.getLayout(op.getType())));
      })
      .Case([&](AffineStoreOp op) {
        decoder.emitStore(getAddress(op), decoder.getRegisters(op.getValue()),
                          decoder.getLayout(op.getValue().getType()));
        return true;
      })
      .Case([&](AffineForOp op) {
        Reg first = emitMinOrMax("smax", op.getLowerBoundMap(),
                                 op.getLowerBoundOperands());
        Reg end = emitMinOrMax("smin", op.getUpperBoundMap(),
                               op.getUpperBoundOperands());
        return decoder.bindResults(decoder.emitFor(
            first, end, decoder.getIndexConstant(op.getStepAsInt()),
            decoder.getRegisters(op.getInits()),
            [&](Reg index, ArrayRef<Reg> carried) {
              return decodeLoopBody(decoder, op.getRegion(), index, carried);
            }));
      })
      .Case([&](AffineParallelOp op) {
        Regs lowerBounds, upperBounds, steps;
        for (auto [i, step] : llvm::enumerate(op.getSteps())) {
          lowerBounds.push_back(emitMinOrMax("smax", op.getLowerBoundMap(i),
                                             op.getLowerBoundsOperands()));
          upperBounds.push_back(emitMinOrMax("smin", op.getUpperBoundMap(i),
                                             op.getUpperBoundsOperands()));
          steps.push_back(decoder.getIndexConstant(step));
        }
        return decodeAffineParallel(decoder, op, lowerBounds, upperBounds,
                                    steps);
      })
      .Case([&](AffinePrefetchOp) { return true; })
      .Case([&](AffineIfOp op) { return decodeAffineIf(decoder, op); })
      .Case([&](AffineDelinearizeIndexOp op) {
        Regs basis = getIndexRegisters(decoder, op.getEffectiveBasis());
        Regs results(basis.size() + 1,
                     decoder.getScalarRegister(op.getLinearIndex()));
        for (size_t i = basis.size(); i--;) {
          results[i + 1] =
              emitEuclideanRemainder(decoder, results[0], basis[i]);
          results[0] =
              decoder.emitPrimitive("floordivs", {results[0], basis[i]});
        }
        return decoder.bindResults(results);
      })
      .Case([&](AffineLinearizeIndexOp op) {
        Regs indices = decoder.getRegisters(op.getMultiIndex());
        Reg flat =
            indices.empty() ? decoder.getIndexConstant(0) : indices.front();
        for (auto [i, size] : llvm::enumerate(
                 getIndexRegisters(decoder, op.getEffectiveBasis())))
          flat = decoder.emitPrimitive("madd", {flat, size, indices[i + 1]});
        return decoder.bindResults(flat);
      })
      .Default(false);
}
