//===- MemoryAccesses.cpp - Imports loads, stores, atomics and fences -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each access becomes one op with the alignment that PTX requires, which is its
// whole size. For example, `ld.acquire.gpu.global.v2.u32` becomes
//
//   llvm.load %p atomic syncscope("device") acquire {alignment = 8} : i64

#include "Importer.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;
using LLVM::AtomicOrdering;

/// Returns the address space that the current instruction names. An address in
/// `.shared::cluster` may belong to another block, so it is generic.
static unsigned getAccessSpace(const BodyImporter &importer) {
  return llvm::StringSwitch<unsigned>(
             importer.findModifier(
                 {"global", "shared", "shared::cta", "const", "local"}))
      .Case("global", GlobalSpace)
      .Cases({"shared", "shared::cta"}, SharedSpace)
      .Case("const", ConstantSpace)
      .Case("local", LocalSpace)
      .Default(GenericSpace);
}

static AtomicOrdering getOrdering(const BodyImporter &importer,
                                  AtomicOrdering otherwise) {
  return llvm::StringSwitch<AtomicOrdering>(
             importer.findModifier(
                 {"relaxed", "acquire", "release", "acq_rel", "sc"}))
      .Case("relaxed", AtomicOrdering::monotonic)
      .Case("acquire", AtomicOrdering::acquire)
      .Case("release", AtomicOrdering::release)
      .Case("acq_rel", AtomicOrdering::acq_rel)
      .Case("sc", AtomicOrdering::seq_cst)
      .Default(otherwise);
}

/// Returns NVPTX's name for the scope of the current instruction.
static StringRef getSyncScope(const BodyImporter &importer) {
  return llvm::StringSwitch<StringRef>(
             importer.findModifier({"cta", "cluster", "sys"}))
      .Case("cta", "block")
      .Case("cluster", "cluster")
      .Case("sys", "")
      .Default("device");
}

/// Imports the access to a parameter that is held in a register, if `address`
/// names one.
static bool importParameterAccess(BodyImporter &importer,
                                  const Operand &address, bool isStore) {
  if (address.kind != Operand::Address)
    return false;
  const Operand &name = address.elements.front();
  Binding *binding = importer.findBinding(name, Binding::Register);
  if (!binding || !binding->variable ||
      binding->variable->space != StateSpace::Parameter)
    return false;
  DataType type = importer.types.front();
  if (!isStore)
    return importer.writeResult(importer.read(name, type), type.isSigned());
  Value value = importer.read(1, type);
  unsigned width = binding->variable->typeBitWidth;
  if (type.getWidth() < width) {
    // The other bytes keep their values.
    SmallVector<Value> parts = importer.createSplit(
        importer.read(name, DataType::getBits(width)), width / type.getWidth());
    parts.front() = importer.createResize(value, type.getWidth());
    value = importer.createConcat(parts);
  }
  return importer.write(name, value);
}

/// Loads or stores the consecutive `elements` at `pointer` with one op.
static void createAccess(BodyImporter &importer, Value pointer,
                         ArrayRef<Operand> elements, bool isStore) {
  DataType type = importer.types.front();
  AtomicOrdering ordering = getOrdering(importer, AtomicOrdering::not_atomic);
  bool isAtomic = ordering != AtomicOrdering::not_atomic;
  StringRef scope = isAtomic ? getSyncScope(importer) : "";
  // Accesses that bypass the L1 cache are the idiom for polling that precedes
  // PTX's memory model.
  bool isVolatile =
      !importer.findModifier({"volatile", "mmio", "cv", "cg"}).empty() &&
      !importer.hasModifier("nc");
  unsigned count = elements.size(), width = count * type.getWidth();
  // LLVM has no atomic access to a vector.
  bool isVector = count > 1 && !isAtomic;

  if (isStore) {
    SmallVector<Value> values;
    for (const Operand &element : elements)
      values.push_back(importer.read(element, type));
    Value value = isVector    ? importer.createVector(values)
                  : count > 1 ? importer.createConcat(values)
                              : values.front();
    importer.create<LLVM::StoreOp>(value, pointer, width / 8, isVolatile,
                                   /*isNonTemporal=*/false,
                                   /*isInvariantGroup=*/false, ordering, scope);
    return;
  }
  Type loadedType = isVector    ? VectorType::get(count, importer.getType(type))
                    : count > 1 ? importer.builder.getIntegerType(width)
                                : importer.getType(type);
  Value value = importer.create<LLVM::LoadOp>(
      loadedType, pointer, width / 8, isVolatile, /*isNonTemporal=*/false,
      /*isInvariant=*/importer.hasModifier("nc") ||
          importer.instruction->opcode == "ldu",
      /*isInvariantGroup=*/false, ordering, scope);
  SmallVector<Value> values = {value};
  if (count > 1)
    values = isVector ? importer.createExtractElements(value)
                      : importer.createSplit(value, count);
  for (auto [element, part] : llvm::zip_equal(elements, values))
    importer.write(element, part, importer.types.front().isSigned());
}

/// Accesses only the bytes of `elements` that have a bit in `usedBytes`. The
/// others may be out of bounds, or belong to another thread.
static void createPartialAccess(BodyImporter &importer, Value pointer,
                                ArrayRef<Operand> elements, bool isStore,
                                uint64_t usedBytes) {
  DataType type = importer.types.front();
  unsigned size = type.getWidth() / 8;
  Type byteType = importer.builder.getI8Type();
  auto getBytePointer = [&](unsigned offset) -> Value {
    return importer.create<LLVM::GEPOp>(pointer.getType(), byteType, pointer,
                                        importer.getConstant(32, offset));
  };
  for (auto [i, element] : llvm::enumerate(elements)) {
    if (element.kind == Operand::Sink)
      continue;
    if (unsigned(llvm::countr_one(usedBytes >> i * size)) >= size) {
      createAccess(importer, getBytePointer(i * size), element, isStore);
      continue;
    }
    SmallVector<Value> bytes;
    for (unsigned offset = i * size; offset < (i + 1) * size; ++offset)
      bytes.push_back(
          usedBytes >> offset & 1
              ? importer.create<LLVM::LoadOp>(byteType, getBytePointer(offset))
              : importer.getUndef(byteType));
    importer.write(element, importer.createConcat(bytes), type.isSigned());
  }
}

bool ptx::importLoadOrStore(BodyImporter &importer) {
  bool isStore = importer.instruction->opcode == "st";
  if (importer.types.size() != 1 || importer.types.front().getWidth() < 8 ||
      importer.hasModifier(isStore ? "acquire" : "release"))
    return false;
  if (!importer.expectOperands(2, 3))
    return true;
  DataType &type = importer.types.front();
  if (type.count > 1)
    type = DataType::getBits(type.getWidth());
  const Operand &address = importer.getOperand(!isStore);
  if (importParameterAccess(importer, address, isStore))
    return true;
  Value pointer = importer.readAddress(address, getAccessSpace(importer));
  SmallVector<Operand> elements = importer.getElements(
      importer.getOperand(isStore), importer.getVectorLength());
  unsigned size = type.getWidth() / 8;
  uint64_t usedBytes = isStore ? UINT64_MAX : importer.usedBytesMask;
  if (elements.size() * size > 32)
    return importer.reportError("an access has at most 32 bytes");
  for (auto [i, element] : llvm::enumerate(elements))
    if (element.kind == Operand::Sink)
      usedBytes &= ~(llvm::maskTrailingOnes<uint64_t>(size) << i * size);
  if (unsigned(llvm::countr_one(usedBytes)) >= elements.size() * size)
    createAccess(importer, pointer, elements, isStore);
  else
    createPartialAccess(importer, pointer, elements, isStore, usedBytes);
  return true;
}

static std::optional<LLVM::AtomicBinOp> getAtomicOperation(StringRef name,
                                                           DataType type) {
  using enum LLVM::AtomicBinOp;
  llvm::StringSwitch<std::optional<LLVM::AtomicBinOp>> operation(name);
  if (type.isFloat())
    return operation.Case("add", fadd)
        .Case("min", fmin)
        .Case("max", fmax)
        .Default(std::nullopt);
  return operation.Case("add", add)
      .Case("and", _and)
      .Case("or", _or)
      .Case("xor", _xor)
      .Case("inc", uinc_wrap)
      .Case("dec", udec_wrap)
      .Case("min", type.isSigned() ? min : umin)
      .Case("max", type.isSigned() ? max : umax)
      .Case("exch", xchg)
      .Default(std::nullopt);
}

static bool importCompareAndSwap(BodyImporter &importer,
                                 AtomicOrdering ordering) {
  if (!importer.expectOperands(4, 5))
    return true;
  DataType type = DataType::getBits(importer.types.front().getWidth());
  Value pointer =
      importer.readAddress(importer.getOperand(1), getAccessSpace(importer));
  Value expected = importer.read(2, type);
  Value desired = importer.read(3, type);
  bool acquires = ordering == AtomicOrdering::acquire ||
                  ordering == AtomicOrdering::acq_rel;
  Value result = importer.create<LLVM::AtomicCmpXchgOp>(
      pointer, expected, desired, ordering,
      acquires ? AtomicOrdering::acquire : AtomicOrdering::monotonic,
      getSyncScope(importer), type.getWidth() / 8);
  return importer.writeResult(
      importer.create<LLVM::ExtractValueOp>(result, int64_t(0)));
}

bool ptx::importAtomic(BodyImporter &importer) {
  if (importer.types.size() != 1 || importer.types.front().getWidth() < 16)
    return false;
  DataType type = importer.types.front();
  unsigned length = importer.getVectorLength();
  bool hasResult = importer.instruction->opcode == "atom";
  AtomicOrdering ordering = getOrdering(importer, AtomicOrdering::monotonic);
  if (!type.isFloat() && (length > 1 || type.count > 1))
    return false;
  if (importer.hasModifier("cas"))
    return hasResult && importCompareAndSwap(importer, ordering);
  std::optional<LLVM::AtomicBinOp> operation = getAtomicOperation(
      importer.findModifier(
          {"add", "and", "or", "xor", "inc", "dec", "min", "max", "exch"}),
      type);
  if (!operation)
    return false;
  if (!importer.expectOperands(2 + hasResult, 3 + hasResult))
    return true;

  Value pointer = importer.readAddress(importer.getOperand(hasResult),
                                       getAccessSpace(importer));
  SmallVector<Value> parts;
  for (const Operand &element :
       importer.getElements(importer.getOperand(1 + hasResult), length))
    parts.push_back(importer.read(element, type));
  DataType wholeType = {type.kind, type.elementWidth, type.count * length};
  Value operand = parts.front();
  if (length > 1) {
    for (Value &part : parts)
      part = importer.createResize(part, type.getWidth());
    operand = importer.createBitcast(importer.createVector(parts),
                                     importer.getType(wholeType));
  }
  auto atomic = importer.create<LLVM::AtomicRMWOp>(
      *operation, pointer, operand, ordering, getSyncScope(importer),
      wholeType.getWidth() / 8);
  if (type.isFloat() && type.elementWidth == 32 &&
      !importer.hasModifier("noftz"))
    atomic->setAttr(flushAttrName, importer.builder.getUnitAttr());
  if (!hasResult)
    return true;
  if (length == 1)
    return importer.writeResult(atomic);
  for (auto [element, part] :
       llvm::zip_equal(importer.getElements(importer.getOperand(0), length),
                       importer.createSplit(atomic, length)))
    importer.write(element, part);
  return true;
}

bool ptx::importFence(BodyImporter &importer) {
  if (importer.findModifier({"cta", "cluster", "gpu", "gl", "sys"}).empty())
    return false;
  if (importer.expectOperands(0))
    importer.create<LLVM::FenceOp>(
        getOrdering(importer, importer.instruction->opcode == "membar"
                                  ? AtomicOrdering::seq_cst
                                  : AtomicOrdering::acq_rel),
        getSyncScope(importer));
  return true;
}

bool ptx::importStack(BodyImporter &importer) {
  if (importer.types.size() != 1 || importer.types.front().isFloat())
    return false;
  DataType type = DataType::getBits(importer.types.front().getWidth());
  StringRef opcode = importer.instruction->opcode;
  // An allocation lasts until its function returns, so the stack pointer is not
  // modeled.
  if (opcode != "alloca")
    return !importer.expectOperands(1) || opcode == "stackrestore" ||
           importer.writeResult(importer.getConstant(type.getWidth(), 0));
  if (!importer.expectOperands(2, 3))
    return true;
  Value pointer = importer.create<LLVM::AllocaOp>(
      importer.getPointerType(), importer.builder.getI8Type(),
      importer.read(1, type), /*alignment=*/16);
  return importer.writeResult(
      importer.create<LLVM::PtrToIntOp>(importer.getType(type), pointer));
}

bool ptx::importAddressQuery(BodyImporter &importer) {
  StringRef opcode = importer.instruction->opcode;
  StringRef space = importer.findModifier(
      {"global", "shared", "shared::cta", "shared::cluster", "const", "local"});
  if (opcode == "isspacep" ? space.empty() : importer.types.size() != 1)
    return false;
  if (!importer.expectOperands(opcode == "mapa" ? 3 : 2))
    return true;
  bool isShared = opcode != "isspacep" && !space.empty();
  Type pointerType =
      importer.getPointerType(isShared ? SharedSpace : GenericSpace);
  Value pointer = importer.create<LLVM::IntToPtrOp>(
      pointerType, importer.readBits(importer.getOperand(1)));
  std::string name = opcode.str();
  if (space == "shared::cluster" || isShared)
    name += ".shared.cluster";
  else if (!space.empty())
    name += "." + space.split(':').first.str();
  if (opcode != "mapa")
    return importer.writeResult(
        importer
            .createIntrinsic(
                name, pointer,
                importer.builder.getIntegerType(opcode == "isspacep" ? 1 : 32))
            .front());
  Value rank = importer.read(2, wordType);
  Value mapped =
      importer.createIntrinsic(name, {pointer, rank}, importer.getPointerType())
          .front();
  return importer.writeResult(importer.create<LLVM::PtrToIntOp>(
      importer.builder.getIntegerType(importer.types.front().getWidth()),
      mapped));
}
