//===- KernelPasses.td - Whole-kernel passes ---------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_KERNELPASSES_TD
#define GPUSAFE_TRANSFORMS_KERNELPASSES_TD

include "mlir/Pass/PassBase.td"

defvar kernelDialects = [
  "arith::ArithDialect", "gpu::GPUDialect", "LLVM::LLVMDialect",
  "math::MathDialect", "memref::MemRefDialect", "scf::SCFDialect",
  "ub::UBDialect", "vector::VectorDialect"
];

// KernelPass.h declares the options that these passes share.
class KernelPass<string argument, string summaryText, string page>
    : PassBase<argument, "::mlir::gpusafe::KernelPass"> {
  let summary = summaryText;
  let description = !strconcat("See [the manual](../", page, "). It takes ",
      "[the options of a kernel pass](../kernels.md#running-one-pass).");
  let dependentDialects = kernelDialects;
}

def Unprotect : Pass<"gpusafe-unprotect"> {
  let summary = "Unwrap the collectives of each kernel, for the kernel passes";
  let description = [{
    Removes each `gpusafe.convergent` in a kernel that says no more than the
    collective in it. `--gpusafe-protect` must run again before any pass of
    another project.
  }];
}

def CreateVariants : Pass<"gpusafe-create-variants"> {
  let summary = "Give each kernel a launch variant";
  let description = [{
    Copies each `gpu.func` kernel to a [launch variant](../kernels.md#launch-variants),
    which later passes optimise. In the copy, calls are inlined, control flow is
    structured, affine ops and subviews are lowered, and a known block size is a
    constant.
  }];
  let options = [
    Option<"onlyLaunched", "only-launched", "bool", "false",
           "Skip the kernels that no gpu.launch_func in the input launches">,
    Option<"blockSize", "block-size", "std::string", "",
           "X,Y,Z: the likely block size of the kernels that declare none">
  ];
  let dependentDialects = kernelDialects;
}

def Reblock : KernelPass<"gpusafe-reblock",
    "Give a variant full blocks whose accesses are coalesced",
    "kernels/reblocking.md">;
def PromoteAccumulators : KernelPass<"gpusafe-promote-accumulators",
    "Keep an element that a loop updates in a register", "kernels/loops.md">;
def CacheRows : KernelPass<"gpusafe-cache-rows",
    "Keep elements that several loops read in registers", "kernels/loops.md">;
def PrivatizeAtomics : KernelPass<"gpusafe-privatize-atomics",
    "Accumulate atomics in registers and in workgroup memory",
    "kernels/atomics.md">;
def Coarsen : KernelPass<"gpusafe-coarsen",
    "Run several threads of a variant in one, with 128-bit accesses",
    "kernels/coarsening.md">;
def PromoteWorkgroupMemory : KernelPass<"gpusafe-promote-workgroup-memory",
    "Replace exchanges through workgroup memory with shuffles",
    "kernels/workgroup-memory.md">;
def RemoveBarriers : KernelPass<"gpusafe-remove-barriers",
    "Erase the barriers that order no accesses",
    "kernels/workgroup-memory.md">;
def WidenLoops : KernelPass<"gpusafe-widen-loops",
    "Give 128-bit loads and stores to the loops of a kernel",
    "kernels/loops.md">;
def AggregateAtomics : KernelPass<"gpusafe-aggregate-atomics",
    "Combine the atomics of several threads on one address",
    "kernels/atomics.md">;
def CombineReductions : KernelPass<"gpusafe-combine-reductions",
    "Raise butterflies, and let reductions share their barriers",
    "kernels/reductions.md">;
def PackBlocks : KernelPass<"gpusafe-pack-blocks",
    "Merge the blocks of a variant that are one subgroup each",
    "kernels/reblocking.md">;
def ReduceDivisions : KernelPass<"gpusafe-reduce-divisions",
    "Divide by a uniform value with a multiplication", "kernels/indices.md">;
def NarrowIndices : KernelPass<"gpusafe-narrow-indices",
    "Compute indices with 32 bits", "kernels/indices.md">;

def DispatchVariants : Pass<"gpusafe-dispatch-variants"> {
  let summary = "Launch each variant where its conditions hold";
  let description = [{
    Erases the variants that no pass has improved. Replaces each
    `gpu.launch_func` of a kernel that still has variants with a choice between
    their launches and its own. The users of an asynchronous launch then wait for
    its stream, so the lowering to LLVM must follow.
  }];
  let options = [
    Option<"indexBitwidth", "index-bitwidth", "unsigned", "0",
           "The width of index; 0 takes it from the data layout">
  ];
  let dependentDialects = kernelDialects;
}

#endif // GPUSAFE_TRANSFORMS_KERNELPASSES_TD
