"""One exception class for each status of the library."""

from typing import ClassVar


class Error(RuntimeError):
    """The base of tensorlift's exceptions. `status` is the number that the C library gives the same failure."""

    status: ClassVar[int]


class Cancelled(Error):
    """The call's context was cancelled."""

    status = 1


class Unknown(Error):
    """A host function failed. What it raised is the `__cause__`."""

    status = 2


class InvalidArgument(Error):
    """A program, an argument, a file or an option is wrong."""

    status = 3


class DeadlineExceeded(Error):
    """The time that the call was given has passed."""

    status = 4


class NotFound(Error):
    """Nothing has this name."""

    status = 5


class AlreadyExists(Error):
    """Something has this name already."""

    status = 6


class PermissionDenied(Error):
    """Reserved."""

    status = 7


class ResourceExhausted(Error):
    """A size is past a limit, or memory ran out."""

    status = 8


class FailedPrecondition(Error):
    """A context or a feed is closed."""

    status = 9


class Aborted(Error):
    """A check in the program did not hold, or replicas fell out of step."""

    status = 10


class OutOfRange(Error):
    """Reserved."""

    status = 11


class Unimplemented(Error):
    """The program uses an op or a type that tensorlift does not have."""

    status = 12


class Internal(Error):
    """A bug in tensorlift."""

    status = 13


class Unavailable(Error):
    """A device is stopped, or its queue is full."""

    status = 14


class DataLoss(Error):
    """Reserved."""

    status = 15


class Unauthenticated(Error):
    """Reserved."""

    status = 16


BY_STATUS: dict[int, type[Error]] = {exception.status: exception for exception in Error.__subclasses__()}
