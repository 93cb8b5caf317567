//===- Intrinsics.h - Intrinsic and library calls -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_INTRINSICS_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_INTRINSICS_H

#include "Decoder.h"

namespace mlir::gpusafe::interpreter {

/// A call of an intrinsic or a library function, or a vendor op in that form.
struct IntrinsicCall {
  /// Returns whether `name` equals one of `names`, or starts with one of them
  /// and a dot.
  template <typename... Names>
  bool matches(const Names &...names) const {
    return (hasPrefix(name, names) || ...);
  }
  /// Returns whether `component` is one of the dot-separated parts of `name`.
  bool hasComponent(StringRef component) const {
    return llvm::is_contained(llvm::split(name, '.'), component);
  }
  /// Returns the first scalar of argument `i`.
  Reg operator[](unsigned i) const { return arguments[i].front(); }
  static bool hasPrefix(StringRef name, StringRef prefix) {
    return name.consume_front(prefix) && (name.empty() || name[0] == '.');
  }

  /// The callee's name without the prefix "llvm.".
  std::string name;
  SmallVector<Regs, 4> arguments;
  /// The types of the flattened results.
  SmallVector<ScalarType, 2> resultTypes;
};
/// The result registers of a call, or `std::nullopt` for an unknown callee.
using OptionalRegs = std::optional<Regs>;

/// Describes the current op as a call of `name` with `operands`.
IntrinsicCall createIntrinsicCall(Decoder &decoder, const Twine &name,
                                  ValueRange operands);
/// Decodes the current op as `call`, or reports it as unsupported.
bool decodeIntrinsic(Decoder &decoder, const IntrinsicCall &call);

OptionalRegs decodeGenericIntrinsic(Decoder &decoder,
                                    const IntrinsicCall &call);
OptionalRegs decodeNVVMIntrinsic(Decoder &decoder, const IntrinsicCall &call);
OptionalRegs decodeNVVMArithmetic(Decoder &decoder, const IntrinsicCall &call);
OptionalRegs decodeAMDIntrinsic(Decoder &decoder, const IntrinsicCall &call);
OptionalRegs decodeBufferIntrinsic(Decoder &decoder, const IntrinsicCall &call);
OptionalRegs decodeLibraryCall(Decoder &decoder, const IntrinsicCall &call);
OptionalRegs decodeOpenCLCall(Decoder &decoder, const IntrinsicCall &call);
OptionalRegs decodePrintCall(Decoder &decoder, const IntrinsicCall &call);
/// Decodes `call` as the function whose double-precision form C calls `name`.
OptionalRegs decodeMathCall(Decoder &decoder, const IntrinsicCall &call,
                            StringRef name);

/// Decodes the current op if it is a load or a store of a memref in AMD's fat
/// buffer address space.
bool decodeFatBufferAccess(Decoder &decoder);
/// Emits the address of an access of `size` bytes to the AMD buffer `resource`,
/// and the i32 number of its leading bytes that are in range. Fails for an
/// unsupported descriptor.
std::optional<std::pair<Reg, Reg>> emitBufferRange(Decoder &decoder,
                                                   ArrayRef<Reg> resource,
                                                   Reg offset, Reg scalarOffset,
                                                   unsigned size);

/// Emits a printf. The format string is at the address `format` if that is
/// given, and is `text` otherwise.
void emitPrintf(Decoder &decoder, std::string text, std::optional<Reg> format,
                Regs arguments);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_INTRINSICS_H
