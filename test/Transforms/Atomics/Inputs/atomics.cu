#define KERNEL extern "C" __attribute__((global)) void
#define GLOBAL_ID                                                              \
  int(__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +         \
      __nvvm_read_ptx_sreg_tid_x())
#define GRID_SIZE                                                              \
  int(__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x())

KERNEL count_positive(const int *x, int n, int *out) {
  if (GLOBAL_ID >= n)
    return;
  __nvvm_atom_add_gen_i(out, x[GLOBAL_ID] > 0);
}

KERNEL count_errors(const int *x, int n, int *out) {
  if (x[GLOBAL_ID] > n)
    __nvvm_atom_add_gen_i(out, 1);
}

KERNEL system_scope(const int *x, int n, int *out) {
  if (GLOBAL_ID < n)
    __atomic_fetch_max(out, x[GLOBAL_ID], __ATOMIC_RELAXED);
}

KERNEL released(const int *x, int n, int *out) {
  __atomic_fetch_add(out, x[GLOBAL_ID], __ATOMIC_RELEASE);
}

KERNEL published(const int *x, int n, int *out) {
  __nvvm_atom_add_gen_i(out, x[GLOBAL_ID]);
  __nvvm_membar_gl();
}

KERNEL early_exit(const int *x, int n, int *out) {
  if (GLOBAL_ID >= n)
    return;
  __nvvm_atom_add_gen_i(out, __nvvm_vote_ballot_sync(~0u, x[GLOBAL_ID]));
}

KERNEL sum_loop(const int *__restrict__ x, int n, int *__restrict__ out) {
  for (int i = GLOBAL_ID; i < n; i += GRID_SIZE)
    __nvvm_atom_add_gen_i(out, x[i]);
}

KERNEL aliased_loop(const int *x, int n, int *out) {
  for (int i = GLOBAL_ID; i < n; i += GRID_SIZE)
    __nvvm_atom_add_gen_i(out, x[i]);
}

KERNEL histogram(const int *__restrict__ x, int n, int *__restrict__ out) {
  for (int i = GLOBAL_ID; i < n; i += GRID_SIZE)
    __nvvm_atom_add_gen_i(&out[x[i] & 15], 1);
}

__attribute__((device)) int bins[10];

KERNEL global_histogram(const int *x, int n, int *) {
  if (GLOBAL_ID < n)
    __nvvm_atom_add_gen_i(&bins[x[GLOBAL_ID] % n / 20], 1);
}
