// The sum of each row, by the agent that cub::DeviceSegmentedReduce runs in a
// block. It has vector loads for the rows that are aligned.

#include <cub/agent/agent_reduce.cuh>
#include <cuda/std/functional>

using Policy =
    cub::AgentReducePolicy<256, 16, float, 4, cub::BLOCK_REDUCE_WARP_REDUCTIONS,
                           cub::LOAD_LDG>;
using Agent = cub::detail::reduce::AgentReduce<Policy, const float *, long,
                                               cuda::std::plus<>, float>;

extern "C" __global__ void __launch_bounds__(256)
    row_sum(const float *values, float *totals, long length) {
  __shared__ Agent::TempStorage storage;
  long begin = blockIdx.x * length;
  float total = Agent(storage, values, {}).ConsumeRange(begin, begin + length);
  if (threadIdx.x == 0)
    totals[blockIdx.x * 256] = total;
}
