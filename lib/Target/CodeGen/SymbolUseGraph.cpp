//===- SymbolUseGraph.cpp - The uses between symbols ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Target/CodeGen/SymbolUseGraph.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Target.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;

static bool isLocalLinkage(LLVM::Linkage linkage) {
  return linkage == LLVM::Linkage::Private ||
         linkage == LLVM::Linkage::Internal;
}

static SymbolNode createSymbolNode(Operation *op) {
  SymbolNode node = {op};
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op)) {
    // A `linkonce_odr` function is defined in each module that calls it.
    node.isExported =
        !function.isExternal() && !isLocalLinkage(function.getLinkage()) &&
        (isKernel(op) || function.getLinkage() != LLVM::Linkage::LinkonceODR);
    node.isDuplicable =
        function.isExternal() ||
        (!isKernel(op) && (!node.isExported ||
                           function.getLinkage() == LLVM::Linkage::External));
  } else if (auto function = dyn_cast<func::FuncOp>(op)) {
    node.isExported = !function.isExternal() && !function.isPrivate();
    node.isDuplicable =
        function.isExternal() ||
        (!isKernel(op) && !op->hasAttr("llvm.linkage") &&
         !op->hasAttr(LLVM::LLVMDialect::getEmitCWrapperAttrName()));
  } else if (auto global = dyn_cast<LLVM::GlobalOp>(op)) {
    // Each kernel has its own instance of a workgroup variable anyway.
    node.isDuplicable = isLocalLinkage(global.getLinkage()) &&
                        !global.getExternallyInitialized() &&
                        (global.getConstant() ||
                         global.getAddrSpace() == workgroupAddressSpace);
  } else if (auto global = dyn_cast<memref::GlobalOp>(op)) {
    node.isDuplicable =
        global.isPrivate() &&
        (global.getConstant() ||
         gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(global.getType()));
  } else {
    node.isDuplicable = isa<LLVM::ComdatOp>(op);
  }
  return node;
}

/// Returns whether `op` lists symbols that must keep their names and addresses.
static bool isUsedList(Operation *op) {
  auto global = dyn_cast<LLVM::GlobalOp>(op);
  return global && llvm::is_contained({"llvm.compiler.used", "llvm.used"},
                                      global.getName());
}

bool gpusafe::definesRuntimeSymbol(Operation *op) {
  auto symbol = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  StringRef name = symbol ? symbol.strref() : "";
  static constexpr StringLiteral prefixes[] = {"__nv_", "__ockl_", "__oclc_",
                                               "__ocml_"};
  static constexpr StringLiteral names[] = {
      "__assertfail", "aligned_alloc", "free",   "malloc", "memcpy",
      "memmove",      "memrefCopy",    "memset", "vprintf"};
  auto function = dyn_cast<FunctionOpInterface>(op);
  return (!function || !function.isExternal()) &&
         (llvm::is_contained(names, name) ||
          llvm::any_of(prefixes, [&](StringRef prefix) {
            return name.starts_with(prefix);
          }));
}

/// Returns whether a partition may depend on the symbol `op`, called `name`, or
/// on its state, without a use in the graph.
static bool isImplicitlyShared(Operation *op, StringRef name) {
  // AMDGPU numbers the printf formats of a module, and ockl has one heap.
  if (name == "printf" || name.starts_with("__ockl_dm_"))
    return true;
  if (name.starts_with("llvm."))
    return !isa<LLVM::LLVMFuncOp>(op) && !isUsedList(op);
  return definesRuntimeSymbol(op);
}

/// Returns whether the module flag `flag` cannot refer to a function.
static bool isSymbolFreeFlag(Attribute flag) {
  return isa<IntegerAttr, StringAttr>(
      cast<LLVM::ModuleFlagAttr>(flag).getValue());
}

/// Returns whether the address that `op` takes is used only for reads, so that
/// no code can distinguish two copies of the variable.
static bool isAddressOnlyRead(Operation *op) {
  if (!isa<LLVM::AddressOfOp, memref::GetGlobalOp>(op))
    return false;
  return allTransitiveUses(op->getResult(0), ViewKind::Any, [](OpOperand &use) {
    return isa<LLVM::MemcpyOp, memref::DimOp>(use.getOwner()) ||
           hasEffect<MemoryEffects::Read>(use.getOwner(), use.get());
  });
}

static bool isAddressSignificantConstant(Operation *op) {
  if (auto global = dyn_cast<LLVM::GlobalOp>(op))
    return global.getConstant() &&
           global.getUnnamedAddr().value_or(LLVM::UnnamedAddr::None) ==
               LLVM::UnnamedAddr::None;
  auto global = dyn_cast<memref::GlobalOp>(op);
  return global && global.getConstant();
}

/// Returns failure, because `op` prevents partitioning for `reason`.
static LogicalResult rejectPartitioning(Operation *op, StringRef reason) {
  GPUSAFE_DEBUG("partition") << "not partitioned: '" << op->getName() << "' at "
                             << op->getLoc() << " " << reason;
  return failure();
}

namespace {
/// Each method fails if its op prevents partitioning.
struct SymbolUseGraphBuilder {
  LogicalResult addNode(Operation *op);
  LogicalResult addUse(Operation *op, SymbolNode &node, unsigned usedIndex);
  LogicalResult scanOp(Operation *op, SymbolNode &node);

  SymbolUseGraph graph;
  DenseMap<Attribute, unsigned> nodeIndices;
  DenseSet<Attribute> comdats;
};
} // namespace

LogicalResult SymbolUseGraphBuilder::addNode(Operation *op) {
  if (auto list = dyn_cast<LLVM::ModuleFlagsOp>(op)) {
    graph.moduleFlagOps.push_back(op);
    if (!llvm::all_of(list.getFlags(), isSymbolFreeFlag))
      return rejectPartitioning(op, "may refer to functions");
    return success();
  }
  auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  if (!name)
    return rejectPartitioning(op, "is not a symbol");
  if (isImplicitlyShared(op, name))
    return rejectPartitioning(op, "may be used implicitly");
  if (op->hasTrait<OpTrait::SymbolTable>() && !isa<LLVM::ComdatOp>(op))
    return rejectPartitioning(op, "is a nested symbol table");
  // A linker keeps a comdat's members from one object, and drops the others.
  if (Attribute comdat = op->getAttr("comdat")) {
    bool isFirstMember = comdats.insert(comdat).second;
    if (!isFirstMember)
      return rejectPartitioning(op, "shares its comdat");
  }
  nodeIndices[name] = graph.nodes.size();
  graph.nodes.push_back(createSymbolNode(op));
  return success();
}

LogicalResult SymbolUseGraphBuilder::addUse(Operation *op, SymbolNode &node,
                                            unsigned usedIndex) {
  node.usedNodes.push_back(usedIndex);
  SymbolNode &usedNode = graph.nodes[usedIndex];
  if (isUsedList(node.op) ||
      (isAddressSignificantConstant(usedNode.op) && !isAddressOnlyRead(op))) {
    usedNode.isDuplicable = false;
    return success();
  }
  // Any kernel may reach a function through its address, and must then have the
  // registers and the workgroup memory for it.
  if (isa<FunctionOpInterface>(usedNode.op) && !isa<CallOpInterface>(op))
    return rejectPartitioning(op, "takes the address of a function");
  return success();
}

LogicalResult SymbolUseGraphBuilder::scanOp(Operation *op, SymbolNode &node) {
  ++node.opCount;
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op)) {
    // The back end expands `${:uid}` from a counter of the whole module.
    if (assembly.getAsmString().contains("${:"))
      return rejectPartitioning(op, "has a special operand");
    return success();
  }
  if (auto call = dyn_cast<CallOpInterface>(op);
      call && isa<Value>(call.getCallableForCallee()))
    return rejectPartitioning(op, "is an indirect call");
  // These ops use no symbols. Building the attribute dictionary of every op
  // would take as long as parsing.
  if (op != node.op && isa_and_present<LLVM::LLVMDialect>(op->getDialect()) &&
      !isa<SymbolUserOpInterface>(op))
    return success();
  if (op->getDiscardableAttrs().empty() &&
      (!op->getPropertiesStorageSize() ||
       op->getName().getDialectNamespace() == "arith"))
    return success();
  // A nested reference, such as a comdat's, is in another symbol table.
  auto visit = [&](SymbolRefAttr name) {
    auto used = nodeIndices.find(name.getRootReference());
    if (used == nodeIndices.end())
      return WalkResult::skip();
    return succeeded(addUse(op, node, used->second)) ? WalkResult::skip()
                                                     : WalkResult::interrupt();
  };
  return failure(op->getAttrDictionary()
                     .walk<WalkOrder::PreOrder>(visit)
                     .wasInterrupted());
}

std::optional<SymbolUseGraph> SymbolUseGraph::build(Operation *module) {
  if (auto lines = module->getAttrOfType<ArrayAttr>(
          LLVM::LLVMDialect::getModuleLevelAsmAttrName());
      lines && !lines.empty()) {
    (void)rejectPartitioning(module, "has module-level assembly");
    return std::nullopt;
  }
  SymbolUseGraphBuilder builder;
  for (Operation &op : module->getRegion(0).getOps())
    if (failed(builder.addNode(&op)))
      return std::nullopt;
  for (SymbolNode &node : builder.graph.nodes) {
    auto scan = [&](Operation *op) {
      return WalkResult(builder.scanOp(op, node));
    };
    if (node.op->walk(scan).wasInterrupted())
      return std::nullopt;
  }
  return std::move(builder.graph);
}

void SymbolUseGraph::print(raw_ostream &stream) const {
  stream << "symbol-use graph of " << nodes.size() << " nodes";
  for (const SymbolNode &node : nodes) {
    stream << "\n  @" << SymbolTable::getSymbolName(node.op).strref() << ": "
           << node.opCount << " ops";
    if (node.isDuplicable)
      stream << ", duplicable";
    if (node.isExported)
      stream << ", exported";
    for (unsigned used : node.usedNodes)
      stream << ", uses @"
             << SymbolTable::getSymbolName(nodes[used].op).strref();
  }
}
