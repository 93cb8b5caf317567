//===- InlinedCallSites.cpp - Keeps inlined call sites distinct -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "InlinedCallSites.h"

#include "llvm/IR/DebugProgramInstruction.h"

using namespace llvm;
using mlir::gpusafe::InlinedCallSites;

void InlinedCallSites::recordInlineChain(DILocation *merged,
                                         const DILocation *source) {
  SmallVector<std::pair<DILocation *, const DILocation *>> chain;
  while (merged && source) {
    chain.emplace_back(merged, source);
    merged = merged->getInlinedAt();
    source = source->getInlinedAt();
  }
  DILocation *caller = merged;
  for (auto link : reverse(chain)) {
    DILocation *&callSite = distinctCallSites[link];
    DILocation *mergedCallSite = link.first;
    if (!callSite)
      callSite = DILocation::getDistinct(
          mergedCallSite->getContext(), mergedCallSite->getLine(),
          mergedCallSite->getColumn(), mergedCallSite->getScope(), caller);
    latestCallSites[mergedCallSite] = callSite;
    caller = callSite;
  }
}

DebugLoc InlinedCallSites::remapInlinedAt(const DebugLoc &loc) const {
  DILocation *callSite =
      loc ? latestCallSites.lookup(loc.getInlinedAt()) : nullptr;
  if (!callSite)
    return loc;
  return DILocation::get(callSite->getContext(), loc.getLine(), loc.getCol(),
                         loc->getScope(), callSite);
}

void InlinedCallSites::restoreInlinedAt(Instruction &exported,
                                        const DILocation *source) {
  if (source && exported.getDebugLoc())
    recordInlineChain(exported.getDebugLoc().getInlinedAt(),
                      source->getInlinedAt());
  exported.setDebugLoc(remapInlinedAt(exported.getDebugLoc()));
  for (DbgRecord &record : exported.getDbgRecordRange())
    record.setDebugLoc(remapInlinedAt(record.getDebugLoc()));
}
