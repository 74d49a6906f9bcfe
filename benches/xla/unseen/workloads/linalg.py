"""Factorisations and transforms."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy import linalg

from workload import (
    Arrays,
    gain,
    invertible,
    normal,
    positive_definite,
    sized,
)


@sized(lambda b, n: [normal(b, n, 5), normal(b, n), gain(b, n)], small=(1, 9), large=(701, 41), tolerance=1e-4)
def weighted_regressions(features: Array, targets: Array, shares: Array) -> Array:
    """Statistics: many small ridge regressions, by their normal equations."""
    weighted = features.mT * shares[:, None]
    return jnp.linalg.solve(weighted @ features + jnp.eye(5), weighted @ targets[..., None])


@sized(
    lambda n, k: [positive_definite(n, dtype=np.float64), normal(n, k, dtype=np.float64)],
    small=(7, 2),
    large=(313, 19),
    tolerance=1e-10,
    x64=True,
)
def subspace_iteration(matrix: Array, basis: Array) -> Array:
    """Structural dynamics: three rounds of multiplying and orthogonalising, then the Ritz values."""
    for _ in range(3):
        basis = jnp.linalg.qr(matrix @ basis)[0]
    return jnp.linalg.eigvalsh(basis.T @ matrix @ basis)


@sized(lambda b, n: [invertible(b, n), normal(b, n, 3)], small=(1, 4), large=(127, 21), tolerance=1e-4)
def linear_flow(matrices: Array, samples: Array) -> Arrays:
    """Generative models: invert a linear layer by its LU factors, with the log determinant."""
    factors = linalg.lu_factor(matrices)
    return linalg.lu_solve(factors, samples), jnp.log(jnp.abs(jnp.diagonal(factors[0], axis1=1, axis2=2))).sum(1)


@sized(lambda c, n: [normal(c, n)], small=(1, 21), large=(59, 1_500), tolerance=1e-4)
def autocorrelations(series: Array) -> Array:
    """Time series: each one's correlation with its own past, through a padded transform."""
    spectrum = jnp.fft.rfft(series - series.mean(1, keepdims=True), 2 * series.shape[1])
    lags = jnp.fft.irfft(spectrum * spectrum.conj())[:, : series.shape[1]]
    return lags / lags[:, :1]
