//===- Command.cpp - The base class of the subcommands --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Command.h"
#include "GpuSafe/Support/CrashRecovery.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/StringSaver.h"

using namespace mlir;
using namespace mlir::gpusafe;
namespace cl = llvm::cl;

namespace {
/// An index into `OptionParser::choices`. `cl` lists the values of an option in
/// `--help` only if its type is an enumeration.
enum class ChoiceIndex : size_t {};
} // namespace

Command::Command(StringRef name, StringRef description, OptionScope scope)
    : SubCommand(name, description), scope(scope) {
  for (const OptionInfo *info : getOptions(scope)) {
    if (info->parser.kind == OptionKind::Flag)
      tableOptions.push_back(createFlag(*info));
    else if (!info->parser.choices.empty())
      tableOptions.push_back(createChoiceOption(*info));
    else
      tableOptions.push_back(createTextOption(*info));
    cl::Option &option = *tableOptions.back().option;
    if (info->isRequired)
      option.setNumOccurrencesFlag(cl::Required);
    if (info->isHidden)
      option.setHiddenFlag(cl::Hidden);
  }
}

/// A flag that is on by default is spelled `--no-NAME`.
Command::TableOption Command::createFlag(const OptionInfo &info) {
  StringRef name = info.name;
  StringRef help = info.help;
  bool isNegated = info.parser.isOnByDefault;
  if (isNegated) {
    llvm::StringSaver saver(allocator);
    name = saver.save("no-" + name);
    help = saver.save("Do not " + Twine(llvm::toLower(help.front())) +
                      help.drop_front());
  }
  auto flag =
      std::make_shared<Option<cl::opt<bool>>>(*this, name, cl::desc(help));
  auto getText = [=] {
    return llvm::toStringRef(flag->getValue() != isNegated).str();
  };
  return {&info, flag, getText};
}

/// A list accumulates over repeated options. Otherwise the last value wins.
Command::TableOption Command::createChoiceOption(const OptionInfo &info) {
  auto list = std::make_shared<Option<cl::list<ChoiceIndex>>>(
      *this, info.name, cl::desc(info.help));
  ArrayRef<OptionChoice> choices = info.parser.choices;
  for (auto [index, choice] : llvm::enumerate(choices))
    list->getParser().addLiteralOption(choice.name, ChoiceIndex(index),
                                       choice.help);
  bool isList = info.parser.kind == OptionKind::ChoiceList;
  if (isList)
    list->setMiscFlag(cl::CommaSeparated);
  auto getText = [=] {
    SmallVector<StringRef> names;
    for (ChoiceIndex index : *list)
      names.push_back(choices[size_t(index)].name);
    return isList ? llvm::join(names, ",") : names.back().str();
  };
  return {&info, list, getText};
}

Command::TableOption Command::createTextOption(const OptionInfo &info) {
  if (info.isRepeatable) {
    auto list = std::make_shared<Option<cl::list<std::string>>>(
        *this, info.name, cl::value_desc(info.valueName), cl::desc(info.help));
    return {&info, list,
            [=] { return llvm::join(*list, repeatedValueSeparator); }};
  }
  bool hasPrefix = !info.commandLinePrefix.empty();
  auto option = std::make_shared<Option<cl::opt<std::string>>>(
      *this, hasPrefix ? info.commandLinePrefix : info.name,
      hasPrefix ? cl::Prefix : cl::NormalFormatting,
      cl::value_desc(info.valueName), cl::desc(info.help));
  return {&info, option, [=] { return option->getValue(); }};
}

cl::OptionCategory &Command::getCategory() {
  static cl::OptionCategory category("GpuSafe options");
  return category;
}

int Command::parseAndRun() {
  OptionValues values;
  for (const auto &[info, option, getText] : tableOptions)
    if (option->getNumOccurrences())
      values[info->name.str()] = getText();
  llvm::Expected<DriverOptions> options =
      parseOptions(scope, values, /*isCommandLine=*/true);
  if (!options)
    return reportCommandError(options.takeError());
  return run(*options);
}

llvm::Error InputFile::open(StringRef path) {
  auto buffer = readInput(path);
  if (!buffer)
    return buffer.takeError();
  sources->AddNewSourceBuffer(std::move(*buffer), llvm::SMLoc());
  installCrashHandlers(path);
  return llvm::Error::success();
}

int gpusafe::reportCommandError(llvm::Error error) {
  return reportError("gpusafe", std::move(error));
}
