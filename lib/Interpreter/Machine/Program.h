//===- Program.h - A decoded kernel ---------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Every SSA value is flattened to scalars, and each scalar has a register,
// which holds one `TaggedValue` for each thread of the block. An instruction
// executes once for all the threads of a thread group. Every jump goes forward,
// except the back edge from a loop's latch to its header.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_PROGRAM_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_PROGRAM_H

#include "GpuSafe/IR/LaneBehavior.h"
#include "GpuSafe/Interpreter/Kernel.h"
#include "GpuSafe/PTX/Import.h"

#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/APFloat.h"

namespace mlir::gpusafe::interpreter {

class Machine;

constexpr unsigned maxBlockSize = 1024;

/// A sorted list of threads.
using ThreadRange = ArrayRef<ThreadIndex>;
using ThreadList = SmallVector<ThreadIndex, 64>;

struct ScalarType {
  enum Kind : uint8_t { Integer, Float, Pointer };
  static constexpr ScalarType getInteger(unsigned bits) {
    return {Integer, uint8_t(bits)};
  }
  static ScalarType getFloat(const llvm::fltSemantics &semantics) {
    return {Float, uint8_t(APFloat::getSizeInBits(semantics)),
            uint8_t(APFloat::SemanticsToEnum(semantics))};
  }
  const llvm::fltSemantics &getSemantics() const {
    return APFloat::EnumToSemantics(APFloat::Semantics(format));
  }
  uint64_t getMask() const { return ~uint64_t(0) >> (64 - bits); }
  unsigned getBytes() const { return (bits + 7) / 8; }
  bool operator==(const ScalarType &) const = default;

  Kind kind = Integer;
  uint8_t bits = 64;
  uint8_t format = 0;
};

constexpr ScalarType i1 = ScalarType::getInteger(1),
                     i8 = ScalarType::getInteger(8),
                     i16 = ScalarType::getInteger(16),
                     i32 = ScalarType::getInteger(32),
                     i64 = ScalarType::getInteger(64),
                     pointer = {ScalarType::Pointer, 64},
                     f32 = {ScalarType::Float, 32, APFloat::S_IEEEsingle},
                     f64 = {ScalarType::Float, 64, APFloat::S_IEEEdouble};

/// A register index, and the type as which the register is read.
struct Reg {
  Reg as(ScalarType other) const { return {index, other}; }

  uint32_t index = 0;
  ScalarType type;
};
using Regs = SmallVector<Reg, 4>;

/// Zero for a well-defined value. Otherwise an index into
/// `Program::taintOrigins`, with `poisonBit` set for poison and clear for a
/// read from an inactive lane. A result has the maximum of its operands'
/// taints.
using Taint = uint32_t;
constexpr Taint poisonBit = Taint(1) << 31;

struct TaggedValue {
  /// The zero-extended bit pattern.
  uint64_t bits = 0;
  Taint taint = 0;
  /// The object from which a pointer was derived, or 0 if that is unknown.
  uint32_t provenance = 0;
};

/// An index into `Program::labels`.
using Label = uint32_t;

/// The point at which the threads of a divergent branch reconverge.
struct ReconvergencePoint {
  struct EarlyJoin {
    Label label;
    bool hasMarker;
  };

  Label label;
  /// The index of the next point for threads that jump past this one, or -1.
  int parentIndex = -1;
  /// The label ranges before `label` that several edges of the branch reach.
  /// The execution model does not specify the thread groups there.
  SmallVector<std::pair<Label, Label>, 0> unspecifiedRanges = {};
  /// The joins in those ranges. Threads reconverge at one if it has a
  /// reconvergence marker, or if `Launch::meetEarly` is set.
  SmallVector<EarlyJoin, 0> earlyJoins = {};
};

struct Branch {
  Reg condition;
  /// The successors. The first one is the default.
  SmallVector<Label, 2> targets;
  /// Pairs of a case value and an index into `targets`.
  SmallVector<std::pair<uint64_t, unsigned>, 1> cases;
  int reconvergenceIndex = -1;
};

/// The threads that must participate in a collective.
struct ParticipantSpec {
  Scope scope = Scope::Subgroup;
  Participation participation = Participation::Active;
  /// The lane mask or the thread count.
  Reg members = {};
  /// The ID of a named barrier, at which threads may arrive from different ops.
  std::optional<Reg> barrierId = {};
  /// Whether threads continue from a named barrier without waiting.
  bool isArriveOnly = false;
  /// Whether the lanes of the mask may be at different ops with this flag.
  bool matchesAnyOp = false;
  /// Whether missing participants are allowed, and so are not reported.
  bool mayBePartial = false;
  /// `CollectiveEvent` describes these two flags.
  bool isComposite = false, mayChangeParticipants = false;
  bool isTraced = true;
  /// Whether the collective counts as a barrier in the profile.
  bool isBarrier = false;
  /// Whether threads that have exited count as having arrived, as in PTX.
  bool ignoresExitedThreads = false;
  /// Whether all the threads of a subgroup must arrive at a named barrier from
  /// the same op.
  bool isAligned = false;
  /// For a named barrier that reduces a predicate: the predicate, and the
  /// registers that receive the number of true and of all arrivals.
  struct BarrierReduction {
    Reg predicate, numTrue, numArrived;
  };
  std::optional<BarrierReduction> reduction = {};
};

/// An event for which threads wait, such as a phase of an mbarrier. The
/// scheduler calls these functions with `Machine::pc` at the waiting
/// instruction.
struct WaitCondition {
  /// Returns whether the thread may continue. It has no side effects.
  std::function<bool(Machine &, ThreadIndex)> isSatisfied;
  /// Returns a noun phrase for the event, for the report of a deadlock.
  std::function<std::string(Machine &, ThreadIndex)> describe;
  /// Is called, if set, when no thread can run. It completes the asynchronous
  /// operations for which the thread waits, and returns whether there were any.
  std::function<bool(Machine &, ThreadIndex)> makeProgress = {};
  /// For a poll, which may fail, the i1 that receives `isSatisfied`.
  std::optional<Reg> pollResult = {};
};

struct Call {
  unsigned callee;
  Regs arguments, results;
};

using Action = std::function<void(Machine &, ThreadRange)>;

struct Instruction {
  enum Kind : uint8_t {
    Compute,
    Jump,
    Branch,
    Collective,
    Wait,
    Call,
    Return,
    Exit
  };

  Kind kind;
  /// The label of a `Jump`, or an index into the program's table for `kind`.
  uint32_t operand;
  Operation *op;
  /// The behaviour of a `Compute` or `Collective` instruction.
  Action action;
};

struct Function {
  Operation *op;
  /// `end` follows the function's `Return` instruction.
  Label entry, end;
  Regs parameters = {}, results = {};
  uint32_t firstRegister = 0, endRegister = 0;
};

enum class MemorySpace : uint8_t { Global, Constant, Workgroup, Private };

/// A statically allocated memory object.
struct Variable {
  std::string name;
  MemorySpace space;
  /// The size in bytes, or `std::nullopt` for dynamic workgroup memory.
  std::optional<uint64_t> size;
  Reg address;
  std::vector<uint8_t> initialBytes = {};
  /// Pairs of a byte offset and the address of a variable to add there.
  SmallVector<std::pair<uint64_t, Reg>, 0> relocations = {};
  /// The alignment of the address in bytes, or 0 if none is declared.
  uint64_t alignment = 0;
  /// The op that defines a global. One in global or constant memory keeps its
  /// contents between the launches on a device.
  Operation *global = nullptr;
  /// Whether the driver provides the variable, outside the kernel's limits.
  bool isReserved = false;
};

struct Parameter {
  Value value;
  Regs registers;
  /// For a by-value parameter, the byte offset of each register and the total
  /// size. For a `byval` or `byref` pointer, only the size of the pointee.
  SmallVector<uint64_t, 1> offsets;
  uint64_t size = 0;
  /// The memory space of a pointer or a memref.
  MemorySpace space = MemorySpace::Global;
};

/// The mnemonic and the registers of an instruction, whose action is opaque.
struct InstructionAnnotation {
  std::string mnemonic;
  Regs results, operands;
};

struct Program {
  /// Prints the constants, and the instructions of each function.
  void print(raw_ostream &stream) const;
  /// Returns whether the kernel was imported from a PTX file.
  bool isPTX() const { return kernel->hasAttr(ptx::functionAttrName); }

  Operation *kernel = nullptr;
  LaunchHints hints;
  /// The chip that the IR names, or an empty string.
  StringRef chip;
  DecodeOptions options;
  /// An op that requires subgroups of at most 32 lanes, or null.
  Operation *wave32OnlyOp = nullptr;
  /// The only valid subgroup size, and an op that requires it, or null.
  struct SubgroupSizeRequirement {
    unsigned size = 0;
    Operation *op = nullptr;
  };
  SubgroupSizeRequirement requiredSubgroupSize;
  /// Whether `kernel` is a host function, which runs as one thread.
  bool isHost = false;

  std::vector<Instruction> instructions;
  std::vector<uint32_t> labels;
  std::vector<Branch> branches;
  std::vector<ReconvergencePoint> reconvergencePoints;
  std::vector<ParticipantSpec> participantSpecs;
  std::vector<WaitCondition> waitConditions;
  std::vector<Call> calls;
  /// The functions, starting with the kernel.
  std::vector<Function> functions;

  uint32_t numRegisters = 0;
  std::vector<std::pair<uint32_t, TaggedValue>> constants;
  std::vector<Parameter> parameters;
  std::vector<Variable> variables;
  /// The addresses of AMD's implicit launch arguments, if the kernel uses them.
  std::optional<Reg> dispatchPacket, hiddenArguments;
  std::vector<Operation *> taintOrigins = {nullptr};
  /// Each decoded op, with the program counter at which it starts. The profile
  /// counts the op whenever that instruction is executed.
  std::vector<std::pair<uint32_t, Operation *>> opStarts;
  /// Owns the ops that were imported from inline PTX.
  std::vector<OwningOpRef<Operation *>> importedAssembly;
  /// The annotations by program counter. A `Compute` instruction has one if
  /// debug output is enabled. A masked `Collective` has one if its lanes may be
  /// at any op with that mnemonic; its operand is the value that they exchange.
  DenseMap<uint32_t, InstructionAnnotation> annotations;
};

raw_ostream &operator<<(raw_ostream &stream, Reg reg);
raw_ostream &operator<<(raw_ostream &stream, const Program &program);

/// Asserts the invariants of `program` on which the scheduler relies.
void assertWellFormed(const Program &program);

LaunchHints readLaunchHints(Operation *kernel);

/// Returns the name of the function or intrinsic that `op` calls, or otherwise
/// the name of `op`.
std::string getDisplayName(Operation *op);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_PROGRAM_H
