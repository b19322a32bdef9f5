//! One reconcile pass, as data.
//!
//! Two rules keep this right when the operator dies between any two writes. A turn in the job's life (a restart,
//! a suspension, the end) is written to the status before anything is done about it. And every action is derived
//! from that stored status, so doing it twice is harmless.

use std::{collections::HashMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

pub use super::outcome::Finish;
use super::{
    Problem,
    children::{Slot, job_name},
    counts, kueue,
    outcome::{self, Outcome},
    shape::Shape,
};
use crate::api::{
    record::{Origin, Record, State, Warning},
    seen::{Family, SeenJob, SeenTrainJob},
    status::{self, JobCounts, Status},
};

const DEADLINE_EXCEEDED: &str = "DeadlineExceeded";

pub struct Situation<'a> {
    pub family: &'a Family,
    pub has_service: bool,
    pub readiness: &'a Readiness,
    /// Why the last attempt to create a child failed.
    pub refusal: Option<&'a Problem>,
    pub origin: Option<&'a Origin>,
    pub warnings: &'a [Warning],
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
}

#[derive(Debug, Default)]
pub struct Plan {
    pub status: Status,
    /// The status must be stored at once, and the job planned again. There are no actions until then.
    pub urgent: bool,
    pub actions: Vec<Action>,
    pub wake: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub enum Action {
    CreateService,
    CreateJob(Slot),
    SuspendJob(Arc<SeenJob>),
    ResumeJob(Arc<SeenJob>),
    DeleteJob(Arc<SeenJob>),
    /// Deletes the Service and these claims.
    Release(Vec<String>),
}

impl Action {
    pub fn starts_something(&self) -> bool {
        matches!(self, Self::CreateService | Self::CreateJob(_) | Self::ResumeJob(_))
    }
}

pub fn plan(situation: &Situation) -> Plan {
    let stored = &situation.family.train_job.status;
    if stored.outcome().is_some() && stored.record.is_none() {
        return Plan { status: stored.clone(), ..Plan::default() }; // It finished under another controller.
    }
    let mut pass = Pass::begin(situation);
    if !pass.record.state.is_final() {
        pass.advance();
    }
    pass.count();
    if pass.record.state.is_final() {
        pass.clean_up();
    } else {
        pass.run();
    }
    pass.end()
}

struct Pass<'a> {
    situation: &'a Situation<'a>,
    job: &'a SeenTrainJob,
    shape: Option<&'a Shape>,
    record: Record,
    plan: Plan,
}

impl<'a> Pass<'a> {
    fn begin(situation: &'a Situation<'a>) -> Self {
        let job = &situation.family.train_job;
        let mut status = job.status.clone();
        let mut record = status.record.take().unwrap_or_else(|| Record::open(situation.family, None));
        if !record.state.is_final() {
            record.origin = record.origin.or_else(|| situation.origin.cloned());
            record.warnings = situation.warnings.to_vec();
        }
        // A job that someone else has ended is not rendered again, so its shape says nothing.
        let shape = match situation.readiness {
            Readiness::Ready(shape) if status.outcome().is_none() => Some(shape),
            _ => None,
        };
        record.pod_group = record.pod_group.or(shape.and_then(|shape| shape.pod_group).map(Into::into));
        Self { situation, job, shape, record, plan: Plan { status, ..Plan::default() } }
    }

    /// Moves the record on by at most one turn.
    fn advance(&mut self) {
        let Situation { family, readiness, refusal, now, .. } = *self.situation;
        if let Some(condition) = self.job.status.outcome() {
            return self.finish(Finish::from(condition));
        }
        let problem = match readiness {
            Readiness::Over(finish) => return self.finish(finish.clone()),
            Readiness::Blocked(problem) if problem.reason == Problem::UNDER_JOBSET => return self.block(problem),
            Readiness::Blocked(problem) => Some(problem),
            Readiness::Ready(_) => refusal,
        };
        if let Some(message) = self.hopeless_with_quota(problem) {
            return self.finish(Finish { state: State::Failed, reason: Problem::INVALID.into(), message, time: now });
        }
        self.record.note(family);
        for job in counts::current(family, &self.record).filter(|job| job.succeeded() && !was_stopped(job, family)) {
            if !self.record.succeeded.contains(&job.name) {
                self.record.succeeded.push(job.name.clone());
            }
        }
        let deadline = self.deadline();
        match (self.shape.and_then(|shape| outcome::judge(family, &self.record, shape, now)), deadline) {
            (Some(Outcome::Finish(finish)), _) => return self.finish(finish),
            (_, Some(time)) if time <= now => {
                let message =
                    format!("The job ran past activeDeadlineSeconds ({})", self.job.deadline_seconds.unwrap_or(0));
                return self.finish(Finish { state: State::Failed, reason: DEADLINE_EXCEEDED.into(), message, time });
            }
            (Some(Outcome::Restart { counted }), _) => {
                self.record.restarts += u32::from(counted);
                self.record.restart(family, self.record.attempt.saturating_add(1), now);
            }
            (None, _) => self.record.follow_suspension(family, now),
        }
        self.wake_at(self.deadline());
        match problem {
            Some(problem) => self.block(problem),
            None => self.record.assess(family, now),
        }
        // A condition left behind after a resume would keep the Kubeflow SDK from ever reporting Running.
        let spell = self.record.spells.last().filter(|_| self.record.is_suspended()).map(|spell| spell.from);
        match spell {
            Some(since) => self.set_condition(status::SUSPENDED, status::SUSPENDED, "The job is suspended", since),
            None => self.plan.status.conditions.retain(|condition| condition.type_ != status::SUSPENDED),
        }
    }

    /// Why a job that Kueue has admitted can never run. Only its end gives the quota to the jobs that wait.
    fn hopeless_with_quota(&self, problem: Option<&Problem>) -> Option<String> {
        let is_running = self.situation.family.jobs.iter().any(|job| !job.suspended && !job.is_over());
        let stored = self.record.message.as_ref().filter(|_| self.record.state == State::Blocked);
        let invalid = problem.filter(|problem| problem.reason == Problem::INVALID).map(|problem| &problem.message);
        let why = invalid.or(stored.filter(|message| kueue::is_about_dropped_field(message)))?;
        (self.job.holds_quota && !is_running)
            .then(|| format!("{why}. It was failed in order to free its quota in Kueue"))
    }

    fn deadline(&self) -> Option<Timestamp> {
        let start = self.record.spells.last().map_or(Some(self.job.created), |spell| spell.until)?;
        after(start, self.job.deadline_seconds.filter(|_| !self.job.suspend)?)
    }

    fn block(&mut self, problem: &Problem) {
        self.record.enter(State::Blocked, Some((problem.reason.into(), problem.message.clone())), self.situation.now);
    }

    fn finish(&mut self, Finish { state, reason, message, time }: Finish) {
        self.count();
        self.record.finish(self.situation.family, state, &reason, &message, time);
        self.record.succeeded.clear();
        let ended = self.record.since.unwrap_or(time);
        let ttl = if reason == DEADLINE_EXCEEDED { Some(0) } else { self.shape.and_then(|shape| shape.ttl_seconds) };
        self.record.expires_at = ttl.and_then(|ttl| after(ended, ttl));
        if let (Some(shape), Some(_)) = (self.shape, ttl) {
            self.record.claims.clone_from(&shape.claims);
        }
        self.plan.status.conditions.retain(|condition| condition.type_ != status::SUSPENDED);
        let message = self.record.message.clone().unwrap_or(message);
        self.set_condition(&state.to_string(), &reason, &message, ended);
    }

    fn set_condition(&mut self, kind: &str, reason: &str, message: &str, since: Timestamp) {
        if self.plan.status.condition(kind).is_none() {
            self.plan.status.conditions.retain(|condition| condition.type_ != kind);
            self.plan.status.conditions.push(Condition {
                type_: kind.into(),
                status: "True".into(),
                reason: reason.into(),
                message: message.into(),
                last_transition_time: Time(Timestamp::from_second(since.as_second()).unwrap_or(since)),
                observed_generation: Some(self.job.generation),
            });
        }
    }

    fn count(&mut self) {
        let (family, record, counts) = (self.situation.family, &self.record, &mut self.plan.status.jobs_status);
        match self.shape {
            // Endings are final too, however long the Jobs stay.
            _ if record.state.is_final() => counts.iter_mut().for_each(|kept| {
                *kept = JobCounts {
                    succeeded: kept.succeeded,
                    failed: kept.failed,
                    ..counts::count(family, record, &kept.name)
                };
            }),
            Some(shape) => {
                *counts = shape.groups.iter().map(|group| counts::count(family, record, &group.name)).collect()
            }
            None if record.reason.as_deref() == Some(Problem::UNDER_JOBSET) => {}
            None => counts.iter_mut().for_each(|kept| *kept = counts::count(family, record, &kept.name)),
        }
    }

    fn run(&mut self) {
        let (family, attempt, suspended) = (self.situation.family, self.record.attempt, self.record.is_suspended());
        let existing = || family.jobs.iter().filter(|job| !job.gone);
        for job in existing().filter(|job| !job.deleting) {
            if job.attempt < attempt || job.succeeded() && self.ttl_is_up(job) {
                self.plan.actions.push(Action::DeleteJob(job.clone()));
            } else if suspended && !job.suspended && job.ending.is_none() {
                self.plan.actions.push(Action::SuspendJob(job.clone()));
            }
        }
        // Foreground deletion keeps a Job until its pods are gone, so two attempts never overlap.
        let Some(shape) = self.shape.filter(|_| existing().all(|job| job.attempt == attempt)) else { return };
        if shape.has_service && !self.situation.has_service {
            self.plan.actions.push(Action::CreateService);
        }
        let by_name: HashMap<_, _> = existing().map(|job| (job.name.as_str(), job)).collect();
        for (index, group) in shape.groups.iter().enumerate() {
            if !counts::is_released(group, shape, &self.plan.status.jobs_status) {
                continue;
            }
            for replica in 0..group.replicas {
                let name = job_name(&self.job.key.name, &group.name, replica);
                self.plan.actions.extend(match by_name.get(name.as_str()).copied() {
                    _ if self.record.succeeded.contains(&name) => None,
                    None => Some(Action::CreateJob(Slot { group: index, replica, attempt, suspended })),
                    Some(job) if suspended || !job.suspended || job.deleting || job.failure().is_some() => None,
                    Some(job) if job.is_suspended_by_another(self.job) => None,
                    Some(job) if job.launched.is_none() && job.template_digest == group.digest => {
                        Some(Action::ResumeJob(job.clone()))
                    }
                    // A resumed Job would not run the ranks again that had exited with 0, and their peers would wait
                    // for ever. And most of a Job's template is immutable, so a patched one is made anew too.
                    Some(job) => Some(Action::DeleteJob(job.clone())),
                });
            }
        }
    }

    fn clean_up(&mut self) {
        let Situation { family, has_service, acknowledged, .. } = *self.situation;
        self.record.delivered |= acknowledged;
        let expired = self.is_due(self.record.expires_at);
        // The Jobs go last, so a crash halfway leaves something to show that there is more to do.
        let remaining = || family.jobs.iter().filter(|job| !job.gone && !job.deleting);
        if expired && (has_service || remaining().next().is_some()) {
            self.plan.actions.push(Action::Release(self.record.claims.clone()));
        }
        for job in remaining() {
            if expired || job.ending.is_none() || self.ttl_is_up(job) {
                self.plan.actions.push(Action::DeleteJob(job.clone()));
            }
        }
    }

    fn ttl_is_up(&mut self, job: &SeenJob) -> bool {
        self.is_due(job.ending.as_ref().zip(job.ttl_seconds).and_then(|(ending, ttl)| after(ending.time, ttl)))
    }

    /// If not yet, asks to be woken then.
    fn is_due(&mut self, time: Option<Timestamp>) -> bool {
        self.wake_at(time);
        time.is_some_and(|time| time <= self.situation.now)
    }

    fn wake_at(&mut self, time: Option<Timestamp>) {
        self.plan.wake = self.plan.wake.into_iter().chain(time.filter(|time| *time > self.situation.now)).min();
    }

    fn end(self) -> Plan {
        let Self { mut plan, record, job, situation, .. } = self;
        let opening = job.status.record.is_none().then(|| Record::open(situation.family, None));
        let suspension_changed =
            plan.status.condition(status::SUSPENDED).is_some() != job.status.condition(status::SUSPENDED).is_some();
        plan.urgent = suspension_changed
            || job.status.record.as_ref().or(opening.as_ref()).is_some_and(|stored| record.is_turn_from(stored));
        if plan.urgent {
            plan.actions.clear();
        }
        plan.status.trace_id = record.origin.as_ref().and_then(Origin::trace_id);
        plan.status.record = Some(record);
        plan
    }
}

impl From<&Condition> for Finish {
    fn from(condition: &Condition) -> Self {
        Self {
            state: if condition.type_ == status::COMPLETE { State::Complete } else { State::Failed },
            reason: condition.reason.clone(),
            message: condition.message.clone(),
            time: condition.last_transition_time.0,
        }
    }
}

/// Whether a Job succeeded only because its pods exit with 0 when they are told to stop.
fn was_stopped(job: &SeenJob, family: &Family) -> bool {
    let mut pods = family.pods.iter().filter(|pod| pod.job_uid == job.uid);
    job.suspended && pods.any(|pod| pod.deletion_requested.is_some())
}

fn after(start: Timestamp, seconds: i64) -> Option<Timestamp> {
    start.checked_add(SignedDuration::from_secs(seconds)).ok()
}
