"""The reporter's pure parts, for the cases that would take a real process minutes to reach."""

import json
import re
import time

import pytest

from traintrace._traintrace_auto import retries
from traintrace._traintrace_auto.reporter import heartbeats, last_words, wire
from traintrace._traintrace_auto.reporter.deaths import Death, Evidence, deaths
from traintrace._traintrace_auto.reporter.notes import Fate
from traintrace._traintrace_auto.reporter.observer import Life, tries
from traintrace._traintrace_auto.reporter.rounds import Action, Order, Situation, decide
from wire_types import API, check


@pytest.mark.parametrize(
    ("state", "round", "seconds", "order", "silence", "action"),
    [
        # An operator that cannot be reached delays a start and an exit, and stops nothing.
        ("waiting", None, 9, None, None, "NONE"),
        ("waiting", None, 10, None, None, "START"),
        ("waiting", 2, 99, (2, False), 10, "START"),
        ("running", 2, 9999, (2, True), 9999, "NONE"),
        ("failed", 2, 29, (2, True), 9999, "NONE"),
        ("failed", 2, 30, (2, True), 30, "EXIT"),
        # One that answers is waited for, but it does not hold a failed pod for ever.
        ("waiting", 2, 9999, (2, False), 1, "NONE"),
        ("failed", 2, 599, (2, True), 1, "NONE"),
        ("failed", 2, 600, (2, True), 1, "EXIT"),
        ("waiting", None, 0, None, 0, "START"),
        ("failed", 2, 0, None, 0, "EXIT"),
        # A program that started without it is stopped only if its round has not begun.
        ("running", None, 5, (0, False), 0, "ADOPT"),
        ("running", None, 5, (3, True), 0, "ADOPT"),
        ("running", None, 5, (3, False), 0, "STOP"),
        ("running", 2, 5, (3, True), 0, "STOP"),
        ("running", 2, 5, (2, False), 0, "STOP"),
        ("running", 2, 5, (2, False), 15, "NONE"),
        ("running", 2, 5, (1, False), 0, "NONE"),
        ("waiting", 2, 5, (3, True), 0, "ADOPT"),
    ],
)
def test_what_a_pod_that_restarts_in_place_does(state, round, seconds, order, silence, action):
    now = Situation(state, round, seconds, order and Order(*order), silence)
    assert decide(now) is Action[action]


@pytest.mark.parametrize("order", [None, 1, {}, {"round": "1"}, {"round": -1}, {"round": True}])
def test_a_malformed_order_is_none(order):
    assert Order.of(order) is None


def test_pauses_are_bounded():
    asked = (2, 0.001, 1e9, 0, float("nan"), "2", None)
    assert [heartbeats.interval({"intervalSeconds": it}) for it in asked] == [2, 0.2, 300, *[5] * 4]
    pauses = [retries.pause(n, *heartbeats.BACKOFF_SECONDS, 0) for n in (1, 2, 3, 10**6)]
    assert pauses == [0.5, 1, 2, 15]
    urgent = [retries.pause(99, *heartbeats.URGENT_BACKOFF_SECONDS, wait) for wait in (0, 20, 1e9)]
    assert urgent == [2, 20, 300]


def operators_limit(name):
    source = (API.parent / "observed/report.rs").read_text()
    number, shift = re.search(rf"const {name}: usize = (\d+)(?: << (\d+))?;", source).groups("0")
    return int(number) << int(shift)


def test_a_death_has_the_same_time_whenever_it_is_told(monkeypatch):
    death = Death(time.monotonic(), {"rank": 1, "code": 3})
    in_a_heartbeat = wire.deaths([death])
    monkeypatch.setattr(time, "time", lambda clock=time.time: clock() + 0.001)
    assert wire.deaths([death]) == in_a_heartbeat


@pytest.mark.parametrize("name", ["{" * 9, "語" * 160], ids=["objects", "bytes"])
def test_the_largest_heartbeat_is_one_that_the_operator_takes(name):
    frame = {"file": name, "line": 1, "function": name, "own": False}
    own = {"file": "train.py", "line": 7, "function": "main", "own": True}
    groups = [{"name": str(n), "size": 2, "issued": 9} for n in range(200)]
    groups[-1]["pending"] = {"number": 9, "operation": "barrier"}
    rank = {"stack": [*[frame] * 47, own], "loaderStack": [frame] * 48, "groups": groups}
    rank["loss"] = float("nan")
    ranks = [{"rank": n, "state": "running" if n > 5 else "exited", **rank} for n in range(70)]

    body = wire.heartbeat({"ranks": ranks})
    assert len(body) <= operators_limit("MAX_BYTES")
    assert body.count(b"{") + body.count(b"[") <= operators_limit("MAX_OBJECTS")
    check(sent := json.loads(body), "Heartbeat")
    assert [it["rank"] for it in sent["ranks"]] == list(range(6, 6 + operators_limit("MAX_RANKS")))
    for it in sent["ranks"]:
        assert it["stack"][-1] == own and it["groups"][0] == groups[-1] and "loss" not in it


@pytest.mark.parametrize("room", [1500, 3000])
def test_last_words_keep_the_first_death_whatever_else_must_go(room):
    stack = [{"file": "f" * 160, "line": 1, "function": "g" * 160, "own": True}] * 48
    fields = {"exception": "ValueError", "message": "語" * 700, "location": "f" * 160}
    found = [Death(0, {"rank": n, **fields}, stack) for n in range(64)]
    text = last_words.compose(found, 2, {"rank": 0}, room)
    words = json.loads(text.splitlines()[0].removeprefix(last_words.PREFIX))
    assert len(text) <= room and words["restarts"] == 2
    assert (words["deaths"][0]["rank"], words["deaths"][0]["exception"]) == (0, "ValueError")


def raised(rank, at, lost_peer=False, line=7):
    frames = [{"file": "train.py", "line": line, "function": "main", "own": True}]
    note = {"at": at, "exception": "RuntimeError", "lostPeer": lost_peer, "frames": frames}
    return Fate(rank, raised=note, ended=ended(at + 1, 1))


def killed(rank, at, signal, stopped_at=None):
    return Fate(rank, stopped=stopped_at and {"at": stopped_at}, ended=ended(at, -signal))


def ended(at, status):
    return {"at": at, "status": status, "oomKills": 0, "kept": False}


@pytest.mark.parametrize(
    ("fates", "expected"),
    [
        ([raised(0, 1, lost_peer=True), killed(1, 5, 11)], [(1, 0), (0, 0)]),
        ([raised(0, 3), raised(1, 1), raised(2, 2)], [(1, 2)]),
        ([raised(0, 3, line=8), raised(1, 1)], [(1, 0), (0, 0)]),
        ([killed(0, 40, 9, stopped_at=10), raised(1, 9)], [(1, 0)]),
        ([killed(0, 999, 9, stopped_at=10)], [(0, 0)]),
        ([killed(0, 20, 11, stopped_at=10), raised(1, 9, lost_peer=True)], [(0, 0), (1, 0)]),
    ],
    ids=["victim", "alike", "unalike", "stopped", "outlived_a_stop", "dumping_core"],
)
def test_the_cause_comes_first(fates, expected):
    reports = {it.pid: {"rank": it.pid} for it in fates}
    found = deaths(Evidence({it.pid: it for it in fates}, reports, {}))
    assert [(it.fields["rank"], it.fields.get("others", 0)) for it in found] == expected


@pytest.mark.parametrize(
    ("lives", "expected"),
    [
        ([(0, "0", True), (1, "0", False)], [[0, 1]]),
        ([(0, "0", True), (1, "0", True), (0, "0", False)], [[0, 1], [2]]),
        ([(0, "0", True), (1, "1", False)], [[0], [1]]),
        ([(0, None, True), (1, None, False), (0, None, False)], [[0, 1, 2]]),
    ],
)
def test_a_try_begins_when_the_last_has_ended(lives, expected):
    assert tries(Life(pid, *life) for pid, life in enumerate(lives)) == expected
