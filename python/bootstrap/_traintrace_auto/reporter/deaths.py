"""Which of a container's processes died of what, and which only followed. It does no I/O."""

from __future__ import annotations

import signal
from typing import Any, Dict, Mapping, NamedTuple, Sequence

from ..ranks import frames
from .notes import STOP_SIGNALS, Fate, Note

Report = Dict[str, Any]  # the operator's `RankReport`

# What a process does within this long of being told to stop is its answer to that.
STOPPING_SECONDS = 60.0
# A wrapper that passes on its child's failure does so within this long.
RELAY_SECONDS = 10.0

_STOPS = {each.name for each in STOP_SIGNALS}
_FAULTS = {
    "Segmentation fault": "SIGSEGV",
    "Bus error": "SIGBUS",
    "Aborted": "SIGABRT",
    "Illegal instruction": "SIGILL",
    "Floating": "SIGFPE",
}


class Evidence(NamedTuple):
    fates: Mapping[int, Fate]
    reports: Mapping[int, Report]  # of those that are ranks
    roots: Mapping[int, frames.Roots]
    oom_kills: int = 0  # before any of them began


class Death(NamedTuple):
    at: float
    fields: dict[str, Any]  # those of the operator's `Death`, but for `time`
    stack: Sequence[frames.Frame] = ()
    relays: Note | None = None  # it says only that a child has failed

    @property
    def is_stop(self) -> bool:
        return self.fields.get("signal") in _STOPS and not self.fields.get("outOfMemory")


def deaths(evidence: Evidence, programs: Sequence[int] = ()) -> list[Death]:
    """The likeliest cause first. `programs` are the keepers' children that have failed."""
    found = {pid: _death(pid, evidence) for pid in {*evidence.reports, *programs}}
    died = {pid: death for pid, death in found.items() if death}
    of_ranks = [death for pid, death in died.items() if pid in evidence.reports]
    causes = []
    for pid, death in died.items():
        if _is_swept_up(pid, died, evidence):
            continue
        if pid in evidence.reports or death.relays is None:
            causes.append(death)
        elif not of_ranks:
            causes.append(_follow(pid, death, evidence))
    # A program that has an error of its own, long after a rank died, had survived that death.
    own = [died[pid].at for pid in programs if pid in died and died[pid].relays is None]
    since = min(own) - STOPPING_SECONDS if own else float("-inf")
    causes = [death for death in causes if death.at >= since]
    return _merge(sorted(causes, key=lambda death: (bool(death.fields.get("lostPeer")), death.at)))


def _death(pid: int, evidence: Evidence) -> Death | None:
    fate = evidence.fates.get(pid, Fate(pid))
    death = _own_end(fate, evidence)
    if death is None or _was_stopped(fate, death):
        return None
    report = evidence.reports.get(pid, {})
    has_stepped = "firstStepAgeSeconds" in report
    who = {key: report.get(key) for key in ("rank", "worldSize", "span")}
    where = {"location": frames.own_location(death.stack), "step": report.get("step")}
    fields = {**who, **death.fields, **where, **({} if has_stepped else {"step": None})}
    given = {k: v for k, v in fields.items() if v is not None and v is not False and v != ""}
    return death._replace(fields=given)


def _own_end(fate: Fate, evidence: Evidence) -> Death | None:
    status = fate.ended["status"] if fate.ended else None
    if status == 0:
        return None
    note = fate.raised
    if note is None and fate.exited and fate.ended:
        # It may have been stopped on its way out. Or it caught its SystemExit, and went on.
        is_last_act = fate.stopped and fate.stopped["at"] - fate.exited["at"] < RELAY_SECONDS
        note = fate.exited if status == fate.exited["code"] or is_last_act else None
    if note:
        return _of_note(note, evidence)
    if status is not None and status > 0:
        return Death(_ended_at(fate), {"code": status}, relays={"status": status})
    name = _fault(fate.dump) if status is None else signal_name(-status)
    if name is None:
        return None
    oom = name == "SIGKILL" and (fate.ended or {}).get("oomKills", 0) > evidence.oom_kills
    return Death(_ended_at(fate), {"signal": name, "outOfMemory": oom}, _crashed(fate, evidence))


def _of_note(note: Note, evidence: Evidence) -> Death:
    fields = {key: note.get(key) for key in ("exception", "message", "lostPeer", "inLoader")}
    stack, relays = note.get("frames", []), note.get("relays")
    if note.get("signal"):
        oom = note["signal"] == "SIGKILL" and note["oomKills"] > evidence.oom_kills
        fields.update(exception=None, signal=note["signal"], outOfMemory=oom)
        stack = _crashed(evidence.fates.get(note["loader"], Fate(0)), evidence)
    elif not note.get("exception"):
        fields["code"] = note["code"]
        relays = None if note["message"] else {"status": note["code"]}
    return Death(note["at"], fields, stack, relays)


def _was_stopped(fate: Fate, death: Death) -> bool:
    if fate.stopped is None or death.fields.get("outOfMemory"):
        return False
    # A crash that is still dumping its core looks alive, and so is told to stop.
    if death.fields.get("signal") and not death.is_stop and not death.fields.get("inLoader"):
        return False
    return bool(0 <= death.at - fate.stopped["at"] < STOPPING_SECONDS)


def _is_swept_up(pid: int, died: Mapping[int, Death], evidence: Evidence) -> bool:
    """mpirun leaves no note when it stops a rank. It does so only once another has failed."""
    death, ended = died[pid], evidence.fates.get(pid, Fate(pid)).ended
    if not death.is_stop or not (ended is None or ended["kept"]) or death.fields.get("inLoader"):
        return False
    for other, theirs in died.items():
        failed_at = _ended_at(evidence.fates[other]) if theirs.fields.get("lostPeer") else theirs.at
        if other != pid and failed_at < death.at:
            return True
    return False


def _follow(pid: int, death: Death, evidence: Evidence) -> Death:
    """From a launcher or a wrapper to the child that it speaks of, which was not yet a rank."""
    relays = death.relays or {}
    children = [it for it in evidence.fates.values() if it.born and it.born["parent"] == pid]
    for child in sorted(children, key=_ended_at, reverse=True):
        is_recent = 0 <= death.at - _ended_at(child) < RELAY_SECONDS
        has_status = child.ended and child.ended["status"] == relays.get("status")
        is_meant = child.pid == relays["pid"] if "pid" in relays else is_recent and has_status
        if is_meant and (theirs := _death(child.pid, evidence)):
            return theirs if theirs.relays is None else _follow(child.pid, theirs, evidence)
    if "rank" in relays:  # torchrun's worker was not watched
        status = relays["status"]
        how = {"signal": signal_name(-status)} if status < 0 else {"code": status}
        return Death(death.at, {"rank": relays["rank"], **how})
    return death


def _merge(ordered: list[Death]) -> list[Death]:
    merged: dict[tuple[Any, ...], Death] = {}
    for death in ordered:
        keys = ("exception", "signal", "code", "location", "inLoader", "lostPeer", "outOfMemory")
        way = ("rank" in death.fields, *map(death.fields.get, keys))
        earliest = merged.setdefault(way, death)
        if earliest is not death and "rank" in death.fields:
            earliest.fields["others"] = earliest.fields.get("others", 0) + 1
    return list(merged.values())


def _ended_at(fate: Fate) -> float:
    """One whose end nobody saw comes last."""
    return float(fate.ended["at"]) if fate.ended else float("inf")


def _fault(dump: str) -> str | None:
    return next((n for text, n in _FAULTS.items() if f"Fatal Python error: {text}" in dump), None)


def _crashed(fate: Fate, evidence: Evidence) -> list[frames.Frame]:
    roots = evidence.roots.get(fate.pid) or evidence.roots.get((fate.born or {}).get("parent", 0))
    return frames.describe(frames.of_dump(fate.dump), roots)


def signal_name(number: int) -> str:
    return next((it.name for it in signal.Signals if it == number), f"signal {number}")
