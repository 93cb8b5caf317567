//===- Exchange.cpp - Builds exchanges from shuffles ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An exchange is emitted in *rounds* of one shuffle each. Operands that are
// read from different lanes share a round, since a select can merge them before
// the shuffle. A shift by one thread across two operands is therefore
//
//   %merged = arith.select (lane < 31), %b, %a
//   %result = gpu.shuffle idx %merged, ((lane + 31) & 31)

#include "Exchange.h"
#include "GpuSafe/Models/TargetInfo.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe {
namespace {
/// The function `(offset + sum(coefficients[i] * bit i of lane)) & resultMask`.
struct LaneFunction {
  int64_t evaluate(unsigned lane) const {
    int64_t sum = offset;
    for (auto [bit, coefficient] : llvm::enumerate(coefficients))
      sum += coefficient * (lane >> bit & 1);
    return sum & resultMask;
  }

  int64_t offset = 0;
  SmallVector<int64_t, 6> coefficients;
  int64_t resultMask = -1;
};

/// One shuffle, whose input merges several operands.
struct ShuffleRound {
  /// Each operand, with the lanes from which the round reads it.
  SmallVector<std::pair<Value, uint64_t>> inputs;
  uint64_t inputLanes = 0, resultLanes = 0;
  ExchangeBuilder::LaneTable sourceLanes;
};
} // namespace

/// Returns the lanes below `laneCount` for which `predicate` holds.
static uint64_t getLanesWhere(unsigned laneCount,
                              function_ref<bool(unsigned)> predicate) {
  uint64_t lanes = 0;
  for (unsigned lane : llvm::seq(laneCount))
    lanes |= uint64_t(predicate(lane)) << lane;
  return lanes;
}

/// Returns whether each entry of `table` equals `getValue` of its lane.
static bool matchesLaneTable(const ExchangeBuilder::LaneTable &table,
                             function_ref<int64_t(unsigned)> getValue) {
  return llvm::all_of(llvm::seq<unsigned>(table.size()), [&](unsigned lane) {
    return !table[lane] || *table[lane] == getValue(lane);
  });
}

/// Returns a function that equals `table`, which has an entry. If `modulus` is
/// a power of two, the function may wrap at it.
static std::optional<LaneFunction>
fitLaneFunction(const ExchangeBuilder::LaneTable &table, int64_t modulus) {
  SmallVector<int64_t> lanes;
  for (unsigned lane : llvm::seq<unsigned>(table.size()))
    if (table[lane])
      lanes.push_back(lane);
  unsigned bitCount = llvm::Log2_32(table.size());
  int64_t firstValue = *table[lanes[0]];
  auto getAffine = [&](int64_t slope, int64_t resultMask) {
    LaneFunction function = {firstValue - slope * lanes[0], {}, resultMask};
    for (unsigned bit : llvm::seq(bitCount))
      function.coefficients.push_back(slope << bit);
    return function;
  };
  int64_t rise = lanes.size() > 1 ? *table[lanes[1]] - firstValue : 0;
  int64_t run = lanes.size() > 1 ? lanes[1] - lanes[0] : 1;
  SmallVector<LaneFunction> candidates = {getAffine(rise / run, -1)};
  if (llvm::isPowerOf2_64(modulus))
    candidates.push_back(getAffine((rise & (modulus - 1)) / run, modulus - 1));

  // Two lanes that differ in one bit give the coefficient of that bit.
  LaneFunction bitwise;
  for (unsigned bit : llvm::seq(bitCount)) {
    auto *low = llvm::find_if(lanes, [&](int64_t lane) {
      return !(lane >> bit & 1) && table[lane | 1 << bit];
    });
    bitwise.coefficients.push_back(
        low == lanes.end() ? 0
                           : int64_t(*table[*low | 1 << bit]) - *table[*low]);
  }
  bitwise.offset = firstValue - bitwise.evaluate(lanes[0]);
  candidates.push_back(bitwise);

  for (const LaneFunction &function : candidates)
    if (matchesLaneTable(
            table, [&](unsigned lane) { return function.evaluate(lane); }))
      return function;
  return std::nullopt;
}

static Value createMaskedValue(IntegerBuilder &builder, Value value,
                               uint64_t mask) {
  return arith::AndIOp::create(builder, value,
                               builder.createConstantLike(value, mask));
}

/// Creates `function` of `laneId`, with one term for each run of bits whose
/// coefficients double.
static Value createLaneFunction(IntegerBuilder &builder, Value laneId,
                                const LaneFunction &function) {
  ArrayRef<int64_t> coefficients = function.coefficients;
  Value sum;
  for (unsigned begin = 0, end; begin < coefficients.size(); begin = end) {
    end = begin + 1;
    while (end < coefficients.size() &&
           coefficients[end] == 2 * coefficients[end - 1])
      ++end;
    if (coefficients[begin] == 0)
      continue;
    Value term = laneId;
    if (begin > 0)
      term = arith::ShRUIOp::create(builder, term,
                                    builder.createConstantLike(term, begin));
    if (end < coefficients.size())
      term = createMaskedValue(builder, term, (1 << (end - begin)) - 1);
    if (coefficients[begin] != 1)
      term = builder.createMul(term, coefficients[begin]);
    sum = sum ? builder.createAdd(sum, term) : term;
  }
  if (!sum)
    return builder.createConstantLike(laneId, function.evaluate(0));
  if (function.offset != 0)
    sum = builder.createAdd(sum, function.offset);
  if (function.resultMask != -1)
    sum = createMaskedValue(builder, sum, function.resultMask);
  return sum;
}

/// Returns an i1 that is true exactly in `lanes`.
Value ExchangeBuilder::createBitTest(uint64_t lanes) {
  Type type = builder.getIntegerType(std::max(laneCount, 32u));
  Value mask = builder.createConstant(type, lanes);
  Value amount = builder.createIntCast(laneId, type);
  return builder.createIntCast(arith::ShRUIOp::create(builder, mask, amount),
                               builder.getI1Type());
}

Value ExchangeBuilder::createLanePredicate(uint64_t trueLanes,
                                           uint64_t falseLanes) {
  assert(!(trueLanes & falseLanes) && "expected disjoint masks");
  if (!trueLanes || !falseLanes)
    return builder.createConstant(builder.getI1Type(), trueLanes != 0);
  auto separates = [&](uint64_t lanes) {
    return (lanes & (trueLanes | falseLanes)) == trueLanes;
  };
  for (auto [predicate, lanes] : predicates)
    if (separates(lanes))
      return predicate;

  // The first mask keeps the whole lane ID, and so needs no instruction.
  using enum arith::CmpIPredicate;
  for (unsigned mask = laneCount - 1; mask > 0; --mask) {
    unsigned firstTrue = llvm::countr_zero(trueLanes) & mask;
    unsigned firstFalse = llvm::countr_zero(falseLanes) & mask;
    std::pair<arith::CmpIPredicate, unsigned> comparisons[] = {
        {eq, firstTrue}, {ne, firstFalse}, {ult, firstFalse}, {uge, firstTrue}};
    for (auto [comparison, bound] : comparisons) {
      uint64_t lanes = getLanesWhere(laneCount, [&](unsigned lane) {
        return arith::applyCmpPredicate(comparison, APInt(32, lane & mask),
                                        APInt(32, bound));
      });
      if (!separates(lanes))
        continue;
      Value bits = mask == laneCount - 1
                       ? laneId
                       : createMaskedValue(builder, laneId, mask);
      predicates.emplace_back(builder.createCmp(comparison, bits, bound),
                              lanes);
      return predicates.back().first;
    }
  }
  predicates.emplace_back(createBitTest(trueLanes), trueLanes);
  return predicates.back().first;
}

Value ExchangeBuilder::createLaneTable(const LaneTable &table, int32_t minValue,
                                       int32_t maxValue) {
  assert(table.size() == laneCount && "expected an entry for each lane");
  Value &result = tables[{table, minValue, maxValue}];
  if (result)
    return result;
  int64_t modulus = minValue == 0 ? int64_t(maxValue) + 1 : 0;
  if (std::optional<LaneFunction> function = fitLaneFunction(table, modulus)) {
    result = createLaneFunction(builder, laneId, *function);
    auto getLanesOutside = [&](int64_t low, int64_t high) {
      return getLanesWhere(laneCount, [&](unsigned lane) {
        auto value = int32_t(function->evaluate(lane));
        return value < low || value > high;
      });
    };
    if (getLanesOutside(minValue, INT32_MAX))
      result = arith::MaxSIOp::create(
          builder, result, builder.createConstantLike(result, minValue));
    if (getLanesOutside(INT32_MIN, maxValue))
      result = arith::MinSIOp::create(
          builder, result, builder.createConstantLike(result, maxValue));
    return result;
  }

  // Any table is the sum of its bit planes, each of which is a lane mask.
  result = builder.createConstantLike(laneId, minValue);
  for (unsigned bit : llvm::seq(32u)) {
    uint64_t lanes = getLanesWhere(laneCount, [&](unsigned lane) {
      return table[lane] && (int64_t(*table[lane]) - minValue) >> bit & 1;
    });
    if (!lanes)
      continue;
    Value plane = builder.createIntCast(createBitTest(lanes), laneId.getType());
    result = builder.createAdd(result, builder.createMul(plane, 1u << bit));
  }
  return result;
}

/// Returns the mode and the constant offset of a shuffle that reads from
/// `sourceLanes`, if there is one. AMD's fastest permutes are butterflies.
static std::optional<std::pair<gpu::ShuffleMode, int32_t>>
matchConstantShuffle(const ExchangeBuilder::LaneTable &sourceLanes) {
  using enum gpu::ShuffleMode;
  int32_t firstLane =
      llvm::countr_zero(getLanesWhere(sourceLanes.size(), [&](unsigned lane) {
        return sourceLanes[lane].has_value();
      }));
  int32_t firstSource = *sourceLanes[firstLane];
  int32_t flippedBits = firstLane ^ firstSource;
  int32_t distance = firstSource - firstLane;
  if (matchesLaneTable(sourceLanes,
                       [&](int32_t lane) { return lane ^ flippedBits; }))
    return {{XOR, flippedBits}};
  if (matchesLaneTable(sourceLanes,
                       [&](int32_t lane) { return lane + distance; }))
    return {{distance > 0 ? DOWN : UP, std::abs(distance)}};
  return std::nullopt;
}

Value ExchangeBuilder::createShuffle(Value value,
                                     const LaneTable &sourceLanes) {
  for (const auto &[earlierLanes, result] : shuffles[value])
    if (matchesLaneTable(sourceLanes, [&](unsigned lane) {
          return earlierLanes[lane].value_or(-1);
        }))
      return result;
  auto constantShuffle = matchConstantShuffle(sourceLanes);
  Value offset =
      constantShuffle
          ? builder.createConstantLike(laneId, constantShuffle->second)
          : createLaneTable(sourceLanes, 0, laneCount - 1);
  Value width = builder.createConstantLike(laneId, laneCount);
  bool isIndex = value.getType().isIndex();
  Value result =
      isIndex ? builder.createIntCast(value, builder.getI64Type()) : value;
  result = gpu::ShuffleOp::create(builder, result, offset, width,
                                  constantShuffle ? constantShuffle->first
                                                  : gpu::ShuffleMode::IDX)
               .getShuffleResult();
  if (isIndex)
    result = builder.createIntCast(result, value.getType());
  shuffles[value].emplace_back(sourceLanes, result);
  return result;
}

/// Returns a value that equals each of `valuesAndLanes` in its lanes.
Value ExchangeBuilder::createMerge(
    ArrayRef<std::pair<Value, uint64_t>> valuesAndLanes) {
  auto [result, resultLanes] = valuesAndLanes.front();
  for (auto [value, lanes] : valuesAndLanes.drop_front()) {
    Value predicate = createLanePredicate(lanes, resultLanes);
    result = builder.createSelect(predicate, value, result);
    resultLanes |= lanes;
  }
  return result;
}

Value ExchangeBuilder::createExchange(ArrayRef<Value> operands,
                                      ArrayRef<ExchangeSource> sources) {
  assert(sources.size() == laneCount && "expected a source for each lane");
  SmallVector<std::pair<Value, uint64_t>> parts;
  SmallVector<ShuffleRound, 2> rounds;
  for (int operand : llvm::seq<int>(operands.size())) {
    LaneTable sourceLanes(laneCount);
    uint64_t lanes = 0, unmovedLanes = 0;
    for (auto [lane, source] : llvm::enumerate(sources)) {
      if (source.operand != operand)
        continue;
      sourceLanes[lane] = source.thread;
      lanes |= uint64_t(1) << lane;
      unmovedLanes |= uint64_t(source.thread == lane) << lane;
    }
    // A lane that reads itself takes part in the shuffle only if that saves the
    // select at no cost, as in a broadcast.
    if (unmovedLanes &&
        (unmovedLanes == lanes || !fitLaneFunction(sourceLanes, laneCount))) {
      parts.emplace_back(operands[operand], unmovedLanes);
      lanes &= ~unmovedLanes;
    }
    if (!lanes)
      continue;
    uint64_t inputLanes = 0;
    for (unsigned lane : llvm::seq(laneCount))
      if (lanes >> lane & 1)
        inputLanes |= uint64_t(1) << *sourceLanes[lane];
    ShuffleRound *round = llvm::find_if(rounds, [&](const ShuffleRound &other) {
      return !(other.inputLanes & inputLanes);
    });
    if (round == rounds.end())
      round = &rounds.emplace_back();
    round->inputs.emplace_back(operands[operand], inputLanes);
    round->inputLanes |= inputLanes;
    round->resultLanes |= lanes;
    round->sourceLanes.resize(laneCount);
    for (unsigned lane : llvm::seq(laneCount))
      if (lanes >> lane & 1)
        round->sourceLanes[lane] = sourceLanes[lane];
  }
  for (const ShuffleRound &round : rounds)
    parts.emplace_back(
        createShuffle(createMerge(round.inputs), round.sourceLanes),
        round.resultLanes);
  return parts.empty() ? nullptr : createMerge(parts);
}

SmallVector<Value> ExchangeBuilder::createCoarsenedExchange(
    ArrayRef<SmallVector<Value>> operands, ArrayRef<ExchangeSource> sources,
    function_ref<unsigned(unsigned lane, unsigned slot)> getThread) {
  unsigned slotCount = llvm::divideCeil(sources.size(), laneCount);
  SmallVector<std::pair<unsigned, unsigned>> lanesAndSlots(sources.size());
  for (unsigned slot : llvm::seq(slotCount))
    for (unsigned lane : llvm::seq(laneCount))
      if (unsigned thread = getThread(lane, slot); thread < sources.size())
        lanesAndSlots[thread] = {lane, slot};

  SmallVector<Value> results;
  for (unsigned slot : llvm::seq(slotCount)) {
    llvm::MapVector<Value, int> operandIndices;
    SmallVector<ExchangeSource> laneSources(laneCount);
    for (unsigned lane : llvm::seq(laneCount)) {
      unsigned thread = getThread(lane, slot);
      if (thread >= sources.size() || !sources[thread].isUsed())
        continue;
      auto [sourceLane, sourceSlot] = lanesAndSlots[sources[thread].thread];
      Value operand = operands[sources[thread].operand][sourceSlot];
      assert(operand && "a source is a slot without a value");
      auto *entry =
          operandIndices.try_emplace(operand, operandIndices.size()).first;
      laneSources[lane] = {entry->second, sourceLane};
    }
    results.push_back(
        createExchange(llvm::to_vector(operandIndices.keys()), laneSources));
  }
  return results;
}

} // namespace mlir::gpusafe
