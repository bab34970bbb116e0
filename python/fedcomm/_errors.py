"""An exception for each status that a program can act on."""

from __future__ import annotations

from ._library import library


class Error(RuntimeError):
    """Any failure of fedcomm's. The message names the cause."""


class InvalidError(Error, ValueError):
    """A bad argument. The call was never made."""


class ConfigError(Error):
    """The overlay, the key file or a setting."""


class DeadlineError(Error):
    """A deadline or a time-out passed, here or at a peer."""


class CancelledError(Error):
    """The call was cancelled, here or at a peer."""


class PeerLostError(Error):
    """A peer died, went silent or left."""


class MismatchError(Error):
    """Peers disagree on the call, the model, the overlay or the version."""


class SecurityError(Error):
    """A wrong key, or data that was changed on its way."""


class NoQuorumError(Error):
    """This worker cannot reach a majority of an elastic group's voters."""


class DroppedError(Error):
    """An elastic group went on without this worker."""


class NotFiniteError(Error):
    """Some worker's tensors have a NaN or an infinity."""


class TooFewError(Error):
    """Too few workers count in a round, or none has any weight."""


_BY_STATUS: dict[int, type[Error]] = {
    2: InvalidError,
    3: ConfigError,
    6: DeadlineError,
    7: CancelledError,
    8: PeerLostError,
    9: MismatchError,
    10: SecurityError,
    12: NoQuorumError,
    13: DroppedError,
    14: NotFiniteError,
    15: TooFewError,
}


# Tracebacks and pickles name a class by its module, and this one is private.
for _kind in (Error, *_BY_STATUS.values()):
    _kind.__module__ = "fedcomm"


def check(status: int) -> None:
    """On the thread that got the status."""
    if status:
        raise _BY_STATUS.get(status, Error)(library.fedcomm_last_error().decode(errors="replace"))
