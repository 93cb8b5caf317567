gpu.module @m {
  gpu.func @first_warps() kernel {
    %tid = gpu.thread_id x
    %c64 = arith.constant 64 : index
    %low = arith.cmpi ult, %tid, %c64 : index
    scf.if %low {
      gpu.barrier
    }
    gpu.return
  }
}
