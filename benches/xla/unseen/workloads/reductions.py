"""Reductions along any axis, and over pairs."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from workload import (
    Arrays,
    booleans,
    complex_normal,
    distinct,
    gain,
    normal,
    sized,
)


@sized(
    lambda n, m: [normal(n, 3, dtype=np.float64), normal(m, 3, dtype=np.float64), gain(m)],
    small=(3, 5),
    large=(401, 307),
    tolerance=1e-6,
    x64=True,
)
def wire_field(places: Array, wire: Array, currents: Array) -> Array:
    """Magnetics: the field of each piece of a closed wire, summed at each place."""
    gap = places[:, None] - wire
    pieces = jnp.cross((jnp.roll(wire, -1, 0) - wire) * currents[:, None], gap)
    return (pieces * (jnp.square(gap).sum(-1, keepdims=True) + 0.01) ** -1.5).sum(1)


@sized(lambda a, t, f: [complex_normal(t, f, a)], small=(2, 5, 3), large=(5, 263, 61), tolerance=2e-5)
def interferometer_visibilities(voltages: Array) -> Array:
    """Radio astronomy: the mean product of each pair of antennas, at each frequency."""
    return (voltages[..., None] * voltages[..., None, :].conj()).mean(0)


@sized(lambda n, d: [normal(n, d), booleans(n, d, density=0.1)], small=(9, 3), large=(15_013, 29), tolerance=2e-5)
def describe_table(values: Array, missing: Array) -> Array:
    """Data frames: each column's count, mean, spread and range, without its missing values."""
    known = jnp.where(missing, jnp.nan, values)
    return jnp.stack([(~missing).mean(0), *(f(known, 0) for f in (jnp.nanmean, jnp.nanstd, jnp.nanmin, jnp.nanmax))])


@sized(lambda b, k, s: [distinct(b, s, s + 4, k)], small=(1, 2, 3), large=(5, 17, 59), tolerance=2e-5)
def keypoint_positions(heat: Array) -> Arrays:
    """Pose estimation: the peak and the soft centre of each heat map, with the maps on the last axis."""
    shares = jax.nn.softmax(heat, axis=(1, 2))
    rows, columns = (jnp.arange(size, dtype=heat.dtype) for size in heat.shape[1:3])
    peaks = heat.reshape(len(heat), -1, heat.shape[-1]).argmax(1)
    return peaks, (shares.sum(2) * rows[:, None]).sum(1), (shares.sum(1) * columns[:, None]).sum(1)
