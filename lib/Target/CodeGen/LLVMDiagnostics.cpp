//===- LLVMDiagnostics.cpp - Source locations for LLVM's errors -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM's passes keep an instruction's debug location, but only a function with
// debug information has any. Adding it always would slow every compile and
// change the output. So a compile that fails without it is repeated with a line
// table in which line N stands for the location of the Nth op:
//
//   %0 = llvm.frem %a, %b : f32 loc("kernel.mlir":7:3)
//     becomes
//   %0 = frem float %a, %b, !dbg !DILocation(line: 12)

#include "LLVMDiagnostics.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct LLVMDiagnosticRecord {
  std::string message;
  bool isError;
  /// Whether the diagnostic names an instruction or a function.
  bool hasSubject = false;
  std::string file = {};
  unsigned line = 0, column = 0;
};

struct LLVMDiagnosticRecorder : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override;
  SmallVector<LLVMDiagnosticRecord, 0> records;
};
} // namespace

/// Returns the debug location of `instruction`, or else that of the next
/// instruction in its block that has a line, or else that of its function.
static llvm::DiagnosticLocation
findDiagnosticLocation(const llvm::Instruction &instruction) {
  for (const llvm::Instruction *next = &instruction; next;
       next = next->getNextNode())
    if (next->getDebugLoc() && next->getDebugLoc().getLine())
      return next->getDebugLoc();
  return instruction.getFunction()->getSubprogram();
}

bool LLVMDiagnosticRecorder::handleDiagnostics(
    const llvm::DiagnosticInfo &info) {
  if (info.getSeverity() > llvm::DS_Warning)
    return true;
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info.print(printer);
  StringRef message = StringRef(text).rtrim();

  std::optional<llvm::DiagnosticLocation> location;
  auto *generic = dyn_cast<llvm::DiagnosticInfoGeneric>(&info);
  if (generic && generic->getInstruction())
    location = findDiagnosticLocation(*generic->getInstruction());
  if (auto *unsupported = dyn_cast<llvm::DiagnosticInfoUnsupported>(&info)) {
    location = unsupported->isLocationAvailable()
                   ? unsupported->getLocation()
                   : unsupported->getFunction().getSubprogram();
    message.consume_front(unsupported->getLocationStr() + ": ");
  }
  message.consume_front("<unknown>:0:0: ");

  LLVMDiagnosticRecord record{message.str(),
                              info.getSeverity() == llvm::DS_Error,
                              location.has_value()};
  if (location && location->isValid()) {
    record.file = location->getRelativePath();
    record.line = location->getLine();
    record.column = location->getColumn();
  }
  records.push_back(std::move(record));
  return true;
}

/// The name of the file that `addLineTable` refers to.
static constexpr StringLiteral lineTableFileName = "<op index>";

/// Gives each op in a function of `module` a line of its own. Returns the
/// previous locations, indexed by line.
static SmallVector<Location, 0> addLineTable(Operation *module) {
  MLIRContext *context = module->getContext();
  auto createId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  auto file = LLVM::DIFileAttr::get(context, lineTableFileName, "");
  auto unit = LLVM::DICompileUnitAttr::get(
      createId(), llvm::dwarf::DW_LANG_C, file, StringAttr::get(context),
      /*isOptimized=*/true, LLVM::DIEmissionKind::LineTablesOnly);
  auto type = LLVM::DISubroutineTypeAttr::get(context, {});

  SmallVector<Location, 0> locations = {module->getLoc()};
  module->walk([&](LLVM::LLVMFuncOp function) {
    if (function.isExternal() ||
        function.getLoc()
            ->findInstanceOf<FusedLocWith<LLVM::DISubprogramAttr>>())
      return;
    Location fallback = function.getLoc()->findInstanceOf<FileLineColLoc>()
                            ? function.getLoc()
                            : module->getLoc();
    function->walk([&](Operation *op) {
      bool isKnown = op->getLoc()->findInstanceOf<FileLineColLoc>() != nullptr;
      locations.push_back(isKnown ? op->getLoc() : fallback);
      op->setLoc(FileLineColLoc::get(file.getName(), locations.size() - 1, 1));
    });
    // The walk is in post-order, so the function has the last line.
    unsigned line = locations.size() - 1;
    auto subprogram = LLVM::DISubprogramAttr::get(
        context, createId(), unit, file, function.getNameAttr(),
        function.getNameAttr(), file, line, line,
        LLVM::DISubprogramFlags::Definition, type, {}, {});
    function->setLoc(FusedLoc::get(context, {function.getLoc()}, subprogram));
  });
  return locations;
}

LogicalResult
gpusafe::runWithLLVMDiagnostics(Operation *module, llvm::LLVMContext &context,
                                function_ref<LogicalResult()> compile) {
  auto installRecorder = [&]() -> SmallVector<LLVMDiagnosticRecord, 0> & {
    auto recorder = std::make_unique<LLVMDiagnosticRecorder>();
    auto &records = recorder->records;
    context.setDiagnosticHandler(std::move(recorder));
    return records;
  };
  auto *recorded = &installRecorder();
  LogicalResult result = compile();
  SmallVector<LLVMDiagnosticRecord, 0> records = std::move(*recorded);

  auto lacksLocation = [](const LLVMDiagnosticRecord &record) {
    return record.isError && record.hasSubject && !record.line;
  };
  SmallVector<Location, 0> locations;
  if (llvm::any_of(records, lacksLocation)) {
    locations = addLineTable(module);
    recorded = &installRecorder();
    (void)compile();
    if (llvm::any_of(*recorded, std::mem_fn(&LLVMDiagnosticRecord::isError)))
      records = std::move(*recorded);
  }

  // Unrolling and inlining repeat an instruction, and so its diagnostic.
  DenseSet<std::pair<Location, StringRef>> reported;
  for (const LLVMDiagnosticRecord &record : records) {
    Location loc = module->getLoc();
    if (record.file == lineTableFileName && record.line < locations.size())
      loc = locations[record.line];
    else if (record.line)
      loc = FileLineColLoc::get(module->getContext(), record.file, record.line,
                                record.column);
    if (!reported.insert({loc, record.message}).second)
      continue;
    if (record.isError)
      result = emitError(loc, record.message);
    else
      emitWarning(loc, record.message);
  }
  return result;
}
