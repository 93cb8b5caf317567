//===- TensorMap.cpp - The descriptors of tensor copies -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Verifies tensor maps, and builds them from the parameters of an argument. The
// parameters list dimensions as NumPy does, outermost first:
//
//   box=64x32,swizzle=64,fill=nan

#include "TensorMap.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

ArrayRef<TensorElementType> TensorElementType::getAll() {
  static constexpr TensorElementType types[] = {
      {"u8", 1},   {"u16", 2},  {"u32", 4},     {"s32", 4},     {"u64", 8},
      {"s64", 8},  {"f16", 2},  {"f32", 4},     {"f32.ftz", 4}, {"f64", 8},
      {"bf16", 2}, {"tf32", 4}, {"tf32.ftz", 4}};
  return types;
}

std::optional<uint8_t> TensorElementType::find(StringRef name) {
  for (auto [number, type] : llvm::enumerate(getAll()))
    if (type.name == name)
      return number;
  return std::nullopt;
}

static llvm::Error createTensorMapError(const Twine &message) {
  return llvm::createStringError(message);
}

/// Checks that `value`, which `name` describes, is from `low` to `high`.
static llvm::Error checkTensorMapRange(const Twine &name, int64_t value,
                                       int64_t low, int64_t high) {
  if (low <= value && value <= high)
    return llvm::Error::success();
  return createTensorMapError(name + " is " + Twine(value) + "; expected " +
                              Twine(low) + " to " + Twine(high));
}

static llvm::Error verifyTensorDimension(const TensorMap &map, unsigned i) {
  std::string suffix =
      i ? llvm::formatv(" of dimension {0} from the innermost", i).str()
        : " of the innermost dimension";
  if (llvm::Error error =
          checkTensorMapRange("the size" + suffix, map.sizes[i], 1, UINT32_MAX))
    return error;
  if (i && (map.strides[i - 1] % 16 || map.strides[i - 1] >> 40))
    return createTensorMapError("the stride" + suffix + " is " +
                                Twine(map.strides[i - 1]) +
                                " bytes; expected a multiple of 16 below 2^40");
  if (llvm::Error error = checkTensorMapRange("the element stride" + suffix,
                                              map.elementStrides[i], 1, 8))
    return error;
  if (!map.isIm2col)
    return checkTensorMapRange("the box size" + suffix, map.box[i], 1, 256);
  if (i < 2) {
    if (llvm::Error error = checkTensorMapRange(i ? "the number of pixels"
                                                  : "the number of channels",
                                                map.box[i], 1, i ? 1024 : 256))
      return error;
  }
  if (i == 0 || i + 1 == map.getRank())
    return llvm::Error::success();
  // The corners of all the dimensions share 16 bits.
  unsigned bits = 16 / (map.getRank() - 2);
  int64_t lower = map.lowerCorner[i - 1], upper = map.upperCorner[i - 1];
  for (int64_t corner : {lower, upper})
    if (llvm::Error error =
            checkTensorMapRange("a corner" + suffix, corner,
                                llvm::minIntN(bits), llvm::maxIntN(bits)))
      return error;
  if (lower >= map.sizes[i] + upper)
    return createTensorMapError("the bounding box" + suffix + " is empty");
  return llvm::Error::success();
}

llvm::Error TensorMap::verify() const {
  if (llvm::Error error =
          checkTensorMapRange("the rank", getRank(), isIm2col ? 3 : 1, maxRank))
    return error;
  if (elementType >= TensorElementType::getAll().size() || interleave ||
      swizzle > 3 || swizzleAtomicity == 2 || swizzleAtomicity > 3 ||
      (swizzleAtomicity && swizzle != 3))
    return createTensorMapError(
        llvm::formatv("the interpreter does not support element type {0} with "
                      "interleave {1}, swizzle {2} and atomicity {3}",
                      +elementType, +interleave, +swizzle, +swizzleAtomicity));
  if (address % 16)
    return createTensorMapError("the tensor's address is " +
                                Twine(address % 16) +
                                " modulo 16; expected 16-byte alignment");
  for (unsigned i = 0; i < getRank(); ++i)
    if (llvm::Error error = verifyTensorDimension(*this, i))
      return error;
  unsigned rowBytes = box[0] * getElementType().bytes;
  if (rowBytes % 16)
    return createTensorMapError("a row of the box has " + Twine(rowBytes) +
                                " bytes; expected a multiple of 16");
  if (swizzle && rowBytes > getSwizzleBytes())
    return createTensorMapError("a row of the box has " + Twine(rowBytes) +
                                " bytes, more than the swizzle span of " +
                                Twine(getSwizzleBytes()));
  if (fillsWithNaN && !getElementType().isFloat())
    return createTensorMapError("the NaN fill requires a float type, not " +
                                getElementType().name);
  return llvm::Error::success();
}

namespace {
/// The `key=value` pairs of an argument. Only the first error is kept.
class TensorMapParameters {
public:
  explicit TensorMapParameters(StringRef text);

  bool contains(StringRef key) const { return values.contains(key); }
  StringRef getText(StringRef key, StringRef defaultValue) const {
    return contains(key) ? values.lookup(key) : defaultValue;
  }
  /// Parses the list `key`, if it is present, into `count` elements of `field`,
  /// innermost first.
  template <typename T>
  void readList(StringRef key, T *field, size_t count) {
    if (!contains(key))
      return;
    SmallVector<StringRef> items;
    values.lookup(key).split(items, 'x');
    bool isValid = items.size() == count;
    for (size_t i = 0; isValid && i < count; ++i)
      isValid = !items[count - 1 - i].getAsInteger(10, field[i]);
    if (!isValid)
      reportInvalid(key, count == 1 ? "a number"
                                    : std::to_string(count) +
                                          " numbers joined by 'x'");
  }
  void reportInvalid(StringRef key, const Twine &expected) {
    reportError("'" + key + "' is '" + values.lookup(key) + "'; expected " +
                expected);
  }
  void reportError(const Twine &message) {
    if (error.empty())
      error = message.str();
  }

  std::string error;

private:
  llvm::StringMap<StringRef> values;
};
} // namespace

TensorMapParameters::TensorMapParameters(StringRef text) {
  static constexpr StringRef keys[] = {
      "box",   "channels", "element_strides", "fill", "lower", "pixels",
      "shape", "strides",  "swizzle",         "type", "upper"};
  SmallVector<StringRef> pairs;
  text.split(pairs, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  for (StringRef pair : pairs) {
    auto [key, value] = pair.split('=');
    if (!llvm::is_contained(keys, key))
      reportError("the parameter '" + key + "' is unknown; expected one of " +
                  llvm::join(ArrayRef(keys), ", "));
    if (!values.try_emplace(key, value).second)
      reportError("the parameter '" + key + "' is given twice");
  }
}

/// Returns PTX's name for `type`. A copy does not interpret its elements, so
/// the types that a tensor map lacks become unsigned integers.
static std::string getDefaultElementTypeName(ElementType type) {
  const char *prefix = type.kind == ElementType::Float ? "f"
                       : type.kind == ElementType::Signed && type.bytes >= 4
                           ? "s"
                           : "u";
  return prefix + std::to_string(8 * type.bytes);
}

/// Sets the type, the sizes and the strides of `map`. They default to those of
/// `tensor`.
static void readTensorLayout(TensorMapParameters &parameters,
                             const Array &tensor, TensorMap &map) {
  std::string defaultName = getDefaultElementTypeName(tensor.type);
  StringRef name = parameters.getText("type", defaultName);
  std::optional<uint8_t> type = TensorElementType::find(name);
  if (!type || TensorElementType::getAll()[*type].bytes != tensor.type.bytes)
    return parameters.reportError("'" + name + "' is not a tensor map's " +
                                  Twine(tensor.type.bytes) +
                                  "-byte element type");
  map.elementType = *type;

  size_t rank = parameters.contains("shape")
                    ? parameters.getText("shape", "").count('x') + 1
                    : tensor.shape.size();
  if (llvm::Error error =
          checkTensorMapRange("the rank", rank, 1, TensorMap::maxRank))
    return parameters.reportError(llvm::toString(std::move(error)));
  map.rankMinusOne = rank - 1;
  bool hasArrayRank = rank == tensor.shape.size();
  for (size_t i = 0; hasArrayRank && i < rank; ++i)
    map.sizes[i] = tensor.shape[rank - 1 - i];
  parameters.readList("shape", map.sizes.data(), rank);

  // A smaller shape of the same rank selects a corner of the array.
  std::array<uint64_t, TensorMap::maxRank> strides = {1};
  for (size_t i = 1; i < rank; ++i)
    strides[i] = llvm::SaturatingMultiply<uint64_t>(
        strides[i - 1],
        hasArrayRank ? tensor.shape[rank - i] : map.sizes[i - 1]);
  parameters.readList("strides", strides.data(), rank);
  if (strides[0] != 1)
    parameters.reportInvalid("strides", "an innermost stride of 1");
  for (size_t i = 1; i < rank; ++i)
    map.strides[i - 1] =
        llvm::SaturatingMultiply<uint64_t>(strides[i], tensor.type.bytes);
}

static void readTensorBox(TensorMapParameters &parameters, TensorMap &map) {
  unsigned rank = map.getRank();
  map.isIm2col = !parameters.contains("box");
  if (map.isIm2col
          ? !parameters.contains("channels") || !parameters.contains("pixels")
          : parameters.contains("channels") || parameters.contains("pixels") ||
                parameters.contains("lower") || parameters.contains("upper"))
    parameters.reportError("expected either 'box', or im2col's 'channels' and "
                           "'pixels' with optional corners");
  parameters.readList("box", map.box.data(), rank);
  parameters.readList("channels", &map.box[0], 1);
  parameters.readList("pixels", &map.box[1], 1);
  if (rank > 2) {
    parameters.readList("lower", map.lowerCorner.data(), rank - 2);
    parameters.readList("upper", map.upperCorner.data(), rank - 2);
  }
  map.elementStrides.fill(1);
  parameters.readList("element_strides", map.elementStrides.data(), rank);

  static constexpr StringRef swizzles[] = {"0", "32", "64", "128"};
  const StringRef *swizzle =
      llvm::find(swizzles, parameters.getText("swizzle", "0"));
  if (swizzle == std::end(swizzles))
    parameters.reportInvalid("swizzle", "0, 32, 64 or 128");
  map.swizzle = swizzle - swizzles;
  StringRef fill = parameters.getText("fill", "zero");
  if (fill != "zero" && fill != "nan")
    parameters.reportInvalid("fill", "zero or nan");
  map.fillsWithNaN = fill == "nan";
}

llvm::Expected<Array> interpreter::encodeTensorMapArgument(const Array &tensor,
                                                           StringRef text,
                                                           uint64_t address) {
  TensorMapParameters parameters(text);
  TensorMap map;
  map.address = address;
  readTensorLayout(parameters, tensor, map);
  readTensorBox(parameters, map);
  if (parameters.error.empty())
    parameters.error = llvm::toString(map.verify());
  if (!parameters.error.empty())
    return createTensorMapError("invalid tensor map: " + parameters.error);
  return Array::fromElements(
      ArrayRef(reinterpret_cast<const uint8_t *>(&map), sizeof(map)));
}
