// A join just before an entry of an irreducible cycle keeps its marker, although
// a ballot follows immediately. LLVM would merge the two blocks, and threads
// need not reconverge at such an entry.

// RUN: gpusafe compile %s --target gfx1100 --emit llvm -o %t.ll
// RUN: gpusafe run %t.ll --grid 1 --block 32 0
// RUN: gpusafe compile %s --target gfx1100 --emit mlir --no-protect | mlir-translate --mlir-to-llvmir | opt -O3 -S -o %t.ll
// RUN: not gpusafe run %t.ll --grid 1 --block 32 0 2>&1 | FileCheck %s
// CHECK: error: {{.*}}trap

gpu.module @kernels {
  gpu.func @kernel(%skip: i32) kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %all = arith.constant -1 : i32
    %true = arith.constant true
    %lane = rocdl.workitem.id.x : i32
    %skips = arith.cmpi ne, %skip, %zero : i32
    cf.cond_br %skips, ^middle(%zero : i32), ^top(%zero : i32)
  ^top(%i: i32):
    %odd = arith.trunci %lane : i32 to i1
    cf.cond_br %odd, ^work, ^join
  ^work:
    rocdl.s.sleep 1
    cf.br ^join
  ^join:
    cf.br ^middle(%i : i32)
  ^middle(%j: i32):
    %ballot = rocdl.ballot %true : i32
    %is_partial = arith.cmpi ne, %ballot, %all : i32
    scf.if %is_partial {
      llvm.intr.trap
    }
    %next = arith.addi %j, %one : i32
    %again = arith.cmpi ult, %next, %skip : i32
    cf.cond_br %again, ^top(%next : i32), ^done
  ^done:
    gpu.return
  }
}
