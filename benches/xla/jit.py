#!/usr/bin/env python3
"""Check `tensorlift.jit` against `jax.jit` on programs from JAX's libraries, and time both side by side.

A ratio is JAX's time over tensorlift's, and means are geometric. Warm calls take and return JAX arrays, and include all
dispatch. First calls include tracing and lowering. The `dispatch` rows time trivial functions, and stay out of the mean.

    pip install . --requirement benches/xla/libraries/requirements.txt
    python benches/xla/jit.py
"""

import argparse
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from versus import ROUNDS, Failure, compare, seconds_per_call, timed  # isort: skip. It sets JAX's platform.

import jax
import numpy as np

import tensorlift

# JAX reads this when it starts its back end, which importing the libraries does.
jax.config.update("jax_cpu_enable_async_dispatch", False)

from libraries import PROGRAMS  # noqa: E402
from libraries.program import Program  # noqa: E402


@dataclass
class Times:
    """JAX's seconds, and tensorlift's."""

    warm: tuple[float, float]
    first: tuple[float, float]


def as_numpy(tree: Any) -> list[np.ndarray]:
    def data(leaf: Any) -> Any:
        return jax.random.key_data(leaf) if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) else leaf

    return [np.asarray(data(leaf)) for leaf in jax.tree.leaves(tree)]


def warm_seconds(theirs: Callable[..., Any], ours: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[float, float]:
    """Alternating rounds, best of each. JAX's dispatch is synchronous here, so neither side needs to be awaited."""
    rounds = [[seconds_per_call(partial(side, *arguments)) for side in (theirs, ours)] for _ in range(ROUNDS)]
    return min(times[0] for times in rounds), min(times[1] for times in rounds)


def first_call(jitted: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
    jax.clear_caches()
    return timed(lambda: jax.block_until_ready(jitted(*arguments)))


def measure(program: Program, options: argparse.Namespace) -> Times | None:
    function, arguments = program.make(np.random.default_rng(options.seed))
    arguments = jax.device_put(arguments)
    theirs, ours = jax.jit(function), tensorlift.jit(function)
    if options.export:
        (folder := options.export / program.name).mkdir(parents=True, exist_ok=True)
        (folder / "program.mlir").write_text(jax.jit(function, keep_unused=True).lower(*arguments).as_text())
        np.savez(folder / "inputs.npz", *as_numpy(arguments))
        return None
    if options.check_only:
        compare(as_numpy(ours(*arguments)), as_numpy(theirs(*arguments)), program.tolerance)
        return None
    # Whichever side came first would otherwise pay for the libraries' lazy imports.
    theirs.trace(*arguments)
    (results, our_first), (expected, their_first) = first_call(ours, arguments), first_call(theirs, arguments)
    compare(as_numpy(results), as_numpy(expected), program.tolerance)
    return Times(warm_seconds(theirs, ours, arguments), (their_first, our_first))


def describe(times: tuple[float, float], scale: float, unit: str) -> str:
    return f"{times[0] * scale:>9.2f} / {times[1] * scale:>9.2f} {unit} = {times[0] / times[1]:>5.2f}x"


def report_dispatch() -> None:
    x = np.ones(64, np.float32)
    calls: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {
        "one_numpy_array": (lambda x: x + 1, (x,)),
        "numpy_arrays_and_a_number": (lambda a, x, y: a * x + y, (2.0, x, x)),
        "dict_of_numpy_arrays": (lambda state: {"x": state["x"] + state["v"], "v": -state["v"]}, ({"x": x, "v": x},)),
        "loop_on_a_numpy_array": (lambda x: jax.lax.while_loop(lambda x: x[0] < 9, lambda x: 2 * x, x), (x,)),
        "one_jax_array": (lambda x: x + 1, (jax.device_put(x),)),
        "twenty_jax_arrays": (lambda xs: [x + 1 for x in xs], (jax.device_put([x] * 20),)),
    }
    for name, (function, arguments) in calls.items():
        times = warm_seconds(jax.jit(function), tensorlift.jit(function), arguments)
        print(f"{'dispatch/' + name:<38} warm {describe(times, 1e6, 'us')}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="*", help="libraries or programs to run, or `dispatch` (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--check-only", action="store_true", help="compare results, time nothing")
    parser.add_argument("--export", type=Path, help="only write each program and its inputs here")
    parser.add_argument("--need-run", type=float, default=0, help="fail below this mean ratio of warm calls")
    options = parser.parse_args()
    if unknown := set(options.only) - {"dispatch", *(name for p in PROGRAMS for name in (p.name, p.library))}:
        parser.error(f"no library or program is called {sorted(unknown)}")
    print(f"seed {options.seed}, jax {jax.__version__}; times are jax.jit / tensorlift.jit")
    if "dispatch" in options.only or not (options.only or options.check_only or options.export):
        report_dispatch()

    rows, holds = [], True
    for program in (p for p in PROGRAMS if not options.only or {p.name, p.library} & set(options.only)):
        try:
            with jax.enable_x64(program.x64):
                times = measure(program, options)
            outcome = f"warm {describe(times.warm, 1e6, 'us')}   first {describe(times.first, 1e3, 'ms')}" if times else "ok"
            rows += [times] if times else []
        except (Failure, tensorlift.Error) as failure:
            outcome, holds = f"FAILED {failure}", False
        print(f"{program.library + '/' + program.name:<38} {outcome}", flush=True)
    if rows:
        warm = statistics.geometric_mean(row.warm[0] / row.warm[1] for row in rows)
        first = statistics.geometric_mean(row.first[0] / row.first[1] for row in rows)
        print(f"{len(rows)} programs: warm {warm:.2f}x, first call {first:.2f}x")
        holds &= warm >= options.need_run
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
