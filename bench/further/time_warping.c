// The table of dynamic time warping; its first row and column are given.
// large: m=16384 n=16384
// medium: m=4000 n=5000
// small: m=71 n=90
void time_warping(int m, int n, float a[m], float b[n], float D[m + 1][n + 1]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      D[i + 1][j + 1] = fabsf(a[i] - b[j]) + fminf(D[i][j], fminf(D[i][j + 1], D[i + 1][j]));
}
