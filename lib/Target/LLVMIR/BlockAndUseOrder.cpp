//===- BlockAndUseOrder.cpp - Preserves orders in LLVM IR -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Target/LLVMIR/BlockAndUseOrder.h"
#include "GpuSafe/Target/LLVMIR/RoundTripMetadata.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using mlir::gpusafe::RecordedBlockOrder;

void mlir::gpusafe::resetUseListOrder(Module &module) {
  auto moveToFront = [](Use *use) { use->set(use->get()); };
  for (Function &function : module) {
    DenseSet<const Instruction *> defined;
    DenseMap<const Instruction *, SmallVector<Use *, 1>> forwardReferences;
    for (Instruction &instruction : instructions(function)) {
      for (Use &use : instruction.operands()) {
        auto *definition = dyn_cast<Instruction>(use);
        if (definition && !defined.contains(definition))
          forwardReferences[definition].push_back(&use);
        else if (definition || isa<Argument, BasicBlock>(use))
          moveToFront(&use);
      }
      defined.insert(&instruction);
      // The parser gives a forward reference a placeholder, whose uses it
      // replaces in reverse order at the definition.
      if (auto uses = forwardReferences.find(&instruction);
          uses != forwardReferences.end())
        for_each(reverse(uses->second), moveToFront);
    }
  }
}

/// The ID of a block that was not imported.
static constexpr uint64_t unnumberedBlock = INT64_MAX;

static uint64_t getBlockId(const BasicBlock *block) {
  const Instruction *terminator = block->getTerminator();
  return mlir::gpusafe::RoundTripMetadata::getInstructionId(*terminator)
      .value_or(unnumberedBlock);
}

void RecordedBlockOrder::record(const Function &source) {
  for (const BasicBlock &block : source)
    for (const PHINode &phi : block.phis())
      phiIncomingBlocks[getBlockId(&block)].push_back(
          map_to_vector<2>(phi.blocks(), getBlockId));
}

/// Sorts the incoming values of `phi` by the index of their block's ID in
/// `order`. Other blocks come last.
static void sortIncomingValues(PHINode &phi, ArrayRef<uint64_t> order) {
  SmallDenseMap<uint64_t, size_t> positions;
  for (auto [position, blockId] : enumerate(order))
    positions.try_emplace(blockId, position);
  SmallVector<std::tuple<size_t, size_t, BasicBlock *, Value *>> entries;
  for (const auto &[i, block, value] :
       enumerate(phi.blocks(), phi.incoming_values()))
    entries.emplace_back(positions.lookup_or(getBlockId(block), order.size()),
                         i, block, value);
  sort(entries);
  for (auto [i, entry] : enumerate(entries)) {
    phi.setIncomingBlock(i, std::get<BasicBlock *>(entry));
    phi.setIncomingValue(i, std::get<Value *>(entry));
  }
}

void RecordedBlockOrder::restore(Function &exported) const {
  SmallVector<std::tuple<uint64_t, size_t, BasicBlock *>> blocks;
  // A block without an ID stays directly after the block that precedes it.
  uint64_t position = 0;
  for (BasicBlock &block : drop_begin(exported, !exported.empty())) {
    uint64_t blockId = getBlockId(&block);
    if (blockId != unnumberedBlock)
      position = blockId;
    blocks.emplace_back(position, blocks.size(), &block);
    if (auto orders = phiIncomingBlocks.find(blockId);
        orders != phiIncomingBlocks.end())
      for (auto [phi, order] : zip(block.phis(), orders->second))
        sortIncomingValues(phi, order);
  }
  sort(blocks);
  for (auto &entry : blocks)
    std::get<BasicBlock *>(entry)->moveAfter(&exported.back());
}
