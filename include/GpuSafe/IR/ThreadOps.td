//===- ThreadOps.td - Convergence and uniformity -----------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_THREADOPS_TD
#define GPUSAFE_IR_THREADOPS_TD

include "GpuSafe/IR/GpuSafeBase.td"
include "GpuSafe/IR/LaneBehavior.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferIntRangeInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def GpuSafe_LaneBehavior : DeclareOpInterfaceMethods<LaneBehaviorOpInterface>;

// A write effect keeps an op from being erased, hoisted, sunk or merged by CSE.
def GpuSafe_ThreadSet : Resource<"::mlir::gpusafe::ThreadSetResource">;
def GpuSafe_Immovable : MemoryEffects<[MemWrite<GpuSafe_ThreadSet>]>;

// Block merging ignores effects. See `Identity` in GpuSafeOps.h.
def GpuSafe_Identity : Property<"::mlir::gpusafe::Identity"> {
  let defaultValue = "::mlir::gpusafe::Identity()";
  let convertToAttribute = "return ::mlir::UnitAttr::get($_ctxt);";
  let convertFromAttribute = "return ::mlir::success();";
  let hashProperty = "::llvm::hash_code(0)";
  let readFromMlirBytecode = "(void)$_storage;";
  let writeToMlirBytecode = "(void)$_storage;";
}

def GpuSafe_ConvergentOp : Op<GpuSafe_Dialect, "convergent", [
    DeclareOpInterfaceMethods<RegionBranchOpInterface>, GpuSafe_LaneBehavior,
    NoRegionArguments]> {
  let summary = "a region that the threads of a scope execute together";
  let description = [{
    Runs its region once and returns what that yields. The region may have
    several blocks. The scope is `subgroup`, `warpgroup`, `workgroup`, `cluster`
    or `grid`. The participation says which of its threads execute the region:

    | Participation | Threads |
    |---|---|
    | `all` | All threads of the scope or none, as for a barrier |
    | `active` | The threads that reach the op together, as for a ballot |
    | `mask(%m : i32)` | The lanes whose bits are set; `i32` or `i64`, `subgroup` only |
    | `count(%n : i32)` | That many threads, as for a named barrier |

    ```mlir
    %r = gpusafe.convergent subgroup mask(%m : i32) -> i32 {
      %v = func.call @exchange(%x) : (i32) -> i32
      gpusafe.yield %v : i32
    }
    ```
  }];
  let arguments = (ins GpuSafe_ScopeAttr:$scope,
                       GpuSafe_ParticipationAttr:$participation,
                       Optional<AnyTypeOf<[I32, I64]>>:$members);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region MinSizedRegion<1>:$region);
  let assemblyFormat = [{
    `` custom<Keyword>($scope) `` custom<Keyword>($participation)
    (`(` $members^ `:` type($members) `)`)?
    (`->` type($results)^)? custom<Body>($region) attr-dict
  }];
  let extraClassDeclaration = [{
    /// Returns the only op in the region besides the yield, or null.
    Operation *getOnlyOp();
  }];
  let hasVerifier = 1;
}

def GpuSafe_YieldOp : Op<GpuSafe_Dialect, "yield", [
    HasParent<"ConvergentOp">, Pure, ReturnLike, Terminator]> {
  let summary = "ends a convergent region";
  let description = [{
    Its operands become the results of the enclosing `gpusafe.convergent`. It
    may be left out when there are none and the region has one block.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def GpuSafe_ReconvergeOp
    : Op<GpuSafe_Dialect, "reconverge", [GpuSafe_Immovable]> {
  let summary = "a join at which threads reconverge";
  let description = [{
    Threads that diverged at an earlier branch reconverge here. The op keeps
    optimisers from duplicating its block or threading an edge around it, and
    generates no instruction.

    ```mlir
    gpusafe.reconverge
    ```
  }];
  let arguments = (ins GpuSafe_Identity:$identity);
  let assemblyFormat = "attr-dict";
}

class GpuSafe_AnnotationOp<string mnemonic, list<Trait> traits>
    : Op<GpuSafe_Dialect, mnemonic, traits # [
        AllTypesMatch<["value", "result"]>, GpuSafe_LaneBehavior,
        DeclareOpInterfaceMethods<InferIntRangeInterface,
                                  ["inferResultRanges"]>]> {
  let results = (outs AnyType:$result);
  let hasFolder = 1;
}

def GpuSafe_NonUniformOp : GpuSafe_AnnotationOp<"nonuniform", [Pure]> {
  let summary = "states that a value may differ between threads";
  let description = [{
    Returns its operand. The op folds away on a constant and on the result of
    another `gpusafe.nonuniform`.

    ```mlir
    %i = gpusafe.nonuniform %index : i32
    ```
  }];
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def GpuSafe_AssumeUniformOp
    : GpuSafe_AnnotationOp<"assume_uniform", [GpuSafe_Immovable]> {
  let summary = "assumes that a value is uniform";
  let description = [{
    Returns its operand, and assumes that it is equal in all threads of the
    scope that execute the op together. Otherwise the behaviour is undefined.
    The assumption holds only at this point of the program, so the op is never
    speculated, nor merged across control flow.

    ```mlir
    %n = gpusafe.assume_uniform workgroup %length : index
    ```
  }];
  let arguments = (ins GpuSafe_ScopeAttr:$scope, AnyType:$value,
                       GpuSafe_Identity:$identity);
  let assemblyFormat =
      "`` custom<Keyword>($scope) $value attr-dict `:` type($value)";
  let hasCanonicalizeMethod = 1;
}

#endif // GPUSAFE_IR_THREADOPS_TD
