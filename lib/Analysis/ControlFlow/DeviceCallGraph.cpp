//===- DeviceCallGraph.cpp - Functions, calls and their summaries ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;

static void printFunctionName(raw_ostream &os, Operation *op) {
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    os << '@' << function.getName();
  else
    os << op->getName() << " at " << op->getLoc();
}

void FunctionInfo::print(raw_ostream &os) const {
  os << (original ? "clone of " : "") << (isKernel ? "kernel " : "function ");
  printFunctionName(os, op);
  os << ": ops " << opCount << ", synchronization ops "
     << synchronizationOps.size() << ", callees [";
  llvm::interleaveComma(calls, os, [&](const auto &call) {
    printFunctionName(os, call.second->op);
  });
  os << ']';
}

raw_ostream &gpusafe::operator<<(raw_ostream &os, const FunctionInfo &info) {
  info.print(os);
  return os;
}

DeviceCallGraph::OpNameTraits
DeviceCallGraph::computeOpNameTraits(Operation *op) {
  auto [entry, isNew] = traits.try_emplace(op->getName());
  OpNameTraits &result = entry->second;
  if (!isNew)
    return result;
  result.maySynchronize = LaneModel::maySynchronize(op->getName());
  result.acceptsLaneAttributes =
      LaneModel::acceptsLaneAttributes(op->getName());
  result.isCall = isa<CallOpInterface>(op);
  result.isLoad = isa<LLVM::LoadOp>(op);
  result.isAlloca = isa<LLVM::AllocaOp, memref::AllocaOp>(op);
  result.isSymbolUser =
      !result.isCall && isa<SymbolUserOpInterface, gpu::LaunchFuncOp>(op);
  result.isHostOp = isHostOp(op);
  result.isFunctionOrLaunch = isa<FunctionOpInterface, gpu::LaunchOp>(op);
  result.isSymbolTable = op->hasTrait<OpTrait::SymbolTable>();
  result.isIrrelevant =
      !result.maySynchronize && !result.acceptsLaneAttributes &&
      !result.isLoad && !result.isAlloca && !result.isSymbolUser &&
      !result.isHostOp && op->hasTrait<OpTrait::ZeroRegions>();
  return result;
}

FunctionInfo &DeviceCallGraph::addFunction(Operation *op,
                                           Operation *symbolTable) {
  FunctionInfo &info = functions.emplace_back(
      FunctionInfo{op, symbolTable, isKernel(op),
                   isa_and_present<gpu::GPUModuleOp>(symbolTable)});
  regions[&info.getRegion()] = {&info};
  return info;
}

/// Adds `op` to the synchronization ops or the calls of `info`, if it is one.
void DeviceCallGraph::recordOp(Operation *op, FunctionInfo &info) {
  FunctionOpInterface calledFunction = resolveCallee(op);
  std::optional<LaneOpSummary> summary =
      laneModel.getLaneOpSummary(op, calledFunction);
  FunctionInfo *callee = calledFunction ? findCalleeInfo(op) : nullptr;
  if (calledFunction && !summary && !callee)
    summary = laneModel.getLaneOpSummary(op, nullptr);
  if (summary && (summary->isCollective ||
                  summary->kind >= LaneOpKind::VolatileOrAtomicLoad))
    info.synchronizationOps.emplace_back(op, *summary);
  info.hasExit |= summary && summary->kind == LaneOpKind::Exit;
  containsResourceLookups |=
      summary && summary->kind == LaneOpKind::ResourceLookup;
  if (callee) {
    info.calls.emplace_back(op, callee);
    if (!info.original || (info.isAnalysisClone() && callee->original))
      callee->knownCallers.push_back(cast<CallOpInterface>(op));
  }
}

/// Scans the ops in `top` into `info`, which is null outside every function. It
/// registers nested functions and launches, but does not enter them.
void DeviceCallGraph::scanOps(Operation *top, FunctionInfo *info,
                              Operation *symbolTable) {
  struct StackEntry {
    Block::iterator next, end;
    Operation *symbolTable;
  };
  SmallVector<StackEntry, 64> stack;
  auto enterRegions = [&](Operation *op, Operation *symbolTable) {
    for (Region &region : llvm::reverse(op->getRegions())) {
      if (!region.empty() && op != top)
        regions[&region] = {info};
      for (Block &block : llvm::reverse(region))
        stack.push_back({block.begin(), block.end(), symbolTable});
    }
  };
  FunctionInfo discarded = {nullptr, nullptr};
  FunctionInfo &summary = info ? *info : discarded;
  unsigned opCount = 0;
  enterRegions(top, symbolTable);
  while (!stack.empty()) {
    StackEntry entry = stack.pop_back_val();
    while (entry.next != entry.end) {
      Operation *op = &*entry.next;
      ++entry.next;
      ++opCount;
      // Cache misses dominate this loop, and ops are mostly allocated in order.
      for (unsigned distance : {1024, 1088, 1152})
        __builtin_prefetch(reinterpret_cast<char *>(op) + distance);
      OpNameTraits opTraits = getOpNameTraits(op);
      if (opTraits.isIrrelevant)
        continue;
      containsHostCode |= opTraits.isHostOp;
      summary.hasAlloca |= opTraits.isAlloca;
      if (opTraits.isSymbolUser && !summary.original)
        symbolUsers.push_back(op);
      if (info && (opTraits.maySynchronize ||
                   (opTraits.isLoad && LaneModel::isVolatileOrAtomicLoad(op)) ||
                   (opTraits.acceptsLaneAttributes &&
                    LaneModel::hasLaneAttributes(op))))
        recordOp(op, summary);
      if (op->getNumRegions() == 0)
        continue;
      if (!opTraits.isFunctionOrLaunch) {
        ++summary.regionOpCount;
        summary.returnsFromRegion |=
            executesRegionOnce(op) &&
            llvm::any_of(op->getRegion(0), [](Block &block) {
              return !block.empty() && returnsFromRegion(&block.back());
            });
        summary.convergentOpCount += isa<ConvergentOp>(op);
        stack.push_back(entry);
        enterRegions(op, opTraits.isSymbolTable ? op : entry.symbolTable);
        break;
      }
      if (!op->getRegion(0).empty()) {
        summary.isHost = true;
        addFunction(op, entry.symbolTable);
      }
    }
  }
  summary.opCount = opCount;
  scannedOpCount += summary.original ? 0 : opCount;
}

void DeviceCallGraph::scan(const FunctionInfo &function) {
  if (function.isScanned)
    return;
  auto &info = const_cast<FunctionInfo &>(function);
  info.isScanned = true;
  scanOps(info.op, &info, info.symbolTable);
  GPUSAFE_DEBUG("call-graph") << info;
}

void DeviceCallGraph::scanAll() {
  while (scannedFunctionCount < functions.size()) {
    // A scan may call this function again, so the count advances first.
    FunctionInfo &function = functions[scannedFunctionCount];
    ++scannedFunctionCount;
    scan(function);
  }
}

DeviceCallGraph::DeviceCallGraph(Operation *root) : root(root) {
  Operation *symbolTable = SymbolTable::getNearestSymbolTable(root);
  containsHostCode = getOpNameTraits(root).isHostOp;
  if (!getOpNameTraits(root).isFunctionOrLaunch)
    scanOps(root, nullptr, symbolTable);
  else if (!root->getRegion(0).empty())
    addFunction(root, symbolTable);
  for (FunctionInfo &info : functions)
    if (info.isKernel)
      kernelFunctions.push_back(&info);
}

ArrayRef<FunctionInfo *> DeviceCallGraph::getDeviceFunctions() {
  if (deviceFunctions)
    return *deviceFunctions;
  scanAll();
  llvm::SetVector<FunctionInfo *> found;
  for (FunctionInfo &info : functions)
    if (!info.original &&
        (!containsHostCode || info.isKernel || info.isInGpuModule))
      found.insert(&info);
  // A launch may call functions of the host's module.
  for (size_t i = 0; i < found.size(); ++i)
    found.insert_range(llvm::make_second_range(found[i]->calls));
  return deviceFunctions.emplace(found.begin(), found.end());
}

SmallVector<Operation *> DeviceCallGraph::getHostLaunches() {
  if (!containsHostCode)
    return {};
  // NOLINTNEXTLINE(modernize-loop-convert): a scan adds the launches it finds.
  for (size_t i = 0; i < functions.size(); ++i)
    if (!functions[i].isInGpuModule)
      scan(functions[i]);
  return llvm::filter_to_vector(symbolUsers, llvm::IsaPred<gpu::LaunchFuncOp>);
}

FunctionInfo *DeviceCallGraph::getFunctionInfo(Region *region) {
  auto found = regions.find(region);
  if (found == regions.end() && scannedFunctionCount < functions.size()) {
    scanAll();
    found = regions.find(region);
  }
  FunctionInfo *info = found == regions.end() ? nullptr : found->second.info;
  if (info)
    scan(*info);
  return info;
}

Operation *DeviceCallGraph::lookupSymbol(Operation *user,
                                         SymbolRefAttr symbol) {
  FunctionInfo *info = getFunctionInfo(user);
  Operation *symbolTable =
      info ? info->symbolTable : SymbolTable::getNearestSymbolTable(user);
  if (!symbolTable)
    return nullptr;
  return symbol.getNestedReferences().empty()
             ? symbols.lookupSymbolIn(symbolTable, symbol.getRootReference())
             : symbols.lookupSymbolIn(symbolTable, symbol);
}

FunctionOpInterface DeviceCallGraph::resolveCallee(Operation *op) {
  if (!getOpNameTraits(op).isCall)
    return nullptr;
  auto symbol = dyn_cast_if_present<SymbolRefAttr>(
      cast<CallOpInterface>(op).getCallableForCallee());
  return dyn_cast_if_present<FunctionOpInterface>(
      symbol ? lookupSymbol(op, symbol) : nullptr);
}

FunctionInfo *DeviceCallGraph::findCalleeInfo(Operation *op) {
  FunctionOpInterface function = resolveCallee(op);
  if (!function)
    return nullptr;
  // A function outside the root has no `FunctionInfo`.
  auto found = regions.find(&function->getRegion(0));
  FunctionInfo *callee = found == regions.end() ? nullptr : found->second.info;
  FunctionInfo *caller =
      callee && callee->analysisClone ? getFunctionInfo(op) : nullptr;
  return caller && caller->original ? callee->analysisClone : callee;
}

FunctionInfo *DeviceCallGraph::getCalleeInfo(Operation *op) {
  FunctionInfo *callee = findCalleeInfo(op);
  if (callee)
    scan(*callee);
  return callee;
}

ArrayRef<CallOpInterface> DeviceCallGraph::getCallsTo(Operation *function) {
  scanAll();
  FunctionInfo *info = function->getNumRegions()
                           ? getFunctionInfo(&function->getRegion(0))
                           : nullptr;
  return info && info->op == function ? ArrayRef(info->knownCallers)
                                      : ArrayRef<CallOpInterface>();
}

std::optional<LaneOpInfo> DeviceCallGraph::getLaneOpInfo(Operation *op) {
  FunctionOpInterface callee = resolveCallee(op);
  std::optional<LaneOpInfo> laneInfo = laneModel.getLaneOpInfo(op, callee);
  if (!laneInfo && callee && !regions.contains(&callee->getRegion(0)))
    return laneModel.getLaneOpInfo(op, nullptr);
  return laneInfo;
}

bool DeviceCallGraph::isAddressTaken(const FunctionInfo &info) {
  if (!referencedSymbols) {
    scanAll();
    referencedSymbols.emplace();
    for (Operation *op : symbolUsers) {
      if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
        referencedSymbols->insert(address.getGlobalNameAttr().getAttr());
      else
        op->getAttrDictionary().walk([&](SymbolRefAttr symbol) {
          referencedSymbols->insert(symbol.getLeafReference());
        });
    }
  }
  auto function = dyn_cast<FunctionOpInterface>(info.op);
  return function && referencedSymbols->contains(function.getNameAttr());
}

bool DeviceCallGraph::hasOnlyKnownCallers(const FunctionInfo &info) {
  auto function = dyn_cast<FunctionOpInterface>(info.op);
  bool isLocal = function && function.isPrivate();
  if (auto llvmFunction = dyn_cast<LLVM::LLVMFuncOp>(info.op))
    isLocal = llvmFunction.getLinkage() == LLVM::Linkage::Internal ||
              llvmFunction.getLinkage() == LLVM::Linkage::Private;
  // Code outside the root may call in, unless the root is a symbol table.
  return isLocal && root->hasTrait<OpTrait::SymbolTable>() &&
         !isAddressTaken(info);
}

SyncDependenceAnalysis &
DeviceCallGraph::getSyncDependenceAnalysis(Region &region) {
  if (!regions.contains(&region))
    scanAll();
  std::unique_ptr<SyncDependenceAnalysis> &analysis =
      regions[&region].syncDependence;
  if (!analysis)
    analysis = std::make_unique<SyncDependenceAnalysis>(region);
  return *analysis;
}

FunctionInfo &DeviceCallGraph::addClone(Operation *clone,
                                        const FunctionInfo &original,
                                        bool isAnalysisClone) {
  FunctionInfo &info = addFunction(clone, original.symbolTable);
  info.original = &original;
  if (isAnalysisClone)
    const_cast<FunctionInfo &>(original).analysisClone = &info;
  return info;
}

void DeviceCallGraph::removeClone(FunctionInfo &info) {
  assert(info.original && "expected a clone");
  regions.erase(&info.getRegion());
  if (info.regionOpCount)
    info.op->walk([&](Region *region) { regions.erase(region); });
  info = {nullptr, nullptr, false, false, info.original};
  info.isScanned = true;
}

bool gpusafe::isInterposable(Operation *function) {
  auto llvmFunction = dyn_cast<LLVM::LLVMFuncOp>(function);
  return llvmFunction &&
         llvm::is_contained({LLVM::Linkage::Weak, LLVM::Linkage::Linkonce},
                            llvmFunction.getLinkage());
}
