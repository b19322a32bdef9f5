//! One reconcile pass, as data.

use jiff::Timestamp;

use super::{
    actions::{self, Action},
    bounds::after,
    conditions, counts, diagnosis, in_place,
    inputs::{Finish, Inputs},
    recovery::Scope,
    transition::{self, Transition},
    triggers,
};
use crate::api::{
    problem::Problem,
    reason::{Ending, Obstacle},
    record::{self, Origin, Record, State},
    status::{self, Status},
};

/// A restart and a suspension can fall into one pass. Any more than this wait for the next.
const MAX_TRANSITIONS: usize = 3;

#[derive(Debug, Default)]
pub struct Plan {
    pub status: Status,
    /// The status must be stored now, and before any of the actions. Other changes can wait to be merged.
    pub is_urgent: bool,
    pub actions: Vec<Action>,
    /// When time alone will call for another plan.
    pub wake: Option<Timestamp>,
}

pub fn plan(inputs: &Inputs) -> Plan {
    let stored = &inputs.job().status;
    if stored.outcome().is_some() && stored.record.is_none() {
        // It finished under another controller.
        return Plan { status: stored.clone(), ..Plan::default() };
    }
    let before = stored.record.clone().unwrap_or_else(|| Record::open(inputs.family, None));
    let (mut status, mut record) = (stored.clone(), before.clone());
    let mut timers = Vec::new();
    if before.state.is_final() {
        status.jobs_status = counts::after_the_end(inputs.family, &record, &stored.jobs_status);
    } else {
        timers = advance(&mut status, &mut record, inputs);
        if status.jobs_status == stored.jobs_status {
            timers.extend(record.hold_back(&before, inputs.now));
        }
    }
    if record.state.is_final() {
        record.delivered |= inputs.acknowledged;
        // A Job stays for as long as its pods do, and we are sure to know of it even just after a failover.
        if inputs.family.jobs.iter().all(|job| job.gone || job.ending.is_some() && !job.deleting) {
            record.given_up.clear();
        }
        record.pod_group.take_if(|_| !inputs.may_have_pod_group);
    }

    let (actions, due) = actions::derive(&record, &status.jobs_status, inputs);
    let wake = timers.into_iter().chain(due).chain(transition::deadline(&record, inputs.job())).min();
    let is_suspended = |status: &Status| status.condition(status::SUSPENDED).is_some();
    let is_urgent = record.is_urgent_change_from(&before) || is_suspended(&status) != is_suspended(stored);
    status.trace_id = record.origin.as_ref().and_then(Origin::trace_id);
    status.record = Some(record);
    Plan { status, is_urgent, actions, wake }
}

/// Brings the status and the record of an unfinished job up to date. Returns when time alone will change them.
fn advance(status: &mut Status, record: &mut Record, inputs: &Inputs) -> Vec<Timestamp> {
    let Inputs { family, now, .. } = *inputs;
    record.version = record.version.max(record::VERSION);
    record.origin = record.origin.take().or_else(|| inputs.origin.cloned());
    record.warnings = inputs.warnings.to_vec();
    record.adopt(&inputs.watchdog);
    if let Some(problem) = inputs.problem().filter(|problem| problem.obstacle() == Obstacle::ManagedByJobSet) {
        // Its conditions and counts are Kubeflow Trainer's.
        block(record, problem, now);
        return Vec::new();
    }
    record.pod_group = record.pod_group.take().or(inputs.shape().and_then(|shape| shape.pod_group).map(Into::into));
    record.diagnose(family, now);
    record.note_successes(family);
    record.given_up.retain(|uid| family.pods.iter().any(|pod| pod.uid == *uid));
    if inputs.problem().is_some() || inputs.job().suspend || record.is_suspended() {
        // There is nothing to restart, and a request that waited would strike a job that had only just begun.
        record.restart_request = diagnosis::restart_request(family).or(record.restart_request.take());
    }

    for _ in 0..MAX_TRANSITIONS {
        let Some(transition) = transition::next(record, inputs) else { break };
        apply(record, transition, status, inputs);
    }
    let round_due = in_place::advance(record, inputs);
    status.jobs_status = counts::of(family, record, inputs.shape(), &status.jobs_status);
    match inputs.problem() {
        _ if record.state.is_final() => record.succeeded.clear(),
        Some(problem) => block(record, problem, now),
        None => record.assess(family, now),
    }
    record.note_usage(family, now);
    conditions::show_suspension(status, record, inputs.job().generation);
    let back_off = record.back_off.map(|back_off| back_off.until).filter(|until| *until > now);
    let timers = [round_due, back_off, record.next_diagnosis(family, now), triggers::next_due(record, family, now)];
    timers.into_iter().flatten().filter(|_| !record.state.is_final()).collect()
}

fn apply(record: &mut Record, transition: Transition, status: &mut Status, inputs: &Inputs) {
    let Inputs { family, now, .. } = *inputs;
    match transition {
        Transition::Suspend => record.suspend(family, now),
        Transition::Resume => record.resume(family, now),
        Transition::Recover(remedy) => {
            record.recover(&remedy, family, now);
            if let Scope::Fail(finish) = &remedy.scope {
                end(record, finish, status, inputs);
            }
        }
        Transition::Finish(finish) => end(record, &finish, status, inputs),
    }
}

fn end(record: &mut Record, finish: &Finish, status: &mut Status, inputs: &Inputs) {
    record.close(inputs.family, finish);
    // A job that ran past its deadline is removed at once, as in Kubeflow Trainer.
    let ttl = inputs.shape().and_then(|shape| shape.ttl_seconds);
    let ttl = if finish.ending == Ending::DeadlineExceeded { Some(0) } else { ttl };
    record.expires_at = record.since.zip(ttl).and_then(|(ended, ttl)| after(ended, ttl));
    record.claims = inputs.shape().filter(|_| ttl.is_some()).map(|shape| shape.claims.clone()).unwrap_or_default();
    conditions::show_finish(status, record, finish, inputs.job().generation);
}

fn block(record: &mut Record, problem: &Problem, now: Timestamp) {
    record.enter(State::Blocked, Some((problem.reason.into(), problem.message.clone())), now);
}

#[cfg(test)]
mod tests;
