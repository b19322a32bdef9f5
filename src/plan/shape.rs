//! The little of a workload that its lifecycle depends on. Templates are rendered only when a Job is created.

use ring::digest::SHA256;

use super::{
    supporting,
    workload::{Group, Workload},
};
use crate::api::{
    jobset::{Dependency, FailurePolicy, SuccessPolicy},
    seen::SeenTrainJob,
    to_json,
};

#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub groups: Vec<GroupShape>,
    pub success: Option<SuccessPolicy>,
    pub failure: Option<FailurePolicy>,
    pub ttl_seconds: Option<i64>,
    pub has_service: bool,
    /// The claims that the TrainJob owns.
    pub claims: Vec<String>,
    /// The API version of its PodGroup.
    pub pod_group: Option<&'static str>,
}

#[derive(Clone, Debug, Default)]
pub struct GroupShape {
    pub name: String,
    pub replicas: i32,
    pub depends_on: Vec<Dependency>,
    pub digest: String,
}

impl Shape {
    pub fn of(job: &SeenTrainJob, workload: &Workload) -> Self {
        let group = |group: &Group| GroupShape {
            name: group.name.clone(),
            replicas: group.replicas,
            depends_on: group.depends_on.clone(),
            digest: digest(workload, group),
        };
        Self {
            groups: workload.groups.iter().map(group).collect(),
            success: workload.set.success_policy.clone(),
            failure: workload.set.failure_policy.clone(),
            ttl_seconds: workload.set.ttl_seconds_after_finished.map(Into::into),
            has_service: workload.has_service(),
            pod_group: workload.gang.as_ref().map(|gang| gang.kind.api_version),
            claims: supporting::claims(job, workload)
                .into_iter()
                .filter(|claim| claim.is_owned())
                .map(|claim| claim.name)
                .collect(),
        }
    }
}

/// Changes when a patch changes what a replicated job's Jobs would look like.
pub fn digest(workload: &Workload, group: &Group) -> String {
    let template = to_json(&(&workload.metadata, &group.job_meta, &group.pod_meta, &group.pod));
    hex(&ring::digest::digest(&SHA256, template.as_bytes()).as_ref()[..8])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 0xf])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}
