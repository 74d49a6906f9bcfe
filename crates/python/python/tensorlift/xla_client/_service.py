"""The one client of the process: its replicas and their feeds."""

from typing import Any

from .._native import XlaService
from ..exceptions import FailedPrecondition
from ._shapes import HostValue, Shape, describe, require_numpy_array_layout

_service = XlaService(1)
_is_in_use = False


def service() -> XlaService:
    """The client, whose replica count is fixed from now on."""
    global _is_in_use
    _is_in_use = True
    return _service


def initialize_replica_count(replica_count: int) -> None:
    """Sets how many copies of a computation `Execute` runs at once. Call it before any builder, buffer or transfer."""
    global _service
    replacement = XlaService(replica_count)
    if _is_in_use:
        raise FailedPrecondition(
            f"the replica count cannot be set to {replica_count}: a builder, buffer or transfer has fixed it at {_service.replicas}"
        )
    _service = replacement


def get_replica_count() -> int:
    """How many copies of a computation `Execute` runs at once: 1, unless `initialize_replica_count` said otherwise."""
    return _service.replicas


def transfer_to_infeed(value: HostValue, replica_number: int | None = None) -> None:
    """Queues a copy of the value for the `Infeed` ops of a replica, by default the first. Waits if the queue is full."""
    service().infeed(require_numpy_array_layout(value), 0 if replica_number is None else replica_number)


def transfer_from_outfeed(shape: Shape, replica_number: int | None = None) -> Any:
    """Waits for the next value from the `Outfeed` ops of a replica, by default the first. It must have this shape."""
    return service().outfeed(describe(shape), 0 if replica_number is None else replica_number)
