"""The record of a program, and the decorator that registers one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

Call = tuple[Callable[..., Any], tuple[Any, ...]]
"""A function to jit, and its arguments."""
Maker = Callable[[np.random.Generator], Call]


@dataclass(frozen=True)
class Program:
    """`tolerance` and `x64` are as in `Workload`."""

    name: str
    library: str
    make: Maker
    tolerance: float
    x64: bool


PROGRAMS: list[Program] = []


def program(library: str, *, tolerance: float, x64: bool = False) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        PROGRAMS.append(Program(make.__name__, library, make, tolerance, x64))
        return make

    return register


def key(rng: np.random.Generator) -> jax.Array:
    return jax.random.key(rng.integers(2**31))


def classified_points(rng: np.random.Generator, count: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    """Data for a logistic regression."""
    points = rng.normal(size=(count, features))
    return points, (points @ rng.normal(size=features) + rng.logistic(size=count) > 0).astype(float)
