//! Decides a recovery: how much is made anew because of a trigger, and at what cost. The runtime's rules come first.

use jiff::Timestamp;

use super::{
    by_cause::{self, MAX_FREE_RESTARTS},
    in_place,
    inputs::{Finish, Inputs},
    lost_node,
    shape::Shape,
    triggers::Trigger,
};
use crate::{
    api::{
        finding::{Finding, Kind},
        jobset::{self, FailureAction, FailureRule},
        keys,
        reason::Ending,
        record::Record,
        recovery::REQUESTED,
        redact,
        wording::span_of,
    },
    observed::job::{JobEnding, SeenJob},
};

/// Patterns are tried on the messages of this many Jobs, the earliest to fail, which bounds the cost of a pass.
const MAX_MATCHED_JOBS: usize = 32;
pub const STUB_FAILED: &str = "StubFailed";

/// A decision, with all that the record is to keep of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Remedy {
    pub scope: Scope,
    pub cost: Cost,
    /// In a word, and in a sentence.
    pub trigger: String,
    pub cause: String,
    pub node: Option<String>,
    /// The UIDs of the pods to give up, and their nodes.
    pub lost: Vec<(String, Option<String>)>,
}

/// How far a recovery goes.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Fail(Finish),
    RecreateAll,
    RecreateJob(String),
    InPlace,
    /// Nothing is restarted.
    GiveUp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    /// One of `maxRestarts`.
    Counted,
    /// One of the restarts that a fault of the cluster gets.
    Excused,
    Free,
}

/// The trouble, as the failure policy sees it.
struct Case {
    action: Option<FailureAction>,
    /// The Job that is to blame, if one is.
    job: Option<String>,
    /// Why the job ends if it may not be restarted, where that is not the policy's own reason.
    ending: Option<Ending>,
    message: String,
    time: Timestamp,
}

pub fn decide(trigger: &Trigger, record: &Record, shape: &Shape, inputs: &Inputs) -> Remedy {
    let Inputs { family, now, .. } = *inputs;
    let finding = match trigger {
        Trigger::Hang(finding) | Trigger::Cause(finding) => Some(*finding),
        Trigger::NodeLost(_) => {
            record.findings.iter().find(|finding| finding.kind() == Kind::NodeLost && !finding.survived)
        }
        Trigger::JobsFailed(_) | Trigger::ProgramFailed => record.culprit(),
        Trigger::StubFailed | Trigger::Requested => None,
    };
    let remedy = |(scope, cost), trigger: &str, cause: &str| Remedy {
        scope,
        cost,
        trigger: finding.map_or(trigger.into(), |finding| finding.kind.clone()),
        cause: redact::message(&finding.map_or(cause.into(), |finding| finding.sentence(Some(now)))),
        node: finding.and_then(by_cause::suspect).cloned(),
        lost: Vec::new(),
    };
    let may_stay = || shape.restarts_in_place() && in_place::is_possible(record, family, now);
    let staying = |(scope, cost)| match scope {
        Scope::RecreateAll if may_stay() && finding.is_none_or(|it| !would_avoid(record, it)) => (Scope::InPlace, cost),
        scope => (scope, cost),
    };
    // No Job has failed, so only a rule that asks for no reason and no message can match.
    let case = |ending, message: String| {
        let slot = finding.filter(|finding| finding.pod.is_some()).map(|finding| &finding.slot);
        let rule = shape.rules().find(|rule| is_catch_all(rule, slot.map_or(keys::NODE, |slot| &slot.replicated_job)));
        Case {
            action: rule.map(|rule| rule.action),
            job: slot.map(|slot| family.job_name(slot)),
            ending,
            message,
            time: now,
        }
    };
    let timeout = |seconds: Option<u32>| span_of(seconds.unwrap_or(0).into());
    match trigger {
        Trigger::StubFailed => remedy(
            (Scope::RecreateAll, Cost::Free),
            STUB_FAILED,
            "the image has no Python to watch its ranks with, so it runs unwatched",
        ),
        Trigger::Requested => remedy((Scope::RecreateAll, Cost::Free), REQUESTED, "a restart was asked for"),
        Trigger::JobsFailed(failed) => {
            let case = of_failed_jobs(shape, failed, now);
            let cause = case.message.clone();
            remedy(judge(case, finding, record, shape), "JobFailed", &cause)
        }
        Trigger::Hang(hang) => {
            let message = format!(
                "It stood still for longer than no-progress-timeout ({})",
                timeout(record.watchdog.no_progress_timeout_seconds)
            );
            remedy(staying(judge(case(Some(Ending::named(&hang.kind)), message), finding, record, shape)), "", "")
        }
        Trigger::Cause(_) | Trigger::ProgramFailed => {
            let case = case(None, "The program failed".into());
            remedy(staying(judge(case, finding, record, shape)), "ProgramFailed", "the program failed")
        }
        Trigger::NodeLost(pods) => {
            let message = format!(
                "A node was lost for longer than lost-node-timeout ({})",
                timeout(record.watchdog.lost_node_timeout_seconds)
            );
            let case = case(Some(Ending::NodeLost), message);
            let is_excused = case.action.is_none() && (shape.failure.is_none() || record.watchdog.by_cause);
            let decision = match lost_node::is_needed(record, family, pods) {
                false => (Scope::GiveUp, Cost::Free),
                true if is_excused && record.free_restarts < MAX_FREE_RESTARTS => (Scope::RecreateAll, Cost::Excused),
                true => judge(case, None, record, shape),
            };
            let node = pods.first().and_then(|pod| pod.node.clone());
            let cause = format!("node {} stopped answering", node.as_deref().unwrap_or_default());
            let lost = pods.iter().map(|pod| (pod.uid.clone(), pod.node.clone())).collect();
            Remedy { node, lost, ..remedy(decision, &Kind::NodeLost.to_string(), &cause) }
        }
    }
}

fn judge(case: Case, finding: Option<&Finding>, record: &Record, shape: &Shape) -> (Scope, Cost) {
    let Case { action, job, ending, message, time } = case;
    let fail =
        |ending, message: &str| (Scope::Fail(Finish::failed(ending, redact::message(message), time)), Cost::Free);
    let one_job = || job.clone().map_or(Scope::RecreateAll, Scope::RecreateJob);
    let scope = match action {
        Some(FailureAction::FailJobSet) => {
            return fail(ending.unwrap_or(Ending::FailJobSetFailurePolicyAction), &message);
        }
        Some(FailureAction::RestartJobSetAndIgnoreMaxRestarts) => return (Scope::RecreateAll, Cost::Free),
        Some(FailureAction::RestartJobAndIgnoreMaxRestarts) => return (one_job(), Cost::Free),
        Some(FailureAction::RestartJob) => one_job(),
        None if finding.is_some_and(|it| by_cause::is_excused(record, it)) => {
            return (Scope::RecreateAll, Cost::Excused);
        }
        None if finding.is_some_and(|it| by_cause::is_repeated(record, it)) => {
            return fail(
                Ending::RepeatedException,
                "It was raised twice with no progress between, so it is not tried again",
            );
        }
        Some(FailureAction::RestartJobSet) | None => Scope::RecreateAll,
    };
    match &shape.failure {
        None => fail(ending.unwrap_or(Ending::FailedJobs), &message),
        Some(policy) if i64::from(record.restarts) < policy.max_restarts.unwrap_or(0).into() => (scope, Cost::Counted),
        Some(_) => fail(
            ending.unwrap_or(Ending::ReachedMaxRestarts),
            &format!("No restart is left after {}. {message}", record.restarts),
        ),
    }
}

/// A node that was lost, or that has been blamed before, is kept off. A restart in place would stay on it.
fn would_avoid(record: &Record, finding: &Finding) -> bool {
    finding.kind() == Kind::NodeLost || by_cause::suspect(finding).is_some_and(|node| record.was_blamed(node))
}

/// The first rule that matches any of them decides.
fn of_failed_jobs(shape: &Shape, failed: &[(&SeenJob, &JobEnding)], now: Timestamp) -> Case {
    let matched = shape.rules().find_map(|rule| Some((rule.action, first_match(rule, failed)?)));
    let blamed = matched.map(|(_, blamed)| blamed).or(failed.first().copied());
    let tell = |(job, ending): (&SeenJob, &JobEnding)| {
        format!("Job {} failed: {} ({})", job.name, ending.message, ending.reason)
    };
    Case {
        action: matched.map(|(action, _)| action),
        job: blamed.map(|(job, _)| job.name.clone()),
        ending: None,
        message: blamed.map(tell).unwrap_or_default(),
        time: blamed.map_or(now, |(_, ending)| ending.time),
    }
}

fn first_match<'a>(
    rule: &FailureRule,
    failed: &[(&'a SeenJob, &'a JobEnding)],
) -> Option<(&'a SeenJob, &'a JobEnding)> {
    let reasons = &rule.on_job_failure_reasons;
    let mut candidates = failed.iter().copied().filter(|(job, ending)| {
        (reasons.is_empty() || reasons.contains(&ending.reason)) && rule.targets(&job.replicated_job)
    });
    if rule.on_job_failure_message_patterns.is_empty() {
        return candidates.next();
    }
    let patterns: Vec<_> =
        rule.on_job_failure_message_patterns.iter().filter_map(|it| jobset::pattern(it).ok()).collect();
    candidates
        .take(MAX_MATCHED_JOBS)
        .find(|(_, ending)| patterns.iter().any(|pattern| pattern.is_match(&ending.message)))
}

fn is_catch_all(rule: &FailureRule, replicated_job: &str) -> bool {
    rule.on_job_failure_reasons.is_empty()
        && rule.on_job_failure_message_patterns.is_empty()
        && rule.targets(replicated_job)
}

#[cfg(test)]
mod tests;
