module {
  func.func @shifts(%arg0: i32, %arg1: index, %arg2: vector<2x[4]xi16>, %arg3: vector<2x[4]xi64>, %arg4: tensor<?xi8>) {
    %0 = gpusafe.shli %arg0, %arg1 : i32, index
    %1 = gpusafe.shrui %arg2, %arg3 : vector<2x[4]xi16>, vector<2x[4]xi64>
    %2 = gpusafe.shrsi %arg4, %arg4 {note} : tensor<?xi8>, tensor<?xi8>
    return
  }
  func.func @products(%arg0: f32, %arg1: vector<4xf16>) {
    %0 = gpusafe.mul_legacy %arg0, %arg0 : f32
    %1 = gpusafe.mul_legacy %arg1, %arg1 fastmath<nsz,contract> : vector<4xf16>
    %2 = gpusafe.fma_legacy %arg0, %arg0, %arg0 : f32
    %3 = gpusafe.fma_legacy %arg1, %arg1, %arg1 fastmath<fast> : vector<4xf16>
    return
  }
  func.func @threads(%arg0: i32, %arg1: i64, %arg2: i1, %arg3: memref<?xf32>) {
    gpusafe.convergent workgroup all {
      gpu.barrier
    }
    %0:2 = gpusafe.convergent subgroup mask(%arg1 : i64) -> i32, i64 {
      gpusafe.yield %arg0, %arg1 : i32, i64
    }
    gpusafe.convergent subgroup mask(%arg0 : i32) {
    }
    gpusafe.convergent warpgroup count(%arg0 : i32) {
    }
    gpusafe.convergent cluster active {
    } {note}
    %1 = gpusafe.convergent grid all -> i32 {
      cf.br ^bb1(%arg0 : i32)
    ^bb1(%8: i32):  // pred: ^bb0
      gpusafe.yield %8 : i32
    }
    gpusafe.reconverge
    %2 = gpusafe.nonuniform %arg3 : memref<?xf32>
    %3 = gpusafe.assume_uniform subgroup %arg0 : i32
    %4 = gpusafe.assume_uniform warpgroup %arg0 : i32
    %5 = gpusafe.assume_uniform workgroup %arg0 : i32
    %6 = gpusafe.assume_uniform cluster %arg0 : i32
    %7 = gpusafe.assume_uniform grid %arg1 : i64
    return
  }
  func.func private @subgroup_mask(i32) attributes {gpusafe.collective = #gpusafe.scope<subgroup>, gpusafe.participation = #gpusafe.participation<mask>}
  func.func private @warpgroup_all(i32) attributes {gpusafe.collective = #gpusafe.scope<warpgroup>, gpusafe.participation = #gpusafe.participation<all>}
  func.func private @workgroup_count(i32) attributes {gpusafe.collective = #gpusafe.scope<workgroup>, gpusafe.participation = #gpusafe.participation<count>}
  func.func private @cluster_active(i32) attributes {gpusafe.collective = #gpusafe.scope<cluster>, gpusafe.participation = #gpusafe.participation<active>}
  func.func private @grid() attributes {gpusafe.collective = #gpusafe.scope<grid>}
  func.func private @get_divergent_value() -> i32 attributes {gpusafe.uniformity = #gpusafe.uniformity<divergent>}
  func.func private @get_subgroup_value() -> i32 attributes {gpusafe.uniformity = #gpusafe.uniformity<subgroup>}
  func.func private @get_workgroup_value() -> i32 attributes {gpusafe.uniformity = #gpusafe.uniformity<workgroup>}
  func.func private @get_cluster_value() -> i32 attributes {gpusafe.uniformity = #gpusafe.uniformity<cluster>}
  func.func private @get_uniform_value() -> i32 attributes {gpusafe.uniformity = #gpusafe.uniformity<uniform>}
}

