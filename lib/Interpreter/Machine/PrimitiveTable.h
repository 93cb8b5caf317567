//===- PrimitiveTable.h - Defines primitives from lambdas -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Instantiates the loops over threads for the lambda of a primitive. A frequent
// primitive also gets a loop for each of its common operand types:
//
//   table.add<i32, i64>("xor", [](EvaluationContext &, U a, U b) { ... });
//
// That loop has the type as a constant, and assumes that no thread has a taint
// or a fault. If one has, the general loop evaluates the primitive again.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_PRIMITIVETABLE_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_PRIMITIVETABLE_H

#include "Primitives.h"
#include "ThreadLoops.h"

#include "llvm/ADT/StringMap.h"

namespace mlir::gpusafe::interpreter {

class PrimitiveTable {
public:
  /// Adds the primitive `name`. `F` is a captureless lambda that takes a
  /// context and one to three operands. `hasAbsorbingElement` indicates that
  /// one operand can determine the result, as zero does in a product.
  template <ScalarType... commonTypes, typename F,
            bool hasAbsorbingElement = false>
  void add(StringRef name, F, std::bool_constant<hasAbsorbingElement> = {}) {
    using Result =
        decltype(invoke<F>(std::declval<EvaluationContext &>(), 0, 0, 0));
    assert(!entries.contains(name) && "primitive names must be unique");
    entries[name] = {
        arity<F>, std::is_same_v<Result, bool>,
        [](EvaluationContext &c, uint64_t x, uint64_t y,
           uint64_t z) -> uint64_t { return invoke<F>(c, x, y, z); },
        [](Machine &machine, const PrimitiveApplication &application,
           ThreadRange threads) {
          if (!(tryCommonType<F, commonTypes>(machine, application, threads) ||
                ...))
            evaluateForThreads<F, hasAbsorbingElement>(machine, application,
                                                       threads);
        }};
  }

  /// Adds a primitive that is called through a function pointer for each
  /// thread. For an expensive operation, a specialized loop would only add code
  /// size.
  void addOutOfLine(StringRef name, unsigned arity,
                    uint64_t (*scalar)(EvaluationContext &, uint64_t, uint64_t,
                                       uint64_t));

  llvm::StringMap<Primitive> entries;

private:
  template <typename F>
  static constexpr unsigned arity =
      std::is_invocable_v<F, EvaluationContext &, uint64_t>             ? 1
      : std::is_invocable_v<F, EvaluationContext &, uint64_t, uint64_t> ? 2
                                                                        : 3;

  template <typename F>
  static auto invoke(EvaluationContext &context, uint64_t a, uint64_t b,
                     uint64_t c) {
    if constexpr (arity<F> == 1)
      return F()(context, a);
    else if constexpr (arity<F> == 2)
      return F()(context, a, b);
    else
      return F()(context, a, b, c);
  }

  /// Evaluates `F` if its operands have `type`. Returns whether the results are
  /// final.
  template <typename F, ScalarType type>
  static bool tryCommonType(Machine &machine,
                            const PrimitiveApplication &application,
                            ThreadRange threads) {
    const EvaluationContext &context = application.context;
    if (context.type != type ||
        context.rounding != llvm::RoundingMode::NearestTiesToEven ||
        (type.kind == ScalarType::Float && context.resultType != type &&
         context.resultType != i1))
      return false;
    return context.flags
               ? evaluateUntainted<F, type, true>(machine, application, threads)
               : evaluateUntainted<F, type, false>(machine, application,
                                                   threads);
  }

  template <typename F, ScalarType type, bool hasFlags>
  [[gnu::flatten, gnu::noinline]] static bool
  evaluateUntainted(Machine &machine, const PrimitiveApplication &application,
                    ThreadRange threads) {
    const unsigned flags = hasFlags ? application.context.flags : 0;
    const ScalarType resultType =
        type.kind == ScalarType::Float ? type : application.context.resultType;
    const uint64_t mask = resultType.getMask();
    TaggedValue *results = machine[application.result];
    const TaggedValue *lhs = machine[application.operands[0]],
                      *rhs = machine[application.operands[1]],
                      *third = machine[application.operands[2]];
    Taint exceptions = 0;
    forEachThread(threads, [&](size_t t) {
      EvaluationContext context = {{flags}, type, resultType};
      uint64_t bits =
          invoke<F>(context, lhs[t].bits, rhs[t].bits, third[t].bits);
      exceptions |= lhs[t].taint | context.isPoison | bool(context.fault);
      if constexpr (arity<F> > 1)
        exceptions |= rhs[t].taint;
      if constexpr (arity<F> > 2)
        exceptions |= third[t].taint;
      results[t] = {bits & mask};
    });
    return !exceptions;
  }

  template <typename F, bool hasAbsorbingElement>
  static void evaluateForThreads(Machine &machine,
                                 const PrimitiveApplication &application,
                                 ThreadRange threads) {
    const EvaluationContext initialContext = application.context;
    const uint64_t mask = initialContext.resultType.getMask();
    TaggedValue *results = machine[application.result];
    const TaggedValue *lhs = machine[application.operands[0]],
                      *rhs = machine[application.operands[1]],
                      *third = machine[application.operands[2]];
    for (ThreadIndex t : threads) {
      EvaluationContext context = initialContext;
      uint64_t bits =
          invoke<F>(context, lhs[t].bits, rhs[t].bits, third[t].bits);
      Taint taint = lhs[t].taint;
      if constexpr (arity<F> > 1)
        taint = std::max(taint, rhs[t].taint);
      if constexpr (arity<F> > 2)
        taint = std::max(taint, third[t].taint);
      if (LLVM_UNLIKELY(context.fault))
        reportFault(machine, t, context.fault, rhs[t].taint);
      if (LLVM_UNLIKELY(context.isPoison && !taint))
        taint = application.origin;
      // A value from an inactive lane is arbitrary but not poison, so its taint
      // is dropped if the other operand determines the result.
      if (hasAbsorbingElement && LLVM_UNLIKELY(taint && taint < poisonBit) &&
          !(lhs[t].taint && rhs[t].taint)) {
        uint64_t untaintedBits = lhs[t].taint ? rhs[t].bits : lhs[t].bits;
        if (!((invoke<F>(context, untaintedBits, 0, 0) ^
               invoke<F>(context, untaintedBits, mask, 0)) &
              mask))
          taint = 0;
      }
      results[t] = {bits & mask, taint};
    }
  }

  static void reportFault(Machine &machine, ThreadIndex thread,
                          const char *fault, Taint divisor);
};

void addIntegerPrimitives(PrimitiveTable &table);
void addFloatPrimitives(PrimitiveTable &table);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_PRIMITIVETABLE_H
