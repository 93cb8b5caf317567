//===- ArgumentBinder.h - Computes the initial values of parameters -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_ARGUMENTBINDER_H
#define GPUSAFE_LIB_INTERPRETER_ARGUMENTBINDER_H

#include "Machine/Launch.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe::interpreter {

using Number = std::variant<llvm::APSInt, double>;

class ArgumentBinder {
public:
  ArgumentBinder(const Program &program, DeviceMemory &memory,
                 MutableArrayRef<Argument> arguments)
      : program(program), memory(memory), arguments(arguments),
        parameters(program.parameters), hasUntypedParameters(program.isPTX()) {}
  FailureOr<BoundArguments> bindAll();

private:
  /// Starts an error that names the current argument and its parameter's type.
  InFlightDiagnostic emitArgumentError();
  InFlightDiagnostic emitCountError();
  bool acceptsAddress(const Parameter &parameter) const;
  SmallVector<size_t> getParameterCounts(const Argument &argument,
                                         ArrayRef<Parameter> remaining,
                                         bool checksTypes) const;
  std::optional<SmallVector<size_t>> groupParameters(bool checksTypes) const;
  LogicalResult bind(const Parameter &parameter);
  LogicalResult bindUntyped(const Parameter &parameter);
  Type getUntypedNumberType(const Parameter &parameter, unsigned width,
                            const Number &number) const;
  FailureOr<APInt> convertNumber(Type type, const Number &number);
  LogicalResult bindNumber(const Parameter &parameter, Type type,
                           const Number &number);
  LogicalResult bindValue(const Parameter &parameter, const Array &array);
  LogicalResult bindPointer(const Parameter &parameter);
  LogicalResult bindPointee(const Parameter &parameter);
  LogicalResult bindTensorMap(const Parameter &parameter, Array &array);
  LogicalResult bindMemRef(const Parameter &parameter, MemRefType type,
                           ArrayRef<Reg> regs, Array &array);
  LogicalResult bindUnrankedMemRef(const Parameter &parameter, Array &array);
  void bindRegister(Reg reg, const TaggedValue &value) {
    bound.values.emplace_back(reg, value);
  }
  std::string getObjectName() const {
    return "argument " + std::to_string(argumentIndex);
  }
  void bindObject(ArrayRef<Reg> addresses, Array &array, MemorySpace space);
  std::pair<TaggedValue, uint8_t *> allocateCopy(ArrayRef<uint8_t> bytes);
  TaggedValue allocateTable(Array &array, size_t rank, bool hasMemRefs);
  void bindDescriptor(ArrayRef<Reg> regs, Array &array, MemorySpace space);

  const Program &program;
  DeviceMemory &memory;
  MutableArrayRef<Argument> arguments;
  /// The parameters that are not bound yet.
  ArrayRef<Parameter> parameters;
  /// Whether an integer parameter may hold an address or a float, as in PTX.
  const bool hasUntypedParameters;
  size_t argumentIndex = 0;
  BoundArguments bound;
};

inline bool isPointerParameter(const Parameter &parameter) {
  return isa<LLVM::LLVMPointerType>(parameter.value.getType());
}

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ARGUMENTBINDER_H
