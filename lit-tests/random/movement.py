"""Random programs that pass a few arrays back and forth between the host, loop nests and OpenMP target regions.

They print the same with one memory as with two. Those of `mappings.py` do not.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TYPE = "memref<?xi32>"
LENGTH = 24


class Function:
    def __init__(self, rng: random.Random, arrays: list[str], callees: list[str], sees_copies: bool) -> None:
        self.rng, self.arrays, self.callees, self.sees_copies = rng, arrays, callees, sees_copies
        self.lines: list[str] = []
        self.depth = 1
        self.counter = "%c3"

    def emit(self, line: str) -> None:
        self.lines.append("  " * self.depth + line)

    def value(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.emit(f"{name} = {text}")
        return name

    def index(self, number: int) -> str:
        return self.value(f"arith.constant {number} : index")

    @contextmanager
    def region(self, head: str, last: str = "") -> Iterator[None]:
        self.emit(head + " {")
        self.depth += 1
        yield
        if last:
            self.emit(last)
        self.depth -= 1
        self.emit("}")

    def pair(self) -> tuple[str, str]:
        return self.rng.choice(self.arrays), self.rng.choice(self.arrays)

    def rows(self) -> tuple[str, str]:
        first = self.rng.choice([0, 0, self.rng.randrange(LENGTH)])
        return self.index(first), self.index(self.rng.choice([LENGTH, self.rng.randint(first, LENGTH)]))

    def element(self, source: str, target: str, at: str, reads_target: bool) -> None:
        factor = self.value(f"arith.constant {self.rng.randrange(3, 99, 2)} : i32")
        new = self.value(f"arith.muli {self.value(f'memref.load {source}[{at}] : {TYPE}')}, {factor} : i32")
        other = self.value(f"memref.load {target}[{at}] : {TYPE}") if reads_target else factor
        self.emit(f"memref.store {self.value(f'arith.addi {new}, {other} : i32')}, {target}[{at}] : {TYPE}")

    def nest(self) -> None:
        (source, target), (first, end), at = self.pair(), self.rows(), f"%i{len(self.lines)}"
        with self.region(f"scf.for {at} = {first} to {end} step %c1"):
            self.element(source, target, at, self.rng.random() < 0.6)

    def map(self, array: str, words: str) -> str:
        clauses = f"var_ptr({array} : {TYPE}, i32) map_clauses({words}) capture(ByRef)"
        return self.value(f"omp.map.info {clauses} -> {TYPE}")

    def target(self) -> None:
        (source, target), (first, end), at = self.pair(), self.rows(), f"%i{len(self.lines)}"
        ways = ["to", "tofrom", "always, to", "always, tofrom"]
        choices = {source: ways[:2], target: ["tofrom"]} if not self.sees_copies else {source: ways, target: ways}
        listed = [(array, self.rng.choice(words)) for array, words in choices.items() if self.rng.random() < 0.7]
        entries = [f"{self.map(array, words)} -> %d{len(self.lines)}" for array, words in listed]
        maps = f" map_entries({', '.join(entries)} : {', '.join([TYPE] * len(entries))})" * bool(entries)
        condition = f" if({self.condition()})" if self.rng.random() < 0.15 else ""
        with (
            self.region(f"omp.target{condition}{maps}", "omp.terminator"),
            self.region("omp.parallel", "omp.terminator"),
            self.region("omp.wsloop"),
            self.region(f"omp.loop_nest ({at}) : index = ({first}) to ({end}) step (%c1)", "omp.yield"),
        ):
            self.element(source, target, at, self.rng.random() < 0.6)

    def directive(self) -> None:
        name, words = self.rng.choice(
            [("enter_data", "to"), ("enter_data", "always, to"), ("update", "to"), ("update", "from")]
            + [("exit_data", words) for words in ("from", "from", "always, from", "storage", "delete")]
        )
        self.emit(f"omp.target_{name} map_entries({self.map(self.rng.choice(self.arrays), words)} : {TYPE})")

    def data(self) -> None:
        entry = self.map(self.rng.choice(self.arrays), self.rng.choice(["to", "tofrom"]))
        with self.region(f"omp.target_data map_entries({entry} : {TYPE})", "omp.terminator"):
            self.block()

    def host_call(self) -> None:
        self.emit(
            f"func.call @{self.rng.choice(['show', 'scramble'])}({self.rng.choice(self.arrays)}) : ({TYPE}) -> ()"
        )

    def host_access(self) -> None:
        source, target = self.pair()
        if self.rng.random() < 0.3:
            self.emit(f"vector.print {self.value(f'memref.load {source}[{self.counter}] : {TYPE}')} : i32")
        elif self.rng.random() < 0.3:
            self.emit("func.call @show_global() : () -> ()")
        else:
            self.element(source, target, self.counter, True)

    def call(self) -> None:
        self.emit(f"func.call @{self.rng.choice(self.callees)}({', '.join(self.pair())}) : ({TYPE}, {TYPE}) -> ()")

    def condition(self) -> str:
        return self.value(f"arith.cmpi {self.rng.choice(['ult', 'uge'])}, {self.counter}, %c1 : index")

    def branch(self) -> None:
        with self.region(f"scf.if {self.condition()}"):
            self.block()
        if self.rng.random() < 0.5:
            self.lines.pop()
            with self.region("} else"):
                self.block()

    def loop(self) -> None:
        outer, self.counter = self.counter, f"%t{len(self.lines)}"
        head = f"scf.for {self.counter} = %c0 to {self.index(self.rng.choice([0, 2, 3]))} step %c1"
        if self.rng.random() < 0.25:
            (a, b), names = self.pair(), [f"%a{len(self.lines)}", f"%b{len(self.lines)}"]
            head = f"%r{len(self.lines)}:2 = {head} iter_args({names[0]} = {a}, {names[1]} = {b}) -> ({TYPE}, {TYPE})"
            with self.region(head, f"scf.yield {names[1]}, {names[0]} : {TYPE}, {TYPE}"):
                self.block(names)
        else:
            with self.region(head):
                self.block()
        self.counter = outer

    def temporary(self) -> None:
        """A buffer whose address a later one may get. Nothing must be present when it is freed."""
        kind = self.rng.choice(["alloc", "alloca"])
        buffer, at = self.value(f"memref.{kind}(%length) : {TYPE}"), f"%i{len(self.lines)}"
        with self.region(f"scf.for {at} = %c0 to %length step %c1"):
            self.element(self.rng.choice(self.arrays), buffer, at, False)
        self.block([buffer, buffer])
        if self.sees_copies:
            self.emit(f"omp.target_exit_data map_entries({self.map(buffer, 'delete')} : {TYPE})")
        if kind == "alloc":
            self.emit(f"memref.dealloc {buffer} : {TYPE}")

    def block(self, more: list[str] | None = None, length: int = 3) -> None:
        outer = self.arrays
        self.arrays = outer + (more or [])
        steps: list[Callable[[], None]] = [self.nest, self.target] * 3 + [self.host_call, self.host_access]
        steps += [self.call] * 2 * bool(self.callees) + [self.directive] * 3 * self.sees_copies
        if self.depth < 3 and len(self.lines) < 150:
            steps += [self.loop, self.loop, self.branch, self.temporary] + [self.data] * self.sees_copies
        for _ in range(self.rng.randint(1, length)):
            self.rng.choice(steps)()
        self.arrays = outer


PRELUDE = f"""  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %length = arith.constant {LENGTH} : index
  %whole = memref.get_global @global : memref<{LENGTH}xi32>
  %global = memref.cast %whole : memref<{LENGTH}xi32> to {TYPE}"""

HELPERS = f"""
memref.global "private" @global : memref<{LENGTH}xi32> = dense<7>

// No iteration is independent, so these stay on the host.
func.func private @scramble(%a: {TYPE}) {{
  %seed = arith.constant 12345 : i32
  %last = affine.for %i = 0 to {LENGTH} iter_args(%state = %seed) -> i32 {{
    %square = arith.muli %state, %seed : i32
    %next = arith.addi %square, %seed : i32
    affine.store %next, %a[%i] : {TYPE}
    affine.yield %next : i32
  }}
  return
}}

func.func private @show(%a: {TYPE}) {{
  %factor = arith.constant 31 : i32
  %hash = affine.for %i = 0 to {LENGTH} iter_args(%state = %factor) -> i32 {{
    %value = affine.load %a[%i] : {TYPE}
    %scaled = arith.muli %state, %factor : i32
    %next = arith.addi %scaled, %value : i32
    affine.yield %next : i32
  }}
  vector.print %hash : i32
  return
}}

func.func private @show_global() {{
{PRELUDE}
  func.call @show(%global) : ({TYPE}) -> ()
  return
}}
"""


def generate(seed: int, sees_copies: bool = False) -> str:
    rng = random.Random(seed)
    text = HELPERS
    callees: list[str] = []
    for name in ["work_leaf", "work"]:
        function = Function(rng, ["%x", "%y"] * 2 + ["%global"], callees[:], sees_copies)
        function.block()
        attributes = " attributes {no_inline}" * rng.randrange(2)
        body = "\n".join([PRELUDE, *function.lines, "  return"])
        text += f"\nfunc.func @{name}(%x: {TYPE}, %y: {TYPE}){attributes} {{\n{body}\n}}\n"
        callees.append(name)
    arrays = ["%a", "%b", "%c"]
    main = Function(rng, [*arrays, "%global"], callees, sees_copies)
    for array in arrays:
        main.emit(f"{array} = memref.alloc(%length) : {TYPE}")
        main.emit(f"func.call @scramble({array}) : ({TYPE}) -> ()")
    main.block(length=8)
    main.call()
    for array in main.arrays:
        main.emit(f"func.call @show({array}) : ({TYPE}) -> ()")
    return text + "\nfunc.func @main() {\n" + "\n".join([PRELUDE, *main.lines, "  return"]) + "\n}\n"
