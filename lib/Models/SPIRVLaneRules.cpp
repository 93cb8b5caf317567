//===- SPIRVLaneRules.cpp - Lane behavior of SPIR-V loads and groups ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Resources.h"
#include "LaneRule.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::rules;

static Scope toScope(spirv::Scope scope) {
  return scope == spirv::Scope::Subgroup    ? Scope::Subgroup
         : scope == spirv::Scope::Workgroup ? Scope::Workgroup
                                            : Scope::Grid;
}

/// Returns the rule for `op`, which reads a workgroup or subgroup size. It is
/// uniform only in a compute shader, and otherwise has the level `fallback`:
/// OpenCL's last groups may be smaller, and Vulkan's other stages may vary the
/// subgroup size.
static LaneRule classifySize(Operation *op, Uniformity fallback,
                             ComputeModuleCache &modules) {
  auto module = op->getParentOfType<spirv::ModuleOp>();
  auto isCompute = [](spirv::EntryPointOp entry) {
    return entry.getExecutionModel() == spirv::ExecutionModel::GLCompute;
  };
  auto [cached, isNew] = modules.try_emplace(module);
  if (isNew)
    cached->second =
        module && module.getMemoryModel() != spirv::MemoryModel::OpenCL &&
        llvm::all_of(module.getOps<spirv::EntryPointOp>(), isCompute);
  return cached->second ? pure : uniformAt(fallback);
}

static LaneRule classifyBuiltIn(spirv::LoadOp load,
                                const LaneModel::SymbolLookupFn &lookupSymbol,
                                ComputeModuleCache &modules) {
  Value pointer = load.getPtr();
  if (auto chain = pointer.getDefiningOp<spirv::AccessChainOp>())
    pointer = chain.getBasePtr();
  auto address = pointer.getDefiningOp<spirv::AddressOfOp>();
  Operation *variable =
      address ? lookupSymbol(address, address.getVariableAttr()) : nullptr;
  auto name =
      variable ? variable->getAttrOfType<StringAttr>("built_in") : nullptr;
  // An input that is not a built-in variable is a vertex attribute.
  if (variable && !name)
    return perThread.withKind(LaneOpKind::PerThread);
  StringRef builtIn = name ? name.strref() : "";
  if (builtIn == "SubgroupSize")
    return classifySize(load, Uniformity::Subgroup, modules);
  if (builtIn == "WorkgroupSize" || builtIn == "NumSubgroups")
    return classifySize(load, Uniformity::Workgroup, modules);
  return llvm::StringSwitch<LaneRule>(builtIn)
      .Cases(
          {"GlobalInvocationId", "LocalInvocationId", "LocalInvocationIndex"},
          perThread.withKind(LaneOpKind::PerThread))
      .Case("SubgroupLocalInvocationId", perThread.withKind(LaneOpKind::LaneId))
      .Case("SubgroupId", uniformAt(Uniformity::Subgroup))
      .Case("WorkgroupId",
            perThread.withUniformity(Uniformity::Workgroup, LaneRule::All))
      .Case("NumWorkgroups", pure)
      .Default(perThread);
}

/// Returns whether `pointer` points into a uniform buffer. The storage class
/// `Uniform` also holds storage buffers, which a shader may write.
static bool isInUniformBuffer(Value pointer) {
  while (auto chain = pointer.getDefiningOp<spirv::AccessChainOp>())
    pointer = chain.getBasePtr();
  return pointer.getDefiningOp<spirv::AddressOfOp>() &&
         !DescriptorArray::get(cast<spirv::PointerType>(pointer.getType()))
              .isBufferBlock();
}

void gpusafe::refineSPIRV(Operation *op, LaneRule &rule,
                          const LaneModel::SymbolLookupFn &lookupSymbol,
                          ComputeModuleCache &modules) {
  if (auto load = dyn_cast<spirv::LoadOp>(op)) {
    using enum spirv::StorageClass;
    spirv::StorageClass storage =
        cast<spirv::PointerType>(load.getPtr().getType()).getStorageClass();
    if (storage == Input)
      rule = classifyBuiltIn(load, lookupSymbol, modules);
    else if (bitEnumContainsAny(
                 load.getMemoryAccess().value_or(spirv::MemoryAccess::None),
                 spirv::MemoryAccess::Volatile))
      rule = perThread.withKind(LaneOpKind::VolatileOrAtomicLoad);
    else if (storage == PushConstant || storage == UniformConstant ||
             (storage == Uniform && isInUniformBuffer(load.getPtr())))
      rule = rules::load(4);
    else if (storage == CrossWorkgroup || storage == PhysicalStorageBuffer ||
             storage == StorageBuffer || storage == Uniform)
      rule = rules::load(1);
    else if (storage == Workgroup)
      rule = rules::load(3);
    return;
  }
  auto scope = op->getAttrOfType<spirv::ScopeAttr>("execution_scope");
  if (!scope)
    return;
  rule.scope = toScope(scope.getValue());
  auto kind = op->getAttrOfType<spirv::GroupOperationAttr>("group_operation");
  if (isa<spirv::GroupBroadcastOp>(op) ||
      (kind && kind.getValue() == spirv::GroupOperation::Reduce))
    rule.uniformity = getGuaranteedUniformity(rule.scope);
  // This counts the bits of each lane's own operand.
  if (isa<spirv::GroupNonUniformBallotBitCountOp>(op))
    rule.inputs = LaneRule::All;
}
