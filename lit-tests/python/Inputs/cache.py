"""When the cache is used. `terrace` is a script here, which counts its runs."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

import terrace
from terrace import _machine

TEXT = "func.func @answer() -> i32 {\n %0 = arith.constant 42 : i32\n return %0 : i32\n}"
IN_ANOTHER_PROCESS = [
    sys.executable,
    "-c",
    f"import terrace; assert terrace.compile({TEXT!r}, target='cpu').answer() == 42",
]


class Cache(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir="."))
        self.cache, self.program, self.log = (self.folder.absolute() / name for name in ("cache", "terrace", "log"))
        self.program.write_text(f'#!/bin/sh\necho >>"{self.log}"\nexec "{shutil.which("terrace")}" "$@"\n')
        self.program.chmod(0o755)
        self.log.touch()
        os.environ.update(TERRACE_CACHE_DIR=str(self.cache), TERRACE_PROGRAM=str(self.program))

    def builds(self) -> int:
        return len(self.log.read_text())

    def test_each_part_of_the_key(self) -> None:
        def is_built(text: str = TEXT, options: tuple[str, ...] = (), is_for_gpu: bool = False) -> bool:
            before = self.builds()
            library = terrace.compile(text, target="cuda" if is_for_gpu else "cpu", options=options)
            self.assertIn(f"constant {library.answer()} ", text)
            return self.builds() > before

        self.assertEqual([is_built(), is_built()], [True, False])
        self.assertTrue(is_built(TEXT.replace("42", "43")))
        self.assertTrue(is_built(options=("--fast-math",)))
        with mock.patch.object(_machine, "processor", lambda: ["another"]):
            self.assertTrue(is_built())
        for capability in ([8, 0], [9, 0]):
            with mock.patch.object(_machine, "gpu_capability", return_value=capability):
                self.assertEqual([is_built(TEXT, ("--arch", "sm_80"), True) for _ in range(2)], [True, False])
        self.assertFalse(is_built())
        self.program.write_text(self.program.read_text() + "# another version\n")
        self.assertTrue(is_built())

    def test_a_file_is_known_by_its_contents(self) -> None:
        file = self.folder / "-answer.mlir"
        for number in (1, 2, 1):
            file.write_text(TEXT.replace("42", str(number)))
            self.assertEqual(terrace.compile(str(file), target="cpu").answer(), number)
        self.assertEqual(self.builds(), 2)

    def test_a_damaged_entry_is_built_again(self) -> None:
        terrace.compile(TEXT.replace("42", "43"), target="cpu")
        (other,) = self.cache.iterdir()
        subprocess.run(IN_ANOTHER_PROCESS, check=True)
        (entry,) = set(self.cache.iterdir()) - {other}
        whole = entry.read_bytes()
        for damaged in (b"", whole[: len(whole) // 2], whole[:9000] + bytes(9000) + whole[18000:], other.read_bytes()):
            before = self.builds()
            entry.write_bytes(damaged)
            subprocess.run(IN_ANOTHER_PROCESS, check=True)
            self.assertEqual(self.builds(), before + 1)
        subprocess.run(IN_ANOTHER_PROCESS, check=True)
        self.assertEqual(self.builds(), 6)

    def test_several_writers(self) -> None:
        processes = [subprocess.Popen(IN_ANOTHER_PROCESS) for _ in range(4)]
        self.assertEqual([process.wait() for process in processes], [0] * 4)
        before = self.builds()
        self.assertEqual(terrace.compile(TEXT, target="cpu").answer(), 42)
        self.assertEqual((self.builds(), len(list(self.cache.iterdir()))), (before, 1))

    def test_a_cache_that_cannot_be_written(self) -> None:
        self.cache.touch()
        with warnings.catch_warnings(record=True) as caught:
            self.assertEqual(terrace.compile(TEXT, target="cpu").answer(), 42)
        self.assertIn("cannot be cached", str(caught[0].message))

    def test_a_missing_program(self) -> None:
        self.program.unlink()
        self.assertRaisesRegex(terrace.CompileError, "put the program on PATH", terrace.compile, TEXT)


unittest.main()
