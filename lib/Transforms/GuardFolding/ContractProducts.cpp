//===- ContractProducts.cpp - Fuses legacy products with sums -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//   %p = gpusafe.mul_legacy %a, %b fastmath<contract>
//   %r = arith.addf %p, %c fastmath<contract>
// becomes
//   %r = gpusafe.fma_legacy %a, %b, %c fastmath<contract>
//
// A subtraction negates the addend or the first factor.

#include "FoldMatchers.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;

FoldMatchResult gpusafe::matchContraction(ExprGraph &graph, Expr *root) {
  if (!root->is(Opcode::FAdd) && !root->is(Opcode::FSub))
    return {};
  FoldMatchResult result;
  result.remarkName = "contraction";
  for (unsigned productIndex : {0, 1}) {
    Expr *product = graph.getOperand(root, productIndex);
    if (!product->is(Opcode::MulLegacy))
      continue;
    auto reject = [&](StringRef requirement) {
      result.failureReason =
          llvm::formatv("fusing '{0}' with '{1}' needs {2}",
                        product->getOpName(), root->getOpName(), requirement);
    };
    llvm::FastMathFlags flags = root->op.fastMath;
    flags &= product->op.fastMath;
    flags.setNoSignedZeros(root->op.fastMath.noSignedZeros());
    bool negatesProduct = root->is(Opcode::FSub) && productIndex == 1;
    if (!flags.allowContract()) {
      reject("'contract' on both");
      continue;
    }
    if (!product->value.hasOneUse()) {
      reject("a product with no other use");
      continue;
    }
    if (negatesProduct && !flags.noSignedZeros()) {
      reject("'nsz', because -0.0 minus a zero product is -0.0");
      continue;
    }

    SmallVector<Expr *> operands = {graph.getOperand(product, 0),
                                    graph.getOperand(product, 1),
                                    graph.getOperand(root, 1 - productIndex)};
    if (root->is(Opcode::FSub)) {
      Expr *&negated = operands[negatesProduct ? 0 : 2];
      negated = graph.create(Opcode::FNeg, negated);
    }
    result.raised = graph.create(Opcode::FmaLegacy, operands);
    result.raised->op.fastMath = flags;
    result.replacement = result.raised;
    break;
  }
  return result;
}
