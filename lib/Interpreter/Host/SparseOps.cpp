//===- SparseOps.cpp - Decodes the sparse ops of the gpu dialect ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream lowers these ops to cuSPARSE, with the scale factors set to 1:
//
//   spmv, spmm   C += A * B           A is sparse
//   sddmm        C += A * B           only at the entries of the sparse C
//   spgemm       C = A * B            all three are sparse
//
// A handle refers to the memrefs of a matrix, which each op reads anew. Sums
// are computed in double precision and rounded once, and need no scratch
// buffer.

#include "../Decode/Unsupported.h"
#include "Host.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <complex>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace mlir::gpusafe::interpreter {
using MatrixElement = std::complex<double>;

/// A memref, as a contiguous array.
struct MatrixArray {
  TaggedValue start;
  /// One scalar, or two for a complex number.
  SmallVector<ScalarType, 1> scalars;
};

struct MatrixEntry {
  uint64_t row, column;
  /// The position in the matrix's array of values.
  uint64_t index;
  MatrixElement value = {};
};

enum class MatrixFormat { Dense, Pruned, COO, InterleavedCOO, CSR, CSC };

struct MatrixHandle {
  MatrixFormat format;
  /// A blocked matrix counts blocks in these three fields.
  uint64_t rowCount, columnCount, entryCount;
  uint64_t blockHeight, blockWidth;
  /// The arrays of indices, followed by that of the values.
  SmallVector<MatrixArray, 3> arrays;
  /// The result of a sparse product, until it is copied to `arrays`.
  std::vector<MatrixEntry> product = {};
};
} // namespace mlir::gpusafe::interpreter

/// Returns element `index` of `array`. A fault ends the program.
static MatrixElement
loadMatrixElement(Machine &machine, const MatrixArray &array, uint64_t index) {
  std::array<double, 2> parts = {};
  for (auto [i, type] : llvm::enumerate(array.scalars)) {
    uint64_t bits = 0, size = type.getBytes();
    if (MemoryRange range = machine.memory.resolve(
            hostThread, array.start, (index * array.scalars.size() + i) * size,
            size, AccessKind::Read))
      std::memcpy(&bits, range.getBytes(), size);
    else
      machine.isTrapped = true;
    parts[i] = type.kind == ScalarType::Float
                   ? toDouble(type, bits)
                   : double(llvm::SignExtend64(bits, type.bits));
  }
  return {parts[0], parts[1]};
}

static void storeMatrixElement(Machine &machine, const MatrixArray &array,
                               uint64_t index, MatrixElement value) {
  for (auto [i, type] : llvm::enumerate(array.scalars)) {
    double part = i ? value.imag() : value.real();
    uint64_t bits = type.kind == ScalarType::Float ? fromDouble(type, part)
                                                   : std::llround(part);
    machine.memory.store(hostThread, array.start,
                         (index * array.scalars.size() + i) * type.getBytes(),
                         type.getBytes(), {bits});
  }
}

/// Returns the entries of `matrix` after the transposition `mode`.
static std::vector<MatrixEntry>
readMatrixEntries(Machine &machine, const MatrixHandle &matrix,
                  gpu::TransposeMode mode = gpu::TransposeMode::NON_TRANSPOSE) {
  using enum MatrixFormat;
  std::vector<MatrixEntry> entries;
  auto loadIndex = [&](unsigned array, uint64_t index) -> uint64_t {
    return std::llround(
        loadMatrixElement(machine, matrix.arrays[array], index).real());
  };
  auto addBlock = [&](uint64_t row, uint64_t column, uint64_t index) {
    if (row >= matrix.rowCount || column >= matrix.columnCount)
      machine.trap(hostThread,
                   llvm::formatv("a sparse matrix of size {0} by {1} has an "
                                 "entry at ({2}, {3})",
                                 matrix.rowCount, matrix.columnCount,
                                 int64_t(row), int64_t(column)));
    uint64_t size = matrix.blockHeight * matrix.blockWidth;
    for (uint64_t i = 0; i < size && !machine.isTrapped; ++i)
      entries.push_back(
          {row * matrix.blockHeight + i / matrix.blockWidth,
           column * matrix.blockWidth + i % matrix.blockWidth, index * size + i,
           loadMatrixElement(machine, matrix.arrays.back(), index * size + i)});
  };
  if (matrix.format == CSR || matrix.format == CSC) {
    bool isByRow = matrix.format == CSR;
    uint64_t lineCount = isByRow ? matrix.rowCount : matrix.columnCount;
    for (uint64_t line = 0; line < lineCount && !machine.isTrapped; ++line)
      for (uint64_t i = loadIndex(0, line), end = loadIndex(0, line + 1);
           i < end && !machine.isTrapped; ++i)
        addBlock(isByRow ? line : loadIndex(1, i),
                 isByRow ? loadIndex(1, i) : line, i);
  } else {
    for (uint64_t i = 0; i < matrix.entryCount && !machine.isTrapped; ++i) {
      if (matrix.format == COO)
        addBlock(loadIndex(0, i), loadIndex(1, i), i);
      else if (matrix.format == InterleavedCOO)
        addBlock(loadIndex(0, 2 * i), loadIndex(0, 2 * i + 1), i);
      else
        addBlock(i / matrix.columnCount, i % matrix.columnCount, i);
    }
  }
  // Pruning keeps the two largest of each four consecutive entries.
  for (size_t i = 0; matrix.format == Pruned && i + 4 <= entries.size();
       i += 4) {
    auto group = MutableArrayRef(entries).slice(i, 4);
    llvm::stable_sort(group, [](const MatrixEntry &a, const MatrixEntry &b) {
      return std::abs(a.value) > std::abs(b.value);
    });
    for (MatrixEntry &entry : group.drop_front(2))
      entry.value = 0;
  }
  for (MatrixEntry &entry : entries) {
    if (mode != gpu::TransposeMode::NON_TRANSPOSE)
      std::swap(entry.row, entry.column);
    if (mode == gpu::TransposeMode::CONJUGATE_TRANSPOSE)
      entry.value = std::conj(entry.value);
  }
  return entries;
}

using MatrixSums = std::map<std::pair<uint64_t, uint64_t>, MatrixElement>;

static MatrixSums multiplyEntries(ArrayRef<MatrixEntry> left,
                                  ArrayRef<MatrixEntry> right) {
  std::map<uint64_t, SmallVector<const MatrixEntry *>> rightRows;
  for (const MatrixEntry &entry : right)
    rightRows[entry.row].push_back(&entry);
  MatrixSums sums;
  for (const MatrixEntry &entry : left)
    for (const MatrixEntry *other : rightRows[entry.column])
      sums[{entry.row, other->column}] += entry.value * other->value;
  return sums;
}

/// Emits `action` on the matrices that `handles` denote.
static void emitMatrixAction(
    Decoder &decoder, ValueRange handles,
    std::function<void(Machine &, ArrayRef<MatrixHandle *>)> action) {
  ++decoder.numEffects;
  decoder.emit([regs = decoder.getRegisters(handles),
                action = std::move(action)](Machine &machine, ThreadRange) {
    SmallVector<MatrixHandle *> matrices;
    for (Reg reg : regs) {
      uint64_t index = machine[reg][hostThread].bits - 1;
      auto &table = machine.host->matrixHandles;
      if (index >= table.size() || !table[index])
        return machine.trap(hostThread, "'" + machine.getCurrentOpName() +
                                            "' uses a destroyed handle");
      matrices.push_back(table[index].get());
    }
    action(machine, matrices);
  });
}

/// Returns a function that reads the memref operands of the current op.
static auto createArrayReader(Decoder &decoder) {
  SmallVector<std::pair<MemRefOperand, SmallVector<ScalarType, 1>>, 3> operands;
  for (Value operand : decoder.op->getOperands())
    if (auto type = dyn_cast<MemRefType>(operand.getType()))
      operands.emplace_back(
          MemRefOperand(decoder, operand),
          ArrayRef(decoder.getValueLayout(type.getElementType()).scalars)
              .take_front(2));
  return [operands](Machine &machine) {
    SmallVector<MatrixArray, 3> arrays;
    for (const auto &[memref, scalars] : operands)
      arrays.push_back(
          {memref.read(machine, hostThread).getAddress(), scalars});
    return arrays;
  };
}

/// Decodes an op whose index operands are a prefix of the sizes in
/// `MatrixHandle`, in their order.
static bool decodeMatrixCreation(Decoder &decoder, MatrixFormat format) {
  Regs sizes;
  for (Value operand : decoder.op->getOperands())
    if (operand.getType().isIndex())
      sizes.push_back(decoder.getScalarRegister(operand));
  sizes.resize(5, decoder.getIndexConstant(1));
  Reg handle = decoder.emitPerThread(
      i64, [format, sizes, readArrays = createArrayReader(decoder)](
               Machine &machine, ThreadIndex thread) {
        auto getSize = [&](unsigned i) {
          return machine[sizes[i]][thread].bits;
        };
        bool isDense =
            format == MatrixFormat::Dense || format == MatrixFormat::Pruned;
        auto &table = machine.host->matrixHandles;
        table.push_back(std::make_shared<MatrixHandle>(
            format, getSize(0), getSize(1),
            isDense ? getSize(0) * getSize(1) : getSize(2), getSize(3),
            getSize(4), readArrays(machine)));
        return TaggedValue{table.size()};
      });
  return bindResultsAndToken(decoder, {handle});
}

/// Decodes an op that adds a product to the existing entries of `operands[2]`.
static bool decodeMatrixAccumulation(Decoder &decoder, ValueRange operands,
                                     gpu::TransposeMode leftMode,
                                     gpu::TransposeMode rightMode) {
  emitMatrixAction(
      decoder, operands,
      [=](Machine &machine, ArrayRef<MatrixHandle *> matrices) {
        auto left = readMatrixEntries(machine, *matrices[0], leftMode);
        MatrixSums sums = multiplyEntries(
            left, readMatrixEntries(machine, *matrices[1], rightMode));
        for (const MatrixEntry &entry :
             readMatrixEntries(machine, *matrices[2]))
          storeMatrixElement(machine, matrices[2]->arrays.back(), entry.index,
                             entry.value + sums[{entry.row, entry.column}]);
      });
  return bindResultsAndToken(decoder);
}

static bool decodeSparseProduct(Decoder &decoder,
                                gpu::SpGEMMWorkEstimationOrComputeOp op) {
  auto compute = [leftMode = op.getModeA(), rightMode = op.getModeB()](
                     Machine &machine, ArrayRef<MatrixHandle *> matrices) {
    auto left = readMatrixEntries(machine, *matrices[0], leftMode);
    auto right = readMatrixEntries(machine, *matrices[1], rightMode);
    std::vector<MatrixEntry> &product = matrices[2]->product;
    product.clear();
    for (auto [position, value] : multiplyEntries(left, right))
      product.push_back(
          {position.first, position.second, product.size(), value});
    matrices[2]->entryCount = product.size();
  };
  if (op.getKind() == gpu::SpGEMMWorkEstimationOrComputeKind::COMPUTE)
    emitMatrixAction(decoder, {op.getSpmatA(), op.getSpmatB(), op.getSpmatC()},
                     compute);
  return bindResultsAndToken(decoder, {decoder.getIndexConstant(0)});
}

static void storeSparseProduct(Machine &machine,
                               ArrayRef<MatrixHandle *> matrices) {
  const MatrixHandle &matrix = *matrices.front();
  if (matrix.format != MatrixFormat::CSR)
    return machine.trap(hostThread, "the result of a sparse product must be a "
                                    "matrix in CSR format");
  // The load ends the program if the array of positions is too short.
  loadMatrixElement(machine, matrix.arrays[0], matrix.rowCount);
  ArrayRef<MatrixEntry> remaining = matrix.product;
  for (uint64_t row = 0; row <= matrix.rowCount && !machine.isTrapped; ++row) {
    remaining = remaining.drop_while(
        [&](const MatrixEntry &entry) { return entry.row < row; });
    storeMatrixElement(machine, matrix.arrays[0], row,
                       matrix.product.size() - remaining.size());
  }
  for (const MatrixEntry &entry : matrix.product) {
    storeMatrixElement(machine, matrix.arrays[1], entry.index, entry.column);
    storeMatrixElement(machine, matrix.arrays[2], entry.index, entry.value);
  }
}

static bool decodeMatrixSizeQuery(Decoder &decoder, gpu::SpMatGetSizeOp op) {
  Regs sizes = decoder.createRegisters(op->getResultTypes());
  emitMatrixAction(
      decoder, op.getSpmat(),
      [sizes](Machine &machine, ArrayRef<MatrixHandle *> matrices) {
        machine.broadcast(sizes[0], {matrices[0]->rowCount});
        machine.broadcast(sizes[1], {matrices[0]->columnCount});
        machine.broadcast(sizes[2], {matrices[0]->entryCount});
      });
  return decoder.bindResults(sizes);
}

static bool decodeMatrixDestruction(Decoder &decoder, Value handle) {
  emitMatrixAction(decoder, handle,
                   [reg = decoder.getScalarRegister(handle)](
                       Machine &machine, ArrayRef<MatrixHandle *>) {
                     uint64_t index = machine[reg][hostThread].bits - 1;
                     machine.host->matrixHandles[index].reset();
                   });
  return bindResultsAndToken(decoder);
}

bool interpreter::decodeSparseOp(Decoder &decoder) {
  using namespace gpu;
  using enum MatrixFormat;
  auto createAs = [&](MatrixFormat format) {
    return [&, format](Operation *) {
      return decodeMatrixCreation(decoder, format);
    };
  };
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](CreateDnTensorOp op) {
        if (op.getDims().size() > 2)
          return reportUnsupportedType(decoder, op.getMemref().getType());
        return decodeMatrixCreation(decoder, Dense);
      })
      .Case([&](Create2To4SpMatOp op) {
        return decodeMatrixCreation(
            decoder,
            op.getPruneFlag() == Prune2To4SpMatFlag::NONE ? Dense : Pruned);
      })
      .Case<CreateCooOp>(createAs(COO))
      .Case<CreateCooAoSOp>(createAs(InterleavedCOO))
      .Case<CreateCsrOp, CreateBsrOp>(createAs(CSR))
      .Case<CreateCscOp>(createAs(CSC))
      .Case([&](SpMVOp op) {
        return decodeMatrixAccumulation(
            decoder, {op.getSpmatA(), op.getDnX(), op.getDnY()}, op.getModeA(),
            TransposeMode::NON_TRANSPOSE);
      })
      .Case([&](SpMMOp op) {
        return decodeMatrixAccumulation(
            decoder, {op.getSpmatA(), op.getDnmatB(), op.getDnmatC()},
            op.getModeA(), op.getModeB());
      })
      .Case([&](SDDMMOp op) {
        return decodeMatrixAccumulation(
            decoder, {op.getDnmatA(), op.getDnmatB(), op.getSpmatC()},
            op.getModeA(), op.getModeB());
      })
      .Case([&](SpGEMMWorkEstimationOrComputeOp op) {
        return decodeSparseProduct(decoder, op);
      })
      .Case([&](SpGEMMCopyOp op) {
        emitMatrixAction(decoder, op.getSpmatC(), storeSparseProduct);
        return bindResultsAndToken(decoder);
      })
      .Case([&](SetCsrPointersOp op) {
        emitMatrixAction(
            decoder, op.getSpmat(),
            [readArrays = createArrayReader(decoder)](
                Machine &machine, ArrayRef<MatrixHandle *> matrices) {
              matrices[0]->arrays = readArrays(machine);
            });
        return bindResultsAndToken(decoder);
      })
      .Case(
          [&](SpMatGetSizeOp op) { return decodeMatrixSizeQuery(decoder, op); })
      .Case<DestroyDnTensorOp, DestroySpMatOp>([&](Operation *op) {
        return decodeMatrixDestruction(decoder, op->getOperands().back());
      })
      .Case<SpMVBufferSizeOp, SpMMBufferSizeOp, SDDMMBufferSizeOp,
            SpGEMMCreateDescrOp, SpGEMMDestroyDescrOp>([&](Operation *op) {
        return decoder.bindResults(
            Regs(op->getNumResults(), decoder.getIndexConstant(0)));
      })
      .Default(false);
}
