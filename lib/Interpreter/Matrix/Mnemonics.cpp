//===- Mnemonics.cpp - Matrix intrinsics and PTX instructions -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The names of an intrinsic and of its instruction have nearly the same
// components, in another order, so one parser reads both:
//
//   llvm.nvvm.wmma.m16n16k16.load.a.row.stride.f16.p3
//   wmma.load.a.sync.aligned.row.m16n16k16.shared.f16

#include "../Vendors/PTXInstruction.h"
#include "Matrix.h"
#include "NVIDIA.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {

class MatrixMnemonic {
public:
  /// Reports each component of `name` that no matrix instruction has.
  MatrixMnemonic(Decoder &decoder, StringRef name);

  bool has(StringRef flag) const { return llvm::is_contained(flags, flag); }
  bool isSparse() const { return has("sp") || has("sp::ordered_metadata"); }
  MatrixForm getForm() const;
  WmmaAccess getWmmaAccess(Reg address, std::optional<Reg> stride) const;
  /// Returns the number of tiles of `ldmatrix`, `stmatrix` or `movmatrix`.
  unsigned getNumTiles() const;
  void reportUnsupported(const Twine &feature) const {
    decoder.reportUnsupported(feature + ", in '" + name + "'");
  }

  StringRef opcode;

private:
  Decoder &decoder;
  StringRef name;
  MatrixShape shape;
  SmallVector<StringRef, 4> types, layouts, flags;
};

} // namespace

/// Parses a shape such as "m16n8k16" or "m8n8".
static std::optional<MatrixShape> parseMatrixShape(StringRef text) {
  MatrixShape shape;
  if (!text.consume_front("m") || text.consumeInteger(10, shape.m) ||
      !text.consume_front("n") || text.consumeInteger(10, shape.n) ||
      (text.consume_front("k") && text.consumeInteger(10, shape.k)) ||
      !text.empty())
    return std::nullopt;
  return shape;
}

/// Returns whether `component` is the mangled type of a pointer, such as "p3".
static bool isPointerSuffix(StringRef component) {
  return component.consume_front("p") && !component.empty() &&
         llvm::isDigit(component.front());
}

MatrixMnemonic::MatrixMnemonic(Decoder &decoder, StringRef name)
    : decoder(decoder), name(name) {
  static constexpr StringLiteral knownFlags[] = {
      // The operation.
      "load", "store", "mma", "mma_async", "fence", "commit_group",
      "wait_group", "a", "b", "c", "d", "x1", "x2", "x4", "trans", "stride",
      // The arithmetic.
      "satfinite", "and", "xor", "popc", "rn", "rz", "rm", "rp", "sp",
      "sp::ordered_metadata", "ordered", "metadata",
      // These have no effect here.
      "sync", "aligned", "global", "shared", "shared::cta"};
  StringRef modifiers = name;
  modifiers.consume_front("llvm.nvvm.");
  std::tie(opcode, modifiers) = modifiers.split('.');
  for (StringRef component : llvm::split(modifiers, '.')) {
    if (std::optional<MatrixShape> parsed = parseMatrixShape(component))
      shape = *parsed;
    else if (component == "row" || component == "col")
      layouts.push_back(component);
    else if (component == "b16" || parseElementFormat(component))
      types.push_back(component);
    else if (llvm::is_contained(knownFlags, component))
      flags.push_back(component);
    else if (!isPointerSuffix(component))
      reportUnsupported("the modifier '." + component + "'");
  }
}

MatrixForm MatrixMnemonic::getForm() const {
  MatrixForm form = {shape};
  auto setTypes = [&](StringRef d, StringRef a, StringRef b, StringRef c) {
    form = {shape, a, b, c, d};
  };
  if (types.size() == 3 || types.size() == 4) {
    setTypes(types[0], types[1], types[2], types[types.size() == 4 ? 3 : 0]);
  } else if (types.size() == 2 && (types[0] == "f16" || types[0] == "f32")) {
    setTypes(types[0], "f16", "f16", types[1]);
  } else if (types.size() == 1 || types.size() == 2) {
    // An intrinsic names only the multiplicands if they imply the accumulator.
    StringRef accumulator = llvm::StringSwitch<StringRef>(types[0])
                                .Case("f64", "f64")
                                .Cases({"bf16", "tf32"}, "f32")
                                .Default("s32");
    setTypes(accumulator, types.front(), types.back(), accumulator);
  } else {
    reportUnsupported("a list of " + Twine(types.size()) + " types");
  }
  if (layouts.size() == 2) {
    form.isAColumnMajor = layouts[0] == "col";
    form.isBColumnMajor = layouts[1] == "col";
  }
  form.hasOrderedMetadata = has("sp::ordered_metadata") || has("ordered");
  form.isSparse = isSparse();
  form.options.saturates = has("satfinite");
  if (has("xor"))
    form.options.product = MultiplyOptions::Xor;
  if (has("rz"))
    form.options.rounding = llvm::RoundingMode::TowardZero;
  else if (has("rm"))
    form.options.rounding = llvm::RoundingMode::TowardNegative;
  else if (has("rp"))
    form.options.rounding = llvm::RoundingMode::TowardPositive;
  return form;
}

WmmaAccess MatrixMnemonic::getWmmaAccess(Reg address,
                                         std::optional<Reg> stride) const {
  if (layouts.size() != 1)
    reportUnsupported("a list of " + Twine(layouts.size()) + " layouts");
  MatrixOperand operand = has("a")   ? MatrixOperand::A
                          : has("b") ? MatrixOperand::B
                                     : MatrixOperand::C;
  return {shape,
          operand,
          types.size() == 1 ? types.front() : "unknown",
          llvm::is_contained(layouts, "col"),
          address,
          stride};
}

unsigned MatrixMnemonic::getNumTiles() const {
  if (shape != MatrixShape{8, 8} || types.size() != 1 || types[0] != "b16")
    reportUnsupported("a tile other than m8n8 of b16");
  return has("x4") ? 4 : has("x2") ? 2 : 1;
}

static bool isMatrixOpcode(StringRef opcode) {
  return llvm::is_contained(
      {"mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix"}, opcode);
}

/// Emits `wgmma.fence`, `wgmma.commit_group` or `wgmma.wait_group`, of which
/// the last has the operand `numPendingGroups`.
static void emitWgmmaControl(Decoder &decoder, const MatrixMnemonic &mnemonic,
                             std::optional<uint64_t> numPendingGroups) {
  if (mnemonic.has("fence"))
    emitWgmmaFence(decoder);
  else if (mnemonic.has("commit_group"))
    emitWgmmaCommit(decoder);
  else if (mnemonic.has("wait_group") && numPendingGroups)
    emitWgmmaWait(decoder, *numPendingGroups);
  else
    mnemonic.reportUnsupported("an operand that is not a constant");
}

/// Emits the intrinsic `mnemonic` on the scalars of all its arguments.
static Regs emitMatrixIntrinsic(Decoder &decoder,
                                const MatrixMnemonic &mnemonic,
                                ArrayRef<Reg> operands) {
  if (mnemonic.opcode == "wgmma") {
    emitWgmmaControl(decoder, mnemonic,
                     operands.empty() ? std::nullopt
                                      : decoder.getConstantBits(operands[0]));
    return {};
  }
  bool isSparse = mnemonic.isSparse();
  if (operands.size() < (isSparse || mnemonic.has("stride") ? 2 : 1)) {
    mnemonic.reportUnsupported(Twine(operands.size()) + " arguments");
    return {};
  }
  bool isTransposed = mnemonic.has("trans");
  if (mnemonic.opcode == "ldmatrix")
    return emitLdMatrix(decoder, operands[0], mnemonic.getNumTiles(),
                        isTransposed);
  if (mnemonic.opcode == "stmatrix") {
    if (operands.size() != 1 + mnemonic.getNumTiles())
      mnemonic.reportUnsupported(Twine(operands.size()) + " arguments");
    emitStMatrix(decoder, operands[0], operands.drop_front(), isTransposed);
    return {};
  }
  if (mnemonic.opcode == "movmatrix") {
    if (mnemonic.getNumTiles() != 1 || operands[0].type.bits != 32) {
      mnemonic.reportUnsupported("an operand other than one b32");
      return {};
    }
    return {emitMovMatrix(decoder, operands[0])};
  }
  if (mnemonic.opcode == "mma") {
    MatrixForm form = mnemonic.getForm();
    if (!isSparse)
      return emitMma(decoder, form, operands);
    return emitMma(decoder, form, operands.drop_back(2),
                   {{operands[operands.size() - 2], operands.back()}});
  }
  if (mnemonic.has("mma"))
    return emitWmmaMultiply(decoder, mnemonic.getForm(), operands);

  std::optional<Reg> stride;
  if (mnemonic.has("stride"))
    stride = operands.consume_back();
  WmmaAccess access = mnemonic.getWmmaAccess(operands.consume_front(), stride);
  if (mnemonic.has("load"))
    return emitWmmaLoad(decoder, access);
  emitWmmaStore(decoder, access, operands);
  return {};
}

OptionalRegs interpreter::decodeMatrixIntrinsic(Decoder &decoder,
                                                const IntrinsicCall &call) {
  StringRef name = call.name;
  if (!name.consume_front("nvvm.") || !isMatrixOpcode(name.split('.').first))
    return std::nullopt;
  requireWarpSize(decoder);
  std::string fullName = "llvm." + call.name;
  MatrixMnemonic mnemonic(decoder, fullName);
  Regs operands;
  for (const Regs &argument : call.arguments)
    operands.append(argument);
  Regs results = emitMatrixIntrinsic(decoder, mnemonic, operands);
  return emitResultCast(decoder, results, call.resultTypes);
}

/// Returns the type of the registers that hold elements of `typeName`.
static ScalarType getMatrixRegisterType(StringRef typeName) {
  return typeName == "f64" ? f64 : typeName == "f32" ? f32 : i32;
}

/// Writes the bits of `results` to the first operand, whose elements have the
/// type `typeName`.
static bool writeMatrixResult(PTXInstruction &instruction,
                              ArrayRef<Reg> results, StringRef typeName) {
  SmallVector<ScalarType> types(instruction.getNumElements(0),
                                getMatrixRegisterType(typeName));
  return instruction.writeVector(
      0, emitResultCast(instruction.decoder, results, types));
}

/// Returns whether `instruction` has `count` operands, and otherwise reports
/// it.
static bool verifyNumMatrixOperands(PTXInstruction &instruction,
                                    unsigned count) {
  if (instruction.getNumOperands() == count)
    return true;
  instruction.reportUnsupported(Twine(instruction.getNumOperands()) +
                                " operands instead of " + Twine(count));
  return false;
}

static bool decodeWarpMultiplyInstruction(PTXInstruction &instruction,
                                          const MatrixMnemonic &mnemonic) {
  Decoder &decoder = instruction.decoder;
  MatrixForm form = mnemonic.getForm();
  if (!verifyNumMatrixOperands(instruction, form.isSparse ? 6 : 4))
    return true;
  Regs operands = instruction.readVector(1, getMatrixRegisterType(form.aType));
  operands.append(instruction.readVector(2, getMatrixRegisterType(form.bType)));
  operands.append(instruction.readVector(3, getMatrixRegisterType(form.cType)));
  std::optional<SparseOperands> sparse;
  if (form.isSparse)
    sparse = {instruction.readScalar(4, i32), instruction.readScalar(5, i32)};
  Regs results = mnemonic.opcode == "mma"
                     ? emitMma(decoder, form, operands, sparse)
                     : emitWmmaMultiply(decoder, form, operands);
  return writeMatrixResult(instruction, results, form.dType);
}

static bool decodeWmmaAccessInstruction(PTXInstruction &instruction,
                                        const MatrixMnemonic &mnemonic) {
  bool isLoad = mnemonic.has("load");
  std::optional<Reg> stride;
  if (instruction.getNumOperands() > 2 &&
      verifyNumMatrixOperands(instruction, 3))
    stride = instruction.readScalar(2, i32);
  WmmaAccess access =
      mnemonic.getWmmaAccess(instruction.readAddress(isLoad ? 1 : 0), stride);
  if (isLoad)
    return writeMatrixResult(
        instruction, emitWmmaLoad(instruction.decoder, access), access.type);
  emitWmmaStore(instruction.decoder, access,
                instruction.readVector(1, getMatrixRegisterType(access.type)));
  return true;
}

/// Returns whether the immediate operand `index` equals `ifTrue`. Reports it
/// unless it equals that or `ifFalse`.
static bool readMatrixFlag(PTXInstruction &instruction, unsigned index,
                           int32_t ifFalse, int32_t ifTrue) {
  std::optional<int64_t> value = instruction.getImmediate(index);
  if (!value || (int32_t(*value) != ifFalse && int32_t(*value) != ifTrue))
    instruction.reportUnsupported("an operand " + Twine(index) +
                                  " other than " + Twine(ifFalse) + " or " +
                                  Twine(ifTrue));
  return value && int32_t(*value) == ifTrue;
}

static bool decodeWgmmaInstruction(PTXInstruction &instruction,
                                   const MatrixMnemonic &mnemonic) {
  Decoder &decoder = instruction.decoder;
  Wgmma wgmma;
  wgmma.form = mnemonic.getForm();
  MatrixForm &form = wgmma.form;
  if (instruction.isVector(1))
    wgmma.aRegisters = instruction.readVector(1, i32);
  else
    wgmma.aTile = {instruction.readScalar(1, i64)};
  wgmma.bTile = {instruction.readScalar(2, i64)};
  unsigned next = 3;
  if (form.isSparse) {
    wgmma.sparseOperands = {instruction.readScalar(3, i32),
                            instruction.readScalar(4, i32)};
    next += 2;
  }
  wgmma.accumulates = instruction.readScalar(next, i1);
  ++next;
  // ptxas accepts the remaining operands as optional.
  if (form.dType != "s32" && instruction.getNumOperands() > next) {
    bool negatesA = readMatrixFlag(instruction, next, 1, -1);
    bool negatesB = readMatrixFlag(instruction, next + 1, 1, -1);
    form.options.negatesProduct = negatesA != negatesB;
    next += 2;
  }
  if (form.dType != "s32" && instruction.getNumOperands() > next) {
    if (wgmma.aTile) {
      wgmma.aTile->isTransposed = readMatrixFlag(instruction, next, 0, 1);
      ++next;
    }
    wgmma.bTile.isTransposed = readMatrixFlag(instruction, next, 0, 1);
    ++next;
  }
  if (!verifyNumMatrixOperands(instruction, next))
    return true;
  ScalarType type = getMatrixRegisterType(form.dType);
  if (decoder.getConstantBits(wgmma.accumulates) != uint64_t(0))
    wgmma.accumulator = instruction.readVector(0, type);
  SmallVector<ScalarType> types(instruction.getNumElements(0), type);
  return instruction.writeVector(0, emitWgmma(decoder, wgmma, types));
}

bool interpreter::decodeMatrixInstruction(PTXInstruction &instruction) {
  Decoder &decoder = instruction.decoder;
  if (!isMatrixOpcode(instruction.getOpcode()))
    return false;
  requireWarpSize(decoder);
  MatrixMnemonic mnemonic(decoder, instruction.getMnemonic());
  if (mnemonic.opcode == "wgmma" && mnemonic.has("mma_async"))
    return decodeWgmmaInstruction(instruction, mnemonic);
  if (mnemonic.opcode == "wgmma") {
    emitWgmmaControl(decoder, mnemonic, instruction.getImmediate(0));
    return true;
  }
  if (mnemonic.opcode == "mma" || mnemonic.has("mma"))
    return decodeWarpMultiplyInstruction(instruction, mnemonic);
  if (mnemonic.opcode == "wmma")
    return decodeWmmaAccessInstruction(instruction, mnemonic);

  // The tile moves take their sources in the order of their intrinsics.
  if (!verifyNumMatrixOperands(instruction, 2))
    return true;
  if (mnemonic.opcode == "stmatrix") {
    Regs operands = {instruction.readAddress(0)};
    operands.append(instruction.readVector(1, i32));
    emitMatrixIntrinsic(decoder, mnemonic, operands);
    return true;
  }
  Reg source = mnemonic.opcode == "ldmatrix" ? instruction.readAddress(1)
                                             : instruction.readScalar(1, i32);
  return writeMatrixResult(
      instruction, emitMatrixIntrinsic(decoder, mnemonic, source), "b32");
}
