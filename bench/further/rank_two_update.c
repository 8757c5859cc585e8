// A rank-two update, then products with the updated matrix and with its transpose.
// large: n=16384
// medium: n=5000
// small: n=93
void rank_two_update(int n, double alpha, double A[n][n], double u[n], double v[n], double y[n], double x[n], double w[n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      A[i][j] += u[i] * v[j] + v[i] * u[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      x[i] += alpha * A[j][i] * y[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      w[i] += alpha * A[i][j] * x[j];
}
