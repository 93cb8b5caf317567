//===- SinkStores.h - Separates guarded stores from loads -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SINKSTORES_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SINKSTORES_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::gpusafe::workgroup {

/// Splits each scf.if in `kernel` that reads other memory, and whose only
/// accesses to workgroup memory are stores. Those move to a second scf.if:
///
///   scf.if %c { shared[t] = x[i] }   =>   %v = scf.if %c { yield x[i] }
///                                         scf.if %c { shared[t] = %v }
void sinkWorkgroupStores(FunctionOpInterface kernel);

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SINKSTORES_H
