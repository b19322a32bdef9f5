//! All that a plan depends on.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::shape::Shape;
use crate::{
    api::{
        problem::Problem,
        reason::Ending,
        record::{Origin, State, Warning},
        seen_train_job::SeenTrainJob,
        status,
        watchdog::Resolved,
    },
    observed::family::Family,
};

pub struct Inputs<'a> {
    pub family: &'a Family,
    pub readiness: &'a Readiness,
    /// Why the last attempt to create a child failed.
    pub refusal: Option<&'a Problem>,
    pub origin: Option<&'a Origin>,
    pub warnings: &'a [Warning],
    /// The settings for hangs and recovery, as they are now.
    pub watchdog: Resolved,
    /// Since when this operator has been the one that reporters reach.
    pub hearing_since: Option<Timestamp>,
    pub has_service: bool,
    /// PodGroups are not watched, so this is true unless we have deleted the job's since we last made it.
    pub may_have_pod_group: bool,
    /// The collector has acknowledged every span of the finished job.
    pub acknowledged: bool,
    pub now: Timestamp,
}

/// Whether the job's spec and runtime allow it to run.
#[derive(Clone, Debug)]
pub enum Readiness {
    Ready(Shape),
    Blocked(Problem),
    /// It is over, without our having run it.
    Over(Finish),
    /// It has finished, and cleaning up needs neither its spec nor its runtime.
    Irrelevant,
}

/// How and when a job ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Finish {
    pub state: State,
    pub ending: Ending,
    pub message: String,
    pub time: Timestamp,
}

impl<'a> Inputs<'a> {
    pub fn job(&self) -> &'a SeenTrainJob {
        &self.family.train_job
    }

    pub fn shape(&self) -> Option<&'a Shape> {
        match self.readiness {
            Readiness::Ready(shape) => Some(shape),
            Readiness::Blocked(_) | Readiness::Over(_) | Readiness::Irrelevant => None,
        }
    }

    /// What keeps the job from being launched.
    pub fn problem(&self) -> Option<&'a Problem> {
        match self.readiness {
            Readiness::Blocked(problem) => Some(problem),
            Readiness::Ready(_) => self.refusal,
            Readiness::Over(_) | Readiness::Irrelevant => None,
        }
    }
}

impl Finish {
    pub fn failed(ending: Ending, message: impl Into<String>, time: Timestamp) -> Self {
        Self { state: State::Failed, ending, message: message.into(), time }
    }
}

impl From<&Condition> for Finish {
    fn from(condition: &Condition) -> Self {
        Self {
            state: if condition.type_ == status::FAILED { State::Failed } else { State::Complete },
            ending: Ending::named(&condition.reason),
            message: condition.message.clone(),
            time: condition.last_transition_time.0,
        }
    }
}
