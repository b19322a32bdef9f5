# A job that hangs and recovers: rank 1 waits for a data server that has stopped answering.
# The verdict names the rank and the line. At the timeout the ranks are restarted in their pods,
# and resume from their checkpoints.
#
#   kubectl traintrace submit -f examples/hang.yaml
#   kubectl traintrace explain hang --watch
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: torch-restarting
  labels:
    trainer.kubeflow.org/framework: torch
spec:
  mlPolicy:
    torch: {}
  template:
    spec:
      failurePolicy: {maxRestarts: 3, restartStrategy: InPlaceRestart}
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: hang
  annotations:
    # Short, so that you need not wait. A real job wants minutes.
    traintrace.dev/stuck-after: 15s
    traintrace.dev/no-progress-timeout: 20s
spec:
  runtimeRef: {kind: TrainingRuntime, name: torch-restarting}
  trainer:
    numNodes: 2
    resourcesPerNode:
      requests: {cpu: 100m, memory: 512Mi}
    command:
      - bash
      - -c
      - |
        cat >/tmp/train.py <<'END'
        import os
        import socket
        import time

        import torch
        import torch.distributed as dist

        CHECKPOINT = "/tmp/checkpoint.pt"  # It lasts as long as the pod. A real job wants a volume.
        first = 0


        def load_batch(step):
            if dist.get_rank() == 1 and step == 110 and first == 0:
                server, _silent = socket.socketpair()
                server.recv(1)
            return torch.randn(32, 8)


        dist.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        if os.path.exists(CHECKPOINT):
            first, weights = torch.load(CHECKPOINT)
            model.load_state_dict(weights)

        for step in range(first, 220):
            x = load_batch(step)
            time.sleep(0.05)  # Stands in for a larger model.
            loss = torch.nn.functional.mse_loss(model(x), x.sum(dim=1, keepdim=True))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if (step + 1) % 50 == 0:
                torch.save((step + 1, model.state_dict()), CHECKPOINT)
        dist.destroy_process_group()
        END
        exec torchrun /tmp/train.py
