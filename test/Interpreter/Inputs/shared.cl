// Kernels that access workgroup memory, with and without races.

#define LOCAL_ID get_local_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)

kernel void neighbour(global int *out, int hasFirstBarrier, int hasSecondBarrier) {
  volatile local int buffer[8];
  buffer[LOCAL_ID] = LOCAL_ID + 1;
  if (hasFirstBarrier)
    BARRIER;
  out[LOCAL_ID] = buffer[LOCAL_ID ^ 4];
  if (hasSecondBarrier)
    BARRIER;
  buffer[LOCAL_ID] = 0;
}

kernel void one_subgroup(global int *out, int distance) {
  volatile local int buffer[8];
  buffer[LOCAL_ID] = LOCAL_ID;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[LOCAL_ID] = buffer[LOCAL_ID ^ distance];
}

// Threads read, reduce and then overwrite; or write, reduce and then read.
kernel void around_reduction(global int *out, int writesFirst) {
  volatile local int buffer[8];
  buffer[LOCAL_ID] = 1;
  BARRIER;
  if (writesFirst)
    buffer[LOCAL_ID] = 2;
  int sum = sub_group_reduce_add(writesFirst ? 0 : buffer[LOCAL_ID ^ 1]);
  if (writesFirst)
    out[LOCAL_ID] = buffer[LOCAL_ID ^ 1];
  else
    buffer[LOCAL_ID] = sum;
}

kernel void same_address(global int *out, int step) {
  volatile local int value;
  value = LOCAL_ID * step;
}

kernel void bytes(global int *out, int count) {
  volatile local union {
    char bytes[8];
    int words[2];
  } storage;
  if (LOCAL_ID < count)
    storage.bytes[LOCAL_ID] = LOCAL_ID;
  BARRIER;
  out[LOCAL_ID] = storage.words[LOCAL_ID / 4];
}

kernel void only_first_block(global int *out) {
  volatile local int value;
  if (get_group_id(0) == 0)
    value = 1;
  BARRIER;
  out[LOCAL_ID] = value;
}

// The first subgroup spins until the second has sent a value.
kernel void message(global int *out, int isFenced) {
  volatile local int value, flag;
  if (LOCAL_ID == 0)
    flag = 0;
  BARRIER;
  if (LOCAL_ID == 0) {
    while (!atomic_or(&flag, 0))
      ;
    *out = value;
  }
  if (LOCAL_ID == 4) {
    value = 42;
    if (isFenced)
      mem_fence(CLK_LOCAL_MEM_FENCE);
    atomic_xchg(&flag, 1);
  }
}

kernel void local_argument(global int *out, local int *buffer) {
  buffer[LOCAL_ID] = LOCAL_ID;
  BARRIER;
  out[LOCAL_ID] = buffer[7 - LOCAL_ID];
}
