"""What the tests against a real Kueue share."""

from harness.kube import ApiError, condition
from harness.kueue import QUEUE_LABEL, workload_of
from harness.wait import until
from harness.workload import trainjob


def queued(name="train", cpu=1, labels=None, **spec):
    trainer = {"resourcesPerNode": {"requests": {"cpu": cpu}}} | spec.pop("trainer", {})
    return trainjob(name, labels={QUEUE_LABEL: "team"} | (labels or {}), trainer=trainer, **spec)


def submit(kube, job, on=None):
    """Kueue's webhook refuses a job until its cache has the runtime."""
    if on:
        kube.apply(on)

    def created():
        try:
            return kube.create(job)
        except ApiError as error:
            if "not found" not in error.message and "unsupported runtime" not in error.message:
                raise
            raise AssertionError(error.message) from None

    return until(created, "Kueue to accept the job")


def workload_is(kube, state, name="train"):
    """The job's Workload, once that condition of it is true."""

    def probe():
        workload = workload_of(kube, name)
        assert workload and condition(workload, state), workload and workload.get("status")
        return workload

    return until(probe, f"the Workload of {name} to be {state}", timeout=120)
