//===- TwoThreadEncoderTest.cpp - Encodings against C++ -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Symbolic/TwoThreadEncoder.h"
#include "GpuSafe/Analysis/Memory/AcquireOrdering.h"
#include "UnitTest.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Parses a kernel of 64 threads with the arguments `%n: index` and `%x: i64`,
/// and calls `test` with an encoder, the kernel, and the result of the last op
/// of `body`.
static void withEncoder(
    const Twine &body,
    function_ref<void(TwoThreadEncoder &, gpu::GPUFuncOp, Value)> test) {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<arith::ArithDialect, gpu::GPUDialect>();
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(
      ("gpu.module @m { gpu.func @k(%n: index, %x: i64) kernel {\n" + body +
       "\ngpu.return } }")
          .str(),
      &context);
  GPUSAFE_EXPECT(module) << body;
  if (!module)
    return;
  LaunchConfig launch;
  launch.block = {64, 1, 1};
  launch.subgroupSize = 32;
  DeviceCallGraph callGraph(*module);
  ThreadTables tables(launch.getThreadCount());
  AcquireOrderingAnalysis acquireOrdering(callGraph);
  UniformityAnalysis analysis(callGraph, {launch, tables, acquireOrdering});
  TwoThreadEncoder encoder(analysis, launch.subgroupSize);
  module->walk([&](gpu::ReturnOp returnOp) {
    test(encoder, returnOp.getParentOp(),
         returnOp->getPrevNode()->getResult(0));
  });
}

/// Checks that the encoding of `opName %x, rhs` allows `expected` for `%x ==
/// lhs`, and with `isExact` that it allows no other result.
static void checkEncoding(StringRef opName, int64_t lhs, int64_t rhs,
                          int64_t expected, bool isExact) {
  std::string body = ("%c = arith.constant " + Twine(rhs) +
                      " : i64\n%r = arith." + opName + " %x, %c : i64")
                         .str();
  withEncoder(body, [&](TwoThreadEncoder &encoder, gpu::GPUFuncOp kernel,
                        Value result) {
    LinearSolver &solver = encoder.solver;
    solver.assume(solver.createEqual(
        encoder.encodeInteger(kernel.getArgument(1), encoder.first), lhs));
    Formula isExpected = solver.createEqual(
        encoder.encodeInteger(result, encoder.first), expected);
    GPUSAFE_EXPECT(solver.maybeSatisfiable(isExpected))
        << opName << " " << lhs << ", " << rhs << " excludes " << expected;
    GPUSAFE_EXPECT(!isExact ||
                   !solver.maybeSatisfiable(solver.createNot(isExpected)))
        << opName << " " << lhs << ", " << rhs << " is not only " << expected;
  });
}

GPUSAFE_RANDOM_TEST(TwoThreadEncoder, EncodesIntegerOps, /*seedCount=*/30) {
  int64_t lhs = int64_t(random.drawBelow(200)) - 100;
  int64_t rhs = int64_t(random.drawBelow(32)) - 16;
  checkEncoding("addi", lhs, rhs, lhs + rhs, true);
  checkEncoding("subi", lhs, rhs, lhs - rhs, true);
  checkEncoding("muli", lhs, rhs, lhs * rhs, true);
  checkEncoding("andi", lhs, rhs, lhs & rhs, true);
  checkEncoding("ori", lhs, rhs, lhs | rhs, true);
  checkEncoding("xori", lhs, rhs, lhs ^ rhs, true);
  checkEncoding("minsi", lhs, rhs, std::min(lhs, rhs), true);
  checkEncoding("maxsi", lhs, rhs, std::max(lhs, rhs), true);
  bool areNonNegative = lhs >= 0 && rhs >= 0;
  checkEncoding("minui", lhs, rhs, std::min<uint64_t>(lhs, rhs),
                areNonNegative);
  checkEncoding("maxui", lhs, rhs, std::max<uint64_t>(lhs, rhs),
                areNonNegative);

  int64_t divisor = 1 + random.drawBelow(7);
  checkEncoding("shli", lhs, divisor, lhs << divisor, true);
  checkEncoding("shrsi", lhs, divisor, lhs >> divisor, true);
  checkEncoding("shrui", lhs, divisor, uint64_t(lhs) >> divisor, lhs >= 0);
  checkEncoding("divsi", lhs, divisor, lhs / divisor, lhs >= 0);
  checkEncoding("remsi", lhs, divisor, lhs % divisor, lhs >= 0);
  checkEncoding("divui", lhs, divisor, uint64_t(lhs) / divisor, lhs >= 0);
  checkEncoding("remui", lhs, divisor, uint64_t(lhs) % divisor, lhs >= 0);

  auto checkComparison = [&](StringRef predicate, bool isTrue) {
    checkEncoding(("cmpi " + predicate + ",").str(), lhs, rhs, isTrue ? -1 : 0,
                  true);
  };
  checkComparison("eq", lhs == rhs);
  checkComparison("ne", lhs != rhs);
  checkComparison("slt", lhs < rhs);
  checkComparison("sge", lhs >= rhs);
  checkComparison("ule", uint64_t(lhs) <= uint64_t(rhs));
  checkComparison("ugt", uint64_t(lhs) > uint64_t(rhs));
}

// Bit 61 is the highest that a mask with a known constant value can have.
GPUSAFE_TEST(TwoThreadEncoder, EncodesWidestMask) {
  checkEncoding("andi", 13, 0x3ffffffffffffffc, 12, /*isExact=*/true);
}

GPUSAFE_TEST(TwoThreadEncoder, SharesOnlyUniformValues) {
  withEncoder(
      "%t = gpu.thread_id x\n%r = arith.addi %t, %n : index",
      [](TwoThreadEncoder &encoder, gpu::GPUFuncOp, Value result) {
        LinearSolver &solver = encoder.solver;
        SolverExpr first = encoder.encodeInteger(result, encoder.first);
        SolverExpr second = encoder.encodeInteger(result, encoder.second);
        GPUSAFE_EXPECT(
            solver.maybeSatisfiable(solver.createEqual(first, second + 63)));
        GPUSAFE_EXPECT(
            !solver.maybeSatisfiable(solver.createEqual(first, second + 64)));
      });
}
