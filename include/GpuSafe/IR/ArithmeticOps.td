//===- ArithmeticOps.td - Shifts and legacy products -------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_ARITHMETICOPS_TD
#define GPUSAFE_IR_ARITHMETICOPS_TD

include "GpuSafe/IR/GpuSafeBase.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/Dialect/Arith/IR/ArithOpsInterfaces.td"
include "mlir/Interfaces/InferIntRangeInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/VectorInterfaces.td"

class GpuSafe_ArithmeticOp<string mnemonic, list<Trait> traits>
    : Op<GpuSafe_Dialect, mnemonic, traits # ElementwiseMappable.traits # [
        Pure, DeclareOpInterfaceMethods<VectorUnrollOpInterface>]> {
  let hasFolder = 1;
}

class GpuSafe_ShiftOp<string mnemonic> : GpuSafe_ArithmeticOp<mnemonic, [
    AllTypesMatch<["value", "result"]>,
    DeclareOpInterfaceMethods<InferIntRangeInterface, ["inferResultRanges"]>]> {
  let arguments = (ins SignlessIntegerOrIndexLike:$value,
                       SignlessIntegerOrIndexLike:$amount);
  let results = (outs SignlessIntegerOrIndexLike:$result);
  let assemblyFormat =
      "$value `,` $amount attr-dict `:` type($value) `,` type($amount)";
  let hasVerifier = 1;
}

def GpuSafe_ShLIOp : GpuSafe_ShiftOp<"shli"> {
  let summary = "left shift, defined for every amount";
  let description = [{
    Shifts `value` left by the unsigned `amount`, which has the value's shape
    and any integer width or `index`. Every bit of the amount counts. At or past
    the value's width the result is 0, even for a poison value. A poison amount
    gives poison.

    ```mlir
    %r = gpusafe.shli %x, %n : i32, i64
    ```
  }];
}

def GpuSafe_ShRUIOp : GpuSafe_ShiftOp<"shrui"> {
  let summary = "logical right shift, defined for every amount";
  let description = [{
    Shifts `value` right and fills with zeros. The amount is read as for
    `gpusafe.shli`: at or past the value's width the result is 0, even for a
    poison value.

    ```mlir
    %r = gpusafe.shrui %x, %n : vector<2xi16>, vector<2xi16>
    ```
  }];
}

def GpuSafe_ShRSIOp : GpuSafe_ShiftOp<"shrsi"> {
  let summary = "arithmetic right shift, defined for every amount";
  let description = [{
    Shifts `value` right and fills with its sign. The amount is read as for
    `gpusafe.shli`: at or past the value's width every bit of the result is the
    sign. A poison value or amount gives poison.

    ```mlir
    %r = gpusafe.shrsi %x, %n : i64, index
    ```
  }];
}

class GpuSafe_LegacyOp<string mnemonic, dag inputs, list<Trait> traits = []>
    : GpuSafe_ArithmeticOp<mnemonic, traits # [SameOperandsAndResultType,
        DeclareOpInterfaceMethods<ArithFastMathInterface>]> {
  let arguments = !con(inputs, (ins DefaultValuedAttr<Arith_FastMathAttr,
      "::mlir::arith::FastMathFlags::none">:$fastmath));
  let results = (outs FloatLike:$result);
  let assemblyFormat =
      "operands (`fastmath` `` $fastmath^)? attr-dict `:` type($result)";
}

def GpuSafe_MulLegacyOp : GpuSafe_LegacyOp<"mul_legacy",
    (ins FloatLike:$lhs, FloatLike:$rhs), [Commutative]> {
  let summary = "product in which zero times anything is +0.0";
  let description = [{
    The result is +0.0 if either factor is a zero, whatever the other is:
    infinity, NaN or poison. Otherwise it is the IEEE product. A denormal counts
    as a zero in a function that flushes denormal inputs.

    `nnan` and `ninf` make poison even beside a zero, and under either flag a
    poison factor gives poison.

    ```mlir
    %r = gpusafe.mul_legacy %a, %b fastmath<nsz> : f32
    ```
  }];
}

def GpuSafe_FmaLegacyOp : GpuSafe_LegacyOp<"fma_legacy",
    (ins FloatLike:$lhs, FloatLike:$rhs, FloatLike:$addend)> {
  let summary = "fused multiply-add in which zero times anything is +0.0";
  let description = [{
    Adds `addend` to the unrounded product of `gpusafe.mul_legacy` and rounds
    once. With a zero factor the result is `+0.0 + addend`, so an addend of -0.0
    gives +0.0. The op may be split into a product and a sum only under
    `contract`.

    ```mlir
    %r = gpusafe.fma_legacy %a, %b, %c : vector<4xf32>
    ```
  }];
  let hasCanonicalizeMethod = 1;
}

#endif // GPUSAFE_IR_ARITHMETICOPS_TD
