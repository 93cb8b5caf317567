//===- Compare.cpp - Compares two executions ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Checks that two executions of a kernel have the same final memory and, for
// each thread, compatible sequences of collective events.

#include "GpuSafe/Interpreter/RoundingBounds.h"
#include "Machine/Primitives.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

ScalarType interpreter::getScalarType(ElementType type) {
  unsigned bytes =
      type.kind == ElementType::Complex ? type.bytes / 2 : type.bytes;
  if (bytes > 8 || !llvm::isPowerOf2_32(bytes))
    return i8;
  if (bytes < 2 ||
      (type.kind != ElementType::Float && type.kind != ElementType::Complex))
    return ScalarType::getInteger(8 * bytes);
  return bytes == 8   ? f64
         : bytes == 4 ? f32
                      : ScalarType::getFloat(APFloat::IEEEhalf());
}

static bool isClose(ScalarType type, uint64_t a, uint64_t b, double tolerance) {
  if (a == b || type.kind != ScalarType::Float)
    return a == b;
  double x = toDouble(type, a), y = toDouble(type, b);
  if (std::isnan(x) && std::isnan(y))
    return true;
  return tolerance && std::isfinite(x - y) &&
         std::abs(x - y) <=
             tolerance * std::max({1.0, std::abs(x), std::abs(y)});
}

/// Returns the absolute difference of two values of `type`. It is infinite if
/// only one of them is a NaN.
static double getDistance(ScalarType type, uint64_t a, uint64_t b) {
  if (type.kind != ScalarType::Float)
    return std::min((a - b) & type.getMask(), (b - a) & type.getMask());
  if (isClose(type, a, b, /*tolerance=*/0))
    return 0;
  double distance = std::abs(toDouble(type, a) - toDouble(type, b));
  return std::isnan(distance) ? INFINITY : distance;
}

static uint64_t readScalar(const Array &array, ScalarType type,
                           size_t byteOffset) {
  uint64_t bits = 0;
  std::memcpy(&bits, &array.data[byteOffset], type.getBytes());
  return bits;
}

static SmallVector<StringRef> getPrintedLines(const Execution &execution) {
  SmallVector<StringRef> lines;
  StringRef(execution.printedOutput).split(lines, '\n');
  return lines;
}

void RoundingBounds::addPerturbedRun(const Execution &nominal,
                                     const Execution &perturbed) {
  deviations.resize(nominal.arguments.size());
  for (auto [first, second, maxima] :
       llvm::zip(nominal.arguments, perturbed.arguments, deviations)) {
    const auto *array = std::get_if<Array>(&first);
    const auto *other = std::get_if<Array>(&second);
    if (!array || !other || array->data.size() != other->data.size() ||
        array->data == other->data)
      continue;
    ScalarType type = getScalarType(array->type);
    maxima.resize(array->data.size() / type.getBytes());
    for (auto [index, maximum] : llvm::enumerate(maxima)) {
      size_t byteOffset = index * type.getBytes();
      maximum = std::max(maximum,
                         getDistance(type, readScalar(*array, type, byteOffset),
                                     readScalar(*other, type, byteOffset)));
    }
  }
  SmallVector<StringRef> lines = getPrintedLines(nominal);
  for (auto [index, line] : llvm::enumerate(getPrintedLines(perturbed)))
    if (index < lines.size() && lines[index] != line)
      inexactLines.insert(index);
}

double RoundingBounds::getBound(size_t argumentIndex,
                                size_t scalarIndex) const {
  if (argumentIndex >= deviations.size() ||
      scalarIndex >= deviations[argumentIndex].size())
    return 0;
  // The perturbed runs only sample the errors, so the bound has a margin.
  return 2 * deviations[argumentIndex][scalarIndex];
}

std::optional<Difference>
interpreter::comparePrintedOutput(const Execution &before,
                                  const Execution &after,
                                  const RoundingBounds &bounds) {
  SmallVector<StringRef> firstLines = getPrintedLines(before);
  SmallVector<StringRef> secondLines = getPrintedLines(after);
  // The order in which threads print is unspecified.
  llvm::StringMap<int64_t> excessCounts;
  for (StringRef line : firstLines)
    ++excessCounts[line];
  for (StringRef line : secondLines)
    --excessCounts[line];
  firstLines.resize(std::max(firstLines.size(), secondLines.size()));
  secondLines.resize(firstLines.size());
  for (auto [index, first, second] : llvm::enumerate(firstLines, secondLines))
    if (first != second && !bounds.isInexactLine(index) &&
        (excessCounts.lookup(first) > 0 || excessCounts.lookup(second) < 0))
      return Difference{
          Difference::Values,
          formatv("the printed output differs in line {0}: '{1}' against '{2}'",
                  index + 1, first, second)};
  return std::nullopt;
}

std::optional<Difference>
interpreter::compareValues(const Execution &before, const Execution &after,
                           double tolerance, const RoundingBounds *bounds) {
  if (before.arguments.size() != after.arguments.size())
    return Difference{Difference::Values,
                      "the versions return different numbers of results"};
  for (auto [argumentIndex, pair] :
       llvm::enumerate(llvm::zip_equal(before.arguments, after.arguments))) {
    const auto *first = std::get_if<Array>(&std::get<0>(pair));
    const auto *second = std::get_if<Array>(&std::get<1>(pair));
    if (!first || !second || first->data == second->data)
      continue;
    if (first->data.size() != second->data.size())
      return Difference{Difference::Values,
                        formatv("the shapes differ in argument {0}: {1} "
                                "against {2}",
                                argumentIndex, first->formatType(),
                                second->formatType())};
    ScalarType type = getScalarType(first->type);
    std::string message;
    size_t count = 0;
    for (size_t byteOffset = 0; byteOffset < first->data.size();
         byteOffset += type.getBytes()) {
      uint64_t a = readScalar(*first, type, byteOffset);
      uint64_t b = readScalar(*second, type, byteOffset);
      if (isClose(type, a, b, tolerance))
        continue;
      double bound =
          bounds ? bounds->getBound(argumentIndex, byteOffset / type.getBytes())
                 : 0;
      if (bound && getDistance(type, a, b) <= bound)
        continue;
      ++count;
      if (count > 1)
        continue;
      SmallVector<int64_t> index(first->shape.size());
      size_t flat = byteOffset / first->type.bytes;
      for (size_t axis = index.size(); axis--; flat /= first->shape[axis])
        index[axis] = flat % first->shape[axis];
      auto formatElement = [&](uint64_t bits) {
        return first->type.kind == ElementType::Unsigned ? std::to_string(bits)
                                                         : toString(type, bits);
      };
      message = formatv("the values differ in argument {0}, at [{1}]: {2} "
                        "against {3}",
                        argumentIndex, llvm::iterator_range(index),
                        formatElement(a), formatElement(b));
    }
    if (count > 1)
      message += formatv(", and in {0} more of its elements", count - 1);
    if (count)
      return Difference{Difference::Values, message};
  }
  return std::nullopt;
}

using CollectiveEvents = SmallVector<const CollectiveEvent *>;
using SubgroupKey = std::pair<uint64_t, uint16_t>;

static std::map<SubgroupKey, CollectiveEvents>
groupBySubgroup(const Execution &execution) {
  std::map<SubgroupKey, CollectiveEvents> groups;
  for (const CollectiveEvent &event : execution.trace)
    groups[{event.block, event.subgroup}].push_back(&event);
  return groups;
}

/// Matches the events of `lane` in `after` with a subsequence of those in
/// `before`. On failure, returns the expected event of `before`, which may be
/// null, and the first unmatched event of `after`. Otherwise returns two nulls.
static std::pair<const CollectiveEvent *, const CollectiveEvent *>
findMismatch(ArrayRef<const CollectiveEvent *> before,
             ArrayRef<const CollectiveEvent *> after, unsigned lane) {
  auto hasLane = [&](const CollectiveEvent *event) {
    return event->lanes >> lane & 1;
  };
  const CollectiveEvent *last = nullptr;
  for (const CollectiveEvent *event : llvm::make_filter_range(after, hasLane)) {
    // Greedy matching of the earliest candidate is optimal for a subsequence.
    ArrayRef<const CollectiveEvent *> rest =
        before.drop_until([&](const CollectiveEvent *original) {
          return hasLane(original) &&
                 (original->lanes == event->lanes || !original->isSpecified ||
                  original->mayChangeParticipants);
        });
    if (rest.empty()) {
      before = before.drop_until([&](const CollectiveEvent *original) {
        return hasLane(original) && original != last;
      });
      return {before.empty() ? (last && last->isComposite ? last : nullptr)
                             : before.front(),
              event};
    }
    last = rest.front();
    before = rest.drop_front(!last->isComposite);
  }
  return {};
}

/// Returns whether no participant set occurs more often in `after` than in
/// `before`, ignoring order. LLVM may sink a ballot past a loop that does not
/// use it, and may remove a redundant one.
static bool isReordering(ArrayRef<const CollectiveEvent *> before,
                         ArrayRef<const CollectiveEvent *> after) {
  struct EventCount {
    int64_t excess = 0;
    bool mayIncrease = false;
  };
  std::map<uint64_t, EventCount> counts;
  for (const CollectiveEvent *event : before) {
    --counts[event->lanes].excess;
    counts[event->lanes].mayIncrease |= event->isComposite;
  }
  for (const CollectiveEvent *event : after)
    ++counts[event->lanes].excess;
  return llvm::all_of(llvm::make_second_range(counts), [](EventCount count) {
    return count.mayIncrease || count.excess <= 0;
  });
}

std::optional<Difference>
interpreter::compareParticipants(const Execution &before,
                                 const Execution &after) {
  assert(before.geometry.subgroupSize == after.geometry.subgroupSize &&
         "lane masks are comparable only for equal subgroup sizes");
  std::map<SubgroupKey, CollectiveEvents> originalEvents =
      groupBySubgroup(before);
  const Geometry &geometry = after.geometry;
  unsigned width = geometry.subgroupSize;
  for (const auto &[key, events] : groupBySubgroup(after)) {
    if (isReordering(originalEvents[key], events))
      continue;
    const CollectiveEvent *original = nullptr, *changed = nullptr;
    for (unsigned lane = 0; lane < width; ++lane)
      if (auto [a, b] = findMismatch(originalEvents[key], events, lane);
          b && (!changed || b < changed))
        std::tie(original, changed) = {a, b};
    if (!changed)
      continue;
    auto [linearIndex, subgroup] = key;
    const Dim3 &grid = geometry.grid;
    Dim3 block = {uint32_t(linearIndex % grid[0]),
                  uint32_t(linearIndex / grid[0] % grid[1]),
                  uint32_t(linearIndex / grid[0] / grid[1])};
    unsigned count =
        std::min(width, geometry.getBlockSize() - subgroup * width);
    return Difference{
        Difference::Participants,
        formatv(
            "the participants of a collective differ in block {0}, subgroup "
            "{1}\n  first version   {2}\n  second version  {3}",
            toString(block), subgroup,
            formatLaneMask(original ? original->lanes : 0, count),
            formatLaneMask(changed->lanes, count)),
        original ? original->op : nullptr, changed->op};
  }
  return std::nullopt;
}
