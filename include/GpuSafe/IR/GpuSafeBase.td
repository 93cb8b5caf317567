//===- GpuSafeBase.td - The dialect and its enums ----------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_GPUSAFEBASE_TD
#define GPUSAFE_IR_GPUSAFEBASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def GpuSafe_Dialect : Dialect {
  let name = "gpusafe";
  let cppNamespace = "::mlir::gpusafe";
  let summary = "Thread convergence, and arithmetic as GPUs define it";
  let dependentDialects = ["arith::ArithDialect", "ub::UBDialect"];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let discardableAttrs = (ins "::mlir::gpusafe::ScopeAttr":$collective,
      "::mlir::gpusafe::ParticipationAttr":$participation,
      "::mlir::gpusafe::UniformityAttr":$uniformity);
  let useDefaultAttributePrinterParser = 1;
}

class GpuSafe_Enum<string name, string summary, list<EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = GpuSafe_Dialect.cppNamespace;
}

// Each scope contains those before it.
def GpuSafe_Scope : GpuSafe_Enum<"Scope", "a group of threads", [
  I32EnumCase<"Subgroup", 0, "subgroup">,
  I32EnumCase<"Warpgroup", 1, "warpgroup">,
  I32EnumCase<"Workgroup", 2, "workgroup">,
  I32EnumCase<"Cluster", 3, "cluster">,
  I32EnumCase<"Grid", 4, "grid">
]>;
def GpuSafe_ScopeAttr : EnumAttr<GpuSafe_Dialect, GpuSafe_Scope, "scope"> {
  let assemblyFormat = "`<` $value `>`";
}

def GpuSafe_Participation
    : GpuSafe_Enum<"Participation", "which threads of a scope take part", [
  I32EnumCase<"All", 0, "all">,
  I32EnumCase<"Active", 1, "active">,
  I32EnumCase<"Mask", 2, "mask">,
  I32EnumCase<"Count", 3, "count">
]>;
def GpuSafe_ParticipationAttr
    : EnumAttr<GpuSafe_Dialect, GpuSafe_Participation, "participation"> {
  let assemblyFormat = "`<` $value `>`";
}

// The widest group of threads in which a value is uniform.
def GpuSafe_Uniformity : GpuSafe_Enum<"Uniformity", "a uniformity level", [
  I32EnumCase<"Divergent", 0, "divergent">,
  I32EnumCase<"Subgroup", 1, "subgroup">,
  I32EnumCase<"Workgroup", 2, "workgroup">,
  I32EnumCase<"Cluster", 3, "cluster">,
  I32EnumCase<"Uniform", 4, "uniform">
]>;
def GpuSafe_UniformityAttr
    : EnumAttr<GpuSafe_Dialect, GpuSafe_Uniformity, "uniformity"> {
  let assemblyFormat = "`<` $value `>`";
}

#endif // GPUSAFE_IR_GPUSAFEBASE_TD
