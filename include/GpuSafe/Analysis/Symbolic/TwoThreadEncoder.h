//===- TwoThreadEncoder.h - Two threads as linear constraints -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The two-thread reduction of GPUVerify: a property of any number of threads,
// such as "no thread reads an element that another writes", is a query about
// two arbitrary threads. This class encodes the integer values and the path
// conditions of two threads in structured IR as formulas of a `LinearSolver`.
//
//   %t = gpu.thread_id x
//   %i = arith.addi %t, %n : index       // %n is uniform
//   %c = arith.cmpi slt, %i, %c8 : index
//   scf.if %c { gpu.barrier }
//
// `%i` is t0 + n in the first thread and t1 + n in the second: the threads
// share the variable of a uniform value. The first thread executes the barrier
// if t0 + n < 8. A value that is not linear becomes a fresh variable, with some
// constraints if it is a quotient, a product or a minimum. As in the checker,
// index arithmetic is assumed not to overflow.

#ifndef GPUSAFE_ANALYSIS_SYMBOLIC_TWOTHREADENCODER_H
#define GPUSAFE_ANALYSIS_SYMBOLIC_TWOTHREADENCODER_H

#include "GpuSafe/Analysis/Symbolic/LinearSolver.h"
#include "GpuSafe/Analysis/Uniformity.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <deque>
#include <map>

namespace mlir::gpusafe {

class TwoThreadEncoder {
public:
  /// One of the two threads, in one iteration of each loop.
  struct ThreadInstance {
    explicit ThreadInstance(unsigned threadIndex) : threadIndex(threadIndex) {}

    /// 0 or 1.
    unsigned threadIndex;
    /// A nonzero label for each loop in which this instance has an iteration of
    /// its own. Instances with equal labels are in the same iteration.
    llvm::SmallDenseMap<Operation *, unsigned> iterationLabels;
    DenseMap<Value, SolverExpr> integerCache;
    DenseMap<Value, Formula> conditionCache;
  };

  /// Encodes two threads of one workgroup, or with `inSameSubgroup` of one
  /// subgroup. They may be the same thread. `analysis` must have assumptions.
  /// `subgroupSize` is 0 if it is unknown.
  TwoThreadEncoder(UniformityAnalysis &analysis, unsigned subgroupSize,
                   bool inSameSubgroup = false);

  /// Returns the signed value of the integer `value` in `thread`.
  SolverExpr encodeInteger(Value value, ThreadInstance &thread);
  /// Returns the value of `expr`, whose variables are signed, in `thread`.
  SolverExpr encodeLinearExpr(const LinearExpr<Value> &expr,
                              ThreadInstance &thread);
  /// Returns the condition that the i1 `condition` is true in `thread`.
  Formula encodeCondition(Value condition, ThreadInstance &thread);
  SolverExpr getLinearThreadId(ThreadInstance &thread);
  SolverExpr getLaneId(ThreadInstance &thread);
  /// Returns `dividend` modulo the positive `divisor`, which is non-negative.
  SolverExpr createFloorMod(const SolverExpr &dividend, int64_t divisor);
  SolverExpr createXor(const SolverExpr &operand, int64_t mask);

  /// Returns a necessary condition for `thread` to execute `op`.
  Formula getPathCondition(Operation *op, ThreadInstance &thread);
  /// Returns a necessary condition for `thread` to go from the parent of `op`
  /// into the region that contains `op`.
  Formula getEntryCondition(Operation *op, ThreadInstance &thread);
  /// Returns a necessary condition for `skipping` to reach the parent of `op`
  /// and skip `op`. `executing`, if not null, is a thread that executes `op`.
  Formula getSkipCondition(Operation *op, ThreadInstance &skipping,
                           ThreadInstance *executing);
  /// Returns a necessary condition for `thread` to use `value`, other than as
  /// the operand that a select discards.
  Formula getUseCondition(Value value, ThreadInstance &thread,
                          unsigned useDepth = 0);
  /// Returns an instance of the same thread as `thread`, in an arbitrary
  /// iteration of `loop`. The encoder owns it.
  ThreadInstance &createInstanceInOtherIteration(const ThreadInstance &thread,
                                                 Operation *loop);

  LinearSolver solver;
  ThreadInstance first{0}, second{1};

private:
  /// What a solver variable stands for.
  enum VariableKind : uint8_t {
    Opaque,
    /// The number of iterations of a loop so far, or that times a symbolic
    /// step.
    LoopProgress,
    Product,
    Quotient,
    Minimum,
    Extension,
    ThreadId,
    BlockId,
    BlockSize,
    GridSize,
    /// The uninterpreted result of an `IntOp`, which is added to this number.
    FirstIntOp,
  };
  /// A kind, an IR value or null, and two arguments. Equal keys share a
  /// variable.
  using VariableKey =
      std::tuple<VariableKind, const void *, SolverExpr, SolverExpr>;

  /// Returns the variable for `key`. If it is new, the solver assumes
  /// `getConstraint(variable)`.
  SolverExpr getOrCreateVariable(
      const VariableKey &key, bool isNonNegative,
      function_ref<Formula(const SolverExpr &)> getConstraint = nullptr);
  static VariableKey getValueKey(VariableKind kind, Value value,
                                 ThreadInstance &thread, bool isShared);
  static VariableKey getIntOpKey(IntOp op, const SolverExpr &lhs,
                                 const SolverExpr &rhs) {
    return {VariableKind(FirstIntOp + unsigned(op)), nullptr, lhs, rhs};
  }
  bool isEqualInBothThreads(Value value);
  SolverExpr getOpaqueVariable(Value value, ThreadInstance &thread);
  SolverExpr getIdOrSize(VariableKind kind, unsigned dimension,
                         ThreadInstance &thread);
  SolverExpr encodeIntegerUncached(Value value, ThreadInstance &thread);
  Formula encodeConditionUncached(Value condition, ThreadInstance &thread);
  std::optional<SolverExpr> encodeIdOrSize(Value value, ThreadInstance &thread);

  // Defined in EncodeArithmetic.cpp.
  std::optional<SolverExpr> createIntOp(IntOp op, const SolverExpr &lhs,
                                        const SolverExpr &rhs);
  SolverExpr createProduct(const SolverExpr &lhs, const SolverExpr &rhs);
  SolverExpr createFloorDiv(const SolverExpr &dividend, int64_t divisor);
  SolverExpr createMin(const SolverExpr &lhs, const SolverExpr &rhs);
  SolverExpr createAnd(const SolverExpr &operand, int64_t mask);

  // Defined in EncodeControlFlow.cpp.
  Value getUniformInvariantStep(BlockArgument argument);
  std::optional<SolverExpr> encodeInductionVariable(BlockArgument argument,
                                                    ThreadInstance &thread);
  Formula getEarlierExitCondition(scf::WhileOp loop, ThreadInstance &exited,
                                  ThreadInstance *executing);

  UniformityAnalysis &analysis;
  const LaunchConfig &launch;
  unsigned subgroupSize;
  /// The bits of the thread ID in which the two threads may differ.
  InvariantIdMask differingIdBits;
  std::map<VariableKey, SolverExpr> variables;
  std::deque<ThreadInstance> otherInstances;
  /// A value that is reached beyond a limit on this depth is opaque.
  unsigned recursionDepth = 0;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_SYMBOLIC_TWOTHREADENCODER_H
