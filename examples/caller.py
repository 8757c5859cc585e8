# A Python program that calls the matmul, after `pip install ./python`:
#
#   python3 examples/caller.py
#
# PyTorch's and CuPy's arrays go in the same way, and stay on the GPU.
from pathlib import Path

import numpy as np
import terrace

kernels = terrace.compile(Path(__file__).with_name("matmul.mlir"))

rng = np.random.default_rng(0)
a, b = rng.random((300, 200), np.float32), rng.random((200, 100), np.float32)
c = np.zeros((300, 100), np.float32)
kernels.matmul(a, b, c)
np.testing.assert_allclose(c, a @ b, rtol=1e-4)
print("c is a @ b")

try:
    kernels.matmul(a, b.astype(np.float64), c)
except TypeError as error:
    print("refused:", error)
