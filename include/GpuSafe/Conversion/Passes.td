//===- Passes.td - Conversion passes -----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_CONVERSION_PASSES_TD
#define GPUSAFE_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar indexBitwidth = Option<"indexBitwidth", "index-bitwidth", "unsigned", "0",
    "The width of `index`; 0 takes it from the data layout">;
defvar features = Option<"features", "features", "std::string", "",
    "LLVM target features, such as +ptx80 or +wavefrontsize64">;
defvar deferTuning = Option<"deferTuning", "defer-tuning", "bool", "false",
    "Leave the choice of sequences, and the protection of wide shifts, to "
    "GpuSafe's own code generation. Stock tools may miscompile the output">;
defvar vendor = Option<"vendor", "vendor", "::mlir::gpusafe::Vendor",
    "::mlir::gpusafe::Vendor::CPU", "The kind of target",
    [{::llvm::cl::values(
      clEnumValN(::mlir::gpusafe::Vendor::CPU, "cpu", "x86-64 or AArch64"),
      clEnumValN(::mlir::gpusafe::Vendor::NVIDIA, "nvidia", "NVVM"),
      clEnumValN(::mlir::gpusafe::Vendor::AMD, "amd", "ROCDL"))}]>;
defvar moduleChip = Option<"chip", "chip", "std::string", "",
    "The chip; by default that of the gpu.module's target">;

defvar kernelBarePointers = Option<"kernelBarePointers", "kernel-bare-pointers",
    "bool", "false", "Pass each memref to device functions as one pointer">;
defvar hostBarePointers = Option<"hostBarePointers", "host-bare-pointers",
    "bool", "false", "Pass each memref to host functions as one pointer">;

class GpuSafe_Conversion<string name, string chipHelp, list<Option> extra = [],
                         list<string> dialects = []>
    : Pass<"convert-gpusafe-to-" # name> {
  let options = [Option<"chip", "chip", "std::string", "", chipHelp>,
                 features, indexBitwidth] # extra;
  let dependentDialects = ["arith::ArithDialect", "cf::ControlFlowDialect",
                           "LLVM::LLVMDialect", "scf::SCFDialect",
                           "vector::VectorDialect"] # dialects;
}

def ConvertToLLVM : GpuSafe_Conversion<"llvm",
    "A CPU to tune for; by default the code suits any"> {
  let summary = "Lower the gpusafe dialect to portable LLVM dialect ops";
  let description = [{
    Replaces each gpusafe op and leaves other ops as they are. `index` and n-D
    vectors pass through `arith` and `vector` casts. Tensors must be bufferized
    first. For NVIDIA use `--convert-gpusafe-to-nvvm`, which also keeps LLVM
    from dropping the guard of a wide shift.

    `gpusafe.convergent` and `gpusafe.reconverge` leave convergent calls of
    `llvm.sideeffect`, which cost no instruction.

    In a shader, each `llvm.spv` or `llvm.dx` handle that a `gpusafe.nonuniform`
    or a marker reaches gets the target's marker directly before it.
  }];
}

def ConvertToNVVM : GpuSafe_Conversion<"nvvm",
    "The chip; by default that of the gpu.module's target, or else sm_75",
    [deferTuning], ["NVVM::NVVMDialect"]> {
  let summary = "Lower the gpusafe dialect to the best sequences for NVIDIA";
  let description = [{
    As `--convert-gpusafe-to-llvm`, with PTX's clamping shifts and masks in
    device code. Device code is what lies in a `gpu.module` or a `gpu.launch`,
    or everything if there is neither. The output relies on the lowest PTX
    version that supports the chip, unless `features` names a later one.

    LLVM 22's NVPTX back end drops the guard and the high bits of a wide shift
    amount, and the guard may reach the shift only after inlining. So the pass
    also hides, behind a free `mov`, every other shift amount that may come from
    more than 32 bits. Run it after any pass that creates shifts.
  }];
}

def ConvertToROCDL : GpuSafe_Conversion<"rocdl",
    "The chip; by default that of the gpu.module's target, or else gfx90a",
    [deferTuning], ["ROCDL::ROCDLDialect"]> {
  let summary = "Lower the gpusafe dialect to the best sequences for AMD";
  let description = [{
    As `--convert-gpusafe-to-llvm`, with AMD's legacy multiply and wider shifts
    in device code. The sign of a zero product survives `opt -O3` and `llc`.
    The sequences for gfx90a are right on every later chip.

    A subgroup-uniform index that selects a buffer descriptor is
    read from the first lane. Buffer accesses that are in the LLVM dialect already
    get `--gpusafe-scalarize-handles` too.
  }];
}

def ScalarizeHandles : Pass<"gpusafe-scalarize-handles"> {
  let summary = "Give buffer and texture accesses one handle for a subgroup";
  let description = [{
    Works on AMD's buffer accesses and NVIDIA's texture fetches, once they are in
    the LLVM dialect. A subgroup-uniform handle is read from the first lane.
    The accesses through a divergent handle share one waterfall loop, in place of
    the loop that the back end would give each. The pipelines run it after upstream's
    conversions, and so should one of your own.
  }];
  let options = [vendor, moduleChip, features];
  let dependentDialects = ["gpusafe::GpuSafeDialect", "LLVM::LLVMDialect",
                           "NVVM::NVVMDialect", "ROCDL::ROCDLDialect"];
}

def CutAffineChains : Pass<"gpusafe-cut-affine-chains"> {
  let summary = "Keep chains of `affine.apply` from composing without bound";
  let description = [{
    Upstream's patterns compose a whole chain into one expression, which may
    double with each link. This lowers a link to `arith` wherever the expression
    would pass 256 terms. The pipelines do so before they use those patterns.
  }];
  let dependentDialects = ["arith::ArithDialect"];
}

def LowerLinalg : Pass<"gpusafe-lower-linalg"> {
  let summary = "Lower linalg ops on buffers to `scf.for` loops";
  let description = [{
    As `--convert-linalg-to-loops`, but it leaves every other op as it is.
    Upstream's pass also folds and canonicalizes, which can change a value.
  }];
  let dependentDialects = ["affine::AffineDialect", "arith::ArithDialect",
                           "memref::MemRefDialect", "scf::SCFDialect"];
}

def LowerNVGPU : Pass<"gpusafe-lower-nvgpu"> {
  let summary = "Lower the nvgpu dialect to NVVM";
  let description = [{
    As `--convert-nvgpu-to-nvvm`, but it calls no folder, and leaves code with
    no nvgpu op as it is. The pipelines run it before outlining, because nvgpu's
    types cannot be kernel arguments.
  }];
}

def ForwardClusterSizes : Pass<"gpusafe-forward-cluster-sizes"> {
  let summary = "Replace the cluster size in a `gpu.launch` with its operands";
  let description = [{
    `--gpu-kernel-outlining` replaces those block arguments with the number of
    clusters in the grid. The pipelines run this pass before it.
  }];
}

def ProtectNarrowing : Pass<"gpusafe-protect-narrowing"> {
  let summary = "Keep the sign of a zero product that AMD code rounds to 16 bits";
  let description = [{
    For lowered device code that stock `opt` and `llc` will compile. It puts a
    copy that emits no instruction before each rounding from f32, so that the
    back end cannot merge the rounding with a product and add +0.0.
  }];
  let dependentDialects = ["LLVM::LLVMDialect"];
}

def ConvertUpstream : Pass<"gpusafe-convert-upstream", "ModuleOp"> {
  let summary = "Lower upstream dialects for a target";
  let description = [{
    The step of the `--gpusafe-lower-to-*` pipelines that lowers every dialect
    but ours, in each `gpu.module` and in the host code around them. For a GPU,
    a module with no host code holds device functions.

    It runs `--gpusafe-simplify-unlowerable`, `--gpusafe-check-lowerable`,
    `--gpusafe-legalize-upstream`, `--gpusafe-expand-collectives`,
    `--gpusafe-expand-upstream`, `--gpusafe-lower-to-branches`,
    `--gpusafe-convert-upstream-to-llvm` and `--gpusafe-protect-new-joins`.
    Each of them expects the output of the one before it.

    Unlike `convert-gpu-to-nvvm` and `convert-gpu-to-rocdl`, it merges no
    blocks, accepts every LLVM dialect op, and needs no device library for math
    that LLVM lowers as well. It sets the triple and the data layout, and marks
    device functions convergent. An op that it cannot lower is an error.
  }];
  let options = [
    vendor, moduleChip, features, indexBitwidth,
    kernelBarePointers, hostBarePointers,
    Option<"protect", "protect", "bool", "false",
           "Add reconvergence markers to the joins that the lowering creates">
  ];
}

// A pass that runs on each gpu.module and on the host code; see
// lib/Conversion/Common/LoweringUnits.h.
class GpuSafe_LoweringUnitPass<string name, list<Option> extra = []>
    : Pass<"gpusafe-" # name, "ModuleOp"> {
  let options = [vendor, moduleChip, features] # extra;
}

def SimplifyUnlowerable : GpuSafe_LoweringUnitPass<"simplify-unlowerable"> {
  let summary = "Erase or fold the ops that have no lowering";
  let description = [{
    Stock pipelines canonicalize first, so they accept an op with no lowering if
    it is dead or folds away. This pass canonicalizes only such an op and its
    users. It also marks the inline assembly that must not be erased as having
    side effects.
  }];
}

def CheckLowerable : GpuSafe_LoweringUnitPass<"check-lowerable"> {
  let summary = "Report input on which upstream's patterns would crash";
  let description = [{
    Reports an integer of more than 4096 bits, a value of more than 65536
    elements, an 8-bit float conversion that the chip lacks, and an
    `llvm.return` whose operands do not match its `func.func`.
  }];
}

def LegalizeUpstream : GpuSafe_LoweringUnitPass<"legalize-upstream"> {
  let summary = "Rewrite the ops that upstream lowers incorrectly";
  let description = [{
    Rewrites the memref, gpu, vector, arith, math, index and complex ops that
    upstream would miscompile, or reports them if they have no correct lowering.
    In device code, it first adds `uniform` to each reduction and broadcast that
    all the threads of its scope reach. It ends by lowering affine ops and
    parallel loops to sequential `scf` ops.
  }];
}

def ExpandCollectives : GpuSafe_LoweringUnitPass<"expand-collectives"> {
  let summary = "Expand the shuffles and reductions of device code";
  let description = [{
    Splits a `gpu.shuffle` into words and corrects its `valid` result. Expands
    `gpu.subgroup_reduce`, and a `gpu.all_reduce` that is `uniform`, into code
    that is correct for partial subgroups and inactive lanes.
  }];
}

def ExpandUpstream : GpuSafe_LoweringUnitPass<"expand-upstream"> {
  let summary = "Expand the ops that have no conversion to LLVM";
  let description = [{
    Rewrites views, index delinearization and n-D vector ops into ops that
    have one. Unlike upstream's passes, it merges no blocks.
  }];
}

def LowerToBranches : GpuSafe_LoweringUnitPass<"lower-to-branches"> {
  let summary = "Lower sequential `scf` ops to the `cf` dialect";
  let description = [{
    As `--convert-scf-to-cf`, in linear time. It also lowers a loop whose
    increment wraps and a switch on more than 32 bits correctly, and releases
    each `memref.alloca` at the end of its scope. It leaves the ops in a region
    that must remain one block to `--gpusafe-convert-upstream-to-llvm`.
  }];
}

def ConvertUpstreamToLLVM : GpuSafe_LoweringUnitPass<"convert-upstream-to-llvm",
    [indexBitwidth, kernelBarePointers, hostBarePointers]> {
  let summary = "Apply the conversion patterns of upstream's dialects";
  let description = [{
    Converts to the LLVM dialect and the target's, and reports any op that
    remains or cannot be translated. It gives each `gpu.module` its target
    attribute, and marks device functions convergent.
  }];
}

def ProtectNewJoins : Pass<"gpusafe-protect-new-joins", "ModuleOp"> {
  let summary = "Add lowered reconvergence markers to the joins of lowered code";
  let description = [{
    Reductions, atomics and vector transfers may expand to branches. This runs
    `--gpusafe-protect=pins-only` and `--convert-gpusafe-to-llvm`, unless the
    passes of `--gpusafe-convert-upstream` directly before it created no join.
  }];
}

#endif // GPUSAFE_CONVERSION_PASSES_TD
