"""Tiny programs, called alone and under `vmap`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from workload import Arrays, booleans, gain, integers, normal, single_and_batched, uniform


@single_and_batched(normal(7), uniform(7, 3, low=0.1, high=1.0), batch=2003, batched_family="dense", tolerance=1e-5)
def robot_arm(angles: Array, links: Array) -> Array:
    """Robotics: the pose of a seven-joint arm's hand, as a chain of 4x4 Denavit-Hartenberg transforms."""
    pose = jnp.eye(4)
    for angle, (length, offset, twist) in zip(angles, links):
        c, s, ct, st = jnp.cos(angle), jnp.sin(angle), jnp.cos(twist), jnp.sin(twist)
        rows = [[c, -s * ct, s * st, length * c], [s, c * ct, -c * st, length * s], [0, st, ct, offset], [0, 0, 0, 1]]
        pose = pose @ jnp.array(rows)
    return pose


@single_and_batched(
    uniform(4, low=0.2, high=1.0), integers(high=2), batch=30011, batched_family="elementwise", tolerance=5e-6
)
def cartpole_step(state: Array, action: Array) -> Arrays:
    """Reinforcement learning: one step of the cart and pole, with a reset when the pole has fallen."""
    _, speed, angle, spin = state
    push = (jnp.where(action == 1, 10.0, -10.0) + 0.05 * spin**2 * jnp.sin(angle)) / 1.1
    turn = (9.8 * jnp.sin(angle) - jnp.cos(angle) * push) / (0.5 * (4 / 3 - 0.1 * jnp.cos(angle) ** 2 / 1.1))
    moved = state + 0.02 * jnp.array([speed, push - 0.05 * turn * jnp.cos(angle) / 1.1, spin, turn])
    done = jnp.abs(angle) > 0.875
    return jnp.where(done, 0, moved), done


@single_and_batched(
    gain(3), gain(3), gain(3), uniform(3, low=0.2, high=0.9), uniform(low=0.6, high=0.9),
    batch=20011, batched_family="elementwise", tolerance=2e-5,
)
def microfacet_shading(surface: Array, view: Array, light: Array, albedo: Array, roughness: Array) -> Array:
    """Graphics: the colour of one point under GGX reflection."""
    n, v, ray = (x / jnp.linalg.norm(x) for x in (surface, view, light))
    half = (v + ray) / jnp.linalg.norm(v + ray)
    nv, nl, a2, k = jnp.maximum(n @ v, 0), jnp.maximum(n @ ray, 0), roughness**4, (roughness + 1) ** 2 / 8
    facets = a2 / (jnp.pi * ((n @ half) ** 2 * (a2 - 1) + 1) ** 2)
    fresnel = 0.04 + 0.96 * (1 - v @ half) ** 5
    specular = facets * fresnel / (4 * (nv * (1 - k) + k) * (nl * (1 - k) + k))
    return ((1 - fresnel) * albedo / jnp.pi + specular) * nl


@single_and_batched(
    uniform(3, low=0.01, high=0.03, dtype=np.float64), uniform(low=1, high=6, dtype=np.float64),
    batch=4001, batched_family="reductions", tolerance=1e-13, x64=True,
)
def bond_risk(curve: Array, coupon: Array) -> Arrays:
    """Finance: a bond's price on a Nelson-Siegel curve, and its sensitivity to the curve."""
    years = jnp.arange(1, 24) / 2
    flows = jnp.full(23, coupon / 2).at[-1].add(100)

    def price(beta: Array) -> Array:
        decay = jnp.exp(-years / 2)
        slope = (1 - decay) / (years / 2)
        return flows @ jnp.exp(-years * (beta[0] + beta[1] * slope + beta[2] * (slope - decay)))

    return jax.value_and_grad(price)(curve)


@single_and_batched(
    uniform(low=0.05, high=0.5, dtype=np.float64), uniform(4, low=0.3, high=1.4, dtype=np.float64),
    batch=5003, batched_family="elementwise", tolerance=1e-13, x64=True,
)
def orbit_position(eccentricity: Array, angles: Array) -> Array:
    """Astrodynamics: Kepler's equation by four Newton steps, then a rotation into the reference frame."""
    mean, node, tilt, periapsis = angles
    anomaly = mean
    for _ in range(4):
        anomaly -= (anomaly - eccentricity * jnp.sin(anomaly) - mean) / (1 - eccentricity * jnp.cos(anomaly))
    x, y = jnp.cos(anomaly) - eccentricity, jnp.sqrt(1 - eccentricity**2) * jnp.sin(anomaly)
    x, y = x * jnp.cos(periapsis) - y * jnp.sin(periapsis), x * jnp.sin(periapsis) + y * jnp.cos(periapsis)
    y, z = y * jnp.cos(tilt), y * jnp.sin(tilt)
    return jnp.array([x * jnp.cos(node) - y * jnp.sin(node), x * jnp.sin(node) + y * jnp.cos(node), z])


@single_and_batched(gain(3), gain(3), uniform(3, low=5, high=9), batch=10_007, batched_family="elementwise", tolerance=2e-5)
def reprojection_jacobian(rotation: Array, point: Array, shift: Array) -> Arrays:
    """Photogrammetry: a point's pixel in a distorting camera, and its derivative by the rotation."""

    def project(rotation: Array) -> Array:
        angle = jnp.linalg.norm(rotation)
        axis = rotation / angle
        p = point * jnp.cos(angle) + jnp.cross(axis, point) * jnp.sin(angle) + axis * (axis @ point) * (1 - jnp.cos(angle))
        uv = (p + shift)[:2] / (p + shift)[2]
        return 500 * uv * (1 + 0.05 * uv @ uv)

    return project(rotation), jax.jacfwd(project)(rotation)


@single_and_batched(normal(5, 3, 4), gain(5), gain(3), batch=12_007, batched_family="dense", tolerance=3e-5)
def skinned_vertex(bones: Array, influence: Array, vertex: Array) -> Array:
    """Animation: a vertex moved by a blend of five bones."""
    return vertex + jnp.einsum("b,bij->ij", influence / influence.sum(), bones) @ jnp.append(vertex, 1)


@single_and_batched(normal(19), booleans(19, density=0.7), batch=9001, batched_family="reductions", tolerance=1e-5)
def masked_policy(logits: Array, legal: Array) -> Arrays:
    """Games: move probabilities over the legal moves, and their entropy; passing is always legal."""
    logs = jax.nn.log_softmax(jnp.where(legal.at[0].set(True), logits, -1e9))
    return jnp.exp(logs), -jnp.sum(jnp.exp(logs) * logs)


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
