//===- IntroducedSymbols.cpp - Symbols that a lowering declares -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "IntroducedSymbols.h"
#include "../Common/TargetLoweringInfo.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

DenseSet<StringAttr> gpusafe::collectSymbolNames(Operation *module) {
  DenseSet<StringAttr> names;
  for (auto symbol : module->getRegion(0).getOps<SymbolOpInterface>())
    names.insert(symbol.getNameAttr());
  return names;
}

/// Code generation checks that a device library has the functions of its
/// prefix.
static bool isDefinedByPlatform(StringRef name, Operation *module,
                                const Target &target) {
  return name.starts_with("llvm.") ||
         GPULoweringInfo::get(target).isDefinedByPlatform(name, module);
}

LogicalResult
gpusafe::checkIntroducedSymbols(Operation *module, const Target &target,
                                const DenseSet<StringAttr> &inputSymbols) {
  // Some patterns put their declarations into the builtin module around
  // `module`, so this looks at the calls.
  DenseSet<StringAttr> knownSymbols = inputSymbols;
  for (auto function : module->getRegion(0).getOps<LLVM::LLVMFuncOp>())
    if (!function.isExternal())
      knownSymbols.insert(function.getSymNameAttr());
  WalkResult result = module->walk([&](LLVM::CallOp call) -> WalkResult {
    FlatSymbolRefAttr callee = call.getCalleeAttr();
    if (!callee || knownSymbols.contains(callee.getAttr()) ||
        isDefinedByPlatform(callee.getValue(), module, target))
      return WalkResult::advance();
    return emitError(call.getLoc(), "the lowering of this op calls '")
           << callee.getValue() << "', which is not defined for " << target.chip
           << "; define it in the module, or use other ops";
  });
  return failure(result.wasInterrupted());
}
