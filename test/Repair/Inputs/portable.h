// Macros that let one kernel compile as CUDA, HIP and OpenCL, with no toolkit.
// Every kernel takes (y, x, n). `x` has n elements, and `y` one for each thread.

#if defined(__OPENCL_C_VERSION__)
#define KERNEL(name) kernel void name(global int *y, global const int *x, int n)
#define DEVICE static
#define SHARED local
#define SHARED_POINTER local int *
#define TID ((int)get_local_id(0))
#define BLOCK ((int)get_group_id(0))
#define SIZE ((int)get_local_size(0))
#define GID ((int)get_global_id(0))
#define THREADS ((int)get_global_size(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define ADD(address, value) atomic_add(address, value)
#else
#define KERNEL(name)                                                           \
  extern "C" __attribute__((global)) void name(int *y, const int *x, int n)
#define DEVICE static __attribute__((device))
#define SHARED __attribute__((shared))
#define SHARED_POINTER int *
#define GID (BLOCK * SIZE + TID)
#define ADD(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#if defined(__HIP__)
#define TID ((int)__builtin_amdgcn_workitem_id_x())
#define BLOCK ((int)__builtin_amdgcn_workgroup_id_x())
#define SIZE ((int)__builtin_amdgcn_workgroup_size_x())
#define THREADS ((int)__builtin_amdgcn_grid_size_x())
DEVICE void SYNC() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#else
#define TID __nvvm_read_ptx_sreg_tid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define SIZE __nvvm_read_ptx_sreg_ntid_x()
#define THREADS (SIZE * __nvvm_read_ptx_sreg_nctaid_x())
#define SYNC() __syncthreads()
#endif
#endif
