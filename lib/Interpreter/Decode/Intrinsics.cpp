//===- Intrinsics.cpp - Decodes target-independent intrinsics -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Elementwise.h"
#include "MemoryAccesses.h"
#include "VectorAccesses.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/IR/Intrinsics.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

IntrinsicCall interpreter::createIntrinsicCall(Decoder &decoder,
                                               const Twine &name,
                                               ValueRange operands) {
  IntrinsicCall call = {name.str(), {}, {}};
  for (Value operand : operands)
    call.arguments.push_back(decoder.getRegisters(operand));
  for (Type type : decoder.op->getResultTypes())
    call.resultTypes.append(decoder.getLayout(type).scalars);
  return call;
}

/// Returns whether `call` has the operand and result counts of LLVM's
/// signature, which MLIR does not verify.
static bool hasValidArity(const IntrinsicCall &call) {
  namespace table = llvm::Intrinsic;
  table::ID id = table::lookupIntrinsicID("llvm." + call.name);
  if (id == table::not_intrinsic)
    return false;
  SmallVector<table::IITDescriptor, 8> types;
  table::getIntrinsicInfoTableEntries(id, types);
  // The table starts with the result type. Each vector or struct is followed by
  // its element types.
  int count = -1;
  for (const table::IITDescriptor &type : types) {
    if (type.Kind == table::IITDescriptor::VarArg)
      return true;
    count += type.Kind == table::IITDescriptor::Struct
                 ? 1 - type.Struct_NumElements
                 : type.Kind != table::IITDescriptor::Vector &&
                       type.Kind != table::IITDescriptor::SameVecWidthArgument;
  }
  return size_t(count) == call.arguments.size() &&
         call.resultTypes.empty() ==
             (types[0].Kind == table::IITDescriptor::Void) &&
         llvm::none_of(call.arguments, [](const Regs &r) { return r.empty(); });
}

bool interpreter::decodeIntrinsic(Decoder &decoder, const IntrinsicCall &call) {
  bool isOp = !isa<CallOpInterface, LLVM::CallIntrinsicOp>(decoder.op);
  OptionalRegs results;
  if (isa<CallOpInterface>(decoder.op) &&
      !StringRef(getDisplayName(decoder.op)).starts_with("llvm."))
    results = decodeLibraryCall(decoder, call);
  else if (isOp || hasValidArity(call))
    results = call.matches("nvvm")     ? decodeNVVMIntrinsic(decoder, call)
              : call.matches("amdgcn") ? decodeAMDIntrinsic(decoder, call)
                                       : decodeGenericIntrinsic(decoder, call);
  if (results)
    return decoder.bindResults(*results);
  return decoder.reportUnsupported((isOp ? "'" : "a call of '") +
                                   getDisplayName(decoder.op) + "'");
}

static OptionalRegs decodeMemoryIntrinsic(Decoder &decoder,
                                          const IntrinsicCall &call) {
  bool isFill = call.matches("memset");
  if (isFill || call.matches("memcpy", "memmove")) {
    auto length = decoder.op->getAttrOfType<IntegerAttr>("len");
    Reg size = length
                   ? decoder.getIndexConstant(length.getValue().getZExtValue())
                   : call[2];
    if (isFill)
      decoder.emitMemset(call[0], call[1], size);
    else
      decoder.emitMemmove(call[0], call[1], size);
    return Regs();
  }
  if (!call.matches("masked.load", "masked.store", "masked.gather",
                    "masked.scatter"))
    return decodeCompressedAccess(decoder, call);
  // The op and the intrinsic have the same operand order.
  bool isLoad = !call.resultTypes.empty();
  const Regs &addresses = call.arguments[!isLoad],
             &mask = call.arguments[1 + !isLoad];
  Regs results;
  for (auto [i, isEnabled] : llvm::enumerate(mask)) {
    Reg value = !isLoad ? call.arguments[0][i]
                : call.arguments.size() > 2
                    ? call.arguments[2][i]
                    : decoder.getPoison(call.resultTypes[i]);
    Reg address =
        addresses.size() > 1
            ? addresses[i]
            : decoder.emitPointerAdd(addresses[0], decoder.getIndexConstant(i),
                                     value.type.getBytes());
    results.push_back(emitPredicatedAccess(
        decoder, isEnabled, [&] { return address; }, value, isLoad));
  }
  return results;
}

OptionalRegs interpreter::decodeGenericIntrinsic(Decoder &decoder,
                                                 const IntrinsicCall &call) {
  if (call.matches("sideeffect"))
    ++decoder.numMarkers;
  if (call.matches("sideeffect", "donothing", "lifetime", "dbg", "prefetch",
                   "experimental.noalias.scope.decl", "invariant.end",
                   "stackrestore", "var.annotation", "fake.use"))
    return Regs();
  if (call.matches("is.constant", "invariant.start", "stacksave"))
    return Regs{decoder.getConstant(call.resultTypes[0], 0)};
  if (call.matches("expect", "arithmetic.fence", "ssa.copy", "canonicalize",
                   "launder.invariant.group", "strip.invariant.group",
                   "annotation", "ptr.annotation"))
    return call.arguments[0];
  if (call.matches("assume")) {
    decoder.emitAssert(call[0], "an 'llvm.assume' is false");
    return Regs();
  }
  if (call.matches("trap", "debugtrap", "ubsantrap")) {
    decoder.emitAssert(decoder.getConstant(i1, 0), "the kernel traps");
    return Regs();
  }
  if (OptionalRegs results = decodeMemoryIntrinsic(decoder, call))
    return results;
  if (call.arguments.empty())
    return std::nullopt;
  auto [name, rest] = StringRef(call.name).split('.');
  if (llvm::any_of(decoder.op->getOperandTypes(), isWideInteger) ||
      llvm::any_of(decoder.op->getResultTypes(), isWideInteger)) {
    if (decoder.op->getNumResults() != 1)
      return std::nullopt;
    if (!rest.starts_with("with.overflow"))
      return emitWidePrimitive(
          decoder, (name + (call.hasComponent("sat") ? ".sat" : "")).str(),
          decoder.op->getResult(0).getType());
    ArrayRef<Type> types =
        cast<LLVM::LLVMStructType>(decoder.op->getResult(0).getType())
            .getBody();
    Regs results = emitWidePrimitive(decoder, name.drop_front(), types[0]);
    results.append(
        emitWidePrimitive(decoder, (name + ".overflows").str(), types[1]));
    return results;
  }

  bool isFloat = call.arguments.back()[0].type.kind == ScalarType::Float;
  Modifiers modifiers = getModifiers(decoder);
  if (call.matches("vector.reduce")) {
    Regs elements;
    for (const Regs &argument : call.arguments)
      elements.append(argument);
    StringRef kind = rest.split('.').second.split('.').first;
    return Regs{emitHorizontalReduction(
        decoder, getPrimitiveName(kind, isFloat), elements)};
  }
  if (rest.starts_with("with.overflow"))
    return emitPrimitivePair(decoder, call, name.drop_front(),
                             (name + ".overflows").str());
  if (name == "frexp")
    return emitPrimitivePair(decoder, call, "frexp.mantissa", "frexp.exponent");
  if (name == "modf")
    return emitPrimitivePair(decoder, call, "modf.fraction", "ftrunc");
  if (name == "sincos")
    return emitPrimitivePair(decoder, call, "sin", "cos");
  if (call.matches("get.active.lane.mask")) {
    Regs mask;
    Reg numActive = decoder.emitPrimitive("usub.sat", {call[1], call[0]});
    for (size_t i = 0; i < call.resultTypes.size(); ++i)
      mask.push_back(decoder.emitPrimitive("ugt", numActive.as(i64), i));
    return mask;
  }
  if (name == "ptrmask")
    return emitElementwise(decoder, "and", call.arguments, call.resultTypes);
  if (name.consume_front("ll") || name == "lrint" || name == "lround") {
    name.consume_front("l");
    return emitElementwise(decoder, "fptosi",
                           Regs{decoder.emitPrimitive(name, call[0])},
                           call.resultTypes);
  }

  ArrayRef<Regs> operands = call.arguments;
  if (llvm::is_contained({"abs", "ctlz", "cttz"}, name)) {
    if (decoder.getConstantBits(call[1]) == 1)
      modifiers.flags |= Modifiers::Exact;
    operands = operands.drop_back();
  }
  std::string fullName = call.hasComponent("sat")     ? (name + ".sat").str()
                         : call.matches("is.fpclass") ? "is.fpclass"
                                                      : name.str();
  StringRef primitive =
      getPrimitiveName(fullName, call[0].type.kind == ScalarType::Float);
  if (primitive.empty())
    return std::nullopt;
  return emitElementwise(decoder, primitive, operands, call.resultTypes,
                         modifiers);
}
