// Times two builds of each loop in one binary. bench/tail_times.py writes
// loops.inc, which calls LOOP(name, bytes of an element, whether it is a
// float).
//
// usage: time_loops SHORTEST LONGEST
// It prints a name, then the nanoseconds a call of stock's build and of ours.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MEMREF void *, void *, int64_t, int64_t, int64_t
typedef int64_t Loop(MEMREF, MEMREF, MEMREF, int64_t);

#define LOOP(name, bytes, isFloat) Loop stock_##name, ours_##name;
#include "loops.inc"
#undef LOOP

// More lengths than a branch predictor can learn.
enum { maxCalls = 1 << 16, maxLength = 1 << 13, rounds = 61 };
// The arrays start at different page offsets, so that no load seems to
// depend on a store.
static _Alignas(4096) char memory[3][maxLength * 8 + 1344];
static int lengths[maxCalls], calls;

static void fill(int bytes, int isFloat) {
  srand(1);
  for (int array = 0; array < 3; ++array) {
    for (int i = 0; i < maxLength; ++i) {
      // Sums of these are exact in any order.
      int64_t integer = rand() % 64 - 32;
      float single = (float)integer;
      double twice = (double)integer;
      void *value = !isFloat     ? (void *)&integer
                    : bytes == 4 ? (void *)&single
                                 : (void *)&twice;
      memcpy(memory[array] + i * bytes, value, bytes);
    }
  }
}

static uint64_t callAll(Loop *loop) {
  uint64_t hash = 0;
  for (int i = 0; i < calls; ++i) {
    int64_t n = lengths[i];
    hash += loop(memory[0], memory[0], 0, n, 1, memory[1], memory[1], 0, n, 1,
                 memory[2], memory[2], 0, n, 1, n);
  }
  return hash;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static void measure(const char *name, Loop *stock, Loop *ours, int bytes,
                    int isFloat) {
  Loop *builds[] = {stock, ours};
  uint64_t hashes[2];
  double least[] = {1e30, 1e30};
  for (int build = 0; build < 2; ++build) {
    fill(bytes, isFloat);
    hashes[build] = callAll(builds[build]);
    for (size_t i = 0; i < sizeof memory[2]; ++i)
      hashes[build] = hashes[build] * 31 + memory[2][i];
  }
  if (hashes[0] != hashes[1]) {
    fprintf(stderr, "the two builds of %s give different results\n", name);
    exit(1);
  }
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    double start = now();
    callAll(builds[turn % 2]);
    double time = (now() - start) / calls;
    least[turn % 2] = time < least[turn % 2] ? time : least[turn % 2];
  }
  printf("%s %f %f\n", name, least[0], least[1]);
}

int main(int argc, char **argv) {
  int shortest = argc == 3 ? atoi(argv[1]) : 0;
  int longest = argc == 3 ? atoi(argv[2]) : 0;
  if (shortest < 1 || longest < shortest || longest > maxLength) {
    fprintf(stderr, "give two lengths, from 1 to %d\n", maxLength);
    return 2;
  }
  calls = longest > 1024 ? 512 : maxCalls;
  for (int i = 0; i < calls; ++i)
    lengths[i] = shortest + rand() % (longest - shortest + 1);
#define LOOP(name, bytes, isFloat)                                             \
  measure(#name, stock_##name, ours_##name, bytes, isFloat);
#include "loops.inc"
}
