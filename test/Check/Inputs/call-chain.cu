__device__ int exchange(int x) { return __shfl_xor_sync(0xffffffff, x, 1); }

template <typename T>
__global__ void pairs(T *out, int n) {
  for (int i = threadIdx.x; i < n; i += 32)
    out[i] = exchange(i);
  out[0] = 0;
}

template __global__ void pairs(int *, int);
template __global__ void pairs(float *, int);
