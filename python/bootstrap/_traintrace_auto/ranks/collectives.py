"""What the flight recorder's entries say of each process group. Pure: entries in, groups out."""

from __future__ import annotations

from math import prod
from typing import Any, Dict, Iterable, NamedTuple, Sequence

Entry = Dict[str, Any]

MAX_GROUPS = 64
# The operations to which every member must bring the same type and number of elements.
_SYMMETRIC = (
    "all_reduce broadcast reduce all_gather all_gather_base reduce_scatter reduce_scatter_base"
).split()
_DTYPES = {
    "Half": "float16",
    "Float": "float32",
    "Double": "float64",
    "Byte": "uint8",
    "Char": "int8",
    "Short": "int16",
    "Int": "int32",
    "Long": "int64",
}


class Membership(NamedTuple):
    name: str
    first_rank: int
    size: int
    backends: Sequence[str]


def groups(memberships: Iterable[Membership], entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """The operator's `Group`s. Each backend of a group numbers its collectives by itself."""
    found: dict[tuple[str, str], dict[str, Any]] = {
        # The parts of a split group can share a name.
        (name, backend): {"name": f"{name}/{first_rank}/{backend}", "size": size, "issued": 0}
        for name, first_rank, size, backends in memberships
        for backend in backends
    }
    for entry in entries:
        backend, _, operation = entry["profiling_name"].partition(":")
        group = found.get((entry["process_group"][0], backend.replace("nccl2", "nccl")))
        if group is None or entry.get("is_p2p"):
            continue
        number = entry["collective_seq_id"]
        group["issued"] = max(group["issued"], number)
        if _is_pending(entry) and ("pending" not in group or number < group["pending"]["number"]):
            operation = operation.strip("_").replace("all_reduce_barrier", "barrier")
            arguments = _arguments(entry) if operation in _SYMMETRIC else ""
            group["pending"] = {"number": number, "operation": operation, "arguments": arguments}
    by_worth = sorted(found.values(), key=lambda it: ("pending" not in it, not it["issued"]))
    return by_worth[:MAX_GROUPS]


def is_exchanging(entries: Iterable[Entry]) -> bool:
    """Whether a send or a receive is under way. Only NCCL records those."""
    return any(entry.get("is_p2p") and _is_pending(entry) for entry in entries)


def _is_pending(entry: Entry) -> bool:
    # Gloo's entries stay `scheduled` for ever. NCCL's are complete a while before they are retired.
    return not entry.get("retired") and entry.get("state") != "completed"


def _arguments(entry: Entry) -> str:
    if not entry.get("input_dtypes"):
        return ""
    dtype = entry["input_dtypes"][0]
    return f"{_DTYPES.get(dtype, dtype.lower())}[{sum(map(prod, entry['input_sizes']))}]"
