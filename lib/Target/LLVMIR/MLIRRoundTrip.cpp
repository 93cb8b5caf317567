//===- MLIRRoundTrip.cpp - The return to MLIR for handles -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Inlining and unrolling put several accesses of one handle in one block, where
// they can share a waterfall loop. The optimiser also merges a shader's handles
// and so misplaces their non-uniform markers. Hence handles are lowered after
// it, on an import of the whole module.

#include "MLIRRoundTrip.h"
#include "../CodeGen/BackEnd.h"
#include "../Optimizer/ReconvergenceMarkers.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numModuleRoundTrips, "codegen",
                  "Number of modules imported again to lower handles");

/// Attaches the attributes from which the export makes a call convergent, or a
/// reconvergence marker. The LLVM dialect has `convergent` only on llvm.call
/// and llvm.func, and has no such marker.
static void annotateConvergentOps(Operation *module) {
  module->getContext()->loadDialect<GpuSafeDialect>();
  auto unit = UnitAttr::get(module->getContext());
  SymbolTableCollection symbols;
  module->walk([&](Operation *op) {
    if (op->hasAttr("pin") && isa<LLVM::CallOp>(op))
      op->setDiscardableAttr(reconvergenceMarkerAttrName, unit);
    if (!op->hasAttr("convergent") && !hidesConvergenceFromLLVM(op))
      return;
    std::optional<LaneBehavior> behavior = getLaneBehavior(op, symbols);
    if (behavior && behavior->collective)
      op->setDiscardableAttr(convergentCallAttrName, unit);
  });
}

std::unique_ptr<llvm::Module>
gpusafe::translateToLLVMIR(Operation *module, const Target &target,
                           llvm::LLVMContext &context,
                           const RoundTripMetadata &metadata) {
  if (target.isGPU())
    annotateConvergentOps(module);
  std::unique_ptr<llvm::Module> llvmModule =
      metadata.exportModule(context, module);
  if (!llvmModule)
    return nullptr;
  std::string errors;
  llvm::raw_string_ostream stream(errors);
  if (!llvm::verifyModule(*llvmModule, &stream))
    return llvmModule;
  emitError(module->getLoc(), "the LLVM IR is not valid for ")
      << target.chip << ": " << StringRef(errors).rtrim();
  return nullptr;
}

LogicalResult
gpusafe::lowerResourceHandles(std::unique_ptr<llvm::Module> &llvmModule,
                              const CodeGenContext &context) {
  GPUSAFE_DEBUG("codegen") << "importing the module to lower its handles";
  ++numModuleRoundTrips;
  Location loc = context.source->getLoc();
  RoundTripMetadata metadata;
  OwningOpRef<ModuleOp> module = metadata.importModule(
      llvm::CloneModule(*llvmModule), llvm::AsmParserContext(), loc);
  if (!module)
    return failure();
  module.get()->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(loc.getContext(), llvmModule->getDataLayoutStr()));
  FailureOr<bool> changed = context.backEnd.lowerHandleOps(*module, context);
  if (failed(changed))
    return failure();
  if (!*changed) {
    GPUSAFE_DEBUG("codegen") << "no handle changed; discarding the import";
    return success();
  }
  llvmModule = translateToLLVMIR(*module, context.target,
                                 llvmModule->getContext(), metadata);
  return success(llvmModule != nullptr);
}
