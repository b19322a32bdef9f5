//! The little of a job's spec and runtime that its lifecycle depends on. Templates are rendered only to create a Job.

use crate::api::jobset::{Dependency, FailurePolicy, SuccessPolicy};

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

/// One replicated job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupShape {
    pub name: String,
    pub replicas: i32,
    pub depends_on: Vec<Dependency>,
    /// Changes when a patch changes what its Jobs would look like.
    pub digest: String,
}
