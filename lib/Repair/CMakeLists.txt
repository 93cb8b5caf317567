add_gpusafe_library(GpuSafeRepair
  CollectiveOperands.cpp
  InlineCallees.cpp
  LowerToLLVM.cpp
  Normalize.cpp
  Predication.cpp
  PredicationPlan.cpp
  Repair.cpp
  RepairContext.cpp
  ShuffleDependence.cpp
  VoteBuilder.cpp
  WorkgroupBuffers.cpp
  WorkgroupMemoryDependence.cpp
  WorkgroupReductions.cpp
  USES GpuSafeCheck)
