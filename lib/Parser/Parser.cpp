//===- Parser.cpp - Parses MLIR, LLVM IR or PTX into a module -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream's parsers trust their input: they recurse without a limit, and the
// binary readers crash or hang on corrupt data. Each input therefore goes
// through format detection and a nesting check on its bytes, is parsed under a
// timeout and a crash message, and has its IR's nesting checked before it is
// verified.

#include "GpuSafe/Parser/Parser.h"
#include "AffineSyntax.h"
#include "GpuSafe/PTX/Import.h"
#include "GpuSafe/Parser/InputValidation.h"
#include "GpuSafe/Support/CrashRecovery.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Support/Files.h"
#include "GpuSafe/Target/SPIRV/PromoteHandles.h"
#include "NestingLimits.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
enum class InputFormat { MLIRText, Bytecode, LLVMText, Bitcode, PTX };
} // namespace

static StringRef getInputFormatName(InputFormat format) {
  switch (format) {
  case InputFormat::MLIRText:
    return "MLIR text";
  case InputFormat::Bytecode:
    return "MLIR bytecode";
  case InputFormat::LLVMText:
    return "LLVM text";
  case InputFormat::Bitcode:
    return "LLVM bitcode";
  case InputFormat::PTX:
    return "PTX";
  }
  llvm_unreachable("invalid InputFormat");
}

// Neither binary reader validates all its input, so corrupt data can crash it.
static constexpr StringLiteral invalidBytecodeMessage =
    "cannot read this MLIR bytecode, which is corrupt or from a newer MLIR";
static constexpr StringLiteral invalidBitcodeMessage =
    "cannot read this LLVM bitcode, which is corrupt or from a newer LLVM";

static constexpr StringLiteral ptxInputMessage =
    "this is PTX, which only `gpusafe run` and `gpusafe check` read; expected "
    "MLIR or LLVM IR";

static constexpr StringLiteral importCrashMessage =
    "GpuSafe crashed while importing this LLVM IR, which LLVM's verifier "
    "accepts; please report that";

/// Decides by the extension of `name`, or else by the first line of `text`.
static bool isLLVMText(StringRef name, StringRef text) {
  StringRef extension = llvm::sys::path::extension(name);
  if (extension == ".ll" || extension == ".mlir")
    return extension == ".ll";
  static const llvm::Regex firstLinePattern(
      "^([;@$]|(source_filename|target|define|declare|attributes|module asm)"
      "[[:space:]]|%[^=]*= *type |![^=]*= *(distinct )?![{A-Z])");
  return firstLinePattern.match(text.ltrim().take_front(256));
}

static bool isSourceCode(StringRef name, StringRef text) {
  auto startsLine = [&](StringRef marker) {
    return text.starts_with(marker.drop_front()) || text.contains(marker);
  };
  StringRef extension = llvm::sys::path::extension(name);
  return llvm::is_contained(
             {".c", ".cc", ".cl", ".cpp", ".cu", ".cuh", ".hip", ".hlsl"},
             extension) ||
         llvm::any_of(ArrayRef<StringRef>{"\n#include <", "\n#include \"",
                                          "\n__global__ "},
                      startsLine);
}

static FileLineColLoc getFileLocation(llvm::MemoryBufferRef buffer,
                                      MLIRContext &context) {
  return FileLineColLoc::get(&context, buffer.getBufferIdentifier(), 0, 0);
}

/// Returns the format of `buffer`, or fails if it is not IR or exceeds a limit
/// that can be checked before parsing.
static FailureOr<InputFormat> detectInputFormat(llvm::MemoryBufferRef buffer,
                                                FileLineColLoc fileLoc) {
  StringRef name = buffer.getBufferIdentifier(), text = buffer.getBuffer();
  if (text.size() > maxSourceBytes)
    return emitError(fileLoc, "the input is larger than ")
           << (maxSourceBytes >> 30) << " GiB, which is GpuSafe's limit";
  if (llvm::isBitcode(text.bytes_begin(), text.bytes_end()))
    return InputFormat::Bitcode;
  if (isBytecode(buffer)) {
    if (failed(checkBytecodeNesting(text, fileLoc)))
      return failure();
    return InputFormat::Bytecode;
  }
  // NVRTC ends its PTX with a NUL.
  if (llvm::sys::path::extension(name) == ".ptx" || ptx::isPTXFile(text))
    return InputFormat::PTX;
  if (text.contains('\0'))
    return emitError(fileLoc,
                     "this is not MLIR or LLVM IR: it is binary data, or "
                     "text in UTF-16; save text as UTF-8");
  if (isSourceCode(name, text))
    return emitError(fileLoc,
                     "this is source code, not MLIR or LLVM IR; compile "
                     "it with `clang -S -emit-llvm` first");
  bool isLLVM = isLLVMText(name, text);
  if (failed(checkTextNesting(text, isLLVM, fileLoc)))
    return failure();
  return isLLVM ? InputFormat::LLVMText : InputFormat::MLIRText;
}

/// Appends to `error` that `text` is from a newer LLVM, if it has Clang's
/// version string. Other producers record no version.
static void appendProducerVersion(StringRef text, InFlightDiagnostic &error) {
  unsigned version = 0;
  StringRef rest = text.rsplit("clang version ").second;
  if (!rest.consumeInteger(10, version) && version > LLVM_VERSION_MAJOR)
    error << "; this IR is from LLVM " << version
          << ", and GpuSafe reads that of " << LLVM_VERSION_MAJOR
          << " and before";
}

/// Valid bytecode or bitcode takes less than a second for each megabyte.
static time_t getReadTimeoutSeconds(size_t inputBytes) {
  return 3 + inputBytes / 50'000;
}

static std::unique_ptr<llvm::Module>
parseLLVMModule(llvm::MemoryBufferRef buffer, bool isBitcode,
                FileLineColLoc fileLoc, llvm::LLVMContext &llvmContext,
                llvm::AsmParserContext &positions) {
  if (isBitcode) {
    // A corrupt count makes the reader allocate and fill a table of that size.
    ScopedCPUTimeout timeout(getReadTimeoutSeconds(buffer.getBufferSize()));
    auto module = llvm::parseBitcodeFile(buffer, llvmContext);
    if (module)
      return std::move(*module);
    emitError(fileLoc, invalidBitcodeMessage)
        << ": " << llvm::toString(module.takeError());
    return nullptr;
  }
  llvm::SMDiagnostic error;
  auto module = llvm::parseAssembly(
      buffer, error, llvmContext, nullptr,
      [](StringRef, StringRef) { return std::nullopt; }, &positions);
  if (!module) {
    InFlightDiagnostic diagnostic =
        emitError(FileLineColLoc::get(fileLoc.getFilename(), error.getLineNo(),
                                      error.getColumnNo() + 1),
                  error.getMessage());
    appendProducerVersion(buffer.getBuffer(), diagnostic);
  }
  return module;
}

static OwningOpRef<ModuleOp> importLLVMModule(llvm::MemoryBufferRef buffer,
                                              bool isBitcode,
                                              FileLineColLoc fileLoc,
                                              llvm::LLVMContext &llvmContext,
                                              RoundTripMetadata *metadata) {
  ScopedCrashMessage crashMessage(isBitcode ? StringRef(invalidBitcodeMessage)
                                            : "");
  llvm::AsmParserContext parsedPositions, promotedPositions;
  std::unique_ptr<llvm::Module> llvmModule =
      parseLLVMModule(buffer, isBitcode, fileLoc, llvmContext, parsedPositions);
  if (!llvmModule || failed(checkNesting(*llvmModule, fileLoc)))
    return nullptr;
  std::string verifierMessage;
  llvm::raw_string_ostream stream(verifierMessage);
  if (llvm::verifyModule(*llvmModule, &stream)) {
    emitError(fileLoc, "invalid LLVM IR: ")
        << StringRef(verifierMessage).rtrim();
    return nullptr;
  }

  ScopedCrashMessage importMessage(importCrashMessage);
  const llvm::AsmParserContext &positions =
      promoteHandles(*llvmModule, parsedPositions, promotedPositions)
          ? promotedPositions
          : parsedPositions;
  // MLIR's symbols need names. LLVM adds a number to one that is taken.
  for (llvm::GlobalValue &global : llvmModule->global_values())
    if (!global.hasName())
      global.setName("unnamed");
  OwningOpRef<ModuleOp> module =
      metadata
          ? metadata->importModule(std::move(llvmModule), positions, fileLoc)
          : RoundTripMetadata::importForAnalysis(std::move(llvmModule),
                                                 positions, fileLoc);
  return module && succeeded(verify(*module)) ? std::move(module) : nullptr;
}

static OwningOpRef<ModuleOp> importPTXModule(StringRef text,
                                             FileLineColLoc fileLoc) {
  llvm::BumpPtrAllocator allocator;
  std::expected<ptx::Module, ptx::SyntaxError> syntax =
      ptx::parseModule(text, allocator);
  if (!syntax) {
    auto [line, column] = syntax.error().position;
    emitError(FileLineColLoc::get(fileLoc.getFilename(), line, column),
              syntax.error().message);
    return nullptr;
  }
  OwningOpRef<ModuleOp> module =
      ptx::importModule(*syntax, fileLoc.getFilename());
  return module && succeeded(verify(*module)) ? std::move(module) : nullptr;
}

/// Returns a module that has not been verified.
static OwningOpRef<ModuleOp>
parseMLIRModule(const std::shared_ptr<llvm::SourceMgr> &sources,
                bool isBytecodeInput, FileLineColLoc fileLoc) {
  MLIRContext *context = fileLoc.getContext();
  // The bytecode reader does not terminate on an attribute that contains
  // itself.
  std::optional<ScopedCPUTimeout> timeout;
  size_t inputBytes =
      sources->getMemoryBuffer(sources->getMainFileID())->getBufferSize();
  if (isBytecodeInput)
    timeout.emplace(getReadTimeoutSeconds(inputBytes));
  bool isInHandler = false;
  ScopedDiagnosticHandler rewriteErrors(context, [&](Diagnostic &error) {
    if (isInHandler || error.getSeverity() != DiagnosticSeverity::Error)
      return failure();
    // Upstream's advice on unknown dialects names an option of mlir-opt.
    std::string message = error.str();
    auto [problem, advice] = StringRef(message).split(". If this is intended");
    if (advice.empty() && !isBytecodeInput)
      return failure();
    llvm::SaveAndRestore scope(isInHandler, true);
    // An unsupported dialect version does not mean that the bytecode is
    // corrupt.
    if (problem.starts_with("the gpusafe dialect"))
      emitError(fileLoc, problem);
    else if (advice.empty())
      emitError(fileLoc, invalidBytecodeMessage) << ": " << problem;
    else
      emitError(error.getLocation(), problem)
          << "; lower it to MLIR's own dialects first";
    return success();
  });
  OwningOpRef<ModuleOp> module = ModuleOp::create(fileLoc);
  Block *body = module->getBody();
  if (failed(parseSourceFile(
          sources, body, ParserConfig(context, /*verifyAfterParse=*/false))))
    return nullptr;
  if (llvm::hasSingleElement(*body))
    if (auto topLevelModule = dyn_cast<ModuleOp>(body->front())) {
      topLevelModule->remove();
      return topLevelModule;
    }
  return module;
}

/// Returns `sources`, or a copy of its text that MLIR's parser reads correctly.
static std::shared_ptr<llvm::SourceMgr>
getParserInput(const std::shared_ptr<llvm::SourceMgr> &sources) {
  std::unique_ptr<llvm::MemoryBuffer> flattened =
      flattenAffineSums(*sources->getMemoryBuffer(sources->getMainFileID()));
  if (!flattened)
    return sources;
  auto copy = std::make_shared<llvm::SourceMgr>();
  copy->AddNewSourceBuffer(std::move(flattened), {});
  return copy;
}

/// Checks the nesting of `module`, and releases it on failure.
static LogicalResult checkNestingOrLeak(OwningOpRef<ModuleOp> &module,
                                        Location fileLoc) {
  if (succeeded(checkNesting(*module, fileLoc)))
    return success();
  // Destroying it would recurse, and take time quadratic in its depth.
  llvm::BuryPointer(module.release().getOperation());
  return failure();
}

LogicalResult
ParsedInput::parse(const std::shared_ptr<llvm::SourceMgr> &sources,
                   MLIRContext &context) {
  assert(!module && "the input has already been parsed");
  assert(sources->getNumBuffers() && "expected a main buffer");
  llvm::MemoryBufferRef buffer =
      *sources->getMemoryBuffer(sources->getMainFileID());
  FileLineColLoc fileLoc = getFileLocation(buffer, context);
  FailureOr<InputFormat> format = detectInputFormat(buffer, fileLoc);
  if (failed(format))
    return failure();
  if (buffer.getBuffer().trim().empty())
    return emitError(fileLoc, "the input is empty");
  GPUSAFE_DEBUG("parser") << buffer.getBufferIdentifier() << ": "
                          << buffer.getBufferSize() << " bytes of "
                          << getInputFormatName(*format);

  if (format == InputFormat::PTX) {
    if (!acceptsPTX)
      return emitError(fileLoc, ptxInputMessage);
    module = importPTXModule(buffer.getBuffer(), fileLoc);
  } else if (format == InputFormat::Bitcode ||
             format == InputFormat::LLVMText) {
    module = importLLVMModule(buffer, format == InputFormat::Bitcode, fileLoc,
                              llvmContext, keepsMetadata ? &metadata : nullptr);
  } else {
    ScopedCrashMessage crashMessage(format == InputFormat::Bytecode
                                        ? StringRef(invalidBytecodeMessage)
                                        : "");
    module = format == InputFormat::Bytecode
                 ? parseMLIRModule(sources, /*isBytecodeInput=*/true, fileLoc)
                 : parseMLIRModule(getParserInput(sources),
                                   /*isBytecodeInput=*/false, fileLoc);
    if (module && (failed(checkNestingOrLeak(module, fileLoc)) ||
                   failed(verify(*module))))
      module = nullptr;
  }
  if (module && isa<UnknownLoc>(module->getLoc()))
    module.get()->setLoc(fileLoc);
  return success(static_cast<bool>(module));
}

std::unique_ptr<llvm::MemoryBuffer>
gpusafe::applyParserWorkarounds(std::unique_ptr<llvm::MemoryBuffer> buffer) {
  std::unique_ptr<llvm::MemoryBuffer> flattened =
      isBytecode(*buffer) ? nullptr : flattenAffineSums(*buffer);
  return flattened ? std::move(flattened) : std::move(buffer);
}

LogicalResult gpusafe::validateMLIRInput(llvm::MemoryBufferRef buffer,
                                         const DialectRegistry &registry) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(buffer), {});
  SourceMgrDiagnosticHandler handler(*sources, &context);
  FileLineColLoc fileLoc = getFileLocation(buffer, context);
  FailureOr<InputFormat> format = detectInputFormat(buffer, fileLoc);
  if (failed(format))
    return failure();
  if (format == InputFormat::Bitcode || format == InputFormat::LLVMText)
    return emitError(fileLoc,
                     "this is LLVM IR, not MLIR; give it to `gpusafe`, or "
                     "convert it with `mlir-translate --import-llvm`");
  if (format == InputFormat::PTX)
    return emitError(fileLoc, ptxInputMessage);
  // Text nests deeper than its brackets only through aliases.
  StringRef text = buffer.getBuffer();
  if (format == InputFormat::MLIRText &&
      text.count("\n#") + text.count("\n!") < maxNesting)
    return success();

  context.appendDialectRegistry(registry);
  context.allowUnregisteredDialects();
  bool isBytecodeInput = format == InputFormat::Bytecode;
  ScopedCrashMessage crashMessage(
      isBytecodeInput ? StringRef(invalidBytecodeMessage) : "");
  auto runWithoutDiagnostics = [&](auto callback) {
    ScopedDiagnosticHandler ignore(&context, [](Diagnostic &) {});
    return callback();
  };
  // Text may consist of several chunks that the caller splits, so a syntax
  // error is not final.
  auto parse = [&] {
    return parseMLIRModule(sources, isBytecodeInput, fileLoc);
  };
  OwningOpRef<ModuleOp> module =
      isBytecodeInput ? parse() : runWithoutDiagnostics(parse);
  if (!module)
    return failure(isBytecodeInput);
  if (failed(checkNestingOrLeak(module, fileLoc)))
    return failure();
  // If corrupt bytecode crashes the verifier, that must happen under
  // `crashMessage`, and not later in the caller.
  (void)runWithoutDiagnostics([&] { return verify(*module); });
  return success();
}
