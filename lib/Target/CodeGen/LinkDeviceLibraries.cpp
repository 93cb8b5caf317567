//===- LinkDeviceLibraries.cpp - Links libdevice, ocml and ockl -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Links the definitions that the module needs, and makes them internal so that
// the optimiser can remove them after inlining:
//
//   declare float @__nv_sinf(float)
//     ->  define internal float @__nv_sinf(float %x) { ... }
//
// A vendor's library is read only if the module calls a function with its
// prefix, so other code compiles without the toolkit.

#include "BackEnd.h"
#include "GenericPasses.h"
#include "Toolkit.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numLinkedLibraries, "codegen",
                  "Number of device libraries linked");

namespace {
struct DeviceLibrary {
  /// The prefix of the names of its functions.
  StringLiteral prefix;
  const Toolkit *toolkit;
  /// The path of its bitcode, relative to the root of `toolkit`.
  StringLiteral path;
};
} // namespace

/// A library may call the libraries after it.
static constexpr DeviceLibrary vendorLibraries[] = {
    {"__nv_", &cudaToolkit, "nvvm/libdevice/libdevice.10.bc"},
    {"__ocml_", &rocmToolkit, "amdgcn/bitcode/ocml.bc"},
    {"__ockl_", &rocmToolkit, "amdgcn/bitcode/ockl.bc"}};

/// Returns a used declaration of a function of `library`, or null.
static llvm::Function *findUnresolvedCallee(llvm::Module &llvmModule,
                                            const DeviceLibrary &library) {
  for (llvm::Function &function : llvmModule)
    if (function.isDeclaration() && !function.use_empty() &&
        function.getName().starts_with(library.prefix))
      return &function;
  return nullptr;
}

/// Starts an error about `callee` at its first call in `source`, or else at
/// `source`.
static InFlightDiagnostic emitUnresolvedCall(Operation *source,
                                             const llvm::Function &callee) {
  Location loc = source->getLoc();
  source->walk([&](LLVM::CallOp call) {
    if (call.getCallee() != callee.getName())
      return WalkResult::advance();
    loc = call.getLoc();
    return WalkResult::interrupt();
  });
  return emitError(loc, "unresolved device library call '")
         << callee.getName() << "': ";
}

static LogicalResult linkBitcodeFile(llvm::Module &llvmModule, StringRef path,
                                     Location loc) {
  GPUSAFE_DEBUG("codegen") << "linking " << path;
  ++numLinkedLibraries;
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> library =
      llvm::getLazyIRFileModule(path, error, llvmModule.getContext());
  if (!library)
    return emitError(loc, "cannot read the library ")
           << path << ": " << error.getMessage();
  library->setTargetTriple(llvmModule.getTargetTriple());
  library->setDataLayout(llvmModule.getDataLayout());
  auto internalize = [](llvm::Module &module, const llvm::StringSet<> &linked) {
    llvm::internalizeModule(module, [&](const llvm::GlobalValue &value) {
      return !value.hasName() || !linked.contains(value.getName());
    });
  };
  return failure(llvm::Linker::linkModules(llvmModule, std::move(library),
                                           llvm::Linker::LinkOnlyNeeded,
                                           internalize));
}

static LogicalResult linkVendorLibrary(llvm::Module &llvmModule,
                                       const DeviceLibrary &library,
                                       const CodeGenContext &context) {
  llvm::Function *callee = findUnresolvedCallee(llvmModule, library);
  if (!callee)
    return success();
  const Toolkit &toolkit = *library.toolkit;
  if (&toolkit != context.backEnd.getToolkit())
    return emitUnresolvedCall(context.source, *callee)
           << "it exists only on " << toolkit.vendorName
           << " GPUs; use an op of the math dialect, or another target";
  std::string path = toolkit.findFile(library.path);
  if (path.empty())
    return emitUnresolvedCall(context.source, *callee)
           << toolkit.describeMissingFile(library.path);
  if (failed(linkBitcodeFile(llvmModule, path, context.source->getLoc())))
    return failure();
  if (llvm::Function *missing = findUnresolvedCallee(llvmModule, library))
    return emitUnresolvedCall(context.source, *missing)
           << path
           << " does not define it; check the name, or use a newer library";
  return success();
}

static LogicalResult linkAllLibraries(llvm::Module &llvmModule,
                                      const CodeGenContext &context) {
  for (StringRef path : context.options.libraries)
    if (failed(linkBitcodeFile(llvmModule, path, context.source->getLoc())))
      return failure();
  for (const DeviceLibrary &library : vendorLibraries)
    if (failed(linkVendorLibrary(llvmModule, library, context)))
      return failure();
  return success();
}

void LinkDeviceLibrariesPass::rewrite(llvm::Module &llvmModule) const {
  if (failed(linkAllLibraries(llvmModule, context)))
    context.hasFailed = true;
}
