//===- Lanes.h - Lane behavior of the ops of all dialects -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Classifies an op as a collective or not, and gives the uniformity of its
// results and the meaning of its operands. For example,
//
//   %r = nvvm.shfl.sync bfly %mask, %x, %offset, %clamp : i32 -> i32
//
// is a subgroup collective of the lanes in %mask, with the kind `Shuffle`, the
// variant `Butterfly`, the value %x and the lane %offset. The equivalent LLVM
// intrinsic and inline PTX have the same description.

#ifndef GPUSAFE_MODELS_LANES_H
#define GPUSAFE_MODELS_LANES_H

#include "GpuSafe/IR/LaneBehavior.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

#include <functional>
#include <memory>

namespace mlir::gpusafe {

/// The semantic class of an op, beyond its `LaneBehavior`. The comments refer
/// to the fields of `LaneOpInfo`. Clients test ranges of these enumerators, so
/// their order matters.
enum class LaneOpKind : uint8_t {
  None,
  /// An unknown op, which is conservatively a collective.
  Unknown,

  // The variant of these five is a dimension, or `anyDimension`.
  ThreadId,
  GlobalId,
  BlockId,
  BlockSize,
  GridSize,

  LinearThreadId,
  LaneId,
  /// The mask of the lanes whose ID has the `LaneOrder` `variant` to this
  /// lane's.
  LaneMask,
  /// Adds to `lane` the number of lower lanes in the mask `value`. The variant
  /// is the first of the 32 lanes that the mask covers.
  CountLowerLanes,
  SubgroupId,
  SubgroupSize,
  SubgroupCount,
  /// A special register that may change at any time, but is uniform in a
  /// subgroup.
  SubgroupRegister,
  /// A pointer to memory with three 16-bit block sizes at the offset `variant`.
  LaunchPacket,
  /// A value that is divergent by design, so that even the optimistic mode
  /// treats it so.
  PerThread,
  /// Returns its operand, and assumes that it is uniform.
  Assumption,

  /// The variant is a `BarrierKind`. `value` is the barrier's ID, if it has
  /// one.
  Barrier,
  /// Returns `value` from the lane that `lane` selects. The variant is a
  /// `ShuffleKind`.
  Shuffle,
  /// Returns `value` from one lane to all participating lanes.
  Broadcast,
  /// Returns the mask of the participating lanes in which `value` is true, or
  /// of all of them if there is no `value`.
  Ballot,
  /// Returns the mask of the participating lanes whose `value` equals this
  /// lane's.
  Match,
  Vote,
  Matrix,
  /// The arrival at a grid barrier, which one thread of each block executes.
  GridArrival,
  /// Half of the address at which CUDA counts those arrivals.
  GridWorkspace,

  /// A load that is neither volatile nor atomic. The variant is LLVM's address
  /// space.
  Load,
  /// For this kind and for `Atomic`, a read-modify-write, the variant is 1 if
  /// the op has acquire ordering.
  VolatileOrAtomicLoad,
  Atomic,
  Fence,
  /// Aborts the launch.
  Trap,
  /// Ends the thread.
  Exit,
  /// May select a shader's resource from an array.
  ResourceLookup,
};

constexpr uint8_t anyDimension = 3;
enum LaneOrder : uint8_t { Lower = 1, Same = 2, Higher = 4 };
/// Threads may synchronize with each other at different unaligned barriers.
enum BarrierKind : uint8_t { Aligned, Unaligned };
/// The lane operand of a `ByteAddress` shuffle is four times the source lane's
/// ID.
enum ShuffleKind : uint8_t { Relative, Index, Butterfly, ByteAddress };

/// An SSA operand, a literal in the text of inline assembly, or neither.
struct LaneOperand {
  explicit operator bool() const { return value || literal; }

  std::optional<uint64_t> getConstant() const;

  Value value = nullptr;
  std::optional<uint64_t> literal = std::nullopt;
};

/// The complete description of an op.
struct LaneOpInfo : LaneBehavior {
  LaneOpKind kind = LaneOpKind::None;
  uint8_t variant = 0;
  /// The participation of a collective. If `gpusafe.convergent` cannot
  /// represent it, `collective` has `active` instead.
  Participation participation = Participation::Active;
  /// The lane mask or the thread count.
  LaneOperand members;
  /// The predicate under which inline assembly executes its collective, or
  /// null.
  Value predicate = nullptr;
  LaneOperand value, lane;
  /// PTX's operand `c` of a shuffle: the segment mask and the clamp.
  LaneOperand segments;
};

/// The part of a `LaneOpInfo` that refers to no operand, and is cheaper to
/// compute.
struct LaneOpSummary {
  bool isCollective = false;
  bool hasPredicate = false;
  Scope scope = Scope::Subgroup;
  Participation participation = Participation::Active;
  LaneOpKind kind = LaneOpKind::None;
  uint8_t variant = 0;
};

struct LaneRule;

/// Classifies ops by their attributes, their interface, their name, or the
/// intrinsic, library function or inline assembly that they call. It caches the
/// result for each name.
class LaneModel {
public:
  /// Returns the op that `symbol` refers to in `user`.
  using SymbolLookupFn =
      std::function<Operation *(Operation *user, SymbolRefAttr symbol)>;
  explicit LaneModel(SymbolLookupFn lookupSymbol);
  ~LaneModel();

  /// Returns the description of `op`, or nothing for an unclassified op and for
  /// a call to a function definition. `callee` is the callee of a direct call.
  ///
  /// Unknown assembly, an indirect call and a call to an unknown declaration
  /// are `active` collectives with divergent results. The results of loads and
  /// of structured ops are divergent here; `UniformityAnalysis` refines them.
  std::optional<LaneOpInfo> getLaneOpInfo(Operation *op,
                                          FunctionOpInterface callee);
  std::optional<LaneOpSummary> getLaneOpSummary(Operation *op,
                                                FunctionOpInterface callee);
  /// Returns whether an op called `name` can be a collective, order memory or
  /// end a thread without a `gpusafe` attribute. This excludes loads, for which
  /// there is `isVolatileOrAtomicLoad`.
  static bool maySynchronize(OperationName name);
  /// Returns whether `gpusafe.collective` and `gpusafe.uniformity` apply to an
  /// op called `name`: a call, inline assembly or an unclassified op.
  static bool acceptsLaneAttributes(OperationName name);
  static bool hasLaneAttributes(Operation *op);
  /// Returns whether `op` is a volatile or atomic `llvm.load`.
  static bool isVolatileOrAtomicLoad(Operation *op);

private:
  struct Cache;
  /// Returns the rule for `op`, or nothing if it is unclassified or implements
  /// `LaneBehaviorOpInterface`.
  std::optional<LaneRule> findRule(Operation *op, FunctionOpInterface callee);

  SymbolLookupFn lookupSymbol;
  std::unique_ptr<Cache> cache;
};

/// Returns the behavior of `op`, from a temporary `LaneModel`.
std::optional<LaneBehavior> getLaneBehavior(Operation *op,
                                            SymbolTableCollection &symbols);

/// Returns the behavior of the op or LLVM intrinsic called `name`, or nothing
/// if it is unclassified.
std::optional<LaneBehavior> getLaneBehaviorByName(StringRef name);

/// Returns the name of the LLVM intrinsic that `op` calls, or else that of
/// `op`.
StringRef getInstructionName(Operation *op);

/// Returns whether `callee` has parameters and is declared not to access
/// memory. Its result is then as uniform as its operands, unless it reads a
/// special register.
bool isPureDeclaration(FunctionOpInterface callee);

/// Returns whether `op` is a convergent call to `llvm.sideeffect`, which keeps
/// LLVM from duplicating or bypassing its block.
bool isConvergentMarker(Operation *op);

/// Returns whether `op` is, or lowers to, inline assembly or a convergent
/// intrinsic that LLVM does not declare convergent.
bool hidesConvergenceFromLLVM(Operation *op);

/// Returns the kind and the dimension of `argument` of a `gpu.launch`.
std::pair<LaneOpKind, unsigned> classifyLaunchArgument(BlockArgument argument);

/// Returns whether `op` is a kernel function, a shader entry point or a
/// `gpu.launch`.
bool isKernel(Operation *op);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_LANES_H
