"""PyTorch's flight recorders: gloo's, NCCL's, and in later releases one for each backend."""

from __future__ import annotations

import json
import os
import re
import time
from functools import partial
from typing import Any, Callable

from ..patches import PATCHES
from . import collectives
from .collectives import Entry, Membership

_SIZES = ("TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE")
_DEFAULT_SIZE, _DEFAULT_SINCE = "2000", (2, 13)

Dump = Callable[[bool, bool], bytes]  # with entries? only the active ones?


class Recorder:
    def __init__(self) -> None:
        self._torch: Any = None
        self._since_ns = 0
        self._broken: set[str] = set()
        self._polled: list[bytes] = []
        self._read_at: list[list[bytes]] = []  # the statuses at the last two readings of entries
        self._groups: tuple[list[dict[str, Any]], bool] = [], False

    def prepare(self, torch: Any) -> None:
        """Before a world is made. Its groups take the names of any earlier world's."""
        if not torch.distributed.is_initialized():
            self._torch, self._since_ns, self._read_at = torch, time.time_ns(), []
        version = tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
        if version < _DEFAULT_SINCE and not any(name in os.environ for name in _SIZES):
            native = torch._C._distributed_c10d
            if hasattr(native, "_dump_fr_trace_json"):
                os.environ[_SIZES[0]] = _DEFAULT_SIZE
            elif hasattr(native, "_dump_nccl_trace_json"):
                os.environ[_SIZES[1]] = _DEFAULT_SIZE

    def has_moved(self) -> bool:
        """Whether a collective was issued or completed since the last call. This is cheap."""
        before, self._polled = self._polled, self._dump(entries=False)
        return self._polled != before

    def groups(self) -> tuple[list[dict[str, Any]], bool]:
        """The operator's `Group`s, and whether a send or a receive is under way.

        Reading the entries holds the GIL for tens of milliseconds, so it is not repeated while
        nothing moves. It is done twice, because an entry is retired after its status changes.
        """
        status = self._dump(entries=False)
        if status and self._read_at != [status, status]:
            self._use_the_programs_device()
            dumps = map(json.loads, self._dump(entries=True))
            entries: list[Entry] = [entry for dump in dumps for entry in dump.get("entries", ())]
            entries = [entry for entry in entries if entry["time_created_ns"] >= self._since_ns]
            groups = collectives.groups(self._memberships(), entries)
            self._groups = groups, collectives.is_exchanging(entries)
            self._read_at = [*self._read_at[-1:], status]
        return self._groups if status else ([], False)

    def _dump(self, entries: bool) -> list[bytes]:
        dumps = []
        for name, dump in self._recorders().items():
            try:
                dumps.append(dump(entries, False))
            except Exception as error:
                self._broken.add(name)
                if name != "nccl2":  # which only some builds have
                    PATCHES.complain(f"the flight recorder of {name}", error)
        return dumps

    def _recorders(self) -> dict[str, Dump]:
        if self._torch is None or not self._torch.distributed.is_initialized():
            return {}
        native = self._torch._C._distributed_c10d
        generic: Any = getattr(native, "_dump_fr_trace_json", None)
        used = {backend for group in self._memberships() for backend in group.backends}
        found = {"gloo": generic}
        if "nccl" in used:
            found["nccl"] = getattr(native, "_dump_nccl_trace_json", None)
        if generic and "backend:" in (generic.__doc__ or ""):
            names = (name.replace("nccl", "nccl2") for name in sorted(used - {"gloo"}))
            found.update({name: partial(generic, backend=name) for name in names})
        return {name: dump for name, dump in found.items() if dump and name not in self._broken}

    def _memberships(self) -> list[Membership]:
        world = self._torch.distributed.distributed_c10d._world
        memberships = []
        for group, name in list(world.pg_names.items()):
            if ranks := world.pg_group_ranks.get(group):  # not yet, while it is being made
                devices = str(world.pg_backend_config.get(group, "")).replace("nccl2", "nccl")
                backends = sorted({each.rpartition(":")[2] for each in devices.split(",")})
                memberships.append(Membership(name, next(iter(ranks)), len(ranks), backends))
        return memberships

    def _use_the_programs_device(self) -> None:
        """NCCL's dump queries CUDA events, and a new thread would make a context on device 0."""
        torch = self._torch
        if torch.cuda.is_initialized():
            devices = filter(torch._C._cuda_hasPrimaryContext, range(torch.cuda.device_count()))
            if (device := next(devices, None)) is not None:
                torch.cuda.set_device(device)


RECORDER = Recorder()
