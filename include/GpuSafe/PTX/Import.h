//===- Import.h - Translates PTX to the LLVM dialect ------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Translates PTX to SSA form with real control flow, so that the checker and
// the interpreter take it as they take LLVM IR. For example,
//
//   @%p1 ld.global.u32 %r1, [%rd1+8];
//   ex2.approx.f32 %r2, %r1;
//
// becomes
//
//   llvm.cond_br %p1, ^load, ^join(%old)
// ^load:
//   %address = llvm.inttoptr (llvm.add %rd1, 8) : i64 to !llvm.ptr<1>
//   llvm.br ^join(llvm.load %address)
// ^join(%r1: i32):
//   %r2 = llvm.inline_asm "ex2.approx.f32 $0, $1;", "=r,r" %r1
//
// Integer arithmetic, comparisons, memory accesses, calls and collectives
// become ops and NVVM intrinsics with PTX's exact semantics, so no result is
// poison. Each other instruction is *opaque*: it remains one `llvm.inline_asm`.

#ifndef GPUSAFE_PTX_IMPORT_H
#define GPUSAFE_PTX_IMPORT_H

#include "GpuSafe/PTX/Syntax.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::gpusafe::ptx {

/// A unit attribute of each function that is imported from a file.
constexpr StringLiteral functionAttrName = "gpusafe.ptx";
/// The mnemonic of the instruction from which an op is imported.
constexpr StringLiteral mnemonicAttrName = "gpusafe.ptx_instruction";
/// The number of instructions of a file that an op accounts for: its own, if it
/// is the first op of that, and those before it that need no op.
constexpr StringLiteral countAttrName = "gpusafe.ptx_count";
/// A unit attribute of an `llvm.atomicrmw` that flushes subnormal operands and
/// results if its address is in global memory.
constexpr StringLiteral flushAttrName = "gpusafe.flushes_denormals";

/// Imports the file `fileName`, whose syntax tree is `syntax`. Emits an error
/// and returns null if it is malformed.
OwningOpRef<ModuleOp> importModule(const Module &syntax, StringAttr fileName);

/// The operands of one piece of inline assembly, and its surroundings.
struct AssemblyContext {
  /// The type of each `$N`: an integer or a pointer.
  SmallVector<Type> operandTypes;
  /// The `N` of the `{$w0}` and of the `{$r0}` of `nvvm.inline_ptx`.
  unsigned firstWriteIndex = 0, firstReadIndex = 0;
  /// Returns the type of a name that the assembly uses but does not declare: a
  /// pointer for a variable, and otherwise the integer type of a register.
  function_ref<Type(StringRef)> getExternalType;
};

struct ImportedAssembly {
  /// A name whose scope exceeds the assembly. The carry flag has one too.
  struct ExternalName {
    std::string name;
    Type type;
    /// Whether the assembly declares or writes it.
    bool isDefined = false;
  };

  /// A function that is in no module. It takes the operands and then
  /// `externalNames`, and returns a struct of the final values of all of them.
  OwningOpRef<Operation *> function;
  SmallVector<ExternalName> externalNames;
};

/// Imports inline assembly. All ops and errors have the location `loc`.
FailureOr<ImportedAssembly> importAssembly(ArrayRef<Statement> statements,
                                           const AssemblyContext &context,
                                           Location loc);

} // namespace mlir::gpusafe::ptx

#endif // GPUSAFE_PTX_IMPORT_H
