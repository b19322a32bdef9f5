//! The kinds of object that we read or write, and their URLs.

use super::keys;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

pub const TRAIN_JOB: Kind = Kind::new(keys::TRAINER_API_VERSION, "TrainJob", "trainjobs");
pub const RUNTIME: Kind = Kind::new(keys::TRAINER_API_VERSION, keys::NAMESPACED_RUNTIME, "trainingruntimes");
pub const CLUSTER_RUNTIME: Kind =
    Kind::new(keys::TRAINER_API_VERSION, keys::CLUSTER_RUNTIME, "clustertrainingruntimes");
pub const POLICY: Kind = Kind::new("traintrace.dev/v1alpha1", "TracingPolicy", "tracingpolicies");
pub const JOB: Kind = Kind::new("batch/v1", "Job", "jobs");
pub const JOB_SET: Kind = Kind::new("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets");
pub(crate) const WORKLOAD: Kind = Kind::new("kueue.x-k8s.io/v1beta2", "Workload", "workloads");
pub const POD: Kind = Kind::new("v1", "Pod", "pods");
pub const SERVICE: Kind = Kind::new("v1", "Service", "services");
pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap", "configmaps");
pub const SECRET: Kind = Kind::new("v1", "Secret", "secrets");
pub const CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const EVENT: Kind = Kind::new("v1", "Event", "events");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace", "namespaces");
pub const COSCHEDULING_GROUP: Kind = Kind::new("scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups");
pub const VOLCANO_GROUP: Kind = Kind::new("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups");
pub const PRIORITY_CLASS: Kind = Kind::new("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases");
pub const CRD: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
pub const TOKEN_REVIEW: Kind = Kind::new("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
pub const WEBHOOK_CONFIGURATION: Kind =
    Kind::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");

impl Kind {
    const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural }
    }

    /// The collection's path. An empty namespace means the whole cluster.
    pub fn collection(&self, namespace: &str) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", segment(namespace)) };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }

    pub fn object(&self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection(namespace), segment(name))
    }

    pub(crate) fn is_pod_group(&self) -> bool {
        [COSCHEDULING_GROUP, VOLCANO_GROUP].contains(self)
    }

    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.api_version.split('/').next().unwrap_or_default())
    }
}

/// Names come from users, and must not be able to steer a request elsewhere.
pub fn segment(text: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    percent_encoding::utf8_percent_encode(text, UNSAFE).to_string()
}
