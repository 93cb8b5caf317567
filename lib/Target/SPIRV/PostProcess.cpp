//===- PostProcess.cpp - Makes the back end's output valid for Vulkan -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Replaces the pseudo calls, adds the decorations and execution modes that the
// back end cannot write, and removes what is unused:
//
//   %index = OpFunctionCall %uint %gpusafe.spirv.OpCopyObject %thread
//   %buffer = OpAccessChain %pointer %buffers %index
//     becomes
//   OpDecorate %index NonUniform
//   OpDecorate %buffer NonUniform
//   %index = OpCopyObject %uint %thread
//   %buffer = OpAccessChain %pointer %buffers %index

#include "Module.h"
#include "SPIRVPasses.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVEnums.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;
using namespace gpusafe_spirv;
using mlir::spirv::Capability;
using mlir::spirv::Decoration;
using mlir::spirv::StorageClass;

static void decorate(SPIRVModule &module, Id target, Decoration decoration) {
  module.declare("OpDecorate", {createId(target), createLiteral(decoration)});
}

static bool isLinkage(const SPIRVInstruction &instruction) {
  return instruction.name == "OpDecorate" &&
         Decoration(instruction.getLiteral(1)) == Decoration::LinkageAttributes;
}

static bool isAnnotation(const SPIRVInstruction &instruction) {
  return instruction.name == "OpName" || instruction.name == "OpMemberName" ||
         instruction.name.contains("Decorate");
}

/// Returns the results of the calls that were nonuniform markers.
static DenseSet<Id> replacePseudoCalls(SPIRVModule &module) {
  DenseMap<Id, std::string> opcodeNames;
  for (const SPIRVInstruction &instruction : module.instructions) {
    std::string symbol = isLinkage(instruction) ? instruction.getString(2) : "";
    if (StringRef name = symbol; name.consume_front(pseudoCallPrefix))
      opcodeNames[instruction.getId(0)] = name.split('.').first;
  }
  DenseSet<Id> markers;
  for (SPIRVInstruction &instruction : module.instructions) {
    if (instruction.name != "OpFunctionCall" ||
        !opcodeNames.contains(instruction.getId(2)))
      continue;
    StringRef name = opcodeNames[instruction.getId(2)];
    SmallVector<MCOperand> operands(instruction.inst.begin(),
                                    instruction.inst.end());
    operands.erase(operands.begin() + 2);
    if (module.getDefinition(instruction.getId(1)).name == "OpTypeVoid")
      operands.erase(operands.begin(), operands.begin() + 2);
    if (name == "OpCopyObject")
      markers.insert(instruction.getId(0));
    instruction = module.create(name, operands);
  }
  bool isInDeclaration = false;
  module.instructions.remove_if([&](const SPIRVInstruction &instruction) {
    if (instruction.name == "OpFunction")
      isInDeclaration = opcodeNames.contains(instruction.getId(0));
    return isInDeclaration;
  });
  return markers;
}

/// Decorates `markers`, and the pointers and images that are made from them.
static void decorateNonUniform(SPIRVModule &module,
                               const DenseSet<Id> &markers) {
  SetVector<Id> decorated;
  for (const SPIRVInstruction &instruction : module.instructions) {
    if (!instruction.hasResult)
      continue;
    bool isChain = instruction.name.ends_with("AccessChain");
    bool isImageLoad =
        instruction.name == "OpLoad" &&
        module.getDefinition(instruction.getId(1)).name.ends_with("Image");
    bool isForwarded =
        isChain || isImageLoad || instruction.name == "OpCopyObject";
    if (markers.contains(instruction.getId(0)) ||
        (isForwarded && decorated.contains(instruction.getId(2))) ||
        (isChain && instruction.getOperandCount() > 3 &&
         markers.contains(instruction.getId(3))))
      decorated.insert(instruction.getId(0));
  }
  // None is decorated yet, so they need no search for duplicates.
  auto firstType =
      find_if(module.instructions, [](SPIRVInstruction &instruction) {
        return instruction.name.starts_with("OpType");
      });
  for (Id id : decorated)
    module.instructions.insert(
        firstType,
        module.create("OpDecorate",
                      {createId(id), createLiteral(Decoration::NonUniform)}));
}

static void replaceContractionPlaceholders(SPIRVModule &module) {
  for (SPIRVInstruction &instruction : module.instructions) {
    if (instruction.name != "OpDecorate" ||
        instruction.getLiteral(1) != noContractionPlaceholder)
      continue;
    Id typeId = module.getDefinition(instruction.getId(0)).getId(1);
    if (module.getDefinition(typeId).name != "OpTypePointer")
      instruction.inst.getOperand(1) = createLiteral(Decoration::NoContraction);
  }
}

/// The index into a struct must be an OpConstant, and the back end may use
/// OpConstantNull.
static void replaceNullIndices(SPIRVModule &module) {
  for (SPIRVInstruction &instruction : module.instructions) {
    if (instruction.name != "OpConstantNull")
      continue;
    const SPIRVInstruction &type = module.getDefinition(instruction.getId(1));
    if (type.name == "OpTypeInt" && type.getLiteral(1) == 32)
      instruction = module.create(
          "OpConstantI", {createId(instruction.getId(0)),
                          createId(instruction.getId(1)), createLiteral(0)});
  }
}

// WORKAROUND(spirv-packed-dot-product, unreported): A dot product of packed
// bytes lacks its format operand.
static void addPackedVectorFormats(SPIRVModule &module) {
  for (SPIRVInstruction &instruction : module.instructions) {
    if ((instruction.name != "OpSDot" && instruction.name != "OpUDot") ||
        instruction.getOperandCount() > 4)
      continue;
    Id operandTypeId = module.getDefinition(instruction.getId(2)).getId(1);
    if (module.getDefinition(operandTypeId).name == "OpTypeInt")
      instruction.inst.addOperand(createLiteral(
          mlir::spirv::PackedVectorFormat::PackedVectorFormat4x8Bit));
  }
}

static bool isRemovable(const SPIRVInstruction &instruction) {
  if (instruction.name == "OpVariable")
    return StorageClass(instruction.getLiteral(2)) == StorageClass::Function;
  return instruction.hasResult &&
         (instruction.name.starts_with("OpType") ||
          instruction.name.starts_with("OpConstant") ||
          instruction.name.ends_with("AccessChain") ||
          instruction.name == "OpCopyObject" || instruction.name == "OpUndef");
}

/// Removes unused types, constants, pointers and local variables, such as the
/// names of the resources.
static void removeUnusedDefinitions(SPIRVModule &module) {
  DenseSet<Id> live;
  auto markOperands = [&](const SPIRVInstruction &instruction) {
    for (const MCOperand &operand : instruction.inst)
      if (operand.isReg())
        live.insert(operand.getReg().id());
  };
  for (const SPIRVInstruction &instruction : module.instructions)
    if (!isRemovable(instruction) && !isAnnotation(instruction))
      markOperands(instruction);
  // A removable definition precedes the removable ones that use it.
  for (const SPIRVInstruction &instruction : reverse(module.instructions))
    if (isRemovable(instruction) && live.contains(instruction.getId(0)))
      markOperands(instruction);
  module.instructions.remove_if([&](const SPIRVInstruction &instruction) {
    return (isRemovable(instruction) || isAnnotation(instruction)) &&
           !live.contains(instruction.getId(0));
  });
}

/// Returns the type of `variable`, without its arrays and vectors.
static const SPIRVInstruction &
getElementType(const SPIRVModule &module, const SPIRVInstruction &variable) {
  const SPIRVInstruction *type =
      &module.getDefinition(module.getDefinition(variable.getId(1)).getId(2));
  while (type->name.ends_with("Array") || type->name == "OpTypeVector")
    type = &module.getDefinition(type->getId(1));
  return *type;
}

/// Returns whether `instruction` orders accesses of buffers, or is volatile.
static bool needsCoherence(const SPIRVModule &module,
                           const SPIRVInstruction &instruction) {
  bool isStore = instruction.name == "OpStore";
  if (isStore || instruction.name == "OpLoad") {
    unsigned maskIndex = isStore ? 2 : 3;
    return instruction.getOperandCount() > maskIndex &&
           (instruction.getLiteral(maskIndex) &
            to_underlying(mlir::spirv::MemoryAccess::Volatile));
  }
  bool isFence = instruction.name == "OpMemoryBarrier";
  if (!isFence && !instruction.name.starts_with("OpAtomic"))
    return false;
  const SPIRVInstruction &semantics =
      module.getDefinition(instruction.getId(isFence                 ? 1
                                             : instruction.hasResult ? 4
                                                                     : 2));
  return semantics.name == "OpConstantI" &&
         (semantics.getLiteral(2) &
          to_underlying(mlir::spirv::MemorySemantics::UniformMemory));
}

/// In the GLSL memory model, a write reaches another invocation only through a
/// variable that is coherent.
static void decorateCoherent(SPIRVModule &module) {
  if (none_of(module.instructions, [&](const SPIRVInstruction &instruction) {
        return needsCoherence(module, instruction);
      }))
    return;
  constexpr unsigned sampledIndex = 6;
  for (const SPIRVInstruction &instruction : module.instructions) {
    if (instruction.name != "OpVariable")
      continue;
    const SPIRVInstruction &type = getElementType(module, instruction);
    if (StorageClass(instruction.getLiteral(2)) ==
            StorageClass::StorageBuffer ||
        (type.name == "OpTypeImage" && type.getLiteral(sampledIndex) == 2))
      decorate(module, instruction.getId(0), Decoration::Coherent);
  }
}

/// Vulkan does not interpolate the integer and double inputs of a fragment.
static void decorateFlat(SPIRVModule &module,
                         const SPIRVInstruction &entryPoint) {
  for (const MCOperand &operand : drop_begin(entryPoint.inst, 2)) {
    if (!operand.isReg())
      continue;
    const SPIRVInstruction &variable =
        module.getDefinition(operand.getReg().id());
    const SPIRVInstruction &type = getElementType(module, variable);
    if (StorageClass(variable.getLiteral(2)) == StorageClass::Input &&
        (type.name == "OpTypeInt" ||
         (type.name == "OpTypeFloat" && type.getLiteral(1) == 64)))
      decorate(module, variable.getId(0), Decoration::Flat);
  }
}

static void declareExecutionModes(SPIRVModule &module, Id entryPoint,
                                  const ExecutionModes &modes) {
  using mlir::spirv::ExecutionMode;
  auto declareFloatMode = [&](ExecutionMode mode, Capability capability,
                              unsigned widths) {
    for (unsigned width : {16, 32, 64}) {
      if (!(widths & width))
        continue;
      module.declare(
          "OpExecutionMode",
          {createId(entryPoint), createLiteral(mode), createLiteral(width)});
      module.declare("OpCapability", createLiteral(capability));
      if (module.getVersion() < VersionTuple(1, 4))
        module.declareExtension("SPV_KHR_float_controls");
    }
  };
  declareFloatMode(ExecutionMode::SignedZeroInfNanPreserve,
                   Capability::SignedZeroInfNanPreserve,
                   modes.signedZeroInfNanPreserve);
  declareFloatMode(ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE,
                   modes.roundToNearestEven);
  declareFloatMode(ExecutionMode::DenormPreserve, Capability::DenormPreserve,
                   modes.denormPreserve);
  if (modes.maximallyReconverges) {
    constexpr unsigned maximallyReconvergesKHR = 6023;
    module.declare("OpExecutionMode", {createId(entryPoint),
                                       createLiteral(maximallyReconvergesKHR)});
    module.declareExtension("SPV_KHR_maximal_reconvergence");
  }
}

void gpusafe_spirv::postProcess(SPIRVModule &module,
                                const ExecutionModes &modes) {
  decorateNonUniform(module, replacePseudoCalls(module));
  replaceContractionPlaceholders(module);
  replaceNullIndices(module);
  addPackedVectorFormats(module);
  decorateCoherent(module);
  SmallVector<const SPIRVInstruction *> entryPoints;
  for (const SPIRVInstruction &instruction : module.instructions)
    if (instruction.name == "OpEntryPoint")
      entryPoints.push_back(&instruction);
  for (const SPIRVInstruction *entryPoint : entryPoints) {
    declareExecutionModes(module, entryPoint->getId(1), modes);
    if (entryPoint->getLiteral(0) ==
        to_underlying(mlir::spirv::ExecutionModel::Fragment))
      decorateFlat(module, *entryPoint);
  }
  // Only a library, which has no entry point, is linked.
  if (!entryPoints.empty())
    module.instructions.remove_if(isLinkage);
  removeUnusedDefinitions(module);
  updateCapabilities(module);
}
