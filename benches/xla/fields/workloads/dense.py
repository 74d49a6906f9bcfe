"""Products and convolutions in other types, layouts and forms."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import EXACT, Arrays, complex_normal, filters, normal, signed_bytes, sized, uniform, weights


@sized(lambda m, k, n: [signed_bytes(m, k), signed_bytes(n, k)], small=(5, 67, 31), large=(127, 769, 383), tolerance=EXACT)
def linear_int8(x: Array, weight: Array) -> Array:
    """Quantised inference: an int8 layer that accumulates in int32."""
    total = jnp.einsum("mk,nk->mn", x, weight, preferred_element_type=jnp.int32)
    return jnp.clip((total + 2048) >> 12, -128, 127).astype(jnp.int8)


@sized(
    lambda n, c, s: [normal(n, c, s, s), filters(c, c // 4, 3, 3), normal(n, c, s, s)],
    small=(1, 8, 7), large=(2, 48, 29), tolerance=2e-5,
)
def grouped_dilated_conv_backward(x: Array, kernel: Array, cotangent: Array) -> Arrays:
    """Segmentation: an NCHW convolution with four groups and dilation 2, and both gradients."""

    def conv(x: Array, kernel: Array) -> Array:
        return lax.conv_general_dilated(x, kernel, (1, 1), "SAME", rhs_dilation=(2, 2), feature_group_count=4)

    y, pullback = jax.vjp(conv, x, kernel)
    return y, *pullback(cotangent)


@sized(
    lambda n, c, s: [normal(n, s, s, 2 * c), weights(4, 4, 2 * c, c), normal(n, 2 * s, 2 * s, c)],
    small=(1, 3, 5), large=(2, 24, 19), tolerance=2e-5,
)
def transposed_conv_backward(x: Array, kernel: Array, cotangent: Array) -> Arrays:
    """Image generation: a convolution that doubles the resolution, and both gradients."""
    y, pullback = jax.vjp(lambda x, kernel: lax.conv_transpose(x, kernel, (2, 2), "SAME"), x, kernel)
    return y, *pullback(cotangent)


@sized(
    lambda b, t: [normal(b, t, 2, 3, 48, dtype=jnp.bfloat16), *[normal(b, t, 2, 48, dtype=jnp.bfloat16)] * 2],
    small=(1, 11), large=(2, 197), tolerance=3e-2,
)
def grouped_query_attention_bf16(q: Array, k: Array, v: Array) -> Array:
    """Language models: three query heads share each key head; the softmax is in single precision."""
    scores = jnp.einsum("btkgd,bskd->bkgts", q, k, preferred_element_type=jnp.float32) * 48**-0.5
    return jnp.einsum("bkgts,bskd->btkgd", jax.nn.softmax(scores).astype(v.dtype), v)


@sized(
    lambda f, m, t: [complex_normal(f, m, t), complex_normal(f, 37, m)], small=(3, 4, 17), large=(65, 13, 251), tolerance=1e-5
)
def beamformer(spectra: Array, steering: Array) -> Array:
    """Array processing: the power from each direction, through each frequency's complex covariance."""
    covariance = spectra @ spectra.conj().swapaxes(1, 2) / spectra.shape[2]
    return jnp.einsum("fdm,fmn,fdn->fd", steering.conj(), covariance, steering).real


@sized(
    lambda n, c, t: [normal(n, c, t), filters(c, c, 3), normal(n, c, t)], small=(1, 5, 37), large=(3, 40, 1021), tolerance=3e-5
)
def causal_conv_backward(x: Array, kernel: Array, cotangent: Array) -> Arrays:
    """Speech: a causal convolution with dilation 4, and both gradients."""
    y, pullback = jax.vjp(lambda x, k: lax.conv_general_dilated(x, k, (1,), [(8, 0)], rhs_dilation=(4,)), x, kernel)
    return y, *pullback(cotangent)


@sized(lambda c, s: [normal(1, c, s, s, s), filters(c, c // 2, 3, 3, 3)], small=(4, 3), large=(12, 11), tolerance=1e-5)
def grouped_upsampling_3d(x: Array, kernel: Array) -> Array:
    """Medical imaging: a transposed NCDHW convolution with two groups."""
    return lax.conv_general_dilated(x, kernel, (1, 1, 1), [(1, 2)] * 3, lhs_dilation=(2, 2, 2), feature_group_count=2)


@sized(
    lambda d: [complex_normal(*shape, dtype=np.complex128) for shape in [(d, 5, d), (d, 2, d), (5, 2, 2, 5)]],
    small=(5,), large=(53,), tolerance=1e-13, x64=True,
)
def matrix_product_environment(left: Array, site: Array, operator: Array) -> Array:
    """Quantum physics: absorb one site of a matrix product state into its environment."""
    return jnp.einsum("awb,asc,wstv,btd->cvd", left, site, operator, site.conj())


@sized(
    lambda m, k, n: [normal(m, k, dtype=jnp.bfloat16), signed_bytes(k, n), uniform(n, low=0.001, high=0.002, dtype=jnp.bfloat16)],
    small=(1, 61, 43), large=(13, 1031, 1279), tolerance=3e-2,
)
def weight_only_int8(x: Array, weight: Array, scales: Array) -> Array:
    """Quantised inference: bf16 activations against int8 weights with a scale for each column."""
    return x @ weight.astype(x.dtype) * scales


@sized(
    lambda n, r: [normal(n, n + 2, n + 4, dtype=np.float64), *(normal(n + k, r, dtype=np.float64) for k in (2, 4))],
    small=(5, 3), large=(79, 23), tolerance=1e-12, x64=True
)
def khatri_rao_product(tensor: Array, second: Array, third: Array) -> Array:
    """Chemometrics: one factor's right-hand side in a canonical polyadic decomposition."""
    return jnp.einsum("ijk,jr,kr->ir", tensor, second, third)


@sized(
    lambda t, d, r: [normal(t, d), weights(d, d), weights(d, r), weights(r, d)],
    small=(3, 19, 2), large=(173, 383, 12), tolerance=2e-5
)
def low_rank_adapter_gradient(x: Array, frozen: Array, down: Array, up: Array) -> Arrays:
    """Language models: the gradients of a low-rank update beside a frozen layer."""
    return jax.grad(lambda down, up: jnp.square(jnp.tanh(x @ frozen + x @ down @ up)).mean(), (0, 1))(down, up)


@sized(
    lambda t, c: [normal(2, c, t), filters(c, 1, 15), filters(2 * c, c, 1)], small=(23, 3), large=(499, 144), tolerance=2e-5
)
def conformer_convolution(x: Array, depthwise: Array, pointwise: Array) -> Array:
    """Speech: a gated pointwise convolution, then a depthwise one along time."""
    gated = jax.nn.glu(lax.conv(x, pointwise, (1,), "VALID"), axis=1)
    return jax.nn.silu(lax.conv_general_dilated(gated, depthwise, (1,), "SAME", feature_group_count=x.shape[1]))


@sized(lambda q: [complex_normal(*[4] * q), complex_normal(q, 4, 4)], small=(2,), large=(8,), tolerance=2e-5)
def qudit_circuit(state: Array, gates: Array) -> Array:
    """Quantum computing: one gate on each four-level system of a state vector."""
    for axis, gate in enumerate(gates):
        state = jnp.moveaxis(jnp.tensordot(gate, state, (1, axis)), 0, axis)
    return state
