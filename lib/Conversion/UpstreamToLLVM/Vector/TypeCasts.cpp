//===- TypeCasts.cpp - Accesses through vector.type_cast ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM pads each row of a vector to a power of two, packs its i1 and i4
// elements, and aligns it to its size. A memref of scalars does none of that,
// so an access through the cast becomes an access of the source:
//
//   %cast = vector.type_cast %m : memref<2x3xf32> to memref<vector<2x3xf32>>
//   %v = memref.load %cast[] : memref<vector<2x3xf32>>
//
// becomes
//
//   %v = vector.load %m[%c0, %c0] : memref<2x3xf32>, vector<2x3xf32>

#include "MemorySlice.h"
#include "VectorLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Whether the elements of `type`, or theirs if they are vectors, lie as those
/// of a memref of scalars do.
static bool hasScalarLayout(MemRefType type) {
  auto vectorType = dyn_cast<VectorType>(type.getElementType());
  if (!vectorType || vectorType.getRank() == 0)
    return true;
  return !isPackedInVectors(vectorType.getElementType()) &&
         llvm::isPowerOf2_64(vectorType.getShape().back());
}

static bool hasRows(MemRefType type) {
  auto vectorType = dyn_cast<VectorType>(type.getElementType());
  return vectorType && vectorType.getRank() != 0;
}

/// Replaces each load and store of one element of the result of `op`, whose
/// source holds scalars, with one of that source.
static void redirectAccesses(vector::TypeCastOp op) {
  auto type = cast<VectorType>(op.getType().getElementType());
  Value source = op.getMemref();
  for (Operation *user : llvm::make_early_inc_range(op->getUsers())) {
    ImplicitLocOpBuilder builder(user->getLoc(), user);
    auto createIndices = [&](ValueRange outerIndices) {
      SmallVector<Value> indices = outerIndices;
      indices.append(type.getRank(),
                     arith::ConstantIndexOp::create(builder, 0));
      return indices;
    };
    TypeSwitch<Operation *>(user)
        .Case<memref::LoadOp, vector::LoadOp>([&](auto load) {
          Value loaded = vector::LoadOp::create(
              builder, type, source, createIndices(load.getIndices()),
              load.getNontemporal());
          load.getResult().replaceAllUsesWith(loaded);
          load.erase();
        })
        .Case<memref::StoreOp, vector::StoreOp>([&](auto store) {
          if (store->getOperand(0) == op.getResult())
            return;
          vector::StoreOp::create(builder, store->getOperand(0), source,
                                  createIndices(store.getIndices()),
                                  store.getNontemporal());
          store.erase();
        })
        .Case([&](memref::DeallocOp dealloc) {
          dealloc.getMemrefMutable().assign(source);
        });
  }
}

// WORKAROUND(vector-type-cast-layout, unreported): An access through a
// type_cast takes the source to have the padding and alignment of a vector.
static LogicalResult lowerTypeCast(vector::TypeCastOp op) {
  MemRefType sourceType = op.getMemRefType();
  MemRefType resultType = op.getType();
  if (!isa<VectorType>(sourceType.getElementType()) && hasRows(resultType))
    redirectAccesses(op);
  if (op->use_empty()) {
    op.erase();
    return success();
  }
  if ((hasRows(sourceType) && hasRows(resultType)) ||
      (hasScalarLayout(sourceType) && hasScalarLayout(resultType)))
    return success();
  InFlightDiagnostic error = op.emitOpError("cannot be lowered: ")
                             << sourceType << " and " << resultType
                             << " have different layouts in memory";
  error.attachNote(op->getUsers().begin()->getLoc())
      << "this use cannot be rewritten to access the source of the cast";
  return error;
}

LogicalResult gpusafe::lowerVectorTypeCasts(Operation *module) {
  SmallVector<vector::TypeCastOp> casts;
  module->walk([&](vector::TypeCastOp op) { casts.push_back(op); });
  return success(llvm::all_of(casts, [](vector::TypeCastOp op) {
    return succeeded(lowerTypeCast(op));
  }));
}
