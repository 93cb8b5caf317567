//===- CreatePrivateTables.cpp - Fills and flushes tables -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The threads of a block share the entries of a table, in row-major order, so
// the atomics of a flush are coalesced. If a test at run time selects between
// the table and global memory, it guards the fill and the flush, and the
// outermost op around each atomic gets a second version.

#include "../Utils/OpRanges.h"
#include "../Utils/ThreadIds.h"
#include "AtomicRewrites.h"
#include "GpuSafe/IR/Reassociation.h"
#include "PrivateTables.h"
#include "UpdateEstimate.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

static arith::AtomicRMWKind getMemRefAtomicKind(const AtomicReduction &atomic) {
  using From = vector::CombiningKind;
  using To = arith::AtomicRMWKind;
  static constexpr std::pair<From, To> kinds[] = {
      {From::ADD, To::addi},         {From::MUL, To::muli},
      {From::AND, To::andi},         {From::OR, To::ori},
      {From::XOR, To::xori},         {From::MINSI, To::mins},
      {From::MAXSI, To::maxs},       {From::MINUI, To::minu},
      {From::MAXUI, To::maxu},       {From::MINNUMF, To::minnumf},
      {From::MAXNUMF, To::maxnumf},  {From::MINIMUMF, To::minimumf},
      {From::MAXIMUMF, To::maximumf}};
  From kind = atomic.combiner.kind;
  if (!atomic.combiner.isReassociable(atomic.getType()))
    return kind == From::ADD ? To::addf : To::mulf;
  return std::ranges::find(kinds, kind, &std::pair<From, To>::first)->second;
}

namespace {
/// Creates the code of one table.
class TableBuilder {
public:
  /// Allocates the table at `builder`, which is at the start of the kernel.
  TableBuilder(IntegerBuilder &builder, KernelContext &context,
               const PrivateTable &table);

  Value getEntryCount() const { return entryCount; }
  void createFill(IntegerBuilder builder);
  /// Replaces `atomic` with an update of the table.
  void redirectAtomic(const AtomicReduction &atomic);
  void createFlush(IntegerBuilder builder);

private:
  /// Moves `builder` into a loop over the entries of this thread, and returns
  /// the index of the entry.
  Value enterLoopOverEntries(IntegerBuilder &builder);

  KernelContext &context;
  const PrivateTable &table;
  /// The extent of each dimension, or null for a fixed one.
  SmallVector<Value> extents;
  Value buffer, entryCount;
};
} // namespace

TableBuilder::TableBuilder(IntegerBuilder &builder, KernelContext &context,
                           const PrivateTable &table)
    : context(context), table(table) {
  auto type = MemRefType::get(
      int64_t(table.getCapacity()), table.group.front().getType(), AffineMap(),
      builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
  if (auto function = dyn_cast<gpu::GPUFuncOp>(*context.getKernel()))
    buffer = function.addWorkgroupAttribution(type, builder.getLoc());
  else
    buffer = memref::AllocOp::create(builder, type);

  entryCount = builder.createConstant(builder.getIndexType(), 1);
  for (auto [position, dimension] : llvm::enumerate(table.dimensions)) {
    Value &extent = extents.emplace_back();
    if (dimension.fixedIndex)
      continue;
    if (dimension.extent)
      extent = builder.createConstantLike(entryCount, *dimension.extent);
    else
      extent = memref::DimOp::create(builder, table.base, position);
    entryCount = builder.createMul(entryCount, extent);
  }
}

Value TableBuilder::enterLoopOverEntries(IntegerBuilder &builder) {
  std::optional<Dimensions> block = context.getBlockSize();
  Value start = createLinearThreadId(builder, block);
  std::optional<uint64_t> count = table.getStaticEntryCount();
  if (block && count && *count <= llvm::product_of(*block)) {
    enterIf(builder,
            builder.createCmp(arith::CmpIPredicate::ult, start, *count));
    return builder.createIntCast(start, builder.getIndexType());
  }
  Value end = builder.createIntCast(entryCount, start.getType());
  Value step = createThreadCount(builder, block);
  auto loop = scf::ForOp::create(builder, start, end, step);
  disableUnrolling(loop);
  builder.setInsertionPointToStart(loop.getBody());
  return builder.createIntCast(loop.getInductionVar(), builder.getIndexType());
}

void TableBuilder::createFill(IntegerBuilder builder) {
  const AtomicReduction &first = table.group.front();
  Value entry = enterLoopOverEntries(builder);
  Value identity =
      first.combiner.createIdentity(builder, builder.getLoc(), first.getType());
  memref::StoreOp::create(builder, identity, buffer, entry);
}

void TableBuilder::redirectAtomic(const AtomicReduction &atomic) {
  IntegerBuilder builder(atomic.op);
  Value entry;
  for (auto [subscript, extent] :
       llvm::zip(getTableSubscripts(atomic), extents)) {
    if (!extent)
      continue;
    Value index = builder.createIntCast(subscript, builder.getIndexType(),
                                        /*isSigned=*/true);
    entry = entry ? builder.createAdd(builder.createMul(entry, extent), index)
                  : index;
  }
  auto update = memref::AtomicRMWOp::create(
      builder, getMemRefAtomicKind(atomic), atomic.getOperand(), buffer, entry);
  if (!atomic.combiner.isReassociable(atomic.getType()))
    update->setDiscardableAttr(reassociateAttrName, builder.getUnitAttr());
  atomic.op->erase();
}

void TableBuilder::createFlush(IntegerBuilder builder) {
  const AtomicReduction &first = table.group.front();
  Value entry = enterLoopOverEntries(builder);
  Value total = memref::LoadOp::create(builder, buffer, entry);
  total = enterIfNotIdentity(builder, first.combiner, total);

  IRMapping mapping;
  Operation *kernel = context.getKernel();
  Value base = recomputeAfter(builder, table.base, kernel, mapping);
  SmallVector<Value> indices(extents.size());
  size_t outermost =
      llvm::find_if(extents, [](Value extent) { return bool(extent); }) -
      extents.begin();
  for (size_t position : llvm::reverse(llvm::seq(extents.size()))) {
    if (Value fixedIndex = table.dimensions[position].fixedIndex) {
      indices[position] = recomputeAfter(builder, fixedIndex, kernel, mapping);
    } else if (position == outermost) {
      indices[position] = entry;
    } else {
      indices[position] = builder.createURem(entry, extents[position]);
      entry = builder.createUDiv(entry, extents[position]);
    }
  }
  if (isa<LLVM::LLVMPointerType>(base.getType())) {
    Value offset =
        builder.createIntCast(indices.pop_back_val(), builder.getI64Type());
    offset = builder.createAdd(builder.createMul(offset, table.getEntryBytes()),
                               table.byteOffset);
    base = LLVM::GEPOp::create(builder, base.getType(), builder.getI8Type(),
                               base, ValueRange(offset));
  }
  first.createCopy(builder, total, base, indices);
}

void atomics::createPrivateTables(KernelContext &context, const TablePlan &plan,
                                  AtomicAnalysis *analysis) {
  FunctionOpInterface kernel = context.getKernel();
  AtomicGroup updates = plan.getUpdates();
  IntegerBuilder prologue(&kernel.front().front(),
                          IntegerBuilder::Folding::Enabled);
  prologue.setLoc(updates.front().op->getLoc());
  SmallVector<TableBuilder, 1> tables;
  Value entryCount = prologue.createConstant(prologue.getIndexType(), 0);
  for (const PrivateTable &table : plan.tables) {
    tables.emplace_back(prologue, context, table);
    entryCount = prologue.createAdd(entryCount, tables.back().getEntryCount());
  }
  Value isPrivate = context.checkCondition(prologue, plan.condition);
  if (analysis)
    isPrivate = prologue.createLogicalAnd(
        isPrivate, createUpdateCountTest(prologue, context, *analysis, updates,
                                         entryCount));

  IntegerBuilder epilogue(unifyReturns(kernel));
  epilogue.setLoc(prologue.getLoc());
  if (isPrivate) {
    enterIf(prologue, isPrivate);
    enterIf(epilogue, isPrivate);
  }
  gpu::BarrierOp::create(epilogue);
  for (TableBuilder &table : tables) {
    table.createFill(prologue);
    table.createFlush(epilogue);
  }
  gpu::BarrierOp::create(prologue);

  SetVector<Operation *> outermostOps;
  for (const AtomicReduction &update : updates)
    outermostOps.insert(
        kernel.getFunctionBody().findAncestorOpInRegion(*update.op));
  if (isPrivate)
    for (Operation *op : outermostOps)
      versionOps(op, op, isPrivate);
  for (auto [table, builder] : llvm::zip(plan.tables, tables))
    for (const AtomicReduction &atomic : table.group)
      builder.redirectAtomic(atomic);
}
