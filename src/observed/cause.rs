//! Reads causes off pods: why one is stuck, and why one failed.

use std::{fmt, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    job::SeenJob,
    pod::{Run, SeenContainer, SeenPod},
};
use crate::api::{
    reason::Cause,
    record::{Failure, Stall, Wait},
    redact,
};

/// What keeps a pod from starting.
pub fn stall(pod: &SeenPod) -> Option<Stall> {
    let (reason, message) = match (&pod.unschedulable, pod.scheduled) {
        // Most gates are lifted in a moment, so it takes a clock to call one a stall.
        (Some(_), None) if is_gated(pod) => return None,
        (Some(message), None) if pod.unschedulable_reason.is_empty() => (Cause::Unschedulable, message.clone()),
        (Some(message), None) => (Cause::named(&pod.unschedulable_reason), message.clone()),
        _ => container_stall(pod).or_else(|| sandbox_stall(pod))?,
    };
    Some(stall_of(pod, &reason, &message))
}

pub(crate) fn stall_of(pod: &SeenPod, cause: &Cause, message: &str) -> Stall {
    let (replicated_job, pod) = (pod.replicated_job.clone(), Some(pod.name.clone()));
    Stall { replicated_job, pod, reason: cause.to_string(), message: redact::message(message) }
}

pub(crate) fn is_gated(pod: &SeenPod) -> bool {
    pod.scheduled.is_none() && Cause::named(&pod.unschedulable_reason) == Cause::SchedulingGated
}

/// The kubelet's or the runtime's words, less the command or hook that they may quote.
pub(crate) fn without_command(message: &str) -> String {
    let between = |open, close| message.split_once(open)?.1.split_once(close).map(|(quoted, _)| quoted);
    let quoted = [between("exec: \"", "\""), between("([", "])")].into_iter().flatten().filter(|it| it.len() > 1);
    quoted.fold(message.into(), |message: String, command| {
        [("\"", "\""), ("stat ", ":"), ("([", "])")].iter().fold(message, |message, (open, close)| {
            message.replace(&format!("{open}{command}{close}"), &format!("{open}the command{close}"))
        })
    })
}

fn container_stall(pod: &SeenPod) -> Option<(Cause, String)> {
    pod.all_containers().find_map(|container| {
        let waiting = container.waiting.as_ref()?;
        match waiting.reason.as_str() {
            // The kubelet alternates between the first two, which is one stall.
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
                Some((Cause::ErrImagePull, format!("cannot pull image {}: {}", container.image, waiting.message)))
            }
            // The last is a finding of its own.
            "" | "ContainerCreating" | "PodInitializing" | "CrashLoopBackOff" => None,
            reason => {
                let words = without_command(&waiting.message);
                Some((Cause::named(reason), format!("container {}: {words}", container.name)))
            }
        }
    })
}

fn sandbox_stall(pod: &SeenPod) -> Option<(Cause, String)> {
    let untouched = pod.all_containers().all(|container| container.runs.is_empty());
    let event = pod.events.iter().max_by_key(|event| event.time).filter(|_| untouched)?;
    event.is_obstacle().then(|| (Cause::named(&event.reason), event.message.clone()))
}

/// Why a run that has ended did not succeed.
pub fn of_run(pod: &SeenPod, run: &Run) -> Option<Cause> {
    run.exit_code.filter(|code| *code != 0)?;
    Some(match &pod.disruption {
        _ if run.reason == "OOMKilled" => Cause::named(&run.reason),
        Some(disruption) if disruption.time.is_none_or(|at| run.finished.is_none_or(|end| at <= end)) => {
            Cause::named(&disruption.reason)
        }
        _ if pod.deletion_requested.is_some_and(|at| outlasted(run, at)) => Cause::Deleted,
        _ if run.reason.is_empty() => Cause::Error,
        _ => Cause::named(&run.reason),
    })
}

/// The pod's earliest failure.
pub fn failure(pod: &SeenPod) -> Option<Failure> {
    let failure = |time, cause: Cause| Failure {
        attempt: pod.attempt,
        time,
        pod: pod.name.clone(),
        rank: pod.rank,
        reason: cause.to_string(),
        node: pod.node.clone(),
        container: None,
        exit_code: None,
        tied_with: Vec::new(),
    };
    let struck = blow(pod).map(|(time, cause)| failure(time, cause));
    let exits = failed_runs(pod).filter_map(|(container, run, cause)| {
        let failure = failure(run.finished.or(run.started)?, cause);
        Some(Failure { container: Some(container.name.clone()), exit_code: run.exit_code, ..failure })
    });
    exits.chain(struck).min_by_key(|failure| failure.time)
}

/// When and how the pod was struck from outside. It may take its time to exit, while its peers fail at once.
pub(crate) fn blow(pod: &SeenPod) -> Option<(Timestamp, Cause)> {
    let Some(disruption) = &pod.disruption else {
        return pod.deletion_requested.filter(|at| was_running(pod, *at)).map(|time| (time, Cause::Deleted));
    };
    // A drain evicts the pods that have long since ended too.
    let ended_before = |container: &SeenContainer| {
        let Some((run, struck)) = container.runs.last().zip(disruption.time) else { return false };
        let margin = SignedDuration::from_secs(if run.has_failed() { 60 } else { 0 });
        run.finished.is_some_and(|finished| struck.duration_since(finished) > margin)
    };
    if pod.terminal && pod.containers.iter().all(ended_before) {
        return None;
    }
    let exited = || pod.containers.iter().filter_map(|container| container.runs.last()?.finished).min();
    Some((
        disruption.time.or(pod.deletion_requested).or_else(exited).or(pod.scheduled)?,
        Cause::named(&disruption.reason),
    ))
}

/// The runs that failed, and why. A sidecar that is stopped because the pod's work is done has not failed.
pub(crate) fn failed_runs(pod: &SeenPod) -> impl Iterator<Item = (&SeenContainer, &Run, Cause)> {
    let ends: Option<Vec<_>> = pod.containers.iter().map(|container| container.runs.last()?.finished).collect();
    let done = ends.and_then(|ends| ends.into_iter().max());
    let runs = pod.all_containers().flat_map(|container| container.runs.iter().map(move |run| (container, run)));
    runs.filter_map(move |(container, run)| {
        let is_sidecar = pod.sidecars.iter().any(|sidecar| sidecar.name == container.name);
        let was_dismissed = is_sidecar && done.is_some() && run.finished >= done;
        Some((container, run, of_run(pod, run).filter(|_| !was_dismissed)?))
    })
}

/// Whether the pods that we know of account for how a Job ended.
pub fn is_accounted_for(job: &SeenJob, pods: &[Arc<SeenPod>]) -> bool {
    let own = || pods.iter().filter(|pod| pod.job_uid == job.uid);
    let explained = job.failure().is_none() || own().any(|pod| failure(pod).is_some());
    explained && own().filter(|pod| pod.has_ended()).count() >= job.succeeded_pods
}

fn was_running(pod: &SeenPod, at: Timestamp) -> bool {
    let mut runs = pod.containers.iter().filter_map(|container| container.runs.last());
    runs.any(|run| run.exit_code != Some(0) && outlasted(run, at))
}

/// Within one second, only the exit code tells a pod that was killed from one removed for failing.
fn outlasted(run: &Run, at: Timestamp) -> bool {
    run.finished.is_none_or(|finished| at < finished || at == finished && matches!(run.exit_code, Some(137 | 143)))
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pod {} (node rank {}", self.pod, self.rank)?;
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
