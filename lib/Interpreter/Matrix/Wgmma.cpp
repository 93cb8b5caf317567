//===- Wgmma.cpp - The asynchronous multiplication of a warpgroup ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A `wgmma` computes its result when it is issued, but counts as incomplete
// until a wait retires its group. Until then, both of these are reported:
//
//   wgmma.mma_async {d0, ...}, a, b, ...;
//   wgmma.commit_group;
//   st.shared [tile], x;     // the race detector knows the asynchronous reads
//   add.f32 y, d0, 1.0;      // d0 carries the number of its group
//   wgmma.wait_group 0;
//
// The number is a tag in `TaggedValue::provenance`, so that it follows copies.
// AccumulatorUses.cpp removes it before any other op can observe it.

#include "../Async/Swizzle.h"
#include "../Decode/Rounding.h"
#include "../Machine/AsyncAgents.h"
#include "NVIDIA.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

namespace {

/// The incomplete `wgmma` instructions of one warpgroup.
struct WgmmaQueue {
  struct Group {
    /// The reads of a committed group, and of the groups before it.
    Clock reads;
    /// The last instruction of the group, or null if the group is empty.
    Operation *lastOp = nullptr;
    /// The first op that used a result of the group too early, or null.
    Operation *firstUser = nullptr;
  };
  /// A tag has this bit, and the number of a group modulo `tagPeriod`.
  static constexpr uint32_t tagBit = 1U << 31, tagPeriod = 1U << 30;

  uint32_t getOpenTag() const {
    return tagBit | (numRetired + groups.size() - 1) % tagPeriod;
  }
  static bool isTag(uint32_t provenance) {
    return provenance - tagBit < tagPeriod;
  }
  /// Returns the group of `tag`, or null if that group has been retired.
  Group *findGroup(uint32_t tag) {
    uint32_t index = (tag - numRetired) % tagPeriod;
    return index < groups.size() ? &groups[index] : nullptr;
  }

  /// The committed groups, oldest first, and then the open one.
  std::deque<Group> groups = {Group()};
  std::optional<AsyncAgent> agent;
  uint32_t numRetired = 0;
  bool hasFence = false;
};

struct WgmmaState : BlockState {
  std::array<WgmmaQueue, maxBlockSize / lanesPerWarpgroup> queues;
};

/// The fields of a matrix descriptor, in bytes.
struct TileDescriptor {
  explicit TileDescriptor(uint64_t bits)
      : start((bits & 0x3fff) << 4), leadingOffset((bits >> 16 & 0x3fff) << 4),
        strideOffset((bits >> 32 & 0x3fff) << 4),
        patternOffset((bits >> 49 & 7) << 7),
        swizzle(bits >> 62 ? 256 >> (bits >> 62) : 0) {}

  /// Returns the address of `byte` in `line`. A line is contiguous up to the
  /// span of the swizzle, and 8 lines of one span form a dense atom.
  uint64_t getAddress(unsigned line, unsigned byte, bool isTransposed) const {
    unsigned span = swizzle ? swizzle : 16;
    uint64_t nextLines = strideOffset, nextSpan = leadingOffset;
    if (isTransposed && !swizzle)
      std::swap(nextLines, nextSpan);
    uint64_t address = start + line / 8 * nextLines +
                       line % 8 * uint64_t(span) + byte / span * nextSpan +
                       byte % span;
    return (applySwizzle(address - patternOffset, swizzle) + patternOffset) &
           0x3ffff;
  }

  uint64_t start, leadingOffset, strideOffset, patternOffset;
  unsigned swizzle;
};

/// Reads a multiplicand from workgroup memory.
struct TileReader {
  void read(Machine &machine, ThreadRange threads, AsyncAgent agent,
            DenseMatrix &matrix) const;

  SharedTile tile;
  ElementFormat format;
  /// The extent along M or N, and along K.
  unsigned numRows, k;
  /// Whether the tile is B, whose dense matrix has K rows.
  bool isB;
};

} // namespace

static WgmmaQueue &getWgmmaQueue(Machine &machine, ThreadIndex thread) {
  return machine.getBlockState<WgmmaState>().queues[thread / lanesPerWarpgroup];
}

void TileReader::read(Machine &machine, ThreadRange threads, AsyncAgent agent,
                      DenseMatrix &matrix) const {
  matrix.resize(1, isB ? k : numRows, isB ? numRows : k);
  if (!checkUniformOperand(machine, threads, tile.descriptor,
                           isB ? "the descriptor of B" : "the descriptor of A"))
    return;
  TileDescriptor descriptor(machine[tile.descriptor][threads.front()].bits);
  ElementReader readElement(format);
  const size_t rowStep = isB ? 1 : k, kStep = isB ? numRows : 1;
  const size_t elementStep = tile.isTransposed ? rowStep : kStep;
  // A swizzle permutes chunks of 16 bytes, and keeps each one contiguous.
  const unsigned chunkLength = 128 / format.bits;
  // An overrun belongs to the object at the start, and not to its neighbour.
  uint32_t object = machine.memory.getObjectIndex({descriptor.start});
  for (unsigned row = 0; row < numRows;
       row += tile.isTransposed ? chunkLength : 1) {
    // Each warp reads its own rows of A.
    ThreadIndex thread = threads[isB ? 0 : row / 16 * lanesPerWarp];
    for (unsigned depth = 0; depth < k;
         depth += tile.isTransposed ? 1 : chunkLength) {
      unsigned line = tile.firstRow + row, column = tile.firstK + depth;
      if (tile.isTransposed)
        std::swap(line, column);
      uint64_t address = descriptor.getAddress(line, column * format.bits / 8,
                                               tile.isTransposed);
      MemoryRange range = machine.memory.resolve(thread, {address, 0, object},
                                                 0, 16, AccessKind::Read);
      if (!range)
        continue;
      machine.memory.recordAsyncAccess(agent, thread, range, 16,
                                       AccessKind::Read);
      uint64_t words[2];
      std::memcpy(words, range.getBytes(), sizeof(words));
      double *values = matrix.values.data() + row * rowStep + depth * kStep;
      for (unsigned i = 0, bit = 0; bit < 128; ++i, bit += format.bits)
        values[i * elementStep] = readElement(words[bit / 64] >> bit % 64);
    }
  }
}

/// Reports that `thread` uses a result of the incomplete `group`.
static void reportEarlyUse(Machine &machine, ThreadIndex thread,
                           WgmmaQueue::Group &group, bool isCommitted) {
  // One missing wait would otherwise be reported for each register.
  Operation *user = machine.program.instructions[machine.pc].op;
  if (group.firstUser && group.firstUser != user)
    return;
  group.firstUser = user;
  Report *report = machine.reportFault(ReportKind::AsyncHazard, thread, [&] {
    return formatv("'{0}' uses the accumulator of an incomplete wgmma",
                   machine.getCurrentOpName());
  });
  if (report)
    report->notes.emplace_back(
        group.lastOp->getLoc(),
        isCommitted ? "no wgmma.wait_group has retired the group of this wgmma"
                    : "no wgmma.commit_group follows this wgmma");
}

void interpreter::emitAccumulatorCheck(Decoder &decoder, Regs regs,
                                       std::optional<Reg> storeAddress) {
  decoder.emit([storeAddress, regs = std::move(regs)](Machine &machine,
                                                      ThreadRange threads) {
    WgmmaState &state = machine.getBlockState<WgmmaState>();
    for (Reg reg : regs) {
      TaggedValue *values = machine[reg];
      for (ThreadIndex thread : threads) {
        uint32_t tag = values[thread].provenance;
        if (!WgmmaQueue::isTag(tag))
          continue;
        values[thread].provenance = 0;
        WgmmaQueue &queue = state.queues[thread / lanesPerWarpgroup];
        WgmmaQueue::Group *group = queue.findGroup(tag);
        if (!group || !group->lastOp ||
            (storeAddress &&
             machine.memory.getSpace(machine[*storeAddress][thread]) ==
                 MemorySpace::Private))
          continue;
        reportEarlyUse(machine, thread, *group, group != &queue.groups.back());
      }
    }
  });
}

/// Returns whether `wgmma` has a valid shape and valid transposes. Otherwise
/// reports it as unsupported.
static bool verifyWgmma(Decoder &decoder, const Wgmma &wgmma,
                        ElementFormat format) {
  auto [m, n, k] = wgmma.form.shape;
  bool isSparse = wgmma.form.isSparse;
  if (m != 64 || !n || n % 8 || n > 256 || format.bits == 64 ||
      format.bits == 4 || (isSparse && format.bits == 1) ||
      k != (isSparse ? 512U : 256U) / format.bits) {
    reportUnsupportedForm(decoder, wgmma.form);
    return false;
  }
  if (format.bits == 16 || (!wgmma.bTile.isTransposed &&
                            !(wgmma.aTile && wgmma.aTile->isTransposed)))
    return true;
  reportUnsupportedMatrix(decoder,
                          "a transposed matrix of " + wgmma.form.aType);
  return false;
}

/// Adds the current instruction to the open group of the warpgroup `threads`.
/// Returns the agent of the warpgroup's reads.
static AsyncAgent issueWgmma(Machine &machine, ThreadRange threads) {
  WgmmaQueue &queue = getWgmmaQueue(machine, threads.front());
  if (!queue.hasFence)
    machine.reportFault(ReportKind::AsyncHazard, threads.front(), [&] {
      return formatv("no wgmma.fence precedes '{0}'",
                     machine.getCurrentOpName());
    });
  if (!queue.agent)
    queue.agent = machine.memory.createAgent(Proxy::Async);
  queue.groups.back().lastOp = machine.program.instructions[machine.pc].op;
  return *queue.agent;
}

/// Emits the tagging of `regs` with the open group of their warpgroup.
static void emitAccumulatorTags(Decoder &decoder, const Regs &regs) {
  decoder.emit([regs](Machine &machine, ThreadRange threads) {
    SmallVector<uint32_t> tags;
    for (const WgmmaQueue &queue : machine.getBlockState<WgmmaState>().queues)
      tags.push_back(queue.getOpenTag());
    for (Reg reg : regs) {
      TaggedValue *values = machine[reg];
      for (ThreadIndex thread : threads)
        values[thread].provenance = tags[thread / lanesPerWarpgroup];
    }
  });
}

Regs interpreter::emitWgmma(Decoder &decoder, const Wgmma &wgmma,
                            ArrayRef<ScalarType> resultTypes) {
  const MatrixForm &form = wgmma.form;
  std::optional<MatrixFormats> formats = getMatrixFormats(decoder, form);
  if (!formats || !verifyWgmma(decoder, wgmma, formats->a))
    return {};
  MatrixShape stored = form.shape;
  std::optional<Sparsity> sparsity;
  if (wgmma.sparseOperands) {
    stored.k /= 2;
    sparsity = emitSparsity(decoder, form, formats->a, *wgmma.sparseOperands);
  }
  Fragment a, c = {wgmma.accumulator, formats->d,
                   getMmaLayout(form.shape, MatrixOperand::C, formats->d)};
  if (decoder.getConstantBits(wgmma.accumulates) != uint64_t(0))
    verifyFragment(decoder, c, "D");
  std::optional<TileReader> aReader;
  if (wgmma.aTile) {
    aReader = {*wgmma.aTile, formats->a, stored.m, stored.k, /*isB=*/false};
  } else {
    a = {wgmma.aRegisters, formats->a,
         getMmaLayout(stored, MatrixOperand::A, formats->a)};
    verifyFragment(decoder, a, "A");
    emitAccumulatorCheck(decoder, a.registers);
  }
  TileReader bReader = {wgmma.bTile, formats->b, form.shape.n, form.shape.k,
                        /*isB=*/true};
  Fragment result = createResultFragment(decoder, formats->d, c.layout);

  auto action = [=, accumulates = wgmma.accumulates, options = form.options](
                    Machine &machine, ThreadRange threads) {
    thread_local DenseMatrix aMatrix, bMatrix, accumulator, indices;
    ThreadIndex first = threads.front();
    AsyncAgent agent = issueWgmma(machine, threads);
    if (aReader)
      aReader->read(machine, threads, agent, aMatrix);
    else
      readFragment(machine, first, a, aMatrix);
    bReader.read(machine, threads, agent, bMatrix);
    checkUniformOperand(machine, threads, accumulates, "the operand scale-d");
    if (machine[accumulates][first].bits)
      readFragment(machine, first, c, accumulator);
    else
      accumulator.resize(1, c.layout.numRows, c.layout.numColumns);
    if (sparsity)
      readFragment(machine, first, sparsity->indices, indices);
    multiplyAccumulate(aMatrix, bMatrix, accumulator, options,
                       /*isDouble=*/false, sparsity ? &indices : nullptr,
                       sparsity ? sparsity->groupSize : 0);
    writeFragment(machine, first, result, accumulator, options.saturates);
  };
  emitMatrixCollective(decoder, Scope::Warpgroup, lanesPerWarp,
                       std::move(action));
  for (Reg &reg : result.registers)
    reg = emitUnspecifiedRounding(decoder, reg);
  Regs results = emitResultCast(decoder, result.registers, resultTypes);
  emitAccumulatorTags(decoder, results);
  return results;
}

void interpreter::emitWgmmaFence(Decoder &decoder) {
  emitMatrixCollective(decoder, Scope::Warpgroup, lanesPerWarp,
                       [](Machine &machine, ThreadRange threads) {
                         getWgmmaQueue(machine, threads.front()).hasFence =
                             true;
                       });
}

void interpreter::emitWgmmaCommit(Decoder &decoder) {
  emitMatrixCollective(decoder, Scope::Warpgroup, lanesPerWarp,
                       [](Machine &machine, ThreadRange threads) {
                         WgmmaQueue &queue =
                             getWgmmaQueue(machine, threads.front());
                         if (queue.groups.back().lastOp)
                           queue.groups.back().reads =
                               releaseAgent(machine, *queue.agent);
                         queue.groups.emplace_back();
                       });
}

void interpreter::emitWgmmaWait(Decoder &decoder, uint64_t numPendingGroups) {
  emitMatrixCollective(
      decoder, Scope::Warpgroup, lanesPerWarp,
      [numPendingGroups](Machine &machine, ThreadRange threads) {
        WgmmaQueue &queue = getWgmmaQueue(machine, threads.front());
        while (queue.groups.size() - 1 > numPendingGroups) {
          // Every thread acquires the reads of all four warps, because programs
          // let one thread release a tile for the whole warpgroup.
          machine.memory.acquire(threads, queue.groups.front().reads);
          queue.groups.pop_front();
          ++queue.numRetired;
        }
      });
}
