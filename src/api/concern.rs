//! Whether a job needs a person. Alerts and the plugin's lists both go by this.

use jiff::{SignedDuration, Timestamp};

use super::{
    finding::{Class, Finding, Kind},
    reason::{Cause, Ending, Obstacle},
    record::{Record, State},
};

/// How long a job that has ended badly is news.
const NEWS: SignedDuration = SignedDuration::from_hours(24);

impl Record {
    /// The cause in a word, if the job will not come right by itself, or has ended badly within the last day.
    pub(crate) fn concern(&self, now: Timestamp) -> Option<&str> {
        let age = self.since.map_or(SignedDuration::ZERO, |since| now.duration_since(since));
        match self.state {
            State::Suspended => None,
            State::Blocked => self.reason.as_deref().filter(|_| self.obstacle() != Some(Obstacle::ManagedByJobSet)),
            State::Complete | State::Failed if age >= NEWS => None,
            State::Failed => self.cause().filter(|_| self.failed_with() != Some(Ending::Deleted)),
            State::Complete => self.lasting_non_finite_loss().map(|finding| finding.kind.as_str()),
            State::Pending | State::Running => {
                let causes = self.findings.iter().filter(|it| it.is_cause() && it.attempt == self.attempt);
                let lasting = causes.filter(|finding| self.will_not_pass(finding, now));
                let (symptoms, faults): (Vec<_>, Vec<_>) = lasting.partition(|it| it.class() == Class::Symptom);
                let fault = faults.first().map(|finding| finding.kind.as_str());
                fault.or(self.lasting_stall(age)).or(symptoms.first().map(|finding| finding.kind.as_str()))
            }
        }
    }

    /// The loss of this attempt stopped being a number, and stayed so.
    pub(crate) fn lasting_non_finite_loss(&self) -> Option<&Finding> {
        let lasted = |finding: &&Finding| !finding.passed && finding.attempt == self.attempt;
        self.findings.iter().filter(lasted).find(|finding| finding.kind() == Kind::NonFiniteLoss)
    }

    fn will_not_pass(&self, finding: &Finding, now: Timestamp) -> bool {
        match finding.class() {
            Class::Hang | Class::Symptom => finding.announced.is_some() && finding.until.is_none(),
            _ if finding.looping || finding.kind() == Kind::CrashLoop => true,
            // A restart usually follows, and then nobody is needed.
            Class::Process | Class::Pod => {
                finding.until.is_none() && !finding.sidecar && now.duration_since(finding.since) >= self.patience()
            }
        }
    }

    fn lasting_stall(&self, age: SignedDuration) -> Option<&str> {
        let stall = self.stalls.iter().find(|stall| self.reason.as_ref() == Some(&stall.reason))?;
        // An autoscaler may be adding a node.
        let may_pass = matches!(stall.cause(), Cause::Unschedulable | Cause::SchedulingGated | Cause::Terminating);
        (!may_pass || age >= self.patience()).then_some(&stall.reason)
    }

    fn patience(&self) -> SignedDuration {
        SignedDuration::from_secs(self.watchdog.stuck_after().into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{at, from};

    const DAY: i64 = 86_400;

    fn stalled(reason: &str) -> Value {
        json!({"reason": reason, "stalls": [{"replicatedJob": "node", "reason": reason, "message": ""}]})
    }

    fn found(state: &str, kind: &str, mut finding: Value) -> Value {
        (finding["kind"], finding["since"]) = (json!(kind), json!(at(0)));
        json!({"state": state, "findings": [finding]})
    }

    #[test]
    fn a_job_needs_a_person_if_it_will_not_come_right_by_itself() {
        let announced = || json!({"announced": at(0)});
        let failed = || json!({"state": "Failed", "reason": "FailedJobs", "cause": "OOMKilled"});
        let cases = [
            (json!({"state": "Running"}), DAY, None),
            (json!({"state": "Suspended"}), DAY, None),
            (json!({"state": "Blocked", "reason": "RuntimeNotFound"}), 0, Some("RuntimeNotFound")),
            (json!({"state": "Blocked", "reason": "ManagedByJobSet"}), DAY, None),
            (stalled("ErrImagePull"), 0, Some("ErrImagePull")),
            (stalled("Unschedulable"), 119, None),
            (stalled("Unschedulable"), 120, Some("Unschedulable")),
            (found("Running", "NoProgress", json!({})), DAY, None),
            (found("Running", "NoProgress", announced()), 0, Some("NoProgress")),
            (found("Running", "NoProgress", json!({"announced": at(0), "until": at(1)})), 2, None),
            (found("Running", "Straggler", announced()), 0, Some("Straggler")),
            (found("Running", "NodeLost", announced()), 119, None),
            (found("Running", "NodeLost", announced()), 120, Some("NodeLost")),
            (found("Running", "Exception", json!({"until": at(5)})), 120, None),
            (found("Running", "Exception", json!({"until": at(5), "looping": true})), 6, Some("Exception")),
            (found("Running", "Exit", json!({"sidecar": true})), DAY, None),
            (found("Running", "CrashLoop", json!({"survived": true})), DAY, None),
            (found("Complete", "NonFiniteLoss", announced()), 0, Some("NonFiniteLoss")),
            (found("Complete", "Straggler", announced()), 0, None),
            (failed(), DAY - 1, Some("OOMKilled")),
            (failed(), DAY, None),
            (json!({"state": "Failed", "reason": "Deleted"}), 0, None),
        ];
        for (mut fields, second, expected) in cases {
            fields["since"] = json!(at(0));
            assert_eq!(from::<Record>(fields.clone()).concern(at(second)), expected, "{fields} at {second}");
        }
    }
}
