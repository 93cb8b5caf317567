//===- Job.h - Compile, optimize, check and run in C ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A job holds a source, options and arguments, and the results of its last
// execution. It copies its inputs, and owns what it returns until it is
// executed again or destroyed. It has an MLIR context of its own, so different
// jobs may execute on different threads.

#ifndef GPUSAFE_C_JOB_H
#define GPUSAFE_C_JOB_H

#include "mlir-c/Diagnostics.h"
#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct GpuSafeJob {
  void *ptr;
} GpuSafeJob;

typedef enum GpuSafeAction {
  /// The output is code, as the option `emit` says.
  GpuSafeActionCompile,
  /// The output is MLIR text with only upstream's and the host's dialects.
  GpuSafeActionOptimize,
  /// The output is the checker's JSON. Each finding is also a diagnostic.
  GpuSafeActionCheck,
  /// The output is what the kernel printed.
  GpuSafeActionRun
} GpuSafeAction;

/// The first three are the exit statuses of the `gpusafe` command.
typedef enum GpuSafeStatus {
  GpuSafeStatusSuccess,
  GpuSafeStatusKernelError,
  GpuSafeStatusBadInput,
  /// LLVM had a fatal error or crashed, and the option `recover` was set.
  GpuSafeStatusFatalError,
  /// `gpusafeJobCancel` ended a run.
  GpuSafeStatusCancelled
} GpuSafeStatus;

/// The syntax of an option's value.
typedef enum GpuSafeOptionKind {
  /// "true" or "false".
  GpuSafeOptionKindFlag,
  GpuSafeOptionKindInteger,
  GpuSafeOptionKindFloat,
  GpuSafeOptionKindString,
  /// One to three comma-separated positive integers.
  GpuSafeOptionKindDimensions,
  /// One of the option's choices.
  GpuSafeOptionKindChoice,
  /// Any number of the option's choices, separated by commas.
  GpuSafeOptionKindChoiceList,
  /// The path of a file.
  GpuSafeOptionKindPath
} GpuSafeOptionKind;

/// Its strings have static storage duration.
typedef struct GpuSafeOption {
  MlirStringRef name, help;
  GpuSafeOptionKind kind;
  intptr_t numChoices;
} GpuSafeOption;

/// These enumerate the options of `action`, apart from `recover`.
MLIR_CAPI_EXPORTED intptr_t gpusafeActionGetNumOptions(GpuSafeAction action);
MLIR_CAPI_EXPORTED GpuSafeOption gpusafeActionGetOption(GpuSafeAction action,
                                                        intptr_t index);
MLIR_CAPI_EXPORTED MlirStringRef gpusafeActionGetOptionChoice(
    GpuSafeAction action, intptr_t optionIndex, intptr_t choiceIndex);

/// An empty file, or a line or column of 0, is unknown.
typedef struct GpuSafeDiagnostic {
  MlirDiagnosticSeverity severity;
  MlirStringRef file;
  unsigned line, column;
  MlirStringRef message;
} GpuSafeDiagnostic;

/// `source` is MLIR text or bytecode, LLVM text or bitcode, or PTX. `name` is
/// its file name in diagnostics. The caller owns the job.
MLIR_CAPI_EXPORTED GpuSafeJob gpusafeJobCreate(MlirStringRef source,
                                               MlirStringRef name);
/// Creates a job whose source is a snapshot of `op`.
MLIR_CAPI_EXPORTED GpuSafeJob gpusafeJobCreateFromOperation(MlirOperation op);
MLIR_CAPI_EXPORTED void gpusafeJobDestroy(GpuSafeJob job);

/// Replaces the source, and keeps the options and arguments.
MLIR_CAPI_EXPORTED void
gpusafeJobSetSource(GpuSafeJob job, MlirStringRef source, MlirStringRef name);
/// `gpusafeActionGetOption` lists the options. An invalid name, value or
/// argument makes the job fail when it is executed.
MLIR_CAPI_EXPORTED void gpusafeJobSetOption(GpuSafeJob job, MlirStringRef name,
                                            MlirStringRef value);
/// Makes a run compare its kernel with the version in `source`.
MLIR_CAPI_EXPORTED void gpusafeJobSetOtherVersion(GpuSafeJob job,
                                                  MlirStringRef source,
                                                  MlirStringRef name);

/// Each adds an argument for a run.
MLIR_CAPI_EXPORTED void gpusafeJobAddInteger(GpuSafeJob job, int64_t value);
/// `words` is in two's complement, with the least significant word first.
MLIR_CAPI_EXPORTED void gpusafeJobAddWideInteger(GpuSafeJob job,
                                                 intptr_t numWords,
                                                 const uint64_t *words);
MLIR_CAPI_EXPORTED void gpusafeJobAddFloat(GpuSafeJob job, double value);
/// `type` is NumPy's kind and size in bytes, such as "f4". `data` is row-major.
MLIR_CAPI_EXPORTED void gpusafeJobAddArray(GpuSafeJob job, MlirStringRef type,
                                           intptr_t rank, const int64_t *shape,
                                           const void *data);
/// Makes the array that was added last a table of buffers, one for each of its
/// rows. Only a pointer parameter needs this: a memref's type identifies a
/// table.
MLIR_CAPI_EXPORTED void gpusafeJobMarkTable(GpuSafeJob job);
/// Makes the array that was added last the tensor of a tensor map.
/// `parameters` is a list such as "box=64x32,swizzle=128".
MLIR_CAPI_EXPORTED void gpusafeJobMarkTensorMap(GpuSafeJob job,
                                                MlirStringRef parameters);

MLIR_CAPI_EXPORTED GpuSafeStatus gpusafeJobExecute(GpuSafeJob job,
                                                   GpuSafeAction action);
/// Ends the job's current run, or its next one if it is not executing. Any
/// thread may call this function. The other actions are not interrupted.
MLIR_CAPI_EXPORTED void gpusafeJobCancel(GpuSafeJob job);

MLIR_CAPI_EXPORTED MlirStringRef gpusafeJobGetOutput(GpuSafeJob job);
/// Returns the bytes of argument `index` after a run; empty for a scalar.
MLIR_CAPI_EXPORTED MlirStringRef gpusafeJobGetArray(GpuSafeJob job,
                                                    intptr_t index);
/// These enumerate the results of a host function, each as a .npy file.
MLIR_CAPI_EXPORTED intptr_t gpusafeJobGetNumResults(GpuSafeJob job);
MLIR_CAPI_EXPORTED MlirStringRef gpusafeJobGetResult(GpuSafeJob job,
                                                     intptr_t index);
/// Returns all the diagnostics, as the command prints them.
MLIR_CAPI_EXPORTED MlirStringRef gpusafeJobGetMessages(GpuSafeJob job);
/// A note follows the diagnostic that it belongs to.
MLIR_CAPI_EXPORTED intptr_t gpusafeJobGetNumDiagnostics(GpuSafeJob job);
MLIR_CAPI_EXPORTED GpuSafeDiagnostic gpusafeJobGetDiagnostic(GpuSafeJob job,
                                                             intptr_t index);

#ifdef __cplusplus
}
#endif

#endif // GPUSAFE_C_JOB_H
