//===- RoundTripMetadata.cpp - Survives LLVM IR -> MLIR -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Target/LLVMIR/RoundTripMetadata.h"
#include "../Optimizer/ReconvergenceMarkers.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Atomics.h"
#include "GpuSafe/Target/LLVMIR/Translation.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "InlinedCallSites.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/LLVMImportInterface.h"
#include "mlir/Target/LLVMIR/LLVMTranslationInterface.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/CrashRecoveryContext.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// The name of the instruction ID, as metadata and as an attribute.
static constexpr StringLiteral instructionIdName = "gpusafe.imported";

static void setInstructionId(llvm::Instruction &instruction, uint64_t id) {
  llvm::LLVMContext &context = instruction.getContext();
  llvm::Metadata *operand = llvm::ConstantAsMetadata::get(
      llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), id));
  instruction.setMetadata(instructionIdName,
                          llvm::MDNode::get(context, operand));
}

static uint64_t readInstructionId(llvm::MDNode *node) {
  return llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(0))
      ->getZExtValue();
}

std::optional<uint64_t>
RoundTripMetadata::getInstructionId(const llvm::Instruction &instruction) {
  llvm::MDNode *node = instruction.getMetadata(instructionIdName);
  return node ? std::optional(readInstructionId(node)) : std::nullopt;
}

namespace {
struct InstructionIdImportInterface : LLVMImportDialectInterface {
  using LLVMImportDialectInterface::LLVMImportDialectInterface;
  SmallVector<unsigned>
  getSupportedMetadata(llvm::LLVMContext &context) const final {
    return {context.getMDKindID(instructionIdName)};
  }
  LogicalResult setMetadataAttrs(OpBuilder &builder, unsigned,
                                 llvm::MDNode *node, Operation *op,
                                 LLVM::ModuleImport &) const final {
    op->setDiscardableAttr(instructionIdName,
                           builder.getI64IntegerAttr(readInstructionId(node)));
    return success();
  }
};

struct InstructionIdExportInterface : LLVMTranslationDialectInterface {
  using LLVMTranslationDialectInterface::LLVMTranslationDialectInterface;
  LogicalResult amendOperation(Operation *,
                               ArrayRef<llvm::Instruction *> instructions,
                               NamedAttribute attribute,
                               LLVM::ModuleTranslation &) const final {
    for (llvm::Instruction *instruction : instructions) {
      auto *call = dyn_cast<llvm::CallBase>(instruction);
      if (call && attribute.getName() == convergentCallAttrName)
        call->setConvergent();
      if (call && attribute.getName() == reconvergenceMarkerAttrName)
        call->addFnAttr(llvm::Attribute::get(call->getContext(),
                                             reconvergenceMarkerAttrName));
    }
    auto id = dyn_cast<IntegerAttr>(attribute.getValue());
    if (attribute.getName() == instructionIdName && id &&
        instructions.size() == 1)
      setInstructionId(*instructions.front(), id.getValue().getLimitedValue());
    return success();
  }
};
} // namespace

void RoundTripMetadata::registerInterfaces(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, GpuSafeDialect *dialect) {
    dialect->addInterfaces<InstructionIdImportInterface,
                           InstructionIdExportInterface>();
  });
}

/// Returns whether the export of `source` needs its record. An ID gives an op
/// an attribute dictionary of its own, which slows down the import and the
/// export.
static bool needsRestoring(const llvm::Instruction &source) {
  if (source.isTerminator() || source.hasMetadataOtherThanDebugLoc() ||
      isa<llvm::AllocaInst, llvm::AtomicRMWInst, llvm::CallBase>(source))
    return true;
  auto getCallSite = [](const llvm::Instruction &instruction) {
    const llvm::DebugLoc &loc = instruction.getDebugLoc();
    return loc ? loc.getInlinedAt() : nullptr;
  };
  // An instruction without an ID gets the call site that was restored last.
  const llvm::Instruction *previous = source.getPrevNode();
  return getCallSite(source) && (!previous || isa<llvm::PHINode>(previous) ||
                                 getCallSite(*previous) != getCallSite(source));
}

void RoundTripMetadata::record(llvm::Module &module,
                               const llvm::AsmParserContext &positions,
                               Location file) {
  for (llvm::Function &function : module) {
    for (llvm::Instruction &source : llvm::instructions(function)) {
      bool isRestored = isRoundTrip && needsRestoring(source);
      if (!isRestored && source.getDebugLoc())
        continue;
      InstructionRecord record = {file, InstructionProperties(source)};
      record.isRestored = isRestored;
      record.isCudaAtomic =
          isa<llvm::AtomicRMWInst>(source) && isCudaAtomicFunction(source);
      if (auto range = positions.getInstructionLocation(&source))
        record.location =
            FileLineColLoc::get(cast<FileLineColLoc>(file).getFilename(),
                                range->Start.Line + 1, range->Start.Col + 1);
      record.debugLoc = source.getDebugLoc();
      setInstructionId(source, instructions.size());
      instructions.push_back(std::move(record));
    }
    if (isRoundTrip) {
      recordTokens(function);
      blockOrder.record(function);
    }
  }
  if (isRoundTrip) {
    unrepresentableProperty = findUnrepresentableProperty(module);
    moduleProperties = std::make_unique<ModuleProperties>(module);
  }
}

void RoundTripMetadata::recordTokens(llvm::Function &function) {
  for (llvm::Instruction &source : llvm::instructions(function))
    if (auto *call = dyn_cast<llvm::CallBase>(&source))
      if (auto *token = dyn_cast_if_present<llvm::Instruction>(
              call->getConvergenceControlToken()))
        instructions[*getInstructionId(source)].tokenId =
            getInstructionId(*token);
}

void RoundTripMetadata::restoreTokens(
    ArrayRef<std::pair<llvm::CallBase *, uint64_t>> calls) const {
  DenseMap<uint64_t, llvm::WeakTrackingVH> tokens;
  for (auto [call, id] : calls)
    if (call->getType()->isTokenTy())
      tokens[id] = call;
  for (auto [call, id] : calls) {
    std::optional<uint64_t> tokenId = instructions[id].tokenId;
    llvm::Value *token = tokenId ? tokens.lookup(*tokenId) : nullptr;
    if (!token)
      continue;
    llvm::CallBase *bundled = llvm::CallBase::addOperandBundle(
        call, llvm::LLVMContext::OB_convergencectrl,
        llvm::OperandBundleDef("convergencectrl", token), call->getIterator());
    if (bundled == call)
      continue;
    bundled->copyMetadata(*call);
    call->replaceAllUsesWith(bundled);
    call->eraseFromParent();
  }
}

/// Returns `loc`, a position in an LLVM IR file, in a form that is exported as
/// no debug location. Otherwise its line would be attributed to the source file
/// of the function. The export drops a fused location with an unknown part.
static Location hideLocationFromExport(Location loc) {
  MLIRContext *context = loc.getContext();
  return FusedLoc::get(context, {loc, UnknownLoc::get(context)}, Attribute());
}

void RoundTripMetadata::assignLocations(Block &block, Location file) const {
  bool hasDebugInfo = isRoundTrip && isa<FusedLocWith<LLVM::DISubprogramAttr>>(
                                         block.getParentOp()->getLoc());
  // The ID of the nearest following op that has one.
  uint64_t nextId = 0;
  for (Operation &op : llvm::reverse(block)) {
    auto id = op.getAttrOfType<IntegerAttr>(instructionIdName);
    bool isUnknown = isa<UnknownLoc>(op.getLoc());
    // The importer attaches no metadata to an llvm.call_intrinsic with no
    // result, so its ID is inferred from that of the next op.
    bool isUntaggedCall = !id && nextId && (isUnknown || isRoundTrip) &&
                          isa<LLVM::CallIntrinsicOp>(op) &&
                          instructions[nextId - 1].properties.getOpcode() ==
                              llvm::Instruction::Call;
    if (id)
      nextId = id.getInt();
    else if (isUntaggedCall)
      --nextId;
    if (isUnknown) {
      Location loc =
          id || isUntaggedCall ? Location(instructions[nextId].location) : file;
      op.setLoc(hasDebugInfo ? hideLocationFromExport(loc) : loc);
    }
    if (isUntaggedCall && isRoundTrip)
      op.setDiscardableAttr(instructionIdName,
                            Builder(&op).getI64IntegerAttr(nextId));
    if (id && !instructions[nextId].isRestored)
      op.removeDiscardableAttr(instructionIdName);
    else if (id && instructions[nextId].isCudaAtomic)
      op.setDiscardableAttr(cudaAtomicAttrName, Builder(&op).getUnitAttr());
  }
}

OwningOpRef<ModuleOp>
RoundTripMetadata::importModule(std::unique_ptr<llvm::Module> source,
                                const llvm::AsmParserContext &positions,
                                Location file) {
  assert(instructions.empty() && !moduleProperties &&
         "an instance records only one import");
  if (isRoundTrip && failed(checkRoundTrip(*source, file)))
    return nullptr;
  record(*source, positions, file);
  file.getContext()->loadDialect<GpuSafeDialect>();
  OwningOpRef<ModuleOp> module = importLLVMModule(std::move(source), file);
  if (!module)
    return nullptr;
  markInlineAsmSideEffects(*module);
  module->walk([&](Block *block) { assignLocations(*block, file); });
  return module;
}

OwningOpRef<ModuleOp>
RoundTripMetadata::importForAnalysis(std::unique_ptr<llvm::Module> module,
                                     const llvm::AsmParserContext &positions,
                                     Location file) {
  RoundTripMetadata metadata;
  metadata.isRoundTrip = false;
  return metadata.importModule(std::move(module), positions, file);
}

LogicalResult RoundTripMetadata::prepareMLIROutput(ModuleOp module) const {
  if (!unrepresentableProperty.empty())
    return emitError(module.getLoc(), "MLIR cannot represent ")
           << unrepresentableProperty << "; use --emit llvm";
  if (moduleProperties) {
    module.walk([](Operation *op) {
      op->removeDiscardableAttr(instructionIdName);
      op->removeDiscardableAttr(cudaAtomicAttrName);
    });
    moduleProperties->restoreAsAttributes(module);
  }
  return checkStockExport(module);
}

LogicalResult RoundTripMetadata::restore(llvm::Module &exported,
                                         Location loc) const {
  for (llvm::Function &function : exported) {
    if (moduleProperties)
      blockOrder.restore(function);
    SmallVector<std::pair<llvm::CallBase *, uint64_t>> tokenCalls;
    InlinedCallSites inlinedCallSites;
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      std::optional<uint64_t> id = getInstructionId(instruction);
      if (function.getSubprogram())
        inlinedCallSites.restoreInlinedAt(instruction,
                                          id && *id < instructions.size()
                                              ? instructions[*id].debugLoc
                                              : nullptr);
      if (!id)
        continue;
      instruction.setMetadata(instructionIdName, nullptr);
      if (*id >= instructions.size())
        continue;
      const InstructionRecord &record = instructions[*id];
      record.properties.restore(instruction);
      auto *call = dyn_cast<llvm::CallBase>(&instruction);
      if (call && (record.tokenId || call->getType()->isTokenTy()))
        tokenCalls.emplace_back(call, *id);
    }
    restoreTokens(tokenCalls);
  }
  if (!moduleProperties)
    return success();
  resetUseListOrder(exported);
  return moduleProperties->restore(exported, loc);
}

namespace {
struct SemaphoreGuard {
  explicit SemaphoreGuard(std::binary_semaphore &contextSemaphore)
      : contextSemaphore(contextSemaphore) {
    contextSemaphore.acquire();
  }
  ~SemaphoreGuard() { contextSemaphore.release(); }
  std::binary_semaphore &contextSemaphore;
};
} // namespace

std::unique_ptr<llvm::Module>
RoundTripMetadata::exportModule(llvm::LLVMContext &context,
                                Operation *module) const {
  auto translate = [&](llvm::LLVMContext &targetContext) {
    std::unique_ptr<llvm::Module> llvmModule =
        exportLLVMModule(module, targetContext);
    if (llvmModule && failed(restore(*llvmModule, module->getLoc())))
      llvmModule = nullptr;
    return llvmModule;
  };
  if (!moduleProperties || &moduleProperties->getContext() == &context)
    return translate(context);

  // The records belong to another context, so the module is exported there and
  // copied to `context` as bitcode.
  SmallString<0> bytes;
  {
    auto guard = std::make_unique<SemaphoreGuard>(contextSemaphore);
    // The other threads must not wait for one that has crashed.
    llvm::CrashRecoveryContextCleanupRegistrar<SemaphoreGuard> cleanup(
        guard.get());
    std::unique_ptr<llvm::Module> llvmModule =
        translate(moduleProperties->getContext());
    if (!llvmModule)
      return nullptr;
    llvm::raw_svector_ostream stream(bytes);
    llvm::WriteBitcodeToFile(*llvmModule, stream,
                             /*ShouldPreserveUseListOrder=*/true);
  }
  auto llvmModule = llvm::parseBitcodeFile({bytes, "gpusafe"}, context);
  if (llvmModule)
    return std::move(*llvmModule);
  emitError(module->getLoc(),
            "cannot read the exported LLVM IR back from bitcode: ")
      << llvm::toString(llvmModule.takeError());
  return nullptr;
}
