//! A child Job as the cache holds it.

use jiff::Timestamp;
use serde::Deserialize;

use super::template::MainContainer;
use crate::api::{
    keys,
    object::{Key, Meta, WireCondition, condition},
    seen_train_job::SeenTrainJob,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Wire")]
pub struct SeenJob {
    pub train_job: Key,
    pub name: String,
    pub uid: String,
    pub version: u64,
    /// The UID of its controller.
    pub owner: String,
    pub created: Timestamp,
    pub deleting: bool,
    /// Deleted, and kept only until its ending is on record.
    pub gone: bool,
    pub replicated_job: String,
    pub attempt: u32,
    pub launched: Option<Timestamp>,
    pub template_digest: String,
    pub ttl_seconds: Option<i64>,
    pub suspended: bool,
    /// The TrainJob's generation when we last let it run.
    pub started_for: Option<i64>,
    pub active: bool,
    pub ready: bool,
    pub succeeded_pods: usize,
    /// It has fewer pods than it should.
    pub short_of_pods: bool,
    /// The API server's latest reason for refusing one of its pods.
    pub refusal: Option<String>,
    pub ending: Option<JobEnding>,
    /// The Job controller has begun to stop its pods, because it ran past its own deadline.
    pub overdue: bool,
    /// The Job controller has decided that it fails, and waits for its pods to stop.
    pub failing: bool,
    /// It fetches a dataset or a model.
    pub initializer: bool,
    /// How many pods it is to have at once.
    pub pods: usize,
    /// How often it has been restarted by itself.
    pub restarts: u32,
    pub container: MainContainer,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobEnding {
    pub succeeded: bool,
    pub time: Timestamp,
    pub reason: String,
    pub message: String,
}

impl SeenJob {
    pub fn succeeded(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.succeeded)
    }

    /// Ended or being deleted, so there is nothing left to do about its pods.
    pub fn is_over(&self) -> bool {
        self.ending.is_some() || self.deleting
    }

    /// Its pods have all succeeded, and the Job controller has yet to say so.
    pub fn is_closing(&self) -> bool {
        self.ready && !self.active && self.succeeded_pods > 0 && !self.is_over()
    }

    /// We let it run for the TrainJob as that is now, so whoever has suspended it, it was not us.
    pub(crate) fn is_suspended_by_another(&self, train_job: &SeenTrainJob) -> bool {
        self.suspended && self.started_for == Some(train_job.generation) && !self.is_over()
    }

    pub fn failure(&self) -> Option<&JobEnding> {
        self.ending.as_ref().filter(|ending| !ending.succeeded)
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    parallelism: Option<i64>,
    completions: Option<i64>,
    suspend: bool,
    template: MainContainer,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    active: i64,
    ready: i64,
    succeeded: i64,
    start_time: Option<Timestamp>,
    conditions: Vec<WireCondition>,
}

impl From<Wire> for SeenJob {
    fn from(Wire { metadata: meta, spec, status }: Wire) -> Self {
        let annotation = |key| meta.annotations.get(key);
        let ending = ["Complete", "Failed"].iter().find_map(|kind| condition(&status.conditions, kind, "True"));
        let parallelism = spec.parallelism.unwrap_or(1);
        let expected = spec.completions.map_or(parallelism, |completions| completions.min(parallelism));
        Self {
            train_job: meta.train_job(),
            version: meta.version(),
            owner: meta.controller_uid(),
            created: meta.creation_timestamp,
            deleting: meta.deletion_timestamp.is_some(),
            gone: false,
            replicated_job: meta.label(keys::REPLICATED_JOB).into(),
            attempt: meta.number(keys::RESTART_ATTEMPT),
            // JobSet's Jobs have no annotation of ours.
            launched: annotation(keys::LAUNCHED_AT).and_then(|time| time.parse().ok()).or(status.start_time),
            template_digest: annotation(keys::TEMPLATE_DIGEST).cloned().unwrap_or_default(),
            ttl_seconds: annotation(keys::JOB_TTL).and_then(|seconds| seconds.parse().ok()),
            suspended: spec.suspend,
            started_for: annotation(keys::STARTED_FOR).and_then(|generation| generation.parse().ok()),
            active: status.active > 0,
            ready: status.ready + status.succeeded >= expected,
            short_of_pods: status.active + status.succeeded < expected,
            succeeded_pods: status.succeeded.try_into().unwrap_or(0),
            refusal: None,
            failing: condition(&status.conditions, "FailureTarget", "True").is_some(),
            overdue: status.conditions.iter().any(|condition| condition.reason == "DeadlineExceeded"),
            initializer: [keys::REPLICATED_JOB, keys::ANCESTOR_STEP]
                .iter()
                .any(|key| keys::is_initializer(meta.label(key))),
            pods: expected.try_into().unwrap_or(0),
            restarts: meta.number(keys::JOB_RESTART_ATTEMPT),
            ending: ending.map(|ending| {
                let succeeded = ending.kind == "Complete";
                let if_failed = |text: &String| if succeeded { String::new() } else { text.clone() };
                JobEnding {
                    succeeded,
                    time: ending.last_transition_time.unwrap_or(meta.creation_timestamp),
                    reason: if_failed(&ending.reason),
                    message: if_failed(&ending.message),
                }
            }),
            container: spec.template,
            name: meta.name,
            uid: meta.uid,
        }
    }
}
