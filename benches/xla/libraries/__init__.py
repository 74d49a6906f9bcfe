"""Programs as the users of JAX's libraries write them, for `jit.py`."""

from . import networks, samplers, solvers
from .program import PROGRAMS

__all__ = ["PROGRAMS", "networks", "samplers", "solvers"]
