//===- Fences.cpp - NVIDIA's proxy fences and restricted fences -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Fences.h"
#include "TensorMapOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Emits a `fence.proxy.async` for the generic writes to `spaces`.
static void emitAsyncProxyFence(Decoder &decoder, SpaceMask spaces) {
  ++decoder.numEffects;
  decoder.emit([spaces](Machine &machine, ThreadRange threads) {
    machine.memory.fenceProxy(threads, spaces);
  });
}

bool interpreter::emitSpecialFence(Decoder &decoder, StringRef name,
                                   std::optional<Reg> tensorMap) {
  bool isRestricted =
      name.contains("sync_restrict") || name.contains("mbarrier_init");
  if (isRestricted)
    decoder.emitFence(name.contains(".acquire") ? MemoryOrder::Acquire
                                                : MemoryOrder::Release,
                      MemoryScope::Cluster, SpaceMask::Workgroup);
  if (name.contains(".proxy.async")) {
    emitAsyncProxyFence(decoder, name.contains(".global") ? SpaceMask::Global
                                 : isRestricted || name.contains(".shared")
                                     ? SpaceMask::Workgroup
                                     : SpaceMask::All);
    return true;
  }
  if (tensorMap)
    emitTensorMapAcquire(decoder, *tensorMap);
  // An object has one virtual address, so an alias fence has no effect.
  return isRestricted || name.contains(".proxy.tensormap") ||
         (name.contains(".proxy.alias") && !name.contains("fabric"));
}
