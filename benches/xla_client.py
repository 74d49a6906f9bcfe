"""Times what `tensorlift.xla_client` adds to the library: building each op, and calling a small computation.

pip install . && python benches/xla_client.py
"""

import time
import timeit
from collections.abc import Callable

import numpy as np

from tensorlift import xla_client

VECTOR = np.ones(8, np.float32)


def chain(ops: int) -> xla_client.LocalComputation:
    c = xla_client.ComputationBuilder("chain")
    x = y = c.ParameterFromNumpy(VECTOR)
    for _ in range(ops // 2):
        y = c.Add(c.Mul(y, x), x)
    return c.Build()


def report_call(name: str, call: Callable[[], object]) -> None:
    calls = 20_000
    print(f"{name}: {min(timeit.repeat(call, number=calls, repeat=5)) / calls * 1e6:.2f} us a call")


def main() -> None:
    for ops in [10_000, 100_000]:
        start = time.perf_counter()
        computation = chain(ops)
        built = time.perf_counter()
        computation.CompileWithExampleArguments([VECTOR])
        compiled = time.perf_counter()
        print(f"{ops} ops: {(built - start) / ops * 1e6:.2f} us each to build, {(compiled - built) / ops * 1e6:.2f} us to compile")
    small = chain(2).CompileWithExampleArguments([VECTOR])
    arrays, buffers = [VECTOR], [xla_client.LocalBuffer.from_py(VECTOR)]
    report_call("Execute", lambda: small.Execute(arrays))
    report_call("ExecuteWithLocalBuffers", lambda: small.ExecuteWithLocalBuffers(buffers))


if __name__ == "__main__":
    main()
