//===- Importer.h - The state of the PTX import ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// After an error, each accessor returns a value of the expected type, and the
// import stops at the end of the instruction.

#ifndef GPUSAFE_LIB_PTX_IMPORT_IMPORTER_H
#define GPUSAFE_LIB_PTX_IMPORT_IMPORTER_H

#include "OpEmitter.h"
#include "RegisterValues.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

namespace mlir::gpusafe::ptx {

/// What a name refers to.
struct Binding {
  enum Kind : uint8_t { Register, Memory, Callee, Label, Targets, Prototype };

  Kind kind;
  /// The declaration of a `Register` or of `Memory`. Null for the operands and
  /// the external names of inline assembly.
  const Variable *variable = nullptr;
  /// The initial value of a `Register`, or null for `undef`. The address of
  /// `Memory` that is not a global.
  Value value = {};
  /// The `llvm.mlir.global` of `Memory`, or the `llvm.func` of a `Callee`.
  Operation *symbol = nullptr;
  const Function *function = nullptr;
  Block *block = nullptr;
  const TargetList *targets = nullptr;
  const CallPrototype *prototype = nullptr;
  /// The number of scopes that enclose the declaration.
  unsigned depth = 0;
};

/// Imports the symbols of a file, and then the function bodies.
class ModuleImporter {
public:
  ModuleImporter(const Module &syntax, StringAttr fileName);
  OwningOpRef<ModuleOp> importModule();

  Location getLocation(Position position) const;
  /// Returns the source location `debugLocation` if it is known, and otherwise
  /// `position` in the PTX file.
  Location getLocation(const DebugLocation *debugLocation, Position position);
  /// Returns the type of a function that takes `parameters`.
  LLVM::LLVMFunctionType getFunctionType(ArrayRef<Variable> results,
                                         ArrayRef<Variable> parameters,
                                         bool isKernel = false);
  /// Returns a global for `variable` without its initial value, or null.
  LLVM::GlobalOp declareGlobal(const Variable &variable);
  LogicalResult initializeGlobal(LLVM::GlobalOp global,
                                 const Variable &variable);

  llvm::StringMap<Binding> symbols;

private:
  LogicalResult declareSymbols();
  LLVM::LLVMFuncOp declareFunction(const Function &function);

  const Module &syntax;
  StringAttr fileName;
  OwningOpRef<ModuleOp> module;
  OpBuilder builder;
  /// The names of the ops in `module`, and the last suffix of each.
  llvm::StringMap<unsigned> symbolNames;
  DenseMap<uint64_t, StringAttr> sourceFiles;
  DenseMap<const DebugLocation *, LocationAttr> debugLocations;
};

/// Returns whether `variable` is an array or a vector.
bool isAggregate(const Variable &variable);
uint64_t getAlignment(const Variable &variable);
/// Returns the address of `symbol`, which is a global or a function.
Value createAddressOf(OpBuilder &builder, Location loc, Operation *symbol);
/// Returns the width of the special register `name`, or 0 if there is none.
unsigned getSpecialRegisterWidth(StringRef name);
/// Returns the bits of the literal `operand` as a value of `type`.
uint64_t getLiteralBits(const Operand &operand, DataType type);

/// Imports one function body, or one piece of inline assembly.
class BodyImporter : public OpEmitter {
public:
  /// Exactly one of `module` and `assembly` is set.
  BodyImporter(LLVM::LLVMFuncOp function, ModuleImporter *module,
               const AssemblyContext *assembly);

  // Statements.cpp
  LogicalResult importFunction(const Function &syntax);
  LogicalResult importAssembly(ArrayRef<Statement> statements,
                               ImportedAssembly &result);
  /// Emits an error at the current statement, unless there is an earlier one.
  /// Returns true, so that an instruction's importer can return the result.
  bool reportError(const Twine &message);
  Block *createBlock();
  /// Ends the current block, which has no terminator, and continues in `block`.
  void continueIn(Block *block);
  /// Continues in `block`, or in an unreachable one, after a terminator.
  void startBlock(Block *block = nullptr);
  void createReturn();

  // Names.cpp
  /// Returns the innermost binding of `name`, or null. For a name such as `%r7`
  /// that `%r<8>` declares, sets `index` to 7.
  Binding *findBinding(StringRef name, unsigned *index = nullptr);
  /// Returns the binding of `operand` if it is a name of `kind`, or null.
  Binding *findBinding(const Operand &operand, Binding::Kind kind);
  /// Returns the index in `registers` of `operand`, if that is a register.
  std::optional<unsigned> findRegister(const Operand &operand);
  unsigned getCarryRegister();
  /// Returns the address of `binding`, which is `Memory` or a `Callee`.
  Value getPointer(const Binding &binding);

  // Operands.cpp
  bool hasModifier(StringRef modifier) const {
    return instruction->hasModifier(modifier);
  }
  /// Returns the first modifier that is one of `choices`, or an empty string.
  StringRef findModifier(ArrayRef<StringRef> choices) const;
  /// Returns 4 for the modifier "v4", and 1 if there is none.
  unsigned getVectorLength() const;
  /// Reports an error unless the operand count is from `min` to `max`.
  bool expectOperands(unsigned min, unsigned max = 0);
  const Operand &getOperand(unsigned index) const {
    return instruction->operands[index];
  }
  /// Returns the elements of `{a, b}`, of `a|b` or of a vector register, and
  /// otherwise `operand`. Reports an error unless there are `count`, if given.
  SmallVector<Operand> getElements(const Operand &operand, unsigned count = 0);
  /// Reads a register, a literal or the address of a variable as `type`.
  Value read(const Operand &operand, DataType type);
  Value read(unsigned index, DataType type) {
    return read(getOperand(index), type);
  }
  /// Reads `operand` as an integer of its own width.
  Value readBits(const Operand &operand);
  Value readRegister(unsigned index);
  /// Reads an operand in brackets as a pointer into `space`.
  Value readAddress(const Operand &operand, unsigned space);
  /// Writes `value`, extended to the width of the register. Returns true.
  bool write(const Operand &operand, Value value, bool isSigned = false);
  bool writeResult(Value value, bool isSigned = false) {
    return write(getOperand(0), value, isSigned);
  }
  /// Writes to `d|p`, or only the first of `values` to a plain `d`.
  bool writePair(ArrayRef<Value> values);
  void writeRegister(unsigned index, Value value);

  // ControlFlow.cpp
  /// Converts between a parameter or a result and the value of `type` that a
  /// function takes or returns for it.
  Value readParameter(const Operand &operand, Type type);
  void writeParameter(const Operand &operand, Value value);

  LLVM::LLVMFuncOp function;
  ModuleImporter *const module;
  const AssemblyContext *const assembly;
  RegisterValues registers;
  const Instruction *instruction = nullptr;
  /// The types that the modifiers of `instruction` name, in order.
  SmallVector<DataType, 3> types;
  /// One bit for each byte that `instruction`, a widened load, needs.
  uint64_t usedBytesMask = UINT64_MAX;
  bool hasFailed = false;

private:
  void importStatements(ArrayRef<Statement> statements);
  void importInstruction(const Instruction &next);
  void importGuarded(Value condition);
  void importAssumption(const UniformityAssumption &assumption);
  void finalize();

  void findMemoryParameters(const Function &syntax);
  Binding &bind(StringRef name, Binding binding);
  /// Declares `variable`. `argument` is its value if it is a parameter.
  void declareVariable(const Variable &variable, Value argument = {});
  void popScope();
  Binding &bindExternalName(StringRef name, Type type);
  unsigned getRegister(Binding &binding, unsigned index = 0, unsigned lane = 0);
  Value readSpecialRegister(const Operand &operand);
  Value readUnmodified(const Operand &operand, unsigned addressWidth);

  Position position;
  const Function *functionSyntax = nullptr;
  /// The guard of the current instruction, if it is applied by a select.
  Value writeCondition;
  /// The scalar parameters that are accessed in a way that needs an address.
  llvm::StringSet<> memoryParameters;
  std::deque<Binding> bindingStorage;
  /// The bindings of each name, innermost last. `%r<8>` has the key "%r<".
  llvm::StringMap<SmallVector<Binding *, 1>> bindings;
  SmallVector<SmallVector<SmallVector<Binding *, 1> *>> scopes;
  DenseMap<std::pair<Binding *, uint64_t>, unsigned> registerIndices;
  DenseMap<Operation *, Value> symbolAddresses;
  /// The pointer for each base address and space in the current block.
  DenseMap<std::pair<Value, unsigned>, Value> blockPointers;
  /// The registers of the operands of inline assembly.
  SmallVector<unsigned> operandRegisters;
  SmallVector<std::pair<std::string, Binding *>> externalNames;
};

// Each of these functions imports the current instruction, or returns false
// without creating an op if the instruction has to stay opaque.
bool importArithmetic(BodyImporter &importer);
bool importMultiplication(BodyImporter &importer);
bool importDivision(BodyImporter &importer);
bool importLogic(BodyImporter &importer);
bool importBitField(BodyImporter &importer);
bool importBitCount(BodyImporter &importer);
bool importConversion(BodyImporter &importer);
bool importMove(BodyImporter &importer);
bool importComparison(BodyImporter &importer);
bool importSelection(BodyImporter &importer);
bool importFloatTest(BodyImporter &importer);
bool importLoadOrStore(BodyImporter &importer);
bool importAtomic(BodyImporter &importer);
bool importFence(BodyImporter &importer);
bool importStack(BodyImporter &importer);
bool importAddressQuery(BodyImporter &importer);
bool importBarrier(BodyImporter &importer);
bool importShuffle(BodyImporter &importer);
bool importWarpCollective(BodyImporter &importer);
bool importThreadControl(BodyImporter &importer);
bool importBranch(BodyImporter &importer);
bool importExit(BodyImporter &importer);
bool importCall(BodyImporter &importer);

/// Imports the current instruction, apart from its guard.
void importUnguarded(BodyImporter &importer);
/// Returns whether `opcode` only computes its results from its operands.
bool isPureOpcode(StringRef opcode);
/// Creates one `llvm.inline_asm`, and returns its `resultTypes`.
SmallVector<Value> createAssembly(OpEmitter &emitter, StringRef text,
                                  ArrayRef<Value> operands,
                                  ArrayRef<Type> resultTypes, bool isPure,
                                  bool readsResults = false);

/// Rewrites the integer arithmetic on the addresses of variables and pointer
/// arguments as offsets from them.
void recoverPointers(Region &body, OpEmitter &emitter);

} // namespace mlir::gpusafe::ptx

#endif // GPUSAFE_LIB_PTX_IMPORT_IMPORTER_H
