//===- ThreadWidener.cpp - Emits several threads in lockstep --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// This file groups lanes and holds their values. The files that begin with
// "Widen" emit the ops, and WidenTiles.cpp has the entry points.

#include "ThreadWidener.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::gpusafe::coarsening {

SmallVector<unsigned, 8> getLanes(LaneSet lanes) {
  SmallVector<unsigned, 8> result;
  for (; lanes; lanes &= lanes - 1)
    result.push_back(getFirstLane(lanes));
  return result;
}

LaneSet LaneBundle::getAllLanes() const {
  LaneSet lanes = 0;
  for (LaneSet element : elements)
    lanes |= element;
  return lanes;
}

Type LaneBundle::getType(Type scalarType) const {
  if (elements.size() == 1)
    return scalarType;
  return VectorType::get(elements.size(), scalarType);
}

ThreadWidener::ThreadWidener(const KernelContext &source,
                             const KernelSummary &summary,
                             const CoarseningPlan &plan, KernelContext &target,
                             const IRMapping &arguments, VectorBuilder &builder)
    : source(source), summary(summary), plan(plan), layout(plan.layout),
      target(target), arguments(arguments), builder(builder),
      sourceBlock(*source.getBlockSize()), laneCount(layout.getLaneCount()) {
  assert(laneCount <= 64 && "a LaneSet has 64 bits");
}

//===----------------------------------------------------------------------===//
// Groups of lanes
//===----------------------------------------------------------------------===//

LaneRelation ThreadWidener::getRelation(Value value, Axis axis) const {
  const AxisLayout &axisLayout = layout[axis];
  Stride tileStride =
      summary.strides.getTileStride(value, axis, axisLayout.isRetiled);
  // Runs that repeat others are not evenly spaced.
  if (tileStride == 0 || (tileStride && repeatedPositions[axis].empty()))
    return {axisLayout.laneCount, *tileStride};
  if (axisLayout.runLength == 1)
    return {};
  // A run is within one source block.
  if (Stride stride = summary.strides.getStrides(value, axis).thread)
    return {axisLayout.runLength, *stride};
  const DenseMap<Value, int64_t> &runStrides = plan.runs[axis].strides;
  if (auto entry = runStrides.find(value); entry != runStrides.end())
    return {axisLayout.runLength, entry->second};
  return {};
}

GroupShape ThreadWidener::getEqualShape(ValueRange operands) const {
  GroupShape shape = {layout[AxisX].laneCount, layout[AxisY].laneCount};
  for (Value operand : operands)
    for (Axis axis : coarsenedAxes)
      shape[axis] =
          std::min(shape[axis], getRelation(operand, axis).getEqualLaneCount());
  return shape;
}

SmallVector<LaneSet> ThreadWidener::partitionLanes(LaneSet lanes,
                                                   GroupShape shape) const {
  SmallVector<LaneSet> groups(laneCount);
  for (unsigned lane : getLanes(lanes)) {
    unsigned column = layout.getCoordinate(lane, AxisX) / shape[AxisX];
    unsigned row = layout.getCoordinate(lane, AxisY) / shape[AxisY];
    groups[row * layout[AxisX].laneCount + column] |= LaneSet(1) << lane;
  }
  llvm::erase(groups, 0);
  return groups;
}

SmallVector<LaneBundle>
ThreadWidener::createBundles(LaneSet lanes, GroupShape shape,
                             std::optional<Axis> vectorAxis) const {
  GroupShape runShape = shape;
  if (vectorAxis && shape[*vectorAxis] == 1)
    runShape[*vectorAxis] = layout[*vectorAxis].runLength;
  SmallVector<LaneBundle> bundles;
  for (LaneSet run : partitionLanes(lanes, runShape)) {
    SmallVector<LaneSet> elements = partitionLanes(run, shape);
    if (vectorAxis && elements.size() == layout[*vectorAxis].runLength) {
      bundles.emplace_back().elements.assign(elements);
      continue;
    }
    for (LaneSet element : elements)
      bundles.push_back({{element}});
  }
  return bundles;
}

SmallVector<LaneBundle> ThreadWidener::getCarriedBundles(Value value,
                                                         LaneSet lanes) const {
  // Narrow values stay packed, as they were loaded.
  Type type = value.getType();
  bool isNarrow = type.isIntOrFloat() && (type.getIntOrFloatBitWidth() == 8 ||
                                          type.getIntOrFloatBitWidth() == 16);
  return createBundles(lanes, getEqualShape(value),
                       isNarrow ? std::optional(AxisX) : std::nullopt);
}

Value ThreadWidener::emitAnyActive(const LaneMask &mask, LaneSet lanes) {
  auto collectConditions = [&](LaneSet subset) {
    SetVector<Value> conditions;
    for (unsigned lane : getLanes(subset))
      conditions.insert(mask.conditions[lane]);
    return conditions;
  };
  SetVector<Value> conditions = collectConditions(lanes);
  if (conditions.contains(nullptr) ||
      conditions.size() == collectConditions(mask.lanes).size())
    return nullptr;
  Value isAnyActive = conditions.front();
  for (Value condition : llvm::drop_begin(conditions))
    isAnyActive = arith::OrIOp::create(builder, isAnyActive, condition);
  return isAnyActive;
}

//===----------------------------------------------------------------------===//
// The values of lanes
//===----------------------------------------------------------------------===//

const LaneValues &ThreadWidener::getValues(Value value) {
  if (!laneValues.contains(value.getAsOpaquePointer())) {
    if (Operation *op = value.getDefiningOp()) {
      assert(isSpeculating && "a value is used before its op is emitted");
      widenComputation(op, getFullMask(getAllLanes()));
    } else {
      setValues(value, {LaneValues(laneCount, arguments.lookup(value))});
    }
  }
  return laneValues.at(value.getAsOpaquePointer());
}

LaneValuesList ThreadWidener::getValuesList(ValueRange sourceValues) {
  LaneValuesList list;
  for (Value value : sourceValues)
    list.push_back(getValues(value));
  return list;
}

SmallVector<Value> ThreadWidener::getLaneOperands(ValueRange operands,
                                                  unsigned lane) {
  return llvm::map_to_vector(
      operands, [&](Value operand) { return getValues(operand)[lane]; });
}

void ThreadWidener::setValues(ValueRange sourceValues,
                              const LaneValuesList &list) {
  for (auto [value, values] : llvm::zip_equal(sourceValues, list))
    laneValues[value.getAsOpaquePointer()] = values;
}

/// Returns the vector whose elements are `elements` in order, or null.
static Value findUnpackedVector(ArrayRef<Value> elements) {
  Value vector;
  for (auto [index, element] : llvm::enumerate(elements)) {
    auto extract = element.getDefiningOp<vector::ExtractOp>();
    if (!extract || extract.getStaticPosition() != ArrayRef(int64_t(index)) ||
        extract.getSourceVectorType().getNumElements() !=
            int64_t(elements.size()) ||
        (vector && extract.getSource() != vector))
      return nullptr;
    vector = extract.getSource();
  }
  return vector;
}

Value ThreadWidener::packBundle(const LaneValues &values,
                                const LaneBundle &bundle) {
  SmallVector<Value> elements;
  for (LaneSet element : bundle.elements)
    elements.push_back(values[getFirstLane(element)]);
  if (elements.size() == 1)
    return elements.front();
  if (llvm::all_equal(elements))
    return builder.createSplat(elements.front(), elements.size());
  if (Value vector = findUnpackedVector(elements))
    return vector;
  return vector::FromElementsOp::create(
      builder, bundle.getType(elements.front().getType()), elements);
}

void ThreadWidener::unpackBundle(Value packed, const LaneBundle &bundle,
                                 LaneValues &values) {
  for (auto [index, lanes] : llvm::enumerate(bundle.elements)) {
    Value element = packed;
    if (bundle.elements.size() > 1)
      element = vector::ExtractOp::create(builder, packed, int64_t(index));
    for (unsigned lane : getLanes(lanes))
      values[lane] = element;
  }
}

SmallVector<Value> ThreadWidener::packCarried(ValueRange carried,
                                              const LaneValuesList &list,
                                              LaneSet lanes) {
  SmallVector<Value> packed;
  for (auto [value, values] : llvm::zip_equal(carried, list))
    for (const LaneBundle &bundle : getCarriedBundles(value, lanes))
      packed.push_back(packBundle(values, bundle));
  return packed;
}

LaneValuesList ThreadWidener::unpackCarried(ValueRange carried,
                                            ValueRange packed, LaneSet lanes) {
  LaneValuesList list;
  for (Value value : carried) {
    LaneValues &values = list.emplace_back(laneCount);
    for (const LaneBundle &bundle : getCarriedBundles(value, lanes)) {
      unpackBundle(packed.front(), bundle, values);
      packed = packed.drop_front();
    }
  }
  return list;
}

SmallVector<Type> ThreadWidener::getCarriedTypes(ValueRange carried,
                                                 LaneSet lanes) const {
  SmallVector<Type> types;
  for (Value value : carried)
    for (const LaneBundle &bundle : getCarriedBundles(value, lanes))
      types.push_back(bundle.getType(value.getType()));
  return types;
}

} // namespace mlir::gpusafe::coarsening
