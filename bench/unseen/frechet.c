// The discrete Frechet distance between two curves in the plane. The first row and column are given.
// large: m=12000 n=15000
// medium: m=3000 n=3500
// small: m=70 n=101
void frechet(int m, int n, float P[m][2], float Q[n][2], float D[m][n]) {
  for (int i = 1; i < m; i++)
    for (int j = 1; j < n; j++) {
      float x = P[i][0] - Q[j][0], y = P[i][1] - Q[j][1];
      D[i][j] = fmaxf(sqrtf(x * x + y * y), fminf(D[i - 1][j - 1], fminf(D[i - 1][j], D[i][j - 1])));
    }
}
