"""Each kernel of the suite, from the libraries in a folder, has all accesses checked and needs all of each array."""

import sys
from pathlib import Path

import numpy as np
import suite
import terrace

for kernel in suite.kernels():
    function = terrace.load(Path(sys.argv[1], f"lib{kernel.name}.so"))[kernel.name]
    arguments = kernel.inputs(kernel.sizes("small"))
    assert not function.unchecked, function.unchecked
    function(*arguments.values())
    for name in kernel.arrays:
        for axis, size in enumerate(arguments[name].shape):
            half = np.ascontiguousarray(arguments[name].take(range(size // 2), axis))
            try:
                function(*{**arguments, name: half}.values())
            except (IndexError, ValueError):
                continue
            sys.exit(f"{kernel.name} takes half of {name} along axis {axis}")
