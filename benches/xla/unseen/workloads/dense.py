"""Products and convolutions."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import (
    complex_normal,
    gain,
    normal,
    signed_bytes,
    sized,
)


@sized(
    lambda e, p: [normal(e, p, p, p, dtype=np.float64), normal(p, p, dtype=np.float64)],
    small=(1, 3),
    large=(307, 7),
    tolerance=1e-12,
    x64=True,
)
def spectral_element_gradient(field: Array, slopes: Array) -> Array:
    """Fluids: the derivative along each axis within each cubic element."""
    return jnp.stack([jnp.moveaxis(jnp.tensordot(field, slopes, (axis, 1)), -1, axis) for axis in (1, 2, 3)], axis=1)


@sized(lambda q, n, d: [signed_bytes(q, d), signed_bytes(n, d), gain(n)], small=(2, 5, 19), large=(19, 2_003, 200), tolerance=1e-5)
def quantised_search(queries: Array, vectors: Array, scales: Array) -> Array:
    """Retrieval: the best score of each query among eight-bit vectors."""
    return (jnp.einsum("qd,nd->qn", queries, vectors, preferred_element_type=jnp.int32) * scales).max(1)


@sized(lambda s, c: [normal(3, s, s + 8, 3), normal(4, 4, 3, c, std=0.15), gain(c)], small=(8, 5), large=(108, 72), tolerance=2e-5)
def patch_stem(images: Array, kernel: Array, scale: Array) -> Array:
    """Vision: embed 4x4 patches by a strided convolution, and normalise each."""
    patches = lax.conv_general_dilated(images, kernel, (4, 4), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return jax.nn.standardize(patches) * scale


@sized(lambda n, taps: [complex_normal(3, 1, n), complex_normal(2, 1, taps)], small=(31, 5), large=(20_011, 47), tolerance=2e-5)
def pulse_compression(echoes: Array, chirps: Array) -> Array:
    """Radar: the power of each echo after each matched filter."""
    matched = lax.conv(echoes, chirps.conj(), (1,), "VALID")
    return matched.real**2 + matched.imag**2
