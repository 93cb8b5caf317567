//===- LatticeValue.cpp - The lattice of the uniformity analysis ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity/LatticeValue.h"
#include "LatticeUtils.h"

#include "mlir/IR/Operation.h"
#include "llvm/Support/Format.h"

#include <numeric>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::lattice;

Value UniformityLatticeValue::getDivergenceSource() const {
  if (getInvariantMask() == gridInvariantMask)
    return nullptr;
  bool isTableLessUniform = llvm::countr_one(offsets.getInvariantMask()) <
                            llvm::countr_one(baseInvariantMask);
  return isTableLessUniform ? offsetSource : baseSource;
}

void UniformityLatticeValue::addDependence(
    const UniformityLatticeValue &input) {
  InvariantIdMask inputMask = input.getInvariantMask();
  if (llvm::countr_one(inputMask) < llvm::countr_one(baseInvariantMask))
    baseSource = input.getDivergenceSource();
  constexpr InvariantIdMask warpInvariantMask = 31;
  dependsOnButterflyShuffle |= input.dependsOnButterflyShuffle;
  mayBeUnmatchedReduction |=
      input.mayBeUnmatchedReduction ||
      (dependsOnButterflyShuffle &&
       !includesMask(baseInvariantMask, warpInvariantMask) &&
       !includesMask(inputMask, warpInvariantMask));
  baseInvariantMask &= inputMask;
  dataInvariantMask &= input.dataInvariantMask;
  parameterMask |= input.parameterMask;
  dependsOnRowIndex |= input.dependsOnRowIndex;
  dependsOnBlockId |= input.dependsOnBlockId;
  dependsOnBlockSize |= input.dependsOnBlockSize;
  mayImproveAfterInlining |= input.mayImproveAfterInlining;
}

bool UniformityLatticeValue::differsFrom(
    const UniformityLatticeValue &other) const {
  auto getProperties = [](const UniformityLatticeValue &state) {
    return std::tie(state.offsets, state.parameterMask, state.baseInvariantMask,
                    state.dataInvariantMask, state.alignment,
                    state.isNonNegative, state.mayWrap,
                    state.mayImproveAfterInlining, state.modulus, state.residue,
                    state.dependsOnButterflyShuffle,
                    state.mayBeUnmatchedReduction, state.dependsOnBlockId,
                    state.dependsOnRowIndex, state.dependsOnBlockSize);
  };
  return getProperties(*this) != getProperties(other);
}

UniformityLatticeValue UniformityLatticeValue::foldTableIntoBase() const {
  if (!offsets.table)
    return *this;
  UniformityLatticeValue state = *this;
  state.addDependence(getKnown(offsets, offsetSource));
  state.offsets.table = nullptr;
  state.tableDepth = 0;
  state.modulus = 1;
  state.residue = 0;
  state.mayWrap = false;
  return withAlignment(state, std::min(alignment, offsets.table->alignment),
                       64);
}

UniformityLatticeValue UniformityLatticeValue::join(UniformityLatticeValue lhs,
                                                    UniformityLatticeValue rhs,
                                                    unsigned width) {
  if (lhs.isKnown() && rhs.isKnown() && lhs.offsets == rhs.offsets)
    return lhs;
  bool areBothNonNegative =
      isProvenNonNegative(lhs, width) && isProvenNonNegative(rhs, width);
  if (lhs.offsets.table != rhs.offsets.table) {
    lhs = lhs.foldTableIntoBase();
    rhs = rhs.foldTableIntoBase();
  }

  // The new base absorbs the difference between the two constants.
  UniformityLatticeValue joined = combineBases(lhs, rhs);
  joined.offsets = lhs.offsets;
  Congruence lhsCongruence = getCongruence(lhs, width);
  Congruence rhsCongruence = getCongruence(rhs, width);
  int64_t commonModulus =
      std::gcd(std::gcd(lhsCongruence.modulus, rhsCongruence.modulus),
               lhsCongruence.residue - rhsCongruence.residue);
  setCongruence(joined, {commonModulus, lhsCongruence.residue}, width);
  joined.isNonNegative = areBothNonNegative;
  for (const UniformityLatticeValue *operand : {&lhs, &rhs})
    joined.mayWrap |= operand->isKnown() && operand->offsets.table &&
                      !isProvenNonNegative(*operand, width);
  unsigned commonBitCount =
      llvm::countr_zero(lhs.offsets.constant - rhs.offsets.constant);
  return withAlignment(
      joined,
      std::min<unsigned>({lhs.alignment, rhs.alignment, commonBitCount}),
      width);
}

void UniformityLatticeValue::print(raw_ostream &os) const {
  if (!isKnown()) {
    os << "base(mask " << llvm::format_hex(baseInvariantMask, 5);
    if (dataInvariantMask != baseInvariantMask)
      os << ", data mask " << llvm::format_hex(dataInvariantMask, 5);
    if (alignment)
      os << ", alignment " << unsigned(alignment);
    if (modulus > 1)
      os << ", " << residue << " mod " << modulus;
    if (parameterMask)
      os << ", parameters " << llvm::format_hex(parameterMask, 3);
    os << ')';
  }
  if (isKnown() || offsets != ThreadOffsets())
    os << (isKnown() ? "" : " + ") << offsets;

  const std::pair<bool, StringRef> flags[] = {
      {isNonNegative, "non-negative"},
      {mayWrap, "may wrap"},
      {dependsOnRowIndex, "depends on row index"},
      {dependsOnBlockSize, "depends on block size"},
      {dependsOnBlockId, "depends on block ID"},
      {dependsOnButterflyShuffle, "depends on butterfly shuffle"},
      {mayBeUnmatchedReduction, "may be a reduction"},
      {mayImproveAfterInlining, "may improve after inlining"}};
  for (auto [isSet, name] : flags)
    if (isSet)
      os << ", " << name;
  if (Value source = getDivergenceSource()) {
    if (Operation *op = source.getDefiningOp())
      os << ", from " << op->getName();
    else
      os << ", from a block argument";
    os << " at " << source.getLoc();
  }
}

raw_ostream &gpusafe::operator<<(raw_ostream &os,
                                 const UniformityLatticeValue &state) {
  state.print(os);
  return os;
}
