// A C program that calls the matmul:
//
//   terrace build examples/matmul.mlir --target cuda -o libmatmul.so
//   cc examples/caller.c -I. -L. -lmatmul -Wl,-rpath,'$ORIGIN' -o caller
//   ./caller
//
// Matrices as small as these stay on the host, so it also runs where there is no GPU.
#include <stdio.h>

#include "libmatmul.h"

int main(void) {
  const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 0, 1, 1, 1};
  float c[4] = {0};

  // Each matrix is a pointer, its rows and its columns.
  terrace_status status = terrace_call_matmul(a, 2, 3, b, 3, 2, c, 2, 2);
  if (status.code != TERRACE_OK) {
    fprintf(stderr, "matmul failed: %s\n", status.message);
    return 1;
  }
  printf("%g %g\n%g %g\n", c[0], c[1], c[2], c[3]);

  // A call that would read past the end of b is refused before it starts.
  status = terrace_call_matmul(a, 2, 3, b, 2, 2, c, 2, 2);
  printf("refused: %s\n", status.message);
  return status.code == TERRACE_OUT_OF_BOUNDS ? 0 : 1;
}
