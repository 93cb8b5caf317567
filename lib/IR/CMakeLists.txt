add_gpusafe_library(GpuSafeIR
  Denormals.cpp
  GpuSafeDialect.cpp
  LaneBehavior.cpp
  LegacyOps.cpp
  ShiftOps.cpp
  ThreadOps.cpp
  USES GpuSafeSupport)
