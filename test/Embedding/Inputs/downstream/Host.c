//===- Host.c - A host that uses only the C API ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe-c/Dialect.h"
#include "GpuSafe-c/Job.h"

#include "mlir-c/Pass.h"

#include <stdio.h>

#define TEXT mlirStringRefCreateFromCString

static const char *const kernel =
    "func.func @shift(%x: memref<4xi32>, %n: i64) attributes {gpu.kernel} {\n"
    "  %t = gpu.thread_id x\n"
    "  %v = memref.load %x[%t] : memref<4xi32>\n"
    "  %s = gpusafe.shli %v, %n : i32, i64\n"
    "  memref.store %s, %x[%t] : memref<4xi32>\n"
    "  %b = gpu.block_id x\n"
    "  return\n"
    "}\n";
static const char *const divergentKernel =
    "func.func @half() attributes {gpu.kernel} {\n"
    "  %t = gpu.thread_id x\n"
    "  %odd = arith.index_cast %t : index to i1\n"
    "  scf.if %odd { gpu.barrier }\n"
    "  return\n"
    "}\n";

static void printString(MlirStringRef text, void *unused) {
  fwrite(text.data, 1, text.length, stdout);
}

static void executeJob(const char *title, GpuSafeJob job,
                       GpuSafeAction action) {
  printf("%s: status %d\n", title, gpusafeJobExecute(job, action));
  for (intptr_t i = 0; i < gpusafeJobGetNumDiagnostics(job); ++i) {
    GpuSafeDiagnostic diagnostic = gpusafeJobGetDiagnostic(job, i);
    printf("%s at line %u of %.*s: %.*s\n",
           diagnostic.severity == MlirDiagnosticError ? "error" : "note",
           diagnostic.line, (int)diagnostic.file.length, diagnostic.file.data,
           (int)diagnostic.message.length, diagnostic.message.data);
  }
  printString(gpusafeJobGetOutput(job), NULL);
}

static MlirWalkResult printUniformity(MlirOperation op, void *analysis) {
  if (mlirOperationGetNumResults(op)) {
    printString(mlirIdentifierStr(mlirOperationGetName(op)), NULL);
    printf(" has level %d\n",
           gpusafeUniformityAnalysisGet(*(GpuSafeUniformityAnalysis *)analysis,
                                        mlirOperationGetResult(op, 0)));
  }
  return MlirWalkResultAdvance;
}

static void testModuleInput(MlirContext context, MlirOperation op) {
  GpuSafeUniformityAnalysis analysis = gpusafeUniformityAnalysisCreate(op);
  mlirOperationWalk(op, printUniformity, &analysis, MlirWalkPreOrder);
  gpusafeUniformityAnalysisDestroy(analysis);

  GpuSafeJob job = gpusafeJobCreateFromOperation(op);
  executeJob("no target", job, GpuSafeActionCompile);
  gpusafeJobSetOption(job, TEXT("target"), TEXT("gfx942"));
  executeJob("compile", job, GpuSafeActionCompile);
  executeJob("optimize", job, GpuSafeActionOptimize);
  gpusafeJobSetOption(job, TEXT("fold-tails"), TEXT("false"));
  gpusafeJobSetOption(job, TEXT("threads"), TEXT("1"));
  gpusafeJobSetOption(job, TEXT("remarks"), TEXT("true"));
  printf("more options: status %d\n",
         gpusafeJobExecute(job, GpuSafeActionCompile));
  for (intptr_t i = 0; i < gpusafeActionGetNumOptions(GpuSafeActionCheck);
       ++i) {
    printString(gpusafeActionGetOption(GpuSafeActionCheck, i).name, NULL);
    printf(" is an option of check\n");
  }
  gpusafeJobSetOption(job, TEXT("colour"), TEXT("red"));
  executeJob("unknown option", job, GpuSafeActionCompile);
  gpusafeJobDestroy(job);

  MlirPassManager passes = mlirPassManagerCreate(context);
  mlirOpPassManagerAddPipeline(mlirPassManagerGetAsOpPassManager(passes),
                               TEXT("gpusafe-lower-to-nvvm{chip=sm_90}"),
                               printString, NULL);
  printf("pipeline: %d\n",
         mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(passes, op)));
  mlirOperationPrint(op, printString, NULL);
  mlirPassManagerDestroy(passes);
}

static void testTextInput(void) {
  GpuSafeJob job = gpusafeJobCreate(TEXT(divergentKernel), TEXT("half.mlir"));
  executeJob("check", job, GpuSafeActionCheck);

  const int32_t input[] = {1, 2, 3, 4};
  const int64_t shape[] = {4};
  gpusafeJobSetSource(job, TEXT(kernel), TEXT("shift.mlir"));
  gpusafeJobSetOption(job, TEXT("grid"), TEXT("1"));
  gpusafeJobSetOption(job, TEXT("block"), TEXT("4"));
  gpusafeJobAddArray(job, TEXT("i4"), 1, shape, input);
  gpusafeJobAddInteger(job, 4);
  executeJob("run", job, GpuSafeActionRun);
  const int32_t *output = (const int32_t *)gpusafeJobGetArray(job, 0).data;
  printf("%d %d %d %d\n", output[0], output[1], output[2], output[3]);
  gpusafeJobDestroy(job);
}

int main(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  gpusafeRegisterEverything(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  printString(mlirDialectHandleGetNamespace(mlirGetDialectHandle__gpusafe__()),
              NULL);
  printf(" is registered\n");
  MlirModule module = mlirModuleCreateParse(context, TEXT(kernel));
  testModuleInput(context, mlirModuleGetOperation(module));
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
  testTextInput();
  return 0;
}
