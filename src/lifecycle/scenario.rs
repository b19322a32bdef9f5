//! A job in some situation, for the tables of examples in this folder.
//!
//! It starts as the job `mnist` with one replicated job, `node`, at second 10 of its life.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    actions::Action,
    inputs::{Inputs, Readiness},
    plan::{Plan, plan},
    shape::{GroupShape, Shape},
};
use crate::{
    api::{heartbeat::RankReport, problem::Problem, record::Record, seen_train_job::SeenTrainJob, watchdog::Resolved},
    health::examples,
    observed::{
        family::Family,
        job::{JobEnding, SeenJob},
        pod::SeenPod,
    },
    testing::{at, from, train_job},
};

pub struct Scenario {
    pub family: Family,
    pub readiness: Readiness,
    pub refusal: Option<Problem>,
    pub has_service: bool,
    pub may_have_pod_group: bool,
    pub acknowledged: bool,
    pub hearing_since: Option<i64>,
    pub seconds: i64,
}

impl Scenario {
    pub fn new() -> Self {
        let family = Family { train_job: Arc::new(train_job(json!({}))), ..Family::default() };
        let readiness = Readiness::Ready(Shape { has_service: true, ..Shape::default() });
        let (refusal, seconds) = (None, 10);
        Self {
            family,
            readiness,
            refusal,
            has_service: true,
            may_have_pod_group: true,
            acknowledged: false,
            hearing_since: None,
            seconds,
        }
        .group("node", 1, json!([]))
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn shaped(self, change: impl FnOnce(&mut Shape)) -> Self {
        self.with(|it| match &mut it.readiness {
            Readiness::Ready(shape) => change(shape),
            other => panic!("{other:?} has no shape"),
        })
    }

    pub fn group(self, name: &str, replicas: i32, depends_on: Value) -> Self {
        let group = GroupShape { name: name.into(), replicas, depends_on: from(depends_on), digest: String::new() };
        self.shaped(|shape| shape.groups.push(group))
    }

    pub fn failure_policy(self, policy: Value) -> Self {
        self.shaped(|shape| shape.failure = from(policy))
    }

    pub fn success_policy(self, policy: Value) -> Self {
        self.shaped(|shape| shape.success = from(policy))
    }

    pub fn readiness(self, readiness: Readiness) -> Self {
        Self { readiness, ..self }
    }

    pub fn refusal(self, problem: Problem) -> Self {
        Self { refusal: Some(problem), ..self }
    }

    pub fn at(self, seconds: i64) -> Self {
        Self { seconds, ..self }
    }

    pub fn suspend(self, suspend: bool) -> Self {
        self.with(|it| {
            // With a record, a suspension is a transition rather than the state that the job begins in.
            it.train_job().status.record = Some(it.record());
            it.train_job().suspend = suspend;
            it.train_job().generation += 1;
        })
    }

    pub fn deadline(self, seconds: i64) -> Self {
        self.with(|it| it.train_job().deadline_seconds = Some(seconds))
    }

    pub fn admitted(self) -> Self {
        self.with(|it| it.train_job().holds_quota = true)
    }

    /// Adds the Job, or replaces the one of its name.
    pub fn job(self, job: SeenJob) -> Self {
        self.with(|it| {
            it.family.jobs.retain(|known| known.name != job.name);
            it.family.jobs.push(Arc::new(job));
        })
    }

    pub fn pod(self, pod: SeenPod) -> Self {
        self.with(|it| it.family.pods.push(Arc::new(pod)))
    }

    /// In place of those there were.
    pub fn pods(self, pods: impl IntoIterator<Item = SeenPod>) -> Self {
        self.with(|it| it.family.pods = pods.into_iter().map(Arc::new).collect())
    }

    /// Moves on to that second, at which each of these ranks has reported from the pod of its own number.
    pub fn hearing(self, seconds: i64, ranks: Vec<RankReport>) -> Self {
        self.at(seconds).with(|it| it.family.heartbeats = examples::one_a_pod(ranks, seconds))
    }

    /// Sets the annotation traintrace.dev/NAME.
    pub fn set(self, name: &str, value: &str) -> Self {
        self.with(|it| drop(it.train_job().annotations.insert(format!("traintrace.dev/{name}"), value.into())))
    }

    /// Two pods that have been up since second 3.
    pub fn training() -> Self {
        Self::new().job(running("node")).pods([examples::live(0), examples::live(1)]).at(4).stored()
    }

    /// The same, once the planned status has been written.
    pub fn stored(self) -> Self {
        self.with(|it| it.train_job().status = it.plan().status)
    }

    pub fn train_job(&mut self) -> &mut SeenTrainJob {
        Arc::make_mut(&mut self.family.train_job)
    }

    /// The stored record, with the successes that a plan would note first.
    pub fn record(&self) -> Record {
        let mut record =
            self.family.train_job.status.record.clone().unwrap_or_else(|| Record::open(&self.family, None));
        if !record.state.is_final() {
            record.note_successes(&self.family);
        }
        record
    }

    pub fn inputs(&self) -> Inputs<'_> {
        let mut watchdog = Resolved::default();
        watchdog.overlay_annotations("the job", &self.family.train_job.annotations);
        Inputs {
            family: &self.family,
            readiness: &self.readiness,
            refusal: self.refusal.as_ref(),
            origin: None,
            warnings: &[],
            watchdog,
            hearing_since: self.hearing_since.map(at),
            has_service: self.has_service,
            may_have_pod_group: self.may_have_pod_group,
            acknowledged: self.acknowledged,
            now: at(self.seconds),
        }
    }

    pub fn plan(&self) -> Plan {
        plan(&self.inputs())
    }

    /// The planned actions, in words.
    pub fn actions(&self) -> String {
        let word = |action: &Action| match action {
            Action::CreateService => "create service".into(),
            Action::CreateJob(slot) => {
                format!(
                    "create {}-{}/{}{}",
                    slot.group,
                    slot.replica,
                    slot.attempt,
                    if slot.suspended { " suspended" } else { "" }
                )
            }
            Action::SuspendJob(job) => format!("suspend {}", job.replicated_job),
            Action::ResumeJob(job) => format!("resume {}", job.replicated_job),
            Action::DeleteJob(job) => format!("delete {}", job.replicated_job),
            Action::DeletePod { pod, force } => {
                format!("delete pod {}{}", pod.rank, if *force { " by force" } else { "" })
            }
            Action::DeletePodGroup(_) => "delete gang".into(),
            Action::Release(claims) => format!("release {claims:?}"),
        };
        self.plan().actions.iter().map(word).collect::<Vec<_>>().join(", ")
    }
}

/// The first Job of a replicated job, as created suspended.
pub fn waiting(replicated_job: &str) -> SeenJob {
    let name = format!("mnist-{replicated_job}-0");
    SeenJob { uid: name.clone(), name, replicated_job: replicated_job.into(), suspended: true, ..SeenJob::default() }
}

pub fn running(replicated_job: &str) -> SeenJob {
    SeenJob { suspended: false, launched: Some(at(1)), active: true, ready: true, ..waiting(replicated_job) }
}

pub fn succeeded(replicated_job: &str, seconds: i64) -> SeenJob {
    let ending = JobEnding { succeeded: true, time: at(seconds), reason: String::new(), message: String::new() };
    SeenJob { active: false, ending: Some(ending), ..running(replicated_job) }
}

pub fn failed(replicated_job: &str, seconds: i64) -> SeenJob {
    let (reason, message) = ("BackoffLimitExceeded".into(), "too many retries".into());
    let ending = JobEnding { succeeded: false, time: at(seconds), reason, message };
    SeenJob { active: false, ready: false, ending: Some(ending), ..running(replicated_job) }
}
