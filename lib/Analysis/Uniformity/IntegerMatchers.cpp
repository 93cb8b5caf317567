//===- IntegerMatchers.cpp - Matchers of integer ops and sizes ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity/IntegerMatchers.h"
#include "GpuSafe/Models/Addresses.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

std::optional<IntOp> gpusafe::getIntOp(const ScalarOp &view, Operation *op) {
  using enum IntOp;
  switch (view.opcode) {
  case Opcode::Add:
    return Add;
  case Opcode::Sub:
    return Sub;
  case Opcode::Mul:
    return Mul;
  case Opcode::And:
    return And;
  case Opcode::Xor:
    return Xor;
  case Opcode::UMin:
    return UMin;
  case Opcode::UMax:
    return UMax;
  case Opcode::SMin:
    return SMin;
  case Opcode::SMax:
    return SMax;
  case Opcode::Or:
    return isa<LLVM::OrOp>(op) && cast<LLVM::OrOp>(op).getIsDisjoint() ? Add
                                                                       : Or;
  case Opcode::Shift:
  case Opcode::ClampedShift:
    return view.shiftKind == ShiftKind::Left           ? Shl
           : view.shiftKind == ShiftKind::LogicalRight ? LShr
                                                       : AShr;
  default:
    break;
  }
  if (isa<arith::DivUIOp, index::DivUOp, LLVM::UDivOp>(op))
    return UDiv;
  if (isa<arith::DivSIOp, index::DivSOp, LLVM::SDivOp>(op))
    return SDiv;
  if (isa<arith::RemUIOp, index::RemUOp, LLVM::URemOp>(op))
    return URem;
  if (isa<arith::RemSIOp, index::RemSOp, LLVM::SRemOp>(op))
    return SRem;
  if (isa<arith::FloorDivSIOp, index::FloorDivSOp>(op))
    return FloorDiv;
  return std::nullopt;
}

std::optional<Division> gpusafe::matchDivision(Value value,
                                               bool ignoresGuards) {
  auto guard = ignoresGuards ? value.getDefiningOp<LLVM::SelectOp>() : nullptr;
  Operation *op = (guard ? guard.getFalseValue() : value).getDefiningOp();
  std::optional<IntOp> intOp = op ? getIntOp({}, op) : std::nullopt;
  if (!intOp)
    return std::nullopt;
  Division division = {*intOp, op->getOperand(0), op->getOperand(1)};
  if (!guard)
    return division;
  ScalarOp isZero = ScalarOp::match(guard.getCondition());
  if (isZero.opcode != Opcode::ICmp ||
      isZero.predicate != llvm::CmpInst::ICMP_EQ ||
      getIntConstant(isZero.operands[1]) != 0)
    return std::nullopt;
  // One select replaces a zero divisor by 1, and another an overflowing one.
  for (unsigned selectCount = 0; selectCount < 2; ++selectCount) {
    auto select = division.divisor.getDefiningOp<LLVM::SelectOp>();
    if (!select || getIntConstant(select.getTrueValue()) != 1)
      break;
    division.divisor = select.getFalseValue();
    if (select.getCondition() == guard.getCondition() &&
        division.divisor == isZero.operands[0])
      return division;
  }
  return std::nullopt;
}

/// Returns the shifted value if `value` is a shift of `kind` by `amount`.
static Value matchShiftBy(Value value, ShiftKind kind, unsigned amount) {
  ScalarOp shift = ScalarOp::match(value);
  return shift.opcode == Opcode::Shift && shift.shiftKind == kind &&
                 getIntConstant(shift.operands[1]) == amount
             ? shift.operands[0]
             : nullptr;
}

/// Returns x if `value` adds 2^`shift` - 1 to a negative x, and otherwise null.
static Value matchBiasedDividend(Value value, unsigned shift, unsigned width) {
  ScalarOp sum = ScalarOp::match(value);
  if (sum.opcode != Opcode::Add || shift == 0 || shift >= width - 1)
    return nullptr;
  for (unsigned side : {0, 1}) {
    Value dividend = sum.operands[side];
    Value sign = matchShiftBy(sum.operands[1 - side], ShiftKind::LogicalRight,
                              width - shift);
    if (sign &&
        ((shift == 1 && sign == dividend) ||
         matchShiftBy(sign, ShiftKind::ArithmeticRight, width - 1) == dividend))
      return dividend;
  }
  return nullptr;
}

Value gpusafe::matchExpandedSignedDivision(Value value, unsigned &shift) {
  ScalarOp root = ScalarOp::match(value);
  bool isRemainder = root.opcode == Opcode::Sub;
  ScalarOp rounding = isRemainder ? ScalarOp::match(root.operands[1]) : root;
  bool isMasked = rounding.opcode == Opcode::And;
  if (!isMasked && (root.opcode != Opcode::Shift ||
                    root.shiftKind != ShiftKind::ArithmeticRight))
    return nullptr;
  std::optional<APInt> constant = getIntConstant(rounding.operands[1]);
  if (!constant || (isMasked && !constant->isNegatedPowerOf2()))
    return nullptr;
  unsigned width = constant->getBitWidth();
  shift = isMasked ? constant->countr_zero()
                   : unsigned(constant->getLimitedValue(width));
  Value dividend = matchBiasedDividend(rounding.operands[0], shift, width);
  return !isRemainder || dividend == root.operands[0] ? dividend : nullptr;
}

std::optional<unsigned> gpusafe::matchBlockSizeLoad(DeviceCallGraph &callGraph,
                                                    LLVM::LoadOp load) {
  if (!load.getType().isInteger(16))
    return std::nullopt;
  Value address = load.getAddr();
  int64_t offset = 0;
  while (auto gep = address.getDefiningOp<LLVM::GEPOp>()) {
    // The device library selects between the offset of the block size and, for
    // a partial last block, that of the remainder.
    auto select = gep->getNumOperands() == 2
                      ? gep->getOperand(1).getDefiningOp<LLVM::SelectOp>()
                      : nullptr;
    std::optional<APInt> fullBlockOffset =
        select && gep.getElemType().isInteger(8)
            ? getIntConstant(select.getTrueValue())
            : std::nullopt;
    std::optional<int64_t> byteOffset =
        fullBlockOffset ? fullBlockOffset->trySExtValue()
                        : getConstantOffset(gep, DataLayout());
    if (!byteOffset)
      return std::nullopt;
    offset += *byteOffset;
    address = gep.getBase();
  }
  Operation *packet = address.getDefiningOp();
  std::optional<LaneOpInfo> laneInfo =
      packet ? callGraph.getLaneOpInfo(packet) : std::nullopt;
  if (laneInfo && laneInfo->kind == LaneOpKind::LaunchPacket)
    for (unsigned dimension : llvm::seq(anyDimension))
      if (offset == laneInfo->variant + 2 * dimension)
        return dimension;
  return std::nullopt;
}
