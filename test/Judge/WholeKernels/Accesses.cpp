//===- Accesses.cpp - Random loads and stores of buffers ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An access has one axis for each dimension of its buffer. A load may omit,
// transpose, merge and transform the axes that are in scope:
//
//   %b0[i, j]   %b1[j]   %b2[j, i]   %b3[i * n + j]   %b4[i, 2 * j + 1]

#include "KernelWriter.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

KernelWriter::Access KernelWriter::createAccess(const Buffer &buffer,
                                                ArrayRef<Axis> axes) {
  Access access = {buffer.name, interface.formatType(buffer), buffer.element};
  for (const Axis &axis : axes)
    access.indices.push_back(castIndex(axis.index, indexType, "index"));
  if (axes.size() != 2 || buffer.layout == Buffer::Strided ||
      !state.withProbability(12))
    return access;
  std::string rowType =
      "memref<?x" + buffer.element.getName() + ", strided<[1], offset: ?>>";
  TextValue row =
      emitOp("memref.subview {0}[{1}, 0] [1, {2}] [1, 1] : {3} to {4}",
             {buffer.name, access.indices[0],
              interface.useExtent(axes[1].extent), access.type, rowType});
  return {row.text, rowType, buffer.element, {access.indices[1]}};
}

std::string KernelWriter::formatAccess(const Access &access) {
  SmallVector<StringRef> indices;
  for (const TextValue &index : access.indices)
    indices.push_back(index.text);
  return access.memref + "[" + llvm::join(indices, ", ") + "]";
}

ScalarValue KernelWriter::emitLoad(const Access &access) {
  return {emitOp("memref.load {0} : {1}", {formatAccess(access), access.type}),
          access.element};
}

void KernelWriter::emitStore(const Access &access, const ScalarValue &value) {
  emitLine("memref.store {0}, {1} : {2}",
           {emitConversion(value, access.element).name, formatAccess(access),
            access.type});
}

Buffer &KernelWriter::pickBuffer(DataType type, ArrayRef<Axis> axes,
                                 unsigned existingPercent,
                                 function_ref<bool(const Buffer &)> isUsable) {
  Shape shape;
  for (const Axis &axis : axes)
    shape.push_back(axis.extent);
  if (interface.buffers.size() > 4)
    existingPercent = 100;
  for (Buffer &buffer : interface.buffers)
    if (buffer.shape == shape && !buffer.isReserved && isUsable(buffer) &&
        state.withProbability(existingPercent))
      return buffer;
  return interface.addBuffer(type, shape);
}

KernelWriter::Axis KernelWriter::generateTableAxis(int64_t maxSize) {
  DataType keyType = DataType::getInteger(state.pickRandom({8, 32, 32, 64}));
  ScalarValue key = generateLoad(keyType);
  if (keyType.bitWidth == 8 && maxSize >= 256) {
    TextValue index =
        emitOp(indexType == "index" ? "arith.index_castui {0} : i8 to index"
                                    : "arith.extui {0} : i8 to i32",
               {key.name});
    return {index, interface.addConstantExtent(256), false};
  }
  ExtentId size = interface.addRandomExtent(1, maxSize);
  TextValue index = emitConversion(key, DataType::getInteger(32)).name;
  return {emitIndexOp("remui",
                      {castIndex(index, "i32", indexType), getExtent(size)}),
          size, false};
}

KernelWriter::Axis KernelWriter::transformAxis(const Axis &axis) {
  Axis result = axis;
  switch (state.pickWeightedIndex({3, 2, 2, 4, 3, 3, 1})) {
  case 0: {
    ExtentId offset =
        interface.addConstantExtent(state.pickRandom({1, 2, 4, 8, 16}));
    result.index = emitIndexOp("addi", {axis.index, getExtent(offset)});
    result.extent = interface.addDerivedExtent(
        axis.extent, offset, [](int64_t a, int64_t b) { return a + b; });
    break;
  }
  case 1: {
    ExtentId stride = interface.addRandomExtent(1, 3);
    result.index = emitIndexOp("muli", {axis.index, getExtent(stride)});
    result.extent = interface.addDerivedExtent(
        axis.extent, stride, [](int64_t a, int64_t b) { return a * b; });
    break;
  }
  case 2:
    result.index = emitIndexOp(
        "subi", {emitIndexOp("subi", {getExtent(axis.extent), getIndex(1)}),
                 axis.index});
    break;
  case 3:
    result.extent = interface.addRandomExtent(1, 64);
    result.index = emitIndexOp(isSigned ? "remsi" : "remui",
                               {axis.index, getExtent(result.extent)});
    break;
  case 4: {
    ExtentId divisor = interface.addRandomExtent(1, 64);
    result.index = emitIndexOp(isSigned ? "divsi" : "divui",
                               {axis.index, getExtent(divisor)});
    result.extent = interface.addDerivedExtent(
        axis.extent, divisor,
        [](int64_t a, int64_t b) { return (a + b - 1) / b; });
    break;
  }
  case 5:
    return generateTableAxis(40);
  default:
    result.index = emitIndexOp(
        "maxsi", {emitIndexOp("subi", {axis.index, getIndex(1)}), getIndex(0)});
  }
  return result;
}

KernelWriter::Access KernelWriter::generateOwnAccess(DataType type) {
  SmallVector<Axis, 4> axes = scope.axes;
  if (axes.size() > 1 && state.withProbability(transformPercent / 2))
    std::swap(axes.front(), axes.back());
  // A sequential axis may be omitted, so that iterations share an element.
  llvm::erase_if(axes, [&](const Axis &axis) {
    return !axis.isParallel && state.withProbability(20);
  });
  if (!axes.empty() && injectFault(2))
    axes.back() = transformAxis(axes.back());
  Buffer &buffer = pickBuffer(type, axes, 25, [](const Buffer &candidate) {
    return !candidate.isShared && !candidate.isAtomic() &&
           candidate.contents == Buffer::Arbitrary;
  });
  buffer.isWritten = true;
  return createAccess(buffer, axes);
}

ScalarValue KernelWriter::generateLoad(DataType type,
                                       Buffer::Contents contents) {
  SmallVector<Axis, 4> axes;
  bool isOwn = true;
  for (const Axis &axis : SmallVector<Axis, 4>(scope.axes)) {
    if (state.withProbability(scope.axes.size() > 2 ? 30
                                                    : 4 + transformPercent)) {
      isOwn &= !axis.isParallel;
    } else if (state.withProbability(transformPercent)) {
      axes.push_back(transformAxis(axis));
      isOwn = false;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.size() > 1 && state.withProbability(10))
    std::swap(axes.front(), axes.back());
  if (axes.size() > 1 && state.withProbability(transformPercent)) {
    Axis inner = axes.pop_back_val();
    Axis &outer = axes.back();
    outer.index =
        emitMultiplyAdd({outer.index, getExtent(inner.extent), inner.index});
    outer.extent = interface.addDerivedExtent(
        outer.extent, inner.extent, [](int64_t a, int64_t b) { return a * b; });
  }
  // The buffer is shorter than the axis, so the load has a guard of its own.
  bool isGuarded = !axes.empty() && contents == Buffer::Arbitrary &&
                   state.withProbability(transformPercent / 2);
  if (isGuarded)
    axes.back().extent = interface.addDerivedExtent(
        axes.back().extent, interface.addRandomExtent(0, 9),
        [](int64_t a, int64_t b) { return std::max<int64_t>(a - b, 0); });

  bool isExact = contents == Buffer::SmallIntegers;
  DataType element = isExact || state.withProbability(75) ? type : pickType();
  Buffer &buffer =
      pickBuffer(element, axes, reusePercent, [&](const Buffer &candidate) {
        if (isExact)
          return candidate.contents == contents && candidate.element == type &&
                 !candidate.isWritten;
        return !candidate.isAtomic() && (isOwn || !candidate.isWritten);
      });
  if (isExact)
    buffer.contents = contents;
  buffer.isShared |= !isOwn;
  auto emitValue = [&] {
    return ScalarValues{
        emitConversion(emitLoad(createAccess(buffer, axes)), type)};
  };
  if (!isGuarded)
    return emitValue()[0];
  TextValue isInBounds =
      emitLessThan(axes.back().index, getExtent(axes.back().extent));
  return emitIfElse(isInBounds, emitValue, {pickConstant(type)})[0];
}
