"""Translates the PTX on stdin to C, so that the mock driver can run kernels on the host.

It knows the scalar instructions, vector accesses and block barriers that terrace generates, and fails on any other.
A kernel becomes a function that runs one thread up to its next barrier. Every register is a `uint64_t`.
"""

import re
import sys
from collections.abc import Iterator

PRELUDE = """
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef uint64_t u64;
typedef char *Reach(u64 address, u64 size);
#define PUN(name, from, to) static to name(from x) { to y; memcpy(&y, &x, sizeof y); return y; }
PUN(f64, u64, double) PUN(from_f64, double, u64) PUN(f32, uint32_t, float) PUN(from_f32, float, uint32_t)
PUN(f16, uint16_t, _Float16) PUN(from_f16, _Float16, uint16_t)
static float bf16(u64 x) { return f32(x << 16); }
static u64 from_bf16(float x) { u64 b = from_f32(x); return x != x ? 0x7fff : (b + 0x7fff + (b >> 16 & 1)) >> 16; }
static double greater(double a, double b) { return a != a || b > a || (a == b && signbit(a)) ? b : a; }
static double lesser(double a, double b) { return -greater(-a, -b); }
static u64 permute(u64 bytes, u64 choices) {
  u64 word = 0;
  for (int i = 0; i < 4; i++, choices >>= 4) {
    int8_t byte = bytes >> 8 * (choices & 7);
    word |= (u64)(uint8_t)(choices & 8 ? byte >> 7 : byte) << 8 * i;
  }
  return word;
}
static char *within(char *space, u64 limit, u64 at, u64 size) {
  if (at % size || at >= limit || at + size > limit) abort();
  return space + at;
}
"""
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


def width(kind: str) -> int:
    return 1 if kind == "pred" else int(kind.lstrip("bfsu"))


def is_float(kind: str) -> bool:
    return "f" in kind


class Kernel:
    def __init__(self, name: str, parameters: str, body: str, module_variables: str) -> None:
        self.name, self.barriers = name, 0
        self.registers = {"pc": 0}
        self.symbols = {
            name: index for index, name in enumerate(re.findall(r"(\w+)(?:\[\d+\])?\s*(?:,|$)", parameters))
        }
        self.shared = 0
        for symbol, bits, count in re.findall(
            r"\.shared \.align \d+ (?=\.\w+ (\w+))\.\w(\d+) \w+(?:\[(\d+)\])?", module_variables + body
        ):
            self.symbols[symbol] = self.shared
            self.shared += -(-int(bits) // 8 * int(count or 1) // 16) * 16
        statements = re.sub(r"(?m)^\s*[{}]|(?<=;) *}$", "", body).replace(":\n", ":;").split(";")
        self.lines = [self.statement(text.strip()) for text in statements]

    def bits(self, operand: str) -> str:
        if operand in SPECIAL:
            return f"ids[{SPECIAL.index(operand)}]"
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
            return "return 0;"
        if name == "bra":
            return f"goto {operands[0]};"
        if opcode == "bar.sync":
            self.barriers += 1
            return f"return r[0] = {self.barriers}; case {self.barriers}:;"
        if name in ("ld", "st"):
            return " ".join(self.access(name, modifiers, *operands))
        if name == "mov" and "{" in text:
            return self.pack(width(modifiers[-1]), *operands)
        if "16x2" in opcode:
            return " ".join(self.both_halves(name, modifiers, operands[0], operands[1:]))
        return self.compute(name, modifiers, operands[0], operands[1:])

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
        size, address = width(kind) // 8, f"{self.bits(base)} + {offset or 0}"
        pointers = {
            "param": f"(char *)parameters[{self.bits(base)}] + {offset or 0}",
            "global": f"reach({address}, {size * len(lanes)})",
            "shared": f"within(shared, {self.shared}, (uint32_t)({address}), {size * len(lanes)})",
        }
        yield f"p = {pointers[modifiers[0]]};"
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
        if name == "bfe":
            start, length = (f"({self.bits(source)} & 255)" for source in sources[1:])
            spare = f"(64 - {length})"
            return self.write(target, kind, f"(__typeof__({a}))({a} >> {start} << {spare}) >> {spare}")
        if modifiers[0] == "hi":
            return self.write(target, kind, f"(unsigned __int128){a} * {b} >> {width(kind)}")
        if (name, modifiers[0]) == ("mad", "wide"):
            c = self.bits(sources[2])
        value = (FLOAT_OPERATIONS if is_float(kind) else OPERATIONS)[name].format(a=a, b=b, c=c)
        return self.write(target, kind, f"{a} != {a} || {b} != {b} ? NAN : {value}" if "NaN" in modifiers else value)

    def __str__(self) -> str:
        body = "\n".join(self.lines)
        return f"""
const u64 {self.name}_needs[] = {{{len(self.registers)}, {self.shared}}};
int {self.name}(u64 *r, const unsigned *ids, char *shared, void **parameters, Reach *reach) {{
char *p;
switch (r[0]) {{ case 0:;
{body}
}}
return 0;
}}"""


if __name__ == "__main__":
    ptx = re.sub(r"//.*", "", sys.stdin.read())
    print(PRELUDE)
    for entry in re.finditer(r"\.entry (\w+)\((.*?)\).*?^\{(.*?)^\}", ptx, flags=re.DOTALL | re.MULTILINE):
        print(Kernel(entry[1], entry[2], entry[3], ptx[: ptx.index(".entry")]))
