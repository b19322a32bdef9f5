"""Records the operator's writes for one job, so that a bare client can make the very same ones."""

import json
from urllib.parse import urlsplit

from benches.client import PHASES, Client
from benches.contenders import Contender, arena
from benches.script import NAME, RUNTIME, UID, Script, job_of
from harness.kube import Kube
from harness.proxy import Proxy
from harness.trainjobs import delivered

_STEPS = (["ConfigMap", "Service"], ["Job"])


def recorded_script(traced: Contender) -> Script:
    """Only the writes that no job can do without: its children, Complete and the marker."""
    with arena(traced) as ring:
        proxy = Proxy(Kube(ring.bed.operator_kubeconfig), ring.bed.directory)
        ring.start_operator(via=ring.stack.enter_context(proxy))
        ring.kube.create(RUNTIME)
        client = Client(ring)
        client.submit(NAME)
        ring.kube.wait("Job", job_of(NAME))
        for phase in PHASES:
            client.advance(NAME, phase)
        job = delivered(ring.kube, NAME)

    sent = {
        kind: next(
            each for each in proxy.sent("POST", f"{kind.lower()}s") if NAME.encode() in each.body
        )
        for step in _STEPS
        for kind in step
    }
    bodies = {kind: sent[kind].body.decode().replace(job["metadata"]["uid"], UID) for kind in sent}
    sent["TrainJob"] = proxy.sent("PATCH", "trainjobs/status")[0]
    marker = {"traintrace": {"delivered": job["status"]["traintrace"].pop("delivered")}}
    return Script(
        launch=[{kind: bodies[kind] for kind in step} for step in _STEPS],
        ending=[json.dumps({"status": status}) for status in (job["status"], marker)],
        queries={kind: "?" + urlsplit(request.url).query for kind, request in sent.items()},
    )
