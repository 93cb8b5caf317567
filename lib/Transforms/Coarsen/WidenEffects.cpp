//===- WidenEffects.cpp - Emits accesses and collectives for all lanes ----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A masked access is an scf.if around a plain access, which back ends turn into
// a predicated instruction. The branch of a load contains no use of its result,
// so the loads of all lanes are in flight together:
//
//   %a0, %b0 = scf.if %active0 { load a[i0], load b[i0] } else { 0, 0 }
//   %a1, %b1 = scf.if %active1 { load a[i1], load b[i1] } else { 0, 0 }

#include "../Utils/SubgroupBarrier.h"
#include "ExchangePlaceholder.h"
#include "GpuSafe/Models/Atomics.h"
#include "ThreadWidener.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::gpusafe::coarsening {

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

SmallVector<LaneBundle> ThreadWidener::getAccessBundles(Operation *op,
                                                        LaneSet lanes) const {
  std::optional<Axis> vectorAxis;
  for (Axis axis : coarsenedAxes)
    if (plan.runs[axis].vectorAccesses.contains(op))
      vectorAxis = axis;
  return createBundles(lanes, getEqualShape(op->getOperands()), vectorAxis);
}

/// Emits the load, store or atomic `op` for `bundle`, and returns any result.
Value ThreadWidener::emitAccess(Operation *op, const LaneBundle &bundle) {
  builder.setLoc(op->getLoc());
  unsigned lane = getFirstLane(bundle.elements.front());
  if (bundle.elements.size() == 1) {
    Operation *copy = builder.cloneWithoutRegions(*op);
    copy->setOperands(getLaneOperands(op->getOperands(), lane));
    return copy->getNumResults() ? copy->getResult(0) : Value();
  }

  ElementAccess access = *ElementAccess::match(op);
  Value memref = getValues(access.memref)[lane];
  if (!access.getType().isLastDimUnitStride())
    memref = builder.createUnitStrideView(memref);
  SmallVector<Value> indices = getLaneOperands(access.indices, lane);
  auto type =
      cast<VectorType>(bundle.getType(access.getType().getElementType()));
  llvm::Align alignment(type.getNumElements() * type.getElementTypeBitWidth() /
                        8);
  if (auto load = dyn_cast<memref::LoadOp>(op)) {
    Value loaded = vector::LoadOp::create(builder, type, memref, indices,
                                          load.getNontemporal(), alignment);
    // Without the freeze, LLVM splits a load of bytes at its extractions.
    return type.getElementType().isSignlessInteger(8)
               ? builder.createFreeze(loaded)
               : loaded;
  }
  auto store = cast<memref::StoreOp>(op);
  Value stored = packBundle(getValues(store.getValueToStore()), bundle);
  vector::StoreOp::create(builder, stored, memref, indices,
                          store.getNontemporal(), alignment);
  return nullptr;
}

static SmallVector<Value> emitZeros(VectorBuilder &builder,
                                    ArrayRef<Type> types) {
  return llvm::map_to_vector(types, [&](Type type) -> Value {
    return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  });
}

void ThreadWidener::emitIfActive(Value isActive,
                                 function_ref<void()> emitBody) {
  if (!isActive)
    return emitBody();
  auto branch = scf::IfOp::create(builder, isActive, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(branch.thenYield());
  emitBody();
}

void ThreadWidener::widenLoads(ArrayRef<Operation *> loads,
                               const LaneMask &mask) {
  struct LoadPart {
    unsigned loadIndex;
    LaneBundle bundle;
    Value result = nullptr;
  };
  llvm::MapVector<Value, SmallVector<LoadPart>> partsByCondition;
  std::map<LaneSet, Value> conditions;
  for (auto [index, load] : llvm::enumerate(loads))
    for (const LaneBundle &bundle : getAccessBundles(load, mask.lanes)) {
      auto [entry, isNew] = conditions.try_emplace(bundle.getAllLanes());
      if (isNew)
        entry->second = emitAnyActive(mask, entry->first);
      partsByCondition[entry->second].push_back({unsigned(index), bundle});
    }

  for (auto &[isActive, parts] : partsByCondition) {
    SmallVector<Type> types;
    for (const LoadPart &part : parts)
      types.push_back(
          part.bundle.getType(loads[part.loadIndex]->getResult(0).getType()));
    auto emitLoads = [&] {
      return llvm::map_to_vector(parts, [&](const LoadPart &part) {
        return emitAccess(loads[part.loadIndex], part.bundle);
      });
    };
    SmallVector<Value> results =
        isActive ? builder.createIf(isActive, types, emitLoads,
                                    [&] { return emitZeros(builder, types); })
                 : emitLoads();
    for (auto [part, result] : llvm::zip_equal(parts, results))
      part.result = result;
  }

  LaneValuesList results(loads.size(), LaneValues(laneCount));
  for (const auto &entry : partsByCondition)
    for (const LoadPart &part : entry.second)
      unpackBundle(part.result, part.bundle, results[part.loadIndex]);
  for (auto [load, values] : llvm::zip_equal(loads, results))
    setValues(load->getResults(), {values});
}

void ThreadWidener::widenStore(Operation *store, const LaneMask &mask) {
  for (const LaneBundle &bundle : getAccessBundles(store, mask.lanes))
    emitIfActive(emitAnyActive(mask, bundle.getAllLanes()),
                 [&] { emitAccess(store, bundle); });
}

/// Combines `values` pairwise, which has the shortest chain of dependences.
static Value combineValues(VectorBuilder &builder, const Combiner &combiner,
                           ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Value lhs = combineValues(builder, combiner, values.take_front(half));
  Value rhs = combineValues(builder, combiner, values.drop_front(half));
  return combiner.createCombineOp(builder, builder.getLoc(), lhs, rhs);
}

void ThreadWidener::widenAtomic(Operation *atomic, const LaneMask &mask) {
  std::optional<AtomicReduction> reduction = AtomicReduction::match(atomic);
  GroupShape shape = {1, 1};
  if (reduction && reduction->isCombinable())
    shape = getEqualShape(ElementAccess::match(atomic)->getAddressOperands());

  Type type = atomic->getResult(0).getType();
  LaneValues results(laneCount);
  for (LaneSet group : partitionLanes(mask.lanes, shape)) {
    unsigned firstLane = getFirstLane(group);
    Value isActive = emitAnyActive(mask, group);
    if (std::has_single_bit(group)) {
      auto emitAtomic = [&]() -> SmallVector<Value> {
        return {emitAccess(atomic, {{group}})};
      };
      auto emitZero = [&]() -> SmallVector<Value> {
        return {arith::ConstantOp::create(builder, builder.getZeroAttr(type))};
      };
      if (isActive && !atomic->use_empty())
        results[firstLane] =
            builder.createIf(isActive, type, emitAtomic, emitZero).front();
      else
        emitIfActive(isActive, [&] { results[firstLane] = emitAtomic()[0]; });
      continue;
    }

    SmallVector<Value> operands;
    for (unsigned lane : getLanes(group)) {
      Value operand = getValues(reduction->getOperand())[lane];
      if (Value condition = mask.conditions[lane])
        operand = reduction->combiner.createMaskedOperand(
            builder, builder.getLoc(), condition, operand);
      operands.push_back(operand);
    }
    Value combined = combineValues(builder, reduction->combiner, operands);
    emitIfActive(isActive, [&] {
      Value memref = getValues(reduction->getBase())[firstLane];
      reduction->createCopy(
          builder, combined, memref,
          getLaneOperands(reduction->getIndices(), firstLane));
    });
  }
  setValues(atomic->getResults(), {results});
}

//===----------------------------------------------------------------------===//
// Collectives
//===----------------------------------------------------------------------===//

bool ThreadWidener::isOneSubgroup() const {
  return layout[AxisX].threadCount * layout[AxisY].threadCount *
             sourceBlock[2] ==
         source.getSubgroupSize();
}

void ThreadWidener::widenAllReduce(gpu::AllReduceOp reduction) {
  Value combined = combineValues(builder, *Combiner::fromReductionOp(reduction),
                                 getValues(reduction.getValue()));
  IRMapping mapping;
  mapping.map(reduction.getValue(), combined);
  Operation *copy = builder.clone(*reduction, mapping);
  setValues(reduction.getResult(), {LaneValues(laneCount, copy->getResult(0))});
}

/// Emits a copy of `collective` for each lane, which is one subgroup of the
/// source. Each condition of `mask` is uniform in that subgroup.
void ThreadWidener::widenSubgroupCollective(Operation *collective,
                                            const LaneMask &mask) {
  assert(layout[AxisX].runLength == 1 && !layout.isRetiled() &&
         layout[AxisX].threadCount % source.getSubgroupSize() == 0 &&
         "each source thread keeps its lane ID");
  SmallVector<Type> types(collective->getResultTypes());
  LaneValuesList results(types.size(), LaneValues(laneCount));
  for (unsigned lane : getLanes(mask.lanes)) {
    auto emitCopy = [&]() -> SmallVector<Value> {
      Operation *copy = builder.cloneWithoutRegions(*collective);
      copy->setOperands(getLaneOperands(collective->getOperands(), lane));
      // Without a test of the active mask, the copies overlap their latencies.
      if (auto reduction = dyn_cast<gpu::SubgroupReduceOp>(copy))
        reduction.setUniform(true);
      return copy->getResults();
    };
    Value isActive = emitAnyActive(mask, LaneSet(1) << lane);
    SmallVector<Value> laneResults =
        isActive ? builder.createIf(isActive, types, emitCopy,
                                    [&] { return emitZeros(builder, types); })
                 : emitCopy();
    for (auto [values, result] : llvm::zip_equal(results, laneResults))
      values[lane] = result;
  }
  setValues(collective->getResults(), results);
}

void ThreadWidener::widenBarrier(Operation *barrier) {
  if (isOneSubgroup())
    createSubgroupBarrier(builder, source.getTarget());
  else
    builder.clone(*barrier);
}

void ThreadWidener::widenExchange(Operation *exchange) {
  assert(isOneSubgroup() && "shuffles reach only one subgroup");
  auto getSourceThread = [&](unsigned thread, unsigned lane) {
    return layout.getSourceThread(thread, lane);
  };
  Value laneId = builder.createIntCast(
      gpu::LaneIdOp::create(builder, /*upper_bound=*/nullptr),
      builder.getI32Type());
  SmallVector<SmallVector<Value>> operands;
  for (Value operand : exchange->getOperands())
    operands.push_back(llvm::to_vector(getValues(operand)));
  SmallVector<Value> results =
      ExchangeBuilder(builder, laneId, source.getSubgroupSize())
          .createCoarsenedExchange(operands, getExchangeSources(exchange),
                                   getSourceThread);
  Type type = exchange->getResult(0).getType();
  Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  llvm::replace(results, Value(), zero);
  if (isBroadcastExchange(exchange))
    results.assign(laneCount, Value(results.front()));
  setValues(exchange->getResults(), {LaneValues(ArrayRef(results))});
}

} // namespace mlir::gpusafe::coarsening
