//===- Decoder.h - Translates ops to instructions -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The decoder maps each SSA value to its registers and appends instructions to
// a `Program`. It folds primitives with constant operands. An op that only
// rearranges scalars emits nothing, because its result aliases the registers of
// its operands:
//
//   %v = vector.from_elements %a, %b : vector<2xi32>   // %v is (r0, r1)
//   %w = arith.addi %v, %v : vector<2xi32>             // r2 = add r0, r0
//                                                      // r3 = add r1, r1

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_DECODER_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_DECODER_H

#include "../Machine/Primitives.h"
#include "TypeLayout.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe::interpreter {

class Decoder {
public:
  explicit Decoder(Program &program);

  /// Emits an error that `feature` is unsupported, and marks the decoding as
  /// failed. Returns true, so that a dialect decoder can return the result to
  /// indicate that it has handled the op.
  bool reportUnsupported(const Twine &feature);
  /// Returns the layout of `type`. For an unsupported type, reports an error
  /// and returns the layout of i8. `getValueLayout` also requires that the type
  /// fits in registers.
  const TypeLayout &getLayout(Type type);
  const TypeLayout &getValueLayout(Type type);
  ScalarType getScalarType(Type type) {
    return getValueLayout(type).scalars.front();
  }

  Regs getRegisters(Value value);
  Regs getRegisters(ValueRange values);
  /// Returns the register of `value`, which must consist of one scalar.
  Reg getScalarRegister(Value value) { return getRegisters(value).front(); }
  /// Assigns consecutive `regs` to `values`, with the scalar types of the
  /// values.
  void bindValues(ValueRange values, ArrayRef<Reg> regs);
  /// Binds the results of the current op to `regs`. Returns true, as
  /// `reportUnsupported` does.
  bool bindResults(ArrayRef<Reg> regs) {
    bindValues(op->getResults(), regs);
    return true;
  }

  Reg createRegister(ScalarType type) {
    Reg reg = {program.numRegisters, type};
    ++program.numRegisters;
    return reg;
  }
  Regs createRegisters(TypeRange types);
  Reg getConstant(ScalarType type, uint64_t bits);
  Reg getIndexConstant(int64_t value) { return getConstant(i64, value); }
  /// Returns the registers of the constant `value` of `type`, or of zero if
  /// `value` is null.
  Regs getConstant(Type type, Attribute value);
  std::optional<uint64_t> getConstantBits(Reg reg) const;
  /// Returns a taint whose origin is the current op.
  Taint createTaint(bool isPoison = true);
  Reg getPoison(ScalarType type);
  /// Adds `variable` to the program, and returns the register with its address.
  Reg addVariable(Variable variable);

  void emit(Action action) { emit(Instruction::Compute, 0, std::move(action)); }
  void emit(Instruction::Kind kind, uint32_t operand, Action action = {});
  /// Records how `Program::print` shows the last emitted instruction.
  void annotate(StringRef mnemonic, ArrayRef<Reg> results,
                ArrayRef<Reg> operands = {});
  /// Emits an instruction whose result in each thread is the `TaggedValue` that
  /// `compute(machine, thread)` returns.
  template <typename Compute>
  Reg emitPerThread(ScalarType type, const Compute &compute) {
    Reg result = createRegister(type);
    emit([=](Machine &machine, ThreadRange threads) {
      TaggedValue *results = machine[result];
      for (ThreadIndex thread : threads)
        results[thread] = compute(machine, thread);
    });
    annotate("compute", result);
    return result;
  }

  /// Emits the primitive `name`. The type of the result is `result` if given,
  /// i1 for a predicate, and otherwise the type of the first operand.
  Reg emitPrimitive(StringRef name, ArrayRef<Reg> operands,
                    Modifiers modifiers = {},
                    std::optional<ScalarType> result = {});
  /// Emits the binary primitive `name` on `operand` and the constant `other`,
  /// which has the type of `operand`.
  Reg emitPrimitive(StringRef name, Reg operand, uint64_t other) {
    return emitPrimitive(name, {operand, getConstant(operand.type, other)});
  }
  Reg emitResize(Reg reg, ScalarType type, bool isSigned = false);
  Reg emitSelect(Reg condition, Reg ifTrue, Reg ifFalse);
  /// Emits a copy of `reg` without poison. An inactive-lane taint remains.
  Reg emitFreeze(Reg reg);
  /// Reinterprets the concatenated bits of `regs`, least significant first, as
  /// scalars of `types`.
  Regs emitBitcast(ArrayRef<Reg> regs, ArrayRef<ScalarType> types);
  /// Emits a parallel copy: all of `from` is read before any of `to` is
  /// written.
  void emitCopy(ArrayRef<Reg> to, ArrayRef<Reg> from);

  // MemoryAccesses.cpp
  /// Emits `address + count * stride`, which has the provenance of `address`.
  Reg emitPointerAdd(Reg address, Reg count, uint64_t stride = 1);
  /// Each of these functions emits one access, at `address + offset`.
  Regs emitLoad(Reg address, const TypeLayout &layout,
                AccessOptions options = {}, uint64_t offset = 0);
  void emitStore(Reg address, ArrayRef<Reg> value, const TypeLayout &layout,
                 AccessOptions options = {}, uint64_t offset = 0);
  /// The atomic operations return the previous value in memory.
  Regs emitAtomicRMW(Reg address, StringRef primitive, ArrayRef<Reg> operand,
                     AccessOptions options = {MemoryOrder::Relaxed});
  Reg emitCompareAndSwap(Reg address, Reg expected, Reg desired,
                         AccessOptions options = {MemoryOrder::Relaxed});
  void emitFence(MemoryOrder order = MemoryOrder::AcquireRelease,
                 MemoryScope scope = MemoryScope::Device,
                 SpaceMask spaces = SpaceMask::All);
  void emitMemmove(Reg to, Reg from, Reg size);
  void emitMemset(Reg to, Reg byte, Reg size);
  /// Emits an allocation of `size` bytes for each thread. Its initial contents
  /// are poison if `isPoison` is set, and arbitrary otherwise. If
  /// `outlivesCall` is set, each execution allocates a new object, as on a
  /// heap.
  Reg emitPrivateAllocation(Reg size, bool isPoison, bool outlivesCall = false);

  // ControlFlow.cpp
  Label createLabel();
  void bindLabel(Label label) {
    program.labels[label] = program.instructions.size();
  }
  void emitJump(Label label) { emit(Instruction::Jump, label); }
  /// Emits a switch that executes `arm(i + 1)` if `selector` equals `cases[i]`,
  /// and `arm(0)` otherwise. Each arm returns the registers of values of
  /// `types`.
  Regs emitSwitch(Reg selector, ArrayRef<int64_t> cases, TypeRange types,
                  function_ref<Regs(unsigned)> arm);
  /// Emits a trap with `message` for the threads in which `condition` is false.
  void emitAssert(Reg condition, const Twine &message);
  /// Emits `body` under `condition`. Returns the results of `body` in the
  /// threads where `condition` is true, and `otherwise` in the others.
  Regs emitIf(Reg condition, function_ref<Regs()> body,
              ArrayRef<Reg> otherwise = {});
  /// Emits a counted loop. `body` receives the induction variable and the
  /// loop-carried values, which start as `initial`, and returns their next
  /// values. Returns their final values.
  Regs emitFor(Reg first, Reg end, Reg step, ArrayRef<Reg> initial,
               function_ref<Regs(Reg, ArrayRef<Reg>)> body,
               bool isSigned = true);
  /// Emits a nest of counted loops, outermost first. `body` receives all the
  /// induction variables and the loop-carried values.
  Regs emitLoopNest(ArrayRef<Reg> lowerBounds, ArrayRef<Reg> upperBounds,
                    ArrayRef<Reg> steps, ArrayRef<Reg> initial,
                    function_ref<Regs(ArrayRef<Reg>, ArrayRef<Reg>)> body);
  /// Decodes `region` inline, with `arguments` for its entry block. Returns the
  /// operands of its exiting terminators.
  Regs decode(Region &region, ArrayRef<Reg> arguments = {});
  /// Decodes the ops of `block` except its terminator.
  void decodeBody(Block &block);
  void decode(Operation *next);
  /// Emits a call of `callee`, and queues `callee` for decoding.
  Regs emitCall(Operation *callee, ArrayRef<Reg> arguments, TypeRange results);
  void emitObservation(ValueRange observed);

  /// Returns this decoder's instance of `State`, which is created on first use.
  template <typename State>
  State &getState() {
    static char key;
    std::shared_ptr<void> &state = featureStates[&key];
    if (!state)
      state = std::make_shared<State>();
    return *static_cast<State *>(state.get());
  }

  Program &program;
  TypeLayoutCache layouts;
  SymbolTableCollection symbols;
  /// The op being decoded.
  Operation *op = nullptr;
  bool hasFailed = false;
  /// Running counts, from which `CFGLayout` learns what each block contains.
  unsigned numCollectives = 0, numEffects = 0, numMarkers = 0;
  DenseMap<Operation *, Reg> globalAddresses;
  /// The `Modifiers::FlushDenormals` flags of the current function.
  unsigned flushFlags = 0;
  /// The values that may hold the accumulator of an incomplete wgmma, and the
  /// functions that were searched for them.
  DenseSet<Value> asyncAccumulators;
  DenseSet<Operation *> searchedFunctions;

private:
  Reg addConstant(ScalarType type, TaggedValue value);

  /// Whether debug output is enabled, which alone uses the annotations.
  const bool isAnnotating;
  DenseMap<Value, Regs> values;
  DenseMap<std::pair<uint64_t, unsigned>, uint32_t> constants;
  DenseMap<uint32_t, uint64_t> constantBits;
  DenseMap<Operation *, unsigned> functionIndices;
  DenseMap<const void *, std::shared_ptr<void>> featureStates;
};

// Each of these functions decodes `decoder.op`, and returns false if it does
// not handle that op.
bool decodeControlFlow(Decoder &decoder);
bool decodeParallelLoop(Decoder &decoder);
bool decodeArithmetic(Decoder &decoder);
bool decodeAffine(Decoder &decoder);
bool decodeVector(Decoder &decoder);
bool decodeMemRef(Decoder &decoder);
bool decodeLLVM(Decoder &decoder);
bool decodeGpu(Decoder &decoder);
bool decodeNVVM(Decoder &decoder);
bool decodeAMD(Decoder &decoder);
bool decodeAssembly(Decoder &decoder);

bool decodeCall(Decoder &decoder, FlatSymbolRefAttr name, ValueRange operands);
bool decodeIndirectCall(Decoder &decoder);
Reg getFunctionAddress(Decoder &decoder, Operation *function);
Regs decodeLoopBody(Decoder &decoder, Region &body, Reg index,
                    ArrayRef<Reg> carried);
/// Calls `visit` for each integer and float attribute in `value`. Returns false
/// if `value` contains another kind of attribute.
bool forEachScalarAttr(Attribute value, function_ref<void(Attribute)> visit);
uint64_t getBits(Attribute number, ScalarType type);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_DECODER_H
