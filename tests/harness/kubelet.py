"""Stands in for scheduler and kubelet, by writing the statuses that they would."""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from harness.kube import STRATEGIC, ApiError, Kube, Object, Watch
from harness.wait import until
from harness.workload import JOBSET

INDEX = "batch.kubernetes.io/job-completion-index"


def stamp(at: float | None = None) -> str:
    moment = datetime.now(UTC) if at is None else datetime.fromtimestamp(at, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def is_live(pod: Object) -> bool:
    ended = pod["status"].get("phase") in ("Succeeded", "Failed")
    return not ended and "deletionTimestamp" not in pod["metadata"]


def is_unreachable(pod: Object) -> bool:
    """The kubelet last said that it was ready, and the node controller has said otherwise since."""
    conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", [])}
    return (conditions.get("ContainersReady"), conditions.get("Ready")) == ("True", "False")


def _condition(name: str, true: bool, at: float | None, **fields: Any) -> Object:
    base = {"type": name, "status": str(true), "lastTransitionTime": stamp(at)}
    return base | {"reason": None, "message": None} | fields


def _status(container: Object, state: Object, **fields: Any) -> Object:
    running = "running" in state
    base = {"name": container["name"], "image": container["image"], "imageID": "", "state": state}
    return base | {"ready": running, "started": running, "restartCount": 0} | fields


def _terminated(
    started: str, code: int, reason: str | None, at: float | None, said: str = ""
) -> Object:
    reason = reason or ("Error" if code else "Completed")
    times = {"startedAt": started, "finishedAt": stamp(at)}
    return {"terminated": {"exitCode": code, "reason": reason, "message": said} | times}


class Kubelet:
    """For pods that the real Job controller made. Steps return the pod; `at` is a Unix time.

    As a context manager it also ends the pods that get deleted, as a real kubelet does.
    """

    def __init__(self, kube: Kube) -> None:
        self.kube = kube

    def __enter__(self) -> Self:
        self._watch: Watch | None = None
        self._stopping = threading.Event()
        self._reaper = threading.Thread(target=self._keep_reaping, daemon=True)
        self._reaper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        while self._reaper.is_alive():
            if self._watch:
                self._watch.close()
            self._reaper.join(0.05)

    def _keep_reaping(self) -> None:
        while not self._stopping.is_set():
            with suppress(OSError, ApiError):  # The API server may be restarting.
                self._reap_deleted()
            self._stopping.wait(0.2)

    def _reap_deleted(self) -> None:
        self._watch = Watch(self.kube, "Pod")
        for change, pod in self._watch:
            is_deleted = change != "DELETED" and pod["metadata"].get("deletionGracePeriodSeconds")
            if is_deleted and not is_unreachable(pod):
                with suppress(ApiError):  # It may be gone already.
                    self.reap(pod)

    def reap(self, pod: Object) -> None:
        """Stops a deleted pod's containers with SIGTERM, and lets the pod go."""
        metadata = pod["metadata"]
        if pod["status"]["phase"] not in ("Succeeded", "Failed"):
            self.finish(pod, 143)
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
        self.kube.within(metadata["namespace"]).delete("Pod", metadata["name"], **options)

    def pods(self, job: str, count: int, role: str = "node", attempt: int = 0) -> list[Object]:
        """Waits for that many live pods of one replicated job, and gives them by rank."""
        labels = {"jobset-name": job, "replicatedjob-name": role, "restart-attempt": attempt}
        selector = ",".join(f"{JOBSET}{key}={value}" for key, value in labels.items())

        def probe() -> list[Object]:
            live = [pod for pod in self.kube.items("Pod", selector) if is_live(pod)]
            assert len(live) == count, f"{len(live)} pods"
            return sorted(live, key=lambda pod: int(pod["metadata"]["labels"].get(INDEX, 0)))

        return until(probe, f"{count} pods of {job}/{role}")

    def set_status(self, pod: Object, **status: Any) -> Object:
        kube = self.kube.within(pod["metadata"]["namespace"])
        return kube.patch("Pod", pod["metadata"]["name"], {"status": status}, "status", STRATEGIC)

    def unschedulable(self, pod: Object, message: str) -> Object:
        refusal = _condition("PodScheduled", False, None, reason="Unschedulable", message=message)
        return self.set_status(pod, conditions=[refusal])

    def schedule(self, pod: Object, node: str | None = None, at: float | None = None) -> Object:
        name, kube = pod["metadata"]["name"], self.kube.within(pod["metadata"]["namespace"])
        if pod["spec"].get("nodeName"):
            return pod
        target = {"name": node or f"gpu-{pod['metadata']['labels'].get(INDEX, 0)}"}
        if at is not None:
            # First, so that no watcher sees another time. Binding keeps that of a true condition.
            self.set_status(pod, conditions=[_condition("PodScheduled", True, at)])
        kube.call(
            "POST",
            kube.path("Pod", name, "binding"),
            {"metadata": {"name": name}, "target": target},
        )
        return kube.get("Pod", name)

    def waiting(self, pod: Object, reason: str, message: str = "") -> Object:
        pod = self.schedule(pod)
        state = {"waiting": {"reason": reason, "message": message}}
        statuses = [_status(c, state) for c in pod["spec"]["containers"]]
        return self.set_status(pod, startTime=stamp(), containerStatuses=statuses)

    def start(self, pod: Object, at: float | None = None) -> Object:
        """Schedules it if need be; its init containers have succeeded and the others run."""
        pod = self.schedule(pod)
        spec, began = pod["spec"], pod["status"].get("startTime") or stamp()
        done, running = _terminated(began, 0, None, at), {"running": {"startedAt": stamp(at)}}
        return self.set_status(
            pod,
            phase="Running",
            startTime=began,
            conditions=[
                _condition(c, True, at) for c in ("Initialized", "ContainersReady", "Ready")
            ],
            initContainerStatuses=[_status(c, done) for c in spec.get("initContainers", [])],
            containerStatuses=[_status(c, running) for c in spec["containers"]],
        )

    def finish(
        self,
        pod: Object,
        code: int = 0,
        reason: str | None = None,
        at: float | None = None,
        said: str = "",
        **status: Any,
    ) -> Object:
        """Its running containers exit for good, with the termination message `said`.

        Takes the pod as an earlier step returned it.
        """
        statuses = [
            s | {"state": _terminated(started["startedAt"], code, reason, at, said), "ready": False}
            if (started := s["state"].get("running"))
            else s
            for s in pod["status"].get("containerStatuses", [])
        ]
        conditions = [_condition(c, False, at) for c in ("ContainersReady", "Ready")]
        conditions += status.pop("conditions", [])
        phase = "Failed" if code else "Succeeded"
        return self.set_status(
            pod, phase=phase, conditions=conditions, containerStatuses=statuses, **status
        )

    def crash(
        self,
        pod: Object,
        code: int = 1,
        reason: str | None = None,
        at: float | None = None,
        said: str = "",
    ) -> Object:
        """Under `restartPolicy: OnFailure`: the first container exits and is started again."""
        first, *others = pod["status"]["containerStatuses"]
        started = first["state"]["running"]["startedAt"]
        first = first | {
            "lastState": _terminated(started, code, reason, at, said),
            "state": {"running": {"startedAt": stamp(at)}},
            "restartCount": first["restartCount"] + 1,
        }
        return self.set_status(pod, containerStatuses=[first, *others])

    def disrupt(self, pod: Object, reason: str, message: str = "") -> Object:
        """The cluster stops it, for a reason such as `PreemptionByScheduler`."""
        target = _condition("DisruptionTarget", True, None, reason=reason, message=message)
        return self.finish(pod, 137, conditions=[target])

    def cut_off(self, pod: Object, at: float | None = None) -> Object:
        """As the node controller marks a pod whose node does not answer. It never ends."""
        pod = self.set_status(pod, conditions=[_condition("Ready", False, at)])
        self.event(pod, "NodeNotReady", "Node is not ready", at, source="node-controller")
        return pod

    def event(
        self,
        pod: Object,
        reason: str,
        message: str,
        at: float | None = None,
        source: str = "kubelet",
    ) -> None:
        metadata = pod["metadata"]
        involved = {key: metadata[key] for key in ("name", "namespace", "uid")}
        involved |= {"apiVersion": "v1", "kind": "Pod"}
        if reason.startswith("Pull"):
            involved["fieldPath"] = f"spec.containers{{{pod['spec']['containers'][0]['name']}}}"
        self.kube.create({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": "kubelet-", "namespace": metadata["namespace"]},
            "involvedObject": involved,
            "type": "Warning" if reason.startswith(("Failed", "NodeNot")) else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": source},
            "count": 1,
            "firstTimestamp": stamp(at),
            "lastTimestamp": stamp(at),
        })  # fmt: skip

    def run(self, job: str, count: int, role: str = "node", attempt: int = 0) -> list[Object]:
        return [self.start(pod) for pod in self.pods(job, count, role, attempt)]

    def complete(self, job: str, count: int, role: str = "node", attempt: int = 0) -> list[Object]:
        return [self.finish(pod) for pod in self.run(job, count, role, attempt)]


def job_status(phase: str, pods: int) -> Object:
    """With no Job controller running: the status patch for active, ready, complete or failed."""
    now = stamp()

    def ended(*names: str, reason: str) -> Object:
        times = {"lastProbeTime": now, "lastTransitionTime": now}
        conditions = [{"type": n, "status": "True", "reason": reason} | times for n in names]
        return {"active": 0, "ready": 0, "conditions": conditions}

    match phase:
        case "active":
            status: Object = {"startTime": now, "active": pods, "ready": 0}
        case "ready":
            status = {"ready": pods}
        case "complete":
            status = ended("SuccessCriteriaMet", "Complete", reason="CompletionsReached")
            indexes = f"0-{pods - 1}" if pods > 1 else "0"
            status |= {"succeeded": pods, "completedIndexes": indexes, "completionTime": now}
        case "failed":
            status = ended("FailureTarget", "Failed", reason="BackoffLimitExceeded")
            status |= {"failed": pods}
        case _:
            raise ValueError(f"no such phase: {phase}")
    return {"status": status}
