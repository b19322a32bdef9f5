//! Reads causes off pods: why one is stuck, why one failed, and which failed first.

use std::{fmt, sync::Arc};

use jiff::Timestamp;

use super::redact;
use crate::api::{
    record::{Failure, Stall, Wait},
    seen::{Run, SeenJob, SeenPod, SeenTrainJob},
};

pub const UNSCHEDULABLE: &str = "Unschedulable";
pub const IMAGE_PULL: &str = "ErrImagePull";
pub const DELETED: &str = "Deleted";
const PLAIN_ERROR: &str = "Error";
const MAX_TIES: usize = 4;

/// What keeps a pod from starting.
pub fn stall(pod: &SeenPod) -> Option<Stall> {
    let (reason, message) = match (&pod.unschedulable, pod.scheduled) {
        (Some(message), None) => (UNSCHEDULABLE, message.clone()),
        _ => container_stall(pod).or_else(|| sandbox_stall(pod))?,
    };
    let (replicated_job, pod) = (pod.replicated_job.clone(), Some(pod.name.clone()));
    Some(Stall { replicated_job, pod, reason: reason.into(), message: redact::message(&message) })
}

fn container_stall(pod: &SeenPod) -> Option<(&str, String)> {
    pod.all_containers().find_map(|container| {
        let waiting = container.waiting.as_ref()?;
        match waiting.reason.as_str() {
            // The kubelet alternates between the first two, which is one stall.
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
                Some((IMAGE_PULL, format!("cannot pull image {}: {}", container.image, waiting.message)))
            }
            reason @ "CreateContainerConfigError" => Some((reason, waiting.message.clone())),
            // This one's message can quote the command.
            reason @ "CreateContainerError" => Some((reason, format!("cannot create container {}", container.name))),
            _ => None,
        }
    })
}

fn sandbox_stall(pod: &SeenPod) -> Option<(&str, String)> {
    let untouched = pod.all_containers().all(|container| container.runs.is_empty());
    let event = pod.events.iter().max_by_key(|event| event.time).filter(|_| untouched)?;
    event.is_obstacle().then(|| (event.reason.as_str(), event.message.clone()))
}

/// What keeps a Job from creating its pods: a quota, say, or Pod Security.
pub fn job_stall(job: &SeenJob) -> Option<Stall> {
    let message = job.refusal.as_ref().filter(|_| job.short_of_pods && !job.suspended && job.ending.is_none())?;
    Some(Stall {
        replicated_job: job.replicated_job.clone(),
        pod: None,
        reason: "FailedCreate".into(),
        message: redact::message(&redact::denial(message)),
    })
}

/// A Job that someone else has suspended, which we never undo.
pub(crate) fn held(job: &SeenJob, train_job: &SeenTrainJob) -> Option<Stall> {
    // When Kueue evicts a job, it suspends the TrainJob a moment later.
    let is_evicted = train_job.holds_quota && train_job.workload.as_ref().is_none_or(|it| it.admitted.is_none());
    (job.is_suspended_by_another(train_job) && !is_evicted).then(|| Stall {
        replicated_job: job.replicated_job.clone(),
        pod: None,
        reason: "JobSuspended".into(),
        message: format!("someone else suspended Job {}; resume it, or suspend and resume the TrainJob", job.name),
    })
}

/// Why a run that has ended did not succeed.
pub fn run_failure<'a>(pod: &'a SeenPod, run: &'a Run) -> Option<&'a str> {
    let exit_code = run.exit_code.filter(|code| *code != 0)?;
    let signalled = matches!(exit_code, 137 | 143);
    // Within one second, only the exit code tells a pod that was killed from one removed for failing.
    let struck = |at: Timestamp| run.finished.is_none_or(|finished| at < finished || at == finished && signalled);
    Some(match &pod.disruption {
        _ if run.reason == "OOMKilled" => &run.reason,
        Some(disruption) if disruption.time.is_none_or(|at| run.finished.is_none_or(|end| at <= end)) => {
            &disruption.reason
        }
        _ if pod.deletion_requested.is_some_and(struck) => DELETED,
        _ if run.reason.is_empty() => PLAIN_ERROR,
        _ => &run.reason,
    })
}

/// The pod's earliest failure.
pub fn failure(pod: &SeenPod) -> Option<Failure> {
    let failure = |time, reason: &str| Failure {
        attempt: pod.attempt,
        time,
        pod: pod.name.clone(),
        rank: pod.rank,
        reason: reason.into(),
        node: pod.node.clone(),
        container: None,
        exit_code: None,
        tied_with: Vec::new(),
    };
    // A pod that is evicted or deleted may take its time to exit, while its peers fail at once.
    let struck = match &pod.disruption {
        Some(disruption) => disruption.time.or(pod.deletion_requested).map(|time| failure(time, &disruption.reason)),
        None => pod.deletion_requested.filter(|at| was_running(pod, *at)).map(|time| failure(time, DELETED)),
    };
    let runs = pod.all_containers().flat_map(|container| container.runs.iter().map(move |run| (container, run)));
    let exits = runs.filter_map(|(container, run)| {
        let failure = failure(run.finished.or(run.started)?, run_failure(pod, run)?);
        Some(Failure { container: Some(container.name.clone()), exit_code: run.exit_code, ..failure })
    });
    let rejected = || Some(failure(pod.scheduled?, &pod.disruption.as_ref()?.reason));
    exits.chain(struck).min_by_key(|failure| failure.time).or_else(rejected)
}

/// Whether the pods that we know of account for how a Job ended.
pub fn is_accounted_for(job: &SeenJob, pods: &[Arc<SeenPod>]) -> bool {
    let own = || pods.iter().filter(|pod| pod.job_uid == job.uid);
    let explained = job.failure().is_none() || own().any(|pod| failure(pod).is_some());
    explained && own().filter(|pod| pod.has_ended()).count() >= job.succeeded_pods
}

fn was_running(pod: &SeenPod, at: Timestamp) -> bool {
    let running = |run: &Run| run.exit_code != Some(0) && run.finished.is_none_or(|finished| at < finished);
    pod.containers.iter().filter_map(|container| container.runs.last()).any(running)
}

/// The earliest of an attempt's failures. Within one second, the likeliest root cause is named.
pub fn first(failures: impl IntoIterator<Item = Failure>) -> Option<Failure> {
    let consequence = |failure: &Failure| match failure.reason.as_str() {
        DELETED => 2,
        PLAIN_ERROR => 1,
        _ => 0,
    };
    let mut failures: Vec<_> = failures.into_iter().collect();
    failures.sort_by_key(|failure| (failure.time, consequence(failure), failure.rank));
    let mut failures = failures.into_iter();
    let mut first = failures.next()?;
    for other in failures.take_while(|other| other.time == first.time) {
        // The Job controller deletes the peers of a failed pod: that is no rival cause.
        let rival = (other.reason != DELETED || first.reason == DELETED).then_some(other.pod);
        for pod in rival.into_iter().chain(other.tied_with) {
            if pod != first.pod && first.tied_with.len() < MAX_TIES && !first.tied_with.contains(&pod) {
                first.tied_with.push(pod);
            }
        }
    }
    Some(first)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pod {} (rank {}", self.pod, self.rank)?;
        if let Some(node) = &self.node {
            write!(f, ", node {node}")?;
        }
        write!(f, "): {}", self.reason)?;
        if let Some(exit_code) = self.exit_code {
            write!(f, ", exit code {exit_code}")?;
        }
        if !self.tied_with.is_empty() {
            write!(
                f,
                "; {} failed in the same second, so the timestamps cannot tell which was first",
                self.tied_with.join(", ")
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.preempted_by, &self.eviction) {
            (Some(preemptor), _) => write!(f, "preempted by {preemptor}, and back in")?,
            (None, Some(eviction)) => write!(f, "evicted ({eviction}), and back in")?,
            (None, None) => write!(f, "in")?,
        }
        write!(f, " queue {}, where Kueue says: {}", self.queue, self.message.trim_end_matches('.'))
    }
}
