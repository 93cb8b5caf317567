//===- Compiler.cpp - A host compiler with an op of its own ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Conversion/Patterns.h"
#include "GpuSafe/Driver/Init.h"
#include "GpuSafe/IR/LaneBehavior.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace toy {
/// The sum of its operand over the block.
struct BlockSumOp : Op<BlockSumOp, OpTrait::OneResult, OpTrait::OneOperand,
                       gpusafe::LaneBehaviorOpInterface::Trait> {
  using Op::Op;
  static StringRef getOperationName() { return "toy.block_sum"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  gpusafe::LaneBehavior getLaneBehavior() {
    using namespace gpusafe;
    return {Collective{Scope::Workgroup, Participation::All},
            Uniformity::Workgroup,
            {}};
  }
};

struct ToyDialect : Dialect {
  explicit ToyDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<ToyDialect>()) {
    addOperations<BlockSumOp>();
  }
  static StringRef getDialectNamespace() { return "toy"; }
};
} // namespace toy

int main(int argc, char **argv) {
  DialectRegistry registry;
  gpusafe::registerEverything(registry);
  registry.insert<toy::ToyDialect>();
  MLIRContext context(registry);
  context.loadDialect<LLVM::LLVMDialect>();
  auto module = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!module)
    return 1;

  gpusafe::UniformityAnalysis analysis(*module);
  module->walk([&](toy::BlockSumOp op) {
    llvm::outs() << "a sum of " << analysis.get(op->getOpOperand(0)).level
                 << " values is " << analysis.get(op->getResult(0)).level
                 << '\n';
  });
  for (const gpusafe::Finding &finding : gpusafe::check(*module).findings)
    llvm::outs() << finding.getRuleName() << " at line "
                 << finding.collective.line << '\n';

  PassManager passes(&context);
  if (failed(parsePassPipeline("gpusafe-protect,gpusafe-fold", passes)) ||
      failed(passes.run(*module)))
    return 1;
  llvm::outs() << *module << '\n';

  RewritePatternSet patterns(&context);
  gpusafe::populateArithmeticLoweringPatterns(patterns);
  gpusafe::populateThreadOpLoweringPatterns(patterns);
  walkAndApplyPatterns(*module, std::move(patterns));
  llvm::outs() << "lowered\n" << *module << '\n';
  return failed(verify(*module));
}
