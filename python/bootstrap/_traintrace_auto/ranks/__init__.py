"""What each rank counts, and how another process of its pod reads that.

    training thread     hooks ─▶ counters ─────────────────────────────┐
                                    │ events                           ▼
    a thread of ours             sampler ─▶ ledger, pace, recorder ─▶ board ─▶ Reader
                                                                  a mapped file    the reporter

The training thread only stores numbers. Everything that is worked out from them is worked out on
another thread, and whatever must survive a held GIL or a crash is on the board at once.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import frames, hooks
from .frames import own_location
from .member import MEMBER, Member
from .reader import Reader

if TYPE_CHECKING:
    from ..process import Process

__all__ = ["Member", "Reader", "current", "frames", "own_location", "watch"]


def watch(directory: str, process: Process) -> None:
    """Makes this process a rank: now if a launcher says that it is one, or else once it trains."""
    if MEMBER.directory is None:
        MEMBER.watch(str(directory), process.warn)
        hooks.install_all(process)


def current() -> Member | None:
    """This process, if it is a rank."""
    return MEMBER if MEMBER.is_rank else None
