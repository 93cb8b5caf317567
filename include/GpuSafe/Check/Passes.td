//===- Passes.td - The checker's pass ----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_CHECK_PASSES_TD
#define GPUSAFE_CHECK_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckCollectives : Pass<"gpusafe-check"> {
  let summary = "Report collectives that only part of their scope reaches";
  let description = [{
    Emits each finding of `gpusafe check` as a diagnostic, and fails if one is an
    error. It does not modify the IR. Run it on the module, so that it can analyze
    callees.
  }];
  let options = [
    Option<"target", "target", "std::string", "",
           "The chip, for its subgroup size; by default that of the IR">,
    ListOption<"blockSize", "block-size", "int64_t",
               "X,Y,Z for kernels without a declared block size">,
    Option<"warningsAreErrors", "werror", "bool", "false",
           "Make each warning an error">
  ];
  let dependentDialects = ["arith::ArithDialect", "cf::ControlFlowDialect",
                           "scf::SCFDialect"];
}

#endif // GPUSAFE_CHECK_PASSES_TD
