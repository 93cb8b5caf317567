//===- LaunchVariant.cpp - Faster entries of a kernel ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/LaunchVariant.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns whether each input of `expr` exists in a launch of a kernel that has
/// `parameters`.
static bool hasValidInputs(const LaunchExpr &expr, TypeRange parameters) {
  using enum LaunchExpr::Kind;
  ArrayRef<LaunchExpr> operands = expr.getOperands();
  if (!expr.isInput())
    return llvm::all_of(operands, [&](const LaunchExpr &operand) {
      return hasValidInputs(operand, parameters);
    });
  uint64_t index = operands.front().getConstant().value_or(UINT64_MAX);
  if (expr.getKind() == Grid || expr.getKind() == Block)
    return index < 3;
  if (index >= parameters.size())
    return false;
  if (expr.getKind() == Value)
    return parameters[index].isSignlessIntOrIndex();
  auto memref = dyn_cast<MemRefType>(parameters[index]);
  return memref && memref.isStrided() &&
         (expr.getKind() == Address ||
          operands[1].getConstant().value_or(UINT64_MAX) <
              uint64_t(memref.getRank()));
}

std::optional<LaunchVariant> LaunchVariant::read(Operation *function) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(
      function->getDiscardableAttr(attrName));
  auto gpuFunction = dyn_cast<gpu::GPUFuncOp>(function);
  if (!fields || !gpuFunction)
    return std::nullopt;
  ArrayRef<Type> parameters = gpuFunction.getArgumentTypes();
  auto extra = fields.getAs<ArrayAttr>("extra_arguments");
  if (!extra || extra.size() > parameters.size())
    return std::nullopt;
  parameters = parameters.drop_back(extra.size());

  bool isValid = true;
  auto readList = [&](StringRef name) {
    SmallVector<LaunchExpr> list;
    auto array = fields.getAs<ArrayAttr>(name);
    isValid &= array != nullptr;
    for (Attribute element : array ? array.getValue() : ArrayRef<Attribute>()) {
      std::optional<LaunchExpr> expr = LaunchExpr::fromAttribute(element);
      isValid &= expr && hasValidInputs(*expr, parameters);
      list.push_back(expr.value_or(0));
    }
    return list;
  };
  LaunchVariant variant;
  variant.kernel = fields.getAs<FlatSymbolRefAttr>("kernel");
  variant.conditions = readList("conditions");
  variant.extraArguments = readList("extra_arguments");
  variant.isProfitable = fields.contains("profitable");
  SmallVector<LaunchExpr> grid = readList("grid"), block = readList("block");
  if (!isValid || !variant.kernel || grid.size() != 3 || block.size() != 3)
    return std::nullopt;
  llvm::copy(grid, variant.grid.begin());
  llvm::copy(block, variant.block.begin());
  return variant;
}

void LaunchVariant::write(Operation *function) const {
  Builder builder(function);
  NamedAttrList fields;
  auto writeList = [&](StringRef name, ArrayRef<LaunchExpr> list) {
    SmallVector<Attribute> elements;
    for (const LaunchExpr &expr : list)
      elements.push_back(expr.toAttribute(builder.getContext()));
    fields.set(name, builder.getArrayAttr(elements));
  };
  fields.set("kernel", kernel);
  writeList("conditions", conditions);
  writeList("grid", grid);
  writeList("block", block);
  writeList("extra_arguments", extraArguments);
  if (isProfitable)
    fields.set("profitable", builder.getUnitAttr());
  function->setDiscardableAttr(attrName,
                               fields.getDictionary(builder.getContext()));
}
