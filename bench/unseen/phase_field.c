// Steps of the Cahn-Hilliard equation: a chemical potential, and then the flow that it drives.
// large: steps=100 m=9000 n=7000
// medium: steps=30 m=1500 n=1400
// small: steps=5 m=41 n=150
void phase_field(int steps, int m, int n, float c[m][n], float mu[m][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < m - 1; i++)
      for (int j = 1; j < n - 1; j++)
        mu[i][j] = c[i][j] * (c[i][j] * c[i][j] - 1.0f) -
                   0.5f * (c[i - 1][j] + c[i + 1][j] + c[i][j - 1] + c[i][j + 1] - 4.0f * c[i][j]);
    for (int i = 2; i < m - 2; i++)
      for (int j = 2; j < n - 2; j++)
        c[i][j] += 0.01f * (mu[i - 1][j] + mu[i + 1][j] + mu[i][j - 1] + mu[i][j + 1] - 4.0f * mu[i][j]);
  }
}
