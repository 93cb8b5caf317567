// CUB's own kernels. Each host call instantiates those that it would launch.

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

void instantiate(void *scratch, size_t bytes, int *in, int *out, int size) {
  cub::DeviceReduce::Sum(scratch, bytes, in, out, size);
  cub::DeviceScan::ExclusiveSum(scratch, bytes, in, out, size);
  cub::DeviceSelect::Unique(scratch, bytes, in, out, out, size);
  cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, size);
  cub::DeviceHistogram::HistogramEven(scratch, bytes, in, out, 257, 0, 1024,
                                      size);
}
