// Prints the microseconds of a call of examples/matmul.mlir on 4 by 4 matrices, and with ON_GPU those of a bare launch.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "libmatmul.h"

enum { ROUNDS = 200, CALLS = 100 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static int by_value(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// The median of the rounds. `settle` follows each, and is not timed.
#define TIME(name, fails, settle)                                             \
  {                                                                           \
    double times[ROUNDS];                                                     \
    for (int round = 0; round < ROUNDS; round++) {                            \
      double start = now();                                                   \
      for (int call = 0; call < CALLS; call++)                                \
        if (fails) return fprintf(stderr, "%s fails\n", name);                \
      times[round] = (now() - start) / CALLS;                                 \
      settle;                                                                 \
    }                                                                         \
    qsort(times, ROUNDS, sizeof *times, by_value);                            \
    printf("%s %f\n", name, times[ROUNDS / 2]);                               \
  }

#ifdef ON_GPU
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), cuMemAlloc_v2(float **, size_t);
int cuStreamCreate(terrace_stream *, unsigned), cuStreamSynchronize(terrace_stream);
int cuModuleLoadDataEx(void **, const char *, unsigned, int *, void **), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, terrace_stream, void **, void **);

static const char NOTHING[] = ".version 8.0\n.target sm_70\n.address_size 64\n.visible .entry nothing() { ret; }\n";

int main(void) {
  void *context, *module, *nothing;
  terrace_stream stream;
  float *a;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuMemAlloc_v2(&a, 192) ||
      cuStreamCreate(&stream, 1) || cuModuleLoadDataEx(&module, NOTHING, 0, NULL, NULL) ||
      cuModuleGetFunction(&nothing, module, "nothing"))
    return fprintf(stderr, "the driver fails\n");
  TIME("launch", cuLaunchKernel(nothing, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL), cuStreamSynchronize(stream));
  TIME("queue", terrace_queue_matmul(stream, a, 4, 4, a + 16, 4, 4, a + 32, 4, 4).code, cuStreamSynchronize(stream));
  TIME("launch_and_wait", cuLaunchKernel(nothing, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL) || cuStreamSynchronize(NULL), );
  TIME("call", terrace_call_matmul(a, 4, 4, a + 16, 4, 4, a + 32, 4, 4).code, );
}
#else
int main(void) {
  float a[48] = {0};
  TIME("call", terrace_call_matmul(a, 4, 4, a + 16, 4, 4, a + 32, 4, 4).code, );
}
#endif
