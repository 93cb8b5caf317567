//===- RoundTripMetadata.h - Survives LLVM IR -> MLIR ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The import into MLIR drops most metadata, convergence tokens, and the
// attributes of inline assembly and of intrinsic calls. Correct code needs some
// of these (`convergent`), and efficient code others (`!range`). So the import
// records them under an instruction ID, which passes through MLIR:
//
//   %n = load i32, ptr %p, !range !0
//     ->  %n = llvm.load %p {gpusafe.imported = 7} : !llvm.ptr -> i32
//
// and the export restores them. Global values are identified by their names.

#ifndef GPUSAFE_TARGET_LLVMIR_ROUNDTRIPMETADATA_H
#define GPUSAFE_TARGET_LLVMIR_ROUNDTRIPMETADATA_H

#include "GpuSafe/Target/LLVMIR/BlockAndUseOrder.h"
#include "GpuSafe/Target/LLVMIR/DroppedProperties.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/AsmParser/AsmParserContext.h"
#include "llvm/IR/Attributes.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"

#include <semaphore>

namespace mlir::gpusafe {

/// The export makes the calls of an op with this unit attribute convergent.
constexpr StringLiteral convergentCallAttrName = "gpusafe.convergent_call";

/// What one import has recorded. It refers into the LLVM context of the
/// imported module, which must outlive it. A default instance has no records.
class RoundTripMetadata {
public:
  /// Registers the interfaces that translate the instruction IDs.
  static void registerInterfaces(DialectRegistry &registry);

  /// Imports `module`, or reports an error at `file` and returns null. An op
  /// with no debug location gets its position in `file` from `positions`.
  OwningOpRef<ModuleOp> importModule(std::unique_ptr<llvm::Module> module,
                                     const llvm::AsmParserContext &positions,
                                     Location file);
  /// Imports `module` as `importModule` does, but faster, since it records
  /// nothing for an export.
  static OwningOpRef<ModuleOp>
  importForAnalysis(std::unique_ptr<llvm::Module> module,
                    const llvm::AsmParserContext &positions, Location file);
  /// Returns the ID of `instruction`, or of the imported instruction that it is
  /// the export of. IDs increase in the order of the imported module.
  static std::optional<uint64_t>
  getInstructionId(const llvm::Instruction &instruction);
  /// Removes the IDs from `module`, which is to be output as MLIR. Reports a
  /// recorded property that it would lose, unless that is only a hint.
  LogicalResult prepareMLIROutput(ModuleOp module) const;
  /// Translates `module`, and restores the recorded properties. Several threads
  /// may call this at once, each with its own `context`.
  std::unique_ptr<llvm::Module> exportModule(llvm::LLVMContext &context,
                                             Operation *module) const;

private:
  struct InstructionRecord {
    LocationAttr location;
    InstructionProperties properties;
    /// The ID of the call that defines its convergence token.
    std::optional<uint64_t> tokenId = std::nullopt;
    const llvm::DILocation *debugLoc = nullptr;
    /// If false, the ID serves only to find `location`, and is then removed.
    bool isRestored = false;
    bool isCudaAtomic = false;
  };

  void record(llvm::Module &module, const llvm::AsmParserContext &positions,
              Location file);
  void recordTokens(llvm::Function &function);

  LogicalResult restore(llvm::Module &exported, Location loc) const;
  /// Restores the `convergencectrl` bundles of `calls`, which are those calls
  /// of one function that define or use a token, each with its ID.
  void
  restoreTokens(ArrayRef<std::pair<llvm::CallBase *, uint64_t>> calls) const;

  /// Gives each op of `block` that has no debug location its position in
  /// `file`.
  void assignLocations(Block &block, Location file) const;

  /// False within `importForAnalysis`.
  bool isRoundTrip = true;
  /// Held by the thread that uses the LLVM context of the records.
  mutable std::binary_semaphore contextSemaphore{1};
  /// Indexed by instruction ID.
  std::vector<InstructionRecord> instructions;
  RecordedBlockOrder blockOrder;
  /// Null unless `importModule` has been called.
  std::unique_ptr<ModuleProperties> moduleProperties;
  /// The result of `findUnrepresentableProperty`.
  std::string unrepresentableProperty;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_LLVMIR_ROUNDTRIPMETADATA_H
