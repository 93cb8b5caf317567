//===- Lexer.cpp - The tokens of PTX --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Splits text into tokens in one pass. Each modifier is a token of its own,
// because ptxas reads `ld.global.u32` and `ld .global .u32` alike, as it does
// `.reg.b32` and `.reg .b32`.

#include "Lexer.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

static bool isNameCharacter(char character) {
  return llvm::isAlnum(character) || character == '_' || character == '$';
}

std::optional<std::pair<StringRef, StringRef>>
ptx::matchAssumption(StringRef text) {
  if (!text.consume_front("/* gpusafe.assume_uniform "))
    return std::nullopt;
  StringRef scope = text.take_while(llvm::isAlpha);
  text = text.drop_front(scope.size());
  if (!text.starts_with(" %"))
    return std::nullopt;
  StringRef rest = text.drop_front(2).drop_while(isNameCharacter);
  if (!rest.starts_with(" */"))
    return std::nullopt;
  return std::pair(scope, text.drop_front().drop_back(rest.size()));
}

Lexer::Lexer(StringRef source, bool isInlineAssembly)
    : text(source), isInlineAssembly(isInlineAssembly) {
  // Editors may add a byte order mark, and NVRTC counts the terminator of its
  // C string in the size of the PTX.
  text.consume_front("\xEF\xBB\xBF");
  text = text.take_front(
      text.find_last_not_of(StringRef("\0 \t\r\n", /*length=*/5)) + 1);
}

void Lexer::skipTo(size_t newOffset) {
  for (newOffset = std::min(newOffset, text.size()); offset < newOffset;
       ++offset) {
    if (text[offset] != '\n')
      continue;
    ++line;
    lineOffset = offset + 1;
  }
}

bool Lexer::skipPast(StringRef terminator) {
  size_t start = text.find(terminator, offset);
  if (start == StringRef::npos)
    return false;
  skipTo(start + terminator.size());
  return true;
}

/// Returns whether `text` starts with something that lasts to the end of the
/// line and has no effect: a comment, a line marker of the C preprocessor, or
/// debug data in the syntax of PTX 1.
static bool startsIgnoredLine(StringRef text) {
  if (text.consume_front("#")) {
    text = text.ltrim(" \t");
    return text.starts_with("line") ||
           (!text.empty() && llvm::isDigit(text.front()));
  }
  return text.starts_with("//") || text.starts_with("@@DWARF");
}

void Lexer::skipSpaceAndComments() {
  while (true) {
    StringRef rest = text.substr(offset);
    if (llvm::isSpace(peek())) {
      skipTo(offset + 1);
    } else if (startsIgnoredLine(rest)) {
      skipTo(text.find_first_of("\r\n", offset));
    } else if (rest.starts_with("/*")) {
      size_t end = text.find("*/", offset + 2);
      if (end == StringRef::npos ||
          (!isInlineAssembly && matchAssumption(rest)))
        return;
      skipTo(end + 2);
    } else {
      return;
    }
  }
}

void Lexer::skipNameCharacters() {
  constexpr StringRef uniqueId = "${:uid}";
  while (isNameCharacter(peek()))
    offset += isInlineAssembly && text.substr(offset).starts_with(uniqueId)
                  ? uniqueId.size()
                  : 1;
}

bool Lexer::lexAssemblyOperand() {
  StringRef rest = text.substr(offset);
  bool isBraced = rest.consume_front("${") || rest.consume_front("{$rw") ||
                  rest.consume_front("{$r") || rest.consume_front("{$w");
  if (!isBraced && !rest.consume_front("$") && !rest.consume_front("%"))
    return false;
  if (rest.empty() || !llvm::isDigit(rest.front()))
    return false;
  rest = rest.drop_while(llvm::isDigit);
  if (isBraced && rest.consume_front(":"))
    rest = rest.drop_while(llvm::isAlpha);
  if (isBraced && !rest.consume_front("}"))
    return false;
  offset = text.size() - rest.size();
  return true;
}

/// Returns whether the '.' at `offset` starts a literal such as `.25` or
/// `.5e3`, and not a modifier such as `.2d`.
bool Lexer::isFractionLiteral() const {
  if (!llvm::isDigit(peek(1)) || (offset && isNameCharacter(text[offset - 1])))
    return false;
  StringRef rest = text.substr(offset + 1).drop_while(llvm::isDigit);
  return rest.empty() || !isNameCharacter(rest.front()) ||
         rest.starts_with_insensitive("e");
}

void Lexer::lexDottedName() {
  ++offset;
  skipNameCharacters();
  // `.L2::128B` and `.sp::2:4` are one name each.
  while (peek() == ':' && (peek(1) == ':' || llvm::isDigit(peek(1)))) {
    offset += peek(1) == ':' ? 2 : 1;
    skipNameCharacters();
  }
}

void Lexer::lexNumber() {
  // In `0x1e+2`, the sign is an operator.
  bool isDecimal = peek() != '0' || !StringRef("xXfFdD").contains(peek(1));
  while (llvm::isAlnum(peek()) || peek() == '.') {
    bool hasSignedExponent = isDecimal && llvm::toLower(peek()) == 'e' &&
                             (peek(1) == '+' || peek(1) == '-');
    offset += hasSignedExponent ? 2 : 1;
  }
}

bool Lexer::lexString() {
  for (++offset; offset < text.size() && peek() != '\n'; ++offset) {
    if (peek() == '"') {
      ++offset;
      return true;
    }
    if (peek() == '\\' && (peek(1) == '\\' || peek(1) == '"'))
      ++offset;
  }
  return false;
}

std::expected<Token::Kind, StringRef> Lexer::lexKind() {
  if (offset == text.size())
    return Token::End;
  if (isInlineAssembly && lexAssemblyOperand())
    return Token::AssemblyOperand;
  char first = peek();
  if (llvm::isDigit(first) || (first == '.' && isFractionLiteral())) {
    lexNumber();
    return Token::Number;
  }
  if (first == '.' && isNameCharacter(peek(1))) {
    lexDottedName();
    return Token::DottedName;
  }
  size_t prefixSize = first != '%'                         ? 0
                      : isInlineAssembly && peek(1) == '%' ? 2
                                                           : 1;
  if (isNameCharacter(peek(prefixSize))) {
    offset += prefixSize;
    skipNameCharacters();
    return Token::Identifier;
  }
  if (first == '"') {
    if (!lexString())
      return std::unexpected("unterminated string");
    return Token::String;
  }
  StringRef pair = text.substr(offset, 2);
  if (matchAssumption(text.substr(offset)) && skipPast("*/"))
    return Token::Assumption;
  if (pair == "/*")
    return std::unexpected("unterminated comment");
  if (first == '#')
    return std::unexpected(
        "preprocessor directives are not supported; run cpp on the file first");
  if (first == '\0')
    return std::unexpected("unexpected NUL byte; PTX must be ASCII or UTF-8");
  if (!llvm::isPrint(first))
    return std::unexpected(
        "unexpected non-ASCII or control character outside a comment");
  offset +=
      llvm::is_contained({"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"}, pair)
          ? 2
          : 1;
  return Token::Punctuation;
}

Token Lexer::lexToken() {
  skipSpaceAndComments();
  size_t start = offset;
  Position position = {line, unsigned(start - lineOffset + 1)};
  std::expected<Token::Kind, StringRef> kind = lexKind();
  if (kind)
    return {*kind, text.slice(start, offset), position};
  offset = text.size();
  return {Token::Error, kind.error(), position};
}
