//===- Lexer.h - The tokens of PTX ----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_PTX_SYNTAX_LEXER_H
#define GPUSAFE_LIB_PTX_SYNTAX_LEXER_H

#include "GpuSafe/PTX/Syntax.h"

namespace mlir::gpusafe::ptx {

struct Token {
  enum Kind : uint8_t {
    End,
    /// `%r1`, `add`, `$L__BB0_1`, `_`.
    Identifier,
    /// A directive, modifier or suffix: `.reg`, `.shared::cta`, `.2d`.
    DottedName,
    /// `$1`, `%1`, `${1:x}` or `{$r1}` in inline assembly.
    AssemblyOperand,
    /// Starts as a number does. The parser checks the rest.
    Number,
    /// Includes the quotes.
    String,
    Punctuation,
    /// The comment of a `UniformityAssumption`.
    Assumption,
    /// `text` holds the message.
    Error,
  };

  bool is(StringRef spelling) const { return text == spelling; }

  Kind kind = End;
  StringRef text;
  Position position;
};

/// Returns the scope and the register if `text` starts with the comment of a
/// `UniformityAssumption`.
std::optional<std::pair<StringRef, StringRef>> matchAssumption(StringRef text);

class Lexer {
public:
  Lexer(StringRef text, bool isInlineAssembly);

  Token lexToken();
  /// Skips past the next `terminator`, and returns whether there is one.
  bool skipPast(StringRef terminator);

private:
  char peek(size_t distance = 0) const {
    return offset + distance < text.size() ? text[offset + distance] : '\0';
  }
  void skipTo(size_t newOffset);
  void skipSpaceAndComments();
  void skipNameCharacters();
  bool lexAssemblyOperand();
  bool isFractionLiteral() const;
  void lexDottedName();
  void lexNumber();
  bool lexString();
  /// Consumes a token and returns its kind, or else an error message.
  std::expected<Token::Kind, StringRef> lexKind();

  StringRef text;
  bool isInlineAssembly;
  size_t offset = 0;
  size_t lineOffset = 0;
  unsigned line = 1;
};

} // namespace mlir::gpusafe::ptx

#endif // GPUSAFE_LIB_PTX_SYNTAX_LEXER_H
