// OpenCL's group functions, as the ROCm device libraries implement them.

kernel void group_reduce(global const float *data, global float *sums,
                         int size) {
  float sum = 0;
  for (int index = get_global_id(0); index < size; index += get_global_size(0))
    sum += data[index];
  sum = work_group_reduce_add(sum);
  if (get_local_id(0) == 0)
    sums[get_group_id(0)] = sum;
}

kernel void group_scan(global int *data, int size) {
  int index = get_global_id(0);
  int sum = work_group_scan_exclusive_add(index < size ? data[index] : 0);
  if (index < size)
    data[index] = sum;
}

kernel void group_vote(global float *data, float tolerance) {
  float value = data[get_global_id(0)];
  while (work_group_any(value > tolerance))
    value -= work_group_broadcast(value, 0) / 2;
  data[get_global_id(0)] = value;
}

kernel void subgroup_compact(global const int *input, global int *output,
                             global int *count) {
  int value = input[get_global_id(0)], base = 0;
  int kept = sub_group_reduce_add((int)(value > 0));
  if (get_sub_group_local_id() == 0)
    base = atomic_add(count, kept);
  base = sub_group_broadcast(base, 0);
  int rank = sub_group_scan_exclusive_add((int)(value > 0));
  if (value > 0)
    output[base + rank] = value;
}

// The library's sine and power branch on their arguments, ahead of a
// collective.
kernel void math_then_reduce(global float *data, float exponent) {
  float value = pow(sin(data[get_global_id(0)]), exponent);
  data[get_global_id(0)] = sub_group_reduce_max(value);
}
