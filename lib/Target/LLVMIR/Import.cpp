//===- Import.cpp - From LLVM IR to the LLVM dialect ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Rewrites what MLIR's importer would drop or crash on, imports, and completes
// the result. The operands of bundles go through a call of a marker function:
//
//   call void (...) @gpusafe.import_marker(i64 0, i32 42)
//   call void %callee() [ "kcfi"(i32 42) ]
//
// becomes
//
//   llvm.call %callee() ["kcfi"(%c42 : i32)] : !llvm.ptr, () -> ()

#include "GpuSafe/Target/LLVMIR/DroppedProperties.h"
#include "GpuSafe/Target/LLVMIR/Translation.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/Threading.h"

using namespace mlir;
using namespace mlir::gpusafe;

static constexpr StringLiteral streamingBodyAttribute =
    "aarch64_pstate_sm_body";

namespace {
class ModuleImporter {
public:
  explicit ModuleImporter(Location file)
      : file(file), builder(file.getContext()) {}
  OwningOpRef<ModuleOp> run(std::unique_ptr<llvm::Module> source);

private:
  /// The operand bundles that a call of the marker function stands for.
  struct Bundles {
    SmallVector<Attribute> tags;
    SmallVector<int32_t> sizes;
  };

  void insertMarker(llvm::Instruction &before, Bundles bundles,
                    ArrayRef<llvm::Value *> inputs);
  void prepareCall(llvm::CallBase &call);
  void prepareFunction(llvm::Function &function);
  OwningOpRef<ModuleOp> translate(std::unique_ptr<llvm::Module> source);
  void replaceMarker(LLVM::CallOp call);
  void completeSymbols(ModuleOp module);

  Location file;
  Builder builder;
  /// Its first argument is an index into `markedBundles`.
  llvm::Function *marker = nullptr;
  std::vector<Bundles> markedBundles;
  llvm::StringSet<> externallyInitialized, locallyStreaming;
};
} // namespace

static InFlightDiagnostic emitUnsupported(Location file) {
  return emitError(file, "MLIR cannot represent this LLVM IR: ");
}

/// Returns the bundles of `call` that the import drops, but for its convergence
/// token, which is restored after the export.
static SmallVector<llvm::OperandBundleUse, 0>
getDroppedBundles(const llvm::CallBase &call) {
  SmallVector<llvm::OperandBundleUse, 0> bundles;
  for (unsigned index : llvm::seq(call.getNumOperandBundles()))
    if (llvm::OperandBundleUse bundle = call.getOperandBundleAt(index);
        bundle.getTagID() != llvm::LLVMContext::OB_convergencectrl &&
        !isa<llvm::AssumeInst>(call))
      bundles.push_back(bundle);
  return bundles;
}

/// Returns whether `call` becomes an `llvm.call` or an `llvm.invoke`.
static bool supportsBundles(const llvm::CallBase &call) {
  return !call.isInlineAsm() && !isa<llvm::IntrinsicInst>(call);
}

LogicalResult gpusafe::checkRoundTrip(const llvm::Module &source,
                                      Location file) {
  for (const llvm::Function &function : source) {
    StringRef name = function.getName();
    if (function.getAddressSpace() != 0)
      return emitUnsupported(file)
             << "the function '" << name.str() << "' has addrspace("
             << function.getAddressSpace() << ")";
    if (function.hasPersonalityFn() &&
        !isa<llvm::Function>(function.getPersonalityFn()))
      return emitUnsupported(file)
             << "the personality of '" << name.str() << "' is not a function";
    for (const llvm::Instruction &instruction : llvm::instructions(function)) {
      const auto *call = dyn_cast<llvm::CallBase>(&instruction);
      if (!call || supportsBundles(*call))
        continue;
      if (auto bundles = getDroppedBundles(*call); !bundles.empty())
        return emitUnsupported(file)
               << "the operand bundle \"" << bundles.front().getTagName().str()
               << "\" on an intrinsic or on inline assembly, in '" << name.str()
               << "'";
    }
  }
  return success();
}

/// The marker takes over the debug records of `before`.
void ModuleImporter::insertMarker(llvm::Instruction &before, Bundles bundles,
                                  ArrayRef<llvm::Value *> inputs) {
  llvm::IRBuilder<> irBuilder(&before);
  if (!marker)
    marker = llvm::Function::Create(
        llvm::FunctionType::get(irBuilder.getVoidTy(), /*isVarArg=*/true),
        llvm::GlobalValue::ExternalLinkage, /*AddrSpace=*/0,
        "gpusafe.import_marker", before.getModule());
  SmallVector<llvm::Value *> arguments = {
      irBuilder.getInt64(markedBundles.size())};
  llvm::append_range(arguments, inputs);
  irBuilder.CreateCall(marker, arguments);
  markedBundles.push_back(std::move(bundles));
}

// WORKAROUND(translation-dropped-properties, unreported): The import drops the
// operand bundles of every call but that of `llvm.assume`.
void ModuleImporter::prepareCall(llvm::CallBase &call) {
  if (!isRepresentableConvention(call.getCallingConv()))
    call.setCallingConv(llvm::CallingConv::C);
  // The import takes a variadic call with extra arguments, as C makes of a
  // function with no prototype, for one that matches its callee.
  if (auto *callee = dyn_cast<llvm::Function>(call.getCalledOperand());
      callee && !callee->isVarArg() && call.getFunctionType()->isVarArg() &&
      call.arg_size() != callee->arg_size())
    call.setCalledOperand(new llvm::FreezeInst(callee, "", call.getIterator()));
  if (!supportsBundles(call))
    return;
  Bundles bundles;
  SmallVector<llvm::Value *> inputs;
  for (const llvm::OperandBundleUse &bundle : getDroppedBundles(call)) {
    bundles.tags.push_back(builder.getStringAttr(bundle.getTagName()));
    bundles.sizes.push_back(bundle.Inputs.size());
    llvm::append_range(inputs, bundle.Inputs);
  }
  if (!bundles.tags.empty())
    insertMarker(call, std::move(bundles), inputs);
}

static bool hasDebugLabel(const llvm::Instruction &instruction) {
  return llvm::any_of(instruction.getDbgRecordRange(),
                      llvm::IsaPred<llvm::DbgLabelRecord>);
}

// WORKAROUND(translation-named-alias-scope, unreported): The export uses a
// freed node for a scope that a string identifies, if the context has it
// already.
static void makeAliasScopesDistinct(const llvm::Instruction &instruction) {
  auto makeDistinct = [](llvm::Metadata *operand) {
    auto *node = dyn_cast_if_present<llvm::MDNode>(operand);
    if (node && node->getNumOperands() &&
        isa_and_present<llvm::MDString>(node->getOperand(0)))
      node->replaceOperandWith(0, node);
    return node;
  };
  for (unsigned kind :
       {llvm::LLVMContext::MD_alias_scope, llvm::LLVMContext::MD_noalias})
    if (llvm::MDNode *list = instruction.getMetadata(kind))
      for (llvm::Metadata *element : list->operands())
        if (llvm::MDNode *scope = makeDistinct(element);
            scope && scope->getNumOperands() > 1)
          makeDistinct(scope->getOperand(1));
}

// WORKAROUND(translation-static-member, unreported): The import drops the flag
// of a static data member, without which its DWARF 5 tag is invalid.
static void dropStaticMemberDebugInfo(llvm::Module &source) {
  auto hasTypes = [](const llvm::DICompileUnit *unit) {
    return unit->getEmissionKind() == llvm::DICompileUnit::FullDebug;
  };
  if (llvm::none_of(source.debug_compile_units(), hasTypes))
    return;
  llvm::DebugInfoFinder finder;
  finder.processModule(source);
  for (llvm::DIType *type : finder.types()) {
    auto *composite = dyn_cast<llvm::DICompositeType>(type);
    if (!composite)
      continue;
    SmallVector<llvm::Metadata *> kept;
    for (llvm::DINode *element : composite->getElements())
      if (!element || element->getTag() != llvm::dwarf::DW_TAG_variable)
        kept.push_back(element);
    if (kept.size() == composite->getElements().size())
      continue;
    // `replaceElements` asserts that no element is removed.
    for (unsigned index : llvm::seq(composite->getNumOperands()))
      if (composite->getOperand(index) == composite->getRawElements())
        composite->replaceOperandWith(
            index, llvm::MDTuple::get(source.getContext(), kept));
  }
}

/// `ptrtoint` to the width of an address also captures the provenance.
static void replacePtrToAddr(llvm::PtrToAddrInst &cast) {
  auto *replacement = new llvm::PtrToIntInst(cast.getOperand(0), cast.getType(),
                                             "", cast.getIterator());
  replacement->copyMetadata(cast);
  cast.replaceAllUsesWith(replacement);
  cast.eraseFromParent();
}

void ModuleImporter::prepareFunction(llvm::Function &function) {
  if (!isRepresentableConvention(function.getCallingConv()))
    function.setCallingConv(llvm::CallingConv::C);
  // The dialect allows an alignment on a pointer only.
  for (llvm::Argument &parameter : function.args())
    if (parameter.getType()->isVectorTy())
      parameter.removeAttr(llvm::Attribute::Alignment);
  if (function.hasFnAttribute(streamingBodyAttribute)) {
    locallyStreaming.insert(function.getName());
    function.removeFnAttr(streamingBodyAttribute);
  }
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto *call = dyn_cast<llvm::CallBase>(&instruction))
      prepareCall(*call);
    makeAliasScopesDistinct(instruction);
    // WORKAROUND(translation-label-drops-instruction, unreported): The import
    // skips the instruction after a debug label that it cannot translate.
    if (hasDebugLabel(instruction))
      insertMarker(instruction, {}, {});
    if (auto *cast = dyn_cast<llvm::PtrToAddrInst>(&instruction))
      replacePtrToAddr(*cast);
  }
}

OwningOpRef<ModuleOp>
ModuleImporter::translate(std::unique_ptr<llvm::Module> source) {
  MLIRContext *context = file.getContext();
  context->loadDialect<DLTIDialect, LLVM::LLVMDialect>();
  // The importer warns of what it drops, which is restored or does not matter.
  // It has no location to give for an error.
  std::string errors;
  OwningOpRef<ModuleOp> module;
  {
    uint64_t thread = llvm::get_threadid();
    ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
      if (llvm::get_threadid() != thread)
        return failure();
      if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
        errors += (errors.empty() ? "" : "; ") + diagnostic.str();
      return success();
    });
    module = translateLLVMIRToModule(std::move(source), context,
                                     /*emitExpensiveWarnings=*/false,
                                     /*dropDICompositeTypeElements=*/false,
                                     /*loadAllDialects=*/false);
  }
  if (!module)
    emitUnsupported(file) << errors;
  return module;
}

/// Moves the operands of the marker's `call` to the call that follows it.
void ModuleImporter::replaceMarker(LLVM::CallOp call) {
  auto index = call.getOperand(0).getDefiningOp<LLVM::ConstantOp>();
  const Bundles &bundles =
      markedBundles[cast<IntegerAttr>(index.getValue()).getInt()];
  auto addBundles = [&](auto op) {
    op->insertOperands(op->getNumOperands(), call.getOperands().drop_front());
    op.getProperties().operandSegmentSizes.back() = call.getNumOperands() - 1;
    op.setOpBundleSizes(bundles.sizes);
    op.setOpBundleTagsAttr(builder.getArrayAttr(bundles.tags));
  };
  if (!bundles.tags.empty()) {
    Operation *next = call->getNextNode();
    while (!isa<LLVM::CallOp, LLVM::InvokeOp>(next))
      next = next->getNextNode();
    if (auto invoke = dyn_cast<LLVM::InvokeOp>(next))
      addBundles(invoke);
    else
      addBundles(cast<LLVM::CallOp>(next));
  }
  call.erase();
  if (index->use_empty())
    index.erase();
}

void ModuleImporter::completeSymbols(ModuleOp module) {
  // Without this flag, LLVM takes the initial value for what the host wrote.
  for (auto variable : module.getOps<LLVM::GlobalOp>())
    if (externallyInitialized.contains(variable.getName()))
      variable.setExternallyInitialized(true);
  // The dialect keeps one streaming mode, which is that of the interface.
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (!locallyStreaming.contains(function.getName()))
      continue;
    SmallVector<Attribute> list = {
        builder.getStringAttr(streamingBodyAttribute)};
    if (ArrayAttr others = function.getPassthroughAttr())
      llvm::append_range(list, others);
    function.setPassthroughAttr(builder.getArrayAttr(list));
  }
}

OwningOpRef<ModuleOp>
ModuleImporter::run(std::unique_ptr<llvm::Module> source) {
  for (llvm::GlobalVariable &variable : source->globals())
    if (variable.isExternallyInitialized())
      externallyInitialized.insert(variable.getName());
  for (llvm::Function &function : *source)
    prepareFunction(function);
  dropStaticMemberDebugInfo(*source);
  std::string markerName = marker ? marker->getName().str() : "";
  OwningOpRef<ModuleOp> module = translate(std::move(source));
  if (!module)
    return nullptr;
  module.get()->setLoc(file);
  completeSymbols(*module);
  if (markerName.empty())
    return module;
  SmallVector<LLVM::CallOp> markerCalls;
  module->walk([&](LLVM::CallOp call) {
    if (call.getCallee() == markerName)
      markerCalls.push_back(call);
  });
  for (LLVM::CallOp call : markerCalls)
    replaceMarker(call);
  module->lookupSymbol(markerName)->erase();
  return module;
}

OwningOpRef<ModuleOp>
gpusafe::importLLVMModule(std::unique_ptr<llvm::Module> source, Location file) {
  return ModuleImporter(file).run(std::move(source));
}
