"""What a reporter posts, what it does with the reply, and what it does without one."""

import socket

import pytest

from container import Container, Operator
from harness.process import free_port
from harness.wait import until

RANK = {"RANK": 3, "LOCAL_RANK": 1, "WORLD_SIZE": 4}
WAITS = """\
import sys
def load():
    sys.stdin.read()
load()
print("trained")
"""


@pytest.fixture
def start(container, operator):
    container.write("train.py", WAITS)
    return lambda **env: container.start("python", "train.py", **RANK | operator.env | env)


def test_they_say_who_sends_them_in_order_over_one_connection(start, operator):
    program = start()
    last = operator.next(lambda it: it["sequence"] > 2 and it["ranks"])
    assert (last["version"], last["pod"], last["container"]) == (1, "uid", "node")
    [rank] = last["ranks"]
    assert (rank["rank"], rank["worldSize"], rank["phase"]) == (3, 4, "starting")
    assert not last["detailed"] and "stack" not in rank and "program" not in last
    operator.token.write_text("second\n")
    until(lambda: operator.tokens[-1] == "Bearer second", "the new token")
    assert program.finish().stderr == "" and operator.tokens[0] == "Bearer first"
    order = [(it["started"], it["sequence"]) for it in operator.heartbeats]
    assert order == [(last["started"], n + 1) for n in range(len(order))]
    assert len(operator.peers) == 1


def test_the_reply_sets_the_interval(machine, bare_python, start, operator, tmp_path):
    """One reporter is told to wait, for as long as it takes another to send ten."""
    operator.reply = {"intervalSeconds": 300}
    start()
    operator.next()
    with Operator(tmp_path / "eager") as eager:
        other = Container(machine(bare_python))
        other.write("train.py", WAITS)
        other.start("python", "train.py", **eager.env)
        eager.next(lambda it: it["sequence"] > 10)
    assert len(operator.heartbeats) == 1


@pytest.mark.parametrize("asks", [{"detail": True}, {"request": "now"}], ids=["detail", "request"])
def test_stacks_come_at_once_when_asked_for(start, operator, asks):
    start()
    operator.next(lambda it: it["ranks"])
    operator.reply = {"intervalSeconds": 300, **asks}
    beat = operator.next(lambda it: it["detailed"])
    assert beat.get("request") == asks.get("request")
    frames = [(it["file"], it["line"], it["function"]) for it in beat["ranks"][0]["stack"]]
    assert frames == [("train.py", 3, "load"), ("train.py", 4, "<module>")]


def test_stacks_stop_when_no_longer_asked_for(start, operator):
    operator.reply = {"intervalSeconds": 0.2, "detail": True, "request": "now"}
    start()
    operator.next(lambda it: it["detailed"])
    operator.reply = {"intervalSeconds": 0.2}
    beat = operator.next(lambda it: not it["detailed"])
    assert "request" not in beat and "stack" not in beat["ranks"][0]


@pytest.mark.parametrize(
    ("status", "reply"),
    [(503, {}), (200, []), (200, {"intervalSeconds": -1, "request": 7, "order": "go"})],
)
def test_they_go_on_after_a_refusal_or_a_bad_reply(start, operator, status, reply):
    good, operator.status, operator.reply = operator.reply, status, reply
    program = start()
    operator.next()
    operator.status, operator.reply = 200, good
    assert not operator.next(lambda it: it["sequence"] > 3)["detailed"]
    assert program.finish().stderr == ""


def test_an_operator_that_never_answers_holds_nothing_up(container, start):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(60)
        container.write("train.py", WAITS + "1 / 0")
        program = start(TRAINTRACE_HEARTBEAT_URL=f"https://127.0.0.1:{mute.getsockname()[1]}")
        with mute.accept()[0]:
            program.finish(1)
    assert (program.stdout, program.warnings) == ("trained\n", [])
    assert container.deaths("rank", "exception") == [(3, "ZeroDivisionError")]


def test_a_server_of_another_authority_never_sees_the_token(start, operator, tmp_path):
    with Operator(tmp_path / "other") as other:
        program = start(TRAINTRACE_HEARTBEAT_URL=other.env["TRAINTRACE_HEARTBEAT_URL"])
        until(lambda: len(other.peers) > 1, "a second try")
    assert other.tokens == [] and program.finish().stdout == "trained\n"


def test_proxy_settings_are_the_programs_and_not_ours(start, operator):
    proxy = f"http://127.0.0.1:{free_port()}"
    start(HTTPS_PROXY=proxy, https_proxy=proxy)
    assert operator.next()["pod"] == "uid"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("URL", "http://127.0.0.1:1", "must be an https URL"), ("CA", "junk", "SSLError")],
)
def test_a_bad_setting_is_one_line_in_the_log(start, name, value, cause):
    program = start(**{f"TRAINTRACE_HEARTBEAT_{name}": value})
    program.wait_for_warning()
    [warning] = program.finish().warnings
    assert cause in warning and program.stdout == "trained\n"


def test_of_several_keepers_one_reports_for_all_and_another_takes_over(container, operator):
    source = (
        "import os, time\nwhile not os.path.exists('end' + os.environ['RANK']): time.sleep(.05)"
    )
    container.write("train.py", source)
    script = "for n in 0 1 2; do RANK=$n LOCAL_RANK=$n python train.py & read; done; wait"
    shell = container.shell(script, **operator.env)

    def running(heartbeat):
        return [it["rank"] for it in heartbeat["ranks"] if it["state"] != "exited"]

    first = operator.next(lambda it: running(it) == [0])
    shell.process.stdin.close()
    operator.next(lambda it: running(it) == [0, 1, 2])
    assert {it["started"] for it in operator.heartbeats} == {first["started"]}
    container.write("end0", "")
    assert running(operator.next(lambda it: it["started"] > first["started"])) == [1, 2]
