"""A directory as an image of one layer, in the format of `docker save`.

A builder would copy PyTorch's gigabyte three times, and round the file times that Python's
compiled modules are checked against.
"""

import io
import json
import tarfile
import tempfile
from collections.abc import Mapping
from hashlib import file_digest
from pathlib import Path


def write(archive: Path, reference: str, root: Path, config: Mapping[str, object]) -> None:
    """`config` has the keys of the OCI image configuration, such as `Env` and `Entrypoint`."""
    with tempfile.TemporaryFile(dir=archive.parent) as layer, tarfile.open(archive, "w") as image:
        with tarfile.open(fileobj=layer, mode="w") as files:
            for entry in sorted(root.iterdir()):
                files.add(entry, entry.name, filter=_as_root)
        layer.seek(0)
        digest = file_digest(layer, "sha256").hexdigest()
        layer.seek(0)
        image.addfile(image.gettarinfo(arcname="layer.tar", fileobj=layer), layer)

        rootfs = {"type": "layers", "diff_ids": [f"sha256:{digest}"]}
        platform = {"os": "linux", "architecture": "amd64"}
        _add_json(image, "config.json", {**platform, "config": config, "rootfs": rootfs})
        manifest = {"Config": "config.json", "RepoTags": [reference], "Layers": ["layer.tar"]}
        _add_json(image, "manifest.json", [manifest])


def _as_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    entry.mtime = int(entry.mtime)
    return entry


def _add_json(image: tarfile.TarFile, name: str, content: object) -> None:
    data = json.dumps(content).encode()
    entry = tarfile.TarInfo(name)
    entry.size = len(data)
    image.addfile(entry, io.BytesIO(data))
