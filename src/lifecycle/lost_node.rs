//! Which pods have been on a lost node for longer than `lost-node-timeout`.

use jiff::Timestamp;

use super::bounds::after;
use crate::{
    api::record::Record,
    observed::{family::Family, pod::SeenPod},
};

/// Those that have not been given up yet.
pub fn overdue<'a>(record: &Record, family: &'a Family, now: Timestamp) -> Vec<&'a SeenPod> {
    let pods = family.pods.iter().map(AsRef::as_ref).filter(|pod| is_overdue(record, pod, now));
    let mut pods: Vec<_> =
        pods.filter(|pod| !record.given_up.contains(&pod.uid) && family.job_of(pod).is_some()).collect();
    pods.sort_by_key(|pod| &pod.name);
    pods
}

pub fn is_overdue(record: &Record, pod: &SeenPod, now: Timestamp) -> bool {
    due(record, pod).is_some_and(|due| due <= now)
}

pub fn next_due(record: &Record, family: &Family, now: Timestamp) -> Option<Timestamp> {
    family.pods.iter().filter_map(|pod| due(record, pod)).filter(|due| *due > now).min()
}

/// Whether the attempt cannot go on without one of these. The Job controller may have replaced them long ago.
pub fn is_needed(record: &Record, family: &Family, lost: &[&SeenPod]) -> bool {
    let current = record.current_pods(family);
    let is_replaced = |pod: &SeenPod| {
        current.iter().any(|other| other.uid != pod.uid && other.is_live() && other.slot() == pod.slot())
    };
    lost.iter().any(|pod| current.iter().any(|known| known.uid == pod.uid) && !is_replaced(pod))
}

/// We read no nodes. A pod that outlasts its grace period has a kubelet that does not answer either.
fn due(record: &Record, pod: &SeenPod) -> Option<Timestamp> {
    let timeout = record.watchdog.lost_node_timeout_seconds.filter(|_| !pod.has_ended())?;
    after(pod.node_lost.into_iter().chain(pod.deletion_due).min()?, timeout.into())
}
