"""Cuts the lit tests into small seeds, in both forms, and lists their words for the fuzzer's dictionary."""

import hashlib
import re
import subprocess
import sys
from pathlib import Path

LONGEST_SEED = 1500


def pieces(text: str) -> list[str]:
    """Each function with the aliases of its file and, if it is long, each of its lines in a function of its own."""
    text = re.sub(r"(?m)^\s*//.*\n", "", text)
    aliases = "".join(re.findall(r"(?m)^[#!].*\n", text))
    found: list[str] = []
    for item in re.split(r"(?m)^(?=func|module|gpu|memref|\")", text):
        header, *lines = item.splitlines() or [""]
        single = [
            f"{header.split(' -> ')[0].rstrip('{')} {{\n{line}\nreturn\n}}\n" for line in lines if "{" not in line
        ]
        found += [item] if len(item) < LONGEST_SEED else single
    return [aliases + piece if "#" in piece else piece for piece in found if len(piece) < LONGEST_SEED]


def main(tests: Path, corpus: Path, dictionary: Path) -> None:
    words: set[str] = set()
    for test in tests.rglob("*.mlir"):
        for piece in pieces(test.read_text(errors="replace")):
            command = ["mlir-opt-22", "--allow-unregistered-dialect", "--mlir-print-op-generic"]
            generic = subprocess.run(command, input=piece, capture_output=True, text=True, check=False).stdout
            for seed in filter(None, [piece, generic]):
                (corpus / hashlib.sha1(seed.encode()).hexdigest()).write_text(seed)
                words.update(re.findall(r"(?<![%@^\w])[a-z]\w*\.[\w.]+|\b[a-z_]+(?=[(<])", seed, re.ASCII))
    words |= {"-1", "?", "9223372036854775807", "-9223372036854775808", "4294967296", "i0", "i1", "i65", "index"}
    dictionary.write_text("".join(f'"{word}"\n' for word in sorted(words)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
