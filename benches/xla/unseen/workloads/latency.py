"""Tiny programs, called alone and under `vmap`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from workload import Arrays, gain, normal, single_and_batched, uniform


@single_and_batched(normal(4), normal(3), normal(3), batch=20_011, batched_family="elementwise", tolerance=2e-5)
def attitude_filter_step(attitude: Array, rate: Array, gravity: Array) -> Array:
    """Drones: turn a quaternion by a gyroscope's rate, corrected by an accelerometer."""
    w, v = attitude[0], attitude[1:]
    down = jnp.array([0.0, 0.0, 1.0])
    rate = rate + 0.5 * jnp.cross(gravity, down + 2 * jnp.cross(v, jnp.cross(v, down) - w * down))
    turned = attitude + 0.005 * jnp.concatenate([-(v @ rate)[None], w * rate + jnp.cross(v, rate)])
    return turned / jnp.linalg.norm(turned)


@single_and_batched(normal(4, 3, dtype=np.float64), batch=5_003, batched_family="elementwise", tolerance=1e-7, x64=True)
def torsion_forces(atoms: Array) -> Arrays:
    """Molecular dynamics: the energy of a dihedral angle, and its gradient."""

    def energy(atoms: Array) -> Array:
        first, middle, last = jnp.diff(atoms, axis=0)
        near, far = jnp.cross(first, middle), jnp.cross(middle, last)
        return 1 + jnp.cos(3 * jnp.arctan2(jnp.linalg.norm(middle) * first @ far, near @ far))

    return jax.value_and_grad(energy)(atoms)


@single_and_batched(normal(6, 2), gain(6), uniform(low=0, high=1), batch=30_011, batched_family="elementwise", tolerance=1e-5)
def rational_bezier(points: Array, shares: Array, t: Array) -> Array:
    """Design: a point on a rational curve of degree five, by repeated interpolation."""
    level = jnp.column_stack([points * shares[:, None], shares])
    while len(level) > 1:
        level = (1 - t) * level[:-1] + t * level[1:]
    return level[0, :2] / level[0, 2]
