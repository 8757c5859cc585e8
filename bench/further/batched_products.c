// A batch of small products, whose first operands are transposed.
// large: b=8192 m=72 n=72 k=72
// medium: b=600 m=48 n=56 k=40
// small: b=5 m=13 n=19 k=11
void batched_products(int b, int m, int n, int k, double A[b][k][m], double B[b][k][n], double C[b][m][n]) {
  for (int q = 0; q < b; q++)
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++)
        for (int p = 0; p < k; p++)
          C[q][i][j] += A[q][p][i] * B[q][p][j];
}
