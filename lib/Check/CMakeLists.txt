add_gpusafe_library(GpuSafeCheck
  CandidateCollection.cpp
  Check.cpp
  CheckPass.cpp
  Classification.cpp
  Conditions.cpp
  Diagnostics.cpp
  DivergenceCandidate.cpp
  EarlyExit.cpp
  EarlyReconvergence.cpp
  MaskAnalysis.cpp
  ParticipantDivergence.cpp
  Report.cpp
  ResourceIndices.cpp
  SiteCollection.cpp
  SourceLocations.cpp
  SummaryAnalysis.cpp
  USES GpuSafeTransforms)
target_compile_definitions(GpuSafeCheck PRIVATE GPUSAFE_VERSION="${PROJECT_VERSION}")
