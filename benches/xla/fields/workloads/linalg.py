"""Many small factorisations, and transforms of awkward sizes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy import linalg
from jax.scipy.linalg import cho_factor, cho_solve

from workload import Arrays, complex_normal, gain, invertible, normal, positive_definite, sized


@sized(lambda b: [positive_definite(b, 3), normal(b, 3)], small=(7,), large=(5003,), tolerance=2e-5)
def gaussian_log_density_3(covariances: Array, offsets: Array) -> Array:
    """Tracking: log densities under 3x3 covariances, by Cholesky."""
    log_density = jax.vmap(jax.scipy.stats.multivariate_normal.logpdf, (0, None, 0))
    return jnp.asarray(log_density(offsets, jnp.zeros(3), covariances))


@sized(lambda b: [normal(b, 23, 16, std=0.25), normal(b, 23)], small=(3,), large=(503,), tolerance=2e-5)
def alternating_least_squares_16(items: Array, ratings: Array) -> Array:
    """Recommenders: each user's 16 factors, by a Cholesky solve of the normal equations."""
    return jax.vmap(lambda a, r: cho_solve(cho_factor(a.T @ a + jnp.eye(16)), a.T @ r))(items, ratings)


@sized(
    lambda b: [invertible(b, 6, dtype=np.float64), normal(b, 6, dtype=np.float64)],
    small=(5,), large=(2003,), tolerance=1e-13, x64=True,
)
def joint_velocities_6(jacobians: Array, twists: Array) -> Array:
    """Robotics: 6x6 unsymmetric solves, by LU with pivoting."""
    return jax.vmap(jnp.linalg.solve)(jacobians, twists)


@sized(lambda b: [invertible(b, 3)], small=(11,), large=(4001,), tolerance=1e-5)
def neo_hookean_stress_3(deformations: Array) -> Array:
    """Solid mechanics: the stress in each element, from a 3x3 inverse and determinant."""
    inverse = jnp.linalg.inv(deformations).mT
    return deformations - inverse + 2 * jnp.log(jnp.abs(jnp.linalg.det(deformations)))[:, None, None] * inverse


@sized(lambda b: [invertible(b, 12)], small=(2,), large=(401,), tolerance=1e-5)
def block_jacobi_12(blocks: Array) -> Array:
    """Preconditioning: the inverses of 12x12 diagonal blocks."""
    return jnp.linalg.inv(blocks)


@sized(lambda h, w: [complex_normal(h, w), normal(h, w)], small=(12, 17), large=(120, 127), tolerance=2e-5)
def split_step_schrodinger(wave: Array, potential: Array) -> Array:
    """Quantum physics: four split-step Fourier steps on a grid with one prime side."""
    ky, kx = jnp.meshgrid(jnp.fft.fftfreq(wave.shape[0]), jnp.fft.fftfreq(wave.shape[1]), indexing="ij")

    def step(_: Array, psi: Array) -> Array:
        psi *= jnp.exp(-0.05j * (potential + jnp.abs(psi) ** 2))
        return jnp.fft.ifft2(jnp.fft.fft2(psi) * jnp.exp(-2j * (kx**2 + ky**2)))

    return lax.fori_loop(0, 4, step, wave)


@sized(
    lambda b: [positive_definite(b, 9), normal(b, 4, 9, std=0.3), normal(b, 4)], small=(2,), large=(1009,), tolerance=2e-5
)
def measurement_updates(covariances: Array, sensors: Array, residuals: Array) -> Arrays:
    """Navigation: Kalman corrections with nine states and four measurements."""

    def update(p: Array, h: Array, residual: Array) -> Arrays:
        k = jax.scipy.linalg.solve(h @ p @ h.T + jnp.eye(4), h @ p, assume_a="pos").T
        return k @ residual, p - k @ h @ p

    return jax.vmap(update)(covariances, sensors, residuals)


@sized(lambda b: [complex_normal(b, 11, 5), complex_normal(b, 11, 1)], small=(3,), large=(1201,), tolerance=2e-5)
def mimo_equaliser(channels: Array, received: Array) -> Array:
    """Radio: least-mean-square symbols on each subcarrier, by a complex 5x5 solve."""
    adjoint = channels.conj().mT
    return jnp.linalg.solve(adjoint @ channels + 4 * jnp.eye(5), adjoint @ received)


@sized(lambda b: [invertible(b, 10, dtype=np.float64)], small=(2,), large=(307,), tolerance=1e-13, x64=True)
def slater_determinants(orbitals: Array) -> Arrays:
    """Quantum chemistry: the summed log magnitudes of 10x10 determinants, and the gradient."""
    return jax.value_and_grad(lambda a: jnp.linalg.slogdet(2 * a)[1].sum())(orbitals)


@sized(lambda n, t: [normal(n, t), gain(201, 23)], small=(1, 881), large=(3, 16_001), tolerance=2e-5)
def log_filterbank(audio: Array, bands: Array) -> Array:
    """Speech: band energies of overlapping 400-sample frames."""
    frames = audio[:, jnp.arange(0, audio.shape[1] - 400, 160)[:, None] + jnp.arange(400)]
    return jnp.log(jnp.abs(jnp.fft.rfft(frames * jnp.hanning(400))) ** 2 @ bands)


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
