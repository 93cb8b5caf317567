//===- LLVMPass.h - The base of our passes on LLVM IR ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A pass states its name and the unit that it rewrites:
//
//   struct FooPass : RewritePass<llvm::Instruction, "gpusafe-foo"> {
//     static bool rewrite(llvm::Instruction &instruction);
//   };
//
// Adding it to a `PassList` makes it part of `--print-after-all`,
// `--verify-each` and `--llvm-passes`, with no registration.

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_LLVMPASS_H
#define GPUSAFE_LIB_TARGET_CODEGEN_LLVMPASS_H

#include "GpuSafe/Support/Debug.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

#include <algorithm>
#include <optional>

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace mlir::gpusafe {

/// A string literal as a template argument.
template <size_t Size>
struct LLVMPassName {
  constexpr LLVMPassName(const char (&literal)[Size]) {
    std::copy_n(literal, Size, text);
  }
  char text[Size] = {};
};

/// The base of a pass that defines `run` itself.
template <LLVMPassName Name>
struct NamedPass : llvm::PassInfoMixin<NamedPass<Name>> {
  static llvm::StringRef name() { return {Name.text, sizeof(Name.text) - 1}; }
};

/// A pass that calls its method `rewrite` on each `Unit`: the module, each
/// function, or each instruction. That method returns whether it changed the
/// IR, or void if it may always have. It may take the analysis manager of a
/// module or a function as a second parameter.
///
/// The `rewrite` of an instruction must preserve the CFG, and may erase only
/// its argument. The instructions that it inserts are not visited.
template <typename Unit, LLVMPassName Name>
struct RewritePass : NamedPass<Name> {
  using IRUnit = std::conditional_t<std::is_same_v<Unit, llvm::Module>,
                                    llvm::Module, llvm::Function>;

  template <typename Pass>
  llvm::PreservedAnalyses run(this Pass &pass, IRUnit &unit,
                              llvm::AnalysisManager<IRUnit> &analyses) {
    auto rewriteUnit = [&] {
      if constexpr (std::is_same_v<Unit, llvm::Instruction>)
        return rewriteInstructions(pass, unit);
      else if constexpr (requires { pass.rewrite(unit, analyses); })
        return pass.rewrite(unit, analyses);
      else
        return pass.rewrite(unit);
    };
    if constexpr (std::is_void_v<decltype(rewriteUnit())>) {
      rewriteUnit();
      return llvm::PreservedAnalyses::none();
    } else {
      if (!rewriteUnit())
        return llvm::PreservedAnalyses::all();
      if constexpr (std::is_same_v<Unit, llvm::Instruction>)
        return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
      ++numRewrites;
      GPUSAFE_DEBUG("codegen") << Name.text << " changed " << unit.getName();
      return llvm::PreservedAnalyses::none();
    }
  }

private:
  template <typename Pass>
  static bool rewriteInstructions(Pass &pass, llvm::Function &function) {
    bool changed = false;
    for (llvm::BasicBlock &block : function) {
      for (llvm::Instruction &instruction : llvm::make_early_inc_range(block)) {
        unsigned opcode = instruction.getOpcode();
        if (!pass.rewrite(instruction))
          continue;
        changed = true;
        ++numRewrites;
        GPUSAFE_DEBUG("codegen") << Name.text << " rewrote '"
                                 << llvm::Instruction::getOpcodeName(opcode)
                                 << "' in " << function.getName();
      }
    }
    return changed;
  }

  static inline constinit Statistic numRewrites{Name.text,
                                                "Number of rewrites"};
};

/// Replaces all uses of `instruction` with `replacement`, and erases it.
inline void replaceAndErase(llvm::Instruction &instruction,
                            llvm::Value *replacement) {
  assert(replacement && "expected a replacement");
  instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

/// Makes all users of `instruction`, which is no phi, use a freeze of it.
inline void freezeResult(llvm::Instruction &instruction) {
  assert(!llvm::isa<llvm::PHINode>(instruction) && "cannot insert among phis");
  auto *frozen = new llvm::FreezeInst(&instruction, "",
                                      std::next(instruction.getIterator()));
  instruction.replaceUsesWithIf(
      frozen, [&](llvm::Use &use) { return use.getUser() != frozen; });
}

/// Appends passes to a module pass manager. With a `selectedName` it appends
/// only the first pass of that name, so the code that builds the pipeline also
/// serves as the registry of passes.
class PassList {
public:
  PassList(llvm::ModulePassManager &passes, llvm::PassBuilder &builder,
           llvm::StringRef selectedName = {})
      : passes(passes), builder(builder), selectedName(selectedName) {}

  template <typename Pass>
  void addModulePass(Pass pass) {
    if (select(Pass::name()))
      passes.addPass(std::move(pass));
  }

  /// Adds `group`, all of which runs on one function before any runs on the
  /// next. An element may be the result of `includeIf`.
  template <typename... Passes>
  void addFunctionPasses(Passes... group) {
    llvm::FunctionPassManager functionPasses;
    (append(functionPasses, std::move(group)), ...);
    addFunctionPassManager(std::move(functionPasses));
  }

  /// Adds LLVM's `pipeline`, which must be valid for `opt -passes`.
  void addLLVMPasses(llvm::StringRef pipeline);

  bool hasSelectedPass() const { return isSelectionComplete; }

private:
  /// Returns whether to append the pass called `name`.
  bool select(llvm::StringRef name);
  void addFunctionPassManager(llvm::FunctionPassManager functionPasses);

  template <typename Pass>
  void append(llvm::FunctionPassManager &functionPasses, Pass pass) {
    if (select(Pass::name()))
      functionPasses.addPass(std::move(pass));
  }
  template <typename Pass>
  void append(llvm::FunctionPassManager &functionPasses,
              std::optional<Pass> pass) {
    if (pass)
      append(functionPasses, std::move(*pass));
  }

  llvm::ModulePassManager &passes;
  llvm::PassBuilder &builder;
  llvm::StringRef selectedName;
  bool isSelectionComplete = false;
};

/// Returns `pass` if `condition` holds, for `PassList::addFunctionPasses`.
template <typename Pass>
std::optional<Pass> includeIf(bool condition, Pass pass) {
  return condition ? std::optional(std::move(pass)) : std::nullopt;
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_LLVMPASS_H
