// The kernels on which `gpusafe run` is timed beside Oclgrind.

#define THREADS 256
#define TILE 16

// Sums each block's elements, as a tree.
kernel void reduce(global const int *input, global int *sums) {
  local int partial[THREADS];
  int thread = get_local_id(0);
  partial[thread] = input[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = THREADS / 2; stride > 0; stride /= 2) {
    if (thread < stride)
      partial[thread] += partial[thread + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (thread == 0)
    sums[get_group_id(0)] = partial[0];
}

// Each block's inclusive prefix sums, after Hillis and Steele.
kernel void scan(global const int *input, global int *output) {
  local int sums[THREADS];
  int thread = get_local_id(0), sum = input[get_global_id(0)];
  for (int distance = 1; distance < THREADS; distance *= 2) {
    sums[thread] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread >= distance)
      sum += sums[thread - distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  output[get_global_id(0)] = sum;
}

// The square of a matrix whose side is the grid's.
kernel void multiply(global const float *matrix, global float *product) {
  local float left[TILE][TILE], right[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1), side = get_global_size(0);
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < side; first += TILE) {
    left[y][x] = matrix[row * side + first + x];
    right[y][x] = matrix[(first + y) * side + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k)
      sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[row * side + column] = sum;
}
