//===- SavedLaunch.cpp - One launch as files and a command ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SavedLaunch.h"
#include "../Generator/KernelGenerator.h"
#include "GpuSafe/Interpreter/Npy.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::formatv;

llvm::Error judge::saveInvocation(const KernelInvocation &invocation,
                                  StringRef directory) {
  if (std::error_code error = llvm::sys::fs::create_directories(directory))
    return llvm::createFileError(directory, error);
  auto writeFile = [&](StringRef name, StringRef bytes) {
    return writeOutput((directory + "/" + name).str(), bytes);
  };
  std::string command =
      formatv("gpusafe run {0} --target {1} --against-compiled",
              invocation.getFileName(), getTarget(invocation.kernel.seed).chip);
  if (!invocation.isProgram)
    command += formatv(" --grid {0:$[,]} --block {1:$[,]}",
                       llvm::iterator_range(invocation.launch.grid),
                       llvm::iterator_range(invocation.launch.block));
  command += " \"$@\"";
  for (auto [index, argument] : llvm::enumerate(invocation.getArguments())) {
    if (const auto *integer = std::get_if<int64_t>(&argument)) {
      command += formatv(" {0}", *integer);
    } else if (const auto *real = std::get_if<double>(&argument)) {
      command += formatv(" {0:F}", *real);
    } else {
      std::string name = formatv("arg{0}.npy", index);
      if (llvm::Error error =
              writeFile(name, printNpy(std::get<interpreter::Array>(argument))))
        return error;
      command += " " + name;
    }
  }
  if (llvm::Error error =
          writeFile(invocation.getFileName(), invocation.getSource()))
    return error;
  return writeFile("run.sh", "cd \"$(dirname \"$0\")\" &&\n" + command + "\n");
}
