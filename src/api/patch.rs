//! The changes a TrainJob may make to its runtime's templates, in today's shape and the two older ones.

use k8s_openapi::{
    api::core::v1::{
        Affinity, EnvVar, LocalObjectReference, PodSchedulingGate, PodSecurityContext, SecurityContext, Toleration,
        Volume, VolumeMount,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Labels;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuntimePatch {
    /// Who owns this patch, as a domain and a path: example.com/team.
    #[schemars(length(min = 1, max = 253), extend("x-rules" = [[
        "self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/.+$')",
        "manager must be a domain and a path, such as example.com/team",
    ]]))]
    pub manager: String,
    /// When the patch was written. It does not affect the order.
    #[schemars(extend("format" = "date-time"))]
    pub time: Option<String>,
    /// The changes.
    #[serde(default)]
    pub training_runtime_spec: RuntimeSpecPatch,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuntimeSpecPatch {
    /// Changes to the runtime's template.
    pub template: TemplatePatch<JobSetPatch>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TemplatePatch<Spec: Default> {
    /// Labels and annotations to add or replace.
    pub metadata: ObjectMeta,
    /// Changes to the spec.
    pub spec: Spec,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct JobSetPatch {
    /// Changes to each of the runtime's replicated jobs.
    #[schemars(length(max = 100), extend("x-key" = "name"))]
    pub replicated_jobs: Vec<ReplicatedJobPatch>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ReplicatedJobPatch {
    /// The replicated job to change.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Changes to its Job template.
    #[serde(default)]
    pub template: TemplatePatch<JobPatch>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobPatch {
    /// Changes to the pod template.
    pub template: TemplatePatch<PodPatch>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodPatch {
    /// Replaces the pod's service account.
    #[schemars(length(max = 253), extend("x-immutable" = true))]
    pub service_account_name: Option<String>,
    /// Merged into the pod's security context.
    pub security_context: Option<PodSecurityContext>,
    /// Replaces the pod's grace period.
    #[schemars(range(min = 0), extend("x-immutable" = true))]
    pub termination_grace_period_seconds: Option<i64>,
    /// Volumes to add or replace, by name.
    #[schemars(length(max = 128), extend("x-key" = "name"))]
    pub volumes: Vec<Volume>,
    /// Pull secrets to add.
    #[schemars(length(max = 64), extend("x-key" = "name", "x-immutable" = true))]
    pub image_pull_secrets: Vec<LocalObjectReference>,
    /// Changes to init containers that the runtime has.
    #[schemars(length(max = 64), extend("x-key" = "name"))]
    pub init_containers: Vec<ContainerPatch>,
    /// Changes to containers that the runtime has.
    #[schemars(length(max = 64), extend("x-key" = "name", "x-rules" = [[
        "self.all(c, !(c.name in ['node', 'dataset-initializer', 'model-initializer']) || !has(c.env) || size(c.env) == 0)",
        "env of node, dataset-initializer and model-initializer cannot be patched; use trainer.env or the initializer's env",
    ]]))]
    pub containers: Vec<ContainerPatch>,
    /// Merged by key into the pod's node selector.
    pub node_selector: Labels,
    /// Merged into the pod's affinity; lists are replaced.
    pub affinity: Option<Affinity>,
    /// Replaces the pod's tolerations.
    #[schemars(length(max = 128))]
    pub tolerations: Vec<Toleration>,
    /// Scheduling gates to add.
    #[schemars(length(max = 16), extend("x-key" = "name"))]
    pub scheduling_gates: Vec<PodSchedulingGate>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerPatch {
    /// The container to change.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Variables to add or replace. Use trainer.env or initializer env for those containers.
    #[serde(default)]
    #[schemars(length(max = 128), extend("x-key" = "name"))]
    pub env: Vec<EnvVar>,
    /// Mounts to add or replace, by path.
    #[serde(default)]
    #[schemars(length(max = 128), extend("x-key" = "name"))]
    pub volume_mounts: Vec<VolumeMount>,
    /// Merged into the container's security context.
    pub security_context: Option<SecurityContext>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSpecOverride {
    /// The replicated jobs to change.
    pub target_jobs: Vec<TargetJob>,
    #[serde(flatten)]
    pub spec: PodPatch,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodTemplateOverride {
    /// The replicated jobs to change.
    pub target_jobs: Vec<TargetJob>,
    #[serde(flatten)]
    pub template: TemplatePatch<PodPatch>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TargetJob {
    /// A replicated job's name.
    pub name: String,
}
