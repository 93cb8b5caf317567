//===- Manifest.h - The description of compiled kernels -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The manifest tells a host how to launch each kernel of a compiled module.
// docs/launching.md defines its JSON form.

#ifndef GPUSAFE_DRIVER_MANIFEST_H
#define GPUSAFE_DRIVER_MANIFEST_H

#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Models/LaunchVariant.h"

#include <string>
#include <vector>

namespace mlir::gpusafe {

struct Manifest {
  struct Parameter {
    std::string name;
    Type type;
    /// The size of a parameter that is passed by value, or 0 for a pointer or a
    /// memref.
    uint64_t byteCount = 0;
    /// Whether the kernel may write through this memref.
    bool isWritten = false;
  };

  struct Variant {
    /// The name of the entry in the compiled code.
    std::string name;
    LaunchVariant launch;
    /// The bit width of each extra parameter.
    SmallVector<unsigned> extraWidths;
  };

  struct Kernel {
    /// The name of the entry in the compiled code.
    std::string name;
    LaunchConfig launch;
    /// The grid that the kernel declares, or nothing.
    SmallVector<int32_t, 3> grid;
    /// The static workgroup memory that the kernel and its callees declare.
    uint64_t workgroupBytes = 0;
    bool hasDynamicWorkgroupMemory = false;
    unsigned indexWidth = 64;
    /// Whether a kernel pass has changed the original entry.
    bool isOptimized = false;
    std::vector<Parameter> parameters;
    /// In the order in which the host tries them.
    std::vector<Variant> variants;
  };

  std::string printJSON() const;

  std::string target;
  bool usesBarePointers = false;
  std::vector<Kernel> kernels;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_MANIFEST_H
