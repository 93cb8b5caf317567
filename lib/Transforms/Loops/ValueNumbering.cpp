//===- ValueNumbering.cpp - Equivalence of pure computations --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ValueNumbering.h"
#include "../Utils/PureOps.h"
#include "LoopUtils.h"

using namespace mlir;
using namespace mlir::gpusafe::loops;

void ValueNumbering::setLeader(Value value, Value other) {
  Value leader = getLeader(other);
  leaders[value] = leader;
}

bool ValueNumbering::areEquivalent(ValueRange lhs, ValueRange rhs) {
  return llvm::equal(lhs, rhs, [&](Value left, Value right) {
    Value leader = getLeader(left);
    return leader == getLeader(right);
  });
}

Value ValueNumbering::computeLeader(Value value, unsigned depth) {
  // The entry also ends the recursion in a cycle of unreachable code.
  auto [entry, isNew] = leaders.try_emplace(value, value);
  Operation *op = value.getDefiningOp();
  if (!isNew || !op || op->getNumResults() != 1 || depth > maxSliceDepth ||
      !isRematerializable(op))
    return entry->second;

  DictionaryAttr attributes = op->getAttrDictionary();
  llvm::hash_code hash = llvm::hash_combine(op->getName(), attributes);
  for (Value operand : op->getOperands())
    hash = llvm::hash_combine(hash, computeLeader(operand, depth + 1));
  // The shift avoids the two reserved keys of the map.
  uint32_t key = uint32_t(size_t(hash)) >> 1;
  for (Value candidate : leadersByHash.lookup(key)) {
    Operation *other = candidate.getDefiningOp();
    if (other->getName() == op->getName() &&
        candidate.getType() == value.getType() &&
        other->getAttrDictionary() == attributes &&
        areEquivalent(other->getOperands(), op->getOperands())) {
      leaders[value] = candidate;
      return candidate;
    }
  }
  leadersByHash[key].push_back(value);
  return value;
}
