//! What a job's owner could set, to see more or to lose less.

use crate::api::{
    finding::{Class, Finding, Kind},
    keys::OUR_PREFIX,
    record::{Record, State},
    watchdog::{LOST_NODE_TIMEOUT, NO_PROGRESS_TIMEOUT, RECOVERY},
    watching::Watching,
};

const SWITCH_ON: &str = "set traintrace.dev/python-auto-instrumentation=true on the next job";

/// Why the ranks are not watched, and how to change that.
pub(super) fn why_unwatched(record: &Record) -> Option<String> {
    let (why, remedy) = match record.watching()? {
        Watching::On | Watching::Stub => return None,
        Watching::StubFailed => {
            ("its image's Python could not start the watcher", "use an image with python on its PATH")
        }
        Watching::SwitchedOff => ("pythonAutoInstrumentation is false, or tracing is disabled", SWITCH_ON),
        Watching::Entrypoint => ("it runs its image's ENTRYPOINT", SWITCH_ON),
        Watching::UnknownCommand | Watching::ObserveMode => ("its command is not watched by default", SWITCH_ON),
    };
    Some(format!("{why}; {remedy}"))
}

/// A line for each recovery setting that is unset, and would have helped.
pub(super) fn settings(record: &Record) -> Vec<String> {
    let watchdog = &record.watchdog;
    let troubles = || record.findings.iter().filter(|finding| !finding.consequence && !finding.passed);
    let is_hung = troubles().any(|finding| finding.class() == Class::Hang);
    let is_held = troubles().any(|finding| finding.kind() == Kind::NodeLost && finding.until.is_none());
    let by_cause = troubles().find_map(|finding| by_cause(record, finding)).filter(|_| !watchdog.by_cause);
    let lines = [
        (is_hung && watchdog.no_progress_timeout_seconds.is_none()).then_some((
            NO_PROGRESS_TIMEOUT,
            "10m",
            "a hang that long is restarted or failed, and frees its GPUs",
        )),
        (is_held && watchdog.lost_node_timeout_seconds.is_none()).then_some((
            LOST_NODE_TIMEOUT,
            "2m",
            "the job restarts without a node that is lost for that long",
        )),
        by_cause.map(|effect| (RECOVERY, "by-cause", effect)),
    ];
    let line = |(name, value, effect)| format!("With the annotation {OUR_PREFIX}{name}={value}, {effect}.");
    lines.into_iter().flatten().map(line).collect()
}

/// What recovery by cause would have done about the finding, if that is better than what was done.
fn by_cause(record: &Record, finding: &Finding) -> Option<&'static str> {
    let has_cost = record.state == State::Failed && finding.is_cause()
        || record.recoveries.iter().any(|recovery| recovery.counted && recovery.trigger == finding.kind);
    let is_same = |other: &Finding| {
        other.id != finding.id
            && other.attempt != finding.attempt
            && (&other.error, &other.location, other.step) == (&finding.error, &finding.location, finding.step)
    };
    let has_recurred =
        finding.previous.is_some_and(|previous| previous.step >= finding.step) || record.findings.iter().any(is_same);
    match finding.kind() {
        Kind::NodeLost | Kind::Evicted | Kind::Preempted if has_cost => {
            Some("a fault of the cluster restarts the job without using up maxRestarts")
        }
        Kind::Exception if has_recurred && finding.is_cause() => {
            Some("the same exception twice, with no progress between, fails the job at once")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{at, from};

    #[test]
    fn a_setting_is_offered_only_where_it_is_unset_and_would_have_helped() {
        let hang = json!([{"kind": "NoProgress"}]);
        let raised = |earlier| json!([{"kind": "Exception", "step": 30, "previous": {"time": at(1), "step": earlier}}]);
        let attempts = json!([{"id": "b", "kind": "Exception", "attempt": 1}, {"id": "a", "kind": "Exception"}]);
        let counted = json!([{"trigger": "Preempted", "counted": true}]);
        let cases = [
            (json!({"findings": hang}), vec![NO_PROGRESS_TIMEOUT]),
            (json!({"findings": hang, "watchdog": {"noProgressTimeoutSeconds": 60}}), vec![]),
            (json!({"findings": [{"kind": "NoProgress", "passed": true}]}), vec![]),
            (json!({"findings": [{"kind": "NoProgress", "consequence": true}]}), vec![]),
            (json!({"findings": [{"kind": "NodeLost"}]}), vec![LOST_NODE_TIMEOUT]),
            (json!({"findings": [{"kind": "NodeLost"}], "state": "Failed"}), vec![LOST_NODE_TIMEOUT, RECOVERY]),
            (json!({"findings": [{"kind": "Preempted", "survived": true}]}), vec![]),
            (json!({"findings": [{"kind": "Preempted", "survived": true}], "recoveries": counted}), vec![RECOVERY]),
            (json!({"findings": raised(30)}), vec![RECOVERY]),
            (json!({"findings": raised(30), "watchdog": {"byCause": true}}), vec![]),
            (json!({"findings": raised(10)}), vec![]),
            (json!({"findings": attempts}), vec![RECOVERY]),
            (json!({"findings": [{"kind": "Exception"}], "state": "Failed"}), vec![]),
        ];
        for (record, expected) in cases {
            let lines = settings(&from(record.clone()));
            let names = lines.iter().map(|line| line.split(['/', '=']).nth(1).unwrap());
            assert_eq!(Vec::from_iter(names), expected, "{record}");
        }
    }
}
