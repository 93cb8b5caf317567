//===- GpuSafeDialect.cpp - The dialect -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/IR/Reassociation.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

#include "GpuSafe/IR/GpuSafeDialect.cpp.inc"
#include "GpuSafe/IR/GpuSafeEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "GpuSafe/IR/GpuSafeAttrs.cpp.inc"

/// Parses an enum attribute that is written as a bare keyword.
template <typename AttrT>
static ParseResult parseKeyword(OpAsmParser &parser, AttrT &attr) {
  auto value = FieldParser<decltype(attr.getValue())>::parse(parser);
  if (succeeded(value))
    attr = AttrT::get(parser.getContext(), *value);
  return LogicalResult(value);
}

template <typename AttrT>
static void printKeyword(OpAsmPrinter &printer, Operation *, AttrT attr) {
  printer << ' ' << stringifyEnum(attr.getValue());
}

/// Parses the region `body`. A single block that yields nothing may omit its
/// terminator.
static ParseResult parseBody(OpAsmParser &parser, Region &body) {
  Location loc = parser.getEncodedSourceLoc(parser.getCurrentLocation());
  if (parser.parseRegion(body))
    return failure();
  if (body.empty())
    body.emplaceBlock();
  if (body.hasOneBlock() && !body.front().mightHaveTerminator()) {
    OpBuilder builder(parser.getContext());
    builder.setInsertionPointToEnd(&body.front());
    YieldOp::create(builder, loc, ValueRange());
  }
  return success();
}

static void printBody(OpAsmPrinter &printer, Operation *, Region &body) {
  Operation *last = &body.front().back();
  bool hasImplicitTerminator = body.hasOneBlock() && isa<YieldOp>(last) &&
                               !last->getNumOperands() &&
                               last->getAttrs().empty();
  printer.printRegion(body, /*printEntryBlockArgs=*/false,
                      !hasImplicitTerminator);
}

#define GET_OP_CLASSES
#include "GpuSafe/IR/GpuSafeOps.cpp.inc"

namespace {
/// Allows all inlining, because threads that are converged at a call are
/// converged in the inlined body.
struct GpuSafeInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

/// Versions the encoding of the dialect's ops and attributes in bytecode. A
/// file with no version has the encoding of version 1.
///
/// To change the encoding, increment `currentVersion`, upgrade older files in
/// `upgradeFromVersion`, and add files of the new version to test/IR/Inputs.
struct GpuSafeBytecodeInterface : BytecodeDialectInterface {
  explicit GpuSafeBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}
  static constexpr uint64_t currentVersion = 1;

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(currentVersion);
  }
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (version <= currentVersion)
      return std::make_unique<DialectVersion>();
    reader.emitError("the gpusafe dialect has version ")
        << version << " in this bytecode, but this GpuSafe reads versions up "
        << "to " << currentVersion << "; upgrade GpuSafe";
    return nullptr;
  }
};
} // namespace

void GpuSafeDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "GpuSafe/IR/GpuSafeOps.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "GpuSafe/IR/GpuSafeAttrs.cpp.inc"
      >();
  addInterfaces<GpuSafeInlinerInterface, GpuSafeBytecodeInterface>();
}

Operation *GpuSafeDialect::materializeConstant(OpBuilder &builder,
                                               Attribute value, Type type,
                                               Location loc) {
  if (auto poison = dyn_cast<ub::PoisonAttr>(value))
    return ub::PoisonOp::create(builder, loc, type, poison);
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult
GpuSafeDialect::verifyOperationAttribute(Operation *op,
                                         NamedAttribute attribute) {
  StringAttr name = attribute.getName();
  Attribute value = attribute.getValue();
  if (name == getCollectiveAttrHelper().getName() && !isa<ScopeAttr>(value))
    return op->emitOpError()
           << name << " must be a #gpusafe.scope, but got " << value;
  if (name == getUniformityAttrHelper().getName() &&
      !isa<UniformityAttr>(value))
    return op->emitOpError()
           << name << " must be a #gpusafe.uniformity, but got " << value;
  if (name == reassociateAttrName && !isa<UnitAttr>(value))
    return op->emitOpError()
           << name << " must be a unit attribute, but got " << value;
  if (name != getParticipationAttrHelper().getName())
    return success();
  if (!isa<ParticipationAttr>(value))
    return op->emitOpError()
           << name << " must be a #gpusafe.participation, but got " << value;
  if (!getCollectiveAttrHelper().isAttrPresent(op))
    return op->emitOpError() << name << " requires the attribute "
                             << getCollectiveAttrHelper().getName();
  return success();
}
