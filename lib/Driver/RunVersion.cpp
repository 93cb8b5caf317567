//===- RunVersion.cpp - One version of the code to run --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A compiled version is the output of `compile`, parsed again: PTX for NVIDIA,
// and LLVM IR for the other targets. That output has no host code, so a
// compiled program is the original host code, with each launch redirected to
// the compiled kernel. Both use the launch variant that the runtime would.

#include "RunVersion.h"
#include "GpuSafe/Interpreter/ArgumentTypes.h"
#include "GpuSafe/Support/Files.h"
#include "GpuSafe/Target/CodeGen/DeviceModule.h"
#include "PrepareProgram.h"
#include "SelectVariant.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

LogicalResult RunVersion::parse(const RunInput &input) {
  if (failed(source.parse(input.sources, *input.context)))
    return failure();
  return applyRequiredTransforms(*source.module);
}

LogicalResult RunVersion::decode(const DecodeOptions &options) {
  if (isProgram) {
    FailureOr<HostProgram> decoded = HostProgram::decode(op, options);
    program = decoded.value_or(HostProgram());
    return decoded;
  }
  FailureOr<Kernel> decoded = Kernel::decode(op, options);
  kernel = decoded.value_or(Kernel());
  return decoded;
}

FailureOr<Execution> RunVersion::run(const HostLaunch &settings,
                                     std::vector<Argument> arguments) const {
  if (isProgram)
    return program.run(settings, std::move(arguments));
  if (!manifestEntry)
    return kernel.run(settings.launch, std::move(arguments));

  size_t argumentCount = arguments.size();
  Launch launch = settings.launch;
  std::optional<size_t> variant =
      selectVariant(*manifestEntry, launch.geometry, arguments);
  FailureOr<Execution> result = (variant ? variantKernels[*variant] : kernel)
                                    .run(launch, std::move(arguments));
  if (succeeded(result))
    result->arguments.resize(argumentCount);
  return result;
}

static std::shared_ptr<llvm::SourceMgr>
createSourceManager(std::unique_ptr<llvm::MemoryBuffer> buffer) {
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(buffer), llvm::SMLoc());
  return sources;
}

/// Returns the function of `compiled` that `function` was compiled to.
static FailureOr<Operation *> findCompiledFunction(ModuleOp compiled,
                                                   Operation *function) {
  StringRef name = SymbolTable::getSymbolName(function);
  if (auto module = function->getParentOfType<gpu::GPUModuleOp>()) {
    std::string mergedName = getMergedSymbolName(name, module.getName());
    Operation *renamed = compiled.lookupSymbol(mergedName);
    if (renamed && !module.lookupSymbol(mergedName))
      return renamed;
  }
  if (Operation *found = compiled.lookupSymbol(name))
    return found;
  return emitError(function->getLoc())
         << "the compiled code has no function called '" << name << "'";
}

/// Returns whether a kernel pass has changed any code that `kernel` may run.
static bool hasOptimizedEntry(const Manifest::Kernel &kernel) {
  return kernel.isOptimized || !kernel.variants.empty();
}

LogicalResult RunVersion::decodeCompiledKernel(const RunVersion &original,
                                               const Manifest &manifest,
                                               const DecodeOptions &options) {
  op = findCompiledFunction(*source.module, original.op).value_or(nullptr);
  if (!op)
    return failure();
  TypeRange types = cast<FunctionOpInterface>(original.op).getArgumentTypes();
  setSourceArgumentTypes(op, types);
  if (failed(decode(options)))
    return failure();
  auto entry = llvm::find_if(manifest.kernels, [&](const auto &candidate) {
    return candidate.name == SymbolTable::getSymbolName(op).getValue();
  });
  // A device function has no entry in the manifest.
  manifestEntry = entry == manifest.kernels.end() ? Manifest::Kernel() : *entry;
  isOptimized = hasOptimizedEntry(*manifestEntry);
  for (const Manifest::Variant &variant : manifestEntry->variants) {
    Operation *function = source.module->lookupSymbol(variant.name);
    assert(function && "the manifest must name entries of the compiled code");
    setSourceArgumentTypes(function, types);
    FailureOr<Kernel> decoded = Kernel::decode(function, options);
    if (failed(decoded))
      return failure();
    variantKernels.push_back(*decoded);
  }
  return success();
}

LogicalResult RunVersion::decodeCompiledProgram(const RunVersion &original,
                                                LaunchInterface &compiled,
                                                const DecodeOptions &options) {
  isOptimized = llvm::any_of(compiled.manifest.kernels, hasOptimizedEntry);
  hostModule = compiled.hostModule ? std::move(compiled.hostModule)
                                   : original.source.module.get().clone();
  StringAttr hostName = SymbolTable::getSymbolName(original.op);
  hostModule->walk([&](FunctionOpInterface function) {
    if (function.getNameAttr() == hostName &&
        function->getLoc() == original.op->getLoc())
      op = function;
  });
  assert(op && "outlining must keep the host function");
  auto resolveKernel = [&](Operation *callee) -> FailureOr<Kernel> {
    FailureOr<Operation *> function =
        findCompiledFunction(*source.module, callee);
    if (failed(function))
      return failure();
    return Kernel::decode(*function, options);
  };
  FailureOr<HostProgram> decoded =
      HostProgram::decode(op, options, resolveKernel);
  program = decoded.value_or(HostProgram());
  return decoded;
}

LogicalResult RunVersion::decodeCompiled(const RunInput &input,
                                         const RunVersion &original,
                                         const CompileOptions &compileOptions,
                                         const DecodeOptions &options,
                                         bool &kernelHasErrors) {
  StringRef inputName =
      input.sources->getMemoryBuffer(input.sources->getMainFileID())
          ->getBufferIdentifier();
  std::shared_ptr<llvm::SourceMgr> sources = input.sources;
  if (original.isProgram) {
    // The module differs from the file after a transform script, or after
    // --grid or --block has replaced the sizes of a launch.
    std::string bytecode;
    llvm::raw_string_ostream stream(bytecode);
    if (failed(writeBytecodeToFile(*original.source.module, stream)))
      return failure();
    sources = createSourceManager(createInputBuffer(bytecode, inputName));
  }
  LaunchInterface compiled;
  FailureOr<std::string> code = compile(sources, *input.context, compileOptions,
                                        &kernelHasErrors, &compiled);
  if (failed(code))
    return failure();
  // The diagnostic handler quotes the lines of the buffers in `input.sources`,
  // so that owns the text.
  unsigned bufferId = input.sources->AddNewSourceBuffer(
      createInputBuffer(*code, (inputName + " (compiled for " +
                                compileOptions.target.chip + ")")
                                   .str()),
      llvm::SMLoc());
  sources = createSourceManager(llvm::MemoryBuffer::getMemBuffer(
      *input.sources->getMemoryBuffer(bufferId)));
  if (failed(parse({sources, input.context})))
    return failure();

  isProgram = original.isProgram;
  if (isProgram)
    return decodeCompiledProgram(original, compiled, options);
  return decodeCompiledKernel(original, compiled.manifest, options);
}
