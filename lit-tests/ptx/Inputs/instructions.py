"""Writes a program for each form of each instruction, runs it with a command, and compares with numpy.

instructions.py FOLDER COMMAND...   such as `terrace run --target sim`. The programs stay in FOLDER/instructions.mlir.

The fragments are laid out here, by the formulas of the PTX manual, so a GPU that passes confirms the simulator.
"""

import itertools
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

WORKGROUP = "#gpu.address_space<workgroup>"
BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}
rng = np.random.default_rng(1)


def shape_of(sizes: tuple[int, ...], element: str, space: str = "") -> str:
    return f"memref<{'x'.join(map(str, sizes))}x{element}{space and ', ' + space}>"


def numbers(*sizes: int) -> Any:
    """Small integers, which every type holds and whose sums are exact."""
    return rng.integers(-8, 9, sizes).astype(np.float64)


@dataclass
class Case:
    """A kernel of one block. Thread `%x` stores its results in row `%x` of `%out`."""

    name: str
    element: str
    inputs: dict[str, Any]
    buffers: dict[str, str]
    body: list[str]
    expected: Any
    host: str = ""

    def type_of(self, name: str) -> str:
        return shape_of(self.inputs[name].shape, self.element)

    def give(self, values: list[str], element: str) -> None:
        out = shape_of(self.expected.shape, "f64")
        for position, value in enumerate(values):
            wide = value if element == "f64" else f"%wide{position}"
            self.body += [f"{wide} = arith.extf {value} : {element} to f64"] * (wide != value)
            self.body.append(f"memref.store {wide}, %out[%x, %c{position}] : {out}")

    def text(self) -> str:
        out, count = shape_of(self.expected.shape, "f64"), len(self.expected)
        lines = [f"%c{number} = arith.constant {number} : index" for number in range(129)]
        for name in self.inputs:
            own = self.type_of(name)
            lines += [
                f"%{name}_host = memref.get_global @{self.name}_{name} : {own}",
                f"%{name} = gpu.alloc() : {own}",
                f"gpu.memcpy %{name}, %{name}_host : {own}, {own}",
            ]
        buffers = ", ".join(f"%{name} : {buffer}" for name, buffer in self.buffers.items())
        constants = (
            f'memref.global "private" constant @{self.name}_{name} : {self.type_of(name)} = dense<{data.tolist()}>'
            for name, data in self.inputs.items()
        )
        newline = "\n"
        return f"""{newline.join(constants)}
func.func private @{self.name}(%all: memref<?xf64>, %start: index) {{
{newline.join(lines)}
%out = gpu.alloc() : {out}
{self.host}
gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
    threads(%x, %y, %z) in (%sx = %c{count}, %sy = %c1, %sz = %c1) {buffers and f"workgroup({buffers})"} {{
{newline.join(self.body)}
gpu.terminator
}}
%flat = memref.collapse_shape %out [[0, 1]] : {out} into memref<{self.expected.size}xf64>
%part = memref.subview %all[%start] [{self.expected.size}] [1] : memref<?xf64> to {self.part()}
gpu.memcpy %part, %flat : {self.part()}, memref<{self.expected.size}xf64>
return
}}"""

    def part(self) -> str:
        return f"memref<{self.expected.size}xf64, strided<[1], offset: ?>>"


def fragment(matrix: Any, count: int, place: Callable[[int, int, int], tuple[int, int]], threads: int = 32) -> Any:
    """Row `t` has the elements of thread `t`. `place` takes the manual's groupID, threadID_in_group and i."""
    return np.array([[matrix[place(t >> 2, t % 4, i)] for i in range(count)] for t in range(threads)])


def mma(m: int, k: int, element: str) -> Case:
    a, b, c = numbers(m, k), numbers(k, 8), numbers(m, 8)
    if element == "f64":
        in_a = fragment(a, m * k // 32, lambda g, t, i: (g + 8 * (i % 2), t + 4 * (i // 2)))
        in_b = fragment(b, k // 4, lambda g, t, i: (t + 4 * i, g))
    else:
        in_a = fragment(a, 8, lambda g, t, i: (g + 8 * (i // 2 % 2), 2 * t + i % 2 + 8 * (i // 4)))
        in_b = fragment(b, 4, lambda g, t, i: (2 * t + i % 2 + 8 * (i // 2), g))
    in_c, in_d = (fragment(s, m // 4, lambda g, t, i: (g + 8 * (i // 2), 2 * t + i % 2)) for s in (c, a @ b + c))
    case = Case(f"mma_m{m}k{k}_{element}", element, {"a": in_a, "b": in_b, "c": in_c}, {}, [], in_d)
    register, total, step = ("f64", "f64", 1) if element == "f64" else (f"vector<2x{element}>", "f32", 2)
    lists, types = [], []
    for name in "ab":
        positions = range(0, case.inputs[name].shape[1], step)
        load = "memref.load {} : {}" if step == 1 else "vector.load {} : {}, " + register
        case.body += [f"%{name}{i} = " + load.format(f"%{name}[%x, %c{i}]", case.type_of(name)) for i in positions]
        lists.append(", ".join(f"%{name}{i}" for i in positions))
        types.append(", ".join(register for _ in positions))
    sums = range(m // 4)
    case.body += [f"%s{i} = memref.load %c[%x, %c{i}] : {case.type_of('c')}" for i in sums]
    case.body += [f"%w{i} = arith.extf %s{i} : {element} to f32" for i in sums if step == 2]
    starts = ", ".join(f"%{'sw'[step - 1]}{i}" for i in sums)
    case.body.append(
        f"%d:{len(sums)} = ptx.mma m{m}n8k{k} ({lists[0]}) ({lists[1]}) ({starts})"
        f" : ({types[0]}) ({types[1]}) -> {', '.join(total for _ in sums)}"
    )
    case.give([f"%d#{i}" for i in sums], total)
    return case


def load_matrix(count: int, transposed: bool) -> Case:
    rows, tile, pair = numbers(32, 8), shape_of((32, 8), "f16", WORKGROUP), "vector<2xf16>"
    matrices = np.hstack([matrix.T if transposed else matrix for matrix in rows[::-1].reshape(4, 8, 8)])
    expected = fragment(matrices, 2 * count, lambda g, t, i: (g, 8 * (i // 2) + 2 * t + i % 2))
    case = Case(f"load_x{count}{'_transposed' * transposed}", "f16", {"rows": rows}, {"tile": tile}, [], expected)
    case.body = [
        f"ptx.copy_async 8 from %rows[%x, %c0] to %tile[%x, %c0] : {case.type_of('rows')}, {tile}",
        "ptx.copy_commit\nptx.copy_wait 0\ngpu.barrier\n%row = arith.subi %c31, %x : index",
        f"%p:{count} = ptx.load_matrix {'transposed' * transposed} %tile[%row, %c0] : {tile} -> {', '.join([pair] * count)}",
        *(f"%e{i} = vector.extract %p#{i // 2}[{i % 2}] : f16 from {pair}" for i in range(2 * count)),
    ]
    case.give([f"%e{i}" for i in range(2 * count)], "f16")
    return case


def copy_async(size: int, element: str) -> Case:
    """Thread `t` has `t % (count + 1)` valid elements. With none, it names a row that does not exist."""
    count = size // BYTES[element]
    rows, tile = numbers(32, count), shape_of((32, count), element, WORKGROUP)
    expected = rows * (np.arange(count) < np.arange(32)[:, None] % (count + 1))
    case = Case(f"copy_{size}_{element}", element, {"rows": rows}, {"tile": tile}, [], expected)
    case.body = [
        f"%valid = arith.remui %x, %c{count + 1} : index\n%none = arith.cmpi eq, %valid, %c0 : index",
        "%far = arith.constant 1000000000 : index\n%row = arith.select %none, %far, %x : index",
        f"ptx.copy_async {count} from %rows[%row, %c0] to %tile[%x, %c0] valid %valid : {case.type_of('rows')}, {tile}",
        "ptx.copy_commit\nptx.copy_commit\nptx.copy_wait 1",
        *(f"%e{i} = memref.load %tile[%x, %c{i}] : {tile}" for i in range(count)),
    ]
    case.give([f"%e{i}" for i in range(count)], element)
    return case


BARRIER = shape_of((1,), "i64", WORKGROUP)


def fetch(size: int, copies: list[str]) -> list[str]:
    """Has one thread start bulk copies of so many bytes, and all wait for them."""
    return [
        f"%first = arith.cmpi eq, %x, %c0 : index\n%bytes = arith.constant {size} : index",
        f"scf.if %first {{ ptx.barrier_init %barrier[%c0] arrivals 1 : {BARRIER} }}\ngpu.barrier\nscf.if %first {{",
        f"ptx.barrier_arrive %barrier[%c0] expects %bytes : {BARRIER}",
        *copies,
        f"}}\nptx.barrier_wait %barrier[%c0] phase %c0 : {BARRIER}",
    ]


def indices(*values: int) -> str:
    return "[" + ", ".join(f"%c{value}" if value >= 0 else "%minus" for value in values) + "]"


def bulk_copy(box: tuple[int, ...], element: str, swizzle: int) -> Case:
    """The map leaves out the array's first plane and last column, and the box sticks out of it at both ends."""
    rank, width = len(box), box[-1]
    data = numbers(*(size + 1 for size in box[:-1]), width)
    origin, corner = (1, *[0] * (rank - 1)), (*[-1] * (rank - 1), 16 // BYTES[element])
    part = data[1:, ..., :-1]
    padded = np.pad(part, [(1, 0)] * (rank - 1) + [(0, width)])
    rows = padded[tuple(slice(size) for size in box[:-1])][..., corner[-1] :][..., :width].reshape(32, width)
    if swizzle:
        rows = np.array([row.reshape(8, -1)[np.arange(8) ^ (r % 8)].ravel() for r, row in enumerate(rows)])
    tile, kind = shape_of((32, width), element, WORKGROUP), f"!ptx.tensor_map<{shape_of(box, element)}, {swizzle}>"
    case = Case(f"bulk_{rank}d_{element}", element, {"data": data}, {"barrier": BARRIER, "tile": tile}, [], rows)
    strides = [stride // 8 for stride in data.strides[:-1]]
    case.host = "".join(f"%s{axis} = arith.constant {stride} : index\n" for axis, stride in enumerate(strides)) + (
        f"%minus = arith.constant -1 : index\n%map = ptx.tensor_map %data{indices(*origin)} extents {indices(*part.shape)}"
        f" strides [{', '.join(f'%s{axis}' for axis in range(rank - 1))}] : {case.type_of('data')} -> {kind}"
    )
    copy = f"ptx.bulk_copy %map{indices(*corner)} to %tile[%c0, %c0] signals %barrier[%c0] : {kind}, {tile}, {BARRIER}"
    case.body = fetch(rows.size * BYTES[element], [copy])
    case.body += [f"%e{i} = memref.load %tile[%x, %c{i}] : {tile}" for i in range(width)]
    case.give([f"%e{i}" for i in range(width)], element)
    return case


def wgmma(n: int, element: str, transposed: tuple[bool, bool]) -> Case:
    """Multiplies along 32 of `k`, in two instructions."""
    a, b = numbers(64, 32), numbers(n, 32)
    expected = fragment(
        a @ b.T, n // 2, lambda g, t, i: (g // 8 * 16 + g % 8 + 8 * (i // 2 % 2), i // 4 * 8 + 2 * t + i % 2), 128
    )
    case = Case(f"wgmma_n{n}_{element}_{''.join('nt'[t] for t in transposed)}", element, {}, {}, [], expected)
    case.buffers["barrier"], copies, size, sums = BARRIER, [], 0, f"vector<{n // 2}xf32>"
    for name, matrix, turned in zip("ab", (a, b), transposed, strict=True):
        data = case.inputs[name] = matrix.T.copy() if turned else matrix
        (rows, columns), panels = data.shape, -(-data.shape[1] // 64)
        tile = case.buffers[f"{name}_tile"] = shape_of((panels, rows, 64), element, WORKGROUP)
        kind, size = f"!ptx.tensor_map<memref<{rows}x64x{element}>, 128>", size + panels * rows * 128
        case.host += f"""%{name}_rows = arith.constant {rows} : index\n%{name}_columns = arith.constant {columns} : index
            %{name}_map = ptx.tensor_map %{name}[%c0, %c0] extents [%{name}_rows, %{name}_columns]
                strides [%{name}_columns] : {case.type_of(name)} -> {kind}\n"""
        for panel in range(panels):
            copies.append(
                f"%{name}_at{panel} = arith.constant {64 * panel} : index\nptx.bulk_copy %{name}_map[%c0, %{name}_at{panel}]"
                f" to %{name}_tile{indices(panel, 0, 0)} signals %barrier[%c0] : {kind}, {tile}, {BARRIER}"
            )
    case.body = fetch(size, copies)
    case.body.append(f"%zeros = arith.constant dense<0.0> : {sums}\n%sums0 = ptx.wgmma_fence %zeros : {sums}")
    for k in (0, 16):
        operands = (
            f"transposed %{name}_tile{indices(0, k, 0)}" if turned else f"%{name}_tile{indices(0, 0, k)}"
            for name, turned in zip("ab", transposed, strict=True)
        )
        tiles = f"{case.buffers['a_tile']}, {case.buffers['b_tile']}"
        case.body.append(f"%sums{k + 16} = ptx.wgmma {', '.join(operands)}, %sums{k} : {tiles}, {sums}")
    case.body.append(f"ptx.wgmma_commit\n%sums = ptx.wgmma_wait 0, %sums32 : {sums}")
    case.body += [f"%e{i} = vector.extract %sums[{i}] : f32 from {sums}" for i in range(n // 2)]
    case.give([f"%e{i}" for i in range(n // 2)], "f32")
    return case


def cases(hopper: bool) -> Iterator[Case]:
    yield from (copy_async(size, element) for size, element in [(4, "f16"), (8, "f64"), (16, "f32"), (16, "bf16")])
    yield from itertools.starmap(load_matrix, itertools.product((1, 2, 4), (False, True)))
    yield from (mma(8, 4, "f64"), mma(16, 16, "f16"), mma(16, 16, "bf16"))
    if hopper:
        yield from (mma(16, k, "f64") for k in (4, 8, 16))
        yield from (bulk_copy((32, 64), "f16", 128), bulk_copy((4, 8, 16), "f64", 128))
        yield from (bulk_copy((2, 4, 4, 8), "f32", 0), bulk_copy((2, 2, 2, 4, 24), "bf16", 0))
        yield from (wgmma(8, "f16", (False, False)), wgmma(24, "bf16", (True, True)))
        yield from (wgmma(96, "bf16", (True, False)), wgmma(136, "f16", (False, True)))


def main() -> None:
    folder, command = Path(sys.argv[1]), sys.argv[2:]
    chosen = list(cases(hopper="sm_80" not in command))
    starts = np.cumsum([0] + [case.expected.size for case in chosen])
    calls = "".join(
        f"%at{start} = arith.constant {start} : index\ncall @{case.name}(%all, %at{start}) : (memref<?xf64>, index) -> ()\n"
        for case, start in zip(chosen, starts, strict=False)
    )
    folder.mkdir(exist_ok=True)
    program = folder / "instructions.mlir"
    functions = "\n".join(case.text() for case in chosen)
    program.write_text(f"{functions}\nfunc.func @main(%all: memref<?xf64>) {{\n{calls}return\n}}\n")
    subprocess.run([*command, str(program), "--arg", f"random:{starts[-1]}", "--output-dir", str(folder)], check=True)
    found = np.split(np.load(folder / "arg0.npy"), starts[1:-1])
    wrong = [case.name for case, got in zip(chosen, found, strict=True) if (got != case.expected.ravel()).any()]
    print(f"{len(chosen)} instructions, wrong: {wrong}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
