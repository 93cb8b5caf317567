//===- Sites.cpp - Collectives that can be mutated ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Sites.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

/// The value in one lane of a block's first warp, or null if it takes more than
/// `depth` steps of arithmetic on the lane's number.
static Constant *evaluate(Value *value, unsigned lane, unsigned depth = 6) {
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction)
    return dyn_cast<Constant>(value);
  if (auto *call = dyn_cast<IntrinsicInst>(instruction))
    if (is_contained({Intrinsic::nvvm_read_ptx_sreg_laneid,
                      Intrinsic::nvvm_read_ptx_sreg_tid_x},
                     call->getIntrinsicID()))
      return ConstantInt::get(value->getType(), lane);
  if (depth == 0 || !isa<BinaryOperator, CastInst>(instruction))
    return nullptr;
  SmallVector<Constant *> operands;
  for (Value *operand : instruction->operands())
    if (!operands.emplace_back(evaluate(operand, lane, depth - 1)))
      return nullptr;
  return ConstantFoldInstOperands(instruction, operands,
                                  instruction->getDataLayout());
}

static bool includesThreeAdjacentLanes(Value *mask) {
  return all_of(seq(32u), [&](unsigned lane) {
    auto *known = dyn_cast_if_present<ConstantInt>(evaluate(mask, lane));
    uint64_t bits = known ? known->getZExtValue() : 0;
    return (bits & bits >> 1 & bits >> 2) != 0;
  });
}

static bool isMutableAssembly(CallInst &call, InlineAsm &assembly) {
  static const Regex whole(R"(sync\.aligned|bar(rier)?(\.cta)?\.(sync|red))");
  static const Regex masked(
      R"((shfl|vote|match|redux)[.a-z]*\.sync[^;]*, *([^ ,;]+) *;)");
  StringRef text = assembly.getAsmString();
  // No thread need execute an instruction that an operand guards.
  if (text.contains("@$") || text.contains("@!$"))
    return false;
  if (whole.match(text))
    return true;
  SmallVector<StringRef> groups;
  if (!masked.match(text, &groups))
    return false;
  StringRef mask = groups[2];
  unsigned number = 0;
  if (!mask.consume_front("$") || mask.getAsInteger(10, number))
    return mask.equals_insensitive("0xffffffff") || mask == "-1";
  // Results are numbered before operands.
  number -= count_if(assembly.ParseConstraints(), [](const auto &constraint) {
    return constraint.Type == InlineAsm::isOutput;
  });
  return number < call.arg_size() &&
         includesThreeAdjacentLanes(call.getArgOperand(number));
}

/// Empty unless the call itself is a site.
static StringRef getKind(CallInst &call) {
  static const Regex barrier(
      R"(^(llvm\.nvvm\.barrier\.(cta\.(sync|red)|cluster\.wait).*|)"
      R"(llvm\.amdgcn\.s\.barrier|_Z7barrierj)$)");
  static const Regex matrix(
      R"(^llvm\.(nvvm\.(w?mma|wgmma|ldmatrix|stmatrix)|amdgcn\.(mfma|wmma))\.)");
  static const Regex masked(
      R"(^llvm\.nvvm\.(shfl|vote|match|redux|elect|bar\.warp)[.a-z]*\.sync)");
  if (auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return isMutableAssembly(call, *assembly) ? "inline PTX" : "";
  Function *callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration())
    return "";
  StringRef name = callee->getName();
  if (barrier.match(name))
    return "barrier";
  if (matrix.match(name))
    return "matrix";
  if (!masked.match(name))
    return "";
  Value *mask = call.getArgOperand(name.contains("redux") ? 1 : 0);
  return includesThreeAdjacentLanes(mask) ? "masked" : "";
}

bench::Sites bench::findSites(Module &module) {
  Sites sites;
  SmallVector<CallInst *> worklist;
  auto add = [&](StringRef kind, CallInst *call) {
    sites[kind].push_back(call);
    worklist.push_back(call);
  };
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction))
        if (StringRef kind = getKind(*call); !kind.empty())
          add(kind, call);

  // A call is a site if each path through its callee has one.
  std::map<Function *, PostDominatorTree> trees;
  SmallPtrSet<Function *, 16> functionsWithSite;
  while (!worklist.empty()) {
    BasicBlock *block = worklist.pop_back_val()->getParent();
    Function *function = block->getParent();
    auto &tree = trees.try_emplace(function, *function).first->second;
    if (!tree.dominates(block, &function->getEntryBlock()) ||
        !functionsWithSite.insert(function).second)
      continue;
    for (User *user : function->users())
      if (auto *call = dyn_cast<CallInst>(user);
          call && call->getCalledFunction() == function)
        add("call", call);
  }
  return sites;
}
