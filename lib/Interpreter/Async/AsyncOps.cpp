//===- AsyncOps.cpp - Decodes asynchronous nvgpu and nvvm ops -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each op means what its upstream lowering means. In particular, the tokens of
// `nvgpu.device_async_copy` carry nothing: a group takes all the thread's
// uncommitted copies, and a wait counts groups.

#include "../Decode/MemoryAccesses.h"
#include "Async.h"
#include "BulkCopies.h"
#include "CopyGroups.h"
#include "Fences.h"
#include "Mbarrier.h"
#include "TensorMapOps.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// Decodes one op. The `decode` overloads emit it, and set `result` if it has
/// one.
class AsyncOpDecoder {
public:
  explicit AsyncOpDecoder(Decoder &decoder) : decoder(decoder) {}

  /// Decodes the current op if it is one of `Ops`.
  template <typename... Ops>
  bool decodeAnyOf() {
    return (decodeIf<Ops>() || ...);
  }

private:
  template <typename Op>
  bool decodeIf() {
    auto op = dyn_cast<Op>(decoder.op);
    if (!op)
      return false;
    Value predicate;
    // Every op with the PTX builder interface has an accessor of that name.
    if constexpr (requires { Value(op.getPredicate()); })
      predicate = op.getPredicate();
    emitPredicated(predicate, [&] { decode(op); });
    return true;
  }
  /// Emits `body` under `predicate`, unless that is null, and binds `result`.
  void emitPredicated(Value predicate, function_ref<void()> body);

  Reg read(Value value) { return decoder.getScalarRegister(value); }
  std::optional<Reg> readOptional(Value value) {
    return value ? std::optional(read(value)) : std::nullopt;
  }
  Reg getMbarrier(TypedValue<nvgpu::MBarrierGroupType> group, Value index);
  template <typename Op>
  Reg getMbarrier(Op op) {
    return getMbarrier(op.getBarriers(), op.getMbarId());
  }
  /// Returns the address of the first element of `memref`.
  Reg getTileAddress(TypedValue<MemRefType> memref);
  /// Returns the mode that NVVM calls `name`, or reports it.
  TensorCopy::Mode getTensorMode(StringRef name);

  void decode(nvgpu::DeviceAsyncCopyOp op);
  void decode(nvgpu::DeviceAsyncCreateGroupOp) {
    emitCommitGroup(decoder, CopyGroupKind::Thread);
  }
  void decode(nvgpu::DeviceAsyncWaitOp op) {
    emitWaitGroup(decoder, CopyGroupKind::Thread,
                  decoder.getConstant(i32, op.getNumGroups().value_or(0)));
  }
  void decode(nvgpu::MBarrierCreateOp op) {
    uint64_t count = op.getBarriers().getType().getNumBarriers();
    result = decoder.addVariable(
        {"an mbarrier group", MemorySpace::Workgroup, 8 * count, {}});
  }
  void decode(nvgpu::MBarrierGetOp op) {
    result = decoder.emitResize(getMbarrier(op),
                                decoder.getScalarType(op.getType()));
  }
  void decode(nvgpu::MBarrierInitOp op) {
    emitMbarrierInit(decoder, getMbarrier(op), read(op.getCount()));
  }
  void decode(nvgpu::MBarrierArriveOp op) {
    result = emitMbarrierArrive(decoder, {getMbarrier(op)});
  }
  void decode(nvgpu::MBarrierArriveNoCompleteOp op) {
    result = emitMbarrierArrive(decoder, {.address = getMbarrier(op),
                                          .count = read(op.getCount()),
                                          .isNoComplete = true});
  }
  void decode(nvgpu::MBarrierArriveExpectTxOp op) {
    emitMbarrierArrive(decoder, {.address = getMbarrier(op),
                                 .expectedBytes = read(op.getTxcount())});
  }
  void decode(nvgpu::MBarrierTestWaitOp op) {
    result = emitMbarrierTest(
        decoder, {getMbarrier(op), read(op.getToken()), /*isParity=*/false});
  }
  void decode(nvgpu::MBarrierTryWaitParityOp op) {
    emitMbarrierWait(decoder, {getMbarrier(op), read(op.getPhaseParity()),
                               /*isParity=*/true});
  }
  void decode(nvgpu::TmaAsyncLoadOp op) {
    emitTensorCopy(decoder,
                   {read(op.getTensorMapDescriptor()),
                    getTileAddress(op.getDst()),
                    decoder.getRegisters(op.getCoordinates()),
                    {getMbarrier(op), readOptional(op.getMulticastMask())}});
  }
  void decode(nvgpu::TmaAsyncStoreOp op) {
    emitTensorCopy(decoder, {read(op.getTensorMapDescriptor()),
                             getTileAddress(op.getSrc()),
                             decoder.getRegisters(op.getCoordinates())});
  }
  void decode(nvgpu::TmaFenceOp op) {
    emitTensorMapAcquire(decoder, read(op.getTensorMapDescriptor()));
  }

  void decode(NVVM::MBarrierInitOp op) {
    emitMbarrierInit(decoder, read(op.getAddr()), read(op.getCount()));
  }
  void decode(NVVM::MBarrierInvalOp op) {
    emitMbarrierInvalidate(decoder, read(op.getAddr()));
  }
  template <typename Op>
    requires llvm::is_one_of<Op, NVVM::MBarrierExpectTxOp,
                             NVVM::MBarrierCompleteTxOp>::value
  void decode(Op op) {
    emitTransactionUpdate(decoder, read(op.getAddr()), read(op.getTxcount()),
                          std::is_same_v<Op, NVVM::MBarrierCompleteTxOp>);
  }
  template <typename Op>
    requires llvm::is_one_of<
        Op, NVVM::MBarrierArriveOp, NVVM::MBarrierArriveDropOp,
        NVVM::MBarrierArriveNocompleteOp, NVVM::MBarrierArriveDropNocompleteOp,
        NVVM::MBarrierArriveExpectTxOp,
        NVVM::MBarrierArriveDropExpectTxOp>::value
  void decode(Op op) {
    StringRef name = Op::getOperationName();
    MbarrierArrival arrival = {.address = read(op.getAddr()),
                               .isDrop = name.contains("arrive_drop"),
                               .isNoComplete = name.contains("nocomplete")};
    if constexpr (requires { op.getTxcount(); })
      arrival.expectedBytes = read(op.getTxcount());
    else
      arrival.count = readOptional(op.getCount());
    if constexpr (requires { op.getScope(); }) {
      arrival.isRelaxed = op.getRelaxed();
      arrival.hasClusterScope = op.getScope() != NVVM::MemScopeKind::CTA;
    }
    result = emitMbarrierArrive(decoder, arrival);
  }
  template <typename Op>
    requires llvm::is_one_of<Op, NVVM::MBarrierTestWaitOp,
                             NVVM::MBarrierTryWaitOp>::value
  void decode(Op op) {
    Reg phase = read(op.getStateOrPhase());
    result = emitMbarrierTest(decoder,
                              {read(op.getAddr()), phase, phase.type == i32});
  }
  void decode(NVVM::MBarrierTryWaitParityOp op) {
    emitMbarrierWait(
        decoder, {read(op.getAddr()), read(op.getPhase()), /*isParity=*/true});
  }
  void decode(NVVM::CpAsyncOp op) {
    emitThreadCopy(decoder, {read(op.getDst()), read(op.getSrc()), op.getSize(),
                             readOptional(op.getCpSize())});
  }
  void decode(NVVM::CpAsyncCommitGroupOp) {
    emitCommitGroup(decoder, CopyGroupKind::Thread);
  }
  void decode(NVVM::CpAsyncWaitGroupOp op) {
    emitWaitGroup(decoder, CopyGroupKind::Thread,
                  decoder.getConstant(i32, op.getN()));
  }
  void decode(NVVM::CpAsyncMBarrierArriveOp op) {
    emitCopyArrival(decoder, read(op.getAddr()), !op.getNoinc());
  }
  void decode(NVVM::CpAsyncBulkCommitGroupOp) {
    emitCommitGroup(decoder, CopyGroupKind::Bulk);
  }
  void decode(NVVM::CpAsyncBulkWaitGroupOp op) {
    emitWaitGroup(decoder, CopyGroupKind::Bulk,
                  decoder.getConstant(i32, op.getGroup()),
                  op.getRead().value_or(false));
  }
  void decode(NVVM::CpAsyncBulkGlobalToSharedClusterOp op) {
    emitBulkCopy(decoder,
                 {read(op.getDstMem()),
                  read(op.getSrcMem()),
                  read(op.getSize()),
                  MemorySpace::Global,
                  {read(op.getMbar()), readOptional(op.getMulticastMask())}});
  }
  void decode(NVVM::CpAsyncBulkSharedCTAToSharedClusterOp op) {
    emitBulkCopy(decoder, {read(op.getDstMem()), read(op.getSrcMem()),
                           read(op.getSize()), MemorySpace::Workgroup,
                           TransferCompletion{read(op.getMbar())}});
  }
  void decode(NVVM::CpAsyncBulkSharedCTAToGlobalOp op) {
    emitBulkCopy(decoder, {.destination = read(op.getDstMem()),
                           .source = read(op.getSrcMem()),
                           .size = read(op.getSize()),
                           .sourceSpace = MemorySpace::Workgroup,
                           .byteMask = readOptional(op.getByteMask())});
  }
  void decode(NVVM::CpAsyncBulkPrefetchOp op) {
    emitBulkPrefetch(decoder, read(op.getSrcMem()), read(op.getSize()));
  }
  void decode(NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp op);
  template <typename Op>
    requires llvm::is_one_of<Op, NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp,
                             NVVM::CpAsyncBulkTensorReduceOp>::value
  void decode(Op op) {
    TensorCopy copy = {.tensorMap = read(op.getTmaDescriptor()),
                       .tile = read(op.getSrcMem()),
                       .coordinates = decoder.getRegisters(op.getCoordinates()),
                       .mode = getTensorMode(stringifyEnum(op.getMode()))};
    if constexpr (requires { op.getRedKind(); })
      copy.reduction = stringifyEnum(op.getRedKind()).str();
    emitTensorCopy(decoder, copy);
  }
  void decode(NVVM::BulkStoreOp op) {
    emitBulkZeroFill(decoder, read(op.getAddr()), read(op.getSize()));
  }
  void decode(NVVM::FenceProxyOp op) {
    emitSpecialFence(decoder,
                     ("fence.proxy." + stringifyEnum(op.getKind())).str());
  }
  void decode(NVVM::FenceProxyAcquireOp op) {
    emitTensorMapAcquire(decoder, read(op.getAddr()));
  }
  void decode(NVVM::FenceMbarrierInitOp) {
    emitSpecialFence(decoder, "fence.mbarrier_init");
  }
  template <typename Op>
    requires llvm::is_one_of<Op, NVVM::FenceSyncRestrictOp,
                             NVVM::FenceProxySyncRestrictOp>::value
  void decode(Op op) {
    const char *kind =
        std::is_same_v<Op, NVVM::FenceSyncRestrictOp> ? "" : "proxy.async.";
    emitSpecialFence(decoder, (Twine("fence.") + kind + "sync_restrict." +
                               stringifyEnum(op.getOrder()))
                                  .str());
  }

  Decoder &decoder;
  std::optional<Reg> result;
};
} // namespace

void AsyncOpDecoder::emitPredicated(Value predicate,
                                    function_ref<void()> body) {
  decoder.emitIf(predicate ? read(predicate) : decoder.getConstant(i1, 1), [&] {
    body();
    return Regs();
  });
  if (decoder.op->getNumResults())
    decoder.bindResults(result ? *result : decoder.getIndexConstant(0));
}

Reg AsyncOpDecoder::getMbarrier(TypedValue<nvgpu::MBarrierGroupType> group,
                                Value index) {
  return decoder.emitPointerAdd(read(group), read(index), i64.getBytes());
}

Reg AsyncOpDecoder::getTileAddress(TypedValue<MemRefType> memref) {
  MemRefRegisters view(decoder.getRegisters(memref));
  return decoder.emitPointerAdd(
      view.base, view.offset,
      decoder.getLayout(memref.getType().getElementType()).size);
}

TensorCopy::Mode AsyncOpDecoder::getTensorMode(StringRef name) {
  if (name.starts_with("im2col_"))
    decoder.reportUnsupported("a tensor copy in the mode '" + name + "'");
  return name == "tile"             ? TensorCopy::Mode::Tile
         : name.starts_with("tile") ? TensorCopy::Mode::FourRows
                                    : TensorCopy::Mode::Im2col;
}

void AsyncOpDecoder::decode(nvgpu::DeviceAsyncCopyOp op) {
  uint64_t elementBytes =
      decoder.getLayout(op.getDst().getType().getElementType()).size;
  // The source indices may be out of bounds if no element is read.
  ThreadCopy copy = {
      emitElementAddress(decoder, op.getDst(),
                         decoder.getRegisters(op.getDstIndices())),
      emitElementAddress(decoder, op.getSrc(),
                         decoder.getRegisters(op.getSrcIndices()),
                         /*numChecked=*/op.getSrcElements() ? 0 : ~0U),
      op.getDstElements().getZExtValue() * elementBytes};
  if (op.getSrcElements())
    copy.sourceSize =
        decoder.emitPrimitive("mul", read(op.getSrcElements()), elementBytes);
  emitThreadCopy(decoder, copy);
}

void AsyncOpDecoder::decode(NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp op) {
  if (op.getGroup() == NVVM::CTAGroupKind::CTA_2)
    decoder.reportUnsupported("a tensor copy with the CTA group 'cta_2'");
  emitTensorCopy(decoder,
                 {read(op.getTmaDescriptor()),
                  read(op.getDstMem()),
                  decoder.getRegisters(op.getCoordinates()),
                  {read(op.getMbar()), readOptional(op.getMulticastMask())},
                  getTensorMode(stringifyEnum(op.getMode())),
                  decoder.getRegisters(op.getIm2colOffsets())});
}

static bool decodeAsyncNVGPUOp(Decoder &decoder) {
  using namespace nvgpu;
  if (isa<TmaCreateDescriptorOp>(decoder.op))
    return decodeTensorMapCreation(decoder);
  return isa<TmaPrefetchOp>(decoder.op) ||
         AsyncOpDecoder(decoder)
             .decodeAnyOf<DeviceAsyncCopyOp, DeviceAsyncCreateGroupOp,
                          DeviceAsyncWaitOp, MBarrierCreateOp, MBarrierGetOp,
                          MBarrierInitOp, MBarrierArriveOp,
                          MBarrierArriveNoCompleteOp, MBarrierArriveExpectTxOp,
                          MBarrierTestWaitOp, MBarrierTryWaitParityOp,
                          TmaAsyncLoadOp, TmaAsyncStoreOp, TmaFenceOp>();
}

static bool decodeAsyncNVVMOp(Decoder &decoder) {
  using namespace NVVM;
  return isa<CpAsyncBulkTensorPrefetchOp, FenceProxyReleaseOp>(decoder.op) ||
         AsyncOpDecoder(decoder)
             .decodeAnyOf<
                 MBarrierInitOp, MBarrierInvalOp, MBarrierExpectTxOp,
                 MBarrierCompleteTxOp, MBarrierArriveOp, MBarrierArriveDropOp,
                 MBarrierArriveNocompleteOp, MBarrierArriveDropNocompleteOp,
                 MBarrierArriveExpectTxOp, MBarrierArriveDropExpectTxOp,
                 MBarrierTestWaitOp, MBarrierTryWaitOp, MBarrierTryWaitParityOp,
                 CpAsyncOp, CpAsyncCommitGroupOp, CpAsyncWaitGroupOp,
                 CpAsyncMBarrierArriveOp, CpAsyncBulkCommitGroupOp,
                 CpAsyncBulkWaitGroupOp, CpAsyncBulkGlobalToSharedClusterOp,
                 CpAsyncBulkSharedCTAToSharedClusterOp,
                 CpAsyncBulkSharedCTAToGlobalOp, CpAsyncBulkPrefetchOp,
                 CpAsyncBulkTensorGlobalToSharedClusterOp,
                 CpAsyncBulkTensorSharedCTAToGlobalOp,
                 CpAsyncBulkTensorReduceOp, BulkStoreOp, FenceProxyOp,
                 FenceProxyAcquireOp, FenceMbarrierInitOp, FenceSyncRestrictOp,
                 FenceProxySyncRestrictOp>();
}

bool interpreter::decodeAsyncOp(Decoder &decoder) {
  StringRef dialect = decoder.op->getName().getDialectNamespace();
  if (dialect == "nvgpu")
    return decodeAsyncNVGPUOp(decoder);
  if (dialect == "nvvm")
    return decodeAsyncNVVMOp(decoder);
  return decodeLDSLoadOp(decoder);
}
