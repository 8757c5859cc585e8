// Upwind transport through a medium whose speed varies from place to place.
// large: steps=30 l=448 m=500 n=520
// medium: steps=10 l=150 m=160 n=170
// small: steps=5 l=14 m=19 n=37
void advection_3d(int steps, int l, int m, int n, float a[l][m][n], float b[l][m][n], float speed[l][m][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < l; i++)
      for (int j = 1; j < m; j++)
        for (int k = 1; k < n; k++)
          b[i][j][k] = a[i][j][k] + 0.1f * speed[i][j][k] *
                                        (a[i - 1][j][k] + a[i][j - 1][k] + a[i][j][k - 1] - 3.0f * a[i][j][k]);
    for (int i = 1; i < l; i++)
      for (int j = 1; j < m; j++)
        for (int k = 1; k < n; k++)
          a[i][j][k] = b[i][j][k] + 0.1f * speed[i][j][k] *
                                        (b[i - 1][j][k] + b[i][j - 1][k] + b[i][j][k - 1] - 3.0f * b[i][j][k]);
  }
}
