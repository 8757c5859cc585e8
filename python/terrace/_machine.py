"""What a library that is built here depends on, beside its program."""

import ctypes
import functools
import platform
from pathlib import Path

_CAPABILITY_ATTRIBUTES = (75, 76)
# Those of x86-64, and then those of AArch64.
_PROCESSOR_FIELDS = (
    "vendor_id",
    "cpu family",
    "model",
    "flags",
    "cache size",
    "CPU implementer",
    "CPU part",
    "Features",
)


@functools.cache
def processor() -> list[str]:
    lines = [platform.machine(), *platform.libc_ver()]
    # Only the first processor is read, as the kernel takes long to describe many.
    with Path("/proc/cpuinfo").open() as description:
        while line := description.readline().strip():
            if line.partition(":")[0].strip() in _PROCESSOR_FIELDS:
                lines.append(line)
    return lines


@functools.cache
def gpu_capability() -> list[int] | None:
    """The first GPU's major and minor compute capability. None if there is no GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    if driver.cuInit(0):
        return None
    numbers = {attribute: ctypes.c_int() for attribute in _CAPABILITY_ATTRIBUTES}
    if any(driver.cuDeviceGetAttribute(ctypes.byref(number), attribute, 0) for attribute, number in numbers.items()):
        return None
    return [number.value for number in numbers.values()]
