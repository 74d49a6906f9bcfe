"""Scans and fixed-point iterations."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import (
    Arrays,
    Pair,
    gain,
    integers,
    normal,
    sized,
    uniform,
)


@sized(lambda b, t, s: [normal(b, t, s)], small=(1, 7, 5), large=(13, 311, 83), tolerance=2e-5)
def alignment_likelihood(scores: Array) -> Array:
    """Speech: the log sum over all monotonic alignments, for a batch that is the outer axis."""

    def advance(paths: Array, frame: Array) -> tuple[Array, None]:
        return jnp.logaddexp(paths, jnp.concatenate([jnp.full(1, -1e4), paths[:-1]])) + frame, None

    start = jnp.where(jnp.arange(scores.shape[2]) == 0, 0.0, -1e4)
    return jax.vmap(lambda frames: lax.scan(advance, start, frames)[0][-1])(scores)


@sized(lambda s, a: [integers(s, a, 3, high=s), normal(s, a)], small=(7, 2), large=(1_201, 5), tolerance=1e-5)
def value_iteration(successors: Array, rewards: Array) -> Array:
    """Planning: forty Bellman backups, where each action has three outcomes."""
    return lax.fori_loop(0, 40, lambda _, values: (rewards + 0.9 * values[successors].mean(-1)).max(1), jnp.zeros(len(rewards)))


@sized(lambda n, t: [gain(n), uniform(t, low=0, high=0.4)], small=(3, 17), large=(331, 997), tolerance=1e-4)
def catchment_runoff(capacity: Array, rain: Array) -> Arrays:
    """Hydrology: two linked reservoirs for each catchment, with the total flow of each day."""

    def day(stores: Pair, rain: Array) -> tuple[Pair, Array]:
        spill = rain * (stores[0] / capacity) ** 2
        return (jnp.minimum(0.9 * stores[0] + rain - spill, capacity), 0.8 * stores[1] + spill), 0.2 * stores[1].sum()

    (soil, _), flow = lax.scan(day, (capacity / 2, jnp.zeros_like(capacity)), rain)
    return soil, flow


@sized(lambda n: [uniform(n, 12, low=1, high=9, dtype=np.float64)], small=(2,), large=(2_003,), tolerance=1e-8, x64=True)
def internal_rates(payments: Array) -> Array:
    """Finance: Newton's method until each investment's rate of return has converged."""

    def solve(payments: Array) -> Array:
        def excess(discount: Array) -> Array:
            return jnp.polyval(payments, discount) * discount - 30

        return lax.while_loop(lambda x: jnp.abs(excess(x)) > 1e-11, lambda x: x - excess(x) / jax.grad(excess)(x), jnp.ones(()))

    return 1 / jax.vmap(solve)(payments) - 1


@sized(lambda n, k: [uniform(n, k, low=0.1, high=1), gain(n, 7), gain(7, k)], small=(5, 9), large=(223, 157), tolerance=1e-4)
def nonnegative_factors(data: Array, left: Array, right: Array) -> Arrays:
    """Topic models: fifteen multiplicative updates of two thin factors."""

    def update(_: Array, factors: Arrays) -> Arrays:
        left, right = factors
        right = right * (left.T @ data) / (left.T @ left @ right)
        return left * (data @ right.T) / (left @ (right @ right.T)), right

    return lax.fori_loop(0, 15, update, (left, right))
