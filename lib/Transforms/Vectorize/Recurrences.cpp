//===- Recurrences.cpp - Classifies loop-carried values -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each lane runs a recurrence on its own iterations. That is correct only if
// nothing else observes the intermediate values. So the matcher follows each
// recurrence from its back-edge value to its phi, and requires every other
// operand on that chain to be independent of all recurrences.
//
//   s = s + x                        reduction
//   s = c ? s + x : s                conditional reduction
//   s = c ? x : s                    selection
//   k = x > k ? x : k                selection: a key
//   p = x > k ? i : p                selection: a payload of that key

#include "../Utils/Describe.h"
#include "../Utils/IntegerDivision.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LoopLegality.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;
using llvm::CmpInst;

namespace {
class RecurrenceMatcher {
public:
  explicit RecurrenceMatcher(VectorizationPlan &plan) : plan(plan) {}
  LogicalResult run();

private:
  struct Key {
    unsigned recurrenceIndex;
    /// The operand of the key's select that keeps the previous value: 1 or 2.
    unsigned phiOperandIndex;
  };

  void collectRecurrences();
  void markDependentValues();
  bool isDependent(Value value) const {
    return plan.recurrenceDependentValues.contains(value);
  }
  unsigned getIndex(const RecurrenceDescriptor &recurrence) const {
    return &recurrence - plan.recurrences.data();
  }

  // Each of these fills in `recurrence` and returns true if it has that form.
  bool matchIndependentRecurrence(RecurrenceDescriptor &recurrence);
  bool matchReduction(RecurrenceDescriptor &recurrence);
  bool matchSelection(RecurrenceDescriptor &recurrence);
  bool matchMinMaxKey(RecurrenceDescriptor &recurrence);
  bool matchKeyPayload(RecurrenceDescriptor &recurrence);
  bool matchCopy(RecurrenceDescriptor &recurrence);

  Value createSelect(Value condition, Value trueValue, Value falseValue);
  Value createBoolConstant(bool value);

  VectorizationPlan &plan;
  /// The recurrences that are matched so far.
  DenseMap<Value, unsigned> indexByBackedgeValue;
  DenseMap<Value, Key> keysByCondition;
};
} // namespace

void RecurrenceMatcher::collectRecurrences() {
  for (auto [phi, backedgeValue] : llvm::zip_equal(
           plan.loop.getRegionIterArgs(), plan.loop.getYieldedValues()))
    plan.recurrences.push_back({phi, backedgeValue});
  // A load and a later store of one invariant address also carry a value.
  // `checkMemoryDependences` handles any further access to that address.
  SmallVector<const MemoryAccess *> unpairedLoads;
  for (auto [index, access] : llvm::enumerate(plan.accesses)) {
    if (!access.hasInvariantAddress)
      continue;
    if (!access.isStore()) {
      unpairedLoads.push_back(&access);
      continue;
    }
    RecurrenceDescriptor recurrence = {nullptr, access.storedValue, index};
    auto *load = llvm::find_if(unpairedLoads, [&](const MemoryAccess *other) {
      return haveSameAddress(*other, access);
    });
    if (load != unpairedLoads.end()) {
      recurrence.phi = (*load)->op->getResult(0);
      unpairedLoads.erase(load);
    }
    plan.recurrences.push_back(recurrence);
  }
}

void RecurrenceMatcher::markDependentValues() {
  for (const RecurrenceDescriptor &recurrence : plan.recurrences)
    if (recurrence.phi && !plan.addRecurrences.contains(recurrence.phi))
      plan.recurrenceDependentValues.insert(recurrence.phi);
  for (Operation &op : *plan.loop.getBody()) {
    bool usesPredicate = plan.getAccess(&op) || isTrappingDivision(&op);
    if (llvm::any_of(op.getOperands(),
                     [&](Value operand) { return isDependent(operand); }) ||
        (usesPredicate && isDependent(plan.predicates.lookup(&op))))
      plan.recurrenceDependentValues.insert_range(op.getResults());
  }
}

/// Extends `CombiningStep::match` to an fma. As in a subtraction, only `lhs`,
/// the addend, can be the accumulator.
static std::optional<CombiningStep> matchReductionStep(Value value) {
  ScalarOp scalarOp = ScalarOp::match(value);
  if (scalarOp.opcode != Opcode::Fma)
    return CombiningStep::match(value);
  return CombiningStep{{vector::CombiningKind::ADD, scalarOp.fastMath},
                       scalarOp.operands[2],
                       scalarOp.operands[0],
                       /*isSubtraction=*/true};
}

/// Matches a chain of steps of one operator, and of selects between them.
bool RecurrenceMatcher::matchReduction(RecurrenceDescriptor &recurrence) {
  std::optional<Combiner> combiner;
  bool isUnconditional = true;
  llvm::SmallSetVector<Value, 8> chain;
  chain.insert(recurrence.backedgeValue);
  for (size_t i = 0; i < chain.size(); ++i) {
    Value value = chain[i];
    if (value == recurrence.phi)
      continue;
    if (!isDependent(value))
      return false;
    ScalarOp scalarOp = ScalarOp::match(value);
    if (scalarOp.opcode == Opcode::Select &&
        !isDependent(scalarOp.operands[0])) {
      chain.insert_range(llvm::drop_begin(scalarOp.operands));
      isUnconditional = false;
      continue;
    }
    std::optional<CombiningStep> step = matchReductionStep(value);
    if (!step || isDependent(step->lhs) == isDependent(step->rhs) ||
        (step->isSubtraction && isDependent(step->rhs)) ||
        (scalarOp.opcode == Opcode::Fma && isDependent(scalarOp.operands[1])) ||
        (combiner && combiner->kind != step->combiner.kind))
      return false;
    if (combiner)
      step->combiner.fastMath &= combiner->fastMath;
    combiner = step->combiner;
    chain.insert(isDependent(step->lhs) ? step->lhs : step->rhs);
  }
  if (!combiner)
    return false;
  recurrence.kind = RecurrenceDescriptor::Reduction;
  recurrence.combiner = *combiner;
  recurrence.isUnconditional = isUnconditional;
  return true;
}

Value RecurrenceMatcher::createBoolConstant(bool value) {
  auto builder = OpBuilder::atBlockTerminator(plan.loop.getBody());
  auto constant =
      arith::ConstantIntOp::create(builder, plan.loop.getLoc(), value, 1);
  plan.hoistedOps.push_back(constant);
  return constant;
}

Value RecurrenceMatcher::createSelect(Value condition, Value trueValue,
                                      Value falseValue) {
  auto builder = OpBuilder::atBlockTerminator(plan.loop.getBody());
  Value result = builder.createOrFold<arith::SelectOp>(
      plan.loop.getLoc(), condition, trueValue, falseValue);
  if (result != condition && result != trueValue && result != falseValue)
    plan.varyingValues.insert(result);
  return result;
}

/// Matches a chain of selects from the phi to the back-edge value.
bool RecurrenceMatcher::matchSelection(RecurrenceDescriptor &recurrence) {
  SmallVector<Operation *> selects;
  SmallVector<Value> newValues;
  llvm::SmallSetVector<Value, 8> chain;
  chain.insert(recurrence.backedgeValue);
  for (size_t i = 0; i < chain.size(); ++i) {
    Value value = chain[i];
    ScalarOp scalarOp = ScalarOp::match(value);
    if (!isDependent(value)) {
      newValues.push_back(value);
    } else if (scalarOp.opcode == Opcode::Select &&
               !isDependent(scalarOp.operands[0])) {
      selects.push_back(value.getDefiningOp());
      chain.insert_range(llvm::drop_begin(scalarOp.operands));
    } else if (value != recurrence.phi) {
      return false;
    }
  }
  recurrence.kind = RecurrenceDescriptor::Selection;
  if (newValues.size() == 1 && plan.isClosedForm(newValues[0]))
    recurrence.closedFormValue = newValues[0];
  if (!isDependent(recurrence.backedgeValue))
    return true;

  // The update condition is the same chain of selects, over true for each new
  // value and false for the phi.
  DenseMap<Value, Value> isUpdated;
  isUpdated[recurrence.phi] = createBoolConstant(false);
  for (Value newValue : newValues)
    isUpdated[newValue] = createBoolConstant(true);
  llvm::sort(selects, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
  for (Operation *select : selects) {
    Value condition =
        createSelect(select->getOperand(0), isUpdated.at(select->getOperand(1)),
                     isUpdated.at(select->getOperand(2)));
    isUpdated[select->getResult(0)] = condition;
  }
  recurrence.updateCondition = isUpdated.at(recurrence.backedgeValue);
  return true;
}

/// Matches `x > key ? x : key`. Each lane records the iteration of its last
/// update, so that ties break as in the scalar loop, even for -0.0 and +0.0.
bool RecurrenceMatcher::matchMinMaxKey(RecurrenceDescriptor &recurrence) {
  ScalarOp select = ScalarOp::match(recurrence.backedgeValue);
  if (select.opcode != Opcode::Select ||
      !llvm::is_contained(llvm::drop_begin(select.operands), recurrence.phi))
    return false;
  unsigned phiOperandIndex = select.operands[1] == recurrence.phi ? 1 : 2;
  Value candidate = select.operands[3 - phiOperandIndex];
  Value condition = select.operands[0];
  ScalarOp compare = ScalarOp::match(condition);
  if ((compare.opcode != Opcode::ICmp && compare.opcode != Opcode::FCmp) ||
      isDependent(candidate) ||
      !llvm::is_contained(compare.operands, candidate) ||
      !llvm::is_contained(compare.operands, recurrence.phi))
    return false;

  CmpInst::Predicate predicate = compare.predicate;
  if (compare.operands[0] != candidate)
    predicate = CmpInst::getSwappedPredicate(predicate);
  if (phiOperandIndex == 1)
    predicate = CmpInst::getInversePredicate(predicate);
  if (compare.fastMath.noNaNs())
    predicate = CmpInst::getOrderedPredicate(predicate);
  // An unordered predicate selects a NaN, which discards all earlier elements.
  if (!Combiner::fromPredicate(predicate))
    return false;

  recurrence.kind = RecurrenceDescriptor::Selection;
  recurrence.keyPredicate = predicate;
  recurrence.updateCondition = condition;
  if (phiOperandIndex == 1) {
    Value trueValue = createBoolConstant(true);
    Value falseValue = createBoolConstant(false);
    recurrence.updateCondition = createSelect(condition, falseValue, trueValue);
  }
  keysByCondition[condition] = {getIndex(recurrence), phiOperandIndex};
  return true;
}

/// Matches a value that is updated together with a key, such as an argmax.
bool RecurrenceMatcher::matchKeyPayload(RecurrenceDescriptor &recurrence) {
  ScalarOp select = ScalarOp::match(recurrence.backedgeValue);
  if (select.opcode != Opcode::Select ||
      !keysByCondition.contains(select.operands[0]))
    return false;
  Key key = keysByCondition.at(select.operands[0]);
  Value candidate = select.operands[3 - key.phiOperandIndex];
  if (select.operands[key.phiOperandIndex] != recurrence.phi ||
      isDependent(candidate))
    return false;
  recurrence.kind = RecurrenceDescriptor::Selection;
  recurrence.leaderIndex = key.recurrenceIndex;
  if (plan.isClosedForm(candidate))
    recurrence.closedFormValue = candidate;
  return true;
}

bool RecurrenceMatcher::matchCopy(RecurrenceDescriptor &recurrence) {
  auto original = indexByBackedgeValue.find(recurrence.backedgeValue);
  if (original == indexByBackedgeValue.end())
    return false;
  recurrence.kind = RecurrenceDescriptor::Copy;
  recurrence.leaderIndex = original->second;
  return true;
}

/// Returns whether `value` is a select whose condition another select uses.
static bool sharesSelectCondition(Value value) {
  ScalarOp select = ScalarOp::match(value);
  return select.opcode == Opcode::Select &&
         llvm::count_if(select.operands[0].getUsers(),
                        llvm::IsaPred<arith::SelectOp>) > 1;
}

/// Matches the kinds that do not refer to another recurrence.
bool RecurrenceMatcher::matchIndependentRecurrence(
    RecurrenceDescriptor &recurrence) {
  if (plan.addRecurrences.contains(recurrence.phi)) {
    recurrence.kind = RecurrenceDescriptor::Induction;
    return true;
  }
  // A minimum or maximum is cheaper as a reduction, but a payload needs a key.
  if (sharesSelectCondition(recurrence.backedgeValue) &&
      matchMinMaxKey(recurrence))
    return true;
  if (matchReduction(recurrence))
    return true;
  if (matchSelection(recurrence))
    return true;
  return matchMinMaxKey(recurrence);
}

LogicalResult RecurrenceMatcher::run() {
  collectRecurrences();
  markDependentValues();
  for (const MemoryAccess &access : plan.accesses)
    if (access.isStore() && !access.hasInvariantAddress &&
        (isDependent(access.storedValue) ||
         isDependent(plan.predicates.lookup(access.op))))
      return plan.reject(describeOp(access.op) +
                         " depends on an intermediate value of a "
                         "recurrence");

  SmallVector<RecurrenceDescriptor *> payloadCandidates, copyCandidates;
  for (RecurrenceDescriptor &recurrence : plan.recurrences) {
    if (!matchIndependentRecurrence(recurrence)) {
      payloadCandidates.push_back(&recurrence);
      continue;
    }
    indexByBackedgeValue[recurrence.backedgeValue] = getIndex(recurrence);
    if (recurrence.kind == RecurrenceDescriptor::Reduction &&
        !recurrence.combiner.isReassociable(recurrence.backedgeValue.getType()))
      return plan.reject("the floating-point reduction that yields " +
                         describeValue(recurrence.backedgeValue) +
                         " lacks 'reassoc'");
  }
  for (RecurrenceDescriptor *recurrence : payloadCandidates) {
    if (matchKeyPayload(*recurrence))
      indexByBackedgeValue[recurrence->backedgeValue] = getIndex(*recurrence);
    else
      copyCandidates.push_back(recurrence);
  }
  for (RecurrenceDescriptor *recurrence : copyCandidates)
    if (!matchCopy(*recurrence))
      return plan.reject("it carries " +
                         describeValue(recurrence->backedgeValue) +
                         ", which is not an induction, a reduction or a "
                         "selection");
  return success();
}

LogicalResult vectorization::matchRecurrences(VectorizationPlan &plan) {
  return RecurrenceMatcher(plan).run();
}
