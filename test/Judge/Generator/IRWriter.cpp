//===- IRWriter.cpp - Writes MLIR text ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "IRWriter.h"
#include "KernelGenerator.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir::gpusafe::judge;

size_t GeneratorState::pickWeightedIndex(llvm::ArrayRef<unsigned> weights) {
  unsigned position = getRandomBelow(llvm::sum_of(weights, 0u));
  size_t index = 0;
  for (; position >= weights[index]; ++index)
    position -= weights[index];
  return index;
}

void IRWriter::emitLine(llvm::StringRef pattern, TextValues operands) {
  std::string &out = inPrologue ? prologue : text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '{' && i + 2 < pattern.size() &&
        llvm::isDigit(pattern[i + 1])) {
      size_t index = pattern[i + 1] - '0';
      assert(index < operands.size() && "the pattern names a missing operand");
      out += operands.begin()[index].text;
      i += 2;
    } else {
      out += pattern[i];
    }
  }
  out += '\n';
}

TextValue IRWriter::createName(UniformityLevel level) {
  ++numNames;
  return {"%v" + std::to_string(numNames), level};
}

TextValue IRWriter::emitOp(llvm::StringRef pattern, TextValues operands) {
  TextValue result = createName();
  for (const TextValue &operand : operands)
    result.level = std::min(result.level, operand.level);
  emitLine(result.text + " = " + pattern.str(), operands);
  return result;
}

TextValue IRWriter::emitArith(const char *mnemonic, TextValues operands) {
  return emitOp(std::string("arith.") + mnemonic + " {0}, {1} : i32", operands);
}

TextValue IRWriter::emitCmp(const char *predicate, TextValues operands) {
  return emitOp(std::string("arith.cmpi ") + predicate + ", {0}, {1} : i32",
                operands);
}

TextValue IRWriter::emitNot(const TextValue &condition) {
  return emitOp("arith.xori {0}, {1} : i1", {condition, getBoolConstant(true)});
}

TextValue IRWriter::emitZeroExtend(const TextValue &condition) {
  return emitOp("arith.extui {0} : i1 to i32", {condition});
}

TextValue IRWriter::getOrEmitInPrologue(const std::string &key,
                                        llvm::function_ref<TextValue()> write) {
  if (auto known = prologueValues.find(key); known != prologueValues.end())
    return known->second;
  llvm::SaveAndRestore restore(inPrologue, true);
  TextValue result = write();
  prologueValues[key] = result;
  return result;
}

TextValue IRWriter::getConstant(int value) {
  std::string pattern = "arith.constant " + std::to_string(value) + " : i32";
  return getOrEmitInPrologue(pattern, [&] { return emitOp(pattern); });
}

TextValue IRWriter::getBoolConstant(bool value) {
  const char *pattern = value ? "arith.constant true" : "arith.constant false";
  return getOrEmitInPrologue(pattern, [&] { return emitOp(pattern); });
}

TextValue IRWriter::getGpuIndex(const std::string &id, UniformityLevel level) {
  return getOrEmitInPrologue(id, [&] {
    return emitOp("arith.index_cast {0} : index to i32", {emitOp("gpu." + id)})
        .as(level);
  });
}

TextValue IRWriter::getThreadId(unsigned axis) {
  return getGpuIndex(std::string("thread_id ") + "xyz"[axis], Divergent);
}

TextValue IRWriter::getBlockSize(unsigned axis) {
  std::string id = std::string("block_dim ") + "xyz"[axis];
  return getOrEmitInPrologue("the " + id, [&] {
    return state.hasKnownBlockSize && state.withProbability(60)
               ? getConstant(state.block[axis])
               : getGpuIndex(id, Workgroup);
  });
}

TextValue IRWriter::getLinearThreadId() {
  return getOrEmitInPrologue("linear", [&] {
    unsigned axis = state.block[2] > 1 ? 2 : state.block[1] > 1 ? 1 : 0;
    TextValue id = getThreadId(axis);
    while (axis--)
      id = emitArith("addi", {emitArith("muli", {id, getBlockSize(axis)}),
                              getThreadId(axis)});
    return id;
  });
}

TextValue IRWriter::getGlobalThreadId() {
  return getOrEmitInPrologue("global", [&] {
    TextValue size =
        state.hasKnownBlockSize
            ? getConstant(state.block[0] * state.block[1] * state.block[2])
            : getBlockSize(0);
    TextValue first =
        emitArith("muli", {getGpuIndex("block_id x", Workgroup), size});
    return emitArith("addi", {first, getLinearThreadId()});
  });
}

TextValue IRWriter::getLaneId() {
  return getOrEmitInPrologue("lane", [&] {
    if (state.withProbability(40))
      return getGpuIndex("lane_id", Divergent);
    return state.withProbability(50)
               ? emitArith("andi",
                           {getLinearThreadId(), getConstant(subgroupSize - 1)})
               : emitArith("remui",
                           {getLinearThreadId(), getConstant(subgroupSize)});
  });
}

TextValue IRWriter::emitGEP(const TextValue &base, const TextValue &index,
                            unsigned space) {
  return emitOp("llvm.getelementptr {0}[{1}] : (!llvm.ptr<{2}>, i32) -> "
                "!llvm.ptr<{2}>, i32",
                {base, index, std::to_string(space)});
}

TextValue IRWriter::emitInputLoad(const TextValue &index) {
  return emitOp("llvm.load {0} : !llvm.ptr<1> -> i32",
                {emitGEP("%in", index, 1)});
}

void IRWriter::emitOutputStore(const TextValue &integer, bool accumulate) {
  TextValue ownSlot = getOrEmitInPrologue("mine", [&] {
    return emitGEP(
        "%out",
        emitArith("muli", {getGlobalThreadId(), getConstant(wordsPerThread)}),
        1);
  });
  // The last word is reserved for broadcasts through global memory.
  unsigned slot = state.numOutputStores;
  ++state.numOutputStores;
  accumulate |= slot >= wordsPerThread - 1;
  TextValue address =
      emitGEP(ownSlot, getConstant(slot % (wordsPerThread - 1)), 1);
  TextValue value = integer;
  if (accumulate) {
    TextValue old = emitOp("llvm.load {0} : !llvm.ptr<1> -> i32", {address});
    value =
        emitArith("addi", {emitArith("muli", {old, getConstant(33)}), integer});
  }
  emitLine("llvm.store {0} {1}, {2} : i32, !llvm.ptr<1>",
           {state.withProbability(50) ? "volatile" : "", value, address});
}
