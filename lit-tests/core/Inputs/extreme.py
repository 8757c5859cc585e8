"""Prints IR that is extreme in one way: extreme.py SHAPE COUNT."""

import sys
from collections.abc import Callable


def each(count: int, item: Callable[[int], str], separator: str = "\n") -> str:
    return separator.join(map(item, range(count)))


def function(body: str) -> str:
    return f"func.func @f(%v0: i32, %c: i1, %m: memref<?xi32>) -> i32 {{\n{body}\n}}"


def holding(attribute: str) -> str:
    return f"module attributes {{t.a = {attribute}}} {{}}"


def aliases(count: int, definition: str, first: str = "1") -> str:
    chain = each(count, lambda i: f"#a{i + 1} = " + definition.replace("@", f"#a{i}"))
    return f"#a0 = {first}\n{chain}\n" + holding(f"#a{count}")


def loops(n: int) -> str:
    opening = each(n, lambda i: f"affine.for %i{i} = 0 to 2 {{")
    return function(f"{opening}\naffine.store %v0, %m[%i0] : memref<?xi32>\n{'}' * n}\nreturn %v0 : i32")


def chain(n: int, result: int) -> str:
    return function(each(n, lambda i: f"%v{i + 1} = arith.muli %v{i}, %v0 : i32") + f"\nreturn %v{result} : i32")


def blocks(n: int) -> str:
    step = "cf.cond_br %c, ^b{0}, ^end\n^b{0}:\n%v{1} = arith.muli %v{0}, %v0 : i32"
    return function(each(n, lambda i: step.format(i, i + 1)) + f"\nreturn %v{n} : i32\n^end:\nreturn %v0 : i32")


def wide(n: int) -> str:
    types, results = each(n, lambda _: "i32", ", "), each(n, lambda i: f"%r#{i}", ", ")
    arguments = each(n, lambda i: f"%a{i}", ", ")
    call = f"%r:{n} = call @f({arguments}) : ({types}) -> ({types})"
    return (
        f"func.func @f({arguments.replace(',', ': i32,')}: i32) -> ({types}) {{\n{call}\nreturn {results} : {types}\n}}"
    )


def nested_calls(n: int) -> str:
    caller = "func.func {} @f{}(%c: i1) {{ scf.if %c {{ func.call @f{}(%c) : (i1) -> () }} return }}"
    return each(n, lambda i: caller.format("private" if i else "", i, i + 1)) + f"\nfunc.func private @f{n}(i1)"


SHAPES: dict[str, Callable[[int], str]] = {
    "loops": loops,
    "generic": lambda n: '"builtin.module"() ({' * n + "^b:" + "}) : () -> ()" * n,
    "arrays": lambda n: holding("[" * n + "]" * n),
    "dictionaries": lambda n: holding("[{a = " * n + "1" + "}]" * n),
    "types": lambda n: holding("memref<" * n + "f32" + ">" * n),
    "parentheses": lambda n: holding(f"affine_map<(i) -> ({'(' * n}i{')' * n})>"),
    "divisions": lambda n: holding(f"affine_map<(i) -> (i{' floordiv 2' * n})>"),
    "sum": lambda n: holding(f"affine_map<(i) -> ({each(n, lambda k: f'i floordiv {k + 2}', ' + ')})>"),
    "negations": lambda n: holding(f"affine_map<(i) -> ({'- ' * n}i)>"),
    "alias-chain": lambda n: aliases(n, "[@]"),
    "alias-doubling": lambda n: aliases(n, "[@, @]"),
    "foreign-doubling": lambda n: aliases(n, "#t.pair<@, @>"),
    "string-doubling": lambda n: aliases(n, "[@, @]", f'"{"x" * 10000}"'),
    "nested-calls": nested_calls,
    "jumps": lambda n: function(each(n, lambda i: f"cf.br ^b{i}\n^b{i}:") + "\nreturn %v0 : i32"),
    "live-chain": lambda n: chain(n, n),
    "dead-chain": lambda n: chain(n, 0),
    "blocks": blocks,
    "wide": wide,
    "keys": lambda n: holding("{" + each(n, lambda i: f"k{i} = {i}", ", ") + "}"),
    "elements": lambda n: holding(f"dense<[{each(n, str, ', ')}]> : tensor<{n}xi32>"),
    "calls": lambda n: each(n, lambda i: f"func.func @f{i}() {{ call @f{(i + 1) % n}() : () -> () return }}", " "),
}

if __name__ == "__main__":
    print(SHAPES[sys.argv[1]](int(sys.argv[2])))
