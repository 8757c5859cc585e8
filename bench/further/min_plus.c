// The product of two matrices in the (min, +) semiring.
// large: m=4096 n=4096 k=4096
// medium: m=800 n=700 k=600
// small: m=41 n=53 k=29
void min_plus(int m, int n, int k, float A[m][k], float B[k][n], float C[m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      C[i][j] = 1000.0f;
      for (int p = 0; p < k; p++)
        C[i][j] = fminf(C[i][j], A[i][p] + B[p][j]);
    }
}
