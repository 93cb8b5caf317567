#define KERNEL extern "C" __attribute__((global)) void

#ifdef __AMDGCN__
#define THREAD int(__builtin_amdgcn_workitem_id_x())
#define LANE                                                                   \
  int(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)))
#define SIZE 64
#define READ(value, lane) __builtin_amdgcn_ds_bpermute((lane) << 2, value)
#define XOR(value, offset) READ(value, LANE ^ offset)
#define DOWN(value, offset)                                                    \
  READ(value, LANE + offset < SIZE ? LANE + offset : LANE)
#else
#define THREAD int(__nvvm_read_ptx_sreg_tid_x())
#define SIZE 32
#define XOR(value, offset) __nvvm_shfl_sync_bfly_i32(~0u, value, offset, 31)
#define DOWN(value, offset) __nvvm_shfl_sync_down_i32(~0u, value, offset, 31)
#endif

KERNEL butterfly(int *x) {
  int sum = x[THREAD];
  for (int offset = SIZE / 2; offset > 0; offset /= 2)
    sum += XOR(sum, offset);
  x[THREAD] = sum + THREAD;
}

KERNEL rolled(int *x) {
  int maximum = x[THREAD];
#pragma nounroll
  for (int offset = 1; offset < SIZE; offset *= 2) {
    int other = XOR(maximum, offset);
    maximum = other > maximum ? other : maximum;
  }
  x[THREAD] = maximum;
}

KERNEL first_lane(int *x) {
  int sum = x[THREAD];
  for (int offset = SIZE / 2; offset > 0; offset /= 2)
    sum += DOWN(sum, offset);
  if (THREAD % SIZE == 0)
    x[THREAD] = sum;
}

KERNEL all_lanes(int *x) {
  int sum = x[THREAD];
  for (int offset = SIZE / 2; offset > 0; offset /= 2)
    sum += DOWN(sum, offset);
  x[THREAD] = sum;
}

KERNEL half_subgroup(int *x) {
  int sum = x[THREAD];
  for (int offset = SIZE / 4; offset > 0; offset /= 2)
    sum += XOR(sum, offset);
  x[THREAD] = sum;
}
