# `./dev bench` builds these, as the target bench/native/all.

add_gpusafe_tool(gpusafe-mutate Mutate.cpp Sites.cpp)
add_gpusafe_tool(gpusafe-time-check Heap.cpp TimeCheck.cpp)
