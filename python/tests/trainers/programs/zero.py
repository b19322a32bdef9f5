"""Trains with ZeRO until step 6, two batches a step, from a checkpoint if there is one."""

import argparse
import json

import deepspeed
import torch

parser = argparse.ArgumentParser()
parser.add_argument("--stage", type=int)
parser.add_argument("--nan-from", type=int, default=1000)
options = parser.parse_args()

deepspeed.init_distributed("gloo")
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Linear(8, 1))
optimizer = torch.optim.Adam([{"params": layer.parameters()} for layer in model])
calls = []
optimizer.register_step_post_hook(lambda *_: calls.append(None))
config = {
    "train_micro_batch_size_per_gpu": 2,
    "gradient_accumulation_steps": 2,
    "zero_optimization": {
        "stage": options.stage,
        "reduce_bucket_size": 1000,
        "allgather_bucket_size": 1000,
    },
}
engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
engine.load_checkpoint("out")
while (step := engine.global_steps) < 6:
    loss = engine(torch.randn(2, 4)).square().mean()
    engine.backward(loss * (float("nan") if step >= options.nan_from else 1))
    engine.step()
    if (step, engine.global_steps) == (3, 4):
        engine.save_checkpoint("out")
with open(f"calls{engine.global_rank}.json", "w") as file:
    json.dump(len(calls), file)
