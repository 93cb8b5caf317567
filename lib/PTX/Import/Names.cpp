//===- Names.cpp - Declarations and scopes of PTX -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A register, and a scalar `.param` whose address is not needed, become SSA
// values. `.local` variables and the other parameters become allocas, and all
// remaining variables become globals.

#include "Importer.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

Value ptx::createAddressOf(OpBuilder &builder, Location loc,
                           Operation *symbol) {
  if (auto global = dyn_cast<LLVM::GlobalOp>(symbol))
    return LLVM::AddressOfOp::create(builder, loc, global);
  return LLVM::AddressOfOp::create(builder, loc,
                                   cast<LLVM::LLVMFuncOp>(symbol));
}

void BodyImporter::findMemoryParameters(const Function &syntax) {
  llvm::StringSet<> parameters;
  auto addIfParameter = [&](const Variable &variable) {
    if (variable.space == StateSpace::Parameter)
      parameters.insert(variable.name);
  };
  llvm::for_each(syntax.parameters, addIfParameter);
  llvm::for_each(syntax.results, addIfParameter);
  for (const Statement &statement : syntax.body) {
    if (const auto *variable = std::get_if<Variable>(&statement))
      addIfParameter(*variable);
    const auto *use = std::get_if<Instruction>(&statement);
    if (!use || use->opcode == "call")
      continue;
    bool isScalarAccess = (use->opcode == "ld" || use->opcode == "st") &&
                          !use->hasModifier("v2") && !use->hasModifier("v4") &&
                          !use->hasModifier("v8");
    for (const Operand &operand : use->operands) {
      bool isAddress = operand.kind == Operand::Address;
      StringRef name = isAddress ? operand.elements.front().name : operand.name;
      if (!(isAddress && isScalarAccess && !operand.value) &&
          parameters.contains(name))
        memoryParameters.insert(name);
    }
  }
}

Binding &BodyImporter::bind(StringRef name, Binding binding) {
  binding.depth = scopes.size();
  SmallVector<Binding *, 1> &stack = bindings[name];
  if (!stack.empty() && stack.back()->depth == binding.depth)
    reportError("'" + name.rtrim('<') + "' is defined twice");
  stack.push_back(&bindingStorage.emplace_back(binding));
  scopes.back().push_back(&stack);
  return *stack.back();
}

void BodyImporter::popScope() {
  for (SmallVector<Binding *, 1> *stack : scopes.pop_back_val())
    stack->pop_back();
}

void BodyImporter::declareVariable(const Variable &variable, Value argument) {
  position = variable.position;
  StringRef name = variable.name;
  bool isParameter = variable.space == StateSpace::Parameter;
  bool isPointer = argument && isa<LLVM::LLVMPointerType>(argument.getType());
  if (isPointer && isAggregate(variable)) {
    bind(name, {Binding::Memory, &variable, argument});
    return;
  }
  if (isPointer)
    argument = getIntegerAddress(argument, variable.typeBitWidth);
  if (variable.space == StateSpace::Register ||
      (isParameter && !isAggregate(variable) &&
       !memoryParameters.contains(name))) {
    if (!variable.dimensions.empty())
      reportError("the register '" + name + "' cannot be an array");
    bind(variable.parameterizedCount ? name.str() + "<" : name.str(),
         {Binding::Register, &variable, argument});
    return;
  }

  if (variable.parameterizedCount) {
    reportError("a count is unsupported for the variable '" + name + "'");
  } else if (isParameter || variable.space == StateSpace::Local) {
    Value address = LLVM::AllocaOp::create(
        prologueBuilder, functionLoc, getPointerType(),
        LLVM::LLVMArrayType::get(builder.getI8Type(),
                                 variable.getSizeInBytes()),
        getConstant(32, 1), getAlignment(variable));
    if (argument)
      LLVM::StoreOp::create(prologueBuilder, functionLoc, argument, address);
    bind(name, {Binding::Memory, &variable, address});
  } else if (!module) {
    reportError("the declaration of the variable '" + name +
                "' is unsupported in inline assembly");
  } else {
    LLVM::GlobalOp global = module->declareGlobal(variable);
    hasFailed |= !global || failed(module->initializeGlobal(global, variable));
    bind(name, {Binding::Memory, &variable, {}, global});
  }
}

Binding *BodyImporter::findBinding(StringRef name, unsigned *index) {
  Binding *innermost = nullptr;
  if (auto entry = bindings.find(name);
      entry != bindings.end() && !entry->second.empty())
    innermost = entry->second.back();
  // The prefix of a parameterized name may itself end with digits. The index
  // has no leading zero, and at most ten digits.
  constexpr size_t maxDigits = 10;
  size_t firstDigit = std::max(name.rtrim("0123456789").size(),
                               name.size() - std::min(name.size(), maxDigits));
  for (size_t split = firstDigit; split < name.size(); ++split) {
    StringRef digits = name.drop_front(split);
    SmallString<32> key = {name.take_front(split), "<"};
    auto entry = bindings.find(key);
    unsigned number = 0;
    if (entry == bindings.end() || digits.getAsInteger(10, number) ||
        (digits.size() > 1 && digits.front() == '0'))
      continue;
    for (Binding *candidate : llvm::reverse(entry->second)) {
      if (innermost && innermost->depth >= candidate->depth)
        break;
      if (number >= *candidate->variable->parameterizedCount)
        continue;
      innermost = candidate;
      if (index)
        *index = number;
    }
  }
  if (innermost || !module)
    return innermost;
  auto symbol = module->symbols.find(name);
  return symbol == module->symbols.end() ? nullptr : &symbol->second;
}

Binding *BodyImporter::findBinding(const Operand &operand, Binding::Kind kind) {
  Binding *binding =
      operand.kind == Operand::Name ? findBinding(operand.name) : nullptr;
  return binding && binding->kind == kind ? binding : nullptr;
}

Binding &BodyImporter::bindExternalName(StringRef name, Type type) {
  Binding &binding = bindingStorage.emplace_back(
      isa<LLVM::LLVMPointerType>(type) ? Binding::Memory : Binding::Register);
  binding.value = function.front().addArgument(type, functionLoc);
  SmallVector<Binding *, 1> &stack = bindings[name];
  stack.insert(stack.begin(), &binding);
  externalNames.emplace_back(name, &binding);
  return binding;
}

unsigned BodyImporter::getRegister(Binding &binding, unsigned index,
                                   unsigned lane) {
  auto [entry, isNew] =
      registerIndices.try_emplace({&binding, uint64_t(index) << 8 | lane});
  if (!isNew)
    return entry->second;
  Value initial = binding.value;
  if (!initial) {
    const Variable &variable = *binding.variable;
    bool isFloat = variable.type == "f32" || variable.type == "f64";
    initial = getUndef(getType(
        {isFloat ? DataType::Float : DataType::Bits, variable.typeBitWidth}));
  }
  entry->second = registers.createRegister(initial);
  return entry->second;
}

unsigned BodyImporter::getCarryRegister() {
  // No PTX name has a space.
  constexpr StringLiteral name = "carry flag";
  Binding *binding = findBinding(name);
  if (!binding && assembly)
    binding = &bindExternalName(name, builder.getI1Type());
  if (!binding) {
    binding = &bindingStorage.emplace_back(Binding::Register);
    binding->value = getUndef(builder.getI1Type());
    bindings[name].push_back(binding);
  }
  return getRegister(*binding);
}

std::optional<unsigned> BodyImporter::findRegister(const Operand &operand) {
  if (operand.kind == Operand::AssemblyOperand && assembly) {
    uint64_t index = operand.value;
    if (operand.name == "w" || operand.name == "r")
      index += operand.name == "w" ? assembly->firstWriteIndex
                                   : assembly->firstReadIndex;
    if (index < operandRegisters.size())
      return operandRegisters[index];
  }
  if (operand.kind != Operand::Name)
    return std::nullopt;
  unsigned index = 0;
  Binding *binding = findBinding(operand.name, &index);
  if (!binding && assembly && !getSpecialRegisterWidth(operand.name))
    binding = &bindExternalName(operand.name,
                                assembly->getExternalType(operand.name));
  if (!binding || binding->kind != Binding::Register)
    return std::nullopt;
  unsigned length = binding->variable ? binding->variable->vectorLength : 1;
  if (length == 1)
    return getRegister(*binding, index);
  size_t lane = operand.suffix.size() == 1
                    ? StringRef("xyzwrgba").find(operand.suffix)
                    : StringRef::npos;
  if (lane == StringRef::npos || lane % 4 >= length)
    return std::nullopt;
  return getRegister(*binding, index, lane % 4);
}

Value BodyImporter::getPointer(const Binding &binding) {
  if (!binding.symbol)
    return binding.value;
  Value &address = symbolAddresses[binding.symbol];
  if (!address)
    address = createAddressOf(prologueBuilder, functionLoc, binding.symbol);
  return address;
}
