// The runner utilities print the bytes that they print under mlir-runner, apart from addresses.

// RUN: mlir-opt %s --convert-vector-to-scf --convert-linalg-to-loops --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts -o %t.lowered.mlir
// RUN: mlir-runner %t.lowered.mlir --entry-point-result=void \
// RUN:   --shared-libs=%runner-utils,%memref-utils > %t.native
// DEFINE: %{remove-addresses} = sed "s/0x[0-9a-f]*//"
// RUN: %{remove-addresses} %t.native > %t.expected
// RUN: gpusafe run %s | %{remove-addresses} | diff %t.expected -
// RUN: gpusafe run %t.lowered.mlir | %{remove-addresses} | diff %t.expected -
// RUN: FileCheck %s --strict-whitespace < %t.expected

// CHECK:      rank = 3 offset = 0 sizes = [2, 3, 2] strides = [6, 2, 1] data =
// CHECK-NEXT: {{^\[\[\[}}0,    0.333333],
// CHECK-NEXT: {{^}}  [0.666667,    1],

func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefI32(memref<*xi32>)
func.func private @printMemrefInd(memref<*xindex>)
func.func private @printMemrefC64(memref<*xcomplex<f64>>)
func.func private @printMemrefI8(memref<*xi8>) attributes {llvm.emit_c_interface}
func.func private @printMemrefF16(memref<*xf16>) attributes {llvm.emit_c_interface}
func.func private @printMemrefBF16(memref<*xbf16>) attributes {llvm.emit_c_interface}
func.func private @printMemrefShapeF32(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @printMemref1dI64(memref<?xi64>) attributes {llvm.emit_c_interface}
func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64 attributes {llvm.emit_c_interface}
func.func private @printI64(i64)
func.func private @printU64(i64)
func.func private @printF32(f32)
func.func private @printF64(f64)
func.func private @printOpen()
func.func private @printComma()
func.func private @printClose()
func.func private @printNewline()
func.func private @rtsrand(i64) -> !llvm.ptr
func.func private @rtrand(!llvm.ptr, i64) -> i64

memref.global constant @scalar : memref<i32> = dense<-7>
memref.global constant @column : memref<3x1xindex> = dense<[[1], [-1], [3]]>
memref.global constant @characters : memref<2xi8> = dense<[72, 105]>
memref.global constant @halves : memref<3xf16> = dense<[0.1, 0x7C00, -0.0]>
memref.global constant @brains : memref<1xbf16> = dense<1.0e10>
memref.global constant @longs : memref<2xi64> = dense<[-1, 9000000000]>

func.func @main() {
  %cube = memref.alloc() : memref<2x3x2xf32>
  %flat = memref.collapse_shape %cube [[0, 1, 2]] : memref<2x3x2xf32> into memref<12xf32>
  %three = arith.constant 3.0 : f32
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%flat : memref<12xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %integer = arith.index_cast %i : index to i32
    %float = arith.sitofp %integer : i32 to f32
    %third = arith.divf %float, %three : f32
    linalg.yield %third : f32
  }
  %0 = memref.cast %cube : memref<2x3x2xf32> to memref<*xf32>
  call @printMemrefF32(%0) : (memref<*xf32>) -> ()
  %view = memref.subview %cube[1, 0, 1] [1, 2, 1] [1, 2, 1] : memref<2x3x2xf32> to memref<1x2x1xf32, strided<[6, 4, 1], offset: 7>>
  %1 = memref.cast %view : memref<1x2x1xf32, strided<[6, 4, 1], offset: 7>> to memref<*xf32>
  call @printMemrefF32(%1) : (memref<*xf32>) -> ()
  call @printMemrefShapeF32(%1) : (memref<*xf32>) -> ()

  %scalar = memref.get_global @scalar : memref<i32>
  %2 = memref.cast %scalar : memref<i32> to memref<*xi32>
  call @printMemrefI32(%2) : (memref<*xi32>) -> ()
  %column = memref.get_global @column : memref<3x1xindex>
  %3 = memref.cast %column : memref<3x1xindex> to memref<*xindex>
  call @printMemrefInd(%3) : (memref<*xindex>) -> ()
  %characters = memref.get_global @characters : memref<2xi8>
  %4 = memref.cast %characters : memref<2xi8> to memref<*xi8>
  call @printMemrefI8(%4) : (memref<*xi8>) -> ()
  %halves = memref.get_global @halves : memref<3xf16>
  %5 = memref.cast %halves : memref<3xf16> to memref<*xf16>
  call @printMemrefF16(%5) : (memref<*xf16>) -> ()
  %brains = memref.get_global @brains : memref<1xbf16>
  %6 = memref.cast %brains : memref<1xbf16> to memref<*xbf16>
  call @printMemrefBF16(%6) : (memref<*xbf16>) -> ()
  %longs = memref.get_global @longs : memref<2xi64>
  %7 = memref.cast %longs : memref<2xi64> to memref<?xi64>
  call @printMemref1dI64(%7) : (memref<?xi64>) -> ()
  %numbers = memref.alloca() : memref<2xcomplex<f64>>
  %number = complex.constant [1.5, -2.0] : complex<f64>
  linalg.fill ins(%number : complex<f64>) outs(%numbers : memref<2xcomplex<f64>>)
  %8 = memref.cast %numbers : memref<2xcomplex<f64>> to memref<*xcomplex<f64>>
  call @printMemrefC64(%8) : (memref<*xcomplex<f64>>) -> ()

  %ones = memref.alloc() : memref<2x3x2xf32>
  %almost_one = arith.constant 1.0000001 : f32
  linalg.fill ins(%almost_one : f32) outs(%ones : memref<2x3x2xf32>)
  %9 = memref.cast %ones : memref<2x3x2xf32> to memref<*xf32>
  %mismatches = call @verifyMemRefF32(%0, %9) : (memref<*xf32>, memref<*xf32>) -> i64
  %minus_one = call @verifyMemRefF32(%0, %1) : (memref<*xf32>, memref<*xf32>) -> i64
  %generator = call @rtsrand(%mismatches) : (i64) -> !llvm.ptr
  %random = call @rtrand(%generator, %minus_one) : (!llvm.ptr, i64) -> i64
  %tiny = arith.constant 1.0e-300 : f64
  call @printOpen() : () -> ()
  call @printI64(%mismatches) : (i64) -> ()
  call @printComma() : () -> ()
  call @printI64(%minus_one) : (i64) -> ()
  call @printU64(%random) : (i64) -> ()
  call @printF32(%three) : (f32) -> ()
  call @printF64(%tiny) : (f64) -> ()
  call @printClose() : () -> ()
  call @printNewline() : () -> ()
  vector.print str "100%\n"
  return
}
