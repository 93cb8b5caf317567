//===- Transfer.cpp - Collective loads and stores of matrices -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A transfer passes through a row-major array of elements, which keeps every
// bit. Its accesses belong to the whole subgroup, because the instructions do
// not specify which lane accesses an element. Reports name lane i for line i.

#include "Transfer.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

namespace {

using MatrixElements = SmallVector<TaggedValue, 256>;

/// The lines of a transfer, and their relation to the row-major elements.
struct MatrixLines {
  explicit MatrixLines(const MatrixTransfer &transfer) {
    const FragmentLayout &layout = transfer.fragment.layout;
    bool isRowMajor = !transfer.isColumnMajor;
    count = isRowMajor ? layout.numRows : layout.numColumns;
    length = isRowMajor ? layout.numColumns : layout.numRows;
    lineStep = isRowMajor ? length : 1;
    elementStep = isRowMajor ? 1 : count;
    numBytes = length * transfer.fragment.format.bits / 8;
  }

  /// The number of lines, and the elements and bytes in each.
  unsigned count, length, numBytes;
  /// The distances between lines and between a line's elements, in the array.
  unsigned lineStep, elementStep;
};

} // namespace

static void gatherElements(Machine &machine, ThreadIndex firstThread,
                           const Fragment &fragment, MatrixElements &elements) {
  const FragmentLayout &layout = fragment.layout;
  elements.resize(size_t(layout.numRows) * layout.numColumns);
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(fragment.format.bits);
  forEachFragmentElement(
      machine, firstThread, fragment, [&](uint32_t index, TaggedValue element) {
        elements[index] = {element.bits & mask, element.taint};
      });
}

static void scatterElements(Machine &machine, ThreadIndex firstThread,
                            const Fragment &fragment,
                            const TaggedValue *elements) {
  const FragmentLayout &layout = fragment.layout;
  unsigned element = 0;
  for (Reg reg : fragment.registers) {
    TaggedValue *lanes = machine[reg] + firstThread;
    std::fill_n(lanes, layout.numLanes, TaggedValue());
    for (unsigned shift = 0; shift < reg.type.bits;
         shift += fragment.format.bits) {
      const uint32_t *indices = layout.getIndices(element);
      ++element;
      for (unsigned lane = 0; lane < layout.numLanes; ++lane) {
        const TaggedValue &value = elements[indices[lane]];
        lanes[lane].bits |= value.bits << shift;
        lanes[lane].taint = std::max(lanes[lane].taint, value.taint);
      }
    }
  }
}

/// Returns the distance between the lines of `transfer` in bytes, or
/// `std::nullopt` after reporting an invalid operand.
static std::optional<int64_t> getByteStride(Machine &machine,
                                            ThreadRange threads,
                                            const MatrixTransfer &transfer,
                                            AccessKind kind) {
  if (!checkUniformOperand(machine, threads, transfer.address, "the address") ||
      !checkUniformOperand(machine, threads, *transfer.stride, "the stride"))
    return std::nullopt;
  ThreadIndex first = threads.front();
  int64_t stride = llvm::SignExtend64(machine[*transfer.stride][first].bits,
                                      transfer.stride->type.bits);
  auto bits = int64_t(uint64_t(stride) * transfer.strideUnitBits);
  if (bits % (8 * int64_t(transfer.alignment))) {
    machine.reportFault(ReportKind::Misaligned, first, [&] {
      return formatv("the stride of '{0}', {1} elements of {2} bits, is not a "
                     "multiple of {3} bytes",
                     machine.getCurrentOpName(), stride,
                     transfer.strideUnitBits, transfer.alignment);
    });
    return std::nullopt;
  }
  // A load with a short stride is a common way to broadcast a line.
  MatrixLines lines(transfer);
  if (kind == AccessKind::Write && lines.count > 1 &&
      std::abs(bits / 8) < lines.numBytes)
    machine.reportFault(ReportKind::UndefinedBehavior, first, [&] {
      return formatv("the {0} that '{1}' stores overlap: each has {2} bytes, "
                     "but the stride is {3} bytes",
                     transfer.isColumnMajor ? "columns" : "rows",
                     machine.getCurrentOpName(), lines.numBytes, bits / 8);
    });
  return bits / 8;
}

/// Returns the address of each line. That of an invalid line has
/// `invalidProvenance`, so that its accesses are skipped silently.
static SmallVector<TaggedValue, 32>
getLineAddresses(Machine &machine, ThreadRange threads,
                 const MatrixTransfer &transfer, AccessKind kind) {
  MatrixLines lines(transfer);
  SmallVector<TaggedValue, 32> addresses(lines.count,
                                         {0, 0, invalidProvenance});
  std::optional<int64_t> stride = 0;
  if (transfer.stride)
    stride = getByteStride(machine, threads, transfer, kind);
  for (unsigned line = 0; stride && line < lines.count; ++line) {
    ThreadIndex thread = threads[line % threads.size()];
    TaggedValue address = machine[transfer.address][thread];
    address.provenance = machine.memory.getObjectIndex(address);
    address.bits += line * uint64_t(*stride);
    MemoryRange range = machine.memory.resolve(
        thread, address, 0, lines.numBytes, kind, transfer.alignment);
    if (!range)
      continue;
    MemorySpace space = range.object->space;
    if (space == MemorySpace::Workgroup ||
        (transfer.stride && space != MemorySpace::Private)) {
      addresses[line] = address;
      continue;
    }
    machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
      return formatv("'{0}' accesses {1}, which is not in {2} memory",
                     machine.getCurrentOpName(), range.object->name,
                     transfer.stride ? "global or workgroup" : "workgroup");
    });
  }
  return addresses;
}

/// Adds the lines at `addresses` to the profile, as accesses of up to 16 bytes
/// by consecutive lanes.
static void profileLines(Machine &machine, ThreadRange threads,
                         ArrayRef<TaggedValue> addresses, unsigned lineBytes,
                         AccessKind kind) {
  unsigned pieceBytes = std::gcd(lineBytes, 16U);
  std::vector<TaggedValue> pieces(machine.blockSize);
  size_t numPieces = 0;
  auto flushPieces = [&] {
    if (numPieces)
      machine.memory.profileAccess(threads.take_front(numPieces), pieces.data(),
                                   pieceBytes, kind);
    numPieces = 0;
  };
  for (const TaggedValue &address : addresses) {
    for (unsigned offset = 0; offset < lineBytes; offset += pieceBytes) {
      pieces[threads[numPieces]] = {address.bits + offset, 0,
                                    address.provenance};
      ++numPieces;
      if (numPieces == threads.size())
        flushPieces();
    }
  }
  flushPieces();
}

/// Reads `elements` from memory or writes them to it, as `kind` selects.
static void accessLines(Machine &machine, ThreadRange threads,
                        const MatrixTransfer &transfer, AccessKind kind,
                        TaggedValue *elements) {
  MatrixLines lines(transfer);
  SmallVector<TaggedValue, 32> addresses =
      getLineAddresses(machine, threads, transfer, kind);
  if (machine.launch.recordProfile)
    profileLines(machine, threads, addresses, lines.numBytes, kind);

  const AccessOptions options = {.isCollective = true};
  const unsigned bits = transfer.fragment.format.bits;
  const uint64_t mask = llvm::maskTrailingOnes<uint64_t>(bits);
  const unsigned wordBytes = std::gcd(lines.numBytes, 8U);
  for (unsigned line = 0; line < lines.count; ++line) {
    ThreadIndex thread = threads[line % threads.size()];
    size_t index = size_t(line) * lines.lineStep;
    for (unsigned offset = 0; offset < lines.numBytes; offset += wordBytes) {
      TaggedValue word;
      if (kind == AccessKind::Read)
        word = machine.memory.load(thread, addresses[line], offset, wordBytes,
                                   options);
      for (unsigned shift = 0; shift < 8 * wordBytes; shift += bits) {
        TaggedValue &element = elements[index];
        index += lines.elementStep;
        if (kind == AccessKind::Read) {
          element = {word.bits >> shift & mask, word.taint};
          continue;
        }
        word.bits |= element.bits << shift;
        word.taint = std::max(word.taint, element.taint);
      }
      if (kind == AccessKind::Write)
        machine.memory.store(thread, addresses[line], offset, wordBytes, word,
                             options);
    }
  }
}

void interpreter::emitMatrixLoad(Decoder &decoder, MatrixTransfer transfer) {
  if (!verifyFragment(decoder, transfer.fragment, "D"))
    return;
  unsigned numLanes = transfer.fragment.layout.numLanes;
  emitMatrixCollective(
      decoder, Scope::Subgroup, numLanes,
      [transfer = std::move(transfer)](Machine &machine, ThreadRange threads) {
        const FragmentLayout &layout = transfer.fragment.layout;
        MatrixElements elements(size_t(layout.numRows) * layout.numColumns);
        accessLines(machine, threads, transfer, AccessKind::Read,
                    elements.data());
        scatterElements(machine, threads.front(), transfer.fragment,
                        elements.data());
      });
}

void interpreter::emitMatrixStore(Decoder &decoder, MatrixTransfer transfer) {
  if (!verifyFragment(decoder, transfer.fragment, "D"))
    return;
  ++decoder.numEffects;
  unsigned numLanes = transfer.fragment.layout.numLanes;
  emitMatrixCollective(
      decoder, Scope::Subgroup, numLanes,
      [transfer = std::move(transfer)](Machine &machine, ThreadRange threads) {
        MatrixElements elements;
        gatherElements(machine, threads.front(), transfer.fragment, elements);
        accessLines(machine, threads, transfer, AccessKind::Write,
                    elements.data());
      });
}

void interpreter::emitMatrixCopy(Decoder &decoder, Fragment source,
                                 Fragment destination) {
  unsigned numLanes = source.layout.numLanes;
  emitMatrixCollective(
      decoder, Scope::Subgroup, numLanes,
      [source = std::move(source), destination = std::move(destination)](
          Machine &machine, ThreadRange threads) {
        MatrixElements elements;
        gatherElements(machine, threads.front(), source, elements);
        scatterElements(machine, threads.front(), destination, elements.data());
      });
}
