//===- OpEmitter.cpp - Builds the ops of imported instructions ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "OpEmitter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

std::optional<DataType> DataType::parse(StringRef modifier) {
  if (modifier == "pred")
    return predicateType;
  StringRef letters = modifier.take_while(llvm::isAlpha);
  auto kind = llvm::StringSwitch<std::optional<Kind>>(letters)
                  .Case("b", Bits)
                  .Case("u", Unsigned)
                  .Case("s", Signed)
                  .Case("f", Float)
                  .Case("bf", BFloat)
                  .Default(std::nullopt);
  StringRef size = modifier.drop_front(letters.size());
  unsigned count = size.consume_back("x2")   ? 2
                   : size.consume_back("x4") ? 4
                                             : 1;
  unsigned width = 0;
  if (!kind || size.getAsInteger(10, width) || !llvm::isPowerOf2_32(width))
    return std::nullopt;
  DataType type = {*kind, width, count};
  unsigned maxWidth = kind == BFloat ? 16 : kind == Bits ? 128 : 64;
  if (width < (type.isFloat() ? 16 : 8) || width > maxWidth ||
      (count > 1 && type.getWidth() > 64))
    return std::nullopt;
  return type;
}

std::optional<uint64_t> ptx::getConstantBits(Value value) {
  auto constant = value.getDefiningOp<LLVM::ConstantOp>();
  auto integer =
      constant ? dyn_cast<IntegerAttr>(constant.getValue()) : nullptr;
  if (!integer || integer.getValue().getBitWidth() > 64)
    return std::nullopt;
  return integer.getValue().getZExtValue();
}

OpEmitter::OpEmitter(Location functionLoc)
    : builder(functionLoc.getContext(), this),
      prologueBuilder(functionLoc.getContext()), loc(functionLoc),
      functionLoc(functionLoc) {
  prologueBuilder.setInsertionPointToEnd(&prologue);
}

void OpEmitter::startInstruction(StringRef mnemonic, Location instructionLoc,
                                 bool isCounted) {
  currentMnemonic = mnemonic;
  loc = instructionLoc;
  pendingCount += isCounted;
}

void OpEmitter::notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) {
  if (currentMnemonic.empty())
    return;
  // A call is reported under the name of its callee.
  StringRef mnemonic = isa<LLVM::CallOp>(op) ? "" : currentMnemonic;
  DictionaryAttr &dictionary = attributes[{mnemonic, pendingCount}];
  if (!dictionary) {
    NamedAttrList list;
    if (!mnemonic.empty())
      list.append(mnemonicAttrName, builder.getStringAttr(mnemonic));
    if (pendingCount)
      list.append(countAttrName, builder.getI32IntegerAttr(pendingCount));
    dictionary = list.getDictionary(builder.getContext());
  }
  op->setDiscardableAttrs(dictionary);
  pendingCount = 0;
}

void OpEmitter::insertPrologue(Block &entry) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(prologue)))
    if (op.getNumResults() && op.use_empty())
      op.erase();
  entry.getOperations().splice(entry.begin(), prologue.getOperations());
}

Type OpEmitter::getType(DataType type) {
  Type element = builder.getIntegerType(type.elementWidth);
  if (type.kind == DataType::BFloat)
    element = builder.getBF16Type();
  else if (type.isFloat())
    element = type.elementWidth == 16   ? builder.getF16Type()
              : type.elementWidth == 32 ? builder.getF32Type()
                                        : builder.getF64Type();
  return type.count == 1 ? element : VectorType::get(type.count, element);
}

Type OpEmitter::getPointerType(unsigned space) {
  return LLVM::LLVMPointerType::get(builder.getContext(), space);
}

unsigned OpEmitter::getWidth(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * vector.getElementTypeBitWidth();
  return type.getIntOrFloatBitWidth();
}

Value OpEmitter::getConstant(unsigned width, int64_t value) {
  APInt bits = APInt(64, value).sextOrTrunc(width);
  Value &constant = constants[{width, bits.getSExtValue()}];
  if (!constant)
    constant = LLVM::ConstantOp::create(prologueBuilder, functionLoc,
                                        builder.getIntegerType(width), bits);
  return constant;
}

Value OpEmitter::getUndef(Type type) {
  Value &undef = undefs[type];
  if (!undef)
    undef = LLVM::UndefOp::create(prologueBuilder, functionLoc, type);
  return undef;
}

Value OpEmitter::getIntegerAddress(Value pointer, unsigned width) {
  Value &address = integerAddresses[{pointer, width}];
  if (!address)
    address = LLVM::PtrToIntOp::create(prologueBuilder, functionLoc,
                                       builder.getIntegerType(width), pointer);
  return address;
}

Value OpEmitter::createBitcast(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (auto earlier = value.getDefiningOp<LLVM::BitcastOp>();
      earlier && earlier.getArg().getType() == type)
    return earlier.getArg();
  return create<LLVM::BitcastOp>(type, value);
}

Value OpEmitter::createResize(Value value, unsigned width, bool isSigned) {
  unsigned oldWidth = getWidth(value.getType());
  value = createBitcast(value, builder.getIntegerType(oldWidth));
  if (oldWidth == width)
    return value;
  if (std::optional<uint64_t> bits = getConstantBits(value);
      bits && width <= 64)
    return getConstant(width,
                       isSigned ? llvm::SignExtend64(*bits, oldWidth) : *bits);
  Type type = builder.getIntegerType(width);
  if (width < oldWidth)
    return create<LLVM::TruncOp>(type, value);
  if (isSigned)
    return create<LLVM::SExtOp>(type, value);
  return create<LLVM::ZExtOp>(type, value);
}

Value OpEmitter::createCompare(LLVM::ICmpPredicate predicate, Value lhs,
                               int64_t rhs) {
  Value constant = getConstantLike(lhs, rhs);
  if (std::optional<uint64_t> bits = getConstantBits(lhs)) {
    uint64_t limit = *getConstantBits(constant);
    if (predicate == LLVM::ICmpPredicate::eq)
      return getConstant(1, *bits == limit);
    if (predicate == LLVM::ICmpPredicate::ult)
      return getConstant(1, *bits < limit);
  }
  return create<LLVM::ICmpOp>(predicate, lhs, constant);
}

Value OpEmitter::createSelect(Value condition, Value ifTrue, Value ifFalse) {
  if (std::optional<uint64_t> bits = getConstantBits(condition))
    return *bits ? ifTrue : ifFalse;
  return create<LLVM::SelectOp>(condition, ifTrue, ifFalse);
}

Value OpEmitter::createNot(Value value) {
  if (std::optional<uint64_t> bits = getConstantBits(value))
    return getConstantLike(value, ~*bits);
  return create<LLVM::XOrOp>(value, getConstantLike(value, -1));
}

template <typename Op>
Value OpEmitter::createLogicalShift(Value value, Value amount) {
  if (getConstantBits(amount) == 0)
    return value;
  unsigned width = getWidth(value.getType());
  Value isInRange = createCompare(LLVM::ICmpPredicate::ult, amount, width);
  Value shifted = create<Op>(value, createResize(amount, width));
  return createSelect(isInRange, shifted, getConstant(width, 0));
}

Value OpEmitter::createShiftLeft(Value value, Value amount) {
  return createLogicalShift<LLVM::ShlOp>(value, amount);
}

Value OpEmitter::createShiftRight(Value value, Value amount, bool isSigned) {
  if (!isSigned)
    return createLogicalShift<LLVM::LShrOp>(value, amount);
  unsigned width = getWidth(value.getType());
  Value isInRange = createCompare(LLVM::ICmpPredicate::ult, amount, width);
  amount = createSelect(isInRange, amount, getConstantLike(amount, width - 1));
  return create<LLVM::AShrOp>(value, createResize(amount, width));
}

SmallVector<Value> OpEmitter::createSplit(Value value, unsigned count) {
  unsigned width = getWidth(value.getType()), partWidth = width / count;
  if (width > 64 && count > 1)
    return createExtractElements(createBitcast(
        value, VectorType::get(count, builder.getIntegerType(partWidth))));
  // The checker sees through shifts and truncations, but not through vectors.
  value = createResize(value, width);
  SmallVector<Value> parts;
  for (unsigned i = 0; i < count; ++i) {
    Value shifted =
        createShiftRight(value, getConstant(32, int64_t(i) * partWidth),
                         /*isSigned=*/false);
    parts.push_back(createResize(shifted, partWidth));
  }
  return parts;
}

Value OpEmitter::createConcat(ArrayRef<Value> parts) {
  unsigned partWidth = getWidth(parts.front().getType());
  unsigned width = partWidth * parts.size();
  if (width > 64 && parts.size() > 1)
    return createResize(createVector(parts), width);
  Value result = createResize(parts.front(), width);
  for (unsigned i = 1; i < parts.size(); ++i) {
    Value part = createResize(parts[i], width);
    part = createShiftLeft(part, getConstant(32, int64_t(i) * partWidth));
    result = create<LLVM::OrOp>(result, part);
  }
  return result;
}

Value OpEmitter::createVector(ArrayRef<Value> elements) {
  Value vector =
      getUndef(VectorType::get(elements.size(), elements.front().getType()));
  for (auto [i, element] : llvm::enumerate(elements))
    vector = create<LLVM::InsertElementOp>(vector, element, getConstant(32, i));
  return vector;
}

SmallVector<Value> OpEmitter::createExtractElements(Value vector) {
  SmallVector<Value> elements;
  for (int64_t i :
       llvm::seq(cast<VectorType>(vector.getType()).getNumElements()))
    elements.push_back(
        create<LLVM::ExtractElementOp>(vector, getConstant(32, i)));
  return elements;
}

Type OpEmitter::getResultType(ArrayRef<Type> types) {
  if (types.size() < 2)
    return types.empty() ? Type() : types.front();
  return LLVM::LLVMStructType::getLiteral(builder.getContext(), types);
}

Value OpEmitter::createResult(ArrayRef<Value> values) {
  if (values.size() < 2)
    return values.empty() ? Value() : values.front();
  Value result =
      getUndef(getResultType(llvm::to_vector(ValueRange(values).getTypes())));
  for (auto [i, value] : llvm::enumerate(values))
    result = create<LLVM::InsertValueOp>(result, value, int64_t(i));
  return result;
}

SmallVector<Value> OpEmitter::createExtractResults(Operation *op) {
  auto type = op->getNumResults()
                  ? dyn_cast<LLVM::LLVMStructType>(op->getResult(0).getType())
                  : nullptr;
  if (!type)
    return op->getResults();
  SmallVector<Value> results;
  for (int64_t i : llvm::seq<int64_t>(type.getBody().size()))
    results.push_back(create<LLVM::ExtractValueOp>(op->getResult(0), i));
  return results;
}

SmallVector<Value> OpEmitter::createIntrinsic(const Twine &name,
                                              ArrayRef<Value> operands,
                                              ArrayRef<Type> resultTypes) {
  StringAttr callee = builder.getStringAttr("llvm.nvvm." + name);
  if (resultTypes.empty()) {
    create<LLVM::CallIntrinsicOp>(callee, operands);
    return {};
  }
  return createExtractResults(create<LLVM::CallIntrinsicOp>(
      getResultType(resultTypes), callee, operands));
}
