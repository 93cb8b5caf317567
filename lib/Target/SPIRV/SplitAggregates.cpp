//===- SplitAggregates.cpp - Structs and arrays as separate values --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end aborts on a phi or a select of aggregates, and an aggregate may
// hold an illegal type. Each extracted member is traced to where it was
// inserted, which leaves the aggregates dead:
//
//   %pair = select i1 %c, { i32, float } %a, { i32, float } %b
//   %first = extractvalue { i32, float } %pair, 0
//     becomes
//   %first = select i1 %c, i32 extractvalue(%a, 0), i32 extractvalue(%b, 0)

#include "SPIRVPasses.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ValueHandle.h"

#include <map>

using namespace llvm;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numTracedMembers, "spirv",
                  "Number of aggregate members traced to their definitions");

namespace {
class MemberTracer {
public:
  using Indices = SmallVector<unsigned, 4>;

  /// Returns the member of `aggregate` at `indices`, which is no aggregate.
  Value *getMember(Value *aggregate, Indices indices) {
    while (!indices.empty()) {
      if (auto *constant = dyn_cast<Constant>(aggregate)) {
        aggregate = constant->getAggregateElement(indices.front());
        indices.erase(indices.begin());
      } else if (auto *extraction = dyn_cast<ExtractValueInst>(aggregate)) {
        indices.insert(indices.begin(), extraction->idx_begin(),
                       extraction->idx_end());
        aggregate = extraction->getAggregateOperand();
      } else if (auto *insertion = dyn_cast<InsertValueInst>(aggregate)) {
        ArrayRef<unsigned> inserted = insertion->getIndices();
        bool isInserted =
            ArrayRef(indices).take_front(inserted.size()) == inserted;
        if (isInserted)
          indices.erase(indices.begin(), indices.begin() + inserted.size());
        aggregate = insertion->getOperand(isInserted);
      } else {
        return createMember(aggregate, indices);
      }
    }
    return aggregate;
  }

private:
  Value *createMember(Value *aggregate, const Indices &indices) {
    WeakTrackingVH &member = members[{aggregate, indices}];
    if (member)
      return member;
    auto *definition = dyn_cast<Instruction>(aggregate);
    if (!isa<PHINode, SelectInst, FreezeInst>(aggregate)) {
      member = ExtractValueInst::Create(
          aggregate, indices, "",
          definition ? std::next(definition->getIterator())
                     : cast<Argument>(aggregate)->getParent()->front().begin());
      return member;
    }
    Instruction *copy = definition->clone();
    copy->mutateType(
        ExtractValueInst::getIndexedType(aggregate->getType(), indices));
    copy->insertBefore(definition->getIterator());
    member = copy;
    for (Use &operand : drop_begin(copy->operands(), isa<SelectInst>(copy)))
      operand.set(getMember(operand, indices));
    return copy;
  }

  std::map<std::pair<Value *, Indices>, WeakTrackingVH> members;
};
} // namespace

void SplitAggregatesPass::rewrite(Function &function) {
  SmallVector<ExtractValueInst *> extractions;
  for (Instruction &instruction : instructions(function))
    if (isa<ExtractValueInst>(instruction) &&
        !instruction.getType()->isAggregateType())
      extractions.push_back(cast<ExtractValueInst>(&instruction));
  if (extractions.empty())
    return;
  numTracedMembers += extractions.size();
  GPUSAFE_DEBUG("spirv") << "tracing " << extractions.size() << " members in "
                         << function.getName();
  MemberTracer tracer;
  for (ExtractValueInst *extraction : extractions)
    extraction->replaceAllUsesWith(
        tracer.getMember(extraction->getAggregateOperand(),
                         MemberTracer::Indices(extraction->getIndices())));
}
