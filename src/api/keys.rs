//! Well-known names, labels and annotations.

pub const TRAINER_GROUP: &str = "trainer.kubeflow.org";
pub const TRAINER_API_VERSION: &str = "trainer.kubeflow.org/v1alpha1";
pub const OUR_GROUP: &str = "traintrace.dev";
pub const VERSION: &str = "v1alpha1";

pub const CONTROLLER: &str = "trainer.kubeflow.org/trainjob-controller";
pub const CLUSTER_RUNTIME: &str = "ClusterTrainingRuntime";
pub const NAMESPACED_RUNTIME: &str = "TrainingRuntime";

/// On a Job template: which step of the TrainJob the replicated job is.
pub const ANCESTOR_STEP: &str = "trainer.kubeflow.org/trainjob-ancestor-step";
pub const TRAINER: &str = "trainer";
pub const DATASET_INITIALIZER: &str = "dataset-initializer";
pub const MODEL_INITIALIZER: &str = "model-initializer";
pub const NODE: &str = "node";
pub const LAUNCHER: &str = "launcher";

pub const JOBSET_NAME: &str = "jobset.sigs.k8s.io/jobset-name";
pub const JOBSET_UID: &str = "jobset.sigs.k8s.io/jobset-uid";
pub const REPLICATED_JOB: &str = "jobset.sigs.k8s.io/replicatedjob-name";
pub const RESTART_ATTEMPT: &str = "jobset.sigs.k8s.io/restart-attempt";
pub(crate) const JOB_RESTART_ATTEMPT: &str = "jobset.sigs.k8s.io/job-restart-attempt";
pub const JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";
pub const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
pub const JOB_NAME: &str = "batch.kubernetes.io/job-name";

pub const TRACEPARENT: &str = "opentelemetry.io/traceparent";
pub const TRACESTATE: &str = "opentelemetry.io/tracestate";
pub const BAGGAGE: &str = "opentelemetry.io/baggage";

pub const OUR_PREFIX: &str = "traintrace.dev/";
pub const TRACING: &str = "traintrace.dev/tracing";
pub const SKIP_CONTAINERS: &str = "traintrace.dev/skip-containers";
pub const ROLE: &str = "traintrace.dev/role";
pub const TRAINED_BY: &str = "traintrace.dev/trainjob";
pub const INJECT: &str = "traintrace.dev/inject";
pub const OPERATOR_NAMESPACE: &str = "traintrace.dev/operator-namespace";
/// On a pod: the cluster-wide CA bundle, for a downward-API volume to turn into a file.
pub const CA_BUNDLE: &str = "traintrace.dev/ca-bundle";
/// On a Job: when it was first allowed to run.
pub const LAUNCHED_AT: &str = "traintrace.dev/launched-at";
/// On a Job: a digest of the template it was made from.
pub const TEMPLATE_DIGEST: &str = "traintrace.dev/template-digest";
/// On a Job: its template's TTL, which we apply once its outcome is on record.
pub const JOB_TTL: &str = "traintrace.dev/ttl-seconds-after-finished";

/// On a Job: the TrainJob's generation when we last let the Job run. If it is suspended now, someone else did that.
pub(crate) const STARTED_FOR: &str = "traintrace.dev/started-for-generation";

/// On a pod: whether its ranks are watched, or why not.
pub(crate) const WATCHING: &str = "traintrace.dev/watching";
/// On a TrainJob: each new value asks once for every rank's stack.
pub(crate) const STACKS: &str = "traintrace.dev/stacks";
/// On a TrainJob: each new value asks for one restart.
pub(crate) const RESTART: &str = "traintrace.dev/restart";
/// The audience of the token that a reporter sends.
pub(crate) const HEARTBEAT_AUDIENCE: &str = "traintrace.dev/heartbeats";

pub(crate) const KUEUE_QUEUE: &str = "kueue.x-k8s.io/queue-name";
pub(crate) const KUEUE_JOB_UID: &str = "kueue.x-k8s.io/job-uid";
/// The manager of the entry that Kueue adds to `runtimePatches`, and fills in while the job holds quota.
pub(crate) const KUEUE_MANAGER: &str = "kueue.x-k8s.io/manager";

pub const KUBEFLOW_NAMESPACE: &str = "kubeflow-system";
/// The ConfigMap in the operator's namespace that every user may read.
pub const PUBLIC_CONFIG_MAP: &str = "traintrace-public";
pub const LEASE: &str = "traintrace";

pub fn is_initializer(replicated_job: &str) -> bool {
    matches!(replicated_job, DATASET_INITIALIZER | MODEL_INITIALIZER)
}

/// Whether `name` is an RFC 1123 subdomain, as most object names must be.
pub fn is_dns_subdomain(name: &str) -> bool {
    let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let label =
        |part: &str| part.starts_with(edge) && part.ends_with(edge) && part.chars().all(|c| edge(c) || c == '-');
    name.len() <= 253 && name.split('.').all(label)
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    let edge = |c: char| c.is_ascii_alphanumeric();
    prefix.is_none_or(is_dns_subdomain)
        && name.len() <= 63
        && name.starts_with(edge)
        && name.ends_with(edge)
        && name.chars().all(|c| edge(c) || "-_.".contains(c))
}
