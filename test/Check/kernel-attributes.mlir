// gpu.kernel makes a function a kernel, whose arguments come from the host and so are uniform.
// RUN: %python %S/Inputs/check_findings.py %s %t

// A vendor's kernel attribute is valid only on llvm.func, so `isKernel` ignores it on other ops.
// RUN: sed s/gpu.kernel/nvvm.kernel/ %s | not gpusafe check - 2>&1 | FileCheck %s
// RUN: sed s/gpu.kernel/rocdl.kernel/ %s | not gpusafe check - 2>&1 | FileCheck %s
// CHECK: error: {{.*}}kernel{{.*}} attribute attached to unexpected op

func.func @kernel(%condition: i1) attributes {gpu.kernel} {
  scf.if %condition {
    gpu.barrier
  }
  return
}

func.func @device_function(%condition: i1) {
  scf.if %condition {
    gpu.barrier // FINDS: unproven
  }
  return
}
