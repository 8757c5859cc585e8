"""Runs a command with its output on a `terminal` or on a `closed` pipe, or with all that it writes on one (`all-closed`).

Prints what it showed, with ESC for each escape, and its status.
"""

import contextlib
import os
import pty
import subprocess
import sys

kind, *command = sys.argv[1:]
shown = b""
if kind == "terminal":
    reader, writer = pty.openpty()
    process = subprocess.Popen(command, stdout=writer, stderr=writer)
    os.close(writer)
    # A terminal ends with an error.
    with contextlib.suppress(OSError):
        while chunk := os.read(reader, 4096):
            shown += chunk
else:
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.Popen(command, stdout=writer, stderr=writer if kind == "all-closed" else subprocess.PIPE)
    shown = process.communicate()[1] or b""
print(shown.decode().replace("\x1b", "ESC") + f"status {process.wait()}")
