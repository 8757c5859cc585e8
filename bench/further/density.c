// A weighted sum of Gaussians at each of some points of the plane.
// large: m=65536 n=65536
// medium: m=6000 n=5000
// small: m=67 n=85
void density(int m, int n, double points[m][2], double x[n], double y[n], double weight[n], double sum[m]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      double dx = points[i][0] - x[j];
      double dy = points[i][1] - y[j];
      sum[i] += weight[j] * exp(-8.0 * (dx * dx + dy * dy));
    }
}
