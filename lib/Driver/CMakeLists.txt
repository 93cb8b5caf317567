add_gpusafe_library(GpuSafeDriver
  CheckFile.cpp
  Compile.cpp
  CompilePasses.cpp
  Init.cpp
  Input.cpp
  KernelPipeline.cpp
  ManifestBuilder.cpp
  ManifestJSON.cpp
  Options.cpp
  Pipelines.cpp
  PrepareProgram.cpp
  Run.cpp
  RunComparison.cpp
  RunVersion.cpp
  SelectVariant.cpp
  Serialize.cpp
  USES GpuSafeInterpreter GpuSafeParser GpuSafeRepair)
