//===- Toolkit.cpp - Finds and runs the vendors' files and tools ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Toolkit.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <cstdlib>
#include <dlfcn.h>

using namespace mlir;
using namespace mlir::gpusafe;
namespace fs = llvm::sys::fs;
namespace paths = llvm::sys::path;

constexpr Toolkit gpusafe::cudaToolkit = {
    .vendorName = "NVIDIA",
    .variablePrefix = "CUDA",
    .programName = "ptxas",
    .wheelDirectory = "nvidia/cu13",
    .bundledDirectory = "cuda",
    .systemDirectory = "/usr/local/cuda",
    .installationHint = "install the CUDA toolkit or NVIDIA's nvidia-cuda-nvcc "
                        "wheel, and set CUDA_HOME to its directory"};

constexpr Toolkit gpusafe::rocmToolkit = {
    .vendorName = "AMD",
    .variablePrefix = "ROCM",
    .programName = "",
    .wheelDirectory = "",
    .bundledDirectory = "rocm",
    .systemDirectory = "/opt/rocm",
    .installationHint = "install ROCm or rocm-device-libs, and set ROCM_PATH "
                        "to the directory that contains amdgcn/"};

/// Returns the parent of the directory that contains `file`, after resolving
/// links, or "" if `file` does not exist.
static std::string getInstallPrefix(StringRef file) {
  SmallString<128> realPath;
  if (fs::real_path(file, realPath))
    return {};
  return paths::parent_path(paths::parent_path(realPath)).str();
}

/// Returns the root of `toolkit` among the installed Python packages, or "". In
/// GpuSafe's own package, this code is in gpusafe/_mlir_libs.
static std::string findWheelRoot(const Toolkit &toolkit) {
  Dl_info library = {};
  if (toolkit.wheelDirectory.empty() ||
      !dladdr(reinterpret_cast<void *>(&getInstallPrefix), &library))
    return {};
  std::string package = getInstallPrefix(library.dli_fname);
  std::string root =
      (paths::parent_path(package) + "/" + toolkit.wheelDirectory).str();
  return fs::is_directory(root) ? root : "";
}

/// Returns the directories to search, in order. An environment variable
/// disables the default directories, so that a wrong value is reported.
static SmallVector<std::string> getToolkitRoots(const Toolkit &toolkit) {
  SmallVector<std::string> roots;
  for (StringRef suffix : {"_HOME", "_PATH", "_ROOT"}) {
    std::optional<std::string> value =
        llvm::sys::Process::GetEnv((toolkit.variablePrefix + suffix).str());
    if (value && !value->empty())
      roots.push_back(*value);
  }
  bool hasVariable = !roots.empty();
  if (!toolkit.programName.empty())
    if (auto program = llvm::sys::findProgramByName(toolkit.programName))
      roots.push_back(getInstallPrefix(*program));
  if (hasVariable)
    return roots;
  if (std::string wheelRoot = findWheelRoot(toolkit); !wheelRoot.empty())
    roots.push_back(wheelRoot);
  std::string executable = fs::getMainExecutable(nullptr, nullptr);
  roots.push_back(
      (getInstallPrefix(executable) + "/" + toolkit.bundledDirectory).str());
  roots.push_back(toolkit.systemDirectory.str());
  return roots;
}

std::string Toolkit::findFile(StringRef relativePath) const {
  for (const std::string &root : getToolkitRoots(*this)) {
    std::string path = (root + "/" + relativePath).str();
    if (fs::is_regular_file(path))
      return path;
  }
  return {};
}

std::string Toolkit::describeMissingFile(StringRef relativePath) const {
  return (relativePath + " was not found under " +
          llvm::join(getToolkitRoots(*this), " or ") + "; " + installationHint)
      .str();
}

// WORKAROUND(support-percent-in-path, unreported): LLVM's functions for unique
// files replace every % of the path, including those of the directory.
ToolInvocation::ToolInvocation(Location loc) : loc(loc) {
  SmallString<128> pathTemplate;
  paths::system_temp_directory(/*erasedOnReboot=*/true, pathTemplate);
  paths::append(pathTemplate, "gpusafe-XXXXXX");
  // The tool could parse a relative path as an option.
  error = fs::make_absolute(pathTemplate);
  if (error)
    return;
  std::string directory(pathTemplate);
  if (mkdtemp(directory.data()))
    temporaryDirectory = directory;
  else
    error = llvm::errnoAsErrorCode();
}

ToolInvocation::~ToolInvocation() {
  if (!temporaryDirectory.empty())
    std::ignore = fs::remove_directories(temporaryDirectory);
}

std::string ToolInvocation::getPath(StringRef name) const {
  return (temporaryDirectory + "/" + name).str();
}

std::string ToolInvocation::addInput(StringRef name, StringRef bytes) {
  std::string path = getPath(name);
  if (error)
    return path;
  llvm::raw_fd_ostream file(path, error);
  if (error)
    return path;
  file << bytes;
  file.close();
  error = file.error();
  file.clear_error();
  return path;
}

FailureOr<std::string> ToolInvocation::run(ArrayRef<std::string> command,
                                           bool capturesOutput) {
  assert(!command.empty() && "expected the path of a program");
  StringRef name = paths::filename(command.front());
  if (error)
    return emitError(loc, "cannot write a temporary file for ")
           << name << ": " << error.message();
  GPUSAFE_DEBUG("codegen") << "running " << llvm::join(command, " ");
  std::string logPath = getPath("log");
  std::string outputPath = getOutputPath();
  std::string errorMessage;
  int status = llvm::sys::ExecuteAndWait(
      command.front(), SmallVector<StringRef>(command), /*Env=*/std::nullopt,
      {StringRef(), capturesOutput ? outputPath : logPath, logPath},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &errorMessage);
  auto output = llvm::MemoryBuffer::getFile(outputPath);
  if (status == 0 && output)
    return (*output)->getBuffer().str();
  auto log = llvm::MemoryBuffer::getFile(logPath);
  return emitError(loc) << name << " failed: " << errorMessage
                        << (log ? (*log)->getBuffer().rtrim() : "");
}
