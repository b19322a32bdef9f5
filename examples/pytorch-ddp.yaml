# Two nodes train a small model with DistributedDataParallel, on CPU, in a few seconds.
# The script knows nothing of tracing, and the image has no OpenTelemetry.
#
#   kubectl traintrace submit -f examples/pytorch-ddp.yaml --wait
#
# Plain `kubectl apply` works too. To continue a trace of your own, add the annotation
# opentelemetry.io/traceparent.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: pytorch-ddp
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    numNodes: 2
    resourcesPerNode:
      requests: {cpu: 250m, memory: 512Mi}
    command:
      - bash
      - -c
      - |
        cat >/tmp/train.py <<'END'
        import torch
        import torch.distributed as dist
        from torch import nn

        dist.init_process_group("gloo")
        torch.manual_seed(dist.get_rank())
        x = torch.randn(2048, 2)
        inside_circle = (x.norm(dim=1) < 1.2).long()

        layers = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
        model = nn.parallel.DistributedDataParallel(layers)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
        for epoch in range(5):
            losses = []
            for inputs, labels in zip(x.split(64), inside_circle.split(64)):
                optimizer.zero_grad()
                loss = nn.functional.cross_entropy(model(inputs), labels)
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            print(f"epoch {epoch} loss {sum(losses) / len(losses):.3f}", flush=True)
        dist.destroy_process_group()
        END
        exec torchrun /tmp/train.py
