// A stand-in for libcuda.so.1. It logs calls to stdout and checks them as the driver would:
// copies stay within an allocation, a context is current, and a launch has the parameters that its PTX declares.
// Device addresses lie in pages that the host cannot touch; the bytes are kept elsewhere.
//
// MOCK_CUDA_FAIL=function:code makes a function fail. MOCK_CUDA_MEMORY sets the device's bytes, MOCK_CUDA_VERSION
// the driver's version, MOCK_CUDA_CAPABILITY the device's (90), and MOCK_CUDA_QUIET turns the log off. Kernels do nothing,
// unless MOCK_CUDA_COMPILER is a command that turns PTX into the shared library that it is given the name of, by way of ptx_to_c.py.
// MOCK_CUDA_MANAGED=0 makes a device that cannot share managed memory with the host, and MOCK_CUDA_DEVICES=2 a second one.
// All work is done at once; the log says which stream it was for, unless that is the default one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tensor_map.h"

enum { OK = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, NOT_FOUND = 500 };
enum { HOST = 1, DEVICE = 2, MAX_BUFFERS = 4096 };

typedef struct { uint64_t address; size_t size; char *bytes; int managed, live, device; } Buffer;
typedef struct { uint64_t id; int device; } Context;
typedef struct { const char *ptx; void *code; } Module;
// Runs a thread until it must wait for others, or ends. After the ids come the dynamic shared bytes, the block's rank in
// its cluster, and the cluster's size.
enum { ENDS, WAITS, WAITS_FOR_CLUSTER };
typedef int Step(uint64_t *registers, const unsigned *ids, char *shared, void **parameters, char *(*)(uint64_t, uint64_t));
// `needs` is the number of registers and the bytes of shared memory.
typedef struct { const char *name, *parameters; void *context; int shared_limit; Step *step; const uint64_t *needs; } Function;
typedef struct { size_t x, y; int type; char *host; uint64_t device; void *array; size_t pitch; } Side;
typedef struct { Side from, to; size_t width, height; } Copy2D;

static Buffer buffers[MAX_BUFFERS];
static int buffer_count, initialised;
static size_t used;
static uint64_t context_count = 1, stream_count;
static Context primaries[] = {{1, 0}, {1001, 1}};
static __thread Context *current;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void say(const char *format, ...) {
  if (getenv("MOCK_CUDA_QUIET")) return;
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
  fflush(stdout);
}

static size_t setting(const char *name, size_t otherwise) { return getenv(name) ? (size_t)atoll(getenv(name)) : otherwise; }

static int injected(const char *function) {
  const char *failure = getenv("MOCK_CUDA_FAIL");
  size_t length = strlen(function);
  return failure && !strncmp(failure, function, length) && failure[length] == ':' ? atoi(failure + length + 1) : OK;
}

static void unlock(pthread_mutex_t **held) { pthread_mutex_unlock(*held); }

#define CALL                                                      \
  pthread_mutex_lock(&lock);                                      \
  __attribute__((cleanup(unlock))) pthread_mutex_t *held = &lock; \
  if (injected(__func__)) return injected(__func__)
#define AFTER_INIT CALL; if (!initialised) return NOT_INITIALIZED
#define IN_CONTEXT AFTER_INIT; if (!current) return INVALID_CONTEXT

static Buffer *holding(uint64_t address, size_t size) {
  for (Buffer *b = buffers; b < buffers + buffer_count; b++)
    if (b->live && b->address <= address && address + size <= b->address + b->size) return b;
  return NULL;
}

// The bytes behind a range of device addresses, after logging the range. Null if no one buffer holds them all.
static char *reach(const char *action, uint64_t address, size_t size) {
  Buffer *b = holding(address, size);
  if (!b) return NULL;
  char thread[16];
  pthread_getname_np(pthread_self(), thread, sizeof thread);
  say("%s buffer%d[%zu to %zu]%s\n", action, (int)(b - buffers), address - b->address, address - b->address + size,
      strcmp(thread, "terrace-courier") ? "" : " in the background");
  return b->bytes + (address - b->address);
}

static int move(void *to, const void *from, size_t size) { return to && from ? (memmove(to, from, size), OK) : INVALID_VALUE; }

// Streams 1 and 2 are CUDA's names for the default ones.
enum { FIRST_STREAM = 3 };

static int is_stream(uint64_t stream) { return stream < FIRST_STREAM + stream_count; }

static int announce(uint64_t stream) { return say(stream ? "stream %lu: " : "", stream), is_stream(stream); }

static int allocate(uint64_t *address, size_t size, int managed) {
  if (!size) return INVALID_VALUE;
  // A number is used again only after many, so that logs are easy to follow.
  int number = buffer_count < 64 ? buffer_count : 0;
  while (number < buffer_count && buffers[number].live) number++;
  if (used + size > setting("MOCK_CUDA_MEMORY", 1 << 30) || number == MAX_BUFFERS) return OUT_OF_MEMORY;
  char *pages = mmap(NULL, size, managed ? PROT_READ | PROT_WRITE : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *bytes = memset(managed ? pages : malloc(size), 0xff, size);
  say("allocate %sbuffer%d of %zu\n", managed ? "managed " : "", number, size);
  buffers[number] = (Buffer){*address = (uint64_t)pages, size, bytes, managed, 1, current->device};
  buffer_count += number == buffer_count;
  used += size;
  return OK;
}

static int release(uint64_t address) {
  Buffer *b = holding(address, 1);
  if (!b || b->address != address) return INVALID_VALUE;
  say("free buffer%d\n", (int)(b - buffers));
  if (!b->managed) free(b->bytes);
  return b->live = 0, used -= b->size, munmap((void *)address, b->size);
}

static int fill(uint64_t address, const void *pattern, size_t width, size_t count, uint64_t stream) {
  char *bytes = address % width || !announce(stream) ? NULL : reach("fill", address, width * count);
  for (size_t i = 0; bytes && i < count; i++) memcpy(bytes + i * width, pattern, width);
  return bytes ? OK : INVALID_VALUE;
}

int cuGetErrorName(int code, const char **name) {
  static __thread char text[32];
  return *name = text, sprintf(text, "CUDA_ERROR_%d", code) < 0;
}
int cuGetErrorString(int code, const char **text) { return *text = code ? "mock failure" : "no error", OK; }
int cuDriverGetVersion(int *version) { CALL; return *version = setting("MOCK_CUDA_VERSION", 12000), OK; }
int cuInit(unsigned flags) { CALL; return initialised = 1, flags ? INVALID_VALUE : OK; }
int cuDeviceGetCount(int *count) { AFTER_INIT; return *count = setting("MOCK_CUDA_DEVICES", 1), OK; }
int cuDeviceGet(int *device, int ordinal) { AFTER_INIT; return *device = ordinal, (size_t)ordinal >= setting("MOCK_CUDA_DEVICES", 1); }
int cuDeviceGetName(char *name, int size, int device) { AFTER_INIT; return snprintf(name, size, "Mock GPU %d", device), OK; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  AFTER_INIT;
  int capability = setting("MOCK_CUDA_CAPABILITY", 90);
  return *value = attribute == 75 ? capability / 10 : attribute == 76 ? capability % 10 : attribute == 89 && setting("MOCK_CUDA_MANAGED", 1), device > 1;
}
int cuCtxGetCurrent(void **context) { AFTER_INIT; return *context = current, OK; }
int cuCtxSetCurrent(void *context) { AFTER_INIT; return current = context, OK; }
int cuCtxGetId(uint64_t *context, uint64_t *id) { IN_CONTEXT; return *id = *context, OK; }
int cuCtxGetDevice(int *device) { IN_CONTEXT; return *device = current->device, OK; }
int cuMemAlloc_v2(uint64_t *address, size_t size) { IN_CONTEXT; return allocate(address, size, 0); }
int cuMemsetD8Async(uint64_t address, uint8_t value, size_t count, uint64_t stream) { IN_CONTEXT; return fill(address, &value, 1, count, stream); }
int cuMemsetD16Async(uint64_t address, uint16_t value, size_t count, uint64_t stream) { IN_CONTEXT; return fill(address, &value, 2, count, stream); }
int cuMemsetD32Async(uint64_t address, uint32_t value, size_t count, uint64_t stream) { IN_CONTEXT; return fill(address, &value, 4, count, stream); }
int cuMemHostUnregister(void *host) { IN_CONTEXT; return say("unregister\n"), host ? OK : INVALID_VALUE; }
int cuStreamCreate(uint64_t *stream, unsigned flags) { IN_CONTEXT; return *stream = FIRST_STREAM + stream_count++, flags > 1; }
int cuStreamSynchronize(uint64_t stream) { IN_CONTEXT; return announce(stream) ? (say("synchronize\n"), OK) : INVALID_VALUE; }

// The properties start with the kind of memory, the kinds of handle, the kind of place and the device.
int cuMemPoolCreate(void **pool, const int *p) { IN_CONTEXT; return *pool = current, p[0] != 1 || p[1] || p[2] != 1 || p[3] != current->device; }
int cuMemPoolSetAttribute(void *pool, int attribute, void *value) { IN_CONTEXT; return pool != current || attribute != 4 || !value; }
int cuMemFreeAsync(uint64_t address, uint64_t stream) { IN_CONTEXT; return announce(stream) ? release(address) : INVALID_VALUE; }
int cuMemAllocFromPoolAsync(uint64_t *address, size_t size, void *pool, uint64_t stream) {
  IN_CONTEXT;
  return pool == current && announce(stream) ? allocate(address, size, 0) : INVALID_VALUE;
}

// An event is a number, and the time between two is a millisecond for each that was recorded meanwhile.
static uint64_t event_count;
int cuEventCreate(uint64_t **event, unsigned flags) { IN_CONTEXT; return *event = calloc(1, 8), flags ? INVALID_VALUE : OK; }
int cuEventRecord(uint64_t *event, void *stream) { IN_CONTEXT; return *event = ++event_count, stream ? INVALID_VALUE : OK; }
int cuEventElapsedTime(float *time, uint64_t *from, uint64_t *to) { IN_CONTEXT; return *time = *to - *from, OK; }
int cuEventDestroy_v2(uint64_t *event) { IN_CONTEXT; return free(event), OK; }

int cuDevicePrimaryCtxRetain(void **context, int device) {
  AFTER_INIT;
  say("retain the primary context of device %d\n", device);
  return *context = primaries + device, OK;
}

int cuCtxCreate_v2(void **context, unsigned flags, int device) {
  AFTER_INIT;
  *(*(Context **)context = current = malloc(sizeof *current)) = (Context){++context_count, 0};
  return flags || device ? INVALID_VALUE : OK;
}

int cuMemGetInfo_v2(size_t *available, size_t *total) {
  IN_CONTEXT;
  *total = setting("MOCK_CUDA_MEMORY", 1 << 30);
  return *available = *total - used, OK;
}

int cuMemAllocManaged(uint64_t *address, size_t size, unsigned flags) {
  IN_CONTEXT;
  return flags == 1 ? allocate(address, size, 1) : INVALID_VALUE;
}

int cuMemFree_v2(uint64_t address) { IN_CONTEXT; return release(address); }

int cuMemHostRegister_v2(void *host, size_t size, unsigned flags) {
  IN_CONTEXT;
  return say("register %zu bytes\n", size), host && flags == 2 ? OK : INVALID_VALUE;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **results, uint64_t address) {
  AFTER_INIT;
  Buffer *b = holding(address, 1);
  for (unsigned i = 0; i < count; i++) {
    if (attributes[i] != 2 && attributes[i] != 8 && attributes[i] != 9) return INVALID_VALUE;
    *(unsigned *)results[i] = !b ? 0 : attributes[i] == 2 ? DEVICE : attributes[i] == 8 ? b->managed : b->device;
  }
  return OK;
}

int cuMemcpyHtoD_v2(uint64_t to, void *from, size_t size) { IN_CONTEXT; return move(reach("upload", to, size), from, size); }
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) { IN_CONTEXT; return move(to, reach("download", from, size), size); }

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size, uint64_t stream) {
  IN_CONTEXT;
  char *source = announce(stream) ? reach("copy from", from, size) : NULL;
  return move(reach("copy to", to, size), source, size);
}

int cuMemcpy2DUnaligned_v2(const Copy2D *c) {
  IN_CONTEXT;
  int code = c->from.type == HOST && c->to.type == DEVICE && c->width <= c->to.pitch ? OK : INVALID_VALUE;
  for (size_t row = 0; row < c->height && code == OK; row++)
    code = move(reach("upload", c->to.device + row * c->to.pitch, c->width), c->from.host + row * c->from.pitch, c->width);
  return code;
}

static void *compile(const char *ptx) {
  char library[] = "/tmp/mock-cuda-XXXXXX", *command;
  if (close(mkstemp(library)) || asprintf(&command, "%s %s", getenv("MOCK_CUDA_COMPILER"), library) < 0) abort();
  FILE *compiler = popen(command, "w");
  void *code = fputs(ptx, compiler) < 0 || pclose(compiler) ? NULL : dlopen(library, RTLD_NOW);
  if (unlink(library) || !code) abort();
  return code;
}

static char *reach_from_kernel(uint64_t address, uint64_t size) {
  Buffer *b = address % size ? NULL : holding(address, size);
  if (!b) fprintf(stderr, "a kernel's access of %lu bytes is misaligned or out of bounds\n", size), exit(2);
  return b->bytes + (address - b->address);
}

// Runs the threads of a block in turn, from wait to wait. Returns whether they are at a barrier of the cluster.
static int run_block(Function *f, unsigned *ids, uint64_t *registers, char *shared, void **parameters) {
  size_t threads = ids[3] * ids[4] * ids[5];
  char states[1024];
  memset(states, WAITS, sizeof states);
  while (memchr(states, WAITS, threads))
    for (size_t t = 0; t < threads; t++) {
      ids[0] = t % ids[3], ids[1] = t / ids[3] % ids[4], ids[2] = t / ids[3] / ids[4];
      if (states[t] == WAITS) states[t] = f->step(registers + t * f->needs[0], ids, shared, parameters, reach_from_kernel);
    }
  return states[0] == WAITS_FOR_CLUSTER;
}

// Runs the clusters, which lie along x, one by one, and in each the blocks in turn.
static void execute(Function *f, const unsigned *grid, const unsigned *block, unsigned cluster, unsigned dynamic, void **parameters) {
  size_t threads = block[0] * block[1] * block[2], words = f->needs[0], bytes = f->needs[1] + dynamic;
  uint64_t *registers = malloc(cluster * threads * words * 8);
  char *shared = malloc(cluster * bytes);
  for (uint64_t first = 0; first < (uint64_t)grid[0] * grid[1] * grid[2]; first += cluster) {
    memset(shared, 0xff, cluster * bytes);
    for (size_t t = 0; t < cluster * threads; t++) registers[t * words] = 0;
    for (int waiting = 1; waiting;)
      for (uint64_t rank = 0, b = first; rank < cluster; rank++, b++) {
        unsigned ids[] = {0, 0, 0, block[0], block[1], block[2], b % grid[0], b / grid[0] % grid[1], b / grid[0] / grid[1],
                          grid[0], grid[1], grid[2], dynamic, rank, cluster};
        waiting = run_block(f, ids, registers + rank * threads * words, shared + rank * bytes, parameters);
      }
  }
  free(registers), free(shared);
}

int cuModuleLoadDataEx(Module **module, const char *ptx, unsigned count, const int *options, void **values) {
  if (injected(__func__) && count == 2 && options[0] == 5 && options[1] == 6)
    snprintf(values[0], (size_t)values[1], "line 1: mock complaint");
  IN_CONTEXT;
  const char *target = strstr(ptx, ".target ");
  if (!target) return INVALID_VALUE;
  say("load a module for %.*s in context %d\n", (int)strcspn(target + 8, ",\n"), target + 8, (int)current->id);
  *(*module = malloc(sizeof **module)) = (Module){strdup(ptx), getenv("MOCK_CUDA_COMPILER") ? compile(ptx) : NULL};
  return OK;
}

int cuModuleGetFunction(Function **function, const Module *module, const char *name) {
  IN_CONTEXT;
  char entry[256];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  const char *start = strstr(module->ptx, entry);
  if (!start) return NOT_FOUND;
  Function *f = *function = malloc(sizeof *f);
  *f = (Function){strdup(name), strndup(start, strcspn(start, ")")), current, 48 << 10, NULL, NULL};
  snprintf(entry, sizeof entry, "%s_needs", name);
  if (module->code) f->step = dlsym(module->code, name), f->needs = dlsym(module->code, entry);
  if (module->code && !f->step) return NOT_FOUND;
  return OK;
}

int cuFuncSetAttribute(Function *function, int attribute, int value) {
  IN_CONTEXT;
  return function->shared_limit = value, attribute == 8 && value <= 227 << 10 ? OK : INVALID_VALUE;
}

int cuTensorMapEncodeTiled(TensorMap *map, int type, unsigned rank, uint64_t address, const uint64_t *extents,
                           const uint64_t *strides, const uint32_t *box, const uint32_t *steps, int interleave, int swizzle,
                           int promotion, int fill) {
  IN_CONTEXT;
  uint64_t size = type == 4 ? 8 : 1 << type;
  int valid = (uint64_t)map % 64 == 0 && (type < 3 || type == 4) && rank - 1 < 5 && holding(address, 1) && address % 16 == 0;
  valid = valid && !interleave && !fill && promotion < 4 && box[0] * size % 16 == 0;
  if (!valid || (swizzle && (swizzle != 3 || box[0] * size > 128))) return INVALID_VALUE;
  *map = (TensorMap){.address = address, .rank = rank, .swizzled = swizzle};
  for (unsigned axis = 0; axis < rank; axis++) {
    map->extents[axis] = extents[axis], map->strides[axis] = axis ? strides[axis - 1] : size, map->box[axis] = box[axis];
    if ((extents[axis] - 1) >> 32 || box[axis] - 1 > 255 || steps[axis] != 1) return INVALID_VALUE;
    if (axis && (strides[axis - 1] % 16 || strides[axis - 1] >> 40)) return INVALID_VALUE;
  }
  return OK;
}

// Logs each parameter at the width that the PTX declares: a device address by its buffer, all else as an integer.
static int launch(Function *f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned cluster,
                  unsigned shared, uint64_t stream, void **parameters, void **extra) {
  if (f->context != current) return INVALID_CONTEXT;
  if (!is_stream(stream) || extra || !gx || !gy || !gz || gy > 65535 || gz > 65535) return INVALID_VALUE;
  if (!bx || !by || !bz || bz > 64 || (uint64_t)bx * by * bz > 1024 || (int)shared > f->shared_limit) return INVALID_VALUE;
  if (!f->step && getenv("MOCK_CUDA_QUIET")) return OK;
  announce(stream);
  say("launch %s grid %u %u %u block %u %u %u", f->name, gx, gy, gz, bx, by, bz);
  if (cluster > 1) say(" cluster %u", cluster);
  say(" shared %u (", shared);
  int index = 0;
  for (const char *p = strstr(f->parameters, ".param "); p; p = strstr(p + 1, ".param "), index++) {
    int bits = 0, pointer = !strncmp(p, ".param .u64 .ptr", 16);
    uint64_t value = 0;
    if (sscanf(p, ".param .align %*d .b8 %*[^[][%d]", &bits) == 1) bits *= 8;
    else if (sscanf(p, ".param .%*c%d", &bits) != 1) return INVALID_VALUE;
    memcpy(&value, parameters[index], bits < 64 ? bits / 8 : 8);
    Buffer *b = holding(value, 0);
    say(index ? ", " : "");
    if (pointer && b) say("buffer%d+%zu", (int)(b - buffers), value - b->address);
    else if (pointer) say("pointer");
    else say(value < 65536 ? "b%d %lu" : "b%d %#lx", bits, value);
  }
  say(")\n");
  if (f->step) execute(f, (unsigned[]){gx, gy, gz}, (unsigned[]){bx, by, bz}, cluster, shared, parameters);
  return OK;
}

int cuLaunchKernel(Function *f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, uint64_t stream, void **parameters, void **extra) {
  IN_CONTEXT;
  return launch(f, gx, gy, gz, bx, by, bz, 1, shared, stream, parameters, extra);
}

typedef struct { int id; _Alignas(8) unsigned value[16]; } Attribute;
typedef struct { unsigned grid[3], block[3], shared; uint64_t stream; Attribute *attributes; unsigned count; } Configuration;

// The only attribute that it knows is the size of a cluster, along x.
int cuLaunchKernelEx(const Configuration *c, Function *f, void **parameters, void **extra) {
  IN_CONTEXT;
  if (c->count != 1 || c->attributes->id != 4) return INVALID_VALUE;
  const unsigned *grid = c->grid, *block = c->block, *cluster = c->attributes->value;
  if (cluster[0] - 1 > 7 || grid[0] % cluster[0] || cluster[1] != 1 || cluster[2] != 1) return INVALID_VALUE;
  return launch(f, grid[0], grid[1], grid[2], block[0], block[1], block[2], cluster[0], c->shared, c->stream, parameters, extra);
}
