; What PTX cannot express is an error at a use of the variable.

; RUN: not gpusafe compile %s --target sm_90 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

@table = addrspace(3) global [2 x i32] [i32 1, i32 2]

define i32 @load_entry(i32 %index) {
  ; CHECK-DAG: unsupported.ll:{{[0-9]+}}:{{[0-9]+}}: error: the initializer of 'table' in address space 3 cannot be applied
  %address = getelementptr i32, ptr addrspace(3) @table, i32 %index
  %result = load i32, ptr addrspace(3) %address
  ret i32 %result
}

@counter = thread_local addrspace(1) global i32 0

define void @reset_counter() {
  ; CHECK-DAG: unsupported.ll:{{[0-9]+}}:{{[0-9]+}}: error: 'counter' is thread_local
  store i32 0, ptr addrspace(1) @counter
  ret void
}

@ring = addrspace(1) global {i64, ptr addrspace(1)} {i64 1, ptr addrspace(1) @ring}

define i64 @load_from_ring() {
  ; CHECK-DAG: unsupported.ll:{{[0-9]+}}:{{[0-9]+}}: error: the initializer of 'ring' depends on its own address
  %result = load i64, ptr addrspace(1) @ring
  ret i64 %result
}
