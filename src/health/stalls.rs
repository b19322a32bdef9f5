//! What keeps a job's pods from being created or started.

use crate::{
    api::{
        reason::Cause,
        record::{Record, Stall},
        redact,
        seen_train_job::SeenTrainJob,
    },
    observed::{cause, family::Family, job::SeenJob},
};

/// What the pods and Jobs of the open run period are stuck on now, pods first.
pub fn current<'a>(record: &Record, family: &'a Family) -> impl Iterator<Item = Stall> + use<'a> {
    let pods = record.open_period().map(|period| record.pods_of(period, family)).unwrap_or_default();
    let waiting = pods.into_iter().filter(|pod| !pod.has_ended() && pod.deletion_requested.is_none());
    let attempt = record.open_period().map(|period| period.attempt);
    let jobs = family.jobs.iter().filter(move |job| Some(job.attempt) == attempt);
    let of_jobs = jobs.filter_map(|job| refused_pods(job).or_else(|| suspended_by_another(job, &family.train_job)));
    waiting.filter_map(cause::stall).chain(of_jobs)
}

/// What keeps a Job from creating its pods: a quota, say, or Pod Security.
pub fn refused_pods(job: &SeenJob) -> Option<Stall> {
    let message = job.refusal.as_ref().filter(|_| job.short_of_pods && !job.suspended && job.ending.is_none())?;
    Some(of_job(job, Cause::FailedCreate, &redact::denial(message)))
}

/// We never undo this, so the user has to hear of it.
fn suspended_by_another(job: &SeenJob, train_job: &SeenTrainJob) -> Option<Stall> {
    // When Kueue evicts a job, it suspends the TrainJob a moment later.
    let is_evicted = train_job.holds_quota && train_job.workload.as_ref().is_none_or(|it| it.admitted.is_none());
    let message = || format!("someone else suspended Job {}; resume it, or suspend and resume the TrainJob", job.name);
    (job.is_suspended_by_another(train_job) && !is_evicted).then(|| of_job(job, Cause::JobSuspended, &message()))
}

fn of_job(job: &SeenJob, cause: Cause, message: &str) -> Stall {
    let replicated_job = job.replicated_job.clone();
    Stall { replicated_job, pod: None, reason: cause.to_string(), message: redact::message(message) }
}
