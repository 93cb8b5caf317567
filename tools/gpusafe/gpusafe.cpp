//===- gpusafe.cpp - The gpusafe command ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "../Main.h"
#include "Command.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/InitLLVM.h"

using namespace mlir;
using namespace mlir::gpusafe;
namespace cl = llvm::cl;

int gpusafeMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("This is a bug in GpuSafe. Please report it, with "
                        "the command and its input.\n");
  Command *commands[] = {&getCheckCommand(), &getCompileCommand(),
                         &getRunCommand()};
  for (cl::SubCommand *command : cl::getRegisteredSubcommands())
    cl::HideUnrelatedOptions(Command::getCategory(), *command);
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "GpuSafe " GPUSAFE_VERSION ", on LLVM " LLVM_VERSION_STRING "\n";
  });
  if (!cl::ParseCommandLineOptions(argc, argv, "Safe GPU code from MLIR\n",
                                   &llvm::errs()))
    return badInputStatus;
  for (Command *command : commands)
    if (*command)
      return command->parseAndRun();
  return reportCommandError(llvm::createStringError(
      "a command is needed, such as: gpusafe compile FILE --target sm_90"));
}
