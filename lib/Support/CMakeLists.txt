add_gpusafe_library(GpuSafeSupport
  CrashRecovery.cpp
  Debug.cpp
  FlatModule.cpp
  InputFile.cpp
  Instrumentation.cpp
  OutputFile.cpp
  Parallel.cpp)
