"""Saving and loading, by PyTorch itself and by safetensors."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from ...patches import PATCHES, Around
from .. import events
from ..counters import COUNTERS
from .activities import catch_up, during, loading, saving


def hook(torch: Any) -> None:
    PATCHES.wrap(torch.serialization, "save", _saving_object, ["torch"])
    PATCHES.wrap(torch.serialization, "load", _loading_object, ["torch"])


def hook_distributed(package: Any) -> None:
    saver, aliases = package.state_dict_saver, [package.__name__]
    for module, name, around in (
        (saver, "save", _saving_shards),
        (saver, "save_state_dict", _saving_shards),
        (saver, "async_save", _saving_later),
        (package.state_dict_loader, "load", loading),
        (package.state_dict_loader, "load_state_dict", loading),
    ):
        if hasattr(module, name):  # each release has some of them
            PATCHES.wrap(module, name, around, aliases)


def hook_safetensors(module: Any) -> None:
    PATCHES.wrap(module, "save_file", saving)
    PATCHES.wrap(module, "load_file", loading)


def _is_state(value: object) -> bool:
    """A bare tensor, or a list of them, is more likely data or a prediction."""
    if isinstance(value, (tuple, list)):
        return any(isinstance(part, Mapping) for part in value[:4])
    return isinstance(value, (Mapping, sys.modules["torch"].nn.Module))


def _saving_object(obj: object = None, f: object = None, *_: object, **__: object) -> Around | None:
    if isinstance(f, BytesIO):  # which is also how a tensor is pickled
        return None
    return saving() if _is_state(obj) else during(events.SAVING)


def _loading_object(f: object = None, *_: object, **__: object) -> Around:
    if not isinstance(f, BytesIO) and COUNTERS.is_free():
        loaded = yield from during(events.LOADING)
        if _is_state(loaded):
            COUNTERS.loaded()


def _saving_shards(*_: object, **__: object) -> Around | None:
    """On another thread it is the second half of an `async_save`, which knows the step."""
    return saving() if get_ident() == COUNTERS.thread else None


def _saving_later(*_: object, **__: object) -> Around:
    catch_up()
    step = COUNTERS.step
    response = yield from during(events.SAVING)

    def written(future: Any) -> None:
        if not future.cancelled() and future.exception() is None:
            COUNTERS.saved(step)

    upload: Any = getattr(response, "upload_completion", response)
    upload.add_done_callback(written)
