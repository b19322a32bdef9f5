//! The record as the closing span carries it, so that a job can be explained after it has been deleted.

use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::{
    self,
    finding::{Finding, Kind, UNORDERED},
    record::Record,
    seen_train_job::SeenTrainJob,
    stack::Stack,
};

/// Jaeger's Badger store indexes every attribute, and takes no key over 65,000 bytes.
pub const MAX_BYTES: usize = 60_000;
const ABRIDGED_FRAMES: usize = 4;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct Summary {
    pub created: Timestamp,
    /// Another controller ran the job.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub observed: bool,
    /// Evidence was left out, for lack of room.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub abridged: bool,
    pub record: Record,
}

impl Summary {
    /// Only what `explain` reads, none of which changes once the job has ended.
    pub fn of(job: &SeenTrainJob, record: &Record) -> Self {
        let Record { state, since, reason, cause, message, attempt, stints, failures, findings, .. } = record.clone();
        let record = Record {
            state,
            since,
            reason,
            cause,
            message,
            attempt,
            stints,
            failures,
            findings: findings.into_iter().map(exportable).collect(),
            watching: record.watching.clone(),
            training: record.training.clone(),
            watchdog: record.watchdog,
            recoveries: record.recoveries.clone(),
            totals: record.totals.clone(),
            warnings: record.warnings.clone(),
            setup: record.setup.clone(),
            ..Record::default()
        };
        Self { created: job.created, observed: job.status.record.is_none(), abridged: false, record }
    }

    /// What is too long loses the evidence that matters least first.
    pub fn into_json(mut self) -> Option<String> {
        let steps: [fn(&mut Record); 3] = [|_| {}, keep_first_evidence, drop_setup];
        steps.into_iter().find_map(|abridge| {
            abridge(&mut self.record);
            let json = api::to_json(&self);
            self.abridged = true;
            (json.len() <= MAX_BYTES).then_some(json)
        })
    }
}

/// A traceback from a rank's last words has no source lines and no values. The end of a log may quote a command or a
/// variable's value, which no span may hold.
fn exportable(finding: Finding) -> Finding {
    let is_traceback = finding.kind() == Kind::Exception || finding.kind() == Kind::Signal && finding.rank.is_some();
    Finding { log: if is_traceback { finding.log } else { String::new() }, order: UNORDERED, ..finding }
}

fn keep_first_evidence(record: &mut Record) {
    record.findings.iter_mut().skip(1).for_each(|finding| (finding.log, finding.stacks) = Default::default());
    for Stack { frames, loader_frames, .. } in record.findings.iter_mut().flat_map(|finding| &mut finding.stacks) {
        frames.truncate(ABRIDGED_FRAMES);
        loader_frames.truncate(ABRIDGED_FRAMES);
    }
}

fn drop_setup(record: &mut Record) {
    record.setup = None;
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{at, from, train_job};

    fn carried(record: Value) -> Option<Summary> {
        let json = Summary::of(&train_job(json!({})), &from(record)).into_json()?;
        Some(serde_json::from_str(&json).unwrap())
    }

    #[test]
    fn a_traceback_is_carried_and_the_end_of_a_log_is_not() {
        let cases = [
            ("Exception", None, "text"),
            ("Signal", Some(3), "text"),
            ("Signal", None, ""),
            ("Exit", Some(3), ""),
            ("OOMKilled", None, ""),
            ("CrashLoop", None, ""),
        ];
        for (kind, rank, expected) in cases {
            let summary = carried(json!({"findings": [{"kind": kind, "rank": rank, "log": "text"}]})).unwrap();
            assert_eq!(summary.record.findings[0].log, expected, "{kind} {rank:?}");
        }
    }

    #[test]
    fn what_changes_after_the_end_does_not_change_the_summary() {
        let later = json!({"delivered": true, "expiresAt": at(9), "claims": ["data"], "givenUp": ["uid"]});
        assert_eq!(carried(later), carried(json!({})));
    }

    #[test]
    fn a_long_record_keeps_its_root_causes_innermost_frames() {
        let frames = vec![json!({"file": "f".repeat(100), "function": "g".repeat(100)}); 20];
        let hang = json!({"kind": "NoProgress", "stacks": vec![json!({"frames": frames, "loaderFrames": frames}); 4]});
        let depths = |summary: Summary| {
            let depth = |finding: &Finding| finding.stacks.first().map_or(0, |stack| stack.frames.len());
            (summary.abridged, Vec::from_iter(summary.record.findings.iter().map(depth)))
        };
        assert_eq!(carried(json!({"findings": [hang]})).map(depths), Some((false, vec![20])));
        assert_eq!(carried(json!({"findings": [hang, hang]})).map(depths), Some((true, vec![4, 0])));
        assert_eq!(carried(json!({"message": "m".repeat(MAX_BYTES)})), None);
    }
}
