//! What `recovery: by-cause` makes of a finding: the cluster's fault, a bug that will recur, or neither.

use jiff::Timestamp;

use crate::{
    api::{
        finding::{Class, Finding, Kind},
        record::Record,
    },
    health::fixes,
};

/// After this many, a fault of the cluster counts like any other.
pub const MAX_FREE_RESTARTS: u32 = 100;

/// Whether the setting is on, and has something to say about the finding.
pub fn is_decisive(record: &Record, finding: &Finding) -> bool {
    is_excused(record, finding) || is_repeated(record, finding)
}

/// Whether a restart for it is free.
pub fn is_excused(record: &Record, finding: &Finding) -> bool {
    let is_the_clusters = finding.kind() == Kind::Preempted || is_the_nodes(finding);
    record.watchdog.by_cause && record.free_restarts < MAX_FREE_RESTARTS && is_the_clusters
}

/// The same exception at the same line as last time, with no progress between.
pub fn is_repeated(record: &Record, finding: &Finding) -> bool {
    if !record.watchdog.by_cause
        || finding.kind() != Kind::Exception
        || finding.location.is_none()
        || finding.sidecar
        || is_the_nodes(finding)
    {
        return false;
    }
    let is_same = |other: &&Finding| {
        other.restarted
            && other.since < finding.since
            && (&other.error, &other.location) == (&finding.error, &finding.location)
    };
    let earlier = record.findings.iter().filter(is_same).map(|other| (other.since, other.step));
    let last = earlier.chain(finding.previous.map(|previous| (previous.time, previous.step))).max();
    // Plain PyTorch counts from 0 in each run, so a run that has resumed and saved has got further whatever its step.
    let saved = record.training.as_ref().and_then(|training| training.advanced);
    last.is_some_and(|(time, step)| finding.step <= step && saved.is_none_or(|saved| saved < time))
}

/// The node that a finding speaks against. A bug or a preemption would have happened on any other.
pub fn suspect(finding: &Finding) -> Option<&String> {
    let is_suspect = is_the_nodes(finding) || finding.kind() == Kind::Signal || finding.class() == Class::Hang;
    finding.node.as_ref().filter(|_| is_suspect && !finding.is_on_all_ranks())
}

impl Record {
    /// Each time that a node was blamed, with the kind of the finding. A slow rank counts, though nothing is done about it.
    pub(crate) fn blamed_nodes(&self) -> impl Iterator<Item = (&str, &str, Timestamp)> {
        let acted_on = || self.recoveries.iter().filter_map(|it| Some((it.node.as_deref()?, &*it.trigger, it.time)));
        let findings = self.findings.iter().filter(|finding| !finding.consequence && finding.announced.is_some());
        let found = findings.filter_map(|finding| {
            let node = if finding.kind() == Kind::Straggler { finding.node.as_ref() } else { suspect(finding) };
            Some((node?.as_str(), &*finding.kind, finding.since))
        });
        let rest =
            found.filter(move |found| !acted_on().any(|it| (it.0, it.1) == (found.0, found.1) && it.2 >= found.2));
        acted_on().chain(rest)
    }
}

fn is_the_nodes(finding: &Finding) -> bool {
    match finding.kind() {
        // One that has answered again has done no harm.
        Kind::NodeLost => finding.until != Some(finding.since),
        // The kubelet also evicts a pod for exceeding a limit of its own.
        Kind::Evicted => !finding.detail.contains("limit"),
        _ => fixes::is_hardware_error(finding),
    }
}
