"""Which interpreters the bootstrap joins to the trace, and that it leaves the image as it was."""

import os
import pkgutil

import pytest

from support import BOOTSTRAP, tree

CONTAINER = {"RANK": None, "LOCAL_RANK": None, "WORLD_SIZE": None}


def test_the_images_sitecustomize_runs_and_keeps_its_name(unedited, collector):
    theirs = unedited.write("image/sitecustomize.py", "print('theirs'); VALUE = 42")
    path = os.pathsep.join(map(str, [BOOTSTRAP, theirs.parent]))
    program = unedited.run("import sitecustomize; print(sitecustomize.VALUE)", PYTHONPATH=path)
    assert program.stdout == "theirs\n42\n"
    collector.one("rank.run")


def test_an_error_in_the_images_sitecustomize_is_reported_as_before(unedited, collector):
    theirs = unedited.write("image/sitecustomize.py", "import absent")
    before = unedited.run("pass", PYTHONPATH=theirs.parent)
    after = unedited.run("pass", PYTHONPATH=f"{BOOTSTRAP}{os.pathsep}{theirs.parent}")
    assert "absent" in before.stderr and after.stderr == before.stderr
    collector.one("rank.run")


def test_nothing_of_ours_comes_before_the_images_packages(unedited):
    source = "import importlib.util as u, sys; print(sys.path); assert not u.find_spec('grpc')"
    before = eval(unedited.run(source, PYTHONPATH=None).stdout)
    assert eval(unedited.run(source).stdout) == [*before, str(BOOTSTRAP)]


def test_the_mount_adds_no_name_that_a_program_might_import():
    names = [module.name for module in pkgutil.iter_modules([str(BOOTSTRAP)])]
    assert names == ["_traintrace_auto", "sitecustomize"]


def test_what_a_released_wheel_uses_of_the_mounted_copy_is_there(unedited, collector):
    program = unedited.run(
        """
        import sys, time
        process = sys.modules["_traintrace_auto"].PROCESS_V1
        process.say, process.times_its_own_steps = print, True
        process.warn("topic", "warned")
        process.on_join.append(print)
        process.enlist(lambda: None, at_once=True)
        process.watch()
        process.after_import("sys", lambda module: print(module.__name__))
        process.flushes += [lambda: print("flushed")]
        process.flush_soon()
        process.flush()
        rank = process.join()
        assert rank is process.rank and rank.epoch is None
        rank.measure("step", 0.0, 1.0)
        rank.record("epoch", time.time_ns(), {}, None)
        """
    )
    assert program.stdout == "traintrace: warned\nsys\n" + "flushed\n" * 3
    assert tree(collector) == [("rank 3", ["epoch", "rank.run", "rank.steps"])]


def test_the_programs_modules_may_have_the_names_of_standard_ones(unedited, collector):
    unedited.write("queue.py", "print('their queue')")
    unedited.write("email/__init__.py", "print('their email')")
    program = unedited.run("import queue, email")
    assert (program.stdout, program.stderr) == ("their queue\ntheir email\n", "")
    collector.one("rank.run")


def test_tools_launchers_and_probes_get_no_span(unedited, collector):
    python = unedited.python
    helper = unedited.write("helper.py", "pass")
    calls_helper = f"import subprocess, sys; subprocess.run([sys.executable, '{helper}'])"
    for command in (
        ["-c", "pass"],
        ["-B", "-m", "pip", "--version"],
        ["-mcompileall", "--help"],
        [unedited.write("pip3.8", calls_helper)],
        [unedited.write("torchrun", "pass")],
    ):
        assert unedited.spawn(python, *command, **CONTAINER).finish().warnings == []
    assert collector.requests == []


@pytest.mark.parametrize(
    ("command", "env", "name"),
    [
        (["train.py"], {}, "process"),
        (["-u", "-m", "train", "-m", "pip"], {}, "process"),
        (["train.py"], {"JAX_PROCESS_ID": "2"}, "rank 2"),
        (["-c", "pass"], {"OMPI_COMM_WORLD_RANK": "5"}, "rank 5"),
    ],
)
def test_training_programs_do(unedited, collector, command, env, name):
    unedited.write("train.py", "pass")
    unedited.spawn(unedited.python, *command, **CONTAINER, **env).finish()
    assert tree(collector) == [(name, ["rank.run"])]


def test_a_containers_first_process_outlives_sigterm_as_it_would_without_us(unedited, collector):
    source = "import os, sys; os.kill(1, 15); sys.stdin.read(); print(os.getpid())"
    namespace = ["unshare", "--map-root-user", "--pid", "--fork"]
    first = f"import os; assert os.getpid() == 1; {source}"
    program = unedited.spawn(*namespace, unedited.python, "-c", first, **CONTAINER)
    collector.one("rank.sigterm")
    assert program.finish().stdout == "1\n"
    assert not collector.one("rank.run").failed


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "pigeon", "must be grpc or http/protobuf"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1", "must be an http or https URL"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "token=hunter2%0Ax", "OTEL_EXPORTER_OTLP_HEADERS"),
    ],
)
def test_bad_settings_cost_one_warning(unedited, variable, value, complaint):
    program = unedited.run("print('trained')", **{variable: value})
    assert program.stdout == "trained\n"
    [warning] = program.stderr.splitlines()
    assert complaint in warning and "hunter2" not in warning


def test_a_bad_exit_timeout_is_named_and_tracing_goes_on(unedited, collector):
    program = unedited.start("input()", TRAINTRACE_EXIT_TIMEOUT="2s")
    collector.one("rank 3")
    program.wait_for_warning()
    assert "TRAINTRACE_EXIT_TIMEOUT must be milliseconds" in program.warnings[0]


def test_a_damaged_mount_costs_one_warning(unedited):
    alone = unedited.write("mount/sitecustomize.py", (BOOTSTRAP / "sitecustomize.py").read_text())
    program = unedited.run("print('trained')", PYTHONPATH=alone.parent)
    assert program.stdout == "trained\n" and len(program.warnings) == 1
