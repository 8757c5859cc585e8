// A gated layer: two products with one input, joined through tanh.
// large: m=4096 n=4096 k=4096
// medium: m=700 n=600 k=500
// small: m=35 n=50 k=41
void gated_layer(int m, int n, int k, float X[m][k], float G[k][n], float W[k][n], float Y[m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float gate = 0.0f;
      float value = 0.0f;
      for (int p = 0; p < k; p++) {
        gate += X[i][p] * G[p][j];
        value += X[i][p] * W[p][j];
      }
      Y[i][j] = tanhf(gate / k) * value;
    }
}
