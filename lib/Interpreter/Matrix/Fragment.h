//===- Fragment.h - Matrices in the registers of a subgroup ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A fragment is the part of a matrix that one lane holds. Its layout is a table
// from the lane and the element to the row and the column. For example, lane 5
// holds these elements of the 16x8 accumulator of `mma.sync`:
//
//   element   0       1       2       3
//   position  (1, 2)  (1, 3)  (9, 2)  (9, 3)

#ifndef GPUSAFE_LIB_INTERPRETER_MATRIX_FRAGMENT_H
#define GPUSAFE_LIB_INTERPRETER_MATRIX_FRAGMENT_H

#include "../Machine/Machine.h"

namespace mlir::gpusafe::interpreter {

/// The encoding of a matrix element.
struct ElementFormat {
  enum Kind : uint8_t { Unsigned, Signed, Float };

  static constexpr ElementFormat getInteger(unsigned bits, bool isSigned) {
    return {isSigned ? Signed : Unsigned, uint8_t(bits)};
  }
  /// A tf32 occupies 32 bits, of which the low 13 are ignored.
  static ElementFormat getFloat(const llvm::fltSemantics &semantics);
  /// Returns the type of a register that holds one element.
  ScalarType getScalarType() const;
  bool operator==(const ElementFormat &) const = default;

  Kind kind = Unsigned;
  uint8_t bits = 32;
  APFloat::Semantics semantics = APFloat::S_IEEEsingle;
};

/// The position of an element. `block` distinguishes the independent products
/// of one instruction.
struct MatrixPosition {
  unsigned row, column, block = 0;
};

class FragmentLayout {
public:
  /// Returns the position of a lane's element, or `std::nullopt` if the
  /// instruction ignores that element. Positions may repeat.
  using Mapping = function_ref<std::optional<MatrixPosition>(unsigned lane,
                                                             unsigned element)>;
  static constexpr uint32_t ignored = ~uint32_t(0);

  FragmentLayout() = default;
  /// The matrix's dimensions follow from the largest positions of `mapping`.
  FragmentLayout(unsigned numLanes, unsigned numElements, Mapping mapping);

  /// Returns the row-major index of `element` in each lane, or `ignored`.
  const uint32_t *getIndices(unsigned element) const {
    return indices->data() + size_t(element) * numLanes;
  }

  unsigned numLanes = 0, numElements = 0;
  unsigned numBlocks = 0, numRows = 0, numColumns = 0;

private:
  std::shared_ptr<const std::vector<uint32_t>> indices;
};

struct Fragment {
  /// Each register holds a whole number of elements, least significant first.
  /// Only the widths of the registers' types matter.
  Regs registers;
  ElementFormat format;
  FragmentLayout layout;
};

/// The row-major blocks of a matrix. A double represents every element exactly.
struct DenseMatrix {
  void resize(unsigned blocks, unsigned rows, unsigned columns);
  void addTaint(size_t index, Taint taint);

  unsigned numBlocks = 0, numRows = 0, numColumns = 0;
  std::vector<double> values;
  /// The taint of each value, or empty if no value is tainted.
  std::vector<Taint> taints;
};

/// Converts bit patterns of one format to doubles.
class ElementReader {
public:
  explicit ElementReader(ElementFormat format);
  /// Returns the value of the element in the low bits of `bits`.
  double operator()(uint64_t bits) const {
    return table ? table[bits & mask] : readWideElement(bits);
  }

private:
  double readWideElement(uint64_t bits) const;

  ElementFormat format;
  uint64_t mask;
  /// The value of each bit pattern, for a format of at most 16 bits.
  const double *table = nullptr;
};

/// Calls `visit` with the row-major index and the value of each element of
/// `fragment` in the lanes from `firstThread`. The element is in the low bits
/// of that value. Of several copies of a position, the first is visited last.
template <typename Visitor>
void forEachFragmentElement(Machine &machine, ThreadIndex firstThread,
                            const Fragment &fragment, Visitor visit) {
  const FragmentLayout &layout = fragment.layout;
  unsigned element = layout.numElements;
  for (Reg reg : llvm::reverse(fragment.registers)) {
    const TaggedValue *lanes = machine[reg] + firstThread;
    for (unsigned shift = reg.type.bits; shift;) {
      shift -= fragment.format.bits;
      --element;
      const uint32_t *indices = layout.getIndices(element);
      for (unsigned lane = layout.numLanes; lane-- > 0;)
        if (indices[lane] != FragmentLayout::ignored)
          visit(indices[lane],
                TaggedValue{lanes[lane].bits >> shift, lanes[lane].taint});
    }
  }
}

/// Reads `matrix` from the `fragment` of each lane, starting at `firstThread`.
/// A position that occurs several times has the value of its first copy.
void readFragment(Machine &machine, ThreadIndex firstThread,
                  const Fragment &fragment, DenseMatrix &matrix);
/// Writes `matrix` to `fragment`, which has one element in each register. A
/// value out of range is clamped if `saturates` is set. Otherwise an integer
/// wraps and a float becomes infinite.
void writeFragment(Machine &machine, ThreadIndex firstThread,
                   const Fragment &fragment, const DenseMatrix &matrix,
                   bool saturates);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MATRIX_FRAGMENT_H
