//===- Gpu.cpp - Decodes the gpu and gpusafe dialects ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "../Async/Async.h"
#include "Collectives.h"
#include "Elementwise.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Printf.h"
#include "MemoryAccesses.h"
#include "Rounding.h"
#include "StructuredOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static bool decodeShuffle(Decoder &decoder, gpu::ShuffleOp op) {
  Reg offset = decoder.getScalarRegister(op.getOffset()),
      width = decoder.getScalarRegister(op.getWidth());
  auto selector = [=, mode = op.getMode()](Machine &machine,
                                           const ActiveSubgroup &subgroup,
                                           ThreadIndex t) {
    uint64_t lane = machine.getLane(t), distance = machine[offset][t].bits;
    uint64_t count = machine[width][t].bits;
    ThreadIndex first = subgroup.threads.front();
    if (count != machine[width][first].bits)
      machine.reportFault(ReportKind::NotUniform, t, [&] {
        return llvm::formatv("the width of 'gpu.shuffle' is not uniform: "
                             "thread {0} has {1} and thread {2} has {3}",
                             first, machine[width][first].bits, t, count);
      });
    if (lane >= count)
      return LaneSource{LaneSource::Unspecified};
    uint64_t source = mode == gpu::ShuffleMode::XOR    ? lane ^ distance
                      : mode == gpu::ShuffleMode::UP   ? lane - distance
                      : mode == gpu::ShuffleMode::DOWN ? lane + distance
                                                       : distance;
    return LaneSource{source < count ? LaneSource::Lane : LaneSource::Poison,
                      source};
  };
  ParticipantSpec participants = {Scope::Subgroup, Participation::Count, width};
  // A lowering moves one word at a time, and gfx9 needs two moves for `xor 4`.
  participants.isComposite =
      decoder.getLayout(op.getValue().getType()).size > 4 ||
      (op.getMode() == gpu::ShuffleMode::XOR &&
       getConstantIntValue(op.getOffset()) == 4);
  return decoder.bindResults(emitLaneExchange(
      decoder, participants, decoder.getRegisters(op.getValue()),
      {offset, width}, selector));
}

static bool decodeRotate(Decoder &decoder, gpu::RotateOp op) {
  auto selector = [distance = op.getOffset(), width = op.getWidth()](
                      Machine &machine, const ActiveSubgroup &,
                      ThreadIndex thread) {
    unsigned lane = machine.getLane(thread);
    return LaneSource{lane < width ? LaneSource::Lane : LaneSource::Poison,
                      (lane + distance) % width};
  };
  return decoder.bindResults(
      emitLaneExchange(decoder, {.isComposite = true},
                       decoder.getRegisters(op.getValue()), {}, selector));
}

static StringRef getGpuCombiner(gpu::AllReduceOperation kind,
                                ArrayRef<Reg> regs) {
  // The words of a wide integer cannot be reduced independently.
  if (regs.size() > 1 && regs[0].type == i64)
    return "";
  return getPrimitiveName(stringifyEnum(kind),
                          regs[0].type.kind == ScalarType::Float);
}

static bool decodeSubgroupReduce(Decoder &decoder, gpu::SubgroupReduceOp op) {
  ParticipantSpec participants = {.isComposite = true};
  if (op.getUniform())
    participants.participation = Participation::All;
  Regs values = decoder.getRegisters(op.getValue());
  bool isVector = isa<VectorType>(op.getType());
  StringRef combiner = getGpuCombiner(
      op.getOp(), ArrayRef(values).take_front(isVector ? 1 : values.size()));
  return decoder.bindResults(emitReduction(
      decoder, participants, combiner, values,
      uint64_t(op.getClusterSize().value_or(64) - 1) * op.getClusterStride()));
}

static bool decodeAllReduce(Decoder &decoder, gpu::AllReduceOp op) {
  ParticipantSpec participants = wholeWorkgroup;
  participants.mayBePartial = !op.getUniform();
  participants.isComposite = true;
  participants.mayChangeParticipants = true;
  Regs values = decoder.getRegisters(op.getValue());
  if (op.getOp() || values.size() > 1)
    return decoder.bindResults(emitReduction(
        decoder, participants,
        op.getOp() ? getGpuCombiner(*op.getOp(), values) : "", values));

  // Each thread folds the region over the operands of all participants.
  Reg value = values.front(), count = decoder.createRegister(i64);
  emitCollective(
      decoder, participants, [=](Machine &machine, ThreadRange threads) {
        machine.memory.synchronize(threads, threads, SpaceMask::None);
        machine.allReduceOperands.resize(machine.blockSize);
        for (auto [i, thread] : llvm::enumerate(threads)) {
          machine.allReduceOperands[i] = machine[value][thread];
          machine[count][thread] = {threads.size()};
        }
      });
  auto read = [&](Reg index) {
    return decoder.emitPerThread(
        value.type, [=](Machine &machine, ThreadIndex thread) {
          return machine.allReduceOperands[machine[index][thread].bits];
        });
  };
  Regs total = decoder.emitFor(
      decoder.getIndexConstant(1), count, decoder.getIndexConstant(1),
      read(decoder.getIndexConstant(0)), [&](Reg index, ArrayRef<Reg> sum) {
        return decoder.decode(op.getBody(), {sum.front(), read(index)});
      });
  // The order of a float sum or product is open, and affects its rounding.
  if (!total.empty() &&
      llvm::any_of(op.getBody().getOps(), [](Operation &step) {
        return isa<arith::AddFOp, arith::MulFOp>(step);
      }))
    total.front() = emitUnspecifiedRounding(decoder, total.front());
  return decoder.bindResults(total);
}

static bool decodeGpuPrintf(Decoder &decoder, gpu::PrintfOp op) {
  SmallVector<PrintfParameter> parameters =
      parsePrintfParameters(op.getFormat());
  Regs arguments;
  for (auto [argument, parameter] : llvm::zip(op.getArgs(), parameters)) {
    Reg value = decoder.getScalarRegister(argument);
    if (argument.getType().isIntOrIndex())
      value = decoder.emitResize(value, i64,
                                 parameter.extendsSign(argument.getType()));
    arguments.push_back(value);
  }
  emitPrintf(decoder, op.getFormat().str(), {}, arguments);
  return true;
}

static bool decodeConvergent(Decoder &decoder, ConvergentOp op) {
  ParticipantSpec participants = {op.getScope(), op.getParticipation()};
  if (op.getScope() == Scope::Grid &&
      op.getParticipation() != Participation::Active)
    return decoder.reportUnsupported("a 'gpusafe.convergent' with grid scope");
  if (op.getMembers())
    participants.members = decoder.getScalarRegister(op.getMembers());
  // Lowering removes this op, so only the collectives in its body are traced.
  participants.isTraced = false;
  std::vector<ParticipantSpec> &specs = decoder.program.participantSpecs;
  size_t wrapperIndex = specs.size();
  emitCollective(decoder, participants);
  Regs results = decoder.decode(op.getRegion());
  // If the op wraps a single collective, that collective's own participation
  // takes precedence.
  if (op.getOnlyOp() && specs.size() > wrapperIndex + 1 &&
      !op.getOnlyOp()->getNumRegions() &&
      specs.back().participation != Participation::Active)
    specs[wrapperIndex].participation = Participation::Active;
  return decoder.bindResults(results);
}

static void checkUniform(Machine &machine, ThreadRange threads, Reg reg,
                         Scope scope) {
  const TaggedValue *values = machine[reg];
  unsigned span = machine.getScopeSize(scope);
  std::optional<ThreadIndex> first;
  for (ThreadIndex t : threads) {
    if (values[t].taint)
      continue;
    if (!first || *first / span != t / span)
      first = t;
    if (values[t].bits != values[*first].bits)
      machine.reportFault(ReportKind::NotUniform, t, [&] {
        return llvm::formatv("the operand of 'gpusafe.assume_uniform' is not "
                             "uniform in its {0}: thread {1} "
                             "has {2} and thread {3} has {4}",
                             stringifyScope(scope), *first,
                             toString(reg.type, values[*first].bits), t,
                             toString(reg.type, values[t].bits));
      });
  }
  // Only the blocks that took the same path execute the same instance.
  constexpr size_t maxGridUniformValues = 1 << 20;
  if (scope != Scope::Grid || !first)
    return;
  std::pair key = {machine.pathHash, uint64_t(machine.pc) << 32 | reg.index};
  uint64_t bits = values[*first].bits;
  auto &earlierValues = machine.launchState.gridUniformValues;
  if (earlierValues.size() < maxGridUniformValues)
    earlierValues.try_emplace(key, bits);
  if (uint64_t earlier = earlierValues.lookup_or(key, bits); earlier != bits)
    for (ThreadIndex t : threads)
      machine.reportFault(ReportKind::NotUniform, t, [&] {
        return llvm::formatv("the operand of 'gpusafe.assume_uniform' is not "
                             "uniform in its grid: an "
                             "earlier block had {0} and this one has {1}",
                             toString(reg.type, earlier),
                             toString(reg.type, bits));
      });
}

static bool decodeAssumeUniform(Decoder &decoder, AssumeUniformOp op) {
  Regs regs = decoder.getRegisters(op.getValue());
  decoder.emit(
      [regs, scope = op.getScope()](Machine &machine, ThreadRange threads) {
        for (Reg reg : regs)
          checkUniform(machine, threads, reg, scope);
      });
  return decoder.bindResults(regs);
}

static bool decodeDynamicMemory(Decoder &decoder, MemRefType type) {
  Reg size = decoder.emitPerThread(i64, [](Machine &machine, ThreadIndex) {
    return TaggedValue{machine.launch.sharedBytes};
  });
  Reg base =
      decoder.addVariable({"", MemorySpace::Workgroup, std::nullopt, {}});
  return decoder.bindResults(createMemRef(decoder, type, base, size));
}

bool interpreter::decodeGpu(Decoder &decoder) {
  auto decodeRead = [&](SpecialRegister specialRegister,
                        gpu::Dimension axis = gpu::Dimension::x) {
    return decoder.bindResults(
        emitSpecialRegisterRead(decoder, specialRegister, unsigned(axis)));
  };
  auto decodeAxisRead = [&](SpecialRegister specialRegister) {
    return [&, specialRegister](auto op) {
      return decodeRead(specialRegister, op.getDimension());
    };
  };
  using enum SpecialRegister;
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case<gpu::ThreadIdOp>(decodeAxisRead(ThreadId))
      .Case<gpu::BlockIdOp>(decodeAxisRead(BlockId))
      .Case<gpu::BlockDimOp>(decodeAxisRead(BlockSize))
      .Case<gpu::GridDimOp>(decodeAxisRead(GridSize))
      .Case<gpu::GlobalIdOp>(decodeAxisRead(GlobalId))
      .Case<gpu::ClusterIdOp>(decodeAxisRead(ClusterId))
      .Case<gpu::ClusterDimOp>(decodeAxisRead(NumClusters))
      .Case<gpu::ClusterBlockIdOp>(decodeAxisRead(ClusterBlockId))
      .Case<gpu::ClusterDimBlocksOp>(decodeAxisRead(ClusterSize))
      .Case([&](gpu::LaneIdOp) { return decodeRead(LaneId); })
      .Case([&](gpu::SubgroupIdOp) { return decodeRead(SubgroupId); })
      .Case([&](gpu::SubgroupSizeOp) { return decodeRead(SubgroupSize); })
      .Case([&](gpu::NumSubgroupsOp) { return decodeRead(NumSubgroups); })
      .Case([&](gpu::BarrierOp) {
        emitLDSLoadWait(decoder);
        emitBarrier(decoder, wholeWorkgroup);
        return true;
      })
      .Case([&](gpu::ShuffleOp op) { return decodeShuffle(decoder, op); })
      .Case([&](gpu::RotateOp op) { return decodeRotate(decoder, op); })
      .Case([&](gpu::SubgroupBroadcastOp op) {
        std::optional<Reg> lane;
        if (op.getLane())
          lane = decoder.getScalarRegister(op.getLane());
        return decoder.bindResults(
            emitReadLane(decoder, {.isComposite = true},
                         decoder.getRegisters(op.getSrc()), lane));
      })
      .Case([&](gpu::SubgroupReduceOp op) {
        return decodeSubgroupReduce(decoder, op);
      })
      .Case([&](gpu::AllReduceOp op) { return decodeAllReduce(decoder, op); })
      .Case([&](gpu::DynamicSharedMemoryOp op) {
        return decodeDynamicMemory(decoder, op.getType());
      })
      .Case([&](gpu::PrintfOp op) { return decodeGpuPrintf(decoder, op); })
      .Case([&](ConvergentOp op) { return decodeConvergent(decoder, op); })
      .Case([&](ReconvergeOp) {
        ++decoder.numMarkers;
        return true;
      })
      .Case([&](NonUniformOp op) {
        return decoder.bindResults(decoder.getRegisters(op.getValue()));
      })
      .Case(
          [&](AssumeUniformOp op) { return decodeAssumeUniform(decoder, op); })
      .Default([&](Operation *) { return decodeWarpExecution(decoder); });
}
