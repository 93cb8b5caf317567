//===- Denormals.cpp - A function's denormal mode -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/IR/Denormals.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

static StringAttr findDenormalModeAttr(Operation *function, StringRef name,
                                       StringRef llvmName) {
  if (auto mode = function->getAttrOfType<StringAttr>(name))
    return mode;
  if (auto mode = function->getAttrOfType<StringAttr>(("llvm." + name).str()))
    return mode;
  if (auto passthrough = function->getAttrOfType<ArrayAttr>("passthrough")) {
    for (Attribute entry : passthrough) {
      auto pair = dyn_cast<ArrayAttr>(entry);
      if (pair && pair.size() == 2 &&
          pair[0] == StringAttr::get(function->getContext(), llvmName))
        return dyn_cast<StringAttr>(pair[1]);
    }
  }
  return {};
}

llvm::DenormalMode gpusafe::getDenormalMode(Operation *op, Type type) {
  Operation *function = op->getParentOfType<FunctionOpInterface>();
  if (!function)
    return llvm::DenormalMode::getIEEE();
  StringAttr text;
  if (getElementTypeOrSelf(type).isF32())
    text = findDenormalModeAttr(function, "denormal_fp_math_f32",
                                "denormal-fp-math-f32");
  if (!text)
    text =
        findDenormalModeAttr(function, "denormal_fp_math", "denormal-fp-math");
  if (!text)
    return llvm::DenormalMode::getIEEE();
  llvm::DenormalMode mode = llvm::parseDenormalFPAttribute(text.getValue());
  return mode.isValid() ? mode : llvm::DenormalMode::getDynamic();
}
