//! What must be done to a job's children, so that they match its record.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;

use super::{
    bounds::after,
    counts,
    inputs::Inputs,
    lost_node,
    shape::{GroupShape, Shape},
};
use crate::{
    api::{
        jobset::{Slot, job_name},
        kind::{self, Kind},
        record::{Record, State},
        status::JobCounts,
    },
    observed::{job::SeenJob, pod::SeenPod},
};

#[derive(Clone, Debug)]
pub enum Action {
    CreateService,
    CreateJob(Slot),
    SuspendJob(Arc<SeenJob>),
    ResumeJob(Arc<SeenJob>),
    DeleteJob(Arc<SeenJob>),
    /// With `force`, the API server forgets it without waiting for its kubelet.
    DeletePod {
        pod: Arc<SeenPod>,
        force: bool,
    },
    DeletePodGroup(Kind),
    /// Deletes the Service and these claims.
    Release(Vec<String>),
}

impl Action {
    pub fn starts_something(&self) -> bool {
        match self {
            Self::CreateService | Self::CreateJob(_) | Self::ResumeJob(_) => true,
            Self::SuspendJob(_)
            | Self::DeleteJob(_)
            | Self::DeletePod { .. }
            | Self::DeletePodGroup(_)
            | Self::Release(_) => false,
        }
    }
}

/// Returns the actions, and when a TTL will call for more.
pub fn derive(record: &Record, counts: &[JobCounts], inputs: &Inputs) -> (Vec<Action>, Option<Timestamp>) {
    let is_due = |time: Option<Timestamp>| time.is_some_and(|time| time <= inputs.now);
    let (is_final, has_expired) = (record.state.is_final(), is_due(record.expires_at));
    let remaining: Vec<_> = inputs.family.jobs.iter().filter(|job| !job.gone && !job.deleting).collect();
    // A failed Job stays until its failure has been dealt with.
    let expiry = |job: &SeenJob| {
        let ending = job.ending.as_ref().filter(|ending| is_final || ending.succeeded)?;
        after(ending.time, job.ttl_seconds?)
    };

    let mut actions = Vec::from_iter(idle_pod_group(record, inputs).map(Action::DeletePodGroup));
    // The Jobs go last, so a crash halfway leaves something to show that there is more to do.
    if has_expired && (inputs.has_service || !remaining.is_empty()) {
        actions.push(Action::Release(record.claims.clone()));
    }
    for job in remaining.iter().copied() {
        let is_outdated = job.attempt <= record.attempt && !record.is_current(job);
        let is_unwanted = if is_final { has_expired || job.ending.is_none() } else { is_outdated };
        if is_unwanted || is_due(expiry(job)) {
            actions.push(Action::DeleteJob(job.clone()));
        } else if record.is_suspended() && !job.suspended && job.ending.is_none() {
            actions.push(Action::SuspendJob(job.clone()));
        }
    }
    actions.extend(given_up(record, inputs));
    if let Some(shape) = inputs.shape().filter(|_| !is_final && !record.is_backing_off(inputs.now)) {
        actions.extend(starts(record, shape, counts, inputs));
    }
    let timers = remaining.iter().filter_map(|job| expiry(job)).chain(record.expires_at);
    (actions, timers.filter(|time| *time > inputs.now).min())
}

/// Only a pod that one of the job's own Jobs made is ever deleted.
fn given_up<'a>(record: &'a Record, inputs: &'a Inputs) -> impl Iterator<Item = Action> + 'a {
    let pods = inputs.family.pods.iter().filter(|pod| record.given_up.contains(&pod.uid) && !pod.has_ended());
    pods.filter(|pod| inputs.family.job_of(pod).is_some()).filter_map(|pod| {
        let force = lost_node::is_overdue(record, pod, inputs.now);
        (pod.is_live() || force && !pod.forced).then(|| Action::DeletePod { pod: pod.clone(), force })
    })
}

/// A scheduler holds room for a PodGroup for as long as it exists.
fn idle_pod_group(record: &Record, inputs: &Inputs) -> Option<Kind> {
    let is_idle = match record.state {
        State::Pending | State::Running => false,
        State::Blocked => !inputs.family.has_running_job(),
        State::Suspended | State::Complete | State::Failed => true,
    };
    let mut kinds = [kind::COSCHEDULING_GROUP, kind::VOLCANO_GROUP].into_iter();
    kinds
        .find(|kind| record.pod_group.as_deref() == Some(kind.api_version))
        .filter(|_| is_idle && inputs.may_have_pod_group)
}

fn starts(record: &Record, shape: &Shape, counts: &[JobCounts], inputs: &Inputs) -> Vec<Action> {
    let existing = || inputs.family.jobs.iter().filter(|job| !job.gone);
    // Foreground deletion keeps a Job until its pods are gone, so two attempts never overlap.
    if existing().any(|job| job.attempt != record.attempt) {
        return Vec::new();
    }
    let by_name: HashMap<_, _> = existing().map(|job| (job.name.as_str(), job)).collect();
    let mut actions = Vec::from_iter((shape.has_service && !inputs.has_service).then_some(Action::CreateService));
    for (index, group) in shape.groups.iter().enumerate().filter(|(_, group)| counts::is_released(group, shape, counts))
    {
        for replica in 0..group.replicas {
            let name = job_name(&inputs.job().key.name, &group.name, replica);
            let slot = Slot { group: index, replica, attempt: record.attempt, suspended: record.is_suspended() };
            actions.extend(match by_name.get(name.as_str()) {
                _ if record.succeeded.contains(&name) => None,
                None => Some(Action::CreateJob(slot)),
                Some(job) if slot.suspended || !record.is_current(job) => None,
                Some(job) => resume(job, group, inputs),
            });
        }
    }
    actions
}

fn resume(job: &Arc<SeenJob>, group: &GroupShape, inputs: &Inputs) -> Option<Action> {
    if !job.suspended || job.is_over() || job.is_suspended_by_another(inputs.job()) {
        None
    } else if job.launched.is_none() && job.template_digest == group.digest {
        Some(Action::ResumeJob(job.clone()))
    } else {
        // A resumed Job would not run again the ranks that had exited with 0, and their peers would wait for ever. And
        // most of a Job's template is immutable, so one that was patched is made anew too.
        Some(Action::DeleteJob(job.clone()))
    }
}

#[cfg(test)]
mod tests;
