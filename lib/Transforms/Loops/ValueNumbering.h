//===- ValueNumbering.h - Equivalence of pure computations ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the values that equal ops compute from equivalent operands, without
// changing the IR. Each class has a *leader*, its first value that was queried:
//
//   %a = arith.addi %i, %c1
//   %b = arith.addi %j, %c1     // the leader is %a, after setLeader(%j, %i)

#ifndef GPUSAFE_LIB_TRANSFORMS_LOOPS_VALUENUMBERING_H
#define GPUSAFE_LIB_TRANSFORMS_LOOPS_VALUENUMBERING_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe::loops {

class ValueNumbering {
public:
  /// Declares that `value` equals `other`. No user of `value` may have been
  /// queried yet.
  void setLeader(Value value, Value other);
  Value getLeader(Value value) { return computeLeader(value, /*depth=*/0); }
  bool areEquivalent(ValueRange lhs, ValueRange rhs);

private:
  Value computeLeader(Value value, unsigned depth);

  DenseMap<Value, Value> leaders;
  /// The leaders that pure ops define, by the hash of the op.
  DenseMap<uint32_t, SmallVector<Value, 1>> leadersByHash;
};

} // namespace mlir::gpusafe::loops

#endif // GPUSAFE_LIB_TRANSFORMS_LOOPS_VALUENUMBERING_H
