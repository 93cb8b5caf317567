//===- Globals.cpp - Globals and their initializers -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Elementwise.h"
#include "GpuSafe/Models/Addresses.h"
#include "MemoryAccesses.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns the number of bytes that the statically shaped `type` spans.
static uint64_t getMemRefByteSize(Decoder &decoder, MemRefType type) {
  auto [strides, last] = type.getStridesAndOffset();
  if (!type.hasStaticShape() || ShapedType::isDynamic(last) ||
      ShapedType::isDynamicShape(strides)) {
    decoder.reportUnsupported(
        "a dynamic size or layout in the allocation of '" +
        getDisplayName(decoder.op) + "'");
    return 0;
  }
  for (auto [size, stride] : llvm::zip_equal(type.getShape(), strides))
    last += (size - 1) * stride;
  return type.getNumElements()
             ? (last + 1) * decoder.getLayout(type.getElementType()).size
             : 0;
}

Regs interpreter::allocateMemRef(Decoder &decoder, MemRefType type,
                                 MemorySpace space, const Twine &name) {
  uint64_t size = getMemRefByteSize(decoder, type);
  return createMemRef(
      decoder, type,
      space == MemorySpace::Private
          ? decoder.emitPrivateAllocation(decoder.getIndexConstant(size),
                                          /*isPoison=*/true)
          : decoder.addVariable({name.str(), space, size, {}}));
}

/// Writes the scalars of `value` to `variable` from `start` on, laid out as an
/// array of the innermost element type of `type`.
static void writeInitialAttribute(Decoder &decoder, Variable &variable,
                                  uint64_t start, Type type, Attribute value) {
  if (isa<LLVM::ZeroAttr, LLVM::UndefAttr, UnitAttr>(value))
    return;
  variable.initialBytes.resize(*variable.size);
  MutableArrayRef<uint8_t> bytes =
      MutableArrayRef(variable.initialBytes).drop_front(start);
  if (auto text = dyn_cast<StringAttr>(value)) {
    llvm::copy(text.getValue().take_front(bytes.size()), bytes.begin());
    return;
  }
  while (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    type = array.getElementType();
  const TypeLayout &layout = decoder.getValueLayout(type);
  if (layout.scalars.empty())
    return;
  size_t count = 0;
  auto writeScalar = [&](uint64_t bits) {
    uint64_t offset = count / layout.scalars.size() * layout.size;
    if (offset + layout.size <= bytes.size())
      layout.writeScalar(count % layout.scalars.size(), bits, &bytes[offset]);
    ++count;
  };
  auto writeNumber = [&](Attribute number) {
    auto integer = dyn_cast<IntegerAttr>(number);
    if (!integer || !isWideInteger(type))
      return writeScalar(
          getBits(number, layout.scalars[count % layout.scalars.size()]));
    APInt wide = integer.getValue().sextOrTrunc(
        getElementTypeOrSelf(type).getIntOrFloatBitWidth());
    llvm::for_each(ArrayRef(wide.getRawData(), wide.getNumWords()),
                   writeScalar);
  };
  if (!forEachScalarAttr(value, writeNumber))
    decoder.reportUnsupported("the initial value of " + variable.name);
}

/// Decodes the ops of an initializer region on which `value` depends, unless
/// they are in `decodedOps`.
static Regs decodeInitialValue(Decoder &decoder, Value value,
                               llvm::SetVector<Operation *> &decodedOps) {
  size_t first = decodedOps.size();
  decodedOps.insert(value.getDefiningOp());
  for (size_t i = first; i < decodedOps.size(); ++i)
    for (Value operand : decodedOps[i]->getOperands())
      decodedOps.insert(operand.getDefiningOp());
  SmallVector<Operation *> ops(decodedOps.getArrayRef().drop_front(first));
  llvm::sort(ops, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
  for (Operation *op : ops)
    decoder.decode(op);
  return decoder.getRegisters(value);
}

/// Writes `value`, which is not an aggregate, to `variable` at `start`. It must
/// fold to constants, or be the address of a variable plus a constant.
static void writeInitialValue(Decoder &decoder, Variable &variable,
                              uint64_t start, Value value,
                              llvm::SetVector<Operation *> &decodedOps) {
  const TypeLayout &layout = decoder.getValueLayout(value.getType());
  uint64_t addend = 0;
  while (layout.size == 8 && layout.scalars.size() == 1) {
    Operation *op = value.getDefiningOp();
    auto gep = dyn_cast<LLVM::GEPOp>(op);
    std::optional<int64_t> offset =
        gep ? getConstantOffset(gep, DataLayout::closest(op)) : std::nullopt;
    if (!offset && !isa<LLVM::AddrSpaceCastOp, LLVM::PtrToIntOp>(op))
      break;
    addend += offset.value_or(0);
    value = op->getOperand(0);
  }
  size_t codeSize = decoder.program.instructions.size();
  Regs regs = decodeInitialValue(decoder, value, decodedOps);
  if (decoder.program.instructions.size() != codeSize)
    decoder.reportUnsupported("the initial value of " + variable.name);
  variable.initialBytes.resize(*variable.size);
  for (size_t i = 0; i < std::min(regs.size(), layout.offsets.size()); ++i) {
    std::optional<uint64_t> bits = decoder.getConstantBits(regs[i]);
    layout.writeScalar(i, bits.value_or(0) + addend,
                       &variable.initialBytes[start]);
    if (!bits)
      variable.relocations.emplace_back(start + layout.offsets[i], regs[i]);
  }
}

/// Initializes `variable` from the initializer region of `global`. Aggregates
/// are written member by member, because they may not fit in registers.
static void writeInitializerRegion(Decoder &decoder, Variable &variable,
                                   LLVM::GlobalOp global) {
  llvm::SaveAndRestore disableObservation(decoder.program.options.isObservable,
                                          false);
  llvm::SetVector<Operation *> decodedOps;
  // Each entry is a value, and the offset at which it belongs.
  SmallVector<std::pair<Value, uint64_t>> worklist = {
      {global.getInitializerBlock()->back().getOperand(0), 0}};
  while (!worklist.empty() && !decoder.hasFailed) {
    auto [value, start] = worklist.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (auto insert = dyn_cast<LLVM::InsertValueOp>(op)) {
      Type type = value.getType();
      uint64_t offset = start;
      for (int64_t index : insert.getPosition()) {
        if (auto structType = dyn_cast<LLVM::LLVMStructType>(type)) {
          offset += decoder.getLayout(type).memberOffsets[index];
          type = structType.getBody()[index];
        } else {
          type = cast<LLVM::LLVMArrayType>(type).getElementType();
          offset += index * decoder.getLayout(type).size;
        }
      }
      // The container is written first, so that the member replaces its part.
      worklist.emplace_back(insert.getValue(), offset);
      worklist.emplace_back(insert.getContainer(), start);
      continue;
    }
    if (!variable.initialBytes.empty())
      std::fill_n(variable.initialBytes.begin() + start,
                  decoder.getLayout(value.getType()).size, 0);
    if (auto constant = dyn_cast<LLVM::ConstantOp>(op))
      writeInitialAttribute(decoder, variable, start, value.getType(),
                            constant.getValue());
    else if (!isa<LLVM::ZeroOp, LLVM::UndefOp, LLVM::PoisonOp>(op))
      writeInitialValue(decoder, variable, start, value, decodedOps);
  }
}

Reg interpreter::getGlobalAddress(Decoder &decoder, Operation *global) {
  if (auto existing = decoder.globalAddresses.find(global);
      existing != decoder.globalAddresses.end())
    return existing->second;
  // The address is registered first, because the initializer may refer to it.
  size_t variableIndex = decoder.program.variables.size();
  Reg address = decoder.addVariable({});
  decoder.globalAddresses[global] = address;
  Variable variable = {"@" + SymbolTable::getSymbolName(global).str(),
                       MemorySpace::Global, 0, address};
  bool isConstant = false, isDefined = false;
  Type type;
  Attribute value;
  auto llvmGlobal = dyn_cast<LLVM::GlobalOp>(global);
  if (llvmGlobal) {
    type = llvmGlobal.getType();
    value = llvmGlobal.getValueOrNull();
    variable.space = getSpace(llvmGlobal.getAddrSpace());
    variable.size = decoder.getLayout(type).size;
    isConstant = llvmGlobal.getConstant();
    isDefined = value || llvmGlobal.getInitializerBlock() ||
                llvmGlobal.getLinkage() != LLVM::Linkage::External;
  } else {
    auto memrefGlobal = cast<memref::GlobalOp>(global);
    type = memrefGlobal.getType().getElementType();
    value = memrefGlobal.getInitialValueAttr();
    variable.space = getSpace(memrefGlobal.getType());
    variable.size = getMemRefByteSize(decoder, memrefGlobal.getType());
    isConstant = memrefGlobal.getConstant();
    isDefined = !memrefGlobal.isExternal();
  }

  if (variable.space == MemorySpace::Workgroup) {
    if (!*variable.size)
      variable.size = std::nullopt;
    else if (!llvmGlobal && isa_and_present<ElementsAttr>(value) &&
             *variable.size <= maxWorkgroupBytes)
      writeInitialAttribute(decoder, variable, 0, type, value);
  } else if (*variable.size > maxGlobalBytes) {
    decoder.reportUnsupported(variable.name + ", of " + Twine(*variable.size) +
                              " bytes");
  } else if (value) {
    writeInitialAttribute(decoder, variable, 0, type, value);
  } else if (llvmGlobal && llvmGlobal.getInitializerBlock()) {
    writeInitializerRegion(decoder, variable, llvmGlobal);
  } else if (variable.name == "@__oclc_ABI_version") {
    // The hidden arguments follow the layout of code object version 6.
    writeInitialAttribute(decoder, variable, 0, type,
                          Builder(global).getI32IntegerAttr(600));
  } else if (!isDefined && *variable.size > 1) {
    // CUDA declares `threadIdx` and similar as empty structs that are never
    // read.
    decoder.reportUnsupported(variable.name +
                              ", which is declared but not defined");
  }
  if (isConstant && variable.space == MemorySpace::Global)
    variable.space = MemorySpace::Constant;
  variable.global = global;
  if (auto alignment = global->getAttrOfType<IntegerAttr>("alignment"))
    variable.alignment = alignment.getInt();
  decoder.program.variables[variableIndex] = std::move(variable);
  return address;
}
