# Generated from charts/traintrace by deploy/generate. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: kubeflow-system
---
# Source: traintrace/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: traintrace
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
---
# Source: traintrace/templates/runtimes.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: traintrace-runtimes
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
---
# Source: traintrace/templates/service.yaml
# The operator fills this in and rotates it. Helm never declares the data, so an upgrade leaves it alone.
apiVersion: v1
kind: Secret
metadata:
  name: traintrace-ca
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
type: Opaque
---
# Source: traintrace/templates/public.yaml
# What the plugin and the Python package read. The leading operator adds the key `operator`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: traintrace-public
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
data:
  image: "localhost/traintrace:0.2.0"
---
# Source: traintrace/templates/public.yaml
# The Kubeflow SDK reads this when a client is made. The value is the Trainer API that we implement.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubeflow-trainer-public
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
data:
  kubeflow_trainer_version: v2.3.0
---
# Source: traintrace/templates/runtimes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: traintrace-runtimes
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
data:
  runtimes.yaml: |
    ---
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: ClusterTrainingRuntime
    metadata:
      name: jax-distributed
      labels:
        app.kubernetes.io/part-of: traintrace
        app.kubernetes.io/version: "0.2.0"
        trainer.kubeflow.org/framework: jax
    spec:
      mlPolicy: {numNodes: 1, jax: {}}
      template:
        spec:
          replicatedJobs:
            - name: node
              template:
                metadata:
                  labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
                spec:
                  template:
                    spec:
                      volumes: [{name: traintrace-shm, emptyDir: {medium: Memory}}]
                      containers:
                        - name: node
                          image: "nvcr.io/nvidia/jax:25.10-py3"
                          volumeMounts: [{name: traintrace-shm, mountPath: /dev/shm}]
    ---
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: ClusterTrainingRuntime
    metadata:
      name: mpi-distributed
      labels:
        app.kubernetes.io/part-of: traintrace
        app.kubernetes.io/version: "0.2.0"
        trainer.kubeflow.org/framework: mpi
    spec:
      mlPolicy:
        numNodes: 1
        mpi: {runLauncherAsNode: true, sshAuthMountPath: /home/mpiuser/.ssh}
      template:
        spec:
          successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
          replicatedJobs:
            - name: node
              template:
                spec:
                  template:
                    spec:
                      securityContext: {runAsUser: 1000, fsGroup: 1000}
                      volumes: [{name: traintrace-shm, emptyDir: {medium: Memory}}]
                      containers:
                        - name: node
                          image: "ghcr.io/kubeflow/trainer/deepspeed-runtime"
                          volumeMounts: [{name: traintrace-shm, mountPath: /dev/shm}]
                          command: [/usr/sbin/sshd, -D, -e, -f, /dev/null]
                          args: [-p, "2222", -h, /home/mpiuser/.ssh/id_rsa, -o, PidFile=none, -o, StrictModes=no]
                          readinessProbe:
                            tcpSocket: {port: 2222}
                            periodSeconds: 2
            - name: launcher
              dependsOn: [{name: node, status: Ready}]
              template:
                metadata:
                  labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
                spec:
                  template:
                    spec:
                      securityContext: {runAsUser: 1000, fsGroup: 1000}
                      volumes: [{name: traintrace-shm, emptyDir: {medium: Memory}}]
                      containers:
                        - name: node
                          image: "ghcr.io/kubeflow/trainer/deepspeed-runtime"
                          volumeMounts: [{name: traintrace-shm, mountPath: /dev/shm}]
                          env:
                            - name: OMPI_MCA_plm_rsh_agent
                              value: ssh -p 2222 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null
                            # The same for OpenMPI 5, which ignores the variable above.
                            - name: PRTE_MCA_plm_ssh_agent
                              value: ssh -p 2222 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ConnectionAttempts=10
    ---
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: ClusterTrainingRuntime
    metadata:
      name: torch-distributed
      labels:
        app.kubernetes.io/part-of: traintrace
        app.kubernetes.io/version: "0.2.0"
        trainer.kubeflow.org/framework: torch
    spec:
      mlPolicy: {numNodes: 1, torch: {}}
      template:
        spec:
          replicatedJobs:
            - name: node
              template:
                metadata:
                  labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
                spec:
                  template:
                    spec:
                      volumes: [{name: traintrace-shm, emptyDir: {medium: Memory}}]
                      containers:
                        - name: node
                          image: "pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime"
                          volumeMounts: [{name: traintrace-shm, mountPath: /dev/shm}]
    ---
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: ClusterTrainingRuntime
    metadata:
      name: xgboost-distributed
      labels:
        app.kubernetes.io/part-of: traintrace
        app.kubernetes.io/version: "0.2.0"
        trainer.kubeflow.org/framework: xgboost
    spec:
      mlPolicy: {numNodes: 1, xgboost: {}}
      template:
        spec:
          replicatedJobs:
            - name: node
              template:
                metadata:
                  labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
                spec:
                  template:
                    spec:
                      volumes: [{name: traintrace-shm, emptyDir: {medium: Memory}}]
                      containers:
                        - name: node
                          image: "ghcr.io/kubeflow/trainer/xgboost-runtime"
                          volumeMounts: [{name: traintrace-shm, mountPath: /dev/shm}]
---
# Source: traintrace/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traintrace-jobs
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
rules:
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch]}
  - {apiGroups: [traintrace.dev], resources: [tracingpolicies], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch, create]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainingruntimes], verbs: [list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs/status], verbs: [patch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs/finalizers], verbs: [update]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, delete]}
  - {apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, patch, delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
---
# Source: traintrace/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traintrace
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
rules:
  - {apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [trainer.kubeflow.org], verbs: [list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [trainjobs.trainer.kubeflow.org], verbs: [get]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [jobsets.jobset.x-k8s.io], verbs: [create, patch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
# Source: traintrace/templates/runtimes.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traintrace-runtimes
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups:
    - trainer.kubeflow.org
    resourceNames:
    - jax-distributed
    - mpi-distributed
    - torch-distributed
    - xgboost-distributed
    resources:
    - clustertrainingruntimes
    verbs:
    - get
    - create
    - patch
---
# Source: traintrace/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traintrace-view
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [traintrace.dev], resources: [tracingpolicies], verbs: [get, list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs, trainingruntimes], verbs: [get, list, watch]}
---
# Source: traintrace/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traintrace-edit
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [create, update, patch, delete, deletecollection]}
---
# Source: traintrace/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traintrace-admin
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [traintrace.dev], resources: [tracingpolicies], verbs: [create, update, patch, delete, deletecollection]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainingruntimes], verbs: [create, update, patch, delete, deletecollection]}
---
# Source: traintrace/templates/user-roles.yaml
# Cluster-scoped reads, which a RoleBinding to view or edit cannot give.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traintrace-reader
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - clustertrainingruntimes.trainer.kubeflow.org
      - tracingpolicies.traintrace.dev
      - trainingruntimes.trainer.kubeflow.org
      - trainjobs.trainer.kubeflow.org
    verbs: [get]
  - {apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes], verbs: [get, list]}
---
# Source: traintrace/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: traintrace-jobs
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traintrace-jobs}
subjects:
  - {kind: ServiceAccount, name: traintrace, namespace: "kubeflow-system"}
---
# Source: traintrace/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: traintrace
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traintrace}
subjects:
  - {kind: ServiceAccount, name: traintrace, namespace: "kubeflow-system"}
---
# Source: traintrace/templates/runtimes.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: traintrace-runtimes
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traintrace-runtimes}
subjects:
  - {kind: ServiceAccount, name: traintrace-runtimes, namespace: "kubeflow-system"}
---
# Source: traintrace/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: traintrace-reader
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traintrace-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Source: traintrace/templates/public.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: traintrace-public
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [traintrace-public, kubeflow-trainer-public]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [traintrace]
    verbs: [get]
---
# Source: traintrace/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: traintrace
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [traintrace], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [traintrace-public], verbs: [get, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [traintrace-ca], verbs: [get, update]}
---
# Source: traintrace/templates/public.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: traintrace-public
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: traintrace-public}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Source: traintrace/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: traintrace
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: traintrace}
subjects:
  - {kind: ServiceAccount, name: traintrace, namespace: "kubeflow-system"}
---
# Source: traintrace/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: traintrace
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
    app.kubernetes.io/name: traintrace
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: traintrace
    app.kubernetes.io/component: operator
  ports:
    - {name: admin, port: 8080, targetPort: admin}
    - {name: https, port: 10443, targetPort: https}
---
# Source: traintrace/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: traintrace
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: traintrace
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/name: traintrace
        app.kubernetes.io/part-of: traintrace
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: traintrace
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: traintrace
              app.kubernetes.io/component: operator
      containers:
        - name: traintrace
          image: "localhost/traintrace:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --leader-elect
            - --admin-addr=0.0.0.0:8080
            - --concurrency=16
            - --heartbeat-url=https://traintrace.kubeflow-system.svc:10443
            - --https-addr=0.0.0.0:10443
            - --https-name=traintrace.kubeflow-system.svc
            - --log-level=info
            - --mode=standalone
            - --operator-namespace=kubeflow-system
            - --span-budget=2000
            - --label-attribute=kueue.x-k8s.io/queue-name
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: http/protobuf}
          ports:
            - {name: admin, containerPort: 8080}
            - {name: https, containerPort: 10443}
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
# Source: traintrace/templates/runtimes.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: traintrace-runtimes
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # Without Helm nothing else removes it, and a Job cannot be updated in place.
  ttlSecondsAfterFinished: 60
  template:
    spec:
      serviceAccountName: traintrace-runtimes
      restartPolicy: OnFailure
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      enableServiceLinks: false
      containers:
        - name: apply
          image: "localhost/traintrace:0.2.0"
          imagePullPolicy: IfNotPresent
          args: [apply-runtimes, -f, /etc/traintrace/runtimes/runtimes.yaml]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: runtimes, mountPath: /etc/traintrace/runtimes, readOnly: true}
      volumes:
        - name: runtimes
          configMap: {name: traintrace-runtimes}
