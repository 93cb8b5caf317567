//===- StructuredBuilder.h - Builds scf.if around existing ops ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Moving ops into a region breaks dominance for the uses of their results that
// stay outside. This builder restores it by yielding each such *live-out*
// value, with poison from the other region:
//
//   %v = memref.load %m[]       %r = scf.if %c -> i32 {
//   "use"(%v)                     %v = memref.load %m[]
//                          =>     scf.yield %v : i32
//                               } else { scf.yield %poison : i32 }
//                               "use"(%r)

#ifndef GPUSAFE_TRANSFORMS_UTILS_STRUCTUREDBUILDER_H
#define GPUSAFE_TRANSFORMS_UTILS_STRUCTUREDBUILDER_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe {

/// Returns the values that `block` defines and that have a use outside it.
SmallVector<Value> getLiveOutValues(Block &block);

/// Makes the uses of `value` that are outside its block use `replacement`.
void replaceUsesOutsideBlock(Value value, Value replacement);

/// Builds control flow within the first region of one function or gpu.launch,
/// and keeps one copy of each constant that it needs in the entry block.
class StructuredBuilder {
public:
  explicit StructuredBuilder(Operation *function) : function(function) {}

  /// Returns the value that a thread has in place of one it did not compute.
  Value getPoison(Type type);
  Value getBoolConstant(bool value);

  /// Creates a select, unless constants reduce it to an operand or a negation.
  /// Unlike `and` and `or`, it does not propagate poison from the unused side.
  Value createSelect(OpBuilder &builder, Location loc, Value condition,
                     Value trueValue, Value falseValue);

  /// Creates an scf.if from the ops of two blocks that have no parent and no
  /// terminator. Its first results merge the pairs in `mergedValues`. The
  /// others replace the live-out values of the two blocks.
  scf::IfOp createIf(OpBuilder &builder, Location loc, Value condition,
                     Block &thenBlock, Block &elseBlock,
                     ArrayRef<std::array<Value, 2>> mergedValues = {});

  /// Replaces each scalar result of `getPoison` with zero, so that no poison
  /// reaches a branch or a collective, and erases dead arith and ub ops.
  void finalize();

  Operation *getFunction() const { return function; }

private:
  OpBuilder getEntryBuilder() const {
    return OpBuilder::atBlockBegin(&function->getRegion(0).front());
  }

  Operation *function;
  llvm::MapVector<Type, Value> poisonValues;
  std::array<Value, 2> boolConstants = {};
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_STRUCTUREDBUILDER_H
