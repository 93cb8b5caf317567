// RUN: %python %S/Inputs/check_findings.py %s %t

spirv.module Logical GLSL450 {
  spirv.GlobalVariable @thread built_in("LocalInvocationIndex") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @subgroups built_in("NumSubgroups") : !spirv.ptr<i32, Input>

  spirv.func @main() "None" attributes {spirv.entry_point_abi = #spirv.entry_point_abi<>} {
    %0 = spirv.mlir.addressof @thread : !spirv.ptr<i32, Input>
    %1 = spirv.mlir.addressof @subgroups : !spirv.ptr<i32, Input>
    %thread = spirv.Load "Input" %0 : i32
    %count = spirv.Load "Input" %1 : i32
    %sum = spirv.GroupIAdd <Workgroup> <Reduce> %thread : i32
    %uniform = spirv.IEqual %sum, %count : i32
    spirv.mlir.selection {
      spirv.BranchConditional %uniform, ^then, ^merge
    ^then:
      spirv.ControlBarrier <Workgroup>, <Workgroup>, <None>
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    %divergent = spirv.IEqual %thread, %count : i32
    spirv.mlir.selection {
      spirv.BranchConditional %divergent, ^exit, ^merge
    ^exit:
      spirv.Return
    ^merge:
      spirv.mlir.merge
    }
    spirv.ControlBarrier <Workgroup>, <Workgroup>, <None> // FINDS: divergent-collective
    spirv.Return
  }
}
