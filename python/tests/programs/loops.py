"""Training loops of one process. Each runs in a child of its own, whose pid is written down."""

import json
import multiprocessing
import sys
import traceback
import warnings
from datetime import timedelta

import torch
import torch._dynamo
import torch.distributed as dist
import torch.distributed.checkpoint as shards

NAN = float("nan")
weight = torch.nn.Parameter(torch.ones(2))


def sgd():
    return torch.optim.SGD([weight], lr=0.01)


def train(optimizer, steps, bad=(), scaler=None):
    for step in range(steps):
        loss = (weight * (NAN if step in bad else 1.0)).sum()
        if scaler:
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        else:
            loss.backward()
            optimizer.step()
        optimizer.zero_grad()


def diverges():
    train(sgd(), 10, bad=[6])


def recovers():
    optimizer = sgd()
    for step in range(10):
        (weight.sum() + (NAN if step == 3 else 0)).backward()
        optimizer.step()


def scaler_skips():
    train(sgd(), 10, bad=[0, 1, 2, 8, 9], scaler=torch.amp.GradScaler("cpu"))


def scaler_diverges():
    train(sgd(), 40, bad=range(5, 40), scaler=torch.amp.GradScaler("cpu"))


def scaler_disabled():
    train(sgd(), 10, bad=[8], scaler=torch.amp.GradScaler("cpu", enabled=False))


def two_optimizers():
    generator, critic = sgd(), sgd()
    for _ in range(4):
        train(generator, 1)
        train(critic, 5)


def second_phase():
    first, second = sgd(), sgd()
    train(first, 5)
    train(second, 20)


def subclass():
    class Clipped(torch.optim.SGD):
        def step(self):
            super().step()

    sgd()
    train(Clipped([weight], lr=0.1), 3)


def saves():
    optimizer = sgd()
    train(optimizer, 3)
    torch.save({"weight": weight}, "saves.pt")
    train(optimizer, 2)
    torch.save(weight, "prediction.pt")
    try:
        torch.save({"weight": weight}, "no/such/directory")
    except RuntimeError as error:
        assert "_traintrace_auto" not in "".join(traceback.format_exception(error))
    else:
        raise AssertionError("the error was swallowed")


def resumes():
    torch.save({"weight": weight}, "resumes.pt")
    torch.load("resumes.pt")
    train(sgd(), 1)


def loads_data():
    torch.save(torch.ones(3), "data.pt")
    torch.load("data.pt")
    train(sgd(), 1)


def shards_resume_and_save():
    warnings.simplefilter("ignore")
    state, optimizer = {"weight": weight.data}, sgd()
    shards.save(state, checkpoint_id="first")
    shards.load(state, checkpoint_id="first")
    train(optimizer, 2)
    shards.save(state, checkpoint_id="second")
    train(optimizer, 1)


def shards_save_later():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    optimizer = sgd()
    train(optimizer, 2)
    future = shards.async_save({"weight": weight.data}, checkpoint_id="later")
    train(optimizer, 3)
    future.result()


def own_work():
    class Work(dist.Work):
        def wait(self, *args):
            return super().wait(*args)

    train(sgd(), 1)
    try:
        Work().wait(timedelta(milliseconds=1))
    except RecursionError:
        raise
    except RuntimeError as error:
        assert "timed out" in str(error)


def starts_a_loader():
    optimizer = sgd()
    for _ in torch.utils.data.DataLoader(range(3), num_workers=1):
        train(optimizer, 1)


if __name__ == "__main__":
    children = {}
    for name in sys.argv[1:]:
        child = multiprocessing.get_context("fork").Process(target=globals()[name])
        child.start()
        child.join()
        children[name] = {"pid": child.pid, "code": child.exitcode}
    with open("children.json", "w") as file:
        json.dump(children, file)
