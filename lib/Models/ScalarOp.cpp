//===- ScalarOp.cpp - A common view of arith and LLVM ops -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Predicate = llvm::CmpInst::Predicate;

namespace {
struct OpcodeTable {
  OpcodeTable();
  template <typename... Ops>
  void add(Opcode opcode, ShiftKind kind = ShiftKind::Left) {
    (entries.try_emplace(TypeID::get<Ops>(), opcode, kind), ...);
  }
  DenseMap<TypeID, std::pair<Opcode, ShiftKind>> entries;
};

struct FastMathFlag {
  bool (llvm::FastMathFlags::*get)() const;
  void (llvm::FastMathFlags::*set)(bool);
  arith::FastMathFlags arithFlag;
  LLVM::FastmathFlags llvmFlag;
};
} // namespace

OpcodeTable::OpcodeTable() {
  using namespace arith;
  add<arith::ConstantOp, index::ConstantOp, LLVM::ConstantOp>(Opcode::Constant);
  add<SelectOp, LLVM::SelectOp>(Opcode::Select);
  add<LLVM::FreezeOp>(Opcode::Freeze);
  add<BitcastOp, LLVM::BitcastOp>(Opcode::Bitcast);

  add<CmpIOp, index::CmpOp, LLVM::ICmpOp>(Opcode::ICmp);
  add<AddIOp, index::AddOp, LLVM::AddOp>(Opcode::Add);
  add<SubIOp, index::SubOp, LLVM::SubOp>(Opcode::Sub);
  add<MulIOp, index::MulOp, LLVM::MulOp>(Opcode::Mul);
  add<AndIOp, index::AndOp, LLVM::AndOp>(Opcode::And);
  add<OrIOp, index::OrOp, LLVM::OrOp>(Opcode::Or);
  add<XOrIOp, index::XOrOp, LLVM::XOrOp>(Opcode::Xor);
  add<MinUIOp, index::MinUOp, LLVM::UMinOp>(Opcode::UMin);
  add<MaxUIOp, index::MaxUOp, LLVM::UMaxOp>(Opcode::UMax);
  add<MinSIOp, index::MinSOp, LLVM::SMinOp>(Opcode::SMin);
  add<MaxSIOp, index::MaxSOp, LLVM::SMaxOp>(Opcode::SMax);
  add<ExtUIOp, TruncIOp, IndexCastUIOp, index::CastUOp, LLVM::ZExtOp,
      LLVM::TruncOp>(Opcode::CastUnsigned);
  add<ExtSIOp, IndexCastOp, index::CastSOp, LLVM::SExtOp>(Opcode::CastSigned);
  add<arith::ShLIOp, index::ShlOp, LLVM::ShlOp>(Opcode::Shift, ShiftKind::Left);
  add<arith::ShRUIOp, index::ShrUOp, LLVM::LShrOp>(Opcode::Shift,
                                                   ShiftKind::LogicalRight);
  add<arith::ShRSIOp, index::ShrSOp, LLVM::AShrOp>(Opcode::Shift,
                                                   ShiftKind::ArithmeticRight);
  add<gpusafe::ShLIOp>(Opcode::ClampedShift, ShiftKind::Left);
  add<gpusafe::ShRUIOp>(Opcode::ClampedShift, ShiftKind::LogicalRight);
  add<gpusafe::ShRSIOp>(Opcode::ClampedShift, ShiftKind::ArithmeticRight);

  add<CmpFOp, LLVM::FCmpOp>(Opcode::FCmp);
  add<LLVM::IsFPClass>(Opcode::IsFPClass);
  add<AddFOp, LLVM::FAddOp>(Opcode::FAdd);
  add<SubFOp, LLVM::FSubOp>(Opcode::FSub);
  add<MulFOp, LLVM::FMulOp>(Opcode::FMul);
  add<math::FmaOp, vector::FMAOp, LLVM::FMAOp, LLVM::FMulAddOp>(Opcode::Fma);
  add<MulLegacyOp>(Opcode::MulLegacy);
  add<FmaLegacyOp>(Opcode::FmaLegacy);
  add<NegFOp, LLVM::FNegOp>(Opcode::FNeg);
  add<math::AbsFOp, LLVM::FAbsOp>(Opcode::FAbs);
  add<math::CopySignOp, LLVM::CopySignOp>(Opcode::CopySign);
  add<ExtFOp, LLVM::FPExtOp>(Opcode::FExt);
  add<FPToSIOp, FPToUIOp, LLVM::FPToSIOp, LLVM::FPToUIOp>(Opcode::FloatToInt);
  add<SIToFPOp, UIToFPOp, LLVM::SIToFPOp, LLVM::UIToFPOp>(Opcode::IntToFloat);
  add<MinNumFOp, LLVM::MinNumOp>(Opcode::MinNum);
  add<MinimumFOp, LLVM::MinimumOp>(Opcode::Minimum);
}

#define GPUSAFE_FLAG(get, set, name)                                           \
  {&llvm::FastMathFlags::get, &llvm::FastMathFlags::set,                       \
   arith::FastMathFlags::name, LLVM::FastmathFlags::name}
static constexpr FastMathFlag fastMathFlags[] = {
    GPUSAFE_FLAG(noNaNs, setNoNaNs, nnan),
    GPUSAFE_FLAG(noInfs, setNoInfs, ninf),
    GPUSAFE_FLAG(noSignedZeros, setNoSignedZeros, nsz),
    GPUSAFE_FLAG(allowReciprocal, setAllowReciprocal, arcp),
    GPUSAFE_FLAG(allowContract, setAllowContract, contract),
    GPUSAFE_FLAG(approxFunc, setApproxFunc, afn),
    GPUSAFE_FLAG(allowReassoc, setAllowReassoc, reassoc)};

llvm::FastMathFlags gpusafe::getFastMath(Operation *op) {
  llvm::FastMathFlags flags;
  if (auto source = dyn_cast<arith::ArithFastMathInterface>(op)) {
    if (arith::FastMathFlagsAttr attr = source.getFastMathFlagsAttr())
      for (const FastMathFlag &flag : fastMathFlags)
        (flags.*flag.set)(bitEnumContainsAll(attr.getValue(), flag.arithFlag));
  } else if (auto source = dyn_cast<LLVM::FastmathFlagsInterface>(op)) {
    if (LLVM::FastmathFlagsAttr attr = source.getFastmathAttr())
      for (const FastMathFlag &flag : fastMathFlags)
        (flags.*flag.set)(bitEnumContainsAll(attr.getValue(), flag.llvmFlag));
  }
  // In the view, as on fma_legacy, `contract` lets an fma be split. fmuladd
  // always allows that, and upstream's fma never does.
  if (isa<math::FmaOp, LLVM::FMAOp, LLVM::FMulAddOp>(op))
    flags.setAllowContract(isa<LLVM::FMulAddOp>(op));
  return flags;
}

template <typename Flags>
static Flags convertFlags(llvm::FastMathFlags flags,
                          Flags FastMathFlag::*member) {
  Flags result = Flags::none;
  for (const FastMathFlag &flag : fastMathFlags)
    if ((flags.*flag.get)())
      result = result | flag.*member;
  return result;
}

arith::FastMathFlags gpusafe::toArithFlags(llvm::FastMathFlags flags) {
  return convertFlags(flags, &FastMathFlag::arithFlag);
}

LLVM::FastmathFlags gpusafe::toLLVMFlags(llvm::FastMathFlags flags) {
  return convertFlags(flags, &FastMathFlag::llvmFlag);
}

/// Returns the predicate of the comparison `op`. The arith, index and LLVM
/// dialects share a numbering, which differs from that of LLVM IR.
static Predicate getPredicate(Operation *op, Opcode opcode) {
  using P = llvm::CmpInst;
  static constexpr Predicate integer[] = {
      P::ICMP_EQ,  P::ICMP_NE,  P::ICMP_SLT, P::ICMP_SLE, P::ICMP_SGT,
      P::ICMP_SGE, P::ICMP_ULT, P::ICMP_ULE, P::ICMP_UGT, P::ICMP_UGE};
  static constexpr Predicate floating[] = {
      P::FCMP_FALSE, P::FCMP_OEQ, P::FCMP_OGT, P::FCMP_OGE,
      P::FCMP_OLT,   P::FCMP_OLE, P::FCMP_ONE, P::FCMP_ORD,
      P::FCMP_UEQ,   P::FCMP_UGT, P::FCMP_UGE, P::FCMP_ULT,
      P::FCMP_ULE,   P::FCMP_UNE, P::FCMP_UNO, P::FCMP_TRUE};
  if (auto compare = dyn_cast<index::CmpOp>(op))
    return integer[llvm::to_underlying(compare.getPred())];
  if (auto compare = dyn_cast<LLVM::ICmpOp>(op))
    return integer[llvm::to_underlying(compare.getPredicate())];
  int64_t number = op->getAttrOfType<IntegerAttr>("predicate").getInt();
  return opcode == Opcode::ICmp ? integer[number] : floating[number];
}

/// Returns the attribute of every element of the constant `op`, or null. The
/// attribute of an LLVM constant may have another type than its result, and is
/// then converted.
static Attribute readConstant(Operation *op) {
  auto constant = dyn_cast<LLVM::ConstantOp>(op);
  Attribute value = constant ? constant.getValue() : op->getAttr("value");
  if (auto splat = dyn_cast<SplatElementsAttr>(value))
    value = splat.getSplatValue<Attribute>();
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (auto number = dyn_cast<FloatAttr>(value))
    return number.getType() == type ? number : Attribute();
  auto number = dyn_cast<IntegerAttr>(value);
  if (!number || number.getType() == type)
    return number;
  if (!type.isInteger())
    return {};
  APInt bits = number.getValue();
  unsigned width = type.getIntOrFloatBitWidth();
  if (bits.getBitWidth() < width && bits.isNegative())
    return {};
  return IntegerAttr::get(type, bits.zextOrTrunc(width));
}

/// Returns the scalar that `op` broadcasts to every element, or null.
static Value getSplatSource(Operation *op) {
  if (auto broadcast = dyn_cast<vector::BroadcastOp>(op))
    return isa<VectorType>(broadcast.getSourceType()) ? Value()
                                                      : broadcast.getSource();
  auto shuffle = dyn_cast<LLVM::ShuffleVectorOp>(op);
  if (!shuffle || llvm::any_of(shuffle.getMask(), [](int i) { return i != 0; }))
    return {};
  auto insert = shuffle.getV1().getDefiningOp<LLVM::InsertElementOp>();
  if (!insert || !matchPattern(insert.getPosition(), m_Zero()))
    return {};
  return insert.getValue();
}

/// Returns whether each result element of `cast` comes from the operand element
/// at the same index.
static bool isElementwiseBitcast(Operation *cast) {
  Type from = getElementTypeOrSelf(cast->getOperand(0));
  Type to = getElementTypeOrSelf(cast->getResult(0));
  return from.isIntOrFloat() && to.isIntOrFloat() &&
         from.getIntOrFloatBitWidth() == to.getIntOrFloatBitWidth() &&
         isa<ShapedType>(cast->getOperand(0).getType()) ==
             isa<ShapedType>(cast->getResult(0).getType());
}

ScalarOp ScalarOp::match(Value value) {
  static const OpcodeTable table;
  ScalarOp view;
  Operation *op = value.getDefiningOp();
  if (!op)
    return view;
  if (Value scalar = getSplatSource(op)) {
    view.opcode = Opcode::Splat;
    view.operands = {scalar};
    return view;
  }

  std::tie(view.opcode, view.shiftKind) =
      table.entries.lookup(op->getName().getTypeID());
  auto call = dyn_cast<LLVM::CallIntrinsicOp>(op);
  if (call && call.getIntrin().starts_with("llvm.minimumnum") &&
      op->getNumOperands() == 2)
    view.opcode = Opcode::MinimumNum;
  // The index dialect also casts to and from signed and unsigned types.
  auto isUnsupportedType = [](Type type) {
    auto integer = dyn_cast<IntegerType>(type);
    if (!integer && !isa<Float32Type, IndexType>(type))
      integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
    return integer && (!integer.isSignless() || integer.getWidth() == 0);
  };
  if (view.opcode == Opcode::Unknown ||
      (view.opcode == Opcode::Bitcast && !isElementwiseBitcast(op)) ||
      isUnsupportedType(value.getType()) ||
      llvm::any_of(op->getOperandTypes(), isUnsupportedType))
    return {};

  view.operands = op->getOperands();
  if (view.opcode >= Opcode::FCmp || view.opcode == Opcode::Select)
    view.fastMath = getFastMath(op);
  if (view.opcode == Opcode::Constant)
    view.constant = readConstant(op);
  else if (view.opcode == Opcode::ICmp || view.opcode == Opcode::FCmp)
    view.predicate = getPredicate(op, view.opcode);
  else if (auto test = dyn_cast<LLVM::IsFPClass>(op))
    view.classes = llvm::FPClassTest(test.getBit() & llvm::fcAllFlags);
  else if (auto sub = dyn_cast<arith::SubIOp>(op))
    view.noUnsignedWrap = sub.hasNoUnsignedWrap();
  else if (auto sub = dyn_cast<LLVM::SubOp>(op))
    view.noUnsignedWrap = sub.hasNoUnsignedWrap();
  return view;
}

Attribute ScalarOp::getLaneConstant() const {
  return opcode == Opcode::Splat ? match(operands[0]).constant : constant;
}

template <typename AttrT>
static std::optional<typename AttrT::ValueType> getConstant(Value value) {
  if (auto attr =
          dyn_cast_if_present<AttrT>(ScalarOp::match(value).getLaneConstant()))
    return attr.getValue();
  return std::nullopt;
}

std::optional<APInt> gpusafe::getIntConstant(Value value) {
  return getConstant<IntegerAttr>(value);
}

std::optional<APFloat> gpusafe::getFloatConstant(Value value) {
  return getConstant<FloatAttr>(value);
}

unsigned gpusafe::getIntWidth(Type type, unsigned indexWidth) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth();
  Type element = getElementTypeOrSelf(type);
  return element.isIndex() ? indexWidth : element.getIntOrFloatBitWidth();
}
