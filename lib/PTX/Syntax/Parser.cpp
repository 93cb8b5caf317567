//===- Parser.cpp - Modules, functions and statements of PTX --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Parses the structure of a file:
//
//   .version 8.0
//   .target sm_80
//   .visible .entry scale(.param .u64 data) .maxntid 128 {
//     .reg .pred p;
//   loop:
//     @p bra loop;
//   }
//
// Nested scopes become markers in a flat list, so they need no recursion.

#include "Parser.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/StringSaver.h"

using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;
using llvm::SmallVector;
using llvm::Twine;

/// The latest version of PTX whose syntax the parser knows.
constexpr unsigned latestVersion = 95;

Parser::Parser(StringRef text, bool isInlineAssembly,
               llvm::BumpPtrAllocator &allocator)
    : lexer(text, isInlineAssembly), isInlineAssembly(isInlineAssembly),
      allocator(allocator), nextToken(lexer.lexToken()) {
  if (text.size() > maxFileSize)
    reportError({1, 1}, "the PTX has " + Twine(text.size()) +
                            " bytes; the limit is " + Twine(maxFileSize));
  consumeToken();
}

Token Parser::consumeToken() {
  Token consumed = token;
  if (error)
    return consumed;
  token = nextToken;
  nextToken = lexer.lexToken();
  if (token.kind == Token::Error)
    reportError(token.position, token.text);
  return consumed;
}

bool Parser::consumeIf(StringRef spelling) {
  if (!token.is(spelling))
    return false;
  consumeToken();
  return true;
}

void Parser::expectToken(StringRef spelling) {
  if (!consumeIf(spelling))
    reportExpected("'" + spelling + "'");
}

void Parser::reportError(Position position, const Twine &message) {
  // A token in the message may be as long as the file.
  constexpr size_t maxMessageSize = 300;
  if (!error)
    error = {position, message.str()};
  if (error->message.size() > maxMessageSize)
    error->message.replace(maxMessageSize - 3, std::string::npos, "...");
  token = {};
  nextToken = {};
}

void Parser::reportExpected(const Twine &expected) {
  if (token.kind == Token::End)
    return reportError(token.position,
                       "expected " + expected + ", found the end of the PTX");
  reportError(token.position,
              "expected " + expected + ", found '" + token.text + "'");
}

void Parser::checkDepth(unsigned depth) {
  if (depth > maxNestingDepth)
    reportError(token.position, "the PTX nests more than " +
                                    Twine(maxNestingDepth) + " levels deep");
}

void Parser::countNode() {
  if (++nodeCount > maxNodeCount)
    reportError(token.position,
                "the PTX has more than " + Twine(maxNodeCount) +
                    " statements, operands and initializer elements");
}

StringRef Parser::saveString(const Twine &text) {
  return llvm::StringSaver(allocator).save(text);
}

StringRef Parser::parseName() {
  if (token.kind != Token::Identifier)
    reportExpected("a name");
  StringRef name = consumeToken().text;
  if (name.starts_with("%%"))
    name = name.drop_front();
  if (!isInlineAssembly || !name.contains("$$"))
    return name;
  SmallVector<StringRef> parts;
  name.split(parts, "$$");
  return saveString(llvm::join(parts, "$"));
}

StringRef Parser::parseString() {
  if (token.kind != Token::String) {
    reportExpected("a string");
    return {};
  }
  StringRef rest = consumeToken().text.drop_front().drop_back();
  std::string text;
  while (!rest.empty()) {
    // LLVM escapes a non-ASCII byte in octal. Any other backslash is kept,
    // since it may separate directories on Windows.
    uint8_t byte = 0;
    if (rest.size() >= 4 && rest.front() == '\\' &&
        !rest.substr(1, 3).getAsInteger(8, byte)) {
      text.push_back(char(byte));
      rest = rest.drop_front(4);
      continue;
    }
    if (rest.starts_with("\\\\") || rest.starts_with("\\\""))
      rest = rest.drop_front();
    text.push_back(rest.front());
    rest = rest.drop_front();
  }
  return saveString(text);
}

//===----------------------------------------------------------------------===//
// Statements
//===----------------------------------------------------------------------===//

void Parser::parseStatementEnd() {
  if (!isInlineAssembly || token.kind != Token::End)
    expectToken(";");
}

Instruction Parser::parseInstruction() {
  Instruction instruction;
  instruction.position = token.position;
  instruction.debugLocation = currentDebugLocation;
  if (consumeIf("@")) {
    bool isInverted = consumeIf("!");
    auto *guard = new (allocator) Operand(parseRegister());
    guard->isInverted = isInverted;
    instruction.guard = guard;
  }
  if (token.kind != Token::Identifier)
    reportExpected("an instruction");
  Token opcode = consumeToken();
  llvm::SmallString<64> mnemonic = opcode.text;
  SmallVector<StringRef, 8> modifiers;
  while (token.kind == Token::DottedName) {
    mnemonic += token.text;
    modifiers.push_back(consumeToken().text.drop_front());
    countNode();
  }
  instruction.opcode = opcode.text;
  instruction.mnemonic = saveString(mnemonic);
  instruction.modifiers = saveArray(modifiers);
  if (!isKnownOpcode(opcode.text))
    reportError(opcode.position, "unknown instruction '" + mnemonic + "'");
  // In inline assembly, an operand may be part of a modifier.
  if (const auto *unknown = llvm::find_if_not(modifiers, isKnownModifier);
      unknown != modifiers.end() && !isInlineAssembly)
    reportError(opcode.position, "unknown instruction '" + mnemonic +
                                     "': PTX has no modifier '." + *unknown +
                                     "'");

  SmallVector<Operand, 6> operands;
  if (!token.is(";") && token.kind != Token::End) {
    do
      operands.push_back(parseOperand(opcode.is("call")));
    while (consumeIf(","));
  }
  instruction.operands = saveArray(operands);
  parseStatementEnd();
  return instruction;
}

ArrayRef<StringRef> Parser::parseTargets() {
  SmallVector<StringRef> targets;
  do {
    StringRef name = parseName();
    countNode();
    if (!consumeIf("<")) {
      targets.push_back(name);
      continue;
    }
    // Each name is a copy, so the limit is on their total size.
    unsigned count = parseUnsigned("the label count", maxParameterizedCount);
    for (unsigned index = 0; index < count && !error; ++index) {
      targets.push_back(saveString(name + Twine(index)));
      nodeCount += name.size() / sizeof(Operand);
      countNode();
    }
    expectToken(">");
  } while (consumeIf(","));
  parseStatementEnd();
  return saveArray(targets);
}

Statement Parser::parseLabeledStatement() {
  Position position = token.position;
  StringRef name = parseName();
  expectToken(":");
  bool isCall = consumeIf(".calltargets");
  if (isCall || consumeIf(".branchtargets"))
    return TargetList{position, name, isCall, parseTargets()};
  if (!consumeIf(".callprototype"))
    return Label{position, name};
  ArrayRef<Variable> results = parseOptionalParameters();
  expectToken("_");
  ArrayRef<Variable> parameters = parseOptionalParameters();
  (void)parseFunctionDirectives();
  parseStatementEnd();
  return CallPrototype{position, name, results, parameters};
}

/// Appends the pragmas to `statements`, unless that is null.
void Parser::parsePragma(std::vector<Statement> *statements) {
  Position position = consumeToken().position;
  do {
    StringRef text = parseString();
    countNode();
    if (statements)
      statements->emplace_back(Pragma{position, text});
  } while (consumeIf(","));
  parseStatementEnd();
}

UniformityAssumption Parser::parseAssumption() {
  UniformityAssumption assumption;
  assumption.debugLocation = currentDebugLocation;
  assumption.operand.kind = Operand::Name;
  assumption.operand.position = token.position;
  std::tie(assumption.scope, assumption.operand.name) =
      *matchAssumption(consumeToken().text);
  return assumption;
}

ArrayRef<Statement> Parser::parseStatements() {
  std::vector<Statement> statements;
  unsigned depth = 0;
  while (token.kind != Token::End) {
    if (token.is("}") && depth == 0 && !isInlineAssembly)
      break;
    countNode();
    if (consumeIf(";") || parseOptionalDebugDirective())
      continue;
    if (token.is("{")) {
      checkDepth(++depth);
      consumeToken();
      statements.emplace_back(ScopeBegin());
    } else if (consumeIf("}")) {
      depth -= depth > 0;
      statements.emplace_back(ScopeEnd());
    } else if (token.is(".pragma")) {
      parsePragma(&statements);
    } else if (token.kind == Token::Assumption) {
      statements.emplace_back(parseAssumption());
    } else if (token.kind == Token::DottedName) {
      parseDeclaration(parseLinkage(), [&](const Variable &variable) {
        statements.emplace_back(variable);
      });
    } else if (nextToken.is(":")) {
      statements.push_back(parseLabeledStatement());
    } else {
      statements.emplace_back(parseInstruction());
    }
  }
  return error ? ArrayRef<Statement>() : saveArray(statements);
}

//===----------------------------------------------------------------------===//
// Functions and modules
//===----------------------------------------------------------------------===//

/// Returns how many integers may follow the function directive `name`, or
/// nothing if it is unknown.
static std::optional<unsigned> getMaxDirectiveValueCount(StringRef name) {
  return llvm::StringSwitch<std::optional<unsigned>>(name)
      .Cases({"blocksareclusters", "explicitcluster", "noreturn"}, 0)
      .Cases({"abi_preserve", "abi_preserve_control", "local_maxnreg",
              "maxclusterrank", "maxnctapersm", "maxnreg", "minnctapersm",
              "minperctamemory"},
             1)
      .Cases({"maxntid", "reqnctapercluster", "reqntid"}, 3)
      .Default(std::nullopt);
}

ArrayRef<FunctionDirective> Parser::parseFunctionDirectives() {
  SmallVector<FunctionDirective> directives;
  while (token.kind == Token::DottedName) {
    countNode();
    if (token.is(".pragma")) {
      parsePragma(/*statements=*/nullptr);
      continue;
    }
    if (consumeIf(".language")) {
      do {
        if (token.kind == Token::String)
          parseString();
        else
          parseUnsigned("the language code");
      } while (consumeIf(","));
      continue;
    }
    std::optional<unsigned> maxValueCount =
        getMaxDirectiveValueCount(token.text.drop_front());
    if (!maxValueCount)
      break;
    Token name = consumeToken();
    SmallVector<unsigned, 3> values;
    while (values.size() < *maxValueCount && (values.empty() || consumeIf(",")))
      values.push_back(parseUnsigned(name.text, INT32_MAX));
    if (*maxValueCount == 3 && llvm::is_contained(values, 0u))
      reportError(name.position,
                  "the extents of '" + name.text + "' must be positive");
    directives.push_back(
        {name.position, name.text.drop_front(), saveArray(values)});
  }
  return saveArray(directives);
}

Function Parser::parseFunction(Linkage linkage) {
  Function function;
  function.linkage = linkage;
  function.isKernel = consumeToken().is(".entry");
  if (token.is(".attribute"))
    parseAttributes();
  if (!function.isKernel)
    function.results = parseOptionalParameters();
  function.position = token.position;
  function.name = parseName();
  function.parameters = parseOptionalParameters();
  function.directives = parseFunctionDirectives();
  // ptxas does not require the semicolon after an external declaration.
  if (consumeIf(";") || (linkage == Linkage::Extern && !token.is("{")))
    return function;

  function.isDefinition = true;
  firstDebugLocation = nullptr;
  currentDebugLocation = nullptr;
  if (!consumeIf("{"))
    reportExpected("'{', ';' or a function directive");
  function.body = parseStatements();
  function.debugLocation = firstDebugLocation;
  if (!consumeIf("}"))
    reportExpected("the '}' of the function on line " +
                   Twine(function.position.line));
  return function;
}

void Parser::parseVersion(Module &module) {
  expectToken(".version");
  auto [majorText, minorText] = token.text.split('.');
  uint8_t major = 0, minor = 0;
  if (majorText.getAsInteger(10, major) || minorText.getAsInteger(10, minor))
    return reportExpected("a version such as 8.0");
  module.version = major * 10 + minor;
  if (module.version > latestVersion || minor > 9)
    return reportError(token.position,
                       "PTX version " + token.text +
                           " is not supported; the latest supported is " +
                           Twine(latestVersion / 10) + "." +
                           Twine(latestVersion % 10));
  consumeToken();
}

void Parser::parseTarget(Module &module) {
  Position position = token.position;
  expectToken(".target");
  SmallVector<StringRef> options;
  do {
    StringRef name = parseName();
    countNode();
    if (name.starts_with("sm_") || name.starts_with("compute_"))
      module.target = name;
    else
      options.push_back(name);
  } while (consumeIf(",") || consumeIf(".target"));
  if (!options.empty())
    module.targetOptions = saveArray(options);
  if (module.target.empty())
    reportError(position, "'.target' names no architecture, such as sm_80");
}

Module Parser::parseFile() {
  Module module;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::vector<Alias> aliases;
  parseVersion(module);
  parseTarget(module);
  while (token.kind != Token::End) {
    countNode();
    Position position = token.position;
    if (consumeIf(";") || parseOptionalDebugDirective())
      continue;
    if (token.is(".target")) {
      parseTarget(module);
    } else if (consumeIf(".address_size")) {
      module.addressSize = parseUnsigned("the address size");
      if (module.addressSize != 32 && module.addressSize != 64)
        reportError(position, "the address size is " +
                                  Twine(module.addressSize) +
                                  "; expected 32 or 64");
    } else if (token.is(".pragma")) {
      parsePragma(/*statements=*/nullptr);
    } else if (consumeIf(".alias")) {
      StringRef name = parseName();
      expectToken(",");
      aliases.push_back({position, name, parseName()});
      expectToken(";");
    } else if (token.is(".version")) {
      reportError(position, "a second '.version'; a file holds one PTX module");
    } else if (Linkage linkage = parseLinkage();
               token.is(".entry") || token.is(".func")) {
      functions.push_back(parseFunction(linkage));
    } else {
      parseDeclaration(linkage, [&](const Variable &variable) {
        variables.push_back(variable);
      });
    }
  }
  resolveFunctionNames();
  module.variables = saveArray(variables);
  module.functions = saveArray(functions);
  module.aliases = saveArray(aliases);
  module.files = saveArray(sourceFiles);
  return module;
}

bool ptx::isPTXFile(StringRef text) {
  return Lexer(text, /*isInlineAssembly=*/false).lexToken().kind ==
         Token::DottedName;
}

std::expected<Module, SyntaxError>
ptx::parseModule(StringRef text, llvm::BumpPtrAllocator &allocator) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return std::unexpected(
        SyntaxError{{1, 1}, "the file is UTF-16; PTX must be ASCII or UTF-8"});
  Parser parser(text, /*isInlineAssembly=*/false, allocator);
  Module module = parser.parseFile();
  if (parser.error)
    return std::unexpected(*parser.error);
  return module;
}

std::expected<ArrayRef<Statement>, SyntaxError>
ptx::parseInlineAssembly(StringRef text, llvm::BumpPtrAllocator &allocator) {
  Parser parser(text, /*isInlineAssembly=*/true, allocator);
  ArrayRef<Statement> statements = parser.parseStatements();
  if (parser.error)
    return std::unexpected(*parser.error);
  return statements;
}

const Instruction *
ptx::parseSingleInstruction(StringRef text, llvm::BumpPtrAllocator &allocator) {
  auto statements = parseInlineAssembly(text, allocator);
  if (!statements || statements->size() != 1)
    return nullptr;
  const auto *instruction = std::get_if<Instruction>(&statements->front());
  return instruction && !instruction->guard ? instruction : nullptr;
}
