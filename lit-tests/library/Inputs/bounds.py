"""Holds each function's refusals against the condition in front of it."""

import itertools
import re
import sys
from pathlib import Path

import numpy as np
import terrace

source = Path(sys.argv[1])
kernels = terrace.compile(source, target="cpu")
conditions = re.findall(r"// fits: (.*)\nfunc.func @(\w+)", source.read_text())
for condition, name in conditions:
    fits = eval(f"lambda n, m, x, y: {condition}")
    for n, m, x, y in itertools.product(range(-1, 8), range(-1, 4), range(9), (0, 1, 2, 3, 4, 6, 12, 13)):
        try:
            kernels[name](n, m, np.zeros(x, np.float32), np.zeros(y, np.float32))
        except IndexError as error:
            index, size = map(int, re.findall(r"index (-?\d+), and the size is (\d+)", str(error))[0])
            assert not fits(n, m, x, y) and not 0 <= index < size, (n, m, x, y, error)
        else:
            assert fits(n, m, x, y), (name, n, m, x, y)
    for access in kernels[name].unchecked:
        print(f"{name}: unchecked {access}")
print(len(conditions), "functions agree")
