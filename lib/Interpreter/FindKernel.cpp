//===- FindKernel.cpp - Kernel lookup and launch hints --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decides what a name and a number of arguments denote: a kernel to launch
// alone, or a host function to run as a program. docs/run/programs.md states
// the rule.

#include "GpuSafe/Interpreter/HostProgram.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Launch.h"
#include "Machine/Program.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static std::string getKernelName(Operation *op) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function)
    function = op->getParentOfType<FunctionOpInterface>();
  return function ? function.getName().str() : "gpu.launch";
}

namespace {
/// The code in a module that can be run.
struct EntryPoints {
  explicit EntryPoints(Operation *root);
  /// Returns the kernels that `name` matches, or else the functions.
  SmallVector<Operation *> findKernels(StringRef name) const;

  /// Without any kernel, `kernels` holds the functions that are not private.
  SmallVector<Operation *> kernels, functions;
  bool hasRealKernels = false;
  /// The unique name of each of `kernels`.
  SmallVector<std::string> names;
};
} // namespace

static void erasePrivateUnlessAll(SmallVectorImpl<Operation *> &functions) {
  auto isPrivate = [](Operation *op) {
    auto lowered = dyn_cast<LLVM::LLVMFuncOp>(op);
    return cast<SymbolOpInterface>(op).isPrivate() ||
           (lowered && lowered.getLinkage() == LLVM::Linkage::Internal);
  };
  if (!llvm::all_of(functions, isPrivate))
    llvm::erase_if(functions, isPrivate);
}

EntryPoints::EntryPoints(Operation *root) {
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto function = dyn_cast<FunctionOpInterface>(op);
    if (function && (function.isExternal() ||
                     op->getName().getDialectNamespace() == "transform"))
      return;
    if (isKernel(op))
      kernels.push_back(op);
    else if (function)
      functions.push_back(op);
  });
  hasRealKernels = !kernels.empty();
  if (!hasRealKernels) {
    kernels = functions;
    erasePrivateUnlessAll(kernels);
  }
  // Kernels with the same name, such as a function's launches, get a suffix:
  // f#2.
  llvm::StringMap<unsigned> counts;
  for (Operation *op : kernels) {
    std::string &uniqueName = names.emplace_back(getKernelName(op));
    unsigned &count = counts[uniqueName];
    ++count;
    if (count > 1)
      uniqueName += "#" + std::to_string(count);
  }
}

SmallVector<Operation *> EntryPoints::findKernels(StringRef name) const {
  if (name.empty())
    return kernels;
  name.consume_back("#1");
  if (const auto *exact = llvm::find(names, name); exact != names.end())
    return {kernels[exact - names.begin()]};
  auto matchesDemangled = [&](StringRef symbol) {
    return StringRef(llvm::demangle(symbol)).split('(').first == name;
  };
  SmallVector<Operation *> found;
  for (auto [op, uniqueName] : llvm::zip_equal(kernels, names))
    if (matchesDemangled(uniqueName))
      found.push_back(op);
  if (found.empty())
    llvm::copy_if(functions, std::back_inserter(found), [&](Operation *op) {
      return getKernelName(op) == name || matchesDemangled(getKernelName(op));
    });
  return found;
}

/// Returns whether `op` has a meaning only in a kernel.
static bool isDeviceOnlyOp(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  if (dialect == "gpu")
    return !isHostOp(op) && !isa<gpu::PrintfOp>(op);
  return llvm::is_contained({"nvvm", "nvgpu", "rocdl", "amdgpu"}, dialect);
}

namespace {
/// What a function and its transitive callees contain, outside any gpu.launch.
struct CallTree {
  CallTree(Operation *function, SymbolTableCollection &symbols);

  llvm::SetVector<Operation *> functions;
  bool hasHostOp = false, hasDeviceOp = false;
};
} // namespace

CallTree::CallTree(Operation *function, SymbolTableCollection &symbols) {
  functions.insert(function);
  for (size_t i = 0; i < functions.size(); ++i) {
    functions[i]->walk<WalkOrder::PreOrder>([&](Operation *op) {
      hasHostOp |= isHostOp(op);
      hasDeviceOp |= isDeviceOnlyOp(op);
      if (auto call = dyn_cast<CallOpInterface>(op))
        if (Operation *callee = call.resolveCallableInTable(&symbols))
          functions.insert(callee);
      return isa<gpu::LaunchOp>(op) ? WalkResult::skip()
                                    : WalkResult::advance();
    });
  }
}

/// Returns the host functions that `name` matches. Without a name, these are
/// `main`, or else those that no other one calls.
static SmallVector<Operation *> findHostFunctions(const EntryPoints &entries,
                                                  StringRef name) {
  SymbolTableCollection symbols;
  SmallVector<Operation *> found;
  DenseSet<Operation *> callees;
  for (Operation *function : entries.functions) {
    if (function->getParentOfType<gpu::GPUModuleOp>() ||
        (!name.empty() && getKernelName(function) != name) ||
        getDeclaredTriple(function).isGPU())
      continue;
    CallTree tree(function, symbols);
    // A function that uses no GPU is a program unless a kernel is meant.
    bool isCPUOnly = !tree.hasDeviceOp && !readLaunchHints(function).grid &&
                     (!name.empty() || !entries.hasRealKernels);
    if (!tree.hasHostOp && !isCPUOnly)
      continue;
    if (getKernelName(function) == "main")
      return {function};
    found.push_back(function);
    callees.insert_range(llvm::drop_begin(tree.functions));
  }
  llvm::erase_if(found, [&](Operation *op) { return callees.contains(op); });
  erasePrivateUnlessAll(found);
  return found;
}

Operation *interpreter::findHostFunction(Operation *root, StringRef name,
                                         size_t argumentCount) {
  EntryPoints entries(root);
  SmallVector<Operation *> kernels = entries.findKernels(name);
  SmallVector<Operation *> hosts = findHostFunctions(entries, name);
  if (hosts.size() != 1)
    return nullptr;
  if (cast<FunctionOpInterface>(hosts.front()).getNumArguments() ==
      argumentCount)
    return hosts.front();
  // The arguments are wrong for the program. They may be those of a kernel that
  // needs no --grid, and otherwise the program reports their count.
  bool isKernelMeant =
      kernels.size() == 1 && readLaunchHints(kernels.front()).grid;
  return isKernelMeant ? nullptr : hosts.front();
}

FailureOr<Operation *> interpreter::findKernel(Operation *root,
                                               StringRef name) {
  EntryPoints entries(root);
  SmallVector<Operation *> found = entries.findKernels(name);
  if (found.size() == 1)
    return found.front();
  if (entries.kernels.empty())
    return emitError(root->getLoc(), "there is no kernel or function to run");
  SmallVector<std::string> choices = entries.names;
  for (Operation *host : findHostFunctions(entries, ""))
    if (!llvm::is_contained(choices, getKernelName(host)))
      choices.push_back(getKernelName(host));
  return emitError(root->getLoc())
         << (found.empty() ? "there is no kernel called '" + name.str() + "'"
                           : "there are several kernels")
         << "; choose one with --kernel: " << llvm::join(choices, ", ");
}

static std::optional<unsigned> findSubgroupSize(Operation *kernel) {
  StringRef chip, features;
  bool isAMD = kernel->hasAttr("rocdl.kernel");
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(kernel)) {
    isAMD |= function.getCConv() == LLVM::CConv::AMDGPU_KERNEL;
    chip = function.getTargetCpu().value_or("");
    if (LLVM::TargetFeaturesAttr targetFeatures =
            function.getTargetFeaturesAttr())
      for (unsigned size : {32, 64})
        if (targetFeatures.contains("+wavefrontsize" + std::to_string(size)))
          return size;
  }
  if (auto module = kernel->getParentOfType<gpu::GPUModuleOp>()) {
    if (auto target = findTargetAttr<ROCDL::ROCDLTargetAttr>(module)) {
      chip = target.getChip();
      features = target.getFeatures();
    }
  }
  std::optional<Target> target =
      chip.empty() ? std::nullopt
                   : llvm::expectedToOptional(Target::parse(chip));
  if (target && target->isGPU()) {
    target->addFeatures(features);
    return target->subgroupSize;
  }
  return isAMD ? std::optional(64U) : std::nullopt;
}

static std::optional<Dim3> readConstantSizes(gpu::KernelDim3 sizes) {
  Dim3 result;
  for (auto [i, size] :
       llvm::enumerate(std::array{sizes.x, sizes.y, sizes.z})) {
    std::optional<int64_t> constant = getConstantIntValue(size);
    if (!constant || !llvm::isUInt<32>(*constant))
      return std::nullopt;
    result[i] = *constant;
  }
  return result;
}

LaunchHints interpreter::readLaunchHints(Operation *kernel) {
  LaunchHints hints;
  hints.subgroupSize = findSubgroupSize(kernel);
  auto readSizeAttr = [&](std::optional<Dim3> &sizes,
                          ArrayRef<StringRef> names) {
    for (StringRef name : names)
      if (auto attr = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
          attr && attr.size() <= 3)
        llvm::copy(attr.asArrayRef(), sizes.emplace(Dim3{1, 1, 1}).begin());
  };
  readSizeAttr(hints.grid, {"known_grid_size", "gpu.known_grid_size"});
  readSizeAttr(hints.block,
               {"known_block_size", "gpu.known_block_size", "nvvm.reqntid",
                "reqd_work_group_size", "rocdl.reqd_work_group_size"});
  LaunchConfig declared =
      getDeclaredLaunchConfig(kernel, /*exactSizesOnly=*/true);
  // Imported LLVM IR keeps some of these attributes as text.
  if (declared.block && !hints.block)
    llvm::copy(*declared.block, hints.block.emplace().begin());
  if (declared.cluster)
    llvm::copy(*declared.cluster, hints.cluster.emplace().begin());
  if (auto launch = dyn_cast<gpu::LaunchOp>(kernel)) {
    hints.grid = readConstantSizes(launch.getGridSizeOperandValues());
    hints.block = readConstantSizes(launch.getBlockSizeOperandValues());
    if (Value size = launch.getDynamicSharedMemorySize())
      hints.sharedBytes = getConstantIntValue(size);
  }
  return hints;
}
