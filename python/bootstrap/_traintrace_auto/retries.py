"""How long to wait before trying a server again."""

import os

MAX_RETRY_AFTER_SECONDS = 300.0


def pause(failures: int, first: float, longest: float, retry_after: float) -> float:
    """Doubles from `first` up to `longest`, unless the server has asked for more."""
    backoff = min(first * 2.0 ** min(failures - 1, 16), longest)
    return max(backoff, min(retry_after, MAX_RETRY_AFTER_SECONDS))


def jitter() -> float:
    """A factor that adds up to a quarter, so that a job's processes do not come back together."""
    return 1 + os.urandom(1)[0] / 255 / 4  # not `random`, whose sequence belongs to the training
