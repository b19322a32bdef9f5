//! A TrainJob with its Jobs and pods, and how they fall into the periods of its record.

use std::{cmp::Ordering, collections::HashSet, sync::Arc};

use super::{heartbeat::Heard, job::SeenJob, pod::SeenPod};
use crate::api::{
    finding::PodSlot,
    jobset::job_name,
    keys,
    record::{Record, RunPeriod, Wait},
    redact,
    seen_train_job::SeenTrainJob,
};

/// A TrainJob with the Jobs and pods that belong to it.
#[derive(Clone, Debug, Default)]
pub struct Family {
    pub train_job: Arc<SeenTrainJob>,
    pub jobs: Vec<Arc<SeenJob>>,
    pub pods: Vec<Arc<SeenPod>>,
    /// The latest from each reporter. Only the leader has any.
    pub heartbeats: Vec<Arc<Heard>>,
}

impl Family {
    /// Picks the TrainJob's own from among the Jobs and pods that carry its name.
    ///
    /// What we launched carries its UID. What JobSet launched can only be told from a namesake's by its age.
    pub fn gather(
        train_job: Arc<SeenTrainJob>,
        jobs: impl Iterator<Item = Arc<SeenJob>>,
        pods: impl Iterator<Item = Arc<SeenPod>>,
        launched_by_us: bool,
    ) -> Self {
        let is_own =
            |uid: &String, created| if launched_by_us { *uid == train_job.uid } else { created >= train_job.created };
        let jobs = jobs.filter(|job| is_own(&job.owner, job.created)).collect();
        let mut pods = Vec::from_iter(pods.filter(|pod| is_own(&pod.set_uid, pod.created)));
        // Each of a pass's many looks at the pods then finds them in order.
        pods.sort_unstable_by(|a, b| by_rank(a, b));
        Self { train_job, jobs, pods, heartbeats: Vec::new() }
    }

    /// The Job of this TrainJob's that made the pod. Its labels alone would prove nothing.
    pub(crate) fn job_of(&self, pod: &SeenPod) -> Option<&SeenJob> {
        self.jobs.iter().map(AsRef::as_ref).find(|job| job.uid == pod.job_uid)
    }

    /// A test of whether a pod trains. An initializer's is known by its name, or by its Job's label.
    pub(crate) fn trains(&self) -> impl Fn(&SeenPod) -> bool {
        let initializers: HashSet<_> = self.jobs.iter().filter(|job| job.initializer).map(|job| &job.uid).collect();
        move |pod| !keys::is_initializer(&pod.replicated_job) && !initializers.contains(&pod.job_uid)
    }

    /// The name of the Job that fills the slot.
    pub(crate) fn job_name(&self, slot: &PodSlot) -> String {
        job_of_slot(&self.train_job, slot)
    }

    pub(crate) fn has_running_job(&self) -> bool {
        self.jobs.iter().any(|job| !job.suspended && !job.is_over())
    }
}

impl Record {
    /// The run period that a pod was created in.
    pub(crate) fn period_of(&self, pod: &SeenPod) -> Option<&RunPeriod> {
        let mut periods = self.stints.iter().filter(|period| period.attempt == pod.attempt);
        let first = periods.next()?;
        Some(periods.rfind(|period| period.from.as_second() <= pod.created.as_second()).unwrap_or(first))
    }

    pub fn pods_of<'a>(&self, period: &RunPeriod, family: &'a Family) -> Vec<&'a SeenPod> {
        let mut pods: Vec<_> = family.pods.iter().map(AsRef::as_ref).collect();
        pods.retain(|pod| self.period_of(pod).is_some_and(|own| own.index == period.index));
        pods.sort_by(|a, b| by_rank(a, b));
        pods
    }

    /// The pods of the open run period, but for those of a Job that has since been restarted by itself.
    pub(crate) fn current_pods<'a>(&self, family: &'a Family) -> Vec<&'a SeenPod> {
        let mut pods = self.open_period().map(|period| self.pods_of(period, family)).unwrap_or_default();
        pods.retain(|pod| !self.is_outdated(pod, &family.train_job));
        pods
    }

    pub(crate) fn current_trainers<'a>(&self, family: &'a Family) -> Vec<&'a SeenPod> {
        let (mut pods, trains) = (self.current_pods(family), family.trains());
        pods.retain(|pod| trains(pod));
        pods
    }

    pub(crate) fn is_current_pod(&self, pod: &SeenPod, job: &SeenTrainJob) -> bool {
        self.period_of(pod).is_some_and(|period| period.until.is_none()) && !self.is_outdated(pod, job)
    }

    /// Whether the pod's Job has since been restarted by itself.
    fn is_outdated(&self, pod: &SeenPod, job: &SeenTrainJob) -> bool {
        !self.job_restarts.is_empty()
            && self
                .job_restarts
                .get(&job_of_slot(job, &pod.slot()))
                .is_some_and(|restarts| pod.job_restarts < *restarts)
    }

    /// Whether the Job is of the current attempt, and has not been restarted by itself since.
    pub(crate) fn is_current(&self, job: &SeenJob) -> bool {
        job.attempt == self.attempt && self.job_restarts.get(&job.name).is_none_or(|restarts| job.restarts >= *restarts)
    }

    /// Why Kueue holds the job now.
    pub(crate) fn current_wait(&self, family: &Family) -> Option<Wait> {
        let open = self.spells.last().filter(|suspension| suspension.until.is_none())?;
        let wait = family.train_job.workload.as_ref()?.wait_since(open.from)?;
        Some(Wait { spell: open.index, message: redact::message(&wait.message), ..wait.clone() })
    }
}

fn by_rank(a: &SeenPod, b: &SeenPod) -> Ordering {
    (a.job_index, a.rank).cmp(&(b.job_index, b.rank)).then_with(|| (a.created, &a.name).cmp(&(b.created, &b.name)))
}

fn job_of_slot(job: &SeenTrainJob, slot: &PodSlot) -> String {
    job_name(&job.key.name, &slot.replicated_job, slot.job_index.try_into().unwrap_or(i32::MAX))
}
