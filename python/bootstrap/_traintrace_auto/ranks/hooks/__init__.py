"""Where the counters are attached to libraries, each once the program has imported it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...steps import STEPS
from ..member import MEMBER
from . import backward, checkpoints, compiling, data, distributed, frameworks, jax, optimizers

if TYPE_CHECKING:
    from ...process import Process

# One that fails leaves the others in place.
_OF_TORCH = (optimizers, backward, data, distributed, checkpoints, compiling)
_OF_OTHERS = {
    "torch._dynamo.callback": compiling.hook_dynamo,
    "torch.distributed.checkpoint": checkpoints.hook_distributed,
    "safetensors.torch": checkpoints.hook_safetensors,
    "accelerate.accelerator": frameworks.hook_accelerate,
    "transformers.trainer": frameworks.hook_hugging_face,
    "lightning.pytorch": frameworks.hook_lightning,
    "pytorch_lightning": frameworks.hook_lightning,
    "deepspeed": frameworks.hook_deepspeed,
    "jax": jax.hook,
}


def install(directory: str, process: Process) -> None:
    """Makes this process a rank: now if a launcher says that it is one, or else once it trains."""
    if MEMBER.directory is not None:
        return
    MEMBER.watch(directory, process.warn)
    process.on_delivery = MEMBER.set_span
    STEPS.listen(process, optimizers.stepped)
    for module in _OF_TORCH:
        process.after_import("torch", module.hook)
    for name, hook in _OF_OTHERS.items():
        process.after_import(name, hook)
