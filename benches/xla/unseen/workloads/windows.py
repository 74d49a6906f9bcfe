"""Stencils and sliding windows."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import EXACT, Arrays, booleans, normal, pixels, sized


@sized(lambda n: [normal(3, n, n + 2, n + 6), normal(3, n, n + 2, n + 6)], small=(3,), large=(37,), tolerance=1e-5)
def maxwell_steps(electric: Array, magnetic: Array) -> Arrays:
    """Electromagnetics: four staggered time steps in a periodic box."""

    def curl(field: Array, shift: int) -> Array:
        def slope(part: int, axis: int) -> Array:
            return shift * (field[part % 3] - jnp.roll(field[part % 3], shift, axis % 3))

        return jnp.stack([slope(i + 2, i + 1) - slope(i + 1, i + 2) for i in range(3)])

    def step(_: Array, fields: Arrays) -> Arrays:
        electric = fields[0] + 0.3 * curl(fields[1], 1)
        return electric, fields[1] - 0.3 * curl(electric, -1)

    return lax.fori_loop(0, 4, step, (electric, magnetic))


@sized(lambda h, w: [pixels(h, w), pixels(h, w)], small=(9, 17), large=(149, 211), tolerance=EXACT)
def stereo_disparity(left: Array, right: Array) -> Array:
    """Vision: the shift with the least absolute difference over a 5x5 block."""
    shifted = jnp.stack([jnp.roll(right, shift, axis=1) for shift in range(8)])
    difference = jnp.abs(left.astype(jnp.int16) - shifted)
    return lax.reduce_window(difference, np.int16(0), lax.add, (1, 5, 5), (1, 1, 1), "SAME").argmin(0)


@sized(lambda n: [booleans(n, n + 2, n + 4, density=0.02)], small=(5,), large=(83,), tolerance=EXACT)
def lesion_margin(mask: Array) -> Array:
    """Medical imaging: the voxels that touch a mask but lie outside it."""
    return lax.reduce_window(mask, False, lax.bitwise_or, (3, 3, 3), (1, 1, 1), "SAME") & ~mask


@sized(lambda c, t: [normal(c, t, dtype=np.float64)], small=(1, 47), large=(21, 6_007), tolerance=1e-11, x64=True)
def earthquake_trigger(traces: Array) -> Array:
    """Seismology: each trace's short-term energy over its long-term energy."""
    short, long = (lax.reduce_window(traces**2, 0.0, lax.add, (1, n), (1, 1), ((0, 0), (n - 1, 0))) for n in (5, 41))
    return short / (long + 1)
