//===- AliasAnalysis.h - Underlying objects and aliasing ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An *address* is a memref or an LLVM pointer. Its *underlying object* is the
// argument, allocation or global from which views derive it. Two addresses do
// not alias if their memory spaces differ or their objects are distinct.
//
//   gpu.func @k(%a: memref<8xf32> {llvm.noalias}, %b: memref<8xf32>) kernel {
//     %v = memref.subview %a[4] [4] [1] : ...
//
// The underlying object of `%v` is `%a`, which is distinct from `%b`.
//
// MLIR's LocalAliasAnalysis has no notion of memory spaces, attributions or
// `llvm.noalias`, and takes a reinterpret_cast to stay within its source.

#ifndef GPUSAFE_ANALYSIS_MEMORY_ALIASANALYSIS_H
#define GPUSAFE_ANALYSIS_MEMORY_ALIASANALYSIS_H

#include "GpuSafe/Analysis/Symbolic/LinearExpr.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

namespace mlir::gpusafe {

class DeviceCallGraph;

/// Selects the ops that count as views of their source address.
enum class ViewKind {
  /// Views of a ranked memref that keep its memory space and stay within its
  /// bounds. memref.reinterpret_cast may reach outside its source.
  InBounds,
  /// llvm.getelementptr and llvm.addrspacecast.
  PointerArithmetic,
  /// Every op with ViewLikeOpInterface.
  Any,
};

/// Returns whether `type` is a memref or an LLVM pointer.
bool isAddressType(Type type);

/// Returns the address of which `address` is a view of `kind`, or null.
Value getViewSource(Value address, ViewKind kind);

/// Returns `address` and its transitive view sources, up to `maxSteps` of them.
/// The limit is required because unreachable code may contain a cycle of views.
SmallVector<Value> getViewChain(Value address, ViewKind kind,
                                unsigned maxSteps);

/// Returns `memref` without its views of the kind `InBounds`.
Value getUnderlyingMemRef(Value memref);

/// Returns whether `predicate` holds for every use of `address` and of its
/// transitive views of `kind`, other than the uses by those views.
bool allTransitiveUses(Value address, ViewKind kind,
                       function_ref<bool(OpOperand &)> predicate);

/// Returns whether `value` is an argument of a function, and has the argument
/// attribute `name`.
bool hasArgumentAttribute(Value value, StringRef name);

/// Returns whether `value` is an argument of a kernel. An attribution is not.
bool isKernelArgument(Value value);

/// Returns whether the underlying objects `lhs` and `rhs` share no byte during
/// one call of the function that uses them.
bool areDistinctObjects(Value lhs, Value rhs);

/// Writes `index` as a constant plus at most one value, whose coefficient is 1,
/// modulo 2^64. It looks through additions and subtractions of constants.
LinearExpr<Value, uint64_t> decomposeIndex(Value index);

/// Returns the number of bytes that `gep` adds to its base, over its signed
/// dynamic indices. Fails for an unsized element type or a vector of indices.
std::optional<LinearExpr<Value>> getByteOffset(LLVM::GEPOp gep,
                                               const DataLayout &layout);

/// The memory that an address points into.
struct MemoryLocation {
  enum Space { Unknown, Private, Workgroup, Global, Constant };

  /// Returns the space with the LLVM address space number `addressSpace`.
  static Space getSpace(int64_t addressSpace);
  /// Returns the space that the address type `type` declares.
  static Space getSpace(Type type);

  void print(llvm::raw_ostream &os) const;

  Space space = Unknown;
  /// The underlying object, or the last view that the search reached.
  Value base = nullptr;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const MemoryLocation &location) {
  location.print(os);
  return os;
}

/// Returns whether `type` is an address in workgroup memory.
inline bool isInWorkgroupMemory(Type type) {
  return MemoryLocation::getSpace(type) == MemoryLocation::Workgroup;
}

/// Answers the alias queries that need symbols, and that must hold between the
/// accesses of different threads.
class DeviceAliasAnalysis {
public:
  explicit DeviceAliasAnalysis(DeviceCallGraph &callGraph)
      : callGraph(callGraph) {}

  /// Returns the underlying object of `address`, and its memory space.
  MemoryLocation getLocation(Value address);
  /// Returns whether an access to `lhs` and an access to `rhs`, by any two
  /// threads, may overlap.
  bool mayAlias(const MemoryLocation &lhs, const MemoryLocation &rhs);
  /// Returns a key that is equal for two locations in one space if `mayAlias`
  /// cannot distinguish them.
  const void *getAliasClass(const MemoryLocation &location);

private:
  MemoryLocation::Space getDeclaredSpace(Value address);
  MemoryLocation::Space getSpaceOfObject(const MemoryLocation &location);
  Operation *getNonExternalGlobal(Value base);

  DeviceCallGraph &callGraph;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_MEMORY_ALIASANALYSIS_H
