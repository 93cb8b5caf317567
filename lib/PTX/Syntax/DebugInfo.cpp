//===- DebugInfo.cpp - Debug directives of PTX ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Builds a chain of call sites from the `.loc` directives. After
//
//   .loc 1 21 3
//   .loc 2 9 5, function_name $L__info_string0, inlined_at 1 21 3
//
// an instruction is on line 9 of file 2, in a function that line 21 of file 1
// calls. The function's name is in the section `.debug_str`, at the end of the
// file. All other debug data is skipped.

#include "Parser.h"

using namespace mlir::gpusafe::ptx;

DebugLocation Parser::parseSourcePosition() {
  DebugLocation location;
  location.fileIndex = parseUnsigned("the file index");
  location.position.line = parseUnsigned("the line");
  location.position.column = parseUnsigned("the column");
  return location;
}

void Parser::parseDebugLocation() {
  auto getChain = [&](const DebugLocation &location) -> InlineChain & {
    return inlineChains[{location.fileIndex, location.position.line,
                         location.position.column}];
  };
  auto *location = new (allocator) DebugLocation(parseSourcePosition());
  InlineChain chain = {location, location, 0};
  if (consumeIf(",")) {
    expectToken("function_name");
    StringRef label =
        token.kind == Token::DottedName ? consumeToken().text : parseName();
    unsigned offset = consumeIf("+") ? parseUnsigned("the name's offset") : 0;
    functionNameUses.push_back({location, label, offset});
    expectToken(",");
    expectToken("inlined_at");
    // The call site is the latest `.loc` with this position.
    DebugLocation callSite = parseSourcePosition();
    InlineChain caller = getChain(callSite);
    if (!caller.innermost) {
      caller.innermost = new (allocator) DebugLocation(callSite);
      caller.outermost = caller.innermost;
    }
    // A chain that is too deep loses its intermediate frames.
    if (caller.depth == maxNestingDepth)
      caller = {caller.outermost, caller.outermost, 0};
    location->inlinedAt = caller.innermost;
    chain = {location, caller.outermost, caller.depth + 1};
  }
  getChain(*location) = chain;
  currentDebugLocation = location;
  if (!firstDebugLocation)
    firstDebugLocation = location;
}

void Parser::parseSourceFile() {
  SourceFile file;
  file.index = parseUnsigned("the file index");
  file.path = parseString();
  // LLVM may write the directory and the name separately.
  if (token.kind == Token::String) {
    StringRef name = parseString();
    file.path =
        name.starts_with("/") ? name : saveString(file.path + "/" + name);
  }
  // The modification time and the size.
  while (consumeIf(","))
    parseIntegerExpression();
  sourceFiles.push_back(file);
}

void Parser::parseSection() {
  if (token.kind != Token::DottedName && token.kind != Token::Identifier)
    reportExpected("the name of a section");
  bool holdsStrings = consumeToken().is(".debug_str");
  expectToken("{");
  while (token.kind != Token::End && !token.is("}")) {
    if (holdsStrings && nextToken.is(":")) {
      debugStringLabels[parseName()] = debugStrings.size();
      countNode();
    } else if (holdsStrings && token.kind == Token::Number) {
      debugStrings.push_back(char(parseLiteral().bits));
    } else {
      consumeToken();
    }
  }
  expectToken("}");
}

/// Skips a `.nv_intermediate_source_section`, which embeds arbitrary text.
void Parser::parseIntermediateSource() {
  expectToken("{");
  while (consumeIf(".code_block")) {
    while (token.kind != Token::End && !nextToken.is(".source_begin"))
      consumeToken();
    // The lexer is one token ahead, so it has just read `.source_begin`.
    if (!lexer.skipPast(".source_end"))
      reportError(token.position, "'.code_block' has no '.source_end'");
    consumeToken();
    expectToken(".source_begin");
    expectToken("}");
  }
  expectToken("}");
}

bool Parser::parseOptionalDebugDirective() {
  if (consumeIf(".loc"))
    parseDebugLocation();
  else if (consumeIf(".loc_intermediate"))
    parseSourcePosition();
  else if (consumeIf(".file"))
    parseSourceFile();
  else if (consumeIf(".section"))
    parseSection();
  else if (consumeIf(".nv_intermediate_source_section"))
    parseIntermediateSource();
  else
    return false;
  return true;
}

void Parser::resolveFunctionNames() {
  debugStringLabels[".debug_str"] = 0;
  StringRef strings = saveString(debugStrings);
  // Searching for each name's end from its start could take quadratic time.
  std::vector<unsigned> terminatorOffsets;
  for (auto [offset, byte] : llvm::enumerate(strings))
    if (byte == '\0')
      terminatorOffsets.push_back(offset);
  for (const FunctionNameUse &use : functionNameUses) {
    auto label = debugStringLabels.find(use.label);
    if (label == debugStringLabels.end())
      continue;
    uint64_t start = label->second + use.offset;
    auto end = llvm::lower_bound(terminatorOffsets, start);
    if (end != terminatorOffsets.end())
      use.location->functionName = strings.slice(start, *end);
  }
}
