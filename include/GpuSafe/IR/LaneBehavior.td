//===- LaneBehavior.td - How an op treats threads ----------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_LANEBEHAVIOR_TD
#define GPUSAFE_IR_LANEBEHAVIOR_TD

include "mlir/IR/Interfaces.td"

def LaneBehaviorOpInterface : OpInterface<"LaneBehaviorOpInterface"> {
  let cppNamespace = "::mlir::gpusafe";
  let description = [{
    Lets an op of any dialect say whether it is a collective, and how uniform
    its results are.
  }];
  let methods = [InterfaceMethod<"Describes this op.",
      "::mlir::gpusafe::LaneBehavior", "getLaneBehavior">];
}

#endif // GPUSAFE_IR_LANEBEHAVIOR_TD
