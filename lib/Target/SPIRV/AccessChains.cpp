//===- AccessChains.cpp - Accesses by offset as accesses by index ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// SPIR-V accesses only a whole member of a variable, with the member's type. An
// access is split into *parts*, the scalars and vectors of its own type, and a
// part that matches no member is assembled from the members that it overlaps:
//
//   @pair = global { float, i32 }
//   %bits = load i64, ptr @pair
//     becomes
//   %low = load float, ptr getelementptr({ float, i32 }, @pair, 0, 0)
//   %high = load i32, ptr getelementptr({ float, i32 }, @pair, 0, 1)
//   %bits = or(zext(bitcast(%low)), shl(zext(%high), 32))

#include "AccessChains.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/IR/IntrinsicsSPIRV.h"

using namespace llvm;
using namespace gpusafe_spirv;

namespace {
/// A scalar or a vector in a variable.
struct Member {
  Type *type;
  /// The offset of each index, and the size that it is divided by.
  SmallVector<std::pair<ByteOffset, uint64_t>, 4> indices = {};
  /// The offset of the requested byte in the member.
  uint64_t byteIndex = 0;
};

/// A scalar or a vector in the value of an access.
struct Part {
  Type *type;
  uint64_t offset;
  /// The indices for `extractvalue`.
  SmallVector<unsigned, 2> indices;
};
} // namespace

static void collectParts(const Part &whole, const DataLayout &layout,
                         SmallVectorImpl<Part> &parts) {
  // Such a type in a constant buffer is padding.
  if (whole.type->isTargetExtTy())
    return;
  if (!whole.type->isAggregateType())
    return parts.push_back(whole);
  auto *structure = dyn_cast<StructType>(whole.type);
  uint64_t count = structure ? structure->getNumElements()
                             : whole.type->getArrayNumElements();
  for (unsigned index : seq(count)) {
    Part part = whole;
    part.type = GetElementPtrInst::getTypeAtIndex(whole.type, index);
    part.offset +=
        structure ? layout.getStructLayout(structure)->getElementOffset(index)
                  : index * layout.getTypeAllocSize(part.type);
    part.indices.push_back(index);
    collectParts(part, layout, parts);
  }
}

static SmallVector<Part> getParts(const Instruction &access) {
  SmallVector<Part> parts;
  collectParts({access.getAccessType(), 0, {}}, access.getDataLayout(), parts);
  return parts;
}

/// Returns whether a value of type `to` can be accessed as one of type `from`.
static bool isReinterpretable(Type *from, Type *to) {
  return from == to ||
         (isNativeType(from) && isNativeType(to) &&
          !from->isIntOrIntVectorTy(1) && !to->isIntOrIntVectorTy(1) &&
          from->getPrimitiveSizeInBits() == to->getPrimitiveSizeInBits());
}

/// Returns the member of `type` that starts at `offset` and can be accessed as
/// `accessType`, or else the scalar that contains `offset`.
static std::optional<Member> findMember(Type *type, ByteOffset offset,
                                        Type *accessType,
                                        const DataLayout &layout) {
  Member member{type};
  while (!offset.isZero() || !isReinterpretable(member.type, accessType)) {
    if (auto *structure = dyn_cast<StructType>(member.type)) {
      const StructLayout *members = layout.getStructLayout(structure);
      unsigned count = structure->getNumElements();
      if (!count ||
          (count > 1 && (!offset.terms.empty() || offset.constant < 0)))
        return std::nullopt;
      unsigned index =
          count == 1 ? 0 : members->getElementContainingOffset(offset.constant);
      offset.constant -= members->getElementOffset(index);
      member.type = structure->getElementType(index);
      member.indices.emplace_back(ByteOffset{index}, 1);
    } else if (isa<ArrayType, FixedVectorType>(member.type)) {
      auto *vector = dyn_cast<FixedVectorType>(member.type);
      int64_t count = vector ? vector->getNumElements()
                             : member.type->getArrayNumElements();
      member.type = member.type->getContainedType(0);
      int64_t stride = layout.getTypeAllocSize(member.type);
      bool isOutOfBounds =
          offset.terms.empty() && count &&
          (offset.constant < 0 || offset.constant >= count * stride);
      if (!stride || offset.getTermDivisor() % stride || isOutOfBounds ||
          (vector && member.type->isIntegerTy(1)))
        return std::nullopt;
      member.indices.emplace_back(offset, stride);
      offset = {mod(offset.constant, stride)};
    } else {
      member.byteIndex = offset.constant;
      if (!offset.terms.empty() || member.type->isIntegerTy(1) ||
          member.byteIndex >= layout.getTypeStoreSize(member.type))
        return std::nullopt;
      break;
    }
  }
  return member;
}

bool gpusafe_spirv::isTypedAccess(const VariableAccess &access,
                                  Type *variableType) {
  const Instruction &instruction = *access.instruction;
  const DataLayout &layout = instruction.getDataLayout();
  for (const Part &part : getParts(instruction)) {
    uint64_t size = layout.getTypeStoreSize(part.type);
    for (uint64_t position = 0; position < size;) {
      std::optional<Member> member =
          findMember(variableType, access.offset + (part.offset + position),
                     position ? part.type->getScalarType() : part.type, layout);
      if (!member)
        return false;
      position += layout.getTypeStoreSize(member->type) - member->byteIndex;
      bool isPartial = member->byteIndex || position > size;
      if (instruction.isAtomic() && (isPartial || member->type != part.type))
        return false;
      if (isa<StoreInst>(instruction) && isPartial)
        return false;
    }
  }
  return true;
}

/// Returns a power of two, at most 8, that divides the offset of `part`.
static uint64_t getPartAlignment(const VariableAccess &access,
                                 const Part &part) {
  uint64_t computed = MinAlign((access.offset + part.offset).getDivisor(), 8);
  const Instruction &instruction = *access.instruction;
  // The elements of a buffer are less aligned than clang declares a vector of
  // three to be, so only the alignment of a scalar is relied on.
  uint64_t scalarSize = PowerOf2Ceil(
      instruction.getDataLayout().getTypeStoreSize(part.type->getScalarType()));
  uint64_t declared =
      instruction.isAtomic()
          ? scalarSize
          : MinAlign(getLoadStoreAlignment(&instruction).value(), part.offset);
  return std::max(computed, std::min({declared, scalarSize, uint64_t(8)}));
}

Type *gpusafe_spirv::selectFlatElementType(ArrayRef<VariableAccess> accesses) {
  SmallPtrSet<Type *, 4> scalarTypes;
  uint64_t maxSize = 8, atomicSizes = 0;
  for (const VariableAccess &access : accesses) {
    const Instruction &instruction = *access.instruction;
    for (const Part &part : getParts(instruction)) {
      scalarTypes.insert(part.type->getScalarType());
      uint64_t size = instruction.getDataLayout().getTypeStoreSize(part.type);
      if (instruction.isAtomic())
        atomicSizes |= size;
      // A load can discard the other bytes of an element.
      if (instruction.isAtomic() || isa<StoreInst>(instruction))
        maxSize = MinAlign(maxSize, size | getPartAlignment(access, part));
    }
  }
  LLVMContext &context = accesses.front().base->getContext();
  if (atomicSizes)
    return isPowerOf2_64(atomicSizes) && atomicSizes <= maxSize
               ? Type::getIntNTy(context, 8 * atomicSizes)
               : nullptr;
  Type *common = *scalarTypes.begin();
  if (scalarTypes.size() == 1 && isNativeType(common) &&
      !common->isIntegerTy(1) && common->getScalarSizeInBits() <= 8 * maxSize)
    return common;
  return Type::getIntNTy(context, 8 * std::min<uint64_t>(maxSize, 4));
}

namespace {
class AccessRewriter {
public:
  AccessRewriter(const VariableAccess &access, Type *variableType, bool isFlat)
      : access(access), instruction(*access.instruction),
        layout(instruction.getDataLayout()), builder(&instruction),
        variableType(variableType), isFlat(isFlat) {}

  void rewrite() {
    SmallVector<Part> parts = getParts(instruction);
    if (instruction.isAtomic())
      return getAccessedPointer(instruction)
          ->set(findChunk(parts.front(), 0).pointer);
    if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      Value *value = store->getValueOperand();
      for (const Part &part : parts)
        storePart(part, part.indices.empty()
                            ? value
                            : builder.CreateExtractValue(value, part.indices));
    } else {
      Value *value = PoisonValue::get(instruction.getType());
      for (const Part &part : parts) {
        Value *loaded = loadPart(part);
        value = part.indices.empty()
                    ? loaded
                    : builder.CreateInsertValue(value, loaded, part.indices);
      }
      instruction.replaceAllUsesWith(value);
    }
    instruction.eraseFromParent();
  }

private:
  /// The bytes of a part that are in one member.
  struct Chunk {
    Value *pointer;
    Type *memberType;
    /// The offset of the first byte in the member, an i32.
    Value *byteIndex;
    uint64_t size;
  };

  Value *emitPointer(ArrayRef<Value *> indices) {
    Value *pointer = access.base;
    Type *type = variableType;
    if (auto *handleType = dyn_cast<TargetExtType>(pointer->getType())) {
      Value *index = indices.consume_front();
      pointer = builder.CreateIntrinsic(
          builder.getPtrTy(getBufferAddressSpace(handleType)),
          Intrinsic::spv_resource_getpointer, {pointer, index});
      type = GetElementPtrInst::getTypeAtIndex(type, index);
    }
    if (indices.empty())
      return pointer;
    SmallVector<Value *> chain = {builder.getInt32(0)};
    append_range(chain, indices);
    // The builder would fold a constant GEP to a constant expression.
    return builder.Insert(GetElementPtrInst::Create(type, pointer, chain));
  }

  Chunk findTypedChunk(const Part &part, uint64_t position) {
    std::optional<Member> member =
        findMember(variableType, access.offset + (part.offset + position),
                   position ? part.type->getScalarType() : part.type, layout);
    assert(member && "the access is not typed");
    SmallVector<Value *> indices;
    for (const auto &[offset, size] : member->indices)
      indices.push_back(offset.emitQuotient(builder, size));
    return {emitPointer(indices), member->type,
            builder.getInt32(member->byteIndex),
            layout.getTypeStoreSize(member->type) - member->byteIndex};
  }

  Chunk findFlatChunk(const Part &part, uint64_t position) {
    ByteOffset offset = access.offset + (part.offset + position);
    SmallVector<Value *, 3> indices;
    Type *array = variableType;
    if (array->isStructTy()) {
      indices.push_back(builder.getInt32(0));
      array = array->getStructElementType(0);
    }
    Type *element = array->getArrayElementType();
    uint64_t elementSize = layout.getTypeAllocSize(element);
    uint64_t scalarSize = element->getScalarSizeInBits() / 8;
    indices.push_back(offset.emitQuotient(builder, elementSize));
    if (element->isVectorTy())
      indices.push_back(builder.CreateLShr(
          offset.emitRemainder(builder, elementSize), Log2_64(scalarSize)));
    uint64_t size = std::min(getPartAlignment(access, part), scalarSize);
    return {emitPointer(indices), element->getScalarType(),
            size == scalarSize ? builder.getInt32(0)
                               : offset.emitRemainder(builder, scalarSize),
            size};
  }

  Chunk findChunk(const Part &part, uint64_t position) {
    return isFlat ? findFlatChunk(part, position)
                  : findTypedChunk(part, position);
  }

  bool isWholePart(const Part &part, const Chunk &chunk) const {
    return isReinterpretable(chunk.memberType, part.type) &&
           chunk.size == layout.getTypeStoreSize(part.type);
  }

  SmallVector<std::pair<uint64_t, Chunk>> findChunks(const Part &part) {
    SmallVector<std::pair<uint64_t, Chunk>> chunks;
    uint64_t size = layout.getTypeStoreSize(part.type);
    for (uint64_t position = 0; position < size;
         position += chunks.back().second.size)
      chunks.emplace_back(position, findChunk(part, position));
    return chunks;
  }

  /// Returns whether each of `chunks` is exactly one element of `part`.
  bool areElements(const Part &part,
                   ArrayRef<std::pair<uint64_t, Chunk>> chunks) const {
    Type *scalar = part.type->getScalarType();
    return all_of(make_second_range(chunks), [&](const Chunk &chunk) {
      return isReinterpretable(chunk.memberType, scalar) &&
             8 * chunk.size == scalar->getScalarSizeInBits();
    });
  }

  Type *getBitsType(Type *type) {
    return builder.getIntNTy(layout.getTypeSizeInBits(type));
  }

  Value *loadChunk(const Chunk &chunk) {
    return builder.CreateLoad(chunk.memberType, chunk.pointer,
                              instruction.isVolatile());
  }

  void storeChunk(const Chunk &chunk, Value *value) {
    builder.CreateStore(builder.CreateBitCast(value, chunk.memberType),
                        chunk.pointer, instruction.isVolatile());
  }

  Value *loadPart(const Part &part) {
    SmallVector<std::pair<uint64_t, Chunk>> chunks = findChunks(part);
    if (isWholePart(part, chunks.front().second))
      return builder.CreateBitCast(loadChunk(chunks.front().second), part.type);
    if (areElements(part, chunks)) {
      Value *vector = PoisonValue::get(part.type);
      for (auto [index, entry] : enumerate(chunks)) {
        Value *element = builder.CreateBitCast(loadChunk(entry.second),
                                               part.type->getScalarType());
        vector = insertElement(builder, vector, element, index);
      }
      return vector;
    }
    Type *bitsType = getBitsType(part.type);
    Value *bits = Constant::getNullValue(bitsType);
    for (const auto &[position, chunk] : chunks) {
      Value *piece = builder.CreateBitCast(loadChunk(chunk),
                                           getBitsType(chunk.memberType));
      Value *shift = builder.CreateShl(chunk.byteIndex, 3);
      piece = builder.CreateLShr(
          piece, builder.CreateZExtOrTrunc(shift, piece->getType()));
      piece = builder.CreateTrunc(piece, builder.getIntNTy(8 * chunk.size));
      piece = builder.CreateZExtOrTrunc(piece, bitsType);
      bits = builder.CreateOr(builder.CreateShl(piece, 8 * position), bits);
    }
    return builder.CreateBitCast(bits, part.type);
  }

  void storePart(const Part &part, Value *value) {
    SmallVector<std::pair<uint64_t, Chunk>> chunks = findChunks(part);
    if (isWholePart(part, chunks.front().second))
      return storeChunk(chunks.front().second, value);
    if (areElements(part, chunks)) {
      for (auto [index, entry] : enumerate(chunks))
        storeChunk(entry.second, extractElement(builder, value, index));
      return;
    }
    Value *bits = builder.CreateBitCast(value, getBitsType(part.type));
    for (const auto &[position, chunk] : chunks)
      storeChunk(chunk, builder.CreateZExtOrTrunc(
                            builder.CreateLShr(bits, 8 * position),
                            getBitsType(chunk.memberType)));
  }

  const VariableAccess &access;
  Instruction &instruction;
  const DataLayout &layout;
  IRBuilder<> builder;
  Type *variableType;
  bool isFlat;
};
} // namespace

void gpusafe_spirv::rewriteAccess(const VariableAccess &access,
                                  Type *variableType, bool isFlat) {
  AccessRewriter(access, variableType, isFlat).rewrite();
}
