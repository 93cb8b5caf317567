// The profile counts an op once for each subgroup that executes it.

// RUN: gpusafe run %s --grid 3 --block 64 --profile %t.json
// RUN: %python -c "import json; p = json.load(open('%t.json')); print(p['instructions'], p['barriers'])" | FileCheck %s

// In each block, both subgroups execute 4 ops once and 2 ops 4 times. One executes the addition 4 times.
// CHECK: 84 24

func.func @counts() attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %thread = gpu.thread_id x
  %is_low = arith.cmpi ult, %thread, %c4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    scf.if %is_low {
      %sum = arith.addi %thread, %i : index
    }
    gpu.barrier
  }
  return
}
