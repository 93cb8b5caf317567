//===- StructurizerHazards.cpp - Hazards of StructurizeCFG ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// StructurizeCFG hoists a free instruction out of an `else` block if a phi uses
// it, and then lets that value replace poison in the phis that it has made.
// With more paths than those of one `if` and `else`, it reaches a wrong one:
//
//   else:
//     %element = extractelement <2 x i32> %pair, i64 1
//     br label %join
//   join:
//     %result = phi i32 [ %a, %first ], [ %b, %second ], [ %element, %else ]

#include "Hazards.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

/// Returns whether `block` joins two blocks, both of which only one and the
/// same branch reaches.
static bool isJoinOfIfElse(BasicBlock &block) {
  if (!block.hasNPredecessors(2))
    return false;
  auto arm = pred_begin(&block);
  BasicBlock *branch = (*arm)->getSinglePredecessor();
  return branch && branch == (*std::next(arm))->getSinglePredecessor();
}

// WORKAROUND(structurizer-hoisted-value, llvm/llvm-project#183792):
// StructurizeCFG gives a value that it has hoisted to the threads of another
// path.
mlir::gpusafe::HazardList
mlir::gpusafe::findStructurizerHazards(Function &function) {
  HazardList hazards;
  for (BasicBlock &block : function) {
    if (block.phis().empty() || isJoinOfIfElse(block))
      continue;
    for (PHINode &phi : block.phis()) {
      for (Use &incoming : phi.incoming_values()) {
        auto *definition = dyn_cast<Instruction>(incoming);
        BasicBlock *predecessor = phi.getIncomingBlock(incoming);
        if (definition && !isa<PHINode>(definition) &&
            definition->getParent() == predecessor &&
            predecessor->getSingleSuccessor())
          hazards.push_back(&incoming);
      }
    }
  }
  return hazards;
}
