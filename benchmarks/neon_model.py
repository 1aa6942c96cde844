#!/usr/bin/env python3
"""Models the NEON kernels' inner loops with llvm-mca, and counts their spills.

A loop's share of the peak is the cycles that its multiplies would take alone, with no wait for each
other, over the cycles of the whole loop. The model knows no caches, so these are no timings.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CPUS = ("neoverse-n1", "neoverse-v2", "apple-m1")
MULTIPLY = re.compile(r"(fmla|sdot|smlal2?)\s+v\d+")
SPILL = re.compile(r"st\w+\s+q\d+.*\[sp\b")
RELOAD = re.compile(r"ld\w+\s+q\d+.*\[sp\b")
BRANCH = re.compile(r"(b|bl|b\.\w+|cbn?z|tbn?z)\s.*?0x([0-9a-f]+) <")


class Loop(NamedTuple):
    function: str
    lines: list[str]

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        return [line for line in self.lines if pattern.match(line)]


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def inner_loops(function: str, code: dict[int, str]) -> Iterator[Loop]:
    """The branches inside one count as not taken."""
    previous_end = -1
    for end, line in code.items():
        branch = BRANCH.match(line)
        if branch and branch[1] not in ("b", "bl") and (start := int(branch[2], 16)) < end:
            body = [code.get(address, "nop") for address in range(start, end + 4, 4)]
            loop = Loop(function, ["b.ne ." if BRANCH.match(step) else step for step in body])
            if start > previous_end and loop.matching(MULTIPLY):
                previous_end = end
                yield loop


def hottest_loops(file: Path, suffix: str) -> Iterator[Loop]:
    """Of each function, the loop with the most multiplies."""
    listing = output_of(f"llvm-objdump{suffix}", "-dC", "--no-show-raw-insn", file)
    for name, text in re.findall(r"^\w+ <(.*)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        code = {int(at, 16): line for at, line in re.findall(r"(\w+):\s+(.*)", text)}
        function = re.sub(r"\(anonymous namespace\)::|padless::(\w+::)*|^void ", "", name)
        loops = inner_loops(function.partition("(padless")[0].rpartition("(")[0], code)
        best = max(loops, key=lambda loop: len(loop.matching(MULTIPLY)), default=None)
        if best is not None:
            yield best


def cycles(lines: list[str], cpu: str, suffix: str) -> int:
    flags = ["-mtriple=aarch64", f"-mcpu={cpu}", "-mattr=+dotprod", "-iterations=200"]
    report = output_of(f"llvm-mca{suffix}", *flags, given="\n".join(lines))
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0])


def share_of_peak(loop: Loop, cpu: str, suffix: str) -> float:
    # With operands that nothing writes, and a sum of its own for each.
    multiply = re.sub(r"v\d+", "v0", loop.matching(MULTIPLY)[0])
    alone = [multiply.replace("v0", f"v{index}", 1) for index in range(1, 31)]
    peak = cycles(alone, cpu, suffix) * len(loop.matching(MULTIPLY)) / len(alone)
    return peak / cycles(loop.lines, cpu, suffix)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path, nargs="+", help="of the kernels, for AArch64")
    parser.add_argument(
        "--only", default="", help="a pattern for names; loops that spill are always shown"
    )
    parser.add_argument("--llvm-suffix", default="-19")
    args = parser.parse_args()
    print(f"{'':56} multiplies others spills reloads", *CPUS)
    for file in args.objects:
        for loop in hottest_loops(file, args.llvm_suffix):
            multiplies, spills, reloads = (len(loop.matching(x)) for x in (MULTIPLY, SPILL, RELOAD))
            if spills or re.search(args.only, loop.function):
                shares = [f"{share_of_peak(loop, cpu, args.llvm_suffix):11.0%}" for cpu in CPUS]
                counts = f"{multiplies:10} {len(loop.lines) - multiplies:6} {spills:6} {reloads:7}"
                print(f"{loop.function[:56]:56} {counts}", *shares)


if __name__ == "__main__":
    main()
