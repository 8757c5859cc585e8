// A step of expectation-maximisation: each sample's share of each component, and the new weights.
// large: m=1000000 n=200
// medium: m=50000 n=200
// small: m=131 n=37
void mixture_step(int m, int n, double L[m][n], double weight[n], double R[m][n], double total[n]) {
  for (int j = 0; j < n; j++)
    total[j] = 0.0;
  for (int i = 0; i < m; i++) {
    double sum = 0.0;
    for (int j = 0; j < n; j++)
      sum += weight[j] * L[i][j];
    for (int j = 0; j < n; j++) {
      R[i][j] = weight[j] * L[i][j] / sum;
      total[j] += R[i][j];
    }
  }
  for (int j = 0; j < n; j++)
    weight[j] = total[j] / m;
}
