"""Deaths and reports as the operator reads them, and within its limits."""

from __future__ import annotations

import functools
import json
import time
from math import isfinite
from typing import Any, Sequence

from ..text import shorten
from .deaths import Death

MAX_DEATHS = 8
MAX_RANKS = 64
MAX_HEARTBEAT_BYTES = 250 << 10
MAX_OBJECTS = 16_000
MAX_TRACEBACK_BYTES = 2 << 10

TRACEBACK = "Traceback (most recent call last):"


def encode(value: object) -> bytes:
    text = json.dumps(_plain(value), separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="replace")


def deaths(found: Sequence[Death]) -> list[dict[str, Any]]:
    return [{**death.fields, "time": _timestamp(death.at)} for death in found[:MAX_DEATHS]]


def traceback(death: Death, most_bytes: int = MAX_TRACEBACK_BYTES) -> str:
    """In Python's own form. Short of room, it gives up the outer frames of libraries first."""
    fields, stack = death.fields, list(death.stack)
    what = fields.get("exception") or fields.get("signal") or f"exit code {fields.get('code')}"
    last = ": ".join(filter(None, (what, shorten(fields.get("message", ""), 200))))
    while stack:
        lines = [f'  File "{it["file"]}", line {it["line"]}, in {it["function"]}' for it in stack]
        text = "\n".join([TRACEBACK, *(it.replace("\n", " ") for it in lines[::-1]), last, ""])
        if len(text.encode(errors="replace")) <= most_bytes:
            return text
        del stack[max(range(len(stack)), key=lambda at: (at > 0 and not stack[at]["own"], at))]
    return ""


def heartbeat(fields: dict[str, Any]) -> bytes:
    """Short of room, it gives up the outer frames of stacks, and then groups that are idle."""
    ranks = [dict(rank) for rank in fields["ranks"]]
    ranks = sorted(ranks, key=lambda rank: rank["state"] == "exited")[:MAX_RANKS]
    for most in (48, 24, 12, 6, 3, 1, 0):
        for rank in (rank for rank in ranks if "stack" in rank):
            rank["stack"] = _innermost(rank["stack"], most)
            rank["loaderStack"] = _innermost(rank["loaderStack"], most)
            rank["groups"] = sorted(rank["groups"], key=lambda it: not it.get("pending"))[
                : most * 2
            ]
        body = encode({**fields, "ranks": ranks})
        if len(body) <= MAX_HEARTBEAT_BYTES and body.count(b"{") + body.count(b"[") <= MAX_OBJECTS:
            break
    return body


def _innermost(stack: list[dict[str, Any]], most: int) -> list[dict[str, Any]]:
    """The user's own line is always among them."""
    own = [frame for frame in stack if frame.get("own")][:1]
    return stack[:most] if not own or own[0] in stack[:most] else stack[: max(most - 1, 0)] + own


def _plain(value: object) -> object:
    """JSON has no NaN, and one would cost the whole report."""
    if isinstance(value, dict):
        pairs = ((key, _plain(item)) for key, item in value.items())
        return {key: item for key, item in pairs if item is not None}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.9g}") if isfinite(value) else None
    return value


@functools.lru_cache
def _timestamp(at: float) -> str:
    """The operator takes a death that is told with another time for another death."""
    moment = time.time() - max(time.monotonic() - at, 0)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1e6):06}Z"
