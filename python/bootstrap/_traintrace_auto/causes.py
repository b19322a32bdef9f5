"""What an exception came from: the exceptions before it, or another process's fault."""

from __future__ import annotations

import re
import traceback

from .text import message_of

# A message is cut to this before patterns are tried on it.
MAX_READ = 64 << 10
# How PyTorch passes on the exception of a worker or a thread.
CAUGHT = r"Caught (\w+) (in DataLoader worker process|in pin memory thread|in replica)"
# What a collective library says when the fault is another process's.
_LIBRARY = r"(?i)gloo|nccl|c10d|tcpstore|coordination.service"
_PEER_GONE = (
    r"(?i)(closed|reset) by (remote )?peer|broken pipe|timed? ?out|connection refused|read error"
    r"|connection (was likely )?closed|socket closed|failed to (recv|send)|remote process exited"
    r"|ncclRemoteError|communicator was aborted|failed to pass monitoredBarrier"
    r"|another task died|stopped sending heartbeats"
)
_ONLY_OF_PEERS = "RendezvousConnectionError RendezvousTimeoutError RendezvousClosedError".split()


def chain(error: BaseException | None) -> list[BaseException]:
    errors: list[BaseException] = []
    while error is not None and len(errors) < 8:
        errors.append(error)
        error = error.__context__ if error.__cause__ is None else error.__cause__
    return errors


def is_lost_peer(error: BaseException) -> bool:
    return any(map(_says_peer_is_gone, chain(error)))


def _says_peer_is_gone(error: BaseException) -> bool:
    """A download that is reset says the same words, so they must come from a collective."""
    name, text = type(error).__name__, message_of(error)[:MAX_READ]
    if name in _ONLY_OF_PEERS:
        return True
    if not isinstance(error, RuntimeError) or re.match(CAUGHT, text):
        return False
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_collective = name.startswith("Dist") or "torch/distributed/" in "".join(files[-1:])
    return bool((is_collective or re.search(_LIBRARY, text)) and re.search(_PEER_GONE, text))
