//! Asks the operator for something by an annotation on the job, and waits for the answer in the job's record.
//!
//! So the API server decides who may ask, and no credential goes to the operator.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};

use super::lookup::{Lookup, Story};
use crate::{
    api::{kind, object::OnlyMeta, record::Record, seen_train_job::SeenTrainJob},
    cluster::{
        client::{ApiError, Patch},
        time::now,
    },
};

pub const PATIENCE: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct Request<'a> {
    job: &'a SeenTrainJob,
    annotation: &'static str,
    value: String,
}

pub enum Outcome {
    Answered(Record),
    /// The job finished first.
    Ended(Story),
    Unanswered,
}

impl<'a> Request<'a> {
    pub async fn make(lookup: &Lookup, job: &'a SeenTrainJob, annotation: &'static str) -> Result<Self, ApiError> {
        let value = format!("{:.0}-{:08x}", now(), fastrand::u32(..));
        // A UID cannot be changed, so this fails on a namesake.
        let patch = json!({"metadata": {"uid": job.uid, "annotations": {annotation: value}}});
        let (namespace, name) = (&job.key.namespace, &job.key.name);
        lookup.cluster.patch::<OnlyMeta>(kind::TRAIN_JOB, namespace, name, Patch::Merge, &patch).await?;
        Ok(Self { job, annotation, value })
    }

    /// `answered` gives the request that a record last answered.
    pub async fn outcome(&self, lookup: &Lookup, answered: fn(&Record) -> Option<&String>) -> anyhow::Result<Outcome> {
        let (name, deadline) = (&self.job.key.name, Instant::now() + PATIENCE);
        while Instant::now() < deadline {
            let mut story = lookup.story(name).await?;
            anyhow::ensure!(story.job.uid == self.job.uid, "TrainJob {name} was replaced by another of that name");
            // Someone else's later request takes the place of ours, and its answer will do.
            let requests = [Some(&self.value), story.job.annotations.get(self.annotation)];
            let is_answer = |record: &mut Record| answered(record).is_some_and(|it| requests.contains(&Some(it)));
            if let Some(record) = story.record.take_if(is_answer) {
                return Ok(Outcome::Answered(record));
            }
            if story.state().is_final() {
                return Ok(Outcome::Ended(story));
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(Outcome::Unanswered)
    }
}
