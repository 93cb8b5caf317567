"builtin.module"() ({
  "func.func"() <{function_type = (i32, index, vector<2x[4]xi16>, vector<2x[4]xi64>, tensor<?xi8>) -> (), sym_name = "shifts"}> ({
  ^bb0(%arg6: i32, %arg7: index, %arg8: vector<2x[4]xi16>, %arg9: vector<2x[4]xi64>, %arg10: tensor<?xi8>):
    %13 = "gpusafe.shli"(%arg6, %arg7) : (i32, index) -> i32
    %14 = "gpusafe.shrui"(%arg8, %arg9) : (vector<2x[4]xi16>, vector<2x[4]xi64>) -> vector<2x[4]xi16>
    %15 = "gpusafe.shrsi"(%arg10, %arg10) {note} : (tensor<?xi8>, tensor<?xi8>) -> tensor<?xi8>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (f32, vector<4xf16>) -> (), sym_name = "products"}> ({
  ^bb0(%arg4: f32, %arg5: vector<4xf16>):
    %9 = "gpusafe.mul_legacy"(%arg4, %arg4) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    %10 = "gpusafe.mul_legacy"(%arg5, %arg5) <{fastmath = #arith.fastmath<nsz,contract>}> : (vector<4xf16>, vector<4xf16>) -> vector<4xf16>
    %11 = "gpusafe.fma_legacy"(%arg4, %arg4, %arg4) <{fastmath = #arith.fastmath<none>}> : (f32, f32, f32) -> f32
    %12 = "gpusafe.fma_legacy"(%arg5, %arg5, %arg5) <{fastmath = #arith.fastmath<fast>}> : (vector<4xf16>, vector<4xf16>, vector<4xf16>) -> vector<4xf16>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (i32, i64, i1, memref<?xf32>) -> (), sym_name = "threads"}> ({
  ^bb0(%arg0: i32, %arg1: i64, %arg2: i1, %arg3: memref<?xf32>):
    "gpusafe.convergent"() <{participation = #gpusafe.participation<all>, scope = #gpusafe.scope<workgroup>}> ({
      "gpu.barrier"() : () -> ()
      "gpusafe.yield"() : () -> ()
    }) : () -> ()
    %0:2 = "gpusafe.convergent"(%arg1) <{participation = #gpusafe.participation<mask>, scope = #gpusafe.scope<subgroup>}> ({
      "gpusafe.yield"(%arg0, %arg1) : (i32, i64) -> ()
    }) : (i64) -> (i32, i64)
    "gpusafe.convergent"(%arg0) <{participation = #gpusafe.participation<mask>, scope = #gpusafe.scope<subgroup>}> ({
      "gpusafe.yield"() : () -> ()
    }) : (i32) -> ()
    "gpusafe.convergent"(%arg0) <{participation = #gpusafe.participation<count>, scope = #gpusafe.scope<warpgroup>}> ({
      "gpusafe.yield"() : () -> ()
    }) : (i32) -> ()
    "gpusafe.convergent"() <{participation = #gpusafe.participation<active>, scope = #gpusafe.scope<cluster>}> ({
      "gpusafe.yield"() : () -> ()
    }) {note} : () -> ()
    %1 = "gpusafe.convergent"() <{participation = #gpusafe.participation<all>, scope = #gpusafe.scope<grid>}> ({
      "cf.br"(%arg0)[^bb1] : (i32) -> ()
    ^bb1(%8: i32):  // pred: ^bb0
      "gpusafe.yield"(%8) : (i32) -> ()
    }) : () -> i32
    "gpusafe.reconverge"() <{identity}> : () -> ()
    %2 = "gpusafe.nonuniform"(%arg3) : (memref<?xf32>) -> memref<?xf32>
    %3 = "gpusafe.assume_uniform"(%arg0) <{identity, scope = #gpusafe.scope<subgroup>}> : (i32) -> i32
    %4 = "gpusafe.assume_uniform"(%arg0) <{identity, scope = #gpusafe.scope<warpgroup>}> : (i32) -> i32
    %5 = "gpusafe.assume_uniform"(%arg0) <{identity, scope = #gpusafe.scope<workgroup>}> : (i32) -> i32
    %6 = "gpusafe.assume_uniform"(%arg0) <{identity, scope = #gpusafe.scope<cluster>}> : (i32) -> i32
    %7 = "gpusafe.assume_uniform"(%arg1) <{identity, scope = #gpusafe.scope<grid>}> : (i64) -> i64
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (i32) -> (), sym_name = "subgroup_mask", sym_visibility = "private"}> ({
  }) {gpusafe.collective = #gpusafe.scope<subgroup>, gpusafe.participation = #gpusafe.participation<mask>} : () -> ()
  "func.func"() <{function_type = (i32) -> (), sym_name = "warpgroup_all", sym_visibility = "private"}> ({
  }) {gpusafe.collective = #gpusafe.scope<warpgroup>, gpusafe.participation = #gpusafe.participation<all>} : () -> ()
  "func.func"() <{function_type = (i32) -> (), sym_name = "workgroup_count", sym_visibility = "private"}> ({
  }) {gpusafe.collective = #gpusafe.scope<workgroup>, gpusafe.participation = #gpusafe.participation<count>} : () -> ()
  "func.func"() <{function_type = (i32) -> (), sym_name = "cluster_active", sym_visibility = "private"}> ({
  }) {gpusafe.collective = #gpusafe.scope<cluster>, gpusafe.participation = #gpusafe.participation<active>} : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "grid", sym_visibility = "private"}> ({
  }) {gpusafe.collective = #gpusafe.scope<grid>} : () -> ()
  "func.func"() <{function_type = () -> i32, sym_name = "get_divergent_value", sym_visibility = "private"}> ({
  }) {gpusafe.uniformity = #gpusafe.uniformity<divergent>} : () -> ()
  "func.func"() <{function_type = () -> i32, sym_name = "get_subgroup_value", sym_visibility = "private"}> ({
  }) {gpusafe.uniformity = #gpusafe.uniformity<subgroup>} : () -> ()
  "func.func"() <{function_type = () -> i32, sym_name = "get_workgroup_value", sym_visibility = "private"}> ({
  }) {gpusafe.uniformity = #gpusafe.uniformity<workgroup>} : () -> ()
  "func.func"() <{function_type = () -> i32, sym_name = "get_cluster_value", sym_visibility = "private"}> ({
  }) {gpusafe.uniformity = #gpusafe.uniformity<cluster>} : () -> ()
  "func.func"() <{function_type = () -> i32, sym_name = "get_uniform_value", sym_visibility = "private"}> ({
  }) {gpusafe.uniformity = #gpusafe.uniformity<uniform>} : () -> ()
}) : () -> ()

