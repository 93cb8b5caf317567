//===- Atomics.cpp - Atomics whose operands can be combined ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Atomics.h"
#include "GpuSafe/IR/Reassociation.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::gpusafe;
using vector::CombiningKind;

bool gpusafe::allowsReassociation(Operation *op) {
  for (; op; op = op->getParentOp()) {
    if (op->getDiscardableAttr(reassociateAttrName))
      return true;
    // The import keeps a function attribute of LLVM IR as text.
    auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
    if (function && function.getPassthroughAttr() &&
        llvm::is_contained(
            function.getPassthroughAttr(),
            StringAttr::get(op->getContext(), reassociateAttrName)))
      return true;
  }
  return false;
}

void gpusafe::propagateReassociation(Operation *root) {
  root->walk([](Operation *op) {
    if (isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp, LLVM::AtomicRMWOp>(
            op) &&
        isa<FloatType>(op->getResult(0).getType()) && allowsReassociation(op))
      op->setDiscardableAttr(reassociateAttrName,
                             UnitAttr::get(op->getContext()));
  });
}

/// Returns the string that names the compiler of `module`. Later entries of
/// `llvm.ident` belong to libraries, and libdevice's names clang 3.8.
static StringRef getModuleProducer(const llvm::Module &module) {
  llvm::NamedMDNode *names = module.getNamedMetadata("llvm.ident");
  if (names && names->getNumOperands() > 0)
    return cast<llvm::MDString>(names->getOperand(0)->getOperand(0))
        ->getString();
  auto units = module.debug_compile_units();
  return units.empty() ? "" : (*units.begin())->getProducer();
}

bool gpusafe::isCudaAtomicFunction(const llvm::Instruction &instruction) {
  const auto *update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
  if (!update || update->getSyncScopeID() != llvm::SyncScope::System ||
      update->getOrdering() != llvm::AtomicOrdering::SequentiallyConsistent)
    return false;
  llvm::Type *type = update->getType();
  bool hasBuiltinOperation =
      update->isFloatingPointOperation()
          ? update->getOperation() == llvm::AtomicRMWInst::FAdd
          : update->getOperation() != llvm::AtomicRMWInst::Nand &&
                (type->isIntegerTy(32) || type->isIntegerTy(64));
  const llvm::Module &module = *update->getModule();
  // Clang sets this flag for CUDA alone.
  if (!hasBuiltinOperation || !module.getModuleFlag("nvvm-reflect-ftz"))
    return false;
  StringRef version = getModuleProducer(module).split("clang version ").second;
  unsigned major = 0;
  if (version.consumeInteger(10, major) || major > 22)
    return false;
  // Only debug information distinguishes `__atomic_fetch_add(..., SEQ_CST)`.
  const llvm::DILocation *location = update->getDebugLoc();
  return !location || location->getLine() == 0 ||
         location->getFilename().contains("__clang_cuda_");
}

/// Returns "add" if `op` calls "llvm.nvvm.atomic.add.gen.i.cta", and so on.
static StringRef getScopedAtomicOperator(Operation *op) {
  auto call = dyn_cast<LLVM::CallIntrinsicOp>(op);
  StringRef name = call ? call.getIntrin() : "";
  if (!name.consume_front("llvm.nvvm.atomic.") || !name.contains(".gen."))
    return "";
  return name.split('.').first;
}

bool gpusafe::isRelaxedAtomic(Operation *op) {
  if (auto update = dyn_cast<LLVM::AtomicRMWOp>(op))
    return !update.getVolatile_() &&
           (update.getOrdering() == LLVM::AtomicOrdering::monotonic ||
            op->hasAttr(cudaAtomicAttrName));
  return isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op) ||
         !getScopedAtomicOperator(op).empty();
}

/// `name` is an operator of memref.atomic_rmw, llvm.atomicrmw or NVVM.
static std::optional<CombiningKind> getAtomicCombiningKind(StringRef name,
                                                           Type type) {
  using Switch = llvm::StringSwitch<std::optional<CombiningKind>>;
  // `fsub` is absent, because x - (0.0 + -0.0) is not x - 0.0 - -0.0.
  if (isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type))
    return Switch(name)
        .Cases({"add", "addf", "fadd"}, CombiningKind::ADD)
        .Case("mulf", CombiningKind::MUL)
        .Cases({"maximumf", "fmaximum"}, CombiningKind::MAXIMUMF)
        .Cases({"minimumf", "fminimum"}, CombiningKind::MINIMUMF)
        .Cases({"maxnumf", "fmax"}, CombiningKind::MAXNUMF)
        .Cases({"minnumf", "fmin"}, CombiningKind::MINNUMF)
        .Default(std::nullopt);
  return Switch(name)
      .Cases({"add", "addi", "sub"}, CombiningKind::ADD)
      .Case("muli", CombiningKind::MUL)
      .Cases({"and", "_and", "andi"}, CombiningKind::AND)
      .Cases({"or", "_or", "ori"}, CombiningKind::OR)
      .Cases({"xor", "_xor", "xori"}, CombiningKind::XOR)
      .Cases({"max", "maxs"}, CombiningKind::MAXSI)
      .Cases({"min", "mins"}, CombiningKind::MINSI)
      .Cases({"umax", "maxu"}, CombiningKind::MAXUI)
      .Cases({"umin", "minu"}, CombiningKind::MINUI)
      .Default(std::nullopt);
}

static bool isAtomicReductionType(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) ||
         (type.isSignlessInteger() &&
          llvm::is_contained({8U, 16U, 32U, 64U},
                             type.getIntOrFloatBitWidth()));
}

static std::optional<AtomicReduction>
matchGenericAtomicReduction(memref::GenericAtomicRMWOp op) {
  Block &body = op.getAtomicBody().front();
  if (body.getOperations().size() != 2 || body.front().getNumOperands() != 2 ||
      !isa<memref::AtomicYieldOp>(body.back()) ||
      body.back().getOperand(0).getDefiningOp() != &body.front())
    return std::nullopt;
  auto step = CombiningStep::match(body.back().getOperand(0));
  Value current = op.getCurrentValue();
  // A flag that held for each operand need not hold for their combination.
  auto overflow =
      dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(body.front());
  if (!step || step->isSubtraction || step->combiner.fastMath.any() ||
      !isa<arith::ArithDialect>(body.front().getDialect()) ||
      (overflow &&
       (overflow.hasNoSignedWrap() || overflow.hasNoUnsignedWrap())) ||
      (step->lhs == current) == (step->rhs == current))
    return std::nullopt;
  return AtomicReduction{
      op, step->combiner, &op.getMemrefMutable(),
      &body.front().getOpOperand(body.front().getOperand(0) == current)};
}

std::optional<AtomicReduction> AtomicReduction::match(Operation *op) {
  if (op->getNumResults() != 1 || !isRelaxedAtomic(op))
    return std::nullopt;
  Type type = op->getResult(0).getType();
  if (!isAtomicReductionType(type))
    return std::nullopt;
  if (auto generic = dyn_cast<memref::GenericAtomicRMWOp>(op))
    return matchGenericAtomicReduction(generic);

  StringRef name = getScopedAtomicOperator(op);
  if (auto update = dyn_cast<memref::AtomicRMWOp>(op))
    name = stringifyEnum(update.getKind());
  else if (auto update = dyn_cast<LLVM::AtomicRMWOp>(op))
    name = stringifyEnum(update.getBinOp());
  std::optional<CombiningKind> kind = getAtomicCombiningKind(name, type);
  if (!kind || op->getNumOperands() < 2)
    return std::nullopt;
  unsigned baseIndex = isa<memref::AtomicRMWOp>(op) ? 1 : 0;
  return AtomicReduction{op,
                         {*kind, {}},
                         &op->getOpOperand(baseIndex),
                         &op->getOpOperand(1 - baseIndex)};
}

StringRef AtomicReduction::getCombiningFailure() const {
  if (!op->use_empty())
    return "its result is used";
  if (!combiner.isReassociable(getType()) && !allowsReassociation(op))
    return "combining its operands changes the rounding, which requires the "
           "attribute gpusafe.reassociate";
  return "";
}

bool AtomicReduction::hasSameOperation(const AtomicReduction &other) const {
  if (op->getName() != other.op->getName() || getType() != other.getType() ||
      combiner.kind != other.combiner.kind)
    return false;
  return llvm::all_of(
      ArrayRef<StringRef>{"bin_op", "ordering", "syncscope", "intrin"},
      [&](StringRef name) {
        return op->getAttr(name) == other.op->getAttr(name);
      });
}

bool AtomicReduction::hasSameAddress(const AtomicReduction &other) const {
  return getBase() == other.getBase() &&
         llvm::equal(getIndices(), other.getIndices(),
                     [](Value lhs, Value rhs) {
                       return isEqualConstantIntOrValue(lhs, rhs);
                     });
}

ValueRange AtomicReduction::getIndices() const {
  if (!isa<MemRefType>(getBase().getType()))
    return {};
  return op->getOperands().drop_front(base->getOperandNumber() + 1);
}

Operation *AtomicReduction::createCopy(OpBuilder &builder, Value newOperand,
                                       Value newBase,
                                       ValueRange newIndices) const {
  assert(newIndices.size() == getIndices().size() &&
         "the rank must not change");
  Operation *copy = builder.clone(*op);
  unsigned baseIndex = base->getOperandNumber();
  copy->setOperand(baseIndex, newBase);
  for (auto [position, index] : llvm::enumerate(newIndices))
    copy->setOperand(baseIndex + 1 + position, index);
  Operation *user =
      operand->getOwner() == op ? copy : &copy->getRegion(0).front().front();
  user->setOperand(operand->getOperandNumber(), newOperand);
  // The copy may be outside the op that has the attribute.
  if (isa<FloatType>(getType()) && allowsReassociation(op))
    copy->setDiscardableAttr(reassociateAttrName, builder.getUnitAttr());
  return copy;
}
