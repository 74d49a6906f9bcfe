"""Compiles self-checking programs for aarch64, and runs under qemu-user those whose objects need no library.

Usage: aarch64.py FOLDER... An object cannot hold a check, so each program is made to return what it would have
checked. Those arrays then go back into the program as constants, and `tensorlift check` judges them and reports.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = "--target=aarch64-unknown-linux-gnu"
# These match the text that tensorlift prints, in which the entry comes first.
CONSTANT = re.compile(r"^    %(\d+) = (stablehlo\.constant .* : (tensor<\S+>))$", re.MULTILINE)
CHECK = re.compile(r"^    (check\.\w+) (%[\w#]+)(, .* : (tensor<[^\s,]+>).*)$", re.MULTILINE)
ENTRY = re.compile(r"@main\(\).*? \{\n(.*?)^    return[^\n]*", re.MULTILINE | re.DOTALL)

DRIVER = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
{includes}
static const struct {{ int (*run)(const void *const *, void *const *, void *); size_t scratch; }} cases[] = {{{cases}}};

/* Usage: driver CASE RESULT_BYTES... */
int main(int count, char **arguments) {{
    int number = atoi(arguments[1]);
    void **results = calloc(count, sizeof *results);
    for (int at = 2; at < count; at++) results[at] = malloc(atol(arguments[at]) + 1);
    void *scratch = memset(aligned_alloc(64, cases[number].scratch), 0xff, cases[number].scratch);
    int status = cases[number].run(NULL, results + 2, scratch);
    for (int at = 2; at < count; at++) fwrite(results[at], 1, atol(arguments[at]), stdout);
    return status;
}}
"""


def command(*words: object) -> bytes:
    return subprocess.run([str(word) for word in words], stdout=subprocess.PIPE, check=True).stdout


def byte_count(tensor: str) -> int:
    *dimensions, element = tensor.removeprefix("tensor<").replace("complex", "pair").split("x")
    bits = int(re.findall(r"\d+", element)[0]) * (2 if "pair" in element else 1)
    return math.prod(map(int, dimensions)) * math.ceil(bits / 8)


class Case:
    def __init__(self, program: Path, name: str, work: Path, tensorlift: Path) -> None:
        self.program, self.name, self.work, self.tensorlift = program, name, work, tensorlift
        self.text = command(tensorlift, "explain", program, "--stage=graph").decode()
        self.outcome = self.compile()

    def compile(self) -> str:
        # Without the barriers, the compiler would work most results out by itself.
        text = CONSTANT.sub(r"    %hidden\1 = \2\n    %\1 = stablehlo.optimization_barrier %hidden\1 : \3", self.text)
        source = self.work / f"{self.name}.mlir"
        source.write_text(text)
        command(self.tensorlift, "compile", source, TARGET, "--output", source.with_suffix(".saved"))
        entry = ENTRY.search(text)
        checks = CHECK.findall(entry[1]) if entry else []
        if not entry or not checks or len(checks) != text.count(" check.") or "run_parallel" in text:
            return "need the runtime, or check nothing"
        values, types = (", ".join(check[part] for check in checks) for part in (1, 3))
        main = f"@main() -> ({types}) {{\n{CHECK.sub('', entry[1])}    return {values} : {types}"
        source.write_text(text.replace(entry[0], main))
        command(self.tensorlift, "compile", source, TARGET, "--emit=object", "--output", source.with_suffix(".o"))
        return "need the support library" if "libtensorlift_support.a" in source.with_suffix(".h").read_text() else "run"

    def run(self, number: int) -> None:
        """Writes the program that checks what the object gave."""
        sizes = [byte_count(check[3]) for check in CHECK.findall(self.text)]
        results = command("qemu-aarch64", self.work / "driver", number, *sizes)

        def with_result(check: re.Match[str]) -> str:
            nonlocal results
            result, results = results[: byte_count(check[4])], results[byte_count(check[4]) :]
            value, literal = f"%result{check.start()}", f'"0x{result.hex()}"' if result else ""
            return f"    {value} = stablehlo.constant dense<{literal}> : {check[4]}\n    {check[1]} {value}{check[3]}"

        judged = self.work / "judged" / self.program.parent.name / self.program.name
        judged.parent.mkdir(parents=True, exist_ok=True)
        judged.write_text(CHECK.sub(with_result, self.text))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--tensorlift", type=Path, default=ROOT / "target/release/tensorlift")
    arguments = parser.parse_args()
    programs = [program for folder in arguments.folders for program in sorted(folder.rglob("*.mlir"))]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as threads:
        work, numbers = Path(folder), range(len(programs))
        cases = list(threads.map(lambda at: Case(programs[at], f"case{at}", work, arguments.tensorlift), numbers))
        print(f"{len(cases)} compiled:", dict(Counter(case.outcome for case in cases)), file=sys.stderr)
        cases = [case for case in cases if case.outcome == "run"]
        includes = "".join(f'#include "{case.name}.h"\n' for case in cases)
        table = "".join(f"{{{case.name}_run, {case.name.upper()}_SCRATCH_BYTES}},\n" for case in cases)
        (work / "driver.c").write_text(DRIVER.format(includes=includes, cases=table))
        objects = (work / f"{case.name}.o" for case in cases)
        command("aarch64-linux-gnu-gcc", "-static", work / "driver.c", *objects, "-o", work / "driver")
        list(threads.map(Case.run, cases, numbers))
        return subprocess.run([arguments.tensorlift, "check", "--backend=interpreter", work / "judged"]).returncode


if __name__ == "__main__":
    sys.exit(main())
