//! The JobSet-shaped part of a runtime. We run it with plain Jobs.

use k8s_openapi::api::{batch::v1::JobTemplateSpec, core::v1::PersistentVolumeClaim};
use regex_lite::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{keys, one};

const DNS_LABEL: &str = "^[a-z]([-a-z0-9]*[a-z0-9])?$";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-rules" = [
    [
        "!has(self.replicatedJobs) || !has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder' \
         || self.replicatedJobs.all(job, !has(job.dependsOn))",
        "use either startupPolicyOrder InOrder or dependsOn, not both",
    ],
    [
        "!has(self.replicatedJobs) || size(self.replicatedJobs) == 0 || !has(self.replicatedJobs[0].dependsOn)",
        "the first replicated job cannot have dependsOn",
    ],
    [
        "!has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn) || \
         job.dependsOn.all(needed, needed.name != job.name))",
        "dependsOn must name an earlier replicated job",
    ],
    [
        "!has(self.successPolicy) || !has(self.successPolicy.targetReplicatedJobs) || self.successPolicy.targetReplicatedJobs\
         .all(name, has(self.replicatedJobs) && self.replicatedJobs.exists(job, job.name == name))",
        "successPolicy.targetReplicatedJobs must name replicated jobs",
    ],
    [
        "!has(self.coordinator) || has(self.replicatedJobs) && self.replicatedJobs.exists(job, job.name == self.coordinator.replicatedJob)",
        "coordinator.replicatedJob must name a replicated job",
    ],
]))]
pub struct JobSetSpec {
    /// The groups of identical Jobs.
    #[schemars(length(max = 100), extend("x-key" = "name"))]
    pub replicated_jobs: Vec<ReplicatedJob>,
    /// How pods find each other.
    #[schemars(extend("x-immutable" = true))]
    pub network: Network,
    /// Which Jobs must succeed; all of them if absent.
    #[schemars(extend("x-immutable" = true))]
    pub success_policy: Option<SuccessPolicy>,
    /// What a failed Job leads to; the TrainJob fails if absent.
    #[schemars(extend("x-immutable" = true))]
    pub failure_policy: Option<FailurePolicy>,
    /// Whether replicated jobs start one after another.
    #[schemars(extend("x-immutable" = true))]
    pub startup_policy: Option<StartupPolicy>,
    /// PersistentVolumeClaims to create for each TrainJob.
    #[schemars(length(max = 50), extend("x-immutable" = true))]
    pub volume_claim_policies: Vec<VolumeClaimPolicy>,
    /// The pod whose address is given to the others in a label.
    pub coordinator: Option<Coordinator>,
    /// Deletes the Jobs, pods and Service this long after the end. The TrainJob stays.
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
    /// The TrainJob's own suspend field takes its place.
    pub suspend: Option<bool>,
    /// Handing over to another controller is not implemented: such a TrainJob is refused.
    pub managed_by: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-rules" = [[
    "self.replicas == 1 || !has(self.template.metadata) || !has(self.template.metadata.labels) \
     || !('trainer.kubeflow.org/trainjob-ancestor-step' in self.template.metadata.labels) \
     || !(self.template.metadata.labels['trainer.kubeflow.org/trainjob-ancestor-step'] in ['trainer', 'dataset-initializer', 'model-initializer'])",
    "a trainer or initializer must have replicas 1; use numNodes to scale it",
]]))]
pub struct ReplicatedJob {
    /// Part of each Job's name.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// The Job to create.
    pub template: JobTemplateSpec,
    /// How many Jobs to create.
    #[serde(default = "one")]
    #[schemars(range(min = 0))]
    pub replicas: i32,
    /// Replicated jobs of one group share a run of indexes.
    #[serde(default = "default_group")]
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub group_name: String,
    /// Earlier replicated jobs to wait for.
    #[serde(default)]
    #[schemars(length(max = 5), extend("x-key" = "name", "x-immutable" = true))]
    pub depends_on: Vec<Dependency>,
}

impl ReplicatedJob {
    /// Its ancestor-step label, if that is one that we know.
    pub(crate) fn step(&self) -> Option<&'static str> {
        let label = self.template.metadata.as_ref()?.labels.as_ref()?.get(keys::ANCESTOR_STEP)?;
        [keys::TRAINER, keys::DATASET_INITIALIZER, keys::MODEL_INITIALIZER].into_iter().find(|step| step == label)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
pub struct Dependency {
    /// The replicated job to wait for.
    #[schemars(length(max = 63))]
    pub name: String,
    /// The state that all of its Jobs must reach.
    pub status: Milestone,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
pub enum Milestone {
    Ready,
    Complete,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Network {
    /// Whether pods get DNS names through a headless Service; true if absent.
    #[serde(rename = "enableDNSHostnames")]
    pub enable_dns_hostnames: Option<bool>,
    /// The Service's name; the TrainJob's if absent.
    #[schemars(length(max = 63), pattern("^([a-z]([-a-z0-9]*[a-z0-9])?)?$"))]
    pub subdomain: Option<String>,
    /// Whether pods resolve before they are ready; true if absent.
    pub publish_not_ready_addresses: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SuccessPolicy {
    /// Whether all of the target Jobs must succeed, or any one.
    pub operator: SuccessOperator,
    /// The replicated jobs that count; all if empty.
    #[serde(default)]
    #[schemars(length(max = 100), inner(length(max = 63)))]
    pub target_replicated_jobs: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
pub enum SuccessOperator {
    All,
    Any,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailurePolicy {
    /// How many counted restarts are allowed; none if absent.
    #[schemars(range(min = 0))]
    pub max_restarts: Option<i32>,
    /// Both kinds of recreation wait for the old pods to go. InPlaceRestart keeps the healthy ones.
    #[serde(default)]
    pub restart_strategy: RestartStrategy,
    /// The first rule that matches a failed Job decides. With no match, all Jobs restart.
    #[serde(default)]
    #[schemars(length(max = 100), extend("x-rules" = [[
        "self.all(rule, rule.name == '' || self.exists_one(other, other.name == rule.name))", "rule names must be unique",
    ]]))]
    pub rules: Vec<FailureRule>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum RestartStrategy {
    #[default]
    Recreate,
    BlockingRecreate,
    InPlaceRestart,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailureRule {
    /// The rule's name, which may be empty.
    #[schemars(length(max = 128), pattern("^([A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?)?$"))]
    pub name: String,
    /// What to do.
    pub action: FailureAction,
    /// Reasons of the Job's Failed condition to match; any if empty.
    #[serde(default)]
    #[schemars(extend("items" = {"type": "string", "enum": [
        "BackoffLimitExceeded", "DeadlineExceeded", "FailedIndexes", "MaxFailedIndexesExceeded", "PodFailurePolicy",
    ]}))]
    pub on_job_failure_reasons: Vec<String>,
    /// Regular expressions for that condition's message; any if empty.
    #[serde(default)]
    pub on_job_failure_message_patterns: Vec<String>,
    /// The replicated jobs to match; any if empty.
    #[serde(default)]
    pub target_replicated_jobs: Vec<String>,
}

impl FailureRule {
    pub(crate) fn targets(&self, replicated_job: &str) -> bool {
        self.target_replicated_jobs.is_empty() || self.target_replicated_jobs.iter().any(|name| name == replicated_job)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
pub enum FailureAction {
    FailJobSet,
    RestartJobSet,
    RestartJobSetAndIgnoreMaxRestarts,
    RestartJob,
    RestartJobAndIgnoreMaxRestarts,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StartupPolicy {
    /// InOrder starts each replicated job once the earlier ones are ready.
    pub startup_policy_order: StartupOrder,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
pub enum StartupOrder {
    AnyOrder,
    InOrder,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeClaimPolicy {
    /// Each becomes the claim TEMPLATE-TRAINJOB, and a volume in every pod that mounts TEMPLATE.
    #[schemars(length(max = 50))]
    pub templates: Vec<PersistentVolumeClaim>,
    /// Whether the claims outlive the TrainJob.
    pub retention_policy: RetentionPolicy,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RetentionPolicy {
    /// What happens to the claims when the TrainJob is deleted.
    pub when_deleted: Retention,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Retention {
    #[default]
    Delete,
    Retain,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coordinator {
    /// The replicated job that it belongs to.
    #[schemars(length(max = 63))]
    pub replicated_job: String,
    /// Its Job's index; 0 if absent.
    pub job_index: Option<i32>,
    /// Its completion index; 0 if absent.
    pub pod_index: Option<i32>,
}

fn default_group() -> String {
    "default".into()
}

/// One Job of one attempt.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// The replicated job's position in the runtime.
    pub group: usize,
    pub replica: i32,
    pub attempt: u32,
    pub suspended: bool,
}

pub fn job_name(train_job: &str, replicated_job: &str, replica: i32) -> String {
    format!("{train_job}-{replicated_job}-{replica}")
}

/// Compiles one of `onJobFailureMessagePatterns`. A short one can expand a great deal, so the result is limited too.
pub(crate) fn pattern(text: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(text).size_limit(32 << 10).build()
}
