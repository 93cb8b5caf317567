//===- Instructions.cpp - Dispatch, and opaque instructions ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An instruction is translated to ops only if its importer knows all of its
// modifiers. Otherwise it stays opaque, and only its operands are translated:
//
//   mbarrier.try_wait.shared.b64 %p1, [%r2+8], %rd3;
//
// becomes
//
//   %p1 = llvm.inline_asm "mbarrier.try_wait.shared.b64 $0, [$1], $2;",
//                         "=b,l,l" %pointer, %rd3

#include "Importer.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

namespace {
struct InstructionRule {
  bool (*import)(BodyImporter &);
  /// The modifiers other than types that `import` knows.
  SmallVector<StringRef, 0> modifiers;
};
} // namespace

static llvm::StringMap<InstructionRule> createInstructionRules() {
  llvm::StringMap<InstructionRule> rules;
  auto add = [&](StringRef opcodes, bool (*import)(BodyImporter &),
                 std::initializer_list<StringRef> modifierLists = {}) {
    InstructionRule rule = {import, {}};
    for (StringRef list : modifierLists)
      llvm::append_range(rule.modifiers, llvm::split(list, ' '));
    for (StringRef opcode : llvm::split(opcodes, ' '))
      rules[opcode] = rule;
  };
  constexpr StringLiteral
      spaces = "global shared shared::cta shared::cluster",
      privateSpaces = "const local param param::entry param::func",
      scopes = "cta cluster gpu sys", vectors = "v2 v4 v8",
      cacheHints = "ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged "
                   "L1::evict_first L1::evict_last L1::no_allocate "
                   "L2::evict_normal L2::evict_first L2::evict_last "
                   "L2::cache_hint L2::64B L2::128B L2::256B";
  add("add sub addc subc", importArithmetic, {"cc sat rn"});
  add("min max", importArithmetic, {"relu"});
  add("neg abs", importArithmetic);
  add("mul mad madc fma", importMultiplication, {"lo hi wide cc sat rn"});
  add("div rem", importDivision, {"rn"});
  add("and or xor not cnot shl shr", importLogic);
  add("lop3", importLogic, {"and or"});
  add("bfe bfi", importBitField);
  add("popc clz brev bfind", importBitCount, {"shiftamt"});
  add("cvt", importConversion, {"sat"});
  add("mov", importMove, {vectors});
  add("cvta", importMove, {"to", spaces, privateSpaces});
  add("set setp", importComparison,
      {"eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan",
       "and or xor ftz"});
  add("selp slct", importSelection, {"ftz"});
  add("testp", importFloatTest,
      {"finite infinite number notanumber normal subnormal"});
  add("ld ldu st", importLoadOrStore,
      {"weak volatile relaxed acquire release mmio nc proxy::readonly", spaces,
       privateSpaces, scopes, vectors, cacheHints});
  add("atom red", importAtomic,
      {"and or xor add inc dec min max exch cas noftz L2::cache_hint",
       "relaxed acquire release acq_rel", spaces, scopes, vectors});
  add("fence membar", importFence, {"sc acq_rel acquire release gl", scopes});
  add("alloca stacksave stackrestore", importStack, {"local"});
  add("isspacep mapa getctarank", importAddressQuery, {spaces, "const local"});
  add("bar barrier", importBarrier,
      {"cta cluster warp sync arrive wait aligned red popc and or",
       "release relaxed acquire"});
  add("shfl", importShuffle, {"sync up down bfly idx"});
  add("vote match redux elect activemask", importWarpCollective,
      {"sync all any uni ballot add min max and or xor abs NaN"});
  add("griddepcontrol setmaxnreg nanosleep pmevent", importThreadControl,
      {"launch_dependents wait inc dec sync aligned mask"});
  add("bra brx", importBranch, {"uni idx"});
  add("ret exit trap", importExit, {"uni"});
  add("call", importCall, {"uni"});
  return rules;
}

bool ptx::isPureOpcode(StringRef opcode) {
  static const llvm::StringSet<> opcodes(
      llvm::from_range,
      llvm::split("abs add addc and bfe bfi bfind bmsk brev clmad clz cnot "
                  "copysign cos cvt cvta div dp2a dp4a ex2 fma fns lg2 lop3 "
                  "mad mad24 madc max min mov mul mul24 neg not or popc prmt "
                  "rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt "
                  "sub subc szext tanh testp xor vabsdiff vabsdiff2 vabsdiff4 "
                  "vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin "
                  "vmin2 vmin4 vset vset2 vset4 vshl vshr vsub vsub2 vsub4",
                  ' '));
  return opcodes.contains(opcode);
}

static StringRef getConstraint(Type type) {
  if (isa<LLVM::LLVMPointerType>(type))
    return "l";
  unsigned width = type.getIntOrFloatBitWidth();
  return width == 1    ? "b"
         : width <= 16 ? "h"
         : width <= 32 ? "r"
         : width <= 64 ? "l"
                       : "q";
}

SmallVector<Value> ptx::createAssembly(OpEmitter &emitter, StringRef text,
                                       ArrayRef<Value> operands,
                                       ArrayRef<Type> resultTypes, bool isPure,
                                       bool readsResults) {
  SmallVector<std::string> constraints;
  for (Type type : resultTypes)
    constraints.push_back(("=" + getConstraint(type)).str());
  for (auto [i, operand] : llvm::enumerate(operands))
    constraints.push_back(readsResults && i < resultTypes.size()
                              ? std::to_string(i)
                              : getConstraint(operand.getType()).str());
  return emitter.createExtractResults(emitter.create<LLVM::InlineAsmOp>(
      emitter.getResultType(resultTypes), operands, text,
      llvm::join(constraints, ","), /*has_side_effects=*/!isPure,
      /*is_align_stack=*/false, LLVM::TailCallKind::None,
      LLVM::AsmDialectAttr(), ArrayAttr()));
}

namespace {
/// Prints an opaque instruction, and collects its operands.
class OpaqueInstructionPrinter {
public:
  explicit OpaqueInstructionPrinter(BodyImporter &importer)
      : importer(importer), stream(text) {}
  void import();

private:
  void printOperand(const Operand &operand, bool isDestination);
  void printScalar(const Operand &operand, bool isDestination);
  void printInput(Value value);

  BodyImporter &importer;
  std::string text;
  llvm::raw_string_ostream stream;
  SmallVector<Value> inputs;
  SmallVector<unsigned> destinations;
};
} // namespace

void OpaqueInstructionPrinter::printInput(Value value) {
  stream << '$' << destinations.size() + inputs.size();
  inputs.push_back(value);
}

void OpaqueInstructionPrinter::printScalar(const Operand &operand,
                                           bool isDestination) {
  if (operand.kind == Operand::Sink ||
      (!isDestination &&
       llvm::is_contained({Operand::Integer, Operand::Float, Operand::Double},
                          operand.kind))) {
    stream << operand;
    return;
  }
  if (operand.isNegated)
    stream << '-';
  if (!isDestination) {
    printInput(importer.readBits(operand));
  } else if (std::optional<unsigned> index = importer.findRegister(operand)) {
    stream << '$' << destinations.size();
    destinations.push_back(*index);
    if (importer.instruction->readsDestination())
      inputs.push_back(importer.readBits(operand));
  } else {
    // The write reports why `operand` is no destination.
    importer.write(operand, importer.getConstant(32, 0));
  }
  // A video instruction selects bytes or halves, as in `%r1.b0`.
  if (operand.suffix.size() > 1)
    stream << '.' << operand.suffix;
}

void OpaqueInstructionPrinter::printOperand(const Operand &operand,
                                            bool isDestination) {
  if (operand.kind == Operand::Address) {
    stream << '[';
    printInput(importer.readAddress(operand, GenericSpace));
    for (const Operand &element : operand.elements.drop_front()) {
      stream << ", ";
      printOperand(element, /*isDestination=*/false);
    }
    stream << ']';
    return;
  }
  SmallVector<Operand> elements = importer.getElements(operand);
  bool isPair = operand.kind == Operand::Pair;
  if (operand.kind != Operand::Vector && elements.size() == 1)
    return printScalar(operand, isDestination);
  stream << (isPair ? "" : "{");
  for (auto [i, element] : llvm::enumerate(elements)) {
    stream << (!i ? "" : isPair ? "|" : ", ");
    printOperand(element, isDestination);
  }
  stream << (isPair ? "" : "}");
}

void OpaqueInstructionPrinter::import() {
  const Instruction &instruction = *importer.instruction;
  stream << instruction.mnemonic;
  for (auto [i, operand] : llvm::enumerate(instruction.operands)) {
    stream << (i ? ", " : " ");
    printOperand(operand, i < instruction.getDestinationCount());
  }
  stream << ';';
  SmallVector<Type> resultTypes;
  for (unsigned index : destinations)
    resultTypes.push_back(importer.builder.getIntegerType(
        OpEmitter::getWidth(importer.registers.getType(index))));
  SmallVector<Value> results = createAssembly(
      importer, text, inputs, resultTypes, isPureOpcode(instruction.opcode),
      instruction.readsDestination());
  for (auto [index, result] : llvm::zip_equal(destinations, results))
    importer.writeRegister(index, result);
}

void ptx::importUnguarded(BodyImporter &importer) {
  static const llvm::StringMap<InstructionRule> rules =
      createInstructionRules();
  auto rule = rules.find(importer.instruction->opcode);
  importer.types.clear();
  bool isKnown = rule != rules.end();
  for (StringRef modifier : importer.instruction->modifiers) {
    if (std::optional<DataType> type = DataType::parse(modifier))
      importer.types.push_back(*type);
    else if (isKnown)
      isKnown = llvm::is_contained(rule->second.modifiers, modifier);
  }
  if (!isKnown || !rule->second.import(importer))
    OpaqueInstructionPrinter(importer).import();
}
