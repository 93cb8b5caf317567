//===- GenericPasses.h - Passes that several back ends share --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The source file of each pass has an example.

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_GENERICPASSES_H
#define GPUSAFE_LIB_TARGET_CODEGEN_GENERICPASSES_H

#include "GpuSafe/Models/Target.h"
#include "LLVMPass.h"

#include "llvm/IR/InstIterator.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::gpusafe {

struct CodeGenContext;

/// The float operations that a chip has, or that its back end handles.
struct FloatCapabilities {
  /// Whether an fma of bf16 is one instruction.
  bool hasBFloatFma = false;
  /// Whether one instruction converts an integer to bf16.
  bool hasIntegerToBFloat = false;
  /// Whether `fneg`, `fabs` and `copysign` of `x86_fp80` can be compiled.
  bool hasX87SignOperations = true;
};

/// Adds the workarounds that every target needs before the optimiser.
void addGenericPreparationPasses(PassList &passes);

/// Adds the workarounds for a back end that uses SelectionDAG.
void addGenericLegalizationPasses(PassList &passes,
                                  const CodeGenContext &context,
                                  const FloatCapabilities &capabilities);

/// Sets `target-cpu` and `target-features` on each function, so that stock
/// `llc` needs no options for the output.
struct SetTargetAttributesPass
    : RewritePass<llvm::Function, "gpusafe-set-target-attributes"> {
  /// With `keepsFunctionFeatures`, a function's own features follow, and so
  /// override, those of `target`.
  SetTargetAttributesPass(const Target &target, bool keepsFunctionFeatures)
      : target(target), keepsFunctionFeatures(keepsFunctionFeatures) {}
  void rewrite(llvm::Function &function) const;

  const Target &target;
  bool keepsFunctionFeatures;
};

/// Links the functions that the module needs from the user's libraries and from
/// the vendor's. Reports a call that remains unresolved.
struct LinkDeviceLibrariesPass
    : RewritePass<llvm::Module, "gpusafe-link-device-libraries"> {
  explicit LinkDeviceLibrariesPass(CodeGenContext &context)
      : context(context) {}
  void rewrite(llvm::Module &llvmModule) const;

  CodeGenContext &context;
};

/// Reports a scalable vector that the optimiser would not remove.
struct CheckScalableVectorsPass
    : RewritePass<llvm::Module, "gpusafe-check-scalable-vectors"> {
  explicit CheckScalableVectorsPass(CodeGenContext &context)
      : context(context) {}
  bool rewrite(llvm::Module &llvmModule) const;

  CodeGenContext &context;
};

/// Reports the first instruction that needs a runtime library, for a GPU.
struct CheckRuntimeCallsPass
    : RewritePass<llvm::Instruction, "gpusafe-check-runtime-calls"> {
  explicit CheckRuntimeCallsPass(bool hasX87SignOperations)
      : hasX87SignOperations(hasX87SignOperations) {}
  bool rewrite(llvm::Instruction &instruction);

  bool hasX87SignOperations;
  bool hasReported = false;
};

/// Gives each `llvm.ldexp` an exponent of type i32.
struct NormalizeLdexpPass
    : RewritePass<llvm::Instruction, "gpusafe-normalize-ldexp"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// Replaces each `llvm.ptrmask` with an offset from its pointer.
struct ExpandPointerMasksPass
    : RewritePass<llvm::Instruction, "gpusafe-expand-pointer-masks"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// Makes masked loads and stores of packed vectors access bytes.
struct ExpandPackedMaskedAccessesPass
    : RewritePass<llvm::Instruction, "gpusafe-expand-packed-masked-accesses"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// Makes the load of a vector that ends inside a byte ignore the rest of it.
struct MaskVectorPaddingPass
    : RewritePass<llvm::Instruction, "gpusafe-mask-vector-padding"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// Makes conversions between integers and floats round once.
struct ExpandIntegerConversionsPass
    : RewritePass<llvm::Instruction, "gpusafe-expand-integer-conversions"> {
  ExpandIntegerConversionsPass(const llvm::TargetMachine &machine,
                               bool hasIntegerToBFloat)
      : machine(machine), hasIntegerToBFloat(hasIntegerToBFloat) {}
  bool rewrite(llvm::Instruction &instruction);

  const llvm::TargetMachine &machine;
  bool hasIntegerToBFloat;
};

/// Expands each bitcast of a vector whose element width is no power of two into
/// two through an opaque integer.
struct ExpandIrregularBitCastsPass
    : RewritePass<llvm::Instruction, "gpusafe-expand-irregular-bitcasts"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// Computes with the elements of packed vectors one at a time, for a GPU.
struct ScalarizePackedVectorsPass
    : RewritePass<llvm::Instruction, "gpusafe-scalarize-packed-vectors"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// Expands the funnel shifts for which a back end would call a library.
struct ExpandFunnelShiftsPass
    : RewritePass<llvm::Instruction, "gpusafe-expand-funnel-shifts"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// States the word alignment of each narrow atomic update that provably has it.
struct AlignNarrowAtomicsPass
    : RewritePass<llvm::Instruction, "gpusafe-align-narrow-atomics"> {
  bool rewrite(llvm::Instruction &instruction);
};

/// Makes the f16 and bf16 operations that a back end computes in f32 round
/// once.
struct RoundPromotedFloatsPass
    : RewritePass<llvm::Instruction, "gpusafe-round-promoted-floats"> {
  RoundPromotedFloatsPass(const llvm::TargetMachine &machine, bool hasBFloatFma)
      : machine(machine), hasBFloatFma(hasBFloatFma) {}
  bool rewrite(llvm::Instruction &instruction);

  const llvm::TargetMachine &machine;
  bool hasBFloatFma;
};

/// Prevents the x86 back end from using bf16 instructions that flush
/// subnormals.
struct PreserveBFloatSubnormalsPass
    : RewritePass<llvm::Instruction, "gpusafe-preserve-bfloat-subnormals"> {
  explicit PreserveBFloatSubnormalsPass(const llvm::TargetMachine &machine)
      : machine(machine) {}
  bool rewrite(llvm::Instruction &instruction);

  const llvm::TargetMachine &machine;
};

/// Breaks the patterns that CodeGenPrepare and the DAG combiner miscompile.
struct BreakFaultyCombinesPass
    : RewritePass<llvm::Instruction, "gpusafe-break-faulty-combines"> {
  explicit BreakFaultyCombinesPass(bool isX86) : isX86(isX86) {}
  bool rewrite(llvm::Instruction &instruction);

  bool isX86;
};

/// Hides index extensions from the address passes of the GPU back ends.
struct HideIndexExtensionsPass
    : RewritePass<llvm::Function, "gpusafe-hide-index-extensions"> {
  bool rewrite(llvm::Function &function);
};

/// Returns whether `type` is a vector whose elements lie closer together in
/// memory than those of an array would.
bool isPackedVector(llvm::Type *type);

/// Returns whether `function` is compiled with `feature`, such as "+avx2".
bool hasSubtargetFeature(const llvm::TargetMachine &machine,
                         const llvm::Function &function,
                         llvm::StringRef feature);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_GENERICPASSES_H
