//! The Events that a change of record calls for. A healthy job calls for none.

use crate::api::{
    finding::Finding,
    reason::Obstacle,
    record::{Record, State},
    recovery::{Decision, Recovery},
    redact,
    wording::capitalised,
};

pub const STUCK: &str = "Stuck";
/// A thousand pods can fail at once, each in its own way.
const MAX_FINDINGS: usize = 3;

#[derive(Debug, PartialEq)]
pub struct Notice {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl Notice {
    pub fn warning(reason: &str, message: impl Into<String>) -> Self {
        Self { warning: true, reason: reason.into(), message: message.into() }
    }

    fn normal(reason: &str, message: &str) -> Self {
        Self { warning: false, ..Self::warning(reason, message) }
    }
}

pub fn between(before: Option<&Record>, after: &Record) -> Vec<Notice> {
    let blank = Record::default();
    let before = before.unwrap_or(&blank);
    let is_new = |reason: &String| before.warnings.iter().all(|known| known.reason != *reason);
    let warnings = after.warnings.iter().filter(|warning| is_new(&warning.reason));
    let mut notices: Vec<_> = warnings.map(|warning| Notice::warning(&warning.reason, &warning.message)).collect();

    for stall in after.stalls.iter().filter(|stall| !before.stalls.contains(stall)) {
        let subject = stall
            .pod
            .as_ref()
            .map_or_else(|| format!("Replicated job {}", stall.replicated_job), |pod| format!("Pod {pod}"));
        notices.push(Notice::warning(STUCK, format!("{subject} is stuck on {}: {}", stall.reason, stall.message)));
    }
    let tell = |finding: &Finding| Notice::warning(&finding.kind, sentence(&finding.announcement()));
    notices.extend(new_findings(Some(before), after).take(MAX_FINDINGS).map(tell));
    for recovery in &after.recoveries {
        notices.extend(of_recovery(before.recoveries.iter().find(|known| known.index == recovery.index), recovery));
    }
    match (before.is_suspended(), after.is_suspended()) {
        (false, true) => notices.push(Notice::normal("Suspended", "The job is suspended")),
        (true, false) if !after.state.is_final() => notices.push(Notice::normal("Resumed", "The job is resumed")),
        _ => {}
    }
    if let (Some(reason), Some(message)) = (after.reason.as_deref(), &after.message)
        && (after.state, &after.reason) != (before.state, &before.reason)
    {
        notices.extend(match after.obstacle() {
            // Kubeflow Trainer has one reason for all of these, which users' alerts look for.
            Some(
                Obstacle::RuntimeNotFound | Obstacle::ChildRefused | Obstacle::SnapshotDamaged | Obstacle::NameTaken,
            ) => Some(Notice::warning("TrainJobResourcesCreationFailed", message)),
            Some(Obstacle::InvalidSpec | Obstacle::ManagedByJobSet) => Some(Notice::warning(reason, message)),
            None => (after.state == State::Failed).then(|| Notice::warning(reason, message)),
        });
    }
    notices
}

/// The causes that have just been announced.
pub(crate) fn new_findings<'a>(before: Option<&'a Record>, after: &'a Record) -> impl Iterator<Item = &'a Finding> {
    let known = before.map_or(&[][..], |before| &before.findings);
    after.findings.iter().filter(move |finding| {
        let was_announced = known.iter().any(|known| known.id == finding.id && known.announced.is_some());
        finding.is_cause() && finding.announced.is_some() && !was_announced
    })
}

/// The kubelet tells of its own restarts, and a job that we fail has an Event for that.
fn of_recovery(before: Option<&Recovery>, after: &Recovery) -> Option<Notice> {
    match (before, after.decision()?) {
        (_, Decision::Kubernetes | Decision::Fail) => None,
        (None, Decision::GiveUp) => Some(Notice::warning("GivingUpPods", sentence(&after.sentence()))),
        (None, _) => Some(Notice::warning("Restarting", sentence(&after.sentence()))),
        (Some(before), _) => Some(Notice::normal("Recovered", &after.outcome().filter(|_| before.until.is_none())?)),
    }
}

fn sentence(text: &str) -> String {
    redact::message(&capitalised(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::{problem::Problem, record::Warning},
        lifecycle::scenario::{Scenario, failed, running, succeeded},
        testing::{at, pod},
    };

    fn said(before: &Record, after: &Record) -> String {
        let words = |it: &Notice| format!("{}{}: {}", it.reason, if it.warning { "!" } else { "" }, it.message);
        between(Some(before), after).iter().map(words).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn each_change_that_matters_is_announced_once() {
        let seen = || Scenario::new().stored();
        let suspended = || seen().suspend(true).stored();
        let crash = json!({"state": {"terminated": {"startedAt": at(3), "finishedAt": at(4), "exitCode": 1}}});
        let restarted =
            seen().failure_policy(json!({"maxRestarts": 1})).pod(pod(0, Some(2), crash)).job(failed("node", 8));
        let cases = [
            (seen().job(running("node")), ""),
            (seen().job(succeeded("node", 8)), ""),
            (seen().suspend(true), "Suspended: The job is suspended"),
            (suspended().suspend(false), "Resumed: The job is resumed"),
            (suspended().job(succeeded("node", 8)), ""),
            (seen().job(failed("node", 8)), "FailedJobs!: Job mnist-node-0 failed"),
            (restarted, "Restarting!: Starting attempt 1: container node of pod mnist-node-0-0-x exited with code 1"),
            (
                seen().pod(pod(0, None, json!({}))),
                "Stuck!: Pod mnist-node-0-0-x is stuck on Unschedulable: 0/3 nodes fit",
            ),
            (seen().refusal(Problem::invalid("why")), "InvalidSpec!: why"),
            (seen().refusal(Problem::of(Obstacle::NameTaken, "why")), "TrainJobResourcesCreationFailed!: why"),
        ];
        for (scenario, expected) in cases {
            let (before, after) =
                (scenario.family.train_job.status.record.clone().unwrap(), scenario.stored().record());
            let all = said(&before, &after);
            assert!(all.starts_with(expected) && !all.contains('|') && all.is_empty() == expected.is_empty(), "{all}");
            assert_eq!(said(&after, &after), "");
        }
    }

    #[test]
    fn a_warning_is_announced_once_for_its_reason() {
        let warned = |reasons: &[&str]| {
            let warnings = reasons.iter().map(|it| Warning { reason: (*it).into(), message: "why".into() }).collect();
            Record { warnings, ..Record::default() }
        };
        assert_eq!(said(&warned(&["Old"]), &warned(&["Old", "New"])), "New!: why");
    }
}
