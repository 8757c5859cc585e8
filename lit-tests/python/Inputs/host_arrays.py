"""Calls with NumPy's arrays, which go through DLPack as all others do."""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import terrace

SOURCE = Path(__file__).with_name("kinds.mlir")
kernels = terrace.compile(SOURCE, target="cpu")


def matrix(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


class OlderProducer:
    """As before DLPack 1.0."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, stream: None = None) -> object:
        return self.array.__dlpack__()


class CopyingProducer(OlderProducer):
    def __dlpack__(self, stream: None = None, **_: object) -> object:
        return self.array.__dlpack__(max_version=(1, 0), copy=True)


class Calls(unittest.TestCase):
    def test_arrays_are_used_in_place(self) -> None:
        x, whole = matrix(2, 3), np.zeros((4, 3), np.float32)
        x.flags.writeable = False
        self.assertIsNone(kernels.scale(2, x, OlderProducer(whole[1:3])))
        np.testing.assert_array_equal(whole, [[0] * 3, *(2 * x), [0] * 3])
        kernels.scale(2, matrix(0, 3), matrix(0, 0))

    def test_a_dimension_of_one_may_have_any_stride(self) -> None:
        y = matrix(1, 3)
        kernels.scale(2, matrix(4, 3)[1::8], y)
        np.testing.assert_array_equal(y, [[6, 8, 10]])

    def test_open_strides_take_any_view(self) -> None:
        whole = np.arange(40, dtype=np.int32).reshape(8, 5)
        for view in (whole[::-2, 1::2], whole[:2].T, np.broadcast_to(whole[0, :2], (3, 2)), whole[:0, :2]):
            np.testing.assert_array_equal(kernels.copied(view), view)
        np.testing.assert_array_equal(kernels.copied(whole[:, :2].view(np.uint32)), whole[:, :2])

    def test_a_result_owns_its_memory(self) -> None:
        x = np.array([1.5, 2], np.float16)
        result, flag = kernels.same(x, np.array(True))
        x[:] = 0
        self.assertEqual((result.tolist(), result.dtype, flag), ([1.5, 2], np.float16, True))

    def test_numbers(self) -> None:
        given = (-128, np.int64(-(2**63)), np.True_, 1.0009, np.float32(257), 3)
        self.assertEqual(kernels.numbers(*given), (-128, -(2**63), True, 1 + 2**-10, 256, 3))

    def test_refusals(self) -> None:
        x, y = matrix(2, 3), np.zeros((2, 3), np.float32)
        unaligned = np.zeros(25, np.uint8)[1:].view(np.float32).reshape(2, 3)
        cases: list[tuple[type[Exception], str, tuple[object, ...]]] = [
            (TypeError, "1 has elements of float64, and its type has float32", (1, x.astype(float), y)),
            (TypeError, "1 has elements of another kind", (1, x.astype(np.complex64), y)),
            (ValueError, "2 has the rank 1, and its type has 2", (1, x, y[0])),
            (ValueError, r"1 has the strides \[1, 2\], and its type needs \[3, 1\]; pass a", (1, matrix(3, 2).T, y)),
            (ValueError, "2 is read-only", (1, x, np.broadcast_to(y, (2, 3)))),
            (ValueError, "2 was exported as a copy", (1, x, CopyingProducer(y))),
            (ValueError, "1 is not aligned", (1, unaligned, y)),
            (BufferError, "1 cannot be shared", (1, x.astype(">f4"), y)),
            (
                IndexError,
                "2, the affine.store at kinds.mlir:9:5 reaches index 2, and the size is 2",
                (1, matrix(3, 3), y),
            ),
            (TypeError, "1 is a list, not a number or an array", (1, [[1.0]], y)),
            (TypeError, "1 must be an array of float32", (1, 1, y)),
            (TypeError, "0 must be a number of the type float32", (x, x, y)),
        ]
        for kind, message, arguments in cases:
            with self.subTest(message), self.assertRaisesRegex(kind, f"^scale: .*argument {message}"):
                kernels.scale(*arguments)
        self.assertFalse(y.any())
        self.assertRaisesRegex(TypeError, "the number of arguments is 3, not 2", kernels.scale, 1, x)
        self.assertRaisesRegex(TypeError, "stream must be", kernels.scale, 1, x, y, stream="default")
        self.assertRaisesRegex(ValueError, "size 3 along dimension 1, and its type has 2", kernels.copied, x.view("i4"))
        self.assertRaisesRegex(ValueError, "is 128, which int8 cannot hold", kernels.numbers, 128, 0, 0, 0, 0, 0)
        self.assertRaisesRegex(ValueError, "more than 64 bits", kernels.numbers, 0, 2**64, 0, 0, 0, 0)
        self.assertRaisesRegex(TypeError, "1 must be a number of the type int64", kernels.numbers, 0, 1.0, 0, 0, 0, 0)
        self.assertRaisesRegex(TypeError, r"cannot pass the types of \(i7\)", kernels.odd, 1)
        self.assertRaisesRegex(TypeError, "it frees an argument", kernels.frees, x)

    def test_failures(self) -> None:
        self.assertRaisesRegex(AssertionError, "n must be positive", kernels["with.room"], 0)
        self.assertRaisesRegex(MemoryError, "no room", kernels["with.room"], 2**62)
        self.assertEqual(kernels["with.room"](5).shape, (5,))

    def test_names(self) -> None:
        self.assertEqual(list(kernels), ["scale", "copied", "same", "numbers", "with.room", "frees", "odd"])
        self.assertRaisesRegex(AttributeError, "there is no function main, only scale, ", lambda: kernels.main)

    def test_no_reference_or_result_is_kept(self) -> None:
        x = np.zeros((1 << 16, 2), np.int32)
        references, pages = sys.getrefcount(x), resident_pages()
        for _ in range(500):
            kernels.copied(x)
            self.assertRaises(TypeError, kernels.scale, 1, x, x)
        self.assertEqual(sys.getrefcount(x), references)
        self.assertLess(resident_pages() - pages, 5000)

    def test_threads(self) -> None:
        def scaled(factor: int) -> bool:
            x, y = matrix(50, 50), matrix(50, 50)
            kernels.scale(factor, x, y)
            return bool((y == factor * x).all())

        with ThreadPoolExecutor(4) as pool:
            self.assertTrue(all(pool.map(scaled, range(400))))

    def test_what_cannot_be_compiled_or_loaded(self) -> None:
        self.assertRaisesRegex(terrace.CompileError, "text.mlir:2:", terrace.compile, "func.func @f() {\n no.op\n}")
        self.assertRaisesRegex(terrace.CompileError, "--slow-math", terrace.compile, SOURCE, options=["--slow-math"])
        self.assertRaisesRegex(TypeError, "a list of words", terrace.compile, SOURCE, options="--fast-math")
        self.assertRaises(FileNotFoundError, terrace.compile, "missing.mlir")
        self.assertRaisesRegex(terrace.Error, "not built by terrace", terrace.load, np.random.mtrand.__file__)


def resident_pages() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1])


unittest.main()
