add_gpusafe_tool(gpusafe-unit-tests
  ControlFlowTest.cpp
  InstrumentationTest.cpp
  LinearSolverTest.cpp
  TwoThreadEncoderTest.cpp
  UniformityLatticeTest.cpp
  UniformitySolverTest.cpp
  UnitTestMain.cpp)
