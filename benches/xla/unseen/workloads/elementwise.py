"""Formulas on each element."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy import special

from workload import (
    EXACT,
    Arrays,
    gain,
    integers,
    normal,
    sized,
    uniform,
)


@sized(lambda h, w: [uniform(h, w, 3, low=0.01, high=1)], small=(3, 5), large=(283, 419), tolerance=2e-5)
def perceptual_colours(rgb: Array) -> Array:
    """Imaging: lightness and two opponent channels, from cube roots of mixed primaries."""
    x, y, z = (
        jnp.cbrt(a * rgb[..., 0] + b * rgb[..., 1] + (1 - a - b) * rgb[..., 2])
        for a, b in [(0.43, 0.38), (0.21, 0.72), (0.02, 0.11)]
    )
    return jnp.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


@sized(lambda n: [integers(n, 3, high=2**21, dtype=np.int64)], small=(11,), large=(100_003,), tolerance=EXACT, x64=True)
def morton_codes(cells: Array) -> Array:
    """Spatial indexing: interleave the bits of three coordinates."""
    for shift, mask in [
        (32, 0x1F00000000FFFF),
        (16, 0x1F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ]:
        cells = (cells | cells << shift) & mask
    return cells[:, 0] | cells[:, 1] << 1 | cells[:, 2] << 2


@sized(lambda g, c: [integers(c, g, high=60), gain(c, g), gain(g)], small=(7, 3), large=(503, 131), tolerance=5e-5)
def count_likelihood(counts: Array, means: Array, dispersion: Array) -> Array:
    """Genomics: the negative binomial log probability of each count."""
    odds = special.gammaln(counts + dispersion) - special.gammaln(dispersion) - special.gammaln(counts + 1.0)
    return odds + counts * jnp.log(means / (means + dispersion)) - dispersion * jnp.log1p(means / dispersion)


@sized(
    lambda n, m: [normal(n, m, dtype=jnp.bfloat16), normal(n, m), normal(n, m, dtype=jnp.bfloat16)],
    small=(3, 11),
    large=(509, 769),
    tolerance=1e-2,
)
def sign_momentum_update(parameters: Array, momentum: Array, gradient: Array) -> Arrays:
    """Training: step half-precision parameters by the sign of a single-precision average."""
    direction = jnp.sign(0.9 * momentum + 0.1 * gradient.astype(jnp.float32))
    return (0.999 * parameters.astype(jnp.float32) - 1e-3 * direction).astype(parameters.dtype), 0.99 * momentum + 0.01 * gradient
