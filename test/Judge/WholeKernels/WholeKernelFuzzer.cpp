//===- WholeKernelFuzzer.cpp - Tests the kernel passes --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Runs each launch of a random kernel, and keeps those without a report. The
// route `passes` compares all of them with the MLIR after the kernel passes.
// The route `against-compiled` gives the one that executes the code of the most
// passes to the driver, as `gpusafe run --against-compiled` does.

#include "WholeKernelFuzzer.h"
#include "../Generator/KernelGenerator.h"
#include "GpuSafe/Driver/Run.h"
#include "GpuSafe/Interpreter/HostProgram.h"
#include "GpuSafe/Support/Files.h"
#include "KernelPassRunner.h"
#include "SavedLaunch.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <random>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using namespace mlir::gpusafe::judge;

static constexpr StringLiteral passesRoute = "passes",
                               compiledRoute = "against-compiled";
/// An MLIRContext never frees memory, so it serves only this many seeds.
static constexpr uint64_t seedsPerContext = 200;

namespace {
/// A launch that the source runs without a report.
struct ValidLaunch {
  const WholeKernelLaunch *launch;
  Execution expected;
  /// The passes whose code the launch executes after optimization.
  llvm::StringSet<> executedPasses = {};
};

struct Mismatch {
  std::string message;
  const WholeKernelLaunch *launch;
};

class WholeKernelFuzzer {
public:
  WholeKernelFuzzer(const WholeKernelOptions &options,
                    SmallVector<std::string> passNames)
      : options(options), passNames(std::move(passNames)) {}

  void testSeed(uint64_t seed, MLIRContext &context);
  llvm::Error printKernel(uint64_t seed, MLIRContext &context);
  void printCounters() const;
  bool hasFailures() const { return failureCount; }

private:
  struct PassCounters {
    uint64_t fired = 0, executed = 0, compiled = 0;
  };

  SmallVector<std::string> selectPasses(uint64_t seed) const;
  std::vector<ValidLaunch> runSource(const WholeKernel &kernel,
                                     ModuleOp source);
  void testPasses(const WholeKernel &kernel, ModuleOp source,
                  const OptimizedKernel &optimized,
                  MutableArrayRef<ValidLaunch> launches);
  void testCompiledCode(const WholeKernel &kernel, MLIRContext &context,
                        ArrayRef<ValidLaunch> launches);
  /// Prints `message` and the recent diagnostics, and saves `invocation`.
  void reportFailure(uint64_t seed, StringRef route, const Twine &message,
                     std::optional<KernelInvocation> invocation = {});

  const WholeKernelOptions &options;
  SmallVector<std::string> passNames;
  /// The errors of the current route.
  std::string diagnostics;
  llvm::StringMap<PassCounters> passCounters;
  uint64_t kernelCount = 0, validKernelCount = 0, launchCount = 0,
           validLaunchCount = 0, overlapCount = 0, failureCount = 0;
  uint64_t changedByPassesCount = 0, compiledCount = 0,
           changedByCompilerCount = 0, rejectedCount = 0;
};
} // namespace

static OwningOpRef<ModuleOp> parseKernel(const WholeKernel &kernel,
                                         MLIRContext &context) {
  return parseSourceString<ModuleOp>(kernel.text, &context, "kernel.mlir");
}

static FailureOr<HostProgram> decodeProgram(ModuleOp module, uint64_t seed) {
  return HostProgram::decode(module.lookupSymbol("main"),
                             {.target = getTarget(seed)});
}

static FailureOr<Execution> runProgram(const FailureOr<HostProgram> &program,
                                       const WholeKernelLaunch &launch,
                                       bool recordsProfile) {
  if (failed(program))
    return failure();
  HostLaunch settings;
  settings.launch.stepLimit = 1'000'000;
  settings.launch.recordProfile = recordsProfile;
  return program->run(settings, launch.programArguments);
}

/// Compares `optimized` with the source in each of `launches`, and records
/// which passes they execute.
static std::optional<Mismatch>
findMismatch(const OptimizedKernel &optimized, uint64_t seed,
             MutableArrayRef<ValidLaunch> launches) {
  if (!optimized.module)
    return Mismatch{"the passes fail", launches.front().launch};
  FailureOr<HostProgram> program = decodeProgram(*optimized.module, seed);
  for (ValidLaunch &valid : launches) {
    FailureOr<Execution> actual = runProgram(program, *valid.launch, true);
    if (failed(actual))
      return Mismatch{"the interpreter cannot run the code", valid.launch};
    collectExecutedPasses(actual->profile, valid.executedPasses);
    // In MLIR the interpreter also reports an unwritten value that has no use.
    for (const Report &report : actual->reports)
      if (report.kind != ReportKind::UnwrittenRead)
        return Mismatch{report.message, valid.launch};
    if (auto difference = compareValues(valid.expected, *actual))
      return Mismatch{difference->message, valid.launch};
  }
  return std::nullopt;
}

void WholeKernelFuzzer::reportFailure(
    uint64_t seed, StringRef route, const Twine &message,
    std::optional<KernelInvocation> invocation) {
  ++failureCount;
  llvm::outs() << "seed " << seed << ", route " << route << ": " << message
               << '\n'
               << diagnostics;
  if (invocation) {
    std::string directory =
        llvm::formatv("{0}/seed{1}-{2}", options.saveDirectory, seed, route);
    if (llvm::Error error = saveInvocation(*invocation, directory))
      llvm::outs() << "  not saved: " << llvm::toString(std::move(error));
    else
      llvm::outs() << "  saved in " << directory;
    llvm::outs() << '\n';
  }
  llvm::outs().flush();
}

/// A pass must be right whichever others have fired, and the original entry
/// runs only without variants. So some seeds omit passes.
SmallVector<std::string> WholeKernelFuzzer::selectPasses(uint64_t seed) const {
  if (!options.passes.empty())
    return llvm::to_vector(options.passes);
  std::mt19937_64 random(~seed);
  SmallVector<std::string> passes = passNames;
  uint64_t mode = random() % 10;
  if (mode < 2)
    llvm::erase(passes, "create-variants");
  else if (mode < 4)
    llvm::erase_if(passes, [&](StringRef name) {
      return name != "create-variants" && random() % 3 == 0;
    });
  return passes;
}

std::vector<ValidLaunch> WholeKernelFuzzer::runSource(const WholeKernel &kernel,
                                                      ModuleOp source) {
  std::vector<ValidLaunch> launches;
  FailureOr<HostProgram> program = decodeProgram(source, kernel.seed);
  for (const WholeKernelLaunch &launch : kernel.launches) {
    FailureOr<Execution> execution = runProgram(program, launch, false);
    if (failed(execution)) {
      reportFailure(kernel.seed, "none",
                    "the interpreter cannot run the source",
                    KernelInvocation{kernel, launch, true});
      return {};
    }
    ++launchCount;
    if (!execution->reports.empty())
      continue;
    ++validLaunchCount;
    overlapCount += launch.hasOverlap;
    launches.push_back({&launch, std::move(*execution)});
  }
  return launches;
}

void WholeKernelFuzzer::testPasses(const WholeKernel &kernel, ModuleOp source,
                                   const OptimizedKernel &optimized,
                                   MutableArrayRef<ValidLaunch> launches) {
  const Target &target = getTarget(kernel.seed);

  std::optional<Mismatch> mismatch =
      findMismatch(optimized, kernel.seed, launches);
  for (const std::string &name : optimized.firedPasses) {
    ++passCounters[name].fired;
    passCounters[name].executed +=
        llvm::any_of(launches, [&](const ValidLaunch &valid) {
          return valid.executedPasses.contains(name);
        });
  }
  if (!mismatch)
    return;
  ++changedByPassesCount;
  // Each pass without which the code is still wrong is dropped.
  SmallVector<std::string> neededPasses = optimized.firedPasses;
  for (const std::string &name : llvm::reverse(optimized.firedPasses)) {
    SmallVector<std::string> remaining = neededPasses;
    llvm::erase(remaining, name);
    diagnostics.clear();
    if (findMismatch(runKernelPasses(source, target, remaining), kernel.seed,
                     launches))
      neededPasses = remaining;
  }
  diagnostics.clear();
  mismatch = findMismatch(runKernelPasses(source, target, neededPasses),
                          kernel.seed, launches)
                 .value_or(*mismatch);
  reportFailure(kernel.seed, passesRoute,
                "with --passes " + llvm::join(neededPasses, ",") + ", " +
                    mismatch->message,
                KernelInvocation{kernel, *mismatch->launch, true});
}

/// Returns how the driver runs `launch`. A kernel alone gets its variant from
/// the manifest, and a program from the code that replaces its launch.
static KernelInvocation getInvocation(const WholeKernel &kernel,
                                      const WholeKernelLaunch &launch) {
  return {kernel, launch, launch.kernelArguments.empty()};
}

/// Returns whether `diagnostics` refuse the source, as they may for a near miss
/// that is wrong in another launch, or for a reduction not marked `uniform`.
static bool isRejection(StringRef diagnostics) {
  return diagnostics.contains("[divergent-collective]") ||
         diagnostics.contains("[workgroup-race]") ||
         diagnostics.contains("mark it 'uniform'");
}

void WholeKernelFuzzer::testCompiledCode(const WholeKernel &kernel,
                                         MLIRContext &context,
                                         ArrayRef<ValidLaunch> launches) {
  // The seed breaks a tie, so that every kind of launch is chosen.
  auto getRank = [&](const ValidLaunch &valid) {
    return std::pair(valid.executedPasses.size(),
                     (&valid - launches.data() + kernel.seed / numTargets) %
                         launches.size());
  };
  const ValidLaunch &chosen = *llvm::max_element(
      launches, [&](const ValidLaunch &lhs, const ValidLaunch &rhs) {
        return getRank(lhs) < getRank(rhs);
      });
  KernelInvocation invocation = getInvocation(kernel, *chosen.launch);
  RunOptions runOptions;
  runOptions.target = getTarget(kernel.seed);
  runOptions.againstCompiled = true;
  if (!invocation.isProgram) {
    runOptions.launch.grid = chosen.launch->grid;
    runOptions.launch.block = chosen.launch->block;
  }
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(
      createInputBuffer(invocation.getSource(), invocation.getFileName()),
      SMLoc());
  FailureOr<RunResult> result =
      run({sources, &context}, runOptions, invocation.getArguments());
  if (isRejection(diagnostics)) {
    ++rejectedCount;
    return;
  }
  ++compiledCount;
  for (StringRef name : chosen.executedPasses.keys())
    ++passCounters[name].compiled;
  if (succeeded(result) && !result->hasErrors)
    return;
  ++changedByCompilerCount;
  reportFailure(kernel.seed, compiledRoute,
                failed(result) ? "compilation fails" : "the versions differ",
                invocation);
}

void WholeKernelFuzzer::testSeed(uint64_t seed, MLIRContext &context) {
  llvm::PrettyStackTraceFormat stackTraceEntry("Testing seed %" PRIu64, seed);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      llvm::raw_string_ostream(diagnostics)
          << "  " << diagnostic.getLocation() << ": " << diagnostic << '\n';
  });
  diagnostics.clear();
  ++kernelCount;
  FailureOr<WholeKernel> kernel = generateWholeKernel(seed, context);
  OwningOpRef<ModuleOp> source;
  if (succeeded(kernel))
    source = parseKernel(*kernel, context);
  if (!source)
    return reportFailure(seed, "none", "the source is invalid");
  // The driver runs all the passes, so its coverage is that of all of them.
  OptimizedKernel optimized =
      runKernelPasses(*source, getTarget(seed),
                      options.compiles ? passNames : selectPasses(seed));
  if (optimized.module && !options.passes.empty() &&
      !llvm::is_contained(optimized.firedPasses, options.passes.back()))
    return;
  std::vector<ValidLaunch> launches = runSource(*kernel, *source);
  if (launches.empty())
    return;
  ++validKernelCount;
  testPasses(*kernel, *source, optimized, launches);
  diagnostics.clear();
  if (options.compiles)
    testCompiledCode(*kernel, context, launches);
}

llvm::Error WholeKernelFuzzer::printKernel(uint64_t seed,
                                           MLIRContext &context) {
  FailureOr<WholeKernel> kernel = generateWholeKernel(seed, context);
  if (failed(kernel))
    return llvm::createStringError("the generator has failed");
  if (options.compiles) {
    llvm::outs() << kernel->text;
  } else if (OwningOpRef<ModuleOp> source = parseKernel(*kernel, context)) {
    OptimizedKernel optimized =
        runKernelPasses(*source, getTarget(seed), selectPasses(seed));
    if (!optimized.module)
      return llvm::createStringError("the passes have failed");
    llvm::outs() << *optimized.module << '\n';
  }
  if (!options.savesKernel)
    return llvm::Error::success();
  for (auto [index, launch] : llvm::enumerate(kernel->launches))
    if (llvm::Error error = saveInvocation(
            getInvocation(*kernel, launch),
            llvm::formatv("{0}/launch{1}", options.saveDirectory, index).str()))
      return error;
  return llvm::Error::success();
}

void WholeKernelFuzzer::printCounters() const {
  auto printCounter = [](const Twine &name, uint64_t count, uint64_t total) {
    llvm::outs() << llvm::formatv("{0,-34} {1,8} of {2}\n", name.str(), count,
                                  total);
  };
  printCounter("kernels with a valid launch", validKernelCount, kernelCount);
  printCounter("valid launches", validLaunchCount, launchCount);
  printCounter("valid launches with overlap", overlapCount, validLaunchCount);
  printCounter("changed by " + passesRoute, changedByPassesCount,
               validKernelCount);
  if (options.compiles) {
    printCounter("rejected by the compiler", rejectedCount, validKernelCount);
    printCounter("changed by " + compiledRoute, changedByCompilerCount,
                 compiledCount);
  }
  constexpr const char *rowFormat = "{0,-34} {1,8} {2,8} {3,8}\n";
  llvm::outs() << llvm::formatv(rowFormat, "pass", "fired", "executed",
                                "compiled");
  for (const std::string &name : passNames) {
    PassCounters counters = passCounters.lookup(name);
    llvm::outs() << llvm::formatv(rowFormat, name, counters.fired,
                                  counters.executed, counters.compiled);
  }
}

llvm::Expected<bool> judge::fuzzWholeKernels(const WholeKernelOptions &options,
                                             const DialectRegistry &registry) {
  std::optional<MLIRContext> context;
  auto resetContext = [&] {
    context.emplace(registry, MLIRContext::Threading::DISABLED);
  };
  resetContext();
  SmallVector<std::string> passNames = getKernelPassNames(*context);
  for (const std::string &name : options.passes)
    if (!llvm::is_contained(passNames, name))
      return llvm::createStringError("--passes takes " +
                                     llvm::join(passNames, ", "));
  WholeKernelFuzzer fuzzer(options, passNames);
  if (options.printsKernel) {
    if (llvm::Error error = fuzzer.printKernel(options.firstSeed, *context))
      return error;
    return false;
  }
  for (uint64_t index : llvm::seq(options.seedCount)) {
    if (index % seedsPerContext == seedsPerContext - 1)
      resetContext();
    fuzzer.testSeed(options.firstSeed + index, *context);
  }
  fuzzer.printCounters();
  return fuzzer.hasFailures();
}
