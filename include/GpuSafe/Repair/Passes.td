//===- Passes.td - The repair pass -------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_REPAIR_PASSES_TD
#define GPUSAFE_REPAIR_PASSES_TD

include "mlir/Pass/PassBase.td"

def RepairCollectives : Pass<"gpusafe-repair"> {
  let summary = "Turn divergent guards and loops around collectives into masks";
  let description = [{
    Rewrites each kernel in which the checker finds a collective that only some
    threads reach, so that all reach it and only the work around it is guarded.
    The kernel keeps the result that it has when missing threads count as
    arrived. Where its intent is ambiguous, it is left as it was and a remark
    says why. Run it on the module.
  }];
  let options = [
    Option<"target", "target", "std::string", "",
           "The chip, for its subgroup size; by default that of the IR">,
    ListOption<"blockSize", "block-size", "int64_t",
               "X,Y,Z for kernels that state no block size">
  ];
}

#endif // GPUSAFE_REPAIR_PASSES_TD
