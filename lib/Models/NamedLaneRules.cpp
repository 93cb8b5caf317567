//===- NamedLaneRules.cpp - Lane behavior of ops and intrinsics -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The sources are the PTX ISA, AMD's ISA guides, the SPIR-V specification and
// each op's documentation. An NVVM or ROCDL op shares its entry with the
// intrinsic of the same name. An intrinsic with no entry is classified from
// LLVM's own attributes.

#include "LaneRule.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::rules;
using enum Uniformity;

void RuleTable::add(StringRef prefix, StringRef names, LaneRule rule) {
  for (StringRef name : llvm::split(names, ' '))
    entries[(prefix + name).str()] = rule;
}

void RuleTable::addDimensions(const Twine &name, LaneRule rule,
                              LaneOpKind kind) {
  entries[name.str()] = rule;
  for (auto [dimension, suffix] : llvm::enumerate(StringRef("xyz")))
    entries[(name + "." + Twine(suffix)).str()] =
        rule.withKind(kind, dimension);
}

const LaneRule *RuleTable::find(StringRef name) const {
  for (size_t end = name.size(); end && end != StringRef::npos;
       end = name.find_last_of("._")) {
    name = name.take_front(end);
    if (auto entry = entries.find(name); entry != entries.end())
      return &entry->second;
  }
  return nullptr;
}

static void addTargetIndependentRules(RuleTable &table) {
  table.add(
      "",
      "llvm.atomicrmw llvm.cmpxchg memref.atomic_rmw memref.generic_atomic_rmw",
      atomic);
  table.add("", "llvm.fence spirv.MemoryBarrier", fence);
  table.add("", "llvm.intr.trap llvm.intr.ubsantrap trap ubsantrap", trap);
  table.add(
      "",
      "llvm.intr.masked.gather llvm.intr.masked.load masked.gather masked.load",
      load(0));
}

static void addGpuRules(RuleTable &table) {
  auto add = [&](StringRef names, LaneRule rule) {
    table.add("gpu.", names, rule);
  };
  add("dynamic_shared_memory cluster_block_id", uniformAt(Workgroup));
  add("printf subgroup_mma_extract_thread_local "
      "subgroup_mma_insert_thread_local",
      perThread);
  // The dimension of these ops is an attribute.
  add("thread_id", perThread.withKind(LaneOpKind::ThreadId));
  add("global_id", perThread.withKind(LaneOpKind::GlobalId));
  add("block_id", uniformAt(Workgroup).withKind(LaneOpKind::BlockId));
  add("block_dim", uniformAt(Uniform).withKind(LaneOpKind::BlockSize));
  add("grid_dim", uniformAt(Uniform).withKind(LaneOpKind::GridSize));
  add("lane_id", perThread.withKind(LaneOpKind::LaneId));
  add("subgroup_id", uniformAt(Subgroup).withKind(LaneOpKind::SubgroupId));
  add("subgroup_size", uniformAt(Uniform).withKind(LaneOpKind::SubgroupSize));
  add("num_subgroups", uniformAt(Uniform).withKind(LaneOpKind::SubgroupCount));
  add("cluster_dim cluster_id", uniformAt(Cluster));
  // A matrix is distributed over the lanes, but these two move no element
  // between lanes.
  add("subgroup_mma_constant_matrix subgroup_mma_elementwise", pure);
  add("subgroup_mma_compute subgroup_mma_load_matrix subgroup_mma_store_matrix",
      matrix);
  add("warp_execute_on_lane_0", allLanes);
  add("barrier", barrier(Scope::Workgroup));
  add("rotate", active.withKind(LaneOpKind::Shuffle));
  add("shuffle", counted(Scope::Subgroup, 2)
                     .withKind(LaneOpKind::Shuffle)
                     .withOperands(0, 1));
  add("subgroup_broadcast",
      activeVote.withKind(LaneOpKind::Broadcast).withOperands(0));
  add("subgroup_reduce", activeVote.withKind(LaneOpKind::None));
  add("all_reduce", LaneRule{true, Scope::Workgroup}.withUniformity(Workgroup));
  // These are structural ops and host ops.
  add("alloc binary create dealloc destroy func host launch memcpy memset "
      "module return sddmm set spgemm spmat spmm spmv terminator wait yield",
      perThread);
}

static void addNVVMRules(RuleTable &table) {
  auto add = [&](StringRef names, LaneRule rule) {
    table.add("nvvm.", names, rule);
  };
  auto addRegisters = [&](StringRef names, LaneRule rule) {
    table.add("nvvm.read.ptx.sreg.", names, rule);
  };
  // Clocks advance, and a warp can migrate to another slot or multiprocessor.
  addRegisters("clock clock64 globaltimer pm0 pm1 pm2 pm3",
               perThread.withKind(LaneOpKind::PerThread));
  addRegisters("smid warpid", perThread.withKind(LaneOpKind::SubgroupRegister));
  addRegisters("laneid", perThread.withKind(LaneOpKind::LaneId));
  for (auto [name, order] : {std::pair<StringRef, int>("lanemask.eq", Same),
                             {"lanemask.lt", Lower},
                             {"lanemask.le", Lower | Same},
                             {"lanemask.gt", Higher},
                             {"lanemask.ge", Higher | Same}})
    addRegisters(name, perThread.withKind(LaneOpKind::LaneMask, order));
  table.addDimensions("nvvm.read.ptx.sreg.tid", perThread,
                      LaneOpKind::ThreadId);
  table.addDimensions("nvvm.read.ptx.sreg.ctaid", uniformAt(Workgroup),
                      LaneOpKind::BlockId);
  table.addDimensions("nvvm.read.ptx.sreg.ntid", uniformAt(Uniform),
                      LaneOpKind::BlockSize);
  table.addDimensions("nvvm.read.ptx.sreg.nctaid", uniformAt(Uniform),
                      LaneOpKind::GridSize);
  addRegisters("warpsize",
               uniformAt(Uniform).withKind(LaneOpKind::SubgroupSize));
  addRegisters("cluster.ctaid cluster.ctarank", uniformAt(Workgroup));
  // A launch with a preferred cluster size has clusters of two sizes.
  addRegisters("cluster.nctaid cluster.nctarank clusterid nclusterid",
               uniformAt(Cluster));
  addRegisters("aggr dynamic gridid nsmid nwarpid total", uniformAt(Uniform));
  // The driver may give each block its own values in these registers.
  for (int i = 0; i < 32; ++i)
    addRegisters("envreg" + std::to_string(i), uniformAt(Workgroup));
  addRegisters("envreg1 envreg2",
               uniformAt(Uniform).withKind(LaneOpKind::GridWorkspace));

  add("clusterlaunchcontrol.query convert dot mapa prmt rcp "
      "tcgen05.mma_smem_desc",
      pure);
  // These ops identify the block of a cluster that owns an address.
  add("getctarank isspacep.shared",
      pure.withUniformity(Workgroup, LaneRule::All));
  // LLVM declares several of these convergent, but one thread issues each.
  add("breakpoint clusterlaunchcontrol.try cp.async griddepcontrol "
      "mbarrier nanosleep pm.event pmevent prefetch st.bulk "
      "tcgen05.commit tcgen05.cp tcgen05.fence tcgen05.mma tcgen05.shift",
      perThread);
  add("exit", perThread.withKind(LaneOpKind::Exit));
  add("fence membar memory.barrier", fence);
  add("mbarrier.test mbarrier.try", acquire);
  add("atomic", atomic);
  add("ldu tex tld4", load(1));

  add("ldmatrix mma stmatrix wmma", matrix);
  add("tcgen05.alloc tcgen05.dealloc tcgen05.ld tcgen05.relinq "
      "tcgen05.relinquish tcgen05.st tcgen05.wait",
      allLanes);
  add("setmaxnreg setmaxregister", allThreads(Scope::Warpgroup));
  add("wgmma", allThreads(Scope::Warpgroup).withKind(LaneOpKind::Matrix));
  add("bar.warp.sync", masked(0).withKind(LaneOpKind::Barrier));
  add("elect.sync", masked(0).withKind(LaneOpKind::PerThread));
  add("match", masked(0).withKind(LaneOpKind::Match).withOperands(1));
  add("shfl.sync",
      masked(0).withKind(LaneOpKind::Shuffle, Relative).withOperands(1, 2, 3));
  add("shfl.sync.idx",
      masked(0).withKind(LaneOpKind::Shuffle, Index).withOperands(1, 2, 3));
  add("shfl.sync.bfly",
      masked(0).withKind(LaneOpKind::Shuffle, Butterfly).withOperands(1, 2, 3));
  add("match.all vote.all.sync vote.any.sync vote.sync vote.uni.sync",
      maskedVote(0));
  add("vote.ballot.sync",
      maskedVote(0).withKind(LaneOpKind::Ballot).withOperands(1));
  add("redux.sync", maskedVote(1).withKind(LaneOpKind::None));
  add("shfl", active.withKind(LaneOpKind::Shuffle));
  add("inline_ptx", unknown);
  add("activemask", activeVote.withKind(LaneOpKind::Ballot));
  add("vote", activeVote);

  add("barrier barrier0", barrier(Scope::Workgroup).withUniformity(Workgroup));
  add("barrier.arrive", countedBarrier(1));
  add("barrier.cluster cluster.arrive cluster.wait", barrier(Scope::Cluster));
}

static void addNVGPURules(RuleTable &table) {
  auto add = [&](StringRef names, LaneRule rule) {
    table.add("nvgpu.", names, rule);
  };
  add("rcp warpgroup.generate.descriptor warpgroup.mma.init.accumulator", pure);
  add("device_async mbarrier tma", perThread);
  add("mbarrier.test mbarrier.try_wait", acquire);
  add("ldmatrix mma", matrix);
  add("warpgroup.mma",
      allThreads(Scope::Warpgroup).withKind(LaneOpKind::Matrix));
}

static void addROCDLRules(RuleTable &table) {
  auto add = [&](StringRef names, LaneRule rule) {
    table.add("rocdl.", names, rule);
    table.add("amdgcn.", names, rule);
  };
  // These take operands, and still read the lane's own state or position.
  add("interp lds", perThread);
  add("mbcnt.lo",
      perThread.withKind(LaneOpKind::CountLowerLanes, 0).withOperands(0, 1));
  add("mbcnt.hi",
      perThread.withKind(LaneOpKind::CountLowerLanes, 32).withOperands(0, 1));
  for (StringRef prefix : {"rocdl.", "amdgcn."}) {
    table.addDimensions(prefix + "workitem.id", perThread,
                        LaneOpKind::ThreadId);
    table.addDimensions(prefix + "workgroup.id", uniformAt(Workgroup),
                        LaneOpKind::BlockId);
    table.addDimensions(prefix + "workgroup.dim", uniformAt(Uniform),
                        LaneOpKind::BlockSize);
    table.addDimensions(prefix + "grid.dim", uniformAt(Uniform),
                        LaneOpKind::GridSize);
  }
  add("wave.id", uniformAt(Subgroup).withKind(LaneOpKind::SubgroupId));
  add("wavefrontsize", uniformAt(Uniform).withKind(LaneOpKind::SubgroupSize));
  add("cluster.workgroup.id cluster.workgroup.flat", uniformAt(Workgroup));
  add("cluster.id", uniformAt(Cluster));
  add("cluster.workgroup.max dispatch groupstaticsize kernarg queue",
      uniformAt(Uniform));
  // The hidden arguments are those of code object version 5 and later.
  add("dispatch.ptr", uniformAt(Uniform).withKind(LaneOpKind::LaunchPacket, 4));
  add("implicitarg", uniformAt(Uniform).withKind(LaneOpKind::LaunchPacket, 12));
  add("cos cvt exp exp2 fmed3 log make.buffer.rsrc rcp sin sqrt tanh", pure);
  // The op of this name is an exponential, but the intrinsic is an export.
  table.add("amdgcn.", "exp", perThread);
  // These ops order or schedule a wave's own instructions.
  add("ds.atomic flat.prefetch global.load.async global.load.lds "
      "global.prefetch iglp load.to.lds raw s.get s.nop s.setprio s.sleep "
      "s.wait s.waitcnt sched",
      perThread);
  add("endpgm", perThread.withKind(LaneOpKind::Exit));
  add("raw.buffer.load raw.ptr.buffer.load s.buffer.load", load(1));
  add("raw.buffer.load.lds raw.ptr.buffer.load.lds", perThread);
  add("flat.atomic global.atomic image.atomic raw.buffer.atomic "
      "raw.ptr.buffer.atomic struct.buffer.atomic struct.ptr.buffer.atomic",
      atomic);
  add("raw.atomic raw.ptr.atomic struct.atomic struct.ptr.atomic",
      perThread.withKind(LaneOpKind::VolatileOrAtomicLoad));

  // The scaled unpacking reads its scales from other lanes.
  add("cvt.scale ds.load.tr16 ds.load.tr4 ds.load.tr6 ds.load.tr8 ds.read "
      "global.load.tr global.load.tr4 global.load.tr6 mfma smfmac swmmac wmma",
      matrix);
  add("cluster.load ds_swizzle permlane16 permlane32 permlanex16 "
      "s.barrier.init s.barrier.join s.barrier.leave s.barrier.signal.var "
      "s.wakeup tensor update.dpp",
      active);
  add("ds.bpermute ds_bpermute",
      active.withKind(LaneOpKind::Shuffle, ByteAddress).withOperands(1, 0));
  add("fcmp icmp wave.reduce", activeVote);
  add("ballot", activeVote.withKind(LaneOpKind::Ballot).withOperands(0));
  add("readfirstlane readlane",
      activeVote.withKind(LaneOpKind::Broadcast).withOperands(0));
  add("barrier s.barrier", barrier(Scope::Workgroup));
  add("ds.gws.barrier", active.withKind(LaneOpKind::GridArrival));
  add("s.cluster.barrier", barrier(Scope::Cluster));
}

static void addAMDGPURules(RuleTable &table) {
  auto add = [&](StringRef names, LaneRule rule) {
    table.add("amdgpu.", names, rule);
  };
  add("ext_packed fat_raw_buffer_cast make packed scaled_ext_packed", pure);
  add("gather_to_lds memory_counter_wait raw_buffer sched_barrier", perThread);
  add("raw_buffer_load", load(1));
  add("raw_buffer_atomic", atomic);
  add("mfma scaled_ext_packed_matrix scaled_mfma scaled_wmma sparse_mfma "
      "transpose_load wmma",
      matrix);
  add("dpp permlane_swap swizzle_bitmode tensor", active);
  add("lds_barrier", barrier(Scope::Workgroup));
}

/// The scope attribute of an op overrides the scope in these rules.
static void addSPIRVRules(RuleTable &table) {
  table.add(
      "spirv.",
      "ControlBarrier INTEL.ControlBarrierArrive INTEL.ControlBarrierWait",
      barrier(Scope::Subgroup));
  table.add("spirv.",
            "INTEL.SubgroupBlockRead INTEL.SubgroupBlockWrite "
            "KHR.CooperativeMatrixLoad KHR.CooperativeMatrixMulAdd "
            "KHR.CooperativeMatrixStore",
            allLanes);
  // `refineSPIRV` classifies a load by its storage class. A uniform address in
  // Input or Private refers to a separate copy in each thread, so the default
  // is divergent.
  table.add("spirv.", "Load", perThread);
  table.add("spirv.", "mlir.addressof", pure);
  table.add("spirv.", "AccessChain", pure.withKind(LaneOpKind::ResourceLookup));
  table.add("spirv.Atomic",
            "And CompareExchange CompareExchangeWeak Exchange IAdd IDecrement "
            "IIncrement ISub Or SMax SMin UMax UMin Xor",
            atomic);
  // An implicit level of detail comes from the neighbouring lanes.
  table.add("spirv.", "ImageSampleImplicitLod ImageSampleProjDrefImplicitLod",
            active);
  table.add("spirv.", "KHR.SubgroupBallot", activeVote);
  // A group operation may be a scan, so only these are known to be uniform.
  table.add("spirv.GroupNonUniform", "All AllEqual Any Ballot Broadcast",
            activeVote);
  table.add("spirv.GroupNonUniform",
            "BallotBitCount BallotFindLSB BallotFindMSB BitwiseAnd BitwiseOr "
            "BitwiseXor Elect FAdd FMax FMin FMul IAdd IMul LogicalAnd "
            "LogicalOr LogicalXor QuadSwap RotateKHR SMax SMin Shuffle "
            "ShuffleDown ShuffleUp ShuffleXor UMax UMin",
            active);
  table.add("spirv.Group", "Broadcast FAdd FMax FMin IAdd SMax SMin UMax UMin",
            allLanes);
  table.add("spirv.KHR.Group", "FMul IMul", allLanes);
}

/// LLVM's intrinsics for Vulkan and DirectX, which mostly share their names.
static void addShaderRules(RuleTable &table) {
  auto add = [&](StringRef names, LaneRule rule) {
    table.add("spv.", names, rule);
    table.add("dx.", names, rule);
  };
  add("thread.id",
      perThread.withKind(LaneOpKind::GlobalId, anyDimension).withOperands(0));
  add("thread.id.in.group",
      perThread.withKind(LaneOpKind::ThreadId, anyDimension).withOperands(0));
  add("group.id", uniformAt(Workgroup)
                      .withKind(LaneOpKind::BlockId, anyDimension)
                      .withOperands(0));
  add("flattened.thread.id.in.group",
      perThread.withKind(LaneOpKind::LinearThreadId));
  add("load.input resource.nonuniformindex subgroup.local.invocation.id "
      "wave.getlaneindex",
      perThread.withKind(LaneOpKind::PerThread));
  // OpenCL's last subgroup and last workgroup may be smaller than the others.
  add("subgroup.id subgroup.size", uniformAt(Subgroup));
  add("num.subgroups workgroup.size",
      pure.withUniformity(Workgroup, LaneRule::All));
  add("subgroup.max.size wave.get.lane.count", uniformAt(Uniform));
  // A derivative comes from the neighbouring lanes.
  add("ddx ddy fwidth", active);
  add("all any asdouble cross degrees distance dot2 dot2add dot3 dot4 dot4add "
      "fdot firstbitlow firstbitshigh firstbituhigh frac global.offset "
      "global.size imad isinf isnan length lerp nclamp normalize "
      "num.workgroups pushconstant.getpointer radians rsqrt saturate sclamp "
      "sdot sign smoothstep splitdouble step uclamp udot umad",
      pure);
  add("resource.counterhandlefrombinding "
      "resource.counterhandlefromimplicitbinding resource.getdimensions "
      "resource.getpointer",
      pure);
  add("resource.handlefrombinding resource.handlefromimplicitbinding",
      pure.withKind(LaneOpKind::ResourceLookup));
  add("resource.load", load(1));
  add("resource.load.cbufferrow", load(4));
  add("resource.updatecounter", atomic);
  add("wave.active.countbits wave.all wave.any wave.ballot wave.reduce",
      activeVote);
  // Each lane may select a different source lane.
  add("wave.readlane",
      active.withKind(LaneOpKind::Shuffle, Index).withOperands(0, 1));
  add("group.memory.barrier.with.group.sync", barrier(Scope::Workgroup));
}

const RuleTable &gpusafe::getNamedRules() {
  static const RuleTable table = [] {
    RuleTable table;
    for (auto *add :
         {addTargetIndependentRules, addGpuRules, addNVVMRules, addNVGPURules,
          addROCDLRules, addAMDGPURules, addSPIRVRules, addShaderRules})
      add(table);
    return table;
  }();
  return table;
}
