//===- Parser.h - The recursive-descent parser of PTX ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The first error is recorded and ends the token stream. Each parsing function
// then returns a meaningless value, so callers need not check for failure,
// except to leave a loop that waits for a token.

#ifndef GPUSAFE_LIB_PTX_SYNTAX_PARSER_H
#define GPUSAFE_LIB_PTX_SYNTAX_PARSER_H

#include "Lexer.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/Twine.h"

#include <vector>

namespace mlir::gpusafe::ptx {

/// Limits that bound the time, the memory and the stack of the parser and of
/// the users of the tree.
constexpr size_t maxFileSize = size_t(1) << 28;
/// Counts statements, operands, modifiers and initializer elements.
constexpr size_t maxNodeCount = size_t(1) << 23;
constexpr unsigned maxNestingDepth = 256;
constexpr unsigned maxParameterizedCount = 1 << 24;
constexpr uint64_t maxVariableSize = (uint64_t(1) << 40) - 1;

/// The value of a constant expression. Floats are held as their bits.
struct Constant {
  enum Kind : uint8_t { Signed, Unsigned, Float, Double };

  bool isInteger() const { return kind == Signed || kind == Unsigned; }

  Kind kind = Signed;
  uint64_t bits = 0;
};

/// Returns whether PTX has an instruction whose mnemonic starts with `opcode`.
bool isKnownOpcode(StringRef opcode);
/// Returns whether some instruction takes `modifier`, up to its first "::".
bool isKnownModifier(StringRef modifier);

class Parser {
public:
  Parser(StringRef text, bool isInlineAssembly,
         llvm::BumpPtrAllocator &allocator);

  Module parseFile();
  /// Parses up to the '}' that ends a function, or all of the inline assembly.
  ArrayRef<Statement> parseStatements();

  std::optional<SyntaxError> error;

private:
  // Tokens and errors, in Parser.cpp.
  Token consumeToken();
  bool consumeIf(StringRef spelling);
  void expectToken(StringRef spelling);
  void reportError(Position position, const llvm::Twine &message);
  /// Reports that the current token is not `expected`.
  void reportExpected(const llvm::Twine &expected);
  /// Reports an error if `depth` exceeds `maxNestingDepth`.
  void checkDepth(unsigned depth);
  /// Reports an error once it has been called `maxNodeCount` times.
  void countNode();
  StringRef parseName();
  StringRef parseString();
  StringRef saveString(const llvm::Twine &text);
  template <typename Container>
  auto saveArray(const Container &elements) {
    return ArrayRef(elements).copy(allocator);
  }

  // Modules, functions and statements, in Parser.cpp.
  void parseVersion(Module &module);
  void parseTarget(Module &module);
  Function parseFunction(Linkage linkage);
  ArrayRef<FunctionDirective> parseFunctionDirectives();
  void parsePragma(std::vector<Statement> *statements);
  UniformityAssumption parseAssumption();
  Statement parseLabeledStatement();
  ArrayRef<StringRef> parseTargets();
  Instruction parseInstruction();
  void parseStatementEnd();

  // Variables, in Declarations.cpp.
  Linkage parseLinkage();
  /// Returns whether the attributes include `.managed`.
  bool parseAttributes();
  unsigned parseAlignment();
  Variable parseVariableType();
  void parseDeclarator(Variable &variable);
  void parseDeclaration(Linkage linkage,
                        llvm::function_ref<void(const Variable &)> addVariable);
  ArrayRef<Variable> parseOptionalParameters();
  Operand parseInitializer(ArrayRef<uint64_t> extents);
  Operand parseInitializerAddress();

  // Operands, in Operands.cpp.
  Operand parseOperand(bool isCall);
  Operand parseScalarOperand();
  Operand parseRegister();
  int64_t parseOffset(Operand &base);
  Operand parseAddress();
  Operand parseOperandList(Operand::Kind kind, StringRef closer);
  Operand parseConstantOperand();

  // Constant expressions, in Constants.cpp.
  Constant parseLiteral();
  Constant parseUnaryExpression(unsigned depth);
  Constant parseBinaryExpression(unsigned minPrecedence, unsigned depth);
  Constant parseExpression(unsigned depth = 0);
  uint64_t parseIntegerExpression();
  /// Parses an integer literal up to `maxValue`. `subject` names it in errors.
  unsigned parseUnsigned(StringRef subject, unsigned maxValue = UINT32_MAX);

  // Debug information, in DebugInfo.cpp.
  /// Parses a debug directive, and returns whether the token starts one.
  bool parseOptionalDebugDirective();
  DebugLocation parseSourcePosition();
  void parseDebugLocation();
  void parseSourceFile();
  void parseSection();
  void parseIntermediateSource();
  void resolveFunctionNames();

  Lexer lexer;
  bool isInlineAssembly;
  llvm::BumpPtrAllocator &allocator;
  Token token, nextToken;
  size_t nodeCount = 0;

  /// A `.loc` and its chain of call sites.
  struct InlineChain {
    const DebugLocation *innermost = nullptr;
    const DebugLocation *outermost = nullptr;
    unsigned depth = 0;
  };
  /// The `function_name label+offset` of a `.loc`.
  struct FunctionNameUse {
    DebugLocation *location;
    StringRef label;
    uint64_t offset;
  };
  const DebugLocation *firstDebugLocation = nullptr;
  const DebugLocation *currentDebugLocation = nullptr;
  /// The latest `.loc` with each file index, line and column.
  llvm::DenseMap<std::tuple<uint64_t, unsigned, unsigned>, InlineChain>
      inlineChains;
  std::vector<FunctionNameUse> functionNameUses;
  std::vector<SourceFile> sourceFiles;
  /// The bytes of the section `.debug_str`, and the offsets of its labels.
  std::string debugStrings;
  llvm::StringMap<size_t> debugStringLabels;
};

} // namespace mlir::gpusafe::ptx

#endif // GPUSAFE_LIB_PTX_SYNTAX_PARSER_H
