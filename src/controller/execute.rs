//! Carries out a plan's actions: stops first, then what the pods need, then starts.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::{StreamExt, future::try_join_all, stream};

use super::{
    children::Children,
    now,
    pass::{Error, Pass},
    ssh_key,
};
use crate::{
    api::{
        keys, kind,
        record::{Record, State},
        seen::{SeenJob, SeenTrainJob},
    },
    plan::{
        children::{Renderer, Slot},
        lifecycle::Action,
        supporting::{self, Child, Credentials},
    },
};

const CONCURRENT_JOB_CALLS: usize = 8;
/// After this many failed passes, even a fault that should pass is shown in the job's status.
const PATIENCE: u32 = 8;

/// An action that needs doing only once for one generation and attempt, unless someone undoes it.
#[derive(Eq, Hash, PartialEq)]
pub(super) enum Deed {
    CreateService,
    CreateJob(usize, i32),
    SuspendJob(String),
}

impl Deed {
    fn of(action: &Action) -> Option<Self> {
        match action {
            Action::CreateService => Some(Self::CreateService),
            Action::CreateJob(slot) => Some(Self::CreateJob(slot.group, slot.replica)),
            Action::SuspendJob(job) => Some(Self::SuspendJob(job.name.clone())),
            Action::ResumeJob(_) | Action::DeleteJob(_) | Action::Release(_) => None,
        }
    }
}

impl<'a> Pass<'a> {
    pub async fn execute(&mut self, actions: Vec<Action>) -> Result<(), Error> {
        if actions.is_empty() {
            return Ok(());
        }
        let starts = actions.iter().any(Action::starts_something);
        if starts && self.session.snapshot.is_none() {
            // The next pass reads it back, as one after a restart would.
            self.session.readiness = None;
            self.wake_in(Duration::ZERO);
            return Err(Error::Unsettled);
        }
        let (job, operator) = (self.job(), self.operator);
        let epoch = (job.generation, job.status.record.as_ref().map_or(0, |record| record.attempt));
        if self.session.done.0 != epoch {
            self.session.done = (epoch, HashSet::new());
        }
        let deeds: Vec<_> = actions.iter().filter_map(Deed::of).collect();
        if deeds.iter().any(|deed| self.session.done.1.contains(deed)) {
            self.correct("its Jobs or its Service")?;
        }
        let children = self.children(&job);
        let (mut stops, mut resumes, mut slots, mut service) = (Vec::new(), Vec::new(), Vec::new(), false);
        let mut released = Ok(());
        for action in actions {
            match action {
                Action::Release(claims) => released = children.release(&claims).await,
                Action::SuspendJob(child) => stops.push((child, false)),
                Action::DeleteJob(child) => stops.push((child, true)),
                Action::CreateService => service = true,
                Action::ResumeJob(child) => resumes.push(child),
                Action::CreateJob(slot) => slots.push(slot),
            }
        }
        let stop = async |(child, delete): (Arc<SeenJob>, bool)| {
            if delete { children.delete(&child).await } else { children.suspend(&child, true).await }
        };
        // A claim that cannot be deleted must not keep pods running.
        all(stops.into_iter().map(stop).collect()).await.and(released)?;
        if !starts {
            self.session.done.1.extend(deeds);
            return Ok(());
        }

        self.confirm_start(&slots).await?;
        let (snapshot, workload) = self.workload()?;
        if service && let Some(child) = supporting::service(&job, &workload) {
            self.session.borrowed_service = children.service(child).await?;
        }
        let renderer = Renderer { job: &job, workload: &workload, decisions: &snapshot.decisions };
        if self.session.provisioned != Some(job.generation) {
            // Without this, each retry of a refused Job would make its PodGroup and delete it again.
            if let Some(slot) = slots.first().filter(|_| workload.gang.is_some() && self.session.refusal.is_some()) {
                children.rehearse(renderer.render(slot, None)).await?;
            }
            let mut credentials = Credentials { progress_ca: operator.authority.bundle(), ..Credentials::default() };
            if workload.hostfile.is_some() {
                (credentials.ssh_private_key, credentials.ssh_public_key) =
                    ssh_key::generate().ok_or(Error::Unsettled)?;
            }
            let mut prerequisites = supporting::prerequisites(&job, &workload, &snapshot.decisions, &credentials);
            if job.suspend {
                prerequisites.retain(|child| !child.kind.is_pod_group());
            } else {
                self.session.gang_released = false;
            }
            try_join_all(prerequisites.into_iter().map(|child| children.provide(child))).await?;
            if snapshot.decisions.tracing.needs_python_bootstrap()
                && let Err(error) = children.provide(Child::python_bootstrap(&job)).await
            {
                self.log(&format!("Python will not be traced automatically: {error}"));
            }
            self.session.provisioned = Some(job.generation);
        }
        all(resumes.iter().map(|child| children.suspend(child, false)).collect()).await?;
        let time = now();
        all(slots.iter().map(|slot| children.launch(&renderer, slot, time)).collect()).await?;
        self.session.done.1.extend(deeds);
        if !slots.is_empty() {
            self.go_first();
            // Most jobs never need it again.
            self.session.snapshot = None;
            self.log(&format!("created {} Job(s)", slots.len()));
        }
        Ok(())
    }

    /// Deletes the PodGroup of a job that does not run, since a scheduler holds room for it for as long as it exists.
    pub async fn release_gang(&mut self, record: &Record) -> Result<(), Error> {
        let has_open_job = self.family.jobs.iter().any(|job| !job.suspended && !job.is_over());
        let is_idle =
            record.state.is_final() || record.is_suspended() || record.state == State::Blocked && !has_open_job;
        let kinds = [kind::COSCHEDULING_GROUP, kind::VOLCANO_GROUP];
        let kind = kinds.into_iter().find(|kind| record.pod_group.as_deref() == Some(kind.api_version));
        if let Some(kind) = kind.filter(|_| is_idle && !self.session.gang_released) {
            let job = self.job();
            self.children(&job).delete_own(kind, &job.key.name).await?;
            self.session.gang_released = true;
            self.session.provisioned = self.session.provisioned.filter(|_| record.is_suspended());
        }
        Ok(())
    }

    pub fn children<'j>(&mut self, job: &'j SeenTrainJob) -> Children<'j>
    where
        'a: 'j,
    {
        Children {
            operator: self.operator,
            cluster: self.traced(),
            job,
            patience_spent: self.session.failures >= PATIENCE,
        }
    }

    /// Starting pods from a stale cache could run a finished job again, or two attempts at once.
    async fn confirm_start(&mut self, slots: &[Slot]) -> Result<(), Error> {
        if !self.confirmed {
            self.confirm().await?;
        }
        if let Some(attempt) = slots.first().map(|slot| slot.attempt).filter(|attempt| *attempt > 0) {
            let job = self.job();
            let selector = format!("{}={},{}!={attempt}", keys::JOBSET_UID, job.uid, keys::RESTART_ATTEMPT);
            let others: Vec<SeenJob> =
                self.operator.cluster.list(kind::JOB, &job.key.namespace, &[("labelSelector", &selector)]).await?;
            if others.iter().any(|other| other.owner == job.uid) {
                return Err(Error::Unsettled);
            }
        }
        Ok(())
    }
}

/// Runs every call, a few at a time, and returns the first failure.
async fn all(calls: Vec<impl Future<Output = Result<(), Error>>>) -> Result<(), Error> {
    let results: Vec<_> = stream::iter(calls).buffer_unordered(CONCURRENT_JOB_CALLS).collect().await;
    results.into_iter().collect()
}
