//===- AsyncIntrinsics.cpp - Decodes NVIDIA's asynchronous intrinsics -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The caller has checked the number of arguments. Cache hints are ignored.

#include "Async.h"
#include "BulkCopies.h"
#include "CopyGroups.h"
#include "Fences.h"
#include "Mbarrier.h"
#include "TensorMapOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns argument `index` of `call`, if there is one.
static std::optional<Reg> getOptionalArgument(const IntrinsicCall &call,
                                              unsigned index) {
  if (index >= call.arguments.size())
    return std::nullopt;
  return call[index];
}

/// Returns `value` if the immediate `flag` is set.
static std::optional<Reg> getFlaggedArgument(Decoder &decoder, Reg value,
                                             Reg flag) {
  if (!decoder.getConstantBits(flag).value_or(0))
    return std::nullopt;
  return value;
}

static OptionalRegs decodeMbarrierIntrinsic(Decoder &decoder,
                                            const IntrinsicCall &call) {
  if (call.hasComponent("arrive")) {
    MbarrierArrival arrival = {
        .address = call[0],
        .isDrop = call.hasComponent("drop"),
        .isNoComplete = call.hasComponent("noComplete"),
        .isRelaxed = call.hasComponent("relaxed"),
        .hasClusterScope = StringRef(call.name).contains("scope.cluster")};
    (call.hasComponent("tx") ? arrival.expectedBytes : arrival.count) =
        getOptionalArgument(call, 1);
    return Regs(call.resultTypes.size(), emitMbarrierArrive(decoder, arrival));
  }
  if (call.hasComponent("wait"))
    return Regs{emitMbarrierTest(
        decoder, {call[0], call[1], call.hasComponent("parity")})};
  if (call.hasComponent("pending"))
    return Regs{emitPendingCount(decoder, call[0])};
  if (call.hasComponent("init"))
    emitMbarrierInit(decoder, call[0], call[1]);
  else if (call.hasComponent("inval"))
    emitMbarrierInvalidate(decoder, call[0]);
  else if (call.hasComponent("tx"))
    emitTransactionUpdate(decoder, call[0], call[1],
                          call.hasComponent("complete"));
  else
    return std::nullopt;
  return Regs();
}

/// Decodes `call`, whose name continues with `name` after "bulk.tensor.".
static bool decodeTensorCopyIntrinsic(Decoder &decoder,
                                      const IntrinsicCall &call,
                                      StringRef name) {
  if (call.hasComponent("prefetch"))
    return true;
  if (call.hasComponent("w"))
    return false;
  bool isLoad = call.hasComponent("g2s");
  unsigned next = isLoad ? 2 : 1;
  TensorCopy copy = {call[next], call[0], {}};
  ++next;
  auto takeArguments = [&](Regs &regs, unsigned count) {
    for (; count; --count, ++next)
      regs.push_back(call[next]);
  };
  unsigned rank = name[name.size() - 2] - '0';
  if (call.hasComponent("gather4") || call.hasComponent("scatter4")) {
    copy.mode = TensorCopy::Mode::FourRows;
    rank = 5;
  }
  takeArguments(copy.coordinates, rank);
  if (call.hasComponent("im2col")) {
    copy.mode = TensorCopy::Mode::Im2col;
    takeArguments(copy.im2colOffsets, isLoad ? rank - 2 : 0);
  }
  if (name.consume_front("reduce."))
    copy.reduction = name.split('.').first.str();
  if (isLoad)
    copy.completion.mbarrier = call[1];
  if (isLoad && !call.hasComponent("cta")) {
    // The mask and the cache hint precede their flags and the CTA group.
    copy.completion.multicastMask =
        getFlaggedArgument(decoder, call[next], call[next + 2]);
    if (decoder.getConstantBits(call[next + 4]) == 2U)
      return decoder.reportUnsupported("a tensor copy with 'cta_group::2'");
  }
  emitTensorCopy(decoder, copy);
  return true;
}

/// Decodes `call`, whose name continues with `name` after "cp.async.bulk.".
static bool decodeBulkIntrinsic(Decoder &decoder, const IntrinsicCall &call,
                                StringRef name) {
  if (name.consume_front("tensor."))
    return decodeTensorCopyIntrinsic(decoder, call, name);
  if (name == "commit.group") {
    emitCommitGroup(decoder, CopyGroupKind::Bulk);
  } else if (name.starts_with("wait.group")) {
    emitWaitGroup(decoder, CopyGroupKind::Bulk, call[0],
                  call.hasComponent("read"));
  } else if (name.starts_with("prefetch")) {
    emitBulkPrefetch(decoder, call[0], call[1]);
  } else if (name.starts_with("shared.cta.to.global")) {
    emitBulkCopy(decoder, {.destination = call[0],
                           .source = call[1],
                           .size = call[2],
                           .sourceSpace = MemorySpace::Workgroup,
                           .byteMask = getOptionalArgument(call, 5)});
  } else if (name == "shared.cta.to.cluster") {
    emitBulkCopy(decoder, {call[0], call[2], call[3], MemorySpace::Workgroup,
                           TransferCompletion{call[1]}});
  } else if (name.starts_with("global.to.shared")) {
    TransferCompletion completion = {call[1]};
    if (call.hasComponent("cluster"))
      completion.multicastMask = getFlaggedArgument(decoder, call[4], call[6]);
    emitBulkCopy(decoder,
                 {call[0], call[2], call[3], MemorySpace::Global, completion});
  } else {
    return false;
  }
  return true;
}

/// Decodes `call`, whose name continues with `name` after "cp.async.".
static bool decodeCopyIntrinsic(Decoder &decoder, const IntrinsicCall &call,
                                StringRef name) {
  if (name.consume_front("bulk."))
    return decodeBulkIntrinsic(decoder, call, name);
  if (name == "commit.group")
    emitCommitGroup(decoder, CopyGroupKind::Thread);
  else if (name == "wait.group")
    emitWaitGroup(decoder, CopyGroupKind::Thread, call[0]);
  else if (name == "wait.all")
    emitWaitAll(decoder);
  else if (call.hasComponent("mbarrier"))
    emitCopyArrival(decoder, call[0], !call.hasComponent("noinc"));
  else if (call.hasComponent("ca") || call.hasComponent("cg"))
    emitThreadCopy(decoder, {call[0], call[1],
                             call.hasComponent("4")   ? 4U
                             : call.hasComponent("8") ? 8U
                                                      : 16U,
                             getOptionalArgument(call, 2)});
  else
    return false;
  return true;
}

/// Decodes `call`, whose name continues with `name` after "tensormap.replace.".
static void decodeReplaceIntrinsic(Decoder &decoder, const IntrinsicCall &call,
                                   StringRef name) {
  // The name may end with the pointer's type, such as ".p3".
  auto [prefix, suffix] = name.rsplit('.');
  std::string field = (suffix.starts_with("p") ? prefix : name).str();
  llvm::replace(field, '.', '_');
  std::optional<Reg> ordinal;
  if (call.arguments.size() > 2)
    ordinal = call[1];
  emitTensorMapReplace(decoder, call[0], field, ordinal,
                       call.arguments.back().front());
}

OptionalRegs interpreter::decodeAsyncIntrinsic(Decoder &decoder,
                                               const IntrinsicCall &call) {
  if (call.matches("amdgcn"))
    return decodeLDSLoadIntrinsic(decoder, call);
  // An op has other operands than the intrinsic of the same name.
  if (decoder.op->getName().getDialectNamespace() == "nvvm")
    return std::nullopt;
  if (call.matches("nvvm.mbarrier"))
    return decodeMbarrierIntrinsic(decoder, call);
  StringRef name = call.name;
  bool isDecoded = true;
  if (name.consume_front("nvvm.cp.async."))
    isDecoded = decodeCopyIntrinsic(decoder, call, name);
  else if (name.consume_front("nvvm.tensormap.replace."))
    decodeReplaceIntrinsic(decoder, call, name);
  else if (call.matches("nvvm.st.bulk"))
    emitBulkZeroFill(decoder, call[0], call[1]);
  else if (call.matches("nvvm.fence"))
    isDecoded = emitSpecialFence(decoder, name, getOptionalArgument(call, 0));
  else
    isDecoded = false;
  return isDecoded ? OptionalRegs(Regs()) : std::nullopt;
}
