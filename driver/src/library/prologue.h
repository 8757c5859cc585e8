// Written by terrace.
//
// terrace_call_NAME returns when its results are complete. It takes each array as a pointer to its first element,
// followed by the sizes and strides that its type leaves open. Strides count elements. Results go through the last
// parameters, and the `allocated` pointer of one that is an array is the caller's to `free`.
// terrace_queue_NAME, in a library for a GPU, queues the same work on a CUDA stream.
// _mlir_ciface_NAME checks nothing, and ends the process if it fails. It takes each array as a descriptor, of which
// element (i, j) is data[offset + i * strides[0] + j * strides[1]].
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef TERRACE_STATUS
#define TERRACE_STATUS
typedef enum {
  TERRACE_OK,
  // After these three, nothing has been written.
  TERRACE_WRONG_TYPE,
  TERRACE_BAD_ARGUMENT,
  TERRACE_OUT_OF_BOUNDS,
  // After the others, the outputs may be partly written.
  TERRACE_ASSERTION_FAILED,
  TERRACE_OUT_OF_MEMORY,
  TERRACE_DEVICE_ERROR,
  TERRACE_INTERNAL_ERROR
} terrace_code;

// The message is never null. It lasts until the same library next fails on the same thread, or that thread ends.
typedef struct { terrace_code code; const char *message; } terrace_status;

// A cudaStream_t, or a CUstream.
typedef struct CUstream_st *terrace_stream;
#endif
