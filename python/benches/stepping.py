"""The program that `steps.py` measures: two DDP ranks, with our hooks off in every other step.

Steps of one process are compared, because two runs differ by more than the hooks cost.
"""

import json
import os
import time
from pathlib import Path
from statistics import median
from typing import Any

import torch
import torch.distributed as dist
from torch.optim import optimizer as optimizers
from torch.utils.data import dataloader

# Every hook that a step of this program passes through.
WRAPPED = (
    (torch.autograd, "backward"),
    (dataloader._BaseDataLoaderIter, "__next__"),
    (dist.Work, "wait"),
    (dist, "_broadcast_coalesced"),
)
REGISTRIES = (optimizers._global_optimizer_pre_hooks, optimizers._global_optimizer_post_hooks)
WRAPPERS = [getattr(owner, name) for owner, name in WRAPPED]
REGISTERED = [dict(registry) for registry in REGISTRIES]
# Freeing a model just after its backward pass can deadlock with gloo's thread.
models: list[Any] = []


def switch(on: bool) -> None:
    for (owner, name), wrapper in zip(WRAPPED, WRAPPERS, strict=True):
        setattr(owner, name, wrapper if on else wrapper.__wrapped__)
    for registry, hooks in zip(REGISTRIES, REGISTERED, strict=True):
        registry.clear()
        registry.update(hooks if on else {})


def train(steps: int, pause: float, alternate: bool) -> list[int]:
    """The nanoseconds of this thread's CPU that each step took."""
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    models.append(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches, costs = iter(dataloader.DataLoader(torch.ones(steps, 8))), []
    for step in range(steps):
        switch(step % 2 == 1 or not alternate)
        if pause:
            time.sleep(pause)
        start = time.thread_time_ns()
        model(next(batches)).sum().backward()
        optimizer.step()
        costs.append(time.thread_time_ns() - start)
        optimizer.zero_grad()
    return costs


def added_microseconds(steps: int, pause: float) -> float:
    costs = train(steps, pause, alternate=True)
    return median(on - off for off, on in zip(costs[::2], costs[1::2], strict=True)) / 1e3


def background_seconds(pid: int) -> float:
    """CPU of a process's threads, but for gloo's and the training thread."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    others = (it for it in tasks if int(it.name) != os.getpid())
    ours = (it for it in others if "gloo" not in (it / "comm").read_text())
    return sum(int((it / "schedstat").read_text().split()[0]) for it in ours) / 1e9


def main(rank: int) -> None:
    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
    figures = {"hot": added_microseconds(4000, 0), "cold": added_microseconds(600, 0.05)}
    pids = {"threads": os.getpid(), "reporter": 1}
    start, before = time.monotonic(), {name: background_seconds(pids[name]) for name in pids}
    train(400, 0.05, alternate=False)
    for name, pid in pids.items():
        figures[name] = (background_seconds(pid) - before[name]) / (time.monotonic() - start)
    Path(f"{rank}.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
