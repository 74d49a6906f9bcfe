"""Factorisations and transforms."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy import linalg

from workload import Arrays, gain, normal, positive_definite, sized


@sized(lambda n: [normal(n, 17, 3), normal(n, 17, 3)], small=(1,), large=(1_009,), tolerance=2e-5)
def aligned_deviation(first: Array, second: Array) -> Array:
    """Structural biology: the squared deviation of two shapes after the best orthogonal map."""
    first, second = (points - points.mean(1, keepdims=True) for points in (first, second))
    overlap = jnp.linalg.svd(first.mT @ second, compute_uv=False).sum(-1)
    return (first**2 + second**2).sum((1, 2)) - 2 * overlap


@sized(
    lambda b, n: [positive_definite(b, n, dtype=np.float64), normal(b, n, dtype=np.float64)],
    small=(1, 5), large=(61, 43), tolerance=1e-11, x64=True
)
def efficient_portfolios(covariance: Array, returns: Array) -> Array:
    """Finance: the weights of least variance and of best return for risk, by one Cholesky factor."""
    sides = jnp.stack([jnp.ones_like(returns), returns], -1)
    return linalg.cho_solve((jnp.linalg.cholesky(covariance), True), sides)


@sized(lambda n: [normal(n, 6), gain(n)], small=(1,), large=(3_001,), tolerance=5e-5)
def principal_stresses(components: Array, pressure: Array) -> Arrays:
    """Solid mechanics: the eigenvalues of each element's stress, and its greatest shear."""
    values = jnp.linalg.eigvalsh(components[:, np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])])
    return values - pressure[:, None], (values[:, 2] - values[:, 0]) / 2


@sized(lambda h, w: [normal(h, w), normal(h, w)], small=(6, 10), large=(243, 320), tolerance=1e-4)
def phase_correlation(first: Array, second: Array) -> Array:
    """Microscopy: the evidence for each shift between two images."""
    cross = jnp.fft.rfft2(first) * jnp.fft.rfft2(second).conj()
    return jnp.fft.fftshift(jnp.fft.irfft2(cross / (jnp.abs(cross) + 1), first.shape))
