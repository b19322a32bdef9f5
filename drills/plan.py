"""One drill's job, as drawn from its seed."""

from dataclasses import dataclass, field
from random import Random

from drills.script import NAME, Script
from harness.kube import Object
from harness.workload import pod_spec, resource, trainjob

# Pods, and processes in each.
SHAPES = ((2, 1), (1, 2), (2, 1), (2, 2))
COMMANDS = (["torchrun", NAME], ["bash", "-c", f"torchrun {NAME}"])
SHARED_MEMORY = "/dev/shm"


@dataclass
class Plan:
    """`rank` and `step` are where the fault strikes. A drill changes the rest before it starts."""

    name: str
    random: Random
    pods: int
    processes: int
    command: list[str]
    rank: int
    step: int
    script: Script = field(default_factory=Script)
    settings: dict[str, str] = field(default_factory=dict)
    """Annotations, without their prefix."""
    memory_limit: str | None = None
    has_shared_memory: bool = True
    failure_policy: Object | None = None

    @classmethod
    def draw(cls, name: str) -> "Plan":
        """The name is the seed."""
        random = Random(name)
        pods, processes = random.choice(SHAPES)
        command, rank = random.choice(COMMANDS), random.randrange(pods * processes)
        plan = cls(name, random, pods, processes, command, rank, random.randrange(20, 60))
        plan.script.shift_lines(random)
        return plan

    def reshape(self, pods: int, processes: int) -> None:
        self.pods, self.processes = pods, processes
        self.rank = self.random.randrange(pods * processes)

    @property
    def moment(self) -> str:
        return f"RANK == {self.rank} and step == {self.step}"

    @property
    def node_rank(self) -> int:
        return self.rank // self.processes

    @property
    def pod_prefix(self) -> str:
        return f"{self.name}-node-0-{self.node_rank}-"

    def runtime(self, shipped: Object, workspace: str) -> Object:
        """Changes the chart's runtime to work in that directory of the node."""
        jobset = shipped["spec"]["template"]["spec"]
        job = jobset["replicatedJobs"][0]["template"]
        pod = pod_spec(job)
        pod["volumes"].append({"name": "workspace", "hostPath": {"path": workspace}})
        mounts = pod["containers"][0]["volumeMounts"]
        mounts.append({"name": "workspace", "mountPath": "/workspace"})
        if not self.has_shared_memory:
            mounts[:] = [mount for mount in mounts if mount["mountPath"] != SHARED_MEMORY]
        if self.failure_policy is not None:
            jobset["failurePolicy"] = self.failure_policy
            pod["restartPolicy"], job["spec"]["backoffLimit"] = "Never", 0
        labels = {"trainer.kubeflow.org/framework": "torch"}
        return resource("TrainingRuntime", self.name, {"labels": labels}, spec=shipped["spec"])

    def trainjob(self) -> Object:
        trainer: Object = {"command": self.command, "numProcPerNode": self.processes}
        trainer["env"] = [{"name": "OMP_NUM_THREADS", "value": "1"}]
        if self.memory_limit:
            trainer["resourcesPerNode"] = {"limits": {"memory": self.memory_limit}}
        annotations = {f"traintrace.dev/{key}": value for key, value in self.settings.items()}
        return trainjob(
            self.name, self.name, nodes=self.pods, trainer=trainer, annotations=annotations
        )
