//===- NestingLimits.cpp - Limits on how deeply input nests ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "NestingLimits.h"

#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::gpusafe;

static LogicalResult emitNestingError(Location loc, StringRef subject,
                                      unsigned limit) {
  return emitError(loc) << subject << " nested more than " << limit
                        << " levels deep, which is GpuSafe's limit";
}

/// Returns the offset of the quote that closes the string literal at `offset`.
static size_t findStringEnd(StringRef text, size_t offset, bool isLLVM) {
  for (++offset; offset < text.size() && text[offset] != '"'; ++offset)
    offset += text[offset] == '\\' && !isLLVM;
  return offset;
}

/// Returns the length of the run of operators that ends at `offset`, given the
/// length `count` before that byte. Punctuation ends a run, so only an affine
/// expression has a long one.
static unsigned countAffineOperators(StringRef text, size_t offset,
                                     unsigned count) {
  switch (text[offset]) {
  case '*':
  case '+':
  case '-':
    return count + 1;
  case 'd':
  case 'v': {
    StringRef prefix = text.take_front(offset + 1);
    bool endsWord =
        offset + 1 == text.size() || !llvm::isAlnum(text[offset + 1]);
    return count +
           (endsWord && (prefix.ends_with("mod") || prefix.ends_with("div")));
  }
  case ',':
  case ':':
  case '=':
  case '>':
  case '[':
  case ']':
  case '{':
  case '}':
    return 0;
  default:
    return count;
  }
}

/// Checks the depth of brackets and the length of affine expressions in `text`.
/// `getLocation` maps an offset in `text` to a location.
static LogicalResult
checkBracketNesting(StringRef text, bool isLLVM,
                    function_ref<Location(size_t)> getLocation) {
  SmallString<64> openBrackets;
  unsigned braceDepth = 0, operatorCount = 0;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (!isLLVM)
      operatorCount = countAffineOperators(text, offset, operatorCount);
    if (operatorCount > maxAffineOperators)
      return emitError(getLocation(offset),
                       "an affine expression has more than ")
             << maxAffineOperators << " operators, which is GpuSafe's limit";
    switch (text[offset]) {
    case '"':
      offset = findStringEnd(text, offset, isLLVM);
      break;
    case '/':
    case ';':
      if (text.substr(offset).starts_with(isLLVM ? ";" : "//"))
        offset = std::min(text.find_first_of("\r\n", offset), text.size());
      break;
    case '>':
      if (openBrackets.ends_with("<") && text[offset - 1] != '-')
        openBrackets.pop_back();
      break;
    case ')':
    case ']':
    case '}':
      if (openBrackets.empty())
        break;
      if (openBrackets.back() == '{')
        --braceDepth;
      openBrackets.pop_back();
      break;
    case '<':
    case '(':
    case '[':
    case '{': {
      if (text.substr(offset).starts_with("<="))
        break;
      openBrackets.push_back(text[offset]);
      braceDepth += text[offset] == '{';
      if (openBrackets.size() <= maxNesting &&
          (isLLVM || braceDepth <= maxRegionNesting))
        break;
      return openBrackets.size() > maxNesting
                 ? emitNestingError(getLocation(offset), "brackets are",
                                    maxNesting)
                 : emitNestingError(getLocation(offset), "regions are",
                                    maxRegionNesting);
    }
    default:
      break;
    }
  }
  return success();
}

LogicalResult gpusafe::checkTextNesting(StringRef text, bool isLLVM,
                                        FileLineColLoc fileLoc) {
  return checkBracketNesting(text, isLLVM, [&](size_t offset) {
    StringRef before = text.take_front(offset);
    return FileLineColLoc::get(fileLoc.getFilename(), before.count('\n') + 1,
                               offset - before.rfind('\n'));
  });
}

LogicalResult gpusafe::checkBytecodeNesting(StringRef bytes, Location fileLoc) {
  for (StringRef start : {"affine_map<", "affine_set<"})
    for (StringRef rest = bytes.split(start).second; !rest.empty();) {
      auto [text, after] = rest.split('\0');
      if (failed(checkBracketNesting(text, /*isLLVM=*/false,
                                     [&](size_t) { return fileLoc; })))
        return failure();
      rest = after.split(start).second;
    }
  return success();
}

using MLIRNode = llvm::PointerUnion<Attribute, Type>;
using LLVMNode = llvm::PointerUnion<const llvm::Type *, const llvm::Constant *,
                                    const llvm::MDNode *>;

static void appendChildren(MLIRNode parent,
                           SmallVectorImpl<MLIRNode> &children) {
  auto add = [&](auto node) { children.push_back(node); };
  if (auto type = dyn_cast<Type>(parent))
    type.walkImmediateSubElements(add, add);
  else
    cast<Attribute>(parent).walkImmediateSubElements(add, add);
}

static void appendChildren(LLVMNode parent,
                           SmallVectorImpl<LLVMNode> &children) {
  if (const auto *type = dyn_cast<const llvm::Type *>(parent)) {
    llvm::append_range(children, type->subtypes());
  } else if (const auto *node = dyn_cast<const llvm::MDNode *>(parent)) {
    for (const llvm::Metadata *operand : node->operands())
      children.push_back(dyn_cast_if_present<llvm::MDNode>(operand));
  } else if (const auto *constant = cast<const llvm::Constant *>(parent);
             !isa<llvm::GlobalValue>(constant)) {
    for (const llvm::Value *operand : constant->operand_values())
      children.push_back(dyn_cast<llvm::Constant>(operand));
  }
}

namespace {
/// Computes the heights of nodes in a graph by an iterative depth-first search,
/// and caches them between calls. A back edge adds nothing to a height.
template <typename Node>
class DepthChecker {
public:
  /// Returns whether the height of `root`, which may be null, exceeds
  /// `maxNesting`.
  bool isTooDeep(Node root) {
    worklist.push_back(root);
    while (!worklist.empty() || !path.empty()) {
      unsigned height = 0;
      if (!path.empty() && worklist.size() == path.back().worklistBase) {
        StackFrame finished = path.pop_back_val();
        height = finished.height;
        heights[finished.node] = height;
      } else if (Node node = worklist.pop_back_val()) {
        auto [entry, isNew] = heights.try_emplace(node);
        if (isNew) {
          path.push_back({node, worklist.size(), 1});
          appendChildren(node, worklist);
        }
        height = entry->second;
      }
      if (path.size() + height > maxNesting)
        return true;
      if (!path.empty())
        path.back().height = std::max(path.back().height, height + 1);
    }
    return false;
  }

private:
  struct StackFrame {
    Node node;
    size_t worklistBase;
    unsigned height;
  };
  DenseMap<Node, unsigned> heights;
  SmallVector<StackFrame> path;
  SmallVector<Node> worklist;
};
} // namespace

LogicalResult gpusafe::checkNesting(Operation *root, Location fileLoc) {
  DepthChecker<MLIRNode> depthChecker;
  SmallVector<std::pair<Operation *, unsigned>> worklist = {{root, 0}};
  SmallVector<MLIRNode> children;
  while (!worklist.empty()) {
    auto [op, depth] = worklist.pop_back_val();
    if (depthChecker.isTooDeep(Attribute(op->getLoc())))
      return emitNestingError(fileLoc, "a location is", maxNesting);
    // The region of `root` may be implicit in the text.
    if (depth > maxRegionNesting + 1)
      return emitNestingError(op->getLoc(), "regions are", maxRegionNesting);
    NamedAttrList inherent;
    if (op->getPropertiesStorageSize())
      op->getName().populateInherentAttrs(op, inherent);
    children.assign({op->getRawDictionaryAttrs()});
    for (NamedAttribute attr : inherent)
      children.push_back(attr.getValue());
    llvm::append_range(children, op->getResultTypes());
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        for (BlockArgument argument : block.getArguments())
          children.append({argument.getType(), Attribute(argument.getLoc())});
        for (Operation &inner : block)
          worklist.emplace_back(&inner, depth + 1);
      }
    for (MLIRNode node : children)
      if (depthChecker.isTooDeep(node))
        return emitNestingError(op->getLoc(), "a type or an attribute is",
                                maxNesting);
  }
  return success();
}

LogicalResult gpusafe::checkNesting(const llvm::Module &module,
                                    Location fileLoc) {
  DepthChecker<LLVMNode> depthChecker;
  bool isTooDeep = false;
  auto check = [&](LLVMNode node) {
    if (!isTooDeep)
      isTooDeep = depthChecker.isTooDeep(node);
  };
  auto checkUser = [&](const auto &user) {
    for (const llvm::Value *operand : user.operand_values()) {
      check(operand ? operand->getType() : nullptr);
      check(dyn_cast_if_present<llvm::Constant>(operand));
    }
    SmallVector<std::pair<unsigned, llvm::MDNode *>> attachments;
    user.getAllMetadata(attachments);
    for (auto [kind, node] : attachments)
      check(node);
  };
  for (const llvm::NamedMDNode &list : module.named_metadata())
    llvm::for_each(list.operands(), check);
  for (const llvm::GlobalObject &global : module.global_objects()) {
    check(global.getValueType());
    checkUser(global);
  }
  for (const llvm::Function &function : module)
    for (const llvm::Instruction &instruction : llvm::instructions(function)) {
      check(instruction.getType());
      checkUser(instruction);
      if (const auto *allocation = dyn_cast<llvm::AllocaInst>(&instruction))
        check(allocation->getAllocatedType());
      if (const auto *gep = dyn_cast<llvm::GetElementPtrInst>(&instruction))
        check(gep->getSourceElementType());
    }
  return isTooDeep
             ? emitNestingError(fileLoc, "a type, a constant or metadata is",
                                maxNesting)
             : success();
}
