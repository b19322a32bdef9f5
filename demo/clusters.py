"""The three places where the demo can run. Each provides its images, and can be undone."""

import json
import os
import shutil
import sys
from abc import ABC, abstractmethod
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

from demo.page import Page
from demo.progress import Progress
from harness import images, node
from harness.process import SetupError, run, succeeds
from harness.release import Release
from harness.tools import CACHE, ROOT, binaries, say, tool

STATE = CACHE / os.environ.get("TRAINTRACE_DEMO", "demo")  # The tests keep clear of a real demo.
NAMESPACE = "traintrace-demo"
CRDS = sorted(path.stem for path in (ROOT / "crds").glob("*.yaml"))


@dataclass(frozen=True)
class Images:
    """None leaves the chart's default."""

    operator: str
    torch: str | None
    jaeger: str | None


class Cluster(ABC):
    name: str
    description: str

    def __init__(self) -> None:
        self.kubeconfig = STATE / "kubeconfig"
        self.release = Release(self.kubeconfig, NAMESPACE, STATE)
        self.page = Page(self.release, STATE)

    @abstractmethod
    def up(self, progress: Progress) -> Images:
        """Leaves `kubeconfig` pointing at a cluster that can run these images."""

    @abstractmethod
    def down(self) -> None: ...

    def programs(self) -> list[Path]:
        """The directories to put on PATH for looking around."""
        return [tool("kubectl").parent, binaries()]

    def _adopt(self, kubeconfig: str) -> None:
        """Keeps a private copy, so that `make down` cannot reach any other cluster."""
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(kubeconfig)
        self.release.kubectl("config", "set-context", "--current", f"--namespace={NAMESPACE}")


class OwnNode(Cluster):
    name = "node"
    description = "our own single-node Kubernetes, in a private network namespace"

    def __init__(self) -> None:
        super().__init__()
        self._node = node.Node(STATE / "node")

    def up(self, progress: Progress) -> Images:
        if reason := node.obstacle():
            raise SetupError(f"{reason}: use sudo, start Docker for kind, or set CLUSTER=current")
        builds = [
            progress.start("The operator's image", images.operator),
            progress.start("PyTorch's image", images.torch),
            progress.start("Jaeger's image", images.jaeger),
        ]
        with progress.step("Starting Kubernetes"):
            if not self._node.running:
                self._node.start()
        for build in as_completed(builds):
            with progress.step(f"Loading {build.result().name}"):
                self._node.load(build.result())
        self._adopt(self._node.kubeconfig.read_text())
        return Images(*(build.result().name for build in builds))

    def down(self) -> None:
        self._node.remove()


class Kind(Cluster):
    name = "kind"
    description = f"a kind cluster named {NAMESPACE}"

    def up(self, progress: Progress) -> Images:
        if not docker_answers():
            raise SetupError("kind needs a Docker engine, and `docker info` reaches none")
        operator, torch = (
            progress.start(
                "The operator's image", partial(self._build, "traintrace", "Dockerfile")
            ),
            progress.start(
                "PyTorch's image", partial(self._build, "torch", "demo/torch.Dockerfile")
            ),
        )
        with progress.step("Starting Kubernetes"):
            if NAMESPACE not in run(tool("kind"), "get", "clusters").split():
                self._kind("create", "cluster", f"--kubeconfig={self.kubeconfig}", "--wait=5m")
        self._adopt(self._kind("get", "kubeconfig"))
        for build in as_completed([operator, torch]):
            with progress.step(f"Loading {build.result()}"):
                self._kind("load", "docker-image", build.result())
        return Images(operator.result(), torch.result(), None)

    def down(self) -> None:
        if not self.kubeconfig.exists():
            return
        self._kind("delete", "cluster", f"--kubeconfig={self.kubeconfig}")
        listing = ("--format={{.Repository}}:{{.Tag}}", f"--filter=reference={NAMESPACE}/*")
        if built := run("docker", "images", *listing).split():
            run("docker", "rmi", *built)

    def _kind(self, *args: str) -> str:
        return run(tool("kind"), *args, f"--name={NAMESPACE}")

    @staticmethod
    def _build(name: str, dockerfile: str) -> str:
        built = run("docker", "build", "--quiet", "--file", ROOT / dockerfile, ROOT).strip()
        # A tag that follows the content makes the pods roll when it changes.
        reference = f"{NAMESPACE}/{name}:{sha256(built.encode()).hexdigest()[:12]}"
        run("docker", "tag", built, reference)
        return reference


class Current(Cluster):
    name = "current"
    description = "the cluster of your current kube context"

    def up(self, progress: Progress) -> Images:
        operator = os.environ.get("IMG")
        if not operator:
            raise SetupError(
                "set IMG to an image that the cluster can pull: `make image push IMG=…`"
            )
        config = run(tool("kubectl"), "config", "view", "--minify", "--flatten", "--output=json")
        context = json.loads(config)["current-context"]
        say(f"The context is {context!r}. The demo adds namespace {NAMESPACE} and four CRDs.")
        if self.kubeconfig.exists():
            if (earlier := self.release.kubectl("config", "current-context").strip()) != context:
                raise SetupError(f"the demo is still up on {earlier!r}: run `make down` first")
        else:
            self._refuse_if_taken()
            if sys.stdin.isatty() and progress.ask("Go on? [y/N] ").strip().lower() != "y":
                raise SetupError("nothing was changed")
        self._adopt(config)
        return Images(operator, os.environ.get("TORCH_IMG"), os.environ.get("JAEGER_IMG"))

    def down(self) -> None:
        if not self.kubeconfig.exists():
            return
        kubectl = self.release.kubectl
        self.release.uninstall()
        kubectl("delete", "namespace", NAMESPACE, "--ignore-not-found")
        # Deleting a CRD deletes its objects, and people may have made some of their own.
        installed = kubectl("get", "crd", *CRDS, "--ignore-not-found", "--output=name").split()
        if not installed:
            return
        kinds = ",".join(name.partition("/")[2] for name in installed)
        not_ours = "--selector=app.kubernetes.io/part-of!=traintrace"
        if theirs := kubectl("get", kinds, not_ours, "--all-namespaces", "--output=name").split():
            say(f"The CRDs stay, because the demo did not make {', '.join(theirs)}")
        else:
            kubectl("delete", *installed)

    @staticmethod
    def _refuse_if_taken() -> None:
        names = [f"namespace/{NAMESPACE}", *(f"crd/{name}" for name in CRDS)]
        if taken := run(tool("kubectl"), "get", *names, "--ignore-not-found", "-o=name").split():
            raise SetupError(f"the demo would take over {taken[0]}: use another cluster")


CLUSTERS: dict[str, type[Cluster]] = {kind.name: kind for kind in (OwnNode, Kind, Current)}
_CHOICE = STATE / "cluster"


def docker_answers() -> bool:
    return succeeds("docker", "info")


def chosen() -> Cluster | None:
    """Where an earlier run left the demo."""
    return CLUSTERS[_CHOICE.read_text()]() if _CHOICE.exists() else None


def choose(asked: str) -> Cluster:
    if asked and asked not in CLUSTERS:
        raise SetupError(f"CLUSTER={asked} is not one of {', '.join(CLUSTERS)}")
    earlier = chosen()
    if earlier and earlier.kubeconfig.exists():
        # Somebody's real cluster is used only when they name it, every time.
        if earlier.name == asked or (not asked and not isinstance(earlier, Current)):
            return earlier
        raise SetupError(f"the demo is still up with CLUSTER={earlier.name}: run `make down` first")
    name = asked or (Kind.name if docker_answers() else OwnNode.name)
    STATE.mkdir(parents=True, exist_ok=True)
    _CHOICE.write_text(name)
    return CLUSTERS[name]()


def remove(cluster: Cluster) -> None:
    cluster.page.stop()
    cluster.release.disconnect()
    cluster.down()
    shutil.rmtree(STATE)
