"""Configuration for LLVM's lit. Run `lit lit-tests`, or name a folder or a file in it.

Tests find terrace's programs and LLVM's tools by name. The programs are those in TERRACE_BIN_DIR, or else in whichever
of Cargo's profiles was built last. Features for REQUIRES: `gpu`, `hopper`, `no-gpu`, `ptxas`, `torch`.
"""

import ctypes
import os
import shutil
from pathlib import Path
from typing import Any

import lit.formats

# lit supplies this.
config: Any = globals()["config"]

tests = Path(__file__).resolve().parent
target = Path(os.environ.get("CARGO_TARGET_DIR", tests.parent / "target"))
data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "terrace"
llvm = Path(os.environ.get("MLIR_SYS_220_PREFIX", "/usr/lib/llvm-22"))


def latest_build() -> Path:
    programs = sorted(target.glob("*/terrace"), key=lambda program: program.stat().st_mtime)
    return programs[-1].parent if programs else target / "debug"


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def has_hopper() -> bool:
    major = ctypes.c_int()
    return (
        has_gpu()
        and ctypes.CDLL("libcuda.so.1").cuDeviceGetAttribute(ctypes.byref(major), 75, 0) == 0
        and major.value == 9
    )


programs = Path(os.environ.get("TERRACE_BIN_DIR") or latest_build()).resolve()
path = os.pathsep.join(map(str, [programs, llvm / "bin", data / "python/bin", data / "cuda/bin", os.environ["PATH"]]))
passed_on = ["HOME", "XDG_DATA_HOME", "CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES", "TERRACE_LIBDEVICE"]

config.name = "terrace"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(target / "lit")
config.environment.update({name: os.environ[name] for name in passed_on if name in os.environ})
config.environment.update(PATH=path, PYTHONDONTWRITEBYTECODE="1")
# `%build-mock` makes a stand-in for the GPU's driver. `%mock COMMAND` runs with it, and logs its calls;
# `%emulate COMMAND` runs with it silently, and has it run the kernels' PTX on the host.
inputs = tests / "backend/Inputs"
compile_ptx = f"python3 {inputs}/ptx_to_c.py | clang -w -shared -fPIC -fwrapv -ffp-contract=off -xc - -lm -o"
config.substitutions += [
    (
        "%build-mock",
        f"mkdir -p %t.mock && cc -shared -fPIC {inputs}/mock_cuda.c -o %t.mock/libcuda.so && ln -sf libcuda.so %t.mock/libcuda.so.1",
    ),
    ("%emulate", f"%mock MOCK_CUDA_QUIET=1 MOCK_CUDA_COMPILER='{compile_ptx}'"),
    ("%mock", "env LD_LIBRARY_PATH=%t.mock"),
]
# `%package COMMAND` runs with the Python package, and a cache of the test's own.
config.substitutions += [("%package", "env PYTHONPATH=%root/python TERRACE_CACHE_DIR=%t/cache")]
config.substitutions += [("%root", str(tests.parent)), ("%llvm_lib", str(llvm / "lib"))]
config.available_features.add("gpu" if has_gpu() else "no-gpu")
if has_hopper():
    config.available_features.add("hopper")
if shutil.which("ptxas", path=path):
    config.available_features.add("ptxas")
