//===- ExchangePlaceholder.cpp - Exchanges that are not yet shuffles ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ExchangePlaceholder.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::gpusafe::coarsening {

/// Holds the operand index and the thread of each source in turn.
static constexpr StringLiteral sourcesAttrName = "gpusafe.exchange_sources";

Value createExchangePlaceholder(ImplicitLocOpBuilder &builder,
                                ValueRange operands,
                                ArrayRef<ExchangeSource> sources) {
  SmallVector<int32_t> table;
  for (const ExchangeSource &source : sources)
    table.append({source.operand, int32_t(source.thread)});
  auto placeholder = UnrealizedConversionCastOp::create(
      builder, operands.front().getType(), operands);
  placeholder->setDiscardableAttr(sourcesAttrName,
                                  builder.getDenseI32ArrayAttr(table));
  return placeholder.getResult(0);
}

bool isExchange(Operation *op) {
  return isa<UnrealizedConversionCastOp>(op) && op->hasAttr(sourcesAttrName);
}

bool isBroadcastExchange(Operation *op) {
  return isExchange(op) && llvm::all_equal(getExchangeSources(op));
}

SmallVector<ExchangeSource> getExchangeSources(Operation *exchange) {
  ArrayRef<int32_t> table =
      exchange->getAttrOfType<DenseI32ArrayAttr>(sourcesAttrName);
  SmallVector<ExchangeSource> sources;
  for (size_t index = 0; index < table.size(); index += 2)
    sources.push_back({table[index], unsigned(table[index + 1])});
  return sources;
}

} // namespace mlir::gpusafe::coarsening
