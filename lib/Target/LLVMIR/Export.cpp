//===- Export.cpp - From the LLVM dialect to LLVM IR ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// MLIR translates the initializers of variables and aliases before it creates
// the ifuncs. So an initializer refers to a placeholder during the export:
//
//   @alias = alias void (), ptr @gpusafe.ifunc.f
//   @f = ifunc void (), ptr @resolver
//
// and the ifunc replaces that placeholder afterwards.

#include "GpuSafe/Conversion/UpstreamToLLVM/LegalizeForTranslation.h"
#include "GpuSafe/Target/LLVMIR/Translation.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"

using namespace mlir;
using namespace mlir::gpusafe;

static constexpr StringLiteral ifuncPlaceholderPrefix = "gpusafe.ifunc.";

// WORKAROUND(translation-ifunc-in-initializer, unreported): The export crashes
// on the address of an ifunc in the initializer of a variable or an alias.
static SmallVector<LLVM::AddressOfOp>
findIFuncsInInitializers(Operation *module) {
  Region &body = module->getRegion(0);
  DenseSet<StringRef> ifuncs;
  for (auto ifunc : body.getOps<LLVM::IFuncOp>())
    ifuncs.insert(ifunc.getSymName());
  SmallVector<LLVM::AddressOfOp> addresses;
  for (Operation &op : body.getOps())
    if (!ifuncs.empty() && isa<LLVM::AliasOp, LLVM::GlobalOp>(op))
      for (auto address : op.getRegion(0).getOps<LLVM::AddressOfOp>())
        if (ifuncs.contains(address.getGlobalName()))
          addresses.push_back(address);
  return addresses;
}

LogicalResult gpusafe::checkStockExport(Operation *module) {
  SmallVector<LLVM::AddressOfOp> addresses = findIFuncsInInitializers(module);
  if (addresses.empty())
    return success();
  Operation *user = addresses.front()->getParentOp();
  return emitError(user->getLoc(), "mlir-translate cannot export '")
         << SymbolTable::getSymbolName(user).strref()
         << "', which refers to the ifunc '"
         << addresses.front().getGlobalName() << "'; use --emit llvm";
}

std::unique_ptr<llvm::Module>
gpusafe::exportLLVMModule(Operation *module, llvm::LLVMContext &context) {
  legalizeForTranslation(module);
  auto builder = OpBuilder::atBlockEnd(&module->getRegion(0).front());
  llvm::SetVector<StringAttr> placeholders;
  for (LLVM::AddressOfOp address : findIFuncsInInitializers(module)) {
    StringAttr name =
        builder.getStringAttr(ifuncPlaceholderPrefix + address.getGlobalName());
    address.setGlobalName(name);
    if (placeholders.insert(name))
      LLVM::GlobalOp::create(builder, address.getLoc(), builder.getI8Type(),
                             /*isConstant=*/false, LLVM::Linkage::External,
                             name, Attribute(), /*alignment=*/0,
                             address.getType().getAddressSpace());
  }
  std::unique_ptr<llvm::Module> llvmModule = translateModuleToLLVMIR(
      module, context, "gpusafe", /*disableVerification=*/true);
  if (!llvmModule)
    return nullptr;
  for (StringRef name : placeholders) {
    llvm::GlobalValue *placeholder = llvmModule->getNamedValue(name);
    placeholder->replaceAllUsesWith(llvmModule->getNamedIFunc(
        name.drop_front(ifuncPlaceholderPrefix.size())));
    placeholder->eraseFromParent();
  }
  return llvmModule;
}
