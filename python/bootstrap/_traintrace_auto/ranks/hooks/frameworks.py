"""The step, total, loss and checkpoints that training frameworks state.

We listen where each hands its events to its callbacks. A callback of our own would show in the
program's list of them, in its log, and in whatever pickles the trainer.
"""

from __future__ import annotations

import sys
from typing import Any

from ...patches import PATCHES, Around
from ...steps import STEPS
from .. import board, events
from ..counters import COUNTERS
from ..losses import LOSSES
from ..member import MEMBER
from .activities import evaluating, loading, saving


def hook_hugging_face(module: Any) -> None:
    trainer, callbacks = module.Trainer, module.CallbackHandler
    PATCHES.wrap(trainer, "train", _training)
    PATCHES.wrap(callbacks, "on_train_begin", _trainer_begins)
    PATCHES.wrap(callbacks, "on_step_end", _trainer_stepped)
    PATCHES.wrap(trainer, "training_step", _trainer_batch)
    PATCHES.wrap(trainer, "evaluation_loop", evaluating)
    PATCHES.wrap(trainer, "save_model", saving)
    PATCHES.wrap(trainer, "_save_checkpoint", saving)
    PATCHES.wrap(trainer, "_load_from_checkpoint", loading)


def hook_lightning(package: Any) -> None:
    PATCHES.wrap(package.Trainer, "fit", _training)
    PATCHES.wrap(package.Trainer, "save_checkpoint", saving)
    calls = sys.modules[f"{package.__name__}.trainer.call"]
    PATCHES.wrap(calls, "_call_callback_hooks", _lightning_event)


def hook_accelerate(module: Any) -> None:
    PATCHES.wrap(module.Accelerator, "save_state", saving)
    PATCHES.wrap(module.Accelerator, "load_state", loading)


def hook_deepspeed(deepspeed: Any) -> None:
    PATCHES.wrap(deepspeed.DeepSpeedEngine, "__init__", _making_engine)
    PATCHES.wrap(deepspeed.DeepSpeedEngine, "save_checkpoint", saving)
    PATCHES.wrap(deepspeed.DeepSpeedEngine, "load_checkpoint", _loading_engine)


def _begin(step: int, total: float) -> None:
    COUNTERS.train_here()
    MEMBER.join(board.TRAINS)
    COUNTERS.starts_from(step, total)
    COUNTERS.note(events.STARTED)
    STEPS.count, STEPS.has_framework = step, True


def _training(*_: object, **__: object) -> Around:
    """However it ends, the program may go on with a loop of its own."""
    try:
        yield
    finally:
        STEPS.has_framework = LOSSES.are_stated = False


def _trainer_begins(_self: object, args: object, state: Any, *_: object, **__: object) -> None:
    _begin(state.global_step, state.max_steps)


def _trainer_stepped(_self: object, args: object, state: Any, *_: object, **__: object) -> None:
    STEPS.reach(state.global_step)


def _trainer_batch(*_: object, **__: object) -> Around:
    """The loss that the Trainer logs has had its NaNs filtered out. This one has not."""
    LOSSES.state((yield))


def _lightning_event(trainer: Any, hook_name: str, *args: Any, **_: object) -> None:
    if hook_name == "on_train_batch_end":
        # With optimizers stepped by hand, nothing says how the loss was divided.
        if trainer.lightning_module.automatic_optimization and isinstance(args[0], dict):
            LOSSES.state(args[0].get("loss"))
        STEPS.reach(trainer.global_step)
    elif hook_name == "on_train_start":
        # The estimate is of batches, and the global step counts each of several optimizers.
        is_one_a_batch = trainer.lightning_module.automatic_optimization
        total = trainer.estimated_stepping_batches if is_one_a_batch else trainer.max_steps
        _begin(trainer.global_step, total)
    elif hook_name in ("on_validation_start", "on_validation_end"):
        COUNTERS.note(events.EVALUATING, hook_name == "on_validation_start")


def _making_engine(engine: Any, /, *_: object, **__: object) -> Around:
    yield
    COUNTERS.has_scaler |= bool(engine.fp16_enabled())


def _loading_engine(engine: Any, /, *_: object, **__: object) -> Around:
    """It returns quietly when there is no checkpoint to load."""
    yield from loading()
    if not STEPS.has_framework:
        COUNTERS.starts_from(engine.global_steps, 0)
