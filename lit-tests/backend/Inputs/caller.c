// Calls two libraries as a CUDA program would, with data in each kind of memory. argv[1] names the scenario.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libstaged.h"
#include "libtile.h"

int cuInit(unsigned), cuCtxCreate_v2(void **, unsigned, int), cuCtxSetCurrent(void *);
int cuMemAlloc_v2(void *, size_t), cuMemAllocManaged(void *, size_t, unsigned);
int cuMemcpyHtoD_v2(void *, const void *, size_t), cuMemcpyDtoH_v2(void *, const void *, size_t);

static void *new_context(void) {
  void *context;
  if (cuInit(0) || cuCtxCreate_v2(&context, 0, 0)) abort();
  return context;
}

static void shift(int32_t *data, int from, int to, int size, int stride) {
  terrace_memref_1d_i32 source = {data, data, from, {size}, {stride}}, target = {data, data, to, {size}, {stride}};
  _mlir_ciface_shift(&source, &target);
}

static void show(const int32_t *numbers) {
  for (int i = 0; i < 8; i++) printf(i < 7 ? "%d " : "%d\n", numbers[i]);
}

static void staging(void) {
  int32_t numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7}, *device, *managed;
  puts("host data, before the driver starts");
  shift(numbers, 0, 6, 2, 1);
  show(numbers);
  new_context();
  if (cuMemAlloc_v2(&device, 32) || cuMemcpyHtoD_v2(device, numbers, 32) || cuMemAllocManaged(&managed, 32, 1)) abort();
  puts("overlapping device data");
  shift(device, 0, 1, 3, 1);
  puts("interleaved device data");
  shift(device, 4, 5, 2, 2);
  cuMemcpyDtoH_v2(managed, device, 32);
  show(managed);
  puts("managed data");
  shift(managed, 1, 0, 1, 1);
  show(managed);
}

static void tile(float *a, float *b) {
  terrace_memref_2d_f32 A = {a, a, 0, {1, 128}, {128, 1}}, B = {b, b, 0, {1, 128}, {128, 1}};
  _mlir_ciface_tile(1, &A, &B, 0);
}

static void contexts(void) {
  float host[128] = {0}, *device, *managed;
  void *first = new_context();
  if (cuMemAlloc_v2(&device, 512) || cuMemAllocManaged(&managed, 512, 1)) abort();
  puts("device and managed data");
  tile(device, managed);
  puts("host data");
  tile(host, device);
  puts("another context");
  new_context();
  tile(host, managed);
  puts("the first again");
  cuCtxSetCurrent(first);
  tile(host, device);
}

static void *many_calls(void *unused) {
  float a[128] = {0}, b[128];
  for (int call = 0; call < 500; call++) tile(a, b);
  return unused;
}

static void threads(void) {
  pthread_t all[8];
  for (int i = 0; i < 8; i++) pthread_create(all + i, NULL, many_calls, NULL);
  for (int i = 0; i < 8; i++) pthread_join(all[i], NULL);
}

int main(int count, char **words) {
  if (count != 2) return 1;
  if (!strcmp(words[1], "staging")) staging();
  if (!strcmp(words[1], "contexts")) contexts();
  if (!strcmp(words[1], "threads")) threads();
}
