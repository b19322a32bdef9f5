"""Images for the local node, made without a registry: ours, Jaeger, and the ML frameworks."""

import functools
import inspect
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import file_digest, sha256
from pathlib import Path

from harness import image_archive
from harness.jaeger_build import JAEGER_VERSION, jaeger_binary, jaeger_ui
from harness.process import run
from harness.tools import ROOT, binaries, cached, conda_prefix, debian_packages, say

ROOTFS = ROOT / "packaging/rootfs"
BUSYBOX = "busybox:stable"
TORCH = ("pytorch=2.13.0=cpu_generic*", "python=3.12", "numpy=2.5.4")
FRAMEWORKS = (
    "openmpi=5.0.11",
    "mpi4py=4.1.2",
    "openssh=10.5p1",
    "jax=0.10.2",
    "jaxlib=0.10.2=cpu*",
    "py-xgboost=3.4.2=cpu*",
    "libxgboost=3.4.2=cpu*",
    "python=3.12",
)
OLDEST_PYTHON = "python=3.8.20"
OPEN_MPI = {4: "openmpi=4.1.6", 5: "openmpi=5.0.11"}
# What conda-forge's programs expect of the system, beyond what the shell needs.
GLIBC = (
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
)
ACCOUNTS = "root:x:0:0::/root:/bin/bash\nmpiuser:x:1000:1000::/home/mpiuser:/bin/bash\n"


@dataclass(frozen=True)
class Image:
    name: str
    archive: Path


@functools.cache
def operator(binary: Path | None = None, alias: str = "") -> Image:
    """The Dockerfile's last stage around a binary built on this machine."""
    binary = binary or binaries() / "traintrace"
    with binary.open("rb") as file:
        digest = file_digest(file, "sha256")
    digest.update((ROOT / "Dockerfile").read_bytes() + ROOTFS.read_bytes() + alias.encode())

    def write(image: Image, work: Path) -> None:
        debian_packages({"buildah": "buildah"})
        run(ROOTFS, work / "rootfs", binary)
        storage = (f"--root={work}/root", f"--runroot={work}/run", "--storage-driver=vfs")
        output = f"--tag=docker-archive:{image.archive}:{image.name}"
        options = ("--isolation=chroot", "--pull-never", f"--build-context=rootfs={work}/rootfs")
        run("buildah", *storage, "build", *options, output, ROOT, env={"TMPDIR": str(work)})

    return _build("traintrace", digest.hexdigest(), write, alias)


def busybox() -> Image:
    """Under the name that the examples use. It is also the pod sandbox, which is why it sleeps."""
    config = {"Env": ["PATH=/usr/bin"], "Cmd": ["sleep", "2147483647"]}
    return _from_scratch("busybox", _add_shell, config, alias=BUSYBOX)


def jaeger() -> Image:
    def fill(root: Path) -> None:
        run(ROOTFS, root)
        shutil.copy(jaeger_binary(), root / "jaeger")
        shutil.copytree(jaeger_ui(), root / "ui")

    entrypoint = ["/jaeger", "--set=extensions.jaeger_query.ui.assets_path=/ui"]
    config = {"Entrypoint": entrypoint, "Labels": {"version": JAEGER_VERSION}}
    return _from_scratch("jaeger", fill, config)


def torch() -> Image:
    """PyTorch on CPU. Like the stock image, it has neither OpenTelemetry nor our package."""
    return _python("torch", TORCH)


def frameworks() -> Image:
    """OpenMPI with sshd, JAX and XGBoost."""
    return _python("frameworks", FRAMEWORKS)


def open_mpi(version: int) -> Image:
    """Open MPI 4 or 5 with sshd, and little else."""
    return _python(f"openmpi{version}", open_mpi_packages(version))


def open_mpi_packages(version: int) -> tuple[str, ...]:
    return (OPEN_MPI[version], "mpi4py=4.1.2", "openssh=10.5p1", "python=3.12")


def oldest_python() -> Image:
    """The oldest Python that we support, with a PYTHONPATH and a sitecustomize of the image's own.

    It has no /bin/sh. A command that wants a shell names /rescue/sh.
    """
    prefix = conda_prefix(OLDEST_PYTHON)

    def fill(root: Path) -> None:
        debian_packages({"busybox": "busybox-static"})
        run(ROOTFS, root, "/usr/bin/printenv")
        _add_conda(root, prefix, "share")
        for directory in ("app", "rescue", "workspace"):
            (root / directory).mkdir()
        shutil.copy(shutil.which("busybox") or "busybox", root / "rescue/sh")
        (root / "app/sitecustomize.py").write_text("import sys\nsys.customized_by = 'the image'\n")
        (root / "app/model.py").write_text("")

    variables = [f"PATH={prefix}/bin", "PYTHONPATH=/app"]
    return _from_scratch("oldest-python", fill, {"Env": variables, "WorkingDir": "/workspace"})


def _add_conda(root: Path, prefix: Path, *unneeded: str) -> None:
    libraries = next(root.rglob("libc.so.6")).parent
    for library in GLIBC:
        shutil.copy("/" / libraries.relative_to(root) / library, libraries)
    # A conda environment works only at the path where it was installed.
    inside = root / prefix.relative_to("/")
    ignored = shutil.ignore_patterns("include", "*.a", *unneeded)
    shutil.copytree(prefix, inside, symlinks=True, ignore=ignored, copy_function=os.link)


def _python(name: str, packages: tuple[str, ...]) -> Image:
    prefix = conda_prefix(*packages)

    def fill(root: Path) -> None:
        _add_shell(root)
        _add_conda(root, prefix)
        # An SSH session starts with the system's PATH, not the image's.
        for program in (prefix / "bin").iterdir():
            if not (root / "usr/bin" / program.name).is_symlink():
                (root / "usr/bin" / program.name).symlink_to(program)
        (root / "usr/sbin").symlink_to("bin")
        (root / "etc/passwd").write_text(ACCOUNTS)
        for writable in ("tmp", "workspace", "home/mpiuser"):
            (root / writable).mkdir(parents=True, exist_ok=True)
            (root / writable).chmod(0o1777)

    config = {"Env": [f"PATH={prefix}/bin:/usr/bin"], "WorkingDir": "/workspace"}
    return _from_scratch(name, fill, config)


def _add_shell(root: Path) -> None:
    debian_packages({"busybox": "busybox-static"})
    run(ROOTFS, root, "/bin/bash", "/usr/bin/printenv", shutil.which("busybox") or "busybox")
    (root / "bin").symlink_to("usr/bin")
    for applet in run("busybox", "--list").split():
        if not (root / "usr/bin" / applet).exists():
            (root / "usr/bin" / applet).symlink_to("busybox")


def _from_scratch(
    name: str, fill: Callable[[Path], None], config: Mapping[str, object], alias: str = ""
) -> Image:
    def write(image: Image, work: Path) -> None:
        fill(work / "rootfs")
        image_archive.write(image.archive, image.name, work / "rootfs", config)

    steps: list[Callable[..., object]] = [fill, _add_shell, _add_conda]
    recipe = [*map(inspect.getsource, steps), ROOTFS.read_text(), str(config)]
    return _build(name, sha256("".join(recipe).encode()).hexdigest(), write, alias)


def _build(name: str, digest: str, write: Callable[[Image, Path], None], alias: str = "") -> Image:
    """`write` makes the image's archive, and is given a scratch directory for that.

    The tag is a digest of the inputs, so a change rebuilds the image and rolls its pods.
    """
    tag = digest[:12]
    reference = alias or f"localhost/{name}:{tag}"

    def build(directory: Path) -> None:
        say(f"Building the image {reference}")
        for stale in directory.parent.glob(f"archive-{name}-*"):
            shutil.rmtree(stale)
        directory.mkdir()
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            write(Image(reference, directory / "image.tar"), Path(scratch))

    return Image(reference, cached(f"archive-{name}-{tag}", build) / "image.tar")
