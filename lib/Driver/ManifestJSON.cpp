//===- ManifestJSON.cpp - Prints a manifest -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Driver/Manifest.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::gpusafe;
namespace json = llvm::json;

static constexpr int manifestVersion = 1;

/// A symbol may hold any bytes, and JSON only UTF-8.
static json::Value encodeManifestName(StringRef name) {
  return json::isUTF8(name) ? name.str() : json::fixUTF8(name);
}

static json::Value encodeStaticValue(int64_t value) {
  return ShapedType::isDynamic(value) ? json::Value(nullptr) : value;
}

static json::Array encodeLaunchExprs(ArrayRef<LaunchExpr> exprs) {
  return json::Array(llvm::map_range(exprs, std::mem_fn(&LaunchExpr::toJSON)));
}

static void printMemRefFields(json::OStream &out, MemRefType type,
                              unsigned elementBytes, unsigned indexWidth,
                              bool isBarePointer) {
  auto [strides, offset] = type.getStridesAndOffset();
  out.attribute("kind", "memref");
  out.attribute("element_type", llvm::to_string(type.getElementType()));
  out.attribute("element_bytes", elementBytes);
  out.attribute("shape", json::Array(llvm::map_range(type.getShape(),
                                                     encodeStaticValue)));
  out.attribute("strides",
                json::Array(llvm::map_range(strides, encodeStaticValue)));
  out.attribute("offset", encodeStaticValue(offset));
  out.attribute("identity_layout", type.getLayout().isIdentity());
  out.attribute("convention", isBarePointer ? "bare" : "descriptor");
  out.attribute("index_bytes", indexWidth / 8);
}

static void printParameterFields(json::OStream &out,
                                 const Manifest::Parameter &parameter,
                                 unsigned indexWidth, bool usesBarePointers) {
  Type type = parameter.type;
  out.attribute("name", encodeManifestName(parameter.name));
  if (isa<MemRefType>(type))
    out.attribute("written", parameter.isWritten);
  if (auto memref = dyn_cast<MemRefType>(type); memref && memref.isStrided())
    if (auto bytes = getElementStrideBytes(memref.getElementType(), indexWidth))
      return printMemRefFields(out, memref, *bytes, indexWidth,
                               usesBarePointers);
  if (isa<LLVM::LLVMPointerType>(type))
    return out.attribute("kind", "pointer");
  out.attribute("kind", type.isIntOrIndexOrFloat() ? "scalar" : "opaque");
  out.attribute("type", encodeManifestName(llvm::to_string(type)));
  out.attribute("bytes", parameter.byteCount);
}

static void printVariantFields(json::OStream &out,
                               const Manifest::Variant &variant) {
  out.attribute("name", encodeManifestName(variant.name));
  out.attribute("conditions", encodeLaunchExprs(variant.launch.conditions));
  out.attribute("grid", encodeLaunchExprs(variant.launch.grid));
  out.attribute("block", encodeLaunchExprs(variant.launch.block));
  json::Array extraArguments;
  for (auto [expr, width] :
       llvm::zip_equal(variant.launch.extraArguments, variant.extraWidths))
    extraArguments.push_back(json::Object{{"type", "i" + std::to_string(width)},
                                          {"value", expr.toJSON()}});
  out.attribute("extra_arguments", std::move(extraArguments));
}

static void printKernelFields(json::OStream &out,
                              const Manifest::Kernel &kernel,
                              bool usesBarePointers) {
  const std::optional<Dimensions> &block = kernel.launch.block;
  out.attribute("name", encodeManifestName(kernel.name));
  out.attribute("block_size",
                block ? json::Value(json::Array(*block)) : nullptr);
  out.attribute("grid_size", kernel.grid.empty()
                                 ? nullptr
                                 : json::Value(json::Array(kernel.grid)));
  out.attribute("max_threads", kernel.launch.getThreadCount());
  out.attribute("workgroup_bytes", kernel.workgroupBytes);
  out.attribute("dynamic_workgroup_memory", kernel.hasDynamicWorkgroupMemory);
  out.attributeArray("parameters", [&] {
    for (const Manifest::Parameter &parameter : kernel.parameters)
      out.object([&] {
        printParameterFields(out, parameter, kernel.indexWidth,
                             usesBarePointers);
      });
  });
  out.attributeArray("variants", [&] {
    for (const Manifest::Variant &variant : kernel.variants)
      out.object([&] { printVariantFields(out, variant); });
  });
}

std::string Manifest::printJSON() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream);
  out.object([&] {
    out.attribute("version", manifestVersion);
    out.attribute("target", target);
    out.attributeArray("kernels", [&] {
      for (const Kernel &kernel : kernels)
        out.object([&] { printKernelFields(out, kernel, usesBarePointers); });
    });
  });
  return text + '\n';
}
