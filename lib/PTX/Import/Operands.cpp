//===- Operands.cpp - Reads and writes the operands of PTX ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A register may be wider than the type of its instruction, as in
// `ld.s8 %r1, [%rd1]`. A read then truncates it, and a write extends the value.
// In inline assembly it may also be narrower, because LLVM promotes operands.

#include "Importer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Intrinsics.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

static std::string quoteOperand(const Operand &operand) {
  std::string text;
  llvm::raw_string_ostream(text) << "'" << operand << "'";
  return text;
}

static bool isLiteral(const Operand &operand) {
  return operand.kind == Operand::Integer || operand.kind == Operand::Float ||
         operand.kind == Operand::Double;
}

uint64_t ptx::getLiteralBits(const Operand &operand, DataType type) {
  if (type.kind == DataType::Predicate)
    return operand.value != 0;
  bool isInteger = operand.kind == Operand::Integer;
  if (type.count > 1 || (isInteger && !type.isFloat()))
    return operand.value;
  const llvm::fltSemantics &semantics =
      type.kind == DataType::BFloat ? APFloat::BFloat()
      : type.elementWidth == 16     ? APFloat::IEEEhalf()
      : type.elementWidth == 32     ? APFloat::IEEEsingle()
                                    : APFloat::IEEEdouble();
  APFloat value(semantics);
  if (isInteger)
    value.convertFromAPInt(APInt(64, operand.value), /*IsSigned=*/true,
                           APFloat::rmNearestTiesToEven);
  else if (operand.kind == Operand::Float)
    value = APFloat(APFloat::IEEEsingle(), APInt(32, uint32_t(operand.value)));
  else
    value = APFloat(APFloat::IEEEdouble(), APInt(64, operand.value));
  // A conversion would quiet a signaling NaN.
  bool isInexact = false;
  if (&value.getSemantics() != &semantics)
    value.convert(semantics, APFloat::rmNearestTiesToEven, &isInexact);
  return value.bitcastToAPInt().getZExtValue();
}

static bool isVectorSpecialRegister(StringRef name) {
  return llvm::is_contained({"%tid", "%ntid", "%ctaid", "%nctaid", "%clusterid",
                             "%nclusterid", "%cluster_ctaid",
                             "%cluster_nctaid"},
                            name);
}

unsigned ptx::getSpecialRegisterWidth(StringRef name) {
  if (isVectorSpecialRegister(name))
    return 32;
  if (!name.consume_front("%"))
    return 0;
  StringRef prefix = name.rtrim("0123456789");
  if (prefix != name &&
      llvm::is_contained({"envreg", "pm", "reserved_smem_offset_"}, prefix))
    return 32;
  if (name.starts_with("pm") && name.ends_with("_64"))
    return 64;
  return llvm::StringSwitch<unsigned>(name)
      .Case("is_explicit_cluster", 1)
      .Cases({"laneid", "warpid", "nwarpid", "smid", "nsmid"}, 32)
      .Cases({"cluster_ctarank", "cluster_nctarank"}, 32)
      .Cases({"lanemask_eq", "lanemask_le", "lanemask_lt"}, 32)
      .Cases({"lanemask_ge", "lanemask_gt"}, 32)
      .Cases({"clock", "clock_hi", "globaltimer_lo", "globaltimer_hi"}, 32)
      .Cases({"total_smem_size", "aggr_smem_size", "dynamic_smem_size"}, 32)
      .Cases({"reserved_smem_offset_begin", "reserved_smem_offset_end"}, 32)
      .Case("reserved_smem_offset_cap", 32)
      .Cases({"gridid", "clock64", "globaltimer", "current_graph_exec"}, 64)
      .Default(0);
}

Value BodyImporter::readSpecialRegister(const Operand &operand) {
  Type type = builder.getIntegerType(getSpecialRegisterWidth(operand.name));
  std::string name = operand.name.drop_front().str();
  if (name == "is_explicit_cluster")
    return createIntrinsic(name, {}, type).front();
  // LLVM spells most underscores as dots.
  if (!operand.name.ends_with("smem_size"))
    llvm::replace(name, '_', '.');
  if (isVectorSpecialRegister(operand.name)) {
    if (operand.suffix.size() != 1 ||
        !StringRef("xyzw").contains(operand.suffix))
      reportError(quoteOperand(operand) + " needs the suffix x, y, z or w");
    name += "." + operand.suffix.str();
  }
  name = "read.ptx.sreg." + name;
  std::string fullName = "llvm.nvvm." + name;
  if (llvm::Intrinsic::lookupIntrinsicID(fullName) !=
          llvm::Intrinsic::not_intrinsic &&
      operand.name != "%gridid")
    return createIntrinsic(name, {}, type).front();
  std::string text =
      ("mov.u" + Twine(getWidth(type)) + " $0, " + operand.name + ";").str();
  return createAssembly(*this, text, {}, type, /*isPure=*/false).front();
}

StringRef BodyImporter::findModifier(ArrayRef<StringRef> choices) const {
  for (StringRef modifier : instruction->modifiers)
    if (llvm::is_contained(choices, modifier))
      return modifier;
  return {};
}

unsigned BodyImporter::getVectorLength() const {
  StringRef modifier = findModifier({"v2", "v4", "v8"});
  return modifier.empty() ? 1 : modifier.back() - '0';
}

bool BodyImporter::expectOperands(unsigned min, unsigned max) {
  size_t count = instruction->operands.size();
  max = std::max(min, max);
  if (count < min || count > max)
    reportError("expected " + Twine(min) +
                (max > min ? " to " + std::to_string(max) : "") +
                " operands, but found " + Twine(count));
  return !hasFailed;
}

SmallVector<Operand> BodyImporter::getElements(const Operand &operand,
                                               unsigned count) {
  SmallVector<Operand> elements = {operand};
  if (operand.kind == Operand::Vector || operand.kind == Operand::Pair) {
    elements.assign(operand.elements.begin(), operand.elements.end());
  } else if (operand.kind == Operand::Sink && count) {
    elements.resize(count, operand);
  } else if (operand.kind == Operand::Name && operand.suffix.empty()) {
    Binding *binding = findBinding(operand, Binding::Register);
    unsigned length = binding && binding->variable
                          ? binding->variable->vectorLength
                      : isVectorSpecialRegister(operand.name) ? 4
                                                              : 1;
    elements.resize(length, operand);
    for (unsigned i = 0; length > 1 && i < length; ++i)
      elements[i].suffix = StringRef("xyzw").substr(i, 1);
  }
  if (elements.empty() || (count && elements.size() != count)) {
    reportError("expected " + Twine(std::max(count, 1U)) + " elements in " +
                quoteOperand(operand));
    elements.assign(std::max(count, 1U), Operand());
  }
  return elements;
}

Value BodyImporter::readRegister(unsigned index) {
  return registers.read(index, builder.getInsertionBlock());
}

/// Reads `operand` without its negation or inversion. A literal and the address
/// of a variable have `addressWidth` bits.
Value BodyImporter::readUnmodified(const Operand &operand,
                                   unsigned addressWidth) {
  if (isLiteral(operand))
    return getConstant(addressWidth, operand.value);
  // LLVM prints an operand as a plain register, also inside braces.
  if (operand.kind == Operand::Vector && operand.elements.size() == 1)
    return readUnmodified(operand.elements.front(), addressWidth);
  if (operand.kind == Operand::Sum) {
    Value base = readUnmodified(operand.elements[0], addressWidth);
    base = createResize(base, getWidth(base.getType()));
    Value offset = readUnmodified(operand.elements[1], addressWidth);
    return create<LLVM::AddOp>(base,
                               createResize(offset, getWidth(base.getType()),
                                            /*isSigned=*/true));
  }

  Value value, offset;
  int64_t stride = 1;
  if (std::optional<unsigned> index = findRegister(operand)) {
    value = readRegister(*index);
    if (operand.kind == Operand::AssemblyOperand)
      return value;
  } else if (operand.kind == Operand::Name ||
             operand.kind == Operand::ArrayElement) {
    Binding *binding = findBinding(operand.name);
    if (!binding && getSpecialRegisterWidth(operand.name))
      return readSpecialRegister(operand);
    if (!binding)
      reportError("'" + operand.name + "' is not declared");
    else if (binding->kind == Binding::Memory ||
             binding->kind == Binding::Callee)
      value = getIntegerAddress(getPointer(*binding), addressWidth);
    if (value && operand.kind == Operand::ArrayElement && binding->variable) {
      const Variable &array = *binding->variable;
      stride = int64_t(array.typeBitWidth) / 8 * array.vectorLength;
      if (!operand.elements.empty())
        offset = createResize(readBits(operand.elements.front()), addressWidth,
                              /*isSigned=*/true);
    }
  }
  if (!value) {
    reportError("expected a scalar value instead of " + quoteOperand(operand));
    return getUndef(builder.getIntegerType(addressWidth));
  }
  if (offset) {
    offset = create<LLVM::MulOp>(offset, getConstantLike(offset, stride));
    value = create<LLVM::AddOp>(value, offset);
  }
  if (!operand.value)
    return value;
  value = createResize(value, getWidth(value.getType()));
  return create<LLVM::AddOp>(
      value, getConstantLike(value, uint64_t(operand.value) * stride));
}

Value BodyImporter::readBits(const Operand &operand) {
  if (operand.isInverted)
    return read(operand, predicateType);
  Value value = readUnmodified(operand, 64);
  return createResize(value, getWidth(value.getType()));
}

Value BodyImporter::read(const Operand &operand, DataType type) {
  unsigned width = type.getWidth();
  Value value = isLiteral(operand)
                    ? getConstant(width, getLiteralBits(operand, type))
                    : readUnmodified(operand, width);
  unsigned actualWidth = getWidth(value.getType());
  // Old code reads `%tid.x` with 16 bits, and `%clock` with 64.
  if (actualWidth != width && module &&
      !getSpecialRegisterWidth(operand.name) &&
      (actualWidth < width || width == 1))
    reportError("expected " +
                (width == 1 ? "a predicate" : Twine(width) + " bits") +
                " instead of " + quoteOperand(operand));
  if (operand.isNegated || (operand.isInverted && width != 1))
    reportError("the operand " + quoteOperand(operand) + " cannot be negated");
  if (actualWidth != width && width == 1)
    value = createCompare(LLVM::ICmpPredicate::ne,
                          createResize(value, actualWidth), 0);
  else if (actualWidth != width)
    value = createResize(value, width);
  if (operand.isInverted && width == 1)
    value = createNot(value);
  return createBitcast(value, getType(type));
}

Value BodyImporter::readAddress(const Operand &operand, unsigned space) {
  Type type = getPointerType(space);
  bool isBracketed = operand.kind == Operand::Address;
  if (!isBracketed && operand.kind != Operand::ArrayElement) {
    reportError("expected an address instead of " + quoteOperand(operand));
    return getUndef(type);
  }
  Value base = readBits(isBracketed ? operand.elements.front() : operand);
  // A 32-bit base may have wrapped around below 0 before its offset is added.
  Value &pointer = blockPointers[{base, space}];
  if (!pointer)
    pointer = create<LLVM::IntToPtrOp>(
        type, createResize(base, 64, /*isSigned=*/true));
  if (!isBracketed || !operand.value)
    return pointer;
  return create<LLVM::GEPOp>(type, builder.getI8Type(), pointer,
                             getConstant(64, operand.value));
}

void BodyImporter::writeRegister(unsigned index, Value value) {
  value = createBitcast(value, registers.getType(index));
  if (writeCondition)
    value = createSelect(writeCondition, value, readRegister(index));
  registers.write(index, builder.getInsertionBlock(), value);
}

bool BodyImporter::write(const Operand &operand, Value value, bool isSigned) {
  if (operand.kind == Operand::Sink)
    return true;
  if (operand.kind == Operand::Vector && operand.elements.size() == 1)
    return write(operand.elements.front(), value, isSigned);
  std::optional<unsigned> index = findRegister(operand);
  if (!index && operand.kind == Operand::Name && !findBinding(operand.name) &&
      !getSpecialRegisterWidth(operand.name))
    return reportError("'" + operand.name + "' is not declared");
  if (!index || operand.isInverted || operand.isNegated)
    return reportError("expected a register instead of " +
                       quoteOperand(operand));
  unsigned width = getWidth(value.getType());
  unsigned registerWidth = getWidth(registers.getType(*index));
  if (registerWidth != width && module && (registerWidth < width || width == 1))
    return reportError("expected " +
                       (width == 1 ? "a predicate" : Twine(width) + " bits") +
                       " instead of " + quoteOperand(operand));
  if (registerWidth != width)
    value = createResize(value, registerWidth, isSigned);
  writeRegister(*index, value);
  return true;
}

bool BodyImporter::writePair(ArrayRef<Value> values) {
  if (getOperand(0).kind != Operand::Pair)
    return writeResult(values.front());
  for (auto [element, value] :
       llvm::zip_equal(getElements(getOperand(0), values.size()), values))
    write(element, value);
  return true;
}
