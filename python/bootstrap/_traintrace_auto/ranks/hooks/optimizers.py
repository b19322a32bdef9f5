"""Steps, and what an optimizer or a gradient scaler says about the process that makes one."""

from __future__ import annotations

import os
from typing import Any

from ...identity import is_claimed
from ...patches import PATCHES, Around
from ...steps import scaler_class
from .. import board
from ..counters import COUNTERS
from ..losses import LOSSES
from ..member import MEMBER


def hook(torch: Any) -> None:
    PATCHES.wrap(torch.optim.Optimizer, "__init__", _making_optimizer)
    PATCHES.wrap(scaler_class(torch), "__init__", _making_scaler)


def stepped(count: int, is_first: bool) -> None:
    if is_first or not COUNTERS.has_stepped:
        COUNTERS.train_here()
        MEMBER.join(board.TRAINS)
    COUNTERS.stepped(count)
    LOSSES.end_step()


def _making_optimizer(*_: object, **__: object) -> None:
    """A script with no launcher can hang before its first step, as on its first batch."""
    if not is_claimed(os.environ):
        MEMBER.join(board.LAUNCHED)


def _making_scaler(scaler: Any, /, *_: object, **__: object) -> Around:
    yield
    COUNTERS.has_scaler |= bool(scaler._enabled)
