//===- Constants.cpp - Decodes constants ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Constants are uniqued registers, which are initialized once for each launch.

#include "Decoder.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

Reg Decoder::addConstant(ScalarType type, TaggedValue value) {
  auto [entry, isNew] =
      constants.try_emplace({value.bits, value.taint}, program.numRegisters);
  if (isNew) {
    program.constants.emplace_back(program.numRegisters, value);
    ++program.numRegisters;
    if (!value.taint)
      constantBits[entry->second] = value.bits;
  }
  return {entry->second, type};
}

Reg Decoder::getConstant(ScalarType type, uint64_t bits) {
  return addConstant(type, {bits & type.getMask()});
}

Reg Decoder::getPoison(ScalarType type) {
  return addConstant(type, {0, createTaint()});
}

std::optional<uint64_t> Decoder::getConstantBits(Reg reg) const {
  auto entry = constantBits.find(reg.index);
  return entry == constantBits.end() ? std::nullopt
                                     : std::optional(entry->second);
}

Regs Decoder::getConstant(Type type, Attribute value) {
  ArrayRef<ScalarType> scalars = getValueLayout(type).scalars;
  Regs regs;
  bool isSupported = !value || forEachScalarAttr(value, [&](Attribute number) {
    if (regs.size() == scalars.size())
      return;
    ScalarType scalar = scalars[regs.size()];
    if (auto real = dyn_cast<FloatAttr>(number)) {
      regs.push_back(getConstant(scalar, getBits(real, scalar)));
      return;
    }
    APInt bits = cast<IntegerAttr>(number).getValue();
    for (unsigned bitOffset = 0; bitOffset < bits.getBitWidth();
         bitOffset += 64)
      if (regs.size() < scalars.size())
        regs.push_back(
            getConstant(scalars[regs.size()],
                        bits.ashr(bitOffset).sextOrTrunc(64).getZExtValue()));
  });
  if (!isSupported || (value && regs.size() != scalars.size()))
    reportUnsupported("the attribute '" +
                      value.getAbstractAttribute().getName() +
                      "' of a constant of type '" + debugString(type) +
                      "', in '" + getDisplayName(op) + "'");
  for (ScalarType scalar : scalars.drop_front(regs.size()))
    regs.push_back(getConstant(scalar, 0));
  return regs;
}

bool interpreter::forEachScalarAttr(Attribute value,
                                    function_ref<void(Attribute)> visit) {
  if (isa<IntegerAttr, FloatAttr>(value)) {
    visit(value);
  } else if (auto text = dyn_cast<StringAttr>(value)) {
    for (int8_t byte : text.getValue())
      visit(Builder(value.getContext()).getI8IntegerAttr(byte));
  } else if (auto array = dyn_cast<ArrayAttr>(value)) {
    return llvm::all_of(
        array, [&](Attribute part) { return forEachScalarAttr(part, visit); });
  } else if (auto dense = dyn_cast<DenseElementsAttr>(value)) {
    if (isa<DenseStringElementsAttr>(dense))
      return false;
    // A complex element is an array of two numbers.
    for (Attribute element : dense.getValues<Attribute>())
      forEachScalarAttr(element, visit);
  } else if (auto sparse = dyn_cast<SparseElementsAttr>(value)) {
    return llvm::all_of(sparse.getValues<Attribute>(), [&](Attribute element) {
      return forEachScalarAttr(element, visit);
    });
  } else if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    bool isSplat = false;
    return DenseElementsAttr::isValidRawBuffer(resource.getType(),
                                               resource.getData(), isSplat) &&
           forEachScalarAttr(DenseElementsAttr::getFromRawBuffer(
                                 resource.getType(), resource.getData()),
                             visit);
  } else {
    return false;
  }
  return true;
}

uint64_t interpreter::getBits(Attribute number, ScalarType type) {
  if (auto integer = dyn_cast<IntegerAttr>(number))
    return integer.getValue().sextOrTrunc(64).getZExtValue() & type.getMask();
  // The type of an LLVM constant may differ from that of its attribute.
  APFloat value = cast<FloatAttr>(number).getValue();
  bool isInexact = false;
  if (type.kind == ScalarType::Float &&
      &value.getSemantics() != &type.getSemantics())
    value.convert(type.getSemantics(), APFloat::rmNearestTiesToEven,
                  &isInexact);
  return value.bitcastToAPInt().getLimitedValue();
}
