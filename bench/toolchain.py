"""The programs that the benchmark runs: terrace and ptxas."""

import ctypes
import re
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


def architecture() -> str | None:
    """The first GPU's, with the instructions that only Hopper has. None if there is no GPU."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    major, minor = ctypes.c_int(), ctypes.c_int()
    if cuda.cuInit(0) or any(cuda.cuDeviceGetAttribute(ctypes.byref(v), n, 0) for v, n in ((major, 75), (minor, 76))):
        return None
    return "sm_90a" if major.value == 9 else f"sm_{major.value}{minor.value}"


@dataclass
class Toolchain:
    terrace: str
    arch: str
    # Where programs and libraries go.
    folder: Path

    def library(self, source: Path) -> Path:
        return self.folder / f"lib{source.stem}.so"

    def build(self, source: Path, output: Path, *options: str) -> None:
        command = [self.terrace, "build", str(source), "--target=cuda", f"--arch={self.arch}", "-o", str(output)]
        subprocess.run([*command, *options], check=True)

    def build_libraries(self, sources: Iterable[Path], *options: str) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda source: self.build(source, self.library(source), *options), sources))

    def simulator(self) -> list[str]:
        return [self.terrace, "run", "--target=sim", f"--arch={self.arch}", "--offload=require"]

    def assemble(self, source: Path) -> str:
        """What ptxas has against the program's kernels, or "ok"."""
        ptx = self.folder / f"{source.stem}.ptx"
        self.build(source, ptx, "--emit=ptx", "--offload=require")
        command = ["ptxas", "-v", "-arch", self.arch, str(ptx), "-o", str(ptx.with_suffix(".cubin"))]
        log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        complaint = re.search(r"\b[1-9]\d* bytes (stack frame|spill \w+)|.*(warning|Performance Loss).*", log)
        return f"PTXAS: {complaint[0]}" if complaint else "ok"
