//===- LLVM.cpp - Decodes the LLVM dialect --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Elementwise.h"
#include "MemoryAccesses.h"
#include "Unsupported.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns whether `type` is an AMD buffer pointer. NVPTX has an ordinary
/// pointer in one of these address spaces.
static bool isBufferPointer(Decoder &decoder, Type type) {
  auto address = dyn_cast<LLVM::LLVMPointerType>(getElementTypeOrSelf(type));
  return address &&
         (address.getAddressSpace() == fatPointerSpace ||
          address.getAddressSpace() == descriptorSpace) &&
         decoder.getLayout(address).scalars.size() > 1;
}

/// Returns the number of scalars that precede the member at `path` in `type`.
static size_t getMemberScalarOffset(Decoder &decoder, Type type,
                                    ArrayRef<int64_t> path) {
  size_t first = 0;
  for (int64_t index : path) {
    if (auto structType = dyn_cast<LLVM::LLVMStructType>(type))
      for (Type earlier : structType.getBody().take_front(index))
        first += decoder.getLayout(earlier).scalars.size();
    else
      first += index * decoder.getLayout(getMemberType(type, 0)).scalars.size();
    type = getMemberType(type, index);
  }
  return first;
}

/// Emits the alignment checks of the current op, a masked access. Each address
/// is checked if the mask enables one of its elements.
static void emitMaskedAlignmentChecks(Decoder &decoder) {
  uint32_t alignment = getStatedAlignment(decoder);
  if (alignment <= 1)
    return;
  // A store has its value before the address and the mask.
  unsigned addressIndex = decoder.op->getNumResults() == 0;
  Regs addresses = decoder.getRegisters(decoder.op->getOperand(addressIndex));
  Regs mask = decoder.getRegisters(decoder.op->getOperand(addressIndex + 1));
  if (addresses.size() == 1)
    mask = {emitHorizontalReduction(decoder, "or", mask)};
  for (auto [address, isEnabled] : llvm::zip(addresses, mask)) {
    decoder.emitIf(isEnabled, [&] {
      emitAlignmentCheck(decoder, address, alignment);
      return Regs();
    });
  }
}

static bool decodeIntrinsicOp(Decoder &decoder) {
  if (isa<LLVM::MaskedLoadOp, LLVM::MaskedStoreOp, LLVM::masked_gather,
          LLVM::masked_scatter>(decoder.op))
    emitMaskedAlignmentChecks(decoder);
  StringRef name = decoder.op->getName().getStringRef();
  if (!name.consume_front("llvm.intr."))
    return false;
  return decodeIntrinsic(
      decoder, createIntrinsicCall(decoder, name, decoder.op->getOperands()));
}

bool interpreter::decodeLLVM(Decoder &decoder) {
  using namespace LLVM;
  Operation *current = decoder.op;
  emitUndefinedArgumentChecks(decoder);
  if (isa<GEPOp, AddrSpaceCastOp, AtomicRMWOp, AtomicCmpXchgOp, LoadOp,
          StoreOp>(current) &&
      isBufferPointer(decoder,
                      current->getOperand(isa<StoreOp>(current)).getType()))
    return decodeFatPointerUse(decoder);
  // A buffer descriptor converts to and from its 128 bits.
  if (isa<PtrToIntOp, IntToPtrOp>(current) &&
      (isBufferPointer(decoder, current->getOperand(0).getType()) ||
       isBufferPointer(decoder, current->getResult(0).getType()))) {
    const TypeLayout &from =
                         decoder.getLayout(current->getOperand(0).getType()),
                     &to = decoder.getLayout(current->getResult(0).getType());
    if (from.size != 16 || to.size != 16)
      return reportUnsupportedTypes(decoder, current->getOperand(0).getType(),
                                    current->getResult(0).getType());
    return decoder.bindResults(decoder.emitBitcast(
        decoder.getRegisters(current->getOperand(0)), to.scalars));
  }
  return TypeSwitch<Operation *, bool>(current)
      .Case([&](GEPOp) { return decodeGEP(decoder); })
      .Case<LoadOp, StoreOp, AtomicRMWOp, AtomicCmpXchgOp, FenceOp>(
          [&](auto) { return decodeLLVMAccess(decoder); })
      .Case([&](AllocaOp op) {
        Reg size = decoder.emitPrimitive(
            "mul", decoder.getScalarRegister(op.getArraySize()).as(i64),
            decoder.getLayout(op.getElemType()).size);
        // An execution in a loop needs an object of its own if a later
        // iteration can receive the address of this one.
        bool needsNewObject =
            !op->getBlock()->isEntryBlock() &&
            llvm::any_of(op->getUses(), [](OpOperand &use) {
              return !isa<LoadOp, GEPOp, InsertValueOp>(use.getOwner()) &&
                     !(isa<StoreOp>(use.getOwner()) && use.getOperandNumber());
            });
        return decoder.bindResults(decoder.emitPrivateAllocation(
            size, /*isPoison=*/false, needsNewObject));
      })
      .Case([&](AddressOfOp op) {
        GlobalOp global = op.getGlobal(decoder.symbols);
        if (!global)
          return decoder.bindResults(
              getFunctionAddress(decoder, op.getFunction(decoder.symbols)));
        return decoder.bindResults(getGlobalAddress(decoder, global));
      })
      // An object has the same address in every address space.
      .Case([&](AddrSpaceCastOp op) {
        if (isBufferPointer(decoder, op.getType()))
          return reportUnsupportedTypes(decoder, op.getArg().getType(),
                                        op.getType());
        return decoder.bindResults(decoder.getRegisters(op.getArg()));
      })
      .Case([&](FreezeOp op) {
        Regs regs = decoder.getRegisters(op.getVal());
        for (Reg &reg : regs)
          reg = decoder.emitFreeze(reg);
        return decoder.bindResults(regs);
      })
      .Case([&](ExtractValueOp op) {
        Regs regs = decoder.getRegisters(op.getContainer());
        return decoder.bindResults(
            ArrayRef(regs).drop_front(getMemberScalarOffset(
                decoder, op.getContainer().getType(), op.getPosition())));
      })
      .Case([&](InsertValueOp op) {
        Regs regs = decoder.getRegisters(op.getContainer());
        llvm::copy(decoder.getRegisters(op.getValue()),
                   regs.begin() + getMemberScalarOffset(decoder, op.getType(),
                                                        op.getPosition()));
        return decoder.bindResults(regs);
      })
      .Case([&](ExtractElementOp op) {
        return decoder.bindResults(
            emitExtractElement(decoder, decoder.getRegisters(op.getVector()),
                               decoder.getLayout(op.getType()).scalars.size(),
                               decoder.getScalarRegister(op.getPosition())));
      })
      .Case([&](InsertElementOp op) {
        return decoder.bindResults(
            emitInsertElement(decoder, decoder.getRegisters(op.getVector()),
                              decoder.getRegisters(op.getValue()),
                              decoder.getScalarRegister(op.getPosition())));
      })
      .Case([&](ShuffleVectorOp op) {
        return decodeVectorShuffle(decoder, SmallVector<int64_t>(op.getMask()));
      })
      .Case([&](CallOp op) {
        if (!op.getCallee())
          return decodeIndirectCall(decoder);
        return decodeCall(decoder, op.getCalleeAttr(), op.getArgOperands());
      })
      .Case([&](CallIntrinsicOp op) {
        StringRef name = op.getIntrin();
        name.consume_front("llvm.");
        return decodeIntrinsic(
            decoder, createIntrinsicCall(decoder, name, op.getArgs()));
      })
      .Case([&](InlineAsmOp) { return decodeAssembly(decoder); })
      .Default([&](Operation *) { return decodeIntrinsicOp(decoder); });
}
