//===- RegisterValues.h - SSA construction for PTX registers --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// While the blocks are built, a read of a register that its block has not
// written returns a placeholder. `finalize` then replaces each placeholder with
// the reaching definition, and adds block arguments on demand at the iterated
// dominance frontier of the definitions (Cytron et al., 1991). The result is
// pruned SSA, and the time for a register does not depend on the number of
// blocks through which it is live.

#ifndef GPUSAFE_LIB_PTX_IMPORT_REGISTERVALUES_H
#define GPUSAFE_LIB_PTX_IMPORT_REGISTERVALUES_H

#include "mlir/IR/Block.h"

namespace mlir::gpusafe::ptx {

/// The reads and writes of one block must be recorded consecutively.
class RegisterValues {
public:
  /// Returns the index of a new register, which starts as `initial`.
  unsigned createRegister(Value initial);
  Type getType(unsigned index) const {
    return registers[index].initial.getType();
  }
  bool isWritten(unsigned index) const {
    return !registers[index].definitions.empty();
  }

  Value read(unsigned index, Block *block);
  void write(unsigned index, Block *block, Value value);

  /// Erases the unreachable blocks of `region`, and replaces the placeholders.
  /// Fails if that would take time and memory out of proportion to the size of
  /// `region`, as a thousand nested loops do.
  LogicalResult finalize(Region &region);

  struct Register {
    Value initial;
    /// The value at the end of each block that writes the register.
    SmallVector<std::pair<Block *, Value>, 1> definitions = {};
    /// The placeholder for the value at the start of each block that reads it.
    SmallVector<std::pair<Block *, BlockArgument>, 0> reads = {};
  };

private:
  std::vector<Register> registers;
  /// The placeholders are the arguments of this block, which is in no region.
  Block placeholders;
};

} // namespace mlir::gpusafe::ptx

#endif // GPUSAFE_LIB_PTX_IMPORT_REGISTERVALUES_H
