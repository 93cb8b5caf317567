//===- ExprGraph.h - Expression view of SSA values ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Presents the result of an scf.if, and the block argument at the join of a CFG
// diamond, as a select, so that a matcher sees one form of guard:
//
//     cf.cond_br %c, ^then, ^join(%zero)
//   ^then:
//     cf.br ^join(%shifted)
//   ^join(%r: i32):                       // %r is select(%c, %shifted, %zero)
//
// A matcher also builds its replacement from expressions that are not yet in
// the IR, so that one evaluator handles both the source and the replacement.

#ifndef GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_EXPRGRAPH_H
#define GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_EXPRGRAPH_H

#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/IR/Dominance.h"

#include <deque>

namespace mlir::gpusafe {

struct Expr {
  explicit Expr(Type type);

  bool is(Opcode opcode) const { return op.opcode == opcode; }
  /// These return the constant in every lane, if there is one.
  std::optional<APInt> getIntConstant() const;
  std::optional<APFloat> getFloatConstant() const;
  /// Returns the name of the op that defines or would define this expression.
  StringRef getOpName() const;
  /// Prints the new ops as a tree, whose leaves are existing values.
  void print(llvm::raw_ostream &os) const;

  ScalarOp op;
  Type type, elementType;
  bool isFloat;
  /// The value in the IR. It is null for a new expression, and for an inner
  /// select of a diamond.
  Value value;
  /// For a new expression, the op to clone without its flags, if there is one.
  Operation *origin = nullptr;
  /// `ExprGraph::getOperand` fills these in on demand.
  SmallVector<Expr *, 3> operands;
  /// The IntegerAttr or FloatAttr in every lane of `value`, if there is one.
  Attribute constant;
  /// The possible classes of a float. Only a constant has fewer than all.
  llvm::FPClassTest classes = llvm::fcAllFlags;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os, const Expr &expr) {
  expr.print(os);
  return os;
}

/// An acyclic single-entry, single-exit subgraph of a CFG.
struct Diamond {
  /// Returns the diamond from the immediate dominator of `join` to `join`, if
  /// there is a small one.
  static std::optional<Diamond> findByJoin(Block *join,
                                           DominanceInfo &dominance);

  Block *head;
  Block *join;
  /// The blocks between `head` and `join`, in post-order.
  SmallVector<Block *> arms;
};

/// Owns expressions, and builds them on demand. They are valid until the IR
/// changes.
class ExprGraph {
public:
  explicit ExprGraph(DominanceInfo &dominance) : dominance(dominance) {}

  /// Destroys every expression.
  void clear();
  Expr *get(Value value);
  Expr *getOperand(Expr *expr, unsigned index);

  /// Creates a new gpusafe op, negation or freeze.
  Expr *create(Opcode opcode, ArrayRef<Expr *> operands);
  /// Creates a copy of `expr` without flags, whose operand `index` is
  /// `replacement`.
  Expr *cloneWithOperand(Expr *expr, unsigned index, Expr *replacement);

private:
  Expr *createSelect(Value condition, Expr *ifTrue, Expr *ifFalse);
  Expr *buildIncomingExpr(Block *block, BlockArgument argument,
                          DenseMap<Block *, Expr *> &cache);

  DominanceInfo &dominance;
  std::deque<Expr> nodes;
  DenseMap<Value, Expr *> exprByValue;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_EXPRGRAPH_H
