//===- Passes.td - Transformation passes -------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_PASSES_TD
#define GPUSAFE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def Fold : Pass<"gpusafe-fold"> {
  let summary = "Raise guarded shifts and zero-guarded products";
  let description = [{
    Replaces a guarded shift with `gpusafe.shli`, `shrui` or `shrsi`, and a
    zero-guarded product with `gpusafe.mul_legacy` or `fma_legacy`. It reads
    `arith`, `math`, `index` and the LLVM dialect, on scalars and vectors. The
    guard may be a select, a bit mask, an `scf.if` or a CFG diamond. A product
    and a sum that both allow `contract` become one `fma_legacy`.

    A fold applies only if a case analysis proves that the new code refines the
    old, including poison and the sign of zero. It adds `llvm.freeze` where the
    guard stopped poison from propagating.

    Each fold, and each rejected candidate with its reason, is a remark in the
    category `gpusafe-fold`. `--remarks-filter=gpusafe-fold` prints them.
  }];
  let options = [
    Option<"target", "target", "std::string", "",
           "Skip folds that may lengthen the code for this target">
  ];
  let dependentDialects = ["gpusafe::GpuSafeDialect", "LLVM::LLVMDialect"];
}

def ExposeProducts : Pass<"gpusafe-expose-products"> {
  let summary = "Fuse legacy products with sums in callers and in single lanes";
  let description = [{
    Shaders compute a product in a function, and add its lanes for a dot product.
    For each `gpusafe.mul_legacy` that has `contract`, this inlines a small leaf
    function that returns it, scalarizes a vector product of which only lanes are
    used, and then fuses as `--gpusafe-fold` does. The ROCDL pipeline runs it for
    chips that have a legacy fma.
  }];
  let dependentDialects = ["gpusafe::GpuSafeDialect"];
}

def FoldTails : Pass<"gpusafe-fold-tails"> {
  let summary = "Vectorise loops and reductions with a masked tail";
  let description = [{
    Vectorises each innermost `scf.for` and `affine.for` whose memref accesses
    are unit-stride or loop-invariant. Lanes past the trip count do not load,
    store or divide, and keep their previous values. Floats are reassociated only
    under `reassoc`. If memrefs may alias, a run-time check selects the vector
    loop or the scalar loop.

    In a kernel, it gives 128-bit loads to a thread-strided loop whose results are
    used only by a reduction across those threads.

    With a `target` or a `vendor`, a cost model leaves a CPU's loop to LLVM if LLVM
    does better. With neither, it vectorises every legal loop.

    Each loop gets a remark in the category `gpusafe-fold-tails`, with its
    configuration or the reason that it is not vectorised.
  }];
  let options = [
    Option<"target", "target", "std::string", "", "The chip or the CPU">,
    Option<"vendor", "vendor", "std::string", "",
           "cpu, nvidia or amd, if the chip is not known">,
    Option<"features", "features", "std::string", "", "LLVM target features">,
    Option<"indexBitwidth", "index-bitwidth", "unsigned", "0",
           "The width of index; 0 takes it from the data layout">,
    Option<"shape", "shape", "std::string", "",
           "On a CPU, overrides the cost model's tail folding style: masked, loop, steps or overlap">,
    Option<"lanes", "lanes", "unsigned", "0",
           "On a CPU, the vectorization factor, from 2 to 64; 0 fills a register">,
    Option<"unroll", "unroll", "unsigned", "0",
           "On a CPU, the interleave count, from 1 to 16; 0 uses the cost model">,
    Option<"latchSelect", "latch-select", "std::string", "",
           "Whether a masked loop carries its latch select: keep or drop; by default it depends on the target">
  ];
  let dependentDialects = [
    "arith::ArithDialect", "LLVM::LLVMDialect", "memref::MemRefDialect",
    "scf::SCFDialect", "vector::VectorDialect"
  ];
}

def AnnotateUniformity : Pass<"gpusafe-annotate-uniformity"> {
  let summary = "Show the uniformity analysis as attributes";
  let description = [{
    Adds these attributes to the ops of device code. A uniformity is
    `divergent`, `subgroup`, `workgroup`, `cluster` or `uniform`.

    | Attribute | On | Value |
    |---|---|---|
    | `uniformity` | An op with results | The uniformity of each result |
    | `control` | A branch, or an op with regions | The uniformity of the successor that it takes |
    | `block_arguments` | The last op of a block | The uniformity of each argument of that block |
    | `collective` | A collective, or a call that reaches one | Its scope and participation |
  }];
}

def Protect : Pass<"gpusafe-protect"> {
  let summary = "Keep the same threads at every collective";
  let description = [{
    Wraps each collective, and each call that reaches one, in
    `gpusafe.convergent`. Inserts a reconvergence marker, `gpusafe.reconverge`, at
    each join and loop exit from which a collective is reachable, if the threads of
    that collective's scope may arrive on different paths. Marks the functions and
    LLVM calls `convergent`. The pass is idempotent.

    Each marker is a remark in the category `gpusafe-protect`, with the source of
    the divergence.
  }];
  let options = [
    Option<"pinsOnly", "pins-only", "bool", "false",
           "Only insert reconvergence markers, for protected code whose lowering has created joins">
  ];
  let dependentDialects = ["gpusafe::GpuSafeDialect"];
}

def ThreadJumps : Pass<"gpusafe-thread-jumps"> {
  let summary = "Thread jumps without changing the threads at a collective";
  let description = [{
    If a branch always takes one successor for the threads on an earlier edge,
    gives that edge its own copy of the one or two blocks in between. It works
    on `cf` and LLVM CFGs. It refuses to clone a collective or a reconvergence
    marker, to bypass a divergent join from which a collective is reachable, and to
    add an edge to a loop header.

    An unknown callee counts as a collective. If the module marks some
    `llvm.func` declaration `convergent`, as LLVM IR does, the unmarked ones are
    assumed not to be collectives.

    Each threaded edge, and each refusal with its reason, is a remark in the
    category `gpusafe-thread-jumps`.
  }];
  let options = [
    Option<"budget", "budget", "unsigned", "6",
           "The maximum number of ops to clone for one edge, excluding constants and branches">,
    Option<"onlyUniform", "only-uniform", "bool", "false",
           "Never thread a divergent branch, even if no collective follows">
  ];
}

def MarkNonUniform : Pass<"gpusafe-mark-nonuniform"> {
  let summary = "Mark the resource indices that may differ between threads";
  let description = [{
    Puts `gpusafe.nonuniform` on each resource index that depends on such an
    annotation, or that is not provably uniform across the grid. It handles tables
    of memrefs, AMD's buffer descriptors and fat pointers, NVIDIA's texture handles,
    `spirv.AccessChain`, and `llvm.spv` and `llvm.dx` handles. A `spirv.module`
    cannot contain `gpusafe` ops, so there the pointers get the attribute
    `non_uniform`, and the module the required capabilities.

    A select or phi of shader handles first becomes one of their indices. The pass
    is idempotent. Each marked index is a remark in the category
    `gpusafe-mark-nonuniform`, with the source of the divergence.
  }];
  let dependentDialects = ["arith::ArithDialect", "cf::ControlFlowDialect",
                           "gpusafe::GpuSafeDialect", "scf::SCFDialect"];
}

#endif // GPUSAFE_TRANSFORMS_PASSES_TD
