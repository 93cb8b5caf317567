//===- AffineSyntax.cpp - Affine sums that MLIR misreads ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// WORKAROUND(affine-parse-nested-sum, llvm/llvm-project#181613): the parser
// builds `e + ((e floordiv q) * q - 1)` as `e mod q`.
//
// The expression is lost by then, so the text is changed first. Addition is
// associative, and spaces replace the parentheses of a sum within a sum:
//
//   d0 + ((d0 floordiv 4) * 4 - 1)
//   d0 +  (d0 floordiv 4) * 4 - 1

#include "AffineSyntax.h"

#include "llvm/ADT/SmallVector.h"

using llvm::StringRef;

namespace {
/// A parenthesis that has not been closed yet.
struct OpenParenthesis {
  size_t offset;
  /// Only `+` or other such parentheses precede it.
  bool followsPlus;
  bool containsFloorDiv = false;
};
} // namespace

/// Removes the white space and the comments at the start of `text`.
static StringRef skipMLIRTrivia(StringRef text) {
  text = text.ltrim();
  while (text.starts_with("//"))
    text = text.split('\n').second.ltrim();
  return text;
}

/// Removes the string literal at the start of `text`.
static StringRef skipMLIRString(StringRef text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return text.substr(end + 1);
}

static bool startsWithProductOperator(StringRef text) {
  return text.starts_with("*") || text.starts_with("floordiv") ||
         text.starts_with("ceildiv") || text.starts_with("mod");
}

std::unique_ptr<llvm::MemoryBuffer>
mlir::gpusafe::flattenAffineSums(llvm::MemoryBufferRef buffer) {
  StringRef text = buffer.getBuffer();
  if (!text.contains("floordiv"))
    return nullptr;
  llvm::SmallVector<OpenParenthesis> openParentheses;
  llvm::SmallVector<size_t> blankOffsets;
  bool followsPlus = false;
  for (StringRef rest = skipMLIRTrivia(text); !rest.empty();) {
    size_t offset = rest.data() - text.data();
    char character = rest.front();
    if (!openParentheses.empty() && rest.starts_with("floordiv"))
      openParentheses.back().containsFloorDiv = true;
    rest = skipMLIRTrivia(character == '"' ? skipMLIRString(rest)
                                           : rest.drop_front());
    if (character == '(') {
      openParentheses.push_back({offset, followsPlus});
      continue;
    }
    followsPlus = character == '+';
    if (character != ')' || openParentheses.empty())
      continue;
    OpenParenthesis group = openParentheses.pop_back_val();
    if (!openParentheses.empty())
      openParentheses.back().containsFloorDiv |= group.containsFloorDiv;
    if (group.followsPlus && group.containsFloorDiv &&
        !startsWithProductOperator(rest))
      blankOffsets.append({group.offset, offset});
  }
  if (blankOffsets.empty())
    return nullptr;
  std::string flattened = text.str();
  for (size_t offset : blankOffsets)
    flattened[offset] = ' ';
  return llvm::MemoryBuffer::getMemBufferCopy(flattened,
                                              buffer.getBufferIdentifier());
}
