// A libcuda.so.1 with no GPU behind it, which NVIDIA's Python bindings load.
//
// It has two devices, whose memory is the host's. Like the real driver, it
// rejects a function outside its context, a launch beyond the limit of dynamic
// shared memory, PTX that is too new, and a process that was forked.
//
// A test observes it through `mockLaunchHook` and `mockStreamHook`. Without a
// hook, the one kernel that computes is the decoder of examples/, written again
// in C, so it agrees with the interpreter only if every argument is passed as a
// real kernel would take it.
//
// A line of the PTX such as "// mock: slow" changes what that module does.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
};
enum { kDeviceCount = 2, kDefaultShared = 48 << 10, kMaxShared = 227 << 10 };
// A stream with this handle is being captured into a graph.
static const uintptr_t kCapturingStream = 0xCA9;

typedef struct {
  int device;
  unsigned long long id;
} Context;

typedef struct {
  Context *context;
  char *code;
} Module;

typedef struct {
  Module *module;
  char *name;
  int staticShared, dynamicSharedLimit, isDecoder;
} Function;

// `sizes` has the grid, the block and the bytes of dynamic shared memory.
void (*mockLaunchHook)(const char *code, const char *name, int device,
                       const unsigned *sizes, void *stream, void **parameters);
void (*mockStreamHook)(const char *action, void *stream);
int mockLoadCount;

// Like a real context, these fail permanently after a kernel's fault.
static int fault;
static float milliseconds;
static pid_t initializingProcess;
static Context primaryContexts[kDeviceCount] = {{0, 100}, {1, 101}};
static _Thread_local Context *contextStack[8];
static _Thread_local int stackTop;
#define CURRENT_CONTEXT contextStack[stackTop]

static int checkProcess(void) {
  return initializingProcess == getpid() ? 0 : kNotInitialized;
}

static int checkContext(void) { return CURRENT_CONTEXT ? 0 : kInvalidContext; }

int cuGetProcAddress_v2(const char *name, void **function, int version,
                        uint64_t flags, int *result) {
  Dl_info library;
  dladdr((void *)checkProcess, &library);
  *function = dlsym(dlopen(library.dli_fname, RTLD_NOW), name);
  // From version 13, these two names denote functions that take a context.
  if (version >= 13000 &&
      (!strcmp(name, "cuCtxGetDevice") || !strcmp(name, "cuCtxSynchronize")))
    *function = NULL;
  return 0;
}

int cuInit(unsigned flags) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (!initializingProcess)
    initializingProcess = getpid();
  return visible && !*visible ? kNoDevice : checkProcess();
}

int cuDriverGetVersion(int *version) {
  *version = 13000;
  return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
  strncpy(name, "Mock GPU", size);
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  enum { kMajor = 75, kSharedOptIn = 97 };
  *value = attribute == kMajor ? 9 : attribute == kSharedOptIn ? kMaxShared : 0;
  return 0;
}

int cuDevicePrimaryCtxRetain(Context **context, int device) {
  if (device < 0 || device >= kDeviceCount)
    return kInvalidDevice;
  *context = &primaryContexts[device];
  return checkProcess();
}

int cuCtxSetCurrent(Context *context) {
  CURRENT_CONTEXT = context;
  return 0;
}

int cuCtxPushCurrent(Context *context) {
  contextStack[++stackTop] = context;
  return 0;
}

int cuCtxPopCurrent(Context **context) {
  *context = contextStack[stackTop--];
  return 0;
}

int cuCtxGetCurrent(Context **context) {
  *context = CURRENT_CONTEXT;
  return checkProcess();
}

int cuCtxGetId(Context *context, unsigned long long *id) {
  if (CURRENT_CONTEXT)
    *id = CURRENT_CONTEXT->id;
  return checkContext();
}

int cuCtxGetDevice(int *device) {
  if (CURRENT_CONTEXT)
    *device = CURRENT_CONTEXT->device;
  return checkContext();
}

int cuCtxSynchronize(void) { return fault; }

// The address 8 is in host memory, and those from 2^60 are on device 1.
int cuPointerGetAttribute(int *device, int attribute, uintptr_t address) {
  *device = address >= 1ull << 60;
  return address == 8 ? kInvalidValue : 0;
}

int cuModuleLoadDataEx(Module **module, const char *code, unsigned count,
                       const int *options, void **values) {
  if (strstr(code, "mock: invalid")) {
    strncpy(values[0], "line 1: no such instruction", (size_t)values[1]);
    return kInvalidPtx;
  }
  const char *version = strstr(code, ".version ");
  const char *maxVersion = getenv("MOCK_MAX_PTX_VERSION");
  if (version && maxVersion && atof(version + 9) > atof(maxVersion))
    return kUnsupportedPtxVersion;
  *module = malloc(sizeof(Module));
  **module = (Module){CURRENT_CONTEXT, strdup(code)};
  ++mockLoadCount;
  return fault ? fault : checkContext();
}

int cuModuleGetFunction(Function **function, Module *module, const char *name) {
  if (strncmp(module->code, "\177ELF", 4) && !strstr(module->code, name))
    return kNotFound;
  char directive[256];
  snprintf(directive, sizeof directive, "mock: %s has static memory", name);
  int staticShared = strstr(module->code, directive) ? 32 << 10 : 0;
  *function = malloc(sizeof(Function));
  **function = (Function){module, strdup(name), staticShared,
                          kDefaultShared - staticShared,
                          !strcmp(name, "bitpacked_decode")};
  return fault;
}

int cuFuncGetAttribute(int *value, int attribute, Function *function) {
  enum { kStaticShared = 1 };
  *value = attribute == kStaticShared ? function->staticShared
                                      : function->dynamicSharedLimit;
  return 0;
}

int cuFuncSetAttribute(Function *function, int attribute, int value) {
  enum { kDynamicSharedLimit = 8 };
  if (attribute != kDynamicSharedLimit ||
      value + function->staticShared > kMaxShared)
    return kInvalidValue;
  function->dynamicSharedLimit = value;
  return 0;
}

int cuMemAlloc(void **address, size_t size) {
  *address = malloc(size);
  return *address ? fault : kOutOfMemory;
}

int cuMemFree(void *address) {
  free(address);
  return fault;
}

static int copy(void *target, const void *source, size_t size) {
  memcpy(target, source, size);
  return fault;
}

int cuMemcpyHtoD(void *to, void *from, size_t n) { return copy(to, from, n); }
int cuMemcpyDtoH(void *to, void *from, size_t n) { return copy(to, from, n); }
int cuMemcpyDtoD(void *to, void *from, size_t n) { return copy(to, from, n); }

// A texture's handle is the sum of the fields of its linear resource.
int cuTexObjectCreate(uint64_t *handle, const uint64_t *resource,
                      const void *texture, const void *view) {
  *handle = resource[0] + resource[1] + resource[2] + resource[3];
  return fault;
}

// A tensor map holds its arguments, with those of the outermost dimension.
int cuTensorMapEncodeTiled(uint64_t *map, int type, unsigned rank,
                           uint64_t address, const uint64_t *sizes,
                           const uint64_t *strides, const unsigned *box,
                           const unsigned *elementStrides, int interleave,
                           int swizzle, int promotion, int fill) {
  uint64_t fields[16] = {type,       rank,          address, sizes[rank - 1],
                         strides[0], box[rank - 1], swizzle, fill};
  return copy(map, fields, sizeof fields);
}

static int reportStreamAction(const char *action, void *stream) {
  if (mockStreamHook)
    mockStreamHook(action, stream);
  return fault ? fault : checkContext();
}

int cuStreamWaitEvent(void *stream, float *event, unsigned flags) {
  return reportStreamAction("wait", stream);
}

int cuStreamSynchronize(void *stream) {
  return reportStreamAction("synchronize", stream);
}

int cuStreamIsCapturing(uintptr_t stream, int *status) {
  *status = stream == kCapturingStream;
  return 0;
}

int cuEventCreate(float **event, unsigned flags) {
  *event = malloc(sizeof(float));
  return fault;
}

int cuEventRecord(float *event, void *stream) {
  *event = milliseconds;
  return reportStreamAction("record", stream);
}

int cuEventElapsedTime(float *elapsed, float *start, float *end) {
  *elapsed = *end - *start;
  return fault;
}

int cuEventDestroy(float *event) { return cuMemFree(event); }

static int runDecoder(const char *ptx, unsigned blocks, unsigned threads,
                      void **parameters) {
  while (strstr(ptx, "mock: hang"))
    pause();
  if (strstr(ptx, "mock: fault"))
    fault = kIllegalAddress;
  milliseconds += strstr(ptx, "mock: slow") ? 0.75f : 0.25f;

  // A memref is two addresses, an offset, a size and a stride.
#define PARAMETER(type, number) (*(type *)parameters[number])
  const uint32_t *words = PARAMETER(uint32_t *, 1) + PARAMETER(int64_t, 2);
  uint64_t width = PARAMETER(uint32_t, 5), base = PARAMETER(uint64_t, 6);
  uint64_t first = PARAMETER(uint64_t, 7), bitmap = PARAMETER(uint64_t, 8);
  uint64_t *values = PARAMETER(uint64_t *, 10), rows = PARAMETER(uint64_t, 12);
  uint8_t *matches = PARAMETER(uint8_t *, 15);
  int truncates = !!strstr(ptx, "mock: truncate");
  for (uint64_t row = 0; row < rows && row < blocks * threads; ++row) {
    uint64_t word = row * width / 32;
    if (word + 1 >= PARAMETER(uint64_t, 3)) {
      fault = kIllegalAddress;
      return fault;
    }
    uint64_t pair = words[word] | (uint64_t)words[word + 1] << 32;
    uint64_t value = base + (pair >> row * width % 32 & ((1ull << width) - 1));
    values[row * PARAMETER(uint64_t, 13)] = value;
    uint64_t distance = value - first;
    if (truncates)
      distance = (uint32_t)distance;
    matches[row] = distance < 64 && (bitmap >> distance & 1);
  }
  if (strstr(ptx, "mock: lose the last row of a large grid") && blocks > 16)
    values[rows - 1] = 0;
  return 0;
}

int cuLaunchKernel(Function *function, unsigned blocks, unsigned blocksY,
                   unsigned blocksZ, unsigned threads, unsigned threadsY,
                   unsigned threadsZ, unsigned shared, void *stream,
                   void **parameters, void **extra) {
  Module *module = function->module;
  if (module->context != CURRENT_CONTEXT)
    return kInvalidHandle;
  if (!blocks || !blocksY || !blocksZ || shared > function->dynamicSharedLimit)
    return kInvalidValue;
  unsigned sizes[] = {blocks,   blocksY,  blocksZ, threads,
                      threadsY, threadsZ, shared};
  if (mockLaunchHook)
    mockLaunchHook(module->code, function->name, module->context->device, sizes,
                   stream, parameters);
  else if (function->isDecoder)
    return runDecoder(module->code, blocks, threads, parameters);
  return 0;
}
