// On a target with pointers, gpusafe.nonuniform does not change the generated code.
// RUN: sed 's/gpusafe.nonuniform \(%%[a-z]*\) : index/arith.addi \1, %%c0 : index/' %s > %t.mlir
// RUN: not grep 'gpusafe[.]nonuniform %%' %t.mlir
// RUN: gpusafe compile - --target sm_90 < %s > %t.ptx
// RUN: gpusafe compile - --target sm_90 < %t.mlir | diff - %t.ptx
// RUN: gpusafe compile - --target x86-64 < %s > %t.s
// RUN: gpusafe compile - --target x86-64 < %t.mlir | diff - %t.s

func.func @gather(%table: memref<8xmemref<?xf32>>, %slot: index, %i: index) -> f32 {
  %c0 = arith.constant 0 : index
  %marked = gpusafe.nonuniform %slot : index
  %row = memref.load %table[%marked] : memref<8xmemref<?xf32>>
  %x = memref.load %row[%i] : memref<?xf32>
  return %x : f32
}
