"""Compares what the examples write with NumPy's answers. The first argument names a function here."""

import sys
from pathlib import Path

import numpy as np


def heat(image: str, side: str, steps: str) -> None:
    n = int(side)
    plate = np.zeros((n, n), np.float32)
    plate[n // 8 : n // 2, n // 4 : n // 2] = 255
    plate += plate.T[::-1, ::-1].copy()
    for _ in range(int(steps)):
        around = (plate[:-2, 1:-1] + plate[2:, 1:-1]) + (plate[1:-1, :-2] + plate[1:-1, 2:])
        plate[1:-1, 1:-1] = (around + plate[1:-1, 1:-1]) * np.float32(0.2)
    words = Path(image).read_text().split()
    assert words[:4] == ["P2", side, side, "255"], words[:4]
    np.testing.assert_array_equal(np.array(words[4:], int).reshape(n, n), plate.astype(int))


def signed_inputs(folder: str) -> None:
    for file in Path(folder).glob("arg*.npy"):
        np.save(file, np.load(file) - np.float32(1))


def layer(folder: str) -> None:
    x, weights, bias, y = (np.load(f"{folder}/{name}.npy") for name in ["arg0", "arg1", "arg2", "result0"])
    np.testing.assert_allclose(y, np.maximum(x @ weights + bias, 0), rtol=1e-5, atol=1e-5)


globals()[sys.argv[1]](*sys.argv[2:])
