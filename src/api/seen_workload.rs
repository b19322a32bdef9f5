//! Kueue's Workload for a TrainJob, as the cache holds it.

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    keys, kind,
    object::{Key, Meta, WireCondition, condition},
    record::Wait,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Wire")]
pub(crate) struct SeenWorkload {
    pub uid: String,
    pub version: u64,
    pub namespace: String,
    /// The job that it stands for, which may be of any kind that Kueue queues.
    pub owner_kind: String,
    pub owner_name: String,
    pub owner_uid: String,
    /// Since when it has been admitted, and not evicted.
    pub admitted: Option<Timestamp>,
    /// Why it waits. The cache keeps the last reason after the Workload has dropped it.
    pub wait: Option<Wait>,
    /// The UID of the job that preempted it.
    pub preemptor_uid: Option<String>,
}

impl SeenWorkload {
    pub fn train_job(&self) -> Option<Key> {
        (self.owner_kind == kind::TRAIN_JOB.name).then(|| Key::new(&self.namespace, &self.owner_name))
    }

    /// Says who preempted it, in place of the UID that is all that Kueue gives.
    pub fn name_preemptor(&mut self, kind: &str, job: &Key) {
        self.wait.iter_mut().for_each(|wait| wait.preempted_by = Some(format!("{kind} {job}")));
    }

    /// Why the job waited during the suspension that began at `since`.
    pub fn wait_since(&self, since: Timestamp) -> Option<&Wait> {
        self.wait.as_ref().filter(|_| self.admitted.is_none_or(|admitted| admitted.as_second() >= since.as_second()))
    }

    /// The label selector for the Workloads of these jobs.
    pub fn selector<'a>(job_uids: impl IntoIterator<Item = &'a str>) -> String {
        format!("{} in ({})", keys::KUEUE_JOB_UID, Vec::from_iter(job_uids).join(","))
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    queue_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<WireCondition>,
    admission_checks: Vec<AdmissionCheck>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AdmissionCheck {
    name: String,
    state: String,
    message: String,
}

impl From<Wire> for SeenWorkload {
    fn from(Wire { metadata, spec, status }: Wire) -> Self {
        let evicted = condition(&status.conditions, "Evicted", "True");
        let admitted = condition(&status.conditions, "Admitted", "True").filter(|_| evicted.is_none());
        let said = condition(&status.conditions, "QuotaReserved", "False").or(evicted);
        let checked = || {
            let check = status.admission_checks.iter().find(|check| check.state != "Ready")?;
            let message = format!("admission check {} is {}: {}", check.name, check.state, check.message);
            Some(("AdmissionCheck".into(), message.trim_end_matches([':', ' ']).into()))
        };
        let why = said.map(|said| (said.reason.clone(), said.message.clone())).or_else(checked);
        let preemptor_uid = evicted.and_then(|evicted| preemptor_uid(&evicted.message));
        let owner = metadata.controller().cloned().unwrap_or_default();
        Self {
            version: metadata.version(),
            admitted: admitted.map(|admitted| admitted.last_transition_time.unwrap_or(metadata.creation_timestamp)),
            wait: why.filter(|_| admitted.is_none()).map(|(reason, message)| Wait {
                spell: 0,
                queue: spec.queue_name,
                reason,
                message,
                eviction: evicted.map(|evicted| evicted.reason.clone()),
                preempted_by: preemptor_uid.as_ref().map(|uid| format!("the job with UID {uid}")),
            }),
            preemptor_uid,
            uid: metadata.uid,
            namespace: metadata.namespace,
            owner_kind: owner.kind,
            owner_name: owner.name,
            owner_uid: owner.uid,
        }
    }
}

/// Reads `Preempted to accommodate a workload (UID: 1, JobUID: 2) due to …`.
fn preemptor_uid(message: &str) -> Option<String> {
    let (uid, _) = message.split_once("JobUID: ")?.1.split_once(')')?;
    // It goes into a label selector. Kueue writes UNKNOWN for a Workload that has no job.
    (uid.len() <= 63 && uid.chars().all(|c| c.is_ascii_hexdigit() || c == '-')).then(|| uid.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{at, from};

    const PREEMPTED: &str = "Preempted to accommodate a workload (UID: a1, JobUID: b2) due to prioritization";

    fn said(kind: &str, status: &str, reason: &str, message: &str) -> Value {
        json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": at(9)})
    }

    #[test]
    fn the_wait_is_in_kueues_own_words() {
        let (admitted, evicted) = (said("Admitted", "True", "", ""), said("Evicted", "True", "Preempted", PREEMPTED));
        let no_quota = said("QuotaReserved", "False", "Pending", "1 more needed");
        let check = json!([{"name": "provision", "state": "Pending"}]);
        let cases = [
            (json!({}), None),
            (json!({"conditions": [admitted]}), None),
            (json!({"conditions": [no_quota]}), Some(("Pending", "1 more needed", None))),
            (json!({"conditions": [admitted, evicted]}), Some(("Preempted", PREEMPTED, Some("the job with UID b2")))),
            (
                json!({"conditions": [no_quota, evicted]}),
                Some(("Pending", "1 more needed", Some("the job with UID b2"))),
            ),
            (json!({"admissionChecks": check}), Some(("AdmissionCheck", "admission check provision is Pending", None))),
        ];
        for (status, expected) in cases {
            let workload: SeenWorkload = from(json!({"metadata": {}, "status": status}));
            let wait = workload.wait.as_ref().map(|wait| (&*wait.reason, &*wait.message, wait.preempted_by.as_deref()));
            assert_eq!(wait, expected, "{status}");
        }
    }

    #[test]
    fn a_wait_that_ended_earlier_does_not_explain_a_later_suspension() {
        let workload = SeenWorkload { admitted: Some(at(9)), wait: Some(Wait::default()), ..SeenWorkload::default() };
        assert_eq!([at(9), at(10)].map(|since| workload.wait_since(since).is_some()), [true, false]);
    }
}
