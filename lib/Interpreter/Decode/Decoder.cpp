//===- Decoder.cpp - Translates ops to instructions -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Decoder.h"
#include "../Async/Async.h"
#include "../Host/Host.h"
#include "../Machine/ThreadLoops.h"
#include "../Matrix/Matrix.h"
#include "GpuSafe/Support/Debug.h"
#include "Intrinsics.h"
#include "Rounding.h"
#include "StructuredOps.h"
#include "Unsupported.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

Decoder::Decoder(Program &program)
    : program(program), layouts(program.kernel),
      isAnnotating(isDebugChannelEnabled("decode")) {}

bool Decoder::reportUnsupported(const Twine &feature) {
  GPUSAFE_DEBUG("decode") << "unsupported: " << feature << " at "
                          << op->getLoc();
  // Later errors may be consequences of the first.
  if (!hasFailed)
    emitError(op->getLoc(), "the interpreter does not support ")
        << feature.str();
  hasFailed = true;
  return true;
}

const TypeLayout &Decoder::getLayout(Type type) {
  if (const TypeLayout *layout = layouts.get(type))
    return *layout;
  reportUnsupportedType(*this, type);
  return *layouts.get(IntegerType::get(type.getContext(), 8));
}

const TypeLayout &Decoder::getValueLayout(Type type) {
  const TypeLayout &layout = getLayout(type);
  if (layout.fitsRegisters)
    return layout;
  reportUnsupported("a value of " + Twine(layout.size) + " bytes, in '" +
                    getDisplayName(op) + "'");
  return getLayout(IntegerType::get(type.getContext(), 8));
}

Regs Decoder::getRegisters(Value value) {
  auto entry = values.find(value);
  if (entry != values.end())
    return entry->second;
  reportUnsupported("an operand of '" + getDisplayName(op) +
                    "' that is defined after it");
  return createRegisters(value.getType());
}

Regs Decoder::getRegisters(ValueRange range) {
  Regs regs;
  for (Value value : range)
    regs.append(getRegisters(value));
  return regs;
}

void Decoder::bindValues(ValueRange range, ArrayRef<Reg> regs) {
  for (Value value : range) {
    Regs valueRegs;
    for (ScalarType type : getValueLayout(value.getType()).scalars) {
      if (regs.empty())
        reportUnsupported("the result types of '" + getDisplayName(op) + "'");
      valueRegs.push_back(regs.empty() ? createRegister(type)
                                       : regs.consume_front().as(type));
    }
    values[value] = std::move(valueRegs);
  }
}

Regs Decoder::createRegisters(TypeRange types) {
  Regs regs;
  for (Type type : types)
    for (ScalarType scalar : getValueLayout(type).scalars)
      regs.push_back(createRegister(scalar));
  return regs;
}

Taint Decoder::createTaint(bool isPoison) {
  if (program.taintOrigins.back() != op)
    program.taintOrigins.push_back(op);
  return (program.taintOrigins.size() - 1) | (isPoison ? poisonBit : 0);
}

Reg Decoder::addVariable(Variable variable) {
  variable.address = createRegister(pointer);
  return program.variables.emplace_back(std::move(variable)).address;
}

void Decoder::emit(Instruction::Kind kind, uint32_t operand, Action action) {
  assert((kind != Instruction::Compute || action) &&
         "a compute instruction must have an action");
  program.instructions.push_back({kind, operand, op, std::move(action)});
}

void Decoder::annotate(StringRef mnemonic, ArrayRef<Reg> results,
                       ArrayRef<Reg> operands) {
  assert(!program.instructions.empty() &&
         "there is no instruction to annotate");
  if (isAnnotating)
    program.annotations[program.instructions.size() - 1] = {
        mnemonic.str(), Regs(results), Regs(operands)};
}

Reg Decoder::emitPrimitive(StringRef name, ArrayRef<Reg> operands,
                           Modifiers modifiers,
                           std::optional<ScalarType> result) {
  const Primitive *primitive = findPrimitive(name);
  if (!primitive || primitive->arity != operands.size()) {
    reportUnsupported("the operation '" + name + "' with " +
                      Twine(operands.size()) + " operands, in '" +
                      getDisplayName(op) + "'");
    return getConstant(result.value_or(i32), 0);
  }
  ScalarType type = operands.front().type;
  // A register is zero-extended already, and an alias keeps its provenance.
  if (name == "zext" && result && result->bits >= type.bits && !modifiers.flags)
    return operands.front().as(*result);
  if (type.kind == ScalarType::Float)
    modifiers.flags |= flushFlags;
  PrimitiveApplication application = {
      {modifiers, type, result.value_or(primitive->returnsBool ? i1 : type)},
      {},
      {},
      createTaint(),
      primitive};
  std::array<TaggedValue, 3> constantOperands;
  bool isConstant = true;
  for (unsigned i = 0; i < 3; ++i) {
    application.operands[i] = operands[i < operands.size() ? i : 0];
    std::optional<uint64_t> bits = getConstantBits(application.operands[i]);
    isConstant &= bits.has_value();
    constantOperands[i].bits = bits.value_or(0);
  }
  if (isConstant) {
    TaggedValue folded = primitive->evaluate(
        application.context, application.origin, constantOperands[0],
        constantOperands[1], constantOperands[2]);
    if (!folded.taint)
      return emitPrimitiveRounding(
          *this, name, operands,
          getConstant(application.context.resultType, folded.bits));
  }
  application.result = createRegister(application.context.resultType);
  emit([application](Machine &machine, ThreadRange threads) {
    application.primitive->vectorFunction(machine, application, threads);
  });
  annotate(name, application.result, operands);
  return emitPrimitiveRounding(*this, name, operands, application.result);
}

Reg Decoder::emitResize(Reg reg, ScalarType type, bool isSigned) {
  if (type.bits == reg.type.bits || (type.bits > reg.type.bits && !isSigned))
    return reg.as(type);
  return emitPrimitive("sext", reg, {}, type);
}

Reg Decoder::emitSelect(Reg condition, Reg ifTrue, Reg ifFalse) {
  if (std::optional<uint64_t> constant = getConstantBits(condition))
    return *constant ? ifTrue : ifFalse;
  Reg result = createRegister(ifTrue.type);
  emit([=](Machine &machine, ThreadRange threads) {
    const TaggedValue *conditions = machine[condition],
                      *trues = machine[ifTrue], *falses = machine[ifFalse];
    TaggedValue *results = machine[result];
    forEachThread(threads, [=](size_t t) {
      TaggedValue chosen = (conditions[t].bits ? trues : falses)[t];
      chosen.taint = std::max(chosen.taint, conditions[t].taint);
      results[t] = chosen;
    });
  });
  annotate("select", result, {condition, ifTrue, ifFalse});
  return result;
}

Reg Decoder::emitFreeze(Reg reg) {
  return emitPerThread(reg.type, [reg](Machine &machine, ThreadIndex thread) {
    TaggedValue tagged = machine[reg][thread];
    if (tagged.taint & poisonBit)
      tagged.taint = 0;
    return tagged;
  });
}

Regs Decoder::emitBitcast(ArrayRef<Reg> regs, ArrayRef<ScalarType> types) {
  Regs results;
  // The number of consumed bits of `regs.front()`.
  int used = 0;
  for (ScalarType type : types) {
    SmallVector<std::pair<Reg, int>, 2> pieces;
    for (int filled = 0; filled < type.bits && !regs.empty();) {
      pieces.emplace_back(regs.front(), filled - used);
      int taken = std::min(type.bits - filled, regs.front().type.bits - used);
      filled += taken;
      used += taken;
      if (used == regs.front().type.bits) {
        regs.consume_front();
        used = 0;
      }
    }
    if (pieces.size() == 1 && !pieces[0].second &&
        pieces[0].first.type.bits == type.bits) {
      results.push_back(pieces[0].first.as(type));
      continue;
    }
    results.push_back(emitPerThread(type, [=](Machine &machine,
                                              ThreadIndex thread) {
      TaggedValue result;
      for (auto [reg, shift] : pieces) {
        const TaggedValue &piece = machine[reg][thread];
        result.bits |= shift < 0 ? piece.bits >> -shift : piece.bits << shift;
        result.taint = std::max(result.taint, piece.taint);
      }
      result.bits &= type.getMask();
      return result;
    }));
  }
  return results;
}

void Decoder::emitCopy(ArrayRef<Reg> to, ArrayRef<Reg> from) {
  SmallVector<std::pair<Reg, Reg>> saves, moves;
  llvm::SmallDenseSet<uint32_t, 8> written;
  for (auto [target, source] : llvm::zip(to, from)) {
    if (target.index == source.index)
      continue;
    bool isOverwritten = written.contains(source.index);
    if (isOverwritten)
      saves.emplace_back(createRegister(source.type), source);
    moves.emplace_back(target, isOverwritten ? saves.back().first : source);
    written.insert(target.index);
  }
  saves.append(moves);
  if (saves.empty())
    return;
  emit([moves = std::move(saves)](Machine &machine, ThreadRange threads) {
    for (auto [target, source] : moves) {
      TaggedValue *out = machine[target];
      const TaggedValue *in = machine[source];
      if (isContiguous(threads)) {
        std::copy_n(in + threads.front(), threads.size(),
                    out + threads.front());
        continue;
      }
      for (ThreadIndex thread : threads)
        out[thread] = in[thread];
    }
  });
  annotate("copy", to, from);
}

void Decoder::emitObservation(ValueRange observed) {
  if (!program.options.isObservable)
    return;
  for (Value value : observed) {
    emit([value, regs = getRegisters(value)](Machine &machine,
                                             ThreadRange threads) {
      if (!machine.launch.observer)
        return;
      auto read = [&](ThreadIndex thread, unsigned i) {
        const TaggedValue &tagged = machine[regs[i]][thread];
        return Observation::ScalarValue{tagged.bits, tagged.taint != 0};
      };
      machine.launch.observer({value, machine.blockId, threads,
                               machine.isSpecified(), unsigned(regs.size()),
                               read});
    });
  }
}

void Decoder::decode(Operation *next) {
  llvm::SaveAndRestore current(op, next);
  for (Type type : op->getResultTypes())
    getValueLayout(type);
  if (hasFailed)
    return;
  using DialectDecoder = bool (*)(Decoder &);
  DialectDecoder decodeDialectOp =
      llvm::StringSwitch<DialectDecoder>(op->getName().getDialectNamespace())
          .Case("affine", decodeAffine)
          .Case("linalg", decodeLinalg)
          .Case("vector", decodeVector)
          .Case("memref", decodeMemRef)
          .Case("llvm", decodeLLVM)
          .Cases({"gpu", "gpusafe"}, decodeGpu)
          .Case("nvgpu", decodeAsyncOp)
          .Case("nvvm", decodeNVVM)
          .Cases({"rocdl", "amdgpu"}, decodeAMD)
          .Default(decodeControlFlow);
  program.opStarts.emplace_back(program.instructions.size(), op);
  if (!decodeHostOp(*this) && !decodeMatrixOp(*this) &&
      !decodeFatBufferAccess(*this) && !decodeArithmetic(*this) &&
      !decodeDialectOp(*this))
    reportUnsupported("'" + getDisplayName(op) + "'");
  if (!hasFailed)
    emitObservation(op->getResults());
}

std::string interpreter::getDisplayName(Operation *op) {
  if (auto instruction = op->getAttrOfType<StringAttr>(ptx::mnemonicAttrName))
    return instruction.str();
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin().str();
  if (auto call = dyn_cast<LLVM::CallOp>(op); call && call.getCallee())
    return call.getCallee()->str();
  if (auto call = dyn_cast<func::CallOp>(op))
    return call.getCallee().str();
  if (isa<LLVM::InlineAsmOp>(op))
    return "asm";
  return op->getName().getStringRef().str();
}
