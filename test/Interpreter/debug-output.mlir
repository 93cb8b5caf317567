// The `decode` channel prints the decoded program, and `schedule` traces the thread groups.

// DEFINE: %{run} = gpusafe run %s --grid 2 --block 4 2 2>&1
// RUN: env GPUSAFE_DEBUG=decode %{run} | FileCheck %s --check-prefix DECODE --implicit-check-not '[schedule]'
// RUN: env GPUSAFE_DEBUG=schedule %{run} | FileCheck %s --check-prefix SCHEDULE --implicit-check-not '[decode]'
// RUN: env GPUSAFE_STATISTICS=1 %{run} | FileCheck %s --check-prefix STATISTICS
// RUN: %{run} | count 0

// DECODE:      [decode] program with 12 instructions and 5 registers
// DECODE-NEXT: constant r3 = 0x0
// DECODE-NEXT: function short_circuit(r0:i64)
// DECODE-NEXT:   0: r1:i64 = compute ; gpu.thread_id
// DECODE-NEXT:   1: r2:i1 = ugt r1:i64, r0:i64 ; arith.cmpi
// DECODE-NEXT:   2: branch r2:i1, default -> 5, 0 -> 3, reconverge at 8, unspecified in [5, 8), early join at 5 ; cf.cond_br
// DECODE:        6: collective workgroup all ; gpu.barrier

// SCHEDULE: [schedule] block (0, 0, 0), pc 0: run {0-3}
// SCHEDULE: [schedule] block (0, 0, 0), pc 2: diverge {3} {0-2}
// SCHEDULE: [schedule] block (0, 0, 0), pc 6: wait {3}
// SCHEDULE: [schedule] block (0, 0, 0), pc 6: wait {0-2}
// SCHEDULE: [schedule] block (0, 0, 0), pc 6: resume {0-3}
// SCHEDULE: [schedule] block (0, 0, 0), pc 8: reconverge {0-3}
// SCHEDULE: [schedule] block (1, 0, 0), pc 0: run {0-3}

// STATISTICS: 2 schedule - Number of blocks executed

func.func @short_circuit(%bound: index) {
  %thread = gpu.thread_id x
  %first = arith.cmpi ugt, %thread, %bound : index
  cf.cond_br %first, ^then, ^second
^second:
  %zero = arith.constant 0 : index
  %second = arith.cmpi uge, %thread, %zero : index
  cf.cond_br %second, ^then, ^join
^then:
  gpu.barrier
  cf.br ^join
^join:
  gpu.barrier
  return
}
