//===- KernelInterface.h - The parameters and sizes of a kernel -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The generator adds a buffer or a size whenever the body needs one, so the
// signature, the host function and the launches follow from the finished body.
// An *extent* is a size whose value each launch chooses, such as a dimension of
// a buffer or of the grid. A kernel with one buffer of two extents starts so:
//
//   gpu.func @kernel(%b0: memref<?x?xf32>, %n7: index) kernel {
//     %n6 = memref.dim %b0, %dimension0 : memref<?x?xf32>

#ifndef GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELINTERFACE_H
#define GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELINTERFACE_H

#include "../Generator/IRWriter.h"
#include "WholeKernel.h"

#include <deque>

namespace mlir::gpusafe::judge {

using ExtentId = unsigned;
using Shape = SmallVector<ExtentId, 4>;

struct Extent {
  /// Returns the value in one launch, given those of the earlier extents.
  std::function<int64_t(ArrayRef<int64_t>)> compute;
  std::optional<int64_t> constant = {};
  /// Whether the body uses the value.
  bool isUsed = false;
};

struct Buffer {
  enum Layout { Identity, PaddedRows, Strided };
  enum Contents {
    Arbitrary,
    /// Small integers, whose float sums are exact in every order.
    SmallIntegers,
    Zeros,
  };
  bool isAtomic() const { return !atomicKind.empty(); }

  std::string name;
  DataType element;
  Shape shape;
  Layout layout = Identity;
  Contents contents = Arbitrary;
  bool isWritten = false;
  /// Whether several threads read one element.
  bool isShared = false;
  /// The operator of all the atomic updates of the buffer, if it has any.
  StringRef atomicKind = {};
  /// Whether the buffer must have no other use and overlap no other buffer,
  /// because the race detector could miss that the results then vary.
  bool isReserved = false;
};

class KernelInterface {
public:
  explicit KernelInterface(GeneratorState &state);

  ExtentId addConstantExtent(int64_t value);
  /// Adds an extent from `minimum` to `maximum`, which favors the multiples of
  /// vector and block sizes, and their neighbors.
  ExtentId addRandomExtent(int64_t minimum, int64_t maximum);
  /// Adds an extent that is `combine` of two others.
  ExtentId addDerivedExtent(ExtentId lhs, ExtentId rhs,
                            int64_t (*combine)(int64_t, int64_t));
  ExtentId addExtent(std::function<int64_t(ArrayRef<int64_t>)> compute);
  std::optional<int64_t> getConstant(ExtentId extent) const {
    return extents[extent].constant;
  }
  /// Returns the name of the `index` value of `extent` in the body.
  std::string useExtent(ExtentId extent);

  Buffer &addBuffer(DataType element, const Shape &shape);
  std::string formatType(const Buffer &buffer) const;
  /// Adds a parameter whose argument in each launch is one of `values`, and
  /// returns its name.
  std::string addScalar(std::string type,
                        std::vector<interpreter::Argument> values);

  /// Returns the module of a kernel with `body`, and of its host function.
  std::string formatModule(StringRef body);
  // Launches.cpp
  /// Returns a launch of the module that `formatModule` has returned. If
  /// `isPlain` is set, its buffers are aligned, contiguous and disjoint.
  WholeKernelLaunch generateLaunch(bool isPlain);

  /// A deque keeps the references to its buffers valid.
  std::deque<Buffer> buffers;
  std::array<ExtentId, 3> grid, block;
  bool declaresBlockSize = false;
  /// The workgroup attributions of the kernel.
  SmallVector<std::string> attributions;

private:
  struct Scalar {
    std::string name, type;
    /// The argument is `extent` if there are no `values`.
    std::vector<interpreter::Argument> values;
    ExtentId extent = 0;
  };

  std::string defineExtent(ExtentId extent);
  std::string formatSizeAttributes();
  std::string formatHostView(const Buffer &buffer,
                             SmallVectorImpl<std::string> &parameters) const;
  std::string formatHostFunction() const;

  GeneratorState &state;
  std::vector<Extent> extents;
  std::vector<Scalar> scalars;
  /// The probabilities of a constant extent, and of a layout with strides.
  unsigned constantPercent, stridedPercent;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELINTERFACE_H
