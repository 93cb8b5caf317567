// Kernels with asynchronous copies. Each is valid if `fault` is 0, and has one
// fault for each other value that it tests.

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE static __attribute__((device))
#define SHARED __attribute__((shared, aligned(128)))
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define SIGNALS ".mbarrier::complete_tx::bytes"
#define THREAD __nvvm_read_ptx_sreg_tid_x()

using Word = unsigned long long;

DEVICE unsigned toShared(const void *pointer) {
  return (Word)(const __attribute__((address_space(3))) void *)pointer;
}
DEVICE unsigned mapToRank(const void *pointer, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(toShared(pointer)), "r"(rank));
  return address;
}
DEVICE void initialize(Word *mbarrier, unsigned count) {
  PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(toShared(mbarrier)),
      "r"(count));
}
DEVICE void arrive(Word *mbarrier) {
  PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(toShared(mbarrier)));
}
DEVICE void expectBytes(Word *mbarrier, unsigned bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;",
      "r"(toShared(mbarrier)), "r"(bytes));
}
DEVICE bool testPhase(Word *mbarrier, unsigned parity) {
  unsigned isComplete;
  asm volatile(
      "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
      "selp.u32 %0, 1, 0, p; }"
      : "=r"(isComplete)
      : "r"(toShared(mbarrier)), "r"(parity)
      : "memory");
  return isComplete;
}
DEVICE void waitForPhase(Word *mbarrier, unsigned parity) {
  while (!testPhase(mbarrier, parity)) {
  }
}
DEVICE void loadBulk(void *tile, const void *source, unsigned bytes,
                     Word *mbarrier) {
  PTX("cp.async.bulk.shared::cluster.global" SIGNALS " [%0], [%1], %2, [%3];",
      "r"(toShared(tile)), "l"(source), "r"(bytes), "r"(toShared(mbarrier)));
}
DEVICE void synchronizeCluster() {
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
}

// Sums the 8 reversed rows of a 8x64 matrix, with 3 stages of cp.async.
KERNEL stages(int *input, int *output, int fault) {
  SHARED int tiles[3][64];
  int sum = 0;
  for (int row = -2; row < 8; ++row) {
    int *source = input + 64 * (row + 2) + THREAD;
    if (row + 2 < 8)
      PTX("cp.async.ca.shared.global [%0], [%1], 4, %2;",
          "r"(toShared(&tiles[(row + 2) % 3][THREAD])),
          "l"((char *)source + (fault == 6)), "r"(fault == 7 ? 8 : 4));
    if (fault == 5 && row == 0)
      *source = -1;
    if (fault != 2)
      PTX("cp.async.commit_group;");
    if (row < 0)
      continue;
    if (fault == 1)
      PTX("cp.async.wait_group 3;");
    else
      PTX("cp.async.wait_group 2;");
    if (fault != 3)
      __syncthreads();
    sum += tiles[row % 3][63 - THREAD];
    if (fault != 4)
      __syncthreads();
  }
  output[THREAD] = sum;
}

// Thread t copies t of 4 words, and thread 5 ignores a null source. The copies
// complete through an mbarrier.
KERNEL padding(int *input, int *output, int fault) {
  SHARED int tile[6][4];
  SHARED Word full;
  if (THREAD == 0)
    initialize(&full, 9);
  __syncthreads();
  if (THREAD < 5)
    PTX("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;",
        "r"(toShared(tile[THREAD])), "l"(input), "r"(4 * THREAD));
  else
    PTX("{ .reg .pred p; setp.eq.u64 p, %1, 0;"
        "cp.async.ca.shared.global [%0], [%1], 16, p; }",
        "r"(toShared(tile[5])), "l"(0ULL));
  if (THREAD < 3)
    PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];",
        "r"(toShared(&full)));
  else if (fault != 1)
    PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", "r"(toShared(&full)));
  arrive(&full);
  waitForPhase(&full, 0);
  for (int i = 0; i < 4; ++i)
    output[4 * THREAD + i] = tile[5 - THREAD][i];
}

// Thread 64 produces 8 rows into 2 stages, and threads 0-63 sum them.
KERNEL ring(int *input, int *output, int fault) {
  SHARED int tiles[2][64];
  SHARED Word full[2], empty[2];
  for (int stage = 0; stage < 2 && THREAD == 0; ++stage) {
    initialize(&full[stage], 1);
    initialize(&empty[stage], fault == 8 ? 32 : 64);
  }
  if (fault != 7)
    __syncthreads();
  int sum = 0;
  for (int row = 0; row < 8; ++row) {
    int stage = row % 2, parity = row / 2 % 2;
    if (THREAD == 64) {
      waitForPhase(&empty[stage], !parity);
      expectBytes(&full[stage], fault == 1 ? 128 : fault == 2 ? 512 : 256);
      loadBulk(tiles[stage], input + 64 * row + (fault == 9),
               fault == 6 ? 248 : 256, &full[stage]);
      if (fault == 10)
        PTX("mbarrier.inval.shared.b64 [%0];", "r"(toShared(full)));
      continue;
    }
    if (fault == 5)
      testPhase(&full[stage], parity);
    else
      waitForPhase(&full[stage], fault == 3 ? !parity : parity);
    if (fault == 4)
      arrive(&empty[stage]);
    sum += tiles[stage][63 - THREAD];
    if (fault != 4)
      arrive(&empty[stage]);
  }
  if (THREAD < 64)
    output[THREAD] = sum;
}

// Stores a tile to `output`, and then adds another to it.
KERNEL stores(int *output, int fault) {
  SHARED int tile[8];
  for (int round = 0; round < 2; ++round) {
    if (fault == 1)
      PTX("fence.proxy.async;");
    tile[THREAD] = round ? 100 : THREAD;
    if (fault == 2)
      PTX("fence.proxy.async.global;");
    else if (fault != 1)
      PTX("fence.proxy.async.shared::cta;");
    __syncthreads();
    if (THREAD == 0) {
      if (round == 0)
        PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 32;",
            "l"(output), "r"(toShared(tile)));
      else
        PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], "
            "[%1], 32;",
            "l"(output), "r"(toShared(tile)));
      PTX("cp.async.bulk.commit_group;");
      if (fault == 3 + round)
        PTX("cp.async.bulk.wait_group 1;");
      else if (round == 1 || fault == 5)
        PTX("cp.async.bulk.wait_group.read 0;");
      else
        PTX("cp.async.bulk.wait_group 0;");
    }
    __syncthreads();
  }
}

// One thread takes an mbarrier through its states, and writes what it observes.
KERNEL states(int *output, int fault) {
  SHARED Word mbarrier;
  unsigned address = toShared(&mbarrier);
  if (fault != 1)
    initialize(&mbarrier, fault == 2 ? 1 << 20 : 5);
  Word state;
  asm volatile("mbarrier.arrive.noComplete.shared.b64 %0, [%1], %2;"
               : "=l"(state)
               : "r"(address), "r"(fault == 3   ? 5
                                   : fault == 4 ? 6
                                                : 2));
  asm("mbarrier.pending_count.b64 %0, %1;" : "=r"(output[0]) : "l"(state));
  PTX("mbarrier.expect_tx.shared.b64 [%0], %1;", "r"(address),
      "r"(fault == 5 ? 1 << 20 : 48));
  PTX("mbarrier.arrive_drop.shared.b64 _, [%0], 3;", "r"(address));
  output[1] = testPhase(&mbarrier, 0);
  output[2] = testPhase(&mbarrier, 1);
  PTX("mbarrier.complete_tx.shared.b64 [%0], 48;", "r"(address));
  asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2;"
               "selp.u32 %0, 1, 0, p; }"
               : "=r"(output[3])
               : "r"(address), "l"(state));
  asm volatile("mbarrier.arrive_drop.noComplete.shared.b64 %0, [%1], 1;"
               : "=l"(state)
               : "r"(address));
  asm("mbarrier.pending_count.b64 %0, %1;" : "=r"(output[4]) : "l"(state));
  if (fault == 6)
    initialize(&mbarrier, 1);
  if (fault != 7)
    PTX("mbarrier.inval.shared.b64 [%0];", "r"(address));
  *(volatile Word *)&mbarrier = 7;
  output[5] = *(volatile Word *)&mbarrier;
}

// Each of 2 blocks receives a multicast, and from the other block a bulk copy,
// an asynchronous store and an asynchronous reduction.
KERNEL cluster(int *input, int *output, int fault) {
  SHARED int tile[12], own[4];
  SHARED Word full;
  unsigned rank = __nvvm_read_ptx_sreg_ctaid_x(), other = 1 - rank;
  for (int i = 0; i < 4; ++i) {
    own[i] = 10 * (rank + 1) + i;
    tile[8 + i] = 1000;
  }
  initialize(&full, 1);
  PTX("fence.proxy.async; fence.mbarrier_init.release.cluster;");
  if (fault != 1)
    PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  expectBytes(&full, 16 + 16 + 8 + 4);
  if (rank == 0)
    PTX("cp.async.bulk.shared::cluster.global" SIGNALS
        ".multicast::cluster [%0], [%1], 16, [%2], %3;",
        "r"(toShared(tile)), "l"(input), "r"(toShared(&full)),
        "h"(short(fault == 2 ? 1 : 3)));
  unsigned mbarrier = mapToRank(&full, fault == 4 ? rank : other);
  PTX("cp.async.bulk.shared::cluster.shared::cta" SIGNALS
      " [%0], [%1], 16, [%2];",
      "r"(mapToRank(tile + 4, other)), "r"(toShared(own)), "r"(mbarrier));
  PTX("st.async.shared::cluster" SIGNALS ".v2.b32 [%0], {%1, 77}, [%2];",
      "r"(mapToRank(tile + 8, other)), "r"(rank), "r"(mbarrier));
  PTX("red.async.relaxed.cluster.shared::cluster" SIGNALS
      ".add.u32 [%0], %1, [%2];",
      "r"(mapToRank(tile + 10, other)), "r"(rank + 1), "r"(mbarrier));
  waitForPhase(&full, 0);
  for (int i = 0; i < 12; ++i)
    output[12 * rank + i] = tile[i];
  if (fault != 3)
    synchronizeCluster();
}

#define REPLACE(field, type, operands, ...)                                    \
  PTX("tensormap.replace.tile." field ".shared::cta.b1024." type               \
      " [%0], " operands ";",                                                  \
      "r"(toShared(map)), ##__VA_ARGS__)

// Builds the tensor map of a 3x8 matrix in `storage`, and loads a box of 2x4.
KERNEL device_map(int *input, int *storage, int *output, int fault) {
  SHARED int map[32], tile[64];
  SHARED Word full;
  map[THREAD] = 0;
  __syncthreads();
  if (THREAD == 0) {
    REPLACE("global_address", "b64", "%1", "l"(input));
    REPLACE("rank", "b32", "%1", "r"(fault == 2 ? 0 : 1));
    REPLACE("elemtype", "b32", "3");
    REPLACE("global_dim", "b32", "0, 8");
    REPLACE("global_dim", "b32", "1, %1", "r"(fault == 6 ? 4 : 3));
    REPLACE("global_stride", "b64", "0, %1", "l"(fault == 3 ? 8ULL : 32ULL));
    REPLACE("box_dim", "b32", "0, 4");
    REPLACE("box_dim", "b32", "1, 2");
    REPLACE("element_stride", "b32", "0, 1");
    REPLACE("element_stride", "b32", "1, 1");
    initialize(&full, 1);
  }
  PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release."
      "gpu.sync.aligned [%0], [%1], 128;",
      "l"(storage), "r"(toShared(map)));
  __syncthreads();
  if (THREAD == 0) {
    if (fault != 1)
      PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;",
          "l"(storage));
    expectBytes(&full, 32);
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global" SIGNALS
        " [%0], [%1, {%2, 2}], [%3];",
        "r"(toShared(tile + (fault == 4 ? 4 : 0))), "l"(storage),
        "r"(fault == 5 ? 3 : 4), "r"(toShared(&full)));
  }
  waitForPhase(&full, 0);
  if (THREAD < 8)
    output[THREAD] = tile[THREAD];
}

DEVICE void copyWord(int *destination, const int *source) {
  PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(toShared(destination)),
      "l"(source));
}
DEVICE void storeBulk(void *destination, const void *tile, unsigned bytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
      "cp.async.bulk.commit_group;",
      "l"(destination), "r"(toShared(tile)), "r"(bytes));
}

// Two threads each copy the same value to each element twice.
KERNEL overlap(int *input, int *output, int fault) {
  SHARED int tile[4];
  int index = THREAD % 4;
  copyWord(&tile[index], input + (fault == 1 ? THREAD : index));
  if (fault == 2)
    PTX("cp.async.commit_group;");
  if (fault != 1)
    copyWord(&tile[index], input + index + (fault == 3 ? 8 : 0));
  PTX("cp.async.wait_all;");
  __syncthreads();
  output[THREAD] = tile[index];
}

// Each of two threads loads and stores 4 elements, and then reads one that the
// other thread has stored.
KERNEL neighbours(int *input, int *output, int fault) {
  SHARED int tile[8];
  SHARED Word full;
  int offset = 4 * THREAD;
  if (THREAD == 0)
    initialize(&full, 2);
  __syncthreads();
  expectBytes(&full, 16);
  loadBulk(tile + (fault == 1 ? 0 : offset), input + offset, 16, &full);
  waitForPhase(&full, 0);
  storeBulk(output + offset, tile + offset, 16);
  if (fault == 2 && THREAD == 0)
    PTX("cp.async.bulk.wait_group.read 0;");
  else
    PTX("cp.async.bulk.wait_group 0;");
  __syncthreads();
  output[offset] = output[5 - offset];
}

// Repeats one kind of copy `count` times: a cp.async that completes through a
// commit group (0) or an mbarrier (1), or a bulk load and a bulk store (2).
KERNEL repeat(int *input, int *output, int kind, int count) {
  SHARED int tiles[2][32];
  SHARED Word full[2];
  if (THREAD < 2)
    initialize(&full[THREAD], kind == 1 ? 32 : 1);
  __syncthreads();
  for (int step = 0; step < count; ++step) {
    int *tile = tiles[step % 2];
    Word *mbarrier = &full[step % 2];
    if (kind != 2)
      copyWord(tile + THREAD, input + THREAD);
    if (kind == 1)
      PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];",
          "r"(toShared(mbarrier)));
    if (kind == 2 && THREAD == 0) {
      expectBytes(mbarrier, 128);
      loadBulk(tile, input, 128, mbarrier);
    }
    if (kind == 0)
      PTX("cp.async.wait_all;");
    else
      waitForPhase(mbarrier, step / 2 % 2);
    __syncthreads();
    if (kind != 2) {
      output[THREAD] = tile[31 - THREAD];
    } else if (THREAD == 0) {
      storeBulk(output, tile, 128);
      PTX("cp.async.bulk.wait_group 0;");
    }
  }
}
