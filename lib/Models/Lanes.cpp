//===- Lanes.cpp - Lane behavior of the ops of all dialects ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LaneRule.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Attributes.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/LLVMContext.h"

using namespace mlir;
using namespace mlir::gpusafe;

std::optional<uint64_t> LaneOperand::getConstant() const {
  std::optional<APInt> constant = value ? getIntConstant(value) : std::nullopt;
  return constant ? constant->tryZExtValue() : literal;
}

/// Returns `rule` applied to `operands`. Inline assembly numbers its
/// `resultCount` results before its operands.
static LaneOpInfo instantiateRule(const LaneRule &rule, ValueRange operands,
                                  int resultCount = 0) {
  auto resolveOperand = [&](const OperandRule &operandRule) -> LaneOperand {
    int index = operandRule.index - resultCount;
    if (index >= 0 && size_t(index) < operands.size())
      return {operands[index]};
    return {nullptr, operandRule.literal};
  };
  LaneOpInfo info;
  info.uniformity = rule.uniformity;
  info.kind = rule.kind;
  info.variant = rule.variant;
  info.value = resolveOperand(rule.value);
  info.lane = resolveOperand(rule.lane);
  info.segments = resolveOperand(rule.segments);
  if (rule.isCollective) {
    info.participation = rule.participation;
    info.members = resolveOperand(rule.members);
    info.predicate = resolveOperand(rule.predicate).value;
    Value members = info.members.value;
    bool isRepresentable =
        rule.predicate.index < 0 &&
        (rule.participation == Participation::All ||
         (members && members.getType().isSignlessInteger(32)));
    info.collective = isRepresentable
                          ? Collective{rule.scope, rule.participation, members}
                          : Collective{rule.scope};
  }
  if (rule.inputs == LaneRule::All)
    info.inputs = operands;
  else if (rule.inputs == LaneRule::Members && info.members.value)
    info.inputs = {info.members.value};
  else if (rule.inputs == LaneRule::Members && !info.members)
    info.uniformity = Uniformity::Divergent;
  return info;
}

/// Classifies an intrinsic by the attributes that LLVM gives it.
static LaneRule classifyByAttributes(llvm::Intrinsic::ID id, bool hasOperands) {
  static thread_local llvm::LLVMContext context;
  llvm::AttributeSet attributes = llvm::Intrinsic::getFnAttributes(context, id);
  // `llvm.is.constant` is convergent only to prevent jump threading.
  if (attributes.hasAttribute(llvm::Attribute::Convergent) &&
      id != llvm::Intrinsic::is_constant)
    return rules::active;
  // An intrinsic without operands reads a register, which may be divergent.
  bool isPure =
      attributes.getMemoryEffects().doesNotAccessMemory() && hasOperands;
  // An intrinsic of another target may map a dimension to a thread ID.
  StringRef name = llvm::Intrinsic::getBaseName(id);
  bool isModeledTarget = !llvm::Intrinsic::isTargetIntrinsic(id) ||
                         name.starts_with("llvm.nvvm.") ||
                         name.starts_with("llvm.amdgcn.");
  return isPure && isModeledTarget ? rules::pure : rules::perThread;
}

static std::optional<LaneRule> findNamedRule(StringRef name, bool hasOperands) {
  StringRef unprefixedName = name;
  bool isIntrinsic = unprefixedName.consume_front("llvm.");
  if (const LaneRule *rule = getNamedRules().find(unprefixedName)) {
    if (!unprefixedName.starts_with("nvvm.barrier.c"))
      return *rule;
    return (unprefixedName.ends_with(".count") ? rules::countedBarrier(1)
                                               : *rule)
        .withKind(LaneOpKind::Barrier,
                  unprefixedName.contains(".aligned") ? Aligned : Unaligned)
        .withOperands(0);
  }
  llvm::Intrinsic::ID id = isIntrinsic
                               ? llvm::Intrinsic::lookupIntrinsicID(name)
                               : llvm::Intrinsic::not_intrinsic;
  if (id == llvm::Intrinsic::not_intrinsic)
    return std::nullopt;
  return classifyByAttributes(id, hasOperands);
}

std::optional<LaneBehavior> gpusafe::getLaneBehaviorByName(StringRef name) {
  std::optional<LaneRule> rule = findNamedRule(name, /*hasOperands=*/true);
  if (!rule)
    return std::nullopt;
  return instantiateRule(*rule, {});
}

/// Returns the rule that the `gpusafe` attributes of `op` declare, if it has
/// any.
static std::optional<LaneRule> readLaneAttributes(Operation *op) {
  if (!LaneModel::hasLaneAttributes(op))
    return std::nullopt;
  auto scope = op->getAttrOfType<ScopeAttr>(
      GpuSafeDialect::CollectiveAttrHelper::getNameStr());
  auto participation = op->getAttrOfType<ParticipationAttr>(
      GpuSafeDialect::ParticipationAttrHelper::getNameStr());
  auto level = op->getAttrOfType<UniformityAttr>(
      GpuSafeDialect::UniformityAttrHelper::getNameStr());
  if (!scope && !level)
    return std::nullopt;
  LaneRule rule;
  if (scope)
    rule = {true, scope.getValue(),
            participation ? participation.getValue() : Participation::Active};
  return level ? rule.withUniformity(level.getValue(), LaneRule::All) : rule;
}

static StringAttr getAssemblyText(Operation *op) {
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return assembly.getAsmStringAttr();
  if (auto assembly = dyn_cast<NVVM::InlinePtxOp>(op))
    return assembly.getPtxCodeAttr();
  return nullptr;
}

/// Returns whether a result of the assembly `op` is tied to an operand, whose
/// value it may therefore keep.
static bool hasTiedOperand(Operation *op) {
  if (auto assembly = dyn_cast<NVVM::InlinePtxOp>(op))
    return !assembly.getReadWriteArgs().empty();
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
  return assembly && llvm::any_of(llvm::split(assembly.getConstraints(), ','),
                                  [](StringRef constraint) {
                                    return !constraint.empty() &&
                                           llvm::isDigit(constraint.front());
                                  });
}

/// Returns whether a result of the assembly `op` is a physical register, which
/// may hold any value.
static bool hasFixedResult(Operation *op) {
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
  return assembly && (assembly.getConstraints().contains("={") ||
                      assembly.getConstraints().contains("=&{"));
}

/// Returns the number of the first operand in the text of the assembly `op`. An
/// indirect output is an operand.
static int countAssemblyResults(Operation *op) {
  if (auto ptx = dyn_cast<NVVM::InlinePtxOp>(op))
    return op->getNumResults() + ptx.getReadWriteArgs().size();
  StringRef constraints = cast<LLVM::InlineAsmOp>(op).getConstraints();
  return constraints.count('=') - constraints.count("=*");
}

static std::optional<LaneRule> classifyCallee(FunctionOpInterface callee) {
  if (std::optional<LaneRule> declared = readLaneAttributes(callee))
    return declared;
  const LaneRule *rule = findLibraryRule(callee.getName());
  if (callee.isExternal())
    return rule ? *rule : rules::unknown;
  // The name of a linked library function gives a more precise rule than its
  // body would. User functions are unlikely to have these names.
  StringRef name = callee.getName();
  bool isLibrary = name.starts_with("__ockl_") || name.starts_with("__ocml_") ||
                   name.starts_with("__nv_") ||
                   (rule && rule->participation == Participation::All &&
                    name.contains("_group_"));
  return rule && isLibrary ? std::optional(*rule) : std::nullopt;
}

/// Returns whether `name` belongs to a dialect whose ops, unless a rule says
/// otherwise, neither read a thread's ID nor communicate between threads.
static bool isTargetIndependent(OperationName name) {
  static constexpr StringLiteral dialects[] = {
      "affine",  "arith",  "builtin", "cf",    "complex", "func",
      "gpusafe", "index",  "llvm",    "math",  "memref",  "scf",
      "spirv",   "tensor", "ub",      "vector"};
  return name.isRegistered() &&
         llvm::is_contained(dialects, name.getDialectNamespace());
}

static LaneRule classifyTargetIndependentOp(Operation *op) {
  if (LaneModel::isVolatileOrAtomicLoad(op))
    return rules::perThread.withKind(
        LaneOpKind::VolatileOrAtomicLoad,
        isAcquireOrdering(cast<LLVM::LoadOp>(op).getOrdering()));
  // The address of a global is the same in all threads, if only as an offset.
  bool isPure = op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
                !isa<LLVM::ThreadlocalAddressOp>(op);
  return isPure ? rules::pure : rules::perThread;
}

static LaneOpInfo getInfoFromBehavior(Operation *op,
                                      const LaneBehavior &behavior) {
  LaneOpInfo info;
  static_cast<LaneBehavior &>(info) = behavior;
  if (behavior.collective) {
    info.participation = behavior.collective->participation;
    info.members.value = behavior.collective->members;
  }
  info.kind = isa<NonUniformOp>(op)      ? LaneOpKind::PerThread
              : isa<AssumeUniformOp>(op) ? LaneOpKind::Assumption
                                         : LaneOpKind::None;
  return info;
}

/// Caches the rule for each op name, intrinsic, callee and assembly text.
struct LaneModel::Cache {
  template <typename Compute>
  const std::optional<LaneRule> &get(const void *key, const void *detail,
                                     Compute compute) {
    auto [entry, isNew] = rules.try_emplace({key, detail});
    if (isNew)
      entry->second = compute();
    return entry->second;
  }
  struct OpNameInfo {
    /// The entry in the table. It is null if the op holds assembly or
    /// implements `LaneBehaviorOpInterface`.
    const LaneRule *rule;
    bool isTargetIndependent, acceptsLaneAttributes, isCall,
        implementsInterface;
  };
  OpNameInfo getOpNameInfo(OperationName name) {
    auto [entry, isNew] = names.try_emplace(name);
    if (isNew)
      entry->second = {name.getTypeID() == TypeID::get<NVVM::InlinePtxOp>() ||
                               name.hasInterface<LaneBehaviorOpInterface>()
                           ? nullptr
                           : getNamedRules().find(name.getStringRef()),
                       isTargetIndependent(name), acceptsLaneAttributes(name),
                       name.hasInterface<CallOpInterface>(),
                       name.hasInterface<LaneBehaviorOpInterface>()};
    return entry->second;
  }

  DenseMap<OperationName, OpNameInfo> names;
  DenseMap<std::pair<const void *, const void *>, std::optional<LaneRule>>
      rules;
  ComputeModuleCache modules;
};

LaneModel::LaneModel(SymbolLookupFn lookupSymbol)
    : lookupSymbol(std::move(lookupSymbol)), cache(std::make_unique<Cache>()) {}
LaneModel::~LaneModel() = default;

bool LaneModel::maySynchronize(OperationName name) {
  if (name.hasInterface<LaneBehaviorOpInterface>() ||
      name.hasInterface<CallOpInterface>() ||
      name.getTypeID() == TypeID::get<LLVM::CallIntrinsicOp>() ||
      name.getTypeID() == TypeID::get<LLVM::InlineAsmOp>())
    return true;
  const LaneRule *rule = getNamedRules().find(name.getStringRef());
  return rule &&
         (rule->isCollective || rule->kind >= LaneOpKind::VolatileOrAtomicLoad);
}

bool LaneModel::acceptsLaneAttributes(OperationName name) {
  return name.hasInterface<CallOpInterface>() ||
         name.getTypeID() == TypeID::get<LLVM::InlineAsmOp>() ||
         name.getTypeID() == TypeID::get<NVVM::InlinePtxOp>() ||
         (!isTargetIndependent(name) &&
          !getNamedRules().find(name.getStringRef()));
}

bool LaneModel::hasLaneAttributes(Operation *op) {
  return llvm::any_of(
      op->getRawDictionaryAttrs(), [](NamedAttribute attribute) {
        return isa<ScopeAttr, UniformityAttr>(attribute.getValue());
      });
}

bool LaneModel::isVolatileOrAtomicLoad(Operation *op) {
  auto load = dyn_cast<LLVM::LoadOp>(op);
  return load && (load.getVolatile_() ||
                  load.getOrdering() != LLVM::AtomicOrdering::not_atomic);
}

/// Returns whether `op` is explicitly marked convergent, which overrides the
/// tables. Clang marks every call, so only a call without results counts.
static bool isMarkedConvergent(Operation *op) {
  if (auto call = dyn_cast<LLVM::CallOp>(op))
    return call.getConvergent() && op->getNumResults() == 0;
  DictionaryAttr attributes = op->getRawDictionaryAttrs();
  return !attributes.empty() && attributes.contains("convergent");
}

std::optional<LaneRule> LaneModel::findRule(Operation *op,
                                            FunctionOpInterface callee) {
  Cache::OpNameInfo nameInfo = cache->getOpNameInfo(op->getName());
  if (auto declared = nameInfo.acceptsLaneAttributes ? readLaneAttributes(op)
                                                     : std::nullopt)
    return declared;
  if (nameInfo.rule)
    return refineRule(op, *nameInfo.rule, lookupSymbol, cache->modules);
  if (nameInfo.implementsInterface)
    return std::nullopt;

  const std::optional<LaneRule> *rule = nullptr;
  if (StringAttr text = getAssemblyText(op)) {
    auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
    const void *detail =
        assembly ? assembly.getConstraintsAttr().getAsOpaquePointer() : op;
    rule = &cache->get(
        text.getAsOpaquePointer(),
        assembly || hasTiedOperand(op) ? detail : nullptr, [&] {
          LaneRule found = classifyAssembly(text);
          if (found.kind != LaneOpKind::Assumption && hasFixedResult(op))
            found.uniformity = Uniformity::Divergent;
          if (found.kind != LaneOpKind::Assumption && hasTiedOperand(op))
            return found.withUniformity(found.uniformity, LaneRule::All)
                .withOperands({});
          return found;
        });
  } else if (StringAttr name = getIntrinsicName(op)) {
    bool hasOperands = op->getNumOperands();
    rule = &cache->get(
        name.getAsOpaquePointer(),
        hasOperands ? static_cast<void *>(this) : cache.get(), [&] {
          return findNamedRule(name, hasOperands).value_or(rules::unknown);
        });
    if ((*rule)->isCollective)
      return refineIntrinsic(op, name, **rule);
  }
  if (auto ptx = dyn_cast<NVVM::InlinePtxOp>(op);
      ptx && ptx.getPredicate() &&
      ((*rule)->isCollective || (*rule)->kind == LaneOpKind::Trap ||
       (*rule)->kind == LaneOpKind::Exit)) {
    LaneRule predicated = (*rule)->withUniformity(Uniformity::Divergent);
    predicated.predicate = countAssemblyResults(op) + op->getNumOperands() - 1;
    if (predicated.kind == LaneOpKind::Trap ||
        predicated.kind == LaneOpKind::Exit)
      predicated.kind = LaneOpKind::None;
    return predicated;
  }
  if (rule && !(*rule)->isCollective && isMarkedConvergent(op))
    return rules::active.withKind((*rule)->kind >=
                                          LaneOpKind::VolatileOrAtomicLoad
                                      ? (*rule)->kind
                                      : LaneOpKind::Unknown);
  if (rule)
    return *rule;
  if (nameInfo.isCall)
    return callee ? cache->get(callee, nullptr,
                               [&] { return classifyCallee(callee); })
                  : rules::unknown;
  return nameInfo.isTargetIndependent
             ? std::optional(classifyTargetIndependentOp(op))
             : std::nullopt;
}

std::optional<LaneOpInfo> LaneModel::getLaneOpInfo(Operation *op,
                                                   FunctionOpInterface callee) {
  if (std::optional<LaneRule> rule = findRule(op, callee)) {
    auto call = callee ? dyn_cast<CallOpInterface>(op) : nullptr;
    return instantiateRule(*rule,
                           call ? call.getArgOperands() : op->getOperands(),
                           getAssemblyText(op) ? countAssemblyResults(op) : 0);
  }
  if (auto interface = dyn_cast<LaneBehaviorOpInterface>(op))
    return getInfoFromBehavior(op, interface.getLaneBehavior());
  return std::nullopt;
}

std::optional<LaneOpSummary>
LaneModel::getLaneOpSummary(Operation *op, FunctionOpInterface callee) {
  if (std::optional<LaneRule> rule = findRule(op, callee))
    return LaneOpSummary{rule->isCollective, rule->predicate.index >= 0,
                         rule->scope,        rule->participation,
                         rule->kind,         rule->variant};
  std::optional<LaneOpInfo> info = getLaneOpInfo(op, callee);
  if (!info)
    return std::nullopt;
  return LaneOpSummary{info->collective.has_value(), false,
                       info->collective.value_or(Collective()).scope,
                       info->participation, info->kind};
}

std::optional<LaneBehavior>
gpusafe::getLaneBehavior(Operation *op, SymbolTableCollection &symbols) {
  auto call = dyn_cast<CallOpInterface>(op);
  auto lookupSymbol = [&](Operation *user, SymbolRefAttr symbol) {
    return symbols.lookupNearestSymbolFrom(user, symbol);
  };
  return LaneModel(lookupSymbol)
      .getLaneOpInfo(
          op, dyn_cast_if_present<FunctionOpInterface>(
                  call ? call.resolveCallableInTable(&symbols) : nullptr));
}
