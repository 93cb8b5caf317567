add_gpusafe_library(GpuSafeParser
  AffineSyntax.cpp
  NestingLimits.cpp
  Parser.cpp
  USES GpuSafeTarget)
