"""Stencils and sliding windows."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import (
    EXACT,
    normal,
    pixels,
    sized,
    uniform,
)


@sized(lambda h, w: [normal(h, w)], small=(5, 7), large=(199, 257), tolerance=1e-4)
def total_variation_steps(image: Array) -> Array:
    """Imaging: eight descent steps on a smoothed total variation, through its gradient."""

    def energy(u: Array) -> Array:
        return jnp.sqrt(jnp.diff(u, axis=0)[:, :-1] ** 2 + jnp.diff(u, axis=1)[:-1] ** 2 + 0.5).sum() + jnp.square(u - image).sum()

    return lax.fori_loop(0, 8, lambda _, u: u - 0.05 * jax.grad(energy)(u), image)


@sized(lambda n: [uniform(3, n, low=1, high=2, dtype=np.float64)], small=(23,), large=(30_011,), tolerance=1e-12, x64=True)
def limited_advection(fields: Array) -> Array:
    """Fluids: six upwind steps with a slope limiter, and repeated values at the ends."""

    def step(_: Array, u: Array) -> Array:
        padded = jnp.pad(u, ((0, 0), (2, 1)), mode="edge")
        left, right = jnp.diff(padded)[:, :-1], jnp.diff(padded)[:, 1:]
        slope = jnp.maximum(jnp.minimum(left, right), 0) + jnp.minimum(jnp.maximum(left, right), 0)
        return u - 0.4 * jnp.diff(padded[:, 1:-1] + 0.3 * slope)

    return lax.fori_loop(0, 6, step, fields)


@sized(lambda h, w: [pixels(h, w)], small=(7, 9), large=(601, 797), tolerance=EXACT)
def local_binary_patterns(image: Array) -> Array:
    """Texture: one bit for each neighbour that is brighter than the centre."""
    (h, w), padded = image.shape, jnp.pad(image, 1)
    shifts = [(i, j) for i in range(3) for j in range(3) if (i, j) != (1, 1)]
    bits = [(padded[i : i + h, j : j + w] > image).astype(jnp.uint8) << bit for bit, (i, j) in enumerate(shifts)]
    return sum(bits[1:], bits[0])


@sized(lambda s, c: [normal(2, s, s, c)], small=(3, 7), large=(27, 96), tolerance=2e-5)
def response_normalisation(x: Array) -> Array:
    """Vision: divide by a window over five channels, then pool with overlap."""
    power = lax.reduce_window(x * x, 0.0, lax.add, (1, 1, 1, 5), (1, 1, 1, 1), "SAME")
    return lax.reduce_window(x * (2 + 0.1 * power) ** -0.75, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "VALID")
