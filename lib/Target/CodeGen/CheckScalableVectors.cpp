//===- CheckScalableVectors.cpp - Reports scalable vectors ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Of our back ends only AArch64 has scalable vectors, and the others abort on
// them. The optimiser may remove a scalable value, so only one that survives an
// optimisation of a clone of the module is an error:
//
//   %lanes = call i32 @llvm.vscale.i32()    ; an error if it has a live use

#include "BackEnd.h"
#include "GenericPasses.h"
#include "LLVMPassRunner.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;
using namespace mlir::gpusafe;

static bool dependsOnVScale(const llvm::Value *value) {
  using namespace llvm::PatternMatch;
  const auto *alloca = dyn_cast<llvm::AllocaInst>(value);
  return match(value, m_VScale()) ||
         (alloca ? alloca->getAllocatedType() : value->getType())
             ->isScalableTy();
}

static bool usesScalableVectors(const llvm::Function &function) {
  auto usesVScale = [](const llvm::Instruction &instruction) {
    return dependsOnVScale(&instruction) ||
           llvm::any_of(instruction.operand_values(), dependsOnVScale);
  };
  return !function.isDeclaration() &&
         (llvm::any_of(llvm::make_pointer_range(function.args()),
                       dependsOnVScale) ||
          llvm::any_of(llvm::instructions(function), usesVScale));
}

/// Returns the location of the first scalable value in `root`, or null.
static LocationAttr findScalableVector(Operation *root) {
  auto isScalable = [](Type type) {
    auto stop = [](VectorType vector) {
      return WalkResult(failure(vector.isScalable()));
    };
    return type.walk(stop).wasInterrupted();
  };
  LocationAttr found;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
    // The lowering merges constants, which gives them an unknown location.
    if (!isa<UnknownLoc>(op->getLoc()) &&
        (isa<LLVM::vscale>(op) ||
         llvm::any_of(op->getOperandTypes(), isScalable) ||
         llvm::any_of(op->getResultTypes(), isScalable) ||
         (function && isScalable(function.getFunctionType()))))
      found = op->getLoc();
    return WalkResult(failure(found != nullptr));
  });
  return found;
}

bool CheckScalableVectorsPass::rewrite(llvm::Module &llvmModule) const {
  if (context.hasFailed || llvm::none_of(llvmModule, usesScalableVectors))
    return false;
  // AMDGPU's cost model aborts too, so the clone is optimised with no machine.
  std::unique_ptr<llvm::Module> clone = llvm::CloneModule(llvmModule);
  LLVMPassRunner(/*machine=*/nullptr).run(*clone, [&](PassList &passes) {
    passes.addLLVMPasses("default<O" +
                         std::to_string(context.options.optLevel) + ">");
  });
  auto function = llvm::find_if(*clone, usesScalableVectors);
  if (function == clone->end())
    return false;
  Operation *module = context.source;
  Operation *source = SymbolTable::lookupSymbolIn(module, function->getName());
  LocationAttr loc = source ? findScalableVector(source) : nullptr;
  // The value may come from an inlined callee.
  if (!loc)
    loc = findScalableVector(module);
  emitError(loc ? Location(loc) : module->getLoc())
      << context.target.chip
      << " has no scalable vectors; use ones of a fixed size";
  context.hasFailed = true;
  return false;
}
