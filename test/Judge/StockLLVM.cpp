//===- StockLLVM.cpp - Stock mlir-translate, opt and llc ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StockLLVM.h"
#include "GpuSafe/Support/Files.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::gpusafe;

static std::unique_ptr<llvm::Module>
translateToLLVM(ModuleOp lowered, const Target &target,
                llvm::LLVMContext &context) {
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(
      *lowered.getOps<gpu::GPUModuleOp>().begin(), context, "kernels");
  if (code) {
    code->setTargetTriple(target.triple);
    code->setDataLayout(target.triple.computeDataLayout());
  }
  return code;
}

static OwningOpRef<ModuleOp> importModule(std::unique_ptr<llvm::Module> code,
                                          MLIRContext &context) {
  return translateLLVMIRToModule(std::move(code), &context,
                                 /*emitExpensiveWarnings=*/false,
                                 /*dropDICompositeTypeElements=*/false,
                                 /*loadAllDialects=*/false);
}

static std::string printModule(const llvm::Module &code) {
  std::string text;
  llvm::raw_string_ostream(text) << code;
  return text;
}

static std::unique_ptr<llvm::Module> parseModule(StringRef text,
                                                 llvm::LLVMContext &llvmContext,
                                                 MLIRContext &context) {
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> code =
      llvm::parseAssemblyString(text, error, llvmContext);
  if (!code)
    emitError(UnknownLoc::get(&context), error.getMessage());
  return code;
}

std::string judge::exportText(ModuleOp lowered, const Target &target) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code =
      translateToLLVM(lowered, target, context);
  return code ? printModule(*code) : "";
}

OwningOpRef<ModuleOp> judge::importText(StringRef text, MLIRContext &context) {
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> code = parseModule(text, llvmContext, context);
  return code ? importModule(std::move(code), context) : nullptr;
}

static std::unique_ptr<llvm::TargetMachine>
createTargetMachine(const Target &target) {
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  std::string error;
  const llvm::Target *backEnd =
      llvm::TargetRegistry::lookupTarget(target.triple, error);
  if (!backEnd)
    llvm::report_fatal_error(Twine(error));
  return std::unique_ptr<llvm::TargetMachine>(backEnd->createTargetMachine(
      target.triple, target.chip, "", {}, std::nullopt, std::nullopt,
      llvm::CodeGenOptLevel::Aggressive));
}

static void runOptimizer(llvm::Module &code, llvm::TargetMachine *machine,
                         unsigned optLevel) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  // Parsing the pipeline enables the vectorizers, as it does in opt.
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(
      passes, "default<O" + std::to_string(optLevel) + ">"));
  passes.run(code, modules);
}

OwningOpRef<ModuleOp> judge::optimize(ModuleOp lowered, const Target &target,
                                      bool hasTriple) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code =
      translateToLLVM(lowered, target, context);
  if (!code)
    return nullptr;
  if (!hasTriple)
    code->setTargetTriple({});
  runOptimizer(*code, hasTriple ? createTargetMachine(target).get() : nullptr,
               /*optLevel=*/3);
  return importModule(std::move(code), *lowered.getContext());
}

/// Returns the assembly that `llc` prints for `code`.
static llvm::Expected<std::string>
runLLC(const llvm::Module &code, const Target &target, unsigned optLevel) {
  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName("llc");
  if (!program)
    return llvm::createStringError("'llc' is not on the PATH");
  // These are its standard input, output and error.
  std::array<SmallString<128>, 3> paths;
  std::array<llvm::FileRemover, 3> removers;
  for (auto [path, remover] : llvm::zip_equal(paths, removers)) {
    if (std::error_code error =
            llvm::sys::fs::createTemporaryFile("gpusafe-judge", "", path))
      return llvm::errorCodeToError(error);
    remover.setFile(path);
  }
  if (llvm::Error error = writeOutput(paths[0], printModule(code)))
    return error;
  std::string chipOption = "-mcpu=" + target.chip;
  std::string levelOption = "-O" + std::to_string(optLevel);
  int status = llvm::sys::ExecuteAndWait(
      *program,
      {"llc", chipOption, levelOption, "-mattr=+ptx88",
       "-disable-symbolication"},
      /*Env=*/std::nullopt, {paths[0].str(), paths[1].str(), paths[2].str()});
  auto output = llvm::MemoryBuffer::getFile(paths[status ? 2 : 1]);
  if (!output)
    return llvm::errorCodeToError(output.getError());
  StringRef printed = (*output)->getBuffer();
  if (status)
    return llvm::createStringError("llc fails: " + printed.split('\n').first);
  return printed.str();
}

FailureOr<std::string> judge::translateText(StringRef loweredText,
                                            MLIRContext &context) {
  OwningOpRef<ModuleOp> lowered =
      parseSourceString<ModuleOp>(loweredText, &context);
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> code =
      lowered ? translateModuleToLLVMIR(*lowered, llvmContext) : nullptr;
  if (!code)
    return failure();
  return printModule(*code);
}

FailureOr<std::string> judge::runOptAndLLC(StringRef text, const Target &target,
                                           unsigned optLevel,
                                           MLIRContext &context) {
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> code = parseModule(text, llvmContext, context);
  if (!code)
    return failure();
  runOptimizer(*code, createTargetMachine(target).get(), optLevel);
  llvm::Expected<std::string> assembly = runLLC(*code, target, optLevel);
  if (!assembly)
    return emitError(UnknownLoc::get(&context),
                     llvm::toString(assembly.takeError()));
  return *assembly;
}
