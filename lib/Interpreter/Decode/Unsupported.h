//===- Unsupported.h - Errors that name an unsupported type or attribute --===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each function reports on the current op through `Decoder::reportUnsupported`,
// and returns true as that does.

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_UNSUPPORTED_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_UNSUPPORTED_H

#include "Decoder.h"

#include "mlir/Support/DebugStringHelper.h"

namespace mlir::gpusafe::interpreter {

inline bool reportUnsupportedType(Decoder &decoder, Type type) {
  return decoder.reportUnsupported("the type '" + debugString(type) +
                                   "', in '" + getDisplayName(decoder.op) +
                                   "'");
}

/// Reports two types that are supported, but not together.
inline bool reportUnsupportedTypes(Decoder &decoder, Type first, Type second) {
  return decoder.reportUnsupported("'" + getDisplayName(decoder.op) +
                                   "' with the types '" + debugString(first) +
                                   "' and '" + debugString(second) + "'");
}

/// Reports the attribute `name` of the current op, with its value.
inline bool reportUnsupportedAttribute(Decoder &decoder, StringRef name) {
  Attribute value = decoder.op->getAttr(name);
  return decoder.reportUnsupported("the attribute '" + name + " = " +
                                   debugString(value) + "', in '" +
                                   getDisplayName(decoder.op) + "'");
}

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_UNSUPPORTED_H
