//===- LLVMAccesses.cpp - Decodes LLVM's memory accesses ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decodes addresses, loads, stores, atomics and fences, with their ordering,
// scope and alignment. The constant part of an address that only loads and
// stores use becomes their offset, and needs no instruction:
//
//   %p = llvm.getelementptr %tile[%i, 3] : ..., !llvm.array<16 x f32>
//   %x = llvm.load %p                    // load (%tile + 64 * %i) + 12

#include "../Machine/LostUpdates.h"
#include "Collectives.h"
#include "Elementwise.h"
#include "MemoryAccesses.h"
#include "Unsupported.h"
#include "VolatileAccesses.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// NVPTX, AMDGPU and SPIR agree on this number.
static constexpr unsigned globalAddressSpace =
    llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL;

namespace {
struct LLVMAccessState {
  /// The constant that must be added to the register of each of these values.
  DenseMap<Value, uint64_t> foldedOffsets;
  std::optional<bool> isClangCuda;
};
} // namespace

Type interpreter::getMemberType(Type type, uint64_t index) {
  if (auto structType = dyn_cast<LLVM::LLVMStructType>(type))
    return structType.getBody()[index];
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return array.getElementType();
  return getElementTypeOrSelf(type);
}

/// Adds the variable indices of the current op, a `getelementptr`, to `bases`.
/// Returns the offset of its constant indices.
static uint64_t emitVariableGEPOffsets(Decoder &decoder, Regs &bases) {
  auto op = cast<LLVM::GEPOp>(decoder.op);
  if (auto vector = dyn_cast<VectorType>(op.getType()))
    bases.resize(vector.getNumElements(), bases.front());
  Type type;
  uint64_t offset = 0;
  for (auto index : op.getIndices()) {
    auto constantIndex = dyn_cast<IntegerAttr>(index);
    if (isa_and_present<LLVM::LLVMStructType>(type)) {
      offset += decoder.getLayout(type).memberOffsets[constantIndex.getInt()];
      type = getMemberType(type, constantIndex.getInt());
      continue;
    }
    type = type ? getMemberType(type, 0) : op.getElemType();
    uint64_t size = decoder.getLayout(type).size;
    if (decoder.hasFailed)
      return 0;
    if (constantIndex) {
      offset += constantIndex.getInt() * size;
      continue;
    }
    Regs counts = decoder.getRegisters(cast<Value>(index));
    if (std::optional<uint64_t> count = decoder.getConstantBits(counts.front());
        count && counts.size() == 1) {
      offset += llvm::SignExtend64(*count, counts.front().type.bits) * size;
      continue;
    }
    for (auto [i, base] : llvm::enumerate(bases))
      base = decoder.emitPointerAdd(base, counts[i % counts.size()], size);
  }
  return offset;
}

Regs interpreter::emitGEPOffsets(Decoder &decoder, ArrayRef<Reg> starts) {
  Regs bases(starts);
  uint64_t offset = emitVariableGEPOffsets(decoder, bases);
  for (Reg &base : bases)
    base = decoder.emitPointerAdd(base, decoder.getIndexConstant(offset));
  return bases;
}

static bool isLoadOrStoreAddress(OpOperand &use) {
  return isa<LLVM::LoadOp>(use.getOwner()) ||
         (isa<LLVM::StoreOp>(use.getOwner()) && use.getOperandNumber() == 1);
}

bool interpreter::decodeGEP(Decoder &decoder) {
  auto op = cast<LLVM::GEPOp>(decoder.op);
  Regs bases = decoder.getRegisters(op.getBase());
  if (decoder.program.options.isObservable ||
      !llvm::all_of(op->getUses(), isLoadOrStoreAddress))
    return decoder.bindResults(emitGEPOffsets(decoder, bases));
  uint64_t offset = emitVariableGEPOffsets(decoder, bases);
  decoder.getState<LLVMAccessState>().foldedOffsets[op] = offset;
  return decoder.bindResults(bases);
}

static MemoryOrder convertOrdering(LLVM::AtomicOrdering ordering) {
  using enum LLVM::AtomicOrdering;
  switch (ordering) {
  case not_atomic:
    return MemoryOrder::Plain;
  case unordered:
  case monotonic:
    return MemoryOrder::Relaxed;
  case acquire:
    return MemoryOrder::Acquire;
  case release:
    return MemoryOrder::Release;
  case acq_rel:
  case seq_cst:
    return MemoryOrder::AcquireRelease;
  }
  llvm_unreachable("unknown atomic ordering");
}

/// Returns the scope that the current op's `syncscope` names on NVPTX, AMDGPU
/// or SPIR-V.
static MemoryScope decodeSyncScope(Decoder &decoder) {
  auto attr = decoder.op->getAttrOfType<StringAttr>("syncscope");
  StringRef name = attr ? attr.getValue() : "";
  name.consume_back("one-as");
  name.consume_back("-");
  auto scope =
      llvm::StringSwitch<std::optional<MemoryScope>>(name)
          .Case("singlethread", MemoryScope::Thread)
          .Cases({"wavefront", "subgroup"}, MemoryScope::Subgroup)
          .Cases({"workgroup", "block"}, MemoryScope::Workgroup)
          .Case("cluster", MemoryScope::Cluster)
          .Cases({"", "agent", "device", "system"}, MemoryScope::Device)
          .Default(std::nullopt);
  if (!scope)
    reportUnsupportedAttribute(decoder, "syncscope");
  return scope.value_or(MemoryScope::Device);
}

/// Returns whether the current op, a `seq_cst` update, may be one of CUDA's
/// atomic functions. They order nothing, although clang 22 emits them so.
static bool mayBeCudaAtomicFunction(Decoder &decoder) {
  std::optional<bool> &isClangCuda =
      decoder.getState<LLVMAccessState>().isClangCuda;
  if (!isClangCuda) {
    isClangCuda = false;
    // Clang sets this flag for CUDA alone.
    if (auto module = decoder.op->getParentOfType<ModuleOp>())
      for (auto flags : module.getOps<LLVM::ModuleFlagsOp>())
        for (auto flag : flags.getFlags().getAsRange<LLVM::ModuleFlagAttr>())
          *isClangCuda |= flag.getKey() == "nvvm-reflect-ftz";
  }
  if (!*isClangCuda || decoder.op->hasAttr("syncscope"))
    return false;
  // Only a line table distinguishes `__atomic_fetch_add(..., SEQ_CST)`.
  auto location = decoder.op->getLoc()->findInstanceOf<FileLineColLoc>();
  if (!location || !location.getLine())
    return true;
  StringRef file = location.getFilename();
  return file.contains("__clang_cuda_") || file.ends_with(".ll");
}

static AccessOptions decodeAccessOptions(Decoder &decoder,
                                         LLVM::AtomicOrdering ordering,
                                         bool isVolatile) {
  MemoryOrder order = convertOrdering(ordering);
  // PTX, unlike C, defines a volatile store as a relaxed one.
  if (order == MemoryOrder::Plain && isVolatile &&
      !isCacheGlobalDataAccess(decoder))
    order = isa<LLVM::StoreOp>(decoder.op) &&
                    decoder.op->hasAttr(ptx::mnemonicAttrName)
                ? MemoryOrder::Relaxed
                : MemoryOrder::Volatile;
  if (ordering == LLVM::AtomicOrdering::seq_cst &&
      !isa<LLVM::LoadOp, LLVM::StoreOp>(decoder.op) &&
      mayBeCudaAtomicFunction(decoder))
    order = MemoryOrder::Acquire;
  Value address = decoder.op->getOperand(isa<LLVM::StoreOp>(decoder.op));
  return {order, decodeSyncScope(decoder), getStatedAlignment(decoder),
          cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace() ==
              globalAddressSpace};
}

/// Returns whether `value`, through at most `depth` casts, masks and branches,
/// has a use that satisfies `predicate`.
static bool reachesUse(Value value, function_ref<bool(OpOperand &)> predicate,
                       unsigned depth = 4) {
  auto checkUse = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (predicate(use))
      return true;
    if (isa<LLVM::BitcastOp, LLVM::TruncOp, LLVM::ZExtOp, LLVM::SExtOp,
            LLVM::AndOp>(user))
      return reachesUse(user->getResult(0), predicate, depth - 1);
    auto branch = dyn_cast<BranchOpInterface>(user);
    std::optional<BlockArgument> argument;
    if (branch)
      argument = branch.getSuccessorBlockArgument(use.getOperandNumber());
    return argument && reachesUse(*argument, predicate, depth - 1);
  };
  return depth && llvm::any_of(value.getUses(), checkUse);
}

static bool isExpectedSwapValue(OpOperand &use) {
  return isa<LLVM::AtomicCmpXchgOp>(use.getOwner()) &&
         use.getOperandNumber() == 1;
}

static bool isIntegerTest(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto comparison = dyn_cast<LLVM::ICmpOp>(user))
    return !isVolatileMinMax(comparison);
  return isa<LLVM::CondBrOp, LLVM::SwitchOp>(user) && !use.getOperandNumber();
}

static bool decodeLLVMLoad(Decoder &decoder, LLVM::LoadOp op, uint64_t offset) {
  AccessOptions options =
      decodeAccessOptions(decoder, op.getOrdering(), op.getVolatile_());
  // LLVM expands an atomic update to a plain load and a loop around `cmpxchg`,
  // which corrects a stale value.
  if (options.order == MemoryOrder::Plain &&
      reachesUse(op, isExpectedSwapValue))
    options.order = MemoryOrder::Relaxed;
  Reg address = decoder.getScalarRegister(op.getAddr());
  const TypeLayout &layout = decoder.getLayout(op.getType());
  if (options.order == MemoryOrder::Volatile) {
    options.isCompared = reachesUse(op, isIntegerTest);
    if (isVolatileAccumulation(op))
      decoder.emit(
          [=, size = layout.size](Machine &machine, ThreadRange threads) {
            checkLostUpdates(machine, threads, machine[address], offset, size);
          });
  }
  return decoder.bindResults(
      decoder.emitLoad(address, layout, options, offset));
}

static bool decodeLLVMCompareAndSwap(Decoder &decoder,
                                     LLVM::AtomicCmpXchgOp op) {
  Regs expected = decoder.getRegisters(op.getCmp());
  Regs results = emitWideCompareAndSwap(
      decoder, decoder.getScalarRegister(op.getPtr()), expected,
      decoder.getRegisters(op.getVal()),
      decodeAccessOptions(decoder, op.getSuccessOrdering(), false));
  Reg isEqual = decoder.emitPrimitive("eq", {results[0], expected[0]});
  for (size_t i = 1; i < expected.size(); ++i)
    isEqual = decoder.emitPrimitive(
        "and",
        {isEqual, decoder.emitPrimitive("eq", {results[i], expected[i]})});
  results.push_back(isEqual);
  return decoder.bindResults(results);
}

static bool decodeLLVMFence(Decoder &decoder, LLVM::FenceOp op) {
  MemoryScope scope = decodeSyncScope(decoder);
  // AMDGPU's memory model relaxation annotations restrict a fence to the
  // address spaces that they name.
  SpaceMask spaces = SpaceMask::All;
  if (Attribute annotations = op->getAttr("llvm.mmra")) {
    std::string text = debugString(annotations);
    bool hasLocal = StringRef(text).contains("\"local\"");
    bool hasGlobal = StringRef(text).contains("\"global\"");
    if (hasLocal != hasGlobal)
      spaces = hasLocal ? SpaceMask::Workgroup : SpaceMask::Global;
  }
  decoder.emitFence(convertOrdering(op.getOrdering()), scope, spaces);
  // An AMD wave executes in lockstep, so this fence orders its lanes' accesses.
  if (scope == MemoryScope::Subgroup)
    emitBarrier(decoder, {.isTraced = false});
  return true;
}

/// Emits a trap for an atomic update of a private object through a generic
/// address. LLVM allows that, but PTX's `atom` and `red` do not.
static void emitPTXAtomicSpaceCheck(Decoder &decoder) {
  if (!isa<LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>(decoder.op) ||
      !decoder.op->hasAttr(ptx::mnemonicAttrName))
    return;
  Value address = decoder.op->getOperand(0);
  if (cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace())
    return;
  Reg isPrivate = emitAddressSpaceTest(
      decoder, decoder.getScalarRegister(address), MemorySpace::Private);
  decoder.emitAssert(decoder.emitPrimitive("not", isPrivate),
                     "'" + getDisplayName(decoder.op) +
                         "' accesses local memory, which has no atomics");
}

bool interpreter::decodeLLVMAccess(Decoder &decoder) {
  using namespace LLVM;
  emitPTXAtomicSpaceCheck(decoder);
  auto getOffset = [&](Value address) {
    return decoder.getState<LLVMAccessState>().foldedOffsets.lookup(address);
  };
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](LoadOp op) {
        return decodeLLVMLoad(decoder, op, getOffset(op.getAddr()));
      })
      .Case([&](StoreOp op) {
        decoder.emitStore(
            decoder.getScalarRegister(op.getAddr()),
            decoder.getRegisters(op.getValue()),
            decoder.getLayout(op.getValue().getType()),
            decodeAccessOptions(decoder, op.getOrdering(), op.getVolatile_()),
            getOffset(op.getAddr()));
        return true;
      })
      .Case([&](AtomicRMWOp op) {
        Regs value = decoder.getRegisters(op.getVal());
        if (isWideInteger(op.getType()) && op.getBinOp() != AtomicBinOp::xchg)
          return reportUnsupportedType(decoder, op.getType());
        StringRef name =
            getPrimitiveName(stringifyEnum(op.getBinOp()),
                             value[0].type.kind == ScalarType::Float);
        if (name.empty())
          return reportUnsupportedAttribute(decoder, "bin_op");
        return decoder.bindResults(decoder.emitAtomicRMW(
            decoder.getScalarRegister(op.getPtr()), name, value,
            decodeAccessOptions(decoder, op.getOrdering(), false)));
      })
      .Case([&](AtomicCmpXchgOp op) {
        return decodeLLVMCompareAndSwap(decoder, op);
      })
      .Case([&](FenceOp op) { return decodeLLVMFence(decoder, op); })
      .Default(false);
}
