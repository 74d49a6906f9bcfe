#!/usr/bin/env python3
"""Usage: limits.py BINARY. Times the refusal of a program past each limit, under a cap of 1 GiB on address space, and
then a chain of a million ops that must fit. Fails if a refusal takes a second, or does not name the limit."""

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


def one_op(operand: str, op: str, result: str) -> str:
    """The operand is a splat that the compiler cannot see through."""
    start = f"%c = stablehlo.constant dense<1.0> : {operand}\n%x = stablehlo.optimization_barrier %c : {operand}\n"
    return f"func.func @main() -> {result} {{\n{start}%y = {op} -> {result}\nreturn %y : {result}\n}}"


def product(side: int) -> str:
    square = f"tensor<{side}x{side}xf32>"
    return one_op(square, f"stablehlo.dot %x, %x : ({square}, {square})", square)


def sort(length: int) -> str:
    row = f"tensor<{length}xf32>"
    less = f"%less = stablehlo.compare LT, %a, %b : ({SCALAR}, {SCALAR}) -> tensor<i1>"
    region = f"^bb0(%a: {SCALAR}, %b: {SCALAR}): {less} stablehlo.return %less : tensor<i1>"
    return one_op(row, f'"stablehlo.sort"(%x) ({{ {region} }}) : ({row})', row)


def held_at_once(count: int, array: str) -> str:
    """Each of the arrays is made before any is used."""
    names, types = (", ".join(each.format(number) for number in range(count)) for each in ("%a{}", array))
    made = "".join(f"%a{number} = stablehlo.constant dense<{number}> : {array}\n" for number in range(count))
    call = f'stablehlo.custom_call @use({names}) {{has_side_effect = true}} : ({types}) -> ()'
    return f"func.func @main() {{\n{made}{call}\nreturn\n}}"


def wrapped_tuples(times: int) -> str:
    aliases = "".join(f"!t{level + 1} = tuple<!t{level}, !t{level}>\n" for level in range(18))
    ops = "".join(f"%{op} = stablehlo.tuple %t, %t : !t18\n" for op in range(times))
    return f"!t0 = {SCALAR}\n{aliases}func.func @main(%t: !t17) {{\n{ops}return\n}}"


# What the error must say, and the program. A number stands for a file of that many bytes.
PAST_A_LIMIT: dict[str, tuple[str, Callable[[], str | int]]] = {
    "4 GiB of text": ("the limit is 4294967294", lambda: 2**32),
    "regions 200,000 deep": ("more than 100 deep", lambda: regions(200_000)),
    "calls 100,000 deep": ("more than 100 deep", lambda: calls(100_000, 1)),
    "2^90 ops after inlining": ("more than 4194304 ops", lambda: calls(90, 2)),
    "2^22 + 1 ops": ("more than 4194304 ops", lambda: chain(2**22 + 1, SCALAR)),
    "recursion": ("is recursive", lambda: "func.func @main() {\ncall @main() : () -> ()\nreturn\n}"),
    "tuples a million deep": ("more than 100 deep", lambda: taking("tuple<" * 10**6 + ">" * 10**6)),
    "a tuple of 2^21 elements": ("1048576 elements", lambda: taking(f"tuple<{', '.join([SCALAR] * 2**21)}>")),
    "2^30 uses of elements": ("16777216 tuple elements", lambda: wrapped_tuples(1024)),
    "a list of a million": (
        "more than 16384 entries",
        lambda: one_op(SCALAR, f"stablehlo.reverse %x, dims = {[0] * 10**6} : ({SCALAR})", SCALAR),
    ),
    "rank ten million": ("more than 64 axes", lambda: taking(f"tensor<{'1x' * 10**7}i8>")),
    "a size of 2^360": ("too large to address", lambda: taking(f"tensor<{f'{2**40}x' * 9}i8>")),
    "2^57 bytes of parameters": ("parameters and results take", lambda: taking(*[f"tensor<{2**52}xi8>"] * 32)),
    "2^57 of working memory": ("bytes of working memory", lambda: held_at_once(32, f"tensor<{2**52}xi8>")),
    "a sorted row of 2^31": ("sort", lambda: sort(2**31)),
    "2^63 terms": ("terms in all", lambda: product(2**21)),
    "a splat result of 4 TB": ("cannot allocate", lambda: chain(0, HUGE)),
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
for name, (message, make) in PAST_A_LIMIT.items():
    seconds, ended = run(make())
    failed |= ended.returncode != 1 or message not in ended.stderr or seconds >= 1
    print(f"{name:26} {seconds:5.2f} s  status {ended.returncode}  {ended.stderr.partition(chr(10))[0][:110]}")
seconds, ended = run(chain(10**6, "tensor<100xf32>"))
print(f"{'a million ops, which fit':26} {seconds:5.2f} s  status {ended.returncode}  {ended.stderr}")
sys.exit(failed or ended.returncode != 0)
