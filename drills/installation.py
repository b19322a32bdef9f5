"""Brings the node up and installs the chart on it, with its defaults and no collector."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drills.ground import Ground
from harness import images
from harness.kube import Kube
from harness.node import Node
from harness.release import Release, image_values
from harness.tools import binaries, locked, say

SYSTEM = "kubeflow-system"


@contextmanager
def installed(state: Path, evidence: Path, keep: bool) -> Iterator[Ground]:
    """Uses the node that an earlier run kept, if there is one."""
    with locked("drills"):
        node, operator, torch = Node(state / "node"), images.operator(), images.torch()
        # A build may replace the original while the drills run.
        plugin = Path(shutil.copy(binaries() / "kubectl-traintrace", state))
        if node.running:
            node.load(operator, torch)
        else:
            say("Starting the node")
            node.start(operator, torch)
        try:
            release = Release(node.kubeconfig, SYSTEM, state)
            release.install(image_values(operator.name) | {"runtimes.images.torch": torch.name})
            release.kubectl("delete", "trainjobs", "--all", "--cascade=foreground")
            kube = Kube(node.kubeconfig)
            yield Ground(node, kube, kube.within(SYSTEM), plugin, evidence)
        finally:
            if not keep:
                node.stop()
