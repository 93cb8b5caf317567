//===- LibraryLaneRules.cpp - Lane behavior of library functions ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The sources are libdevice's guide, ROCm's device libraries, and the OpenCL C
// specification with its subgroup extensions.

#include "LaneRule.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::rules;
using enum Uniformity;

/// Adds the work-item functions with `prefix`. In this table, a name without
/// parentheses matches as a prefix.
static void addWorkItemRules(RuleTable &table, StringRef prefix) {
  // These functions take the dimension as their operand.
  auto addId = [&](StringRef name, Uniformity level, LaneOpKind kind) {
    table.add(prefix, name,
              perThread.withUniformity(level, LaneRule::All)
                  .withKind(kind, anyDimension)
                  .withOperands(0));
  };
  addId("get_local_id()", Divergent, LaneOpKind::ThreadId);
  addId("get_global_id()", Divergent, LaneOpKind::GlobalId);
  addId("get_group_id()", Workgroup, LaneOpKind::BlockId);
  addId("get_local_size()", Workgroup, LaneOpKind::BlockSize);
  addId("get_enqueued_local_size()", Uniform, LaneOpKind::BlockSize);
  addId("get_num_groups()", Uniform, LaneOpKind::GridSize);
  table.add(prefix, "get_global_offset() get_global_size() get_work_dim()",
            pure);
  table.add(prefix, "get_local_linear_id()",
            perThread.withKind(LaneOpKind::LinearThreadId));
  table.add(prefix, "get_global_linear_id()",
            perThread.withKind(LaneOpKind::PerThread));
}

static void addOpenCLRules(RuleTable &table) {
  auto add = [&](StringRef names, LaneRule rule) {
    table.add("cl ", names, rule);
  };
  addWorkItemRules(table, "cl ");
  add("get_sub_group_local_id()", perThread.withKind(LaneOpKind::LaneId));
  add("get_sub_group_id()",
      uniformAt(Subgroup).withKind(LaneOpKind::SubgroupId));
  add("get_max_sub_group_size()",
      uniformAt(Uniform).withKind(LaneOpKind::SubgroupSize));
  add("get_num_sub_groups()",
      uniformAt(Workgroup).withKind(LaneOpKind::SubgroupCount));
  add("get_enqueued_num_sub_groups()", uniformAt(Uniform));
  add("get_sub_group_size()", uniformAt(Subgroup));
  add("get_sub_group", perThread.withKind(LaneOpKind::PerThread));

  add("barrier() work_group_barrier()", barrier(Scope::Workgroup));
  add("async_work_group wait_group_events() work_group",
      allThreads(Scope::Workgroup));
  add("work_group_all() work_group_any() work_group_broadcast() "
      "work_group_reduce",
      allThreads(Scope::Workgroup).withUniformity(Workgroup));
  add("sub_group_barrier()", barrier(Scope::Subgroup));
  add("sub_group_scan", allLanes);
  add("sub_group_all() sub_group_any() sub_group_broadcast() sub_group_reduce",
      allLanes.withUniformity(Subgroup).withKind(LaneOpKind::Vote));
  add("sub_group_ballot() sub_group_broadcast_first() "
      "sub_group_non_uniform_all sub_group_non_uniform_all() "
      "sub_group_non_uniform_any() sub_group_non_uniform_broadcast() "
      "sub_group_non_uniform_reduce",
      activeVote);
  add("sub_group", active);

  // The newer atomics take their order as an operand.
  add("atom atomic", atomic);
  add("atomic_compare atomic_exchange atomic_exchange() atomic_fetch "
      "atomic_flag",
      atomic.withKind(LaneOpKind::Atomic, 1));
  add("atomic_load atomic_load()", acquire);
  add("atomic_work_item_fence() mem_fence() read_mem_fence() write_mem_fence()",
      fence);
  add("read_imagef() read_imagei() read_imageui() vload2() vload3() vload4() "
      "vload8() vload16()",
      load(0));
}

static void addDeviceLibraryRules(RuleTable &table) {
  addWorkItemRules(table, "__ockl_");
  // Some math functions write through a pointer, but return a pure result.
  table.add("", "__nv __nvvm_reflect() __ocml", pure);
  table.add("__nv_", "norm() normf() rnorm() rnormf()", load(0));
  table.add("__nv_", "cluster_barrier", barrier(Scope::Cluster, Unaligned));
  table.add("",
            "__ockl_dm __ockl_fprintf __ockl_hostcall __ockl_printf free() "
            "printf() vprintf()",
            perThread);
  table.add("", "__ockl_dm_alloc() malloc()",
            perThread.withKind(LaneOpKind::PerThread));
  table.add("", "__atomic_work_item_fence()", fence);
  table.add("", "__assert_fail() __assertfail() abort()", trap);
  table.add("__ockl_", "lane_u32()", perThread.withKind(LaneOpKind::LaneId));
  table.add("__ockl_", "wfall wfany wfred", activeVote);
  table.add("__ockl_", "wgred",
            allThreads(Scope::Workgroup).withUniformity(Workgroup));
  table.add("__ockl_", "grid_sync()", barrier(Scope::Grid));
}

const LaneRule *gpusafe::findLibraryRule(StringRef symbol) {
  static const RuleTable table = [] {
    RuleTable table;
    addDeviceLibraryRules(table);
    addOpenCLRules(table);
    return table;
  }();
  // OpenCL's built-in functions are overloaded, and so mangled.
  size_t length = 0;
  bool isMangled = symbol.consume_front("_Z");
  if (isMangled && symbol.consumeInteger(10, length))
    return nullptr;
  const LaneRule *rule =
      table.find(isMangled ? ("cl " + symbol.take_front(length) + "()").str()
                           : (symbol + "()").str());
  // CUDA's headers give libdevice's prefix to hooks that allocate, copy and
  // read registers.
  bool isHook = symbol.starts_with("__nv_") && symbol.ends_with("_impl");
  return isHook && rule && !rule->isCollective ? nullptr : rule;
}
