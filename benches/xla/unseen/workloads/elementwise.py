"""Formulas on each element."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from workload import EXACT, Arrays, integers, pixels, sized, uniform


@sized(
    lambda n: [uniform(n, 2, low=-1.5, high=1.5, dtype=np.float64) for _ in range(2)],
    small=(13,), large=(70_001,), tolerance=1e-10, x64=True
)
def distance_and_bearing(start: Array, end: Array) -> Arrays:
    """Geodesy: the great-circle distance and the initial bearing between latitudes and longitudes."""
    (a, b), (rise, turn) = (start[:, 0], end[:, 0]), (end - start).T
    chord = jnp.sin(rise / 2) ** 2 + jnp.cos(a) * jnp.cos(b) * jnp.sin(turn / 2) ** 2
    north = jnp.cos(a) * jnp.sin(b) - jnp.sin(a) * jnp.cos(b) * jnp.cos(turn)
    return 2 * jnp.arcsin(jnp.sqrt(chord)), jnp.arctan2(jnp.sin(turn) * jnp.cos(b), north)


@sized(lambda h, w: [pixels(h, w, 3), pixels(h, w, 3), pixels(h, w, 1)], small=(7, 11), large=(541, 719), tolerance=EXACT)
def alpha_composite(front: Array, back: Array, alpha: Array) -> Array:
    """Graphics: blend two eight-bit images in sixteen bits."""
    cover = alpha.astype(jnp.uint16)
    return ((front * cover + back * (255 - cover) + 127) // 255).astype(jnp.uint8)


@sized(lambda n: [integers(n, high=2**31)], small=(37,), large=(400_009,), tolerance=EXACT)
def civil_date(seconds: Array) -> Arrays:
    """Databases: the year, month and day of a Unix time."""
    era, days = jnp.divmod(seconds // 86_400 + 719_468, 146_097)
    year = (days - days // 1460 + days // 36_524 - days // 146_096) // 365
    day = days - (365 * year + year // 4 - year // 100)
    month = (5 * day + 2) // 153
    return year + 400 * era + (month >= 10), (month + 2) % 12 + 1, day - (153 * month + 2) // 5 + 1


@sized(lambda c, n: [integers(c, n, low=-32_767, high=32_768, dtype=np.int16)], small=(2, 53), large=(6, 96_001), tolerance=1e-5)
def mu_law(samples: Array) -> Array:
    """Audio: compress sixteen-bit samples on a logarithmic scale."""
    x = samples / 32_768
    return jnp.sign(x) * jnp.log1p(255 * jnp.abs(x)) / np.log(256)
