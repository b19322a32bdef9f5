//! The TrainJob's spec.

use k8s_openapi::{
    api::core::v1::{EnvVar, LocalObjectReference, ResourceRequirements},
    apimachinery::pkg::util::intstr::IntOrString,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Labels, keys,
    patch::{PodSpecOverride, PodTemplateOverride, RuntimePatch},
};

/// The fields of the spec that Kubeflow Trainer has since removed.
pub(crate) const OLDER_FIELDS: [&str; 4] = ["labels", "annotations", "podSpecOverrides", "podTemplateOverrides"];

/// What to train, and on which runtime.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-rules" = [[
    "has(self.trainer) == has(oldSelf.trainer) && has(self.initializer) == has(oldSelf.initializer)",
    "trainer and initializer cannot be added or removed; create a new TrainJob",
]]))]
pub struct TrainJobSpec {
    /// The runtime that supplies the pod templates. It is copied when the job is first seen.
    #[schemars(extend("x-immutable" = true))]
    pub runtime_ref: RuntimeRef,
    /// Where the dataset and the model come from. It cannot be changed.
    pub initializer: Option<Initializers>,
    /// Overrides for the training container. They cannot be changed.
    pub trainer: Option<Trainer>,
    /// Changes to the runtime's templates, applied in order. Editable only around a suspension.
    #[serde(default)]
    #[schemars(length(max = 16), extend("x-key" = "manager"))]
    pub runtime_patches: Vec<RuntimePatch>,
    /// Stops the job's pods until it is set back to false.
    #[serde(default)]
    pub suspend: bool,
    /// Fails the job this many seconds after it was created or last resumed.
    #[schemars(range(min = 1), extend("x-immutable" = true))]
    pub active_deadline_seconds: Option<i64>,
    /// The controller in charge. Jobs that MultiKueue manages are left alone.
    #[serde(default = "controller")]
    #[schemars(extend("x-immutable" = true, "enum" = [keys::CONTROLLER, "kueue.x-k8s.io/multikueue"]))]
    pub managed_by: String,
    /// From API 2.1 and earlier: labels for the child Jobs. Prefer runtimePatches.
    #[serde(default)]
    pub labels: Labels,
    /// From API 2.1 and earlier: annotations for the child Jobs. Prefer runtimePatches.
    #[serde(default)]
    pub annotations: Labels,
    /// From API 2.0: pod changes, applied before runtimePatches.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub pod_spec_overrides: Vec<PodSpecOverride>,
    /// From API 2.1: pod changes, applied before runtimePatches.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub pod_template_overrides: Vec<PodTemplateOverride>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeRef {
    /// The runtime's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The runtime's API group.
    #[serde(default = "trainer_group")]
    #[schemars(length(max = 253), extend("enum" = [keys::TRAINER_GROUP]))]
    pub api_group: String,
    /// ClusterTrainingRuntime, or TrainingRuntime for one in the job's namespace.
    #[serde(default = "cluster_runtime")]
    #[schemars(length(max = 253), extend("enum" = [keys::CLUSTER_RUNTIME, keys::NAMESPACED_RUNTIME]))]
    pub kind: String,
}

impl RuntimeRef {
    pub fn is_supported(&self) -> bool {
        self.api_group == keys::TRAINER_GROUP && (self.is_cluster_scoped() || self.kind == keys::NAMESPACED_RUNTIME)
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.kind == keys::CLUSTER_RUNTIME
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Initializers {
    /// Settings for the runtime's dataset-initializer container.
    pub dataset: Option<Initializer>,
    /// Settings for the runtime's model-initializer container.
    pub model: Option<Initializer>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Initializer {
    /// What to download, such as hf://org/name. The container reads it as STORAGE_URI.
    #[schemars(length(max = 2048), extend("x-rules" = [[
        "self == '' || self.matches('^[A-Za-z][A-Za-z0-9+.-]*://.+$')",
        "storageUri needs a scheme, as in hf://org/name",
    ]]))]
    pub storage_uri: Option<String>,
    /// Variables to add or replace.
    #[schemars(length(max = 128), extend("x-key" = "name"))]
    pub env: Vec<EnvVar>,
    /// A Secret in the job's namespace whose keys become variables.
    pub secret_ref: Option<LocalObjectReference>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Trainer {
    /// Replaces the runtime's image.
    #[schemars(length(max = 500))]
    pub image: Option<String>,
    /// Replaces the runtime's command, and keeps its args.
    #[schemars(length(max = 128), inner(length(max = 1_048_576)))]
    pub command: Option<Vec<String>>,
    /// Replaces the runtime's args.
    #[schemars(length(max = 128), inner(length(max = 1_048_576)))]
    pub args: Option<Vec<String>>,
    /// Variables to add or replace.
    #[schemars(length(max = 128), extend("x-key" = "name"))]
    pub env: Vec<EnvVar>,
    /// How many pods train.
    #[schemars(range(min = 0))]
    pub num_nodes: Option<i32>,
    /// Processes in each pod. Omit it for one per GPU, or else one per CPU.
    // A stored string would break `list_jobs` in the Kubeflow SDK for the whole namespace.
    #[schemars(extend("x-rules" = [[
        "type(self) == int && self >= 1",
        "numProcPerNode must be an integer of 1 or more; omit it in place of auto, cpu or gpu",
    ]]))]
    pub num_proc_per_node: Option<IntOrString>,
    /// Requests and limits of each pod's training container, merged by key over the runtime's.
    pub resources_per_node: Option<ResourceRequirements>,
}

fn controller() -> String {
    keys::CONTROLLER.into()
}

fn trainer_group() -> String {
    keys::TRAINER_GROUP.into()
}

fn cluster_runtime() -> String {
    keys::CLUSTER_RUNTIME.into()
}
