//! Which of a job's pods failed first. When one rank dies, the others follow.

use crate::{
    api::{
        reason::Cause,
        record::{Failure, Record},
    },
    observed::{cause, family::Family, pod::SeenPod},
};

const MAX_TIES: usize = 4;

/// The first failure of the current attempt, among the one on record and those that the open run period's pods show.
pub fn first_failure(record: &Record, family: &Family) -> Option<Failure> {
    // Kueue suspends an evicted job's Jobs itself, and can do so before the TrainJob shows it.
    let is_suspended = |pod: &SeenPod| family.jobs.iter().any(|job| job.suspended && job.uid == pod.job_uid);
    let failure = |pod| cause::failure(pod).filter(|failure| failure.cause() != Cause::Deleted || !is_suspended(pod));
    let pods = record.pods_of(record.open_period()?, family);
    earliest(record.first_failure().cloned().into_iter().chain(pods.into_iter().filter_map(failure)))
}

/// The earliest of an attempt's failures. Within one second, the likeliest root cause is named.
pub fn earliest(failures: impl IntoIterator<Item = Failure>) -> Option<Failure> {
    let consequence = |failure: &Failure| match failure.cause() {
        Cause::Deleted => 2,
        Cause::Error => 1,
        Cause::Unschedulable | Cause::ErrImagePull | Cause::FailedCreate | Cause::JobSuspended | Cause::Other(_) => 0,
    };
    let mut failures: Vec<_> = failures.into_iter().collect();
    failures.sort_by_key(|failure| (failure.time, consequence(failure), failure.rank));
    let mut failures = failures.into_iter();
    let mut first = failures.next()?;
    for other in failures.take_while(|other| other.time == first.time) {
        // The Job controller deletes the peers of a failed pod: that is no rival cause.
        let rival = (other.cause() != Cause::Deleted || first.cause() == Cause::Deleted).then_some(other.pod);
        for pod in rival.into_iter().chain(other.tied_with) {
            if pod != first.pod && first.tied_with.len() < MAX_TIES && !first.tied_with.contains(&pod) {
                first.tied_with.push(pod);
            }
        }
    }
    Some(first)
}
