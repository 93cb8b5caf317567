//===- ExposeProducts.cpp - The gpusafe-expose-products pass --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Makes a legacy product an operand of the sum that uses it, so that the two
// fuse. The pass inlines small functions that return such a product, and
// scalarizes a vector product of which only lanes are used:
//
//   %p = func.call @mul(%a, %b)       // returns mul_legacy of vectors
//   %r = arith.addf %p[0], %p[1]
// becomes
//   %p1 = gpusafe.mul_legacy %a[1], %b[1]
//   %r = gpusafe.fma_legacy %a[0], %b[0], %p1

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/IR/Denormals.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Fold.h"
#include "GpuSafe/Transforms/Passes.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_EXPOSEPRODUCTS
#include "GpuSafe/Transforms/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numProductCallsInlined, "expose-products",
                  "Number of calls inlined");
GPUSAFE_STATISTIC(numProductsScalarized, "expose-products",
                  "Number of vector products scalarized");

/// LLVM would also inline a function of this size.
static constexpr unsigned maxProductCalleeOps = 12;

static bool allowsContraction(MulLegacyOp product) {
  return product && arith::bitEnumContainsAll(product.getFastmath(),
                                              arith::FastMathFlags::contract);
}

/// Returns whether `function` is a small, pure leaf that returns a legacy
/// product with `contract`.
static bool returnsContractibleProduct(FunctionOpInterface function) {
  if (isInterposable(function) || !function.getFunctionBody().hasOneBlock())
    return false;
  Block &body = function.front();
  auto isPureLeafOp = [](Operation &op) {
    return op.getNumRegions() == 0 && isPure(&op);
  };
  auto isContractibleProduct = [](Value result) {
    return allowsContraction(result.getDefiningOp<MulLegacyOp>());
  };
  return llvm::hasNItemsOrLess(body, maxProductCalleeOps) &&
         llvm::all_of(body, isPureLeafOp) &&
         llvm::any_of(body.back().getOperands(), isContractibleProduct);
}

static void inlineProductCallees(Operation *root) {
  DeviceCallGraph callGraph(root);
  SmallVector<FunctionOpInterface> worklist;
  root->walk(
      [&](FunctionOpInterface function) { worklist.push_back(function); });
  CallInliner inliner(root->getContext());
  Type f32 = Float32Type::get(root->getContext());
  DenseSet<Operation *> visited;
  while (!worklist.empty()) {
    FunctionOpInterface callee = worklist.pop_back_val();
    if (!returnsContractibleProduct(callee))
      continue;
    if (!visited.insert(callee).second)
      continue;
    llvm::DenormalMode calleeMode =
        getDenormalMode(&callee.front().back(), f32);
    for (CallOpInterface call : callGraph.getCallsTo(callee)) {
      if (getDenormalMode(call, f32) != calleeMode) {
        GPUSAFE_DEBUG("expose-products")
            << "not inlining @" << callee.getName() << " at " << call.getLoc()
            << ": the denormal modes differ";
        continue;
      }
      auto caller = call->getParentOfType<FunctionOpInterface>();
      if (failed(inliner.inlineCall(call, callee)))
        continue;
      GPUSAFE_DEBUG("expose-products") << "inlined @" << callee.getName();
      ++numProductCallsInlined;
      // The caller may now return a product itself.
      if (caller)
        worklist.push_back(caller);
    }
  }
}

/// If `product` is a vector whose users only extract lanes at static positions,
/// replaces it with one scalar product for each used lane.
static void scalarizeProduct(MulLegacyOp product) {
  auto type = dyn_cast<VectorType>(product.getType());
  if (!allowsContraction(product) || !type || type.getRank() != 1)
    return;
  SmallVector<std::pair<Value, int64_t>> extractedLanes;
  for (Operation *user : product->getUsers()) {
    if (isa<vector::ToElementsOp>(user)) {
      for (OpResult lane : user->getResults())
        extractedLanes.emplace_back(lane, lane.getResultNumber());
      continue;
    }
    auto extract = dyn_cast<vector::ExtractOp>(user);
    if (!extract || extract.getStaticPosition().size() != 1 ||
        extract.getStaticPosition()[0] < 0)
      return;
    extractedLanes.emplace_back(extract, extract.getStaticPosition()[0]);
  }

  GPUSAFE_DEBUG("expose-products")
      << "scalarizing the product at " << product.getLoc();
  ++numProductsScalarized;
  ImplicitLocOpBuilder builder(product.getLoc(), product);
  DenseMap<int64_t, Value> scalarProducts;
  for (auto [extracted, laneIndex] : extractedLanes) {
    if (extracted.use_empty())
      continue;
    Value &scalar = scalarProducts[laneIndex];
    if (!scalar) {
      Value lhs =
          vector::ExtractOp::create(builder, product.getLhs(), laneIndex);
      Value rhs =
          vector::ExtractOp::create(builder, product.getRhs(), laneIndex);
      scalar = MulLegacyOp::create(builder, lhs, rhs, product.getFastmath());
    }
    extracted.replaceAllUsesWith(scalar);
  }
  for (Operation *user : llvm::to_vector(product->getUsers()))
    user->erase();
  product.erase();
}

static SmallVector<MulLegacyOp> collectLegacyProducts(Operation *root) {
  SmallVector<MulLegacyOp> products;
  root->walk([&](MulLegacyOp product) { products.push_back(product); });
  return products;
}

namespace {
struct ExposeProductsPass
    : gpusafe::impl::ExposeProductsBase<ExposeProductsPass> {
  void runOnOperation() override {
    Operation *root = getOperation();
    if (llvm::none_of(collectLegacyProducts(root), allowsContraction))
      return markAllAnalysesPreserved();
    inlineProductCallees(root);
    for (MulLegacyOp product : collectLegacyProducts(root))
      scalarizeProduct(product);
    foldGuards(root, {.onlyContraction = true});
  }
};
} // namespace
