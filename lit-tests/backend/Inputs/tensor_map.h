// What the mock driver keeps in a tensor map's 128 bytes. Dimensions go innermost first, and strides count bytes.
#include <stdint.h>
typedef struct { uint64_t address, extents[5], strides[5]; uint32_t box[5], rank, swizzled; } TensorMap;
