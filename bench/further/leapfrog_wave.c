// Leapfrog steps of a wave through a varying medium, of fourth order in space.
// large: steps=50 m=8192 n=8192
// medium: steps=15 m=2500 n=2700
// small: steps=4 m=43 n=61
void leapfrog_wave(int steps, int m, int n, float speed[m][n], float u[m][n], float v[m][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 2; i < m - 2; i++)
      for (int j = 2; j < n - 2; j++)
        v[i][j] += 0.01f * speed[i][j] * (16.0f * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) - (u[i - 2][j] + u[i + 2][j] + u[i][j - 2] + u[i][j + 2]) - 60.0f * u[i][j]);
    for (int i = 2; i < m - 2; i++)
      for (int j = 2; j < n - 2; j++)
        u[i][j] += 0.125f * v[i][j];
  }
}
