// The gradient of a softmax with a temperature: that of its input, and that of the temperature.
// large: m=24576 n=10000
// medium: m=2048 n=4000
// small: m=37 n=131
void softmax_backward(int m, int n, float scale, float X[m][n], float Y[m][n], float dY[m][n], float dX[m][n], float dT[1]) {
  for (int i = 0; i < m; i++) {
    float dot = 0.0f;
    for (int j = 0; j < n; j++)
      dot += Y[i][j] * dY[i][j];
    for (int j = 0; j < n; j++) {
      float g = Y[i][j] * (dY[i][j] - dot);
      dX[i][j] = scale * g;
      dT[0] += g * X[i][j];
    }
  }
}
