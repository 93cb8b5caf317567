//===- MarkNonUniform.cpp - The gpusafe-mark-nonuniform pass --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Annotates each resource index that is not provably uniform across the grid:
//
//   %t = gpu.thread_id x                    %t = gpu.thread_id x
//   %row = memref.load %table[%t]    ==>    %i = gpusafe.nonuniform %t
//                                           %row = memref.load %table[%i]
//
// The uniformity analysis treats an existing annotation as a source of
// divergence, so one query both propagates annotations and finds missing ones.

#include "GpuSafe/Transforms/Resources/MarkNonUniform.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Passes.h"
#include "GpuSafe/Transforms/Resources/UnmergeHandles.h"
#include "GpuSafe/Transforms/Utils/AnalysisClone.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/IR/Remarks.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_MARKNONUNIFORM
#include "GpuSafe/Transforms/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numMarkedIndices, "resources",
                  "Number of resource indices marked nonuniform");

namespace {
/// A resource index, and a block that uses the selected resource. The block
/// matters for temporal divergence: after a loop, threads may hold the
/// resources of different iterations.
using IndexUse = std::pair<OpOperand *, Block *>;

struct MarkNonUniformPass
    : gpusafe::impl::MarkNonUniformBase<MarkNonUniformPass> {
  void runOnOperation() override;
};
} // namespace

SmallVector<Operation *> gpusafe::getDerivedResourceOps(Operation *chain) {
  auto isResource = llvm::IsaPred<spirv::PointerType, spirv::ImageType,
                                  spirv::SampledImageType>;
  llvm::SetVector<Operation *> ops;
  ops.insert(chain);
  for (size_t i = 0; i < ops.size(); ++i)
    for (Operation *user : ops[i]->getUsers())
      if (user->getNumResults() == 1 &&
          isResource(user->getResult(0).getType()))
        ops.insert(user);
  return SmallVector<Operation *>(ops.takeVector());
}

static llvm::SetVector<IndexUse> findIndexUses(Operation *root) {
  llvm::SetVector<IndexUse> uses;
  root->walk([&](Operation *op) {
    for (OpOperand &index : getLookupIndices(op)) {
      uses.insert({&index, op->getBlock()});
      for (Operation *user : op->getUsers())
        uses.insert({&index, user->getBlock()});
    }
    if (std::optional<HandleAccess> access = getHandleAccess(op))
      for (OpOperand *indexOperand : getResourceIndexOperands(*access->handle))
        uses.insert({indexOperand, op->getBlock()});
  });
  return uses;
}

/// Returns the indices among `uses` that are uniform in the analysis clone of
/// `function`, where private memory no longer hides their values. A temporary
/// attribute identifies the copies of their owners.
static SmallVector<OpOperand *>
findUniformIndicesInClone(const FunctionInfo &function, ArrayRef<IndexUse> uses,
                          DeviceCallGraph &callGraph,
                          AnalysisCloneBuilder &cloneBuilder) {
  constexpr StringLiteral tag = "gpusafe.use";
  Builder builder(function.op);
  llvm::MapVector<Operation *, SmallVector<int32_t>> useIndicesByOp;
  for (auto [useIndex, use] : llvm::enumerate(uses))
    useIndicesByOp[use.first->getOwner()].push_back(useIndex);
  for (auto &[op, entries] : useIndicesByOp)
    op->setDiscardableAttr(tag, builder.getDenseI32ArrayAttr(entries));
  OwningOpRef<Operation *> clone = cloneBuilder.build(function);
  for (Operation *op : llvm::make_first_range(useIndicesByOp))
    op->removeDiscardableAttr(tag);
  if (!clone)
    return {};

  FunctionInfo &cloneInfo = callGraph.addClone(*clone, function);
  callGraph.scan(cloneInfo);
  // An op may have several copies if a recursive function was inlined in
  // itself. All must be uniform.
  DenseMap<OpOperand *, bool> isUniformByIndex;
  {
    UniformityAnalysis analysis(callGraph);
    clone.get()->walk([&](Operation *op) {
      auto entries = op->getAttrOfType<DenseI32ArrayAttr>(tag);
      for (int32_t useIndex :
           entries ? entries.asArrayRef() : ArrayRef<int32_t>()) {
        OpOperand *index = uses[useIndex].first;
        Value value = op->getOperand(index->getOperandNumber());
        auto isUniformAt = [&](Operation *user) {
          return includesMask(
              analysis.getState(value, user->getBlock()).getInvariantMask(),
              gridInvariantMask);
        };
        bool &isUniform =
            isUniformByIndex.try_emplace(index, true).first->second;
        isUniform &=
            isUniformAt(op) && llvm::all_of(op->getUsers(), isUniformAt);
      }
    });
  }
  callGraph.removeClone(cloneInfo);
  SmallVector<OpOperand *> uniformIndices;
  for (auto [index, isUniform] : isUniformByIndex)
    if (isUniform)
      uniformIndices.push_back(index);
  return uniformIndices;
}

static spirv::Capability getRequiredCapability(spirv::PointerType pointer) {
  DescriptorArray descriptors = DescriptorArray::get(pointer);
  if (descriptors.isBufferBlock())
    return getIndexingCapability(spirv::StorageClass::StorageBuffer);
  Type type = descriptors.type;
  if (auto sampled = dyn_cast<spirv::SampledImageType>(type))
    type = sampled.getImageType();
  auto image = dyn_cast<spirv::ImageType>(type);
  return image
             ? getIndexingCapability(image.getDim(), image.getSamplerUseInfo())
             : getIndexingCapability(pointer.getStorageClass());
}

/// Decorates `chain` and its derived ops, and adds the capabilities and
/// extension that this requires to the enclosing `spirv.module`.
static void decorateAccessChain(spirv::AccessChainOp chain) {
  MLIRContext *context = chain.getContext();
  for (Operation *op : getDerivedResourceOps(chain))
    op->setAttr(nonUniformDecoration, UnitAttr::get(context));
  auto module = chain->getParentOfType<spirv::ModuleOp>();
  spirv::VerCapExtAttr requirements =
      module ? module.getVceTripleAttr() : nullptr;
  if (!requirements)
    return;
  llvm::SetVector<spirv::Capability> capabilities(
      llvm::from_range, requirements.getCapabilities());
  llvm::SetVector<spirv::Extension> extensions(llvm::from_range,
                                               requirements.getExtensions());
  capabilities.insert(spirv::Capability::ShaderNonUniform);
  capabilities.insert(getRequiredCapability(
      cast<spirv::PointerType>(chain.getBasePtr().getType())));
  if (requirements.getVersion() < spirv::Version::V_1_5)
    extensions.insert(spirv::Extension::SPV_EXT_descriptor_indexing);
  module.setVceTripleAttr(spirv::VerCapExtAttr::get(
      requirements.getVersion(), capabilities.getArrayRef(),
      extensions.getArrayRef(), context));
}

static void markIndex(OpOperand &index) {
  Operation *op = index.getOwner();
  OpBuilder builder(op);
  if (auto chain = dyn_cast<spirv::AccessChainOp>(op))
    decorateAccessChain(chain);
  // The index of an affine op must remain a valid dimension or symbol, so the
  // result is annotated instead.
  if (isa<affine::AffineLoadOp>(op)) {
    builder.setInsertionPointAfter(op);
    if (!llvm::all_of(op->getUsers(), isNonUniformAnnotation)) {
      auto marked =
          NonUniformOp::create(builder, op->getLoc(), op->getResult(0));
      op->getResult(0).replaceAllUsesExcept(marked, marked);
    }
  } else if (!op->getParentOfType<spirv::ModuleOp>() &&
             !isNonUniformAnnotation(index.get().getDefiningOp())) {
    index.set(NonUniformOp::create(builder, op->getLoc(), index.get()));
  }
}

void MarkNonUniformPass::runOnOperation() {
  unmergeHandles(getOperation());
  llvm::SetVector<IndexUse> uses = findIndexUses(getOperation());
  if (uses.empty())
    return markAllAnalysesPreserved();

  DeviceCallGraph callGraph(getOperation());
  // This scans all functions, which computes their `hasAlloca`.
  (void)callGraph.getDeviceFunctions();
  llvm::MapVector<OpOperand *, Value> sources;
  llvm::MapVector<const FunctionInfo *, SmallVector<IndexUse>> unresolvedUses;
  {
    UniformityAnalysis analysis(callGraph);
    for (auto [index, block] : uses) {
      UniformityLatticeValue state = analysis.getState(index->get(), block);
      if (includesMask(state.getInvariantMask(), gridInvariantMask))
        continue;
      sources.try_emplace(index, state.getDivergenceSource());
      if (const FunctionInfo *function =
              callGraph.getFunctionInfo(index->getOwner());
          function && function->hasAlloca)
        unresolvedUses[function].emplace_back(index, block);
    }
  }
  DenseSet<OpOperand *> uniformIndices;
  {
    AnalysisCloneBuilder cloneBuilder(callGraph);
    for (auto &[function, entries] : unresolvedUses)
      uniformIndices.insert_range(findUniformIndicesInClone(
          *function, entries, callGraph, cloneBuilder));
  }
  for (auto [index, source] : sources) {
    Operation *owner = index->getOwner();
    Location loc = owner->getLoc();
    if (uniformIndices.contains(index)) {
      GPUSAFE_DEBUG("resources")
          << "the index of '" << owner->getName() << "' at " << loc
          << " is uniform in the analysis clone";
      continue;
    }
    GPUSAFE_DEBUG("resources")
        << "marking the index of '" << owner->getName() << "' at " << loc;
    ++numMarkedIndices;
    remark::passed(
        loc, remark::RemarkOpts::name("marked").category(getArgumentName()))
        << remark::add("operand #{0} of '{1}' may select different resources "
                       "in different threads",
                       index->getOperandNumber(),
                       owner->getName().getStringRef())
        << remark::reason("the index depends on a value from {0}",
                          source ? source.getLoc() : loc);
    markIndex(*index);
  }
}
