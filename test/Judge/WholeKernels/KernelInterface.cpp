//===- KernelInterface.cpp - The parameters and sizes of a kernel ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The host function takes each extent, each scalar, and for each buffer a flat
// array with its placement. It copies the array to a view of an allocation,
// launches the kernel on the views, and copies each view back:
//
//   %b0_base = arith.select %b0_overlaps, %common, %b0_own : memref<?xi8>
//   %b0 = memref.view %b0_base[%b0_shift][%n6] : memref<?xi8> to memref<?xf32>

#include "KernelInterface.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;
using llvm::formatv;

KernelInterface::KernelInterface(GeneratorState &state)
    : state(state), constantPercent(state.pickRandom({0, 0, 0, 30, 100})),
      stridedPercent(state.pickRandom({0, 0, 0, 0, 30, 100})) {
  block.fill(addConstantExtent(1));
  grid = block;
}

ExtentId
KernelInterface::addExtent(std::function<int64_t(ArrayRef<int64_t>)> compute) {
  extents.push_back({std::move(compute)});
  return extents.size() - 1;
}

ExtentId KernelInterface::addConstantExtent(int64_t value) {
  extents.push_back({[value](ArrayRef<int64_t>) { return value; }, value});
  return extents.size() - 1;
}

static int64_t generateSize(GeneratorState &state, int64_t minimum,
                            int64_t maximum) {
  int64_t size = state.getRandomBelow(maximum + 1);
  int64_t unit = state.pickRandom({4, 8, 16, 32, 128, 256, 1024});
  while (unit > maximum)
    unit /= 2;
  switch (state.pickWeightedIndex({8, 7, 3, 3, 2, 1})) {
  case 1:
    size = std::max(unit, size - size % unit);
    break;
  case 2:
    size += state.pickRandom({-1, 1}) - size % unit;
    break;
  case 3:
    size /= 8;
    break;
  case 4:
    size = state.getRandomBelow(4);
    break;
  case 5:
    size = maximum;
    break;
  default:
    break;
  }
  return std::clamp(size, minimum, maximum);
}

ExtentId KernelInterface::addRandomExtent(int64_t minimum, int64_t maximum) {
  assert(maximum >= std::max<int64_t>(minimum, 1) && "the range is empty");
  if (state.withProbability(constantPercent))
    return addConstantExtent(generateSize(state, 1, maximum));
  return addExtent([&state = state, minimum, maximum](ArrayRef<int64_t>) {
    return generateSize(state, minimum, maximum);
  });
}

ExtentId KernelInterface::addDerivedExtent(ExtentId lhs, ExtentId rhs,
                                           int64_t (*combine)(int64_t,
                                                              int64_t)) {
  if (getConstant(lhs) && getConstant(rhs))
    return addConstantExtent(combine(*getConstant(lhs), *getConstant(rhs)));
  return addExtent([=](ArrayRef<int64_t> values) {
    return combine(values[lhs], values[rhs]);
  });
}

static std::string getExtentName(ExtentId extent) {
  return "%n" + std::to_string(extent);
}

std::string KernelInterface::useExtent(ExtentId extent) {
  extents[extent].isUsed = true;
  return getExtentName(extent);
}

Buffer &KernelInterface::addBuffer(DataType element, const Shape &shape) {
  Buffer buffer = {"%b" + std::to_string(buffers.size()), element, shape};
  if (!shape.empty() && state.withProbability(stridedPercent))
    buffer.layout = state.pickRandom(
        {Buffer::PaddedRows, Buffer::PaddedRows, Buffer::Strided});
  return buffers.emplace_back(std::move(buffer));
}

/// Returns whether the stride of `dimension` is an operand of the view.
static bool hasDynamicStride(const Buffer &buffer, size_t dimension) {
  return buffer.layout == Buffer::Strided ||
         dimension + 1 < buffer.shape.size();
}

std::string KernelInterface::formatType(const Buffer &buffer) const {
  std::string text = "memref<";
  SmallVector<StringRef> strides;
  for (auto [dimension, extent] : llvm::enumerate(buffer.shape)) {
    std::optional<int64_t> size = getConstant(extent);
    text += (size ? std::to_string(*size) : "?") + "x";
    strides.push_back(hasDynamicStride(buffer, dimension) ? "?" : "1");
  }
  text += buffer.element.getName();
  if (buffer.layout != Buffer::Identity)
    text += ", strided<[" + llvm::join(strides, ", ") + "], offset: ?>";
  return text + ">";
}

std::string
KernelInterface::addScalar(std::string type,
                           std::vector<interpreter::Argument> values) {
  std::string name = "%s" + std::to_string(scalars.size());
  scalars.push_back({name, std::move(type), std::move(values)});
  return name;
}

/// Returns the ops that define `extent` in the kernel, from a buffer or from a
/// new parameter.
std::string KernelInterface::defineExtent(ExtentId extent) {
  std::string name = getExtentName(extent);
  if (std::optional<int64_t> value = getConstant(extent))
    return formatv("{0} = arith.constant {1} : index\n", name, *value);
  for (const Buffer &buffer : buffers) {
    const ExtentId *position = llvm::find(buffer.shape, extent);
    if (position != buffer.shape.end() && state.withProbability(60))
      return formatv("{0}_axis = arith.constant {1} : index\n"
                     "{0} = memref.dim {2}, {0}_axis : {3}\n",
                     name, position - buffer.shape.begin(), buffer.name,
                     formatType(buffer));
  }
  if (state.withProbability(50)) {
    scalars.push_back({name, "index", {}, extent});
    return "";
  }
  scalars.push_back({name + "_i32", "i32", {}, extent});
  return formatv("{0} = arith.index_cast {0}_i32 : i32 to index\n", name);
}

std::string KernelInterface::formatSizeAttributes() {
  SmallVector<std::string> attributes;
  auto declare = [&](StringRef name, const std::array<ExtentId, 3> &sizes) {
    if (llvm::all_of(sizes,
                     [&](ExtentId size) { return getConstant(size) > 0; }))
      attributes.push_back(formatv(
          "{0} = array<i32: {1}, {2}, {3}>", name, *getConstant(sizes[0]),
          *getConstant(sizes[1]), *getConstant(sizes[2])));
  };
  if (declaresBlockSize)
    declare("known_block_size", block);
  if (state.withProbability(40))
    declare("known_grid_size", grid);
  return "attributes {" + llvm::join(attributes, ", ") + "}";
}

/// Returns the host's ops that create `buffer`, and appends the parameters that
/// they use to `parameters`.
std::string KernelInterface::formatHostView(
    const Buffer &buffer, SmallVectorImpl<std::string> &parameters) const {
  const std::string &name = buffer.name;
  std::string flatType = "memref<?x" + buffer.element.getName() + ">";
  parameters.append({name + "_data: " + flatType, name + "_overlaps: i1",
                     name + "_shift: index", name + "_end: index"});
  std::string text = formatv(
      "{0}_length = memref.dim {0}_data, %c0 : {1}\n"
      "{0}_own = memref.alloc({0}_end) : memref<?xi8>\n"
      "{0}_base = arith.select {0}_overlaps, %common, {0}_own : memref<?xi8>\n"
      "{0}_flat = memref.view {0}_base[{0}_shift][{0}_length] : memref<?xi8> "
      "to {1}\n"
      "memref.copy {0}_data, {0}_flat : {1} to {1}\n",
      name, flatType);
  SmallVector<std::string> sizes, dynamicSizes, strides;
  for (auto [dimension, extent] : llvm::enumerate(buffer.shape)) {
    std::optional<int64_t> size = getConstant(extent);
    sizes.push_back(size ? std::to_string(*size) : getExtentName(extent));
    if (!size)
      dynamicSizes.push_back(sizes.back());
    strides.push_back(formatv("{0}_stride{1}", name, dimension));
  }
  if (buffer.layout == Buffer::Identity)
    return formatv("{0}{1} = memref.view {1}_base[{1}_shift][{2}] : "
                   "memref<?xi8> to {3}\n",
                   text, name, llvm::join(dynamicSizes, ", "),
                   formatType(buffer));
  parameters.push_back(name + "_offset: index");
  for (const std::string &stride : strides)
    parameters.push_back(stride + ": index");
  if (!hasDynamicStride(buffer, strides.size() - 1))
    strides.back() = "1";
  return formatv("{0}{1} = memref.reinterpret_cast {1}_flat to offset: "
                 "[{1}_offset], sizes: [{2}], strides: [{3}] : {4} to {5}\n",
                 text, name, llvm::join(sizes, ", "), llvm::join(strides, ", "),
                 flatType, formatType(buffer));
}

std::string KernelInterface::formatHostFunction() const {
  SmallVector<std::string> parameters, operands;
  std::string prologue = "%c0 = arith.constant 0 : index\n"
                         "%common = memref.alloc(%common_size) : "
                         "memref<?xi8>\n";
  std::string views, epilogue;
  for (const Buffer &buffer : buffers) {
    views += formatHostView(buffer, parameters);
    operands.push_back(buffer.name + " : " + formatType(buffer));
    epilogue += formatv("memref.copy {0}_flat, {0}_data : memref<?x{1}> to "
                        "memref<?x{1}>\n",
                        buffer.name, buffer.element.getName());
  }
  parameters.push_back("%common_size: index");
  for (auto [index, extent] : llvm::enumerate(extents)) {
    if (!extent.constant)
      parameters.push_back(getExtentName(index) + ": index");
    else if (llvm::is_contained(grid, index) ||
             llvm::is_contained(block, index))
      prologue += formatv("{0} = arith.constant {1} : index\n",
                          getExtentName(index), *extent.constant);
  }
  for (auto [index, scalar] : llvm::enumerate(scalars)) {
    std::string name = "%scalar" + std::to_string(index);
    parameters.push_back(name + ": " + scalar.type);
    operands.push_back(name + " : " + scalar.type);
  }
  auto formatSizes = [](ArrayRef<ExtentId> sizes) {
    return llvm::join(llvm::map_to_vector(sizes, getExtentName), ", ");
  };
  return formatv(
      "func.func @main({0}) {{\n{1}{2}gpu.launch_func @kernels::@{3} "
      "blocks in ({4}) threads in ({5}) args({6})\n{7}return\n}\n",
      llvm::join(parameters, ", "), prologue, views, wholeKernelName,
      formatSizes(grid), formatSizes(block), llvm::join(operands, ", "),
      epilogue);
}

std::string KernelInterface::formatModule(StringRef body) {
  std::string definitions;
  for (auto [index, extent] : llvm::enumerate(extents))
    if (extent.isUsed)
      definitions += defineExtent(index);
  SmallVector<std::string> parameters;
  for (const Buffer &buffer : buffers)
    parameters.push_back(buffer.name + ": " + formatType(buffer));
  for (const Scalar &scalar : scalars)
    parameters.push_back(scalar.name + ": " + scalar.type);
  std::string attributes = formatSizeAttributes();
  return formatv("module attributes {{gpu.container_module} {{\n"
                 "gpu.module @kernels {{\n{0}gpu.func @{1}({2}) workgroup({3}) "
                 "kernel {4} {{\n{5}{6}gpu.return\n}\n}\n{7}}\n",
                 state.declarations, wholeKernelName,
                 llvm::join(parameters, ", "), llvm::join(attributions, ", "),
                 attributes, definitions, body, formatHostFunction());
}
