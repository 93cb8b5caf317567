//===- Multiply.cpp - The matrix multiply-accumulate collective -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Gathers the fragments of a subgroup into dense matrices, multiplies them, and
// distributes the result. An element of D has the largest taint of its row of
// A, its column of B and its element of C.

#include "Multiply.h"
#include "../Decode/Collectives.h"
#include "../Decode/Rounding.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

/// Adds `factor` times each of the `count` values at `from` to those at `to`.
static void accumulateRow(double *__restrict to, const double *__restrict from,
                          double factor, unsigned count) {
  unsigned i = 0;
  // GCC vectorizes the unrolled loop at -O2, but not a plain one.
  for (; i + 4 <= count; i += 4) {
    to[i] += factor * from[i];
    to[i + 1] += factor * from[i + 1];
    to[i + 2] += factor * from[i + 2];
    to[i + 3] += factor * from[i + 3];
  }
  for (; i < count; ++i)
    to[i] += factor * from[i];
}

static double computeFma(double a, double b, double c,
                         llvm::RoundingMode rounding) {
  if (rounding == llvm::RoundingMode::NearestTiesToEven)
    return std::fma(a, b, c);
  APFloat result(a);
  result.fusedMultiplyAdd(APFloat(b), APFloat(c), rounding);
  return result.convertToDouble();
}

/// Returns the column of the dense A to which the `stored` element of a row
/// belongs. `indices` are those of that row.
static unsigned getDenseColumn(const double *indices, unsigned stored,
                               unsigned groupSize) {
  unsigned slot = stored * 4 / groupSize;
  unsigned quarter = unsigned(indices[slot]) * groupSize / 4;
  return slot / 2 * groupSize + quarter + (groupSize == 8 ? stored % 2 : 0);
}

void interpreter::multiplyAccumulate(const DenseMatrix &a, const DenseMatrix &b,
                                     DenseMatrix &accumulator,
                                     const MultiplyOptions &options,
                                     bool isDouble, const DenseMatrix *indices,
                                     unsigned groupSize) {
  const unsigned n = b.numColumns;
  const bool hasTaints = !a.taints.empty() || !b.taints.empty() ||
                         (indices && !indices->taints.empty());
  const double *aValues = a.values.data(), *bValues = b.values.data();
  for (size_t row = 0; row < size_t(a.numBlocks) * a.numRows; ++row) {
    double *sums = accumulator.values.data() + row * n;
    size_t firstRowOfB = row / a.numRows * b.numRows;
    for (unsigned stored = 0; stored < a.numColumns; ++stored) {
      size_t indexInA = row * a.numColumns + stored;
      size_t k = stored;
      if (indices)
        k = getDenseColumn(indices->values.data() + row * indices->numColumns,
                           stored, groupSize);
      size_t indexInB = (firstRowOfB + k) * n;
      const double *rowOfB = bValues + indexInB;
      double factor =
          options.negatesProduct ? -aValues[indexInA] : aValues[indexInA];
      if (options.product == MultiplyOptions::Xor) {
        for (unsigned j = 0; j < n; ++j)
          sums[j] += factor != rowOfB[j];
      } else if (isDouble) {
        for (unsigned j = 0; j < n; ++j)
          sums[j] = computeFma(factor, rowOfB[j], sums[j], options.rounding);
      } else {
        accumulateRow(sums, rowOfB, factor, n);
      }
      if (!hasTaints)
        continue;
      Taint taint = a.taints.empty() ? 0 : a.taints[indexInA];
      if (indices && !indices->taints.empty())
        taint = std::max(taint, indices->taints[row * indices->numColumns +
                                                stored * 4 / groupSize]);
      for (unsigned j = 0; j < n; ++j)
        accumulator.addTaint(
            row * n + j,
            b.taints.empty() ? taint : std::max(taint, b.taints[indexInB + j]));
    }
  }
}

/// Reports that the group of `threads` has fewer than `groupSize` threads,
/// because the block ends.
static void reportIncompleteGroup(Machine &machine, ThreadRange threads,
                                  Scope scope, unsigned groupSize) {
  for (ThreadIndex thread : threads)
    machine.reportFault(ReportKind::PartialCollective, thread, [&] {
      return formatv("'{0}' requires a {1} of {2} threads, but the last {1} of "
                     "the block has {3}",
                     machine.getCurrentOpName(), stringifyScope(scope),
                     groupSize, threads.size());
    });
}

void interpreter::emitMatrixCollective(Decoder &decoder, Scope scope,
                                       unsigned subgroupSize,
                                       GroupAction action) {
  auto runGroups = [=, action = std::move(action)](Machine &machine,
                                                   ThreadRange threads) {
    if (subgroupSize && subgroupSize != machine.subgroupSize)
      return machine.trap(
          threads, formatv("'{0}' requires subgroups of {1} lanes, not {2}",
                           machine.getCurrentOpName(), subgroupSize,
                           machine.subgroupSize));
    unsigned groupSize = machine.getScopeSize(scope);
    while (!threads.empty()) {
      unsigned first = threads.front() / groupSize * groupSize;
      size_t count =
          llvm::lower_bound(threads, first + groupSize) - threads.begin();
      ThreadRange group = threads.take_front(count);
      threads = threads.drop_front(count);
      // The scheduler reports threads that exist but are absent.
      if (count == groupSize)
        action(machine, group);
      else if (first + count == machine.blockSize)
        reportIncompleteGroup(machine, group, scope, groupSize);
    }
  };
  emitCollective(decoder, {scope, Participation::All}, std::move(runGroups));
}

bool interpreter::checkUniformOperand(Machine &machine, ThreadRange threads,
                                      Reg reg, const char *operandName) {
  const TaggedValue *values = machine[reg];
  ThreadIndex first = threads.front();
  for (ThreadIndex thread : threads) {
    if (!machine.checkUse(thread, values[thread], operandName))
      return false;
    if (values[thread].bits == values[first].bits)
      continue;
    machine.reportFault(ReportKind::NotUniform, thread, [&] {
      return formatv("{0} of '{1}' is not uniform: thread {2} has {3:x} and "
                     "thread {4} has {5:x}",
                     operandName, machine.getCurrentOpName(), first,
                     values[first].bits, thread, values[thread].bits);
    });
    return false;
  }
  return true;
}

bool interpreter::verifyFragment(Decoder &decoder, const Fragment &fragment,
                                 StringRef operandName) {
  unsigned numBits = 0;
  bool hasWholeElements = true;
  for (Reg reg : fragment.registers) {
    numBits += reg.type.bits;
    hasWholeElements &= reg.type.bits % fragment.format.bits == 0;
  }
  if (hasWholeElements &&
      numBits == fragment.layout.numElements * fragment.format.bits)
    return true;
  decoder.reportUnsupported(
      formatv("operand {0} of '{1}' with {2} bits in {3} scalars; expected {4} "
              "elements of {5} bits",
              operandName, getDisplayName(decoder.op), numBits,
              fragment.registers.size(), fragment.layout.numElements,
              unsigned(fragment.format.bits)));
  return false;
}

Fragment interpreter::createResultFragment(Decoder &decoder,
                                           ElementFormat format,
                                           const FragmentLayout &layout) {
  Fragment fragment = {{}, format, layout};
  for (unsigned i = 0; i < layout.numElements; ++i)
    fragment.registers.push_back(
        decoder.createRegister(format.getScalarType()));
  return fragment;
}

/// Returns whether the shapes of the operands and of `result` agree.
static bool hasConsistentShapes(const MatrixMultiply &multiply,
                                const FragmentLayout &result) {
  const FragmentLayout &a = multiply.a.layout, &b = multiply.b.layout;
  auto hasShape = [&](const FragmentLayout &layout, unsigned rows,
                      unsigned columns) {
    return layout.numLanes == a.numLanes && layout.numBlocks == a.numBlocks &&
           layout.numRows == rows && layout.numColumns == columns;
  };
  unsigned k = multiply.sparsity ? 2 * a.numColumns : a.numColumns;
  if (multiply.sparsity &&
      !hasShape(multiply.sparsity->indices.layout, a.numRows,
                2 * k / multiply.sparsity->groupSize))
    return false;
  return hasShape(b, k, b.numColumns) &&
         hasShape(multiply.c.layout, a.numRows, b.numColumns) &&
         hasShape(result, a.numRows, b.numColumns);
}

Regs interpreter::emitMatrixMultiply(Decoder &decoder,
                                     MatrixMultiply multiply) {
  Fragment result = createResultFragment(
      decoder, multiply.resultFormat.value_or(multiply.c.format),
      multiply.resultLayout.value_or(multiply.c.layout));
  if (!hasConsistentShapes(multiply, result.layout))
    decoder.reportUnsupported("the operand shapes of '" +
                              getDisplayName(decoder.op) + "'");
  verifyFragment(decoder, multiply.a, "A");
  verifyFragment(decoder, multiply.b, "B");
  verifyFragment(decoder, multiply.c, "C");
  if (multiply.sparsity)
    verifyFragment(decoder, multiply.sparsity->indices, "metadata");

  auto action = [result, multiply = std::move(multiply)](Machine &machine,
                                                         ThreadRange threads) {
    // The buffers are reused, because a small instruction would otherwise spend
    // most of its time in the allocator.
    thread_local DenseMatrix a, b, accumulator, indices;
    ThreadIndex first = threads.front();
    const std::optional<Sparsity> &sparsity = multiply.sparsity;
    readFragment(machine, first, multiply.a, a);
    readFragment(machine, first, multiply.b, b);
    readFragment(machine, first, multiply.c, accumulator);
    if (sparsity)
      readFragment(machine, first, sparsity->indices, indices);
    multiplyAccumulate(
        a, b, accumulator, multiply.options, multiply.a.format.bits == 64,
        sparsity ? &indices : nullptr, sparsity ? sparsity->groupSize : 0);
    writeFragment(machine, first, result, accumulator,
                  multiply.options.saturates);
  };
  emitMatrixCollective(decoder, Scope::Subgroup, result.layout.numLanes,
                       std::move(action));
  for (Reg &reg : result.registers)
    reg = emitUnspecifiedRounding(decoder, reg);
  return result.registers;
}
