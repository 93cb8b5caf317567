//===- Run.cpp - Runs a kernel or a program in the interpreter ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Driver/Run.h"
#include "GpuSafe/Interpreter/ProfileJSON.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/PTX/Import.h"
#include "GpuSafe/Support/Files.h"
#include "RunComparison.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Chooses the kernel or the host function of each of `versions`.
static LogicalResult selectEntryPoints(MutableArrayRef<RunVersion> versions,
                                       const RunOptions &options,
                                       size_t argumentCount) {
  bool isProgram = !options.launch.grid && !options.launch.block;
  for (RunVersion &version : versions) {
    if (isProgram)
      version.op = findHostFunction(*version.source.module, options.kernel,
                                    argumentCount);
    isProgram &= version.op != nullptr;
  }
  for (RunVersion &version : versions) {
    version.isProgram = isProgram;
    if (!isProgram)
      version.op =
          findKernel(*version.source.module, options.kernel).value_or(nullptr);
    if (!version.op)
      return failure();
  }
  return success();
}

/// Makes the host function of the gpu.launch `version.op` the entry point. The
/// compiled kernel has other parameters than the launch, and only that function
/// can supply them.
static LogicalResult selectEnclosingProgram(RunVersion &version,
                                            const LaunchHints &sizes) {
  auto launch = cast<gpu::LaunchOp>(version.op);
  auto host = launch->getParentOfType<FunctionOpInterface>();
  if (!host || findDeviceContainers(host).size() != 1)
    return emitError(launch.getLoc(),
                     "--against-compiled cannot run one 'gpu.launch' of "
                     "several; omit --grid and --block to run its function");
  OpBuilder builder(launch);
  auto setSizes = [&](std::optional<Dim3> values,
                      std::array<OpOperand *, 3> operands) {
    for (size_t axis = 0; values && axis < 3; ++axis)
      operands[axis]->set(arith::ConstantIndexOp::create(
          builder, launch.getLoc(), (*values)[axis]));
  };
  launch.getContext()->loadDialect<arith::ArithDialect>();
  setSizes(sizes.grid,
           {&launch.getGridSizeXMutable(), &launch.getGridSizeYMutable(),
            &launch.getGridSizeZMutable()});
  setSizes(sizes.block,
           {&launch.getBlockSizeXMutable(), &launch.getBlockSizeYMutable(),
            &launch.getBlockSizeZMutable()});
  version.op = host;
  version.isProgram = true;
  return success();
}

/// Rejects a `target` of another vendor than the triple of `op`, or one that
/// precedes the `.target` of a PTX file.
static LogicalResult verifyRunTarget(Operation *op, const Target &target) {
  auto emitMismatch = [&](StringRef declared) {
    return emitError(op->getLoc()) << "the code is for " << declared
                                   << ", but --target is " << target.chip;
  };
  llvm::Triple triple = getDeclaredTriple(op);
  if ((triple.isNVPTX() && !target.triple.isNVPTX()) ||
      (triple.isAMDGCN() && !target.triple.isAMDGCN()))
    return emitMismatch(triple.str());
  StringRef chip = getDeclaredChip(op);
  if (op->hasAttr(ptx::functionAttrName) &&
      getNVIDIAComputeCapability(chip) >
          getNVIDIAComputeCapability(target.chip))
    return emitMismatch(chip);
  return success();
}

/// Returns the options with which `--against-compiled` compiles `version`.
static FailureOr<CompileOptions> getCompileOptions(const RunVersion &version,
                                                   const RunOptions &options) {
  std::optional<Target> target = options.target;
  version.source.module.get().walk([&](Operation *op) {
    if (!target && isKernel(op) && !getDeclaredChip(op).empty())
      target = llvm::expectedToOptional(Target::parse(getDeclaredChip(op)));
  });
  if (!target)
    return emitError(version.op->getLoc(),
                     "--against-compiled needs --target, such as sm_90 or "
                     "gfx942, because the IR names no chip");
  CompileOptions compileOptions = {
      .target = *target,
      .emit = target->triple.isNVPTX() ? EmitKind::Assembly : EmitKind::LLVM,
      .emitsLineTables = !options.profilePath.empty()};
  // The runtime too compiles variants for the block size of a launch.
  if (const std::optional<Dim3> &block = options.launch.block;
      block && toDimensions(SmallVector<int64_t>(llvm::iterator_range(*block))))
    compileOptions.variantBlockSize =
        llvm::formatv("{0},{1},{2}", (*block)[0], (*block)[1], (*block)[2]);
  return compileOptions;
}

/// Combines `options` with the launch configuration that `versions` declare.
static FailureOr<HostLaunch> resolveLaunch(const RunOptions &options,
                                           ArrayRef<RunVersion> versions) {
  LaunchHints resolved = options.launch;
  HostLaunch settings = {{}, resolved.subgroupSize};
  interpreter::Launch &launch = settings.launch;
  launch.stepLimit = options.stepLimit;
  launch.meetEarly = options.meetEarly;
  launch.recordTrace = versions.size() > 1;
  launch.isCancelled = options.isCancelled;
  bool isProgram = versions.front().isProgram;
  for (const RunVersion &version : versions.take_front(isProgram ? 0 : 2)) {
    const LaunchHints &hints = version.kernel.getHints();
    auto setIfUnset = [](auto &value, const auto &hint) {
      value = value ? value : hint;
    };
    setIfUnset(resolved.grid, hints.grid);
    setIfUnset(resolved.block, hints.block);
    setIfUnset(resolved.cluster, hints.cluster);
    setIfUnset(resolved.subgroupSize, hints.subgroupSize);
    setIfUnset(resolved.sharedBytes, hints.sharedBytes);
  }
  launch.sharedBytes = resolved.sharedBytes.value_or(0);
  if (isProgram)
    return settings;
  if (!resolved.grid || !resolved.block)
    return emitError(versions.front().op->getLoc())
           << "the kernel does not declare its "
           << (resolved.grid ? "block size; give --block"
                             : "grid size; give --grid")
           << " X[,Y,Z]";
  launch.geometry = {*resolved.grid, *resolved.block,
                     resolved.subgroupSize.value_or(32),
                     resolved.cluster.value_or(Dim3{1, 1, 1})};
  return settings;
}

/// Runs each of `versions`. A single version consumes `arguments`.
static LogicalResult runVersions(MutableArrayRef<RunVersion> versions,
                                 const RunOptions &options, HostLaunch settings,
                                 std::vector<Argument> &arguments) {
  // The number of blocks in a program is unknown until it has run.
  bool showsProgress = options.progress && !versions.front().isProgram;
  uint64_t blockCount =
      llvm::product_of(settings.launch.geometry.grid, uint64_t(1));
  for (auto [index, version] : llvm::enumerate(versions)) {
    if (showsProgress)
      settings.launch.progressCallback = [&, index](uint64_t finishedBlocks) {
        options.progress(index * blockCount + finishedBlocks,
                         versions.size() * blockCount);
      };
    settings.launch.recordProfile =
        !options.profilePath.empty() && &version == &versions.back();
    std::vector<Argument> runArguments;
    if (versions.size() > 1)
      runArguments = arguments;
    else
      runArguments.swap(arguments);
    FailureOr<Execution> execution =
        version.run(settings, std::move(runArguments));
    if (failed(execution) || execution->wasCancelled)
      return failure();
    version.execution = std::move(*execution);
    // The signature of a lowered kernel does not show that an argument is a
    // table, so the second version inherits that from the first.
    for (auto [argument, bound] :
         llvm::zip(arguments, version.execution.arguments))
      if (auto *array = std::get_if<Array>(&argument))
        array->isTable = std::get<Array>(bound).isTable;
  }
  if (showsProgress)
    options.progress(blockCount, blockCount);
  return success();
}

/// Decodes the first of `versions`, and the one to compare it with. Removes
/// that one from `versions` if errors of the checker stop its compilation.
static LogicalResult decodeVersions(MutableArrayRef<RunVersion> &versions,
                                    const RunInput &input,
                                    const RunOptions &options,
                                    RunResult &result) {
  RunVersion &first = versions.front();
  DecodeOptions decodeOptions = {.target = options.target,
                                 .modelsRounding = versions.size() > 1};
  if (options.target && failed(verifyRunTarget(first.op, *options.target)))
    return failure();
  if (!options.againstCompiled)
    return success(llvm::all_of(versions, [&](RunVersion &version) {
      return succeeded(version.decode(decodeOptions));
    }));

  FailureOr<CompileOptions> compileOptions = getCompileOptions(first, options);
  if (failed(compileOptions) ||
      (isa<gpu::LaunchOp>(first.op) &&
       failed(selectEnclosingProgram(first, options.launch))))
    return failure();
  decodeOptions.target = compileOptions->target;
  if (failed(first.decode(decodeOptions)))
    return failure();
  if (succeeded(versions.back().decodeCompiled(
          input, first, *compileOptions, decodeOptions, result.hasErrors)))
    return success();
  versions = versions.take_front();
  return success(result.hasErrors);
}

FailureOr<RunResult> gpusafe::run(const RunInput &input,
                                  const RunOptions &options,
                                  std::vector<Argument> arguments) {
  auto emitUsageError = [&](llvm::Error error) {
    return emitError(UnknownLoc::get(input.context),
                     llvm::toString(std::move(error)));
  };
  if (options.against && options.againstCompiled)
    return emitUsageError(llvm::createStringError(
        "give either --against or --against-compiled, not both"));
  // An unusable path must fail before a long run, not after it.
  if (!options.profilePath.empty())
    if (llvm::Error error = checkOutputPath(options.profilePath))
      return emitUsageError(std::move(error));

  std::array<RunVersion, 2> versionStorage;
  auto &[first, second] = versionStorage;
  MutableArrayRef<RunVersion> versions = versionStorage;
  if (!options.against && !options.againstCompiled)
    versions = versions.take_front();
  RunResult result;
  if (failed(first.parse(input)) ||
      (options.against && failed(second.parse(*options.against))) ||
      failed(selectEntryPoints(versions.take_front(options.against ? 2 : 1),
                               options, arguments.size())) ||
      failed(decodeVersions(versions, input, options, result)))
    return failure();
  FailureOr<HostLaunch> settings = resolveLaunch(options, versions);
  if (failed(settings) ||
      failed(runVersions(versions, options, *settings, arguments)))
    return failure();

  bool isComplete = true;
  for (const RunVersion &version : versions) {
    for (const Report &report : version.execution.reports) {
      if (llvm::is_contained(options.ignored, report.kind))
        continue;
      report.emit();
      result.hasErrors = true;
      isComplete &= report.kind != ReportKind::StepLimit &&
                    report.kind != ReportKind::Deadlock;
    }
  }
  if (versions.size() > 1 && isComplete) {
    FailureOr<bool> hasDifferences =
        compareVersions(first, second, options, *settings, arguments);
    if (failed(hasDifferences))
      return failure();
    result.hasErrors |= *hasDifferences;
  }
  if (!options.profilePath.empty())
    if (llvm::Error error =
            writeOutput(options.profilePath,
                        printProfileJSON(versions.back().execution.profile)))
      return emitUsageError(std::move(error));
  result.arguments = std::move(first.execution.arguments);
  result.printed = std::move(first.execution.printedOutput);
  return result;
}
