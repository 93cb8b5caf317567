add_gpusafe_library(GpuSafeModels
  Addresses.cpp
  Branches.cpp
  DeviceCode.cpp
  InlineAssembly.cpp
  LaneAttributes.cpp
  Lanes.cpp
  LaneTables.cpp
  Launch.cpp
  LibraryTables.cpp
  OpKinds.cpp
  PTX.cpp
  Reductions.cpp
  Resources.cpp
  ScalarOp.cpp
  SPIRV.cpp
  Target.cpp
  USES GpuSafeIR)
