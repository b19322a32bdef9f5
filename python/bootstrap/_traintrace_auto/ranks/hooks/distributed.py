"""Joining a process group, and waiting for its collectives.

Every collective that is called from Python waits in `Work.wait`. Hooking that, and not `all_reduce`
and its kin, also times a wait that is put off, and leaves alone the functions that torch.compile
and `batch_isend_irecv` know by identity.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from ...patches import PATCHES, Around
from .. import board
from ..member import MEMBER
from ..recorder import RECORDER
from .activities import joining, waiting

_ALIASES = ("torch.distributed", "torch.distributed.device_mesh")


def hook(torch: Any) -> None:
    if not torch.distributed.is_available():
        return
    PATCHES.wrap(torch.distributed.distributed_c10d, "init_process_group", _joining, _ALIASES)
    PATCHES.wrap(torch.distributed, "_broadcast_coalesced", waiting)  # DDP's buffers
    work = torch._C._distributed_c10d.Work
    native_wait = work.wait

    # For a subclass, pybind11 calls whichever `wait` is written in Python, unless it has just been
    # called by a function of that name. Without this one, it would call our wrapper for ever.
    @functools.wraps(native_wait)
    def wait(self: object, *args: object, **kwargs: object) -> object:
        return native_wait(self, *args, **kwargs)

    work.wait = PATCHES.uncompiled(wait)
    PATCHES.wrap(work, "wait", waiting)


def _joining(*args: Any, **kwargs: Any) -> Around:
    given = {**dict(zip(("world_size", "rank"), args[3:])), **kwargs}
    torch = sys.modules["torch"]
    RECORDER.prepare(torch)
    yield from joining(given.get("rank"), given.get("world_size"))
    MEMBER.join(board.IN_GROUP, torch.distributed.get_rank(), torch.distributed.get_world_size())
