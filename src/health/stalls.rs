//! What keeps a job's pods from being created, from starting, or from ending.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{
        reason::Cause,
        record::{Record, Stall},
        redact,
        seen_train_job::SeenTrainJob,
    },
    observed::{cause, family::Family, job::SeenJob, pod::SeenPod},
};

/// A scheduling gate that a controller lifts, and the end of a pod whose grace period is over, take less than this.
const PATIENCE: SignedDuration = SignedDuration::from_secs(5);
/// Long enough for a sidecar to notice that the trainer has gone, and to finish what it was doing.
const SIDECAR_PATIENCE: SignedDuration = SignedDuration::from_secs(30);

/// What the pods and Jobs of the open run period are stuck on now, pods first.
pub fn current(record: &Record, family: &Family, now: Timestamp) -> Vec<Stall> {
    let overdue = slow(record, family).filter(|(due, _)| *due <= now).map(|(_, stall)| stall);
    let waiting = record.current_pods(family).into_iter().filter(|pod| pod.is_live()).filter_map(cause::stall);
    let attempt = record.open_period().map(|period| period.attempt);
    let jobs = family.jobs.iter().filter(move |job| Some(job.attempt) == attempt);
    let of_jobs = jobs.filter_map(|job| refused_pods(job).or_else(|| suspended_by_another(job, &family.train_job)));
    waiting.chain(overdue).chain(of_jobs).collect()
}

/// When time alone will make a stall of something.
pub fn next_due(record: &Record, family: &Family, now: Timestamp) -> Option<Timestamp> {
    slow(record, family).map(|(due, _)| due).filter(|due| *due > now).min()
}

/// What is routine for a moment, with the time from which it is a stall.
fn slow<'a>(record: &Record, family: &'a Family) -> impl Iterator<Item = (Timestamp, Stall)> + use<'a> {
    let live = record.current_pods(family).into_iter().filter(|pod| pod.is_live());
    // A pod of an earlier attempt holds up this one.
    let mut dying: Vec<_> = family.pods.iter().filter(|pod| pod.gone.is_none() && pod.deletion_due.is_some()).collect();
    dying.retain(|pod| record.open_period().is_some() && (!pod.terminal || pod.attempt < record.attempt));
    dying.sort_by_key(|pod| &pod.name);
    dying
        .into_iter()
        .filter_map(|pod| terminating(pod))
        .chain(live.filter_map(|pod| gated(pod).or_else(|| kept_open(pod))))
}

fn terminating(pod: &SeenPod) -> Option<(Timestamp, Stall)> {
    let (name, node) = (&pod.name, pod.node.as_deref().unwrap_or("none"));
    let message = if pod.terminal {
        format!("pod {name} on node {node} has ended, but is not removed; look at its finalizers")
    } else {
        format!(
            "pod {name} is still on node {node} after its grace period. If that node is gone, run: kubectl delete pod {name} --force"
        )
    };
    Some((pod.deletion_due?.checked_add(PATIENCE).ok()?, cause::stall_of(pod, &Cause::Terminating, &message)))
}

fn gated(pod: &SeenPod) -> Option<(Timestamp, Stall)> {
    let message = pod.unschedulable.as_ref().filter(|_| cause::is_gated(pod))?;
    Some((pod.created.checked_add(PATIENCE).ok()?, cause::stall_of(pod, &Cause::SchedulingGated, message)))
}

fn kept_open(pod: &SeenPod) -> Option<(Timestamp, Stall)> {
    let main = pod.main_container()?;
    let finished = main.runs.last().filter(|run| run.exit_code == Some(0))?.finished?;
    let sidecar = pod.containers.iter().find(|other| other.runs.last().is_some_and(|run| run.exit_code.is_none()))?;
    let message = format!(
        "container {} has finished, but container {} runs on and keeps the job open; make it an init container with restartPolicy Always",
        main.name, sidecar.name
    );
    Some((finished.checked_add(SIDECAR_PATIENCE).ok()?, cause::stall_of(pod, &Cause::SidecarRunning, &message)))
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
