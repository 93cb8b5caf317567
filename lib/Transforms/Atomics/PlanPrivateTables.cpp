//===- PlanPrivateTables.cpp - Finds the small tables ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A table has an entry for each address that its atomics can reach. The size of
// the memref or of the global bounds a subscript, and so does its arithmetic:
//
//   %bin = arith.index_castui %byte : i8 to index
//   memref.atomic_rmw addi %one, %bins[%bin] : memref<?xi32>     // 256 entries

#include "../Utils/IntegerRange.h"
#include "AtomicRewrites.h"
#include "GpuSafe/Models/Addresses.h"
#include "PrivateTables.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

/// The size of a table whose entry count is not a constant, and the limit for
/// all tables. The first keeps 8 blocks on a multiprocessor.
static constexpr uint64_t dynamicTableBytes = 16 << 10,
                          maxTableBytes = 32 << 10;

std::optional<uint64_t> PrivateTable::getStaticEntryCount() const {
  uint64_t count = 1;
  for (const TableDimension &dimension : dimensions) {
    if (dimension.fixedIndex)
      continue;
    if (!dimension.extent)
      return std::nullopt;
    count = llvm::SaturatingMultiply(count, *dimension.extent);
  }
  return count;
}

uint64_t PrivateTable::getCapacity() const {
  return getStaticEntryCount().value_or(dynamicTableBytes / getEntryBytes());
}

AtomicGroup TablePlan::getUpdates() const {
  AtomicGroup updates;
  for (const PrivateTable &table : tables)
    llvm::append_range(updates, table.group);
  return updates;
}

/// Returns the number of entries of `table`, if the host can compute it.
static std::optional<LaunchExpr>
getTableEntryCount(const KernelContext &context, const PrivateTable &table) {
  LaunchExpr count = 1;
  for (auto [position, dimension] : llvm::enumerate(table.dimensions)) {
    if (dimension.fixedIndex)
      continue;
    std::optional<LaunchExpr> extent =
        dimension.extent ? LaunchExpr(*dimension.extent)
                         : context.getSize(table.base, position);
    if (!extent)
      return std::nullopt;
    count = count * *extent;
  }
  return count;
}

LaunchExpr TablePlan::getEntryCount(const KernelContext &context) const {
  LaunchExpr count = 0;
  for (const PrivateTable &table : tables)
    count = count + *getTableEntryCount(context, table);
  return count;
}

namespace {
/// The address `base + byteOffset + subscript * element size`.
struct TablePointer {
  Value base, subscript = nullptr;
  int64_t byteOffset = 0;
};
} // namespace

static std::optional<TablePointer>
matchTablePointer(const AtomicReduction &atomic) {
  DataLayout layout = DataLayout::closest(atomic.op);
  TablePointer pointer = {atomic.getBase()};
  constexpr unsigned maxSteps = 4;
  for (unsigned step = 0; step < maxSteps && !pointer.subscript; ++step) {
    auto gep = pointer.base.getDefiningOp<LLVM::GEPOp>();
    auto offset = gep ? getByteOffset(gep, layout) : std::nullopt;
    if (!offset || offset->terms.size() > 1)
      return std::nullopt;
    for (auto [subscript, scale] : offset->terms) {
      if (scale * 8 != atomic.getType().getIntOrFloatBitWidth())
        return std::nullopt;
      pointer.subscript = subscript;
    }
    pointer.byteOffset += offset->constant;
    pointer.base = gep.getBase();
  }
  return pointer.subscript ? std::optional(pointer) : std::nullopt;
}

SmallVector<Value> atomics::getTableSubscripts(const AtomicReduction &atomic) {
  if (isa<MemRefType>(atomic.getBase().getType()))
    return atomic.getIndices();
  std::optional<TablePointer> pointer = matchTablePointer(atomic);
  return pointer ? SmallVector<Value>{pointer->subscript}
                 : SmallVector<Value>();
}

namespace {
class TablePlanner {
public:
  TablePlanner(KernelContext &context, AtomicAnalysis &analysis)
      : context(context), analysis(analysis) {}

  /// Returns a table, without dimensions, for each array that is a candidate.
  SmallVector<PrivateTable> findCandidates();
  /// Completes `table`, and adds it to `plan`. Returns why that is not
  /// possible, or an empty string.
  StringRef addTable(PrivateTable table, TablePlan &plan);

private:
  bool mayCollide(const AtomicReduction &atomic);
  bool isFixedInBlock(Value value, Operation *user);
  std::optional<uint64_t> getStaticExtent(const PrivateTable &table,
                                          unsigned position);
  TableDimension getDimension(const PrivateTable &table, unsigned position);

  KernelContext &context;
  AtomicAnalysis &analysis;
};
} // namespace

/// Returns whether a subscript of `atomic` comes from data or from a remainder.
/// Any other is taken to give each thread an address of its own.
bool TablePlanner::mayCollide(const AtomicReduction &atomic) {
  auto isScattering = [&](Operation *op) {
    return isa<arith::RemUIOp, arith::RemSIOp, arith::AndIOp, LLVM::URemOp,
               LLVM::SRemOp, LLVM::AndOp, arith::FPToSIOp, arith::FPToUIOp,
               LLVM::FPToSIOp, LLVM::FPToUIOp, scf::WhileOp>(op) ||
           readsMemory(op);
  };
  return llvm::any_of(getTableSubscripts(atomic), [&](Value subscript) {
    return analysis.dependsOn(subscript, isScattering) &&
           !analysis.getUniformity().isUniform(subscript, atomic.op,
                                               Uniformity::Subgroup);
  });
}

SmallVector<PrivateTable> TablePlanner::findCandidates() {
  SmallVector<PrivateTable> tables;
  for (const AtomicReduction &atomic : analysis.getAtomics()) {
    if (analysis.getSpace(atomic) != MemoryLocation::Global &&
        analysis.getSpace(atomic) != MemoryLocation::Unknown)
      continue;
    // A table is not profitable if most threads skip the atomic.
    KernelUniformity &uniformity = analysis.getUniformity();
    if (!mayCollide(atomic) || 4 * uniformity.estimateThreadCount(atomic.op) <
                                   uniformity.getLikelyThreadCount())
      continue;
    TablePointer pointer = isa<MemRefType>(atomic.getBase().getType())
                               ? TablePointer{atomic.getBase()}
                               : *matchTablePointer(atomic);
    auto *table = llvm::find_if(tables, [&](const PrivateTable &other) {
      return areEquivalentValues(other.base, pointer.base) &&
             other.byteOffset == pointer.byteOffset &&
             other.group.front().hasSameOperation(atomic);
    });
    if (table == tables.end())
      tables.push_back({{atomic}, pointer.base, pointer.byteOffset});
    else
      table->group.push_back(atomic);
  }
  return tables;
}

bool TablePlanner::isFixedInBlock(Value value, Operation *user) {
  return analysis.canRecomputeAfter(value, context.getKernel()) &&
         analysis.getUniformity().isUniform(value, user, Uniformity::Workgroup);
}

/// Returns the size of the memref or of the global of `table`, if it is static.
std::optional<uint64_t> TablePlanner::getStaticExtent(const PrivateTable &table,
                                                      unsigned position) {
  if (auto type = dyn_cast<MemRefType>(table.base.getType()))
    return type.isDynamicDim(position)
               ? std::nullopt
               : std::optional<uint64_t>(type.getDimSize(position));
  Value base = table.base;
  if (auto cast = base.getDefiningOp<LLVM::AddrSpaceCastOp>())
    base = cast.getArg();
  auto addressOf = base.getDefiningOp<LLVM::AddressOfOp>();
  LLVM::GlobalOp global =
      addressOf ? addressOf.getGlobal(context.getSymbolTables()) : nullptr;
  // A declaration need not have the size of the definition.
  if (!global || table.byteOffset != 0 || !isSized(global.getType()) ||
      (!global.getValueOrNull() && !global.getInitializerBlock()))
    return std::nullopt;
  return DataLayout::closest(global).getTypeSize(global.getType()) /
         table.getEntryBytes();
}

TableDimension TablePlanner::getDimension(const PrivateTable &table,
                                          unsigned position) {
  Value first = getTableSubscripts(table.group.front())[position];
  bool isFixed = isFixedInBlock(first, table.group.front().op);
  uint64_t maxSubscript = 0;
  for (const AtomicReduction &atomic : table.group) {
    Value subscript = getTableSubscripts(atomic)[position];
    isFixed = isFixed && areEquivalentValues(first, subscript);
    // A negative subscript of a pointer is in bounds, and counts as large.
    llvm::ConstantRange range =
        computeIntegerRange(subscript, context.getIndexWidth());
    maxSubscript = std::max(
        maxSubscript, range.sextOrTrunc(std::max(range.getBitWidth(), 64U))
                          .getUnsignedMax()
                          .getLimitedValue());
  }
  if (isFixed)
    return {first};
  std::optional<uint64_t> extent = getStaticExtent(table, position);
  if (maxSubscript < maxTableBytes / table.getEntryBytes())
    extent = std::min(extent.value_or(UINT64_MAX), maxSubscript + 1);
  return {nullptr, extent};
}

StringRef TablePlanner::addTable(PrivateTable table, TablePlan &plan) {
  Operation *kernel = context.getKernel();
  const AtomicReduction &first = table.group.front();
  for (const AtomicReduction &atomic : table.group) {
    if (!atomic.isCombinable())
      return atomic.getCombiningFailure();
    if (!canAccumulateThrough(atomic.op, kernel))
      return "it is in a region of an unknown op";
  }
  // Workgroup memory has no narrower atomics.
  if (table.getEntryBytes() < 4)
    return "its elements have fewer than 32 bits";
  if (analysis.getSpace(first) != MemoryLocation::Global ||
      !isFixedInBlock(table.base, first.op))
    return "its array is not known to be one array in global memory";
  for (unsigned position :
       llvm::seq<unsigned>(getTableSubscripts(first).size()))
    table.dimensions.push_back(getDimension(table, position));
  std::optional<LaunchExpr> entryCount = getTableEntryCount(context, table);
  if (!entryCount)
    return "the size of its array is not known";

  uint64_t byteCount =
      llvm::SaturatingMultiply(table.getCapacity(), table.getEntryBytes());
  for (const PrivateTable &other : plan.tables)
    byteCount = llvm::SaturatingAdd(byteCount, other.getCapacity() *
                                                   other.getEntryBytes());
  if (byteCount > maxTableBytes || table.getCapacity() == 0)
    return "its array does not fit in workgroup memory";
  // A large table in a small block would leave few threads resident.
  constexpr uint64_t maxBytesPerThread = 256;
  if (byteCount >
      maxBytesPerThread * analysis.getUniformity().getLikelyThreadCount())
    return "its block has too few threads for the size of its array";
  DelayLegality legality = analysis.checkDelay(table.group, kernel);
  for (StringRef failure : {legality.failure, analysis.getEpilogueFailure(),
                            analysis.getWorkgroupMemoryFailure(byteCount)})
    if (!failure.empty())
      return failure;

  LaunchExpr condition =
      legality.condition & entryCount->isAtMost(table.getCapacity());
  plan.condition = plan.tables.empty() ? condition : plan.condition & condition;
  plan.tables.push_back(std::move(table));
  return "";
}

TablePlan atomics::planPrivateTables(KernelContext &context,
                                     AtomicAnalysis &analysis,
                                     bool emitsRemarks) {
  TablePlanner planner(context, analysis);
  TablePlan plan;
  for (const PrivateTable &table : planner.findCandidates())
    if (StringRef failure = planner.addTable(table, plan);
        !failure.empty() && emitsRemarks)
      (void)context.reportFailure(table.group.front().op,
                                  "atomic not privatized: " + failure);
  return plan;
}

bool atomics::hasTableCandidates(KernelContext &context) {
  AtomicAnalysis analysis(context);
  return !TablePlanner(context, analysis).findCandidates().empty();
}
