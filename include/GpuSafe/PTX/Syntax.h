//===- Syntax.h - The syntax tree and the parser of PTX ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Parses PTX files and inline assembly. For example,
//
//   @!%p1 ld.global.v2.f32 {%f1, _}, [%rd1+8];
//
// is an `Instruction` with the guard `!%p1`, the opcode "ld", the modifiers
// "global", "v2" and "f32", a `Vector` operand and an `Address` operand.
//
// The parser folds constant expressions and rejects unknown opcodes, and in a
// file unknown modifiers too. It does not resolve names or check types. Strings
// in the tree omit the leading '.' of a directive, and point into the parsed
// text or into the allocator, both of which must outlive the tree.

#ifndef GPUSAFE_PTX_SYNTAX_H
#define GPUSAFE_PTX_SYNTAX_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/raw_ostream.h"

#include <expected>
#include <optional>
#include <string>
#include <variant>

namespace mlir::gpusafe::ptx {

using llvm::ArrayRef;
using llvm::StringRef;

/// A line and a column, both counted from 1. Line 0 means unknown.
struct Position {
  unsigned line = 0;
  unsigned column = 0;
};

struct SyntaxError {
  Position position;
  std::string message;
};

/// A position in the source code from which the PTX was compiled, from `.loc`.
struct DebugLocation {
  /// The `index` of a `SourceFile`.
  unsigned fileIndex = 0;
  Position position;
  /// The mangled name of the inlined function that contains the position, or
  /// empty.
  StringRef functionName;
  /// The call site of that function, or null. The chain is finite.
  const DebugLocation *inlinedAt = nullptr;
};

/// An operand of an instruction, or the initializer of a variable.
struct Operand {
  enum Kind : uint8_t {
    /// A register, variable, function or label: `name`, `.suffix`, `+ value`.
    /// `%tid.x` has the name "%tid" and the suffix "x". `table+8` has the value
    /// 8. `WARP_SZ` is folded to the `Integer` 32.
    Name,
    /// An operand of inline assembly. `$3`, `${3:x}` and `%3` have the
    /// `value` 3 and an empty `name`. The `{$r3}`, `{$w3}` and `{$rw3}` of
    /// `nvvm.inline_ptx` have the `name` "r", "w" or "rw". May have a `suffix`.
    AssemblyOperand,
    /// `value` holds 64 bits.
    Integer,
    /// A `0f` literal. `value` holds its 32 bits.
    Float,
    /// A `0d` or decimal literal. `value` holds the bits of a double.
    Double,
    /// `_`.
    Sink,
    /// `{a, b}`. Only initializers nest.
    Vector,
    /// `a|b`, with two `elements`.
    Pair,
    /// `(a, b)`, the results or the arguments of `call`.
    List,
    /// `[base+8]`: `elements[0]` is the base and `value` is the byte offset.
    /// `[64]` has the base `Integer` 64. `[map, {x, y}]` has more elements.
    Address,
    /// `array[index+8]`: `name`, the constant index in `value`, and in
    /// `elements` the index register, if any.
    ArrayElement,
    /// `a + b` in inline assembly, where either term is or contains an
    /// `AssemblyOperand`, as in the base of `[$1 + $2]`. Has two `elements`.
    Sum,
  };

  Kind kind = Integer;
  /// `!%p1`.
  bool isInverted = false;
  /// `-%r1`. A negative literal is folded instead.
  bool isNegated = false;
  /// `generic(name)` in an initializer.
  bool isGeneric = false;
  /// In an initializer, `0xff00(name)` selects byte 1 of the address of `name`.
  std::optional<uint8_t> byteIndex;
  Position position;
  StringRef name;
  StringRef suffix;
  int64_t value = 0;
  ArrayRef<Operand> elements;
};

struct Instruction {
  Position position;
  /// The last `.loc` before the instruction in its function, or null.
  const DebugLocation *debugLocation = nullptr;
  /// The predicate after '@', or null.
  const Operand *guard = nullptr;
  /// "ld.shared::cta.u32".
  StringRef mnemonic;
  /// "ld".
  StringRef opcode;
  /// "shared::cta" and "u32".
  ArrayRef<StringRef> modifiers;
  /// A direct `call` has an optional `List` of results, a `Name`, and an
  /// optional `List` of arguments. An indirect one then has another `Name`.
  ArrayRef<Operand> operands;

  bool hasModifier(StringRef modifier) const;
  /// Returns whether the instruction writes the registers of `operands[0]`. For
  /// `call`, that is the result list.
  bool hasDestination() const;
  /// Returns how many leading operands the instruction writes. `spcompress`,
  /// `tcgen05.ld.red` and a wait on an mbarrier with a report may write two.
  unsigned getDestinationCount() const;
  /// Returns whether the instruction also reads its destination, as
  /// `wgmma.mma_async` does.
  bool readsDestination() const;
};

enum class StateSpace : uint8_t {
  Register,
  Global,
  Constant,
  Shared,
  Local,
  Parameter,
  Texture,
};

enum class Linkage : uint8_t { Internal, Visible, Extern, Weak, Common };

/// One name of a declaration. `.reg .b32 a, b;` gives two variables.
struct Variable {
  Position position;
  Linkage linkage = Linkage::Internal;
  StateSpace space = StateSpace::Register;
  StringRef name;
  /// "b32", "pred", "f16x2", "texref".
  StringRef type;
  /// The size of `type`. It is 1 for "pred", and 64 for the opaque types.
  unsigned typeBitWidth = 0;
  /// 4 for `.v4`.
  unsigned vectorLength = 1;
  /// In bytes, or 0 for the natural alignment.
  unsigned alignment = 0;
  /// `%r<8>` declares `%r0` to `%r7`. The count may be in the millions, so do
  /// not expand it.
  std::optional<unsigned> parameterizedCount;
  /// The array extents, outermost first. An omitted extent is taken from the
  /// initializer, or else is 0.
  ArrayRef<uint64_t> dimensions;
  /// Null if absent. It has no more elements than the variable.
  const Operand *initializer = nullptr;
  /// `.attribute(.managed)`.
  bool isManaged = false;
  /// The `.ptr` attribute of a kernel parameter, with its optional state space
  /// and alignment.
  bool isPointer = false;
  std::optional<StateSpace> pointeeSpace;
  unsigned pointeeAlignment = 0;

  /// Returns the size of the whole variable, which is below 2^40.
  uint64_t getSizeInBytes() const;
};

struct Label {
  Position position;
  /// `${:uid}` in inline assembly stays in the name.
  StringRef name;
};

/// `label: .branchtargets a, b;` or `label: .calltargets f, g;`.
struct TargetList {
  Position position;
  StringRef label;
  bool isCall = false;
  ArrayRef<StringRef> targets;
};

/// `label: .callprototype (.param .b32 _) _ (.param .b64 _);`.
struct CallPrototype {
  Position position;
  StringRef label;
  ArrayRef<Variable> results;
  ArrayRef<Variable> parameters;
};

/// `.pragma "nounroll";`, one for each string, without the quotes.
struct Pragma {
  Position position;
  StringRef text;
};

/// The comment `/* gpusafe.assume_uniform workgroup %r1 */`, which
/// gpusafe_assume.h leaves in a file. In inline assembly it is only a comment.
struct UniformityAssumption {
  const DebugLocation *debugLocation = nullptr;
  StringRef scope;
  /// A `Name`, with the position of the comment.
  Operand operand;
};

/// `{` and `}`, which are balanced in a function. They limit the scope of
/// variables and of labels.
struct ScopeBegin {};
struct ScopeEnd {};

using Statement =
    std::variant<Instruction, Variable, Label, TargetList, CallPrototype,
                 Pragma, UniformityAssumption, ScopeBegin, ScopeEnd>;

/// A directive between a function's parameters and its body, such as
/// `.maxntid 128, 1, 1` or `.noreturn`.
struct FunctionDirective {
  Position position;
  StringRef name;
  ArrayRef<unsigned> values;
};

/// A definition or a declaration. A file may have both for one name.
struct Function {
  Position position;
  /// The first `.loc` in the body, or null.
  const DebugLocation *debugLocation = nullptr;
  Linkage linkage = Linkage::Internal;
  bool isKernel = false;
  bool isDefinition = false;
  StringRef name;
  ArrayRef<Variable> results;
  ArrayRef<Variable> parameters;
  ArrayRef<FunctionDirective> directives;
  /// Without the outermost braces.
  ArrayRef<Statement> body;

  /// Returns the directive `directiveName`, or null.
  const FunctionDirective *findDirective(StringRef directiveName) const;
};

/// `.alias name, aliasee;`.
struct Alias {
  Position position;
  StringRef name;
  StringRef aliasee;
};

/// `.file 1 "kernel.cu"`.
struct SourceFile {
  unsigned index = 0;
  StringRef path;
};

struct Module {
  /// 95 for `.version 9.5`.
  unsigned version = 0;
  /// "sm_90a".
  StringRef target;
  /// The other names after `.target`, such as "debug".
  ArrayRef<StringRef> targetOptions;
  unsigned addressSize = 32;
  ArrayRef<Variable> variables;
  ArrayRef<Function> functions;
  ArrayRef<Alias> aliases;
  ArrayRef<SourceFile> files;
};

/// Returns whether `text` is meant as a PTX file: after any comments, it starts
/// with a directive.
bool isPTXFile(StringRef text);

/// Parses the PTX file `text`.
std::expected<Module, SyntaxError>
parseModule(StringRef text, llvm::BumpPtrAllocator &allocator);

/// Parses the inline assembly `text`. `%%` is read as `%`, and `$$` as `$`. Its
/// braces need not be balanced, since a scope may span several pieces of
/// assembly, and its last semicolon is optional.
std::expected<ArrayRef<Statement>, SyntaxError>
parseInlineAssembly(StringRef text, llvm::BumpPtrAllocator &allocator);

/// Returns the instruction if the inline assembly `text` is exactly one,
/// without a guard, and otherwise null.
const Instruction *parseSingleInstruction(StringRef text,
                                          llvm::BumpPtrAllocator &allocator);

/// Print PTX that parses to the same tree. An instruction ends with ';', and an
/// `AssemblyOperand` is `$N`.
llvm::raw_ostream &operator<<(llvm::raw_ostream &stream,
                              const Operand &operand);
llvm::raw_ostream &operator<<(llvm::raw_ostream &stream,
                              const Instruction &instruction);

} // namespace mlir::gpusafe::ptx

#endif // GPUSAFE_PTX_SYNTAX_H
