//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The format is described in NumPy's `numpy.lib.format`: a magic string, a
// version, and a header that is a Python dictionary, then the elements.

#include "GpuSafe/Interpreter/Npy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::gpusafe;
using interpreter::Array;
using interpreter::ElementType;
using llvm::createStringError;

static constexpr StringLiteral npyMagic = "\x93NUMPY";

/// Returns the first group of `pattern` in the value of `key` in `header`.
static std::optional<StringRef>
findNpyHeaderValue(StringRef header, StringRef key, StringRef pattern) {
  SmallVector<StringRef> groups;
  if (!llvm::Regex(("['\"]" + key + "['\"] *: *" + pattern).str())
           .match(header, &groups))
    return std::nullopt;
  return groups[1];
}

llvm::Expected<ElementType> gpusafe::parseNpyType(StringRef text) {
  StringRef rest = text.ltrim("<>|=");
  char kind = rest.empty() ? ' ' : rest.front();
  if (kind == 'O')
    return createStringError("it holds Python objects, as a ragged list does; "
                             "save an array of numbers");
  if (kind == 'U' || kind == 'S')
    return createStringError("it holds strings; save an array of numbers");
  unsigned elementBytes = 0;
  if (!StringRef("biufcV").contains(kind) ||
      rest.drop_front().getAsInteger(10, elementBytes) || !elementBytes ||
      (kind != 'V' && (!llvm::isPowerOf2_32(elementBytes) ||
                       elementBytes > (kind == 'c' ? 16 : 8))))
    return createStringError("its element type, '" + text +
                             "', is not supported");
  return ElementType{ElementType::Kind(kind), elementBytes};
}

/// Returns the bytes of `array`, which is column-major, in row-major order.
static std::vector<uint8_t> transposeToRowMajor(const Array &array) {
  std::vector<uint8_t> data(array.data.size());
  SmallVector<size_t> strides;
  size_t stride = array.type.bytes;
  for (int64_t size : array.shape) {
    strides.push_back(stride);
    stride *= size;
  }
  for (size_t offset = 0; offset < data.size(); offset += array.type.bytes) {
    size_t sourceOffset = 0, linearIndex = offset / array.type.bytes;
    for (size_t axis : llvm::reverse(llvm::seq(strides.size()))) {
      sourceOffset += linearIndex % array.shape[axis] * strides[axis];
      linearIndex /= array.shape[axis];
    }
    std::copy_n(&array.data[sourceOffset], array.type.bytes, &data[offset]);
  }
  return data;
}

llvm::Expected<Array> gpusafe::parseNpy(StringRef bytes) {
  if (bytes.empty())
    return createStringError("it is empty");
  if (bytes.starts_with("PK"))
    return createStringError("it is a .npz archive; save each array with "
                             "numpy.save, not numpy.savez");
  if (!bytes.consume_front(npyMagic))
    return createStringError("it is not a .npy file; write it with numpy.save");
  auto createTruncatedError = [] {
    return createStringError("its header is truncated");
  };
  if (bytes.size() < 6)
    return createTruncatedError();
  unsigned version = uint8_t(bytes[0]);
  if (version < 1 || version > 3)
    return createStringError("it has version " + Twine(version) +
                             " of the format, and only 1 to 3 are known");
  size_t headerBytes = version == 1
                           ? llvm::support::endian::read16le(bytes.data() + 2)
                           : llvm::support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(version == 1 ? 4 : 6);
  if (headerBytes > bytes.size())
    return createTruncatedError();
  StringRef header = bytes.take_front(headerBytes);
  bytes = bytes.drop_front(headerBytes);

  if (findNpyHeaderValue(header, "descr", R"((\[))"))
    return createStringError("it holds records; save their bytes, with "
                             "array.view(numpy.uint8)");
  auto type = findNpyHeaderValue(header, "descr", R"(['"]([^'"]*)['"])");
  auto order = findNpyHeaderValue(header, "fortran_order", "(True|False)");
  auto shape = findNpyHeaderValue(header, "shape", R"(\(([^)]*)\))");
  auto createMalformedError = [] {
    return createStringError("its header is malformed");
  };
  if (!type || !order || !shape)
    return createMalformedError();
  Array array;
  if (llvm::Error error = parseNpyType(*type).moveInto(array.type))
    return error;
  uint64_t dataBytes = array.type.bytes;
  SmallVector<StringRef> extents;
  llvm::SplitString(*shape, extents, ", L");
  for (StringRef text : extents) {
    int64_t &extent = array.shape.emplace_back();
    if (text.getAsInteger(10, extent) || extent < 0)
      return createMalformedError();
    dataBytes = llvm::SaturatingMultiply<uint64_t>(dataBytes, extent);
  }
  if (dataBytes != bytes.size())
    return createStringError("its header declares " + array.formatType() +
                             ", of " + Twine(dataBytes) + " bytes, but " +
                             Twine(bytes.size()) + " follow");

  array.data.assign(bytes.bytes_begin(), bytes.bytes_end());
  if (type->starts_with(">") && array.type.kind != ElementType::Raw) {
    size_t scalarBytes = std::max(
        array.type.bytes / (array.type.kind == ElementType::Complex ? 2 : 1),
        1U);
    for (auto scalar = array.data.begin(); scalar != array.data.end();
         scalar += scalarBytes)
      std::reverse(scalar, scalar + scalarBytes);
  }
  if (*order == "True")
    array.data = transposeToRowMajor(array);
  return array;
}

std::string gpusafe::printNpy(const Array &array) {
  bool hasByteOrder =
      array.type.bytes > 1 && array.type.kind != ElementType::Raw;
  std::string header = std::string("{'descr': '") + (hasByteOrder ? '<' : '|') +
                       char(array.type.kind) +
                       std::to_string(array.type.bytes) +
                       "', 'fortran_order': False, 'shape': (";
  for (int64_t size : array.shape)
    header += std::to_string(size) + ",";
  header += ")}";
  // The elements start at a multiple of 64 bytes.
  size_t headerOffset = npyMagic.size() + 4;
  header.resize(
      llvm::alignTo(headerOffset + header.size() + 1, 64) - headerOffset, ' ');
  header.back() = '\n';
  std::string bytes = npyMagic.str() + std::string{1, 0, char(header.size()),
                                                   char(header.size() >> 8)};
  bytes += header;
  bytes.append(array.data.begin(), array.data.end());
  return bytes;
}
