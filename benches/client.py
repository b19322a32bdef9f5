"""The driver's side of a job: submitting it, and playing the Job controller."""

import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benches.contenders import Arena
from benches.script import NAME, NODES, UID, Script, job_of
from benches.wire import Wire
from harness.kube import Kube, Object
from harness.kubelet import job_status
from harness.workload import Caller, trainjob

CLIENTS = 8
PHASES = ("active", "ready", "complete")
_UID = re.compile(rb'"uid":"([^"]+)"')


def new_trainjob(name: str, nodes: int = NODES) -> Object:
    return trainjob(name, kind="ClusterTrainingRuntime", nodes=nodes, caller=Caller())


class Client:
    def __init__(self, arena: Arena) -> None:
        self._kube, self._wire = arena.kube, Wire.to(arena.kube)
        self._script = arena.contender.script or Script(launch=[], ending=[])
        # A floor writes under the identity that a controller has.
        controller = Kube(arena.bed.operator_kubeconfig)
        width = max(map(len, self._script.launch), default=0)
        self._script_wires = [Wire.to(controller) for _ in range(width)]

    def submit(self, name: str) -> None:
        reply = self._wire.post(self._kube.path("TrainJob"), json.dumps(new_trainjob(name)))
        uid = _UID.findall(reply)[0].decode()
        for step in self._script.launch:
            wires = self._script_wires[: len(step)]
            for wire, (kind, body) in zip(wires, step.items(), strict=True):
                wire.start_post(self._script_path(kind), body.replace(NAME, name).replace(UID, uid))
            for wire in wires:
                wire.reply()

    def advance(self, name: str, phase: str) -> None:
        status = json.dumps(job_status(phase, NODES))
        self._wire.patch(self._kube.path("Job", job_of(name), "status"), status)
        for patch in self._script.ending if phase == "complete" else ():
            self._script_wires[0].patch(self._script_path("TrainJob", name, "status"), patch)

    def _script_path(self, kind: str, *rest: str) -> str:
        return self._kube.path(kind, *rest) + self._script.queries.get(kind, "")


def share_out(clients: list[Client], names: list[str], step: Callable[[Client, str], None]) -> None:
    def work(number: int) -> None:
        for name in names[number :: len(clients)]:
            step(clients[number], name)

    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(work, range(len(clients))))
