"""Pointwise chains over narrow, wide and complex types."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from workload import EXACT, Arrays, complex_normal, gain, integers, normal, pixels, signed_bytes, sized, uniform


@sized(lambda h, w: [pixels(h, w, 3), gain(3)], small=(31, 37), large=(479, 641), tolerance=5e-6)
def tone_map(image: Array, white_balance: Array) -> Array:
    """Imaging: decode sRGB, balance the channels, and apply a filmic curve."""
    x = image / 255
    x = jnp.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4) * white_balance
    return jnp.clip(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 0, 1)


@sized(
    lambda n, c, s: [signed_bytes(n, c, s, s), signed_bytes(n, c, s, s), integers(2, c, low=64, high=256)],
    small=(1, 13, 7), large=(7, 96, 55), tolerance=EXACT,
)
def quantised_residual(x: Array, skip: Array, multipliers: Array) -> Array:
    """Quantised inference: add two int8 NCHW activations with fixed-point scales for each channel."""
    first, second = multipliers[:, :, None, None]
    total = (x.astype(jnp.int32) - 3) * first + (skip.astype(jnp.int32) + 5) * second
    return jnp.clip((total + 128) >> 8, -128, 127).astype(jnp.int8)


@sized(
    lambda b, t, h: [normal(b, t, h, 80, dtype=jnp.bfloat16), integers(b, t, high=64)],
    small=(1, 7, 3), large=(3, 257, 12), tolerance=3e-2,
)
def rotary_embedding_bf16(x: Array, positions: Array) -> Array:
    """Language models: rotate pairs of features by an angle that depends on the position."""
    angles = positions[..., None, None] * 10_000 ** (-jnp.arange(40) / 40)
    cos, sin = jnp.cos(angles).astype(x.dtype), jnp.sin(angles).astype(x.dtype)
    even, odd = x[..., ::2], x[..., 1::2]
    return jnp.stack([even * cos - odd * sin, even * sin + odd * cos], axis=-1).reshape(x.shape)


@sized(lambda n: [complex_normal(n, n), complex_normal(n, n), gain()], small=(23,), large=(509,), tolerance=5e-6)
def lens_and_hologram(field: Array, reference: Array, power: Array) -> Arrays:
    """Optics: a complex wave behind a round lens, and its interference with a reference."""
    x, y = jnp.meshgrid(jnp.linspace(-1, 1, len(field)), jnp.linspace(-1, 1, len(field)))
    radius2 = x**2 + y**2
    wave = field * jnp.exp(-radius2 - 2j * power * radius2)
    return wave, jnp.abs(wave + reference.conj()) ** 2


@sized(
    lambda h, w: [pixels(2 * h, 2 * w), pixels(h, w), pixels(h, w)], small=(7, 11), large=(271, 479), tolerance=EXACT
)
def yuv_to_rgb(luma: Array, blue: Array, red: Array) -> Array:
    """Video: decode a 4:2:0 frame in fixed point."""
    y = 298 * (luma.astype(jnp.int32) - 16) + 128
    u, v = (plane.repeat(2, 0).repeat(2, 1).astype(jnp.int32) - 128 for plane in (blue, red))
    return jnp.clip(jnp.stack([y + 409 * v, y - 100 * u - 208 * v, y + 516 * u], axis=-1) >> 8, 0, 255).astype(jnp.uint8)


@sized(
    lambda t, z, y, x: [normal(t, z, y, x, mean=285, std=6, dtype=np.float64), uniform(z, low=700, high=1000, dtype=np.float64)],
    small=(2, 3, 5, 7), large=(3, 17, 37, 73), tolerance=1e-13, x64=True,
)
def moist_thermodynamics(temperature: Array, levels: Array) -> Arrays:
    """Weather: the saturation mixing ratio and the equivalent potential temperature."""
    pressure = levels[:, None, None]
    vapour = 6.112 * jnp.exp(17.67 * (temperature - 273.15) / (temperature - 29.65))
    mixing = 0.622 * vapour / (pressure - vapour)
    return mixing, temperature * (1000 / pressure) ** 0.286 * jnp.exp(2490 * mixing / temperature)


@sized(lambda t, d: [normal(3, t, 2 * d, dtype=jnp.bfloat16)], small=(5, 22), large=(211, 1376), tolerance=3e-2)
def swiglu_bf16(x: Array) -> Array:
    """Language models: gate one half of a projection by the other."""
    gate, value = jnp.split(x, 2, axis=-1)
    return jax.nn.silu(gate) * value


@sized(
    lambda n, f: [uniform(n, 4, low=0.5, high=2, dtype=np.float64), uniform(f, low=0.1, high=9, dtype=np.float64)],
    small=(3, 41), large=(61, 1009), tolerance=1e-13, x64=True,
)
def reflection_coefficient(parts: Array, frequencies: Array) -> Array:
    """Electronics: the complex reflection from a resonant load at each frequency."""
    series, inductance, capacitance, leak = parts.T[..., None]
    impedance = series + 1j * frequencies * inductance + 1 / (1j * frequencies * capacitance + 1 / leak)
    return (impedance - 1) / (impedance + 1)


@sized(
    lambda n: [uniform(n, 2, low=-1.5, high=1.5, dtype=np.float64) for _ in range(2)],
    small=(13,), large=(70_001,), tolerance=1e-10, x64=True
)
def distance_and_bearing(start: Array, end: Array) -> Arrays:
    """Geodesy: the great-circle distance and the initial bearing between latitudes and longitudes."""
    (a, b), (rise, turn) = (start[:, 0], end[:, 0]), (end - start).T
    chord = jnp.sin(rise / 2) ** 2 + jnp.cos(a) * jnp.cos(b) * jnp.sin(turn / 2) ** 2
    north = jnp.cos(a) * jnp.sin(b) - jnp.sin(a) * jnp.cos(b) * jnp.cos(turn)
    return 2 * jnp.arcsin(jnp.sqrt(chord)), jnp.arctan2(jnp.sin(turn) * jnp.cos(b), north)


@sized(lambda h, w: [pixels(h, w, 3), pixels(h, w, 3), pixels(h, w, 1)], small=(7, 11), large=(541, 719), tolerance=EXACT)
def alpha_composite(front: Array, back: Array, alpha: Array) -> Array:
    """Graphics: blend two eight-bit images in sixteen bits."""
    cover = alpha.astype(jnp.uint16)
    return ((front * cover + back * (255 - cover) + 127) // 255).astype(jnp.uint8)


@sized(lambda n: [integers(n, high=2**31)], small=(37,), large=(400_009,), tolerance=EXACT)
def civil_date(seconds: Array) -> Arrays:
    """Databases: the year, month and day of a Unix time."""
    era, days = jnp.divmod(seconds // 86_400 + 719_468, 146_097)
    year = (days - days // 1460 + days // 36_524 - days // 146_096) // 365
    day = days - (365 * year + year // 4 - year // 100)
    month = (5 * day + 2) // 153
    return year + 400 * era + (month >= 10), (month + 2) % 12 + 1, day - (153 * month + 2) // 5 + 1


@sized(lambda c, n: [integers(c, n, low=-32_767, high=32_768, dtype=np.int16)], small=(2, 53), large=(6, 96_001), tolerance=1e-5)
def mu_law(samples: Array) -> Array:
    """Audio: compress sixteen-bit samples on a logarithmic scale."""
    x = samples / 32_768
    return jnp.sign(x) * jnp.log1p(255 * jnp.abs(x)) / np.log(256)
