"""Translates the PTX on stdin to C, so that the mock driver can run kernels on the host.

It knows the instructions that terrace generates, and fails on any other. A kernel becomes a function that runs one
thread until it must wait for others. Every register is a `uint64_t`.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Hopper keeps the first kilobyte of shared memory.
FIRST_SHARED = 1024
# In terms of the operands a, b and c, each already of the instruction's type.
OPERATIONS = {
    "add": "{a} + {b}", "sub": "{a} - {b}", "mul": "{a} * {b}", "mad": "{a} * {b} + {c}", "div": "{a} / {b}",
    "rem": "{a} % {b}", "neg": "-{a}", "and": "{a} & {b}", "or": "{a} | {b}", "xor": "{a} ^ {b}", "not": "~{a}",
    "abs": "{a} < 0 ? -{a} : {a}", "min": "{a} < {b} ? {a} : {b}", "max": "{a} > {b} ? {a} : {b}",
    "popc": "__builtin_popcountll({a})", "prmt": "permute({b} << 32 | {a}, {c})",
}  # fmt: skip
FLOAT_OPERATIONS = OPERATIONS | {
    "abs": "fabs({a})", "min": "lesser({a}, {b})", "max": "greater({a}, {b})", "copysign": "copysign({b}, {a})",
    "sqrt": "sqrt({a})", "rsqrt": "1 / sqrt({a})", "rcp": "1 / {a}", "ex2": "exp2({a})", "lg2": "log2({a})",
}  # fmt: skip
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
TO_INTEGER = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
SPECIAL = [f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"]
ATOMICS = FLOAT_OPERATIONS | {"exch": "{b}", "cas": "{a} == {b} ? {c} : {a}"}
# They only order what happens in order here.
ORDERING = re.compile(r"fence|membar|setmaxnreg|nanosleep|prefetch|cp.async.(commit|wait)|wgmma.(fence|commit|wait)")


def width(kind: str) -> int:
    return 1 if kind == "pred" else int(kind.lstrip("bfsu"))


def registers_in(operands: list[str]) -> list[str]:
    return re.findall(r"[^][{}|, ]+", ",".join(operands))


def is_float(kind: str) -> bool:
    return "f" in kind


class Kernel:
    def __init__(self, name: str, parameters: str, body: str, module_variables: str) -> None:
        self.name, self.stops = name, 0
        self.registers = {"pc": 0}
        self.symbols = {
            name: index for index, name in enumerate(re.findall(r"(\w+)(?:\[\d+\])?\s*(?:,|$)", parameters))
        }
        self.shared = FIRST_SHARED
        for symbol, bits, count in re.findall(
            r"(?<!extern )\.shared \.align \d+ (?=\.\w+ ([\w$]+))\.\w(\d+) [\w$]+(?:\[(\d+)\])?",
            module_variables + body,
        ):
            self.symbols[symbol] = self.shared
            self.shared += -(-int(bits) // 8 * int(count or 1) // 16) * 16
        for alignment, symbol in re.findall(r"\.extern \.shared \.align (\d+) \.b8 (\w+)", module_variables):
            self.symbols[symbol] = self.shared = -(-self.shared // int(alignment)) * int(alignment)
        statements = re.sub(r"(?m)^\s*[{}]|(?<=;) *}$", "", body).replace(":\n", ":;").split(";")
        self.lines = [self.statement(text.strip()) for text in statements]

    def bits(self, operand: str) -> str:
        if operand in SPECIAL:
            return f"ids[{SPECIAL.index(operand)}]"
        if operand == "%laneid":
            return "(me % 32)"
        if operand in self.symbols:
            return str(self.symbols[operand])
        if re.fullmatch(r"0[fd][0-9A-F]+", operand):
            return f"0x{operand[2:]}ull"
        if re.match(r"-?\d", operand):
            return f"({operand.rstrip('U')}ull)"
        return f"r[{self.registers.setdefault(operand, len(self.registers))}]"

    def read(self, operand: str, kind: str) -> str:
        if is_float(kind):
            return f"(float){kind}({self.bits(operand)})" if kind == "f16" else f"{kind}({self.bits(operand)})"
        if kind == "pred":
            return f"({self.bits(operand)} & 1)"
        unsigned = "" if kind.startswith("s") else "u"
        return f"({unsigned}int64_t)({unsigned}int{width(kind)}_t){self.bits(operand)}"

    def write(self, operand: str, kind: str, value: str) -> str:
        return f"{self.bits(operand)} = {f'from_{kind}' if is_float(kind) else ''}({value});"

    def statement(self, text: str) -> str:
        if not text or text.startswith("."):
            return ""
        if text.endswith(":"):
            return text + ";"
        if guard := re.match(r"@(!?)(\S+)\s+(.*)", text, flags=re.DOTALL):
            return f"if ({guard[1]}{self.read(guard[2], 'pred')}) {{ {self.statement(guard[3])} }}"
        opcode, *rest = text.split(None, 1)
        name, *modifiers = opcode.split(".")
        operands = re.findall(r"\{.*?\}|\[.*?\]|[^,\s]+", "".join(rest))
        if name == "ret":
            return "return end_thread();"
        if ORDERING.match(opcode):
            return ""
        if name == "bra":
            return f"goto {operands[0]};"
        if name in ("bar", "shfl", "ldmatrix", "mma", "wgmma"):
            return self.collective(name, modifiers, operands)
        if opcode.startswith("barrier.cluster.arrive"):
            return self.collective("bar", [], ["0"])
        if opcode.startswith("barrier.cluster.wait"):
            self.stops += 1
            return f"return r[0] = {self.stops}, WAITS_FOR_CLUSTER; case {self.stops}:;"
        if name == "mapa":
            return self.write(operands[0], "u32", f"{self.bits(operands[1])} | {self.bits(operands[2])} << 24")
        if name in ("cp", "mbarrier"):
            return self.asynchronous(opcode, [self.address(operand) for operand in registers_in(operands)])
        if name in ("atom", "red"):
            return self.atomic(modifiers, *(operands if name == "atom" else ["_", *operands]))
        if name in ("ld", "st"):
            return " ".join(self.access(name, modifiers, *operands))
        if name == "mov" and "{" in text:
            return self.pack(width(modifiers[-1]), *operands)
        if "16x2" in opcode:
            return " ".join(self.both_halves(name, modifiers, operands[0], operands[1:]))
        return self.compute(name, modifiers, operands[0], operands[1:])

    def address(self, operand: str) -> str:
        base, _, offset = operand.strip("[]").partition("+")
        return f"{self.bits(base)} + {offset}" if offset else self.bits(base)

    def stop(self, condition: str) -> str:
        """Lets the other threads run for as long as `condition` holds."""
        self.stops += 1
        return f"case {self.stops}: if ({condition}) return r[0] = {self.stops}, WAITS;"

    def collective(self, name: str, modifiers: list[str], operands: list[str]) -> str:
        results, inputs = registers_in(operands[:1]), registers_in(operands[1:])
        site, size, mask, action = str(self.stops + 1), 32, "~0u", "0"
        shape = [int(size) for modifier in modifiers for size in re.findall(r"[mnk](\d+)", modifier)]
        if modifiers == ["warp", "sync"]:
            results, mask = [], self.bits(results[0])
        elif name == "bar":
            assert operands == ["0"], "a named barrier"
            results, site, size = [], "BARRIER", 1024
        elif name == "shfl":
            mask, action = self.bits(inputs[3]), f"shuffle('{modifiers[1][0]}')"
        elif name == "ldmatrix":
            action = f"load_matrix({len(results)}, {int('trans' in modifiers)})"
        elif name == "mma":
            action = f"mma({shape[0]}, {shape[2]}, '{ {'f64': 'd', 'f16': 'h', 'bf16': 'b'}[modifiers[-2]] }')"
        else:
            inputs, size, action = results + inputs, 128, f"wgmma({shape[1]}, {int('bf16' in modifiers)})"
        give = (f"given[me][{position}] = {self.address(operand)};" for position, operand in enumerate(inputs))
        take = (f"{self.bits(result)} = taken[me][{position}];" for position, result in enumerate(results))
        wait = self.stop(f"waits(!site_of[me] || (all_meet({site}, {size}, {mask}) && ({action}, 1)))")
        return " ".join([*give, f"site_of[me] = {site}, idle = 0;", wait, *take])

    def asynchronous(self, opcode: str, words: list[str]) -> str:
        if opcode.startswith("cp.async.bulk.tensor"):
            target, tensor_map, *corner, barrier = words
            where = f"{len(corner)}, (int32_t[]){{{', '.join(corner)}}}"
            return f"bulk_copy({target}, parameters[{tensor_map}], {where}, BARRIER_AT({barrier}));"
        if opcode.startswith("cp.async"):
            return f"copy_async({', '.join(words[:3])}, {words[-1]});"
        if opcode.startswith("mbarrier.init"):
            return f"*BARRIER_AT({words[0]}) = (Barrier){{0, {words[1]}, {words[1]}, 0}};"
        if opcode.startswith("mbarrier.arrive"):
            return f"advance(BARRIER_AT({words[1]}), 1, {words[2] if 'expect_tx' in opcode else 0});"
        assert opcode.startswith("mbarrier.try_wait.parity"), opcode
        return self.stop(f"waits((BARRIER_AT({words[1]})->odd & 1) != (uint32_t){words[2]})") + f" {words[0]} = 1;"

    def atomic(self, modifiers: list[str], old: str, place: str, *sources: str) -> str:
        kind, name = modifiers[-1], next(modifier for modifier in modifiers if modifier in ATOMICS)
        a, b, c = ([self.read(source, kind) for source in ("%old", *sources)] + [""])[:3]
        update = self.write(
            "%new", kind, (ATOMICS if is_float(kind) else ATOMICS | OPERATIONS)[name].format(a=a, b=b, c=c)
        )
        load, store = self.access("ld", modifiers, "%old", place), self.access("st", modifiers, place, "%new")
        return " ".join([*load, update, *store, self.write(old, "b64", self.bits("%old"))])

    def both_halves(self, name: str, modifiers: list[str], target: str, sources: list[str]) -> Iterator[str]:
        """An instruction on pairs of 16-bit numbers."""
        scalar = [modifier.removesuffix("x2") for modifier in modifiers]
        for half, result in enumerate(target.split("|") if name == "setp" else ["%low", "%high"]):
            halves = [f"%half{index}" for index in range(len(sources))]
            yield from (
                f"{self.bits(h)} = {self.bits(s)} >> {16 * half};" for h, s in zip(halves, sources, strict=True)
            )
            yield self.compute(name, scalar, result, [sources[1 - half]] if name == "cvt" else halves)
        if name != "setp":
            yield self.pack(32, target, "{%low, %high}")

    def access(self, name: str, modifiers: list[str], first: str, second: str) -> Iterator[str]:
        place, values = (second, first) if name == "ld" else (first, second)
        base, _, offset = place.strip("[]").partition("+")
        lanes, kind = re.findall(r"[^{}, ]+", values), modifiers[-1].replace("f", "b")
        size, address = width(kind) // 8, self.address(place)
        pointers = {
            "param": f"(char *)parameters[{self.bits(base)}] + {offset or 0}",
            "global": f"reach({address}, {size * len(lanes)})",
            "shared": f"SHARED({address}, {size * len(lanes)})",
            "shared::cluster": f"of_peer({address}, {size * len(lanes)}, ids[13], ids[14])",
        }
        yield f"p = {next((pointers[space] for space in modifiers if space in pointers), pointers['global'])};"
        for index, lane in enumerate(lanes):
            element = f"(({'' if kind.startswith('s') else 'u'}int{width(kind)}_t *)p)[{index}]"
            yield f"{self.bits(lane)} = {element};" if name == "ld" else f"{element} = {self.bits(lane)};"

    def pack(self, total: int, target: str, source: str) -> str:
        lanes = re.findall(r"[^{}, ]+", target if "{" in target else source)
        each = total // len(lanes)
        if "{" in target:
            return " ".join(f"{self.bits(lane)} = {self.bits(source)} >> {i * each};" for i, lane in enumerate(lanes))
        return self.write(
            target, "b64", " | ".join(f"{self.read(lane, f'b{each}')} << {i * each}" for i, lane in enumerate(lanes))
        )

    def compute(self, name: str, modifiers: list[str], target: str, sources: list[str]) -> str:
        kind = modifiers[-1]
        a, b, c = ([self.read(source, kind) for source in sources] + ["", ""])[:3]
        if name in ("mov", "cvta"):
            return self.write(target, "b64", self.bits(sources[0]))
        if name == "selp":
            choice = f"{self.read(sources[2], 'pred')} ? {self.bits(sources[0])} : {self.bits(sources[1])}"
            return self.write(target, "b64", choice)
        if name == "setp":
            test, unordered = modifiers[0], f"({a} != {a} || {b} != {b})"
            holds = f"{a} {COMPARISONS[test[:2]]} {b}" if test[:2] in COMPARISONS else str(int(test == "num"))
            either = test == "nan" or test.endswith("u")
            return self.write(target, "pred", f"{unordered} || {holds}" if either else f"!{unordered} && {holds}")
        if name == "cvt":
            rounded = f"{TO_INTEGER.get(modifiers[0], '')}({a})"
            value = f"fmin(fmax({rounded}, 0), 1)" if "sat" in modifiers else rounded
            to = modifiers[-2]
            cast = "" if is_float(to) else f"({'' if to.startswith('s') else 'u'}int{width(to)}_t)"
            return self.write(target, to, cast + value)
        if name == "fma":
            fused = self.write(target, kind, f"fma{'f' * (kind == 'f32')}({a}, {b}, {c})")
            mode = {"rm": "DOWNWARD", "rp": "UPWARD", "rz": "TOWARDZERO"}.get(modifiers[0])
            return f"fesetround(FE_{mode}); {fused} fesetround(FE_TONEAREST);" if mode else fused
        if name in ("shl", "shr"):
            count = f"fmin({self.read(sources[1], 'u32')}, {width(kind)})"
            return self.write(target, kind, f"(__int128){a} {'<<' if name == 'shl' else '>>'} (int){count}")
        if name == "shf":
            count = f"({c} & 31)" if "wrap" in modifiers else f"(int)fmin({c}, 32)"
            shift = f"<< {count} >> 32" if "l" in modifiers else f">> {count}"
            return self.write(target, kind, f"({b} << 32 | {a}) {shift}")
        if name == "clz":
            return self.write(target, "u32", f"{a} ? __builtin_clzll({a}) - {64 - width(kind)} : {width(kind)}")
        if name == "bfe":
            start, length = (f"({self.bits(source)} & 255)" for source in sources[1:])
            spare = f"(64 - {length})"
            return self.write(target, kind, f"(__typeof__({a}))({a} >> {start} << {spare}) >> {spare}")
        if name == "bfi":
            start, length = (f"({self.bits(source)} & 255)" for source in sources[2:])
            field = f"((((unsigned __int128)1 << {length}) - 1) << {start})"
            return self.write(target, kind, f"({b} & ~{field}) | ((unsigned __int128){a} << {start} & {field})")
        if modifiers[0] == "hi":
            return self.write(target, kind, f"(unsigned __int128){a} * {b} >> {width(kind)}")
        if (name, modifiers[0]) == ("mad", "wide"):
            c = self.bits(sources[2])
        value = (FLOAT_OPERATIONS if is_float(kind) else OPERATIONS)[name].format(a=a, b=b, c=c)
        if "relu" in modifiers:
            value = f"({value}) < 0 ? 0 : ({value})"
        return self.write(target, kind, f"{a} != {a} || {b} != {b} ? NAN : {value}" if "NaN" in modifiers else value)

    def __str__(self) -> str:
        body = "\n".join(self.lines)
        return f"""
const u64 {self.name}_needs[] = {{{len(self.registers)}, {self.shared}}};
int {self.name}(u64 *r, const unsigned *ids, char *memory, void **parameters, Reach *global) {{
char *p;
shared = memory, shared_end = {self.shared} + ids[12], reach = global;
threads = ids[3] * ids[4] * ids[5], me = ids[0] + ids[3] * (ids[1] + ids[4] * ids[2]);
switch (r[0]) {{ case 0:;
{body}
}}
return end_thread();
}}"""


if __name__ == "__main__":
    ptx = re.sub(r"//.*", "", sys.stdin.read())
    print(f'#include "{Path(__file__).resolve().parent / "emulator.h"}"')
    for entry in re.finditer(r"\.entry (\w+)\((.*?)\).*?^\{(.*?)^\}", ptx, flags=re.DOTALL | re.MULTILINE):
        print(Kernel(entry[1], entry[2], entry[3], ptx[: ptx.index(".entry")]))
