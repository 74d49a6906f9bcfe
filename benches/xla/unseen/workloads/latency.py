"""Tiny programs, called alone and under `vmap`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import (
    Arrays,
    gain,
    normal,
    single_and_batched,
    uniform,
)


@single_and_batched(normal(2, 3), normal(3), normal(3), batch=25_013, batched_family="elementwise", tolerance=1e-5)
def closest_on_segment(ends: Array, centre: Array, velocity: Array) -> Arrays:
    """Games: push a sphere off a capsule, and reflect its velocity."""
    along = ends[1] - ends[0]
    gap = centre - ends[0] - along * jnp.clip((centre - ends[0]) @ along / (along @ along + 0.1), 0, 1)
    away = gap * lax.rsqrt(gap @ gap + 0.1)
    return centre + away * jnp.maximum(1 - jnp.linalg.norm(gap), 0), velocity - 2 * jnp.minimum(velocity @ away, 0) * away


@single_and_batched(normal(2, 2, dtype=np.float64), gain(2), batch=10_007, batched_family="elementwise", tolerance=1e-5, x64=True)
def double_pendulum_linearised(state: Array, masses: Array) -> Array:
    """Control: the Jacobian of a double pendulum's accelerations."""

    def accelerations(state: Array) -> Array:
        (a, b), (u, v), (m, n) = *state, masses
        cosine, sine = jnp.cos(a - b), jnp.sin(a - b)
        first, second = -n * v**2 * sine - (m + n) * jnp.sin(a), u**2 * sine - jnp.sin(b)
        return jnp.stack([first - n * cosine * second, (m + n) * second - cosine * first]) / (m + n * sine**2)

    return jax.jacfwd(accelerations)(state)


@single_and_batched(uniform(5, low=0, high=3), gain(5), batch=8_009, batched_family="elementwise", tolerance=1e-4)
def thin_film_reflectance(phases: Array, indices: Array) -> Array:
    """Optics: five layers as a chain of complex 2x2 matrices."""
    total = jnp.eye(2, dtype=jnp.complex64)
    for phase, index in zip(phases, indices):
        cosine, sine = jnp.cos(phase), 1j * jnp.sin(phase)
        total = total @ jnp.array([[cosine, sine / index], [sine * index, cosine]])
    electric, magnetic = total @ jnp.array([1, 1.5])
    return jnp.abs((electric - magnetic) / (electric + magnetic)) ** 2
