// Orders, scopes and fence flags, which OpenCL states explicitly.

// Thread 0 of the grid sends a value to the last thread.
#define MESSAGE(name, release, acquire)                                                            \
  kernel void name(global int *data, global atomic_int *flag, global int *output) {                \
    if (get_global_id(0) == 0) {                                                                   \
      *data = 42;                                                                                  \
      release;                                                                                     \
    } else if (get_global_id(0) == get_global_size(0) - 1) {                                       \
      acquire;                                                                                     \
      *output = *data;                                                                             \
    }                                                                                              \
  }
#define STORE(order, scope)                                                                        \
  atomic_store_explicit(flag, 1, memory_order_##order, memory_scope_##scope)
#define WAIT(order, scope)                                                                         \
  while (!atomic_load_explicit(flag, memory_order_##order, memory_scope_##scope))
#define FENCE(space, order, scope)                                                                 \
  atomic_work_item_fence(CLK_##space##_MEM_FENCE, memory_order_##order, memory_scope_##scope)

MESSAGE(release_acquire, STORE(release, device), WAIT(acquire, device))
MESSAGE(relaxed_store, STORE(relaxed, device), WAIT(acquire, device))
MESSAGE(relaxed_load, STORE(release, device), WAIT(relaxed, device))
MESSAGE(group_scope, STORE(release, work_group), WAIT(acquire, work_group))
MESSAGE(fences, FENCE(GLOBAL, release, device); STORE(relaxed, device), WAIT(relaxed, device);
        FENCE(GLOBAL, acquire, device))
MESSAGE(group_acquire_fence, STORE(release, device), WAIT(relaxed, device);
        FENCE(GLOBAL, acquire, work_group))
MESSAGE(wrong_direction, FENCE(GLOBAL, acquire, device); STORE(relaxed, device),
        WAIT(acquire, device))
MESSAGE(wrong_space, FENCE(LOCAL, release, device); STORE(relaxed, device), WAIT(acquire, device))

// Block 1 writes the flag between the release of block 0 and the acquire of block 2.
kernel void release_sequence(global int *data, global atomic_int *flag, global int *output,
                             int isUpdate) {
  if (get_group_id(0) == 0) {
    *data = 42;
    STORE(release, device);
  } else if (get_group_id(0) == 2) {
    WAIT(acquire, device);
    *output = *data;
  } else if (isUpdate) {
    atomic_fetch_add_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
  } else {
    STORE(relaxed, device);
  }
}

kernel void exchange(global atomic_uint *value, global uint *results) {
  uint expected = 1;
  results[0] = atomic_compare_exchange_strong(value, &expected, 9);
  results[1] = expected;
  results[2] = atomic_compare_exchange_strong(value, &expected, 9);
  results[3] = atomic_fetch_max(value, 0xfffffff0u);
  results[4] = atomic_exchange(value, 3) == 0xfffffff0u;
}

#define REVERSE(name, slots, flags)                                                                \
  kernel void name(global int *global_slots, global int *output) {                                 \
    local int local_slots[4];                                                                      \
    slots[get_local_id(0)] = get_local_id(0) + 1;                                                  \
    barrier(flags);                                                                                \
    output[get_local_id(0)] = slots[3 - get_local_id(0)];                                          \
  }
REVERSE(local_by_local, local_slots, CLK_LOCAL_MEM_FENCE)
REVERSE(local_by_global, local_slots, CLK_GLOBAL_MEM_FENCE)
REVERSE(global_by_local, global_slots, CLK_LOCAL_MEM_FENCE)
REVERSE(global_by_global, global_slots, CLK_GLOBAL_MEM_FENCE)
