"""Reads the simulator's counters, and fails unless they match the arguments, such as `1024 launches=2 loads=1.1`.

`loads` and `stores` are the most global traffic, as multiples of the first argument's bytes, and at least nine tenths
of that. `width` is the least bytes that a thread loads at a time, on average. Other counters must be equal.
"""

import sys

SECTOR_BYTES = 32
WARP = 32

output = sys.stdin.read()
totals = next((line for line in output.splitlines() if line.startswith("all kernels:")), None)
if totals is None or "error" in output:
    sys.exit(output)
counters = {name: int(count) for name, count in (pair.split("=") for pair in totals.split()[2:])}
traffic = {f"{way}s": counters[f"{way}-sectors"] * SECTOR_BYTES / int(sys.argv[1]) for way in ("load", "store")}
width = counters["load-sectors"] * SECTOR_BYTES / WARP / max(counters["load-requests"], 1)

for name, wanted in (argument.split("=") for argument in sys.argv[2:]):
    if name in traffic:
        holds = 0.9 * float(wanted) <= traffic[name] <= float(wanted)
    else:
        holds = width >= float(wanted) if name == "width" else counters[name] == int(wanted)
    if not holds:
        sys.exit(f"{name} is not {wanted}: {traffic}, width {width}\n{totals}")
