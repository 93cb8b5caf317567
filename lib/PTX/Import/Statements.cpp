//===- Statements.cpp - Imports the statements of a body ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Builds the CFG. A label starts a block only if a branch names it. A guard
// becomes a select if its instruction is pure, and otherwise a branch around
// the instruction:
//
//   @%p add.s32 %r, %r, 1;     // %r = select %p, (add %r, 1), %r
//   @%p st.u32 [%rd], %r;      // cond_br %p, ^store, ^next

#include "Importer.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

BodyImporter::BodyImporter(LLVM::LLVMFuncOp function, ModuleImporter *module,
                           const AssemblyContext *assembly)
    : OpEmitter(function.getLoc()), function(function), module(module),
      assembly(assembly), scopes(1) {
  builder.setInsertionPointToEnd(function.addEntryBlock(builder));
}

bool BodyImporter::reportError(const Twine &message) {
  if (hasFailed)
    return true;
  hasFailed = true;
  InFlightDiagnostic error =
      emitError(module ? module->getLocation(position) : functionLoc, message);
  if (instruction)
    error << ", in '" << instruction->mnemonic << "'";
  return true;
}

Block *BodyImporter::createBlock() {
  return &function.getBody().emplaceBlock();
}

void BodyImporter::startBlock(Block *block) {
  if (!block)
    block = createBlock();
  // The blocks are kept in the order of the text.
  Region &body = function.getBody();
  body.getBlocks().splice(body.end(), body.getBlocks(), block);
  builder.setInsertionPointToEnd(block);
  blockPointers.clear();
}

void BodyImporter::continueIn(Block *block) {
  create<LLVM::BrOp>(block);
  startBlock(block);
}

void BodyImporter::createReturn() {
  Type resultType = function.getFunctionType().getReturnType();
  ArrayRef<Type> resultTypes = resultType;
  if (auto structType = dyn_cast<LLVM::LLVMStructType>(resultType))
    resultTypes = structType.getBody();
  SmallVector<Value> values;
  for (auto [result, type] : llvm::zip(functionSyntax->results, resultTypes)) {
    Operand name;
    name.kind = Operand::Name;
    name.name = result.name;
    values.push_back(readParameter(name, type));
  }
  create<LLVM::ReturnOp>(createResult(values));
}

void BodyImporter::importGuarded(Value condition) {
  const Operand &guard = *instruction->guard;
  auto createBranch = [&](Block *taken, Block *skipped) {
    if (guard.isInverted)
      std::swap(taken, skipped);
    create<LLVM::CondBrOp>(condition, taken, skipped);
  };
  if (isPureOpcode(instruction->opcode)) {
    writeCondition = guard.isInverted ? createNot(condition) : condition;
    importUnguarded(*this);
    writeCondition = {};
    return;
  }
  Block *next = createBlock();
  if (instruction->opcode == "bra" && instruction->operands.size() == 1) {
    if (Binding *label = findBinding(getOperand(0), Binding::Label)) {
      createBranch(label->block, next);
      return startBlock(next);
    }
  }
  Block *guarded = createBlock();
  createBranch(guarded, next);
  startBlock(guarded);
  importUnguarded(*this);
  continueIn(next);
}

void BodyImporter::importInstruction(const Instruction &next) {
  instruction = &next;
  position = next.position;
  startInstruction(next.mnemonic,
                   module ? module->getLocation(next.debugLocation, position)
                          : functionLoc,
                   /*isCounted=*/module != nullptr);
  if (next.guard) {
    Operand predicate = *next.guard;
    predicate.isInverted = false;
    importGuarded(read(predicate, predicateType));
  } else {
    importUnguarded(*this);
  }
  instruction = nullptr;
  usedBytesMask = UINT64_MAX;
}

void BodyImporter::importAssumption(const UniformityAssumption &assumption) {
  position = assumption.operand.position;
  // Without a mnemonic, the op is ordinary inline assembly, as in clang's IR.
  startInstruction("", module->getLocation(assumption.debugLocation, position),
                   /*isCounted=*/false);
  Value value = readBits(assumption.operand);
  std::string text =
      ("/* gpusafe.assume_uniform " + assumption.scope + " */").str();
  write(assumption.operand,
        createAssembly(*this, text, value, value.getType(), /*isPure=*/false,
                       /*readsResults=*/true)
            .front());
}

/// Returns the labels that each scope declares and a branch may name. The key
/// is the statement that opens the scope, or null for the outermost one.
static DenseMap<const Statement *, SmallVector<const Label *>>
collectLabels(ArrayRef<Statement> statements, llvm::StringSet<> &targets) {
  for (const Statement &statement : statements) {
    if (const auto *list = std::get_if<TargetList>(&statement))
      targets.insert_range(list->targets);
    if (const auto *branch = std::get_if<Instruction>(&statement);
        branch && branch->opcode == "bra" && !branch->operands.empty())
      targets.insert(branch->operands.front().name);
  }
  DenseMap<const Statement *, SmallVector<const Label *>> labels;
  SmallVector<const Statement *> openScopes = {nullptr};
  for (const Statement &statement : statements) {
    if (std::holds_alternative<ScopeBegin>(statement))
      openScopes.push_back(&statement);
    else if (std::holds_alternative<ScopeEnd>(statement) &&
             openScopes.size() > 1)
      openScopes.pop_back();
    else if (const auto *label = std::get_if<Label>(&statement);
             label && targets.contains(label->name))
      labels[openScopes.back()].push_back(label);
  }
  return labels;
}

void BodyImporter::importStatements(ArrayRef<Statement> statements) {
  llvm::StringSet<> targets;
  auto labels = collectLabels(statements, targets);
  DenseMap<const Label *, Block *> labelBlocks;
  auto pushScope = [&](const Statement *start) {
    scopes.emplace_back();
    for (const Label *label : labels.lookup(start)) {
      position = label->position;
      Block *block = createBlock();
      bind(label->name, {Binding::Label}).block = block;
      labelBlocks[label] = block;
    }
  };
  pushScope(nullptr);
  size_t outermostDepth = scopes.size();
  for (const Statement &statement : statements) {
    if (hasFailed)
      return;
    if (const auto *next = std::get_if<Instruction>(&statement)) {
      importInstruction(*next);
    } else if (const auto *variable = std::get_if<Variable>(&statement)) {
      declareVariable(*variable);
    } else if (const auto *label = std::get_if<Label>(&statement)) {
      if (Block *block = labelBlocks.lookup(label))
        continueIn(block);
    } else if (const auto *list = std::get_if<TargetList>(&statement)) {
      position = list->position;
      bind(list->label, {Binding::Targets}).targets = list;
    } else if (const auto *prototype = std::get_if<CallPrototype>(&statement)) {
      position = prototype->position;
      bind(prototype->label, {Binding::Prototype}).prototype = prototype;
    } else if (const auto *assumption =
                   std::get_if<UniformityAssumption>(&statement)) {
      importAssumption(*assumption);
    } else if (const auto *pragma = std::get_if<Pragma>(&statement)) {
      if (StringRef text = pragma->text; text.consume_front("used_bytes_mask"))
        text.trim().getAsInteger(0, usedBytesMask);
    } else if (std::holds_alternative<ScopeBegin>(statement)) {
      pushScope(&statement);
    } else if (std::holds_alternative<ScopeEnd>(statement) &&
               scopes.size() > outermostDepth) {
      // Inline assembly may also close a scope that earlier assembly opened.
      popScope();
    }
  }
}

void BodyImporter::finalize() {
  if (!hasFailed && failed(registers.finalize(function.getBody()))) {
    position = functionSyntax ? functionSyntax->position : Position();
    reportError("the control flow of '" + function.getName() +
                "' is nested too deeply");
  }
  if (hasFailed) {
    // The ops refer to the placeholders and the prologue, which this importer
    // owns.
    function.getBody().dropAllReferences();
    return;
  }
  recoverPointers(function.getBody(), *this);
  insertPrologue(function.front());
}

LogicalResult BodyImporter::importFunction(const Function &syntax) {
  functionSyntax = &syntax;
  findMemoryParameters(syntax);
  for (auto [parameter, argument] :
       llvm::zip_equal(syntax.parameters, function.getArguments()))
    if (parameter.name != "_")
      declareVariable(parameter, argument);
  for (const Variable &result : syntax.results)
    declareVariable(result);
  importStatements(syntax.body);
  if (!hasFailed)
    createReturn();
  finalize();
  return failure(hasFailed);
}

LogicalResult BodyImporter::importAssembly(ArrayRef<Statement> statements,
                                           ImportedAssembly &result) {
  for (Value argument : function.getArguments())
    operandRegisters.push_back(
        registers.createRegister(isa<LLVM::LLVMPointerType>(argument.getType())
                                     ? getIntegerAddress(argument, 64)
                                     : argument));
  importStatements(statements);

  SmallVector<Value> values;
  for (unsigned index : operandRegisters)
    values.push_back(readRegister(index));
  for (auto &[name, binding] : externalNames) {
    bool isRegister = binding->kind == Binding::Register;
    values.push_back(isRegister ? readRegister(getRegister(*binding))
                                : binding->value);
    result.externalNames.push_back(
        {name, binding->value.getType(),
         isRegister && registers.isWritten(getRegister(*binding))});
  }
  // Later assembly can use the registers of the scopes that are still open.
  // Those with a count are exported only if this assembly has used them.
  SmallVector<std::tuple<std::string, unsigned>> exported;
  for (Binding &binding : bindingStorage) {
    const Variable *variable = binding.variable;
    if (binding.kind == Binding::Register && variable &&
        variable->vectorLength == 1 && findBinding(variable->name) == &binding)
      getRegister(binding);
  }
  for (auto [key, index] : registerIndices) {
    const Variable *variable = key.first->variable;
    if (!variable || variable->vectorLength != 1)
      continue;
    std::string name = variable->name.str();
    if (variable->parameterizedCount)
      name += std::to_string(key.second >> 8);
    if (findBinding(name) == key.first)
      exported.emplace_back(std::move(name), index);
  }
  llvm::sort(exported);
  for (auto &[name, index] : exported) {
    Type type = builder.getIntegerType(getWidth(registers.getType(index)));
    function.front().addArgument(type, functionLoc);
    values.push_back(createBitcast(readRegister(index), type));
    result.externalNames.push_back({name, type, /*isDefined=*/true});
  }

  Value returned = createResult(values);
  create<LLVM::ReturnOp>(returned);
  function.setFunctionType(LLVM::LLVMFunctionType::get(
      returned ? returned.getType()
               : LLVM::LLVMVoidType::get(builder.getContext()),
      llvm::to_vector(function.front().getArgumentTypes())));
  finalize();
  return failure(hasFailed);
}
