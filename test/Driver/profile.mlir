// --profile writes the totals and the lines of the last version that runs.

// RUN: rm -rf %t && mkdir %t
// DEFINE: %{launch} = %launch %s --grid 2 float32[64,8] float32[2,64]

// RUN: %{launch} --profile %t/source.json
// RUN: FileCheck %s --input-file %t/source.json --check-prefixes SOURCE,TOTALS,LINES -DBARRIERS=4
// The lines of compiled code are those of its source too. Its barrier orders nothing, and is removed.
// RUN: %{launch} --profile %t/compiled.json --against-compiled --target sm_90
// RUN: FileCheck %s --input-file %t/compiled.json --check-prefixes TOTALS,LINES -DBARRIERS=0

// Each of the four subgroups executes seven ops, loads 32 sectors and stores 4.
// SOURCE:      "instructions": 28,
// TOTALS:      "global_requests": 8,
// TOTALS-NEXT: "global_sectors": 144,
// TOTALS-NEXT: "bank_conflicts": 0,
// TOTALS-NEXT: "atomics": 0,
// TOTALS-NEXT: "barriers": [[BARRIERS]],
// TOTALS-NEXT: "lines": [

// RUN: %{launch} --profile %t/missing/out.json | FileCheck %s --check-prefix MISSING
// MISSING: error: cannot write '{{.*}}missing/out.json': No such file or directory
// MISSING-NEXT: exit 2

gpu.module @m {
  gpu.func @k(%in: memref<64x8xf32>, %out: memref<2x64xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %b = gpu.block_id x
    %x = memref.load %in[%t, %b] : memref<64x8xf32>
    // LINES:      "line": [[@LINE-1]],
    // LINES-NEXT: "instructions":
    // LINES-NEXT: "global_requests": 4,
    // LINES-NEXT: "global_sectors": 128,
    %y = arith.mulf %x, %x : f32
    gpu.barrier
    memref.store %y, %out[%b, %t] : memref<2x64xf32>
    gpu.return
  }
}
