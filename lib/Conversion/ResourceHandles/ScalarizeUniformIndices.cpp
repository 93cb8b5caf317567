//===- ScalarizeUniformIndices.cpp - Reads uniform indices ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Makes the uniformity of a resource index visible to the back end, which then
// emits no waterfall loop:
//
//   %i = arith.divui %threadId, %c64         %i = arith.divui %threadId, %c64
//   %row = memref.load %table[%i]     ==>    %s = readfirstlane %i
//   raw_buffer_load %row                     %row = memref.load %table[%s]
//                                            raw_buffer_load %row

#include "GpuSafe/Analysis/Uniformity/SubgroupUniformity.h"
#include "GpuSafe/Conversion/ResourceHandles/ResourceHandles.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"
#include "LaneReads.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(
    numScalarizedIndices, "resources",
    "Number of uniform resource indices read from the first lane");

/// Returns x if `read` is `readfirstlane(x)`, or null.
static Value getReadFirstLaneSource(Value read) {
  Operation *op = read.getDefiningOp();
  if (auto wrapper = dyn_cast_if_present<ConvergentOp>(op))
    op = wrapper.getOnlyOp();
  return op && getInstructionName(op).contains(".readfirstlane")
             ? op->getOperand(0)
             : nullptr;
}

/// Returns the `readfirstlane(x)` that the equality `condition` compares with
/// x, or null.
static Value getComparedLaneRead(Value condition) {
  ScalarOp scalar = ScalarOp::match(condition);
  if (scalar.opcode != Opcode::ICmp ||
      !llvm::CmpInst::isEquality(scalar.predicate))
    return nullptr;
  for (unsigned side : {0, 1})
    if (getReadFirstLaneSource(scalar.operands[side]) ==
        scalar.operands[1 - side])
      return scalar.operands[side];
  return nullptr;
}

/// Removes `block` if it is a waterfall loop whose body LLVM has sunk out: it
/// only spins until `readfirstlane(x) == x`. After that loop the read equals x,
/// so the accesses are divergent again and need a proper loop.
static void removeEmptyWaterfall(Block *block) {
  Operation *branch = &block->back();
  Value condition =
      branch->getNumSuccessors() == 2 && branch->getNumOperands() == 1
          ? getBranchCondition(branch)
          : nullptr;
  Value read = condition ? getComparedLaneRead(condition) : nullptr;
  if (!read || !condition.hasOneUse() || read.getParentBlock() != block ||
      getReadFirstLaneSource(read).getParentBlock() == block)
    return;
  bool exitsIfTrue =
      ScalarOp::match(condition).predicate == llvm::CmpInst::ICMP_EQ;
  if (branch->getSuccessor(exitsIfTrue) != block ||
      branch->getSuccessor(!exitsIfTrue) == block ||
      !llvm::all_of(block->without_terminator(), [&](Operation &op) {
        return &op == read.getDefiningOp() ||
               &op == condition.getDefiningOp() || isa<ReconvergeOp>(op);
      }))
    return;
  OpBuilder builder(branch);
  if (isa<LLVM::CondBrOp>(branch))
    LLVM::BrOp::create(builder, branch->getLoc(),
                       branch->getSuccessor(!exitsIfTrue));
  else
    cf::BranchOp::create(builder, branch->getLoc(),
                         branch->getSuccessor(!exitsIfTrue));
  branch->erase();
  condition.getDefiningOp()->erase();
  read.replaceAllUsesWith(getReadFirstLaneSource(read));
  read.getDefiningOp()->erase();
}

/// Returns whether `index` is already read from one lane. A read that is
/// compared with its own source does not count, because GVN replaces it by that
/// source.
static bool isAlreadyScalarized(OpOperand &index, DeviceCallGraph &callGraph) {
  Value read = stripCasts(index.get());
  return isLaneRead(read.getDefiningOp(), callGraph) &&
         llvm::none_of(read.getUsers(), [](Operation *user) {
           return user->getNumResults() == 1 &&
                  getComparedLaneRead(user->getResult(0));
         });
}

/// Returns the nearest `gpusafe.assume_uniform` ops on which `values` depend.
static SmallVector<AssumeUniformOp>
findUniformityAssumptions(llvm::SetVector<Value> values) {
  SmallVector<AssumeUniformOp> assumptions;
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds values.
  for (size_t i = 0; i < values.size(); ++i) {
    Value value = values[i];
    if (auto assumption = value.getDefiningOp<AssumeUniformOp>()) {
      assumptions.push_back(assumption);
    } else if (Operation *op = value.getDefiningOp()) {
      values.insert_range(op->getOperands());
    } else {
      for (BlockOperand &edge : value.getParentBlock()->getUses())
        if (Value incoming = getIncomingValue(cast<BlockArgument>(value), edge))
          values.insert(incoming);
    }
  }
  return assumptions;
}

void gpusafe::scalarizeUniformIndices(Operation *root, const Target &target,
                                      unsigned indexWidth) {
  SmallVector<HandleAccess> accesses;
  root->walk([&](Operation *op) {
    if (std::optional<HandleAccess> access = getTargetHandleAccess(op, target))
      accesses.push_back(*access);
  });
  if (accesses.empty())
    return;
  // A proof of uniformity overrides a nonuniform annotation.
  root->walk([](NonUniformOp annotation) {
    annotation.replaceAllUsesWith(annotation.getValue());
    annotation.erase();
  });
  SmallVector<Block *> blocks;
  root->walk([&](Block *block) {
    if (!block->empty() && block->back().getNumSuccessors())
      blocks.push_back(block);
  });
  llvm::for_each(blocks, removeEmptyWaterfall);

  llvm::SetVector<Value> divergentIndices;
  llvm::SetVector<OpOperand *> uniformIndices;
  {
    DeviceCallGraph callGraph(root);
    SubgroupUniformityAnalysis uniformity(callGraph, target.subgroupSize);
    for (const HandleAccess &access : accesses) {
      for (OpOperand *index : getResourceIndexOperands(*access.handle)) {
        Operation *user = index->getOwner();
        if (uniformity.getUniformity(index->get(), user->getBlock()) !=
            SubgroupUniformityAnalysis::Subgroup)
          divergentIndices.insert(index->get());
        else if (!isAlreadyScalarized(*index, callGraph) &&
                 !isa<affine::AffineLoadOp>(user) &&
                 !backendInfersUniformity(user->getParentRegion(), target))
          uniformIndices.insert(index);
      }
    }
  }
  auto scalarize = [&](Operation *user, Value value) {
    if (!value.getType().isIndex() && !supportsLaneRead(value, target)) {
      GPUSAFE_DEBUG("resources")
          << "cannot read the " << value.getType() << " operand of '"
          << user->getName() << "' at " << user->getLoc() << " from one lane";
      return value;
    }
    GPUSAFE_DEBUG("resources") << "scalarizing the uniform operand of '"
                               << user->getName() << "' at " << user->getLoc();
    ++numScalarizedIndices;
    LLVMEmitter emitter(user, indexWidth);
    return emitter.mapOnLLVMTypes(
        value, value.getType(), [&](ArrayRef<Value> operands) {
          return createReadFirstLane(emitter, target, operands[0]);
        });
  };
  // An index that is not provably uniform yet may become so after inlining,
  // when the assumptions are gone, so they are made explicit as lane reads.
  for (AssumeUniformOp assumption :
       findUniformityAssumptions(std::move(divergentIndices)))
    assumption.getValueMutable().set(
        scalarize(assumption, assumption.getValue()));
  for (OpOperand *index : uniformIndices)
    index->set(scalarize(index->getOwner(), index->get()));
}
