//===- Conditions.cpp - Conjunctions and comparisons ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Conditions.h"
#include "GpuSafe/Models/ScalarOp.h"

namespace mlir::gpusafe {

SmallVector<Value> collectConjuncts(Value condition) {
  SmallVector<Value> conjuncts;
  SetVector<Value> terms;
  terms.insert(condition);
  for (size_t index = 0; index < terms.size(); ++index) {
    ScalarOp op = ScalarOp::match(terms[index]);
    if (op.opcode == Opcode::And)
      terms.insert_range(op.operands);
    else
      conjuncts.push_back(terms[index]);
  }
  return conjuncts;
}

arith::CmpIPredicate
convertToArithPredicate(llvm::CmpInst::Predicate predicate) {
  // The two enumerations have the same spellings.
  return *arith::symbolizeCmpIPredicate(
      llvm::CmpInst::getPredicateName(predicate));
}

} // namespace mlir::gpusafe
