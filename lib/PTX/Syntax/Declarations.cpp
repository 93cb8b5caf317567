//===- Declarations.cpp - Variables and parameters of PTX -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Parses a state space, a type with its attributes, and the declared names:
//
//   .global .align 8 .u64 table[][2] = {{generic(data) + 4, 0}}, count;

#include "Parser.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir::gpusafe::ptx;
using llvm::SmallVector;
using llvm::Twine;

static std::optional<StateSpace> getDeclaredStateSpace(StringRef directive) {
  return llvm::StringSwitch<std::optional<StateSpace>>(directive)
      .Case(".reg", StateSpace::Register)
      .Case(".global", StateSpace::Global)
      .Case(".const", StateSpace::Constant)
      .Case(".shared", StateSpace::Shared)
      .Case(".local", StateSpace::Local)
      .Case(".param", StateSpace::Parameter)
      .Case(".tex", StateSpace::Texture)
      .Default(std::nullopt);
}

static bool isOpaqueTypeName(StringRef type) {
  return type == "texref" || type == "samplerref" || type == "surfref";
}

/// Returns the size of `type`, or 0 if no variable can have that type.
static unsigned getVariableTypeBitWidth(StringRef type) {
  return llvm::StringSwitch<unsigned>(type)
      .Case("pred", 1)
      .Cases({"b8", "s8", "u8"}, 8)
      .Cases({"b16", "s16", "u16", "f16", "bf16"}, 16)
      .Cases({"b32", "s32", "u32", "f32", "f16x2", "bf16x2"}, 32)
      .Cases({"b64", "s64", "u64", "f64"}, 64)
      .Case("b128", 128)
      .Default(isOpaqueTypeName(type) ? 64 : 0);
}

uint64_t Variable::getSizeInBytes() const {
  uint64_t size = uint64_t((typeBitWidth + 7) / 8) * vectorLength;
  for (uint64_t extent : dimensions)
    size = llvm::SaturatingMultiply(size, extent);
  return size;
}

Linkage Parser::parseLinkage() {
  Linkage linkage = llvm::StringSwitch<Linkage>(token.text)
                        .Case(".visible", Linkage::Visible)
                        .Case(".extern", Linkage::Extern)
                        .Case(".weak", Linkage::Weak)
                        .Case(".common", Linkage::Common)
                        .Default(Linkage::Internal);
  if (linkage != Linkage::Internal)
    consumeToken();
  return linkage;
}

bool Parser::parseAttributes() {
  bool isManaged = false;
  expectToken(".attribute");
  expectToken("(");
  do {
    if (consumeIf(".managed")) {
      isManaged = true;
      continue;
    }
    if (!consumeIf(".unified"))
      reportExpected("'.managed' or '.unified'");
    expectToken("(");
    parseIntegerExpression();
    expectToken(",");
    parseIntegerExpression();
    expectToken(")");
  } while (consumeIf(","));
  expectToken(")");
  return isManaged;
}

unsigned Parser::parseAlignment() {
  Position position = token.position;
  unsigned alignment = parseUnsigned("the alignment");
  if (!llvm::isPowerOf2_32(alignment))
    reportError(position,
                "the alignment " + Twine(alignment) + " is not a power of two");
  return alignment;
}

Variable Parser::parseVariableType() {
  Variable variable;
  // ptxas also takes the alignment before the state space.
  if (consumeIf(".align"))
    variable.alignment = parseAlignment();
  std::optional<StateSpace> space = getDeclaredStateSpace(token.text);
  if (!space) {
    if (token.kind == Token::DottedName)
      reportError(token.position,
                  "unknown or misplaced directive '" + token.text + "'");
    reportExpected("a declaration");
    return variable;
  }
  variable.space = *space;
  consumeToken();
  while (token.kind == Token::DottedName) {
    if (token.is(".attribute")) {
      variable.isManaged |= parseAttributes();
      continue;
    }
    Token attribute = consumeToken();
    StringRef name = attribute.text.drop_front();
    if (name == "align") {
      (variable.isPointer ? variable.pointeeAlignment : variable.alignment) =
          parseAlignment();
    } else if (name == "v2" || name == "v4" || name == "v8") {
      variable.vectorLength = name.back() - '0';
    } else if (name == "ptr") {
      variable.isPointer = true;
      variable.pointeeSpace = getDeclaredStateSpace(token.text);
      if (variable.pointeeSpace)
        consumeToken();
    } else if (variable.type.empty() && getVariableTypeBitWidth(name)) {
      variable.type = name;
      variable.typeBitWidth = getVariableTypeBitWidth(name);
    } else {
      reportError(attribute.position, "unknown or misplaced type '" +
                                          attribute.text +
                                          "' in a declaration");
    }
  }
  if (variable.type.empty())
    reportExpected("a type");
  return variable;
}

/// Parses `name`, `generic(name)`, and either with an offset.
Operand Parser::parseInitializerAddress() {
  bool isGeneric = token.is("generic") && nextToken.is("(");
  if (isGeneric) {
    consumeToken();
    consumeToken();
  }
  Operand address;
  address.kind = Operand::Name;
  address.isGeneric = isGeneric;
  address.position = token.position;
  address.name = parseName();
  if (isGeneric)
    expectToken(")");
  address.value = parseOffset(address);
  return address;
}

/// Parses the initializer of an array with `extents`. Any number of elements
/// fits an extent of 0.
Operand Parser::parseInitializer(ArrayRef<uint64_t> extents) {
  countNode();
  Position position = token.position;
  auto parseElement = [&] {
    return token.kind == Token::Identifier && !token.is("WARP_SZ")
               ? parseInitializerAddress()
               : parseConstantOperand();
  };
  if (!extents.empty()) {
    SmallVector<Operand, 0> elements;
    expectToken("{");
    if (!token.is("}")) {
      do {
        if (extents.front() && elements.size() == extents.front())
          reportError(token.position, "the initializer has more than " +
                                          Twine(extents.front()) + " elements");
        elements.push_back(parseInitializer(extents.drop_front()));
      } while (consumeIf(","));
    }
    expectToken("}");
    Operand list;
    list.kind = Operand::Vector;
    list.position = position;
    if (!error)
      list.elements = saveArray(elements);
    return list;
  }
  if (token.kind != Token::Number || !nextToken.is("("))
    return parseElement();

  uint64_t mask = parseLiteral().bits;
  unsigned shift = mask ? llvm::countr_zero(mask) : 0;
  if (shift % 8 || mask >> shift != 0xff)
    reportError(position, "the mask 0x" + Twine::utohexstr(mask) +
                              " does not select one byte");
  expectToken("(");
  Operand element = parseElement();
  expectToken(")");
  if (element.kind == Operand::Name)
    element.byteIndex = shift / 8;
  else
    element.value = (element.value & mask) >> shift;
  return element;
}

void Parser::parseDeclarator(Variable &variable) {
  countNode();
  variable.position = token.position;
  variable.name = parseName();
  if (consumeIf("<")) {
    variable.parameterizedCount =
        parseUnsigned("the number of variables", maxParameterizedCount);
    return expectToken(">");
  }
  SmallVector<uint64_t> extents;
  while (consumeIf("[")) {
    bool isOmitted = token.is("]") && extents.empty();
    Position position = token.position;
    extents.push_back(isOmitted ? 0 : parseIntegerExpression());
    if (extents.back() > maxVariableSize ||
        (extents.size() > 1 && extents.back() == 0))
      reportError(position, "the array extent " +
                                Twine(int64_t(extents.back())) + " of '" +
                                variable.name + "' is out of range");
    checkDepth(extents.size());
    expectToken("]");
  }
  if (isOpaqueTypeName(variable.type) && consumeIf("=")) {
    // The fields of a texture, as in `{filter_mode = nearest}`, are dropped.
    expectToken("{");
    while (token.kind != Token::End && !token.is("}"))
      consumeToken();
    expectToken("}");
  } else if (consumeIf("=")) {
    SmallVector<uint64_t> shape = extents;
    if (variable.vectorLength > 1)
      shape.push_back(variable.vectorLength);
    variable.initializer = new (allocator) Operand(parseInitializer(shape));
    if (!extents.empty() && extents.front() == 0)
      extents.front() = variable.initializer->elements.size();
  }
  variable.dimensions = saveArray(extents);
  if (variable.getSizeInBytes() > maxVariableSize)
    reportError(variable.position, "'" + variable.name + "' has more than " +
                                       Twine(maxVariableSize) + " bytes");
}

void Parser::parseDeclaration(
    Linkage linkage, llvm::function_ref<void(const Variable &)> addVariable) {
  Variable type = parseVariableType();
  type.linkage = linkage;
  do {
    Variable variable = type;
    parseDeclarator(variable);
    addVariable(variable);
  } while (consumeIf(","));
  parseStatementEnd();
}

ArrayRef<Variable> Parser::parseOptionalParameters() {
  if (!consumeIf("(") || consumeIf(")"))
    return {};
  SmallVector<Variable> parameters;
  do {
    Variable parameter = parseVariableType();
    parseDeclarator(parameter);
    if (parameter.space != StateSpace::Parameter &&
        parameter.space != StateSpace::Register)
      reportError(parameter.position, "the parameter '" + parameter.name +
                                          "' must be in '.param' or '.reg'");
    parameters.push_back(parameter);
  } while (consumeIf(","));
  expectToken(")");
  return saveArray(parameters);
}
