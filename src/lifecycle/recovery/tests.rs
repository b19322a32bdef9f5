use serde_json::{Value, json};

use super::*;
use crate::lifecycle::{
    scenario::{Scenario, failed, running},
    triggers,
};

/// `side` fails first, and `node` a second later. Both ran out of retries.
fn decision(policy: Value, restarts: u32) -> String {
    let scenario = Scenario::new().failure_policy(policy).job(failed("node", 9)).job(failed("side", 8));
    let inputs = scenario.inputs();
    let record = Record { restarts, ..scenario.record() };
    let remedy = decide(&triggers::failure(&record, inputs.family).unwrap(), &record, inputs.shape().unwrap(), &inputs);
    match remedy.scope {
        Scope::Fail(finish) => format!("{}: {}", finish.ending, finish.message),
        Scope::RecreateJob(job) => format!("restart {job}, counted: {}", remedy.cost == Cost::Counted),
        _ => format!("restart, counted: {}", remedy.cost == Cost::Counted),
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
    let free = json!({"name": "a", "action": "RestartJobSetAndIgnoreMaxRestarts", "targetReplicatedJobs": ["node"]});
    let counted = json!({"name": "b", "action": "RestartJobSet"});
    assert_eq!(decision(json!({"rules": [free, counted]}), 5), "restart, counted: false");
    assert!(decision(json!({"rules": [counted, free]}), 5).starts_with("ReachedMaxRestarts"));
}

#[test]
fn only_a_failed_job_of_the_current_attempt_calls_for_a_recovery() {
    let scenario = Scenario::new().job(running("node")).job(SeenJob { attempt: 1, ..failed("side", 8) });
    assert!(triggers::failure(&Record::default(), &scenario.family).is_none());
}
