// Kernels for check_cuda_kernels.py, in the common subset of CUDA and HIP. None
// declares its block size.

#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#ifdef __HIP__
#define THREAD __builtin_amdgcn_workitem_id_x()
#define ROW __builtin_amdgcn_workitem_id_y()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define GRID (__builtin_amdgcn_grid_size_x() / SIZE)
#define SIZE __builtin_amdgcn_workgroup_size_x()
#define BARRIER()                                                              \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"),                      \
   __builtin_amdgcn_s_barrier(),                                               \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define ROW __nvvm_read_ptx_sreg_tid_y()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define GRID __nvvm_read_ptx_sreg_nctaid_x()
#define SIZE __nvvm_read_ptx_sreg_ntid_x()
#define BARRIER() __syncthreads()
#endif

extern SHARED float dynamic[];

KERNEL interleaved(float *x, float *out) {
  unsigned t = THREAD;
  dynamic[t] = x[BLOCK * SIZE + t];
  BARRIER();
  for (unsigned s = 1; s < SIZE; s *= 2) {
    if (t % (2 * s) == 0 && t + s < SIZE)
      dynamic[t] += dynamic[t + s];
    BARRIER();
  }
  if (t == 0)
    out[BLOCK] = dynamic[0];
}

KERNEL compacted(float *x, float *out) {
  unsigned t = THREAD;
  dynamic[t] = x[BLOCK * SIZE + t];
  for (unsigned s = 1; s < SIZE; s *= 2) {
    BARRIER();
    int index = 2 * s * t;
    if (index + s < SIZE)
      dynamic[index] -= dynamic[index + s];
  }
  if (t == 0)
    out[BLOCK] = dynamic[0];
}

KERNEL sum_in_register(float *x, float *out) {
  unsigned t = THREAD;
  float sum = x[BLOCK * SIZE + t] * 3;
  dynamic[t] = sum;
  BARRIER();
  for (unsigned s = SIZE / 2; s > 0; s >>= 1) {
    if (t < s)
      dynamic[t] = sum = sum + dynamic[t + s];
    BARRIER();
  }
  if (t == 0)
    out[BLOCK] = sum;
}

KERNEL argmax(float *x, float *out) {
  SHARED struct {
    float value;
    int index;
  } best[256];
  int t = THREAD;
  best[t].value = (int)(x[BLOCK * SIZE + t] * 2);
  best[t].index = t;
  BARRIER();
  for (int s = SIZE / 2; s > 0; s /= 2) {
    if (t < s && (best[t + s].value > best[t].value ||
                  (best[t + s].value == best[t].value &&
                   best[t + s].index < best[t].index))) {
      best[t].value = best[t + s].value;
      best[t].index = best[t + s].index;
    }
    BARRIER();
  }
  out[BLOCK * SIZE + t] = best[0].index + best[0].value;
}

// The copy of a struct is one access of 64 bits.
KERNEL argmax_by_copy(float *x, float *out) {
  SHARED struct alignas(8) {
    float value;
    int index;
  } best[256];
  int t = THREAD;
  best[t] = {x[BLOCK * SIZE + t], t};
  BARRIER();
  for (int s = 128; s > 0; s /= 2) {
    if (t < s && best[t + s].value > best[t].value)
      best[t] = best[t + s];
    BARRIER();
  }
  if (t == 0)
    out[BLOCK] = best[0].index;
}

KERNEL guarded_tail(float *x, float *out) {
  SHARED double sums[256];
  int t = THREAD, i = BLOCK * SIZE + t, count = 150 * GRID;
  if (i < count)
    sums[t] = x[i];
  BARRIER();
  for (int s = 128; s > 0; s /= 2) {
    if (t < s && t + s < SIZE && i + s < count)
      sums[t] += sums[t + s];
    BARRIER();
  }
  if (t == 0 && i < count)
    out[BLOCK] = sums[0];
}

KERNEL scan_in_register(float *x, float *out) {
  SHARED float sums[256];
  unsigned t = THREAD;
  float sum = sums[t] = x[BLOCK * SIZE + t];
  for (unsigned s = 1; s < SIZE; s *= 2) {
    BARRIER();
    if (t >= s)
      sum += sums[t - s];
    BARRIER();
    sums[t] = sum;
  }
  out[BLOCK * SIZE + t] = sum;
}

KERNEL double_buffer(float *x, float *out) {
  SHARED float buffers[2][128];
  unsigned t = THREAD;
  float *from = buffers[0], *to = buffers[1];
  from[t] = x[BLOCK * SIZE + t];
  BARRIER();
  for (unsigned s = 1; s < SIZE; s *= 2) {
    to[t] = t >= s ? from[t] + from[t - s] : from[t];
    BARRIER();
    float *next = to;
    to = from;
    from = next;
  }
  out[BLOCK * SIZE + t] = from[SIZE - 1 - t];
}

KERNEL blelloch(float *x, float *out) {
  SHARED float sums[256];
  int t = THREAD, offset = 1;
  sums[2 * t] = x[2 * t];
  sums[2 * t + 1] = x[2 * t + 1];
  for (int active = 128; active > 0; active /= 2, offset *= 2) {
    BARRIER();
    if (t < active)
      sums[offset * (2 * t + 2) - 1] += sums[offset * (2 * t + 1) - 1];
  }
  if (t == 0)
    sums[255] = 0;
  for (int active = 1; active < 256; active *= 2) {
    offset /= 2;
    BARRIER();
    if (t < active) {
      int left = offset * (2 * t + 1) - 1, right = left + offset;
      float saved = sums[left];
      sums[left] = sums[right];
      sums[right] += saved;
    }
  }
  BARRIER();
  out[BLOCK * 256 + 2 * t] = sums[2 * t];
  out[BLOCK * 256 + 2 * t + 1] = sums[2 * t + 1];
}

KERNEL columns(float *x, float *out) {
  SHARED float tile[16][16];
  tile[ROW][THREAD] = x[BLOCK * 256 + ROW * 16 + THREAD];
  BARRIER();
  for (int s = 8; s > 0; s /= 2) {
    if (ROW < s)
      tile[ROW][THREAD] += tile[ROW + s][THREAD];
    BARRIER();
  }
  if (THREAD == 0)
    out[BLOCK * 16 + ROW] = tile[0][ROW];
}

// The partial sums are read afterwards, and the next iteration overwrites them.
KERNEL repeated(float *x, float *out) {
  unsigned t = THREAD;
  for (int row = 0; row < GRID; ++row) {
    dynamic[t] = x[row * 64 + t];
    BARRIER();
    for (unsigned s = SIZE / 2; s > 0; s /= 2) {
      if (t < s)
        dynamic[t] += dynamic[t + s];
      BARRIER();
    }
    out[BLOCK * SIZE + t] += dynamic[(t * 7 + row) % SIZE];
    BARRIER();
  }
}

KERNEL divergent_loop(float *x, float *out) {
  SHARED float sums[256];
  int size = SIZE;
  for (int i = THREAD; i < 256; i += size)
    sums[i] = x[BLOCK * 256 + i];
#pragma nounroll
  for (int s = 128; s > 0; s /= 2) {
    BARRIER();
#pragma nounroll
    for (int i = THREAD; i < s; i += size)
      sums[i] += sums[i + s];
  }
  if (THREAD == 0)
    out[BLOCK] = sums[0];
}

KERNEL volatile_tree(float *x, float *out) {
  volatile float *sums = dynamic;
  unsigned t = THREAD;
  sums[t] = x[BLOCK * SIZE + t];
  BARRIER();
  for (unsigned s = SIZE / 2; s > 0; s /= 2) {
    if (t < s)
      sums[t] = sums[t] + sums[t + s];
    BARRIER();
  }
  if (t == 0)
    out[BLOCK] = sums[0];
}

KERNEL early_exit(float *x, float *out) {
  unsigned t = THREAD;
  dynamic[t] = x[BLOCK * SIZE + t];
  BARRIER();
  if (x[t] > 100)
    return;
  for (unsigned s = SIZE / 2; s > 0; s /= 2) {
    if (t < s)
      dynamic[t] += dynamic[t + s];
    BARRIER();
  }
  if (t == 0)
    out[BLOCK] = dynamic[0];
}

KERNEL private_weights(float *x, float *out) {
  unsigned t = THREAD;
  float weight = x[t + 1];
  dynamic[t] = x[BLOCK * SIZE + t];
  BARRIER();
  for (unsigned s = SIZE / 2; s > 0; s /= 2) {
    if (t + s < SIZE && t % (2 * s) >= SIZE / 2 - s && t < s)
      dynamic[t] += dynamic[t + s] * weight;
    if (t == SIZE - 1 && s == 1)
      dynamic[2] = weight;
    BARRIER();
  }
  if (t == 0)
    out[BLOCK] = dynamic[0] + dynamic[2];
}
