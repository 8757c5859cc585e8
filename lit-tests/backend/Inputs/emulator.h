// What kernels call after ptx_to_c.py has translated them. It follows the PTX manual, and shares nothing with the
// simulator, so that each checks the other. Asynchronous work ends at once.
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "tensor_map.h"
typedef uint64_t u64;
typedef char *Reach(u64 address, u64 size);
#define PUN(name, from, to) static to name(from x) { to y; memcpy(&y, &x, sizeof y); return y; }
PUN(f64, u64, double) PUN(from_f64, double, u64) PUN(f32, uint32_t, float) PUN(from_f32, float, uint32_t)
PUN(f16, uint16_t, _Float16) PUN(from_f16, _Float16, uint16_t)
static float bf16(u64 x) { return f32(x << 16); }
static u64 from_bf16(float x) { u64 b = from_f32(x); return x != x ? 0x7fff : (b + 0x7fff + (b >> 16 & 1)) >> 16; }
static double greater(double a, double b) { return a != a || b > a || (a == b && signbit(a)) ? b : a; }
static double lesser(double a, double b) { return -greater(-a, -b); }
static u64 permute(u64 bytes, u64 choices) {
  u64 word = 0;
  for (int i = 0; i < 4; i++, choices >>= 4) {
    int8_t byte = bytes >> 8 * (choices & 7);
    word |= (u64)(uint8_t)(choices & 8 ? byte >> 7 : byte) << 8 * i;
  }
  return word;
}
static char *within(char *space, u64 limit, u64 at, u64 size) {
  if (at % size || at >= limit || at + size > limit) abort();
  return space + at;
}

static void require(int holds, const char *rule) {
  if (!holds) fprintf(stderr, "a kernel breaks a rule: %s\n", rule), exit(2);
}

// The running block.
static char *shared;
static u64 shared_end;
static Reach *reach;
static unsigned threads, me;
#define SHARED(at, size) within(shared, shared_end, (uint32_t)(at), size)

// An address from `mapa` has the block's rank in its top byte. The memories of a cluster lie one after another.
static char *of_peer(uint32_t at, u64 size, int own, unsigned blocks) {
  require(at >> 24 < blocks, "a peer is in the cluster");
  return SHARED(at & 0xffffff, size) + ((int)(at >> 24) - own) * (int64_t)shared_end;
}

// Why a thread stops running.
enum { ENDS, WAITS, WAITS_FOR_CLUSTER };

// Threads meet at an instruction by leaving their operands in `given`. The last to come works out `taken` for all.
enum { BARRIER = -1, ENDED = -2 };
static int site_of[1024];
static unsigned idle, ended;
static u64 given[1024][160], taken[1024][128];

static int waits(int ready) {
  idle = ready ? 0 : idle + 1;
  require(idle < 4096, "no thread can go on");
  return !ready;
}

// Whether all threads of a team are at `site`, or those of a warp that `mask` names. If so, they are free again.
static int all_meet(int site, unsigned size, uint32_t mask) {
  unsigned first = me / size * size, end = first + size < threads ? first + size : threads;
  for (unsigned t = end; t-- > first;)
    if (mask >> t % 32 & 1 && site_of[t] != site && site_of[t] != ENDED) return 0;
  for (unsigned t = first; t < end; t++)
    if (site_of[t] == site) site_of[t] = 0;
  return 1;
}

static int end_thread(void) {
  site_of[me] = ENDED, idle = 0;
  if (++ended == threads) memset(site_of, ended = 0, sizeof site_of);
  return ENDS;
}

static void shuffle(char mode) {
  for (int first = me / 32 * 32, lane = 0; lane < 32; lane++) {
    u64 *in = given[first + lane];
    int offset = in[1] & 31, segment = in[2] >> 8 & 31, low = lane & segment, high = low | (in[2] & 31 & ~segment);
    int source = mode == 'u' ? lane - offset : mode == 'd' ? lane + offset : mode == 'b' ? lane ^ offset : low | (offset & ~segment);
    int valid = mode == 'u' ? source >= high : source <= high;
    if (given[me][3] >> lane & 1) taken[first + lane][0] = given[first + (valid ? source : lane)][0], taken[first + lane][1] = valid;
  }
}

static void load_matrix(int count, int transposed) {
  for (int first = me / 32 * 32, lane = 0; lane < 32; lane++)
    for (int matrix = 0; matrix < count; matrix++) {
      taken[first + lane][matrix] = 0;
      for (int half = 0; half < 2; half++) {
        int row = transposed ? lane % 4 * 2 + half : lane / 4, column = transposed ? lane / 4 : lane % 4 * 2 + half;
        taken[first + lane][matrix] |= (u64)((uint16_t *)SHARED(given[first + 8 * matrix + row][0], 16))[column] << 16 * half;
      }
    }
}

static double narrow(uint16_t bits, int brain) { return brain ? bf16(bits) : (float)f16(bits); }

// `type` is 'd' for f64, 'h' for f16 and 'b' for bf16.
static void mma(int m, int k, char type) {
  double a[16][16], b[16][8];
  int first = me / 32 * 32, in_a = m * k / 32, in_b = k / 4, pack = type == 'd' ? 1 : 2;
  for (int lane = 0; lane < 32; lane++) {
    u64 *in = given[first + lane];
    int group = lane >> 2, member = lane % 4;
    for (int i = 0; i < in_a; i++)
      if (type == 'd') a[group + (i % 2 ? 8 : 0)][member + (i % 2 ? 2 * i - 2 : 2 * i)] = f64(in[i]);
      else a[group + (i & 2 ? 8 : 0)][2 * member + (i & 1) + (i >= 4 ? 8 : 0)] = narrow(in[i / 2] >> i % 2 * 16, type == 'b');
    in += in_a / pack;
    for (int i = 0; i < in_b; i++)
      if (type == 'd') b[member + 4 * i][group] = f64(in[i]);
      else b[2 * member + (i & 1) + (i >= 2 ? 8 : 0)][group] = narrow(in[i / 2] >> i % 2 * 16, type == 'b');
  }
  for (int lane = 0; lane < 32; lane++)
    for (int i = 0; i < m / 4; i++) {
      u64 start = given[first + lane][(in_a + in_b) / pack + i];
      double sum = type == 'd' ? f64(start) : f32(start);
      for (int l = 0; l < k; l++) sum = fma(a[(lane >> 2) + (i >= 2 ? 8 : 0)][l], b[l][lane % 4 * 2 + (i & 1)], sum);
      taken[first + lane][i] = type == 'd' ? from_f64(sum) : from_f32(sum);
    }
}

static u64 swizzle(u64 address) { return address ^ (address >> 3 & 0x70); }

// An element of the canonical layouts with the 128-byte swizzle.
static double described(u64 descriptor, int transposed, int position, int k, int brain) {
  u64 start = (descriptor & 0x3fff) << 4, leading = (descriptor >> 16 & 0x3fff) << 4, stride = (descriptor >> 32 & 0x3fff) << 4;
  require(descriptor >> 46 == 1 << 16 && !(start & 0x380), "descriptors have the 128-byte swizzle and no base offset");
  u64 offset = transposed ? position % 64 * 2 + position / 64 * leading + k % 8 * 128 + k / 8 * stride
                          : position % 8 * 128 + position / 8 * stride + k * 2;
  return narrow(*(uint16_t *)SHARED(swizzle(start + offset), 2), brain);
}

// The operands are the accumulators, two descriptors, three scales and two flags for transposition.
static void wgmma(int n, int brain) {
  static double a[64][16], b[256][16];
  u64 *rest = given[me] + n / 2;
  for (int k = 0; k < 16; k++) {
    for (int row = 0; row < 64; row++) a[row][k] = described(rest[0], rest[5], row, k, brain) * (int)rest[3];
    for (int column = 0; column < n; column++) b[column][k] = described(rest[1], rest[6], column, k, brain) * (int)rest[4];
  }
  for (int first = me / 128 * 128, t = 0; t < 128; t++)
    for (int i = 0; i < n / 2; i++) {
      int row = t / 32 * 16 + t % 32 / 4 + (i & 2 ? 8 : 0), column = i / 4 * 8 + t % 4 * 2 + (i & 1);
      double sum = rest[2] ? f32(given[first + t][i]) : 0;
      for (int k = 0; k < 16; k++) sum += a[row][k] * b[column][k];
      taken[first + t][i] = from_f32(sum);
    }
}

static void copy_async(u64 to, u64 from, u64 size, uint32_t valid) {
  require(from % size == 0 && valid <= size, "a copy is aligned, and reads no more than it writes");
  char *target = memset(SHARED(to, size), 0, size);
  for (u64 byte = 0; byte < valid; byte++) target[byte] = *reach(from + byte, 1);
}

typedef struct { int64_t odd : 1, arrivals : 21, pending : 21, bytes : 21; } Barrier;
#define BARRIER_AT(at) ((Barrier *)SHARED(at, 8))

static void advance(Barrier *barrier, int arrivals, int bytes) {
  barrier->pending -= arrivals, barrier->bytes += bytes;
  if (!barrier->pending && !barrier->bytes) barrier->pending = barrier->arrivals, barrier->odd = ~barrier->odd;
}

static void bulk_copy(uint32_t to, const TensorMap *map, unsigned rank, const int32_t *corner, Barrier *barrier) {
  u64 size = map->strides[0], count = 1;
  require(rank == map->rank && to % 128 == 0 && corner[0] * size % 16 == 0, "a bulk copy is aligned, and has its map's rank");
  for (unsigned axis = 0; axis < rank; axis++) count *= map->box[axis];
  for (u64 element = 0; element < count; element++) {
    u64 rest = element, from = map->address, inside = 1, at = to + element * size;
    for (unsigned axis = 0; axis < rank; rest /= map->box[axis++]) {
      u64 index = corner[axis] + rest % map->box[axis];
      inside &= index < map->extents[axis], from += index * map->strides[axis];
    }
    memcpy(SHARED(map->swizzled ? swizzle(at) : at, size), inside ? reach(from, size) : (char[8]){0}, size);
  }
  advance(barrier, 0, -(int)(count * size));
}
