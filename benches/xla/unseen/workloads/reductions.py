"""Reductions along any axis, and over pairs."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from workload import EXACT, Arrays, booleans, gain, normal, sized, uniform


@sized(
    lambda n, m: [uniform(n, 4, low=0.1, high=1), uniform(m, 4, low=0.1, high=1)],
    small=(5, 3), large=(3_001, 97), tolerance=1e-5
)
def best_box_overlap(boxes: Array, truths: Array) -> Arrays:
    """Detection: the greatest intersection over union of each box, and of each true one."""
    a, b = boxes[:, None], truths[None]
    sides = jnp.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - jnp.maximum(a[..., :2], b[..., :2])
    shared = jnp.maximum(sides, 0).prod(-1)
    overlap = shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)
    return overlap.max(1), overlap.max(0)


@sized(
    lambda years, rows, columns: [normal(years, 12, rows, columns, dtype=np.float64), gain(rows)],
    small=(2, 3, 5), large=(13, 47, 89), tolerance=1e-10, x64=True
)
def climate_anomalies(field: Array, areas: Array) -> Arrays:
    """Climate: the area-weighted departure from each month's mean, and each place's variance."""
    anomaly = field - field.mean(0)
    return (anomaly * areas[:, None]).mean((2, 3)), anomaly.var((0, 1))


@sized(
    lambda n, m, bits: [booleans(n, bits, density=0.3), booleans(m, bits, density=0.3)],
    small=(2, 3, 19), large=(37, 251, 167), tolerance=EXACT
)
def fingerprint_matches(queries: Array, library: Array) -> Arrays:
    """Drug discovery: how many features each pair of molecules shares, and how many either has."""
    return (queries[:, None] & library).sum(-1), (queries[:, None] | library).sum(-1)


@sized(lambda chains, draws, d: [normal(chains, draws, d)], small=(2, 9, 3), large=(4, 1_999, 53), tolerance=2e-5)
def chain_diagnostics(draws: Array) -> Arrays:
    """Statistics: the potential scale reduction of Markov chains, and each draw's importance weight."""
    within, between = draws.var(1, ddof=1).mean(0), draws.mean(1).var(0, ddof=1)
    return jnp.sqrt(1 + between / within), jax.nn.softmax(-0.05 * jnp.square(draws).sum(-1), axis=1)
