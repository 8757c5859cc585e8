// The Kullback-Leibler divergence between the softmaxes of two matrices, for each row.
// large: m=8192 n=32000
// medium: m=512 n=8000
// small: m=19 n=211
void divergence(int m, int n, float P[m][n], float Q[m][n], float d[m]) {
  for (int i = 0; i < m; i++) {
    float a = 0.0f, b = 0.0f;
    for (int j = 0; j < n; j++) {
      a += expf(4.0f * P[i][j]);
      b += expf(4.0f * Q[i][j]);
    }
    float sum = 0.0f;
    for (int j = 0; j < n; j++)
      sum += expf(4.0f * P[i][j]) / a * (4.0f * (P[i][j] - Q[i][j]) + logf(b / a));
    d[i] = sum;
  }
}
