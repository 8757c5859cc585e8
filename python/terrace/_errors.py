class Error(RuntimeError):
    """A failure that Python has no exception of its own for."""


class CompileError(Error):
    """The program was refused, or the compiler could not be run. The message has its diagnostics."""


class DeviceError(Error):
    """There is no GPU, or a call of its driver failed."""


# By `terrace_code`, which a library's header lists.
BY_CODE: dict[int, type[Exception]] = {
    1: TypeError,
    2: ValueError,
    3: IndexError,
    4: AssertionError,
    5: MemoryError,
    6: DeviceError,
}
