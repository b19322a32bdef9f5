//! A pod as `logs` reads it: every container, sidecars too, and where the pod's spec puts the ranks.

use k8s_openapi::api::core::v1::{Container, ContainerStatus, Pod};
use serde::Deserialize;

use super::layout::Layout;
use crate::{
    api::{keys, kind, seen_train_job::SeenTrainJob},
    cli::plugin::lookup::Lookup,
    cluster::{client, watch::Lean},
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Pod")]
pub struct LogPod {
    pub name: String,
    pub uid: String,
    pub containers: Vec<LogContainer>,
    /// Present if it has a container that a framework's variables were given to.
    pub layout: Option<Layout>,
    /// The name of its Job.
    pub job: String,
    set_uid: String,
    created: jiff::Timestamp,
    version: u64,
}

#[derive(Clone, Debug, Default)]
pub struct LogContainer {
    pub name: String,
    pub restarts: i32,
    pub is_running: bool,
    pub has_log: bool,
    pub has_previous: bool,
}

impl LogPod {
    /// By the rule of `Family::gather`.
    pub fn belongs_to(&self, job: &SeenTrainJob) -> bool {
        if job.status.record.is_some() { self.set_uid == job.uid } else { self.created >= job.created }
    }
}

/// A pod's name without its random end. The pod that replaces it has the same.
pub fn hostname(pod: &str) -> &str {
    pod.rsplit_once('-').map_or(pod, |(start, _)| start)
}

pub fn selector(job: &SeenTrainJob) -> String {
    format!("{}={}", keys::JOBSET_NAME, job.key.name)
}

pub async fn list(lookup: &Lookup, job: &SeenTrainJob) -> client::Result<Vec<LogPod>> {
    let mut pods: Vec<LogPod> =
        lookup.cluster.list(kind::POD, &lookup.namespace, &[("labelSelector", &selector(job))]).await?;
    pods.retain(|pod| pod.belongs_to(job));
    Ok(pods)
}

impl Lean for LogPod {
    fn resource_version(&self) -> u64 {
        self.version
    }
}

impl From<Pod> for LogPod {
    fn from(Pod { metadata, spec, status }: Pod) -> Self {
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        let label = |key| metadata.labels.as_ref().and_then(|labels| labels.get(key)).cloned().unwrap_or_default();
        let statuses = || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        let containers = spec.init_containers.iter().flatten().chain(&spec.containers);
        let seen = |container: &Container| {
            LogContainer::new(&container.name, statuses().find(|status| status.name == container.name))
        };
        Self {
            containers: containers.map(seen).collect(),
            layout: spec.containers.iter().find(|container| container.name == keys::NODE).and_then(Layout::of),
            job: label(keys::JOB_NAME),
            set_uid: label(keys::JOBSET_UID),
            created: metadata.creation_timestamp.map(|time| time.0).unwrap_or_default(),
            version: metadata.resource_version.and_then(|version| version.parse().ok()).unwrap_or(0),
            name: metadata.name.unwrap_or_default(),
            uid: metadata.uid.unwrap_or_default(),
        }
    }
}

impl LogContainer {
    fn new(name: &str, status: Option<&ContainerStatus>) -> Self {
        let state = status.and_then(|status| status.state.as_ref());
        let is_running = state.is_some_and(|state| state.running.is_some());
        let has_previous = status.and_then(|status| status.last_state.as_ref()?.terminated.as_ref()).is_some();
        Self {
            name: name.into(),
            restarts: status.map_or(0, |status| status.restart_count),
            has_log: is_running || has_previous || state.is_some_and(|state| state.terminated.is_some()),
            is_running,
            has_previous,
        }
    }
}
