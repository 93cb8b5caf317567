//===- Exchange.h - Moves values between threads --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An *exchange* gives each thread the value that one of several operands has in
// some thread. Its *sources* are a constant table with an entry for each
// thread. With the operands (%a, %b) and four threads, the sources
//
//   (%a in thread 2), (%a in thread 3), (%b in thread 2), unused
//
// are `select(thread < 2, shuffle xor %a by 2, %b)`.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_EXCHANGE_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_EXCHANGE_H

#include "GpuSafe/Transforms/KernelPass.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

#include <map>

namespace mlir::gpusafe {

/// The origin of one thread's result of an exchange.
struct ExchangeSource {
  auto operator<=>(const ExchangeSource &) const = default;
  bool isUsed() const { return operand >= 0; }

  /// The index of the operand, or -1 if any result is correct.
  int operand = -1;
  /// The linear index of the thread from which the operand is read.
  unsigned thread = 0;
};

/// Creates a placeholder for an exchange in the whole block. The operands and
/// the result have one type, and `sources` has an entry for each thread.
using CreateExchangeFn =
    function_ref<Value(ImplicitLocOpBuilder &builder, ValueRange operands,
                       ArrayRef<ExchangeSource> sources)>;

/// Replaces every access to workgroup memory in the variant of `context`, whose
/// block size is known, with exchanges and speculatable ops. All threads of the
/// block execute each exchange together. The barriers that remain may order
/// accesses to global memory. On failure it emits a remark, and the variant
/// still has its meaning.
LogicalResult replaceWorkgroupMemoryWithExchanges(KernelContext &context,
                                                  CreateExchangeFn create);

/// Builds exchanges within a subgroup from shuffles and selects. It reuses the
/// ops that it has created, so each insertion point of `builder` must be
/// dominated by the earlier ones.
class ExchangeBuilder {
public:
  /// An integer for each lane, or nothing where any value is correct.
  using LaneTable = SmallVector<std::optional<int32_t>, 0>;

  /// The first `laneCount` lanes, a power of two, execute the ops. `laneId` is
  /// an i32.
  ExchangeBuilder(IntegerBuilder &builder, Value laneId, unsigned laneCount)
      : builder(builder), laneId(laneId), laneCount(laneCount) {}

  /// Returns an exchange whose threads are the lanes, or null if no source is
  /// used. An operand is an integer, an index, a float or a vector of them.
  Value createExchange(ArrayRef<Value> operands,
                       ArrayRef<ExchangeSource> sources);
  /// Creates an exchange in a block whose threads the lanes run in several
  /// *slots* each: `getThread(lane, slot)` is the thread. `operands[i][slot]`
  /// is operand i in that slot. Returns the result in each slot, which is null
  /// if no lane uses it.
  SmallVector<Value> createCoarsenedExchange(
      ArrayRef<SmallVector<Value>> operands, ArrayRef<ExchangeSource> sources,
      function_ref<unsigned(unsigned lane, unsigned slot)> getThread);

  /// Returns an i1 that is true in `trueLanes` and false in `falseLanes`, which
  /// are disjoint masks.
  Value createLanePredicate(uint64_t trueLanes, uint64_t falseLanes);
  /// Returns an i32 that equals `table`. In a lane that has no entry, it is
  /// from `minValue` to `maxValue`, as the entries are.
  Value createLaneTable(const LaneTable &table, int32_t minValue,
                        int32_t maxValue);

private:
  Value createShuffle(Value value, const LaneTable &sourceLanes);
  Value createBitTest(uint64_t lanes);
  Value createMerge(ArrayRef<std::pair<Value, uint64_t>> valuesAndLanes);

  IntegerBuilder &builder;
  Value laneId;
  unsigned laneCount;
  /// Each predicate so far, with the lanes in which it is true.
  SmallVector<std::pair<Value, uint64_t>> predicates;
  std::map<std::tuple<LaneTable, int32_t, int32_t>, Value> tables;
  /// The source lanes and the result of each shuffle of a value.
  DenseMap<Value, SmallVector<std::pair<LaneTable, Value>, 0>> shuffles;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_EXCHANGE_H
