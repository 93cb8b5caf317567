//===- Constants.cpp - Constant expressions of PTX ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Parses and folds constant expressions by precedence climbing. They are those
// of C, on 64-bit integers and on doubles. `%` and `~` read their operands as
// unsigned. For example, `(-7 / 2) * WARP_SZ` is -96.

#include "Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>
#include <charconv>

using namespace mlir::gpusafe::ptx;
using llvm::Twine;

using FoldResult = std::expected<Constant, StringRef>;

static Constant getBooleanConstant(bool value) {
  return {Constant::Signed, value};
}

static Constant getDoubleConstant(double value) {
  return {Constant::Double, std::bit_cast<uint64_t>(value)};
}

static std::optional<Constant> convertLiteral(StringRef text) {
  uint64_t bits = 0;
  bool isFloat = text.consume_front_insensitive("0f");
  if (isFloat || text.consume_front_insensitive("0d")) {
    if (text.size() != (isFloat ? 8 : 16) || text.getAsInteger(16, bits))
      return std::nullopt;
    return Constant{isFloat ? Constant::Float : Constant::Double, bits};
  }
  if (!text.starts_with_insensitive("0x") &&
      text.find_first_of(".eE") != StringRef::npos) {
    double value = 0;
    auto [end, status] = std::from_chars(text.begin(), text.end(), value);
    if (end != text.end() || status != std::errc())
      return std::nullopt;
    return getDoubleConstant(value);
  }
  bool isUnsigned = text.consume_back("U");
  if (text.getAsInteger(/*Radix=*/0, bits))
    return std::nullopt;
  return Constant{isUnsigned || bits > uint64_t(INT64_MAX) ? Constant::Unsigned
                                                           : Constant::Signed,
                  bits};
}

Constant Parser::parseLiteral() {
  if (token.kind != Token::Number)
    reportExpected("an operand");
  Token literal = consumeToken();
  std::optional<Constant> constant = convertLiteral(literal.text);
  if (!constant)
    reportError(literal.position,
                "malformed or out-of-range number '" + literal.text + "'");
  return constant.value_or(Constant());
}

Constant Parser::parseUnaryExpression(unsigned depth) {
  checkDepth(depth);
  if (consumeIf("WARP_SZ"))
    return {Constant::Signed, 32};
  Token prefix = token;
  bool isCast = token.is("(") && (nextToken.is(".s64") || nextToken.is(".u64"));
  if (isCast) {
    consumeToken();
    prefix = consumeToken();
    expectToken(")");
  } else if (consumeIf("(")) {
    Constant value = parseExpression(depth + 1);
    expectToken(")");
    return value;
  } else if (token.is("+") || token.is("-") || token.is("!") || token.is("~")) {
    consumeToken();
  } else {
    return parseLiteral();
  }

  Constant value = parseUnaryExpression(depth + 1);
  if (prefix.is("+"))
    return value;
  if (prefix.is("-") && value.isInteger())
    return {value.kind, -value.bits};
  if (prefix.is("-"))
    return {value.kind,
            value.bits ^
                (uint64_t(1) << (value.kind == Constant::Float ? 31 : 63))};
  if (!value.isInteger())
    reportError(prefix.position,
                "the operand of '" + prefix.text + "' must be an integer");
  if (prefix.is("!"))
    return getBooleanConstant(!value.bits);
  return {prefix.is(".s64") ? Constant::Signed : Constant::Unsigned,
          isCast ? value.bits : ~value.bits};
}

/// Returns the precedence of the binary operator `token`, or else 0.
static unsigned getPrecedence(const Token &token) {
  if (token.kind != Token::Punctuation)
    return 0;
  return llvm::StringSwitch<unsigned>(token.text)
      .Case("||", 1)
      .Case("&&", 2)
      .Case("|", 3)
      .Case("^", 4)
      .Case("&", 5)
      .Cases({"==", "!="}, 6)
      .Cases({"<", ">", "<=", ">="}, 7)
      .Cases({"<<", ">>"}, 8)
      .Cases({"+", "-"}, 9)
      .Cases({"*", "/", "%"}, 10)
      .Default(0);
}

/// Returns the result of `operation` if it is a comparison.
static std::optional<bool> foldComparison(StringRef operation,
                                          std::partial_ordering order) {
  return llvm::StringSwitch<std::optional<bool>>(operation)
      .Case("==", std::is_eq(order))
      .Case("!=", std::is_neq(order))
      .Case("<", std::is_lt(order))
      .Case(">", std::is_gt(order))
      .Case("<=", std::is_lteq(order))
      .Case(">=", std::is_gteq(order))
      .Default(std::nullopt);
}

static FoldResult foldDoubles(StringRef operation, double lhs, double rhs) {
  if (std::optional<bool> result = foldComparison(operation, lhs <=> rhs))
    return getBooleanConstant(*result);
  if (operation == "+" || operation == "-")
    return getDoubleConstant(operation == "+" ? lhs + rhs : lhs - rhs);
  if (operation == "*" || operation == "/")
    return getDoubleConstant(operation == "*" ? lhs * rhs : lhs / rhs);
  return std::unexpected("the operands must be integers");
}

static FoldResult foldIntegers(StringRef operation, Constant left,
                               Constant right) {
  uint64_t lhs = left.bits, rhs = right.bits;
  Constant::Kind kind = std::max(left.kind, right.kind);
  bool isSigned = kind == Constant::Signed;
  if (std::optional<bool> result = foldComparison(
          operation, isSigned ? int64_t(lhs) <=> int64_t(rhs) : lhs <=> rhs))
    return getBooleanConstant(*result);
  if (operation == "&&" || operation == "||")
    return getBooleanConstant(operation == "&&" ? lhs && rhs : lhs || rhs);
  // ptxas shifts as its host does, by the amount modulo 64.
  if (operation == "<<")
    return Constant{left.kind, lhs << rhs % 64};
  if (operation == ">>")
    return Constant{left.kind, left.kind == Constant::Signed
                                   ? uint64_t(int64_t(lhs) >> rhs % 64)
                                   : lhs >> rhs % 64};
  if ((operation == "/" || operation == "%") && rhs == 0)
    return std::unexpected("the divisor is zero");
  if (operation == "%")
    return Constant{Constant::Unsigned, lhs % rhs};
  if (operation == "/" && !isSigned)
    return Constant{kind, lhs / rhs};
  // INT64_MIN / -1 would trap.
  if (operation == "/")
    return Constant{kind, int64_t(rhs) == -1
                              ? -lhs
                              : uint64_t(int64_t(lhs) / int64_t(rhs))};
  return Constant{kind, llvm::StringSwitch<uint64_t>(operation)
                            .Case("+", lhs + rhs)
                            .Case("-", lhs - rhs)
                            .Case("*", lhs * rhs)
                            .Case("&", lhs & rhs)
                            .Case("|", lhs | rhs)
                            .Case("^", lhs ^ rhs)};
}

static FoldResult foldBinary(StringRef operation, Constant lhs, Constant rhs) {
  if (lhs.isInteger() && rhs.isInteger())
    return foldIntegers(operation, lhs, rhs);
  if (lhs.kind != Constant::Double || rhs.kind != Constant::Double)
    return std::unexpected("the operands must be two integers or two doubles");
  return foldDoubles(operation, std::bit_cast<double>(lhs.bits),
                     std::bit_cast<double>(rhs.bits));
}

Constant Parser::parseBinaryExpression(unsigned minPrecedence, unsigned depth) {
  Constant lhs = parseUnaryExpression(depth);
  // In `[$0 + 4 + $1]`, the constant ends before `+ $1`.
  while (getPrecedence(token) >= minPrecedence &&
         nextToken.kind != Token::AssemblyOperand) {
    Token operation = consumeToken();
    Constant rhs =
        parseBinaryExpression(getPrecedence(operation) + 1, depth + 1);
    FoldResult result = foldBinary(operation.text, lhs, rhs);
    if (!result)
      reportError(operation.position, "cannot evaluate '" + operation.text +
                                          "': " + result.error());
    lhs = result.value_or(Constant());
  }
  return lhs;
}

Constant Parser::parseExpression(unsigned depth) {
  Constant condition = parseBinaryExpression(/*minPrecedence=*/1, depth);
  Position position = token.position;
  if (!consumeIf("?"))
    return condition;
  Constant ifTrue = parseExpression(depth + 1);
  expectToken(":");
  Constant ifFalse = parseExpression(depth + 1);
  if (!condition.isInteger() || ifTrue.isInteger() != ifFalse.isInteger())
    reportError(position, "'?' needs an integer condition, and two integers "
                          "or two floats as its values");
  // Contrary to the ISA guide, ptxas does not convert to a common type.
  return condition.bits ? ifTrue : ifFalse;
}

uint64_t Parser::parseIntegerExpression() {
  Position position = token.position;
  Constant value = parseExpression();
  if (!value.isInteger())
    reportError(position, "expected an integer, found a floating-point value");
  return value.bits;
}

unsigned Parser::parseUnsigned(StringRef subject, unsigned maxValue) {
  if (token.kind != Token::Number)
    reportExpected("an integer for " + subject);
  Token literal = token;
  Constant value = parseLiteral();
  if (value.isInteger() && value.bits <= maxValue)
    return value.bits;
  reportError(literal.position, subject + " is " + literal.text +
                                    "; expected an integer up to " +
                                    Twine(maxValue));
  return 0;
}
