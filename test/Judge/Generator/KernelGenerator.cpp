//===- KernelGenerator.cpp - Generates a kernel from a seed ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "KernelGenerator.h"
#include "BodyGenerator.h"
#include "ControlFlowForms.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;
using interpreter::Array;
using interpreter::Dim3;

const Target &judge::getTarget(uint64_t seed) {
  // sm_75 has no reduction instruction, and gfx1100 has 32-lane waves.
  static const auto targets = llvm::map_to_vector<numTargets>(
      ArrayRef<StringRef>{"sm_90", "gfx942", "sm_75", "gfx1100"},
      [](StringRef chip) { return llvm::cantFail(Target::parse(chip)); });
  return targets[seed % numTargets];
}

/// Chooses the block size. A kernel without a declared size gets 1-D blocks of
/// whole subgroups, which is what the checker then assumes.
static void generateBlockSize(GeneratorState &state) {
  uint32_t subgroupSize = state.target.subgroupSize;
  state.hasKnownBlockSize = state.withProbability(60);
  state.block = {2 * subgroupSize, 1, 1};
  if (state.hasKnownBlockSize)
    state.block = state.pickRandom<Dim3>({{2 * subgroupSize, 1, 1},
                                          {2 * subgroupSize, 1, 1},
                                          {3 * subgroupSize, 1, 1},
                                          {subgroupSize, 1, 1},
                                          {subgroupSize + 11, 1, 1},
                                          {subgroupSize, 2, 1},
                                          {2 * subgroupSize, 2, 1},
                                          {subgroupSize / 2, 4, 1},
                                          {subgroupSize * 3 / 2, 2, 1},
                                          {subgroupSize / 4, 4, 2}});
}

static std::string generateFunctions(GeneratorState &state, StringRef name) {
  constexpr StringLiteral scalars = "%a: i32, %b: i32, %c: i32";
  std::string text = llvm::formatv(
      "llvm.mlir.global internal @shared{0}() {{addr_space = 3 : i32} : "
      "!llvm.array<256 x i32>\n",
      state.seed);
  std::vector<Signature> callees;
  for (unsigned numRemaining = state.pickRandom({0, 0, 0, 1, 1, 2});
       numRemaining; --numRemaining) {
    Signature callee = {
        llvm::formatv("callee{0}_{1}", state.seed, numRemaining),
        UniformityLevel(state.getRandomBelow(3)),
        UniformityLevel(state.getRandomBelow(3)), Divergent};
    BodyGenerator body(state, callees, &callee, 1 + state.getRandomBelow(3));
    text += llvm::formatv(
        "func.func private @{0}(%out: !llvm.ptr<1>, %in: !llvm.ptr<1>, {1}, "
        "%cell: !llvm.ptr<{2}>{5}) -> i32 {3} {{\n{4}}\n",
        callee.name, scalars, state.getPrivateSpace(),
        state.withProbability(40) ? "attributes {no_inline}" : "",
        body.getText(),
        state.hasData ? (", " + DataGenerator::bufferParameters).str() : "");
    callees.push_back(callee);
  }

  BodyGenerator body(state, callees, nullptr, 3 + state.getRandomBelow(8));
  std::string attributes;
  if (state.hasKnownBlockSize)
    attributes =
        llvm::formatv("attributes {{known_block_size = array<i32: {0:$[, ]}>}",
                      llvm::make_range(state.block.begin(), state.block.end()));
  const char *aliasing = state.withProbability(60) ? "{llvm.noalias}" : "";
  std::string parameters = scalars.str();
  if (state.hasData)
    parameters += llvm::formatv(
        ", %operands: !llvm.ptr<1> {0}, %results: !llvm.ptr<1> {0}", aliasing);
  return state.declarations + text +
         llvm::formatv("gpu.func @{0}(%out: !llvm.ptr<1> {1}, %in: "
                       "!llvm.ptr<1> {1}, {2}) "
                       "{3} kernel {4} {{\n{5}}\n",
                       name, aliasing, parameters,
                       state.hasWorkgroupMemRef
                           ? "workgroup(%tile: memref<256xi32, "
                             "#gpu.address_space<workgroup>>)"
                           : "",
                       attributes, body.getText())
             .str();
}

std::string judge::getKernelName(uint64_t seed) {
  return "kernel" + std::to_string(seed);
}

LaunchInput judge::createLaunchInput(const interpreter::Geometry &geometry,
                                     ArrayRef<int32_t> inputElements) {
  std::vector<int32_t> outputElements(inputElements.size() * wordsPerThread, 1);
  return {geometry,
          {Array::fromElements<int32_t>(outputElements),
           Array::fromElements(inputElements)}};
}

void judge::addDataArguments(GeneratedKernel &kernel,
                             ArrayRef<uint8_t> operands,
                             size_t numResultBytes) {
  // Each bit has both values, so that no atomic leaves all elements unchanged.
  std::vector<uint8_t> results(numResultBytes);
  for (auto [index, byte] : llvm::enumerate(results))
    byte = 101 * index;
  for (LaunchInput &input : kernel.inputs) {
    assert(input.arguments.size() == operandsIndex && "expected three scalars");
    input.arguments.emplace_back(Array::fromElements(operands));
    input.arguments.emplace_back(Array::fromElements<uint8_t>(results));
  }
}

static LaunchInput generateInput(GeneratorState &state, unsigned inputIndex) {
  interpreter::Geometry geometry;
  geometry.subgroupSize = state.target.subgroupSize;
  geometry.block = state.block;
  if (!state.hasKnownBlockSize && inputIndex)
    geometry.block[0] = geometry.subgroupSize * state.pickRandom({1, 2, 3});
  geometry.grid[0] = inputIndex ? 1 : 2;
  std::vector<int32_t> inputElements(size_t(geometry.grid[0]) *
                                     geometry.getBlockSize());
  for (int32_t &element : inputElements)
    element = state.getRandomBelow(8);
  LaunchInput input = createLaunchInput(geometry, inputElements);
  // The generated conditions compare with small constants.
  for (int i = 0; i < 3; ++i)
    input.arguments.emplace_back(
        int64_t(state.getRandomBelow(state.withProbability(60) ? 3 : 8)));
  return input;
}

GeneratedKernel judge::generateStraightLineKernel(uint64_t seed,
                                                  unsigned numFunctions) {
  GeneratorState state(seed, getTarget(seed));
  state.block = {64, 1, 1};
  GeneratedKernel generated = {seed, getKernelName(seed), {}, {}};
  std::string calls;
  for (unsigned index = 0; index < numFunctions; ++index) {
    DataGenerator::generatePreferences(state);
    std::string name = llvm::formatv("function{0}_{1}", seed, index);
    generated.text += DataGenerator::generateStraightLineFunction(state, name);
    calls += "func.call @" + name +
             "(%operands, %results, %thread) : (!llvm.ptr<1>, !llvm.ptr<1>, "
             "i32) -> ()\n";
  }
  generated.text += llvm::formatv(
      "gpu.func @{0}(%out: !llvm.ptr<1>, %in: !llvm.ptr<1>, %a: i32, %b: i32, "
      "%c: i32, {1}) kernel {{\n%id = gpu.global_id x\n"
      "%thread = arith.index_cast %id : index to i32\n{2}gpu.return\n}\n",
      generated.name, DataGenerator::bufferParameters, calls);
  generated.inputs.push_back(generateInput(state, /*inputIndex=*/0));
  addDataArguments(generated, generateOperandTables(state.random),
                   state.numResultBytes);
  return generated;
}

GeneratedKernel judge::generateKernel(uint64_t seed, MLIRContext &context,
                                      bool hasData) {
  enum Form { Regions, Branches, BranchesInSSA, Lifted };
  GeneratorState state(seed, getTarget(seed));
  Form form = state.pickRandom(
      {Regions, Regions, Branches, BranchesInSSA, BranchesInSSA, Lifted});
  state.hasJumps =
      form == Lifted || (form != Regions && state.withProbability(80));
  state.hasUnreachable = state.hasJumps && form != Lifted;
  state.hasWorkgroupMemRef = state.withProbability(20);
  state.divergencePercent = state.pickRandom({10, 30, 70, 85});
  state.faultPercent =
      state.divergencePercent > 50 ? 0 : state.pickRandom({0, 8, 20});
  state.hasRandomGuards = state.divergencePercent < 50 && !state.faultPercent &&
                          state.withProbability(60);
  generateBlockSize(state);
  state.hasData = hasData;
  if (hasData)
    DataGenerator::generatePreferences(state);

  GeneratedKernel generated = {seed, getKernelName(seed), {}, {}};
  generated.text = generateFunctions(state, generated.name);
  generated.hasInjectedFaults = state.hasInjectedFault;
  generated.hasKnownBlockSize = state.hasKnownBlockSize;
  for (unsigned inputIndex = 0; inputIndex < 3; ++inputIndex)
    generated.inputs.push_back(generateInput(state, inputIndex));
  if (hasData)
    addDataArguments(generated, generateOperandTables(state.random),
                     state.numResultBytes);

  context.allowUnregisteredDialects();
  OwningOpRef<ModuleOp> parsed = parseSourceString<ModuleOp>(
      wrapInModule(generated),
      ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!parsed)
    llvm::report_fatal_error("cannot parse " + Twine(generated.text));
  auto module = cast<gpu::GPUModuleOp>(parsed->getBody()->front());
  if (form != Regions)
    lowerToBranches(module);
  if (form >= BranchesInSSA)
    promoteVariables(module);
  if (form == Lifted)
    liftToRegions(module);
  context.allowUnregisteredDialects(false);

  generated.text.clear();
  llvm::raw_string_ostream stream(generated.text);
  for (Operation &op : *module.getBody()) {
    op.print(stream, OpPrintingFlags().assumeVerified().useLocalScope());
    stream << '\n';
  }
  return generated;
}

std::string judge::wrapInModule(ArrayRef<GeneratedKernel> kernels) {
  std::string text = "gpu.module @kernels {\n";
  for (const GeneratedKernel &generated : kernels)
    text += generated.text;
  return text + "}\n";
}
