"""What healthy jobs do, each in a pair of ranks of its own. Their pids are written down."""

import json
import multiprocessing
import os
import sys
import time
from contextlib import nullcontext

import torch
import torch.distributed as dist
from torch._dynamo.utils import counters
from torch.utils.data import DataLoader

STEPS, PAUSE = 20, 1.0


class SlowToSave:
    def __reduce__(self):
        time.sleep(PAUSE)
        return int, ()


def batches(count=STEPS):
    return enumerate(DataLoader(torch.ones(count, 4)))


def one_step(model, optimizer, batch):
    model(batch).square().sum().backward()
    optimizer.step()
    optimizer.zero_grad()


def evaluates_alone(model, optimizer):
    for step, batch in batches():
        one_step(model, optimizer, batch)
        if step == 9 and dist.get_rank() == 0:
            with torch.no_grad():
                for _, held_out in batches(10):
                    model.module(held_out)
                    time.sleep(PAUSE / 10)


def saves_alone(model, optimizer):
    for step, batch in batches():
        one_step(model, optimizer, batch)
        if step == 9 and dist.get_rank() == 0:
            torch.save({"model": model.state_dict(), "slow": SlowToSave()}, "alone.pt")


def compiles_alone(model, optimizer):
    def backend(graph, _):
        time.sleep(PAUSE)
        return graph

    for step, batch in batches():
        one_step(model, optimizer, batch)
        if step == 9 and dist.get_rank() == 0:
            torch.compile(lambda x: x + 1, backend=backend)(batch)


def compiles_the_model(model, optimizer):
    model = torch.compile(model, backend="eager")
    for _, batch in batches():
        one_step(model, optimizer, batch)


def compiles_the_step(model, optimizer):
    compiled = torch.compile(one_step, backend="eager")
    for step, batch in batches():
        compiled(model, optimizer, batch)
        if step == 9:
            torch.save(model.state_dict(), os.devnull)


def accumulates(model, optimizer):
    for number, batch in batches(4 * STEPS):
        is_last = number % 4 == 3
        with nullcontext() if is_last else model.no_sync():
            model(batch).square().sum().backward()
        if is_last:
            optimizer.step()
            optimizer.zero_grad()


def skips_steps(model, optimizer):
    """The scale starts far too high, and keeps growing back."""
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**127, growth_interval=2)
    taken = []
    optimizer.register_step_post_hook(lambda *_: taken.append(None))
    for _, batch in batches():
        scaler.scale((model(batch) + 4).square().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
    assert 0 < len(taken) < STEPS - 4, len(taken)


def main(name, rank):
    torch.manual_seed(0)
    store = f"file://{os.getcwd()}/{name}.store"
    dist.init_process_group("gloo", store, rank=rank, world_size=2)
    # Freeing it just after a backward pass can deadlock with gloo's thread, so it is kept.
    global model
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    globals()[name](model, torch.optim.SGD(model.parameters(), lr=0.001))
    outcome = {
        "weights": model.module.weight.tolist(),
        "graph breaks": sum(counters["graph_break"].values()),
        "graphs": counters["stats"]["unique_graphs"],
    }
    with open(f"{name}{rank}.json", "w") as file:
        json.dump(outcome, file)


if __name__ == "__main__":
    pids, context = {}, multiprocessing.get_context("fork")
    for name in sys.argv[1:]:
        pair = [context.Process(target=main, args=(name, rank)) for rank in range(2)]
        for child in pair:
            child.start()
        for child in pair:
            child.join()
            assert child.exitcode == 0, name
        pids[name] = [child.pid for child in pair]
    with open("pids.json", "w") as file:
        json.dump(pids, file)
