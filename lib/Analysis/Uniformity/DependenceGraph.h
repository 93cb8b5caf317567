//===- DependenceGraph.h - The sparse graph that the analysis solves ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each node has a transfer function and a list of input nodes. Sync dependence
// and temporal divergence are ordinary inputs, so the solver needs no CFG. For
//
//     cf.cond_br %p, ^join(%a : i32), ^join(%b : i32)
//   ^join(%x: i32):
//     %y = arith.addi %x, %a : i32
//
// the graph is
//
//   %y = Function(%x, %a)
//   %x = Merge(%a, %b; successor index of the cf.cond_br)
//   successor index of the cf.cond_br = Function(%p)
//
// With assumptions, integer ops get exact transfer functions, such as `Binary`.

#ifndef GPUSAFE_LIB_ANALYSIS_UNIFORMITY_DEPENDENCEGRAPH_H
#define GPUSAFE_LIB_ANALYSIS_UNIFORMITY_DEPENDENCEGRAPH_H

#include "GpuSafe/Analysis/Memory/LoadUniformity.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Analysis/Uniformity/IntegerTransferFunctions.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe {

struct ScalarOp;

constexpr unsigned maxSubgroupSize = 64;

/// The graph behind `UniformityAnalysis`. A node is built when a query first
/// reaches it.
class DependenceGraph {
public:
  struct Node;

  DependenceGraph(DeviceCallGraph &callGraph,
                  const std::optional<UniformityAssumptions> &assumptions);

  /// Returns the node of the definition of `value`.
  Node *getValueNode(Value value);
  /// Returns the node of a use of `value` in `useBlock`, which includes
  /// temporal divergence.
  Node *getUseNode(Value value, Block *useBlock);
  Node *getSuccessorIndexNode(Operation *op);
  /// Returns a node that depends on the successor index of each of `branches`.
  Node *getBranchSetNode(SyncDependenceAnalysis::Branches branches);
  const UniformityAssumptions &getAssumptions() const {
    assert(assumptions && "the analysis has no assumptions");
    return *assumptions;
  }
  /// Returns the fixed point of `root`, and solves all nodes that it reaches.
  const UniformityLatticeValue &solve(Node *root);

  /// Whether a larger subgroup size might have made a node less uniform.
  bool dependsOnSubgroupSize = false;

  /// The transfer function of a node.
  enum class Transfer : uint8_t {
    /// The node's initial state, with a dependence on each input.
    Function,
    /// As `Function`, for a value that is read from memory or from other lanes.
    /// Its divergence counts as that of data.
    Data,
    /// The join of the first `count` inputs. The other inputs are the branches
    /// that select among them.
    Merge,
    /// The first input. If there is a second, it is a successor index, and the
    /// node has no state unless that index can be `count`.
    Gate,
    /// The first input, which is a callee's summary, with the other inputs as
    /// its arguments.
    Call,
    /// The operation `op` on two inputs.
    Binary,
    /// A truncation or an extension of the input from `count` bits.
    ZeroExtend,
    SignExtend,
    Select,
    /// The more uniform of two inputs that describe the same value.
    MostUniform,
    /// The successor index of the switch `anchor`, whose flag is the input.
    Switch,
    /// The first input if it is uniform in a subgroup, and otherwise the
    /// second.
    Broadcast,
    /// The lane that a shuffle reads, from its lane operand, its segment mask
    /// and the lane ID. `count` is the `ShuffleKind`.
    SourceLane,
    /// The result of a shuffle, from its value, its source lane and its segment
    /// mask. `count` is the `ShuffleKind`.
    Shuffle,
    /// The first input, which combines the second with its shuffled copy. It is
    /// equal in two lanes whose IDs have the third input as their xor.
    Butterfly,
  };

  struct Node {
    /// Prints the transfer function, the number of inputs and the state.
    void print(raw_ostream &os) const;
    friend raw_ostream &operator<<(raw_ostream &os, const Node &node) {
      node.print(os);
      return os;
    }

    /// An auxiliary node is an intermediate result that has no anchor in the
    /// IR.
    enum Kind : uint8_t {
      ValueNode,
      SuccessorIndexNode,
      BranchSetNode,
      AuxiliaryNode
    };
    /// A node passes through these phases in order. An `Evaluated` node has an
    /// input that is not `Solved`, so its state may still change.
    enum Phase : uint8_t { New, Built, OnStack, Evaluated, Solved };
    /// A link in the list of the nodes to evaluate again when this one changes.
    struct User {
      Node *node;
      User *next;
    };

    /// The `Value`, the op, or the array of `count` branches that the node
    /// stands for. Once the node is built, only a `Switch` has one.
    const void *anchor;
    Kind kind;
    /// Whether the node is part of a summary, which treats its function's
    /// parameters as uniform. A call depends on the summary and on its own
    /// operands, so that a divergent call does not affect the others.
    bool isSummary;
    Phase phase = New;
    Transfer transfer = Transfer::Function;
    IntOp op = IntOp::Add;
    uint8_t width = 64;
    /// A node without a state is at the bottom of the lattice: no execution is
    /// known to reach it.
    bool hasState = false, isQueued = false;
    /// A parameter of the transfer function.
    unsigned count = 0;
    ArrayRef<Node *> inputs = {};
    User *users = nullptr;
    /// A `Function` node has its initial state here even before `hasState` is
    /// set.
    UniformityLatticeValue state = {};
  };

private:
  using NodeList = SmallVector<Node *, 4>;

  // Solver.cpp
  void *allocateNode();
  Node *getOrCreateNode(const void *anchor, Node::Kind kind);
  /// Creates an auxiliary node. A `width` of 0, for an untracked type, means
  /// 64.
  Node *createNode(Transfer transfer, ArrayRef<Node *> inputs,
                   unsigned width = 64, unsigned count = 0);
  Node *createNode(const UniformityLatticeValue &state,
                   ArrayRef<Node *> inputs = {});
  Node *createNode(IntOp op, Node *lhs, Node *rhs, unsigned width);
  Node *createConstant(uint64_t value, unsigned width);
  void buildNode(Node &node);
  void updateNode(Node &node);
  void drainWorklist();

  // EvaluateNodes.cpp
  std::optional<UniformityLatticeValue> evaluate(const Node &node);
  UniformityLatticeValue evaluateSwitch(Operation *op,
                                        const UniformityLatticeValue &flag,
                                        unsigned width);

  // BuildControlFlowNodes.cpp. A `build` function returns a node that is equal
  // to its argument.
  Node *buildValue(Value value);
  Node *buildSuccessorIndex(Operation *op);
  Node *buildRegionSuccessorIndex(Operation *op);
  Node *buildCallResult(OpResult result, FunctionInfo &callee);
  Node *buildParameter(BlockArgument argument, FunctionInfo &info);
  Node *buildBlockArgument(BlockArgument argument);
  Node *buildRegionSuccessorInput(Value value, RegionBranchOpInterface op);
  Node *createGates(Node *value, BlockOperand &edge);
  void addReturnBranches(Region &region, NodeList &inputs);
  RegionBranchOpInterface getPerThreadRegionBranch(Operation *op);

  // BuildArithmeticNodes.cpp. A `build` function returns null for an op that it
  // does not model.
  Node *buildArithmetic(OpResult result);
  Node *createCompare(llvm::CmpInst::Predicate predicate, Node *lhs, Node *rhs,
                      unsigned width);
  Node *createCast(Node *value, unsigned fromWidth, unsigned toWidth,
                   bool isSigned);
  Node *createFloorModulo(Node *lhs, Node *rhs);
  Node *buildAffine(OpResult result);
  Node *buildAffine(AffineExpr expression, ValueRange operands,
                    unsigned dimensionCount, Operation *user);
  Node *buildAffine(AffineMap map, ValueRange operands, IntOp combine,
                    Operation *user);
  Node *buildRegionCondition(Operation *op);

  // BuildAggregateNodes.cpp
  Node *buildExtraction(OpResult result);
  Node *buildVectorElement(OpResult result, int64_t position);

  // BuildLoopConditionNodes.cpp
  Node *cancelLoopStart(Node *node, const ScalarOp &view, Block *useBlock);
  Value skipRemainderLoop(Value start, NodeList &inputs);
  Node *cancelCommonAddends(Node *condition, Value lhs, Value rhs,
                            Block *useBlock);

  // ShuffleNodes.cpp
  Node *buildShuffle(OpResult result, const LaneOpInfo &laneInfo);
  Node *buildShuffledField(Operation *extraction);
  Node *buildSegmentMask(Operation *op, const LaneOpInfo &laneInfo);
  Node *buildSourceLane(Operation *op, const LaneOpInfo &laneInfo,
                        Node *segments);
  Node *buildButterflyStep(Value value, Node *fallback);
  Operation *matchButterflyStep(Value value, LaneOpInfo &laneInfo);
  UniformityLatticeValue evaluateSourceLane(const Node &node);
  UniformityLatticeValue evaluateShuffle(const Node &node);
  UniformityLatticeValue evaluateButterfly(const Node &node);

  // BuildThreadOpNodes.cpp
  Node *buildOpResult(OpResult result, const LaneOpInfo &laneInfo);
  Node *buildByLaneOpKind(OpResult result, const LaneOpInfo &laneInfo);
  Node *buildIdOrSize(Value value, LaneOpKind kind, unsigned variant);
  Node *buildClusterIndex(Operation *op, IntOp division);
  UniformityLatticeValue getLaneIdState(Value source);
  Node *buildLoad(OpResult result, const LaneOpInfo &laneInfo);
  Node *getLaneOperandNode(LaneOperand operand, Operation *user);
  /// Creates a node that is as uniform as `level` and as each of `inputs`, with
  /// the divergence source `source`.
  Node *createWithUniformity(Uniformity level, Value source,
                             ArrayRef<Node *> inputs = {});
  /// Creates a node for a value that the analysis does not model. It is
  /// divergent or, in optimistic mode, as uniform as `inputs`.
  Node *createOpaque(Value source, ArrayRef<Node *> inputs = {});
  NodeList getUseNodes(ValueRange values, Operation *user);

  DeviceCallGraph &callGraph;
  std::optional<UniformityAssumptions> assumptions;
  unsigned subgroupSize;
  std::optional<IntegerTransferFunctions> transferFunctions;
  LoadUniformityAnalysis loads;
  /// The `isSummary` flag of the nodes that are being created.
  bool isSummary;
  llvm::BumpPtrAllocator allocator;
  /// An auxiliary node whose memory the next allocation reuses.
  Node *recycledNode = nullptr;
  DenseMap<const void *, Node *> nodes;
  /// For each structured op, the operands that are forwarded to each value.
  DenseMap<Operation *, RegionBranchInverseSuccessorMapping> regionSources;
  /// The nodes of the current query that are in the phase `Evaluated`, and
  /// those of them to evaluate again.
  SmallVector<Node *> unsolvedNodes, worklist;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_ANALYSIS_UNIFORMITY_DEPENDENCEGRAPH_H
