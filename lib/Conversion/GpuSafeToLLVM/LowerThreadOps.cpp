//===- LowerThreadOps.cpp - Lowers the thread ops -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *convergent marker* is a convergent call of `llvm.sideeffect`. LLVM neither
// duplicates its block nor threads a jump past it, and emits no instruction for
// it. A gpusafe.reconverge becomes one, and a gpusafe.convergent becomes its
// body followed by one:
//
//   %r = gpusafe.convergent subgroup -> i32 {
//     %x = llvm.call @exchange(%y) : (i32) -> i32
//     gpusafe.yield %x : i32
//   }
//
// becomes
//
//   %r = llvm.call @exchange(%y) {convergent} : (i32) -> i32
//   llvm.call @llvm.sideeffect() {convergent} : () -> ()
//
// The two uniformity annotations are replaced with their operands.

#include "GpuSafe/Analysis/Uniformity/DivergentBranches.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "GpuSafeLowering.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numConvergentMarkers, "lowering",
                  "Number of convergent markers inserted");

namespace {
class ConvergentMarkerInserter {
public:
  explicit ConvergentMarkerInserter(MLIRContext *context) : builder(context) {}
  /// Inserts the markers that replace the thread op `op`.
  LogicalResult insertMarkersFor(Operation *op);
  LogicalResult insertMarker(Operation *op, bool isAfter = false);
  void markFunctionsConvergent();

private:
  OpBuilder builder;
  /// The declaration of `llvm.sideeffect` in each symbol table.
  llvm::MapVector<Operation *, Operation *> declarations;
};
} // namespace

LogicalResult ConvergentMarkerInserter::insertMarker(Operation *op,
                                                     bool isAfter) {
  Operation *symbolTable = SymbolTable::getNearestSymbolTable(op);
  if (!symbolTable)
    return op->emitOpError("must be in a module to be lowered");
  constexpr StringLiteral name = "llvm.sideeffect";
  auto type =
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(), {});
  Operation *&declaration = declarations[symbolTable];
  if (!declaration)
    declaration = SymbolTable::lookupSymbolIn(symbolTable, name);
  if (!declaration) {
    builder.setInsertionPointToStart(&symbolTable->getRegion(0).front());
    // The location of `symbolTable` may hold the DISubprogram of a definition.
    declaration =
        LLVM::LLVMFuncOp::create(builder, builder.getUnknownLoc(), name, type);
  }
  auto callee = dyn_cast<LLVM::LLVMFuncOp>(declaration);
  if (!callee || callee.getFunctionType() != type)
    return declaration->emitError("redefines ")
           << name << "; expected an llvm.func of type " << type;

  if (isAfter)
    builder.setInsertionPointAfter(op);
  else
    builder.setInsertionPoint(op);
  ++numConvergentMarkers;
  auto call = LLVM::CallOp::create(builder, op->getLoc(), callee, ValueRange());
  call.setConvergent(true);
  // The distinct attribute keeps MLIR from merging the blocks of two markers.
  call->setDiscardableAttr(isa<ReconvergeOp>(op) ? "pin" : "anchor",
                           DistinctAttr::create(builder.getUnitAttr()));
  return success();
}

void gpusafe::removeThreadOp(Operation *op, RewriterBase &rewriter) {
  if (auto convergent = dyn_cast<ConvergentOp>(op))
    replaceOpWithRegion(
        rewriter, op, convergent.getRegion(),
        {.isExit = llvm::IsaPred<YieldOp>, .forwardSingleExit = true});
  else
    rewriter.replaceOp(op, op->getOperands());
}

LogicalResult ConvergentMarkerInserter::insertMarkersFor(Operation *op) {
  auto region = dyn_cast<ConvergentOp>(op);
  if (!region)
    return isa<ReconvergeOp>(op) ? insertMarker(op) : success();

  // LLVM hoists the common prefix of two successors, unless it knows that
  // prefix to be convergent.
  bool needsLeadingMarker = !region.getRegion().hasOneBlock();
  for (Operation &inner : region.getRegion().getOps()) {
    needsLeadingMarker |=
        isa<RegionBranchOpInterface>(inner) || hidesConvergenceFromLLVM(&inner);
    if (auto call = dyn_cast<LLVM::CallOp>(inner))
      call.setConvergent(true);
    if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(inner))
      assembly.setHasSideEffects(true);
  }
  if (needsLeadingMarker && failed(insertMarker(op)))
    return failure();
  // The trailing marker also keeps a matrix load from sinking: LLVM declares
  // that load read-only and not convergent, and the marker counts as a write.
  return insertMarker(op, /*isAfter=*/true);
}

/// Marks every function of each module that has a marker, since any of them may
/// call one that has. LLVM removes the attribute where it is not needed.
void ConvergentMarkerInserter::markFunctionsConvergent() {
  for (Operation *symbolTable : declarations.keys())
    for (auto function :
         symbolTable->getRegion(0).getOps<FunctionOpInterface>())
      if (!function.isExternal())
        function->setAttr("convergent", builder.getUnitAttr());
}

SmallVector<Operation *> gpusafe::findThreadOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<AssumeUniformOp, ConvergentOp, NonUniformOp, ReconvergeOp>(op))
      ops.push_back(op);
  });
  return ops;
}

LogicalResult gpusafe::lowerThreadOps(Operation *root, bool mayLoseTriple) {
  SmallVector<Operation *> ops = findThreadOps(root);
  ConvergentMarkerInserter markers(root->getContext());
  // With no triple, LLVM turns a select into a branch, and threads the new join
  // away. That join can have no marker, so the branch after it gets one.
  auto collectives = llvm::filter_to_vector(ops, llvm::IsaPred<ConvergentOp>);
  if (mayLoseTriple && !collectives.empty())
    for (Operation *branch :
         findDivergentControllingBranches(root, collectives))
      if (failed(markers.insertMarker(branch)))
        return failure();
  makeLoopExitsOpaque(collectives);
  IRRewriter rewriter(root->getContext());
  for (Operation *op : ops) {
    if (failed(markers.insertMarkersFor(op)))
      return failure();
    removeThreadOp(op, rewriter);
  }
  markers.markFunctionsConvergent();
  return success();
}

LogicalResult gpusafe::insertConvergentMarkers(Operation *function,
                                               ArrayRef<Operation *> ops) {
  ConvergentMarkerInserter markers(function->getContext());
  // The uniformity analysis cannot run on a partly converted module, so every
  // branch counts as divergent.
  auto collectives = llvm::filter_to_vector(ops, llvm::IsaPred<ConvergentOp>);
  for (Operation *branch : findControllingBranches(function, collectives))
    if (failed(markers.insertMarker(branch)))
      return failure();
  makeLoopExitsOpaque(collectives);
  for (Operation *op : ops)
    if (failed(markers.insertMarkersFor(op)))
      return failure();
  // If `function` is convergent already, so are its callers.
  if (!function->hasAttr("convergent"))
    markers.markFunctionsConvergent();
  return success();
}
