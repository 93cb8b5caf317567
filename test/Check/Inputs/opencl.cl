kernel void ids(global int *out, int n) {
  for (size_t i = get_group_id(0); i < n * get_local_size(0); i += get_num_groups(0))
    barrier(CLK_LOCAL_MEM_FENCE);
  if (max(out[get_group_id(1)], n) > 3)
    barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) % 2)
    barrier(CLK_LOCAL_MEM_FENCE); // FINDS: divergent-collective
  if (atomic_inc(out))
    work_group_barrier(CLK_LOCAL_MEM_FENCE); // FINDS: divergent-collective
  out[1] = 0;
}

kernel void guard(global int *out, int n) {
  if (get_global_id(0) >= n)
    return;
  barrier(CLK_GLOBAL_MEM_FENCE); // FINDS: early-exit
  out[0] = 0;
}

kernel __attribute__((reqd_work_group_size(16, 4, 1))) void sized(global int *out) {
  if (get_local_id(0) < 16 && get_local_id(1) < 4)
    barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(1) < 3)
    barrier(CLK_LOCAL_MEM_FENCE); // FINDS: divergent-collective
  out[0] = 0;
}
