// Normalises each row to zero mean and unit variance, then scales and shifts it.
// large: m=32768 n=4096
// medium: m=4096 n=2048
// small: m=37 n=131
void layer_norm(int m, int n, float X[m][n], float gain[n], float bias[n], float Y[m][n]) {
  for (int i = 0; i < m; i++) {
    float mean = 0.0f;
    for (int j = 0; j < n; j++)
      mean += X[i][j];
    mean /= n;
    float spread = 0.0f;
    for (int j = 0; j < n; j++)
      spread += (X[i][j] - mean) * (X[i][j] - mean);
    for (int j = 0; j < n; j++)
      Y[i][j] = (X[i][j] - mean) / sqrtf(spread / n + 0.001f) * gain[j] + bias[j];
  }
}
