// Solves with the transpose of an upper triangle, by eliminating each unknown from the equations after it.
// large: n=20000
// medium: n=4000
// small: n=150
// dominant: U
void transposed_solve(int n, float U[n][n], float x[n]) {
  for (int k = 0; k < n; k++) {
    x[k] /= U[k][k];
    for (int j = k + 1; j < n; j++)
      x[j] -= U[k][j] * x[k];
  }
}
