//===- LegalizeForTranslation.cpp - Before export to LLVM IR --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Rewrites valid LLVM dialect that MLIR's translation gets wrong into a form
// that it gets right, so that stock `mlir-translate` benefits too. For example:
//
//   llvm.switch %key : i128, ^default [-1: ^match]
//
// becomes
//
//   %is_match = llvm.icmp "eq" %key, %minus_one : i128
//   %index = llvm.select %is_match, %zero, %one : i1, i32
//   llvm.switch %index : i32, ^default [0: ^match]

#include "GpuSafe/Conversion/UpstreamToLLVM/LegalizeForTranslation.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

// WORKAROUND(translation-wide-switch, unreported): The export saturates a case
// value at 2^64 - 1.
static void narrowSwitchKey(LLVM::SwitchOp op) {
  DenseIntElementsAttr cases = op.getCaseValuesAttr();
  auto fitsInt64 = [](const APInt &value) { return value.isIntN(63); };
  Value key = op.getValue();
  if (!cases || key.getType().getIntOrFloatBitWidth() <= 64 ||
      llvm::all_of(cases, fitsInt64))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Type i32 = builder.getI32Type();
  Value caseIndex = LLVM::ConstantOp::create(builder, i32, cases.size());
  SmallVector<int32_t> indices;
  for (auto [index, value] : llvm::enumerate(cases)) {
    Value expected = LLVM::ConstantOp::create(builder, key.getType(), value);
    Value isMatch =
        LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::eq, key, expected);
    Value matched = LLVM::ConstantOp::create(builder, i32, int64_t(index));
    caseIndex = LLVM::SelectOp::create(builder, isMatch, matched, caseIndex);
    indices.push_back(index);
  }
  op.getValueMutable().assign(caseIndex);
  op.setCaseValuesAttr(builder.getI32VectorAttr(indices));
}

// WORKAROUND(translation-asm-operand-attributes, unreported): The export gives
// each `elementtype` of assembly with no result to the preceding operand.
static void addVoidResult(LLVM::InlineAsmOp op) {
  if (op->getNumResults() || !op.getOperandAttrs())
    return;
  OpBuilder builder(op);
  Type voidType = builder.getType<LLVM::LLVMVoidType>();
  LLVM::InlineAsmOp::create(builder, op.getLoc(), voidType, op->getOperands(),
                            op->getAttrs());
  op.erase();
}

// WORKAROUND(translation-dereferenceable-constant, unreported): The export
// crashes on `dereferenceable` if it has folded the cast to a constant.
static void dropDereferenceableOfConstant(LLVM::IntToPtrOp op) {
  Operation *source = op.getArg().getDefiningOp();
  if (op.getDereferenceableAttr() && source && isMemoryEffectFree(source))
    op.removeDereferenceableAttr();
}

// WORKAROUND(constant-bitcast-element-ratio, unreported): The export folds the
// bitcast of a constant vector as if one element width divided the other.
static void splitIrregularBitcast(LLVM::BitcastOp op) {
  auto source = dyn_cast<VectorType>(op.getArg().getType());
  auto result = dyn_cast<VectorType>(op.getType());
  if (!source || !result || source.isScalable() ||
      !source.getElementType().isIntOrFloat())
    return;
  int64_t sourceCount = source.getNumElements();
  int64_t resultCount = result.getNumElements();
  if (sourceCount % resultCount == 0 || resultCount % sourceCount == 0)
    return;
  OpBuilder builder(op);
  Type bitsType =
      builder.getIntegerType(sourceCount * source.getElementTypeBitWidth());
  op.getArgMutable().assign(
      LLVM::BitcastOp::create(builder, op.getLoc(), bitsType, op.getArg()));
}

// WORKAROUND(translation-invoke-of-ifunc, unreported): The export crashes on an
// `llvm.invoke` whose callee is an ifunc.
static void makeIFuncInvokeIndirect(LLVM::InvokeOp op,
                                    SymbolTableCollection &symbols) {
  FlatSymbolRefAttr callee = op.getCalleeAttr();
  if (!callee || !symbols.lookupNearestSymbolFrom<LLVM::IFuncOp>(op, callee))
    return;
  OpBuilder builder(op);
  Value address = LLVM::AddressOfOp::create(
      builder, op.getLoc(), builder.getType<LLVM::LLVMPointerType>(), callee);
  SmallVector<Value> operands = {address};
  llvm::append_range(operands, op.getCalleeOperands());
  op.getCalleeOperandsMutable().assign(operands);
  op.removeCalleeAttr();
}

// WORKAROUND(translation-shared-subprogram, unreported): Upstream's patterns
// give new functions the location of another op, with its DISubprogram, which
// LLVM allows on one definition only.
static void makeSubprogramUnique(LLVM::LLVMFuncOp function,
                                 DenseSet<Attribute> &attached) {
  auto scoped =
      function.getLoc()->findInstanceOf<FusedLocWith<LLVM::DISubprogramAttr>>();
  if (!scoped)
    return;
  LLVM::DISubprogramAttr subprogram = scoped.getMetadata();
  if (!bitEnumContainsAll(subprogram.getSubprogramFlags(),
                          LLVM::DISubprogramFlags::Definition))
    return;
  if (!function.isExternal() && attached.insert(subprogram).second)
    return;
  MLIRContext *context = function.getContext();
  DistinctAttr id = subprogram.getId();
  if (function.isExternal() || !id) {
    auto position = scoped.findInstanceOf<FileLineColLoc>();
    function->setLoc(position ? Location(position) : UnknownLoc::get(context));
    return;
  }
  auto newId = DistinctAttr::create(UnitAttr::get(context));
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](DistinctAttr other) { return other == id ? newId : other; });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/true);
}

static Value createSymbolAddress(ImplicitLocOpBuilder &builder,
                                 Attribute symbol) {
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  auto name = dyn_cast<FlatSymbolRefAttr>(symbol);
  if (!name)
    return LLVM::ZeroOp::create(builder, pointer);
  auto global = SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(
      builder.getInsertionBlock()->getParentOp(), name);
  if (!global || !global.getAddrSpace())
    return LLVM::AddressOfOp::create(builder, pointer, name);
  Value address = LLVM::AddressOfOp::create(builder, global);
  return LLVM::AddrSpaceCastOp::create(builder, pointer, address);
}

// WORKAROUND(translation-constructor-data, unreported): The export drops the
// `data` of a constructor or destructor, which ties its entry to a comdat.
template <typename ListOp>
static void expandStructorLists(Block &body, StringRef name,
                                ArrayAttr (ListOp::*getFunctions)()) {
  auto lists = llvm::to_vector(body.getOps<ListOp>());
  SmallVector<std::tuple<Attribute, Attribute, Attribute>> entries;
  bool hasData = false;
  for (ListOp list : lists) {
    llvm::append_range(entries,
                       llvm::zip_equal(list.getPriorities(),
                                       (list.*getFunctions)(), list.getData()));
    hasData |= llvm::any_of(list.getData(), llvm::IsaPred<FlatSymbolRefAttr>);
  }
  if (!hasData)
    return;
  ImplicitLocOpBuilder builder(lists.front().getLoc(), lists.front());
  Type i32 = builder.getI32Type();
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Type entryType = LLVM::LLVMStructType::getLiteral(builder.getContext(),
                                                    {i32, pointer, pointer});
  Type arrayType = LLVM::LLVMArrayType::get(entryType, entries.size());
  auto global =
      LLVM::GlobalOp::create(builder, arrayType, /*isConstant=*/false,
                             LLVM::Linkage::Appending, name, Attribute());
  builder.createBlock(&global.getInitializerRegion());
  Value array = LLVM::PoisonOp::create(builder, arrayType);
  for (auto [index, entry] : llvm::enumerate(entries)) {
    auto [priority, function, data] = entry;
    Value fields[] = {LLVM::ConstantOp::create(builder, i32, priority),
                      createSymbolAddress(builder, function),
                      createSymbolAddress(builder, data)};
    Value element = LLVM::PoisonOp::create(builder, entryType);
    for (auto [position, field] : llvm::enumerate(fields))
      element = LLVM::InsertValueOp::create(builder, element, field, position);
    array = LLVM::InsertValueOp::create(builder, array, element, index);
  }
  LLVM::ReturnOp::create(builder, array);
  for (ListOp list : lists)
    list.erase();
}

void gpusafe::legalizeForTranslation(Operation *module) {
  Block &body = module->getRegion(0).front();
  expandStructorLists(body, "llvm.global_ctors",
                      &LLVM::GlobalCtorsOp::getCtors);
  expandStructorLists(body, "llvm.global_dtors",
                      &LLVM::GlobalDtorsOp::getDtors);
  body.walk(splitIrregularBitcast);
  DenseSet<Attribute> subprograms;
  SymbolTableCollection symbols;
  for (auto function : body.getOps<LLVM::LLVMFuncOp>()) {
    makeSubprogramUnique(function, subprograms);
    function.walk([&](Operation *op) {
      if (auto switchOp = dyn_cast<LLVM::SwitchOp>(op))
        narrowSwitchKey(switchOp);
      else if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
        addVoidResult(assembly);
      else if (auto cast = dyn_cast<LLVM::IntToPtrOp>(op))
        dropDereferenceableOfConstant(cast);
      else if (auto invoke = dyn_cast<LLVM::InvokeOp>(op))
        makeIFuncInvokeIndirect(invoke, symbols);
    });
  }
}
