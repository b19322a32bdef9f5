//! What we remember about a job between passes. All of it can be rebuilt, so none of it needs to survive a crash.

use std::{collections::HashSet, sync::Arc, time::Duration};

use super::{
    damper::{Damper, Done},
    debounce::Debounce,
};
use crate::{
    api::{
        problem::Problem,
        record::{Origin, Warning},
        seen_train_job::SeenTrainJob,
        status::Status,
    },
    cluster::time::backoff,
    lifecycle::shape::Shape,
};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const MAX_RETRY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Session {
    /// With the generation that it was worked out for.
    pub shape: Option<(i64, Shape)>,
    pub origin: Option<Origin>,
    pub warnings: Vec<Warning>,
    /// The ended Jobs whose pods have been looked into, by UID.
    pub examined: HashSet<String>,

    /// The generation whose prerequisites are known to exist.
    pub provisioned: Option<i64>,
    /// Someone else made a suitable Service.
    pub borrowed_service: bool,
    /// The PodGroup is known not to exist.
    pub gang_released: bool,
    /// Why the last attempt to create a child failed.
    pub refusal: Option<Problem>,

    pub debounce: Debounce,
    /// The status that we last wrote, with the generation that it was for.
    pub written: Option<(i64, Status)>,
    /// What the API server made of it, if an old CRD pruned some.
    pub pruned: Option<Box<Status>>,
    pub done: Done,
    pub damper: Damper,

    /// Passes that have failed in a row.
    pub failures: u32,
    /// The reasons of the failures that have had their span.
    pub reported: Vec<&'static str>,
    pub unsaved_errors: u32,
    pub unsaved_spans: u32,
}

impl Session {
    /// Whether another pass is sure to come, and to need this.
    pub fn is_needed(&self) -> bool {
        self.failures > 0 || self.debounce.is_waiting()
    }

    /// Puts back what the CRD pruned from our last write, since writing that again would not help.
    pub fn unprune(&self, job: &mut Arc<SeenTrainJob>) {
        if let Some((_, written)) = self.written.as_ref().filter(|_| self.pruned.as_deref() == Some(&job.status)) {
            Arc::make_mut(job).status = written.clone();
        }
    }

    pub fn retry_delay(&self) -> Duration {
        backoff(FIRST_RETRY, self.failures, MAX_RETRY)
    }
}
