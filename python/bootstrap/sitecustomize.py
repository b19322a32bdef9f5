"""Joins an unedited training script to its job's trace.

The operator puts this directory first on PYTHONPATH, so every interpreter in the container runs
this file. It keeps to syntax that even Python 2 parses, and does more only on 3.8 and later.
"""

import os
import sys

# They start the training program, which gets the span.
LAUNCHERS = (
    "torchrun torch.distributed.run torch.distributed.launch accelerate accelerate.commands.launch "
    "deepspeed deepspeed.launcher.launch tune mlx.launch horovodrun conda poetry pipenv pdm uv"
).split()
# Neither they nor their children train.
TOOLS = "pip pip3 ensurepip venv virtualenv setup.py compileall site tensorboard wandb".split()
# Set for each process by a launcher, unlike the variables that a whole container shares.
LAUNCHED = ("LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")

HERE = os.path.dirname(os.path.abspath(__file__))


def run_the_images_sitecustomize():
    # type: () -> None
    """Imports the module that this one hides, which then takes its place in sys.modules."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)
        sys.path.append(HERE)


def program_name():
    # type: () -> str
    """The script's file name, the module after -m, or -c."""
    if sys.argv[0] != "-m":
        name = os.path.basename(sys.argv[0])
        return "pip" if name.startswith("pip3.") else name
    command = getattr(sys, "orig_argv", None)
    if command is None:  # before Python 3.10
        with open("/proc/self/cmdline", "rb") as cmdline:
            command = os.fsdecode(cmdline.read()).split("\0")[:-1]
    module = str(command[-len(sys.argv)])
    return module.partition("m")[2] if module.startswith("-") else module


def join_the_trace():
    # type: () -> None
    from _traintrace_auto import identity, settings, start

    if not settings.wanted(os.environ):
        return
    program = program_name()
    if program in TOOLS:
        identity.claim(os.environ)
        return
    # The rest, such as a launcher or an exec probe's `python -c`, join only if they take a step.
    is_script = program.endswith(".py") or sys.argv[0] == "-m"
    launched = any(name in os.environ for name in LAUNCHED)
    start(at_once=program not in LAUNCHERS and (is_script or launched or os.getpid() == 1))


def give_back_names(loaded_before):
    # type: (set[str]) -> None
    """Lets the program have its own `queue.py` or `email/`, though we imported the standard one."""
    home = os.path.dirname(os.path.realpath(sys.argv[0]))  # for -m and -c, the working directory
    for name in set(sys.modules) - loaded_before:
        theirs = os.path.join(home, name.partition(".")[0])
        if os.path.isfile(theirs + ".py") or os.path.isfile(os.path.join(theirs, "__init__.py")):
            del sys.modules[name]


try:
    run_the_images_sitecustomize()
finally:
    try:
        if sys.version_info >= (3, 8) and os.environ.get("TRACEPARENT"):
            loaded = set(sys.modules)
            try:
                join_the_trace()
            finally:
                give_back_names(loaded)
    except Exception as problem:
        sys.stderr.write("traintrace: running without tracing: " + str(problem) + "\n")
