"""One trace from the Kubeflow SDK's train() into both ranks of an unedited DDP function.

pip install kubeflow "./python[telemetry]"
OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 python examples/sdk_train.py
"""

import traintrace
from kubeflow.trainer import CustomTrainer, TrainerClient


def fit_line() -> None:
    import time

    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    torch.manual_seed(dist.get_rank())
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(200):
        x = torch.randn(32, 8)
        loss = torch.nn.functional.mse_loss(model(x), x.sum(dim=1, keepdim=True))
        time.sleep(0.1)  # Stands in for a larger model.
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 50 == 0:
            print(f"step {step} loss {loss.item():.3f}", flush=True)
    dist.destroy_process_group()


traintrace.configure()

client = TrainerClient()
name = client.train(
    runtime="torch-distributed",
    trainer=CustomTrainer(func=fit_line, num_nodes=2, resources_per_node={"cpu": 0.5}),
)
print(f"TrainJob {name} is submitted", flush=True)
client.wait_for_job_status(name)
print(*client.get_job_logs(name), sep="\n")
print(f"TrainJob {name} is complete")
