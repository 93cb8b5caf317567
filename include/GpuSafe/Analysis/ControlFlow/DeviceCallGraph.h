//===- DeviceCallGraph.h - Functions, calls and their summaries -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Scans each function once, and records what the other analyses need: its
// calls, its synchronization ops and its size. In
//
//   gpu.func @kernel() kernel { func.call @helper() : () -> () ... }
//   func.func private @helper() { gpu.barrier ... }
//
// @kernel has one call, and @helper has one synchronization op and only known
// callers. The graph also caches symbol tables and the CFG of each region.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_DEVICECALLGRAPH_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_DEVICECALLGRAPH_H

#include "GpuSafe/Analysis/ControlFlow/SyncDependence.h"
#include "GpuSafe/Models/Lanes.h"

#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/CallInterfaces.h"

#include <deque>

namespace mlir::gpusafe {

/// The summary of a function definition or of a `gpu.launch`.
struct FunctionInfo {
  const FunctionInfo &getOriginal() const {
    return original ? *original : *this;
  }
  bool isAnalysisClone() const {
    return original && original->analysisClone == this;
  }
  Region &getRegion() const { return op->getRegion(0); }

  Operation *op;
  /// The op in which the function's symbol references are resolved.
  Operation *symbolTable;
  bool isKernel = false;
  bool isInGpuModule = false;
  /// For a clone, the function that it was made from.
  const FunctionInfo *original = nullptr;
  /// The clone that replaces this function as the callee of other clones.
  FunctionInfo *analysisClone = nullptr;

  // `DeviceCallGraph::scan` sets the remaining fields.
  bool isScanned = false;
  /// The collectives, the ops that order memory or end a thread, and the
  /// resource lookups.
  SmallVector<std::pair<Operation *, LaneOpSummary>, 0> synchronizationOps = {};
  /// Each call to a function definition, with its callee.
  SmallVector<std::pair<Operation *, FunctionInfo *>, 0> calls = {};
  /// The calls to this function from the functions that have been scanned.
  SmallVector<CallOpInterface, 0> knownCallers = {};
  unsigned opCount = 0;
  /// Whether the function contains a `gpu.launch`.
  bool isHost = false;
  bool hasAlloca = false, hasExit = false, returnsFromRegion = false;
  /// The number of ops with regions, and of the `gpusafe.convergent` among
  /// them.
  unsigned regionOpCount = 0, convergentOpCount = 0;

  /// Prints the function's name and its counts, and the name of each callee.
  void print(raw_ostream &os) const;
};

raw_ostream &operator<<(raw_ostream &os, const FunctionInfo &info);

/// The functions in a root op. Each is scanned when it is first needed, so that
/// its ops are still in the CPU's cache when an analysis visits them.
class DeviceCallGraph {
public:
  explicit DeviceCallGraph(Operation *root);
  DeviceCallGraph(const DeviceCallGraph &) = delete;

  /// Scans and returns the functions that execute on the device.
  ArrayRef<FunctionInfo *> getDeviceFunctions();
  /// Returns the kernel functions, which may not have been scanned yet.
  ArrayRef<FunctionInfo *> getKernelFunctions() const {
    return kernelFunctions;
  }
  /// Completes the summary `function`, unless it has been scanned.
  void scan(const FunctionInfo &function);
  /// Returns the number of ops scanned so far, excluding those of clones.
  uint64_t getScannedOpCount() const { return scannedOpCount; }
  /// Returns whether a scanned op has the kind `ResourceLookup`.
  bool hasResourceLookups() const { return containsResourceLookups; }
  /// Returns the scanned function that contains `region`, or null.
  FunctionInfo *getFunctionInfo(Region *region);
  FunctionInfo *getFunctionInfo(Operation *op) {
    return getFunctionInfo(op->getParentRegion());
  }

  /// Returns the op that `symbol` refers to in `user`, or null.
  Operation *lookupSymbol(Operation *user, SymbolRefAttr symbol);
  /// Returns the callee of `op` if it is a direct call, and otherwise null.
  FunctionOpInterface resolveCallee(Operation *op);
  /// Returns the scanned callee of `op` if it is defined in the root, and
  /// otherwise null.
  FunctionInfo *getCalleeInfo(Operation *op);
  /// Returns the direct calls to `function` in the root.
  ArrayRef<CallOpInterface> getCallsTo(Operation *function);
  /// Classifies `op` with `LaneModel`. A call to a function that is defined
  /// outside the root counts as a call to an unknown function.
  std::optional<LaneOpInfo> getLaneOpInfo(Operation *op);
  std::optional<LaneOpSummary> getLaneOpSummary(Operation *op) {
    return laneModel.getLaneOpSummary(op, resolveCallee(op));
  }
  bool maySynchronize(Operation *op) {
    return getOpNameTraits(op).maySynchronize;
  }
  /// Returns the `gpu.launch_func` ops outside every `gpu.module`.
  SmallVector<Operation *> getHostLaunches();
  bool isAddressTaken(const FunctionInfo &info);
  /// Returns whether `getCallsTo` lists every call that can reach `info`.
  bool hasOnlyKnownCallers(const FunctionInfo &info);

  SyncDependenceAnalysis &getSyncDependenceAnalysis(Region &region);
  /// Frees the analysis of `region`, which no client may still reference.
  void invalidateSyncDependenceAnalysis(Region &region) {
    regions[&region].syncDependence.reset();
  }

  /// Registers `clone`, a transformed copy of `original` that is in no module.
  /// Only the calls of an analysis clone count among the callers of a function.
  /// An analysis clone must be added before any clone that calls it is scanned,
  /// and is never removed.
  FunctionInfo &addClone(Operation *clone, const FunctionInfo &original,
                         bool isAnalysisClone = false);
  /// Unregisters the clone `info`, before its op is erased.
  void removeClone(FunctionInfo &info);

private:
  struct RegionInfo {
    FunctionInfo *info;
    std::unique_ptr<SyncDependenceAnalysis> syncDependence = nullptr;
  };
  struct OpNameTraits {
    bool isIrrelevant, maySynchronize, acceptsLaneAttributes, isCall, isLoad,
        isAlloca, isSymbolUser, isHostOp, isFunctionOrLaunch, isSymbolTable;
  };

  OpNameTraits getOpNameTraits(Operation *op) {
    // A direct-mapped cache in front of `traits`, since this runs for every op.
    auto &[cachedName, cachedTraits] =
        recentTraits[DenseMapInfo<OperationName>::getHashValue(op->getName()) %
                     recentTraits.size()];
    if (cachedName != op->getName().getAsOpaquePointer()) {
      cachedName = op->getName().getAsOpaquePointer();
      cachedTraits = computeOpNameTraits(op);
    }
    return cachedTraits;
  }
  OpNameTraits computeOpNameTraits(Operation *op);
  FunctionInfo &addFunction(Operation *op, Operation *symbolTable);
  void scanOps(Operation *top, FunctionInfo *info, Operation *symbolTable);
  void scanAll();
  FunctionInfo *findCalleeInfo(Operation *op);
  void recordOp(Operation *op, FunctionInfo &info);

  Operation *root;
  LaneModel laneModel{[this](Operation *user, SymbolRefAttr symbol) {
    return lookupSymbol(user, symbol);
  }};
  SymbolTableCollection symbols;
  std::deque<FunctionInfo> functions;
  SmallVector<FunctionInfo *> kernelFunctions;
  std::optional<SmallVector<FunctionInfo *>> deviceFunctions;
  std::array<std::pair<const void *, OpNameTraits>, 512> recentTraits = {};
  uint64_t scannedOpCount = 0;
  size_t scannedFunctionCount = 0;
  DenseMap<OperationName, OpNameTraits> traits;
  DenseMap<Region *, RegionInfo> regions;
  SmallVector<Operation *> symbolUsers;
  std::optional<DenseSet<StringAttr>> referencedSymbols;
  bool containsHostCode = false, containsResourceLookups = false;
};

/// Returns whether the linker may replace `function` with another definition.
bool isInterposable(Operation *function);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_DEVICECALLGRAPH_H
