// Steps of the Korteweg-de Vries equation with some viscosity.
// large: steps=100 n=50000000
// medium: steps=50 n=2000000
// small: steps=7 n=1500
void soliton_1d(int steps, int n, double u[n], double next[n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 2; i < n - 2; i++)
      next[i] = u[i] - 0.05 * u[i] * (u[i + 1] - u[i - 1]) - 0.02 * (u[i + 2] - u[i - 2] - 2.0 * (u[i + 1] - u[i - 1])) +
                0.2 * (u[i + 1] + u[i - 1] - 2.0 * u[i]);
    for (int i = 2; i < n - 2; i++)
      u[i] = next[i];
  }
}
