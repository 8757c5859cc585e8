"""Calls `harmonic` of a library with little work and then with much, and counts this process's threads after each."""

import ctypes
import os
import sys

harmonic = ctypes.CDLL(sys.argv[1])["_mlir_ciface_harmonic"]
for count in 1000, 10_000_000:
    harmonic(ctypes.c_int64(count))
    print(f"{count}: {len(os.listdir('/proc/self/task'))} threads")
