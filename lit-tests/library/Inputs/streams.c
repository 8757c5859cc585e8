// Calls on the caller's streams and devices, for the mock driver to log.
#include <pthread.h>

#include "libprogram.h"

#include "expect.h"

int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), cuStreamCreate(terrace_stream *, unsigned);
int cuMemAlloc_v2(void *, size_t), cuMemGetInfo_v2(size_t *, size_t *);

static float *use_device(int device) {
  void *context;
  float *data;
  REQUIRE(!cuDevicePrimaryCtxRetain(&context, device) && !cuCtxSetCurrent(context) && !cuMemAlloc_v2(&data, 64));
  return data;
}

static void *without_context(void *data) {
  OK(terrace_call_scale(8, 2, data, 8, (float *)data + 8, 8));
  return NULL;
}

int main(void) {
  REQUIRE(!cuInit(0));
  float *first = use_device(0), *second = use_device(1), host[8] = {0};
  terrace_stream stream;
  REQUIRE(!cuStreamCreate(&stream, 1));

  puts("device data");
  OK(terrace_queue_scale(stream, 8, 2, second, 8, second + 8, 8));
  puts("a temporary");
  OK(terrace_queue_add_reversed(stream, second, 16));
  puts("the default stream");
  OK(terrace_queue_scale(NULL, 8, 2, second, 8, second + 8, 8));
  puts("a blocking call");
  OK(terrace_call_scale(8, 2, second, 8, second + 8, 8));
  puts("host data");
  OK(terrace_queue_scale(stream, 8, 2, host, 8, second, 8));
  puts("overlapping data");
  OK(terrace_queue_scale(stream, 8, 2, second, 8, second + 1, 8));
  puts("no room in the order of the stream");
  setenv("MOCK_CUDA_FAIL", "cuMemAllocFromPoolAsync:2", 1);
  OK(terrace_queue_add_reversed(stream, second, 16));
  puts("a failed launch");
  setenv("MOCK_CUDA_FAIL", "cuLaunchKernel:701", 1);
  EXPECT(TERRACE_DEVICE_ERROR, "cannot launch", terrace_queue_add_reversed(stream, second, 16));
  unsetenv("MOCK_CUDA_FAIL");

  puts("data of another device");
  EXPECT(TERRACE_BAD_ARGUMENT, "argument 3 is on GPU 0, and this thread's current GPU is 1",
         terrace_queue_scale(stream, 8, 2, second, 8, first, 8));
  puts("a thread without a context");
  pthread_t thread;
  REQUIRE(!pthread_create(&thread, NULL, without_context, second) && !pthread_join(thread, NULL));
  puts("many calls");

  size_t before, after, total;
  setenv("MOCK_CUDA_QUIET", "1", 1);
  cuMemGetInfo_v2(&before, &total);
  for (int call = 0; call < 10000; call++) OK(terrace_queue_add_reversed(stream, second, 16));
  cuMemGetInfo_v2(&after, &total);
  REQUIRE(before == after);
}
