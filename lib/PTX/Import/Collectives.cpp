//===- Collectives.cpp - Imports barriers and warp instructions -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each instruction becomes the intrinsic from which LLVM would generate it. For
// example, `bar.sync 1, 64` becomes
//
//   llvm.call_intrinsic "llvm.nvvm.barrier.cta.sync.aligned.count"(%c1, %c64)

#include "Importer.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

static bool importClusterBarrier(BodyImporter &importer) {
  StringRef action = importer.findModifier({"arrive", "wait"});
  if (action.empty())
    return false;
  if (importer.expectOperands(0))
    importer.createIntrinsic(
        "barrier.cluster." + action +
            (importer.hasModifier("relaxed") ? ".relaxed" : "") +
            (importer.hasModifier("aligned") ? ".aligned" : ""),
        {});
  return true;
}

bool ptx::importBarrier(BodyImporter &importer) {
  if (importer.hasModifier("cluster"))
    return importClusterBarrier(importer);
  if (importer.hasModifier("warp")) {
    if (importer.expectOperands(1))
      importer.createIntrinsic("bar.warp.sync", importer.read(0, wordType));
    return true;
  }
  StringRef action = importer.findModifier({"sync", "arrive", "red"});
  StringRef reduction = importer.findModifier({"popc", "and", "or"});
  bool isReduction = action == "red";
  if (action.empty() || isReduction == reduction.empty())
    return false;
  // A reduction has its result before, and its predicate after, the ID and the
  // optional thread count.
  unsigned numFixed = isReduction ? 3 : 1;
  if (!importer.expectOperands(numFixed + (action == "arrive"), numFixed + 1))
    return true;
  bool hasCount = importer.instruction->operands.size() > numFixed;
  SmallVector<Value> operands = {importer.read(isReduction, wordType)};
  if (hasCount)
    operands.push_back(importer.read(isReduction + 1, wordType));
  SmallVector<Type> resultTypes;
  if (isReduction) {
    operands.push_back(importer.read(2 + hasCount, predicateType));
    resultTypes.push_back(
        importer.getType(reduction == "popc" ? wordType : predicateType));
  }
  bool isAligned =
      importer.instruction->opcode == "bar" || importer.hasModifier("aligned");
  SmallVector<Value> results = importer.createIntrinsic(
      "barrier.cta." + action + (isReduction ? "." : "") + reduction +
          (isAligned ? ".aligned" : "") + (hasCount ? ".count" : ".all"),
      operands, resultTypes);
  return !isReduction || importer.writeResult(results.front());
}

bool ptx::importShuffle(BodyImporter &importer) {
  StringRef mode = importer.findModifier({"up", "down", "bfly", "idx"});
  if (mode.empty())
    return false;
  bool hasMask = importer.hasModifier("sync");
  if (!importer.expectOperands(4 + hasMask))
    return true;
  SmallVector<Value> operands;
  if (hasMask)
    operands.push_back(importer.read(4, wordType));
  for (unsigned i : {1, 2, 3})
    operands.push_back(importer.read(i, DataType::getBits(32)));
  SmallVector<Type> resultTypes = {importer.getType(wordType)};
  bool hasPredicate = importer.getOperand(0).kind == Operand::Pair;
  if (hasPredicate)
    resultTypes.push_back(importer.getType(predicateType));
  return importer.writePair(
      importer.createIntrinsic(Twine(hasMask ? "shfl.sync." : "shfl.") + mode +
                                   (hasPredicate ? ".i32p" : ".i32"),
                               operands, resultTypes));
}

static bool importVote(BodyImporter &importer) {
  StringRef mode = importer.findModifier({"all", "any", "uni", "ballot"});
  if (mode.empty())
    return false;
  bool hasMask = importer.hasModifier("sync");
  if (!importer.expectOperands(2 + hasMask))
    return true;
  SmallVector<Value> operands;
  if (hasMask)
    operands.push_back(importer.read(2, wordType));
  operands.push_back(importer.read(1, predicateType));
  return importer.writePair(importer.createIntrinsic(
      "vote." + mode + (hasMask ? ".sync" : ""), operands,
      importer.getType(mode == "ballot" ? wordType : predicateType)));
}

static bool importMatch(BodyImporter &importer) {
  StringRef mode = importer.findModifier({"all", "any"});
  if (mode.empty() || importer.types.size() != 1 ||
      !llvm::is_contained({32U, 64U}, importer.types.front().getWidth()))
    return false;
  if (!importer.expectOperands(3))
    return true;
  unsigned width = importer.types.front().getWidth();
  Value value = importer.read(1, DataType::getBits(width));
  Value mask = importer.read(2, wordType);
  SmallVector<Type> resultTypes = {importer.getType(wordType)};
  if (mode == "all")
    resultTypes.push_back(importer.getType(predicateType));
  return importer.writePair(importer.createIntrinsic(
      "match." + mode + ".sync.i" + Twine(width) + (mode == "all" ? "p" : ""),
      {mask, value}, resultTypes));
}

static bool importWarpReduction(BodyImporter &importer) {
  std::string name =
      importer.findModifier({"add", "min", "max", "and", "or", "xor"}).str();
  if (name.empty() || importer.types.size() != 1)
    return false;
  DataType type = importer.types.front();
  bool isExtremum = name == "min" || name == "max";
  if (type.elementWidth != 32 || type.count > 1 ||
      (type.isFloat() && !isExtremum))
    return false;
  if (!importer.expectOperands(3))
    return true;
  if (isExtremum && !type.isSigned())
    name.insert(0, type.isFloat() ? "f" : "u");
  for (StringRef modifier : {"abs", "NaN"})
    if (type.isFloat() && importer.hasModifier(modifier))
      name += "." + modifier.str();
  Value value = importer.read(1, type);
  Value mask = importer.read(2, wordType);
  return importer.writePair(importer.createIntrinsic(
      "redux.sync." + name, {value, mask}, value.getType()));
}

bool ptx::importWarpCollective(BodyImporter &importer) {
  StringRef opcode = importer.instruction->opcode;
  if (opcode == "vote")
    return importVote(importer);
  if (opcode == "match")
    return importMatch(importer);
  if (opcode == "redux")
    return importWarpReduction(importer);
  if (!importer.expectOperands(opcode == "elect" ? 2 : 1))
    return true;
  Type word = importer.getType(wordType);
  if (opcode == "activemask")
    return importer.writePair(importer.createIntrinsic(opcode, {}, word));
  return importer.writePair(
      importer.createIntrinsic("elect.sync", importer.read(1, wordType),
                               {word, importer.getType(predicateType)}));
}

bool ptx::importThreadControl(BodyImporter &importer) {
  StringRef opcode = importer.instruction->opcode;
  if (opcode == "griddepcontrol") {
    if (importer.expectOperands(0))
      importer.createIntrinsic(importer.hasModifier("wait")
                                   ? "griddepcontrol.wait"
                                   : "griddepcontrol.launch.dependents",
                               {});
    return true;
  }
  if (!importer.expectOperands(1))
    return true;
  Value operand = importer.read(0, wordType);
  if (opcode == "nanosleep") {
    importer.createIntrinsic(opcode, operand);
  } else if (opcode == "setmaxnreg") {
    importer.createIntrinsic(importer.hasModifier("inc")
                                 ? "setmaxnreg.inc.sync.aligned.u32"
                                 : "setmaxnreg.dec.sync.aligned.u32",
                             operand);
  } else {
    uint64_t event = getConstantBits(operand).value_or(0);
    importer.createIntrinsic(
        "pm.event.mask", importer.getConstant(16, importer.hasModifier("mask")
                                                      ? event
                                                      : 1 << event % 16));
  }
  return true;
}
