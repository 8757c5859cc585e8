#!/usr/bin/env python3
"""Times `terrace build --emit ptx` on each kernel of the suite, and on one function with more and more nests."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

MATRIX = "memref<64x64xf32>"


def layer(number: int, source: str) -> str:
    """A dense layer as it is lowered from linalg: a fill, a product and an activation."""
    sums, result = f"%sums{number}", f"%layer{number}"
    return f"""
      {sums} = memref.alloc() : {MATRIX}
      affine.parallel (%i, %j) = (0, 0) to (64, 64) {{ affine.store %zero, {sums}[%i, %j] : {MATRIX} }}
      affine.for %i = 0 to 64 {{ affine.for %j = 0 to 64 {{ affine.for %k = 0 to 64 {{
        %x = affine.load {source}[%i, %k] : {MATRIX}
        %w = affine.load %weights[%k, %j] : {MATRIX}
        %sum = affine.load {sums}[%i, %j] : {MATRIX}
        %product = arith.mulf %x, %w : f32
        %more = arith.addf %sum, %product : f32
        affine.store %more, {sums}[%i, %j] : {MATRIX}
      }} }} }}
      {result} = memref.alloc() : {MATRIX}
      affine.parallel (%i, %j) = (0, 0) to (64, 64) {{
        %sum = affine.load {sums}[%i, %j] : {MATRIX}
        %positive = arith.maximumf %sum, %zero : f32
        affine.store %positive, {result}[%i, %j] : {MATRIX}
      }}
      memref.dealloc {sums} : {MATRIX}"""


def network(layers: int) -> str:
    body = "".join(layer(number, f"%layer{number - 1}") for number in range(1, layers + 1))
    return f"""func.func @network(%layer0: {MATRIX}, %weights: {MATRIX}) -> {MATRIX} {{
      %zero = arith.constant 0.0 : f32 {body}
      return %layer{layers} : {MATRIX}
    }}"""


def seconds(terrace: str, program: str) -> float:
    command = [terrace, "build", "-", "--target=cuda", "--arch=sm_90a", "--offload=require", "--emit=ptx", "-o", "-"]
    start = time.perf_counter()
    subprocess.run(command, input=program, text=True, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terrace", nargs="?", default="terrace", help="the program to time")
    terrace = parser.parse_args().terrace
    times = []
    for kernel in sorted((Path(__file__).parent / "kernels").glob("*.mlir")):
        times.append(min(seconds(terrace, kernel.read_text()) for _ in range(3)))
        print(f"{kernel.stem:16} {times[-1]:6.3f} s")
    print(f"median {statistics.median(times):.3f} s, slowest {max(times):.3f} s")
    for layers in (42, 167):
        print(f"{3 * layers} nests {seconds(terrace, network(layers)):.1f} s")


if __name__ == "__main__":
    main()
