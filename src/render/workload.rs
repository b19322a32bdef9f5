//! A TrainJob merged onto its runtime: the replicated jobs that are to run.

use k8s_openapi::{
    api::{
        batch::v1::JobSpec,
        core::v1::{Container, PodSpec},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::Value;

use crate::api::{
    env,
    jobset::{Dependency, JobSetSpec, ReplicatedJob},
    keys,
    kind::Kind,
};

#[derive(Debug)]
pub struct Workload {
    pub name: String,
    /// Labels and annotations for every Job.
    pub metadata: ObjectMeta,
    pub groups: Vec<Group>,
    /// The policies. Its replicated jobs have moved to `groups`.
    pub set: JobSetSpec,
    pub gang: Option<Gang>,
    /// Present under the MPI policy.
    pub hostfile: Option<String>,
    /// Fields that were accepted but have no effect.
    pub without_effect: Vec<String>,
}

/// A replicated job, with its templates taken apart for editing.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub group_name: String,
    pub replicas: i32,
    /// Pods in each Job.
    pub pods: i32,
    /// Its ancestor-step label, if that is one that we know.
    pub step: Option<&'static str>,
    pub depends_on: Vec<Dependency>,
    pub job_meta: ObjectMeta,
    pub job: JobSpec,
    pub pod_meta: ObjectMeta,
    pub pod: PodSpec,
}

/// What `resourcesPerNode` does to the resources that the runtime gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Resources {
    /// It is merged into them by key, under an ML policy only, as in Kubeflow Trainer 2.3.
    Merged,
    /// It takes their place, as in Trainer 2.2, which Kueue 0.19 is built on.
    Replaced,
}

impl Workload {
    pub fn trainer(&self) -> Option<&Group> {
        self.groups.iter().find(|group| group.is_trainer())
    }

    pub fn trainer_container(&mut self) -> Option<&mut Container> {
        self.groups.iter_mut().find(|group| group.is_trainer())?.container(keys::NODE)
    }

    pub fn group(&mut self, name: &str) -> Option<&mut Group> {
        self.groups.iter_mut().find(|group| group.name == name)
    }

    pub fn subdomain(&self) -> &str {
        self.set.network.subdomain.as_deref().filter(|subdomain| !subdomain.is_empty()).unwrap_or(&self.name)
    }

    pub fn has_service(&self) -> bool {
        self.set.network.enable_dns_hostnames != Some(false)
    }

    pub fn hostname(&self, replicated_job: &str, replica: i32, index: i32) -> String {
        format!("{}-{replicated_job}-{replica}-{index}.{}", self.name, self.subdomain())
    }

    pub fn coordinator(&self) -> Option<String> {
        let pod = self.set.coordinator.as_ref()?;
        Some(self.hostname(&pod.replicated_job, pod.job_index.unwrap_or(0), pod.pod_index.unwrap_or(0)))
    }
}

pub(super) fn no_effect(fields: &str, why: &str) -> String {
    format!("{fields} {} no effect, as in Kubeflow Trainer: {why}.", if fields.contains(',') { "have" } else { "has" })
}

impl Group {
    pub fn is_trainer(&self) -> bool {
        self.step == Some(keys::TRAINER)
    }

    pub(crate) fn is_indexed(&self) -> bool {
        self.job.completion_mode.as_deref() != Some("NonIndexed")
    }

    pub fn container(&mut self, name: &str) -> Option<&mut Container> {
        env::containers_mut(&mut self.pod).find(|container| container.name == name)
    }
}

impl From<ReplicatedJob> for Group {
    fn from(replicated: ReplicatedJob) -> Self {
        let step = replicated.step();
        let (job_meta, mut job) =
            (replicated.template.metadata.unwrap_or_default(), replicated.template.spec.unwrap_or_default());
        let pod = std::mem::take(&mut job.template);
        Self {
            name: replicated.name,
            group_name: replicated.group_name,
            replicas: if step.is_some() { 1 } else { replicated.replicas.max(0) },
            pods: job.parallelism.unwrap_or(1).max(1),
            step,
            depends_on: replicated.depends_on,
            job_meta,
            job,
            pod_meta: pod.metadata.unwrap_or_default(),
            pod: pod.spec.unwrap_or_default(),
        }
    }
}

#[derive(Debug)]
pub struct Gang {
    pub kind: Kind,
    pub spec: Value,
    /// They must exist before the job is launched.
    pub priority_classes: Vec<String>,
}
