//===- SourceLocations.cpp - Inlined frames of a location -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SourceLocations.h"

#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::gpusafe;

static StringRef getSubprogramName(LLVM::DIScopeAttr scope) {
  while (scope) {
    if (auto function = dyn_cast<LLVM::DISubprogramAttr>(scope))
      return function.getName() ? function.getName().strref() : "";
    if (auto block = dyn_cast<LLVM::DILexicalBlockAttr>(scope))
      scope = block.getScope();
    else if (auto part = dyn_cast<LLVM::DILexicalBlockFileAttr>(scope))
      scope = part.getScope();
    else
      break;
  }
  return "";
}

void gpusafe::appendInlineFrames(Location root,
                                 SmallVectorImpl<InlineFrame> &frames) {
  // Debug information names the function that contains a frame, whereas
  // `getCallLocation` names the function that the frame calls.
  StringRef innerFunction, callee, function;
  for (SmallVector<Location> stack = {root}; !stack.empty();) {
    Location loc = stack.pop_back_val();
    if (auto call = dyn_cast<CallSiteLoc>(loc)) {
      stack.append({call.getCaller(), call.getCallee()});
    } else if (auto named = dyn_cast<NameLoc>(loc)) {
      stack.push_back(named.getChildLoc());
    } else if (auto opaque = dyn_cast<OpaqueLoc>(loc)) {
      stack.push_back(opaque.getFallbackLocation());
    } else if (auto fused = dyn_cast<FusedLoc>(loc);
               fused && !fused.getLocations().empty()) {
      if (auto symbol =
              dyn_cast_if_present<FlatSymbolRefAttr>(fused.getMetadata()))
        callee = symbol.getValue();
      else if (auto scope =
                   dyn_cast_if_present<LLVM::DIScopeAttr>(fused.getMetadata()))
        function = getSubprogramName(scope);
      ArrayRef<Location> parts = fused.getLocations();
      while (parts.size() > 1 &&
             !parts.front()->findInstanceOf<FileLineColRange>())
        parts = parts.drop_front();
      stack.push_back(parts.front());
    } else if (auto file = dyn_cast<FileLineColRange>(loc)) {
      if (file.getStartLine())
        frames.push_back({{file.getFilename().str(), file.getStartLine(),
                           file.getStartColumn()},
                          innerFunction.empty() ? callee : innerFunction});
      innerFunction = function;
      function = "";
      callee = "";
    }
  }
}

SmallVector<InlineFrame> gpusafe::getInlineFrames(Operation *op) {
  constexpr unsigned maxNeighbours = 32;
  // An imported op without a debug location has its line in the input file.
  auto isInSource = [](ArrayRef<InlineFrame> frames) {
    return !frames.empty() && !frames.front().location.file.ends_with(".ll") &&
           !frames.front().location.file.ends_with(".ptx");
  };
  SmallVector<InlineFrame> opFrames, fallbackFrames;
  appendInlineFrames(op->getLoc(), opFrames);
  auto tryFallback = [&](Location loc) {
    fallbackFrames.clear();
    appendInlineFrames(loc, fallbackFrames);
    return isInSource(fallbackFrames);
  };
  if (isInSource(opFrames))
    return opFrames;
  if (op->getNumSuccessors() && op->getNumOperands() &&
      tryFallback(op->getOperand(0).getLoc()))
    return fallbackFrames;
  Operation *before = op, *after = op;
  for (unsigned step = 0; step < maxNeighbours; ++step) {
    before = before ? before->getPrevNode() : nullptr;
    after = after ? after->getNextNode() : nullptr;
    if ((before && tryFallback(before->getLoc())) ||
        (after && tryFallback(after->getLoc())))
      return fallbackFrames;
  }
  return opFrames;
}

SourcePlace gpusafe::getEnclosingFileLocation(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto file = op->getLoc()->findInstanceOf<FileLineColLoc>())
      return {file.getFilename().str(), file.getLine(), file.getColumn()};
  return {};
}

static bool isCompilerHeader(StringRef path) {
  return path.contains("/lib/clang/") ||
         llvm::sys::path::filename(path).starts_with("__clang_");
}

static bool isLibraryFile(StringRef path) {
  if (path.contains("/site-packages/") || path.contains("/dist-packages/"))
    return true;
  // A toolkit's headers are under an `include` directory, in any prefix.
  size_t start = path.rfind("include/");
  if (start == StringRef::npos)
    return false;
  StringRef prefix = path.take_front(start);
  StringRef relativePath = path.drop_front(start + strlen("include/"));
  return prefix.ends_with("usr/") ||
         llvm::any_of(ArrayRef<StringRef>{"/cuda/", "/cuda-1", "/cu1", "/rocm/",
                                          "/rocm-"},
                      [&](StringRef part) { return prefix.contains(part); }) ||
         llvm::any_of(
             ArrayRef<StringRef>{"c++/", "cccl/", "cooperative_groups", "crt/",
                                 "cub/", "cuda/", "cuda_", "device_atomic_",
                                 "hip/", "rocprim/", "sm_", "thrust/"},
             [&](StringRef part) { return relativePath.starts_with(part); });
}

size_t gpusafe::findUserFrameIndex(ArrayRef<InlineFrame> frames) {
  // User code ranks before libraries, and those before the compiler's headers.
  auto getRank = [](const InlineFrame &frame) {
    return isCompilerHeader(frame.location.file)
               ? 2
               : isLibraryFile(frame.location.file);
  };
  return llvm::min_element(frames,
                           [&](const InlineFrame &lhs, const InlineFrame &rhs) {
                             return getRank(lhs) < getRank(rhs);
                           }) -
         frames.begin();
}

Location gpusafe::getUserLocation(Operation *op) {
  SmallVector<InlineFrame> frames = getInlineFrames(op);
  if (frames.empty())
    return op->getLoc();
  const SourcePlace &location = frames[findUserFrameIndex(frames)].location;
  return FileLineColLoc::get(op->getContext(), location.file, location.line,
                             location.column);
}
