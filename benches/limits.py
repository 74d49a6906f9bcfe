#!/usr/bin/env python3
"""Usage: limits.py BINARY. Times the refusal of a program past each limit, under a cap of 1 GiB on address space, and
then a chain of a million ops that must fit. Fails if a refusal takes a second, or is anything but an error."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SCALAR = "tensor<f32>"
HUGE = "tensor<1000000x1000000xf32>"


def taking(*types: str) -> str:
    return f"func.func @main({', '.join(f'%p{number}: {each}' for number, each in enumerate(types))}) {{ return }}"


def chain(ops: int, array: str) -> str:
    body = "".join(f"%{op + 1} = stablehlo.{('add', 'maximum')[op % 2]} %{op}, %0 : {array}\n" for op in range(ops))
    start = f"%c = stablehlo.constant dense<1.0> : {array}\n%0 = stablehlo.optimization_barrier %c : {array}\n"
    return f"func.func @main() -> {array} {{\n{start}{body}return %{ops} : {array}\n}}"


def regions(depth: int) -> str:
    inside = '"stablehlo.case"(%i) ({\n' * depth + "stablehlo.return\n}) : (tensor<i32>) -> ()\n" * depth
    return f"func.func @main(%i: tensor<i32>) {{\n{inside}return\n}}"


def calls(depth: int, each: int) -> str:
    names = ["main", *(f"f{level}" for level in range(depth))]
    bodies = [f"call @{callee}() : () -> ()\n" * each for callee in names[1:]] + [""]
    return "".join(f"func.func @{name}() {{\n{body}return\n}}\n" for name, body in zip(names, bodies, strict=True))


# A number stands for a file of that many bytes.
PAST_A_LIMIT: dict[str, Callable[[], str | int]] = {
    "4 GiB of text": lambda: 2**32,
    "regions 200,000 deep": lambda: regions(200_000),
    "calls 100,000 deep": lambda: calls(100_000, 1),
    "2^90 ops after inlining": lambda: calls(90, 2),
    "2^22 + 1 ops": lambda: chain(2**22 + 1, SCALAR),
    "recursion": lambda: "func.func @main() {\ncall @main() : () -> ()\nreturn\n}",
    "tuples a million deep": lambda: taking("tuple<" * 10**6 + ">" * 10**6),
    "a tuple of 2^21 elements": lambda: taking(f"tuple<{', '.join([SCALAR] * 2**21)}>"),
    "rank ten million": lambda: taking(f"tensor<{'1x' * 10**7}i8>"),
    "a size of 2^360": lambda: taking(f"tensor<{f'{2**40}x' * 9}i8>"),
    "2^57 bytes of parameters": lambda: taking(*[f"tensor<{2**52}xi8>"] * 32),
    "a splat result of 4 TB": lambda: chain(0, HUGE),
}


def run(program: str | int) -> tuple[float, subprocess.CompletedProcess[str]]:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "program.mlir").open("w") as file:
            if isinstance(program, int):
                file.truncate(program)
            else:
                file.write(program)
        start = time.perf_counter()
        ended = subprocess.run(
            [Path(sys.argv[1]).resolve(), "run", "program.mlir"],
            cwd=folder,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        )
        return time.perf_counter() - start, ended


failed = False
for name, make in PAST_A_LIMIT.items():
    seconds, ended = run(make())
    failed |= ended.returncode != 1 or seconds >= 1
    print(f"{name:26} {seconds:5.2f} s  status {ended.returncode}  {ended.stderr.partition(chr(10))[0][:110]}")
seconds, ended = run(chain(10**6, "tensor<100xf32>"))
print(f"{'a million ops, which fit':26} {seconds:5.2f} s  status {ended.returncode}  {ended.stderr}")
sys.exit(failed or ended.returncode != 0)
