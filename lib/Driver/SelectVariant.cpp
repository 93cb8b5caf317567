//===- SelectVariant.cpp - The launch that the runtime would choose -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SelectVariant.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns the integer `argument` of `width` bits, extended with its sign.
static uint64_t getIntegerArgument(const Argument &argument, unsigned width) {
  uint64_t bits = 0;
  if (const auto *integer = std::get_if<int64_t>(&argument)) {
    bits = *integer;
  } else if (const auto *wide = std::get_if<llvm::APSInt>(&argument)) {
    bits = wide->extOrTrunc(64).getZExtValue();
  } else if (const auto *array = std::get_if<Array>(&argument)) {
    size_t byteCount = std::min(array->data.size(), sizeof(bits));
    std::copy_n(array->data.begin(), byteCount,
                reinterpret_cast<uint8_t *>(&bits));
    if (byteCount && array->type.kind == ElementType::Signed)
      bits = llvm::SignExtend64(bits, 8 * byteCount);
  }
  return llvm::SignExtend64(bits, std::clamp(width, 1U, 64U));
}

/// Returns the value of `input` in a launch that the source version has already
/// accepted.
static uint64_t evaluateLaunchInput(const LaunchExpr &input,
                                    const Manifest::Kernel &kernel,
                                    const Geometry &geometry,
                                    ArrayRef<Argument> arguments) {
  using Kind = LaunchExpr::Kind;
  uint64_t index = *input.getOperands().front().getConstant();
  Kind kind = input.getKind();
  if (kind == Kind::Grid || kind == Kind::Block)
    return (kind == Kind::Grid ? geometry.grid : geometry.block)[index];
  Type type = kernel.parameters[index].type;
  if (kind == Kind::Value)
    return getIntegerArgument(arguments[index],
                              getIntWidth(type, kernel.indexWidth));
  if (kind == Kind::Address) {
    // Each array is an aligned allocation of its own. These addresses also
    // differ in the low 32 bits.
    constexpr uint64_t alignment = 256;
    uint64_t address = alignment;
    for (const Argument &earlier : arguments.take_front(index))
      if (const auto *array = std::get_if<Array>(&earlier))
        address += llvm::alignTo(array->data.size() + 1, alignment);
    return address;
  }
  ArrayRef<int64_t> sizes =
      ArrayRef(std::get<Array>(arguments[index]).shape)
          .take_front(cast<MemRefType>(type).getRank())
          .drop_front(*input.getOperands()[1].getConstant());
  return kind == Kind::Size ? sizes.front()
                            : llvm::product_of(sizes.drop_front(), int64_t(1));
}

std::optional<size_t> gpusafe::selectVariant(const Manifest::Kernel &kernel,
                                             Geometry &geometry,
                                             std::vector<Argument> &arguments) {
  if (arguments.size() != kernel.parameters.size() ||
      geometry.cluster != Dim3{1, 1, 1})
    return std::nullopt;
  const Geometry original = geometry;
  auto evaluate = [&](const LaunchExpr &expr) {
    return expr.evaluate([&](const LaunchExpr &input) {
      return evaluateLaunchInput(input, kernel, original, arguments);
    });
  };
  for (auto [index, variant] : llvm::enumerate(kernel.variants)) {
    if (!llvm::all_of(variant.launch.conditions, evaluate))
      continue;
    GPUSAFE_DEBUG("driver") << "launching " << variant.name;
    for (unsigned axis : llvm::seq(3U)) {
      geometry.grid[axis] = evaluate(variant.launch.grid[axis]);
      geometry.block[axis] = evaluate(variant.launch.block[axis]);
    }
    for (auto [expr, width] :
         llvm::zip_equal(variant.launch.extraArguments, variant.extraWidths))
      arguments.emplace_back(llvm::SignExtend64(evaluate(expr), width));
    return index;
  }
  return std::nullopt;
}
