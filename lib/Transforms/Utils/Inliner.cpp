//===- Inliner.cpp - Inlining of regions and calls ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numInlinedCalls, "inline", "Number of calls inlined");

static bool exitsToParentOp(Operation *terminator) {
  return !terminator->getNumSuccessors() && !isUnreachable(terminator) &&
         !returnsFromRegion(terminator);
}

static void replaceOpWithBlock(RewriterBase &rewriter, Operation *op,
                               Block &block) {
  Operation *terminator = &block.back();
  rewriter.inlineBlockBefore(&block, op);
  rewriter.replaceOp(op, terminator->getOperands());
  rewriter.eraseOp(terminator);
}

void gpusafe::inlineSingleBlockRegion(Operation *op, Region &region) {
  assert(region.hasOneBlock() && !region.getNumArguments() &&
         "expected one block without arguments");
  IRRewriter rewriter(op->getContext());
  replaceOpWithBlock(rewriter, op, region.front());
}

void gpusafe::wrapInExecuteRegion(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  auto wrapper = scf::ExecuteRegionOp::create(rewriter, op->getLoc(),
                                              op->getResultTypes());
  rewriter.replaceAllOpUsesWith(op, wrapper);
  rewriter.createBlock(&wrapper.getRegion());
  auto yield = scf::YieldOp::create(rewriter, op->getLoc(), op->getResults());
  rewriter.moveOpBefore(op, yield);
}

void gpusafe::replaceOpWithRegion(RewriterBase &rewriter, Operation *op,
                                  Region &region,
                                  const RegionInliningOptions &options) {
  if (region.empty())
    return rewriter.eraseOp(op);
  assert(!region.getNumArguments() && "cannot inline a region with arguments");
  SmallVector<Operation *> exits;
  for (Block &block : region)
    if (options.isExit ? options.isExit(&block.back())
                       : exitsToParentOp(&block.back()))
      exits.push_back(&block.back());
  if (region.hasOneBlock() && !exits.empty())
    return replaceOpWithBlock(rewriter, op, region.front());
  if (op->getParentOp()->hasTrait<OpTrait::SingleBlock>())
    wrapInExecuteRegion(rewriter, op);

  Location loc = op->getLoc();
  bool useLLVMBranches =
      isa_and_present<LLVM::LLVMDialect>(region.front().back().getDialect());
  auto createBranch = [&](Block *from, Block *to, ValueRange operands) {
    rewriter.setInsertionPointToEnd(from);
    if (useLLVMBranches)
      LLVM::BrOp::create(rewriter, loc, operands, to);
    else
      cf::BranchOp::create(rewriter, loc, to, operands);
  };
  Block *head = op->getBlock();
  Block *continuation = rewriter.splitBlock(head, op->getIterator());
  createBranch(head, &region.front(), {});

  bool forwardsOperands = options.forwardSingleExit && exits.size() == 1;
  SmallVector<Value> replacements;
  if (forwardsOperands)
    llvm::append_range(replacements, exits.front()->getOperands());
  else
    for (Type type : op->getResultTypes())
      replacements.push_back(continuation->addArgument(type, loc));
  for (Operation *exit : exits) {
    createBranch(exit->getBlock(), continuation,
                 forwardsOperands ? ValueRange()
                                  : ValueRange(exit->getOperands()));
    rewriter.eraseOp(exit);
  }
  rewriter.inlineRegionBefore(region, continuation);
  rewriter.replaceOp(op, replacements);
}

struct CallInliner::Interface final : InlinerInterface {
  Interface(MLIRContext *context, bool ignoreLegality)
      : InlinerInterface(context), ignoreLegality(ignoreLegality) {}

  bool isLegalToInline(Operation *call, Operation *callable,
                       bool wouldBeCloned) const override {
    return ignoreLegality ||
           InlinerInterface::isLegalToInline(call, callable, wouldBeCloned);
  }
  bool isLegalToInline(Region *destination, Region *source, bool wouldBeCloned,
                       IRMapping &mapping) const override {
    return ignoreLegality || InlinerInterface::isLegalToInline(
                                 destination, source, wouldBeCloned, mapping);
  }
  bool isLegalToInline(Operation *op, Region *destination, bool wouldBeCloned,
                       IRMapping &mapping) const override {
    return ignoreLegality || InlinerInterface::isLegalToInline(
                                 op, destination, wouldBeCloned, mapping);
  }
  void processInlinedBlocks(iterator_range<Region::iterator> blocks) override {
    if (!newCalls)
      return;
    for (Block &block : blocks)
      block.walk([&](CallOpInterface call) { newCalls->push_back(call); });
  }

  bool ignoreLegality;
  SmallVectorImpl<CallOpInterface> *newCalls = nullptr;
};

CallInliner::CallInliner(MLIRContext *context, bool ignoreLegality)
    : interface(std::make_unique<Interface>(context, ignoreLegality)) {}

CallInliner::~CallInliner() = default;

bool CallInliner::isSupported(CallOpInterface call,
                              FunctionOpInterface callee) const {
  return !call->getNumSuccessors() &&
         interface->getInterfaceFor(callee.getOperation()) &&
         call.getArgOperands().getTypes() == callee.getArgumentTypes();
}

LogicalResult
CallInliner::inlineCall(CallOpInterface call, FunctionOpInterface callee,
                        SmallVectorImpl<CallOpInterface> *newCalls) {
  interface->newCalls = newCalls;
  if (failed(mlir::inlineCall(*interface, InlinerConfig().getCloneCallback(),
                              call, cast<CallableOpInterface>(*callee),
                              &callee.getFunctionBody()))) {
    GPUSAFE_DEBUG("inline")
        << "cannot inline @" << callee.getName() << " at " << call.getLoc();
    return failure();
  }
  GPUSAFE_DEBUG("inline") << "inlined @" << callee.getName() << " at "
                          << call.getLoc();
  ++numInlinedCalls;
  call.erase();
  return success();
}

Location gpusafe::getCallLocation(Operation *call, FunctionOpInterface callee) {
  return FusedLoc::get(call->getContext(), ArrayRef<Location>(call->getLoc()),
                       FlatSymbolRefAttr::get(callee.getNameAttr()));
}

/// Copies the object of `type` at `address` to a new alloca before `call`, as a
/// `byval` argument does, and returns the alloca.
static Value copyByValueArgument(Operation *call, Value address, Type type,
                                 const DataLayout &layout) {
  OpBuilder builder(call);
  Location loc = call->getLoc();
  auto createConstant = [&](uint64_t value) {
    return LLVM::ConstantOp::create(builder, loc, builder.getI64Type(), value);
  };
  Value copy = LLVM::AllocaOp::create(builder, loc, address.getType(), type,
                                      createConstant(1));
  LLVM::MemcpyOp::create(builder, loc, copy, address,
                         createConstant(layout.getTypeSize(type)),
                         /*isVolatile=*/false);
  return copy;
}

void gpusafe::inlineCallForAnalysis(
    CallOpInterface call, FunctionOpInterface callee, const DataLayout &layout,
    function_ref<void(Region &, const IRMapping &)> onClone) {
  assert(call.getArgOperands().size() ==
             callee.getFunctionBody().getNumArguments() &&
         "expected one operand for each parameter");
  IRMapping mapping;
  for (auto [index, operand] : llvm::enumerate(call.getArgOperands())) {
    auto byValue = callee.getArgAttrOfType<TypeAttr>(
        index, LLVM::LLVMDialect::getByValAttrName());
    Value argument = operand;
    if (byValue && isSized(byValue.getValue()))
      argument = copyByValueArgument(call, operand, byValue.getValue(), layout);
    mapping.map(callee.getArgument(index), argument);
  }
  Region body;
  callee.getFunctionBody().cloneInto(&body, mapping);

  // Consecutive ops often share a location, and uniquing a new one is slow.
  Location callLoc = getCallLocation(call, callee);
  LocationAttr previousLoc, inlinedLoc;
  body.walk([&](Operation *op) {
    if (LocationAttr(op->getLoc()) != previousLoc) {
      previousLoc = op->getLoc();
      inlinedLoc = CallSiteLoc::get(op->getLoc(), callLoc);
    }
    op->setLoc(inlinedLoc);
  });
  onClone(body, mapping);
  IRRewriter rewriter(call.getContext());
  replaceOpWithRegion(rewriter, call, body);
}
