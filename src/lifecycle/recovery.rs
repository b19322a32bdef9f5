//! The failure policy: what has gone wrong with the current attempt, and how much is made anew because of it.

use super::{counts, inputs::Finish, shape::Shape};
use crate::{
    api::{
        jobset::{self, FailureAction, FailurePolicy, FailureRule},
        reason::Ending,
        record::Record,
        redact,
    },
    observed::{
        family::Family,
        job::{JobEnding, SeenJob},
    },
};

/// Patterns are tried on the messages of this many Jobs, the earliest to fail, which bounds the cost of a pass.
const MAX_MATCHED_JOBS: usize = 32;

/// What calls for a recovery.
#[derive(Clone, Copy)]
enum Trigger<'a> {
    JobFailed(&'a SeenJob, &'a JobEnding),
}

/// How far a recovery goes.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Fail(Finish),
    RecreateAll { counted: bool },
}

/// `None` if nothing has gone wrong.
pub fn decide(family: &Family, record: &Record, shape: &Shape) -> Option<Scope> {
    let triggers = triggers(family, record);
    let earliest = *triggers.first()?;
    let Some(policy) = &shape.failure else { return Some(earliest.fail(Ending::FailedJobs, "")) };
    let matched = policy.rules.iter().find_map(|rule| Some((rule.action, first_match(rule, &triggers)?)));
    Some(match matched.unwrap_or((FailureAction::RestartJobSet, earliest)) {
        (FailureAction::FailJobSet, trigger) => trigger.fail(Ending::FailJobSetFailurePolicyAction, ""),
        // A job whose rules restart a single Job is refused before it gets here.
        (FailureAction::RestartJobSetAndIgnoreMaxRestarts | FailureAction::RestartJobAndIgnoreMaxRestarts, _) => {
            Scope::RecreateAll { counted: false }
        }
        (FailureAction::RestartJobSet | FailureAction::RestartJob, trigger) => counted_restart(policy, record, trigger),
    })
}

/// The earliest first.
fn triggers<'a>(family: &'a Family, record: &Record) -> Vec<Trigger<'a>> {
    let mut failed: Vec<_> = counts::current(family, record).filter_map(|job| Some((job, job.failure()?))).collect();
    failed.sort_by_key(|(job, ending)| (ending.time, &job.name));
    failed.into_iter().map(|(job, ending)| Trigger::JobFailed(job, ending)).collect()
}

fn counted_restart(policy: &FailurePolicy, record: &Record, trigger: Trigger) -> Scope {
    if i64::from(record.restarts) < policy.max_restarts.unwrap_or(0).into() {
        Scope::RecreateAll { counted: true }
    } else {
        trigger.fail(Ending::ReachedMaxRestarts, &format!("No restart is left after {}. ", record.restarts))
    }
}

fn first_match<'a>(rule: &FailureRule, triggers: &[Trigger<'a>]) -> Option<Trigger<'a>> {
    let allows = |list: &[String], value: &String| list.is_empty() || list.contains(value);
    let mut candidates = triggers.iter().copied().filter(|Trigger::JobFailed(job, ending)| {
        allows(&rule.on_job_failure_reasons, &ending.reason)
            && allows(&rule.target_replicated_jobs, &job.replicated_job)
    });
    if rule.on_job_failure_message_patterns.is_empty() {
        return candidates.next();
    }
    let patterns: Vec<_> =
        rule.on_job_failure_message_patterns.iter().filter_map(|it| jobset::pattern(it).ok()).collect();
    candidates
        .take(MAX_MATCHED_JOBS)
        .find(|Trigger::JobFailed(_, ending)| patterns.iter().any(|pattern| pattern.is_match(&ending.message)))
}

impl Trigger<'_> {
    fn fail(self, ending: Ending, preface: &str) -> Scope {
        let Self::JobFailed(job, JobEnding { message, reason, time, .. }) = self;
        let message = redact::message(&format!("{preface}Job {} failed: {message} ({reason})", job.name));
        Scope::Fail(Finish::failed(ending, message, *time))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::lifecycle::scenario::{Scenario, failed, running};

    /// `side` fails first, and `node` a second later. Both ran out of retries.
    fn decision(policy: Value, restarts: u32) -> String {
        let scenario = Scenario::new().failure_policy(policy).job(failed("node", 9)).job(failed("side", 8));
        let inputs = scenario.inputs();
        match decide(inputs.family, &Record { restarts, ..scenario.record() }, inputs.shape().unwrap()).unwrap() {
            Scope::Fail(finish) => format!("{}: {}", finish.ending, finish.message),
            Scope::RecreateAll { counted } => format!("restart, counted: {counted}"),
        }
    }

    #[test]
    fn without_a_rule_the_job_restarts_for_as_long_as_it_may() {
        let cases = [
            (Value::Null, 0, "FailedJobs: Job mnist-side-0 failed: too many retries (BackoffLimitExceeded)"),
            (json!({}), 0, "ReachedMaxRestarts: No restart is left after 0. Job mnist-side-0 failed"),
            (json!({"maxRestarts": 2}), 1, "restart, counted: true"),
            (json!({"maxRestarts": 2}), 2, "ReachedMaxRestarts: No restart is left after 2. Job mnist-side-0 failed"),
        ];
        for (policy, restarts, expected) in cases {
            let said = decision(policy, restarts);
            assert!(said.starts_with(expected), "{said}");
        }
    }

    #[test]
    fn a_rule_matches_if_all_that_it_lists_does() {
        let cases = [
            (json!({}), Some("side")),
            (json!({"targetReplicatedJobs": ["node"]}), Some("node")),
            (json!({"targetReplicatedJobs": ["other"]}), None),
            (json!({"onJobFailureReasons": ["DeadlineExceeded", "BackoffLimitExceeded"]}), Some("side")),
            (json!({"onJobFailureReasons": ["DeadlineExceeded"], "targetReplicatedJobs": ["node"]}), None),
            (json!({"onJobFailureMessagePatterns": ["^never$", "many ret.ies"]}), Some("side")),
            (json!({"onJobFailureMessagePatterns": ["many"], "targetReplicatedJobs": ["node"]}), Some("node")),
            (json!({"onJobFailureMessagePatterns": ["^many"]}), None),
        ];
        for (mut rule, culprit) in cases {
            (rule["name"], rule["action"]) = (json!("r"), json!("FailJobSet"));
            let expected = culprit.map(|name| format!("FailJobSetFailurePolicyAction: Job mnist-{name}-0"));
            let said = decision(json!({"maxRestarts": 1, "rules": [rule]}), 0);
            assert!(said.starts_with(expected.as_deref().unwrap_or("restart, counted: true")), "{rule}: {said}");
        }
    }

    #[test]
    fn the_first_rule_to_match_any_job_decides() {
        let free =
            json!({"name": "a", "action": "RestartJobSetAndIgnoreMaxRestarts", "targetReplicatedJobs": ["node"]});
        let counted = json!({"name": "b", "action": "RestartJobSet"});
        assert_eq!(decision(json!({"rules": [free, counted]}), 5), "restart, counted: false");
        assert!(decision(json!({"rules": [counted, free]}), 5).starts_with("ReachedMaxRestarts"));
    }

    #[test]
    fn only_a_failed_job_of_the_current_attempt_calls_for_a_recovery() {
        let scenario = Scenario::new().job(running("node")).job(SeenJob { attempt: 1, ..failed("side", 8) });
        let inputs = scenario.inputs();
        assert_eq!(decide(inputs.family, &Record::default(), inputs.shape().unwrap()), None);
    }
}
