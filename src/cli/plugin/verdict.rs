//! The first lines of `explain`: how the job stands, and why.

use jiff::Timestamp;

use super::text::duration;
use crate::api::{
    finding::{Class, Finding},
    reason::Ending,
    record::{Record, Stall, State, Totals},
    recovery::Decision,
    wording::{capitalised, counted},
};

/// The finding that the verdict tells of, and that `list` gives as the cause.
pub(super) fn headline(record: &Record, is_stalled: bool) -> Option<&Finding> {
    match record.state {
        // Only its trace tells of a deleted job. What was wrong with it then is what its owner asks about.
        State::Failed if was_deleted(record) => record.culprit().filter(|finding| finding.until.is_none()),
        State::Failed => record.fatal_finding(),
        State::Complete => record.lasting_non_finite_loss(),
        State::Suspended | State::Blocked => None,
        State::Pending | State::Running => record.root_cause().filter(|finding| {
            let is_current = finding.attempt == record.attempt;
            match finding.class() {
                // What holds up this attempt is newer than what ended the last.
                Class::Process | Class::Pod => is_current || !is_stalled,
                Class::Hang => is_current && finding.until.is_none(),
                Class::Symptom => is_current && !is_stalled,
            }
        }),
    }
}

pub(super) struct Verdict<'a> {
    pub record: &'a Record,
    pub stuck: &'a [Stall],
    pub totals: &'a Totals,
    pub created: Timestamp,
    pub now: Timestamp,
}

impl<'a> Verdict<'a> {
    pub fn headline(&self) -> Option<&'a Finding> {
        headline(self.record, !self.stuck.is_empty())
    }

    pub fn line(&self) -> String {
        let Some(finding) = self.headline() else { return self.plain() };
        let sentence = sentence(self.record, finding, self.now);
        match (finding.class(), self.record.state) {
            (Class::Hang, State::Failed) if !was_deleted(self.record) => format!("Failed. {}.", capitalised(&sentence)),
            (Class::Hang, _) => format!("{}.", capitalised(&sentence)),
            (Class::Process | Class::Pod, state) if state == State::Failed || !finding.sidecar => {
                format!("Failed: {sentence}")
            }
            (Class::Process | Class::Pod | Class::Symptom, _) => format!("{}, but {sentence}.", self.standing()),
        }
    }

    /// What followed from the headline, and what has become of the job since.
    pub fn sequel(&self) -> Vec<String> {
        let Some(cause) = self.headline().filter(|finding| finding.class() != Class::Symptom) else {
            return Vec::new();
        };
        let consequences = self.record.findings.iter().filter(|finding| follows(finding, cause));
        let mut lines = Vec::from_iter(consequences.map(|finding| capitalised(&finding.aftermath(cause)) + "."));
        if cause.is_failure() && !cause.sidecar && !self.record.state.is_final() {
            lines.push(match cause.until {
                Some(until) => format!("The job has not ended: it was started again {} ago.", self.since(until)),
                None if cause.attempt < self.record.attempt => {
                    format!("The job has not ended: it is in attempt {}.", self.record.attempt)
                }
                None => "The job has not ended yet.".into(),
            });
        }
        if self.record.failed_with() == Some(Ending::RepeatedException) {
            lines.push("It was raised twice with no progress between, so it was not tried again.".into());
        }
        lines.extend(was_deleted(self.record).then(|| "The TrainJob was then deleted.".into()));
        lines.extend(self.stall().map(|stall| format!("It is stuck on {stall}.")));
        lines
    }

    /// The verdict of a job that has no finding to tell of.
    fn plain(&self) -> String {
        let record = self.record;
        let (so_far, in_all) = (self.so_far(), self.in_all());
        let reason = record.reason.as_deref().unwrap_or_default();
        let message = record.message.as_deref().unwrap_or_default().trim_end_matches('.');
        // The first release recorded a failure, and no findings.
        let failure = record.first_failure().filter(|_| record.findings.is_empty());
        match (record.state, self.stall(), failure) {
            (State::Failed, _, Some(failure)) if record.cause() == Some(&failure.reason) => {
                format!("Failed after {in_all}. First failure: {failure}.")
            }
            (State::Failed, ..) => format!("Failed after {in_all} ({reason}): {message}."),
            (State::Blocked, ..) => format!("Blocked for {so_far} ({reason}): {message}."),
            (State::Suspended, ..) => {
                format!(
                    "Suspended for {so_far}: it waits for its queue to admit it, or for spec.suspend to be cleared."
                )
            }
            (State::Complete, ..) | (State::Running, None, None) => format!("{}.", self.standing()),
            (_, Some(stall), _) => format!("Stuck for {so_far} on {stall}."),
            (state, None, Some(failure)) => {
                format!("{state} for {so_far}, but this attempt has had a failure: {failure}.")
            }
            (State::Pending, None, None) => format!("{}: not every pod is ready yet.", self.standing()),
        }
    }

    fn standing(&self) -> String {
        let record = self.record;
        let standing = match record.state {
            State::Complete => {
                let [running, lost] = [self.totals.running_millis, self.totals.lost_millis].map(|it| it as f64 / 1e3);
                // Time that a restart threw away no longer counts as running, so that figure alone would seem to shrink.
                let lost = if lost >= 1.0 { format!(" and {} lost", duration(lost)) } else { String::new() };
                format!("Complete in {}, of which {} running{lost}", self.in_all(), duration(running))
            }
            State::Pending => format!("Starting for {}", self.so_far()),
            state => format!("{state} for {}", self.so_far()),
        };

        let listed =
            record.recoveries.iter().filter(|recovery| recovery.decision().is_some_and(Decision::is_restart)).count();
        // The record keeps only some of a long line of recoveries.
        let dropped = record
            .recoveries
            .last()
            .map_or(0, |last| (last.index as usize + 1).saturating_sub(record.recoveries.len()));
        let cause = record.failures.last().filter(|_| record.findings.is_empty());
        let cause = cause.map(|failure| format!("; the last was caused by {failure}")).unwrap_or_default();
        match ((listed + dropped) as u64).max(record.attempt.into()) {
            0 => standing,
            count => format!("{standing}, after {}{cause}", counted(count, "restart")),
        }
    }

    fn stall(&self) -> Option<String> {
        stuck_on(self.stuck).filter(|_| !self.record.state.is_final())
    }

    fn so_far(&self) -> String {
        self.since(self.record.since.unwrap_or(self.created))
    }

    fn in_all(&self) -> String {
        duration(self.record.since.unwrap_or(self.created).duration_since(self.created).as_secs_f64())
    }

    fn since(&self, time: Timestamp) -> String {
        duration(self.now.duration_since(time).as_secs_f64())
    }
}

fn was_deleted(record: &Record) -> bool {
    record.failed_with() == Some(Ending::Deleted)
}

pub(super) fn stuck_on(stalls: &[Stall]) -> Option<String> {
    let stall = stalls.first()?;
    let who = match (&stall.pod, stalls.len()) {
        (Some(pod), 1) => format!("pod {pod}"),
        (Some(pod), count) => format!("pod {pod} and {} more", count - 1),
        (None, _) => format!("replicated job {}", stall.replicated_job),
    };
    Some(format!("{} ({who}): {}", stall.reason, stall.message.trim_end_matches('.')))
}

/// Nothing lasts beyond its run period.
pub(super) fn sentence(record: &Record, finding: &Finding, now: Timestamp) -> String {
    let period = record.stints.iter().find(|period| period.index == finding.period);
    let ended = period.and_then(|period| period.until).or(record.since.filter(|_| record.state.is_final()));
    finding.sentence(Some(ended.unwrap_or(now)))
}

/// Whether the finding is told as a consequence of that cause.
pub(super) fn follows(finding: &Finding, cause: &Finding) -> bool {
    finding.consequence && !finding.survived && finding.period == cause.period && cause.class() != Class::Symptom
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{at, from};

    fn with(mut base: Value, fields: Value) -> Value {
        json_patch::merge(&mut base, &fields);
        base
    }

    #[test]
    fn the_verdict_tells_the_root_cause_and_then_what_followed() {
        let crash = json!({
            "kind": "Exception", "detail": "raised ValueError: bad label 7", "rank": 1, "worldSize": 2, "since": at(20),
            "location": "train.py:42", "step": 30, "pod": "demo-node-0-1", "node": "gpu-7",
        });
        let peer = json!({
            "kind": "Exception", "detail": "lost its connection to a peer", "rank": 0, "worldSize": 2, "since": at(21),
            "consequence": true,
        });
        let hang = json!({"kind": "NoProgress", "detail": "rank 5 is in load_batch", "since": at(48)});
        let nan = json!({"kind": "NonFiniteLoss", "detail": "the loss is NaN", "since": at(20)});
        let sidecar = json!({"kind": "Exit", "detail": "exited", "pod": "p", "container": "c", "sidecar": true});
        let failed =
            "Failed: rank 1 raised ValueError: bad label 7, at train.py:42, in step 30 (pod demo-node-0-1, node gpu-7)";
        let survived = with(crash.clone(), json!({"survived": true}));
        let cases = [
            (
                json!({"state": "Failed", "reason": "FailedJobs", "findings": [crash, peer]}),
                vec![failed, "Rank 0 then lost its connection to rank 1."],
            ),
            (json!({"findings": [crash]}), vec![failed, "The job has not ended yet."]),
            (
                json!({"findings": [with(crash.clone(), json!({"until": at(30)}))]}),
                vec![failed, "The job has not ended: it was started again 30s ago."],
            ),
            (json!({"findings": [survived, peer]}), vec!["Running for 50s."]),
            (json!({"findings": [sidecar]}), vec!["Running for 50s, but container c of pod p exited."]),
            (json!({"findings": [hang]}), vec!["No progress for 12 s: rank 5 is in load_batch."]),
            (json!({"findings": [hang], "attempt": 1}), vec!["Running for 50s, after 1 restart."]),
            (
                json!({"state": "Failed", "reason": "NoProgress", "since": at(55), "findings": [hang]}),
                vec!["Failed. No progress for 7 s: rank 5 is in load_batch."],
            ),
            (
                json!({"state": "Failed", "reason": "DeadlineExceeded", "message": "Too late", "findings": [crash]}),
                vec!["Failed after 10s (DeadlineExceeded): Too late."],
            ),
            (
                json!({"state": "Failed", "reason": "Deleted", "since": at(55), "findings": [hang]}),
                vec!["No progress for 7 s: rank 5 is in load_batch.", "The TrainJob was then deleted."],
            ),
            (
                json!({"state": "Failed", "reason": "Deleted", "message": "It was deleted", "findings": [survived]}),
                vec!["Failed after 10s (Deleted): It was deleted."],
            ),
            (json!({"findings": [nan]}), vec!["Running for 50s, but the loss is NaN."]),
            (
                json!({"state": "Complete", "findings": [survived, nan]}),
                vec!["Complete in 10s, of which 9.0s running, but the loss is NaN."],
            ),
            (
                json!({"state": "Complete", "findings": [with(nan.clone(), json!({"passed": true}))]}),
                vec!["Complete in 10s, of which 9.0s running."],
            ),
            (
                json!({"state": "Complete", "since": at(40), "attempt": 1, "totals": {"lostMillis": 28_000}}),
                vec!["Complete in 40s, of which 9.0s running and 28s lost, after 1 restart."],
            ),
        ];
        for (fields, expected) in cases {
            let record: Record = from(with(json!({"state": "Running", "since": at(10)}), fields));
            let totals = &Totals { running_millis: 9000, ..record.totals.clone() };
            let verdict = Verdict { record: &record, stuck: &[], totals, created: at(0), now: at(60) };
            assert_eq!([vec![verdict.line()], verdict.sequel()].concat(), expected);
        }
    }

    #[test]
    fn a_stall_comes_after_this_attempts_failure_and_before_the_last_attempts() {
        let lost = json!({"kind": "NodeLost", "detail": "stopped answering", "pod": "p", "node": "n"});
        let stuck =
            [from(json!({"replicatedJob": "node", "reason": "Terminating", "message": "still there", "pod": "p"}))];
        let cases = [
            (
                0,
                "Failed: node n stopped answering (pod p)|The job has not ended yet.|It is stuck on Terminating (pod p): still there.",
            ),
            (1, "Stuck for 60s on Terminating (pod p): still there."),
        ];
        for (attempt, expected) in cases {
            let record = from(json!({"attempt": attempt, "findings": [lost]}));
            let verdict =
                Verdict { record: &record, stuck: &stuck, totals: &record.totals, created: at(0), now: at(60) };
            assert_eq!([vec![verdict.line()], verdict.sequel()].concat().join("|"), expected);
        }
    }
}
