//===- Printing.cpp - Lowers vector.print in device code ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream calls a host library, which device code cannot link. This prints the
// same text:
//
//   vector.print %v : vector<2xi32>
//
// becomes
//
//   gpu.printf "( %lld, %lld )\n", %first, %second : i64, i64

#include "VectorRewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// CUDA's printf takes no more arguments after the format.
static constexpr size_t maxDevicePrintArguments = 32;

namespace {
/// Collects text and values, and emits them with few gpu.printf ops.
class DevicePrinter {
public:
  explicit DevicePrinter(ImplicitLocOpBuilder &builder) : builder(builder) {}

  void appendText(StringRef text) {
    for (char character : text)
      format.append(character == '%' ? 2 : 1, character);
  }
  /// Appends the part of `value` at `position`, with parentheses around each
  /// of its dimensions.
  void appendVector(Value value, SmallVector<int64_t> position = {});
  void appendScalar(Value value);
  void flush();

private:
  ImplicitLocOpBuilder &builder;
  std::string format;
  SmallVector<Value> arguments;
};
} // namespace

void DevicePrinter::appendVector(Value value, SmallVector<int64_t> position) {
  auto type = cast<VectorType>(value.getType());
  if (std::ssize(position) == type.getRank())
    return appendScalar(vector::ExtractOp::create(builder, value, position));
  int64_t size = type.getDimSize(position.size());
  appendText("( ");
  for (position.push_back(0); position.back() < size; ++position.back()) {
    if (position.back() != 0)
      appendText(", ");
    appendVector(value, position);
  }
  appendText(" )");
}

void DevicePrinter::appendScalar(Value value) {
  if (arguments.size() == maxDevicePrintArguments)
    flush();
  Type type = value.getType();
  Type wordType = builder.getI64Type();
  if (isa<FloatType>(type)) {
    if (!type.isF64())
      value = arith::ExtFOp::create(builder, builder.getF64Type(), value);
    format += "%g";
  } else if (type.isIndex()) {
    value = arith::IndexCastUIOp::create(builder, wordType, value);
    format += "%llu";
  } else {
    unsigned width = type.getIntOrFloatBitWidth();
    bool isUnsigned = type.isUnsignedInteger() || width == 1;
    if (!type.isSignlessInteger())
      value = UnrealizedConversionCastOp::create(
                  builder, builder.getIntegerType(width), value)
                  .getResult(0);
    if (width < 64 && isUnsigned)
      value = arith::ExtUIOp::create(builder, wordType, value);
    else if (width < 64)
      value = arith::ExtSIOp::create(builder, wordType, value);
    format += isUnsigned ? "%llu" : "%lld";
  }
  arguments.push_back(value);
}

void DevicePrinter::flush() {
  if (!format.empty())
    gpu::PrintfOp::create(builder, format, arguments);
  format.clear();
  arguments.clear();
}

static StringRef getPunctuationText(vector::PrintPunctuation punctuation) {
  switch (punctuation) {
  case vector::PrintPunctuation::NoPunctuation:
    return "";
  case vector::PrintPunctuation::NewLine:
    return "\n";
  case vector::PrintPunctuation::Comma:
    return ", ";
  case vector::PrintPunctuation::Open:
    return "( ";
  case vector::PrintPunctuation::Close:
    return " )";
  }
  llvm_unreachable("unknown punctuation");
}

LogicalResult gpusafe::lowerDevicePrint(vector::PrintOp op,
                                        RewriterBase &rewriter) {
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  DevicePrinter printer(builder);
  if (Value source = op.getSource()) {
    auto type = dyn_cast<VectorType>(source.getType());
    Type elementType = getElementTypeOrSelf(source);
    bool fitsWord =
        elementType.isIndex() || (elementType.isIntOrFloat() &&
                                  elementType.getIntOrFloatBitWidth() <= 64);
    if (!fitsWord || (type && type.isScalable()))
      return op.emitOpError("cannot print a value of type ")
             << source.getType() << " in device code";
    if (!type)
      printer.appendScalar(source);
    else if (type.getRank() != 0)
      printer.appendVector(source);
    else
      printer.appendVector(vector::BroadcastOp::create(
          builder, VectorType::get(1, elementType), source));
  }
  if (std::optional<StringRef> text = op.getStringLiteral())
    printer.appendText(*text);
  else
    printer.appendText(getPunctuationText(op.getPunctuation()));
  printer.flush();
  rewriter.eraseOp(op);
  return success();
}
