//! One reconcile pass, as data.

use jiff::Timestamp;

use super::{
    actions::{self, Action},
    conditions, counts,
    inputs::Inputs,
    transition::{self, Transition},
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
    if before.state.is_final() {
        status.jobs_status = counts::after_the_end(inputs.family, &record, &stored.jobs_status);
    } else {
        advance(&mut status, &mut record, inputs);
    }
    if record.state.is_final() {
        record.delivered |= inputs.acknowledged;
        record.pod_group.take_if(|_| !inputs.may_have_pod_group);
    }

    let (actions, due) = actions::derive(&record, &status.jobs_status, inputs);
    let wake = due.into_iter().chain(transition::deadline(&record, inputs.job())).min();
    let is_suspended = |status: &Status| status.condition(status::SUSPENDED).is_some();
    let is_urgent = record.is_urgent_change_from(&before) || is_suspended(&status) != is_suspended(stored);
    status.trace_id = record.origin.as_ref().and_then(Origin::trace_id);
    status.record = Some(record);
    Plan { status, is_urgent, actions, wake }
}

/// Brings the status and the record of an unfinished job up to date.
fn advance(status: &mut Status, record: &mut Record, inputs: &Inputs) {
    let Inputs { family, now, .. } = *inputs;
    record.version = record.version.max(record::VERSION);
    record.origin = record.origin.take().or_else(|| inputs.origin.cloned());
    record.warnings = inputs.warnings.to_vec();
    if let Some(problem) = inputs.problem().filter(|problem| problem.obstacle() == Obstacle::ManagedByJobSet) {
        // Its conditions and counts are Kubeflow Trainer's.
        return block(record, problem, now);
    }
    record.pod_group = record.pod_group.take().or(inputs.shape().and_then(|shape| shape.pod_group).map(Into::into));
    record.note(family);
    record.note_successes(family);

    for _ in 0..MAX_TRANSITIONS {
        let Some(transition) = transition::next(record, inputs) else { break };
        apply(record, transition, status, inputs);
    }
    status.jobs_status = counts::of(family, record, inputs.shape(), &status.jobs_status);
    match inputs.problem() {
        _ if record.state.is_final() => record.succeeded.clear(),
        Some(problem) => block(record, problem, now),
        None => record.assess(family, now),
    }
    conditions::show_suspension(status, record, inputs.job().generation);
}

fn apply(record: &mut Record, transition: Transition, status: &mut Status, inputs: &Inputs) {
    let Inputs { family, now, .. } = *inputs;
    match transition {
        Transition::Suspend => record.suspend(family, now),
        Transition::Resume => record.resume(family, now),
        Transition::Restart { counted } => {
            record.restarts += u32::from(counted);
            record.restart(family, record.attempt.saturating_add(1), now);
        }
        Transition::Finish(finish) => {
            record.close(family, &finish);
            // A job that ran past its deadline is removed at once, as in Kubeflow Trainer.
            let ttl = inputs.shape().and_then(|shape| shape.ttl_seconds);
            let ttl = if finish.ending == Ending::DeadlineExceeded { Some(0) } else { ttl };
            record.expires_at = record.since.zip(ttl).and_then(|(ended, ttl)| transition::after(ended, ttl));
            record.claims =
                inputs.shape().filter(|_| ttl.is_some()).map(|shape| shape.claims.clone()).unwrap_or_default();
            conditions::show_finish(status, record, &finish, inputs.job().generation);
        }
    }
}

fn block(record: &mut Record, problem: &Problem, now: Timestamp) {
    record.enter(State::Blocked, Some((problem.reason.into(), problem.message.clone())), now);
}

#[cfg(test)]
mod tests;
