//===- Operands.cpp - Operands of PTX instructions ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Parses and prints operands such as `!p`, `%tid.x`, `{a, _}`, `a|p`,
// `[base+8]` and `[map, {x, y}]`. They nest to a fixed depth.

#include "Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;
using llvm::SmallVector;

static bool startsRegister(const Token &token) {
  return token.kind == Token::AssemblyOperand ||
         (token.kind == Token::Identifier && !token.is("WARP_SZ"));
}

static Operand createCompoundOperand(Operand::Kind kind, Position position,
                                     ArrayRef<Operand> elements) {
  Operand operand;
  operand.kind = kind;
  operand.position = position;
  operand.elements = elements;
  return operand;
}

Operand Parser::parseConstantOperand() {
  Operand operand;
  operand.position = token.position;
  Constant constant = parseExpression();
  operand.kind = constant.isInteger()               ? Operand::Integer
                 : constant.kind == Constant::Float ? Operand::Float
                                                    : Operand::Double;
  operand.value = int64_t(constant.bits);
  return operand;
}

/// Parses a name, a sink or an operand of inline assembly.
Operand Parser::parseRegister() {
  Operand operand;
  operand.position = token.position;
  if (consumeIf("_")) {
    operand.kind = Operand::Sink;
    return operand;
  }
  if (token.kind == Token::AssemblyOperand) {
    operand.kind = Operand::AssemblyOperand;
    StringRef text = token.text.ltrim("{$%");
    operand.name = text.take_while(llvm::isAlpha);
    text = text.drop_front(operand.name.size());
    uint16_t index = 0;
    if (text.consumeInteger(10, index))
      reportExpected("an operand index below 65536");
    operand.value = index;
    consumeToken();
  } else {
    operand.kind = Operand::Name;
    operand.name = parseName();
  }
  if (token.kind == Token::DottedName)
    operand.suffix = consumeToken().text.drop_front();
  return operand;
}

/// Parses the terms that are added to `base`. Returns the sum of the constants,
/// and adds the operands of inline assembly to `base`.
int64_t Parser::parseOffset(Operand &base) {
  uint64_t offset = 0;
  for (unsigned depth = 0; token.is("+") || token.is("-"); ++depth) {
    checkDepth(depth);
    if (nextToken.kind != Token::AssemblyOperand) {
      offset += parseIntegerExpression();
      continue;
    }
    bool isNegated = consumeToken().is("-");
    Operand terms[] = {base, parseRegister()};
    terms[1].isNegated = isNegated;
    countNode();
    base = createCompoundOperand(Operand::Sum, base.position, saveArray(terms));
  }
  return int64_t(offset);
}

Operand Parser::parseScalarOperand() {
  countNode();
  if ((token.is("!") || token.is("-")) && startsRegister(nextToken)) {
    Token prefix = consumeToken();
    Operand operand = parseRegister();
    operand.position = prefix.position;
    operand.isInverted = prefix.is("!");
    operand.isNegated = prefix.is("-");
    return operand;
  }
  if (!startsRegister(token))
    return parseConstantOperand();

  Operand operand = parseRegister();
  if (operand.kind == Operand::Name && consumeIf("[")) {
    operand.kind = Operand::ArrayElement;
    if (startsRegister(token)) {
      Operand index = parseRegister();
      operand.value = parseOffset(index);
      operand.elements = saveArray(index);
    } else {
      operand.value = int64_t(parseIntegerExpression());
    }
    expectToken("]");
    return operand;
  }
  Operand terms[2];
  terms[1].position = token.position;
  terms[1].value = parseOffset(operand);
  if (operand.kind == Operand::Name)
    operand.value = terms[1].value;
  if (operand.kind == Operand::Name || terms[1].value == 0)
    return operand;
  terms[0] = operand;
  return createCompoundOperand(Operand::Sum, operand.position,
                               saveArray(terms));
}

/// Parses scalars from the current opening bracket to `closer`.
Operand Parser::parseOperandList(Operand::Kind kind, StringRef closer) {
  countNode();
  Position position = consumeToken().position;
  SmallVector<Operand, 8> elements;
  if (kind == Operand::Vector || !token.is(closer)) {
    do
      elements.push_back(parseScalarOperand());
    while (consumeIf(","));
  }
  expectToken(closer);
  return createCompoundOperand(kind, position, saveArray(elements));
}

Operand Parser::parseAddress() {
  countNode();
  Position position = consumeToken().position;
  Operand base =
      startsRegister(token) ? parseRegister() : parseConstantOperand();
  int64_t offset = parseOffset(base);
  SmallVector<Operand, 3> elements = {base};
  while (consumeIf(","))
    elements.push_back(token.is("{") ? parseOperandList(Operand::Vector, "}")
                                     : parseScalarOperand());
  expectToken("]");
  Operand address =
      createCompoundOperand(Operand::Address, position, saveArray(elements));
  address.value = offset;
  if (consumeIf(".unified"))
    address.suffix = "unified";
  return address;
}

Operand Parser::parseOperand(bool isCall) {
  if (token.is("["))
    return parseAddress();
  if (isCall && token.is("("))
    return parseOperandList(Operand::List, ")");
  Operand first = token.is("{") ? parseOperandList(Operand::Vector, "}")
                                : parseScalarOperand();
  if (!consumeIf("|"))
    return first;
  Operand elements[] = {first, parseRegister()};
  return createCompoundOperand(Operand::Pair, first.position,
                               saveArray(elements));
}

llvm::raw_ostream &ptx::operator<<(llvm::raw_ostream &stream,
                                   const Operand &operand) {
  auto printElements = [&](ArrayRef<Operand> elements, StringRef separator) {
    llvm::ListSeparator listSeparator(separator);
    for (const Operand &element : elements)
      stream << listSeparator << element;
  };
  auto printOffset = [&] {
    if (operand.value)
      stream << '+' << operand.value;
  };
  auto printSuffix = [&] {
    if (!operand.suffix.empty())
      stream << '.' << operand.suffix;
  };
  stream << (operand.isInverted ? "!" : "") << (operand.isNegated ? "-" : "");
  switch (operand.kind) {
  case Operand::Name:
    stream << operand.name;
    printSuffix();
    printOffset();
    break;
  case Operand::AssemblyOperand:
    if (operand.name.empty())
      stream << '$' << operand.value;
    else
      stream << "{$" << operand.name << operand.value << '}';
    printSuffix();
    break;
  case Operand::Integer:
    return stream << operand.value;
  case Operand::Float:
    return stream << "0f" << llvm::format_hex_no_prefix(operand.value, 8, true);
  case Operand::Double:
    return stream << "0d"
                  << llvm::format_hex_no_prefix(operand.value, 16, true);
  case Operand::Sink:
    return stream << '_';
  case Operand::Vector:
  case Operand::List:
    stream << (operand.kind == Operand::Vector ? '{' : '(');
    printElements(operand.elements, ", ");
    return stream << (operand.kind == Operand::Vector ? '}' : ')');
  case Operand::Pair:
  case Operand::Sum:
    stream << operand.elements[0];
    if (!operand.elements[1].isNegated)
      stream << (operand.kind == Operand::Pair ? '|' : '+');
    return stream << operand.elements[1];
  case Operand::Address:
    stream << '[' << operand.elements.front();
    printOffset();
    stream << (operand.elements.size() > 1 ? ", " : "");
    printElements(operand.elements.drop_front(), ", ");
    stream << ']';
    printSuffix();
    break;
  case Operand::ArrayElement:
    stream << operand.name << '[';
    for (const Operand &index : operand.elements)
      stream << index << '+';
    return stream << operand.value << ']';
  }
  return stream;
}
