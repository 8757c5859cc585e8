// Calls that fail in each way, between calls that must still work. argv[1] names the scenario.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include "libmatmul.h"
#include "libopenmp.h"
#include "libprogram.h"

#include "expect.h"

static void refusals(void) {
  float x[4] = {1, 2, 3, 4}, y[4] = {0};
  EXPECT(TERRACE_OUT_OF_BOUNDS, "of argument 3, the affine.store at", terrace_call_scale(4, 2, x, 4, y, 3));
  EXPECT(TERRACE_OUT_OF_BOUNDS, "reaches index 4, and the size is 4", terrace_call_scale(5, 2, x, 4, y, 4));
  EXPECT(TERRACE_OUT_OF_BOUNDS, "of the buffer from", terrace_call_reverse(x, 4, 3, true));
  EXPECT(TERRACE_OUT_OF_BOUNDS, "of the buffer from", terrace_call_reverse(x, 4, -1, true));
  EXPECT(TERRACE_BAD_ARGUMENT, "argument 2 has the size -1", terrace_call_scale(0, 2, x, -1, y, 4));
  EXPECT(TERRACE_BAD_ARGUMENT, "argument 3 has elements, and its pointer is null", terrace_call_scale(4, 2, x, 4, NULL, 4));
  EXPECT(TERRACE_BAD_ARGUMENT, "not aligned", terrace_call_scale(1, 2, (float *)((char *)x + 1), 1, y, 4));
  EXPECT(TERRACE_BAD_ARGUMENT, "larger than any memory", terrace_call_scale(1, 2, x, INT64_MAX, y, 4));
  EXPECT(TERRACE_BAD_ARGUMENT, "result 0 is null", terrace_call_doubled(x, 4, NULL, NULL));
  REQUIRE(y[0] == 0 && x[0] == 1);
  OK(terrace_call_scale(0, 2, NULL, 0, NULL, 0));
  OK(terrace_call_scale(3, 2, x, 4, y, 3));
  REQUIRE(y[0] == 2 && y[2] == 6 && y[3] == 0);
}

// A failure leaves nothing behind that a later call could take for the array's contents.
static void failures(void) {
  float x[4] = {1, 2, 3, 4};
  EXPECT(TERRACE_ASSERTION_FAILED, "program.mlir:19:3 failed: told to stop", terrace_call_reverse(x, 4, 4, false));
  EXPECT(TERRACE_OUT_OF_MEMORY, "no room", terrace_call_reverse(x, 4, 1LL << 60, true));
  EXPECT(TERRACE_ASSERTION_FAILED, "told to stop", terrace_call_negate(x, 4, false));
  memcpy(x, (float[]){4, 9, 16, 25}, sizeof x);
  OK(terrace_call_reverse(x, 4, 4, true));
  OK(terrace_call_roots(x, 4));
  OK(terrace_call_negate(x, 4, true));
  REQUIRE(x[0] == -5 && x[3] == -2);
  x[0] = x[1] = 1;
  EXPECT(TERRACE_ASSERTION_FAILED, "negative", terrace_call_roots(x, 4));
}

static void results(void) {
  float x[2] = {1, 2};
  terrace_memref_1d_f32 twice, second;
  OK(terrace_call_doubled(x, 2, &twice, &second));
  REQUIRE(twice.sizes[0] == 2 && twice.data[1] == 4 && second.data[second.offset] == 2);
  free(twice.allocated), free(second.allocated);
}

// Each has its own message.
static void two_libraries(void) {
  float a[2] = {1, 2}, c = 0;
  terrace_status first = terrace_call_matmul(a, 1, 2, a, 1, 1, &c, 1, 1), second = terrace_call_reverse(a, 2, 2, false);
  EXPECT(TERRACE_OUT_OF_BOUNDS, "dimension 0 of argument 1", first);
  EXPECT(TERRACE_ASSERTION_FAILED, "told to stop", second);
  OK(terrace_call_matmul(a, 1, 2, a, 2, 1, &c, 1, 1));
  REQUIRE(c == 5);
}

// Each thread has its own message too.
static void *all(void *rounds) {
  for (long round = 0; round < (long)rounds; round++) {
    float x[1];
    char own[64];
    sprintf(own, "reaches index %ld,", (long)rounds);
    refusals(), failures(), results(), two_libraries();
    terrace_status status = terrace_call_scale((long)rounds + 1, 2, x, 1, x, 1);
    sched_yield();
    EXPECT(TERRACE_OUT_OF_BOUNDS, own, status);
  }
  return NULL;
}

static void threads(void) {
  pthread_t each[6];
  for (long i = 0; i < 6; i++) pthread_create(each + i, NULL, all, (void *)(50 + i));
  for (long i = 0; i < 6; i++) pthread_join(each[i], NULL);
}

static size_t device_bytes(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  size_t available = 0, total = 0;
  if (driver) REQUIRE(((int (*)(size_t *, size_t *))dlsym(driver, "cuMemGetInfo_v2"))(&available, &total) == 0);
  return total - available;
}

// A leak of the least that malloc gives, in one call of each round, would be 320 kB.
static void leaks(void) {
  all((void *)20);
  size_t host = mallinfo2().uordblks, device = device_bytes();
  all((void *)10000);
  REQUIRE(mallinfo2().uordblks < host + 16000 && device_bytes() == device);
}

// The arrays are large enough for the helper thread to copy them.
static void driver_errors(void) {
  enum { N = 1 << 15 };
  static float x[N], y[N];
  const char *calls[] = {"cuModuleLoadDataEx", "cuLaunchKernel", "cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2", "cuStreamSynchronize"};
  setenv("MOCK_CUDA_MEMORY", "1000", 1);
  EXPECT(TERRACE_OUT_OF_MEMORY, "the GPU has no room", terrace_call_scale(N, 2, x, N, y, N));
  EXPECT(TERRACE_OUT_OF_MEMORY, "the GPU has no room", terrace_call_negate(x, N, true));
  unsetenv("MOCK_CUDA_MEMORY");
  size_t device = 0;
  for (int round = 0; round < 20; round++) {
    char failure[64];
    const char *call = calls[round ? 1 + round % 4 : 0];
    sprintf(failure, "%s:700", call), setenv("MOCK_CUDA_FAIL", failure, 1);
    EXPECT(TERRACE_DEVICE_ERROR, call, terrace_call_scale(N, 2, x, N, y, N));
    EXPECT(TERRACE_DEVICE_ERROR, call, terrace_call_reverse(x, N, N, true));
    EXPECT(TERRACE_DEVICE_ERROR, call, terrace_call_negate(x, N, true));
    unsetenv("MOCK_CUDA_FAIL");
    x[0] = round;
    OK(terrace_call_negate(x, N, true));
    OK(terrace_call_reverse(x, N, N, true));
    OK(terrace_call_scale(N, 2, x, N, y, N));
    REQUIRE(y[N - 1] == -2 * round && (round == 0 || device_bytes() == device));
    device = device_bytes();
  }
}

static void no_gpu(void) {
  float x[4] = {0}, y[4];
  EXPECT(TERRACE_DEVICE_ERROR, "no GPU", terrace_call_scale(4, 2, x, 4, y, 4));
}

static void unchecked(void) {
  float x[1] = {0};
  _mlir_ciface_reverse(&(terrace_memref_1d_f32){x, x, 0, {1}, {1}}, 1, false);
}

int main(int count, char **words) {
  for (int word = 1; word < count; word++) {
#define SCENARIO(name) if (!strcmp(words[word], #name)) name(); else
    SCENARIO(threads) SCENARIO(leaks) SCENARIO(driver_errors) SCENARIO(no_gpu) SCENARIO(unchecked) return 2;
  }
  puts("the process lives");
}
