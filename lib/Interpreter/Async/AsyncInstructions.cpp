//===- AsyncInstructions.cpp - Decodes PTX's asynchronous instructions ----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A cache hint is the last operand of its instruction, except before a byte
// mask, and is ignored.

#include "../Vendors/PTXInstruction.h"
#include "Async.h"
#include "BulkCopies.h"
#include "CopyGroups.h"
#include "Fences.h"
#include "Mbarrier.h"
#include "TensorMapOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static constexpr StringRef ptxReductionNames[] = {"add", "min", "max", "inc",
                                                  "dec", "and", "or",  "xor"};

/// Reports the first modifier that is neither in `specific`, nor a state space,
/// a scope, a cache hint or a completion mechanism. Returns whether there is
/// none.
static bool checkAsyncModifiers(PTXInstruction &instruction,
                                ArrayRef<StringRef> specific) {
  SmallVector<StringRef, 48> supported = {"async",
                                          "global",
                                          "shared",
                                          "shared::cta",
                                          "shared::cluster",
                                          "cta",
                                          "cluster",
                                          "gpu",
                                          "sys",
                                          "L2::cache_hint",
                                          "bulk_group",
                                          "mbarrier::complete_tx::bytes",
                                          "mbarrier::report::disabled"};
  llvm::append_range(supported, specific);
  if (instruction.matches("cp.reduce") || instruction.matches("red"))
    llvm::append_range(supported, ptxReductionNames);
  if (instruction.matches("cp.async.bulk"))
    llvm::append_range(supported,
                       ArrayRef<StringRef>{"multicast::cluster",
                                           "multicast::cluster::16b",
                                           "multicast::cluster::32b"});
  return instruction.checkModifiers(supported);
}

/// Reads the multicast mask, if there is one, from operand `index`.
static std::optional<Reg> readMulticastMask(PTXInstruction &instruction,
                                            unsigned index) {
  if (!instruction.getMnemonic().contains(".multicast::"))
    return std::nullopt;
  return instruction.readScalar(
      index, instruction.hasModifier("multicast::cluster::32b") ? i32 : i16);
}

/// Returns the reduction of a `cp.reduce` or a `red`, or reports its type.
static std::optional<TransferReduction>
readReduction(PTXInstruction &instruction) {
  SmallVector<StringRef, 4> types = instruction.getTypeNames();
  std::optional<TransferReduction> reduction;
  if (types.size() == 1)
    reduction = TransferReduction::find(
        instruction.findModifier(ptxReductionNames), types.front());
  if (!reduction)
    instruction.reportUnsupported("this reduction of this type");
  return reduction;
}

static bool decodeMbarrierArrival(PTXInstruction &instruction) {
  MbarrierArrival arrival = {
      .address = instruction.readAddress(1),
      .isDrop = instruction.hasModifier("arrive_drop"),
      .isNoComplete = instruction.hasModifier("noComplete"),
      .isRelaxed = instruction.hasModifier("relaxed"),
      .hasClusterScope = instruction.hasModifier("cluster")};
  if (instruction.hasModifier("expect_tx"))
    arrival.expectedBytes = instruction.readScalar(2, i32);
  else if (instruction.getNumOperands() > 2)
    arrival.count = instruction.readScalar(2, i32);
  return instruction.writeScalar(
      0, emitMbarrierArrive(instruction.decoder, arrival));
}

static bool decodeMbarrierTest(PTXInstruction &instruction) {
  Decoder &decoder = instruction.decoder;
  // No supported operation sends a report, so its predicate and value are 0.
  unsigned index = 1;
  if (!instruction.isAddress(1) && instruction.isAddress(2)) {
    instruction.writeScalar(1, decoder.getConstant(i8, 0));
    index = 2;
  }
  MbarrierPhase phase = {
      instruction.readAddress(index), {}, instruction.hasModifier("parity")};
  phase.value = instruction.readScalar(index + 1, phase.isParity ? i32 : i64);
  return instruction.writeVector(
      0, {emitMbarrierTest(decoder, phase), decoder.getConstant(i1, 0)});
}

static bool decodeMbarrierInstruction(PTXInstruction &instruction) {
  Decoder &decoder = instruction.decoder;
  if (!checkAsyncModifiers(
          instruction,
          {"init", "inval", "arrive", "arrive_drop", "noComplete", "expect_tx",
           "complete_tx", "test_wait", "try_wait", "parity", "pending_count",
           "acquire", "release", "relaxed", "layout::v0", "layout::v1",
           "phase_type::primary", "phase_type::conditional"}))
    return true;
  auto hasModifier = [&](ArrayRef<StringRef> choices) {
    return !instruction.findModifier(choices).empty();
  };
  if (hasModifier({"arrive", "arrive_drop"}))
    return decodeMbarrierArrival(instruction);
  if (hasModifier({"test_wait", "try_wait"}))
    return decodeMbarrierTest(instruction);
  if (hasModifier({"pending_count"}))
    return instruction.writeScalar(
        0, emitPendingCount(decoder, instruction.readScalar(1, i64)));
  Reg address = instruction.readAddress(0);
  if (hasModifier({"inval"}))
    emitMbarrierInvalidate(decoder, address);
  else if (hasModifier({"init"}))
    emitMbarrierInit(decoder, address, instruction.readScalar(1, i32));
  else if (hasModifier({"expect_tx", "complete_tx"}))
    emitTransactionUpdate(decoder, address, instruction.readScalar(1, i32),
                          hasModifier({"complete_tx"}));
  else
    return false;
  return true;
}

static void decodeThreadCopyInstruction(PTXInstruction &instruction) {
  Decoder &decoder = instruction.decoder;
  if (!checkAsyncModifiers(instruction,
                           {"ca", "cg", "L2::64B", "L2::128B", "L2::256B"}))
    return;
  ThreadCopy copy = {instruction.readAddress(0), instruction.readAddress(1),
                     uint64_t(instruction.getImmediate(2).value_or(0))};
  if (instruction.isPredicate(3))
    copy.sourceSize = decoder.emitSelect(instruction.readScalar(3, i1),
                                         decoder.getConstant(i32, 0),
                                         decoder.getConstant(i32, copy.size));
  else if (instruction.getNumOperands() >
           3U + instruction.hasModifier("L2::cache_hint"))
    copy.sourceSize = instruction.readScalar(3, i32);
  emitThreadCopy(decoder, copy);
}

/// Returns whether the bulk or tensor copy `instruction` signals an mbarrier.
static bool hasMbarrierOperand(const PTXInstruction &instruction) {
  return instruction.hasModifier("mbarrier::complete_tx::bytes");
}

static void decodeBulkCopyInstruction(PTXInstruction &instruction) {
  if (!checkAsyncModifiers(instruction, {"bulk", "reduce", "weak", "relaxed",
                                         "noftz", "ignore_oob", "cp_mask"}))
    return;
  bool isLoad =
      hasMbarrierOperand(instruction) && instruction.hasModifier("global");
  BulkCopy copy = {instruction.readAddress(0), instruction.readAddress(1),
                   instruction.readScalar(2, i32),
                   isLoad ? MemorySpace::Global : MemorySpace::Workgroup};
  unsigned next = 3;
  if (instruction.hasModifier("ignore_oob")) {
    copy.ignoredBytes = {instruction.readScalar(3, i32),
                         instruction.readScalar(4, i32)};
    next = 5;
  }
  if (hasMbarrierOperand(instruction))
    copy.completion = {instruction.readAddress(next),
                       readMulticastMask(instruction, next + 1)};
  if (instruction.hasModifier("cp_mask"))
    copy.byteMask = instruction.readScalar(
        next + instruction.hasModifier("L2::cache_hint"), i16);
  if (instruction.hasModifier("reduce"))
    copy.reduction = readReduction(instruction);
  emitBulkCopy(instruction.decoder, copy);
}

static void decodeTensorCopyInstruction(PTXInstruction &instruction) {
  if (!checkAsyncModifiers(instruction,
                           {"bulk", "reduce", "tensor", "1d", "2d", "3d", "4d",
                            "5d", "tile", "tile::gather4", "tile::scatter4",
                            "im2col", "im2col_no_offs", "cta_group::1"}))
    return;
  bool isLoad = hasMbarrierOperand(instruction);
  TensorCopy copy = {instruction.readAddress(isLoad),
                     instruction.readAddress(!isLoad),
                     instruction.readCoordinates(isLoad)};
  if (instruction.getMnemonic().contains(".im2col"))
    copy.mode = TensorCopy::Mode::Im2col;
  if (instruction.getMnemonic().contains(".tile::"))
    copy.mode = TensorCopy::Mode::FourRows;
  copy.reduction = instruction.findModifier(ptxReductionNames).str();
  if (isLoad) {
    bool hasOffsets = copy.mode == TensorCopy::Mode::Im2col;
    if (hasOffsets)
      copy.im2colOffsets = instruction.readVector(3, i16);
    copy.completion = {instruction.readAddress(2),
                       readMulticastMask(instruction, 3 + hasOffsets)};
  }
  emitTensorCopy(instruction.decoder, copy);
}

static void decodeCopyInstruction(PTXInstruction &instruction) {
  Decoder &decoder = instruction.decoder;
  bool isBulk = instruction.hasModifier("bulk");
  CopyGroupKind kind = isBulk ? CopyGroupKind::Bulk : CopyGroupKind::Thread;
  if (instruction.hasModifier("commit_group"))
    return emitCommitGroup(decoder, kind);
  if (instruction.hasModifier("wait_group"))
    return emitWaitGroup(decoder, kind, instruction.readScalar(0, i32),
                         instruction.hasModifier("read"));
  if (instruction.hasModifier("wait_all"))
    return emitWaitAll(decoder);
  if (instruction.matches("cp.async.mbarrier.arrive"))
    return emitCopyArrival(decoder, instruction.readAddress(0),
                           !instruction.hasModifier("noinc"));
  if (!isBulk)
    return decodeThreadCopyInstruction(instruction);
  bool isTensor = instruction.hasModifier("tensor");
  if (!instruction.hasModifier("prefetch"))
    return isTensor ? decodeTensorCopyInstruction(instruction)
                    : decodeBulkCopyInstruction(instruction);
  if (isTensor)
    return;
  Reg source = instruction.readAddress(0);
  emitBulkPrefetch(decoder, source, instruction.readScalar(1, i32));
}

static void decodeAsyncStoreInstruction(PTXInstruction &instruction) {
  if (!checkAsyncModifiers(instruction, {"weak", "relaxed", "v2", "v4"}))
    return;
  Reg destination = instruction.readAddress(0);
  bool isWide = instruction.getMnemonic().contains("64");
  Regs values = instruction.hasModifier("b128") ? instruction.readHalves(1)
                : instruction.hasModifier("f32")
                    ? instruction.readVector(1, f32)
                : instruction.hasModifier("f64")
                    ? instruction.readVector(1, f64)
                    : instruction.readVector(1, isWide ? i64 : i32);
  Reg mbarrier = instruction.readAddress(2);
  emitAsyncStore(instruction.decoder, destination, values, mbarrier,
                 instruction.matches("red") ? readReduction(instruction)
                                            : std::nullopt);
}

static void decodeReplaceInstruction(PTXInstruction &instruction) {
  static constexpr StringRef others[] = {"replace", "tile",        "global",
                                         "shared",  "shared::cta", "b1024",
                                         "b32",     "b64"};
  ArrayRef<StringRef> fields = instruction.getModifiers().drop_while(
      [](StringRef modifier) { return llvm::is_contained(others, modifier); });
  Reg address = instruction.readAddress(0);
  std::optional<Reg> ordinal;
  if (instruction.getNumOperands() > 2)
    ordinal = instruction.readScalar(1, i32);
  Reg value = instruction.readScalar(
      ordinal ? 2 : 1, instruction.hasModifier("b64") ? i64 : i32);
  emitTensorMapReplace(instruction.decoder, address,
                       fields.empty() ? "" : fields.front(), ordinal, value);
}

bool interpreter::decodeAsyncInstruction(PTXInstruction &instruction) {
  Decoder &decoder = instruction.decoder;
  if (instruction.matches("mbarrier"))
    return decodeMbarrierInstruction(instruction);
  if (instruction.matches("fence") || instruction.matches("membar")) {
    std::optional<Reg> tensorMap;
    if (instruction.isAddress(0))
      tensorMap = instruction.readAddress(0);
    return emitSpecialFence(decoder, instruction.getMnemonic(), tensorMap);
  }
  if (instruction.matches("cp.async") ||
      instruction.matches("cp.reduce.async.bulk")) {
    decodeCopyInstruction(instruction);
  } else if (instruction.matches("st.async") ||
             instruction.matches("red.async")) {
    decodeAsyncStoreInstruction(instruction);
  } else if (instruction.matches("st.bulk")) {
    Reg destination = instruction.readAddress(0);
    emitBulkZeroFill(decoder, destination, instruction.readScalar(1, i64));
  } else if (instruction.matches("tensormap.replace")) {
    decodeReplaceInstruction(instruction);
  } else if (instruction.matches("tensormap.cp_fenceproxy")) {
    Reg destination = instruction.readAddress(0);
    emitTensorMapPublish(decoder, destination, instruction.readAddress(1));
  } else {
    return instruction.matches("prefetch") &&
           instruction.hasModifier("tensormap");
  }
  return true;
}
