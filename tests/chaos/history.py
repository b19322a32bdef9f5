"""Every Job and pod that ever existed, from etcd. A killed API server can lose audit lines."""

import json
from base64 import b64decode, b64encode
from collections import defaultdict
from typing import NamedTuple

import requests

KEEP_HISTORY = "--etcd-compaction-interval=0"
"""The API server's flag without which etcd forgets after five minutes."""


class Change(NamedTuple):
    revision: int
    resource: str
    name: str
    is_creation: bool


def changes(etcd_url: str, resource: str) -> list[Change]:
    """Each creation and each deletion."""
    first, sentinel, end = (
        b64encode(f"/registry/{resource}{it}".encode()).decode() for it in "/01"
    )
    # A watch never ends, so a key of our own, just past the objects', marks the present.
    marked = requests.post(f"{etcd_url}/v3/kv/put", json={"key": sentinel}, timeout=60)
    present = marked.json()["header"]["revision"]
    # Unfragmented, a batch of events can pass the size limit of etcd's own gateway.
    watch = {"key": first, "range_end": end, "start_revision": 1, "fragment": True}
    replay, found = {"create_request": watch}, []
    with requests.post(f"{etcd_url}/v3/watch", json=replay, stream=True, timeout=60) as history:
        for line in history.iter_lines(chunk_size=None):
            reply = json.loads(line)
            assert "result" in reply, reply
            for event in reply["result"].get("events", []):
                entry = event["kv"]
                if entry["mod_revision"] == present:
                    return found
                is_creation = entry.get("version") == "1"
                if entry["key"] != sentinel and (is_creation or event.get("type") == "DELETE"):
                    name = b64decode(entry["key"]).decode().rpartition("/")[2]
                    found.append(Change(int(entry["mod_revision"]), resource, name, is_creation))
    raise AssertionError("etcd's history ended early")


def overlaps(history: list[Change]) -> list[str]:
    """The pods that were still there when a Job was made to replace theirs."""
    pods: dict[str, set[str]] = defaultdict(set)
    found: list[str] = []
    for change in sorted(history):
        if change.resource == "pods":
            pods[change.name.rsplit("-", 2)[0]] ^= {change.name}
        elif change.is_creation:
            found += pods[change.name]
    return found
