# standalone: traintrace runs TrainJobs. observe: Kubeflow Trainer runs them, and traintrace adds the trace.
mode: standalone

image:
  # Required, registry included: where `make image push IMG=...` put the image.
  repository: ""
  # Defaults to the chart's appVersion. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
# [{name: ...}], for every pod of this chart.
imagePullSecrets: []

# Where the operator sends its own spans. Objects named here are in the release's namespace, and are re-read
# when they change. With no endpoint and no bundled Jaeger, jobs run and context still reaches their pods.
exporter:
  # May hold $(HOST_IP), for a collector on every node.
  endpoint: ""
  # http/protobuf (usually port 4318) or grpc (4317).
  protocol: http/protobuf
  # Decides for jobs that arrive without a trace context. An OTEL_TRACES_SAMPLER name, and its argument.
  sampler: ""
  samplerArg: ""
  # Secret with key `headers`, holding `name=value,name=value`.
  headersSecret: ""
  # ConfigMap with key `ca.crt`.
  caConfigMap: ""
  # Secret with keys `tls.crt` and `tls.key`.
  clientCertificateSecret: ""

# What traced pods get, unless a TracingPolicy, an annotation or their own env says otherwise.
pods:
  # Default to the exporter's. The endpoint may hold $(HOST_IP).
  endpoint: ""
  protocol: ""
  # OTEL_TRACES_EXPORTER, OTEL_TRACES_SAMPLER and its argument.
  exporter: ""
  sampler: ""
  samplerArg: ""
  # ConfigMap in the release's namespace whose `ca.crt` is handed to pods in every namespace.
  # Defaults to exporter.caConfigMap while pods use the exporter's endpoint.
  sharedCaConfigMap: ""
  # These three are looked up in each job's own namespace, with the same keys as under `exporter`.
  caConfigMap: ""
  headersSecret: ""
  clientCertificateSecret: ""
  resourceAttributes: {}
  # Watch and trace Python training code that does not import the traintrace package. null does so wherever
  # that cannot change what the program imports, true does so everywhere, and false nowhere.
  pythonAutoInstrumentation: null

# TrainJob labels that become `k8s.label.<key>` on the operator's spans and the pods' resources.
labelAttributes: [kueue.x-k8s.io/queue-name]
# How the plugin and the Python package link to a trace, such as https://jaeger.example.com/trace/{traceId}.
traceUrlTemplate: ""

# An in-memory Jaeger for a first look. It becomes the exporter's endpoint, and forgets on restart.
jaeger:
  enabled: false
  image: jaegertracing/jaeger:2.12.0
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

crds:
  # Install and upgrade the CRDs with the release. Observe mode installs only TracingPolicy.
  enabled: true
  # Leave them, and so every TrainJob, in place on uninstall.
  keep: true

# Runtimes named <key>-distributed, in standalone mode. They outlive the release, as their jobs do.
runtimes:
  enabled: true
  # An empty image leaves that runtime out.
  images:
    torch: pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
    # Needs OpenMPI, sshd and a user `mpiuser` with UID 1000: see docs/install.md.
    mpi: ghcr.io/kubeflow/trainer/deepspeed-runtime
    jax: nvcr.io/nvidia/jax:25.10-py3
    xgboost: ghcr.io/kubeflow/trainer/xgboost-runtime

# Serve one namespace, through Roles. Empty serves them all.
watchNamespace: ""
# False never reads ClusterTrainingRuntimes, and makes the runtimes above TrainingRuntimes in watchNamespace.
clusterRuntimes: true

# Pods' reports to the operator, from which it finds hangs, stragglers and progress.
heartbeats:
  # Checking pods' tokens takes a ClusterRole. null is on unless the install would otherwise have Roles alone.
  enabled: null

# The endpoint behind the SDK's update_trainjob_status(). Standalone mode only.
progress:
  enabled: false

# Traces pods that traintrace does not launch: those labelled traintrace.dev/inject=true. It fails open.
webhook:
  # Observe mode turns it on regardless, and adds JobSet's pods.
  enabled: false
  # Also select the pods of LLMInferenceServices and InferenceServices.
  kserve: false
  timeoutSeconds: 2
  # Label expressions that a namespace must match. kube-system is always left out.
  namespaceExpressions: []

kueue:
  # Kueue exits if it finds the TrainJob CRD without JobSet's. null adds a stand-in for that CRD where the
  # cluster has none, true makes the stand-in part of this release, and false never adds it.
  jobSetCRD: null

rbac:
  # Add TrainJobs, runtimes and policies to the built-in view, edit and admin roles.
  aggregate: true
  # Groups that may read ClusterTrainingRuntimes and our CRDs, as the SDK and `doctor` do.
  readerGroups: ["system:authenticated"]
serviceAccount:
  annotations: {}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  rules: false
  # A ConfigMap labelled grafana_dashboard=1, for Grafana's sidecar.
  dashboard: false
  # Put on all three, for your Prometheus's selectors.
  labels: {}
podDisruptionBudget:
  enabled: false
networkPolicy:
  enabled: false
  # NetworkPolicy peers that may read metrics. Empty admits any pod in the cluster.
  metricsFrom: []

# One replica leads; the others keep warm caches and serve the webhook, progress and heartbeats.
replicaCount: 2
logLevel: info
# TrainJobs reconciled at once, and the most spans the operator sends for one job.
concurrency: 16
spanBudget: 2000
# For sizing, see docs/performance.md.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
affinity: {}
# Empty prefers one replica a node.
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
