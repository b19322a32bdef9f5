"""Fits a line with Lightning, in epochs of 8 batches and 4 steps."""

import argparse
import importlib
import json

import torch
from torch.utils.data import DataLoader, TensorDataset

parser = argparse.ArgumentParser()
parser.add_argument("--package", default="lightning.pytorch")
parser.add_argument("--devices", type=int, default=1)
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--nan-from", type=int, default=1000)
parser.add_argument("--resume")
options = parser.parse_args()
lightning = importlib.import_module(options.package)
losses = []


class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def loss(self, batch):
        return torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])

    def training_step(self, batch):
        loss = self.loss(batch) * (float("nan") if self.global_step >= options.nan_from else 1)
        losses.append(loss.item())
        return loss

    def validation_step(self, batch):
        self.log("validation", self.loss(batch), sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.05)


torch.manual_seed(0)
inputs = torch.randn(32 * options.devices, 4)
data = TensorDataset(inputs, inputs.sum(1, keepdim=True))
trainer = lightning.Trainer(
    accelerator="cpu",
    devices=options.devices,
    max_epochs=options.epochs,
    accumulate_grad_batches=2,
    logger=False,
    enable_progress_bar=False,
    callbacks=[lightning.callbacks.ModelCheckpoint("out", "{step}", every_n_train_steps=5)],
)
trainer.fit(Line(), DataLoader(data, 4), DataLoader(data, 4), ckpt_path=options.resume)
with open(f"losses{trainer.global_rank}.json", "w") as file:
    json.dump(losses, file)
