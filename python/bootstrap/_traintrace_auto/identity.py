"""Which rank this process is, and whether another process is that rank already."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Mapping, MutableMapping

if TYPE_CHECKING:
    from .spans import Attributes

_CLAIM = "TRAINTRACE_CLAIMED_RANK"
_IDENTITY = {
    "rank": ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "JAX_PROCESS_ID", "DMLC_TASK_ID"),
    "local_rank": ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    "world_size": (
        "WORLD_SIZE",
        "OMPI_COMM_WORLD_SIZE",
        "PMI_SIZE",
        "JAX_NUM_PROCESSES",
        "DMLC_NUM_WORKER",
    ),
}
RANK, WORLD_SIZE = "kubeflow.trainjob.rank", "kubeflow.trainjob.world_size"


def identity(environ: Mapping[str, str]) -> Attributes:
    found: Attributes = {}
    for key, names in _IDENTITY.items():
        values = [environ[name] for name in names if environ.get(name, "").isdecimal()]
        if values:
            found[f"kubeflow.trainjob.{key}"] = int(values[0])
    return found


def is_under_mpirun(environ: Mapping[str, str]) -> bool:
    return "OMPI_COMM_WORLD_RANK" in environ or "PMI_RANK" in environ


def is_launched(environ: Mapping[str, str]) -> bool:
    """Whether a launcher has ranked this very process. A whole container may share a RANK."""
    return "LOCAL_RANK" in environ or is_under_mpirun(environ)


def _rank_key(environ: Mapping[str, str]) -> str:
    who = identity(environ)
    return f"{who.get(RANK, '')}/{who.get('kubeflow.trainjob.local_rank', '')}"


def claim(environ: MutableMapping[str, str]) -> None:
    """Tells child processes that they are helpers, unless a launcher gives them another rank."""
    environ[_CLAIM] = f"{_rank_key(environ)}@{os.getpid()}"


def is_claimed(environ: Mapping[str, str]) -> bool:
    """Whether another process has this rank. After an exec, the claim is our own."""
    key, _, pid = environ.get(_CLAIM, "").partition("@")
    return key == _rank_key(environ) and pid != str(os.getpid())
