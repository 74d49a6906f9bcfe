"""The side of `compare.py`'s protocol that each contender in Python has."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

Arrays = dict[str, np.ndarray]
Call = Callable[[], np.ndarray]


def serve(**models: Callable[[Arrays, Arrays], Call]) -> None:
    """Each model takes the weights and the inputs, and gives the call to time."""
    _, model, folder, inputs = sys.argv
    call = models[model](load_file(Path(folder, "model.safetensors")), load_file(inputs))
    print(json.dumps(call().ravel().tolist()), flush=True)
    for line in sys.stdin:
        times: list[float] = []
        while sum(times) < float(line):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        print(statistics.median(times), flush=True)
