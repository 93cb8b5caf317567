//===- ThreadTables.cpp - Per-thread tables of integers -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity/ThreadTables.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::gpusafe;

StringRef gpusafe::stringifyIntOp(IntOp op) {
  static constexpr StringLiteral names[] = {
      "add",  "sub",  "mul",  "and",  "or",       "xor",  "shl",
      "lshr", "ashr", "udiv", "sdiv", "floordiv", "urem", "srem",
      "umin", "umax", "smin", "smax", "eq",       "ult",  "slt"};
  static_assert(std::size(names) == size_t(IntOp::SLess) + 1);
  return names[size_t(op)];
}

void ThreadOffsets::print(raw_ostream &os) const {
  if (constant || !table)
    os << constant << (table ? " + " : "");
  if (!table)
    return;
  constexpr size_t maxPrintedValues = 4;
  os << '[';
  llvm::interleaveComma(table->values.take_front(maxPrintedValues), os);
  os << (table->values.size() > maxPrintedValues ? ", ..." : "") << "](mask "
     << llvm::format_hex(table->invariantMask, 5) << ')';
}

raw_ostream &gpusafe::operator<<(raw_ostream &os,
                                 const ThreadOffsets &offsets) {
  offsets.print(os);
  return os;
}

static uint64_t computeDivision(IntOp op, uint64_t lhs, uint64_t rhs,
                                int64_t signedLhs, int64_t signedRhs) {
  using enum IntOp;
  // Division by zero is undefined behavior, so any result is correct.
  if (rhs == 0)
    return 0;
  if (op == UDiv || op == URem)
    return op == UDiv ? lhs / rhs : lhs % rhs;
  if (signedRhs == -1)
    return op == SRem ? 0 : -lhs;
  return op == SDiv   ? signedLhs / signedRhs
         : op == SRem ? signedLhs % signedRhs
                      : llvm::divideFloorSigned(signedLhs, signedRhs);
}

LLVM_ATTRIBUTE_ALWAYS_INLINE static uint64_t
computeIntOp(IntOp op, uint64_t lhs, uint64_t rhs, unsigned width) {
  int64_t signedLhs = llvm::SignExtend64(lhs, width),
          signedRhs = llvm::SignExtend64(rhs, width);
  switch (op) {
    using enum IntOp;
  case Add:
    return lhs + rhs;
  case Sub:
    return lhs - rhs;
  case Mul:
    return lhs * rhs;
  case And:
    return lhs & rhs;
  case Or:
    return lhs | rhs;
  case Xor:
    return lhs ^ rhs;
  case Shl:
    return rhs < width ? lhs << rhs : 0;
  case LShr:
    return rhs < width ? lhs >> rhs : 0;
  case AShr:
    return signedLhs >> std::min<uint64_t>(rhs, 63);
  case UMin:
    return std::min(lhs, rhs);
  case UMax:
    return std::max(lhs, rhs);
  case SMin:
    return std::min(signedLhs, signedRhs);
  case SMax:
    return std::max(signedLhs, signedRhs);
  case Eq:
    return lhs == rhs;
  case ULess:
    return lhs < rhs;
  case SLess:
    return signedLhs < signedRhs;
  default:
    return computeDivision(op, lhs, rhs, signedLhs, signedRhs);
  }
}

/// Returns the bits of an index into `values` that never change the entry.
static InvariantIdMask computeInvariantMask(ArrayRef<uint64_t> values) {
  InvariantIdMask invariantMask = gridInvariantMask;
  for (size_t bit = 1; bit < values.size(); bit *= 2)
    for (size_t start = bit; start < values.size() && (invariantMask & bit);
         start += 2 * bit)
      if (size_t count = std::min(bit, values.size() - start);
          values.slice(start, count) != values.slice(start - bit, count))
        invariantMask &= ~bit;
  return invariantMask;
}

/// Returns the offsets that equal `values`, which it overwrites.
ThreadOffsets ThreadTables::intern(MutableArrayRef<uint64_t> values,
                                   unsigned width) {
  auto mask = llvm::maskTrailingOnes<uint64_t>(width);
  uint64_t first = values[0] & mask, setBits = 0;
  for (uint64_t &value : values) {
    value = (value - first) & mask;
    setBits |= value;
  }
  if (!setBits)
    return {first};
  auto asBytes = [](ArrayRef<uint64_t> words) {
    return StringRef(reinterpret_cast<const char *>(words.data()),
                     words.size() * sizeof(uint64_t));
  };
  auto hash = uint32_t(llvm::xxh3_64bits(asBytes(values)));
  const ThreadTable *table = tables.lookup({asBytes(values), hash});
  if (!table) {
    table = new (allocator) ThreadTable{
        values.copy(allocator), computeInvariantMask(values),
        uint8_t(llvm::countr_zero(setBits)), *llvm::max_element(values)};
    tables[{asBytes(table->values), hash}] = table;
  }
  return {first, table};
}

template <typename ThreadValueFn>
ThreadOffsets ThreadTables::getOrBuild(const Key &key, unsigned width,
                                       const ThreadValueFn &getThreadValue) {
  auto [entry, isNew] = resultCache.try_emplace(key);
  if (isNew)
    entry->second = build(width, getThreadValue);
  return entry->second;
}

ThreadOffsets ThreadTables::apply(IntOp op, ThreadOffsets lhs,
                                  ThreadOffsets rhs, unsigned width) {
  auto getThreadValue = [&](unsigned thread) __attribute__((always_inline)) {
    return computeIntOp(op, lhs.getValue(thread, width),
                        rhs.getValue(thread, width), width);
  };
  unsigned resultWidth = op >= IntOp::Eq ? 1 : width;
  if (op == IntOp::Add && !lhs.table)
    std::swap(lhs, rhs);
  if (op == IntOp::LShr && rhs == ThreadOffsets())
    return lhs;
  if (!rhs.table && (!lhs.table || op == IntOp::Add || op == IntOp::Sub))
    return {getThreadValue(0) & llvm::maskTrailingOnes<uint64_t>(resultWidth),
            lhs.table};
  return getOrBuild({unsigned(op) << 8 | width, lhs.table, lhs.constant,
                     rhs.table, rhs.constant},
                    resultWidth, getThreadValue);
}

ThreadOffsets ThreadTables::cast(ThreadOffsets operand, unsigned fromWidth,
                                 unsigned toWidth, bool isSigned) {
  auto getThreadValue = [&](unsigned thread) -> uint64_t {
    return isSigned ? llvm::SignExtend64(operand.getValue(thread, fromWidth),
                                         fromWidth)
                    : operand.getValue(thread, fromWidth);
  };
  if (!operand.table)
    return {getThreadValue(0) & llvm::maskTrailingOnes<uint64_t>(toWidth)};
  return getOrBuild({1u << 16 | isSigned, operand.table, operand.constant,
                     nullptr, fromWidth << 8 | toWidth},
                    toWidth, getThreadValue);
}

ThreadOffsets ThreadTables::getThreadIndex(unsigned divisor, unsigned modulus,
                                           unsigned width) {
  return getOrBuild(
      {2u << 16 | width, nullptr, divisor, nullptr, modulus}, width,
      [&](unsigned thread) { return thread / divisor % modulus; });
}

const ThreadSet &ThreadTables::getThreadsWithValue(ThreadOffsets offsets,
                                                   unsigned width,
                                                   uint64_t value) {
  auto [entry, isNew] = threadSetCache.try_emplace(
      {width, offsets.table, offsets.constant, nullptr, value});
  if (isNew)
    for (unsigned thread : llvm::seq(threadCount))
      entry->second[thread] = offsets.getValue(thread, width) == value;
  return entry->second;
}
