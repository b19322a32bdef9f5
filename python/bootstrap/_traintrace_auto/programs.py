"""What this interpreter has been started to run."""

import os
import sys

# Launchers that meet their peers before they start a rank.
MEETING = "torchrun torch.distributed.run torch.distributed.launch accelerate tune".split()
# They start the training program, which gets the span.
LAUNCHERS = [
    *MEETING,
    *"accelerate.commands.launch deepspeed deepspeed.launcher.launch mlx.launch horovodrun".split(),
    *"conda poetry pipenv pdm uv".split(),
]
# Neither they nor their children train.
TOOLS = "pip pip3 ensurepip venv virtualenv setup.py compileall site tensorboard wandb".split()


def name() -> str:
    """The script's file name, the module after -m, or -c."""
    if sys.argv[0] != "-m":
        script = os.path.basename(sys.argv[0])
        return "pip" if script.startswith("pip3.") else script
    command = getattr(sys, "orig_argv", None)
    if command is None:  # before Python 3.10
        with open("/proc/self/cmdline", "rb") as cmdline:
            command = os.fsdecode(cmdline.read()).split("\0")[:-1]
    module = str(command[-len(sys.argv)])
    return module.partition("m")[2] if module.startswith("-") else module
