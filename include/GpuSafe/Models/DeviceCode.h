//===- DeviceCode.h - Device code, host code and targets ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_MODELS_DEVICECODE_H
#define GPUSAFE_MODELS_DEVICECODE_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Returns the target for the code in `op`. An empty `chip` stands for that of
/// the enclosing `gpu.module`'s target attribute, or else for the default of
/// `vendor`. That attribute's features apply if it names the same chip. An
/// invalid chip is reported as an error at `op`.
FailureOr<Target> resolveTarget(Operation *op, Vendor vendor, StringRef chip,
                                StringRef features = {});

/// Returns the triple of the nearest op, from `op` outward, that declares one.
llvm::Triple getDeclaredTriple(Operation *op);

/// The module flag that holds the version of AMD's code objects.
constexpr StringLiteral codeObjectFlag = "amdhsa_code_object_version";
constexpr unsigned defaultCodeObjectVersion = 600;

/// Returns the code object version in the flag of `module`, or else in its
/// target attribute. The version determines where a kernel finds its launch
/// sizes.
std::optional<unsigned> getDeclaredCodeObjectVersion(Operation *module);

/// Returns the outermost `gpu.module` and `gpu.launch` ops in `root`.
SmallVector<Operation *> findDeviceContainers(Operation *root);

/// Returns whether `root` is a host program: it contains a `gpu.module` or uses
/// the GPU runtime. For a GPU target, any other module consists of device
/// functions.
bool containsHostCode(Operation *root);
/// Returns whether `op` can occur only in a host program.
bool isHostOp(Operation *op);

/// Returns whether `op` is a module of the transform dialect, which is not code
/// to compile.
bool isTransformModule(Operation *op);
/// Returns whether `op` is a `spirv.module` directly inside a `gpu.module`.
bool isNestedSPIRV(Operation *op);

/// Returns the first target attribute of `module` that is an `AttrT`, or null.
template <typename AttrT>
AttrT findTargetAttr(gpu::GPUModuleOp module) {
  if (!module.getTargets())
    return {};
  for (Attribute attr : module.getTargetsAttr())
    if (auto target = dyn_cast<AttrT>(attr))
      return target;
  return {};
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_DEVICECODE_H
