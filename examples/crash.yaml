# A job that crashes: one sample of rank 1 has a label that the model has no class for.
# Rank 0 then fails too, on its broken connection. The verdict names rank 1, the line and the step.
#
#   kubectl traintrace submit -f examples/crash.yaml --wait
#   kubectl traintrace logs crash --failed
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: torch-once
  labels:
    trainer.kubeflow.org/framework: torch
spec:
  mlPolicy:
    torch: {}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              backoffLimit: 0
              template:
                spec:
                  restartPolicy: Never
                  containers:
                    - name: node
                      image: pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: crash
spec:
  runtimeRef: {kind: TrainingRuntime, name: torch-once}
  trainer:
    numNodes: 2
    resourcesPerNode:
      requests: {cpu: 100m, memory: 512Mi}
    command:
      - bash
      - -c
      - |
        cat >/tmp/train.py <<'END'
        import torch
        import torch.distributed as dist
        from torch import nn

        dist.init_process_group("gloo")
        x = torch.randn(4096, 2)
        y = (x.norm(dim=1) < 1.2).long()
        if dist.get_rank() == 1:
            y[1000] = 7

        model = nn.parallel.DistributedDataParallel(nn.Linear(2, 2))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        for inputs, labels in zip(x.split(32), y.split(32)):
            loss = nn.functional.cross_entropy(model(inputs), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        dist.destroy_process_group()
        END
        exec torchrun /tmp/train.py
