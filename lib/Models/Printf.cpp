//===- Printf.cpp - The parameters of a printf format ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// For example, "%*hd %% %lx" reads two signed integers of 32 bits and an
// unsigned one of 64.

#include "GpuSafe/Models/Printf.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool PrintfParameter::extendsSign(Type type) const {
  return type.isSignedInteger() ||
         (isSigned && !type.isUnsignedInteger() && !type.isInteger(1));
}

SmallVector<PrintfParameter> gpusafe::parsePrintfParameters(StringRef format) {
  SmallVector<PrintfParameter> parameters;
  while (true) {
    format = format.split('%').second;
    size_t length = format.find_first_not_of("-+ #.*0123456789hlzjtL");
    if (length == StringRef::npos)
      return parameters;
    StringRef modifiers = format.take_front(length);
    char conversion = format[length];
    format = format.drop_front(length + 1);
    if (conversion == '%')
      continue;
    parameters.append(modifiers.count('*'), {32, /*isSigned=*/true});
    bool isInt = StringRef("diuoxXc").contains(conversion) &&
                 modifiers.find_first_of("lzjt") == StringRef::npos;
    parameters.push_back(
        {isInt ? 32U : 64U, conversion == 'd' || conversion == 'i'});
  }
}
