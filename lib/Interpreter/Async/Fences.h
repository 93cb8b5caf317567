//===- Fences.h - NVIDIA's proxy fences and restricted fences -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_FENCES_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_FENCES_H

#include "../Decode/Decoder.h"

namespace mlir::gpusafe::interpreter {

/// Emits the fence whose PTX or intrinsic name is `name`, if it is a proxy
/// fence or is restricted to some accesses. `tensorMap` is the operand of a
/// fence that acquires one. Returns false for any other fence.
bool emitSpecialFence(Decoder &decoder, StringRef name,
                      std::optional<Reg> tensorMap = {});

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_FENCES_H
