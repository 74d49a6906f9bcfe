"""Stencils and pooling in one to three dimensions, on bytes, and with short inner axes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.signal import convolve2d

from workload import EXACT, Arrays, booleans, distinct, normal, pixels, sized, uniform

VELOCITIES = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
SHARES = np.array([4 / 9, *[1 / 9] * 4, *[1 / 36] * 4], np.float32)


@sized(
    lambda *grid: [*[normal(*grid, dtype=np.float64)] * 2, uniform(*grid, low=0.05, high=0.15, dtype=np.float64)],
    small=(7, 11, 13), large=(41, 43, 47), tolerance=1e-13, x64=True,
)
def acoustic_wave_3d(before: Array, now: Array, courant: Array) -> Arrays:
    """Seismology: six leapfrog steps of the wave equation with a fourth-order Laplacian."""

    def step(_: Array, state: Arrays) -> Arrays:
        before, u = state
        p = jnp.pad(u, 2)
        near = p[1:-3, 2:-2, 2:-2] + p[3:-1, 2:-2, 2:-2] + p[2:-2, 1:-3, 2:-2] + p[2:-2, 3:-1, 2:-2]
        near += p[2:-2, 2:-2, 1:-3] + p[2:-2, 2:-2, 3:-1]
        far = p[:-4, 2:-2, 2:-2] + p[4:, 2:-2, 2:-2] + p[2:-2, :-4, 2:-2] + p[2:-2, 4:, 2:-2]
        far += p[2:-2, 2:-2, :-4] + p[2:-2, 2:-2, 4:]
        return u, 2 * u - before + courant * (4 / 3 * near - far / 12 - 7.5 * u)

    return lax.fori_loop(0, 6, step, (before, now))


@sized(lambda h, w: [uniform(h, w, 9, low=0.9, high=1.1)], small=(11, 13), large=(101, 151), tolerance=1e-5)
def lattice_boltzmann(perturbation: Array) -> Array:
    """Fluids: five steps of D2Q9 collision and streaming, with the directions on the last axis."""
    directions = jnp.asarray(VELOCITIES, perturbation.dtype)

    def step(_: Array, f: Array) -> Array:
        density = f.sum(-1, keepdims=True)
        flow = f @ directions / density
        along = flow @ directions.T
        equilibrium = density * SHARES * (1 + 3 * along + 4.5 * along**2 - 1.5 * jnp.sum(flow**2, -1, keepdims=True))
        f += 1.2 * (equilibrium - f)
        return jnp.stack([jnp.roll(f[..., i], tuple(shift), (0, 1)) for i, shift in enumerate(VELOCITIES)], axis=-1)

    return lax.fori_loop(0, 5, step, perturbation * SHARES)


@sized(lambda h, w: [pixels(h, w, 3)], small=(19, 23), large=(241, 317), tolerance=EXACT)
def morphological_opening(image: Array) -> Array:
    """Imaging: erode and then dilate an RGB image with a 5x5 square."""
    eroded = lax.reduce_window(image, np.uint8(255), lax.min, (5, 5, 1), (1, 1, 1), "SAME")
    return lax.reduce_window(eroded, np.uint8(0), lax.max, (5, 5, 1), (1, 1, 1), "SAME")


@sized(lambda h, w: [uniform(h, w, low=0, high=1)], small=(17, 29), large=(251, 331), tolerance=2e-5)
def harris_corners(image: Array) -> Array:
    """Vision: corner strength from Sobel gradients and a smoothed structure tensor."""
    sobel = jnp.outer(jnp.array([1.0, 2, 1]), jnp.array([1.0, 0, -1]))
    dx, dy = convolve2d(image, sobel, "same"), convolve2d(image, sobel.T, "same")
    xx, xy, yy = (lax.reduce_window(p, 0.0, lax.add, (5, 5), (1, 1), "SAME") for p in (dx * dx, dx * dy, dy * dy))
    return xx * yy - xy**2 - 0.04 * (xx + yy) ** 2


@sized(
    lambda c, s: [distinct(2, c, 2 * s, 2 * s, 2 * s), normal(2, c, s, s, s)], small=(3, 3), large=(11, 13), tolerance=EXACT
)
def max_pool_3d_backward(volume: Array, cotangent: Array) -> Arrays:
    """Medical imaging: 2x2x2 max pooling of an NCDHW batch, and its gradient."""
    window = (1, 1, 2, 2, 2)
    y, pullback = jax.vjp(lambda x: lax.reduce_window(x, -jnp.inf, lax.max, window, window, "VALID"), volume)
    return y, *pullback(cotangent)


@sized(lambda h, w: [uniform(2, h, w, low=0.1, high=0.6)], small=(13, 17), large=(199, 211), tolerance=1e-5)
def gray_scott(chemicals: Array) -> Array:
    """PDEs: ten reaction-diffusion steps on a torus."""

    def step(_: Array, c: Array) -> Array:
        laplacian = sum(jnp.roll(c, shift, axis) for shift in (-1, 1) for axis in (1, 2)) - 4 * c
        u, v = c
        return c + jnp.stack([0.16 * laplacian[0] - u * v**2 + 0.04 * (1 - u), 0.08 * laplacian[1] + u * v**2 - 0.1 * v])

    return lax.fori_loop(0, 10, step, chemicals)


@sized(lambda h, w: [uniform(h, w, 3, low=0, high=1)], small=(11, 13), large=(181, 239), tolerance=1e-5)
def bilateral_filter(image: Array) -> Array:
    """Imaging: smoothing over 3x3 that keeps colour edges."""
    h, w, _ = image.shape
    padded = jnp.pad(image, ((1, 1), (1, 1), (0, 0)), mode="reflect")
    near = jnp.stack([padded[i : i + h, j : j + w] for i in range(3) for j in range(3)])
    closeness = jnp.exp(-4 * jnp.sum((near - image) ** 2, axis=-1, keepdims=True))
    return (near * closeness).sum(0) / closeness.sum(0)


@sized(
    lambda t, n: [normal(t, n, mean=50, std=5, dtype=np.float64)], small=(43, 3), large=(1259, 101), tolerance=1e-13, x64=True
)
def rolling_indicators(prices: Array) -> Arrays:
    """Finance: a moving average, and the price's place between the moving low and high."""
    window = (21, 1), (1, 1), "VALID"
    low, high = lax.reduce_window(prices, jnp.inf, lax.min, *window), lax.reduce_window(prices, -jnp.inf, lax.max, *window)
    return lax.reduce_window(prices, 0.0, lax.add, *window) / 21, (prices[20:] - low) / (high - low)


@sized(
    lambda n, c, s: [normal(n, c, 2 * s + 1, 2 * s + 1), normal(n, c, s, s)], small=(1, 3, 5), large=(3, 37, 27), tolerance=5e-6
)
def norm_pool_backward(x: Array, cotangent: Array) -> Arrays:
    """Vision: overlapping root-of-squares pooling of an NCHW batch, and its gradient."""
    y, pullback = jax.vjp(lambda x: jnp.sqrt(lax.reduce_window(x**2, 0.0, lax.add, (1, 1, 3, 3), (1, 1, 2, 2), "VALID")), x)
    return y, *pullback(cotangent)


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
