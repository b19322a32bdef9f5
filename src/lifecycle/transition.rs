//! Which transition a job makes next, if any.

use jiff::Timestamp;

use super::{
    bounds::after,
    inputs::{Finish, Inputs, Readiness},
    recovery::{self, Remedy, Scope},
    success, triggers,
};
use crate::api::{
    reason::{Ending, Obstacle},
    record::{Record, State},
    seen_train_job::SeenTrainJob,
    trainjob::OLDER_FIELDS,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Transition {
    Suspend,
    Resume,
    Recover(Box<Remedy>),
    Finish(Finish),
}

/// In order of precedence: an end that others decided, failure, success, the deadline, a restart after a
/// failure, suspension, and a recovery that the user has asked for.
pub fn next(record: &Record, inputs: &Inputs) -> Option<Transition> {
    if record.state.is_final() {
        return None;
    }
    if let Some(finish) = ended_elsewhere(inputs).or_else(|| hopeless_with_quota(record, inputs)) {
        return Some(Transition::Finish(finish));
    }
    let Inputs { family, now, .. } = *inputs;
    let overdue = || past_deadline(record, inputs.job(), now).map(Transition::Finish);
    let Some(shape) = inputs.shape() else { return overdue().or_else(|| suspension(record, inputs.job())) };
    let remedy = |trigger| Box::new(recovery::decide(&trigger, record, shape, inputs));
    match triggers::failure(record, family).map(remedy) {
        Some(remedy) if matches!(remedy.scope, Scope::Fail(_)) => Some(Transition::Recover(remedy)),
        Some(remedy) => overdue().or(Some(Transition::Recover(remedy))),
        None => success::decide(family, record, shape, now)
            .map(Transition::Finish)
            .or_else(overdue)
            .or_else(|| suspension(record, inputs.job()))
            .or_else(|| triggers::trouble(record, shape, inputs).map(remedy).map(Transition::Recover)),
    }
}

/// Follows `spec.suspend`.
pub fn suspension(record: &Record, job: &SeenTrainJob) -> Option<Transition> {
    match (job.suspend, record.is_suspended()) {
        (true, false) => Some(Transition::Suspend),
        (false, true) => Some(Transition::Resume),
        (true, true) | (false, false) => None,
    }
}

/// `activeDeadlineSeconds` counts from the job's creation or its last resume, and not while it is suspended.
pub fn deadline(record: &Record, job: &SeenTrainJob) -> Option<Timestamp> {
    let start = record.spells.last().map_or(Some(job.created), |suspension| suspension.until)?;
    after(start, job.deadline_seconds.filter(|_| !job.suspend && !record.state.is_final())?)
}

fn past_deadline(record: &Record, job: &SeenTrainJob, now: Timestamp) -> Option<Finish> {
    let time = deadline(record, job).filter(|time| *time <= now)?;
    let message = format!("The job ran past activeDeadlineSeconds ({})", job.deadline_seconds?);
    Some(Finish::failed(Ending::DeadlineExceeded, message, time))
}

fn ended_elsewhere(inputs: &Inputs) -> Option<Finish> {
    inputs.job().status.outcome().map(Finish::from).or_else(|| match inputs.readiness {
        Readiness::Over(finish) => Some(finish.clone()),
        Readiness::Ready(_) | Readiness::Blocked(_) | Readiness::Irrelevant => None,
    })
}

/// A job that Kueue has admitted and that can never run. Only its end gives the quota to the jobs that wait.
fn hopeless_with_quota(record: &Record, inputs: &Inputs) -> Option<Finish> {
    let invalid = inputs.problem().filter(|problem| problem.obstacle() == Obstacle::InvalidSpec);
    // Kueue drops these fields as it admits the job, and that must not pass for a repair.
    let is_about_dropped_field = |message: &&String| {
        message.strip_prefix("spec.").is_some_and(|path| OLDER_FIELDS.iter().any(|field| path.starts_with(field)))
    };
    let earlier = record.message.as_ref().filter(|_| record.state == State::Blocked).filter(is_about_dropped_field);
    let why = invalid.map(|problem| &problem.message).or(earlier)?;
    let message = format!("{why}. It was failed in order to free its quota in Kueue");
    (inputs.job().holds_quota && !inputs.family.has_running_job())
        .then(|| Finish::failed(Ending::InvalidSpec, message, inputs.now))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::problem::Problem,
        lifecycle::scenario::{Scenario, failed, running, succeeded},
        testing::{at, from},
    };

    fn name(scenario: &Scenario) -> String {
        let ended = |finish: Finish| {
            format!("{} {} at {}", finish.state, finish.ending, finish.time.as_second() - at(0).as_second())
        };
        match next(&scenario.record(), &scenario.inputs()) {
            Some(Transition::Finish(finish)) => ended(finish),
            Some(Transition::Recover(remedy)) => match remedy.scope {
                Scope::Fail(finish) => ended(finish),
                scope => format!("{scope:?}, {:?}", remedy.cost),
            },
            other => other.map(|transition| format!("{transition:?}")).unwrap_or_default(),
        }
    }

    #[test]
    fn transitions_come_in_order_of_precedence() {
        let restarts = || Scenario::new().failure_policy(json!({"maxRestarts": 1}));
        let cases = [
            (Scenario::new().job(running("node")), ""),
            (Scenario::new().suspend(true), "Suspend"),
            (Scenario::new().suspend(true).stored().suspend(false), "Resume"),
            (Scenario::new().suspend(true).stored(), ""),
            (Scenario::new().job(succeeded("node", 8)).suspend(true), "Complete AllJobsCompleted at 8"),
            (Scenario::new().job(succeeded("node", 8)).deadline(5), "Complete AllJobsCompleted at 8"),
            (Scenario::new().job(failed("node", 8)).deadline(5), "Failed FailedJobs at 8"),
            (restarts().job(failed("node", 8)).suspend(true), "RecreateAll, Counted"),
            (restarts().job(failed("node", 8)).deadline(5), "Failed DeadlineExceeded at 5"),
            (Scenario::new().job(failed("node", 8)).stored(), ""),
        ];
        for (number, (scenario, expected)) in cases.iter().enumerate() {
            assert_eq!(name(scenario), *expected, "case {number}");
        }
    }

    #[test]
    fn the_deadline_counts_from_the_last_resume_and_never_while_suspended() {
        let resumed = || Scenario::new().deadline(5).at(1).suspend(true).stored().at(20).suspend(false).stored();
        let cases = [
            (Scenario::new().deadline(5).at(4), ""),
            (Scenario::new().deadline(5).at(5), "Failed DeadlineExceeded at 5"),
            (Scenario::new().deadline(5).at(9).suspend(true), "Suspend"),
            (resumed().at(24), ""),
            (resumed().at(26), "Failed DeadlineExceeded at 25"),
        ];
        for (number, (scenario, expected)) in cases.iter().enumerate() {
            assert_eq!(name(scenario), *expected, "case {number}");
        }
    }

    #[test]
    fn an_end_that_others_decided_is_taken_over() {
        let mut cancelled = Scenario::new().job(succeeded("node", 8));
        cancelled.train_job().status.conditions = from(json!([
            {"type": "Failed", "status": "True", "reason": "Cancelled", "message": "", "lastTransitionTime": at(3)},
        ]));
        assert_eq!(name(&cancelled), "Failed Cancelled at 3");

        let over = Readiness::Over(Finish::failed(Ending::TrainingRuntimeNotSupported, "", at(2)));
        assert_eq!(name(&Scenario::new().readiness(over)), "Failed TrainingRuntimeNotSupported at 2");
    }

    #[test]
    fn only_an_invalid_job_that_holds_quota_and_runs_nothing_is_failed() {
        let blocked = |obstacle, message| Scenario::new().readiness(Readiness::Blocked(Problem::of(obstacle, message)));
        let mended = |message| blocked(Obstacle::InvalidSpec, message).stored().readiness(Scenario::new().readiness);
        let cases = [
            (blocked(Obstacle::InvalidSpec, "").admitted(), true),
            (blocked(Obstacle::InvalidSpec, ""), false),
            (blocked(Obstacle::InvalidSpec, "").admitted().job(running("node")), false),
            (blocked(Obstacle::NameTaken, "").admitted(), false),
            (Scenario::new().refusal(Problem::invalid("")).admitted(), true),
            (mended("spec.podSpecOverrides names ghost").admitted(), true),
            (mended("spec.trainer.env sets X").admitted(), false),
        ];
        for (number, (scenario, fails)) in cases.iter().enumerate() {
            assert_eq!(name(scenario), if *fails { "Failed InvalidSpec at 10" } else { "" }, "case {number}");
        }
    }
}
