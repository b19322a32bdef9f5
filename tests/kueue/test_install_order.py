"""Kueue stays up, whichever of us is installed first and however we are."""

import time
from contextlib import ExitStack

from harness.chart import CHART, IMAGE, LocalRelease
from harness.control_plane import ControlPlane
from harness.kube import Kube
from harness.kueue import Kueue, workload_of
from harness.tools import ROOT
from harness.wait import until
from harness.workload import runtime
from kueue.steps import queued, submit

# Kueue gives up on a watch after two minutes.
SURVIVAL_SECONDS = 180


def with_helm(release):
    """With no operator running, as when its image cannot be pulled."""
    release.install(runtimes={"enabled": False})


def with_helm_template(release):
    release.home.new_namespace(release.namespace)
    manifest = release.helm("template", "traintrace", CHART, IMAGE)
    release.plane.kubectl("apply", "--server-side", "-f-", stdin=manifest)
    release.replica()


def with_deploy(release):
    files = [f"-f{ROOT / path}" for path in ("crds", "deploy/operator.yaml")]
    release.plane.kubectl("apply", "--server-side", *files)
    release.replica()


def test_kueue_is_still_up_three_minutes_later(tmp_path):
    """The clusters run side by side, so that they share the wait."""
    with ExitStack() as stack:
        clusters = {}
        for install in (with_helm, with_helm_template, with_deploy):
            for kueue_first in (True, False):
                name = f"{install.__name__}-{'after' if kueue_first else 'before'}-kueue"
                plane = stack.enter_context(ControlPlane(tmp_path / name))
                release = stack.enter_context(LocalRelease(plane, tmp_path / name))
                if not kueue_first:
                    install(release)
                clusters[name] = (plane, stack.enter_context(Kueue(plane)))
                if kueue_first:
                    install(release)

        def exited():
            return [name for name, (_, kueue) in clusters.items() if kueue.daemon.process.poll()]

        deadline = time.monotonic() + SURVIVAL_SECONDS
        until(lambda: exited() or time.monotonic() > deadline, "time", SURVIVAL_SECONDS + 60)
        assert exited() == []
        for name, (plane, _) in clusters.items():
            kube = Kube(plane.kubeconfig)
            submit(kube, queued(), runtime())
            until(lambda kube=kube: workload_of(kube), f"a Workload in {name}")
