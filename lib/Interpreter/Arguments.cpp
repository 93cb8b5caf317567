//===- Arguments.cpp - Binds arguments to parameters ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Assigns the launch arguments to the kernel's parameters, and converts each
// number to the type of its parameter. One array may bind several parameters:
//
//   float32[8], 3   ->   (ptr, ptr, i64, i64, i64), (i32)
//
// docs/run.md lists the accepted combinations.

#include "ArgumentBinder.h"
#include "GpuSafe/Interpreter/ArgumentTypes.h"
#include "Machine/Primitives.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns `argument` as a number. NumPy saves a number as a 0-D array.
static std::optional<Number> getNumber(const Argument &argument) {
  if (const auto *integer = std::get_if<int64_t>(&argument))
    return llvm::APSInt::get(*integer);
  if (const auto *integer = std::get_if<llvm::APSInt>(&argument))
    return *integer;
  if (const auto *real = std::get_if<double>(&argument))
    return *real;
  const auto &array = std::get<Array>(argument);
  ElementType type = array.type;
  if (!array.shape.empty() || type.kind == ElementType::Raw ||
      type.kind == ElementType::Complex)
    return std::nullopt;
  ScalarType scalar = getScalarType(type);
  uint64_t bits = 0;
  std::memcpy(&bits, array.data.data(), scalar.getBytes());
  if (scalar.kind == ScalarType::Float)
    return toDouble(scalar, bits);
  return llvm::APSInt(APInt(scalar.bits, bits),
                      type.kind != ElementType::Signed);
}

InFlightDiagnostic ArgumentBinder::emitArgumentError() {
  const Argument &argument = arguments[argumentIndex];
  InFlightDiagnostic error = emitError(program.kernel->getLoc());
  error << "argument " << argumentIndex << " is ";
  if (const auto *array = std::get_if<Array>(&argument))
    error << array->formatType();
  else if (const auto *real = std::get_if<double>(&argument))
    error << "the number " << toString(f64, fromDouble(f64, *real));
  else
    error << "the number "
          << llvm::toString(std::get<llvm::APSInt>(*getNumber(argument)), 10);
  error << ", but the " << (program.isHost ? "function" : "kernel") << " takes "
        << parameters.front().value.getType();
  return error;
}

static constexpr StringLiteral sourceTypesAttrName = "gpusafe.source_types";

void interpreter::setSourceArgumentTypes(Operation *kernel, TypeRange types) {
  if (kernel->hasAttr(ptx::functionAttrName))
    kernel->setAttr(sourceTypesAttrName,
                    Builder(kernel).getTypeArrayAttr(types));
}

/// Returns the float type as which `value` is always used, or null.
static Type findUsedFloatType(Value value) {
  Type type;
  for (Operation *user : value.getUsers()) {
    if (!isa<LLVM::BitcastOp>(user) ||
        !isa<FloatType>(user->getResult(0).getType()))
      return {};
    type = user->getResult(0).getType();
  }
  return type;
}

/// Returns the type of the current argument, `number`, in the untyped
/// `parameter` of `width` bits.
Type ArgumentBinder::getUntypedNumberType(const Parameter &parameter,
                                          unsigned width,
                                          const Number &number) const {
  Builder builder(program.kernel);
  auto types = program.kernel->getAttrOfType<ArrayAttr>(sourceTypesAttrName);
  if (types && argumentIndex < types.size()) {
    auto real =
        dyn_cast<FloatType>(cast<TypeAttr>(types[argumentIndex]).getValue());
    if (real && llvm::alignTo(real.getWidth(), 8) == width)
      return real;
    return builder.getIntegerType(width);
  }
  if (Type used = findUsedFloatType(parameter.value))
    return used;
  if (std::holds_alternative<double>(number))
    for (FloatType type :
         {builder.getF16Type(), builder.getF32Type(), builder.getF64Type()})
      if (type.getWidth() == width)
        return type;
  return builder.getIntegerType(width);
}

/// Returns the bits of `number` as a value of `type`.
FailureOr<APInt> ArgumentBinder::convertNumber(Type type,
                                               const Number &number) {
  const auto *integer = std::get_if<llvm::APSInt>(&number);
  if (auto real = dyn_cast<FloatType>(type)) {
    ScalarType scalar = ScalarType::getFloat(real.getFloatSemantics());
    APFloat converted(APFloat::IEEEdouble());
    if (integer)
      converted.convertFromAPInt(*integer, integer->isSigned(),
                                 APFloat::rmNearestTiesToEven);
    double value =
        integer ? converted.convertToDouble() : std::get<double>(number);
    uint64_t bits = fromDouble(scalar, value);
    if (std::isfinite(value) && !std::isfinite(toDouble(scalar, bits)))
      return emitArgumentError() << ", which cannot represent it";
    return APInt(scalar.bits, bits);
  }
  if (!integer)
    return emitArgumentError() << "; expected an integer";
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  if (integer->isNegative() ? !integer->isSignedIntN(width)
                            : !integer->isIntN(width))
    return emitArgumentError() << ", which cannot represent it";
  return APInt(integer->extOrTrunc(width));
}

LogicalResult ArgumentBinder::bindNumber(const Parameter &parameter, Type type,
                                         const Number &number) {
  FailureOr<APInt> bits = convertNumber(type, number);
  if (failed(bits))
    return failure();
  for (auto [i, reg] : llvm::enumerate(parameter.registers))
    bindRegister(reg, {bits->getRawData()[i]});
  return success();
}

/// Binds the current argument to a pointer that passes its pointee by value.
/// PTX passes a struct in this way, and also a 16-bit float or a wide integer.
LogicalResult ArgumentBinder::bindPointee(const Parameter &parameter) {
  std::vector<uint8_t> bytes;
  const Argument &argument = arguments[argumentIndex];
  if (const auto *array = std::get_if<Array>(&argument)) {
    bytes = array->data;
    // A vector may lack its padding.
    if (hasUntypedParameters &&
        llvm::PowerOf2Ceil(bytes.size()) == parameter.size)
      bytes.resize(parameter.size);
  } else if (hasUntypedParameters && parameter.size <= 16) {
    Number number = *getNumber(argument);
    FailureOr<APInt> bits = convertNumber(
        getUntypedNumberType(parameter, 8 * parameter.size, number), number);
    if (failed(bits))
      return failure();
    bytes.resize(parameter.size);
    std::memcpy(bytes.data(), bits->getRawData(), parameter.size);
  }
  if (bytes.size() != parameter.size)
    return emitArgumentError()
           << " to a value of " << parameter.size << " bytes";
  bound.localObjects.push_back({parameter.registers,
                                getObjectName(),
                                MemorySpace::Private,
                                parameter.size,
                                {allocateCopy(bytes).second, bytes.size()}});
  return success();
}

/// Binds the current argument to an integer `parameter` of PTX, which may hold
/// any value of its size.
LogicalResult ArgumentBinder::bindUntyped(const Parameter &parameter) {
  Argument &argument = arguments[argumentIndex];
  Type type = parameter.value.getType();
  if (auto *array = std::get_if<Array>(&argument)) {
    // A zero-dimensional array is a number unless its size is another.
    if (acceptsAddress(parameter) &&
        (!array->shape.empty() || array->data.size() != parameter.size))
      return bindPointer(parameter);
    if (array->data.size() == parameter.size && parameter.size <= 8) {
      TaggedValue value;
      std::memcpy(&value.bits, array->data.data(), parameter.size);
      bindRegister(parameter.registers.front(), value);
      return success();
    }
  }
  std::optional<Number> number = getNumber(argument);
  if (!number)
    return emitArgumentError() << "; expected a number";
  type = getUntypedNumberType(parameter, type.getIntOrFloatBitWidth(), *number);
  return bindNumber(parameter, type, *number);
}

LogicalResult ArgumentBinder::bind(const Parameter &parameter) {
  Type type = parameter.value.getType();
  auto *array = std::get_if<Array>(&arguments[argumentIndex]);
  if (array && array->tensorMap)
    return bindTensorMap(parameter, *array);
  if (isPointerParameter(parameter))
    return bindPointer(parameter);
  if (hasUntypedParameters && type.isInteger())
    return bindUntyped(parameter);
  if (std::optional<Number> number = getNumber(arguments[argumentIndex]);
      number && type.isIntOrIndexOrFloat())
    return bindNumber(parameter, type, *number);
  if (!array)
    return emitArgumentError() << "; expected an array";
  if (isa<UnrankedMemRefType>(type))
    return bindUnrankedMemRef(parameter, *array);
  if (auto memref = dyn_cast<MemRefType>(type))
    return bindMemRef(parameter, memref, parameter.registers, *array);
  return bindValue(parameter, *array);
}

bool ArgumentBinder::acceptsAddress(const Parameter &parameter) const {
  return isPointerParameter(parameter) ||
         (hasUntypedParameters && parameter.value.getType().isInteger(64));
}

/// Returns the numbers of leading parameters of `remaining` that `argument` may
/// bind, most likely first. A lowered memref is two pointers, an offset, and a
/// size and a stride for each dimension.
SmallVector<size_t>
ArgumentBinder::getParameterCounts(const Argument &argument,
                                   ArrayRef<Parameter> remaining,
                                   bool checksTypes) const {
  SmallVector<size_t> counts;
  const auto *array = std::get_if<Array>(&argument);
  if (array && !array->tensorMap && remaining.size() >= 3 &&
      acceptsAddress(remaining[0]) && acceptsAddress(remaining[1])) {
    auto isIndex = [&](const Parameter &parameter) {
      Type type = parameter.value.getType();
      return (type.isInteger(64) || type.isInteger(32)) &&
             type == remaining[2].value.getType();
    };
    size_t indexCount = remaining.drop_front(2).take_while(isIndex).size();
    for (size_t rank = 0; 1 + 2 * rank <= indexCount; ++rank) {
      if (rank <= array->shape.size())
        counts.insert(counts.begin(), 3 + 2 * rank);
      else if (!checksTypes)
        counts.push_back(3 + 2 * rank);
    }
  }
  if (!checksTypes || getNumber(argument) || acceptsAddress(remaining[0]) ||
      !remaining[0].value.getType().isIntOrIndexOrFloat())
    counts.push_back(1);
  return counts;
}

/// Returns the number of parameters that each argument binds, if there is a way
/// to bind them all. The search is depth-first, and visits each state once.
std::optional<SmallVector<size_t>>
ArgumentBinder::groupParameters(bool checksTypes) const {
  if (parameters.size() == arguments.size())
    return SmallVector<size_t>(arguments.size(), 1);
  SmallVector<size_t> counts;
  DenseSet<std::pair<size_t, size_t>> visited;
  auto search = [&](auto &self, ArrayRef<Parameter> remaining) -> bool {
    size_t argumentCount = arguments.size() - counts.size();
    if (!argumentCount)
      return remaining.empty();
    if (remaining.size() < argumentCount ||
        !visited.insert({argumentCount, remaining.size()}).second)
      return false;
    for (size_t count :
         getParameterCounts(arguments[counts.size()], remaining, checksTypes)) {
      counts.push_back(count);
      if (self(self, remaining.drop_front(count)))
        return true;
      counts.pop_back();
    }
    return false;
  };
  return search(search, parameters) ? std::optional(counts) : std::nullopt;
}

InFlightDiagnostic ArgumentBinder::emitCountError() {
  InFlightDiagnostic error = emitError(program.kernel->getLoc());
  error << (program.isHost ? "the function" : "the kernel") << " takes "
        << parameters.size()
        << (parameters.size() == 1 ? " argument" : " arguments") << ", but "
        << arguments.size() << (arguments.size() == 1 ? " was" : " were")
        << " given";
  SmallVector<Type> types;
  for (const Parameter &parameter : parameters)
    types.push_back(parameter.value.getType());
  if (!types.empty())
    error.attachNote() << "its parameters are " << types;
  return error;
}

FailureOr<BoundArguments> ArgumentBinder::bindAll() {
  // The count is checked first, because a missing argument would otherwise
  // cause a type error in a later one.
  std::optional<SmallVector<size_t>> counts =
      groupParameters(/*checksTypes=*/true);
  if (!counts)
    counts = groupParameters(/*checksTypes=*/false);
  if (!counts)
    return emitCountError();

  for (size_t count : *counts) {
    if (count > 1) {
      auto &array = std::get<Array>(arguments[argumentIndex]);
      if (size_t rank = (count - 3) / 2; rank > array.shape.size())
        return emitArgumentError()
               << ", which starts a lowered memref of rank " << rank;
      Regs regs;
      for (const Parameter &part : parameters.take_front(count))
        regs.push_back(part.registers.front());
      bindDescriptor(regs, array, parameters.front().space);
    } else if (failed(bind(parameters.front()))) {
      return failure();
    }
    parameters = parameters.drop_front(count);
    ++argumentIndex;
  }
  return std::move(bound);
}

FailureOr<BoundArguments>
interpreter::bindArguments(const Program &program, DeviceMemory &memory,
                           MutableArrayRef<Argument> arguments) {
  return ArgumentBinder(program, memory, arguments).bindAll();
}
