//! The little of a job's spec and runtime that its lifecycle depends on. Templates are rendered only to create a Job.

use crate::api::jobset::{Dependency, FailurePolicy, FailureRule, RestartStrategy, SuccessPolicy};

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

impl Shape {
    pub(crate) fn rules(&self) -> impl Iterator<Item = &FailureRule> {
        self.failure.iter().flat_map(|policy| &policy.rules)
    }

    /// Whether a rule may yet match, once one of the replicated job's Jobs has failed.
    pub(crate) fn has_rule_for(&self, replicated_job: &str) -> bool {
        self.rules().any(|rule| rule.targets(replicated_job))
    }

    pub(crate) fn restarts_in_place(&self) -> bool {
        self.failure.as_ref().is_some_and(|policy| policy.restart_strategy == RestartStrategy::InPlaceRestart)
    }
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
