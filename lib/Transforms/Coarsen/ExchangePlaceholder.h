//===- ExchangePlaceholder.h - Exchanges that are not yet shuffles --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Before a kernel is coarsened, its accesses to workgroup memory become
// exchanges in the whole block. Their shuffles depend on the thread layout, so
// a placeholder op stands for each until the widener replaces it.

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_EXCHANGEPLACEHOLDER_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_EXCHANGEPLACEHOLDER_H

#include "../WorkgroupMemory/Exchange.h"

namespace mlir::gpusafe::coarsening {

/// Is a `CreateExchangeFn`.
Value createExchangePlaceholder(ImplicitLocOpBuilder &builder,
                                ValueRange operands,
                                ArrayRef<ExchangeSource> sources);
bool isExchange(Operation *op);
/// Returns whether `op` is an exchange whose threads all have the same source.
bool isBroadcastExchange(Operation *op);
SmallVector<ExchangeSource> getExchangeSources(Operation *exchange);

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_EXCHANGEPLACEHOLDER_H
