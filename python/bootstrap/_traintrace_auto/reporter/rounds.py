"""What a pod that restarts in place does next. It does no I/O."""

from __future__ import annotations

import enum
from typing import NamedTuple

# With no word from the operator for this long, the program starts, or the container exits.
START_ANYWAY_SECONDS = 10.0
EXIT_ANYWAY_SECONDS = 30.0
# An operator that answers, and has ordered nothing in this long, is not going to.
MAX_HOLD_SECONDS = 600.0

WAITING, RUNNING, FAILED = "waiting", "running", "failed"


class Order(NamedTuple):
    round: int
    start: bool

    @classmethod
    def of(cls, value: object) -> Order | None:
        if isinstance(value, dict) and type(value.get("round")) is int and value["round"] >= 0:
            return cls(value["round"], value.get("start") is True)
        return None


class Situation(NamedTuple):
    state: str
    round: int | None
    seconds: float  # in this state
    order: Order | None  # in the latest reply
    silence: float | None  # since that reply, if there has been one


class Action(enum.Enum):
    NONE = enum.auto()
    ADOPT = enum.auto()  # the order's round, with no other change
    START = enum.auto()
    STOP = enum.auto()
    EXIT = enum.auto()


def decide(now: Situation) -> Action:
    order = now.order
    if order and (now.round is None or order.round > now.round):
        # A program that started with no order is of the current round, unless that is yet to start.
        is_current = now.round is None and (order.start or order.round == 0)
        return Action.ADOPT if now.state == WAITING or is_current else Action.STOP
    has_no_orders = now.silence is not None and order is None
    silence = now.seconds if now.silence is None else min(now.silence, now.seconds)
    if now.state == WAITING:
        is_ordered = order is not None and order.start and order.round == now.round
        if is_ordered or has_no_orders or silence >= START_ANYWAY_SECONDS:
            return Action.START
    elif order == Order(now.round or -1, start=False) and silence < now.seconds:
        # It went ahead while the operator was away, and the round has yet to start.
        return Action.STOP
    elif now.state == FAILED:
        has_waited = silence >= EXIT_ANYWAY_SECONDS or now.seconds >= MAX_HOLD_SECONDS
        if has_no_orders or has_waited:
            return Action.EXIT
    return Action.NONE
