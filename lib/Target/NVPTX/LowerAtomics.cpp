//===- LowerAtomics.cpp - Keeps the semantics of atomics ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end selects every native `atomicrmw` as a plain `atom`, which is
// relaxed and has device scope. So an update that states more becomes inline
// assembly:
//
//   atomicrmw add ptr addrspace(1) %p, i32 1 release
//     =>  call i32 asm sideeffect "atom.release.sys.global.add.u32 ..."
//
// `atom.add.f32` also flushes subnormals in global memory. That cannot change
// the sum if the addend is at least 2^-100 in magnitude (proved by
// test/Proof/atomic-addend.test), so only smaller addends take another path:
//
//   if (|addend| < 2^-100) {
//     old = load(p);
//     while (old + addend != old && !compare_exchange(p, old, old + addend));
//   } else {
//     old = atom.add.f32(p, addend);
//   }
//
// Adding zero therefore costs one load, and no atomic update.

#include "../CodeGen/CompareExchangeLoop.h"
#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

#include <optional>

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static constexpr double minUnflushedAddend = 0x1p-100;

static StringRef getAtomicScopeName(Instruction &access) {
  return *access.getContext().getSyncScopeName(*getAtomicSyncScopeID(&access));
}

/// Splits the block at `access`, which then runs if `condition` is false.
/// Returns a copy that runs if it is true, which is taken to be unlikely.
static Instruction *createUnlikelyVersion(Instruction &access,
                                          Value *condition) {
  Instruction *thenEnd = nullptr, *elseEnd = nullptr;
  SplitBlockAndInsertIfThenElse(
      condition, access.getIterator(), &thenEnd, &elseEnd,
      MDBuilder(access.getContext()).createUnlikelyBranchWeights());
  PHINode *result = IRBuilder<>(&access).CreatePHI(access.getType(), 2);
  access.replaceAllUsesWith(result);
  access.moveBefore(elseEnd->getIterator());
  Instruction *copy = access.clone();
  copy->insertBefore(thenEnd->getIterator());
  result->addIncoming(copy, copy->getParent());
  result->addIncoming(&access, access.getParent());
  return copy;
}

static void makeNonAtomic(Instruction &access) {
  if (auto *update = dyn_cast<AtomicRMWInst>(&access))
    lowerAtomicRMWInst(update);
  else
    lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(&access));
}

/// Replaces `update` with a loop around `cmpxchg`, whose ordering and scope the
/// back end keeps.
static void expandToCompareExchange(AtomicRMWInst &update) {
  AtomicOrdering ordering = update.getOrdering();
  mlir::gpusafe::CompareExchangeLoopOptions options;
  options.failureOrdering =
      AtomicCmpXchgInst::getStrongestFailureOrdering(ordering);
  options.isVolatile = update.isVolatile();
  options.hasSeparateLatch = true;
  // An update that releases must write, even if the value stays the same.
  options.exitsIfUnchanged = !isReleaseOrStronger(ordering) &&
                             !update.isVolatile() &&
                             update.getType()->isFloatTy();
  // With the early exit, the first load may be the only access.
  if (options.exitsIfUnchanged)
    options.initialOrdering = options.failureOrdering;
  // A torn value of more than 64 bits only makes the first `cmpxchg` fail.
  if (update.getDataLayout().getTypeSizeInBits(update.getType()) > 64)
    options.initialOrdering = AtomicOrdering::NotAtomic;
  expandToCompareExchangeLoop(update, options);
}

/// Returns the operation and type of the `atom` instruction for `update`, such
/// as "add.u32", or an empty string if there is none.
static std::string getAtomSuffix(AtomicRMWInst &update, unsigned smVersion) {
  Type *type = update.getType();
  uint64_t width = update.getDataLayout().getTypeSizeInBits(type);
  if (update.getOperation() == AtomicRMWInst::FAdd) {
    if (type->isHalfTy())
      return "add.noftz.f16";
    if (type->isBFloatTy() && smVersion >= 90)
      return "add.noftz.bf16";
    return type->isFloatTy() ? "add.f32" : type->isDoubleTy() ? "add.f64" : "";
  }
  StringRef prefix = StringSwitch<StringRef>(
                         AtomicRMWInst::getOperationName(update.getOperation()))
                         .Cases({"add", "sub"}, "add.u")
                         .Case("xchg", "exch.b")
                         .Case("and", "and.b")
                         .Case("or", "or.b")
                         .Case("xor", "xor.b")
                         .Case("min", "min.s")
                         .Case("max", "max.s")
                         .Case("umin", "min.u")
                         .Case("umax", "max.u")
                         .Case("uinc_wrap", width == 32 ? "inc.u" : "")
                         .Case("udec_wrap", width == 32 ? "dec.u" : "")
                         .Default("");
  if (prefix.empty() || (width != 32 && width != 64))
    return "";
  return (prefix + Twine(width)).str();
}

static void replaceWithAtomAssembly(AtomicRMWInst &update, StringRef suffix,
                                    unsigned space) {
  IRBuilder<> builder(&update);
  const DataLayout &layout = update.getDataLayout();
  AtomicOrdering ordering = update.getOrdering();
  if (ordering == AtomicOrdering::SequentiallyConsistent) {
    // The back end maps a seq_cst cmpxchg in the same way.
    builder.CreateFence(ordering, update.getSyncScopeID());
    ordering = AtomicOrdering::Acquire;
  }
  StringRef scope = StringSwitch<StringRef>(getAtomicScopeName(update))
                        .Case("block", "cta")
                        .Case("cluster", "cluster")
                        .Case("device", "gpu")
                        .Default("sys");
  StringRef spaceName = space == NVPTXAS::ADDRESS_SPACE_GLOBAL   ? ".global"
                        : space == NVPTXAS::ADDRESS_SPACE_SHARED ? ".shared"
                                                                 : "";
  Value *address = builder.CreateAddrSpaceCast(
      update.getPointerOperand(),
      builder.getPtrTy(spaceName.empty() ? 0 : space));
  Type *bitsType =
      builder.getIntNTy(layout.getTypeSizeInBits(update.getType()));
  Value *operand =
      builder.CreateBitOrPointerCast(update.getValOperand(), bitsType);
  if (update.getOperation() == AtomicRMWInst::Sub)
    operand = builder.CreateNeg(operand);

  auto getConstraint = [&](Type *type) {
    uint64_t width = layout.getTypeSizeInBits(type);
    return width == 16 ? "h" : width == 32 ? "r" : "l";
  };
  std::string text = formatv(
      "atom.{0}.{1}{2}.{3} $0, [$1], $2;",
      ordering == AtomicOrdering::Monotonic ? "relaxed" : toIRString(ordering),
      scope, spaceName, suffix);
  std::string constraints =
      formatv("={0},{1},{0},~{{memory}", getConstraint(bitsType),
              getConstraint(address->getType()));
  auto *type = FunctionType::get(bitsType, {address->getType(), bitsType},
                                 /*isVarArg=*/false);
  CallInst *call = builder.CreateCall(
      InlineAsm::get(type, text, constraints, /*hasSideEffects=*/true),
      {address, operand});
  mlir::gpusafe::replaceAndErase(
      update, builder.CreateBitOrPointerCast(call, update.getType()));
}

// WORKAROUND(nvptx-atomic-ordering, llvm/llvm-project#179553): atomicrmw loses
// its ordering and its scope.
static void keepOrderingAndScope(AtomicRMWInst &update, unsigned space,
                                 unsigned smVersion) {
  // No other device can reach shared memory.
  bool needsSystemScope = update.getSyncScopeID() == SyncScope::System &&
                          space != NVPTXAS::ADDRESS_SPACE_SHARED;
  if (update.getOrdering() == AtomicOrdering::Monotonic && !needsSystemScope)
    return;
  std::string suffix = getAtomSuffix(update, smVersion);
  if (suffix.empty())
    expandToCompareExchange(update);
  else
    replaceWithAtomAssembly(update, suffix, space);
}

// WORKAROUND(nvptx-atomic-add-flush, llvm/llvm-project#200732): atomicrmw fadd
// becomes atom.add.f32, which flushes subnormals in global memory.
static void keepSubnormalSums(AtomicRMWInst &update, unsigned space,
                              unsigned smVersion) {
  IRBuilder<> builder(&update);
  Value *addend = update.getValOperand();
  Value *magnitude = nullptr;
  if (auto *constant = dyn_cast<ConstantFP>(addend))
    magnitude = ConstantFP::get(addend->getType(), abs(constant->getValue()));
  else
    magnitude = builder.CreateUnaryIntrinsic(Intrinsic::fabs, addend);
  Value *isSmall = builder.CreateFCmpOLT(
      magnitude, ConstantFP::get(addend->getType(), minUnflushedAddend));
  if (isSmall == builder.getTrue())
    return expandToCompareExchange(update);
  if (isSmall != builder.getFalse())
    expandToCompareExchange(
        *cast<AtomicRMWInst>(createUnlikelyVersion(update, isSmall)));
  keepOrderingAndScope(update, space, smVersion);
}

// WORKAROUND(nvptx-atomic-scope, llvm/llvm-project#185883): the back end aborts
// on a scope that PTX lacks, although a wider scope is always right.
static void widenAtomicScope(Instruction &access, unsigned smVersion) {
  StringRef scope =
      StringSwitch<StringRef>(getAtomicScopeName(access))
          .Cases({"singlethread", "wavefront", "workgroup", "block"}, "block")
          .Case("cluster", smVersion >= 90 ? "cluster" : "device")
          .Cases({"agent", "device"}, "device")
          .Default("");
  setAtomicSyncScopeID(&access,
                       access.getContext().getOrInsertSyncScopeID(scope));
}

/// Returns whether the address of an alloca may reach an atomic that cannot be
/// traced back to it.
static bool hasEscapingAlloca(Module &module) {
  auto isEscape = [](Use *use) {
    auto *call = dyn_cast<CallBase>(use->getUser());
    Function *callee = call ? call->getCalledFunction() : nullptr;
    return (call && !(callee && callee->isDeclaration())) ||
           nvptx::isStoredValue(*use) ||
           isa<PtrToIntInst, AtomicRMWInst, AtomicCmpXchgInst>(use->getUser());
  };
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (isa<AllocaInst>(instruction) &&
          any_of(nvptx::findDerivedUses(&instruction), isEscape))
        return true;
  return false;
}

bool nvptx::LowerAtomicsPass::rewrite(Module &module) {
  SmallVector<Instruction *> accesses;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (instruction.isAtomic())
        accesses.push_back(&instruction);

  std::optional<bool> mayReachLocalMemory;
  for (Instruction *access : accesses) {
    widenAtomicScope(*access, smVersion);
    if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(access))
      continue;
    auto *update = dyn_cast<AtomicRMWInst>(access);
    if (update && update->getMetadata(cudaBuiltinMetadata)) {
      update->setMetadata(cudaBuiltinMetadata, nullptr);
      update->setOrdering(AtomicOrdering::Monotonic);
      update->setSyncScopeID(
          module.getContext().getOrInsertSyncScopeID("device"));
    }

    // WORKAROUND(nvptx-local-atomic, unreported): an atomic on an alloca
    // becomes atom, which PTX does not define for local memory.
    Value *address = access->getOperand(0);
    unsigned space = inferAddressSpace(address);
    if (space == NVPTXAS::ADDRESS_SPACE_LOCAL) {
      makeNonAtomic(*access);
      continue;
    }
    if (space == NVPTXAS::ADDRESS_SPACE_GENERIC) {
      if (!mayReachLocalMemory)
        mayReachLocalMemory = hasEscapingAlloca(module);
      if (*mayReachLocalMemory) {
        Value *isLocal = IRBuilder<>(access).CreateIntrinsic(
            Intrinsic::nvvm_isspacep_local, address);
        makeNonAtomic(*createUnlikelyVersion(*access, isLocal));
      }
    }

    if (!update)
      continue;
    if (update->getOperation() == AtomicRMWInst::FAdd &&
        update->getType()->isFloatTy() &&
        space != NVPTXAS::ADDRESS_SPACE_SHARED &&
        !flushesSubnormals(*update->getFunction()))
      keepSubnormalSums(*update, space, smVersion);
    else
      keepOrderingAndScope(*update, space, smVersion);
  }
  return !accesses.empty();
}
